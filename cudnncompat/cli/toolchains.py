"""`cudnncompat toolchains`."""

import os

import click

from cudnncompat.cli import console
from cudnncompat.compilers.toolchains import store
from cudnncompat.compilers.toolchains.assembly import assemble
from cudnncompat.compilers.toolchains.catalog import libraries
from cudnncompat.compilers.toolchains.choice import whole_plan
from cudnncompat.errors import UsageError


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


@command.command("fetch")
@click.argument("toolchains", nargs=-1, required=True)
def fetch(toolchains: tuple[str, ...]) -> None:
    """Fetch every part of some toolchains, such as cuda=12.4,torch=2.5, for use offline."""
    for plan in [whole_plan(spec) for spec in toolchains]:
        console.say(f"{assemble(plan, os.devnull).label} is ready.")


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
