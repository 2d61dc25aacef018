"""Standard output for findings, standard error for everything else."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import click

from cudnncompat.engine.result import NO_POLICY, Result
from cudnncompat.engine.targets import Targets
from cudnncompat.finding import FileError, HeldBack
from cudnncompat.output.terminal import counted, printable
from cudnncompat.packs.policy import describe_policy

_BAR_CELLS = 30
# Seconds before a bar appears, so that a quick run shows none.
_BAR_DELAY = 0.3


def say(text: str) -> None:
    click.echo(printable(text), err=True)


def say_errors(errors: Iterable[FileError]) -> None:
    for error in errors:
        place = error.path if error.line is None else f"{error.path}:{error.line}"
        say(f"error: {place}: {error.message}")


def emit(text: str) -> None:
    """Write to standard output. A file or a pipe gets UTF-8 and line feeds on every system."""
    if sys.stdout.isatty():
        click.echo(text, nl=False)
    else:
        click.echo(text.encode("utf-8", "backslashreplace"), nl=False)


def is_fancy(terminal: bool) -> bool:
    return terminal and os.environ.get("TERM") != "dumb"


def wants_colour() -> bool:
    return is_fancy(sys.stdout.isatty()) and not os.environ.get("NO_COLOR")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yields `update(done, total)`, or None off a terminal. The bar is wiped at the end."""
    if not is_fancy(sys.stderr.isatty()):
        yield None
        return
    due = time.monotonic() + _BAR_DELAY
    drawn = 0

    def update(done: int, total: int) -> None:
        nonlocal due, drawn
        if time.monotonic() >= due:
            due = time.monotonic() + 0.1
            cells = "#" * (_BAR_CELLS * done // max(total, 1))
            line = f"{label} [{cells:-<{_BAR_CELLS}}] {done}/{total}".ljust(drawn)
            drawn = len(line)
            click.echo("\r" + line, nl=False, err=True)

    try:
        yield update
    finally:
        if drawn:
            click.echo("\r" + " " * drawn + "\r", nl=False, err=True)


def say_policy(targets: Targets) -> None:
    """One line for each different policy that the files fall under."""
    policies = [context.settings.policy for context, files in targets.batches if files]
    for text in dict.fromkeys(describe_policy(policy.values()) for policy in policies if policy):
        say(f"Supported: {text}.")


def say_summary(result: Result, summary: list[str], *, verbose: bool, quiet: bool) -> None:
    """Print errors, notes, assumptions and the summary. `quiet` hides them from a clean run."""
    say_errors(result.errors)
    if quiet and not (result.findings or result.changed or result.errors):
        # Without this, a hook that checks nothing would seem to pass.
        for note in result.notes:
            if note == NO_POLICY or note.startswith("not judged"):
                say(f"note: {note}")
        return
    for note in result.notes:
        say(f"note: {note}")
    for text in result.left_alone if verbose else ():
        say(f"left alone: {text}")
    for text in result.not_followed if verbose else ():
        say(f"not followed: {text}")
    for text in result.assumptions:
        say(f"assumed: {text}")
    if result.silenced:
        summary.append(f"{result.silenced:,} silenced by comments")
    if result.left_alone and not verbose:
        summary.append(
            f"{counted(len(result.left_alone), 'version test')} left alone; --verbose says why"
        )
    if result.errors:
        summary.append(f"{counted(len(result.errors), 'file')} could not be handled")
    say(". ".join(summary) + ".")
    _say_held_back(result.held_back)


def _say_held_back(held_back: Iterable[HeldBack]) -> None:
    by_setting: dict[tuple[str, str], list[HeldBack]] = {}
    for held in held_back:
        by_setting.setdefault((held.library, held.setting), []).append(held)
    for (library, setting), group in by_setting.items():
        first = next((held for held in group if held.evidence), group[0])
        place = " (see {}:{})".format(*first.evidence) if first.evidence else ""
        say(
            f"{counted(len(group), 'fix is', 'fixes are')} held back because {first.doubt}{place}. "
            f"If that is not so, set `{setting}` under [{library}]."
        )


def fix_counts(result: Result) -> tuple[int, int]:
    """How many findings have a safe fix, and how many an unsafe one."""
    safeties = [finding.fix.safety for finding in result.findings if finding.fix]
    return safeties.count("safe"), safeties.count("unsafe")
