"""`Presence`: what a file itself shows about its version macros being the library's own.

`docs/reference/promise.md` lists each kind of evidence.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from cudnncompat.analysis.presence.facts import CERTAIN, Assumption, Basis, Facts, add_fact
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import is_flag, matches
from cudnncompat.preprocessor.tokens import is_name, words
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.paths import extension
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import VersionHeader, is_only_in, number_of
from cudnncompat.reach.ports import is_passed_over, names_port
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.reach.timeline import EVERYWHERE
from cudnncompat.solver.space import FALSE, TRUE, Formula, Variable


class Presence:
    """Collects facts about one file. Get it with `Presence.of(file_model)`."""

    def __init__(self, file: FileModel) -> None:
        self.file = file
        self.model = file.model
        self.space = file.space
        self._facts: dict[Arm, Facts] = {}
        self._flags: dict[Arm, dict[Variable, None]] = {}

    @staticmethod
    @memoized
    def of(file: FileModel) -> "Presence":
        return Presence(file)

    def facts(self, arm: Arm | None) -> Facts:
        """What this file alone shows, for a branch's condition and those on the way to it."""
        waiting = []
        while arm and arm not in self._facts:
            waiting.append(arm)
            arm = arm.previous or arm.parent
        facts = self._facts[arm] if arm else {}
        for later in reversed(waiting):
            at = later.chain.opener.start
            headers = self.model.headers_in(later.directive.names)
            facts = dict(facts) if headers else facts
            for header in headers:
                self.add_at(facts, header, later, at)
            self._facts[later] = facts
        return facts

    def is_above_include(self, header: VersionHeader, at: int) -> bool:
        """Whether some build has yet to include the header, which the file does further down."""
        file = self.file
        epoch = file.timeline.epoch(at)
        if epoch == len(file.tree.includes) or header.is_implicit(file.path):
            return False
        ways = file.own_includes(header)
        if not (is_own := bool(ways) and ways[-1] >= epoch):
            ways = self._ways_in(header)
        if not ways or ways[-1] < epoch:
            return False
        here = file.reach(file.tree.arm_at(at - 1))
        earlier = (index for index in self._first_ways(header, is_own) if index < epoch)
        reached = (file.reach(file.tree.includes[index].arm) for index in earlier)
        return bool(self.space.without(here, self.space.any(reached)))

    @memoized
    def _first_ways(self, header: VersionHeader, is_own: bool) -> list[int]:
        """The first of each branch. An umbrella header has thousands, but few branches."""
        ways = self.file.own_includes(header) if is_own else self._ways_in(header)
        return sorted({self.file.tree.includes[index].arm: index for index in ways[::-1]}.values())

    @memoized
    def _ways_in(self, header: VersionHeader) -> list[int]:
        """The includes that are the header, or may lead to it through the project's own."""
        targets = map(self.file.timeline.targets, range(len(self.file.tree.includes)))
        leading = {i for i, paths in enumerate(targets) if not header.leading.isdisjoint(paths)}
        return sorted(leading.union(self.file.own_includes(header)))

    def _add(self, facts: Facts, trust: Assumption, where: Formula, then: Formula) -> None:
        add_fact(self.space, facts, trust, where, then)

    def add_at(self, facts: Facts, header: VersionHeader, arm: Arm | None, at: int) -> None:
        """As `add_local`, but above an include of the header only what is certain there."""
        add = self._add_included if self.is_above_include(header, at) else self.add_local
        add(facts, header, arm, at)

    def add_local(self, facts: Facts, header: VersionHeader, arm: Arm | None, at: int) -> None:
        """Add the evidence for one header's macros at an offset, in or at the head of `arm`."""
        space, family, title = self.space, header.family, header.library.title
        real = self.file.real(header, at)
        native = space.negate(self.file.foreign(header))
        if header.is_required:
            # To describe the HIP build says more than `required` does.
            where = native if self.model.is_port_stated(header) else TRUE
            self._add(facts, Basis.REQUIRED.about(title), where, real)
        if self._assumed:
            self._add_assumed(facts, at)
        self._add_included(facts, header, arm, at)
        stated = None if family.compiler else header.library.support.present_if
        for text in family.shown_by if stated is None else stated:
            if self._trusts_condition(header, text):
                shown = space.and_(native, self._anywhere_above(arm, text, at))
                trust = Basis.CONDITION.about(title, text) if text != "1" else CERTAIN
                self._add(facts, trust, shown, real)
        for name, is_on in self._flag_tests(arm, at, family.flags if stated is None else ()):
            if self._trusts_flag(header, name):
                self._add(facts, Basis.FLAG.about(title, name), space.and_(native, is_on), real)

    def _add_included(self, facts: Facts, header: VersionHeader, arm: Arm | None, at: int) -> None:
        """The part of the evidence that holds above an include of the header too."""
        file = self.file
        native = self.space.negate(self.file.foreign(header))
        self._add(facts, CERTAIN, native, file.after_own_includes(header, at))
        if header.is_implicit(file.path):
            family, ending = header.family, extension(file.path)
            trust = (
                Basis.IMPLICIT.about(ending, family.headers[0])
                if family.headers
                else Basis.ONE_COMPILER.about(family.compiler_name, ending)
            )
            self._add(facts, trust, native, file.real(header, 0))
        if native != TRUE:
            self._add_native(facts, header, arm, at)
        elif elsewhere := self.model.foreign(header):
            # A helper from a header that other files build for HIP is native here.
            self._add(facts, CERTAIN, TRUE, self.space.negate(elsewhere))

    def _add_assumed(self, facts: Facts, at: int) -> None:
        """Add the configuration's conditions, and the compiler's flags that they may rest on."""
        file = self.file
        for text in self._assumed:
            self._add(facts, Basis.STATED.about(text), TRUE, file.holds(words(text), at))
        for header in self.model.headers:
            for flag in header.family.implicit_flags if header.is_implicit(file.path) else ():
                trust = Basis.IMPLICIT.about(extension(file.path), flag)
                where = self.space.negate(file.foreign(header))
                self._add(facts, trust, where, file.holds(("defined", flag), at))

    @cached_property
    def _assumed(self) -> list[str]:
        """The `assume` conditions, except any whose macros this file redefines."""
        changed = self.file.tree.changes.keys()
        return [text for text in self.model.settings.assume if changed.isdisjoint(words(text))]

    def _add_native(self, facts: Facts, header: VersionHeader, arm: Arm | None, at: int) -> None:
        port, native = header.library.pack.port, self.space.negate(self.file.foreign(header))
        assert port
        flags = port.flags
        is_compiled = extension(self.file.path) in port.compiled
        if header.family.compiler or (
            is_compiled and is_only_in(self.model.project, self.file.path, port.compiled)
        ):
            flags += port.compiler_flags
        for name, is_on in self._flag_tests(arm, at, flags):
            trust = Basis.PORT_SETS.about(port.title, name)
            self._add(facts, trust, self.space.negate(is_on), native)
        for name, is_on in self._flag_tests(arm, at, port.never_with, as_defined=True):
            self._add(facts, Basis.PORT_LACKS.about(port.title, name), is_on, native)
        for outer in arm.outwards() if arm else ():
            if is_passed_over(port, outer):
                self._add(facts, Basis.OWN_BRANCH.about(port.title), self.file.test(outer), native)

    def _flag_tests(
        self, arm: Arm | None, at: int, patterns: tuple[str, ...], as_defined: bool = False
    ) -> Iterator[tuple[str, Formula]]:
        """Where each flag that fits is on, for those that matter here and those given by `-D`."""
        assumed = (self._flags_in(self.file.holds(words(text), at)) for text in self._assumed)
        for flag in dict.fromkeys(chain(self._tested(arm), *assumed)):
            if is_flag(flag.name, patterns):
                is_true = self.file.atoms.compare(flag.name, (flag.owner, flag.stamp))
                yield flag.name, self.space.at_least(flag) if as_defined else is_true
        for name, value in self.model.settings.defines.items():
            if is_flag(name, patterns) and (value is None or value.isdecimal()):
                yield name, TRUE if value and value.strip("0") else FALSE

    def _tested(self, arm: Arm | None) -> dict[Variable, None]:
        """The flags that decide whether a branch is taken."""
        waiting = []
        while arm and arm not in self._flags:
            waiting.append(arm)
            arm = arm.previous or arm.parent
        flags = self._flags[arm] if arm else {}
        for later in reversed(waiting):
            new = self._flags_in(self.file.test(later))
            self._flags[later] = flags = {**flags, **dict.fromkeys(new)} if new else flags
        return flags

    def _flags_in(self, formula: Formula) -> list[Variable]:
        variables = self.space.variables(formula)
        return [v for v in variables if v.kind == "defined" and _is_build_flag(self.model, v.name)]

    @memoized
    def _anywhere_above(self, arm: Arm | None, text: str, at: int) -> Formula:
        """Where a condition holds at an offset, or did when an enclosing chain was entered."""
        above = self._anywhere_above(arm.parent, text, arm.chain.opener.start) if arm else FALSE
        return self.space.or_(above, self.file.holds(words(text), at))

    @memoized
    def _trusts_flag(self, header: VersionHeader, flag: str) -> bool:
        if self._can_be_turned_on(header, flag, False) or not self._is_the_one_read(header):
            return False
        # Whatever its name says, a flag that keeps the header out does not show it.
        naming = (path for path in header.direct if flag in self.model.project.outlines[path])
        for other in filter(None, map(self.file.consult, naming)):
            includes = [other.tree.includes[index] for index in other.own_includes(header)]
            reached = self.space.any(other.reach(include.arm) for include in includes)
            if reached and not self.space.and_(reached, other.atoms.compare(flag, EVERYWHERE)):
                return False
        return True

    @memoized
    def _trusts_condition(self, header: VersionHeader, text: str) -> bool:
        tokens = words(text)
        names = set(filter(is_name, tokens)) - self.model.versioned
        return not any(self._can_be_turned_on(header, name, "defined" in tokens) for name in names)

    @memoized
    def _can_be_turned_on(self, header: VersionHeader, flag: str, by_definedness: bool) -> bool:
        """Whether the source itself can set a flag, which then shows nothing about the build."""
        project = self.model.project
        for name in self.model.related(flag):
            for path, definition in project.macros.sites(name):
                if not definition:
                    continue
                body = [word for word in definition.body if word not in "()"]
                is_alias = len(body) == 1 and is_flag(body[0], header.family.flags)
                harmless = not by_definedness and (is_alias or number_of(definition) == 0)
                if not harmless and project.graph.meet(path, self.file.path):
                    return True
        return False

    @memoized
    def _is_the_one_read(self, header: VersionHeader) -> bool:
        """A flag shows that the library is there, not which of its headers a file reads."""
        path = self.file.path
        siblings = (other for other in self.model.headers if other.library is header.library)
        rivals = (other for other in siblings if other is not header and other.family.headers)
        is_rivalled = header.family.headers and any(rival.in_sight(path) for rival in rivals)
        return not is_rivalled or header.in_sight(path)


@memoized
def may_show(model: ProjectModel, name: str) -> bool:
    """Whether a test of a name could be evidence of a library or a platform."""
    if name in model.versioned or _is_build_flag(model, name):
        return True
    if any(lib.pack.port and names_port(lib.pack.port, name) for lib in model.libraries):
        return True
    texts = [*model.settings.assume]
    for header in model.headers:
        texts += [*header.family.shown_by, *(header.library.support.present_if or ())]
    return name != "defined" and any(name in words(text) for text in texts)


@memoized
def _is_build_flag(model: ProjectModel, name: str) -> bool:
    """Whether a name may show a library or another platform."""
    ports = filter(None, (library.pack.port for library in model.libraries))
    lists = [(*port.flags, *port.compiler_flags, *port.never_with) for port in ports]
    return any(matches(name, names) for names in (*lists, *(h.family.flags for h in model.headers)))
