"""Works out how to compile a unit: from its compile command, its build files or its includes."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from cudnncompat.build import options
from cudnncompat.build.configuration import Configuration, Flags, version_variables
from cudnncompat.build.model import build_of
from cudnncompat.build.system import Certainty
from cudnncompat.compilers import flags, folders
from cudnncompat.compilers.confinement import SYSTEM_FOLDERS
from cudnncompat.compilers.toolchains.catalog import TOOLKIT, libraries
from cudnncompat.compilers.toolchains.toolchain import Toolchain
from cudnncompat.memo import memoized
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import extension, inside, is_unit, parent
from cudnncompat.project.project import Project

# Where the headers that a build generates are put. It exists only in the mirror.
_BUILD_FOLDER = ".cudnncompat-build"
# All toolchains must read the same device code, and each nvcc has another default. These are the
# oldest architecture that all of them know, and the one to take if the project names none.
_OLDEST_ARCHITECTURE, _USUAL_ARCHITECTURE = 75, 80
# Many builds pass these in ways that are hard to follow, and they refuse no code that is without.
_LENIENT = ("--extended-lambda", "--expt-relaxed-constexpr")
_USUAL_STANDARD, _NEWEST_FOR_NVCC = 17, 20
_LANGUAGES = {".c": "C", ".cu": "CUDA", ".hip": "HIP"}
_NO_FLAGS = Flags("", [], [], [], {}, None, [], [], Certainty.GUESSED)


class Job(NamedTuple):
    """One unit, with flags that have passed the allow-list.

    `language` is "C", "CXX" or "CUDA". `paths` pairs flags such as `-I` with their values. `flags`
    are for the host compiler, and `nvcc_flags` is None if the unit does not go through nvcc.
    """

    unit: str
    language: str
    paths: tuple[tuple[str, str], ...]
    flags: tuple[str, ...]
    nvcc_flags: tuple[str, ...] | None


class Jobs:
    """The units of one project, and their jobs."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._settings = settings
        self._build = build_of(project)

    @memoized
    def is_compiled(self, path: str) -> bool:
        """Whether a build for NVIDIA's GPUs on Linux may give this file to a compiler."""
        project = self._project
        is_there = path in project.overlay or os.path.isfile(path)
        if not (is_unit(path) and is_there and path in project.graph.includes):
            return False
        if self._settings.excludes(path, project.root):
            return False
        if self._build.compilations(path):
            return self._flags(path, ()) is not None and self._language(path) != "HIP"
        return not project.graph.includers[path] and self._language(path) != "HIP"

    def stated(self, unit: str) -> Flags:
        """Return what the build says of a unit when no version is given. It may be nothing."""
        return self._flags(unit, ()) or _NO_FLAGS

    @memoized
    def needs_nvcc(self, unit: str) -> bool:
        """Whether nvcc gets a unit. Even for a host file it sets macros that Thrust acts on."""
        stated = self.stated(unit)
        if self._language(unit) == "CUDA" or flags.are_for_nvcc(stated.options):
            return True
        if self._build.cmake.compilations(unit, guesses=False):
            # No other compiler finds the toolkit's headers, if the build names nothing outside.
            root = inside(self._project.root)
            outside = (
                folder for folder in stated.include_dirs if not inside(folder).startswith(root)
            )
            is_bare = not (stated.libraries or stated.unknown or any(outside))
            is_sure = is_bare and stated.certainty == Certainty.READ
            return is_sure and bool(libraries()[TOOLKIT].parts_for(self.headers(unit)))
        # No rule is seen to match the source, so follow the makefile's habit.
        is_for_gpu = not stated.options and ".cuh" in map(extension, self.files(unit))
        return is_for_gpu and any(
            flags.are_for_nvcc(item.text for item in use.target.flags)
            for use in self._build.system("make").records.uses
            if use.target and extension(use.source.text) == extension(unit)
        )

    @memoized
    def files(self, unit: str) -> list[str]:
        """Return the project's files that a unit may read."""
        graph = self._project.graph
        forced = (path for path in self.stated(unit).forced_includes if path in graph.includes)
        return sorted(graph.brought_in([unit, *forced]))

    @memoized
    def headers(self, unit: str) -> frozenset[str]:
        """Return the names in all the includes that a unit may read."""
        spellings = self._project.graph.spellings
        return frozenset(name[1:] for path in self.files(unit) for name in spellings[path])

    def generated(self, toolchain: Toolchain) -> dict[str, bytes]:
        """Return the files that configuring the build with a toolchain would make."""
        return self._generated(toolchain.versions)

    def job(self, unit: str, toolchain: Toolchain) -> Job | None:
        """Return a unit's job, or None if the build leaves it out with these versions."""
        stated = self._flags(unit, toolchain.versions)
        if stated is None and self._build.compilations(unit):
            return None
        stated, language = stated or _NO_FLAGS, self._language(unit)
        extensions = toolchain.extensions_for(self.headers(unit))
        added = [word for one in extensions for word in one.flags]
        standards = [one.standard for one in extensions if one.standard]
        is_left_open = standards and self._script_names_no_standard(unit, stated)
        year = self._standard(_NO_FLAGS if is_left_open else stated, standards)
        nvcc_flags: tuple[str, ...] | None = None
        if self.needs_nvcc(unit):
            nvcc_flags = (*_LENIENT, f"-arch=sm_{self._architecture(stated)}")
            nvcc_flags += (*flags.allowed_for_nvcc(stated.options),)
        if language == "CUDA":
            added += (word for one in extensions for word in one.nvcc_flags)
            standard = f"-std=c++{min(year, _NEWEST_FOR_NVCC):02}"
            nvcc_flags = (*(nvcc_flags or ()), standard)
        configured = (
            f"-U{name}" if value is None else f"-D{name}={value}"
            for name, value in self._settings.defines.items()
        )
        own = flags.allowed_for_gcc([*added, *stated.options, *configured])
        own += [f"-std=gnu++{year:02}"] * (language == "CXX")
        paths = tuple(dict.fromkeys(self._paths(unit, stated, toolchain)))
        return Job(unit, language, paths, tuple(own), nvcc_flags)

    @memoized
    def _configuration(self, versions: tuple[tuple[str, str], ...]) -> Configuration:
        packs, variables = self._settings.packs, dict[str, str]()
        for name, release in versions:
            variables |= version_variables(packs.get(name), release) if name in packs.names else {}
        folder = inside(self._project.root) + _BUILD_FOLDER
        return Configuration(self._build, "linux", folder, variables)

    @memoized
    def _generated(self, versions: tuple[tuple[str, str], ...]) -> dict[str, bytes]:
        made = self._configuration(versions).generated()
        tidy = {os.path.normpath(path): data for path, data in made.items()}
        root = inside(self._project.root)
        return {p: data for p, data in tidy.items() if p.startswith(root) and not os.path.exists(p)}

    @memoized
    def _flags(self, unit: str, versions: tuple[tuple[str, str], ...]) -> Flags | None:
        """A source that no build file is seen to name gets the flags of its neighbours."""
        configuration = self._configuration(versions)
        own = configuration.flags(unit)
        is_known = (
            (own.options or own.certainty != Certainty.GUESSED)
            if own
            else self._build.compilations(unit)
        )
        if is_known:
            return own
        neighbours = self._with_flags(parent(unit), extension(unit))
        return configuration.flags(neighbours[0]) or own if neighbours else own

    @memoized
    def _with_flags(self, folder: str, ending: str) -> list[str]:
        """Return the sources of one kind in a folder that the build gives to a known target."""
        files = (p for p in self._project.cpp_files if p.endswith(ending) and parent(p) == folder)
        return [p for p in files if any(way.target for way in self._build.compilations(p))]

    def _language(self, unit: str) -> str:
        stated = self.stated(unit)
        if "cu" in options.values_of(stated.options, ("-x", "--x")):
            return "CUDA"
        return stated.language or _LANGUAGES.get(extension(unit), "CXX")

    def _script_names_no_standard(self, unit: str, stated: Flags) -> bool:
        """An extension is usually built by its `setup.py`, even if it has CMake files too."""
        ways = self._build.system("python").compilations(unit)
        words = " ".join(item.text for way in ways for item in way.likely_flags)
        is_guessed = stated.certainty != Certainty.RECORDED
        return bool(ways) and is_guessed and not options.standards(words)[0]

    def _standard(self, stated: Flags, of_libraries: Sequence[str]) -> int:
        """A build that only asks for at least some standard gets the compiler's default."""
        if stated.standard and options.standards(" ".join(stated.options))[0]:
            return stated.standard
        if self._settings.std and not stated.standard:
            return 3 if self._settings.std == "98" else int(self._settings.std)
        wanted, _ = options.standards(" ".join(f"-std={name}" for name in of_libraries))
        return max([stated.standard or 0, *(wanted or [_USUAL_STANDARD])])

    def _architecture(self, stated: Flags) -> str:
        """Return the oldest that the project builds for, and that all toolchains know."""
        support = self._settings.policy.get("sm")
        floor = support.versions.floor if support and support.stated else (0, 0, 0)
        least = max(_OLDEST_ARCHITECTURE, floor[0] * 10 + floor[1])
        found = options.in_flags(" ".join(stated.options))
        names = {name[3:]: int(name[3:].rstrip("af")) for name in found if name.startswith("sm_")}
        fitting = sorted((number, name) for name, number in names.items() if number >= least)
        usual = least if names or floor[0] else _USUAL_ARCHITECTURE
        return fitting[0][1] if fitting else str(usual)

    def _paths(self, unit: str, stated: Flags, toolchain: Toolchain) -> Iterator[tuple[str, str]]:
        supplied = frozenset().union(*map(_entries, toolchain.include_dirs))
        system = options.values_of(stated.options, ("-isystem",))
        for folder in (*self._settings.include_dirs, *stated.include_dirs):
            is_own = inside(folder).startswith(inside(self._project.root))
            if is_own and "/site-packages/" not in folder:
                yield "-isystem" if folder in system else "-I", folder
            elif supplied.isdisjoint(_entries(folder)):
                # Otherwise it is an installed copy of a library, which would hide the toolchain's.
                yield "-idirafter", folder
        taken = supplied.union(*map(_entries, SYSTEM_FOLDERS))
        listed = {*self._settings.include_dirs, *stated.include_dirs}
        for flag, folder in folders.inferred(self._project.graph, self.files(unit)):
            if folder not in listed and inside(folder).startswith(inside(self._project.root)):
                # A guessed folder must not hide a library's header behind a namesake.
                yield flag if taken.isdisjoint(_entries(folder)) else "-idirafter", folder
        forced = self._project.graph.forced.get(unit, stated.forced_includes)
        yield from (("-include", header) for header in forced if header[:1] not in "-@")


@cache
def _entries(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except (OSError, ValueError):
        return frozenset()
