"""`cudnncompat api-table`."""

import os
import sys

import click

from cudnncompat.cli import console
from cudnncompat.cli.options import BUILD, FILES, OptionsCommand
from cudnncompat.errors import UsageError
from cudnncompat.output.terminal import inert, printable
from cudnncompat.project.config import Configurations
from cudnncompat.project.options import Options
from cudnncompat.project.paths import absolute


@click.command("api-table", cls=OptionsCommand, uses=(FILES, BUILD))
@click.argument("library")
@click.argument("releases", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Write nothing; compare the tables with the headers.")
@click.option("--only", multiple=True, metavar="TABLE", help="Just one of the library's tables.")
def command(
    library: str, releases: tuple[str, ...], check: bool, only: tuple[str, ...], options: Options
) -> None:
    """Make or extend a library's API tables, from the headers of its releases.

    Each of RELEASES is a folder of headers, VERSION=FOLDER if they do not state their version, or
    a version that `toolchains` can fetch. Exits with 1 if a table disagrees with the headers.
    """
    try:
        from cudnncompat.commands.api_table.extend import extend, headers_of
    except ModuleNotFoundError:
        raise UsageError("api-table needs libclang; run: pip install '.[clang]'") from None
    cwd = absolute(os.curdir)
    pack = Configurations(options, cwd).nearest(cwd).packs.get(library)
    folders = [os.fspath(folder) for folder in options.include_dirs]
    found = [headers_of(pack, release, folders) for release in releases]
    differs = False
    for line in extend(pack, found, only, check):
        console.emit(inert(printable(line.text) + "\n"))
        differs |= line.differs
    sys.exit(int(differs))
