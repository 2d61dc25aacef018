"""Guards in C++ code that are below the floor: the project's is raised, a feature's removed."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.analysis.dead.expressions import Decided, Subject, holds
from cudnncompat.cpp import syntax
from cudnncompat.edit import Splice
from cudnncompat.languages.cpp import guards
from cudnncompat.languages.cpp.candidates import Candidate
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.conditions import Conditions, by_region, without_leftovers
from cudnncompat.languages.cpp.lowering import Lowering, tester
from cudnncompat.languages.cpp.region import Regions
from cudnncompat.languages.stale_guards import admitted, speaks_for_the_project
from cudnncompat.packs.version_set import FIRST, Version
from cudnncompat.rewrite.layout import Outcome, Span
from cudnncompat.solver.library import Library

if TYPE_CHECKING:
    from tree_sitter import Node


class RuntimeGuard(NamedTuple):
    """Its test at `span` lets the dropped `releases` through. `code` has its message."""

    span: Span
    code: Span
    library: Library
    releases: list[Version]
    is_the_projects: bool
    splices: tuple[Splice, ...]


def stale(comparisons: Comparisons, file: Regions, seen: Sequence[Candidate]) -> list[RuntimeGuard]:
    found = [
        pair
        for region, inside in by_region(file, seen).items()
        if region and region.is_body
        for pair in _in_function(Conditions(comparisons, region, inside))
    ]
    edits = without_leftovers(comparisons, file, [outcome for _, outcome in found])
    return [
        guard._replace(splices=edit.splices) for (guard, _), edit in zip(found, edits, strict=True)
    ]


def _in_function(conditions: Conditions) -> Iterator[tuple[RuntimeGuard, Outcome]]:
    region, space = conditions.region, conditions.model.space
    function = re.search(rb"(\w+)\s*\(", region.head)
    for node in conditions.roots:
        decision, owner = conditions.decide(node), tester(node)
        if len(decision.decided) != 1 or decision.mistake:
            continue
        decided = decision.decided[0]
        if len(decided.subjects) != 1 or not conditions.enforcement.is_guard(node, decision.value):
            continue
        # Where the supported versions are the ones that fail, it is no floor.
        then = guards.statements(owner and owner.child_by_field_name("consequence"))
        if decision.value and guards.is_guard(region, then, lambda test: False):
            continue
        part = region.node_at(decided.start, decided.end)
        (subject,) = decided.subjects
        formula = holds(space, conditions.lowering.test(part))
        rejected = space.and_(subject.exists, space.negate(formula) if decided.value else formula)
        # A guard against one bad release is no floor.
        is_ordered = re.search(r"[<>]", region.spelling(part).replace("->", ""))
        if not is_ordered or not (releases := admitted(subject.library, rejected)):
            continue
        is_whole = all(leaf.subjects for leaf in decision.root.leaves())
        is_general = function and speaks_for_the_project(function[1].decode(), subject.library.pack)
        is_own = is_whole and bool(is_general)
        if is_own:
            edit = Outcome([decided], splices=_raised(conditions.lowering, part, decided, subject))
        else:
            is_removable = owner and owner.type == "if_statement" and not decision.stuck
            edit = next(conditions.edit(node, decision)) if is_removable else Outcome([decided])
        end = region.span(owner)[1] if owner else region.flat.find(b";", decided.end)
        yield (
            RuntimeGuard(decided[:2], (decided.end, end), subject.library, releases, is_own, ()),
            edit,
        )


def _raised(
    lowering: Lowering, test: "Node", decided: Decided, subject: Subject
) -> tuple[Splice, ...]:
    """The new number with which a comparison rejects exactly what is below the floor."""
    region, library, space = lowering.region, subject.library, subject.library.space
    numbers = [node for node in syntax.walk(test) if node.type == "number_literal"]
    tokens, floor = lowering.tokens(test), library.support.versions.floor
    if not numbers or tokens[-1] != region.spelling(numbers[-1]):
        return ()
    wanted = library.since(floor) if decided.value else space.negate(library.since(floor))
    scales = (macro for macro in library.pack.macros.values() if not macro.parameters)
    known = space.and_(
        subject.exists,
        library.since(max((m.since for m in library.pack.macros.values()), default=FIRST)),
    )
    for number in (
        *filter(None, (macro.value(floor) for macro in scales)),
        floor[0],
        floor[0] * 10 + floor[1],
    ):
        leaf = lowering.comparisons.leaf((*tokens[:-1], str(number)), decided.start)
        if not leaf or space.and_(known, space.differ(leaf.holds, wanted)):
            continue
        # A build for HIP, or one with a stand-in, must get past it as before.
        if space.constant(leaf.holds, leaf.subjects[0].supported) is decided.value:
            return (Splice(*region.span(numbers[-1]), b"%d" % number),)
    return ()
