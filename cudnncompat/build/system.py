"""What a project's CMake files do with each source."""

import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from cudnncompat.build.cmake.generator import LANGUAGE
from cudnncompat.build.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    and_,
    assuming,
    given,
    is_known,
    not_,
    or_,
)
from cudnncompat.build.records import Call, Records, Target, Use
from cudnncompat.build.values import Item, under, unknown
from cudnncompat.memo import memoized
from cudnncompat.project.paths import extension, file_name
from cudnncompat.project.project import Project

_ANY_NAME = re.compile(r"[*/]*\*\.\w+")
_LANGUAGES = {".c": "C", ".cu": "CUDA", ".hip": "HIP"}


class Compilation(NamedTuple):
    """One way in which a source is compiled. Without a `target`, an unknown command got it."""

    path: str
    condition: Condition
    language: str
    target: Target | None


class BuildSystem:
    """What one kind of build file does with each source, over all settings at once."""

    def __init__(self, project: Project, records: Records) -> None:
        self._project = project
        self.records = records

    @cached_property
    def _uses(self) -> dict[str, list[Use]]:
        """By path, for the project's files."""
        found, files = defaultdict(list), set(self._project.files)
        for use in self.records.uses:
            if use.source.text in files:
                found[use.source.text].append(use)
        return found

    @cached_property
    def _globs(self) -> dict[str, dict[str, dict[Condition, None]]]:
        """Paths that are partly unknown or no file, by file name; under "" if that is unknown."""
        found: dict[str, dict[str, dict[Condition, None]]] = {}
        for (text, condition, _), target in self.records.uses:
            if not is_known(text) and "BINARY_DIR" not in text:
                glob = re.sub(r"\$\{[^}]*\}", "*", text)
            elif is_known(text) and target is None and text not in self._uses:
                glob = "*/" + file_name(text)
            else:
                continue
            name = "" if re.search(r"[*?\[]", file_name(glob)) else file_name(glob)
            found.setdefault(name, {}).setdefault(glob, {})[condition] = None
        return found

    @property
    def sources(self) -> list[str]:
        """The project's files that the build names. A header may be among them."""
        return list(self._uses)

    def compilations(self, path: str, guesses: bool = True) -> list[Compilation]:
        """Empty if the build is not seen to name the file, which is no proof that it does not.

        `guesses` adds, for a file that nothing names, each source such as `${name}.cc`.
        """
        uses = [(use.source.condition, use.target) for use in self._uses.get(path, ())]
        may_guess = guesses and not uses
        for name in (file_name(path), ""):
            for glob, conditions in self._globs.get(name, {}).items():
                if fnmatchcase(path, glob) and (may_guess or not _ANY_NAME.fullmatch(glob)):
                    uses += ((and_(condition, unknown()), None) for condition in conditions)
        stated = self.records.source_properties.get((path, "LANGUAGE"), [])
        by_extension = not_(or_(*(item.condition for item in stated)))
        languages = [*stated, Item(_LANGUAGES.get(extension(path), "CXX"), by_extension)]
        return [
            Compilation(path, language.condition, language.text, target)
            for condition, target in uses
            for language in under(condition, languages)
        ]

    def compiled(self, path: str) -> Condition | None:
        """Where a source is compiled. None if the CMake files do not show it."""
        found = self.compilations(path) if self.records.is_complete else []
        return or_(*(compilation.condition for compilation in found)) if found else None

    @memoized
    def flags(self, compilation: Compilation) -> list[Item]:
        """The compiler's options, a word each, such as `-DX=1`, `-std=c++17` and `cxx_std_17`.

        Each is given where its condition holds. Targets from outside the project may add more.
        """
        path, _, language, target = compilation
        items: list[Item] = []
        for key in ("COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "COMPILE_FLAGS"):
            items += self.records.source_properties.get((path, key), ())
            items += target.properties.get(key, ()) if target else ()
        if target:
            items += (*target.flags, *self._inherited(target.links, ALWAYS, {target.name}))
            standards = target.properties.get(f"{language}_STANDARD", ()) if language != "C" else ()
            items += (item._replace(text=f"-std=c++{item.text}") for item in standards)
            items += target.properties.get("NVCC_FLAGS", ()) if language == "CUDA" else ()
        if target and target.directory:
            items += target.directory.definitions
            # `cuda_add_library` runs nvcc itself, without the flags of the CUDA language.
            if language != "CUDA" or "NVCC_FLAGS" not in target.properties:
                items += target.directory.variables.get(f"CMAKE_{language}_FLAGS", ())
        known, narrowed = given({LANGUAGE: language}), {}
        for condition in {item.condition for item in items}:
            narrowed[condition] = assuming(condition, known)
        return [
            Item(word, narrowed[item.condition], item.origins)
            for item in items
            if narrowed[item.condition] is not NEVER
            for word in re.sub(r"([-/][DU])\s+", r"\1", item.text).removeprefix("SHELL:").split()
        ]

    def _inherited(self, links: list[Item], where: Condition, seen: set[str]) -> Iterator[Item]:
        for link in under(where, links):
            if link.text not in seen and (target := self.records.targets.get(link.text)):
                seen.add(link.text)
                yield from under(link.condition, target.interface)
                yield from self._inherited(target.interface_links, link.condition, seen)

    def definitions(self, compilation: Compilation, macro: str) -> list[Item]:
        """The options that define a macro. Each item's text is the macro's value."""
        pattern = re.compile(rf"[-/]D{re.escape(macro)}(?:=(.*))?")
        found = ((item, pattern.fullmatch(item.text)) for item in self.flags(compilation))
        return [
            item._replace(text="1" if match[1] is None else match[1])
            for item, match in found
            if match
        ]

    def calls(self, *names: str) -> list[Call]:
        """Each run of these commands, named in lower case. `set`, `list` and `string` have none."""
        return [call for call in self.records.calls if call.name in names]
