"""A report for a terminal, for a proposal in Markdown, and for programs."""

import re

import click

from cudnncompat.commands.report import sections
from cudnncompat.commands.report.model import LibraryReport, Report
from cudnncompat.commands.report.sections import Section, Verbatim, Where, numeric, parts
from cudnncompat.commands.report.trials import FileChange
from cudnncompat.output import markdown
from cudnncompat.output.terminal import inert, json_text, printable, width

JSON_FORMAT = 1


def as_text(report: Report, colour: bool) -> str:
    def bold(text: str) -> str:
        return click.style(printable(text), bold=True) if colour else printable(text)

    def underlined(title: str) -> str:
        return f"{bold(title)}\n{'=' * width(title)}"

    paragraphs = [printable(sections.verdict(report))]
    for section in sections.compiled(report):
        lines = [underlined(section.title), section.remark]
        paragraphs.append("\n".join(lines + (_columns(section) if section.rows else [])))
    for section in sections.opening(report):
        lines = [underlined(section.title), *filter(None, [section.remark])]
        bullet = {"tasks": "[ ]", "code": "   "}.get(section.kind, "-")
        lines += [f"{bullet} {': '.join(map(_plain, row))}" for row in section.rows]
        paragraphs.append("\n".join(lines))
    for library, found in sections.libraries(report):
        paragraphs.append(underlined(sections.heading(library)))
        for section in found:
            lines = [bold(section.title), *filter(None, [printable(section.remark)])]
            paragraphs.append("\n".join(lines + (_columns(section) if section.rows else [])))
    for section in sections.uses(report):
        lines = [underlined(section.title), printable(section.remark), *_records(section)]
        paragraphs.append("\n".join(lines))
    return inert("\n\n".join(paragraphs)) + "\n"


def _plain(cell: sections.Cell) -> str:
    pieces = [(" at " if isinstance(part, Where) else ", ") + part for part in parts(cell)]
    return printable("".join(pieces).removeprefix(", "))


def _columns(section: Section) -> list[str]:
    rows = [[*map(_plain, row)] for row in (section.columns, *section.rows)]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = zip(row, widths, numeric(section), strict=True)
        gaps = [(text, " " * (room - width(text)), right) for text, room, right in cells]
        padded = [gap + text if right else text + gap for text, gap, right in gaps]
        lines.append("  ".join(["", *padded]).rstrip())
    return lines


def _records(section: Section) -> list[str]:
    """The map of a library's use, whose rows are too wide for a terminal."""
    lines = []
    for path, calls, *rest in section.rows:
        lines.append(f"  {_plain(path)}: {_plain(calls)} {'call' if calls == 1 else 'calls'}")
        named = zip(section.columns[2:], rest, strict=True)
        lines += [f"    {name.lower()}: {_plain(cell)}" for name, cell in named if cell != "none"]
    return lines


def as_markdown(report: Report) -> str:
    paragraphs = [f"# Supported versions in {_marked(Verbatim(report.project))}"]
    paragraphs.append(_marked(sections.verdict(report)))
    for section in sections.compiled(report):
        paragraphs += [f"## {section.title}", _marked(section.remark), _table(section)]
    for section in sections.opening(report):
        bullet = "- [ ]" if section.kind == "tasks" else "-"
        items = [f"{bullet} {': '.join(map(_in_list, row))}" for row in section.rows]
        if section.kind == "code":
            items = [f"    {_plain(line)}" for (line,) in section.rows]
        paragraphs += [f"## {_marked(section.title)}", _marked(section.remark), "\n".join(items)]
    for library, found in sections.libraries(report):
        paragraphs.append(f"## {_marked(sections.heading(library))}")
        for section in found:
            paragraphs += [
                f"### {_marked(section.title)}",
                _marked(section.remark),
                _table(section),
            ]
    for section in sections.uses(report):
        paragraphs += [f"## {_marked(section.title)}", _marked(section.remark)]
        paragraphs += ["<details><summary>The files</summary>", _table(section), "</details>"]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _table(section: Section) -> str:
    if not section.rows:
        return ""
    rule = ["---:" if is_number else "---" for is_number in numeric(section)]
    body = [["<br>".join(map(_marked, parts(cell))) for cell in row] for row in section.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (section.columns, rule, *body))


def _in_list(cell: sections.Cell) -> str:
    return markdown.code(cell) if isinstance(cell, Verbatim) else markdown.prose(str(cell))


def _marked(text: str) -> str:
    """Text that stays text in a table's cell."""
    safe = printable(text)
    if not isinstance(text, Verbatim):
        return re.sub(r"(`[\w -]+`)|[\\`*_\[\]<>&|~#@$]", lambda m: m[1] or "\\" + m[0], safe)
    fence = markdown.fence(safe, 1)
    gap = " " * (len(fence) > 1)
    # A table's cell ends at a bar even inside code, unless one backslash is before it.
    return fence + gap + re.sub(r"\\*\|", r"\\|", safe) + gap + fence


def as_json(report: Report) -> str:
    """A field may be added here, but none ever changes or goes."""
    whole = {
        "format": JSON_FORMAT,
        "stated": _removal(report.together),
        "libraries": [*map(_library, report.libraries)],
        "missing_facts": [
            {**fact._asdict(), "evidence": fact.evidence and fact.evidence._asdict()}
            for fact in report.missing_facts
        ],
        "checklist": [
            {field: getattr(finding, field) for field in ("rule", "path", "line", "message")}
            for finding in (report.checklist.left if report.checklist else ())
        ],
    }
    if matrix := report.matrix:
        units = [{**u._asdict(), "place": u.place and u.place._asdict()} for u in matrix.units]
        whole["compile"] = {"toolchains": matrix.toolchains, "units": units}
    return json_text(whole)


def _library(library: LibraryReport) -> dict[str, object]:
    return {
        "name": library.pack.name,
        "floors": [
            {"versions": floor.versions, "stated": floor.stated, **_removal(floor.files)}
            for floor in library.floors
        ],
        "blockers": [
            {
                "major": major,
                "name": blocker.name,
                "rule": blocker.rule,
                "fixable": blocker.fixable,
                "uses": [place._asdict() for place in blocker.places],
            }
            for major, blockers in library.blockers.items()
            for blocker in blockers
        ],
        "uses": [
            {
                "path": use.path,
                "calls": use.calls,
                "flags": use.flags,
                "unguarded_calls": use.unguarded,
                "fallback": use.fallback and use.fallback._asdict(),
                "switches": [
                    {"name": switch.name, "kind": switch.kind, **switch.place._asdict()}
                    for switch in use.switches
                ],
            }
            for use in library.uses
        ],
    }


def _removal(files: list[FileChange]) -> dict[str, object]:
    def figures(some: list[FileChange]) -> dict[str, int]:
        return {
            "directives": sum(file.directives for file in some),
            "lines_removed": sum(file.removed for file in some),
            "lines_added": sum(file.added for file in some),
        }

    return {**figures(files), "files": [{"path": file.path, **figures([file])} for file in files]}
