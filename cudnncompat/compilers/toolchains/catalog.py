"""What can be fetched: the libraries in `rules/toolchains/`, and the pins of their releases.

Only these built-in files are read, so a project's own packs cannot name a download.
"""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from cudnncompat.compilers.toolchains.toolchain import Extension
from cudnncompat.packs.pack import matches
from cudnncompat.packs.table import Table, data_path
from cudnncompat.packs.version_set import Version, padded

# The library that has nvcc, and the one that has the host compiler.
TOOLKIT = "cuda"
HOST = "gcc"


class Part(NamedTuple):
    """A piece of a library that is fetched alone, such as the toolkit's cuBLAS headers.

    A project needs it if it includes one of `headers`. `files` are what is kept of the archives.
    """

    headers: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    program: str = ""
    always: bool = False


_HEADERS = Part(files=("include/*",))


class Pin(NamedTuple):
    """One part of one release: its archives, the size of the download, and the files' digest."""

    library: str
    release: str
    part: str
    size: int
    archives: tuple[str, ...]
    digest: str


class Library(NamedTuple):
    """One file of `rules/toolchains/`. `releases` has the pins of each, oldest first."""

    name: str
    title: str
    licence: str
    usual: str
    strip: int
    include_dirs: tuple[str, ...]
    parts: Mapping[str, Part]
    brings: Mapping[str, tuple[str, ...]]
    floors: Mapping[str, str]
    extension: Table
    releases: Mapping[str, Mapping[str, Pin]]

    @property
    def compiler(self) -> str:
        """The name of the part that has a program, if there is one."""
        return next((name for name, part in self.parts.items() if part.program), "")

    def parts_for(self, headers: Iterable[str]) -> list[str]:
        """Return the names of the parts that have any of `headers`."""
        names = list(headers)
        return [
            name
            for name, part in self.parts.items()
            if any(matches(header, part.headers) for header in names)
        ]

    def floor_with(self, toolkit: str) -> str:
        """Return the oldest release that goes with a release of the toolkit."""
        reached = [own for at, own in self.floors.items() if version(at) <= version(toolkit)]
        return reached[-1] if reached else "0"

    def extension_at(self, release: str) -> Extension | None:
        """Return what the library's build helper adds in a release."""
        headers = tuple(header for part in self.parts.values() for header in part.headers)
        extension = Extension(headers)
        for since in self.extension.values:
            if version(since) <= version(release):
                extension = extension._replace(**self.extension.table(since).fields(Extension))
        return extension if self.extension.values else None


def version(release: str) -> Version:
    return padded(tuple(map(int, release.split("."))))


@cache
def libraries() -> dict[str, Library]:
    """Return the built-in libraries by name, with the toolkit first."""
    folder = data_path("toolchains")
    pins = sorted(read_pins(f"{folder}/pins.tsv"), key=lambda pin: version(pin.release))
    names = [name.removesuffix(".toml") for name in os.listdir(folder) if name.endswith(".toml")]
    return {
        name: _library(name, Table.read(f"{folder}/{name}.toml"), pins)
        for name in sorted(names, key=lambda name: (name != TOOLKIT, name == HOST, name))
    }


def read_pins(path: str) -> list[Pin]:
    with open(path, encoding="utf-8") as stream:
        _, *rows = (line.rstrip("\n").split("\t") for line in stream)
    return [
        Pin(library, release, part, int(size), tuple(archives.split()), digest)
        for library, release, part, size, archives, digest in rows
    ]


def _library(name: str, table: Table, pins: Iterable[Pin]) -> Library:
    releases: dict[str, dict[str, Pin]] = {}
    for pin in pins:
        if pin.library == name:
            releases.setdefault(pin.release, {})[pin.part] = pin
    parts, brings = table.table("parts"), table.table("brings")
    return Library(
        name,
        table.need("title", str),
        table.need("licence", str),
        table.get("usual", str, next(reversed(releases), "")),
        table.get("strip", int, 0),
        tuple(table.get("include-dirs", list, ["include"])),
        {key: _HEADERS._replace(**parts.table(key).fields(Part)) for key in parts.values},
        {key: brings.strings(key) for key in brings.values},
        table.table("floors").table(TOOLKIT).texts(),
        table.table("extension"),
        releases,
    )
