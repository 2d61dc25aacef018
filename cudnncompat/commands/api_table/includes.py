"""Makes the table of which headers bring in which names."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from clang.cindex import TranslationUnit

from cudnncompat.commands.api_table.headers import Reader
from cudnncompat.commands.api_table.history import table_text
from cudnncompat.commands.api_table.recipe import Recipe
from cudnncompat.packs.api.includes import IncludeTable
from cudnncompat.packs.api.rows import EMPTY, Row, as_ranges
from cudnncompat.packs.version_set import Version


class Includes(NamedTuple):
    """One release. `public` has the files that users may include, each as they would write it."""

    includers: Mapping[str, list[str]]
    declared_in: Mapping[str, set[str]]
    public: Mapping[str, str]


def read_includes(reader: Reader) -> Includes:
    """Parse all the headers at once. The record also has the includes that a guard skipped."""
    unit = reader.parse(options=TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD)
    includers, recipe = defaultdict(list), reader.recipe
    for cursor in unit.cursor.get_children():
        kind, file = cursor.kind.name, cursor.location.file
        if kind == "INCLUSION_DIRECTIVE" and file:
            try:
                included = os.path.normpath(cursor.get_included_file().name)
            except AssertionError:
                continue  # That is how libclang says that it found no file.
            includers[included].append(os.path.normpath(file.name))
        elif kind == "MACRO_DEFINITION" and file and recipe.standard_headers(cursor.spelling):
            reader.declared_in[cursor.spelling].add(os.path.normpath(file.name))
    list(reader.scope(unit.cursor, ""))
    entries = (name for name in reader.entries if not re.match(recipe.skip, name))
    paths = {os.path.normpath(f / name): name for name in entries for f in reader.folders}
    public = {path: name for path, name in paths.items() if path in includers}
    return Includes(includers, reader.declared_in, public)


class IncludeHistory:
    """What each sampled release's headers bring in. It starts as a table says."""

    def __init__(self, table: IncludeTable | None) -> None:
        self.samples = set(table.samples if table else ())
        self._having: dict[str, set[Version]] = defaultdict(set)
        self._nearest: dict[str, dict[str, set[Version]]] = defaultdict(lambda: defaultdict(set))
        self._ranked: dict[str, list[str]] = {}
        self._chosen: dict[str, str] = {}
        self._headers: set[str] = set()
        for name, row in table.entries.items() if table else ():
            assert table
            self._having[name] = set(table.having(name))
            self._nearest[name].update({h: set(at) for h, at in table.nearest(name).items()})
            self._chosen[name] = row.replacement
            self._headers |= {name} if row.kind == "header" else set()

    def add(self, version: Version, release: Includes, recipe: Recipe) -> None:
        """Record the newest release."""
        includers, public = release.includers, release.public
        above = {path: public.keys() & _upwards([path], includers).keys() for path in public}
        self.samples.add(version)
        self._headers.update(public.values())
        for path, name in public.items():
            others = above[path] - {path}
            # Headers that include each other must stay linked both ways.
            cycle = {other for other in others if path in above[other]}
            self._record(name, version, [public[p] for p in cycle | _lowest(others - cycle, above)])
        for name, files in release.declared_in.items():
            suppliers = [path for path in _upwards(files, includers) if path in public]
            own = recipe.standard_headers(name)
            if suppliers or own:
                self._record(name, version, [*own, *(public[p] for p in _lowest(suppliers, above))])
                self._ranked[name] = own or _ranked(name, files, [public[p] for p in suppliers])

    def _record(self, name: str, version: Version, headers: list[str]) -> None:
        self._having[name].add(version)
        for header in headers:
            self._nearest[name][header].add(version)

    def differences(self, version: Version, release: Includes, recipe: Recipe) -> list[str]:
        """Return the names and headers of which the table says otherwise than a release."""
        fresh = IncludeHistory(None)
        fresh.add(version, release, recipe)
        return sorted({name for name, _ in self._facts(version) ^ fresh._facts(version)})

    def _facts(self, version: Version) -> set[tuple[str, frozenset[str]]]:
        return {
            (name, frozenset(h for h, at in self._nearest[name].items() if version in at))
            for name, releases in self._having.items()
            if version in releases
        }

    def write(self, path: Path) -> None:
        """Write the table. A first draft tells which header gives a name in every release."""
        path.write_bytes(self._text(None).encode())
        path.write_bytes(self._text(IncludeTable(str(path))).encode())

    def _text(self, draft: IncludeTable | None) -> str:
        samples = sorted(self.samples)
        groups: dict[Row, list[str]] = defaultdict(list)
        for name, releases in sorted(self._having.items()):
            nearest = " ".join(
                header if at == releases else f"{header}={as_ranges(at, samples)}"
                for header, at in sorted(self._nearest[name].items())
            )
            row = Row("", "name", as_ranges(releases, samples), signature=nearest or EMPTY)
            if name in self._headers:
                row = row._replace(name=name, kind="header")
            elif draft:
                suppliers = draft.suppliers(name)
                # A header that was chosen before, perhaps by hand, stays while it is right.
                choices = self._chosen.get(name, EMPTY), *self._ranked.get(name, ())
                always = (h for h in choices if suppliers.get(h) == frozenset(releases))
                row = row._replace(replacement=next(always, EMPTY))
            groups[row].append(name)
        rows = (row._replace(name=" ".join(names)) for row, names in groups.items())
        return table_text(samples, {}, rows)


def _upwards(files: Collection[str], includers: Mapping[str, list[str]]) -> dict[str, None]:
    """Return some files and all that bring one in, nearest first and in a fixed order."""
    found = dict.fromkeys(pending := sorted(files))
    for path in pending:
        new = sorted(set(includers.get(path, ())).difference(found))
        found.update(dict.fromkeys(new))
        pending += new
    return found


def _lowest(paths: Collection[str], above: Mapping[str, set[str]]) -> set[str]:
    """Leave out each header that includes another of them. Of a cycle, one stays."""
    return set(paths).difference(
        higher
        for path in paths
        for higher in above[path]
        if path not in above[higher] or path < higher
    )


def _ranked(name: str, files: set[str], nearest_first: list[str]) -> list[str]:
    """Sort a name's suppliers: one named for it, then for the file or folder that declares it."""
    places = {part.strip("_").partition(".")[0] for f in files for part in f.split(os.sep)[-2:]}
    space, _, word = name.rpartition("::")

    def rank(header: str) -> tuple[bool, bool, bool]:
        stem = posixpath.basename(header).partition(".")[0]
        is_foreign = not header.startswith(space.partition("::")[0] + "/")
        is_named = stem.replace("_", "") == re.sub("^make_|_", "", word).lower()
        return is_foreign, not is_named, stem not in places

    return sorted(nearest_first, key=rank)
