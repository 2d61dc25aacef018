"""Runs one job with one toolchain, and records what the compilers said."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cudnncompat.compilers import process, steps
from cudnncompat.compilers.confinement import dependencies
from cudnncompat.compilers.jobs import Job
from cudnncompat.compilers.preprocessed import Preprocessed
from cudnncompat.compilers.toolchains.toolchain import Toolchain
from cudnncompat.project.paths import absolute, inside

LIMITS = process.Limits()
PREPROCESSOR = "preprocessor"
# An empty stand-in can turn on an include that `__has_include` guards.
_STAND_IN_ROUNDS = 3
_MOST_OUTPUT = 8 * 2**20


class Record(NamedTuple):
    """What a job's steps printed and read, in a form that JSON can hold.

    `outputs` has the name, exit status and text of each step that ran. `read` has the files that
    are not the toolchain's; it is None if they are not all known. `missing` has the headers that
    got an empty stand-in, and `included` the files that the project's own includes found. `trails`
    has the includes that lead to a missing header, or to a file that a step names. `kept` is as in
    `Preprocessed`.
    """

    outputs: list[tuple[str, int, str]]
    read: list[str] | None
    missing: list[str]
    included: list[str]
    trails: dict[str, list[tuple[str, int]]]
    kept: dict[str, list[int]]


def run(job: Job, toolchain: Toolchain, root: str, mirror: str) -> Record:
    """Run a job of the project in `root`, whose files are read from the folder `mirror`.

    Raises `CompilerError` if a step gives no answer.
    """
    with TemporaryDirectory(prefix="cudnncompat-") as scratch:
        return _Run(job, toolchain, root, mirror, absolute(scratch)).record()


class _Run:
    def __init__(self, job: Job, toolchain: Toolchain, root: str, mirror: str, scratch: str):
        self._toolchain = toolchain
        self._root, self._mirror, self._scratch = inside(root), inside(mirror), scratch
        # Deep enough for a name such as ../../config.h.
        self._stand_ins = f"{scratch}/stand-ins/a/b/c/d"
        self._passes, self._variables = steps.passes(job, toolchain, scratch)
        self._paths = [word for flag, path in job.paths for word in (flag, self._mirrored(path))]
        self._paths += (word for folder in toolchain.include_dirs for word in ("-isystem", folder))
        self._paths += "-idirafter", self._stand_ins
        self._unit = self._mirrored(job.unit)
        self._seen = Preprocessed(mirror)
        self._outputs: list[tuple[str, int, str]] = []
        self._read: set[str] | None = set()
        self._missing: dict[str, str] = {}

    def record(self) -> Record:
        # After an #error the compilers would go on, and give thousands of errors more.
        if all(map(self._preprocess, self._passes)):
            Path(self._scratch, steps.STUB).touch()
            for one in self._passes:
                for name, command in one.checks:
                    if not self._note(name, self._start(command)):
                        break
        seen, printed = self._seen, "".join(text for _, _, text in self._outputs)
        named = {self._real(p): p for p in seen.includers if self._real(p) in printed}
        included = (p for p, (by, _) in seen.includers.items() if by.startswith(self._mirror))
        return Record(
            self._outputs,
            None if self._read is None or seen.has_directives else self._outside(self._read),
            sorted(self._missing),
            [self._real(path) for path in included if not path.startswith(self._stand_ins)],
            {
                name: [(self._real(by), line) for by, line in seen.trail(path)]
                for name, path in (named | self._missing).items()
            },
            {absolute(self._real(path)): sorted(lines) for path, lines in seen.kept.items()},
        )

    def _preprocess(self, one: steps.Pass) -> bool:
        listed = Path(self._scratch, "unit.d")
        # The project's folders go before the toolkit's own, as nvcc puts them.
        command = [one.preprocess[0], *self._paths, *one.preprocess[1:], self._unit]
        command += "-MT", "unit", "-MF", str(listed)
        for rounds_left in reversed(range(_STAND_IN_ROUNDS)):
            listed.unlink(missing_ok=True)
            done = self._start([*command, "-MD"])
            if not (rounds_left and b"No such file or directory" in done.errors):
                break
            self._start([*command, "-M", "-MG"])
            self._stand_in(dependencies(listed.read_bytes()) if listed.exists() else [])
        if self._read is not None:
            files = dependencies(listed.read_bytes()) if listed.exists() else []
            self._read = self._read.union(files) if files else None
        if b"pch_preprocess" in done.output:
            raise process.CompilerError("it would load a precompiled header")
        self._seen.add(done.output)
        Path(one.text).write_bytes(done.output)
        return self._note(PREPROCESSOR, done)

    def _stand_in(self, names: Iterable[str]) -> None:
        """Headers that were found are listed by absolute paths, and missing ones as spelt."""
        os.makedirs(self._stand_ins, exist_ok=True)
        for name in names:
            path = os.path.join(self._stand_ins, name)
            if os.path.normpath(path).startswith(f"{self._scratch}/stand-ins/"):
                with suppress(OSError):
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    Path(path).touch(exist_ok=False)
                    self._missing[name] = path

    def _start(self, command: list[str]) -> process.Finished:
        try:
            return process.run(command, self._scratch, LIMITS, variables=self._variables)
        except process.CompilerError as error:
            raise process.CompilerError(f"{os.path.basename(command[0])} {error}") from None

    def _note(self, step: str, done: process.Finished) -> bool:
        if len(done.errors) > _MOST_OUTPUT:
            raise process.CompilerError(f"the {step} printed too much")
        # A front end may crash after an error, which still holds.
        if done.status and b"error" not in done.errors.lower():
            raise process.CompilerError(f"the {step} stopped with status {done.status}")
        text = os.fsdecode(done.errors).replace(self._mirror, self._root)
        self._outputs.append((step, done.status, text))
        return not done.status

    def _outside(self, paths: Iterable[str]) -> list[str]:
        """Follow links first, since `..` after one leads elsewhere than it seems to."""
        ours = tuple(inside(absolute(path)) for path in (self._scratch, *self._toolchain.folders))
        return sorted({self._real(p) for p in map(absolute, paths) if not p.startswith(ours)})

    def _mirrored(self, path: str) -> str:
        is_inside = inside(path).startswith(self._root)
        return (self._mirror + path[len(self._root) :]).rstrip("/") if is_inside else path

    def _real(self, path: str) -> str:
        return self._root + path[len(self._mirror) :] if path.startswith(self._mirror) else path
