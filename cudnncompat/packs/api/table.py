"""`ApiTable`: which releases of a library have which names. See `docs/reference/api-tables.md`."""

import os
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from cudnncompat.errors import SourceError, UsageError
from cudnncompat.memo import memoized
from cudnncompat.packs.api import format_1
from cudnncompat.packs.api.rows import EMPTY, NEVER, Row, read_version
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import END, FIRST, Version
from cudnncompat.source import Source, read_bytes

FORMAT = "3"
MEMBERS = ("field", "method")
# The trait of a function template that refuses some types, which would convert to the right one.
DEDUCED = "deduced"
EVERY_ARCHITECTURE = FIRST, END


class Form(NamedTuple):
    """One way in which a name is declared, such as one overload, and the releases that have it.

    `architectures` runs from its first to before its second. `parameters` is None for anything
    but a function. `alias` is the name that a macro stands for. `deprecated` are the releases
    that mark this form as deprecated.
    """

    kind: str
    releases: frozenset[Version]
    architectures: tuple[Version, Version] = EVERY_ARCHITECTURE
    parameters: tuple[str, ...] | None = None
    traits: str = ""
    alias: str = ""
    deprecated: frozenset[Version] = frozenset()

    @property
    def inside(self) -> str:
        """A glob of macros, if this form of a method is only for a call that is their argument."""
        return self.traits.removeprefix("in ") if self.traits.startswith("in ") else ""


class ApiTable:
    """A table file of any format. `samples` are the releases whose headers were read.

    A name with no row is in all of them or in none. Rows are parsed on first use. A row for a
    name in the first of `namespaces` holds in the others too.
    """

    def __init__(self, path: str, namespaces: Sequence[str] = ()) -> None:
        self.path = path
        self._namespaces = namespaces
        self._stated, self._lines = _read(path)
        sampled = self._stated.get("sampled", "").split()
        self.samples = sorted(read_version(path, text) for text in sampled)
        # Format 2 is today's, without the last two columns.
        if (number := self._stated.get("format", "1")) not in ("1", "2", FORMAT):
            raise UsageError(f"{path}: this release reads formats 1 to {FORMAT}, not '{number}'")
        if number == "1":
            self.samples, rows = format_1.convert(path, self.samples, self._lines)
            self._lines = ["\t".join(row) for row in (Row._fields, *rows)]
        elif not self.samples:
            raise UsageError(f"{path}: '# sampled:' must list the releases that were read")

    @cached_property
    def macro_values(self) -> dict[str, dict[Version, int]]:
        """For a library that comes with a toolkit: its own version macro in each release."""
        values: dict[str, dict[Version, int]] = {}
        for macro, text in self._stated.items():
            for release, _, value in (pair.partition("=") for pair in text.split() if "=" in pair):
                if not value.isdecimal():
                    raise UsageError(f"{self.path}: the value '{value}' of {macro} is no number")
                values.setdefault(macro, {})[read_version(self.path, release)] = int(value)
        return values

    @cached_property
    def rows(self) -> dict[str, list[Row]]:
        """Each name's rows."""
        rows: dict[str, list[Row]] = {}
        for line in self._lines[1:]:
            cells = line.split("\t")
            if not 3 <= len(cells) <= len(Row._fields):
                raise UsageError(
                    f"{self.path}: the row of '{cells[0]}' needs 3 to {len(Row._fields)} columns"
                )
            stem, brace, tails = cells[0].removesuffix("}").partition("{")
            names = spellings(stem, () if cells[1] in MEMBERS else self._namespaces)
            for name in (stem + tail for tail in tails.split(",")) if brace else names:
                rows.setdefault(name, []).append(Row(name, *cells[1:]))
        return rows

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Each name's kind, by its last row."""
        return {name: rows[-1].kind for name, rows in self.rows.items()}

    @memoized
    def alike(self) -> list[list[str]]:
        """Group the names that the same releases and architectures have and deprecate."""
        groups: dict[object, list[str]] = {}
        for name, rows in self.rows.items():
            history = tuple([(row.releases, row.sm, row.deprecated) for row in rows])
            groups.setdefault(history, []).append(name)
        return list(groups.values())

    @memoized
    def forms(self, name: str) -> tuple[Form, ...]:
        return tuple(form for form in map(self._form, self.rows[name]) if form.releases)

    def replacement(self, name: str) -> list[str]:
        """Return the names that the table suggests in place of one."""
        cells = (row.replacement for row in self.rows.get(name, ()) if row.replacement != EMPTY)
        return next(cells, "").replace(",", " ").split()

    def _form(self, row: Row) -> Form:
        is_call = row.signature.startswith("(")
        return Form(
            row.kind,
            self.releases(row.releases),
            self._architectures(row.sm),
            tuple(filter(None, row.signature[1:-1].split(", "))) if is_call else None,
            row.traits.strip(EMPTY),
            "" if is_call else row.signature.strip(EMPTY),
            self.releases(row.deprecated),
        )

    @memoized
    def releases(self, cell: str) -> frozenset[Version]:
        """Return the samples in ranges such as `..11.8,12.2..`."""
        if cell == NEVER:
            return frozenset((END,))
        found: set[Version] = set()
        for text in cell.split(",") if cell != EMPTY else ():
            first, dots, last = text.partition("..")
            low = read_version(self.path, first) if first else FIRST
            high = read_version(self.path, last) if last else END if dots else low
            found.update(sample for sample in self.samples if low <= sample <= high)
        return frozenset(found)

    def _architectures(self, cell: str) -> tuple[Version, Version]:
        first, _, last = cell.strip(EMPTY).partition("..")
        if not (first + last + "0").isdecimal():
            raise UsageError(f"{self.path}: '{cell}' is not a range like 70.. or ..62")
        start = (*divmod(int(first), 10), 0) if first else FIRST
        return start, (*divmod(int(last) + 1, 10), 0) if last else END


def spellings(name: str, namespaces: Sequence[str]) -> list[str]:
    """Return a name with each of some equivalent namespaces, if it is in the first of them."""
    first, colons, rest = name.partition("::")
    is_shared = colons and first in namespaces[:1]
    return [f"{namespace}::{rest}" for namespace in namespaces] if is_shared else [name]


@cache
def api_table(pack: Pack) -> ApiTable:
    """Load the table that a pack's `api-table` names. It lists all of the library's names."""
    return ApiTable(os.path.join(os.path.dirname(pack.table.path), pack.api_table))


def _read(path: str) -> tuple[dict[str, str], list[str]]:
    """Return what comments such as `# format: 3` state, and the other lines."""
    try:
        source = Source(read_bytes(path))
    except SourceError as error:
        raise UsageError(f"{path}: {error}") from None
    lines = source.text(source.data).splitlines()
    remarks = (line[1:].partition(":") for line in lines if line.startswith("#"))
    stated = {key.strip(): value.strip() for key, _, value in remarks}
    return stated, [line for line in lines if line.strip() and line[0] != "#"]
