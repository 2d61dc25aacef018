"""The fetched parts in the user's cache: `LIBRARY-RELEASE/PART-DIGEST/`, each whole or absent."""

import os
import shutil
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.compilers.toolchains.catalog import Pin, libraries, version
from cudnncompat.compilers.toolchains.toolchain import ToolchainError
from cudnncompat.errors import os_cause
from cudnncompat.packs.version_set import parse_version
from cudnncompat.project.cache import default_folder

if TYPE_CHECKING:
    from cudnncompat.compilers.toolchains.download import Sources

VARIABLE = "CUDNNCOMPAT_TOOLCHAINS_DIR"


class Stored(NamedTuple):
    """One release in the cache."""

    library: str
    release: str
    path: Path

    @property
    def parts(self) -> list[str]:
        return sorted({path.name.partition("-")[0] for path in self.path.glob("[!.]*-*")})

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.path.rglob("*") if path.is_file())


def folder() -> Path:
    return Path(os.environ.get(VARIABLE) or f"{default_folder()}/toolchains").resolve()


def path_of(pin: Pin) -> Path:
    return folder() / f"{pin.library}-{pin.release}" / f"{pin.part}-{pin.digest[:12]}"


def stored() -> list[Stored]:
    found = [
        Stored(name, release, path)
        for name in libraries()
        for path in folder().glob(f"{name}-*")
        if parse_version(release := path.name.removeprefix(f"{name}-")) and path.is_dir()
    ]
    return sorted(found, key=lambda one: (one.library, version(one.release)))


def remove(release: Stored) -> None:
    """Delete a release. Each part is hidden first, so that a kill leaves no part with gaps."""
    for path in list(release.path.glob("[!.]*-*")):
        path.rename(path.with_name(f".{path.name}.{os.getpid()}"))
    shutil.rmtree(release.path)


def megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB" if size >= 10**7 else f"{max(size / 1e6, 0.1):.1f} MB"


def fetch(pins: Iterable[Pin]) -> None:
    """Download the parts that the cache lacks, and tell of it on standard error."""
    for pin in pins:
        if path_of(pin).is_dir():
            continue
        title = f"{libraries()[pin.library].title} {pin.release} {pin.part}"
        try:
            _fetch(pin, title)
        except ImportError as error:
            raise ToolchainError(
                f"fetching {title} needs the package {error.name}; install cudnncompat again with "
                "its `compile` extra, as in: pip install '.[compile]'"
            ) from None
        except OSError as error:
            raise ToolchainError(
                f"{folder()}: cannot store {title}: {os_cause(error)}; `cudnncompat toolchains "
                f"remove` makes room, and {VARIABLE} names another folder"
            ) from None


def _fetch(pin: Pin, title: str) -> None:
    from filelock import FileLock, Timeout
    from tqdm import tqdm

    from cudnncompat.compilers.toolchains.archives import unpack
    from cudnncompat.compilers.toolchains.download import DownloadError

    library, target = libraries()[pin.library], path_of(pin)
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(folder() / f".{target.parent.name}-{pin.part}.lock")
    try:
        held = lock.acquire(timeout=2)
    except Timeout:
        print(f"Waiting for another run, which is fetching {title}", file=sys.stderr)
        held = lock.acquire()
    with held:
        if target.is_dir():
            return
        if not (said := folder() / f".{library.name}.licence").exists():
            print(f"note: {library.title} comes under {library.licence}", file=sys.stderr)
            said.touch()
        if not sys.stderr.isatty():
            print(f"Fetching {title} ({megabytes(pin.size)})", file=sys.stderr)
        # The lock shows that whatever is here was left by a run that was killed.
        work = target.with_name(f".{pin.part}.partial")
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True)
        try:
            with tqdm(desc=title, total=pin.size, unit="B", unit_scale=True, disable=None) as bar:
                part, files = library.parts[pin.part], work / "files"
                if unpack(_sources(), library, part, pin.archives, files, bar.update) != pin.digest:
                    raise DownloadError("the files do not have the pinned digest")
            files.rename(target)
        except DownloadError as error:
            raise ToolchainError(
                f"cannot fetch {title}: {error}. Nothing of it was kept; check the network and "
                "the settings of pip and conda, and run again"
            ) from None
        finally:
            shutil.rmtree(work, ignore_errors=True)


@cache
def _sources() -> "Sources":
    from cudnncompat.compilers.toolchains.download import Sources

    return Sources()
