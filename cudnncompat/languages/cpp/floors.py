"""Guards in C++ code that are below the floor: the project's is raised, a feature's removed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import AND, LEAF, OR, Decided, Subject, Test, holds
from cudnncompat.analysis.guards.blocks import Stopping
from cudnncompat.analysis.guards.failures import words_of
from cudnncompat.analysis.guards.floors import is_for_feature
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import spelling, tester
from cudnncompat.edit import Splice
from cudnncompat.languages.cpp.candidates import Candidate
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.conditions import Conditions, without_leftovers
from cudnncompat.languages.cpp.lowering import Lowering
from cudnncompat.languages.stale_guards import admitted, speaks_for_the_project
from cudnncompat.packs.version_set import FIRST, Version
from cudnncompat.rewrite.layout import Outcome, Span, Text
from cudnncompat.solver.library import Library
from cudnncompat.text import words_in


class RuntimeGuard(NamedTuple):
    """Its test at `span` lets the dropped `releases` through. `code` has its message."""

    span: Span
    code: Span
    library: Library
    releases: list[Version]
    is_the_projects: bool
    splices: tuple[Splice, ...]


def stale(comparisons: Comparisons, text: Text, seen: Sequence[Candidate]) -> list[RuntimeGuard]:
    found = list(_guards(Conditions(comparisons, text, seen)))
    edits = without_leftovers(comparisons, [outcome for _, outcome in found])
    return [
        guard._replace(splices=edit.splices) for (guard, _), edit in zip(found, edits, strict=True)
    ]


def _guards(conditions: Conditions) -> Iterator[tuple[RuntimeGuard, Outcome]]:
    space = conditions.model.space
    for loc in conditions.roots:
        decision, owner, functions = conditions.decide(loc), tester(loc), loc.enclosing_functions()
        if (
            len(decision.decided) != 1
            or decision.mistake
            or not loc.enclosing("compound_statement")
        ):
            continue
        decided = decision.decided[0]
        if len(decided.subjects) != 1 or not conditions.is_guard(loc, decision.value):
            continue
        # Where the supported versions are the ones that fail, it is no floor.
        if decision.value and owner and conditions.stopping(owner)[0] is Stopping.YES:
            continue
        # In `enabled && version < 7000` it is the comparison that rises.
        versions = [each for each in decision.root.args if each.all_subjects()]
        is_one = decision.root.op in (AND, OR) and len(versions) == 1 and versions[0].op == LEAF
        start, end = (versions[0].start, versions[0].end) if is_one else decided[:2]
        part, (subject,) = conditions.cpp.at(start, end) or loc, decided.subjects
        formula = holds(space, conditions.lowering.test(part))
        rejected = space.and_(subject.exists, space.negate(formula) if decided.value else formula)
        # A guard against one bad release is no floor.
        is_ordered = not set(spelling(part).replace(b"->", b"")).isdisjoint(b"<>")
        if not is_ordered or not (releases := admitted(subject.library, rejected)):
            continue
        function = next((each.name for each in functions if each.name), "")
        is_if = owner is not None and owner.kind == "if_statement"
        is_whole = all(leaf.subjects for leaf in decision.root.leaves())
        is_own = is_whole and speaks_for_the_project(function, subject.library.pack)
        if owner and is_if and not is_own and _names_a_feature(conditions, owner, decision.root):
            edit = Outcome([decided]) if decision.stuck else next(conditions.edit(loc, decision))
        else:
            # In doubt a guard is the project's: to raise it never lets a dropped version through.
            is_own = is_own or is_if
            splices = _raised(conditions.lowering, part, decided, subject) if is_own else ()
            edit = Outcome([decided], splices=splices)
        end = owner.end if owner else conditions.tree.code.find(b";", decided.end)
        guard = RuntimeGuard(decided[:2], (decided.end, end), subject.library, releases, is_own, ())
        yield guard, edit


def _names_a_feature(conditions: Conditions, guard: Location, test: Test) -> bool:
    """Whether a guard's message names another of its operands, or all of its function's name."""
    tree, packs = conditions.tree, conditions.model.settings.packs.all()
    texts = (
        tree.data[start:end] for start, end in tree.literals if guard.start < start < guard.end
    )
    message, function = b" ".join(texts), guard.function
    others = (tree.code[leaf.start : leaf.end] for leaf in test.leaves() if not leaf.subjects)
    if operands := words_in(b" ".join(others)):
        return is_for_feature(operands, message, packs)
    # A constructor has the name of its class, and that may be the project's.
    words = words_of(function.name) if function and function.loc.field("type") else []
    return bool(words) and all(is_for_feature([word], message, packs) for word in words)


def _raised(
    lowering: Lowering, test: Location, decided: Decided, subject: Subject
) -> tuple[Splice, ...]:
    """Return the new number with which a comparison rejects exactly what is below the floor."""
    library, space = subject.library, subject.library.space
    numbers = [loc for loc in test.walk() if loc.kind == "number_literal"]
    tokens, floor = lowering.tokens(test), library.support.versions.floor
    if not numbers or numbers[-1].end != test.end:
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
            return (Splice(numbers[-1].start, test.end, b"%d" % number),)
    return ()
