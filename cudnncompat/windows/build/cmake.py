"""The project's CMake build, as it is configured for Visual Studio."""

import posixpath
import re
from functools import cached_property

from cudnncompat.build.conditions import Atom, Condition, evaluate, given, or_, symbol_name
from cudnncompat.build.model import build_of
from cudnncompat.build.records import Call
from cudnncompat.build.values import Item
from cudnncompat.memo import memoized
from cudnncompat.project.discovery import folders_above
from cudnncompat.project.paths import extension, inside, parent
from cudnncompat.project.project import Project
from cudnncompat.windows.compilers import table

_WINDOWS_SCRIPTS = (".bat", ".cmd", ".ps1")
_SETTING = re.compile(rb"""-D\s*(\w+)(?::BOOL)?=["']?(\w*)""")


class VisualStudioCMake:
    def __init__(self, project: Project) -> None:
        self._build = build_of(project).cmake
        self._project = project
        self._root = project.root
        self._on_windows = given(table("build")["cmake"]["variables"])

    def compiles(self, path: str) -> tuple[bool, bool] | None:
        """Whether any Windows build compiles a source, and whether the default one with CUDA does.

        None if no CMake file is seen to name it.
        """
        found = self._build.compilations(path) if self._build.records.is_complete else []
        answers = []
        for _, condition, _, target in found:
            folder = target.directory.folder if target and target.directory else parent(path)
            possible, usual = self.enters(folder)
            usual = usual and not (target and target.name in self._on_request)
            usual = usual and (bool(target) or path not in self._given_to_tools)
            answers.append(
                (possible and self._may_hold(condition), usual and self._is_usual(condition))
            )
        return max(answers, default=None)

    @memoized
    def enters(self, folder: str) -> tuple[bool, bool]:
        """Likewise for the nearest `CMakeLists.txt` at or above a folder."""
        if folder == self._root or len(folder) < len(self._root):
            return True, True
        possible, usual = self.enters(parent(folder))
        if not (reached := self._build.records.files.get(folder + "/CMakeLists.txt")):
            return possible, usual
        if folder in self._added:
            is_wanted = folder not in self._on_request
            return self._may_hold(or_(*reached)), is_wanted and self._is_usual(or_(*reached))
        # A project of its own inside another, such as a plug-in or firmware.
        is_nested = any(
            inside(above) + "CMakeLists.txt" in self._build.records.files
            for above in folders_above(parent(folder))
        )
        return possible, usual and not is_nested

    @cached_property
    def _given_to_tools(self) -> set[str]:
        """The files of custom commands. They may be embedded as text, or go to another compiler."""
        calls = self._build.calls("add_custom_command", "add_custom_target")
        return {
            posixpath.normpath(posixpath.join(call.folder, item.text))
            for call in calls
            for item in call.arguments
        }

    @cached_property
    def _turned_off(self) -> set[str]:
        """The options that the project's Windows scripts turn off, and never on."""
        scripts = (p for p in self._project.listing.others if extension(p) in _WINDOWS_SCRIPTS)
        settings = {
            (name.decode(), value.upper() in (b"OFF", b"0", b"FALSE", b"NO"))
            for path in scripts
            for name, value in _SETTING.findall(self._project.data(path))
        }
        return {name for name, is_off in settings if is_off and (name, False) not in settings}

    @cached_property
    def _added(self) -> set[str]:
        return set(map(_subdirectory, self._build.calls("add_subdirectory")))

    @cached_property
    def _on_request(self) -> set[str]:
        """The folders and programs that are built only when they are asked for by name."""
        return {
            _subdirectory(call) if call.name == "add_subdirectory" else call.arguments[0].text
            for call in self._build.calls("add_subdirectory", "add_executable")
            if any(item.text == "EXCLUDE_FROM_ALL" for item in call.arguments[1:])
        }

    @property
    def is_understood(self) -> bool:
        """Whether it means something that a source is not named."""
        return self._build.records.is_complete and bool(self._build.sources)

    def flags(self, path: str) -> list[str] | None:
        """The options that a source may get on Windows; None unless all its targets are known."""
        found = [way for way in self._build.compilations(path) if self._may_hold(way.condition)]
        if not found or not self._build.records.is_complete or not all(w.target for w in found):
            return None
        items = (item for compilation in found for item in self._build.flags(compilation))
        return [item.text for item in (*items, *self._unplaced) if self._may_hold(item.condition)]

    @cached_property
    def _unplaced(self) -> list[Item]:
        """The options of targets that were not seen to be made. A computed name may be any."""
        targets = (
            target for target in self._build.records.targets.values() if not target.directory
        )
        return [item for target in targets for item in (*target.flags, *target.interface)]

    @cached_property
    def all_flags(self) -> str:
        """The options that the reader saw being given to anything, on any system."""
        records = self._build.records
        lists: list[list[Item]] = [*records.source_properties.values()]
        for target in records.targets.values():
            lists += (target.flags, target.interface, *target.properties.values())
        for directory in records.directories:
            lists += (directory.definitions, *directory.variables.values())
        return " ".join({item.text for items in lists for item in items})

    def _may_hold(self, condition: Condition) -> bool:
        return evaluate(condition, self._on_windows) is not False

    def _is_usual(self, condition: Condition) -> bool:
        return evaluate(condition, self._by_default) is not False

    def _by_default(self, test: Atom) -> bool | None:
        if (known := self._on_windows(test)) is not None:
            return known
        name = symbol_name(test.left) or test.variable
        paths = table("build")["paths"]
        # As in `BACKEND STREQUAL "METAL"`.
        if (
            test.right.lower()
            in f"{paths['never']} {paths['doubtful']} {paths['back-ends']}".split()
        ):
            return False
        is_back_end = re.search(table("build")["cmake"]["gpu-back-end"], name)
        if test.op == "TRUE" and name in self._turned_off and not is_back_end:
            return False
        if test.op != "TRUE" or re.search(table("build")["cmake"]["on"], name):
            return None
        if option := self._build.records.options.get(name):
            values = (item for item in option.items if self._may_hold(item.condition))
            is_off = all(given({})(Atom("TRUE", item.text)) is False for item in values)
            return False if is_off else None
        # A package, a compiler's feature, or a switch that the user would have to set.
        return False if name else None


def _subdirectory(call: Call) -> str:
    name = call.arguments[0].text if call.arguments else ""
    return posixpath.normpath(posixpath.join(call.folder, name))
