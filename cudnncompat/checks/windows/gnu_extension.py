"""`windows-gnu-extension`: an extension that g++ takes by default and MSVC refuses."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Any

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.constants import is_run_time_value
from cudnncompat.cpp.source_text import before, body_start, is_declared_at, word_before
from cudnncompat.edit import Splice
from cudnncompat.preprocessor.tokens import is_name, tokenize
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import library, table
from cudnncompat.windows.device import marks_device, on_device
from cudnncompat.windows.supplied import is_supplied

# The bounds at the end of a statement, if one of them has a lower-case name.
_BOUND = rb"[^\[\]{};]*"
_ARRAY = re.compile(rb"\[(?:%s\]\s*\[)*?%s[a-z]%s\]\s*(?:\[%s\]\s*)*;" % ((_BOUND,) * 4))
_NEAR = 80
_WARNING = re.compile(rb"#\s*warning")


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    for row in table("gnu")["extensions"]:
        for name, start, end in _matches(code, row):
            if not _runs_there(code, start, row.get("only", "")):
                continue
            if row.get("unless") == "class" and _may_have_constructors(code, start):
                continue
            what = row.get("what", f"'{name}'")
            error = f" (error {row['error']})" if "error" in row else ""
            # A comment between two words would be lost.
            fix = row.get("fix") if code.data[start:end] == code.text[start:end] else None
            yield from code.report(
                start,
                end,
                f"{row.get('by', 'MSVC')} refuses {what}{error}; use {row['instead']}",
                code.patch(f"write {fix}", Splice(start, end, fix.encode())) if fix else None,
                fails=partial(_fails, code.analysis, row, name.split()[0]),
                symbol=name if "words" in row and "then" not in row else None,
            )
    yield from _named_variadics(code)
    yield from _warning_directives(code)
    yield from _variable_length_arrays(code)


def _runs_there(code: WindowsCode, offset: int, only: str) -> bool:
    """Whether a place is on the side that a row is limited to, if it is to "host" or "device"."""
    if only == "device":
        token = code.token(offset)
        places = code.cpp.expansions(token) if token else None
        return bool(places) and all(on_device(code.analysis, loc) for loc in places or ())
    # Other files need no parse to tell.
    is_cuda = only == "host" and marks_device(code.analysis, code.words)
    loc = code.location(offset) if is_cuda else None
    return not (loc and on_device(code.analysis, loc))


def _may_have_constructors(code: WindowsCode, offset: int) -> bool:
    """Whether `(T){...}` may call a constructor. Another library's C++ class is taken to."""
    token = code.token(offset)
    written = token.parent.field("type") if token and token.parent else None
    type_ = code.cpp.written_type(written) if written else None
    if not written or not type_ or type_.pointers:
        return False
    if type_.origin == "project":
        parts = (p for own in type_.declarations if own.type for p in own.target.walk())
        names = (part.field("declarator") for part in parts if part.kind == "function_declarator")
        return any(name and name.text == type_.name.rpartition("::")[2] for name in names)
    is_class = type_.arguments or "::" in type_.name or type_.name in library("classes")
    return type_.origin == "parameter" or bool(is_class)


def _matches(code: WindowsCode, row: dict[str, Any]) -> Iterator[tuple[str, int, int]]:
    """Yield the text and the span of each use of a row's extension."""
    then = row.get("then", "").split()
    for name, start, end in code.find(row.get("words", "").split()):
        following = next(iter(tokenize(code.text, end, end + _NEAR)), None) if then else None
        if following and following.text in then:
            end = following.end if "fix" in row and is_name(following.text) else end
            yield code.text[start:end].decode(), start, end
        elif not then:
            yield name, start, end
    is_likely = "places" in row and re.search(row.get("hint", "").encode(), code.data)
    for found in re.finditer(row["places"].encode(), code.data) if is_likely else ():
        start, end = found.span(1)
        is_code = code.text[end - 1 : end] == found[1][-1:] and code.is_code(start, end)
        if is_code and _is_under(code, end - 1, row.get("nodes", "").split()):
            yield found[1].decode("latin-1"), start, end


def _is_under(code: WindowsCode, offset: int, nodes: list[str]) -> bool:
    """Whether a token lies under some syntax nodes, which are named from the innermost."""
    token = code.cpp.at(offset) if nodes else None
    return [node.type for _, node in token.around[: len(nodes)]] == nodes if token else not nodes


def _fails(analysis: Analysis, row: dict[str, Any], name: str, unit: Compiled) -> bool:
    if {"c++": unit.is_c, "host": unit.is_cuda, "device": not unit.is_cuda}.get(
        row.get("only", "")
    ):
        return False
    if "until" in row and (analysis.flags.standard(unit.root, max) or 0) >= row["until"]:
        return False
    return not name.isidentifier() or not is_supplied(
        analysis, name, unit, "function" if "builtin" in name else "macro"
    )


def _warning_directives(code: WindowsCode) -> Iterator[Problem]:
    if not _WARNING.search(code.data) or not code.is_readable:
        return
    flags, older = code.analysis.flags, code.analysis.compilers.between(last="19.49")
    for directive in code.file.tree.directives:
        if directive.name == "warning":
            yield from code.report(
                directive.body - 1,
                directive.keyword.end,
                "MSVC refuses #warning before C++23 and Visual Studio 2026 (error C1021); "
                "use #pragma message",
                fails=lambda unit: unit.builds & older or (flags.standard(unit.root) or 0) < 23,
                in_doubt=code.may_be_fallback(directive.start),
            )


def _named_variadics(code: WindowsCode) -> Iterator[Problem]:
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
arrays, `(T){...}`, `#warning`, `1.0 / 0.0` and, before C++20, `{.x = 1}`. MSVC stops at each. What
nvcc supplies, such as `__restrict__` and PTX assembly with `asm`, is not reported in CUDA code, nor
is a name that the project defines for MSVC.

Fix: it respells the keywords that all compilers have under another name, such as `__restrict`.""",
    example=Example(
        "--msvc 2022", _BEFORE, _BEFORE.replace("__restrict__", "__restrict"), "example.cc"
    ),
    fix="unsafe",
    severity="error",
    needs="msvc",
    run=run,
)
