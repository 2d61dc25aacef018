"""Byte-range edits, and how a set of them is applied."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple


class Splice(NamedTuple):
    """Replace `data[start:end]` with `text`."""

    start: int
    end: int
    text: bytes = b""


class Whole(NamedTuple):
    """A fix that is made of several patches, such as one for each use of a renamed type.

    `paths` are all the files that it must edit. It is applied only if each of them gives a patch
    that is `part_of` it, no part is silenced, and every file can be written.
    """

    name: str
    paths: frozenset[str]


class Patch(NamedTuple):
    """Edits of one file that are applied together.

    A safe patch keeps every supported build's tokens.
    """

    title: str
    splices: tuple[Splice, ...]
    safe: bool
    part_of: Whole | None = None


def joined(parts: Sequence[Patch]) -> Patch | None:
    """Return one patch with the splices of all `parts`, or None if they overlap."""
    splices = sorted({splice for part in parts for splice in part.splices})
    if any(first.end > second.start for first, second in pairwise(splices)):
        return None
    return parts[0]._replace(splices=tuple(splices), safe=all(part.safe for part in parts))


def fits(taken: Sequence[Splice], patch: Patch) -> bool:
    """Whether a patch neither overlaps nor touches any of the sorted splices in `taken`."""
    for splice in patch.splices:
        at = bisect_left(taken, splice)
        if at and taken[at - 1].end >= splice.start:
            return False
        if at < len(taken) and taken[at].start <= splice.end:
            return False
    return True


def compatible(patches: Iterable[Patch]) -> list[Splice]:
    """Return the splices of as many patches as can be applied at once, in order."""
    taken: list[Splice] = []
    for patch in patches:
        if fits(taken, patch):
            for splice in patch.splices:
                insort(taken, splice)
    return taken


def apply(data: bytes, splices: Sequence[Splice]) -> bytes:
    """Apply splices that are in order and do not overlap."""
    pieces: list[bytes] = []
    done = 0
    for start, end, text in splices:
        pieces += (data[done:start], text)
        done = end
    pieces.append(data[done:])
    return b"".join(pieces)
