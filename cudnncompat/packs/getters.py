"""Getters: the functions and variables that tell a running program a library's version.

`docs/reference/runtime-checks.md` has the format.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from cudnncompat.packs.pack import Macro, Pack
from cudnncompat.packs.policy import Support
from cudnncompat.packs.table import Table
from cudnncompat.packs.version_set import END, Version, padded, parse_version

NUMBER, TUPLE, STRING, RECORD = "number", "tuple", "string", "record"
# A project's own getter gives a number or a tuple, whichever it is compared with.
EITHER = "either"
# The out-parameters of a C++ getter, with the part of the version that each receives.
OUTPUTS = {"&version": None, "&major": 0, "&minor": 1, "&patch": 2}

# For each thing to search a file for, the sets of words that it may be a part of.
Needles = dict[bytes, list[list[bytes]]]

_KEYS = (
    *("cpp", "python", "gives", "scale", "absent", "ported-from", "fields", "parts", "driver"),
    *("infallible-from", "bundled", "any-minor-from", "suffixed", "ordered-from"),
)


class Getter(NamedTuple):
    """A way to read a version at run time."""

    pack: Pack
    # Its qualified name in parts, of which those that are called end in `()`.
    path: tuple[str, ...]
    scale: Macro | None
    gives: str = NUMBER
    # What it gives without the library.
    absent: tuple[int | None, ...] = ()
    # The least that it gives on the pack's other platform.
    ported_from: tuple[int, ...] = ()
    # The members of a record that hold the version's parts, from the major on.
    fields: tuple[str, ...] = ()
    # How many parts a tuple, string or record has; 0 for as many as the pack's versions.
    parts: int = 0
    # Whether it describes the driver, which need only be of the floor's major version or newer.
    is_driver: bool = False
    # Whether it describes a framework's own copy of the library, which no ceiling bounds.
    is_bundled: bool = False
    # The first version from which that copy may be any release of the floor's major version.
    any_minor_from: Version = END
    # Whether its string may go on after the numbers, as in 2.1.0a0 or 2.1.0+cpu.
    is_suffixed: bool = False
    # The first version in which that string compares as a version, and not by character.
    ordered_from: Version = END
    # For a function with out-parameters: one of `OUTPUTS`, a name, or `_` for any argument.
    arguments: tuple[str, ...] = ()
    # The first version in which such a function always writes its result.
    infallible_from: Version = END
    # Whether any variable or member of this name holds the version.
    is_variable: bool = False
    # For a function that is false below the version in an argument: its position and keyword.
    minimum: tuple[int, str] | None = None

    @property
    def name(self) -> str:
        return self.path[-1].removesuffix("()")

    @property
    def words(self) -> list[bytes]:
        """What a file must hold to reach the getter, under whatever alias."""
        parts = self.path[-1:] if self.gives == EITHER else self.path
        constants = [word for word in self.arguments if word != "_" and word not in OUTPUTS]
        return [word.removesuffix("()").encode() for word in (*constants, *self.fields[:1], *parts)]

    @property
    def needle(self) -> bytes:
        """A piece of one of `words`. Most getters share it, so one search rules a file out."""
        name = self.pack.name.encode()
        # Strings are looked for in every pack at once, so a pack's name is not shared.
        is_shared = self.gives != STRING and any(name in word for word in self.words)
        return name if is_shared else max(self.words, key=len)


def needles(every: Iterable[Getter]) -> Needles:
    found: Needles = {}
    for getter in every:
        found.setdefault(getter.needle, []).append(getter.words)
    return found


@cache
def getters(support: Support, language: str) -> tuple[Getter, ...]:
    """Those of the pack, then the project's own. `language` is `cpp` or `python`."""
    pack = support.pack
    table = pack.table.table("runtime")
    table.allow(("scale", "getters", "minimums", "port-tests"))
    whole = (macro for macro in pack.macros.values() if macro.part is None and not macro.parameters)
    blank = Getter(pack, (), _scale(table, pack, next(whole, None)))
    found = []
    for entry in table.tables("getters"):
        described = _described(entry, blank)
        found += [_named(entry, described, text) for text in entry.strings(language)]
    for entry in table.tables("minimums"):
        entry.allow(("python", "position", "keyword"))
        described = blank._replace(
            minimum=(entry.need("position", int), entry.need("keyword", str))
        )
        found += [_named(entry, described, text) for text in entry.strings(language)]
    own = Table({}, "getters", pack.name)
    for text in (*support.getters, *support.variables):
        name, *values = (piece.strip() for piece in text.split(" or "))
        absent = tuple(_absent(own, value) for value in values)
        is_variable = text in support.variables
        described = blank._replace(gives=EITHER, absent=absent, is_variable=is_variable)
        if not re.search(r"\." if language == "cpp" else "::|&", name):
            found.append(_named(own, described, name))
    return tuple(found)


