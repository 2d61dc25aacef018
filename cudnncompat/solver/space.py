"""Sets of builds, as decision diagrams over integer variables.

A node sends each range of one variable to a child. Equal sets are the same node, so a set is
empty exactly when it is `FALSE`: every question has an exact answer, future versions included.
"""

from bisect import bisect_right
from collections.abc import Callable, Container, Hashable, Iterable
from typing import NamedTuple

from cudnncompat.errors import LimitError

Formula = int
FALSE: Formula = 0
TRUE: Formula = 1

MAX_WORK = 500_000
_RANK = 2**32


class WorkLimit(LimitError):
    """A question takes more than `MAX_WORK` steps to answer."""

    def __init__(self) -> None:
        super().__init__(f"deciding this condition passes the limit of {MAX_WORK:,} steps")


class Variable(NamedTuple):
    """An integer that differs between builds. `owner` is None, or the one file that it is for."""

    kind: str
    name: str
    owner: int | None = None
    stamp: Hashable = None


def _split(
    cuts: tuple[int, ...], children: tuple[Formula, ...], finer: tuple[int, ...]
) -> tuple[Formula, ...]:
    """A node's children, one for each range that more cuts leave."""
    return (children[0], *[children[bisect_right(cuts, cut)] for cut in finer])


class Space:
    """Makes and combines formulas. A formula is the number of a node, and stands for a set.

    Versions sit nearest the root, so that `(V == 1 && A) || (V == 2 && B) || ...` stays small.
    So do the variables of the macros in `leading`. Of the rest, later ones sit nearer, which makes
    nesting one more test take constant time.
    """

    def __init__(self) -> None:
        # Each node: its variable's level, where its ranges start (the first is open), its children.
        self._nodes: list[tuple[int, tuple[int, ...], tuple[Formula, ...]]] = [(-1, (), ())] * 2
        self._unique: dict[tuple[int, tuple[int, ...], tuple[Formula, ...]], Formula] = {}
        self._levels: dict[Variable, int] = {}
        self._variables: dict[int, Variable] = {}
        self.leading: Container[str] = ()
        self._conjunctions: dict[tuple[Formula, Formula], Formula] = {}
        self._negated: dict[Formula, Formula] = {FALSE: TRUE, TRUE: FALSE}
        self._supports: dict[Formula, tuple[Variable, ...]] = {}
        self._in_every_file = {FALSE: FALSE, TRUE: TRUE}
        # For each conjunction that passed the limit: how many steps were not enough.
        self._too_hard: dict[tuple[Formula, Formula], int] = {}
        self._work = 0
        self._outer_work: list[int] = []

    def __enter__(self) -> None:
        """Inside `with space:`, operations share one limit on work. Outside, each has its own."""
        self._outer_work.append(self._work)
        self._work = 0

    def __exit__(self, *error: object) -> None:
        self._work = self._outer_work.pop()

    def spend(self, steps: int) -> None:
        self._work += steps
        if self._work > MAX_WORK:
            raise WorkLimit

    def level(self, variable: Variable) -> int:
        level = self._levels.get(variable)
        if level is None:
            rank = 2 if variable.kind in ("version", "build") else variable.name in self.leading
            level = self._levels[variable] = (rank + 1) * _RANK + len(self._variables)
            self._variables[level] = variable
        return level

    def place(self, variable: Variable, depth: int) -> None:
        """Put a new variable below the usual ones, at a depth that no other variable has."""
        if variable not in self._levels:
            self._levels[variable] = _RANK - 1 - depth
            self._variables[_RANK - 1 - depth] = variable

    def _make(self, level: int, cuts: tuple[int, ...], children: tuple[Formula, ...]) -> Formula:
        if len(children) == 2:
            # Most variables are a plain yes or no.
            if children[0] == children[1]:
                return children[0]
        elif changes := [n for n in range(len(cuts)) if children[n] != children[n + 1]]:
            if len(changes) < len(cuts):
                cuts = tuple([cuts[n] for n in changes])
                children = (children[0], *[children[n + 1] for n in changes])
        else:
            return children[0]
        node = level, cuts, children
        formula = self._unique.get(node)
        if formula is None:
            formula = self._unique[node] = len(self._nodes)
            self._nodes.append(node)
        return formula

    def at_least(self, variable: Variable, number: int = 1) -> Formula:
        """The builds where a variable is `number` or more. By default, where it is a yes."""
        return self._make(self.level(variable), (number,), (FALSE, TRUE))

    def equal(self, variable: Variable, number: int) -> Formula:
        return self._make(self.level(variable), (number, number + 1), (FALSE, TRUE, FALSE))

    def negate(self, formula: Formula) -> Formula:
        result = self._negated.get(formula)
        if result is None:
            level, cuts, children = self._nodes[formula]
            result = self._make(level, cuts, tuple([self.negate(child) for child in children]))
            self._negated[formula], self._negated[result] = result, formula
        return result

    def and_(self, one: Formula, other: Formula) -> Formula:
        if not self._outer_work:
            self._work = 0
        allowed = MAX_WORK - self._work
        if self._too_hard and self._too_hard.get((one, other), -1) >= max(allowed, 0):
            raise WorkLimit
        nodes, conjunctions = len(self._nodes), len(self._conjunctions)
        try:
            return self._and(one, other)
        except WorkLimit:
            self._too_hard[one, other] = self._too_hard[other, one] = allowed
            self._forget(nodes, conjunctions)
            raise

    def _forget(self, nodes: int, conjunctions: int) -> None:
        """Drops all but the first nodes and results. Nothing outside has seen the later ones."""
        while len(self._nodes) > nodes:
            del self._unique[self._nodes.pop()]
        while len(self._conjunctions) > conjunctions:
            self._conjunctions.popitem()

    def _and(self, one: Formula, other: Formula) -> Formula:
        if one > other:
            one, other = other, one
        if one <= TRUE or one == other:
            return other if one else FALSE
        key = one, other
        result = self._conjunctions.get(key)
        if result is not None:
            return result
        nodes, and_ = self._nodes, self._and
        if nodes[one][0] < nodes[other][0]:
            one, other = other, one
        level, cuts, children = nodes[one]
        other_level, other_cuts, others = nodes[other]
        self.spend(len(cuts) + len(other_cuts))
        if level > other_level:
            others = (other,) * len(children)
        elif cuts != other_cuts:
            merged = tuple(sorted({*cuts, *other_cuts}))
            children, others = _split(cuts, children, merged), _split(other_cuts, others, merged)
            cuts = merged
        if len(children) == 2:
            children = and_(children[0], others[0]), and_(children[1], others[1])
        else:
            children = tuple([and_(child, others[n]) for n, child in enumerate(children)])
        result = self._conjunctions[key] = self._make(level, cuts, children)
        return result

    def without(self, one: Formula, other: Formula) -> Formula:
        return self.and_(one, self.negate(other))

    def implies(self, one: Formula, other: Formula) -> Formula:
        return self.negate(self.and_(one, self.negate(other)))

    def or_(self, one: Formula, other: Formula) -> Formula:
        if not one or not other:
            return one or other
        return self.negate(self.and_(self.negate(one), self.negate(other)))

    def choose(self, test: Formula, then: Formula, otherwise: Formula) -> Formula:
        return self.or_(self.and_(test, then), self.without(otherwise, test))

    def differ(self, one: Formula, other: Formula) -> Formula:
        return self.choose(one, self.negate(other), other)

    def all(self, formulas: Iterable[Formula]) -> Formula:
        result = TRUE
        for formula in formulas:
            if not (result := self.and_(result, formula)):
                break
        return result

    def any(self, formulas: Iterable[Formula]) -> Formula:
        return self.negate(self.all(map(self.negate, formulas)))

    def constant(self, formula: Formula, builds: Formula) -> bool | None:
        """The formula's value if it is the same in all `builds`; False if there are none."""
        if not self.and_(builds, formula):
            return False
        return None if self.without(builds, formula) else True

    def forall(self, formula: Formula, hidden: Callable[[Variable], bool]) -> Formula:
        """Where the formula holds whatever values the hidden variables have."""
        return self._for_all(formula, hidden, {FALSE: FALSE, TRUE: TRUE})

    def in_every_file(self, formula: Formula) -> Formula:
        """Where the formula holds whatever values the variables of any one file have."""
        return self._for_all(formula, lambda v: v.owner is not None, self._in_every_file)

    def _for_all(
        self, formula: Formula, hidden: Callable[[Variable], bool], done: dict[Formula, Formula]
    ) -> Formula:
        def visit(node: Formula) -> Formula:
            if node not in done:
                level, cuts, children = self._nodes[node]
                if hidden(self._variables[level]):
                    done[node] = self.all(map(visit, children))
                else:
                    done[node] = self._make(level, cuts, tuple(map(visit, children)))
            return done[node]

        with self:
            return visit(formula)

    def exists(self, formula: Formula, hidden: Callable[[Variable], bool]) -> Formula:
        """Where the formula holds for some values of the hidden variables."""
        return self.negate(self.forall(self.negate(formula), hidden))

    def variables(self, formula: Formula) -> tuple[Variable, ...]:
        """Those that the formula depends on."""
        if formula not in self._supports:
            nodes = [formula]
            seen = {formula}
            for node in nodes:
                new = set(self._nodes[node][2]) - seen
                seen |= new
                nodes += new
            levels = sorted({self._nodes[node][0] for node in nodes} - {-1})
            self._supports[formula] = tuple([self._variables[level] for level in levels])
        return self._supports[formula]

    def given(self, formula: Formula, values: dict[Variable, int]) -> Formula:
        """What is left of a formula once its topmost variables have these values."""
        while formula > TRUE:
            level, cuts, children = self._nodes[formula]
            value = values.get(self._variables[level])
            if value is None:
                break
            formula = children[bisect_right(cuts, value)]
        return formula

    def bounds(self, formula: Formula, variable: Variable) -> tuple[int | None, int | None]:
        """The least and greatest value of a variable in a non-empty set; None if unbounded."""
        _, cuts, children = self._nodes[self.exists(formula, variable.__ne__)]
        if not cuts:
            return None, None
        return None if children[0] else cuts[0], None if children[-1] else cuts[-1] - 1
