"""Names that a file gets only through an include which some release no longer has."""

from collections.abc import Iterator
from string import ascii_letters, digits
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.analysis.api.reached import Certainty
from cudnncompat.analysis.api.targets import last_word
from cudnncompat.cpp.source_text import before
from cudnncompat.memo import memoized
from cudnncompat.packs.api.includes import IncludeTable
from cudnncompat.packs.api.index import Api
from cudnncompat.packs.pack import matches
from cudnncompat.packs.version_set import Version
from cudnncompat.project.graph import is_standard
from cudnncompat.project.paths import is_unit
from cudnncompat.project.project import Project
from cudnncompat.solver.space import Formula
from cudnncompat.text import find_word

if TYPE_CHECKING:
    from cudnncompat.analysis.api.availability import Availability

_IN_SCOPES = f"{ascii_letters}{digits}_:".encode()


class Lost(NamedTuple):
    """A use of `name` that `builds` refuse for want of `header`, when they compile `unit`."""

    start: int
    end: int
    name: str
    header: str
    unit: str
    builds: Formula


class Suppliers:
    """Tells, with no parse, which releases give a file a name through its includes."""

    def __init__(self, project: Project, api: Api) -> None:
        self._project = project
        self._api = api

    def lacking(self, path: str, name: str) -> dict[str, frozenset[Version]]:
        """Return the units that read a file and lack a name, each with the releases that do.

        Some release must bring it in, or else the name must be coming from out of sight.
        """
        table, found = self._api.includes, {}
        suppliers = table.suppliers(name)
        for unit in self._units(path):
            headers = self._outside(unit)
            given = frozenset().union(*(suppliers.get(header, ()) for header in headers))
            if given and given != table.having(name) and not self._may_be_standard(unit, name):
                found[unit] = table.having(name) - given
        return found

    def names_in(self, path: str) -> list[str]:
        """Return the names whose words a file has, and that a unit which reads it may lack."""
        data = self._project.data(path)
        if not any(mark.encode() in data for mark in self._api.marks) or not self._units(path):
            return []
        words, known = self._project.words(path), _by_word(self._api.includes)
        names = (name for word in sorted(words & known.keys()) for name in known[word])
        return [name for name in names if name.encode() in data and self.lacking(path, name)]

    @memoized
    def _units(self, path: str) -> list[str]:
        judged = self._judged()
        return sorted(judged & self._project.graph.ancestors(path)) if judged else []

    @memoized
    def _judged(self) -> frozenset[str]:
        """Return the sources that include the library, less those where it may come in unseen.

        It may through a computed include, or through an outside library that is built on it.
        """
        api, graph = self._api, self._project.graph
        own = {each for each in graph.all_spellings if matches(each[1:], api.includes_of)}
        if not own:
            return frozenset()
        # An include that a macro names is spelled as one letter.
        opaque = {s for s in graph.all_spellings - own if not s[1:] or matches(s[1:], api.built_on)}
        return frozenset(filter(is_unit, self._reading(own) - self._reading(opaque)))

    def _reading(self, spellings: set[str]) -> frozenset[str]:
        """Return the files that bring in one of some includes from outside the project."""
        graph = self._project.graph
        return graph.reaching(
            path
            for path, own in graph.spellings.items()
            if not all(graph.resolve(path, each) for each in spellings.intersection(own))
        )

    @memoized
    def _outside(self, unit: str) -> frozenset[str]:
        """Return the outside headers that a unit reads; none if one is private to the library."""
        api = self._api
        headers = frozenset().union(*map(self._unresolved, self._project.graph.walk([unit])))
        if any(matches(h, api.includes_of) for h in headers - api.includes.entries.keys()):
            return frozenset()
        through = api.through.items()
        return headers.union(
            inner for inner, outer in through if any(matches(h, outer) for h in headers)
        )

    @memoized
    def _unresolved(self, path: str) -> set[str]:
        """Return the outside headers that a file includes itself, less the plain ones."""
        graph = self._project.graph
        return {
            spelling[1:]
            for spelling in graph.spellings[path]
            if not (spelling.islower() and spelling[1:] and is_standard(f"<{spelling[1:]}"))
            if not graph.resolve(path, spelling) and not matches(spelling[1:], self._api.plain)
        }

    def _may_be_standard(self, unit: str, name: str) -> bool:
        """Whether a unit may get a name from a standard header, perhaps through another library."""
        table, project = self._api.includes, self._project
        own = [header for header in table.nearest(name) if header not in table.entries]
        if own and not self._outside(unit) <= table.entries.keys():
            return True
        # The graph omits the standard headers.
        outlines = (project.outlines[path] for path in project.graph.closure(unit) if own)
        return any(f"{header}{end}" in text for text in outlines for header in own for end in '>"')


@memoized
def _by_word(table: IncludeTable) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in filter(table.header_for, table.entries):
        names.setdefault(last_word(name), []).append(name)
    return names


def lost(api: "Availability", suppliers: Suppliers, path: str) -> Iterator[Lost]:
    """Yield the first refused use for each header that a file should include."""
    project, space, target = api.sources.project, api.space, api.target
    table, tree = target.api.includes, project.readable_tree(path)
    if not tree or api.ownership.is_the_library(path):
        return
    uses = sorted(
        (start, name) for name in suppliers.names_in(path) for start in find_word(tree.code, name)
    )
    done = set()
    for start, name in uses:
        header, end = table.header_for(name), start + len(name)
        if header in done or not _is_whole(tree.code, start):
            continue
        here = api.reach.at(path, start, Certainty.LIKELY)
        for unit, releases in suppliers.lacking(path, name).items():
            lacking = space.any(api.releases.builds(s) for s in target.supported if s in releases)
            builds = space.all((here, lacking, api.reach.entry(unit, Certainty.LIKELY)))
            if builds and _is_the_librarys(api, path, name, end):
                done.add(header)
                yield Lost(start, end, name, header, unit, builds)
                break


def _is_whole(code: bytes, start: int) -> bool:
    """Whether a name stands in no other namespace or class, as `cuda::x` does in `at::cuda::x`."""
    lead = before(code, start)
    scope = code[max(start - 3, 0) : start]
    return not lead.endswith((b".", b"->")) and scope[len(scope.rstrip(_IN_SCOPES)) :] in (
        b"",
        b"::",
    )


def _is_the_librarys(api: "Availability", path: str, name: str, end: int) -> bool:
    from cudnncompat.cpp.arguments import fate_of

    project, word = api.sources.project, last_word(name)
    if not fate_of(project.tree(path), end - len(word), end, project.macros).may_be_compiled:
        return False
    if any(part in project.macros for part in name.split("::")):
        return False
    cpp = api.lookup.cpp(path)
    loc = cpp.at(end - len(word), end)
    meaning = cpp.resolve(loc) if loc else None
    return bool(meaning and meaning.kind == "outside" and name in meaning.names)
