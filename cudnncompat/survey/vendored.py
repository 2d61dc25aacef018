"""Tells others' code from a project's own, by folder names, licences and copyright lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from cudnncompat.memo import memoized
from cudnncompat.project.paths import (
    display,
    file_name,
    folders_between,
    inside,
    is_cpp,
    is_python,
    is_unit,
    parent,
)
from cudnncompat.project.project import Project

BY_NAME = "by its name"
_NAMES = {
    *("3rdparty", "thirdparty", "extern", "external", "externals", "vendor", "vendored", "deps"),
    *("dependencies", "submodules", "subprojects"),
}
_LICENCES = {"license", "licenses", "licence", "licences", "copying"}
_COPYRIGHT = re.compile(rb"(?i)copyright(?:text)?\b(?! notice| holder| owner| license)(.*)")
# The words of a copyright line that do not say whose it is.
_FILLER = {
    *("c", "the", "by", "and", "its", "of", "all", "rights", "reserved", "present", "copyright"),
    *("inc", "ltd", "llc", "co", "corporation", "authors", "contributors", "affiliates"),
    *("university", "developers", "project", "team", "com", "org"),
}
# A folder's owner is judged by the start of some of its files.
_HEAD_BYTES = 3000
_SAMPLE = 60
# A header of this size may be a whole library.
_LIBRARY_BYTES = 50_000


class Vendored:
    """The folders under `top` that hold others' code. `folders` has the evidence for each."""

    def __init__(self, project: Project, top: str) -> None:
        self._project, self._top = project, top
        self._sources: dict[str, list[str]] = {}
        for path in project.files:
            for folder in (
                folders_between(path, self._top) if is_cpp(path) or is_python(path) else ()
            ):
                self._sources.setdefault(folder, []).append(path)
        self._licences = [path for path in project.listing.others if self._is_licence(path)]
        suspects = dict(self._suspects())
        prefixes = tuple(map(inside, suspects))
        rest = [p for p in project.files if is_cpp(p) or is_python(p)]
        self._owners = self._commonest([path for path in rest if not path.startswith(prefixes)])
        for path in self._licences:
            is_own = parent(path) == top and not _lists_others(path)
            self._owners |= self._holders(path) if is_own else set()
        self.folders: dict[str, str] = {}
        for folder, why in sorted(suspects.items()):
            if self.folders.keys().isdisjoint(
                folders_between(folder, self._top)
            ) and self._is_foreign(folder):
                self.folders[folder] = why

    def has(self, path: str) -> bool:
        if not path.startswith(inside(self._top)):
            return any(map(_has_vendor_name, display(path, self._top).split("/")[:-1]))
        return any(
            folder in self.folders if folder in self._sources else _has_vendor_name(folder)
            for folder in folders_between(path, self._top)
        )

    def count(self, folder: str) -> int:
        """Return the number of source files in a folder."""
        return len(self._sources[folder])

    def by_copyright_alone(self) -> Iterator[tuple[str, str]]:
        """Yield each other folder whose sources all name one outside holder, and that holder."""
        taken = list(self.folders)
        for folder, paths in sorted(self._sources.items()) if self._owners else ():
            if inside(folder).startswith(tuple(map(inside, taken))):
                continue
            holders = [self._holders(path) for path in _sampled(paths)]
            if not any(h & self._owners for h in holders) and (
                shared := set.intersection(*holders)
            ):
                taken.append(folder)
                yield folder, " ".join(sorted(shared)[:3])

    def stands_alone(self, folder: str) -> bool:
        """Whether a folder is a library that the project includes, and that needs none of it."""
        graph = self._project.graph
        paths = {path for path in self._sources[folder] if path in graph.includes}
        is_used = any(not paths.issuperset(graph.includers.get(path, ())) for path in paths)
        above = inside(parent(folder) if file_name(folder) in ("include", "src") else folder)
        return is_used and all(path.startswith(above) for path in graph.brought_in(paths))

    def single_headers(self) -> Iterator[tuple[str, str]]:
        """Yield each large header that includes nothing here, with its outside holder."""
        project = self._project
        for path in project.cpp_files if self._owners else ():
            is_large = not is_unit(path) and len(project.data(path)) > _LIBRARY_BYTES
            holders = self._holders(path) if is_large and not self.has(path) else set()
            if holders and not holders & self._owners and not project.graph.includes[path]:
                yield path, " ".join(sorted(holders)[:3])

    def _suspects(self) -> Iterator[tuple[str, str]]:
        beside = {parent(path): path for path in self._licences}
        listed = {word: path for path in self._licences for word in self._subjects(path) if word}
        for folder in self._sources:
            if _has_vendor_name(folder):
                yield folder, BY_NAME
            elif licence := beside.get(folder) or listed.get("".join(_words(file_name(folder)))):
                yield folder, f"by {display(licence, self._top)}"

    def _subjects(self, licence: str) -> list[str]:
        """Return the projects that a licence is for: those of its name, or of its headings.

        So `zlib-LICENSE.txt` and `licenses/zlib` give "zlib", as does the line "Package: zlib" in
        `THIRD-PARTY-LICENSES`.
        """
        if _lists_others(licence):
            lines = self._project.data(licence).decode("latin-1").splitlines()
            return ["".join(_words(line.rpartition(": ")[2])) for line in lines if len(line) < 40]
        words = [w for w in _words(file_name(licence)) if w not in (*_LICENCES, "txt", "md")]
        return ["".join(words)] if words else []

    def _is_foreign(self, folder: str) -> bool:
        """Whether a folder that has a name such as `vendor`, or a licence, holds others' code.

        The name is enough, unless the files have the project's own copyright. A licence counts
        only if the folder's copyright lines or includes also set it apart.
        """
        paths = list(_sampled(self._sources[folder]))
        holders = list(map(self._holders, paths))
        own = sum(bool(found & self._owners) for found in holders)
        licences = [self._holders(path) for path in self._licences if parent(path) == folder]
        if _has_vendor_name(folder):
            return own < len(holders) and (2 * own <= len(holders) or any(licences))
        if not licences and self.stands_alone(folder):
            # A project's list of licences may name another library of the same owner.
            return True
        others = [found for found in (*holders, *licences) if found]
        # A licence may be there for only one borrowed file.
        named = [path for path, found in zip(paths, holders, strict=True) if found]
        is_most = len(named) > 1 and 2 * self._size(named) > self._size(paths)
        is_whole = is_most or 2 * len(named) > len(paths) or self.stands_alone(folder)
        return bool(others) and is_whole and not any(found & self._owners for found in others)

    def _size(self, paths: list[str]) -> int:
        return sum(len(self._project.data(path)) for path in paths)

    def _is_licence(self, path: str) -> bool:
        words = _words("/".join(display(path, self._top).split("/")[-2:]))
        return path.startswith(inside(self._top)) and not _LICENCES.isdisjoint(words)

    def _commonest(self, paths: list[str]) -> set[str]:
        """Return the words that a third or more of some files' copyright lines share."""
        holders = [found for found in map(self._holders, _sampled(paths)) if found]
        counts = Counter(word for found in holders for word in found)
        return {word for word, count in counts.items() if 3 * count >= len(holders)}

    def _holders(self, path: str) -> set[str]:
        lines = _COPYRIGHT.findall(self._project.data(path)[:_HEAD_BYTES])
        return set(_words(b" ".join(lines).decode("latin-1"))) - _FILLER


@memoized
def vendored(project: Project, top: str) -> Vendored:
    return Vendored(project, top)


def _has_vendor_name(folder: str) -> bool:
    return file_name(folder).lower().replace("_", "").replace("-", "") in _NAMES


def _lists_others(licence: str) -> bool:
    return "party" in file_name(licence).lower()


def _words(text: str) -> list[str]:
    return "".join(char if char.isalpha() else " " for char in text.lower()).split()


def _sampled(paths: list[str]) -> Iterable[str]:
    return paths[:: len(paths) // _SAMPLE + 1]
