"""Finds installed copies of a library by their headers. A pack's [install] table says where."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from glob import escape, glob
from typing import NamedTuple

from cudnncompat.errors import SourceError
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import Version, padded
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.source import data_of, read_bytes

# Below a prefix: Debian adds the architecture, and NVIDIA's Windows installer the CUDA version.
_INCLUDES = ("", "include", "include/*", "targets/*/include", "Library/include")
_SITES = ("lib/python*/site-packages", "lib/python*/dist-packages", "Lib/site-packages")


class Installation(NamedTuple):
    """An installed copy. `origin` is how it was found: a variable, `conda`, `pip` or `system`."""

    version: Version
    header: str
    origin: str


def installs(pack: Pack) -> list[Installation]:
    """The installed copies of a library: one for each folder and version."""
    headers = pack.install.headers
    found: dict[tuple[str, Version], Installation] = {}
    for origin, prefix in _prefixes(pack):
        for folder in _INCLUDES:
            patterns = (os.path.join(escape(prefix), folder, header) for header in headers)
            for path in (path for pattern in patterns for path in sorted(glob(pattern))):
                if version := _version_in(path, pack):
                    home = os.path.dirname(os.path.realpath(path))
                    found.setdefault(
                        (home, version), Installation(version, os.path.abspath(path), origin)
                    )
    return [*found.values()]


def _prefixes(pack: Pack) -> Iterator[tuple[str, str]]:
    for name in pack.install.variables:
        # A variable may hold a list, and on Windows may keep its quotes.
        values = os.environ.get(name, "").split(os.pathsep)
        yield from ((name, value.strip('"')) for value in values if value)
    if conda := os.environ.get("CONDA_PREFIX"):
        yield "conda", conda
    for site in _site_folders():
        for wheel in pack.install.wheels:
            yield from (
                ("pip", folder) for folder in sorted(glob(os.path.join(escape(site), wheel)))
            )
    for pattern in pack.install.prefixes:
        expanded = re.sub(r"\$(\w+)", lambda name: escape(os.environ.get(name[1], "$")), pattern)
        yield from (("system", folder) for folder in sorted(glob(expanded)))


def _site_folders() -> list[str]:
    """The tool often has an environment of its own, so the user's active ones count too."""
    roots = [os.environ.get(name, "") for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    for python in filter(None, map(shutil.which, ("python", "python3"))):
        roots += [os.path.dirname(python), os.path.dirname(os.path.dirname(python))]
    roots.append(os.path.expanduser("~/.local"))
    patterns = [os.path.join(escape(root), site) for root in roots if root for site in _SITES]
    stated = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    found = [
        *stated,
        *sys.path,
        *(folder for pattern in patterns for folder in sorted(glob(pattern))),
    ]
    return [*dict.fromkeys(filter(None, found))]


def _version_in(path: str, pack: Pack) -> Version | None:
    try:
        tree = Tree(data_of(read_bytes(path)))
    except SourceError:
        return None
    values = {}
    for define in (each for name in pack.macros for each in tree.changes.get(name, ())):
        body = [token.text for token in define.tokens[1:] if token.text != "("]
        if body and body[0].isascii() and body[0].isdecimal() and len(body[0]) < 10:
            values[define.subject] = int(body[0])
    macros = [macro for macro in pack.macros.values() if macro.name in values]
    parts = {macro.part: values[macro.name] for macro in macros}
    if 0 in parts:
        return padded(tuple(parts.get(part, 0) for part in range(pack.parts)))
    for macro in macros:
        # The newest encoding under which the number is a version that has that encoding.
        for encoding in reversed(macro.encodings) if macro.part is None else ():
            digits, rest = [], values[macro.name]
            for weight in filter(None, encoding.scale):
                digits.append(rest // weight)
                rest %= weight
            if digits and digits[0] and padded(tuple(digits)) >= encoding.start:
                return padded(tuple(digits))
    return None
