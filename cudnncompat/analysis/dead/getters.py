"""What getters give, as values that the solver of `#if` arithmetic can compare.

Each getter reads a version of its own. The loaded library need not be the one whose header was
compiled against, and two devices need not be alike, so no getter says anything about another.
"""

from copy import copy
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import LEAF, Subject, Test
from cudnncompat.analysis.mistakes.scales import wrong_scale
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import EITHER, NUMBER, RECORD, TUPLE, Getter
from cudnncompat.packs.pack import Encoding, Macro
from cudnncompat.packs.version_set import END, FIRST, VersionSet, spell
from cudnncompat.preprocessor.expression import Node
from cudnncompat.reach.atoms import both_ways
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.arithmetic import Overflow, constant, solve
from cudnncompat.solver.library import Library, solve_versions
from cudnncompat.solver.space import FALSE, TRUE, Formula, Variable

_LARGEST_PORTED = 2**40


class GetterResult(NamedTuple):
    """What one call of a getter returns: each possible value, with the builds in which it does.

    A value is a number, a tuple of numbers, or None.
    """

    subject: Subject
    cases: list[tuple[Formula, Node | tuple[Node, ...] | None]]


class _Term(NamedTuple):
    """What a `version` node stands for: a macro of the library, or else a number on the port."""

    subject: Subject
    macro: Macro | None
    least: int = 0
    is_own: bool = False


