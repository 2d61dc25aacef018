"""The floors that a tree's `#error` lines and static assertions enforce."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cudnncompat.analysis.guards.floors import first_admitted
from cudnncompat.analysis.guards.stops import Stop, stops
from cudnncompat.commands.survey import FileLine, Survey, tests_around
from cudnncompat.errors import SourceError
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import Version
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import is_name
from cudnncompat.reach.file_model import FileModel

_KINDS = {"error": "#error", "assertion": "assertion"}
_ASSERTS = ("static_assert", "_Static_assert")


class Floor(NamedTuple):
    """A floor that a guard enforces. `proviso` names what else that depends on, if anything."""

    pack: Pack
    version: Version
    place: FileLine
    kind: str
    proviso: str = ""


def source_floors(survey: Survey, flags: set[str]) -> Iterator[Floor]:
    """A guard that depends on anything but a version and `flags` gets a proviso."""
    versioned = survey.model.versioned
    wrappers = _wrappers(survey)
    callers = re.compile("|".join((*_ASSERTS, *wrappers)).encode())
    testing = set(survey.project.testing(versioned, survey.files))
    mentions = re.compile("|".join((*wrappers, *survey.model.header_of)).encode())
    for path in survey.files:
        data = survey.project.data(path)
        asserts = callers.search(data) and (path in testing or mentions.search(data))
        if (asserts or (path in testing and b"error" in data)) and (
            file_model := survey.file_model(path)
        ):
            for stop in stops(file_model.tree, versioned, wrappers):
                with suppress(SourceError):
                    if stop.kind != "run-time":
                        yield from _floors(survey, file_model, stop, flags)


def _wrappers(survey: Survey) -> dict[str, Definition]:
    """Macros that assert something about a version."""
    found = {}
    for path, text in survey.project.outlines.items():
        tree = survey.project.readable_tree(path) if "static_assert" in text.lower() else None
        for name, (directive, *others) in tree.changes.items() if tree else ():
            if tree and not others and directive.name == "define" and name not in _ASSERTS:
                definition = Definition.of(directive, tree.data)
                asserts = not set(_ASSERTS).isdisjoint(definition.body)
                if asserts and not survey.model.versioned.isdisjoint(definition.body):
                    found[name] = definition
    return found


def _floors(survey: Survey, file_model: FileModel, stop: Stop, flags: set[str]) -> Iterator[Floor]:
    model, space = survey.model, survey.model.space
    if not all(name in model.versioned or name == "false" for name in filter(is_name, stop.test)):
        return
    arms = tests_around(file_model.tree, stop.arm)
    tried = [other for arm in arms for other in arm.chain.arms[: arm.index + 1]]
    names = {name for arm in tried for name in arm.directive.names}.union(stop.test)
    builds = file_model.reach(stop.arm)
    if stop.test:
        builds = space.without(builds, file_model.truth(stop.test, stop.start).holds)
    headers = model.headers_in(names)
    for header in headers:
        builds = space.and_(
            builds, space.without(file_model.real(header, 0), model.foreign(header))
        )
    others = sorted(filter(is_name, names - model.versioned - flags - {"defined", "false"}))
    for library in dict.fromkeys(header.library for header in headers):
        # The first releases may lack the macro that a guard tests.
        since = max(macro.since for macro in library.pack.families[0].macros)
        if version := first_admitted(library, model.libraries, builds, since):
            place = survey.line_at(file_model.path, stop.start)
            yield Floor(library.pack, version, place, _KINDS[stop.kind], ", ".join(others))
