"""`IncludeTable`: which headers bring in which names, in each release.

See `docs/reference/api-tables.md`.
"""

from functools import cached_property

from cudnncompat.memo import memoized
from cudnncompat.packs.api.rows import EMPTY, Row
from cudnncompat.packs.api.table import ApiTable
from cudnncompat.packs.version_set import Version


class IncludeTable(ApiTable):
    """Each row has some names or a header, and the nearest headers that bring them in."""

    @cached_property
    def entries(self) -> dict[str, Row]:
        """The row of each name and header."""
        return {name: rows[0] for names, rows in self.rows.items() for name in names.split()}

    def header_for(self, name: str) -> str:
        """Return the header to include for a name such as `thrust::sort`; empty if none is known.

        It gives the name in every release that has the name.
        """
        row = self.entries.get(name)
        return row.replacement if row and row.replacement != EMPTY else ""

    def having(self, name: str) -> frozenset[Version]:
        """Return the releases that have a name or a header."""
        return self.releases(self.entries[name].releases)

    def lacking(self, header: str) -> set[Version]:
        """Return the releases without a header. One that has no row is the language's own."""
        return set(self.samples) - self.having(header) if header in self.entries else set()

    @memoized
    def nearest(self, name: str) -> dict[str, frozenset[Version]]:
        """Return the headers in a name's row, each with the releases in which it brings that in."""
        pairs = (pair.partition("=") for pair in self.entries[name].signature.split())
        return {
            h: self.releases(at) if at else self.having(name) for h, _, at in pairs if h != EMPTY
        }

    @memoized
    def suppliers(self, name: str) -> dict[str, frozenset[Version]]:
        """Return every header that brings in a name, each with the releases in which it does."""
        found: dict[str, frozenset[Version]] = {}
        pending = [(name, self.having(name))]
        for included, releases in pending:
            for header, own in self.nearest(included).items() if included in self.entries else ():
                if new := (releases & own) - found.get(header, frozenset()):
                    found[header] = found.get(header, frozenset()) | new
                    pending.append((header, new))
        return found
