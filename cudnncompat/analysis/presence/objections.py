"""Tests the assumptions that a verdict rests on against the rest of the checkout.

This takes a search of every file, so it is done last, and only for what a verdict really needs.
Each function returns the objection as a phrase for `--verbose`, or None if there is none.
"""

from collections.abc import Iterator
from itertools import pairwise

from cudnncompat.analysis.presence.facts import Assumption, Basis
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.paths import display, extension, is_unit
from cudnncompat.reach import inclusion
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import VersionHeader


def to_assumption(file: FileModel, arm: Arm, trust: Assumption) -> str | None:
    """Why the verdict on a branch may not rest on an assumption."""
    headers = file.model.headers_in(arm.chain.names)
    found: list[Iterator[str | None]] = []
    if trust.basis in (Basis.INCLUDERS, Basis.NATIVE_INCLUDERS):
        found.append(_other_includers(file, headers))
    if trust.basis in (Basis.INCLUDERS, Basis.IMPLICIT):
        found += (_other_compilers(file, header) for header in headers)
    if trust.basis is Basis.FLAG:
        own = (header for header in headers if header.library.title == trust.names[0])
        found += (_units_without(file, header) for header in own)
    return next((objection for each in found for objection in each if objection), None)


def to_macros(file: FileModel, arm: Arm) -> str | None:
    """Why a macro in a branch's condition may not mean what the project's C++ files say."""
    model, project = file.model, file.model.project
    names = {other for name in arm.directive.names for other in (name, *model.related(name))}
    for name in sorted(names - model.header_of.keys()):
        for path, definition in project.template_macros.sites(name):
            is_split = definition and not {"||", "&&", "?"}.isdisjoint(definition.body)
            if is_split or name in model.versioned:
                return f"{name} is also defined by {display(path, project.root)}"
    for name in sorted(arm.directive.names & model.versioned & file.borrowed.keys()):
        if _is_left_to_includers(file, arm, name):
            others = filter(None, _other_includers(file, model.headers_in([name])))
            if objection := next(others, None):
                return f"{name} may be undefined, since {objection}"
    return None


def _is_left_to_includers(file: FileModel, arm: Arm, helper: str) -> bool:
    """Whether a test is quietly false unless an includer has read a helper's definition."""
    # A call of an undefined macro is an error.
    if (helper, "(") in pairwise(arm.directive.condition):
        return False
    at = arm.chain.opener.start
    goals = [inclusion.Goal(file, other.path) for other in file.borrowed[helper]]
    included = (goal.before(file, file.timeline.epoch(at)) for goal in goals)
    own = (file.reach(one.arm) for one in file.tree.changes.get(helper, ()) if one.start < at)
    return bool(file.space.without(file.offered(arm), file.space.any((*own, *included))))


def _other_includers(file: FileModel, headers: list[VersionHeader]) -> Iterator[str | None]:
    from cudnncompat.reach import readers

    project = file.model.project
    is_required = all(header.library.support.required for header in headers)
    for path in sorted(project.graph.ancestors(file.path)):
        if not is_unit(path):
            yield readers.other_includer(project, path, is_required)


def _other_compilers(file: FileModel, header: VersionHeader) -> Iterator[str | None]:
    """A compiler that runs later, such as NVRTC, includes no header of its own accord."""
    from cudnncompat.reach import readers

    project, signs = file.model.project, header.library.pack.build_signs.run_time
    for path in sorted(project.graph.ancestors(file.path)) if header.family.headers else ():
        if extension(path) in header.family.implicit_in:
            yield readers.other_compiler(project, path, signs)


def _units_without(file: FileModel, header: VersionHeader) -> Iterator[str]:
    """The sources that read the file, and that are seen whole not to read the library's header."""
    project = file.model.project
    for path in sorted(filter(is_unit, project.graph.ancestors(file.path))):
        is_given = extension(path) in header.family.implicit_in or path in project.graph.forced
        spellings = project.graph.spellings[path]
        if header.family.headers and not is_given and not header.may_define(path, spellings):
            unit = display(path, project.root)
            yield f"nothing that {unit} includes leads to {header.family.headers[0]}"
