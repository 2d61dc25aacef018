"""`Evidence`: signs of a library's presence that take other files, or the code, to find."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from cudnncompat.analysis.presence.api_use import first_use, is_declared_by_project
from cudnncompat.analysis.presence.facts import CERTAIN, Basis, Facts, add_fact
from cudnncompat.analysis.presence.in_file import Presence, may_show
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import words
from cudnncompat.preprocessor.tree import Arm, Directive
from cudnncompat.reach import inclusion
from cudnncompat.reach.bindings import Meaning, own_cases
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.space import FALSE, TRUE, Formula


class Evidence:
    """Adds to the facts that `Presence` has found. It is slow, so it is asked only at need."""

    def __init__(self, file: FileModel) -> None:
        self.file = file
        self.model = file.model
        self.space = file.space

    def _borrowed(self, arm: Arm) -> Iterator[tuple[str, FileModel]]:
        """The macros behind a condition that other files define, each with such a file."""
        if borrowed := self.file.borrowed:
            names = {other for name in arm.directive.names for other in self.model.related(name)}
            for name in sorted(names & borrowed.keys()):
                yield from ((name, other) for other in list(borrowed[name]))

    def _sole_helpers(self, arm: Arm) -> Iterator[tuple[str, FileModel, Formula]]:
        """The version helpers that just one other file defines, and where they are defined here."""
        for name, other in self._borrowed(arm):
            sites = self.model.project.macros.sites(name)
            if name in self.model.versioned and all(site.path == other.path for site in sites):
                cases = self.file.bindings.cases(name, arm.chain.opener.start).items()
                defined = (builds for binding, builds in cases if isinstance(binding, Definition))
                yield name, other, self.space.any(defined)

    def add_borrowed(self, facts: Facts, arm: Arm) -> None:
        """Add what comes with the helpers in a condition that other files define."""
        for name, other in self._borrowed(arm):
            for change in other.tree.changes.get(name, ()):
                for trust, fact in Presence.of(other).facts(change.arm).items():
                    add_fact(self.space, facts, trust, TRUE, fact)
        for name, other, defined in self._sole_helpers(arm):
            own = own_cases(other, name)
            unset = own.pop(Meaning.UNDEFINED, FALSE)
            function_like = all(isinstance(macro, Definition) and macro.parameters for macro in own)
            # A call of an undefined macro is a syntax error, so no working build lacks it here.
            if function_like and (name, "(") in pairwise(arm.directive.condition):
                where = self.space.without(self.file.offered(arm), unset)
                add_fact(self.space, facts, Basis.OWN_HELPER.about(name), where, defined)

    def further(self, facts: Facts, arm: Arm) -> Iterator[Facts]:
        """Yields the facts again each time a search adds to them. Cheap searches come first."""
        at = arm.chain.opener.start
        headers = self.model.headers_in(arm.chain.names)
        searches = (self._add_native, self._add_helpers, self._add_includes, self._add_includers)
        for find in (*searches, self._add_api_use):
            more = dict(facts)
            for header in headers:
                find(more, header, arm, at)
            if more != facts:
                yield (facts := more)

    def _add_read(
        self, facts: Facts, header: VersionHeader, at: int, read: Formula, given: Formula = TRUE
    ) -> None:
        """Adds that the macros are real in the builds `read`, which surely include the header."""
        space = self.space
        trust = CERTAIN if read == TRUE else Basis.GUARDED_INCLUDE.about(header.library.title)
        where = space.without(space.and_(given, read), self.file.foreign(header))
        add_fact(space, facts, trust, where, self.file.real(header, at))

    def _add_native(self, facts: Facts, header: VersionHeader, arm: Arm, at: int) -> None:
        """A header is not built for HIP if the files that are include it only for CUDA."""
        model, foreign, port = self.model, self.file.foreign(header), header.library.pack.port
        if not foreign or not port or model.settings.built_for_hip(self.file.path) is not False:
            return
        native = self.space.negate(foreign)

        def at_include(file: FileModel, index: int) -> Formula:
            include = file.tree.includes[index]
            return _follows(file, include, _facts_at(header, file, include), native)

        def unread(path: str) -> Formula | None:
            if not model.is_ported(port, path):
                return TRUE
            return None if _may_show_something(model, path) else FALSE

        certain = inclusion.on_entry(self.file, port, at_include, unread)
        add_fact(self.space, facts, Basis.NATIVE_INCLUDERS.about(port.title), certain, native)

    def _add_helpers(self, facts: Facts, header: VersionHeader, arm: Arm, at: int) -> None:
        """Where a header's helper is defined, that header has been read, with all it includes."""
        for _, other, defined in self._sole_helpers(arm):
            read = inclusion.Goal(self.file, header).of(other.path)
            self._add_read(facts, header, at, read, defined)

    def _add_includes(self, facts: Facts, header: VersionHeader, arm: Arm, at: int) -> None:
        file = self.file
        if file.path in header.leading and self._includes_may_help(header, arm):
            read = inclusion.Goal(file, header).before(file, file.timeline.epoch(at))
            self._add_read(facts, header, at, read)

    def _includes_may_help(self, header: VersionHeader, arm: Arm) -> bool:
        """Whether anything here tests a condition around the header's include.

        If not, following the includes would lex many headers in vain.
        """
        file, space = self.file, self.space
        guards = FALSE
        for path in self.model.project.graph.walk([file.path], header.leading.__contains__):
            if path in header.direct and (other := file.consult(path)):
                for index in other.own_includes(header):
                    guards = space.or_(guards, other.reach(other.tree.includes[index].arm))
                if guards == TRUE:
                    return True
        tested = [file.reach(arm), *map(file.test, arm.chain.arms[: arm.index + 1])]
        names = {variable.name for formula in tested for variable in space.variables(formula)}
        names.update(name for text in self.model.settings.assume for name in words(text))
        return any(variable.name in names for variable in space.variables(guards))

    def _add_includers(self, facts: Facts, header: VersionHeader, arm: Arm, at: int) -> None:
        if self.model.project.testing(frozenset(header.family.not_implicit_with), [self.file.path]):
            # A run-time compiler reads the header too, through no include that can be seen.
            return
        certain = inclusion.on_entry(
            self.file,
            header,
            partial(_at_include, header),
            partial(_from_outline, self.model, header),
        )
        trust = Basis.INCLUDERS.about(header.library.title)
        add_fact(self.space, facts, trust, certain, self.file.real(header, at))

    def _add_api_use(self, facts: Facts, header: VersionHeader, arm: Arm, at: int) -> None:
        file = self.file
        stand_in = any(name in file.tree.changes for name in header.macros)
        if not header.family.api or stand_in or file.bindings.elsewhere(header):
            return
        for region in (*(arm.parent.outwards() if arm.parent else ()), None):
            use = self._first_use(header, region)
            if use and not is_declared_by_project(self.model, header, use[1]):
                where = self.space.without(file.reach(region), self.file.foreign(header))
                trust = Basis.API_USE.about(header.library.title)
                add_fact(self.space, facts, trust, where, file.real(header, use[0]))

    @memoized
    def _first_use(self, header: VersionHeader, region: Arm | None) -> tuple[int, str] | None:
        return first_use(header, self.file.tree, region)


