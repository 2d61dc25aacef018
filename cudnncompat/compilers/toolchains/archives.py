"""Copies one part's files out of wheels and conda packages, and takes their digest."""

import hashlib
import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from rattler.package_streaming import extract

from cudnncompat.compilers.toolchains.catalog import Library, Part
from cudnncompat.compilers.toolchains.download import DownloadError, RemoteFile, Sources
from cudnncompat.packs.pack import matches

# Files that are closer together than this in a wheel come in one request.
_GAP = 2**20
_MOST_BYTES = 2**31
# Conda keeps a toolkit's include folder under this one.
_CONDA_TARGET = "targets/x86_64-linux/"
# A conda package's name ends with this and its SHA-256.
DIGEST_MARK = "#"


def unpack(
    sources: Sources,
    library: Library,
    part: Part,
    archives: Iterable[str],
    folder: Path,
    progress: Callable[[int], Any],
) -> str:
    """Write a part's files to `folder`, and return their digest. Only plain files are written."""
    folder.mkdir()
    digests = {}
    for archive in archives:
        name, _, digest = archive.partition(DIGEST_MARK)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            path = Path(scratch, PurePosixPath(name).name)
            with path.open("w+b") as spool:
                remote = RemoteFile(sources, sources.locate(name), spool, progress)
                try:
                    if name.endswith(".whl"):
                        remote.copy_tail()
                        files = _wheel_files(remote, library.strip, part)
                    else:
                        remote.copy_whole()
                        files = _conda_files(path, digest, part)
                    for inside, stream in files:
                        digests[inside] = _write(folder, inside, stream)
                except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
                    raise DownloadError(f"{name} is damaged: {error}") from None
    listing = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests))
    return hashlib.sha256(listing.encode()).hexdigest()


def _wheel_files(remote: RemoteFile, strip: int, part: Part) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(remote) as wheel:
        members = sorted(wheel.infolist(), key=lambda member: member.header_offset)
        stops = [member.header_offset for member in members[1:]] + [wheel.start_dir]
        wanted = [
            (member, inside, stop)
            for member, stop in zip(members, stops, strict=False)
            if matches(inside := member.filename.split("/", strip)[-1], part.files)
            and not inside.endswith(("/", ".py"))
        ]
        if sum(member.file_size for member, _, _ in wanted) > _MOST_BYTES:
            raise zipfile.BadZipFile("its files are far too large")
        spans: list[list[int]] = []
        for member, _, stop in wanted:
            if not spans or member.header_offset - spans[-1][1] > _GAP:
                spans.append([member.header_offset, stop])
            spans[-1][1] = stop
        for start, stop in spans:
            remote.copy(start, stop)
        for member, inside, _ in wanted:
            with wheel.open(member) as stream:
                yield inside, stream


def _conda_files(path: Path, digest: str, part: Part) -> Iterator[tuple[str, IO[bytes]]]:
    """A conda package may have links, so only the very archive that was pinned is opened."""
    with path.open("rb") as archive:
        if hashlib.file_digest(archive, "sha256").hexdigest() != digest:
            raise DownloadError(f"{path.name} does not have the pinned digest")
    root = path.with_name("files")
    try:
        extract(path, root)
    except Exception as error:  # py-rattler has no common class for its errors.
        raise DownloadError(f"{path.name} could not be unpacked: {error}") from None
    for file in root.rglob("*"):
        inside = file.relative_to(root).as_posix().removeprefix(_CONDA_TARGET)
        if matches(inside, part.files) and file.is_file() and file.resolve().is_relative_to(root):
            with file.open("rb") as stream:
                yield inside, stream


def _write(folder: Path, inside: str, stream: IO[bytes]) -> str:
    """Write one file, and return its digest."""
    steps = inside.replace("\\", "/").split("/")
    if "" in steps or ".." in steps or ":" in inside:
        raise zipfile.BadZipFile(f"it names a file outside its folder, {inside}")
    path, digest = f"{folder}/{inside}", hashlib.sha256()
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as target:
        while chunk := stream.read(2**20):
            target.write(chunk)
            digest.update(chunk)
    if "bin" in steps or "libexec" in steps:
        os.chmod(path, 0o755)
    return digest.hexdigest()
