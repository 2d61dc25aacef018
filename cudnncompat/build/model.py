"""`Build`: all that a project's build files say. Rules get it as `file.build`."""

from functools import cached_property

from cudnncompat.build.cmake.interpreter import Interpreter
from cudnncompat.build.records import Records
from cudnncompat.build.system import BuildSystem, Compilation
from cudnncompat.memo import memoized
from cudnncompat.project.paths import file_name, is_cmake
from cudnncompat.project.project import Project


@memoized
def build_of(project: Project) -> "Build":
    """Return the model. Fix passes that change no CMake file share one."""
    changes = frozenset(change for change in project.overlay.items() if is_cmake(change[0]))
    return _build_after(project.original, changes)


@memoized
def _build_after(original: Project, changes: frozenset[tuple[str, bytes]]) -> "Build":
    return Build(original.edited(dict(changes)) if changes else original)


class Build:
    """The project's build systems, over all settings at once. Each is read when first asked."""

    def __init__(self, project: Project) -> None:
        self.project = project

    @cached_property
    def cmake(self) -> BuildSystem:
        paths = filter(is_cmake, self.project.build_files)
        records = Interpreter(self.project).run([path for path in paths if not _is_finder(path)])
        return BuildSystem(self.project, records)

    @memoized
    def records_of(self, path: str) -> Records:
        """Return the records that cover a CMake file. A Find module is read by itself."""
        return Interpreter(self.project).run([path]) if _is_finder(path) else self.cmake.records

    def compilations(self, path: str) -> list[Compilation]:
        """Return each way in which a source is seen to be compiled."""
        return self.cmake.compilations(path)


def _is_finder(path: str) -> bool:
    return file_name(path).startswith("Find")
