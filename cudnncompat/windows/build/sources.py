"""Whether the Windows build compiles a file."""

import re
from functools import cached_property

from cudnncompat.build.platform import Built as Built
from cudnncompat.build.platform import Platform
from cudnncompat.build.windows_scripts import windows_settings
from cudnncompat.memo import memoized
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import file_name, inside, is_unit, parent
from cudnncompat.project.project import Project
from cudnncompat.windows.compilers import table


class WindowsSources:
    """A file counts as built unless the configuration, its path or a build file says otherwise.

    Reading a CMake build takes a second or so. Unless Windows `is_wanted`, that is done only for a
    file that some CMake file may single out.
    """

    def __init__(self, project: Project, settings: Settings, is_wanted: bool = True) -> None:
        self._project = project
        self._settings = settings
        self.is_wanted = is_wanted

    @memoized
    def status(self, path: str) -> Built:
        """A file that others include is judged by its path, so ask about those too."""
        if self._settings.never_built_on_windows(path):
            return Built.NO
        if path in self._compiled_by_cl or self._on("msbuild").compiles(path):
            return Built.YES
        if self.other_system(path):
            return Built.NO
        if not self.is_wanted and not self._may_be_singled_out(path):
            return Built.YES
        if is_unit(path) and (stated := self.stated(path)) is not None:
            # A build may name every back end's sources, and choose among them out of sight.
            is_other = self._words(path) & set(table("build")["paths"]["back-ends"].split())
            return min(stated, Built.IN_DOUBT) if is_other else stated
        paths = table("build")["paths"]
        if self._words(path) & {*paths["doubtful"].split(), *paths["back-ends"].split()}:
            return Built.IN_DOUBT
        if self._project.graph.includers.get(path):
            return Built.YES
        if (entered := self._on("cmake").enters(parent(path))) < Built.YES:
            return entered
        is_unused = self._is_left_out(path) if is_unit(path) else self._is_stray(path)
        is_seen = not self._on("cmake").is_out_of_sight(parent(path))
        return Built.IN_DOUBT if is_unused and is_seen else Built.YES

    def other_system(self, path: str) -> str | None:
        """The word of a path that names another system, as in `file.posix.cc`."""
        words, listed = self._words(path), table("build")["paths"]
        if not words.isdisjoint(listed["windows"].split()):
            return None
        return min(words.intersection(listed["never"].split()), default=None)

    def stated(self, unit: str) -> Built | None:
        """What the build files that name a source say. Any of them may be the one for Windows."""
        answers = (platform.compiles(unit) for platform in self.platforms)
        return max((answer for answer in answers if answer is not None), default=None)

    @property
    def platforms(self) -> list[Platform]:
        """The build systems that may drive MSVC. A makefile is taken to be for other systems."""
        return list(map(self._on, ("cmake", "meson", "python", "msbuild")))

    @memoized
    def _on(self, system: str) -> Platform:
        from cudnncompat.build.model import build_of

        settings = windows_settings(self._project) if system in ("cmake", "meson") else {}
        return Platform(build_of(self._project).system(system), "windows", settings.items())

    def _may_be_singled_out(self, path: str) -> bool:
        """By its name, by a glob of its folder, or by a `CMakeLists.txt` below the top one."""
        above = [lists for lists in self._cmake_lists if path.startswith(inside(parent(lists)))]
        words = (
            file_name(path).encode(errors="replace"),
            file_name(parent(path)).encode(errors="replace") + b"/*",
        )
        return len(above) != 1 or any(word in self._project.data(above[0]) for word in words)

    def _is_left_out(self, unit: str) -> bool:
        """Whether a build that lists its sources has passed over this one."""
        if self._compiled_by_cl or parent(unit) in self._project_folders:
            return True
        cmake = self._on("cmake").system
        if not (cmake.records.is_complete and cmake.sources):
            return False
        return any(unit.startswith(inside(parent(path))) for path in self._cmake_lists)

    def _is_stray(self, header: str) -> bool:
        """Whether a header that nothing includes lies among sources, and so is no public one."""
        is_public = "include" in self._words(header) or parent(header) == self._project.root
        if is_public or parent(header) not in self._source_folders:
            return False
        return not self._on("cmake").may_include_unseen(header)

    @cached_property
    def _source_folders(self) -> set[str]:
        return {parent(path) for path in self._project.cpp_files if is_unit(path)}

    def _words(self, path: str) -> set[str]:
        root = inside(self._project.root)
        inner = path.removeprefix(root) if path.startswith(root) else ""
        # `ReductionSYCL.cpp` has the word `sycl`.
        capitals = re.findall(r"(?<=[a-z])[A-Z]{3,}?(?=[A-Z][a-z]|[^A-Za-z])", inner)
        return {*re.split(r"[^a-z0-9]+", inner.lower()), *map(str.lower, capitals)}

    @cached_property
    def _cmake_lists(self) -> list[str]:
        return [p for p in self._project.build_files if file_name(p).lower() == "cmakelists.txt"]

    @cached_property
    def _compiled_by_cl(self) -> set[str]:
        """The files of a `compile_commands.json` made on Windows. Any other says nothing."""
        compiler = re.compile(r"(?i)(?:^|[/\\])(?:(?:clang-)?cl(?:\.exe)?|nvcc\.exe)$")
        commands = self._project.commands
        return {c.file for c in commands if any(map(compiler.search, c.arguments[:2]))}

    @cached_property
    def _project_folders(self) -> set[str]:
        return set(map(parent, self._on("msbuild").system.sources))
