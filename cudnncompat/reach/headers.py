"""Which includes bring in a family of version macros, and which files stand in for it."""

from functools import cached_property

from cudnncompat.build.signs import (
    compiled_as_cpp,
    may_be_on_include_path,
)
from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Family
from cudnncompat.preprocessor.expression import parse
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.project.graph import base_name, is_standard
from cudnncompat.project.macro_index import Site
from cudnncompat.project.paths import extension, file_name, is_unit, parent
from cudnncompat.project.project import Project
from cudnncompat.solver.arithmetic import constant
from cudnncompat.solver.library import Library


def number_of(definition: Definition) -> int | None:
    try:
        return constant(parse(definition.body))
    except SourceError:
        return None


class VersionHeader:
    """One family of version macros in one project: who includes its header, and who fakes it.

    It is read from the outlines, so all of it is what *may* be so.
    """

    def __init__(self, project: Project, library: Library, family: Family) -> None:
        self.project = project
        self.graph = project.graph
        self.library = library
        self.family = family
        self.name = family.name
        self.is_required = library.support.required and not family.compiler
        self.macros = {macro.name: macro for macro in family.macros}
        self.names = project.macros.built_on(self.macros)
        self._spelled = tuple(spelt.lower() for spelt in (*family.headers, *family.included_by))
        self._files = {spelt.rpartition("/")[2] for spelt in self._spelled}
        # Which files lead to the header is the same under any policy, so the first one says.
        self._first = _first_made(project).setdefault(family, self)
        self._verdicts: dict[tuple[str, str], bool] = {}
        sites = [(name, site) for name in self.macros for site in project.macros.sites(name)]
        named = {
            site.path for _, site in sites if base_name("<" + site.path).lower() in self._files
        }
        stubs = {site.path for name, site in sites if self._is_stub_value(name, site)}
        self._stub_names = {base_name("<" + path).lower() for path in named & stubs}
        # A copy of the library's own header is the library, not a stand-in for it.
        self._vendored = named - stubs
        self._changes = [(name, site) for name, site in sites if site.path not in self._vendored]

    def _is_stub_value(self, name: str, site: Site) -> bool:
        if not site.definition or self.macros[name].part:
            return False
        return (value := number_of(site.definition)) is not None and value <= 0

    def is_header(self, includer: str, spelling: str) -> bool:
        """Whether an include is the library's header, rather than a namesake or a stub of it."""
        file = base_name(spelling).lower()
        if file not in self._files or file in self._stub_names:
            return False
        if (includer, spelling) not in self._verdicts:
            name = spelling[1:].replace("\\", "/").lower()
            found = self.graph.resolve(includer, spelling)
            if found and (spelling[0] == '"' or name not in self._spelled):
                verdict = all(map(self.is_vendored, found))
            else:
                verdict = name in self._spelled or name.endswith(self._tails)
                verdict = verdict and not any(map(self._shadows, found))
            self._verdicts[includer, spelling] = verdict
        return self._verdicts[includer, spelling]

    @cached_property
    def _tails(self) -> tuple[str, ...]:
        folders = ("include", *self.family.folders)
        return tuple(f"{folder}/{spelt}" for folder in folders for spelt in self._spelled)

    def _shadows(self, path: str) -> bool:
        """Whether a namesake may be read in the header's place, and does not lead on to it."""
        for spelling in self.graph.spellings[path]:
            name = base_name(spelling).lower()
            is_own = name == file_name(path).lower()
            if is_own or (name in self._files and not self.graph.resolve(path, spelling)):
                return False
        return not self.is_vendored(path) and may_be_on_include_path(self.project, parent(path))

    def is_vendored(self, path: str) -> bool:
        """Whether a file is in the folder of a copy of the library."""
        folder = path[: path.rfind("/")]
        return any(other[: other.rfind("/")] == folder for other in self._vendored)

    @cached_property
    def direct(self) -> frozenset[str]:
        """The files that include one of the library's headers themselves."""
        if self._first is not self:
            return self._first.direct
        index = self.graph.includes_by_name
        includes = (pair for name in sorted(self._files) for pair in index.get(name, ()))
        return frozenset(path for path, spelling in includes if self.is_header(path, spelling))

    @cached_property
    def leading(self) -> frozenset[str]:
        """The files whose inclusion may lead to one of the library's headers."""
        return self.graph.reaching(self.direct) if self._first is self else self._first.leading

    @memoized
    def is_implicit(self, path: str) -> bool:
        """Whether a file's compiler defines the macros before it reads the first line."""
        endings = self.family.implicit_in
        if extension(path) not in endings or not is_only_in(self.project, path, endings):
            return False
        # A source that asks which compiler reads it expects more than one.
        flags = frozenset((*self.family.implicit_flags, *self.family.not_implicit_with))
        above = self.graph.ancestors(path)
        return not self.family.not_implicit_with or not self.project.testing(flags, above)

    def in_sight(self, path: str) -> bool:
        """Whether a compilation that reads the file is seen to read the library's header."""
        above = self.graph.ancestors(path)
        return not self.leading.isdisjoint(above) or any(
            extension(other) in self.family.implicit_in for other in above
        )

    def may_define(self, includer: str, spellings: list[str]) -> bool:
        """Whether any of these includes could define the macros, an unreadable header included."""
        if any(self._may_be_header(includer, spelling) for spelling in spellings):
            return True
        targets = (
            path for spelling in spellings for path in self.graph.resolve(includer, spelling)
        )
        return any(map(self._may_lead_to_header, targets))

    def _may_be_header(self, includer: str, spelling: str) -> bool:
        is_harmless = is_standard(spelling) or spelling[1:] in self.family.not_included_by
        is_unknown = not (is_harmless or self.graph.resolve(includer, spelling))
        return is_unknown or self.is_header(includer, spelling)

    @memoized
    def _may_lead_to_header(self, path: str) -> bool:
        return path in self.leading or any(map(self._may_define_itself, self.graph.walk([path])))

    @memoized
    def _may_define_itself(self, path: str) -> bool:
        if path in self._vendored or path in self.project.unreadable:
            return True
        return any(self._may_be_header(path, spelling) for spelling in self.graph.spellings[path])

    def changes_elsewhere(self, path: str) -> list[tuple[str, Site]]:
        """Other files' `#define`s and `#undef`s of the macros that can reach a file.

        Anything may come before a header that the project is not seen to include, and any header
        before a file without includes, which something must paste into another.
        """
        others = [(name, site) for name, site in self._changes if site.path != path]
        if not others:
            return []
        graph = self.graph
        tops = (other for other in graph.ancestors(path) if not graph.includers.get(other))
        if {is_unit(other) for other in tops} != {True}:
            return others
        is_fragment = "include" not in self.project.outlines.get(path, "")
        return [
            (name, site)
            for name, site in others
            if graph.meet(path, site.path) or (is_fragment and not is_unit(site.path))
        ]


@memoized
def _first_made(_: Project) -> dict[Family, VersionHeader]:
    return {}


@memoized
def is_only_in(project: Project, path: str, extensions: tuple[str, ...]) -> bool:
    """Whether every compilation that reads a file starts at a CUDA source with such an ending."""
    graph = project.graph
    return all(
        extension(other) in extensions and not compiled_as_cpp(project, other)
        for other in graph.ancestors(path)
        if is_unit(other) or not graph.includers.get(other)
    )
