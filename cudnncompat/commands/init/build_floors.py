"""The floors that a tree's build files enforce, or that its documents state."""

import re
from collections.abc import Iterator
from contextlib import suppress

from cudnncompat.build.conditions import atoms
from cudnncompat.commands.init.guards import Floor
from cudnncompat.commands.init.tree import Tree
from cudnncompat.errors import SourceError
from cudnncompat.languages.cmake.guards import guards_of, is_switch, proviso_name
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import Version, padded
from cudnncompat.project.paths import file_name, is_python

_DOCUMENT = re.compile(
    r"(?i)(?:readme|install\w*|build\w*|requirements|getting.started)(?:\.(?:md|rst|txt))?"
)
_HEADING = re.compile(r"(?m)^(?:#+ .*|\*\*.*\*\*:?\s*$|.+\n[-=~^]{3,}\s*$|\w[\w ]{0,40}:\s*$)")
_NEEDS = re.compile(r"(?i)requir|prerequisite|dependenc")
_NUMBER = r"v?(?P<number>\d{1,2}(?:\.\d{1,2}){0,2})(?:\.x)?(?!\.?\d)"
_OR_NEWER = r"[`*)\]]*\s*(?:\+|(?:or|and)\s+(?:later|newer|higher|above|greater|up))"


def cmake_floors(tree: Tree) -> Iterator[Floor]:
    for path in tree.cmake_files:
        with suppress(SourceError):
            for guard in guards_of(tree.lowering, tree.project, path):
                place = tree.line_at(
                    path, (guard.branch.head if guard.branch else guard.command).start
                )
                kind = "FATAL_ERROR" if guard.branch else "find_package"
                proviso = ", ".join(dict.fromkeys(map(proviso_name, guard.provisos)))
                yield Floor(guard.library.pack, guard.floor, place, kind, proviso)


def weaker_floors(tree: Tree, pack: Pack) -> list[Floor]:
    """For a library without a guard: the lowest floor of each other kind, best kind first."""
    if not pack.mentions.names:
        return []
    kinds = (_raised(tree, pack), _documented(tree, pack), _by_standard(tree, pack))
    lowest = (min(floors, key=lambda floor: floor.version, default=None) for floors in kinds)
    return list(filter(None, lowest))


def _release(pack: Pack, text: str) -> Version | None:
    parts = tuple(map(int, re.findall(r"\d+", text)))
    version = pack.decode(parts[0]) if parts[0] >= 1000 else padded(parts[: pack.parts])
    return version if version and padded(version[:2]) in pack.releases else None


def _raised(tree: Tree, pack: Pack) -> Iterator[Floor]:
    """Such as `if cuda_version < Version("11.7"): raise ...` in a Python build script."""
    guard = re.compile(
        rb"""(?m)^[ \t]*(?:el)?if [\w.()]*(?i:version)[\w.()]* < [\w.]*\(?["']?"""
        rb"""(\d{1,9}(?:(?:\.|, )\d{1,3})*)["']?\)?:\s+raise\b([^)]{0,300})"""
    )
    for path in filter(is_python, tree.own(tree.scripts)):
        for found in guard.finditer(tree.project.data(path)):
            about = re.search(rf"(?i)\b{re.escape(pack.title)}\b", found[2].decode("latin-1"))
            if about and (version := _release(pack, found[1].decode())):
                yield Floor(pack, version, tree.line_at(path, found.start()), "error")


def _documented(tree: Tree, pack: Pack) -> Iterator[Floor]:
    """Such as "CUDA 11.8 or newer". One of them must stand under a heading about requirements."""
    names = "|".join(map(re.escape, pack.mentions.names))
    statement = re.compile(
        rf"(?i)\b(?:{names})(?:\]\([^)\s]*\))?(?:[ `*:(]|version){{0,6}}(?P<least>>=\s*|at least )?"
        rf"{_NUMBER}(?(least)|{_OR_NEWER})"
    )
    floors, is_required = [], False
    for path in tree.own(tree.project.listing.others):
        depth, name = tree.shown(path).count("/"), file_name(path)
        in_docs = tree.shown(path).lower().startswith("doc") and not name.lower().startswith(
            "readme"
        )
        if not (_DOCUMENT.fullmatch(name) and (in_docs or not depth)):
            continue
        text = tree.project.data(path)[:300_000].decode("latin-1")
        for found in statement.finditer(text):
            if version := _release(pack, found["number"]):
                place = tree.line_at(path, found.start())
                floors.append(Floor(pack, version, place, "statement"))
                headings = _HEADING.findall(text, max(found.start() - 2000, 0), found.start())
                is_required |= any(map(_NEEDS.search, headings[-2:]))
    for floor in floors:
        # The GPU that a document asks for need not be the oldest that the build compiles for.
        proviso = "" if is_required and pack.sequential else "what that sentence is about"
        yield floor._replace(proviso=proviso)


def _by_standard(tree: Tree, pack: Pack) -> Iterator[Floor]:
    """The first version whose compiler takes the C++ standard that the build asks for."""
    is_asked = any(b"CUDA_STANDARD" in tree.project.data(path) for path in tree.cmake_files)
    for target in tree.build.records.targets.values() if is_asked and pack.accepted else ():
        for item in target.properties.get("CUDA_STANDARD", ()):
            versions, origins = pack.accepted.get(f"c++{item.text}"), item.origins
            if versions and origins and origins[-1].path in tree.cmake_files:
                others = (
                    test
                    for test in atoms(item.condition)
                    if not is_switch(tree.lowering, test, False)
                )
                if not any("STANDARD" in test.left or "VERSION" in test.left for test in others):
                    place = tree.line_at(*origins[-1][:2])
                    yield Floor(
                        pack, parse_versions(versions, pack).floor, place, f"C++{item.text}"
                    )
