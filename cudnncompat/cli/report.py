"""`cudnncompat report`."""

import sys

import click

from cudnncompat.cli import console
from cudnncompat.cli.options import BUILD, COMPILERS, FILES, SPEED, VERSIONS, OptionsCommand
from cudnncompat.commands.report import formats
from cudnncompat.commands.report.model import make_report
from cudnncompat.commands.report.page import as_html
from cudnncompat.project.options import Options


@click.command("report", cls=OptionsCommand, uses=(VERSIONS, FILES, BUILD, COMPILERS, SPEED))
@click.argument("paths", nargs=-1)
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    help="Also write one self-contained page, with a chart and each file's diff.",
)
@click.option("--format", "form", type=click.Choice(("text", "markdown", "json")), default="text")
def command(paths: tuple[str, ...], page: str | None, options: Options, form: str) -> None:
    """Show what each possible floor would remove, what blocks an upgrade, and what is left to do.

    It changes no source file. Exits with 0, or with 2 if a file could not be handled.
    """
    with console.progress_bar("working") as progress:
        report = make_report(paths or ["."], options, progress)
    if form == "text":
        console.emit(formats.as_text(report, console.wants_colour()))
    else:
        console.emit(formats.as_json(report) if form == "json" else formats.as_markdown(report))
    if page:
        text = as_html(report)
        with open(page, "w", encoding="utf-8", newline="\n") as file:
            file.write(text)
        console.say(f"Wrote {page}.")
    for part in (report.matrix, report.checklist):
        for note in part.notes if part else ():
            console.say(f"note: {note}")
    console.say_errors(report.errors)
    sys.exit(2 if report.errors else 0)
