"""The compiler flags that the Windows build may give a unit."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

from cudnncompat.build.answers import remembered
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
    def has(self, pattern: str, unit: str) -> bool:
        """Whether a unit may get an option that matches a regular expression."""
        if self._matches(pattern, self._command(unit)) or self._matches(pattern, self._scripts):
            return True
        if not any(self._matches(pattern, code) for code in self._code(unit)):
            return False
        if not (self._sources.is_wanted and is_unit(unit)):
            return True
        given = [platform.flags(unit) for platform in self._sources.platforms]
        if not self._matches(pattern, self._all_flags("")) or given.count(None) == len(given):
            return True
        return any(self._matches(pattern, " ".join(words or ())) for words in given)

    def may_use(self, package: str, unit: str) -> bool:
        """Whether a unit's build names a package such as OpenMP, which brings options of its own.

        A unit without build files may use any.
        """
        texts = [self._command(unit), *self._code(unit)]
        return not any(texts) or any(self._matches(package, text) for text in texts)

    @memoized
    def _matches(self, pattern: str, text: str) -> bool:
        return bool(re.search(pattern, text))

    def standard(self, unit: str, pick: Callable[[list[int]], int] = min) -> int | None:
        """The year of the unit's C++ standard, such as 17: by default the oldest that is stated."""
        years = self._years(unit)
        return pick(years) if years else None

    @memoized
    def _years(self, unit: str) -> list[int]:
        std = self._settings.std
        if years := _years_in(f"-std=c++{std}" if std else self._command(unit)):
            return years
        stated = remembered(
            self._project, "standard", unit, lambda: " ".join(map(str, self._stated_years(unit)))
        )
        return list(map(int, stated.split()))

    def _stated_years(self, unit: str) -> list[int]:
        """Return the standards that the build files give a unit, by the surest sign there is."""
        if not self._names_a_standard(parent(unit)):
            return []
        year = windows_settings(self._project).get("CMAKE_CXX_STANDARD")
        if years := _years_in(f"-std=c++{year}"):
            return years
        words = (word for one in self._sources.platforms for word in one.flags(unit) or ())
        return _years_in(" ".join(words)) or self._years_around(parent(unit))

    @memoized
    def _names_a_standard(self, folder: str) -> bool:
        return any("std" in code or "STANDARD" in code for code in self._code(inside(folder)))

    @memoized
    def _years_around(self, folder: str) -> list[int]:
        others = code_around(self._project, folder).items()
        texts = (self._all_flags(inside(folder)), *(c for path, c in others if not is_cmake(path)))
        return _years_in(*texts) or _years_in(self._all_flags(""))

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


# Most units of a project have the same options.
_standards = lru_cache(maxsize=1024)(standards)


def _years_in(*texts: str) -> list[int]:
    chosen = [year for text in texts for year in _standards(text)[0]]
    least = [year for text in texts for year in _standards(text)[1]]
    return [max(year, min(least, default=0)) for year in chosen] or least
