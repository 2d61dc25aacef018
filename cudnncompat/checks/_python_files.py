"""How rules read Python and Cython: a cheap search for getters, one parse, and what is decided."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from cudnncompat.build.signs import build_scripts
from cudnncompat.checks.rule import Context, File, Place, Problem
from cudnncompat.edit import Patch
from cudnncompat.errors import SourceError
from cudnncompat.packs.getters import Getter, Needles, getters, needles
from cudnncompat.packs.version_set import Version
from cudnncompat.project.paths import display, file_name, is_cython, is_python
from cudnncompat.project.project import Project
from cudnncompat.reach.project_model import ProjectModel

if TYPE_CHECKING:
    from cudnncompat.languages.python.editor import Editor
    from cudnncompat.languages.python.lowering import Lowering
    from cudnncompat.languages.python.names import Names
    from cudnncompat.rewrite.layout import Outcome


def _getters(context: Context) -> list[Getter]:
    policies = context.settings.policy.values()
    return [getter for support in policies for getter in getters(support, "python")]


def _needles(context: Context) -> Needles:
    return needles(context.shared(_getters))


def files(
    context: Context, paths: Iterable[str], wanted_by: Callable[[Context], Needles] = _needles
) -> list[str]:
    """Those that hold every word of some getter, counting their path for a relative import."""

    def names_a_getter(path: str) -> bool:
        data = context.project.data(path)
        has = cache(data.__contains__)
        place = path[len(context.project.root) :].encode(errors="replace")
        return any(
            all(word in place or has(word) for word in words) and _may_be_compared(data, words)
            for needle, candidates in wanted.items()
            if needle in place or has(needle)
            for words in candidates
        )

    if not (paths := [path for path in paths if is_python(path) or is_cython(path)]):
        return []
    wanted = context.shared(wanted_by)
    return list(filter(names_a_getter, paths)) if wanted else []


def _may_be_compared(data: bytes, words: list[bytes]) -> bool:
    """Whether a getter's name is there, other than in uses that cannot lead to a comparison."""
    *owners, name = words
    call = rb"(?:\([^()]*\))?+"
    idle = rb" (?:is|and|or|else)\b|\}|\.(?!split|major|release|%s)" % words[0]
    use = rb"%s\b%s(?!%s)" % (name, call, idle)
    if len(owners) < 2 or not (name.isalpha() and name.islower()):
        return bool(re.search(use, data))
    # `torch.version.cuda` has only common words, so they must be in order, or `version` be renamed.
    package, owner = owners[-2:]
    renamed = (
        rb"%s\.%s\b(?!\.|, *['\"])" % (package, owner),
        rb"from +(?:%s|\.+)[\s\\]*import *(?:\([^)]*|(?:\\\s+|.)*)\b%s\b" % (package, owner),
    )
    return any(re.search(pattern, data) for pattern in (rb"%s\.%s" % (owner, use), *renamed))


def names(file: File) -> "Names | None":
    """For `file.shared`. A file that cannot be parsed is an error only if it compares a version."""
    from cudnncompat.languages.python import modules, relevance

    try:
        return modules.load(file.context.project, file.path)
    except SourceError as error:
        if relevance.compares_a_version(file.source.data, file.context.shared(_getters)):
            raise
        file.notes.append(Place(file.path, error.offset or 0, f"skipped: {error.cause}"))
        return None


def _model(context: Context) -> ProjectModel:
    """Getters need no headers, so this model spares the index of the project's C++."""
    return ProjectModel(context.project, context.settings, ())


def _lowering(file: File, names: "Names") -> "Lowering":
    from cudnncompat.languages.python.lowering import Lowering

    return Lowering(file.context.shared(_model), names, file.shared(_real_getters))


def _real_getters(file: File) -> list[Getter]:
    """Return the getters, less those of the file that the project's tests replace."""
    from cudnncompat.languages.python.mocks import mocked_in

    project, real = file.context.project.original, []
    for getter in file.context.shared(_getters):
        at = file.source.data.find(b".".join(getter.words[-2:]))
        if all(word in file.source.data for word in getter.words) and (
            mock := mocked_in(project, getter)
        ):
            why = f"{display(mock, project.root)} replaces {'.'.join(getter.path)}"
            file.left_alone.append(
                Place(file.path, max(at, 0), f"{why}, so it may give any version")
            )
        else:
            real.append(getter)
    return real


def editor(file: File, rule: str) -> "Editor | None":
    """An editor for a rule's findings in a file, or None if there is nothing to read."""
    from cudnncompat.languages.python.editor import Editor

    if not (parsed := file.shared(names)):
        return None
    return Editor(_lowering(file, parsed), lambda *span: file.reports(rule, *span))


def outcomes(file: File) -> list["Outcome"]:
    """The version tests that the policy decides, each with its edit."""
    from cudnncompat.languages.python.conditions import DeadTests

    found = editor(file, "dead-runtime-check")
    return DeadTests(found).outcomes() if found else []


def leftovers(file: File, before: Project) -> Iterator[Problem]:
    """The imports, variables and functions that the fixes since `before` have left unused."""
    from cudnncompat.languages.python import leftovers, modules

    # In Cython, declarations and included files use names in ways that are not followed.
    old = modules.consult(before, file.path) if is_python(file.path) else None
    if not old or not (new := file.shared(names)):
        return
    now = _lowering(file, new)
    unused = list(leftovers.unused_names(old, now))
    doomed = [name for name in unused if file.reports("dead-helper", *now.module.span(name.node))]
    edits = leftovers.edits(now, doomed)
    for name in unused:
        patch = Patch(f"remove {name.name}", edits[name], False) if name in edits else None
        message = f"'{name.name}' was used only by code that is now removed"
        yield Problem(*now.module.span(name.node), message, patch)
    for target, splice in leftovers.needless_assignments(old, now):
        patch = Patch("keep one assignment", (splice,), False)
        yield Problem(*now.module.span(target), f"'{target.id}' is now assigned twice", patch)


def releases_at(file: File, offset: int, library: str) -> list[Version] | None:
    """The supported releases for which a byte of a file is run; None if that is in doubt."""
    from cudnncompat.languages.python import reach

    try:
        parsed = file.shared(names)
    except SourceError:
        return None
    model = file.context.shared(_model)
    return reach.releases_at(model, parsed, offset, library) if parsed else None


def releases_building(context: Context, source: str, library: str) -> list[Version] | None:
    """The releases for which a Python script builds a source; None if no version decides."""
    name = os.fsencode(file_name(source))
    if not any(name in context.project.data(path) for path in context.shared(_scripts)):
        return None
    from cudnncompat.languages.python import reach

    return reach.releases_naming(context.shared(_model), context.shared(_scripts), source, library)


def _scripts(context: Context) -> list[str]:
    return list(filter(is_python, build_scripts(context.project)))
