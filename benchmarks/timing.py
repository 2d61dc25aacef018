"""Times commands against each other in one run, so that only ratios matter."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
TOOL = [sys.executable, "-m", "cudnncompat"]
IMPORT_CLICK = [sys.executable, "-c", "import click"]


class Measure(NamedTuple):
    seconds: float
    megabytes: float


def lay_out(tree: Path, folder: Path) -> Path:
    """Copy the tree into a new repository."""
    shutil.copytree(tree, folder, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    for command in (["init", "-q"], ["add", "-Af"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
    return folder


def ratio(best: dict[str, Measure], one: str, other: str) -> float:
    return best[one].seconds / best[other].seconds


def race(
    commands: dict[str, list[str]],
    folder: Path,
    rounds: int,
    before_each: Callable[[], object] = tuple,
) -> dict[str, Measure]:
    """Each command's best wall time over interleaved rounds, and its largest process."""
    # An installed package has its bytecode, whatever this environment says.
    compileall.compile_dir(ROOT / "cudnncompat", quiet=1)
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    best: dict[str, Measure] = {}
    for _ in range(rounds):
        for name, command in commands.items():
            before_each()
            start = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            seconds = time.perf_counter() - start
            if process.returncode not in (0, 1):
                sys.exit(f"{name} failed with status {process.returncode}")
            old = best.get(name, Measure(seconds, 0))
            best[name] = Measure(
                min(old.seconds, seconds), max(old.megabytes, usage.ru_maxrss / 1024)
            )
    return best
