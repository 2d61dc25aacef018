"""The rows of an API table, and how their cells are written. See `docs/reference/api-tables.md`."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from cudnncompat.errors import UsageError
from cudnncompat.packs.version_set import Version, padded, parse_version, spell

EMPTY = "-"
# The releases of a form that none has: a mistaken call that is worth a report.
NEVER = "never"


class Row(NamedTuple):
    """The cells that describe one form of a name, as text."""

    name: str
    kind: str
    releases: str
    sm: str = EMPTY
    signature: str = EMPTY
    traits: str = EMPTY
    deprecated: str = EMPTY
    replacement: str = EMPTY


def read_version(path: str, text: str) -> Version:
    """Parse a version in the table at `path`."""
    parts = parse_version(text)
    if not parts or len(parts) > 3:
        raise UsageError(f"{path}: '{text}' is not a version like 8.2")
    return padded(parts)


def as_ranges(releases: Collection[Version], samples: Sequence[Version]) -> str:
    """Write some of the sampled releases as a cell, such as `..11.8,12.2..`."""
    runs = ([*run] for has, run in groupby(samples, releases.__contains__) if has)

    def end(version: Version, edge: Version) -> str:
        return "" if version == edge else spell(version, 2)

    ranges = (f"{end(run[0], samples[0])}..{end(run[-1], samples[-1])}" for run in runs)
    return ",".join(ranges) or EMPTY
