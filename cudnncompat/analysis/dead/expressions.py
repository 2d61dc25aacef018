"""Decides a condition that a program evaluates, in any language.

A front end lowers the condition to `Test`s, whose leaves are formulas of the project model. Unlike
in `#if`, an operand may have side effects, and its value may matter beyond being true or false.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.solver.library import Library
from cudnncompat.solver.space import FALSE, TRUE, Formula, Space

AND, OR, NOT, GROUP, LEAF = "and", "or", "not", "()", "leaf"


class Subject(NamedTuple):
    """A version that a leaf is about: the builds that the policy supports, and all there are."""

    library: Library
    supported: Formula
    exists: Formula
    # The versions in which the getter's scale is on record.
    known: Formula = TRUE


class Link(NamedTuple):
    """An end of a chained comparison, which can go alone by removing `cut`."""

    start: int
    end: int
    holds: Formula
    cut: tuple[int, int]


class Test(NamedTuple):
    """A condition or one of its operands. The fields from `holds` on describe a leaf.

    `pure` is that it has no side effect, `boolean` that its value is just true or false, and
    `minor` that it reads nothing but a minor version. `mistake` says why it looks wrong.
    """

    op: str
    start: int
    end: int
    args: tuple["Test", ...] = ()
    holds: Formula = FALSE
    subjects: tuple[Subject, ...] = ()
    pure: bool = True
    boolean: bool = True
    minor: bool = False
    mistake: str = ""
    links: tuple[Link, ...] = ()

    def leaves(self) -> Iterator["Test"]:
        pending = [self]
        while pending:
            if (test := pending.pop()).op == LEAF:
                yield test
            pending += reversed(test.args)

    def all_subjects(self) -> tuple[Subject, ...]:
        return tuple(dict.fromkeys(subject for leaf in self.leaves() for subject in leaf.subjects))

    def is_boolean(self, yields_operand: bool) -> bool:
        if self.op == LEAF:
            return self.boolean
        if self.op == GROUP or (yields_operand and self.op != NOT):
            return all(operand.is_boolean(yields_operand) for operand in self.args)
        return True


class Decided(NamedTuple):
    """A test that has the same `value` in every supported build, or a minimum that all meet."""

    start: int
    end: int
    value: bool
    subjects: tuple[Subject, ...]
    is_minimum: bool = False


def holds(space: Space, test: Test, forced: tuple[Test, Formula] | None = None) -> Formula:
    if test.op == LEAF:
        return forced[1] if forced and forced[0] is test else test.holds
    inner = [holds(space, operand, forced) for operand in test.args]
    if test.op == NOT:
        return space.negate(inner[0])
    return space.any(inner) if test.op == OR else space.all(inner)


class Decision:
    """What the policy makes of one condition.

    `value` is set if a constant can stand for all of it. Otherwise `dropped` operands and `links`
    can go, and `constants` can be written out. `decided` lists all that, `stuck` what is decided
    but must stay. With `yields_operand`, `and` and `or` give an operand, as in Python.
    """

    def __init__(self, space: Space, root: Test, as_test: bool, yields_operand: bool) -> None:
        self.space = space
        self.root = root
        self.yields_operand = yields_operand
        self.value: bool | None = None
        self.dropped: list[Test] = []
        self.constants: list[tuple[Test, bool]] = []
        self.links: list[Link] = []
        self.decided: list[Decided] = []
        self.stuck: list[Decided] = []
        subjects = root.all_subjects()
        self.supported = space.all(subject.supported for subject in subjects)
        self.exists = space.all(subject.exists for subject in subjects)
        self.known = space.all(subject.known for subject in subjects)
        value = self._value(root, TRUE)
        if value is None:
            self._visit(root, TRUE, as_test)
        elif self._can_go(root, TRUE, as_test, value):
            self.value = value
        self.mistake = self._mistake() if self.decided or self.stuck else ""

    def _mistake(self) -> str:
        space = self.space
        for leaf in self.root.leaves():
            if leaf.mistake:
                return leaf.mistake
            if leaf.minor:
                true, false = (holds(space, self.root, (leaf, value)) for value in (TRUE, FALSE))
                matters = space.and_(self.exists, space.differ(true, false))
                major = leaf.subjects[0].library.major
                if matters and len(set(space.bounds(matters, major))) > 1:
                    return "a minor version is tested without pinning the major"
        return ""

    def _value(self, test: Test, given: Formula) -> bool | None:
        is_versioned = any(leaf.subjects for leaf in test.leaves())
        return self._settled(holds(self.space, test), given) if is_versioned else None

    def _settled(self, formula: Formula, given: Formula) -> bool | None:
        """The value in the supported builds that get this far, if that is the policy's doing."""
        space = self.space
        now = space.and_(self.supported, given)
        value = space.constant(formula, now) if now else None
        if value is None:
            return None
        alone = space.constant(formula, self.supported) is value
        ever = self.exists if alone else space.all((self.exists, self.known, given))
        return value if space.constant(formula, ever) is None else None

    def _operands(self, test: Test, given: Formula) -> Iterator[tuple[Test, Formula]]:
        """Each operand that a supported build evaluates, with the builds that do."""
        space = self.space
        for operand in test.args:
            if not space.and_(self.supported, given):
                return
            yield operand, given
            given = (space.without if test.op == OR else space.and_)(given, holds(space, operand))

    def _is_inert(self, test: Test, given: Formula, as_test: bool) -> bool:
        if test.op == LEAF:
            return test.pure and (as_test or test.boolean)
        as_test = self._tests_operands(test, as_test)
        return all(self._is_inert(*pair, as_test) for pair in self._operands(test, given))

    def _tests_operands(self, test: Test, as_test: bool) -> bool:
        return as_test or test.op == NOT or (test.op != GROUP and not self.yields_operand)

    def _can_go(self, test: Test, given: Formula, as_test: bool, value: bool) -> bool:
        """Note a decided test, and say whether a constant would do just what it does."""
        inert = self._is_inert(test, given, as_test)
        shown = test
        while shown.op == GROUP:
            shown = shown.args[0]
        decided = Decided(shown.start, shown.end, value, test.all_subjects())
        (self.decided if inert else self.stuck).append(decided)
        return inert

    def _visit(self, test: Test, given: Formula, as_test: bool) -> None:
        for link in test.links:
            if self._settled(link.holds, given):
                self.links.append(link)
                self.decided.append(Decided(link.start, link.end, True, test.subjects))
                return
        inner = self._tests_operands(test, as_test)
        dropped = []
        for operand, context in self._operands(test, given):
            value = self._value(operand, context) if test.op in (AND, OR) else None
            if value is None or value is not (test.op == AND):
                self._visit(operand, context, inner)
            elif self._can_go(operand, context, inner, value):
                dropped.append(operand)
        if dropped and not self._keeps_value(test, dropped, as_test):
            self.constants.append((dropped.pop(), test.op == AND))
        self.dropped += dropped

    def _keeps_value(self, test: Test, dropped: list[Test], as_test: bool) -> bool:
        """`count && true` is not `count`, unless only its truth is used."""
        kept = [operand for operand in test.args if operand not in dropped]
        if not kept:
            return False
        if as_test or kept[-1].is_boolean(self.yields_operand):
            return True
        return kept[-1] is test.args[-1] if self.yields_operand else len(kept) > 1
