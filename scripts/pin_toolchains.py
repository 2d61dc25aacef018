"""Adds the releases that the indexes have to rules/toolchains/pins.tsv.

    python scripts/pin_toolchains.py [LIBRARY[=RELEASE]...]

It fetches each part that has no pin yet, to take its digest. A pin that exists is kept; delete its
row to make it again. It needs the `compile` extra.
"""

import argparse
import asyncio
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from email import message_from_bytes
from functools import cache
from io import BytesIO
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from rattler import Gateway, MatchSpec, RepoDataRecord

from cudnncompat.compilers.toolchains.archives import DIGEST_MARK, unpack
from cudnncompat.compilers.toolchains.catalog import Pin, libraries, read_pins, version
from cudnncompat.compilers.toolchains.download import DownloadError, Sources
from cudnncompat.compilers.toolchains.settings import conda_channel
from cudnncompat.packs.table import data_path

PINS = Path(data_path("toolchains/pins.tsv"))
SOURCES = Sources()
GATEWAY = Gateway()
# The wheels that have one library's headers. For each release, the last that has it is used.
WHEELS = {
    "cudnn": ("nvidia-cudnn-cu11", "nvidia-cudnn-cu12"),
    "nccl": ("nvidia-nccl-cu11", "nvidia-nccl-cu12"),
    "torch": ("torch",),
}
OLDEST = {"torch": "1.1", "gcc": "9"}
# The extras of the package `cuda-toolkit` that make each part, where they differ from its name.
EXTRAS = {"nvcc": ("nvcc", "nvvm"), "runtime": ("cudart", "crt", "cccl", "profiler")}
# The conda packages that have nvcc's programs before CUDA 13, when the wheels have only ptxas.
NVCC_PACKAGES = ("cuda-nvcc-tools", "cuda-crt-tools", "cuda-nvvm-tools", "cuda-nvvm-impl")
# The CCCL wheels of these releases lack libcu++, which conda's packages have.
WITHOUT_LIBCUXX = ("12.0", "12.1", "12.2")
# Newer C libraries declare functions that clash with those of older toolkits.
SYSROOT = "sysroot_linux-64 2.28.*"

# A release, a part, and its archives.
Row = tuple[str, str, tuple[str, ...]]


@cache
def wheels(project: str) -> dict[Version, str]:
    """Return the name of a wheel for Linux on x86-64 of each version, oldest first."""
    found = {}
    for link in sorted(SOURCES.links(project, []), key=lambda link: link.filename):
        if link.is_wheel and not (link.is_file or link.is_yanked):
            _, number, _, tags = parse_wheel_filename(link.filename)
            platform = next(iter(tags)).platform
            is_usable = platform == "any" or ("linux" in platform and "x86_64" in platform)
            if is_usable and not number.is_prerelease:
                found[number] = link.filename
    return dict(sorted(found.items()))


@cache
def conda_package(spec: str) -> RepoDataRecord | None:
    """Return the newest package that fits, such as "python 3.10.*"."""
    query = GATEWAY.query(
        [conda_channel()], ["linux-64", "noarch"], [MatchSpec(spec)], recursive=False
    )
    records = [record for group in asyncio.run(query) for record in group]
    return max(records, key=lambda record: (record.version, record.build_number), default=None)


def conda_archives(*records: RepoDataRecord | None) -> tuple[str, ...]:
    return tuple(f"{r.subdir}/{r.file_name}{DIGEST_MARK}{r.sha256.hex()}" for r in records if r)


def toolkit_wheels(archive: str) -> dict[str, tuple[Version, str]]:
    """Return the version and the wheel that a `cuda-toolkit` package names for each extra."""
    with zipfile.ZipFile(BytesIO(SOURCES.session.get(SOURCES.locate(archive).url).content)) as file:
        text = file.read(next(name for name in file.namelist() if name.endswith("METADATA")))
    found = {}
    for wanted in map(Requirement, message_from_bytes(text).get_all("Requires-Dist")):
        extra = str(wanted.marker).partition('extra == "')[2].partition('"')[0]
        parts = libraries()["cuda"].parts
        is_used = extra in parts or any(extra in extras for extras in EXTRAS.values())
        if is_used and extra.replace("cudart", "runtime") in wanted.name:
            # If the index lacks the named version, the one before it stands in.
            named = max(Version(one.version.removesuffix(".*")) for one in wanted.specifier)
            pairs = wheels(wanted.name).items()
            fitting = [pair for pair in pairs if pair[0] in wanted.specifier]
            if fitting := fitting or [pair for pair in pairs if pair[0] < named]:
                found[extra] = fitting[-1]
    return found