def port_tests(pack: Pack) -> list[tuple[str, ...]]:
    """The Python names that are true on the pack's other platform."""
    table = pack.table.table("runtime")
    return [_path(table, text) for text in table.strings("port-tests")]


def _described(entry: Table, blank: Getter) -> Getter:
    entry.allow(_KEYS)
    gives, fields = entry.get("gives", str, NUMBER), entry.strings("fields")
    if gives not in (NUMBER, TUPLE, STRING, RECORD):
        raise entry.fail(f'\'gives\' must be "{NUMBER}", "{TUPLE}", "{STRING}" or "{RECORD}"')
    if bool(fields) != (gives == RECORD):
        raise entry.fail(f"'fields' and gives = \"{RECORD}\" go together")
    parts = entry.get("parts", int, len(fields))
    if not 0 <= parts <= blank.pack.parts:
        raise entry.fail(f"a version of {blank.pack.title} has at most {blank.pack.parts} parts")
    return blank._replace(
        infallible_from=_version(entry, "infallible-from"),
        is_bundled=entry.get("bundled", bool, False),
        any_minor_from=_version(entry, "any-minor-from"),
        is_suffixed=entry.get("suffixed", bool, False),
        ordered_from=_version(entry, "ordered-from"),
        scale=_scale(entry, blank.pack, blank.scale),
        gives=gives,
        absent=tuple(_absent(entry, value) for value in entry.strings("absent")),
        ported_from=entry.list_of("ported-from", int),
        fields=fields,
        parts=parts,
        is_driver=entry.get("driver", bool, False),
    )


def _version(entry: Table, key: str) -> Version:
    if key not in entry.values:
        return END
    if not (version := parse_version(entry.need(key, str))):
        raise entry.fail(f"'{key}' must be a version, such as 12.0")
    return padded(version)


def _named(table: Table, getter: Getter, text: str) -> Getter:
    if not (call := re.fullmatch(r"([\w:]+)\((.*&.*)\)", text)):
        return getter._replace(path=_path(table, text))
    arguments = tuple(argument.strip() for argument in call[2].split(","))
    if not all(word in OUTPUTS or word.isidentifier() for word in arguments):
        raise table.fail(f"each argument of '{text}' must be {', '.join(OUTPUTS)}, _ or a name")
    gives = TUPLE if {"&major", "&minor"}.intersection(arguments) else getter.gives
    return getter._replace(path=_path(table, call[1] + "()"), arguments=arguments, gives=gives)


def _scale(table: Table, pack: Pack, default: Macro | None) -> Macro | None:
    if "scale" not in table.values:
        return default
    macro = pack.macros.get(table.need("scale", str))
    if not macro or macro.parameters:
        raise table.fail("'scale' must name one of the pack's object-like macros")
    return macro


def _path(table: Table, text: str) -> tuple[str, ...]:
    path = tuple(text.replace("::", ".").strip(". ").split("."))
    if not all(part.removesuffix("()").isidentifier() for part in path):
        raise table.fail(f"'{text}' is not a getter's name, such as mylib.version()")
    return path


def _absent(table: Table, text: str) -> int | None:
    if text == "None":
        return None
    if not text.removeprefix("-").isdecimal() or len(text) > 18:
        raise table.fail(f"a getter without its library gives None or a number, not '{text}'")
    return int(text)
