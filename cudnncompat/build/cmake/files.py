"""A project's CMake files, and which of them a command means."""

import posixpath
import re

from cudnncompat.build.cmake.syntax import (
    Statement,
    parse,
)
from cudnncompat.build.conditions import (
    ANYTHING,
    is_known,
)
from cudnncompat.build.values import (
    Value,
)
from cudnncompat.errors import SourceError
from cudnncompat.project.paths import is_cmake
from cudnncompat.project.project import Project

_SCRIPT = re.compile(rb"""(?:-P|SCRIPT)"?\s+"?(?:[^\s"]*/)?([\w.+-]+\.cmake)""")


class CMakeFiles:
    """In each method, `base` is the folder that a relative path starts from."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._paths = dict.fromkeys(filter(is_cmake, project.build_files))
        self.errors: dict[str, SourceError] = {}

    def parsed(self, path: str) -> list[Statement]:
        """A file that does not parse counts as empty."""
        try:
            return parse(self._project.data(path))
        except SourceError as error:
            self.errors[path] = error
            return []

    def scripts(self) -> set[str]:
        """The names of the files that run by themselves, without the build's variables."""
        texts = map(self._project.data, self._project.build_files)
        found = (name for text in texts if b".cmake" in text for name in _SCRIPT.findall(text))
        return {name.decode(errors="replace") for name in found}

    def included(self, name: str, base: str, module_path: Value) -> list[str]:
        """The files that `include` may mean. A module is sought on the module path first."""
        if "/" in name or name.endswith(".cmake"):
            return self.found(name, base)
        folders = (item.text for item in module_path.items)
        paths = [
            p
            for folder in filter(is_known, folders)
            for p in self.found(f"{folder}/{name}.cmake", base)
        ]
        return list(dict.fromkeys(paths)) or self.found(f"{ANYTHING}/{name}.cmake", base)

    def found(self, text: str, base: str) -> list[str]:
        """The CMake files that a path may name. Of one that starts unknown, the end must fit."""
        if is_known(text):
            path = posixpath.normpath(posixpath.join(base, text))
            path = posixpath.normpath(text) if text.startswith(self._project.root) else path
            return [path] if path in self._paths else []
        tail = text.rpartition("}")[2]
        if not tail.startswith("/") or tail == "/CMakeLists.txt":
            return []
        return [path for path in self._paths if path.endswith(tail)][:4]
