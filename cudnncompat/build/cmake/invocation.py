"""One run of a command, and the state that it acts on."""

from collections.abc import Iterable
from typing import NamedTuple

from cudnncompat.build.cmake.generator import unwrapped
from cudnncompat.build.cmake.syntax import Command
from cudnncompat.build.cmake.variables import Variables
from cudnncompat.build.conditions import (
    Condition,
)
from cudnncompat.build.records import Directory, Records, Target, Use
from cudnncompat.build.values import (
    Item,
    Value,
    located,
    under,
)
from cudnncompat.project.paths import is_cpp


class Invocation(NamedTuple):
    """A command with its arguments expanded, and the state that it runs in."""

    command: Command
    values: list[Value]
    path: str
    reach: Condition
    variables: Variables
    directory: Directory
    records: Records

    def items(self, start: int = 0) -> list[Item]:
        return [item for value in self.values[start:] for item in value.items if item.text]

    def word(self, at: int) -> str:
        return (self.values[at].text or "") if at < len(self.values) else ""

    def absolute(self, items: Iterable[Item]) -> list[Item]:
        """As a target sees them: with generator expressions read, under the command's reach."""
        return under(self.reach, unwrapped(items))

    def located(self, text: str) -> str:
        return located(self.directory.folder, text)


def give_away(call: Invocation, items: Iterable[Item]) -> None:
    """Note that any source among the items may be compiled, in a way that is out of sight."""
    use(call, items, None)


def use(call: Invocation, items: Iterable[Item], target: Target | None) -> None:
    """Record the sources among the items."""
    for item in call.absolute(
        item for item in items if "." in item.text or "<" in item.text or ">" in item.text
    ):
        if is_cpp(item.text):
            call.records.uses.append(
                Use(item._replace(text=call.located(item.text)), target, call.directory)
            )
