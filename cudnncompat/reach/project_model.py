"""`ProjectModel`: what all decisions about one project under one policy share."""

from collections.abc import Iterable
from functools import cached_property
from itertools import count, product

from cudnncompat.build.loose_macros import loose_macros
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Macro, Port, is_flag
from cudnncompat.packs.policy import Support
from cudnncompat.preprocessor.expression import Node
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import is_name, words
from cudnncompat.project.config import Settings
from cudnncompat.project.outline import DEFINITION, NAME
from cudnncompat.project.project import Project
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.ports import first_sign, may_be_passed
from cudnncompat.solver.arithmetic import Overflow
from cudnncompat.solver.library import Library, solve_versions
from cudnncompat.solver.space import FALSE, Formula, Space, Variable, WorkLimit
from cudnncompat.text import find_word


class ProjectModel:
    """A project's libraries, version macros and helpers, with the space that holds its formulas.

    Only the macros of `supports` have a meaning; any other library's are plain unknowns.
    `exists` is every combination of versions, `supported` those of the policy. `versioned` has the
    version macros and every helper built on them.
    """

    def __init__(self, project: Project, settings: Settings, supports: Iterable[Support]) -> None:
        self.project = project
        self.settings = settings
        self.space = space = Space()
        self.libraries = [Library(space, support) for support in supports]
        self.headers = [
            VersionHeader(project, library, family)
            for library in self.libraries
            for family in library.pack.families
        ]
        self.header_of = {name: header for header in self.headers for name in header.macros}
        self.versioned = frozenset(name for header in self.headers for name in header.names)
        space.leading = self.header_of
        self.owners = count()
        self._solved: dict[object, tuple[Formula, Formula] | WorkLimit | None] = {}

    @property
    def exists(self) -> Formula:
        return self.versions_of(tuple(self.libraries))[0]

    @property
    def supported(self) -> Formula:
        return self.versions_of(tuple(self.libraries))[1]

    @memoized
    def versions_of(self, libraries: tuple[Library, ...]) -> tuple[Formula, Formula]:
        """`exists` and `supported` for some libraries alone, which keeps formulas small."""
        return (
            self.space.all(library.exists for library in libraries),
            self.space.all(library.supported for library in libraries),
        )

    def headers_in(self, names: Iterable[str]) -> list[VersionHeader]:
        """The families that some names stand for, directly or as helpers."""
        return [header for header in self.headers if not header.names.isdisjoint(names)]

    def foreign(self, header: VersionHeader, path: str | None = None) -> Formula:
        """The builds for another platform, where the header's macros may be anything.

        With a path, there are none unless that file may be built for the platform.
        """
        port = header.library.pack.port
        if not port or not self.is_ported(port, path):
            return FALSE
        return self.space.at_least(Variable("port", port.title))

    @memoized
    def is_faked_on_port(self, header: VersionHeader) -> bool:
        """Whether a build for another platform may give the macros a value.

        Translation renames a library's macros. A compiler's own are left undefined.
        """
        is_compilers = header.family.compiler_name
        return not is_compilers or may_be_passed(self.project, self.settings, header.macros)

    @memoized
    def is_ported(self, port: Port, path: str | None) -> bool:
        """Whether a file, or with None any file, may be built for another platform."""
        if self.settings.hip is None:
            return self._is_assumed(port) or bool(self.port_sign(port))
        if path is None or not self.settings.hip:
            return bool(self.settings.hip)
        return any(map(self._is_listed, self.project.graph.ancestors(path)))

    def is_port_stated(self, header: VersionHeader) -> bool:
        """Whether the configuration speaks of builds for another platform."""
        port = header.library.pack.port
        return bool(port and (self.settings.hip is not None or self._is_assumed(port)))

    def _is_assumed(self, port: Port) -> bool:
        """Whether `assume` gives a version macro's value in such a build."""
        conditions = (names for names in map(words, self.settings.assume) if self.headers_in(names))
        return any(is_flag(name, port.flags) for names in conditions for name in names)

    @memoized
    def _is_listed(self, path: str) -> bool:
        return bool(self.settings.built_for_hip(path))

    @memoized
    def port_sign(self, port: Port) -> tuple[str, int] | None:
        """A path and line which show that the project is also built for another platform."""
        return first_sign(self.project, self.settings, port)

    @cached_property
    def popped(self) -> frozenset[str]:
        """The macros that a `_Pragma` may restore. Code can do that anywhere, unseen."""
        project = self.project
        texts = (text.split("#popped pop_macro")[1:] for text in project.outlines.values())
        arguments = [rest.partition("\n")[0] for rests in texts for rest in rests]
        if not all('"' in argument for argument in arguments):
            # The name is a macro's parameter, so it stands where that macro is called.
            for popper, path in product(self._poppers(), project.outlines):
                data = project.data(path)
                calls = (data[at : data.find(b")", at)] for at in find_word(data, popper))
                arguments += [call.partition(b"(")[2].decode("latin-1") for call in calls]
        return frozenset(name for argument in arguments for name in NAME.findall(argument))

    def _poppers(self) -> set[str]:
        """The macros whose expansion has `pop_macro`."""
        project, found = self.project, ["pop_macro"]
        for word in found:
            for path in sorted(project.naming(word)):
                for _, name, rest in DEFINITION.findall(project.outlines[path]):
                    if (
                        word in rest
                        and name not in found
                        and word in Definition.read(name, rest).body
                    ):
                        found.append(name)
        return set(found[1:])

    def solve(self, node: Node) -> tuple[Formula, Formula] | None:
        """Where numbers and `version` nodes come out true, and where as an error, if known."""
        shape = node.shape()
        if shape not in self._solved:
            macros: dict[Library, list[Macro]] = {}
            for inner in node.walk():
                if inner.op == "version":
                    header = self.header_of[inner.text]
                    macros.setdefault(header.library, []).append(header.macros[inner.text])
            try:
                self._solved[shape] = solve_versions(self.space, node, macros)
            except Overflow:
                self._solved[shape] = None
            except WorkLimit as limit:
                self._solved[shape] = limit
        if isinstance(solved := self._solved[shape], WorkLimit):
            raise WorkLimit
        return solved

    @memoized
    def related(self, name: str) -> tuple[str, ...]:
        """A macro that the project defines, and every such macro that its value depends on."""
        macros = self.project.macros
        names = [name] if name in macros else []
        seen = set(names)
        for macro in names:
            bodies = (site.definition.body for site in macros.sites(macro) if site.definition)
            used = [word for body in bodies for word in body if is_name(word) and word in macros]
            new = [word for word in dict.fromkeys(used) if word not in seen]
            seen.update(new)
            names += new
        return tuple(names)

    @memoized
    def is_expanded(self, name: str) -> bool:
        """Whether a name must be replaced by its tokens before a condition can be parsed.

        Any other stays whole. As a test it is then an unknown, even if it is defined as 1, so that
        no result depends on whether the file that defines it has been fixed yet.
        """
        if header := self.header_of.get(name):
            return bool(header.macros[name].parameters)
        sites = (site for macro in self.related(name) for site in self.project.macros.sites(macro))
        return (
            name in self.versioned
            or any(site.definition and not site.definition.is_operand for site in sites)
            or any(map(self.is_loose, self._names_behind(name)))
        )

    def is_loose(self, name: str) -> bool:
        """Whether a build may define a macro as more than one operand."""
        return name in loose_macros(self.project.original)

    def _names_behind(self, name: str) -> set[str]:
        sites = (site for macro in self.related(name) for site in self.project.macros.sites(macro))
        return {name, *(word for site in sites if site.definition for word in site.definition.body)}
