"""`Neighbourhood`: the files that may be compiled with a file, and the namespaces they open."""

import re
from functools import cached_property, lru_cache

from cudnncompat.cpp.braces import Namespace
from cudnncompat.cpp.index import NameIndex
from cudnncompat.cpp.top_level import Layout, UsingDirective
from cudnncompat.memo import memoized

Roots = frozenset[str]
# The last name of a namespace that is opened, or else of one with the alias that it is given.
_Names = tuple[str, str | None]


_OPENED = re.compile(rb"using\s+namespace\b[\w\s:]*?(\w+)\s*;")
_RENAMED = re.compile(rb"namespace\s+(\w+)\s*=[\w\s:]*?(\w+)\s*;")


class Neighbourhood:
    """The files that may be compiled along with some file.

    `opened` has the last name of each namespace that a directive in them may open.
    """

    def __init__(self, index: NameIndex, paths: frozenset[str], names: frozenset[_Names]) -> None:
        self._index = index
        self.paths = paths
        self.opened = {name for name, alias in names if alias is None}
        self._aliases = sorted((n, alias) for n, alias in names if alias and alias in self.opened)
        self.opened.update(name for name, _ in self._aliases)

    @cached_property
    def _layouts(self) -> list[Layout]:
        """Those of the files that may have a directive."""
        paths = (path for path in sorted(self.paths) if _opened_in(self._index, path))
        return list(filter(None, map(self._index.layout, paths)))

    @cached_property
    def global_usings(self) -> dict[str, list[UsingDirective]]:
        """By a namespace's last name, the directives outside functions that lead to it."""
        found: dict[str, list[UsingDirective]] = {}
        for layout in self._layouts:
            for using in layout.usings:
                if not using.is_local:
                    found.setdefault(using.names[-1], []).append(using)
        for name, alias in self._aliases:
            found[name] = [*found.get(name, ()), *found.get(alias, ())]
        direct = {name: list(usings) for name, usings in found.items()}
        for name, usings in found.items():
            seen = {name}
            for using in usings:
                if using.scope and using.scope[-1] not in seen:
                    seen.add(using.scope[-1])
                    usings += direct.get(using.scope[-1], ())
        return found

    @memoized
    def units_opening(self, name: str) -> list[Roots]:
        """The units that open a namespace: for each scope, inside functions and outside."""
        names = {name, *(alias for target, alias in self._aliases if target == name)}
        paths: dict[tuple[Namespace, bool, object], set[str]] = {}
        for layout in self._layouts:
            for using in layout.usings:
                if using.names[-1] in names:
                    key = using.scope, using.is_local, layout.reach(using.offset).builds
                    paths.setdefault(key, set()).add(layout.path)
        return [self._index.roots_of(group) for group in paths.values()]


def neighbourhood_of(index: NameIndex, path: str) -> Neighbourhood:
    return _neighbourhood(index, index.compiled_with(path))


@lru_cache(maxsize=32)
def _neighbourhood(index: NameIndex, paths: frozenset[str]) -> Neighbourhood:
    searched, opening = _openings(index)
    for path in paths - searched:
        for names in _opened_in(index, path):
            opening.setdefault(names, set()).add(path)
    searched |= paths
    found = frozenset(names for names, where in opening.items() if not paths.isdisjoint(where))
    return Neighbourhood(index, paths, found)


@memoized
def _openings(_: NameIndex) -> tuple[set[str], dict[_Names, set[str]]]:
    """The files that were searched so far, and those of them that open each namespace."""
    return set(), {}


def files_opening(
    index: NameIndex, paths: frozenset[str], names: set[str], globally: bool
) -> list[str]:
    """The files that open, or give an alias to, a namespace with one of some last names.

    With `globally`, a directive counts only if code at global scope may feel it.
    """

    def opens(path: str, name: str) -> bool:
        layout = index.layout(path) if globally else None
        return not layout or any(
            not using.scope or files_opening(index, paths, {using.scope[-1]}, False)
            for using in layout.usings
            if not using.is_local and using.names[-1] == name
        )

    return [
        path
        for path in sorted(paths if names else ())
        if any(n in names and (alias or opens(path, n)) for n, alias in _opened_in(index, path))
    ]


@memoized
def _opened_in(index: NameIndex, path: str) -> list[_Names]:
    words = index.project.cached(opened_names, path).split()
    return [(name, alias or None) for name, _, alias in (word.partition("=") for word in words)]


def opened_names(data: bytes) -> str:
    """Return the last name of each namespace that a file opens, and `name=alias` for each alias."""
    renamed = (name + b"=" + alias for alias, name in _RENAMED.findall(data))
    return b" ".join(dict.fromkeys((*_OPENED.findall(data), *renamed))).decode()
