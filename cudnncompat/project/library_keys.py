"""Reads one library's table of the configuration, such as `[cuda]`."""

from dataclasses import replace

from cudnncompat.errors import SourceError, UsageError, unknown
from cudnncompat.packs.pack import Family, Pack
from cudnncompat.packs.policy import Support, parse_versions
from cudnncompat.packs.table import Table
from cudnncompat.packs.version_set import Version
from cudnncompat.preprocessor.expression import parse
from cudnncompat.preprocessor.tokens import words
from cudnncompat.project.config_files import Layers
from cudnncompat.project.options import Options

LIBRARY_KEYS = ("versions", "required", "present-if", "getters", "variables", "macros")
FURTHER_KEYS = {"msvc": ("never-builds",)}


def library_keys(pack: Pack) -> tuple[str, ...]:
    compiler = ("compiler",) if any(family.compiler_name for family in pack.families) else ()
    port = (pack.port.key,) if pack.port and pack.port.owner == pack.name else ()
    return (*LIBRARY_KEYS, *compiler, *port, *FURTHER_KEYS.get(pack.name, ()))


def support_from(layers: Layers, pack: Pack, options: Options) -> Support:
    for table in layers.tables:
        if "assume" in table.values:
            raise table.fail("'assume' belongs at the top of the file, above the first table")
        table.allow(library_keys(pack))
        if pack.port and not isinstance(table.values.get(pack.port.key), bool | list | None):
            files = f"a list of the files built for {pack.port.title}"
            raise table.fail(f"'{pack.port.key}' must be false, true, or {files}")
    compiler, macros = layers.having("compiler"), layers.having("macros").table("macros")
    support = Support(
        _with_macros(_with_compiler(pack, compiler), macros),
        required=layers.having("required").get("required", bool, False)
        or pack.name in options.require,
        present_if=conditions(layers.having("present-if"), "present-if"),
        getters=layers.having("getters").strings("getters"),
        variables=_variables(layers.having("variables")),
        compiler=compiler.get("compiler", str, "").lower(),
        macros=tuple(macros.texts().items()),
    )
    table = layers.having("versions")
    stated = options.support.get(pack.name, _versions(table))
    if stated is None:
        return support
    try:
        text = stated if isinstance(stated, str) else ",".join(stated)
        versions = parse_versions(text, pack)
    except UsageError as error:
        if pack.name in options.support:
            raise UsageError(f"{pack.name}: {error}") from None
        raise table.fail(f"versions: {error}") from None
    pack = _from_floor(support.pack, versions.floor)
    return support._replace(pack=pack, versions=versions, stated=text)


def conditions(table: Table, key: str) -> tuple[str, ...] | None:
    """A list of `#if` conditions, or None without the key."""
    for text in table.strings(key):
        try:
            parse(words(text))
        except SourceError as error:
            raise table.fail(f"{key}: '{text}' is not an #if condition: {error}") from None
    return table.strings(key) if key in table.values else None


def _versions(table: Table) -> str | tuple[str, ...] | None:
    value = table.values.get("versions")
    if isinstance(value, list) and all(type(item) in (int, str) for item in value):
        return tuple(map(str, value))
    if any(type(item) in (int, float) for item in (value if isinstance(value, list) else [value])):
        raise table.fail(
            "'versions' must be in quotes: as a TOML number, 8.10 would be the same as 8.1"
        )
    return None if value is None else table.need("versions", str)


def _variables(table: Table) -> tuple[str, ...]:
    for name in table.strings("variables"):
        parts = name.partition(" or ")[0].replace("::", ".").split(".")
        if not all(part.isidentifier() for part in parts):
            raise table.fail(f"variables: '{name}' is not a variable's name")
    return table.strings("variables")


def _from_floor(pack: Pack, floor: Version) -> Pack:
    """A header that brings the macros in every supported version counts as always doing so."""
    families = []
    for family in pack.families:
        always = tuple(header for header, since in family.included_since if since <= floor)
        others = tuple(header for header in family.sometimes_included_by if header not in always)
        families.append(
            family._replace(included_by=family.included_by + always, sometimes_included_by=others)
        )
    return pack if tuple(families) == pack.families else replace(pack, families=tuple(families))


def _with_compiler(pack: Pack, table: Table) -> Pack:
    """Applies the `compiler` key: its macros are then defined wherever such code is compiled."""
    if not (name := table.get("compiler", str, "").lower()):
        return pack
    known = [family.compiler_name for family in pack.families if family.compiler_name]
    if name not in known:
        raise table.fail(unknown("compiler", name, known) + " (omit the key if there are others)")
    families = tuple(
        family._replace(
            shown_by=family.shown_by + family.sole_shown_by,
            implicit_in=family.implicit_in + family.sole_implicit_in,
        )
        if family.compiler_name == name
        else family
        for family in pack.families
    )
    return replace(pack, families=families)


def _with_macros(pack: Pack, table: Table) -> Pack:
    """The project's own version macros come from the command line, as a compiler's do."""
    models = {name: macro for name, macro in pack.macros.items() if not macro.parameters}
    families = list(pack.families)
    for name, model in table.texts().items():
        if not (name.isascii() and name.isidentifier()) or name in pack.macros:
            raise table.fail(f"'{name}' must be the name of a macro of your own")
        if model not in models:
            raise table.fail(f"{name}: " + unknown(f"macro of {pack.title}", model, models))
        macro = models[model]._replace(name=name)
        families.append(Family(f"{pack.name}:{name}", (macro,), compiler=True, shown_by=("1",)))
    return replace(pack, families=tuple(families)) if table.values else pack
