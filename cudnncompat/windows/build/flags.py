"""The compiler flags that the Windows build may give a unit."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from cudnncompat.build.options import standards
from cudnncompat.build.signs import code_around
from cudnncompat.build.windows_scripts import windows_scripts, windows_settings
from cudnncompat.memo import memoized
from cudnncompat.project.compile_commands import Command
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import inside, is_cmake, is_unit, parent
from cudnncompat.project.project import Project
from cudnncompat.windows.build.sources import WindowsSources


class WindowsFlags:
    """A flag counts if the build files around a unit have it, unless the model rules that out.

    One in a Windows script or CI job counts for every unit.
    """

    def __init__(self, project: Project, settings: Settings, sources: WindowsSources) -> None:
        self._project = project
        self._settings = settings
        self._sources = sources

    @cached_property
    def commands(self) -> dict[str, Command]:
        return {command.file: command for command in self._project.commands}

    def defines(self, macro: str, unit: str) -> bool:
        """`-D` and `-U` on our own command line decide."""
        if macro in self._settings.defines:
            return self._settings.defines[macro] is not None
        return self.has(macro, unit)

    def is_strict(self, unit: str) -> bool:
        """Whether MSVC runs with /permissive-, which C++20 implies."""
        stated = self.has("permissive-", unit) or self.has("ConformanceMode>true", unit)
        return stated or (self.standard(unit, max) or 0) >= 20

    @memoized
    def has(self, flag: str, unit: str) -> bool:
        if flag in self._command(unit) or flag in self._scripts:
            return True
        if not any(flag in code for code in self._code(unit)):
            return False
        if not (self._sources.is_wanted and is_unit(unit)):
            return True
        given = [platform.flags(unit) for platform in self._sources.platforms]
        if flag not in self._all_flags("") or given.count(None) == len(given):
            return True
        return any(flag in word for words in given for word in words or ())

    def mentions(self, pattern: str, unit: str) -> bool | None:
        """Whether a unit's build files match an expression anywhere. None if it has none."""
        texts = [self._command(unit), *self._code(unit)]
        return any(re.search(pattern, text) for text in texts) if any(texts) else None

    def standard(self, unit: str, pick: Callable[[list[int]], int] = min) -> int | None:
        """The year of the unit's C++ standard, such as 17: by default the oldest that is stated."""
        years = self._years(unit)
        return pick(years) if years else None

    @memoized
    def _years(self, unit: str) -> list[int]:
        for words in self._nearest_flags(unit):
            if years := self._years_in(" ".join(words)):
                return years
        return []

    @memoized
    def _years_in(self, options: str) -> list[int]:
        """Return the standards in some options. Most units of a project have the same ones."""
        chosen, least = standards(options)
        return [max(year, min(least, default=0)) for year in chosen] or least

    def _nearest_flags(self, unit: str) -> Iterator[Iterable[str]]:
        """Yield the options that may be a unit's, from the surest to the least sure."""
        yield [f"-std=c++{self._settings.std}" if self._settings.std else self._command(unit)]
        if any("std" in code or "STANDARD" in code for code in self._code(unit)):
            if year := windows_settings(self._project).get("CMAKE_CXX_STANDARD"):
                yield [f"-std=c++{year}"]
            yield (word for one in self._sources.platforms for word in one.flags(unit) or ())
            others = code_around(self._project, parent(unit)).items()
            above = self._all_flags(inside(parent(unit)))
            yield (above, *(code for path, code in others if not is_cmake(path)))
            yield [self._all_flags("")]

    @memoized
    def _all_flags(self, path: str) -> str:
        systems = (platform.system for platform in self._sources.platforms)
        return " ".join(word for system in systems for word in system.all_flags(path))

    def _command(self, unit: str) -> str:
        command = self.commands.get(unit)
        return " ".join(command.arguments) if command else ""

    def _code(self, unit: str) -> Iterable[str]:
        return *code_around(self._project, parent(unit)).values(), self._scripts

    @cached_property
    def _scripts(self) -> str:
        return "\n".join(script.code for script in windows_scripts(self._project))

    def is_turned_off(self, feature: str) -> bool:
        """Whether the Windows scripts turn off an option such as `USE_OPENMP`, and none on."""
        pattern = rf"(?i)(?!.*(?:no|disable|without)_)(?:\w+_)?{feature}"
        settings = windows_settings(self._project).items()
        return {value for name, value in settings if re.fullmatch(pattern, name)} == {"OFF"}
