"""What the `windows` rules share: the analysis, and the related places of their findings."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from cudnncompat.checks._policy import policy_model
from cudnncompat.checks.rule import Context, File, Place, Problem
from cudnncompat.cpp.index import NameUse
from cudnncompat.cpp.scopes import Location, text
from cudnncompat.cpp.units import Unit
from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.paths import absolute, display
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.build.sources import Built
from cudnncompat.windows.sdk import Inclusion

if TYPE_CHECKING:
    from cudnncompat.cpp.resolver import Visible


@memoized
def analysis_of(context: Context) -> Analysis:
    return Analysis(context.project, context.settings)


def once_each(file: File, problems: Iterable[Problem]) -> list[Problem]:
    """The first problem at each place, less those that rest on a branch that the policy drops.

    Adds a note if the file could not be searched.
    """
    first: dict[int, Problem] = {}
    for problem in problems:
        places = ((file.path, problem.start), *(place[:2] for place in problem.related))
        if not any(is_dead(file.context, *place) for place in places):
            first.setdefault(problem.start, problem)
    if analysis_of(file.context).index.skipped(file.path):
        shown = display(file.path, absolute(os.curdir))
        cause = "its braces or directives do not match, or nest too deeply"
        note = f"{shown}: no Windows checks, since {cause}"
        if note not in file.context.notes:
            file.context.notes.append(note)
    return list(first.values())


def first_problem(
    analysis: Analysis,
    use: NameUse,
    builds: int,
    among: frozenset[str] | None,
    judge: Callable[[Analysis, NameUse, Location, Unit], Problem | None],
) -> Iterator[Problem]:
    """Yield the first problem that `judge` sees in any way of compiling a use, if there is one.

    It breaks those of `builds` that compile the use, unless `judge` names fewer.
    """
    in_doubt = None
    for loc, unit in analysis.compiling(use, builds, among):
        if problem := judge(analysis, use, loc, unit):
            breaks = analysis.compilers.titles(unit.reach(loc).builds & builds)
            problem = problem._replace(breaks=breaks & (problem.breaks or breaks))
            built = analysis.is_built(use.layout.path, unit.root)
            if built is Built.YES:
                yield problem
                return
            in_doubt = in_doubt or (problem._replace(new_only=True) if built else None)
    yield from [in_doubt] if in_doubt else ()


def is_dead(context: Context, path: str, offset: int) -> bool:
    """Whether `dead-branch` would remove a place."""
    tree = context.project.readable_tree(path) if context.settings.policy else None
    arm = tree.arm_at(offset) if tree else None
    if not arm:
        return False
    versioned = context.shared(policy_model).versioned
    tested = [outer for outer in arm.outwards() if not versioned.isdisjoint(outer.chain.names)]
    return bool(tested) and not _dead_arms(context, path).isdisjoint(tested)


@memoized
def _dead_arms(context: Context, path: str) -> set[Arm]:
    from cudnncompat.analysis.dead.verdicts import Decider
    from cudnncompat.reach.file_model import FileModel

    model = FileModel(context.shared(policy_model), path, context.project.tree(path))
    dead: set[Arm] = set()
    with suppress(SourceError):
        for chain, verdicts in Decider(model).chains():
            for verdict in verdicts:
                dead.update([verdict.arm] if verdict.value is False else ())
                dead.update(chain.arms[verdict.arm.index + 1 :] if verdict.value else ())
    return dead


def sdk_place(inclusion: Inclusion) -> Place:
    layout, directive = inclusion.event.layout, inclusion.event.directive
    return Place(layout.path, directive.body - 1, "the Windows headers are included here")


def rival_places(visible: "Visible", what: str) -> list[Place]:
    """Where a rival is declared, and the directive that shows it."""
    placed, via, _ = visible
    notes = []
    if placed.declaration:
        loc = placed.declaration.loc
        notes.append(Place(loc.layout.path, loc.offset, f"{what}: {placed.full_name}"))
    if via:
        opens = f"this using-directive exposes {placed.full_name}"
        notes.append(Place(via.loc.layout.path, via.loc.offset, opens))
    return notes


def compiled_at(loc: Location, unit: Unit) -> list[Place]:
    """The macro whose line the compiler will name, and a unit that shows the failure."""
    notes = []
    for where, node in reversed(loc.around):
        callee = node.child_by_field_name("function") if node.type == "call_expression" else None
        if callee and text(callee) in loc.layout.macros and not loc.outer:
            named = f"inside {text(callee)}, so the compiler may name this line"
            notes.append(Place(where.layout.path, where.at(callee).offset, named))
            break
    if loc.outer:
        notes.append(Place(loc.home.layout.path, loc.home.offset, "the macro is used here"))
    if unit.root != loc.layout.path:
        position = unit.position(loc)
        first = position[1] if position[0] == 0 else 0
        notes.append(Place(unit.root, first, "when this unit is compiled"))
    return notes
