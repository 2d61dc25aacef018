"""Finds the rules: `checks/dead/branch.py` holds `dead-branch`.

A rule's file is imported only once it has a file to check, or for a field that `headings` cannot
read from its text.
"""

import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

from cudnncompat.checks import headings
from cudnncompat.checks.rule import Context, Rule
from cudnncompat.errors import UsageError, unknown
from cudnncompat.languages.language import language_of


@cache
def names() -> tuple[str, ...]:
    here = os.path.dirname(__file__)
    return tuple(
        f"{group}-{file.removesuffix('.py').replace('_', '-')}"
        for group in sorted(os.listdir(here))
        if group[0] not in "_." and os.path.isdir(os.path.join(here, group))
        for file in sorted(os.listdir(os.path.join(here, group)))
        if file[0] not in "_." and file.endswith(".py")
    )


def group_of(name: str) -> str:
    return name.partition("-")[0]


def groups() -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(group_of, names())))


@cache
def get(name: str) -> Rule:
    if name not in names():
        raise UsageError(unknown("rule", name, names()))
    module = import_module(f"cudnncompat.checks.{_module(name)}")
    rule = getattr(module, "RULE", None)
    if not isinstance(rule, Rule) or rule.name != name:
        raise UsageError(
            f'{module.__file__}: needs RULE = Rule(name="{name}", ...). '
            "If the file is a helper, start its name with '_'."
        )
    return rule


def field(name: str, key: str) -> Any:
    """Return one of a rule's optional fields, if possible without importing the rule."""
    module = _module(name)
    if f"{__package__}.{module}" in sys.modules:
        return getattr(get(name), key)
    value = headings.stated(module, key, Rule._field_defaults[key])
    return getattr(get(name), key) if value is headings.UNREAD else value


@cache
def _module(name: str) -> str:
    return name.replace("-", ".", 1).replace("-", "_")


def compiling() -> tuple[str, ...]:
    """The rules that run only with `--compile`."""
    return tuple(name for name in names() if group_of(name) == "compile")


def complaint(word: str) -> str | None:
    """What is wrong with a word that should name a rule or a group."""
    known = (*names(), *groups())
    return None if word in known else unknown("rule", word, known)


def selected(
    select: Sequence[str] | None, ignore: Sequence[str], libraries: Sequence[str] = ()
) -> tuple[str, ...]:
    """The rules that are on. `libraries` are those whose versions the user has stated."""
    wanted, unwanted = (
        [word.strip().lower() for text in texts for word in text.split(",") if word.strip()]
        for texts in (groups() if select is None else select, ignore)
    )
    for word in (*wanted, *unwanted):
        if message := complaint(word):
            raise UsageError(message)

    def is_on(name: str) -> bool:
        if name in unwanted or name in wanted:
            return name not in unwanted
        if group_of(name) not in wanted or group_of(name) in unwanted or field(name, "opt_in"):
            return False
        return select is not None or field(name, "needs") in (None, *libraries)

    return tuple(filter(is_on, names()))


def prepare(context: Context, paths: Sequence[str], rules: Sequence[str]) -> None:
    """Run the `prepare` step of each rule. One that several rules share runs once."""
    for step, name in {field(name, "prepare"): name for name in rules}.items():
        if step:
            read = field(name, "languages")
            step(context, [path for path in paths if language_of(path) in read])


def pick(context: Context, paths: Sequence[str], rules: Sequence[str]) -> dict[str, list[Rule]]:
    """The rules to run on each file. A filter that several rules share is asked once."""
    languages = {path: language_of(path) for path in paths}
    picked: dict[str, list[Rule]] = {path: [] for path in paths}
    answers: dict[object, list[str]] = {}
    for name in rules:
        wanted = field(name, "languages")
        read = [path for path in paths if languages[path] in wanted]
        if words := field(name, "words"):
            read = [path for path in read if not context.project.words(path).isdisjoint(words)]
        if read and (files := field(name, "files")):
            if (key := (files, *read)) not in answers:
                answers[key] = list(files(context, read))
            read = answers[key]
        for path in read:
            if context.is_on(name, path):
                picked[path].append(get(name))
    return picked
