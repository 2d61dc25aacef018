"""`cudnncompat toolchains`."""

import os

import click

from cudnncompat.cli import console
from cudnncompat.cli.options import VERSIONS, OptionsCommand
from cudnncompat.compilers.session import Session
from cudnncompat.compilers.toolchains import store
from cudnncompat.compilers.toolchains.assembly import assemble
from cudnncompat.compilers.toolchains.catalog import libraries
from cudnncompat.compilers.toolchains.choice import whole_plan
from cudnncompat.engine.targets import Targets
from cudnncompat.errors import UsageError
from cudnncompat.project.options import Options


@click.group("toolchains")
def command() -> None:
    """List, fetch or remove the compilers and headers that --compile uses."""


@command.command("list")
@click.option("--available", is_flag=True, help="List the releases that can be fetched instead.")
def list_releases(available: bool) -> None:
    """Show what is in the cache, and how large it is."""
    if available:
        for name, library in libraries().items():
            words = [
                release + ("*" if library.compiler and library.compiler not in pins else "")
                for release, pins in library.releases.items()
            ]
            console.emit(f"{name}: {' '.join(words)}\n")
        console.say("A release with * has headers, but no compiler to fetch.")
        return
    sizes = {one: one.size for one in store.stored() if one.parts}
    for one, size in sizes.items():
        name = f"{one.library}={one.release}"
        console.emit(f"{name:12} {store.megabytes(size):>7}  {' '.join(one.parts)}\n")
    total = store.megabytes(sum(sizes.values())) if sizes else "Nothing"
    console.say(f"{total} in {store.folder()}.")


@command.command("fetch", cls=OptionsCommand, uses=(VERSIONS,))
@click.argument("toolchains", nargs=-1)
def fetch(toolchains: tuple[str, ...], options: Options) -> None:
    """Fetch what --compile needs for the project here, for use offline.

    Or name toolchains, such as cuda=12.4,torch=2.5, to fetch every part of those.
    """
    ready = [assemble(plan, os.devnull) for plan in [*map(whole_plan, toolchains)]]
    for context, files in () if toolchains else Targets(["."], options).batches:
        session = Session(context.project, context.settings)
        for unit in filter(session.jobs.is_compiled, files):
            ready += session.toolchains(unit)
            session.references(unit)
    labels = dict.fromkeys(toolchain.label for toolchain in ready)
    console.say(f"Ready: {'; '.join(labels)}." if labels else "There is no unit to compile here.")


@command.command("remove")
@click.argument("releases", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Remove every release.")
def remove(releases: tuple[str, ...], everything: bool) -> None:
    """Remove releases from the cache, such as cuda=12.4, or all of one library, such as cuda."""
    if everything == bool(releases):
        raise UsageError("name the releases to remove, or else pass --all")
    chosen = store.stored() if everything else []
    for word in ",".join(releases).lower().split(",") if releases else ():
        found = [one for one in store.stored() if word in (one.library, "=".join(one[:2]))]
        if not found:
            raise UsageError(f"'{word}' is not in the cache; `toolchains list` shows what is")
        chosen += found
    for one in dict.fromkeys(chosen):
        size = one.size
        store.remove(one)
        console.say(f"Removed {one.library}={one.release} ({store.megabytes(size)}).")
