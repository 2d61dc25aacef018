"""`windows-directive-in-macro`: a directive among the arguments of a macro."""

import re
from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.source_text import (
    word_before,
)
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import library
from cudnncompat.windows.supplied import files_of, is_supplied


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    outline = file.context.project.outlines.get(file.path, "")
    if not re.search(r"#\s*(?:if|pragma (?!once))", outline) or not _has_open_call(code):
        return
    layout = code.analysis.index.layout(file.path)
    if not layout or not layout.is_sound:
        return
    reported = set()
    for directive in file.tree.directives:
        if directive.name in ("else", "elif", "endif"):
            continue
        statement = layout.statement_at(directive.start)
        lead = layout.code[statement.start : directive.start] if statement else b""
        if lead.count(b"(") <= lead.count(b")"):
            continue
        for name, opening in _open_calls(lead):
            if statement and (name in code.macros or name.startswith(tuple(library("macros")))):
                if statement.start + opening not in reported:
                    reported.add(statement.start + opening)
                    yield from code.report(
                        directive.body - 1,
                        directive.keyword.end,
                        f"MSVC refuses a directive among the arguments of the macro {name} "
                        "(error C2121); put it around the whole call, or in a function",
                        fails=partial(_is_macro, code.analysis, name),
                        related=[
                            Place(file.path, statement.start + opening, "the arguments start here")
                        ],
                        at=directive.start - 1,
                    )
                break


def _has_open_call(code: WindowsCode) -> bool:
    """Whether some directive stands between parentheses. Far cheaper than a layout."""
    depth = done = 0
    text = code.file.tree.code if code.is_readable else b""
    for directive in code.file.tree.directives if text else ():
        depth += text.count(b"(", done, directive.start) - text.count(b")", done, directive.start)
        done = directive.end
        if depth > 0:
            return True
    return False


def _open_calls(lead: bytes) -> list[tuple[str, int]]:
    """The calls that are still open at the end of some code, from the outermost."""
    openings = []
    for mark in re.finditer(rb"[()]", lead):
        if mark[0] == b"(":
            openings.append(mark.start())
        elif openings:
            openings.pop()
    return [(word_before(lead, opening).decode(), opening) for opening in openings]


def _is_macro(analysis: Analysis, name: str, unit: Compiled) -> bool:
    sites = analysis.index.project.macros.sites(name)
    if name.startswith(tuple(library("macros"))) and not sites:
        return True
    ours = [site.definition for site in sites if site.path in files_of(analysis, unit.root)]
    return (
        bool(ours)
        and all(not found or found.parameters is not None for found in ours)
        and is_supplied(analysis, name, unit)
    )


_EXAMPLE = """\
void Run(at::Tensor x) {
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "run", [&] {
#ifdef USE_ROCM
    Launch<scalar_t>(64);
#else
    Launch<scalar_t>(32);
#endif
  });
}
"""

RULE = Rule(
    name="windows-directive-in-macro",
    summary="A directive among the arguments of a macro",
    explanation="""\
The standard leaves `#if` or `#pragma` inside a macro's arguments undefined. GCC and clang obey it.
MSVC passes the `#` on to the compiler (error C2121), and no flag changes that. It is common in the
lambda given to `AT_DISPATCH_*` or `BOOL_SWITCH`. Move the directive around the whole call, or the
code into a function.""",
    example=Example("--msvc 2022", _EXAMPLE),
    needs="msvc",
    run=run,
)
