"""Loads and validates packs: the built-in ones in `rules/`, and a project's own."""

import os
from collections.abc import Iterable
from functools import cache

from cudnncompat.errors import UsageError, unknown
from cudnncompat.packs.pack import (
    BuildSigns,
    CMake,
    CMakeVariable,
    Encoding,
    Family,
    Follows,
    Install,
    Macro,
    Mentions,
    Pack,
    Port,
    Switches,
)
from cudnncompat.packs.table import Table, data_path
from cudnncompat.packs.version_set import FIRST, Version, padded, parse_version

FORMAT = 1
PACK_KEYS = (
    *("format", "name", "title", "parts", "releases", "families", "port", "follows", "prefixes"),
    *("compact", "spellings", "examples", "sequential", "runs-on-newer", "aliases"),
    *("never-visible", "api-table", "api-changes", "runtime", "switches", "install", "mentions"),
    *("cmake", "build-signs", "accepted", "code"),
)
_PARTS = {"": None, "major": 0, "minor": 1, "patch": 2}


@cache
def builtin_names() -> tuple[str, ...]:
    files = os.listdir(data_path(""))
    return tuple(sorted(name.removesuffix(".toml") for name in files if name.endswith(".toml")))


@cache
def builtin(name: str) -> Pack:
    return load(data_path(f"{name}.toml"))


class Packs:
    """The packs that one configuration can name. A built-in one is read when first asked for."""

    def __init__(self, own: Iterable[Pack] = ()) -> None:
        self.own = {pack.name: pack for pack in own}
        self.names = sorted({*builtin_names(), *self.own})
        self._loaded = dict(self.own)

    def get(self, name: str) -> Pack:
        if name not in self.names:
            raise UsageError(unknown("library", name, self.names))
        return self._loaded.get(name) or builtin(name)

    def replace(self, pack: Pack) -> None:
        """Use a pack to which the configuration has added, in place of the one of that name."""
        self._loaded[pack.name] = pack

    def all(self) -> list[Pack]:
        """Every pack, less a built-in one whose macros a pack of the project's own describes."""
        taken = {macro for pack in self.own.values() for macro in pack.macros}
        packs = map(self.get, self.names)
        return [pack for pack in packs if pack.name in self.own or taken.isdisjoint(pack.macros)]


def load(path: str) -> Pack:
    return pack_from(Table.read(path))


def pack_from(table: Table) -> Pack:
    if table.get("format", int, FORMAT) != FORMAT:
        raise table.fail(f"this release reads packs of format {FORMAT} only")
    table.allow(PACK_KEYS)
    name = table.need("name", str)
    if not name.replace("-", "_").isidentifier():
        raise table.fail("'name' must be one word, such as \"sqlite\"")
    parts = table.get("parts", int, 3)
    if not 1 <= parts <= 3:
        raise table.fail("'parts' must be 1, 2 or 3")
    families = tuple(_family(entry, name, n) for n, entry in enumerate(table.tables("families")))
    if not families and "runtime" not in table.values:
        raise table.fail("a pack needs at least one [[families]] table")
    releases = {release for text in table.strings("releases") for release in _run(table, text)}
    aliases, install = table.table("aliases"), table.table("install")
    return Pack(
        name=name,
        title=table.get("title", str, name),
        parts=parts,
        releases=tuple(sorted(releases)),
        families=families,
        port=_port(table, name),
        follows=_follows(table.table("follows")),
        prefixes=table.strings("prefixes"),
        compact=table.get("compact", bool, False),
        spellings=tuple(table.table("spellings").texts().items()),
        examples=table.strings("examples"),
        sequential=table.get("sequential", bool, True),
        runs_on_newer=table.get("runs-on-newer", bool, False),
        version_names={key.lower(): _span(aliases, text) for key, text in aliases.texts().items()},
        hidden_macros=table.table("never-visible").texts(),
        api_table=table.get("api-table", str, ""),
        api_changes=table.get("api-changes", str, ""),
        install=Install(**install.fields(Install, "cmake-packages", "cmake-variables")),
        switches=Switches(**table.table("switches").fields(Switches)),
        mentions=Mentions(**table.table("mentions").fields(Mentions)),
        cmake=_cmake(table.table("cmake"), install),
        build_signs=BuildSigns(**table.table("build-signs").fields(BuildSigns)),
        accepted={
            option: versions
            for options, versions in table.table("accepted").texts().items()
            for option in options.split()
        },
        table=table,
    )


