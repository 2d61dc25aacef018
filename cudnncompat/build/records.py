"""What a reader of build files records: targets, sources and flags, each with its condition.

The terms are CMake's. The readers of other build systems fill in the parts that they have.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cudnncompat.build.cmake.syntax import Branch
from cudnncompat.build.conditions import ALWAYS, Condition
from cudnncompat.build.values import Item, Origin, Value

# The symbol for the folder in which the build runs.
BINARY_DIR = "${CMAKE_BINARY_DIR}"


class Visit(NamedTuple):
    """One time that an `if` or `elseif` is reached, and where each of its leaves is then true."""

    reach: Condition
    leaves: list[Condition]
    # Where a fatal error has already ended the build.
    stops: tuple[Condition, ...] = ()


class Call(NamedTuple):
    """One time that a command is run, with its arguments expanded."""

    name: str
    arguments: list[Item]
    reach: Condition
    origin: Origin
    folder: str


class Directory:
    """One run of a build file, such as a `CMakeLists.txt`.

    `variables` are those that shape compilation, at its end. `stops` say where the whole build
    that it is part of ends in an error.
    """

    def __init__(self, folder: str, parent: "Directory | None" = None) -> None:
        self.folder = folder
        self.definitions: list[Item] = list(parent.definitions) if parent else []
        self.options: list[Item] = list(parent.options) if parent else []
        self.variables: dict[str, list[Item]] = {}
        self.stops: list[Condition] = parent.stops if parent else []


class Target:
    """A library or program. `flags` are its own, and `interface` those of whatever links to it."""

    def __init__(self, name: str, directory: Directory | None = None) -> None:
        self.name = name
        self.directory = directory
        self.flags: list[Item] = []
        self.interface: list[Item] = []
        self.links: list[Item] = []
        self.interface_links: list[Item] = []
        self.properties: dict[str, list[Item]] = defaultdict(list)


class Use(NamedTuple):
    """A source, given to a target, or else to a command that may compile it."""

    source: Item
    target: Target | None
    directory: Directory


class Template(NamedTuple):
    """A file that the build makes from `source`, by filling in `values`, as in `configure_file`."""

    source: str
    output: str
    values: dict[str, Value]
    condition: Condition = ALWAYS


class Records:
    """All that one reading found.

    `visits` are keyed by a command's path and offset, and `source_properties` by the folder that
    sees them, the source and the property. `options` has the first default of each of the user's
    settings, and `declarations` all of them, with where each is given.
    `given_up` says why the reader stopped following a command, and `unfinished` why it stopped.
    `pinned` are the words whose list is read by position, or that go into a target's name.
    `shipped` are patterns for the files that a makefile installs or a Python package holds.
    """

    def __init__(self) -> None:
        self.visits: dict[tuple[str, int], list[Visit]] = defaultdict(list)
        self.calls: list[Call] = []
        self.files: dict[str, list[Condition]] = defaultdict(list)
        self.directories: list[Directory] = []
        self.targets: dict[str, Target] = {}
        self.uses: list[Use] = []
        self.source_properties: dict[tuple[str, str, str], list[Item]] = defaultdict(list)
        self.options: dict[str, Value] = {}
        self.declarations: dict[str, list[tuple[Condition, Value]]] = defaultdict(list)
        self.routines: list[Branch] = []
        self.templates: list[Template] = []
        self.given_up: dict[Origin, str] = {}
        self.unfinished = ""
        self.shipped: set[str] = set()
        self.pinned: set[Origin] = set()

    @property
    def is_complete(self) -> bool:
        return not self.unfinished

    def declare(self, name: str, default: Value, where: Condition = ALWAYS) -> None:
        self.options.setdefault(name, default)
        self.declarations[name].append((where, default))

    def pin(self, items: Iterable[Item]) -> None:
        self.pinned.update(origin for item in items for origin in item.origins)

    def target(self, name: str) -> Target:
        return self.targets.get(name) or self.targets.setdefault(name, Target(name))