class GetterModel:
    """The getters of a project as variables of its model, and comparisons of them as formulas."""

    def __init__(self, model: ProjectModel) -> None:
        self.model = model
        self.space = model.space
        self._subjects: dict[tuple[str, tuple[str, ...], str], Subject] = {}
        self._terms: dict[str, _Term] = {}

    @staticmethod
    @memoized
    def of(model: ProjectModel) -> "GetterModel":
        return GetterModel(model)

    def unknown(self) -> Formula:
        return self.space.at_least(Variable("unknown", "", next(self.model.owners)))

    def opaque(self, start: int, end: int, pure: bool, boolean: bool) -> Test:
        """A leaf that says nothing about versions."""
        return Test(LEAF, start, end, (), self.unknown(), (), pure, boolean)

    def settled(self, start: int, end: int, value: int | None) -> Test:
        """A leaf that could be anything before this run's fixes, and now has `value` if known."""
        leaf = self.opaque(start, end, True, True)
        if value is None:
            return leaf
        now = leaf.holds if value else self.space.negate(leaf.holds)
        return leaf._replace(subjects=(Subject(self.model.libraries[0], now, TRUE),))

    def read(
        self, getter: Getter, arguments: str = "", as_tuple: bool = False, is_native: bool = False
    ) -> GetterResult | None:
        """None if the pack has no scale for the number. `as_tuple` asks for the version's parts.

        Calls with the same `arguments` give the same version. `is_native` says that the caller is
        not built for the pack's other platform.
        """
        space = self.space
        subject = self._subject(getter, arguments)
        library = subject.library
        name, required = library.pack.name, library.support.required
        as_tuple = getter.gives in (TUPLE, RECORD) or (as_tuple and getter.gives != NUMBER)
        count = getter.parts or library.pack.parts
        scales = [tuple(int(i == part) for i in range(3)) for part in range(count)]
        parts = [Macro(str(scale), (Encoding(FIRST, scale, ""),), ()) for scale in scales]
        if not (macros := parts if as_tuple else [getter.scale] if getter.scale else []):
            return None
        own = getter.gives == EITHER
        values = [
            [self._node(name + macro.name, _Term(subject, macro, 0, own)) for macro in macros]
        ]
        is_native = is_native or required or self.model.settings.hip is False
        if getter.ported_from and not is_native:
            least = enumerate((*getter.ported_from, 0, 0)[: len(macros)])
            values.append([self._node(f"{name}{i}", _Term(subject, None, n)) for i, n in least])
        # None stays even so, since a test for it is the author's to remove.
        absent = [value for value in getter.absent if value is None or not required]
        cases = [
            *(tuple(nodes) if as_tuple else nodes[0] for nodes in values),
            *(None if value is None else Node("number", value=value) for value in absent),
        ]
        state = Variable("state", name)
        builds = [space.equal(state, index) for index in range(1, len(cases))]
        return GetterResult(
            subject, list(zip([space.negate(space.any(builds)), *builds], cases, strict=True))
        )

    def _node(self, name: str, term: _Term) -> Node:
        self._terms[name] = term
        return Node("version", text=name)

    def _subject(self, getter: Getter, arguments: str) -> Subject:
        key = getter.pack.name, getter.path, arguments
        if key not in self._subjects:
            support = self.model.settings.policy[getter.pack.name]
            versions = support.at_run_time
            if getter.is_driver or versions.floor >= getter.any_minor_from:
                versions = VersionSet((((versions.floor[0], 0, 0), END),))
            elif getter.is_bundled:
                versions = VersionSet(((versions.floor, END),))
            # A library's variables are named after its pack.
            pack = copy(support.pack)
            pack.name += f" {len(self._subjects)}:"
            library = Library(self.space, support._replace(pack=pack, versions=versions))
            known = library.since(getter.scale.since) if getter.scale else TRUE
            self._subjects[key] = Subject(library, library.supported, library.exists, known)
        return self._subjects[key]

    def _used(self, node: Node) -> dict[str, _Term]:
        return {part.text: self._terms[part.text] for part in node.walk() if part.op == "version"}

    def solve(self, node: Node) -> Formula:
        """Where an expression of numbers and what getters give is true, as far as is known."""
        space, terms = self.space, self._used(node)
        if len({term.subject for term in terms.values()}) > 1 or self._may_test_presence(node):
            return self.unknown()
        macros = [term.macro._replace(name=name) for name, term in terms.items() if term.macro]
        try:
            if not macros:
                return self._solve_ported(node, terms)
            library = next(iter(terms.values())).subject.library
            true, fault = solve_versions(space, node, {library: macros})
        except Overflow:
            return self.unknown()
        known = space.without(space.all(library.since(macro.since) for macro in macros), fault)
        return space.choose(known, true, self.unknown())

    def _solve_ported(self, node: Node, terms: dict[str, _Term]) -> Formula:
        variables = {name: Variable("ported", name) for name in terms}
        box = {variables[name]: (term.least, _LARGEST_PORTED) for name, term in terms.items()}
        true, fault = solve(self.space, node, {n: {v: 1} for n, v in variables.items()}, box)
        return self.unknown() if fault != FALSE else true

    def _comparisons(self, node: Node) -> list[tuple[_Term, str, int]]:
        return [
            (self._terms[one.text], op, number)
            for part in node.walk()
            for one, op, other in both_ways(part)
            if one.op == "version" and (number := constant(other)) is not None
        ]

    def _may_test_presence(self, node: Node) -> bool:
        """`version() > 0` shows that a getter has a value for absence, whatever is on record."""
        return any(
            term.macro and term.macro.part is None and number <= 1 and (number >= 0 or term.is_own)
            for term, _, number in self._comparisons(node)
        )

    def mistake(self, node: Node) -> str:
        for term, op, number in self._comparisons(node):
            pack = term.subject.library.pack
            if term.macro and (meant := wrong_scale(pack, term.macro, op, number)):
                return f"{number} looks like {spell(meant[0])} on another scale"
            # Compute capability 10.0 is often written 100, which on the macro's scale is 1.0.
            has_tens = term.is_own and pack.releases and pack.releases[-1][0] >= 10
            is_whole = has_tens and term.macro and term.macro.part is None
            if term.macro and is_whole and 1 < number < term.macro.value((2, 0, 0)):
                return f"{number} may be on another scale"
        return ""

    def is_minor(self, node: Node) -> bool:
        return {term.macro and term.macro.part for term in self._used(node).values()} == {1}

    def convenient(self, known: Formula, holds: Formula, subject: Subject) -> Formula:
        """Extend a comparison to the builds in which it raises, such as `None < 7000`.

        No working program gets there, so they may agree with the rest where those agree.
        """
        value = self.space.constant(holds, self.space.and_(known, subject.supported))
        rest = self.unknown() if value is None else TRUE if value else FALSE
        return self.space.choose(known, holds, rest)
