"""The files from which `init` takes its evidence, and the form in which it gives a setting."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from cudnncompat.build.model import build_of
from cudnncompat.build.signs import build_scripts
from cudnncompat.build.system import BuildSystem
from cudnncompat.commands.survey import Survey
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.project.paths import display, inside, is_cmake

_VENDORED = re.compile(
    r"(?i)_?(?:(?:3rd|third)[-_]?party|extern(?:als?)?|vendor(?:ed)?|deps|dependencies|sub(?:modules|projects))"
)
# What these need says little about what the project needs.
_ASIDE = re.compile(r"(?i)tests?|examples?|samples?|benchmarks?|demos?|docs?")


class Entry(NamedTuple):
    """A key with its evidence. A list's items each have their own. A `doubt` comments it out."""

    key: str
    value: str | bool | dict[str, str]
    evidence: str = ""
    doubt: str = ""

    def lines(self) -> list[str]:
        comment = ", but ".join(filter(None, (self.evidence, self.doubt)))
        if not isinstance(self.value, dict):
            return [
                _commented(
                    f"{'# ' * bool(self.doubt)}{self.key} = {json.dumps(self.value)}", comment
                )
            ]
        items = (_commented(f"  {json.dumps(text)},", why) for text, why in self.value.items())
        return [_commented(f"{self.key} = [", comment), *items, "]"] if self.value else []


def _commented(text: str, comment: str) -> str:
    return f"{text}  # {comment}" if comment else text


def vendored_folder(path: str) -> str | None:
    """The first folder of a relative path whose name says that it holds others' code."""
    folders = path.split("/")[:-1]
    at = next((index for index, name in enumerate(folders) if _VENDORED.fullmatch(name)), None)
    return None if at is None else "/".join(folders[: at + 1])


def is_aside(path: str) -> bool:
    return any(map(_ASIDE.fullmatch, path.split("/")[:-1]))


class Tree(Survey):
    """The project's own files under the current folder: not vendored, and not excluded."""

    def own(self, paths: Iterable[str]) -> list[str]:
        below = (path for path in paths if path.startswith(inside(self.cwd)))
        kept = self.context.settings.not_excluded(below, self.project.root)
        return [path for path in kept if not vendored_folder(self.shown(path))]

    def shown(self, path: str) -> str:
        return display(path, self.cwd)

    @cached_property
    def scripts(self) -> list[str]:
        """Its build files and build scripts, and those of the folders above that may build it."""
        every = build_scripts(self.project)
        outer = [path for path in every if not path.startswith(inside(self.cwd))]
        return self.own(every) + [path for path in outer if not vendored_folder(self.shown(path))]

    @cached_property
    def cmake_files(self) -> list[str]:
        return self.own(filter(is_cmake, self.scripts))

    @property
    def build(self) -> BuildSystem:
        return build_of(self.project).cmake

    @cached_property
    def lowering(self) -> Lowering:
        return Lowering(self.model.space, self.model.libraries, by_name=True)
