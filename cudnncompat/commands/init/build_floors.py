"""The floors that a tree's build files enforce, or that its documents state."""

import re
from collections.abc import Iterator
from contextlib import suppress

from cudnncompat.build.conditions import NEVER, or_
from cudnncompat.build.records import Call
from cudnncompat.commands.init.guards import Floor, depends_on
from cudnncompat.commands.init.tree import Tree, is_aside
from cudnncompat.errors import SourceError
from cudnncompat.languages.cmake.guards import guards_of, proviso_name
from cudnncompat.languages.python.modules import consult
from cudnncompat.languages.python.proposals import raised_floors
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import padded, parse_version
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
                pack, command = guard.library.pack, guard.command
                place = tree.line_at(path, (guard.branch.head if guard.branch else command).start)
                doubt = depends_on(map(proviso_name, guard.provisos))
                if guard.branch:
                    calls = tree.build.calls("message")
                    reach = or_(*(c.reach for c in calls if c.origin[:2] == (path, command.start)))
                    names = (n for n in tree.provisos(pack, reach) if "VERSION" not in n.upper())
                    doubt = doubt or depends_on(n for n in names if tree.is_anothers(pack, n))
                    yield Floor(pack, guard.floor, place, "FATAL_ERROR", doubt, True)
                else:
                    floor = Floor(pack, guard.floor, place, "find_package", doubt)
                    yield _found(tree, floor, (path, command.start))


def _found(tree: Tree, floor: Floor, origin: tuple[str, int]) -> Floor:
    """A `find_package` enforces its version if it is required, and no build takes another."""
    pack = floor.pack
    packages = [name.lower() for name in pack.cmake.packages]
    calls = tree.build.calls("find_package")
    calls = [call for call in calls if call.arguments and _words(call)[0].lower() in packages]
    own = [call for call in calls if call.origin[:2] == origin]
    reach = or_(*(call.reach for call in own))
    is_required = bool(own) and all("REQUIRED" in _words(call) for call in own)
    doubt = floor.doubt or depends_on(tree.provisos(pack, reach))
    for call in calls:
        version = parse_version([*_words(call), ""][1].partition("...")[0])
        is_lower = padded(version or (0,)) < floor.version
        is_own = tree.own([call.origin.path]) and not is_aside(tree.shown(call.origin.path))
        if is_lower and is_own and not (is_required and tree.implies(call.reach, reach)):
            doubt = doubt or f"{tree.line_at(*call.origin[:2])} asks for less"
    if not is_required and tree.enabling(pack.title) is not NEVER:
        doubt = doubt or "the build goes on without it"
    return floor._replace(doubt=doubt, is_enforced=is_required)


def _words(call: Call) -> list[str]:
    return [item.text for item in call.arguments]


def weaker_floors(tree: Tree, pack: Pack) -> list[Floor]:
    """For a library without a guard: the lowest floor of each other kind, best kind first."""
    if not pack.mentions.names:
        return []
    kinds = (_raised(tree, pack), _documented(tree, pack), _by_standard(tree, pack))
    lowest = (min(floors, key=lambda floor: floor.version, default=None) for floors in kinds)
    return list(filter(None, lowest))


def _raised(tree: Tree, pack: Pack) -> Iterator[Floor]:
    """Such as `if cuda_version < Version("11.7"): raise ...` in a Python build script."""
    for path in filter(is_python, tree.own(tree.scripts)):
        names = consult(tree.project, path) if b"raise" in tree.project.data(path) else None
        for version, offset, is_always in raised_floors(names, pack) if names else ():
            doubt = "" if is_always else "not every build is seen to reach it"
            yield Floor(pack, version, tree.line_at(path, offset), "error", doubt)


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
