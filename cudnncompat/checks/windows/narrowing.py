"""`windows-narrowing`: braces that narrow a variable. g++ only warns."""

import re
from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows import _clang
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.checks.windows._shared import once_each
from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.cpp.constants import is_run_time_value
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import statement_start
from cudnncompat.edit import Splice
from cudnncompat.text import words_in
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import library, table
from cudnncompat.windows.device import on_device
from cudnncompat.windows.supplied import includes

# Each arithmetic type on Windows: its bits, and "s"igned, "u"nsigned or "f"loating.
_RANGES = {
    **dict.fromkeys(("int", "int32_t", "long"), (32, "s")),
    **dict.fromkeys(("unsigned int", "uint32_t", "unsigned long"), (32, "u")),
    **dict.fromkeys(("int64_t", "long long", "ptrdiff_t", "ssize_t"), (64, "s")),
    **dict.fromkeys(("uint64_t", "unsigned long long", "size_t"), (64, "u")),
    **{"float": (32, "f"), "double": (64, "f")},
}
_CONTAINERS = ("std::vector", "std::set", "std::list", "std::deque")
_VALUES = ("identifier", "call_expression", "field_expression")
# A list is worth a parse if it holds a name, and follows one of these words.
_LIST = re.compile(rb"\{(?<!\)\{)(?<!\)\s\{)[^;{}a-z_]*+[a-z_][^;{}]*+\}")
_TYPES = {*" ".join(_RANGES).split(), "dim3"}
_ADVICE = "in braces (error C2397, C2398); use static_cast"


def run(file: File) -> list[Problem]:
    code = file.shared(WindowsCode)
    found = [
        problem
        for braces, target in _lists(code)
        for element in braces.children
        for problem in _narrowed(code, element, target)
    ]
    return once_each(file, _clang.add_errors(file, found, _explain_clang))


def _lists(code: WindowsCode) -> Iterator[tuple[Location, str]]:
    """Yield each list in braces that may narrow, with the type of its elements."""
    for start in _typed_lists(code.text) if any(_typed_lists(code.data)) else ():
        brace = code.location(start)
        braces = brace.parent if brace else None
        if braces and braces.kind == "initializer_list" and (target := _element(code, braces)):
            yield braces, target
    if includes(code.analysis, code.file.path, table("library")["tensor-headers"]):
        for _, start, end in code.find(sorted(library("take-shapes") - {"resize"})):
            opens = code.text[end : end + 80].translate(None, b" \t\r\n").startswith(b"({")
            callee = code.location(start) if opens else None
            if not callee or not callee.call:
                continue
            scope = callee.qualified.text.rpartition("::")[0]
            if callee.is_member or scope in library("tensor-namespaces"):
                yield callee.call.arguments[0], "int64_t"


def _typed_lists(text: bytes) -> Iterator[int]:
    for found in _LIST.finditer(text):
        lead = text[max(found.start() - 120, 0) : found.start()].rpartition(b")")[2]
        if not _TYPES.isdisjoint(words_in(lead[statement_start(lead, len(lead)) :])):
            yield found.start()


def _element(code: WindowsCode, braces: Location) -> str | None:
    """Return the type that the elements of `T x{...}` or `T{...}` must fit; None for an array."""
    if not (holder := braces.parent):
        return None
    if holder.kind == "compound_literal_expression":
        type_ = code.types.of(holder)
    else:
        declared = name.declaration if (name := holder.field("declarator")) else None
        type_ = code.types.declared(declared) if declared else None
    if not type_ or type_.pointers:
        return None
    if type_.name in _CONTAINERS and type_.arguments:
        return str(type_.arguments[0])
    return "unsigned int" if type_.name == "dim3" else type_.name


def _narrowed(code: WindowsCode, element: Location, target: str) -> Iterator[Problem]:
    if element.kind not in _VALUES or target not in _RANGES or not is_run_time_value(element):
        return
    source = str(code.types.of(element) or "")
    if _narrows(source, target) and not on_device(code.analysis, element):
        start, end, target = element.start, element.end, target.removesuffix(" int")
        cast = Splice(start, start, f"static_cast<{target}>(".encode()), Splice(end, end, b")")
        can_cast = (target in code.words or not target.endswith("_t")) and not code.may_be_c
        yield from code.report(
            start,
            end,
            f"MSVC refuses to narrow {source} to {target} {_ADVICE}",
            code.patch(f"cast it to {target}", *cast) if can_cast else None,
            fails=lambda unit: not unit.is_c,
        )


def _narrows(source: str, target: str) -> bool:
    if source not in _RANGES:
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