def _version(table: Table, text: str) -> Version:
    parts = parse_version(text.strip())
    if not parts or len(parts) > 3:
        raise table.fail(f"'{text}' is not a version such as 8.2")
    return padded(parts)


def _span(table: Table, text: str) -> tuple[Version, Version]:
    first, _, last = text.partition("-")
    return _version(table, first), _version(table, last or first)


def _run(table: Table, text: str) -> list[Version]:
    first, last = _span(table, text)
    if first[0] != last[0] or not 0 <= last[1] - first[1] < 1000:
        raise table.fail(f"'{text}' must be a run of one major version, such as 7.0-7.6")
    return [(first[0], minor, 0) for minor in range(first[1], last[1] + 1)]


def _family(table: Table, pack: str, index: int) -> Family:
    fields = {"folders": (pack,), **table.fields(Family, "macros", "included-since")}
    macros = table.table("macros")
    if not macros.values:
        raise table.fail("a family needs at least one entry in [families.macros]")
    entries = tuple(_macro(name, macros.table(name)) for name in macros.values)
    since = table.table("included-since")
    later = tuple((name, _version(since, text)) for name, text in since.texts().items())
    fields["sometimes_included_by"] = (*fields.get("sometimes_included_by", ()), *since.values)
    return Family(f"{pack}:{index}", entries, included_since=later, **fields)


def _macro(name: str, table: Table) -> Macro:
    table.allow(("since", "scale", "body", "parameters", "changes"))
    parameters = table.strings("parameters")
    for word in (name, *parameters):
        if not (word.isascii() and word.isidentifier()):
            raise table.fail(f"'{word}' is not a name that a macro can have")
    since = _version(table, table.need("since", str)) if "since" in table.values else FIRST
    encodings = [_encoding(table, since, parameters)]
    for change in table.tables("changes"):
        change.allow(("at", "scale", "body"))
        encodings.append(_encoding(change, _version(change, change.need("at", str)), parameters))
        if encodings[-1].start <= encodings[-2].start:
            raise table.fail("'changes' must be in rising order, after 'since'")
    return Macro(name, tuple(encodings), parameters)


def _encoding(table: Table, start: Version, parameters: tuple[str, ...]) -> Encoding:
    if parameters:
        return Encoding(start, (), table.need("body", str))
    scale = table.list_of("scale", int)
    if not 1 <= len(scale) <= 3 or min(scale) < 0 or not any(scale):
        raise table.fail("'scale' must weigh the major, minor and patch, such as [1000, 100, 1]")
    return Encoding(start, scale, "")


def _port(pack: Table, name: str) -> Port | None:
    if isinstance(shared := pack.values.get("port"), str):
        if shared not in builtin_names():
            raise pack.fail(unknown("library", shared, builtin_names()))
        return builtin(shared).port
    table = pack.table("port")
    fields = {**table.fields(Port, "title"), "owner": name}
    return Port(table.need("title", str), **fields) if table.values else None


def _follows(table: Table) -> Follows | None:
    def rows(key: str) -> tuple[tuple[Version, Version], ...]:
        pairs = (row.partition("=") for row in table.get(key, str, "").split())
        return tuple(sorted((_version(table, at), _version(table, own)) for at, _, own in pairs))

    if not table.values:
        return None
    fields = table.fields(Follows, "library", "floors", "ceilings")
    return Follows(table.need("library", str), rows("floors"), rows("ceilings"), **fields)


def _cmake(table: Table, install: Table) -> CMake:
    """A pack without the table may have the names in `[install]`, as plain lists."""
    table.allow(("packages", "variables"))
    if not table.values:
        names = install.strings("cmake-variables")
        listed = (CMakeVariable(name, 0 if "MAJOR" in name.upper() else None) for name in names)
        return CMake(install.strings("cmake-packages"), tuple(listed))
    entries, variables = table.table("variables"), []
    for name in entries.values:
        entry = entries.table(name)
        if (part := entry.get("part", str, "")) not in _PARTS:
            raise entry.fail(unknown("part", part, filter(None, _PARTS)))
        variables.append(CMakeVariable(name, _PARTS[part], **entry.fields(CMakeVariable, "part")))
    return CMake(table.strings("packages"), tuple(variables))
