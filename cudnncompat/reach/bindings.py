"""`Bindings`: what a macro's name can mean at one place, and in which builds."""

from enum import Enum, auto

from cudnncompat.build.signs import passed_values
from cudnncompat.memo import memoized
from cudnncompat.packs.version_set import END
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import words
from cudnncompat.preprocessor.tree import Directive
from cudnncompat.reach import inclusion
from cudnncompat.reach.branches import Branches
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.space import FALSE, TRUE, Formula, Space, Variable


class Meaning(Enum):
    """What a name can be, other than one of the project's definitions."""

    REAL = auto()  # The library's own version macro.
    TOO_OLD = auto()  # The library is there, in a dropped version that lacks this macro.
    UNDEFINED = auto()
    FREE = auto()  # Undefined, or any one operand.
    UNKNOWN = auto()  # Any tokens at all.


Binding = Definition | Meaning
# The formulas are disjoint, and together they cover every build.
Cases = dict[Binding, Formula]


class Bindings:
    """Looks up macros in one file, for all builds at once."""

    def __init__(self, file: Branches) -> None:
        self.file = file
        self.model = file.model
        self.space = file.space
        self.timeline = file.timeline
        self._cases: dict[tuple[str, int, int], Cases] = {}
        self._histories: dict[str, list[Cases]] = {}

    def cases(self, name: str, at: int) -> Cases:
        header = self.model.header_of.get(name)
        macros = header.macros if header else (name,)
        if not self.model.popped.isdisjoint(macros):
            return {Meaning.FREE if header else Meaning.UNKNOWN: TRUE}
        changes = sum([self.timeline.changes_before(macro, at) for macro in macros])
        key = name, self.timeline.epoch(at), changes
        if key not in self._cases:
            self._cases[key] = self._version(header, name, at) if header else self._plain(name, at)
        return self._cases[key]

    def _maybe(self, name: str, stamp: object) -> Formula:
        return self.space.at_least(Variable("maybe", name, self.timeline.owner, stamp))

    @memoized
    def elsewhere(self, header: VersionHeader) -> dict[str, list[Definition | None]]:
        """The stand-ins from the build and other files that reach this one; None is `#undef`."""
        project = self.model.project
        found: dict[str, list[Definition | None]] = {}
        for name, site in header.changes_elsewhere(self.file.path):
            other = self.file.consult(site.path) if self.file.deep else None
            if not other or not _is_dead(other, header, name):
                found.setdefault(name, []).append(site.definition)
        for name in header.macros:
            made = (site.definition for site in project.template_macros.sites(name))
            values = ["".join(definition.body) for definition in made if definition]
            for value in (*passed_values(project, name), *values):
                # A macro that is defined as itself stays an unknown.
                body = value if value.isdecimal() else name
                found.setdefault(name, []).append(Definition.read(name, " " + body))
        return found

    def _version(self, header: VersionHeader, name: str, at: int) -> Cases:
        space, file = self.space, self.file
        elsewhere = self.elsewhere(header)
        if any(None in definitions for definitions in elsewhere.values()):
            return {Meaning.FREE: TRUE}
        real, foreign = file.real(header, at), file.foreign(header)
        if not elsewhere and file.tree.changes.keys().isdisjoint(header.macros):
            return _untouched(self.model, name, real, foreign)
        cases: Cases = {Meaning.UNDEFINED: TRUE}
        for stand_in in filter(None, dict.fromkeys(elsewhere.get(name, ()))):
            read = self._maybe(name, (stand_in, self.timeline.epoch(at)))
            cases = _override(space, cases, read, stand_in)
        cases = _with_library(self.model, cases, name, real, foreign)
        # The macros of a family are defined by one another, so a change to any reaches them all.
        for other in (*(macro for macro in header.macros if macro != name), name):
            count = self.timeline.changes_before(other, at)
            for change in file.tree.changes.get(other, ())[:count]:
                was_real, builds = file.real(header, change.start), file.reach(change.arm)
                if other != name or change.name != "define":
                    touched = builds if other == name else space.and_(builds, was_real)
                    cases = _override(space, cases, touched, Meaning.FREE)
                else:
                    stands = space.without(builds, space.without(real, was_real))
                    cases = _override(space, cases, stands, _made_by(file, change))
        return cases

    def _plain(self, name: str, at: int) -> Cases:
        """Play the file's definitions and includes in order, as far as an offset."""
        if name not in self._histories:
            passed = Meaning.UNKNOWN if self.model.is_loose(name) else Meaning.FREE
            self._histories[name] = [self._inherit(name, {passed: TRUE}, None)]
        history, events = self._histories[name], self._events(name)
        count = self.timeline.changes_before(name, at)
        count += self.timeline.epoch(at) if self._definers(name) else 0
        while len(history) <= count:
            event = events[len(history) - 1][1]
            if isinstance(event, int):
                history.append(self._inherit(name, history[-1], event))
            else:
                builds, binding = self.file.reach(event.arm), _made_by(self.file, event)
                history.append(_override(self.space, history[-1], builds, binding))
        return history[count]

    @memoized
    def _events(self, name: str) -> list[tuple[int, Directive | int]]:
        """By offset, the directives that change a name and the includes that might."""
        tree = self.file.tree
        changes = [(change.start, change) for change in tree.changes.get(name, ())]
        includes = enumerate(tree.includes if self._definers(name) else ())
        return sorted([*changes, *((include.start, index) for index, include in includes)])

    @memoized
    def _definers(self, name: str) -> list[str]:
        paths = dict.fromkeys(site.path for site in self.model.project.macros.sites(name))
        return [path for path in paths if path != self.file.path]

    def _inherit(self, name: str, cases: Cases, include: int | None) -> Cases:
        """Add what other files do to a name: through one include, or else before this file."""
        file, graph = self.file, self.model.project.graph
        if include is None:
            above = graph.ancestors(file.path) - {file.path} if self._definers(name) else ()
            sources = {*above, *graph.forced.get(file.path, ())}
        else:
            sources = set(self.timeline.targets(include))
        for path in self._definers(name):
            if not graph.ancestors(path).isdisjoint(sources):
                cases = self._from_file(name, cases, path, include)
        return cases

    def _from_file(self, name: str, cases: Cases, path: str, include: int | None) -> Cases:
        space, file, graph = self.space, self.file, self.model.project.graph
        sites = self.model.project.macros.sites(name)
        builds = TRUE if include is None else file.reach(file.tree.includes[include].arm)
        other = file.consult(path) if file.deep else None
        rivals = [site for site in sites if site.path != path and graph.meet(site.path, file.path)]
        undone = any(not site.definition for site in rivals)
        if not other or undone or path in graph.ancestors(file.path):
            # The order is in doubt, so any of its definitions may be the one in force.
            for index, site in enumerate(site for site in sites if site.path == path):
                chosen = space.and_(builds, self._maybe(name, (path, include, index)))
                cases = _override(space, cases, chosen, site.definition or Meaning.FREE)
            return cases
        perhaps = self._maybe(name, (path, include))
        read = space.and_(builds, space.or_(inclusion.reads(file, path, include), perhaps))
        if rivals:
            # A header with a guard is read once, so it does not replace another's definition.
            read = space.and_(read, space.or_(cases.get(Meaning.FREE, FALSE), perhaps))
        file.borrowed.setdefault(name, {})[other] = None
        for binding, formula in own_cases(other, name).items():
            if binding is not Meaning.UNDEFINED:
                cases = _override(space, cases, space.and_(read, formula), binding)
        return cases


