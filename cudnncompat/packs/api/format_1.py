"""Converts a stored API table of format 1, which gives each name's first and last release."""

from collections.abc import Iterator, Mapping
from functools import cache

from cudnncompat.errors import UsageError
from cudnncompat.packs.api.rows import EMPTY, Row, as_ranges, read_version
from cudnncompat.packs.version_set import END, FIRST, Version

Cells = Mapping[str, str]


def convert(path: str, sampled: list[Version], lines: list[str]) -> tuple[list[Version], list[Row]]:
    """Return the sampled releases and today's rows. The first line names the columns."""
    columns, *table = [line.split("\t") for line in lines] or [[]]
    if not {"name", "kind"} <= set(columns):
        raise UsageError(
            f"{path}: the first line must name the columns, 'name' and 'kind' among them"
        )
    for row in table:
        if len(row) < len(columns):
            raise UsageError(f"{path}: the row of '{row[0]}' has too few columns")
    stored = [dict(zip(columns, row, strict=False)) for row in table]
    ends = {cells.get(column, EMPTY) for cells in stored for column in ("first", "last")}
    samples = sorted({*sampled, *(version for cell in ends for version in _listed(path, cell))})
    return samples, [row for cells in stored for row in _rows(path, samples, cells)]


def _rows(path: str, samples: list[Version], cells: Cells) -> Iterator[Row]:
    """Yield a row for each kind and number of parameters that a name has had."""
    first, last, deprecated, gaps = (
        _listed(path, cells.get(column, EMPTY))
        for column in ("first", "last", "deprecated", "absent_between")
    )
    low, high = min(first, default=FIRST)[:2], max(last, default=END)[:2]
    # A minor release has a name if any of its patches does.
    minors = {sample[:2] for sample in samples if low <= sample[:2] <= high and sample not in gaps}
    notes = dict(note.strip().partition(" ")[::2] for note in cells.get("note", "").split(";"))
    kinds = _changes(path, notes.get("kind", ""))
    counts = _changes(path, cells.get("param_counts", EMPTY))
    marks = _changes(path, notes.get("deprecation", "")) or dict.fromkeys(deprecated, "attribute")
    forms: dict[tuple[str, str], list[Version]] = {}
    for sample in samples:
        if sample[:2] in minors:
            count = _value_at(counts, sample, "")
            is_count = count.isdecimal() and len(count) < 4
            signature = f"({', '.join('?' * int(count))})" if is_count else EMPTY
            kind = _value_at(kinds, sample, cells["kind"])
            forms.setdefault((kind, signature), []).append(sample)
    for (kind, signature), releases in (forms or {(cells["kind"], EMPTY): []}).items():
        marked = [sample for sample in releases if _value_at(marks, sample, "none") != "none"]
        yield Row(
            cells["name"],
            "type" if kind == "tag" else kind,
            as_ranges(releases, samples),
            signature=signature,
            traits="tag" if kind == "tag" else EMPTY,
            deprecated=as_ranges(marked, samples),
            replacement=cells.get("replacement", EMPTY),
        )


@cache
def _listed(path: str, cell: str) -> list[Version]:
    return [read_version(path, text) for text in cell.replace(",", " ").split() if text != EMPTY]


def _changes(path: str, cell: str) -> dict[Version, str]:
    """Parse a list such as `7.2.1:enumerator,8.0.5:macro`."""
    pairs = (pair.partition(":") for pair in cell.split(","))
    return {version: value for text, _, value in pairs for version in _listed(path, text)}


def _value_at(changes: dict[Version, str], sample: Version, default: str) -> str:
    return changes.get(max((at for at in changes if at[:2] <= sample[:2]), default=END), default)
