"""What one reading of a project's CMake files records. Every condition here is absolute."""

from collections import defaultdict
from typing import NamedTuple

from cudnncompat.build.cmake.syntax import Branch
from cudnncompat.build.conditions import Condition
from cudnncompat.build.values import Item, Origin, Value


class Visit(NamedTuple):
    """One time that an `if` or `elseif` is reached, and where each of its leaves is then true."""

    reach: Condition
    leaves: list[Condition]


class Call(NamedTuple):
    """One time that a command is run, with its arguments expanded."""

    name: str
    arguments: list[Item]
    reach: Condition
    origin: Origin
    folder: str


class Directory:
    """One run of a `CMakeLists.txt`. `variables` are those that shape compilation, at its end."""

    def __init__(self, folder: str, parent: "Directory | None" = None) -> None:
        self.folder = folder
        self.definitions: list[Item] = list(parent.definitions) if parent else []
        self.options: list[Item] = list(parent.options) if parent else []
        self.variables: dict[str, list[Item]] = {}


class Target:
    """A library or program. `flags` are its own, and `interface` those of whatever links to it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.directory: Directory | None = None
        self.flags: list[Item] = []
        self.interface: list[Item] = []
        self.links: list[Item] = []
        self.interface_links: list[Item] = []
        self.properties: dict[str, list[Item]] = defaultdict(list)


class Use(NamedTuple):
    """A source, given to a target, or else to a command that may compile it."""

    source: Item
    target: Target | None


class Records:
    """`visits` are keyed by a command's path and offset, `source_properties` by path and name."""

    def __init__(self) -> None:
        self.visits: dict[tuple[str, int], list[Visit]] = defaultdict(list)
        self.calls: list[Call] = []
        self.files: dict[str, list[Condition]] = defaultdict(list)
        self.directories: list[Directory] = []
        self.targets: dict[str, Target] = {}
        self.uses: list[Use] = []
        self.source_properties: dict[tuple[str, str], list[Item]] = defaultdict(list)
        self.options: dict[str, Value] = {}
        self.routines: list[Branch] = []
        self.is_complete = True

    def target(self, name: str) -> Target:
        return self.targets.get(name) or self.targets.setdefault(name, Target(name))
