"""Findings as a compiler would print them."""

from cudnncompat.finding import Finding
from cudnncompat.output import Reported
from cudnncompat.output.folding import folded
from cudnncompat.output.places import Places
from cudnncompat.output.terminal import inert, printable, width

_LONGEST_SNIPPET = 200
_MOST_RELATED = 10
_BOLD, _RED, _YELLOW, _BLUE = "1", "1;31", "1;33", "34"


def render(reported: Reported) -> str:
    places = Places()
    blocks = []
    for finding in folded(reported.findings):
        snippet = finding.snippet or places.line(finding.path, finding.line)
        blocks.append(_block(finding._replace(snippet=snippet), reported.colour))
    return inert("".join(blocks))


def _block(finding: Finding, colour: bool) -> str:
    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    tone = _RED if finding.severity == "error" else _YELLOW
    place = f"{printable(finding.path)}:{finding.line}:{finding.column}:"
    label = f"{finding.severity}[{finding.rule}]"
    start = finding.column - 1
    end = finding.end_column - 1 if finding.end_line == finding.line else len(finding.snippet)
    first = max(0, start - _LONGEST_SNIPPET // 2)
    shown = finding.snippet[first : first + _LONGEST_SNIPPET]
    indent = width(printable(shown[: start - first]))
    marks = max(1, width(printable(shown[start - first : end - first])))
    number = f"{finding.line:5}"
    margin = " " * len(number)
    lines = [
        f"{paint(place, _BOLD)} {paint(label, tone)}: {printable(finding.message)}",
        f"{paint(number + ' |', _BLUE)} {printable(shown)}",
        f"{paint(margin + ' |', _BLUE)} {' ' * indent}{paint('^' * marks, tone)}",
    ]
    remarks = [
        f"{place.path}:{place.line}:{place.column}: {place.message}"
        for place in finding.related[:_MOST_RELATED]
    ]
    if more := finding.related[_MOST_RELATED:]:
        remarks.append(f"and {len(more):,} more, which `--format json` lists")
    if fix := finding.fix:
        remarks.append(f"{'fix' if fix.safety == 'safe' else 'unsafe fix'}: {fix.message}")
    lines += [f"{paint(margin + ' =', _BLUE)} {printable(remark)}" for remark in remarks]
    return "\n".join(lines) + "\n\n"
