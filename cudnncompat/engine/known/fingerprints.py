"""Recognises a finding again after its file has changed.

Neither its line number nor its message is used: lines move, and a message changes with the policy.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from cudnncompat.finding import Finding

_LONGEST_TEXT = 200
_NEIGHBOURS = 2


class Fingerprint(NamedTuple):
    """What identifies a finding: its line of `text`, and digests of the lines `above` and `below`.

    `position` is its line and column in the base revision, where a diff can tell.
    """

    path: str
    rule: str
    text: str
    above: str
    below: str
    position: tuple[int, int] = (0, 0)

    @property
    def content(self) -> tuple[str, str]:
        """The rule and the line without its spacing, which a formatter may change."""
        return self.rule, self.text.replace(" ", "")[: _LONGEST_TEXT // 2]


def bare_lines(data: bytes) -> list[bytes]:
    """Each line without any of its spacing."""
    return [b"".join(line.split()) for line in data.splitlines()]


def fingerprint(path: str, finding: Finding, lines: Sequence[bytes]) -> Fingerprint:
    def digest(indexes: range) -> str:
        near = islice(filter(None, map(lines.__getitem__, indexes)), _NEIGHBOURS)
        return f"{crc32(b' '.join(near)):08x}"

    above = range(min(finding.line - 1, len(lines)) - 1, -1, -1)
    below = range(finding.line, len(lines))
    text = " ".join(finding.snippet.split())[:_LONGEST_TEXT]
    return Fingerprint(path, finding.rule, text, digest(above), digest(below))


Key = Callable[[Fingerprint], Hashable]

# Ways to tell that two fingerprints are one finding, the surest first. Many files repeat one test,
# so the neighbours decide which of the copies is the new one.
BY_NEIGHBOURS: tuple[Key, ...] = (
    lambda key: (key.path, key.content, key.above, key.below),
    lambda key: (key.path, key.content, key.below),
    lambda key: (key.path, key.content, key.above),
)


def pairs(
    old: Sequence[Fingerprint], new: Sequence[Fingerprint], keys: Iterable[Key]
) -> dict[int, int]:
    """Pair entries with equal keys, each only once. Return the old index for each new one."""
    paired: dict[int, int] = {}
    for key in keys:
        waiting: dict[Hashable, list[int]] = {}
        for index in sorted(set(range(len(old))).difference(paired.values()), reverse=True):
            waiting.setdefault(key(old[index]), []).append(index)
        for index, entry in enumerate(new):
            if index not in paired and (partners := waiting.get(key(entry))):
                paired[index] = partners.pop()
    return paired


def unmatched(
    old: Sequence[Fingerprint], new: Sequence[Fingerprint], keys: Iterable[Key]
) -> tuple[list[int], list[int]]:
    """Return the indexes that `pairs` leaves over on each side."""
    paired = pairs(old, new, keys)
    old_left = set(range(len(old))).difference(paired.values())
    return sorted(old_left), [index for index in range(len(new)) if index not in paired]
