"""`Platform`: which sources the builds on one operating system compile."""

import posixpath
from collections.abc import Iterable
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from cudnncompat.build.conditions import (
    NEVER,
    SYMBOL,
    Atom,
    Condition,
    and_,
    assuming,
    atom,
    atoms,
    compare,
    given,
    implied,
    is_known,
    not_,
    or_,
    symbol_name,
)
from cudnncompat.build.defaults import defaults, is_like
from cudnncompat.memo import memoized
from cudnncompat.project.discovery import folders_above
from cudnncompat.project.paths import inside, is_unit, parent

if TYPE_CHECKING:
    from cudnncompat.build.records import Call, Directory, Target
    from cudnncompat.build.system import BuildSystem, Compilation
    from cudnncompat.build.values import Item

_MAX_TESTS = 6
_Tests = set[tuple[str, str, str]]
_Facts = dict[tuple[str, ...], bool]


class Built(IntEnum):
    """IN_DOUBT stands for a source that only an unusual configuration compiles."""

    NO = 0
    IN_DOUBT = 1
    YES = 2


def variables_of(platform: str) -> dict[str, str]:
    """Return what build files find on "linux" or "windows"."""
    return {**defaults()["platforms"]["all"], **defaults()["platforms"][platform]}


class Platform:
    """One build system on one platform. `settings` are the options that its usual build gets."""

    def __init__(
        self, system: "BuildSystem", name: str, settings: Iterable[tuple[str, str]] = ()
    ) -> None:
        self.system = system
        # A script that turns the GPU back end off is for a machine without a GPU.
        kept = (pair for pair in settings if not is_like(pair[0], "switches", "gpu-back-end"))
        self._as_set = given(dict(kept))
        self._assumed: dict[Condition, Condition] = {}
        self._usual: dict[Condition, Condition] = {}
        self._truth = given(variables_of(name))

    def may_hold(self, condition: Condition) -> bool:
        return self._here(condition) is not NEVER

    def _here(self, condition: Condition) -> Condition:
        return self._assumed.get(condition) or assuming(condition, self._truth, self._assumed)

    def compiles(self, path: str) -> Built | None:
        """Say whether a source is compiled. None if the build files are not seen to name it."""
        found = self.system.compilations(path) if self.system.records.is_complete else []
        is_built = Built.YES in map(self.status, found)
        return Built.YES if is_built else max(map(self.status, found), default=None)

    @memoized
    def flags(self, path: str) -> list[str] | None:
        """Return the options that a source may get here; None unless all its targets are known."""
        records = self.system.records
        found = [way for way in self.system.compilations(path) if self.may_hold(way.condition)]
        if not (found and records.is_complete and all(way.target for way in found)):
            return None
        if self.is_out_of_sight(parent(path)):
            return None
        words: list[str] = []
        for way in found:
            words += self._target_flags(way.target, way.language)
            words += self._held(self.system.own_flags(way))
        return list(dict.fromkeys((*words, *self._unplaced)))

    @memoized
    def _target_flags(self, target: "Target | None", language: str) -> list[str]:
        return self._held(self.system.target_flags(target, language) if target else ())

    def _held(self, flags: Iterable["Item"]) -> list[str]:
        pairs = dict.fromkeys(item[:2] for item in flags)
        return list(dict.fromkeys(text for text, where in pairs if self.may_hold(where)))

    @cached_property
    def _unplaced(self) -> list[str]:
        """The options of targets that were not seen to be made. A computed name may be any."""
        targets = (
            target for target in self.system.records.targets.values() if not target.directory
        )
        return self._held(item for one in targets for item in (*one.flags, *one.interface))

    def status(self, compilation: "Compilation") -> Built:
        path, condition, language, target, directory, *_ = compilation
        if target and language == "CUDA" and path in self._for_tools and not self._has_nvcc(target):
            # The target lists it for an IDE's sake, and a tool embeds it as text.
            return Built.NO
        entered = self.enters(directory.folder if target else parent(path))
        is_asked_for = (
            target.name not in self._on_request if target else not self._is_for_tool(path)
        )
        return min(entered, self._status(condition, directory, is_asked_for))

    def _has_nvcc(self, target: "Target") -> bool:
        """Whether CMake is seen to have a compiler for a target's .cu files."""
        calls = self.system.calls("project", "enable_language")
        languages = (
            item.text for call in calls for item in call.arguments[call.name == "project" :]
        )
        return "NVCC_FLAGS" in target.properties or "CUDA" in languages

    @memoized
    def _status(
        self, condition: Condition, directory: "Directory | None", is_asked_for: bool
    ) -> Built:
        condition = self._here(condition)
        demands, facts = self._demands(tuple(directory.stops if directory else ()))
        tests = {test[:3] for test in atoms(condition)} if demands else set()
        if relevant := [demand for demand, own in demands.items() if own & tests]:
            condition = assuming(condition, lambda test: facts.get(test[:3]))
            plain = [
                atom(*test) if holds else not_(atom(*test))
                for test, holds in implied(condition).items()
            ]
            condition = NEVER if _propagated(and_(*plain, *relevant), facts) is None else condition
        if condition is NEVER:
            return Built.NO
        is_usual = assuming(condition, self._by_default, self._usual) is not NEVER
        return Built.YES if is_asked_for and is_usual else Built.IN_DOUBT

    @memoized
    def _demands(self, stops: tuple[Condition, ...]) -> tuple[dict[Condition, _Tests], _Facts]:
        """Return what must hold to get past each simple fatal error, and what follows from all.

        An error that every build on this platform meets is left out. Whoever asks about the
        platform means to port the project, or else the model has misread the test.
        """
        passes = (self._here(not_(stop)) for stop in stops)
        tests = {demand: {test[:3] for test in atoms(demand)} for demand in passes}
        simple = {demand: own for demand, own in tests.items() if 0 < len(own) <= _MAX_TESTS}
        facts = _propagated(and_(*simple), {})
        return ({}, {}) if facts is None else (simple, facts)

    @memoized
    def enters(self, folder: str) -> Built:
        """Say whether the nearest `CMakeLists.txt` at or above a folder is read."""
        files = self.system.records.files
        if len(folder) <= len(self.system.project.root):
            return Built.YES
        reached = files.get(folder + "/CMakeLists.txt") or self._absent.get(folder)
        if not reached:
            return self.enters(parent(folder))
        if folder in self._added:
            # The folder that adds it may itself be one that nothing enters.
            above = (self.enters(top) for top in self._added[folder] if len(top) < len(folder))
            own = self._status(or_(*reached), None, folder not in self._on_request)
            return min(own, max(above, default=Built.YES))
        # A project of its own inside another, such as a plug-in or firmware.
        is_nested = not self.is_out_of_sight(folder) and any(
            inside(one) + "CMakeLists.txt" in files for one in folders_above(parent(folder))
        )
        return min(self.enters(parent(folder)), Built.IN_DOUBT if is_nested else Built.YES)

    def is_out_of_sight(self, folder: str) -> bool:
        """Whether the build adds this folder or one above it, but its `CMakeLists.txt` is absent.

        That file may add any folder below it and list any source, so those are likely built.
        """
        return not self._absent.keys().isdisjoint(folders_above(folder))

    @cached_property
    def _absent(self) -> dict[str, list[Condition]]:
        """The folders that are added without a `CMakeLists.txt`, as in a partial checkout."""
        found: dict[str, list[Condition]] = {}
        for call in self.system.calls("add_subdirectory"):
            if call.arguments and _path(call, 0).startswith(inside(call.folder)):
                found.setdefault(_path(call, 0), []).append(call.reach)
        files = self.system.records.files
        return {top: where for top, where in found.items() if top + "/CMakeLists.txt" not in files}

    def _is_for_tool(self, path: str) -> bool:
        return path in self._for_tools or any(fnmatchcase(path, g) for g in self._tool_patterns)

    @cached_property
    def _tool_patterns(self) -> set[str]:
        """The inputs of custom commands that are partly known, such as `${top}/kernels/*.cu`."""
        calls = self.system.calls("add_custom_command", "add_custom_target")
        texts = (item.text for call in calls for item in call.arguments if not is_known(item.text))
        patterns = (SYMBOL.sub("*", text) for text in texts if is_unit(text))
        return {pattern for pattern in patterns if "/" in pattern.strip("*/")}

    @cached_property
    def _for_tools(self) -> set[str]:
        """The files of custom commands. They may be embedded as text, or go to another compiler."""
        calls = self.system.calls("add_custom_command", "add_custom_target")
        return {_path(call, at) for call in calls for at in range(len(call.arguments))}

    @cached_property
    def _added(self) -> dict[str, set[str]]:
        """The folders that are entered, also by `include` or a wrapper, each with those that do."""
        found: dict[str, set[str]] = {}
        for call in self.system.records.calls:
            if call.name == "include" or call.name.endswith(("subdirectory", "_directory")):
                for at in range(len(call.arguments[:2])):
                    folder = _path(call, at).removesuffix("/CMakeLists.txt")
                    found.setdefault(folder, set()).add(call.folder)
        return found

    def may_include_unseen(self, header: str) -> bool:
        """Whether a target lists a header beside sources that the checkout lacks."""
        targets = {way.target for way in self.system.compilations(header, guesses=False)}
        return not self._partial_targets.isdisjoint(targets)

    @cached_property
    def _partial_targets(self) -> set["Target"]:
        present = set(self.system.sources)
        return {
            target
            for (path, _, _), target, _ in self.system.records.uses
            if target and is_unit(path) and is_known(path) and path not in present
        }

    @cached_property
    def _on_request(self) -> set[str]:
        """The folders and programs that are built only when they are asked for by name."""
        return {
            _path(call, 0) if call.name == "add_subdirectory" else call.arguments[0].text
            for call in self.system.calls("add_subdirectory", "add_executable")
            if any(item.text == "EXCLUDE_FROM_ALL" for item in call.arguments[1:])
        }

    @cached_property
    def _turned_on_unseen(self) -> tuple[str, ...]:
        """The names given with ON to a wrapper of `option`, which may put a prefix before them."""
        calls = (call for call in self.system.records.calls if call.name.endswith("_option"))
        words = ([item.text for item in call.arguments] for call in calls)
        return tuple(given[0] for given in words if "ON" in given[1:] and given[0])

    @memoized
    def _by_default(self, test: Atom) -> bool | None:
        name = symbol_name(test.left) or test.variable
        if (as_set := self._as_set(test)) is not None:
            return as_set
        if test.right.lower() in defaults()["switches"]["others"].split():
            return False
        if test.op != "TRUE":
            return None
        if is_like(name, "switches", "on"):
            return None
        if option := self.system.records.options.get(name):
            values = (item.text for item in option.items if self.may_hold(item.condition))
            return False if all(compare("TRUE", text) is False for text in values) else None
        if name.endswith(self._turned_on_unseen):
            return None
        # A package, a compiler's feature, or a switch that the user would have to set.
        return False if name and (self.system.name != "python" or "ENV:" in name) else None


def _propagated(condition: Condition, facts: _Facts) -> _Facts | None:
    """Add the atoms that a condition forces to some facts. None if it contradicts them."""
    facts = dict(facts)
    while (condition := assuming(condition, lambda test: facts.get(test[:3]))) is not NEVER:
        if not (new := implied(condition)):
            return facts
        facts.update((test[:3], value) for test, value in new.items())
    return None


def _path(call: "Call", at: int) -> str:
    return posixpath.normpath(posixpath.join(call.folder, call.arguments[at].text))
