"""Decides whether a library or an executable uses a pack's library, and says on what evidence."""

import mmap
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from cudnncompat.commands.doctor.linkage import Linkage, read_linkage
from cudnncompat.errors import SourceError, os_cause
from cudnncompat.packs.api.table import api_table
from cudnncompat.packs.pack import Pack, matches, stem
from cudnncompat.packs.version_set import parse_version

_VERSIONED = re.compile(r"\.so\.(\d{1,4}(?:\.\d{1,4}){0,2})|_(\d{1,2})\.dll$", re.IGNORECASE)
_NAMED = 3


class BinaryUse(NamedTuple):
    """Whether a binary uses a library. `version` comes from the library's file name."""

    verdict: str
    evidence: list[str]
    version: tuple[int, ...] = ()


def use_of(path: str, pack: Pack) -> BinaryUse:
    if not os.path.isfile(path):
        raise SourceError("not a regular file" if os.path.exists(path) else "no such file")
    stems = tuple(stem(glob).encode() for glob in pack.install.symbols)
    try:
        with open(path, "rb") as file:
            if not os.fstat(file.fileno()).st_size:
                raise SourceError("not an ELF or PE file")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return _weigh(data, read_linkage(data, stems), pack)
    except OSError as error:
        raise SourceError(f"cannot read: {os_cause(error)}") from None


def _weigh(data: mmap.mmap, linkage: Linkage, pack: Pack) -> BinaryUse:
    title = pack.title

    def is_library(name: str) -> bool:
        base = re.split(r"[/\\]", name)[-1].lower()
        return any(fnmatchcase(base, glob.lower()) for glob in pack.install.libraries)

    def is_api(name: str) -> bool:
        """A project's own helpers often take the library's prefix."""
        known = not pack.api_table or name in api_table(pack).rows
        return known and matches(name, pack.install.symbols)

    imported, defined = (
        sorted(filter(is_api, names)) for names in (linkage.imported, linkage.defined)
    )
    if is_library(linkage.name):
        return BinaryUse(
            f"is {title} itself", [f"its name is {linkage.name}"], _version([linkage.name])
        )
    if (needed := [*filter(is_library, linkage.needed)]) or imported:
        evidence = _said("it needs", needed) + _said("it imports", imported)
        return BinaryUse(f"uses {title}, linked dynamically", evidence, _version(needed))
    marks = [mark for mark in pack.install.marks if data.find(mark.encode(), 0) >= 0]
    named = [] if marks else [*filter(is_library, _strings(data, pack.install.libraries))]
    if named:
        # With such a name, functions that it defines are forwarders to the loaded library.
        evidence = _said("it holds the file name", named) + _said("it defines", defined)
        return BinaryUse(f"may load {title} dynamically, at run time", evidence, _version(named))
    if marks or defined:
        quoted = [f'"{mark}"' for mark in marks]
        evidence = _said("it defines", defined) + _said(f"it holds {title}'s own text", quoted)
        return BinaryUse(f"uses {title}, linked statically", evidence)
    absent = f"it neither needs nor names {title}'s libraries, and has none of its symbols"
    stripped = ["it is stripped, so a static link was sought by text alone"] * linkage.stripped
    return BinaryUse(f"does not use {title}", [absent, *stripped])


def _strings(data: mmap.mmap, patterns: Iterable[str]) -> list[str]:
    """The file names in the data that start as one of some patterns does."""
    found: dict[str, None] = {}
    for start in filter(None, map(stem, patterns)):
        for name in re.finditer(re.escape(start.encode()) + rb"[\w.%-]{0,80}(?=\0)", data):
            if not data[max(name.start() - 1, 0) : name.start()].isalnum():
                found[name[0].decode()] = None
    return [*found]


def _said(verb: str, names: list[str]) -> list[str]:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return [f"{verb} {', '.join(names[:_NAMED])}{more}"] if names else []


def _version(libraries: list[str]) -> tuple[int, ...]:
    """A program that tries several versions in turn has none of its own."""
    found = {match[1] or match[2] for name in libraries if (match := _VERSIONED.search(name))}
    return (parse_version(found.pop()) or ()) if len(found) == 1 else ()
