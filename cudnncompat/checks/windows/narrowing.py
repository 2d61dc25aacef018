"""`windows-narrowing`: braces that narrow a variable. g++ only warns."""

import re
from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows import _clang
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.checks.windows._shared import once_each
from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.cpp import syntax
from cudnncompat.cpp.constants import is_run_time_value
from cudnncompat.cpp.source_text import (
    before,
)
from cudnncompat.edit import Splice
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import library, table
from cudnncompat.windows.device import on_device
from cudnncompat.windows.supplied import includes

# Each arithmetic type on Windows: its bits, and "s"igned, "u"nsigned or "f"loating.
_RANGES = {
    **dict.fromkeys(("int", "int32_t", "long", "long int"), (32, "s")),
    **dict.fromkeys(("unsigned", "unsigned int", "uint32_t", "unsigned long"), (32, "u")),
    **dict.fromkeys(("int64_t", "long long", "ptrdiff_t", "ssize_t"), (64, "s")),
    **dict.fromkeys(("uint64_t", "unsigned long long", "size_t"), (64, "u")),
    **{"float": (32, "f"), "double": (64, "f")},
}
_NAMES = "|".join(name for name in _RANGES if " " not in name)
# The type is group 1: `int n{x}`, `dim3{x}` or `vector<int> v = {x}`.
_CONTAINER = rf"(?:vector|set|list|deque)\s*<\s*(?:std::)?({_NAMES})\s*>"
_BRACED = re.compile(rf"\b(?:{_CONTAINER}|({_NAMES}|dim3)\b)\s*(?:\w+\s*(?:=\s*)?)?\{{".encode())
_OPENING = re.compile(rb"\{(?<!\)\{)(?<!\)\s\{)(?!\s*\})")
_ADVICE = "in braces (error C2397, C2398); use static_cast"


def run(file: File) -> list[Problem]:
    code = file.shared(WindowsCode)
    found = [
        problem for brace, target in _lists(code) for problem in _narrowed(code, brace, target)
    ]
    return once_each(file, _clang.add_errors(file, found, _explain_clang))


def _lists(code: WindowsCode) -> Iterator[tuple[int, str]]:
    """The `{` of each list that may narrow, with the type of its elements."""
    for found in _braced(code.text) if any(_braced(code.data)) else ():
        target = (found[1] or found[2]).decode()
        # Not `long int n{`, nor a return type or an enum's base before its body.
        lead = before(code.text, found.start()).removesuffix(b"::")
        is_part = lead.endswith((b"unsigned", b"long", b"short", b"->", b":"))
        if not is_part:
            yield found.end() - 1, "unsigned" if target == "dim3" else target
    if includes(code.analysis, code.file.path, table("library")["tensor-headers"]):
        for _, start, end in code.find(sorted(library("take-shapes") - {"resize"})):
            opens = code.text[end : end + 80].translate(None, b" \t\r\n").startswith(b"({")
            callee = code.location(start) if opens else None
            if not callee or not callee.call:
                continue
            scope = callee.qualified.text.rpartition("::")[0]
            if callee.is_member or scope in library("tensor-namespaces"):
                yield callee.call.arguments[0].start, "int64_t"


def _braced(text: bytes) -> Iterator[re.Match[bytes]]:
    """Search only just before each brace that may open a list, since `_BRACED` is slow."""
    start = 0
    for brace in _OPENING.finditer(text):
        start = max(start, *(text.rfind(mark, start, brace.start()) + 1 for mark in b";{)"))
        if found := _BRACED.search(text, start, brace.end()):
            yield found
        start = brace.end()


def _narrowed(code: WindowsCode, brace: int, target: str) -> Iterator[Problem]:
    inside = code.text[brace : syntax.closing(code.text, brace)]
    loc = code.location(brace) if b";" not in inside and re.search(rb"\b[a-z_]", inside) else None
    braces = loc.node.parent if loc and loc.node else None
    if not loc or not braces or braces.type != "initializer_list" or braces.has_error:
        return
    for node in braces.named_children:
        element = loc.at(node)
        if not is_run_time_value(element) or node.type not in (
            "identifier",
            "call_expression",
            "field_expression",
        ):
            continue
        source = str(code.types.of(element) or "")
        if _narrows(source, target) and not on_device(code.analysis, loc):
            start, end = element.offset, element.offset + node.end_byte - node.start_byte
            splices = (
                Splice(start, start, f"static_cast<{target}>(".encode()),
                Splice(end, end, b")"),
            )
            yield from code.report(
                start,
                end,
                f"MSVC refuses to narrow {source} to {target} {_ADVICE}",
                code.patch(f"cast it to {target}", *splices)
                if (target in code.words or target == "unsigned") and not code.may_be_c
                else None,
                fails=lambda unit: not unit.is_c,
            )


def _narrows(source: str, target: str) -> bool:
    if source not in _RANGES or target not in _RANGES:
        return False
    (bits, kind), (room, wanted) = _RANGES[source], _RANGES[target]
    return bits > room if kind == wanted else (kind, wanted) != ("u", "s") or bits >= room


def _explain_clang(analysis: Analysis, path: str, at: int, warning: Diagnostic) -> str | None:
    found = re.match(
        r"(?:non-constant-expression|type '.*') cannot be narrowed (.*) in init",
        warning.message.text,
    )
    layout = analysis.index.layout(path)
    loc = analysis.index.location(layout, at) if found and layout else None
    if not found or not loc or warning.in_aggregate or on_device(analysis, loc):
        return None
    return f"MSVC refuses to narrow this {found[1]} {_ADVICE}"


_BEFORE = """\
#include <cstdint>
int Columns(int64_t total) { int columns{total}; return columns; }
"""

RULE = Rule(
    name="windows-narrowing",
    summary="Braces that narrow a variable",
    explanation="""\
`int n{an_int64}` is ill-formed, but g++ only warns, and MSVC stops (errors C2397 and C2398). For an
array or an aggregate MSVC only warns too, so those are not reported. By itself the rule knows
numbers, `dim3`, standard containers and PyTorch's shapes; --clang adds any constructor.

Fix: it spells out the conversion that g++ makes anyway.""",
    example=Example(
        "--msvc 2022", _BEFORE, _BEFORE.replace("{total}", "{static_cast<int>(total)}")
    ),
    fix="unsafe",
    severity="error",
    needs="msvc",
    run=run,
    prepare=_clang.parse_units,
)
