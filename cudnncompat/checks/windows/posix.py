"""`windows-posix`: a POSIX header, type or function that Microsoft's C runtime lacks."""

from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.source_text import is_declared_at, is_member, next_byte, spelling_of
from cudnncompat.edit import Patch, Splice
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import table
from cudnncompat.windows.supplied import is_declared_anywhere, is_supplied

_TYPED = ("declaration", "definition", "type_descriptor", "for_range_loop")


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    yield from _headers(code)
    posix = table("posix")
    for kind in ("type", "function"):
        for name, start, end in code.find(posix[kind + "s"], b"(" if kind == "function" else b""):
            is_call = next_byte(code.text, end) == b"("
            if is_member(code.text, start):
                continue
            if is_declared_at(code.text, start, end) and not (kind == "type" and is_call):
                continue
            instead = posix[kind + "s"][name]
            error = "C3861" if kind == "function" else "C2065"
            yield from code.report(
                start,
                end,
                f"MSVC has no '{name}' (error {error}); use {instead}",
                _respell(code, name, start, end),
                fails=partial(_lacks, code.analysis, name, kind),
                symbol=name,
            )


def _headers(code: WindowsCode) -> Iterator[Problem]:
    headers, graph = table("posix")["headers"], code.analysis.index.graph
    if not any(spelling[1:] in headers for spelling in graph.spellings.get(code.file.path, ())):
        return
    for include in code.file.tree.includes if code.is_readable else ():
        header = spelling_of(include)[1:]
        if header in headers and not graph.resolve(code.file.path, spelling_of(include)):
            instead = f"use {headers[header]}" if headers[header] else "leave it out"
            yield from code.report(
                *include.span,
                f"MSVC has no <{header}> (error C1083); {instead} under #ifdef _WIN32",
                fails=partial(_lacks_header, code.analysis, header),
            )


def _lacks_header(analysis: Analysis, header: str, unit: Compiled) -> bool:
    """A project may carry a port of the header, or download one."""
    mentions = table("posix")["ports"].get(header, {}).get("mentions", ())
    if mentions and analysis.flags.has("|".join(mentions), unit.root):
        return False
    return not any(path.endswith("/" + header) for path in analysis.index.project.cpp_files)


def _lacks(analysis: Analysis, name: str, kind: str, unit: Compiled) -> bool:
    ports = (
        header for header, port in table("posix")["ports"].items() if name in port["names"].split()
    )
    return not is_supplied(analysis, name, unit, kind) and all(
        _lacks_header(analysis, header, unit) for header in ports
    )


def _respell(code: WindowsCode, name: str, start: int, end: int) -> Patch | None:
    """Only where the name must be glibc's, and the new spelling needs no header."""
    instead = table("posix")["types"].get(name, "")
    token = code.token(start) if instead.startswith("unsigned") else None
    holder = token.parent if token else None
    # Two words can be the type in a declaration or in `(uint)x`, but cannot start `uint(x)`.
    is_type = holder and holder.field("type") == token and holder.kind.endswith(_TYPED)
    if not is_type or is_declared_anywhere(code.analysis, name, code.file.path):
        return None
    return code.patch(f"write {instead}", Splice(start, end, instead.encode()))


_BEFORE = """\
#include <unistd.h>
int Half(int lanes) { uint half = lanes / 2; return half; }
"""

RULE = Rule(
    name="windows-posix",
    summary="A POSIX header, type or function that MSVC lacks",
    explanation="""\
Microsoft's C runtime has no <unistd.h>, <dlfcn.h>, `ssize_t`, `uint`, `setenv` and the like (errors
C1083, C2065 and C3861). A name is not reported if the unit defines it for Windows, nor a header if
the project carries or downloads a port of it.

Fix: it writes `uint` and `ushort` out. The others need a decision, so the message names what
Windows has instead.""",
    example=Example("--msvc 2022", _BEFORE, _BEFORE.replace("uint", "unsigned int")),
    fix="unsafe",
    severity="error",
    needs="msvc",
    run=run,
)
