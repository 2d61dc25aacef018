"""The records that the writers hand to the judges."""

from typing import NamedTuple


class Build(NamedTuple):
    """One supported way to compile a unit: its macros, and the headers that the compiler forces."""

    unit: str
    macros: dict[str, object]
    forced: tuple[str, ...] = ()


class Machine(NamedTuple):
    """One supported place to run Python. A field is None where the library or GPU is missing."""

    cudnn: int | None
    cuda: tuple[int, int] | None
    gpu: tuple[int, int] | None
    rocm: bool = False


class Project(NamedTuple):
    """`guards` are pieces of text that no fix may remove."""

    seed: int
    files: dict[str, str]
    builds: list[Build] | list[Machine]
    guards: list[str]


class Variant(NamedTuple):
    """A project's files at one `stage`: "before", "fix" or "unsafe"."""

    project: Project
    stage: str
    files: dict[str, str]


class Fault(NamedTuple):
    variant: Variant
    what: str


class Mishap(NamedTuple):
    """What goes wrong in a write: with the file `victim`, or by a `fault` at one `step`."""

    victim: str
    fault: object
    step: int


class Scenario(NamedTuple):
    """A project, and `commands` that stand for its users: no fix may change what they print.

    `form` names what is special about it. `init` has the arguments of a run before the fixes.
    """

    seed: int
    form: str
    files: dict[str, str]
    commands: list[tuple[str, ...]]
    init: tuple[str, ...] = ()
    mishap: Mishap | None = None
