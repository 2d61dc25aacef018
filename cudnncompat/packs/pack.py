"""The records that hold what is known about one library.

`docs/reference/packs.md` describes its file.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.packs.table import Table
from cudnncompat.packs.version_set import END, FIRST, PART_LIMIT, Version

# A flag with one of these words denies the library, or only wishes for it.
_NOT_PRESENT = frozenset(
    ("NO", "NOT", "NON", "DONT", "NEVER", "CANT", "CANNOT", "DISABLE", "DISABLED", "WITHOUT")
) | {"TRY", "MAYBE", "MAY", "MIGHT", "WANT", "WANTS", "PREFER", "OPTIONAL", "OPTIONALLY", "REQUEST"}


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether a name fits any glob. Most never need the regex that `fnmatch` would compile."""
    for pattern in patterns:
        tail = pattern.removeprefix("*")
        if "*" in tail or "[" in tail or "?" in tail:
            if fnmatchcase(name, pattern):
                return True
        elif name == pattern or (tail != pattern and name.endswith(tail)):
            return True
    return False


def is_flag(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether a macro is one of some build flags.

    `*USE_CUDNN` fits `MXNET_USE_CUDNN`, but neither `DONT_USE_CUDNN` nor `REFUSE_CUDNN`.
    """
    for pattern in patterns:
        if matches(name, (pattern,)):
            prefix = name.removesuffix(pattern[1:]) if pattern.count("*") == 1 else ""
            if pattern[0] != "*" or not prefix:
                return True
            if prefix[-1] == "_" and _NOT_PRESENT.isdisjoint(prefix.upper().split("_")):
                return True
    return False


def stem(pattern: str) -> str:
    """What every name that fits a glob starts with."""
    return re.split(r"[*?\[]", pattern)[0]


class Encoding(NamedTuple):
    """A macro's value from version `start` on: the parts weighted by `scale`, or else `body`."""

    start: Version
    scale: tuple[int, ...]
    body: str


class Macro(NamedTuple):
    """A version macro. It does not exist before its first encoding starts."""

    name: str
    encodings: tuple[Encoding, ...]
    parameters: tuple[str, ...]

    @property
    def since(self) -> Version:
        return self.encodings[0].start

    @property
    def part(self) -> int | None:
        """0, 1 or 2 if the macro is just the major, the minor or the patch number."""
        scale = self.encodings[-1].scale
        return scale.index(1) if sum(scale) == 1 else None

    def encoding(self, version: Version) -> Encoding | None:
        return next((used for used in reversed(self.encodings) if used.start <= version), None)

    def value(self, version: Version) -> int:
        encoding = self.encoding(version)
        return sum(map(int.__mul__, encoding.scale, version)) if encoding else 0


class Family(NamedTuple):
    """Version macros that are defined together, by the same headers or the same compiler.

    The `sole_` fields count once the configuration names `compiler_name` as the only compiler.
    """

    name: str
    macros: tuple[Macro, ...]
    headers: tuple[str, ...] = ()
    included_by: tuple[str, ...] = ()
    not_included_by: tuple[str, ...] = ()
    sometimes_included_by: tuple[str, ...] = ()
    included_since: tuple[tuple[str, Version], ...] = ()
    folders: tuple[str, ...] = ()
    implicit_in: tuple[str, ...] = ()
    implicit_flags: tuple[str, ...] = ()
    not_implicit_with: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    shown_by: tuple[str, ...] = ()
    api: tuple[str, ...] = ()
    compiler: bool = False
    compiler_name: str = ""
    sole_shown_by: tuple[str, ...] = ()
    sole_implicit_in: tuple[str, ...] = ()
    device: bool = False
    respell: bool = True


class Port(NamedTuple):
    """Another platform that code is translated to, where the library's macros mean anything.

    `owner` is the pack that describes it. Users list its files under `key` in that pack's table.
    """

    title: str
    owner: str
    flags: tuple[str, ...] = ()
    compiler_flags: tuple[str, ...] = ()
    compiled: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()
    never_with: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.title.lower()


class Install(NamedTuple):
    """Where `doctor` looks for an installed library, and how it knows one in a binary."""

    headers: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()


class Switches(NamedTuple):
    """Globs for the options and environment variables that turn a library off at run time."""

    names: tuple[str, ...] = ()
    environment: tuple[str, ...] = ()


class Mentions(NamedTuple):
    """How prose, package names and settings spell a library's versions."""

    names: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    near: tuple[str, ...] = ()


class CMakeVariable(NamedTuple):
    """A CMake variable that holds the dotted version, or with `part` one of its numbers.

    `find_package(package)` sets it, or enabling `language` does. With `compiler_id`, it holds
    this library's version only if that is the language's compiler.
    """

    name: str
    part: int | None = None
    package: str = ""
    language: str = ""
    compiler_id: str = ""


class CMake(NamedTuple):
    """A library's names in `find_package`, and the variables that hold its version."""

    packages: tuple[str, ...] = ()
    variables: tuple[CMakeVariable, ...] = ()


class BuildSigns(NamedTuple):
    """What to look for in a project's build, as regular expressions over lower-case text.

    `port` shows a build for the port, and `translators` rewrite sources for it. `compiler` shows
    the library's own compiler, and `other_compilers` any other. `capable_compilers` can take the
    library's sources, if a script hands them over. `macros` fit the name of a macro in which a
    build may pass the version. `run_time` shows a program that compiles sources as it runs.
    """

    port: tuple[str, ...] = ()
    translators: tuple[str, ...] = ()
    compiler: tuple[str, ...] = ()
    other_compilers: tuple[str, ...] = ()
    run_time: tuple[str, ...] = ()
    capable_compilers: tuple[str, ...] = ()
    # Plain words at the top of each of the library's headers.
    notices: tuple[str, ...] = ()
    macros: tuple[str, ...] = ()

    def names_translator(self, word: str) -> bool:
        return any(re.search(pattern, word.lower()) for pattern in self.translators)

    def suggests_version(self, macro: str) -> bool:
        return any(re.search(pattern, macro.lower()) for pattern in self.macros)


class Follows(NamedTuple):
    """How another library's version bounds this one's, as a toolkit's bounds its cuBLAS.

    Both tables pair a version of `library` with one of this library. From a `floors` row on,
    this one is at least that; before a `ceilings` row, it is older than that.
    """

    library: str
    floors: tuple[tuple[Version, Version], ...]
    ceilings: tuple[tuple[Version, Version], ...]
    copies: tuple[str, ...] = ()
    if_required: bool = False
    same_presence: bool = False


class Era(NamedTuple):
    """Versions from `start` to before `stop`, in which no macro changes its encoding."""

    start: Version
    stop: Version
    largest: Version


@dataclass(eq=False, repr=False, kw_only=True)
class Pack:
    """One library. `table` is its file as read, for the path and the `[runtime]` table.

    `version_names` has the first and last version that each alias stands for.
    """

    name: str
    title: str
    parts: int
    releases: tuple[Version, ...]
    families: tuple[Family, ...]
    port: Port | None
    follows: Follows | None
    prefixes: tuple[str, ...]
    compact: bool
    spellings: tuple[tuple[str, str], ...]
    examples: tuple[str, ...]
    sequential: bool
    runs_on_newer: bool
    version_names: Mapping[str, tuple[Version, Version]]
    hidden_macros: Mapping[str, str]
    api_table: str
    api_changes: str
    install: Install
    switches: Switches
    mentions: Mentions
    cmake: CMake
    build_signs: BuildSigns
    # For each option, such as "sm_90a" or "c++20", the versions whose compiler takes it.
    accepted: dict[str, str]
    table: Table

    @cached_property
    def macros(self) -> dict[str, Macro]:
        return {macro.name: macro for family in self.families for macro in family.macros}

    @cached_property
    def eras(self) -> tuple[Era, ...]:
        """Each part is bounded by the room that the encodings leave it, and by nothing else."""
        starts = {used.start for macro in self.macros.values() for used in macro.encodings}
        eras = []
        for start, stop in pairwise([*sorted({FIRST, *starts}), END]):
            largest = [PART_LIMIT - 1 if part < self.parts else 0 for part in range(3)]
            for macro in self.macros.values():
                encoding = macro.encoding(start)
                scale = encoding.scale[: self.parts] if encoding else ()
                for part, (above, weight) in enumerate(pairwise(scale), 1):
                    if above and weight:
                        largest[part] = min(largest[part], (above - 1) // weight)
            eras.append(Era(start, stop, (largest[0], largest[1], largest[2])))
        return tuple(eras)

    def decode(self, number: int) -> Version | None:
        """The release for which one of the macros has this value."""
        for release in self.releases:
            for macro in self.macros.values():
                if macro.part is None and (low := macro.value(release)):
                    step = macro.value((release[0], release[1] + 1, 0)) - low
                    patch = number - low
                    if patch == 0 or (self.parts == 3 and 0 < patch < min(step, 100)):
                        return release[0], release[1], patch
        return None
