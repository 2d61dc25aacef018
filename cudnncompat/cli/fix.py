"""`cudnncompat fix`."""

import re
import sys
from collections.abc import Sequence

import click

from cudnncompat import output
from cudnncompat.checks import registry
from cudnncompat.cli import console
from cudnncompat.cli.options import OptionsCommand, with_verbosity
from cudnncompat.engine.fix import run_fix
from cudnncompat.engine.known.target_branch import TargetBranch
from cudnncompat.engine.result import Result
from cudnncompat.engine.targets import Targets
from cudnncompat.errors import UsageError
from cudnncompat.finding import Finding
from cudnncompat.output.terminal import counted, printable
from cudnncompat.project.cache import digest_of
from cudnncompat.project.options import Options

_MOST_NAMED = 20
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
    help="Print the findings that remain, and do not just count them.",
)
@click.option("--hide-remaining", is_flag=True, help="Say nothing of the findings that remain.")
@click.option("--changed-since", metavar="REF", help="Fix only what is new since the merge base.")
@click.option("--no-reformat", is_flag=True, help="Do not run the project's formatter.")
@click.option("--exit-non-zero-on-fix", is_flag=True, help="Exit with 1 if there is a fix to make.")
@with_verbosity
def command(
    paths: tuple[str, ...],
    options: Options,
    diff: bool,
    unsafe: bool,
    form: str | None,
    hide_remaining: bool,
    changed_since: str | None,
    no_reformat: bool,
    exit_non_zero_on_fix: bool,
    verbose: bool,
    quiet: bool,
) -> None:
    """Apply the safe fixes, and say what to do next.

    Exits with 0, or with 2 if a file could not be handled.
    """
    if diff and form not in (None, "text"):
        raise UsageError(f"--diff prints a patch, so it cannot go with --format {form}")
    branch = TargetBranch(changed_since)
    is_for_change = changed_since is not None
    targets = Targets(
        paths or ["."], options, branch.read, for_change=is_for_change, recover=not diff
    )
    since = None
    if changed_since is not None:
        from cudnncompat.engine.known.changed_since import ChangedSince

        since = ChangedSince(changed_since, targets, branch, None)
    if not quiet:
        console.say_policy(targets)
    with console.progress_bar("fixing") as progress:
        result = run_fix(
            targets,
            unsafe=unsafe,
            diff=diff,
            reformat=not no_reformat,
            since=since,
            progress=progress,
        )
    if hide_remaining:
        result = result._replace(findings=[], held_back=[])
    # What the compilers still refuse is the point of such a run, and slow to ask again.
    form = form or ("text" if options.compile else None)
    if diff:
        _show(result.diff)
    else:
        shown = result.findings if form else list(filter(_is_unseen_by_check, result.findings))
        console.emit(output.render(form or "text", shown, console.wants_colour(), result.errors))
        _say_changed(result.changed, verbose)
    done = f"{counted(result.fixed, 'finding')} in {counted(len(result.changed), 'file')}"
    summary = [f"{'Would fix' if diff else 'Fixed'} {done}"]
    if result.findings:
        breaks = sum(finding.severity == "error" for finding in result.findings)
        among = f", among them {counted(breaks, 'build break')}" if breaks else ""
        summary.append(f"{counted(len(result.findings), 'finding')} left{among}")
    if held := console.fix_counts(result)[1]:
        summary.append(f"{held:,} can be fixed with `cudnncompat fix --unsafe`")
    console.say_summary(result, summary, verbose=verbose, quiet=quiet)
    if not (diff or quiet) and (step := _next_step(result, unsafe, is_listed=bool(form))):
        console.say(f"Next: {step}.")
    sys.exit(2 if result.errors else 1 if result.changed and exit_non_zero_on_fix else 0)


def _is_unseen_by_check(finding: Finding) -> bool:
    """Whether only this run can tell: what its edits left behind, or why it withdrew a fix."""
    return finding.withdrawn or registry.field(finding.rule, "follows_fixes")


def _say_changed(paths: Sequence[str], verbose: bool) -> None:
    shown = paths if verbose else paths[:_MOST_NAMED]
    for path in shown:
        console.say(f"changed: {path}")
    if more := len(paths) - len(shown):
        console.say(f"changed: {counted(more, 'more file')}; --verbose names them")


def _next_step(result: Result, unsafe: bool, is_listed: bool) -> str:
    """The order is always `fix`, `verify`, `fix --unsafe`, `check`."""
    steps = []
    if result.changed and unsafe:
        steps.append("read the diff")
    elif result.changed:
        steps.append("`cudnncompat verify` has a preprocessor confirm these edits")
    if console.fix_counts(result)[1]:
        steps.append("`cudnncompat fix --unsafe` makes the edits that need a review")
    elif not is_listed and not all(map(_is_unseen_by_check, result.findings)):
        steps.append("`cudnncompat check` lists what is left")
    return "; then ".join(steps)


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