@memoized
def _from_outline(model: ProjectModel, header: VersionHeader, path: str) -> Formula | None:
    """Where the macros are real all through a file, if no include or test of it can add to that."""
    if header.is_implicit(path) and not model.foreign(header, path):
        return TRUE
    if path in header.leading or _may_show_something(model, path):
        return None
    return model.space.negate(model.foreign(header, path)) if header.is_implicit(path) else FALSE


def _may_show_something(model: ProjectModel, path: str) -> bool:
    return any(may_show(model, name) for name in model.project.tested(path))


def _at_include(header: VersionHeader, file: FileModel, index: int) -> Formula:
    """Where the macros are certain to be real at an include, if a build gets there."""
    space, include = file.space, file.tree.includes[index]
    facts, real = _facts_at(header, file, include), file.real(header, include.start)
    if _follows(file, include, facts, real) != TRUE and file.path in header.leading:
        read = inclusion.Goal(file, header).before(file, index)
        add_fact(space, facts, CERTAIN, space.without(read, file.foreign(header)), real)
    return _follows(file, include, facts, real)


def _facts_at(header: VersionHeader, file: FileModel, include: Directive) -> Facts:
    presence = Presence.of(file)
    facts = dict(presence.facts(include.arm))
    presence.add_at(facts, header, include.arm, include.start)
    return facts


def _follows(file: FileModel, include: Directive, facts: Facts, conclusion: Formula) -> Formula:
    """Where, in terms that any file can use, reaching an include makes something certain."""
    builds = file.space.all((file.reach(include.arm), *facts.values()))
    return file.space.in_every_file(file.space.implies(builds, conclusion))
