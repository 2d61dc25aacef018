"""A report as one HTML page. It has no script, and loads nothing."""

import html
import os
import re

from cudnncompat import __version__
from cudnncompat.commands.report import sections
from cudnncompat.commands.report.model import CandidateFloor, LibraryReport, Report
from cudnncompat.commands.report.sections import Section, Verbatim, Where, numeric, parts
from cudnncompat.commands.report.trials import FileChange
from cudnncompat.output.terminal import counted, printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_HUNK = re.compile(r"@@ -(\d+)")
# Besides the focus, so many floors get their diffs, which are most of the page's size.
_MORE_DIFFS = 2
# A cell that is one of these words has the style of that name.
_STYLED = ("none", "passes", "fails", "unknown")


def _text(text: str) -> str:
    safe = html.escape(printable(text))
    if not isinstance(text, Verbatim):
        return re.sub("`([^`]+)`", r"<code>\1</code>", safe)
    kind = ' class="none"' if isinstance(text, Where) else ""
    return f"<code{kind}>{safe.replace('/', '/<wbr>')}</code>"


def as_html(report: Report) -> str:
    with open(os.path.join(os.path.dirname(__file__), "page.css"), encoding="utf-8") as file:
        style = file.read()
    title = html.escape(printable(f"Supported versions in {report.project}"))
    libraries = list(enumerate(sections.libraries(report)))
    links = "".join(
        f'<a href="#library-{index}">{_text(sections.heading(library))}</a>'
        for index, (library, _) in libraries
    )
    body = "".join(map(_matrix, sections.compiled(report)))
    body += "".join(map(_list, sections.opening(report)))
    body += "".join(_library(index, *found) for index, found in libraries)
    body += "".join(map(_folded, sections.uses(report)))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<header>
<h1>{title}</h1>
<p class="verdict">{_text(sections.verdict(report))}</p>
<nav>{links}</nav>
</header>
<main>
{body}</main>
<footer>Made by cudnncompat {__version__}. Every removal shown is a safe fix: each supported build
keeps its tokens, which <code>cudnncompat verify</code> checks with a real preprocessor.</footer>
</body>
</html>
"""


def _library(index: int, library: LibraryReport, found: list[Section]) -> str:
    pieces = [f'<section id="library-{index}">', f"<h2>{_text(sections.heading(library))}</h2>"]
    if library.focus:
        pieces.append(_headline(library, library.focus))
    for section in found:
        pieces.append(f"<h3>{_text(section.title)}</h3>")
        pieces += [f"<p>{_text(section.remark)}</p>"] if section.remark else []
        if section.kind == "floors" and len(section.rows) > 1:
            pieces.append(_chart(library))
        pieces += [_table(section)] if section.rows else []
    if library.focus:
        shown = [library.focus]
        for floor in library.floors:
            is_newer_major = floor.version > shown[-1].version and not floor.version[1]
            if is_newer_major and floor.files != shown[-1].files and len(shown) <= _MORE_DIFFS:
                shown.append(floor)
        pieces.append("<h3>The changes</h3>")
        pieces += [
            _changes(library, floor, floor is library.focus and not index) for floor in shown
        ]
    return "\n".join([*pieces, "</section>\n"])


def _list(section: Section) -> str:
    items = "".join(
        f"<li>{': '.join(_text(parts(cell)[0]) for cell in row)}</li>\n" for row in section.rows
    )
    heading = f"<h2>{_text(section.title)}</h2><p>{_text(section.remark)}</p>"
    if section.kind == "code":
        code = html.escape("\n".join(printable(parts(line)[0]) for (line,) in section.rows))
        return f'<section>{heading}<pre class="paste">{code}</pre></section>\n'
    return f'<section>{heading}<ul class="{section.kind}">{items}</ul></section>\n'


def _matrix(section: Section) -> str:
    heading = f"<h2>{_text(section.title)}</h2><p>{_text(section.remark)}</p>"
    return f'<section class="matrix">{heading}{_table(section) if section.rows else ""}</section>\n'


def _folded(section: Section) -> str:
    summary = f"<summary>{_text(section.title)}</summary>"
    body = f"<p>{_text(section.remark)}</p>{_table(section)}"
    return f'<details class="floor uses">{summary}{body}</details>\n'


def _headline(library: LibraryReport, focus: CandidateFloor) -> str:
    figures = [
        (focus.removed, f"lines removed at {library.pack.title} {focus.versions}"),
        (focus.directives, "directives removed or simplified"),
        (len(focus.files), "files changed"),
    ]
    tiles = "".join(f"<div><b>{number:,}</b>{_text(words)}</div>" for number, words in figures)
    return f'<div class="figures">{tiles}</div>'


def _chart(library: LibraryReport) -> str:
    most = max(floor.removed for floor in library.floors) or 1
    bars = []
    for floor in library.floors:
        kind = "bar focus" if floor is library.focus else "bar"
        bars.append(
            f'<span class="tick">{_text(sections.label(floor))}</span><span class="track">'
            f'<i class="{kind}" style="width:{88 * floor.removed / most:.1f}%"></i>'
            f"{floor.removed:,}</span>"
        )
    caption = html.escape(printable(f"Lines removed, by oldest supported {library.pack.title}"))
    return (
        f'<figure><figcaption>{caption}</figcaption><div class="chart" role="img" '
        f'aria-label="{caption}; the table below has the figures">{"".join(bars)}</div></figure>'
    )


def _table(section: Section) -> str:
    def row(tag: str, cells: tuple[sections.Cell, ...]) -> str:
        pieces = []
        for cell, is_number in zip(cells, numeric(section), strict=True):
            name = "number" if is_number else cell if cell in _STYLED else ""
            kind = f' class="{name}"' if name and not isinstance(cell, Verbatim) else ""
            pieces.append(f"<{tag}{kind}>{'<br>'.join(map(_text, parts(cell)))}</{tag}>")
        return f"<tr>{''.join(pieces)}</tr>\n"

    rows = "".join(row("td", cells) for cells in section.rows)
    head = row("th", section.columns)
    return f'<div class="wide"><table><thead>{head}</thead><tbody>{rows}</tbody></table></div>'


def _changes(library: LibraryReport, floor: CandidateFloor, is_open: bool) -> str:
    title = _text(f"{library.pack.title} {floor.versions}: {counted(len(floor.files), 'file')}")
    files = "".join(_file(file) for file in floor.files)
    summary = f"<summary>{title}{_counts(floor.removed, floor.added)}</summary>"
    return f'<details class="floor"{" open" * is_open}>{summary}\n{files}</details>'


def _counts(removed: int, added: int) -> str:
    return f'<span class="counts"><b>&minus;{removed:,}</b> <i>+{added:,}</i></span>'


def _file(change: FileChange) -> str:
    lines, number = [], 0
    for line in change.diff.split("\n")[:-1]:
        text = html.escape(printable(line.removesuffix("\r").expandtabs()))
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
            lines.append(f'<span class="hunk">{text}</span>')
        elif line[:1] in "+\\":
            lines.append(f"<ins>{text}</ins>")
        else:
            tag = "del" if line[0] == "-" else "span"
            lines.append(f'<{tag} data-line="{number}">{text}</{tag}>')
            number += 1
    summary = (
        f"<summary>{_text(Verbatim(change.path))}{_counts(change.removed, change.added)}</summary>"
    )
    return f'<details class="file">{summary}<pre><code>{"".join(lines)}</code></pre></details>\n'
