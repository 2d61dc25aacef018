"""Floor guards that still let through versions which the policy has dropped."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudnncompat.analysis.guards.stops import build_stops
from cudnncompat.analysis.mistakes.conditions import Condition, conditions
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import FIRST, PART_LIMIT, Version
from cudnncompat.preprocessor.expression import Node
from cudnncompat.preprocessor.tokens import Words
from cudnncompat.reach.file_model import FileModel
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import TRUE, Formula

_GENERAL_WORDS = (
    *("use", "with", "have", "has", "enable", "enabled", "build", "found", "support", "version"),
    *("gpu", "dnn", "nvidia", "nvcc", "toolkit", "compiler", "defined", "not", "is", "of", "or"),
)


class Guard(NamedTuple):
    """A version test that stops the build where it is `stops_if`. `text` spans its message."""

    condition: Condition
    stops_if: bool
    text: tuple[int, int]

    def rejected(self, library: Library, words: Words | None = None) -> Formula:
        """The versions that it stops in some build; with `words`, if those were its condition."""
        condition, space = self.condition, library.space
        holds = condition.file_model.truth(words or condition.words, condition.at).holds
        fails = holds if self.stops_if else space.negate(holds)
        known = space.any(builds for builds, node in condition.expanded() if _is_read(node.walk()))
        return library.versions_in(
            condition.where_really_defined(space.all((fails, known, condition.builds)))
        )


def _is_read(nodes: list[Node]) -> bool:
    """Whether no helper is left unexpanded, as one is where its header was not read."""
    return not any(node.op == "unknown" for node in nodes)


class StaleFloor(NamedTuple):
    """A guard, and the dropped `releases` that get past it."""

    guard: Guard
    library: Library
    releases: list[Version]


def stale_floors(file_model: FileModel) -> Iterator[StaleFloor]:
    """Each library's strictest guard, unless the file's guards reject all that is too old."""
    space, model = file_model.space, file_model.model
    guards = list(guards_in(file_model))
    for library in model.libraries:
        too_old = space.without(library.exists, library.since(library.support.versions.floor))
        names = {name for h in model.headers if h.library is library for name in h.names}
        limits = []
        for guard in guards if too_old else ():
            nodes = (node for _, root in guard.condition.expanded() for node in root.walk())
            if any(node.op == "name" and node.text in names for node in nodes):
                rejected = guard.rejected(library)
                if rejected and space.bounds(rejected, library.major)[1] != PART_LIMIT - 1:
                    limits.append((guard, rejected))
        floors = [limit for limit in limits if _is_floor(library, *limit)]
        admitted = space.without(too_old, space.any(rejected for _, rejected in limits))
        if floors:
            guard, rejected = max(floors, key=lambda pair: len(library.releases_in(pair[1])))
            newest = library.releases_in(rejected)[-1:]
            if releases := [old for old in _real(library, admitted) if [old] > newest]:
                yield StaleFloor(guard, library, releases)


def _real(library: Library, versions: Formula) -> list[Version]:
    """The minor releases that start in a set. `> 7605` admits a 7.6.6, which there never was."""
    return library.releases_in(
        library.space.and_(versions, library.space.equal(library.parts[2], 0))
    )


def _is_floor(library: Library, guard: Guard, rejected: Formula) -> bool:
    """Whether it rejects the oldest versions, rather than one bad release."""
    nodes = (node for _, root in guard.condition.expanded() for node in root.walk())
    if not any(node.op in ("<", "<=", ">", ">=") for node in nodes):
        return False
    releases = library.releases_in(rejected)
    known = list(library.pack.releases)
    start = known.index(releases[0]) if releases else 0
    since = max(macro.since for macro in library.pack.macros.values())
    from_oldest = start == 0 or known[start] <= since
    return from_oldest and releases == known[start : start + len(releases)]


def guards_in(file_model: FileModel) -> Iterator[Guard]:
    """The conditions that lead to a stop, or that an assertion holds."""
    found = build_stops(file_model.tree, file_model.model.versioned)
    refusals = {stop.arm: stop for stop in found[::-1] if not stop.test}
    for condition in conditions(file_model):
        arm, (start, end) = condition.arm, condition.span
        if arm and condition.kind == "directive":
            following = arm.chain.arms[arm.index + 1 : arm.index + 2]
            for taken in (arm, *(other for other in following if other.directive.name == "else")):
                if stop := refusals.get(taken):
                    yield Guard(condition, taken is arm, (stop.start, stop.end))
        elif condition.kind == "code":
            for stop in found:
                is_inside = stop.test and stop.start <= start < stop.end
                if is_inside and re.fullmatch(
                    rb"\w+\s*\(\s*", file_model.tree.code[stop.start : start]
                ):
                    yield Guard(condition, False, (end, stop.end))


def first_admitted(
    library: Library, libraries: Iterable[Library], stopped: Formula, since: Version = FIRST
) -> Version | None:
    """The floor that a guard sets: it stops some build of every older version, and not of this."""
    space, pack = library.space, library.pack
    rejected = space.exists(stopped, lambda variable: variable.kind != "version")
    rest = space.all(other.exists for other in libraries if other is not library)
    rejected = space.forall(space.implies(rest, rejected), lambda v: v not in library.parts)

    def is_admitted(version: Version) -> bool:
        return space.given(rejected, dict(zip(library.parts, version, strict=True))) != TRUE

    releases = [release for release in pack.releases if release >= since]
    first = next((index for index, release in enumerate(releases) if is_admitted(release)), 0)
    if not first:
        return None
    major, minor, _ = releases[first - 1]
    patches = [(major, minor, patch) for patch in range(1, 100 if pack.parts == 3 else 0)]
    return next(filter(is_admitted, patches), releases[first])


def is_for_feature(flags: Iterable[str], message: bytes, packs: Iterable[Pack]) -> bool:
    """Whether a guard's message names one of the flags that the guard stands under.

    The first word of a macro such as `LANTERN_CUDA` may be the project's name, so it is left out.
    """
    general = {*_GENERAL_WORDS, *(w for pack in packs for w in _words(f"{pack.name} {pack.title}"))}
    own = {
        word for flag in flags for word in _words(flag)[flag.isupper() and "_" in flag :]
    } - general
    return not own.isdisjoint(_words(message.decode("latin-1")))


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z][a-z0-9]+", text.lower())
