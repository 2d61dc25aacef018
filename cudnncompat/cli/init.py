"""`cudnncompat init`."""

import os
import sys

import click

from cudnncompat.cli import console
from cudnncompat.cli.options import BUILD, VERSIONS, OptionsCommand
from cudnncompat.commands.init.draft import draft
from cudnncompat.commands.init.entries import Entry, Standing, configuration, in_force
from cudnncompat.commands.init.worth import fixes_freed
from cudnncompat.engine.targets import Targets
from cudnncompat.errors import UsageError
from cudnncompat.output.terminal import counted
from cudnncompat.packs.loader import Packs
from cudnncompat.project.config import FILE_NAME, Configurations
from cudnncompat.project.options import Options
from cudnncompat.project.paths import absolute


@click.command("init", cls=OptionsCommand, uses=(VERSIONS, BUILD))
@click.option("-y", "--yes", is_flag=True, help="Accept the recommended proposals; ask nothing.")
def command(options: Options, yes: bool) -> None:
    """Write a commented cudnncompat.toml from what the current folder shows.

    It holds the floors that you state or that every build enforces, and the vendored folders.
    Anything else, such as that nothing is built for HIP, is a proposal. On a terminal you are asked
    about each; elsewhere it is written as a comment. A configuration is never overwritten.
    """
    if options.config:
        raise UsageError(f"init writes {FILE_NAME} in the current folder, so it takes no --config")
    if taken := next(filter(os.path.lexists, (FILE_NAME, f".{FILE_NAME}")), None):
        raise UsageError(f"{taken} exists already; edit it, or move it away first")
    cwd = absolute(os.curdir)
    current = Configurations(options, cwd).nearest(cwd)
    if current.file and current.folder == cwd:
        raise UsageError("pyproject.toml has a [tool.cudnncompat] table already; edit that")
    targets = Targets(["."], options)
    entries = draft(targets)
    with console.progress_bar("Trying the proposals") as progress:
        freed = fixes_freed(targets, entries, progress)
    proposals = [entry for entry in entries if entry.standing is Standing.PROPOSAL]
    if yes:
        accepted = [entry for entry in proposals if entry.is_recommended]
    elif sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        accepted = [entry for entry in proposals if _ask(entry, freed.get(entry))]
    else:
        accepted = []
    text = configuration(entries, accepted, freed)
    with open(FILE_NAME, "x", encoding="utf-8", newline="\n") as file:
        file.write(text)
    if current.file:
        console.say(f"note: in this folder it takes the place of {current.file}")
    console.say(_summary(entries, accepted, current.packs))


def _ask(entry: Entry, freed: int | None) -> bool:
    console.say("")
    console.say(f"[{entry.table}] {entry.setting}" if entry.table else entry.setting)
    console.say(f"  {entry.reasons(freed)}")
    try:
        return click.confirm("Is this true of your project?", entry.is_recommended, err=True)
    except click.Abort:
        console.say("")
        console.say(f"interrupted; {FILE_NAME} was not written")
        raise click.exceptions.Exit(130) from None


def _summary(entries: list[Entry], accepted: list[Entry], packs: Packs) -> str:
    stated = {e.table: e.value for e in in_force(entries, accepted) if e.key == "versions"}
    titles = {entry.table: packs.get(entry.table).title for entry in entries if entry.table}
    floors = ", ".join(f"{titles[name]} {value}" for name, value in stated.items())
    parts = [f"Wrote {FILE_NAME}" + (floors and f" with the floors {floors}")]
    if unset := ", ".join(title for name, title in titles.items() if name not in stated):
        parts.append(f"no floor is enforced for {unset}")
    if left := sum(e.standing is Standing.PROPOSAL and e not in accepted for e in entries):
        parts.append(counted(left, "proposal is a comment", "proposals are comments"))
    return "; ".join(parts) + ". Review it, then run 'cudnncompat report'."