def own_cases(file: Branches, name: str) -> Cases:
    """What a whole file itself does to a name; `UNDEFINED` where it does nothing."""
    cases: Cases = {Meaning.UNDEFINED: TRUE}
    for change in file.tree.changes.get(name, ()):
        cases = _override(file.space, cases, file.reach(change.arm), _made_by(file, change))
    return cases


def _override(space: Space, cases: Cases, builds: Formula, binding: Binding) -> Cases:
    space.spend(len(cases))
    if not builds:
        return cases
    rest = {old: space.without(formula, builds) for old, formula in cases.items()}
    rest[binding] = space.or_(rest.get(binding, FALSE), builds)
    return {meaning: formula for meaning, formula in rest.items() if formula}


def _made_by(file: Branches, directive: Directive) -> Binding:
    if directive.name == "define":
        return Definition.of(directive, file.tree.data)
    # After an `#undef`, a header that cannot be read may define it again.
    return Meaning.FREE if directive.name == "undef" else Meaning.UNKNOWN


@memoized
def _is_dead(file: Branches, header: VersionHeader, name: str) -> bool:
    """Whether no supported build reaches a file's stand-in, whether or not a fix has run yet."""
    space = file.space
    for change in file.tree.changes.get(name, ()):
        known = space.or_(file.foreign(header), file.after_own_includes(header, change.start))
        if space.all((header.library.supported, file.reach(change.arm), known)):
            return False
    return True


@memoized
def _untouched(model: ProjectModel, name: str, real: Formula, foreign: Formula) -> Cases:
    return _with_library(model, {Meaning.UNDEFINED: TRUE}, name, real, foreign)


def _with_library(
    model: ProjectModel, cases: Cases, name: str, real: Formula, foreign: Formula
) -> Cases:
    """Add what a version macro is on another platform, and where the library defines it."""
    space, header = model.space, model.header_of[name]
    library, macro = header.library, header.macros[name]
    if foreign and model.is_faked_on_port(header):
        cases = _override(space, cases, foreign, Meaning.FREE)
    # A pack does not say what stood in a macro's place before, which matters only if supported.
    is_older_supported = library.support.versions.floor < macro.since
    cases = _override(space, cases, real, Meaning.FREE if is_older_supported else Meaning.TOO_OLD)
    if not macro.parameters:
        return _override(space, cases, space.and_(real, library.since(macro.since)), Meaning.REAL)
    for encoding in macro.encodings:
        builds = space.and_(real, library.between(encoding.start, END))
        definition = Definition(name, macro.parameters, words(encoding.body))
        cases = _override(space, cases, builds, definition)
    return cases
