"""What the supported versions make of each `if()` and `elseif()` of a CMake file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import AND, GROUP, LEAF, NOT, OR, Decision, Subject, Test
from cudnncompat.build.cmake.expression import Expression, parse_condition
from cudnncompat.build.cmake.syntax import Block, Command, Statement, walk
from cudnncompat.build.conditions import Condition, and_, not_
from cudnncompat.build.records import Records, Visit
from cudnncompat.errors import LimitError
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.packs.pack import CMakeVariable
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import TRUE, Formula, Variable

_OPS = {"and": AND, "or": OR, "not": NOT, "group": GROUP}
_serial = count()


class DecidedBranch(NamedTuple):
    """A branch of a block, whose test the policy decides in whole or in part."""

    block: Block
    position: int
    decision: Decision

    @property
    def head(self) -> Command:
        return self.block.branches[self.position].head


def decided_branches(
    lowering: Lowering, records: Records, path: str, statements: list[Statement], matches: bool
) -> Iterator[DecidedBranch]:
    """With `matches`, the file reads what a `MATCHES` test leaves behind, so such a test stays."""
    blocks = (block for block in walk(statements) if isinstance(block, Block))
    for block in blocks if records.is_complete else ():
        for position, (head, _) in enumerate(block.branches):
            visits = records.visits.get((path, head.start))
            if not visits or (matches and "MATCHES" in head.words):
                continue
            expression = parse_condition(head.arguments)
            outcomes = zip(*(visit.leaves for visit in visits), strict=True)
            leaves = zip(expression.leaves(), outcomes, strict=True)
            if any(
                _meanings(lowering, leaf, conditions)
                and any(map(lowering.libraries_in, conditions))
                for leaf, conditions in leaves
            ):
                with suppress(LimitError):
                    test = _Lowered(lowering, visits).test(expression)
                    decision = Decision(lowering.space, test, True, False)
                    if decision.decided and not decision.mistake:
                        yield DecidedBranch(block, position, decision)


def _meanings(
    lowering: Lowering, leaf: Expression, conditions: Sequence[Condition]
) -> list[tuple[Library, CMakeVariable]]:
    """Return the versions that a leaf compares itself, rather than through a flag."""
    words = [argument.text for argument in leaf.arguments]
    if len(words) != 3:
        return []
    read = ("", *re.findall(r"\w+", " ".join(words)))
    tests = (test for one in conditions for test in lowering.atoms_of(one) if test.variable in read)
    return list(filter(None, map(lowering.meaning, tests)))


def _reach(lowering: Lowering, visit: Visit) -> Condition:
    """Return where a test is reached, given that earlier errors stopped the builds that met them.

    A floor guard does not count, or the tests behind it would look constant whatever the policy.
    """
    tested = {test for leaf in visit.leaves for test in lowering.atoms_of(leaf)}
    stops = (stop for stop in visit.stops if not tested.isdisjoint(lowering.atoms_of(stop)))
    return and_(visit.reach, *(not_(stop) for stop in stops if not lowering.libraries_in(stop)))


def why_undecided(lowering: Lowering, records: Records, path: str, head: Command) -> str:
    """Say why a comparison of a version variable cannot be read. Empty if it can."""
    visits = records.visits.get((path, head.start), [])
    if records.unfinished or not visits:
        return records.unfinished
    leaves = list(parse_condition(head.arguments).leaves())
    if any(argument.text in ("AND", "OR") for leaf in leaves for argument in leaf.arguments):
        return "it mixes AND and OR without parentheses"
    limits = (f"; {why}" for place, why in records.given_up.items() if place.path == path)
    try:
        for visit in visits:
            reach = lowering.formula(_reach(lowering, visit))
            for leaf in visit.leaves:
                if name := _unproven(lowering, reach, lowering.formula(leaf)):
                    return f"{name} may not hold the version here{next(limits, '')}"
    except LimitError:
        return "its conditions are too many to decide"
    return ""


def _unproven(lowering: Lowering, reach: Formula, holds: Formula) -> str:
    """Name a version variable whose value, in some build that is reached, is not the version."""
    space = lowering.space
    variables = set(space.variables(holds)).intersection(space.variables(space.and_(reach, holds)))
    tests = filter(None, map(lowering.atoms.get, variables))
    names = (test.variable for test in tests if not lowering.meaning(test))
    return min(
        (n for n in names if lowering.names.fullmatch(n.encode(errors="replace"))), default=""
    )


class _Lowered:
    """One test over all the times that it is reached, as in a function or a loop."""

    def __init__(self, lowering: Lowering, visits: list[Visit]) -> None:
        self._lowering = lowering
        self._space = space = lowering.space
        self._leaves = zip(*(visit.leaves for visit in visits), strict=True)
        reaches = [lowering.formula(_reach(lowering, visit)) for visit in visits]
        for leaf in (leaf for visit in visits for leaf in visit.leaves):
            lowering.formula(leaf)
        # Made last, it sits above the visits' own variables, so their diagrams do not multiply.
        turn = Variable("turn", "", next(_serial))
        self._turns = [space.equal(turn, n) for n in range(len(visits))] if visits[1:] else [TRUE]
        self._reach = self._in_turn(reaches)

    def _in_turn(self, formulas: list[Formula]) -> Formula:
        return self._space.any(map(self._space.and_, self._turns, formulas))

    def test(self, expression: Expression) -> Test:
        span, space, lowering = (expression.start, expression.end), self._space, self._lowering
        if expression.op != "leaf":
            return Test(_OPS[expression.op], *span, tuple(map(self.test, expression.operands)))
        conditions = next(self._leaves)
        holds = self._in_turn([lowering.formula(condition) for condition in conditions])
        meanings = _meanings(lowering, expression, conditions)
        subjects = tuple(
            Subject(
                library,
                *(
                    space.and_(builds, self._reach)
                    for builds in (library.supported, library.exists)
                ),
            )
            for library in dict.fromkeys(library for library, _ in meanings)
        )
        is_derived = any(variable.kind == "version" for variable in space.variables(holds))
        if not subjects and (is_derived or holds <= TRUE):
            holds = space.at_least(Variable("leaf", "", next(_serial)))
        minor = any(variable.part == 1 for _, variable in meanings)
        return Test(LEAF, *span, (), holds, subjects, minor=minor)
