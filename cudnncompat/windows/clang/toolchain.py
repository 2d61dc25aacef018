"""Finds libclang's headers and those of each system, and says how to parse as either."""

import json
import os
import shutil
from glob import escape, glob
from importlib.util import find_spec

from cudnncompat.errors import UsageError
from cudnncompat.packs.loader import builtin as builtin_pack
from cudnncompat.packs.table import data_path
from cudnncompat.windows.compilers import table

INSTALL = "pip install 'cudnncompat[clang]'"
_COMMON = ("-nostdinc", "-nostdinc++", "-ferror-limit=0", "-fno-spell-checking", "-Wno-everything")
_CUDA = ("-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib")
_MSVC = ("--target=x86_64-pc-windows-msvc", "-fms-extensions", "-fms-compatibility")
# What mingw-w64's headers, and libc++ on top of them, need in order to pass for MSVC's.
_MINGW = ("-fgnuc-version=12", "-D_UCRT", "-D__MINGW32__", "-D__MINGW64__", "-D_LIBCPP_MSVCRT_LIKE")
_GLIBC = ("x86-linux-gnu", "generic-glibc", "x86-linux-any", "any-linux-any")
# A file that marks each include folder of Microsoft's: the compiler's, then the SDK's three.
_MICROSOFT = ("vcruntime.h", "corecrt.h", "windows.h", "sdkddkver.h")


def _package(name: str, *inside: str) -> str:
    spec = find_spec(name)
    folders = (spec.submodule_search_locations or []) if spec else []
    for folder in folders:
        if os.path.isdir(path := os.path.join(folder, *inside)):
            return path
    other = f", after removing the other package that provides '{name}'" if folders else ""
    raise UsageError(f"--clang needs libclang and the Windows headers; run: {INSTALL}{other}")


def _system(*folders: str) -> list[str]:
    return [word for folder in folders for word in ("-isystem", folder)]


def cuda_folders() -> list[str]:
    """The include folders of a CUDA toolkit, or else those of NVIDIA's wheels."""
    toolkit = table("clang")["toolkit"]
    compiler = shutil.which(toolkit["compiler"])
    homes = [os.environ.get(name) for name in builtin_pack(toolkit["pack"]).install.variables]
    homes.append(compiler and os.path.dirname(os.path.dirname(os.path.realpath(compiler))))
    homes += toolkit["homes"]
    patterns = [
        [
            os.path.join(escape(home), "include"),
            os.path.join(escape(home), "targets", "*", "include"),
        ]
        for home in homes
        if home
    ]
    spec = find_spec(toolkit["package"])
    wheels = (spec and spec.submodule_search_locations) or ()
    patterns.append([os.path.join(escape(folder), "*", "include") for folder in wheels])
    for group in patterns:
        folders = [folder for pattern in group for folder in sorted(glob(pattern))]
        # /usr/include would put Linux's headers in place of those that Windows lacks.
        folders = [folder for folder in folders if folder != "/usr/include"]
        if all(any(os.path.isfile(f"{f}/{name}") for f in folders) for name in toolkit["headers"]):
            inner = (os.path.join(f, name) for f in folders for name in toolkit["subfolders"])
            return [*folders, *filter(os.path.isdir, inner)]
    return []


