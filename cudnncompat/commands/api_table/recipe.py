"""`Recipe`: which of a library's headers and names go into a table.

See `docs/reference/api-tables.md`.
"""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from cudnncompat.packs.api.index import Api
from cudnncompat.packs.table import Table


class Recipe(NamedTuple):
    """The keys of `[apis.recipe]`. `device` has the flags that parse the headers as device code."""

    macros: Mapping[str, str]
    sm: Mapping[str, str]
    standard: Mapping[str, tuple[str, ...]]
    architectures: tuple[int, ...]
    signatures: bool | str
    device: tuple[str, ...]
    read: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    names: str = ""
    skip: str = "$"
    typed: str = "$"
    by_hand: tuple[str, ...] = ()
    braces: bool = False
    members: bool = False
    deprecations: bool = False

    def wants(self, name: str) -> bool:
        return bool(re.match(self.names, name) and not re.match(self.skip, name))

    def standard_headers(self, macro: str) -> list[str]:
        """Return the headers of the language itself that are meant to define a macro."""
        return [h for glob, own in self.standard.items() if fnmatchcase(macro, glob) for h in own]


def recipe_of(api: Api, table: Table) -> Recipe:
    """Read a recipe. By default it takes the API's `headers`, and the names with its `prefixes`."""
    fields = table.fields(
        Recipe, "macros", "sm", "standard", "architectures", "signatures", "device"
    )
    signatures = table.values.get("signatures", False)
    if signatures not in (True, False, "count"):
        raise table.fail("'signatures' must be true, false or \"count\"")
    device: list[str] = []
    if table.get("device", bool, False):
        device += ["-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib"]
        for family in (family for family in api.pack.families if family.implicit_in):
            device += [*(f"-D{name}" for name in family.implicit_flags), "-include"]
            device += family.headers[:1]
    names = "|".join(map(re.escape, api.prefixes))
    standard = table.table("standard")
    recipe = Recipe(
        table.table("macros").texts(),
        table.table("sm").texts(),
        {glob: standard.strings(glob) for glob in standard.values},
        table.list_of("architectures", int),
        signatures,
        tuple(device),
        **{"read": api.headers, "files": api.headers, "names": names, **fields},
    )
    # Other flags could make the parser load a plug-in.
    if not all(flag.startswith(("-D", "-U", "-std=")) for flag in recipe.flags):
        raise table.fail("'flags' may only have -D, -U and -std=")
    if any(glob.startswith("/") or not glob for glob in recipe.read):
        raise table.fail("'read' must name headers as an #include does")
    try:
        for pattern in (recipe.names, recipe.skip, recipe.typed):
            re.compile(pattern)
    except re.error as error:
        raise table.fail(f"'names', 'skip' or 'typed': {error}") from None
    return recipe
