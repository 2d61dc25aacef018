"""Finds the toolkits and the host compiler that the machine already has."""

import os
from functools import cache
from glob import glob
from tempfile import TemporaryDirectory

from cudnncompat.compilers.process import CompilerError, Finished, Limits, run
from cudnncompat.compilers.toolchains.catalog import TOOLKIT
from cudnncompat.packs.loader import builtin
from cudnncompat.packs.version_set import parse_version
from cudnncompat.project.paths import absolute, inside

_LIMITS = Limits(seconds=120)


@cache
def toolkits() -> dict[str, str]:
    """Return the folder of each installed toolkit, by release. Nothing in it is run."""
    pack = builtin(TOOLKIT)
    roots = [os.environ.get(name, "") for name in pack.install.variables]
    roots += [os.path.dirname(os.path.dirname(path)) for path in _on_path("nvcc")]
    roots += [root for pattern in pack.install.prefixes for root in sorted(glob(pattern))]
    family = pack.families[0]
    found: dict[str, str] = {}
    for root in map(absolute, filter(os.path.isabs, roots)):
        header = f"{root}/include/{family.headers[0]}"
        # A toolkit that is spread over /usr has no include folder of its own.
        if root != "/usr" and os.access(f"{root}/bin/nvcc", os.X_OK) and os.path.isfile(header):
            with open(header, encoding="latin-1") as stream:
                lines = (line.split() for line in stream)
                words = next((w for w in lines if w[:2] == ["#define", family.macros[0].name]), [])
            if len(words) > 2 and words[2].isdecimal() and (known := pack.decode(int(words[2]))):
                found.setdefault(f"{known[0]}.{known[1]}", root)
    return found


@cache
def host(checkout: str) -> tuple[str, str]:
    """Return the path and the full version of the system's g++, or two empty strings."""
    for path in _on_path("g++"):
        if not path.startswith(inside(checkout)):
            number = ask([path, "-dumpfullversion"]).output.decode("latin-1").strip()
            if parse_version(number):
                return path, number
    return "", ""


def ask(command: list[str]) -> Finished:
    """Run a compiler on a question of our own. One that cannot start counts as failed."""
    with TemporaryDirectory() as scratch:
        try:
            return run(command, scratch, _LIMITS)
        except CompilerError as error:
            return Finished(1, b"", f"error: it {error}".encode())


def _on_path(name: str) -> list[str]:
    """A relative folder would be the project's. A link to another program, as ccache, is none."""
    paths = (f"{folder}/{name}" for folder in os.get_exec_path() if os.path.isabs(folder))
    found = (absolute(path) for path in paths if os.access(path, os.X_OK))
    return [path for path in found if name in os.path.basename(path)]