class Toolchain:
    """The headers of both systems, which are in `folders`, and the flags to parse with them.

    `scratch` is an empty folder that lasts as long as the parses.
    """

    def __init__(self, sdk: str | os.PathLike[str] | None, scratch: str) -> None:
        library = _package("clang", "native", "libcxx")
        builtin = _package("clang", "native", "resource", "include")
        systems = _package("ziglang", "lib", "libc", "include")
        self._cuda = cuda_folders()
        self._wrappers = os.path.join(builtin, "cuda_wrappers")
        self._own = data_path("windows/include")
        glibc = (os.path.join(systems, name) for name in _GLIBC)
        self._linux = ["--target=x86_64-linux-gnu", "-D__GLIBC_MINOR__=35", "-D_GNU_SOURCE"]
        self._linux += _system(library, builtin, *glibc)
        folders = (
            _sdk_folders(os.fspath(sdk)) if sdk else [os.path.join(systems, "any-windows-any")]
        )
        self._is_mingw = len(folders) == 1
        if self._is_mingw:
            self._windows = [*_MINGW, *_system(self._own, library, builtin, *folders)]
            folders = [self._own, *folders]
        else:
            mismatch = "-D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH"
            self._windows = [mismatch, *_system(builtin, *folders)]
        self._windows += ["-ivfsoverlay", _ignoring_case(folders, scratch)]
        self.folders = [library, builtin, systems, self._own, *self._cuda, *folders]

    def _language(self, cuda: bool) -> list[str]:
        """These go first, since clang's CUDA wrappers stand in front of the standard library."""
        after = [*self._cuda, os.path.join(self._own, "fallback")] if self._cuda else []
        common = [*_COMMON, *(f"-idirafter{folder}" for folder in after)]
        if not cuda:
            return [*common, "-x", "c++"]
        setup = table("clang")["with-toolkit" if self._cuda else "without-toolkit"]
        macros = [f"-D{name}" for name in setup["macros"]]
        wrappers = _system(self._wrappers) if self._cuda else []
        return [*common, *_CUDA, *macros, *wrappers, "-include", f"{self._own}/{setup['prelude']}"]

    def linux(self, standard: int, cuda: bool) -> list[str]:
        return [*self._language(cuda), *self._linux, f"-std=gnu++{standard:02}"]

    def windows(self, standard: int, cuda: bool, version: str, late: bool) -> list[str]:
        probes = ["-include", os.path.join(self._own, "math_probes.h")] if self._is_mingw else []
        return [
            *(() if self._cuda else probes),
            *self._language(cuda),
            *(probes if self._cuda else ()),
            *(*_MSVC, f"-fms-compatibility-version={version}", *self._windows),
            # MSVC has no mode older than C++14.
            f"-std=c++{max(standard, 14)}",
            f"-f{'' if late else 'no-'}delayed-template-parsing",
            *("-Wdeprecated-declarations", "-Wc++11-narrowing", "-Wno-error=c++11-narrowing"),
        ]


def _sdk_folders(top: str) -> list[str]:
    """The one folder of mingw-w64, or the four of Visual Studio and the Windows SDK."""
    if not os.path.isdir(top):
        raise UsageError(f"--windows-sdk {top}: no such folder")
    found: dict[str, str] = {}
    for folder, subfolders, files in os.walk(os.path.abspath(top)):
        names = {name.lower() for name in files}
        if {"_mingw.h", "windows.h"} <= names:
            return [folder]
        # In this order the newest of several versions comes last, and wins.
        subfolders.sort()
        found.update(dict.fromkeys(names.intersection(_MICROSOFT), folder))
    if missing := [name for name in _MICROSOFT if name not in found]:
        raise UsageError(
            f"--windows-sdk {top}: {missing[0]} is nowhere under it; name a folder that holds the "
            "headers of both Visual Studio and the Windows SDK, or those of mingw-w64"
        )
    return [found[name] for name in _MICROSOFT]


def _ignoring_case(folders: list[str], scratch: str) -> str:
    """A map through which `<Windows.h>` finds `windows.h`, as it would on Windows."""
    files = [
        {"type": "file", "name": path, "external-contents": path}
        for top in dict.fromkeys(folders)
        for folder, _, names in os.walk(top)
        for path in (os.path.join(folder, name) for name in names)
    ]
    overlay = os.path.join(scratch, "headers.json")
    with open(overlay, "w", encoding="utf-8") as file:
        json.dump({"version": 0, "case-sensitive": "false", "roots": files}, file)
    return overlay
