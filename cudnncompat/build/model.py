"""`Build`: all that a project's build files say. Rules get it as `file.build`."""

from functools import cached_property
from importlib import import_module

from cudnncompat.build.conditions import atoms
from cudnncompat.build.defaults import is_script
from cudnncompat.build.given_up import given_up
from cudnncompat.build.options import FORCED_FLAGS, values_of
from cudnncompat.build.records import Records
from cudnncompat.build.signs import build_scripts
from cudnncompat.build.system import BuildSystem, Compilation
from cudnncompat.build.values import located
from cudnncompat.memo import memoized
from cudnncompat.project.paths import file_name, is_build_file, is_cpp, is_make, is_python
from cudnncompat.project.project import Project

# The module that reads each build system, most trusted first. Each has `read(project)`.
_READERS = {
    "database": "database",
    "cmake": "cmake.interpreter",
    "meson": "scripts.meson",
    "python": "scripts.python",
    "msbuild": "msbuild",
    "make": "make.rules",
}


@memoized
def build_of(project: Project) -> "Build":
    """Return the model. Fix passes that change no build file share one."""
    changes = frozenset(
        (path, data)
        for path, data in project.overlay.items()
        if is_build_file(path) or (is_python(path) and is_script(path[len(project.root) :], data))
    )
    return _build_after(project.original, changes)


@memoized
def _build_after(original: Project, changes: frozenset[tuple[str, bytes]]) -> "Build":
    return Build(original.edited(dict(changes)) if changes else original)


class Build:
    """The project's build systems, over all settings at once. Each is read when first asked.

    `Platform` says what one operating system compiles, and `Configuration` gives exact flags.
    """

    def __init__(self, project: Project) -> None:
        self.project = project

    @memoized
    def system(self, name: str) -> BuildSystem:
        """Return "cmake", "meson", "python", "msbuild", "make" or "database"."""
        reader = import_module("cudnncompat.build." + _READERS[name])
        return self._noted(name, reader.read(self.project))

    @property
    def systems(self) -> list[BuildSystem]:
        return list(map(self.system, _READERS))

    @property
    def cmake(self) -> BuildSystem:
        return self.system("cmake")

    def compilations(self, path: str) -> list[Compilation]:
        """Return each way in which a source is seen to be compiled. There may be others."""
        return [way for system in self.systems for way in system.compilations(path)]

    def records_of(self, path: str) -> Records:
        return self.system_of(path).records

    def system_of(self, path: str) -> BuildSystem:
        """Return the reading that covers a CMake file, a makefile or a Python build script."""
        is_alone = is_make(path) or is_python(path) or file_name(path).startswith("Find")
        return self.read_alone(path) if is_alone else self.cmake

    @memoized
    def read_alone(self, path: str) -> BuildSystem:
        """Return a reading that starts at one file, as anything might include or run it."""
        name = "make" if is_make(path) else "python" if is_python(path) else "cmake"
        reader = import_module("cudnncompat.build." + _READERS[name])
        return self._noted(name, reader.read(self.project, [path]))

    def _noted(self, name: str, records: Records) -> BuildSystem:
        """Return a reading's system, and note where it gave up in files that are as on the disk."""
        original = self.project.original
        for (path, start, _), reason in records.given_up.items():
            if path not in self.project.overlay:
                given_up(original)[path, original.data(path).count(b"\n", 0, start) + 1] = reason
        return BuildSystem(name, self.project, records)

    def is_set_by_options(self, macro: str) -> bool:
        """Whether a template defines a macro from nothing but the user's options."""
        is_named = any(macro.encode() in self.project.data(path) for path in self._templates)
        items = self.cmake.template_macros.get(macro) if is_named else None
        tests = (test for item in items or () for test in atoms(item.condition))
        texts = " ".join((*(item.text for item in items or ()), *(test.left for test in tests)))
        return items is not None and not any(sign in texts for sign in ("#", "@", "VER"))

    @cached_property
    def _templates(self) -> list[str]:
        """The files that are named like the template of a header, such as `config.h.in`."""
        return [path for path in self.project.listing.others if is_cpp(path.rpartition(".")[0])]

    @cached_property
    def forced_includes(self) -> set[str]:
        """The headers that some build puts before a source, precompiled headers among them."""
        signs = (b"-include", b"/FI", b"ForcedInclude", b"precompile_h", b"PRECOMPILE_H")
        texts = map(self.project.data, build_scripts(self.project))
        if not (self.project.commands or any(sign in text for text in texts for sign in signs)):
            return set()
        ways = (
            way for one in self.systems for path in one.sources for way in one.compilations(path)
        )
        return {
            located(way.directory.folder, header)
            for way in ways
            for header in values_of([item.text for item in way.flags], FORCED_FLAGS)
        }
