"""The list of a pack's API tables. Each table and its fixes are read on first use."""

import os
from functools import cache, cached_property

from cudnncompat.packs.api.fixes import Fixes, read_fixes
from cudnncompat.packs.api.includes import IncludeTable
from cudnncompat.packs.api.table import ApiTable, api_table, spellings
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.table import Table

_KEYS = (
    "table",
    "fixes",
    "title",
    "macro",
    "header",
    "headers",
    "folders",
    "prefixes",
    "types",
    "namespaces",
    "results",
    "version-flags",
    "includes",
    "recipe",
)


class Api:
    """One library's API.

    `docs/reference/api-tables.md` explains the keys that its attributes come from.
    """

    def __init__(self, pack: Pack, index: Table, entry: Table) -> None:
        entry.allow(_KEYS)
        self.pack = pack
        self.entry = entry
        self.title = entry.get("title", str, pack.title)
        self.macro = entry.get("macro", str, "")
        self.header = entry.get("header", str, "")
        own = (name for family in pack.families for name in (*family.headers, *family.included_by))
        self.headers = entry.strings("headers") or tuple(own)
        self.folders = entry.strings("folders")
        self.prefixes = entry.strings("prefixes")
        types = entry.table("types")
        self.namespaces = entry.strings("namespaces")
        self.version_flags = entry.strings("version-flags")
        results = entry.table("results")
        stated = {name: type_ for type_ in results.values for name in results.strings(type_)}
        stated |= {name: types.need(name, str) for name in types.values}
        self.types = {
            each: type_
            for name, type_ in stated.items()
            for each in spellings(name, self.namespaces)
        }
        self.architecture_pack = index.get("architectures", str, "")
        self.architecture_tests = index.strings("architecture-tests")
        self.other_platforms = frozenset(index.strings("other-platforms"))
        self.own_platforms = index.strings("own-platforms")
        self.device_macros = index.strings("device-macros")
        includes = entry.table("includes")
        includes.allow(("table", "of", "marks", "plain", "built-on-it", "through", "recipe"))
        self.marks = includes.strings("marks") or ("",)
        self.built_on, through = includes.strings("built-on-it"), includes.table("through")
        self.through = {header: through.strings(header) for header in through.values}
        self.includes_of, self.plain = includes.strings("of"), includes.strings("plain")
        folder = os.path.dirname(index.path)
        table, fixes = entry.get("table", str, ""), entry.get("fixes", str, "")
        if not table and not pack.api_table:
            raise entry.fail("'table' is missing")
        within = os.path.join(os.path.realpath(folder), "")
        for name in (table, fixes, edges := includes.get("table", str, "")):
            if name and not os.path.realpath(os.path.join(folder, name)).startswith(within):
                raise entry.fail(f"'{name}' must be in the folder of this file")
        own_table = os.path.join(os.path.dirname(pack.table.path), pack.api_table)
        self.table_path = os.path.join(folder, table) if table else own_table
        self.includes_path = edges and os.path.join(folder, edges)
        self._fixes_path = fixes and os.path.join(folder, fixes)

    @cached_property
    def table(self) -> ApiTable:
        is_whole = "table" not in self.entry.values
        return api_table(self.pack) if is_whole else ApiTable(self.table_path, self.namespaces)

    @cached_property
    def includes(self) -> IncludeTable:
        return IncludeTable(self.includes_path)

    @cached_property
    def fixes(self) -> Fixes:
        return read_fixes(self._fixes_path) if self._fixes_path else Fixes({}, {})


@cache
def _index(pack: Pack) -> Table:
    if not pack.api_changes:
        return Table({"apis": [{}] * bool(pack.api_table)}, pack.table.path)
    index = Table.read(os.path.join(os.path.dirname(pack.table.path), pack.api_changes))
    index.allow(
        (
            "apis",
            "architectures",
            "architecture-tests",
            "device-macros",
            "other-platforms",
            "own-platforms",
            "without-table",
        )
    )
    return index


def libraries_without_table(pack: Pack) -> dict[str, tuple[str, ...]]:
    """The title of each library that comes with the pack's and has no table, and its headers."""
    listed = _index(pack).table("without-table")
    return {title: listed.strings(title) for title in listed.values}


@cache
def apis_of(pack: Pack) -> tuple[Api, ...]:
    """The APIs whose tables are keyed by a pack's releases: for CUDA, also those of cuBLAS."""
    return tuple(Api(pack, _index(pack), entry) for entry in _index(pack).tables("apis"))