def cuda_rows() -> Iterator[Row]:
    """Of each release, take the newest update that has an nvcc, or else the newest."""
    updates: dict[str, list[str]] = {}
    for number, archive in wheels("cuda-toolkit").items():
        updates.setdefault(f"{number.major}.{number.minor}", []).insert(0, archive)
    for release, archives in updates.items():
        chosen, nvcc = toolkit_wheels(archives[0]), ()
        for found in map(toolkit_wheels, archives if "nvvm" not in chosen else ()):
            exact = found["nvcc"][0].base_version
            if conda_package(f"{NVCC_PACKAGES[0]} =={exact}"):
                records = (conda_package(f"{name} =={exact}") for name in NVCC_PACKAGES)
                chosen, nvcc = found, conda_archives(*records)
                break
        if "nvvm" not in chosen:
            # Before CUDA 13, the compiler's own headers are in the wheel of nvcc.
            chosen["crt"] = chosen.pop("nvcc")
        if release in WITHOUT_LIBCUXX:
            number = chosen["cccl"][0]
            record = conda_package(f"cuda-cccl_linux-64 =={number.base_version}")
            chosen["cccl"] = number, conda_archives(record)[0]
        for part in libraries()["cuda"].parts:
            names = tuple(chosen[e][1] for e in EXTRAS.get(part, (part,)) if e in chosen)
            if names := names or (nvcc if part == "nvcc" else ()):
                yield release, part, names


def gcc_rows() -> Iterator[Row]:
    sysroot = conda_package(SYSROOT)
    kernel = conda_package(next(spec for spec in sysroot.depends if spec.startswith("kernel")))
    major = int(OLDEST["gcc"])
    while gxx := conda_package(f"gxx_impl_linux-64 {major}.*"):
        needed = [spec for spec in gxx.depends if spec.startswith(("gcc_impl", "libstdcxx-devel"))]
        yield (
            str(major),
            "compiler",
            conda_archives(gxx, *map(conda_package, needed), sysroot, kernel),
        )
        major += 1


def rows(library: str) -> Iterator[Row]:
    if library == "cuda":
        yield from cuda_rows()
    elif library == "gcc":
        yield from gcc_rows()
    elif library == "python":
        yield "3.10", "headers", conda_archives(conda_package("python 3.10.* *_cpython"))
    else:
        newest = {
            f"{number.major}.{number.minor}": archive
            for project in WHEELS[library]
            for number, archive in wheels(project).items()
        }
        for release, archive in newest.items():
            if version(release) >= version(OLDEST.get(library, "0")):
                yield release, "headers", (archive,)


def pin(name: str, row: Row) -> Pin | None:
    release, part, archives = row
    library, counts = libraries()[name], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "files"
        try:
            digest = unpack(SOURCES, library, library.parts[part], archives, folder, counts.append)
        except DownloadError as error:
            print(f"{name} {release} {part}: {error}", file=sys.stderr)
            return None
        if not any(folder.iterdir()):
            print(f"{name} {release} {part}: has none of the part's files", file=sys.stderr)
            return None
    return Pin(name, release, part, sum(counts), archives, digest)


def write(pins: list[Pin]) -> None:
    pins.sort(key=lambda pin: (pin.library, version(pin.release), pin.part))
    lines = ["\t".join(map(str, pin._replace(archives=" ".join(pin.archives)))) for pin in pins]
    heading = PINS.read_text().partition("\n")[0]
    PINS.write_text("\n".join([heading, *lines, ""]), newline="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("only", nargs="*", help="a library, or one release such as cuda=13.0")
    wanted = parser.parse_args().only or list(libraries())
    pins, failed = read_pins(str(PINS)), False
    known = {pin[:3] for pin in pins}
    for name in dict.fromkeys(word.partition("=")[0] for word in wanted):
        for row in rows(name):
            if (name, *row[:2]) in known or {name, f"{name}={row[0]}"}.isdisjoint(wanted):
                continue
            if made := pin(name, row):
                print(*made[:4], flush=True)
                pins.append(made)
                write(pins)
            failed |= made is None
    return int(failed)


if __name__ == "__main__":
    # py-rattler's threads can crash Python while it shuts down.
    os._exit(main())
