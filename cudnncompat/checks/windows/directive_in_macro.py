"""`windows-directive-in-macro`: a directive among the arguments of a macro."""

from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.arguments import calls_around, has_directive_in_call
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import library
from cudnncompat.windows.supplied import files_of, is_supplied


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    if not code.is_readable or not has_directive_in_call(file.tree):
        return
    layout = code.analysis.index.layout(file.path)
    if not layout or not layout.is_sound:
        return
    reported = set()
    for directive in file.tree.directives:
        statement = layout.statement_at(directive.start)
        if not statement or directive.name in ("else", "elif", "endif"):
            continue
        calls = calls_around(layout.code, statement.start, directive.start)
        macros = [c for c in calls if c.name in code.macros or _is_library_macro(c.name)]
        if macros and (call := macros[-1]) and call.opening not in reported:
            reported.add(call.opening)
            yield from code.report(
                directive.body - 1,
                directive.keyword.end,
                f"MSVC refuses a directive among the arguments of the macro {call.name} "
                "(error C2121); put it around the whole call, or in a function",
                fails=partial(_is_macro, code.analysis, call.name),
                related=[Place(file.path, call.opening, "the arguments start here")],
                at=directive.start - 1,
            )


def _is_library_macro(name: str) -> bool:
    return name.startswith(tuple(library("macros")))


def _is_macro(analysis: Analysis, name: str, unit: Compiled) -> bool:
    sites = analysis.index.project.macros.sites(name)
    if _is_library_macro(name) and not sites:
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
    severity="error",
    needs="msvc",
    run=run,
)
