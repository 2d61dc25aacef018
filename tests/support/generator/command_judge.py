"""Fixes a scenario, and compares what its users' commands print before and after.

No command runs unless a fix has changed a file, so most projects cost only the fix.
"""

import os
import subprocess
from contextlib import chdir, suppress

from click.testing import CliRunner

from cudnncompat.cli import cli
from tests.support.faults import run_with_fault
from tests.support.paths import ROOT

from .model import Fault, Variant
from .pieces import CUDA, CUDNN

FIX = ("fix", "--select", "dead,version-floor-stale", "--jobs", "1")
SYSTEM = {
    **{each.header: f"#define {each.macro} {each.current}\n" for each in (CUDA, CUDNN)},
    "config.h": "",
    "user.cc": "#if DEMO_NEW\nint user;\n#endif\n",
}
_ATTRIBUTE = "user.demo"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def printed(scratch, variant):
    """For each command, its exit status and the words that it prints."""
    folder = write(scratch / f"{variant.project.seed}-{variant.stage}", variant.files)
    system = str(write(scratch / "stand-ins", SYSTEM))
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests/cases/stubs")}
    results = []
    for command in variant.project.commands:
        words = [word.replace("$SYSTEM", system) for word in command]
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        results.append((done.returncode, (done.stdout + done.stderr).split()))
    return results


def _run(*arguments):
    """The complaint of a run, if it fails."""
    result = CliRunner().invoke(cli, arguments)
    return result.exit_code and f"{arguments[0]} failed: {result.output or result.exception!r}"


def _stages(scenario):
    """Run the product in the current folder. Yield each stage's name, and what went wrong."""
    if scenario.init:
        yield "init", _run(*scenario.init)
    if scenario.mishap:
        yield from _with_mishap(scenario.form, *scenario.mishap)
    else:
        # Some edits are made only by the run that removes a version test.
        if scenario.seed % 3:
            yield "fix", _run(*FIX)
        yield "unsafe", _run(*FIX, "--unsafe")


def _with_mishap(form, victim, fault, step):
    if form == "read_only":
        os.chmod(victim, 0o444)
        _run(*FIX, "--unsafe")
        yield "unsafe", None
    elif form == "hard_link":
        os.link(victim, link := f"{os.getcwd()}.link")
        failed = _run(*FIX, "--unsafe")
        yield "unsafe", failed or (not os.path.samefile(victim, link) and "a hard link is broken")
    elif form == "attribute":
        # Not every system has them.
        with suppress(OSError, AttributeError):
            os.setxattr(victim, _ATTRIBUTE, b"kept")
            failed = _run(*FIX, "--unsafe")
            yield (
                "unsafe",
                failed or (_ATTRIBUTE not in os.listxattr(victim) and "lost an attribute"),
            )
    elif hasattr(os, "fork"):
        run_with_fault((*FIX, "--unsafe"), step, fault)
        if form != "kill":
            yield "stopped", None
        failed = _run(*FIX, "--unsafe")
        litter = [name for name in os.listdir() if name.startswith(".cudnncompat")]
        yield "unsafe", failed or (litter and "left a temporary file")


def judge(scratch, scenario):
    """Return the variants that a scenario went through, and its first fault if it has one."""
    folder = write(scratch / str(scenario.seed), scenario.files)
    variants, before = [Variant(scenario, "before", scenario.files)], None
    with chdir(folder):
        for stage, complaint in _stages(scenario):
            files = {name: (folder / name).read_bytes().decode() for name in scenario.files}
            variant = Variant(scenario, stage, files)
            if not complaint and files != variants[-1].files:
                variants.append(variant)
                before = before or printed(scratch, variants[0])
                if any(status for status, _ in before):
                    complaint = f"a command fails before any fix: {before}"
                elif (after := printed(scratch, variant)) != before:
                    complaint = f"a user sees a change:\n{before}\n{after}"
            if complaint:
                return variants, Fault(variant, f"{scenario.form}: {complaint}")
    return variants, None
