"""The record of one toolchain that is ready to run."""

from collections.abc import Iterable
from typing import NamedTuple

from cudnncompat.errors import UsageError
from cudnncompat.packs.pack import matches


class ToolchainError(UsageError):
    """A toolchain cannot be had. The message is whole, and says what to do about it."""


class Extension(NamedTuple):
    """What a library's own build helper adds for a unit that includes one of `headers`.

    Both compilers get `flags`. `standard`, such as "c++17", holds unless the project names one.
    """

    headers: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    nvcc_flags: tuple[str, ...] = ()
    standard: str = ""


class Toolchain(NamedTuple):
    """One nvcc, one host compiler, and one release's headers for each library.

    `label` is for readers, as "CUDA 12.0, cuDNN 8.9", and `versions` pairs each pack's name with
    its release. `nvcc` is empty if the project needs none. `folders` hold all of the toolchain's
    files, and `identity` changes whenever one of those does.
    """

    label: str
    versions: tuple[tuple[str, str], ...]
    nvcc: str
    host: str
    include_dirs: tuple[str, ...] = ()
    extensions: tuple[Extension, ...] = ()
    folders: tuple[str, ...] = ()
    identity: str = ""

    def extensions_for(self, headers: Iterable[str]) -> list[Extension]:
        """Return the extensions for a unit that includes `headers`, directly or not."""
        names = list(headers)
        return [one for one in self.extensions if any(matches(n, one.headers) for n in names)]
