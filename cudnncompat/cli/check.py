"""`cudnncompat check`."""

import sys

import click

from cudnncompat import output
from cudnncompat.cli import console
from cudnncompat.cli.options import Function, OptionsCommand, with_verbosity
from cudnncompat.cli.statistics import render_statistics
from cudnncompat.engine.known.new_findings import NewFindings
from cudnncompat.engine.result import Result
from cudnncompat.engine.targets import Targets, rules_of
from cudnncompat.errors import UsageError
from cudnncompat.output.terminal import counted, printable
from cudnncompat.project.options import Options
from cudnncompat.project.paths import absolute, parent


def with_known(function: Function) -> Function:
    """The options that `review` has too."""
    since = click.option(
        "--changed-since", metavar="REF", help="Report only what is new since the merge base."
    )
    baseline = click.option("--baseline", metavar="FILE", help="Hide the findings in this file.")
    count = click.option("--count-file", metavar="FILE", help="Write the number of findings here.")
    return since(baseline(count(function)))


@click.command("check", cls=OptionsCommand)
@click.argument("paths", nargs=-1)
@with_known
@click.option("--write-baseline", metavar="FILE", help="Record the findings in this file.")
@click.option("--format", "form", type=click.Choice(output.FORMATS), default="text")
@click.option("--statistics", is_flag=True, help="Print a count for each rule, not the findings.")
@click.option("--exit-zero", is_flag=True, help="Exit with 0 even if there are findings.")
@click.option("--show-settings", metavar="FILE", help="Print the settings for this file, and stop.")
@with_verbosity
def command(
    paths: tuple[str, ...],
    options: Options,
    changed_since: str | None,
    baseline: str | None,
    count_file: str | None,
    write_baseline: str | None,
    form: str,
    statistics: bool,
    exit_zero: bool,
    show_settings: str | None,
    verbose: bool,
    quiet: bool,
) -> None:
    """Report findings, and change nothing.

    Exits with 0 if there are none, 1 if there are some, and 2 if a file could not be handled.
    """
    if show_settings is not None:
        console.emit(_settings_of(show_settings, options))
        return
    if statistics and form not in ("text", "concise", "json"):
        raise UsageError(f"--statistics prints text or JSON, so it cannot go with --format {form}")
    if write_baseline is not None and (changed_since is not None or baseline is not None):
        raise UsageError("--write-baseline cannot go with --changed-since or --baseline")
    if write_baseline is not None and options.shard:
        raise UsageError("--write-baseline needs all the units, so it cannot go with --shard")
    check = NewFindings(paths or ["."], options, changed_since, "" if write_baseline else baseline)
    if not quiet:
        console.say_policy(check.targets)
    if write_baseline is not None:
        result, summary = _record(check, write_baseline)
    else:
        result, summary = run(check)
        if statistics:
            console.emit(render_statistics(result.findings, as_json=form == "json"))
        else:
            console.emit(
                output.render(form, result.findings, console.wants_colour(), result.errors)
            )
    write_count(count_file, result)
    safe, unsafe = console.fix_counts(result)
    if safe:
        summary.append(f"{safe:,} can be fixed with `cudnncompat fix`")
    if unsafe:
        summary.append(
            f"{unsafe:,}{' more' * bool(safe)} can be fixed with `cudnncompat fix --unsafe`"
        )
    console.say_summary(result, summary, verbose=verbose, quiet=quiet)
    sys.exit(2 if result.errors else 1 if result.findings and not exit_zero else 0)


def _settings_of(name: str, options: Options) -> str:
    from cudnncompat.project.show_settings import show_settings

    targets = Targets([name], options)
    if targets.errors:
        raise UsageError(f"{name}: {targets.errors[0].message}")
    path = absolute(name)
    if targets.batches:
        settings = targets.batches[0].context.settings
    else:
        settings = targets.configurations.nearest(parent(path))
    text = show_settings(settings, path, rules_of(settings), targets.cwd)
    return "".join(printable(line) + "\n" for line in text.splitlines())


def run(check: NewFindings) -> tuple[Result, list[str]]:
    """The result, and the sentences of its summary."""
    with console.progress_bar("checking") as progress:
        result, remarks = check.run(progress)
    findings = counted(len(result.findings), "new finding" if check.hides else "finding")
    return result, [f"{findings} in {counted(result.files, 'file')}", *remarks]


def write_count(file: str | None, result: Result) -> None:
    if file:
        with open(file, "w", encoding="utf-8") as stream:
            stream.write(str(len(result.findings)))


def _record(check: NewFindings, file: str) -> tuple[Result, list[str]]:
    from cudnncompat.engine.known.baseline import Baseline

    baseline = Baseline(file, check.targets, rewriting=True)
    result, summary = run(check)
    return result._replace(findings=[]), [
        *summary,
        f"{file} now records {baseline.write(result):,}",
    ]
