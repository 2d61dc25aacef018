"""`History`: what each sampled release declares, read from an API table and written back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cudnncompat.commands.api_table.headers import Declaration, Release
from cudnncompat.packs.api.rows import EMPTY, NEVER, Row, as_ranges
from cudnncompat.packs.api.table import FORMAT, MEMBERS, ApiTable
from cudnncompat.packs.pack import matches
from cudnncompat.packs.version_set import Version, spell

Releases = dict[Declaration, set[Version]]


class History:
    """It starts as a table says. A table that is not `complete` has only what differs."""

    def __init__(self, table: ApiTable | None, complete: bool, by_hand: tuple[str, ...]) -> None:
        self.complete = complete
        self.samples = list(table.samples) if table else []
        self._macros = dict(table.macro_values) if table else {}
        self._releases: Releases = defaultdict(set)
        self._deprecated: Releases = defaultdict(set)
        self._replacements: dict[str, str] = {}
        self._by_hand: list[Row] = []
        for row in (row for rows in table.rows.values() for row in rows) if table else ():
            assert table
            if row.releases == NEVER or matches(row.name, by_hand):
                self._by_hand.append(row)
                continue
            cells = (cell * (cell != EMPTY) for cell in (row.sm, row.signature, row.traits))
            declaration = Declaration(row.name, row.kind, *cells)
            self._releases[declaration] |= table.releases(row.releases)
            self._deprecated[declaration] |= table.releases(row.deprecated)
            if row.replacement != EMPTY:
                self._replacements[row.name] = row.replacement

    def restore(self, newest: Release) -> None:
        """Put back the names that the table left out, from the headers of its newest release."""
        having = self._having()
        for declaration in newest.declarations:
            if declaration.name not in having:
                self._releases[declaration] = set(having.get(_owner(declaration), self.samples))

    def add(self, version: Version, release: Release) -> None:
        """Record a release, in place of anything that was known about it."""
        self.samples = sorted({*self.samples, version})
        for known, declarations in self._facts(release):
            for versions in known.values():
                versions.discard(version)
            for declaration in declarations:
                known[declaration].add(version)
        for name, value in release.macros.items():
            self._macros.setdefault(name, {})[version] = value

    def differences(self, version: Version, release: Release) -> list[Declaration]:
        """Return the declarations of which the table says otherwise than a release's headers."""
        listed = self._having()
        differing: set[Declaration] = set()
        for known, declarations in self._facts(release):
            stated = {declaration for declaration in known if version in known[declaration]}
            differing |= stated ^ {d for d in declarations if self.complete or d.name in listed}
        # A row from a list of names says only that the name exists, whatever its form.
        described = {d.name for d in self._releases if d.sm or d.signature or d.traits}
        declared = {declaration.name for declaration in release.declarations}
        agreed = {name for name in declared - described if version in listed.get(name, ())}
        deprecated = {d for d in self._deprecated if version in self._deprecated[d]}
        agreed -= {d.name for d in deprecated ^ release.deprecated}
        return sorted(declaration for declaration in differing if declaration.name not in agreed)

    def _facts(self, release: Release) -> list[tuple[Releases, frozenset[Declaration]]]:
        return [(self._releases, release.declarations), (self._deprecated, release.deprecated)]

    def text(self, braces: bool) -> str:
        """Return the table's file. With `braces`, similar names share a row."""
        rows = sorted([*map(self._row, self._listed()), *self._by_hand], key=lambda row: row.name)
        return table_text(self.samples, self._macros, _with_braces(rows) if braces else rows)

    def _listed(self) -> list[Declaration]:
        """Return the declarations that get a row."""
        having = self._having()
        known = {declaration: found for declaration, found in self._releases.items() if found}
        # A member comes and goes with its class, unless it has a row.
        changed = {
            _group(declaration)
            for declaration, releases in known.items()
            if self.complete
            or declaration.sm
            or self._deprecated[declaration]
            or releases != having.get(_owner(declaration), set(self.samples))
        }
        return sorted(declaration for declaration in known if _group(declaration) in changed)

    def _row(self, declaration: Declaration) -> Row:
        name, kind, sm, signature, traits = (cell or EMPTY for cell in declaration)
        releases = as_ranges(self._releases[declaration], self.samples)
        deprecated = as_ranges(self._deprecated[declaration], self.samples)
        replacement = self._replacements.get(name, EMPTY)
        return Row(name, kind, releases, sm, signature, traits, deprecated, replacement)

    def _having(self) -> dict[str, set[Version]]:
        """Return the releases that have each name, in any form."""
        having: dict[str, set[Version]] = defaultdict(set)
        for declaration, versions in self._releases.items():
            having[declaration.name] |= versions
        return dict(having)


def _with_braces(rows: list[Row]) -> Iterator[Row]:
    """Join the rows that differ only after their names' first `_`, as in `Set_{8u,16u}`."""
    tails: dict[Row, list[str]] = defaultdict(list)
    for row in rows:
        stem, mark, tail = row.name.partition("_")
        tails[row._replace(name=stem + mark)].append(tail)
    for row, own in tails.items():
        yield row._replace(name=row.name + (f"{{{','.join(own)}}}" if own[1:] else own[0]))


def table_text(
    samples: list[Version], macros: dict[str, dict[Version, int]], rows: Iterable[Row]
) -> str:
    """Return a table's file. A row leaves out the empty cells at its end."""
    lines = [f"# format: {FORMAT}", f"# sampled: {' '.join(spell(s, 2) for s in samples)}"]
    for name, values in macros.items():
        lines.append(f"# {name}: {' '.join(f'{spell(s, 2)}={n}' for s, n in values.items())}")
    lines += ("\t".join(cells).rstrip(f"\t{EMPTY}") for cells in (Row._fields, *rows))
    return "".join(f"{line}\n" for line in lines)


def _owner(declaration: Declaration) -> str:
    return declaration.name.rpartition("::")[0]


def _group(declaration: Declaration) -> str:
    """Name the rows that are written together: a name's forms, or the members with one name."""
    name = declaration.name
    return "." + name.rpartition("::")[2] if declaration.kind in MEMBERS else name
