"""`cudnncompat fix`."""

import re
import sys

import click

from cudnncompat import output
from cudnncompat.cli import console
from cudnncompat.cli.options import OptionsCommand, with_verbosity
from cudnncompat.engine.fix import run_fix
from cudnncompat.engine.targets import Targets
from cudnncompat.errors import UsageError
from cudnncompat.output.terminal import counted, printable
from cudnncompat.project.cache import digest_of
from cudnncompat.project.options import Options

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
# What GitHub Actions obeys in a log. `::testing::Test` is no command, and is common in C++.
_WORKFLOW_COMMAND = (
    rb"(?i)##\[|(?:^|[\r\n])[^!-~\r\n]*::"
    rb"(?:error|warning|notice|debug|echo|(?:end)?group|\w+-[\w-]+)(?: [^\r\n]*)?::"
)


@click.command("fix", cls=OptionsCommand)
@click.argument("paths", nargs=-1)
@click.option("--diff", is_flag=True, help="Print a patch for 'git apply', and write nothing.")
@click.option("--unsafe", is_flag=True, help="Also apply the fixes that a person should review.")
@click.option(
    "--format",
    "form",
    type=click.Choice(output.FORMATS),
    help="How to print the findings that remain.",
)
@click.option("--hide-remaining", is_flag=True, help="Do not print the findings that remain.")
@with_verbosity
def command(
    paths: tuple[str, ...],
    options: Options,
    diff: bool,
    unsafe: bool,
    form: str | None,
    hide_remaining: bool,
    verbose: bool,
    quiet: bool,
) -> None:
    """Apply the safe fixes, and report what remains.

    Exits with 0, or with 2 if a file could not be handled.
    """
    if diff and form not in (None, "text"):
        raise UsageError(f"--diff prints a patch, so it cannot go with --format {form}")
    targets = Targets(paths or ["."], options, recover=not diff)
    if not quiet:
        console.say_policy(targets)
    with console.progress_bar("fixing") as progress:
        result = run_fix(targets, unsafe=unsafe, diff=diff, progress=progress)
    if hide_remaining:
        result = result._replace(findings=[], held_back=[])
    if diff:
        _show(result.diff)
    else:
        console.emit(
            output.render(form or "text", result.findings, console.wants_colour(), result.errors)
        )
    done = f"{counted(result.fixed, 'finding')} in {counted(len(result.changed), 'file')}"
    summary = [f"{'Would fix' if diff else 'Fixed'} {done}"]
    if result.findings:
        summary.append(f"{counted(len(result.findings), 'finding')} left")
    if held := console.fix_counts(result)[1]:
        summary.append(f"{held:,} can be fixed with `cudnncompat fix --unsafe`")
    console.say_summary(result, summary, verbose=verbose, quiet=quiet)
    sys.exit(2 if result.errors else 0)


def _show(patch: bytes) -> None:
    """A pipe gets the exact bytes; a terminal gets them as harmless text."""
    if not sys.stdout.isatty():
        click.echo(_without_commands(patch), nl=False)
        return
    for raw in patch.splitlines():
        line = printable(raw.decode("utf-8", "replace").expandtabs())
        colour = _DIFF_COLOURS.get(line[:1]) if console.wants_colour() else None
        click.echo(click.style(line, fg=colour) if colour else line)


def _without_commands(patch: bytes) -> bytes:
    """A patch cannot be escaped, so commands are paused around it. `git apply` skips both lines."""
    if not re.search(_WORKFLOW_COMMAND, patch):
        return patch
    token = digest_of(patch).encode()
    return b"::stop-commands::%s\n%s::%s::\n" % (token, patch, token)
