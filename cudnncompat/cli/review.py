"""`cudnncompat review`."""

import os
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import click

from cudnncompat.checks import registry
from cudnncompat.cli import console
from cudnncompat.cli.check import run, with_known, write_count
from cudnncompat.cli.options import OptionsCommand
from cudnncompat.engine.known.new_findings import NewFindings
from cudnncompat.engine.result import Result
from cudnncompat.errors import UsageError
from cudnncompat.finding import Finding
from cudnncompat.output import github, markdown
from cudnncompat.output.places import Places
from cudnncompat.output.terminal import counted, json_text
from cudnncompat.project.options import Options
from cudnncompat.project.paths import absolute, inside

# In characters, of up to four bytes each. GitHub drops a summary of more than 1 MiB.
_LONGEST_JOB_SUMMARY = 250_000


@click.command("review", cls=OptionsCommand)
@click.argument("paths", nargs=-1)
@with_known
@click.option("--findings", "saved", metavar="FILE", help="Post this JSON of an earlier 'check'.")
@click.option("--pr", type=click.IntRange(min=1), metavar="N", help="The pull request's number.")
@click.option("--commit", metavar="ID", help="The commit that was checked.")
@click.option(
    "--max-comments",
    type=click.IntRange(min=0),
    # Many more in one review would trip GitHub's secondary rate limit.
    default=30,
    show_default=True,
    metavar="N",
    help="The most inline comments that may be open. The rest go in the summary.",
)
@click.option("--dry-run", is_flag=True, help="Print the requests, and post nothing.")
def command(
    paths: tuple[str, ...],
    options: Options,
    changed_since: str | None,
    baseline: str | None,
    count_file: str | None,
    saved: str | None,
    pr: int | None,
    commit: str | None,
    max_comments: int,
    dry_run: bool,
) -> None:
    """Post findings on a GitHub pull request.

    Reads GITHUB_TOKEN, GITHUB_REPOSITORY, GITHUB_API_URL and GITHUB_EVENT_PATH. Exits with 0
    whatever it finds, and with 2 if a file could not be handled or GitHub failed. For a push
    or a merge queue it prints annotations.
    """
    # `--help` imports every command, and httpx is slow to import.
    from cudnncompat.commands.review import event, hearsay
    from cudnncompat.commands.review.client import ApiError, Client
    from cudnncompat.commands.review.publish import Publisher, Results, StaleError
    from cudnncompat.commands.review.saved import load

    where, token = event.destination(pr, commit), event.token()
    if where and not token and not dry_run:
        raise UsageError("set GITHUB_TOKEN; in a workflow, to ${{ github.token }}")
    if saved is None:
        places = Places()
        _refuse_links_out(places.root, baseline, options.config)
        check = NewFindings(
            paths or ["."],
            options,
            changed_since,
            baseline,
            target=where.target if where else None,
            confine=places.root,
        )
        result, summary = run(check)
        results = Results(
            list(map(places.rooted, result.findings)),
            [error._replace(path=places.in_repository(error.path)) for error in result.errors],
            places,
            partial(_covers, [places.in_repository(path) for path in paths or ["."]], options),
        )
    elif paths or changed_since is not None or baseline is not None:
        raise UsageError("--findings cannot go with paths, --changed-since or --baseline")
    elif where and not where.commits:
        raise UsageError("--findings needs --commit, the commit that the earlier run checked")
    else:
        results = Results(*load(saved), notice=hearsay.NOTICE)
        result = Result(results.findings, (), 0, 0, (), (), ())
        summary = [f"{counted(len(results.findings), 'finding')} in {saved}"]
    write_count(count_file, result)
    failed, annotate, requests = False, not where, []
    if where:
        with closing(Client(where.api, token, _note)) as client:
            publisher = Publisher(client, where, _note, dry_run)
            try:
                summary.append(publisher.publish(results, max_comments))
            except StaleError as error:
                summary.append(f"The findings are not posted: {error}")
            except ApiError as error:
                failed, annotate = not error.is_refusal, True
                advice = "" if failed else "; to comment, the token needs 'pull-requests: write'"
                console.say(f"{'error' if failed else 'note'}: {error}{advice}")
        requests = publisher.requests
    if dry_run:
        console.emit(json_text(requests))
    elif annotate:
        _annotate(results.findings)
        summary.append("Shown as annotations, not as comments")
    console.say_summary(result, summary, verbose=False, quiet=False)
    sys.exit(2 if failed or result.errors else 0)


def _refuse_links_out(root: str, *files: str | os.PathLike[str] | None) -> None:
    """An option may name any file, but the pull request must not turn one into a link."""
    for file in filter(None, files):
        named = os.path.abspath(file).replace(os.sep, "/")
        if named.startswith(inside(root)) and not absolute(file).startswith(inside(root)):
            raise UsageError(f"{file}: is a link out of the checkout, so it is not read")


def _covers(named: Sequence[str], options: Options, path: str, rules: Sequence[str]) -> bool:
    """Whether the command line lets this run look at a path with some rules."""
    selected = registry.selected(options.select, ()) if options.select else rules
    ignored = registry.selected(options.ignore, ()) if options.ignore else ()
    is_named = any(name == "." or inside(path).startswith(inside(name)) for name in named)
    if not (options.compile or options.compile_with) or options.shard:
        ignored += registry.compiling()
    return is_named and all(rule in selected and rule not in ignored for rule in rules)


def _note(text: str) -> None:
    console.say(f"note: {text}")


def _annotate(findings: Sequence[Finding]) -> None:
    """A step shows only ten annotations of a level, so the job's summary gets a list too."""
    console.emit("".join(map(github.annotation, findings)))
    if findings and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        with open(path, "a", encoding="utf-8", newline="\n") as stream:
            stream.write(
                markdown.heading(len(findings)) + markdown.listing(findings, _LONGEST_JOB_SUMMARY)
            )
