"""`windows-gnu-extension`: an extension that g++ takes by default and MSVC refuses."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Any

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.constants import is_run_time_value
from cudnncompat.cpp.source_text import (
    before,
    body_start,
    is_declared_at,
    word_before,
)
from cudnncompat.edit import Splice
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import table
from cudnncompat.windows.device import on_device
from cudnncompat.windows.supplied import is_supplied

# The bounds at the end of a statement, if one of them has a lower-case name.
_BOUND = rb"[^\[\]{};]*"
_ARRAY = re.compile(rb"\[(?:%s\]\s*\[)*?%s[a-z]%s\]\s*(?:\[%s\]\s*)*;" % ((_BOUND,) * 4))


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    for row in table("gnu")["extensions"]:
        for name, start, end in _matches(code, row):
            if (
                row.get("only") == "host"
                and (loc := code.location(start))
                and on_device(code.analysis, loc)
            ):
                continue
            what = row.get("what", f"'{name}'")
            fix = row.get("fix")
            yield from code.report(
                start,
                end,
                f"MSVC refuses {what} (error {row['error']}); use {row['instead']}",
                code.patch(f"write {fix}", Splice(start, end, fix.encode())) if fix else None,
                fails=partial(_fails, code.analysis, row, name),
                symbol=name if "words" in row else None,
            )
    yield from _directives(code)
    yield from _variable_length_arrays(code)


def _matches(code: WindowsCode, row: dict[str, Any]) -> Iterator[tuple[str, int, int]]:
    if "words" in row:
        yield from code.find(row["words"].split())
    elif re.search(row["hint"].encode(), code.data):
        for found in re.finditer(row["pattern"].encode(), code.text):
            if code.is_code(*found.span(1)) and _is_under(code, found.end(1) - 1, row):
                yield found[1].decode("latin-1"), *found.span(1)


def _is_under(code: WindowsCode, offset: int, row: dict[str, Any]) -> bool:
    """Whether a token lies under the syntax nodes that a row names, from the innermost."""
    wanted = row.get("nodes", "").split()
    token = code.token(offset) if wanted else None
    return [node.type for _, node in token.around[: len(wanted)]] == wanted if token else not wanted


def _fails(analysis: Analysis, row: dict[str, Any], name: str, unit: Compiled) -> bool:
    if {"c++": unit.is_c, "host": unit.is_cuda}.get(row.get("only", "")):
        return False
    if "until" in row and (analysis.flags.standard(unit.root, max) or 0) >= row["until"]:
        return False
    return not name.isidentifier() or not is_supplied(
        analysis, name, unit, "function" if "builtin" in name else "macro"
    )


def _directives(code: WindowsCode) -> Iterator[Problem]:
    """`#define LOG(args...)`."""
    outline = code.file.context.project.outlines.get(code.file.path, "")
    if not re.search(r"\.\.\.(?<=\w\.\.\.)\s*\)", outline) or not code.is_readable:
        return
    tree = code.file.tree
    for define in (directive for directive in tree.directives if directive.name == "define"):
        if found := re.compile(rb"\w+\.\.\.").search(
            tree.without_text, define.body, body_start(tree, define)
        ):
            message = (
                "MSVC refuses a named variadic parameter (error C2010); use ... and __VA_ARGS__"
            )
            yield from code.report(*found.span(), message)


def _variable_length_arrays(code: WindowsCode) -> Iterator[Problem]:
    for found in _ARRAY.finditer(code.text) if _ARRAY.search(code.data) else ():
        name = word_before(code.text, found.start())
        start = code.text.rfind(name, 0, found.start())
        if not name or not is_declared_at(code.text, start, found.start()):
            continue
        # There are no arrays of references, so `archive & items[n];` is an expression.
        loc = None if before(code.text, start).endswith(b"&") else code.location(start)
        around = loc.around if loc and loc.function else []
        arrays = takewhile(lambda pair: pair[1].type == "array_declarator", around)
        sizes = (where.at(node).field("size") for where, node in arrays)
        if any(size and is_run_time_value(size) for size in sizes):
            message = (
                f"MSVC refuses the variable-length array '{name.decode()}' (error C2131); "
                "use std::vector, or a constant size"
            )
            yield from code.report(start, start + len(name), message)


_BEFORE = """\
void Clear(float* __restrict__ out) { *out = 0; }
int Width(unsigned mask) { return 32 - __builtin_clz(mask); }
"""

RULE = Rule(
    name="windows-gnu-extension",
    summary="A GNU extension that MSVC refuses",
    explanation="""\
g++ takes `__attribute__`, `__builtin_clz`, `typeof`, `__int128`, inline assembly, variable-length
arrays, `(T){...}` and, before C++20, `{.x = 1}` without a word. MSVC stops at each. What nvcc
supplies, such as `__restrict__` and PTX assembly, is not reported in CUDA code, nor is a name that
the project defines for MSVC.

Fix: it respells the keywords that all compilers have under another name, such as `__restrict`.""",
    example=Example(
        "--msvc 2022", _BEFORE, _BEFORE.replace("__restrict__", "__restrict"), "example.cc"
    ),
    fix="unsafe",
    needs="msvc",
    run=run,
)
