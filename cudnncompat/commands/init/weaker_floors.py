"""The floors that a tree only suggests: in its documents, its scripts or its C++ standard."""

import re
from collections.abc import Iterator

from cudnncompat.languages.python.modules import consult
from cudnncompat.languages.python.proposals import raised_floors
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import padded
from cudnncompat.project.paths import file_name, is_python
from cudnncompat.survey.floors import Floor, depends_on
from cudnncompat.survey.tree import Tree

_DOCUMENT = re.compile(
    r"(?i)(?:readme|install\w*|build\w*|requirements|getting.started)(?:\.(?:md|rst|txt))?"
)
_REQUIREMENTS = re.compile(r"setup\.(?:py|cfg)|pyproject\.toml|requirements[\w/-]*\.(?:txt|in)")
_HEADING = re.compile(r"(?m)^(?:#+ .*|\*\*.*\*\*:?\s*$|.+\n[-=~^]{3,}\s*$|\w[\w ]{0,40}:\s*$)")
_NEEDS = re.compile(r"(?i)requir|prerequisite|dependenc")
_NUMBER = r"v?(?P<number>\d{1,2}(?:\.\d{1,2}){0,2})(?:\.x)?(?!\.?\d)"
_OR_NEWER = r"[`*)\]]*\s*(?:\+|(?:or|and)\s+(?:later|newer|higher|above|greater|up))"


def weaker_floors(tree: Tree, pack: Pack) -> list[Floor]:
    """For a library without a guard: the lowest floor of each other kind, best kind first."""
    if not pack.mentions.names:
        return []
    kinds = (kind(tree, pack) for kind in (_raised, _required, _documented, _by_standard))
    lowest = (min(floors, key=lambda floor: floor.version, default=None) for floors in kinds)
    return list(filter(None, lowest))


def _raised(tree: Tree, pack: Pack) -> Iterator[Floor]:
    """Such as `if cuda_version < Version("11.7"): raise ...` in a Python build script."""
    for path in filter(is_python, tree.own(tree.scripts)):
        names = consult(tree.project, path) if b"raise" in tree.project.data(path) else None
        for version, offset, is_always in raised_floors(names, pack) if names else ():
            doubt = "" if is_always else "not every build is seen to reach it"
            yield Floor(pack, version, tree.line_at(path, offset), "error", doubt)


def _required(tree: Tree, pack: Pack) -> Iterator[Floor]:
    """Such as `mylib>=1.13` in a list of Python requirements."""
    line = re.compile(rf"""(?m)^[^#\n]*?(?<![\w.-]){re.escape(pack.name)} ?([>~=]=) ?{_NUMBER}""")
    for path in tree.own((*tree.scripts, *tree.project.listing.others)):
        is_list = _REQUIREMENTS.fullmatch(tree.shown(path))
        for found in line.finditer(tree.project.data(path).decode("latin-1")) if is_list else ():
            version = padded(tuple(map(int, found["number"].split(".")))[: pack.parts])
            if padded(version[:2]) in pack.releases:
                doubt = "it pins one version, and others may work" if found[1] == "==" else ""
                yield Floor(
                    pack, version, tree.line_at(path, found.end() - 1), "requirement", doubt
                )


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
            version = padded(tuple(map(int, found["number"].split(".")))[: pack.parts])
            if padded(version[:2]) in pack.releases:
                place = tree.line_at(path, found.start())
                floors.append(Floor(pack, version, place, "statement"))
                headings = _HEADING.findall(text, max(found.start() - 2000, 0), found.start())
                is_required |= any(map(_NEEDS.search, headings[-2:]))
    for floor in floors:
        # The GPU that a document asks for need not be the oldest that the build compiles for.
        is_floor = is_required and pack.sequential
        yield floor._replace(doubt="" if is_floor else "it may be about something else")


def _by_standard(tree: Tree, pack: Pack) -> Iterator[Floor]:
    """The first version whose compiler takes the C++ standard that the build asks for."""
    key = f"{pack.title}_STANDARD"
    is_asked = any(key.encode() in tree.project.data(path) for path in tree.cmake_files)
    for target in tree.build.records.targets.values() if is_asked and pack.accepted else ():
        for item in target.properties.get(key, ()):
            versions, origins = pack.accepted.get(f"c++{item.text}"), item.origins
            if versions and origins and origins[-1].path in tree.cmake_files:
                place = tree.line_at(*origins[-1][:2])
                doubt = depends_on(tree.provisos(pack, item.condition))
                if b"STANDARD_REQUIRED" not in tree.project.data(origins[-1].path):
                    doubt = doubt or "CMake may fall back to an older standard"
                floor = parse_versions(versions, pack).floor
                yield Floor(pack, floor, place, f"C++{item.text}", doubt)
