"""`windows-include`: an include that fails on Windows, or one that only Linux can do without."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from typing import Any

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.source_text import before, spelling_of
from cudnncompat.memo import memoized
from cudnncompat.packs.policy import parse_versions
from cudnncompat.project.config import Settings
from cudnncompat.project.graph import is_standard
from cudnncompat.project.paths import is_unit
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import table
from cudnncompat.windows.supplied import is_supplied


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    yield from _failing(code)
    yield from _missing(code)


@memoized
def _failing_spellings(analysis: Analysis) -> dict[str, list[dict[str, Any]]]:
    """Return the project's includes that may fail, each with the rows that say so."""
    found: dict[str, list[dict[str, Any]]] = {}
    spellings = [spelling for spelling in analysis.index.graph.all_spellings if "/" in spelling]
    for row in table("headers")["failing"]:
        for pattern in row["headers"].split() if _is_supported(analysis.settings, row) else ():
            for spelling in (each for each in spellings if fnmatchcase(each[1:], pattern)):
                found.setdefault(spelling, []).append(row)
    return found


def _is_supported(settings: Settings, row: dict[str, Any]) -> bool:
    """Whether the project supports the versions of other libraries that a row needs."""
    for name, text in row.get("with", {}).items():
        support = settings.support(name)
        failing = parse_versions(text, support.pack).ranges[0]
        if not support.versions.within(*failing).ranges or (row.get("old") and not support.stated):
            return False
    return True


def _failing(code: WindowsCode) -> Iterator[Problem]:
    graph, path = code.analysis.index.graph, code.file.path
    failing = _failing_spellings(code.analysis)
    if failing.keys().isdisjoint(graph.spellings.get(path, ())) or not code.is_readable:
        return
    for include in code.file.tree.includes:
        if (spelling := spelling_of(include)) in failing and not graph.resolve(path, spelling):
            problems = (
                problem
                for row in failing[spelling]
                for problem in code.report(
                    *include.span,
                    row["message"].format(spelling[1:]),
                    fails=partial(_is_refused, code.analysis, row),
                    builds=code.analysis.compilers.between(row.get("first", "0")),
                    in_doubt=code.may_be_fallback(include.start),
                    symbol=spelling[1:],
                )
            )
            yield from islice(problems, 1)


def _is_refused(analysis: Analysis, row: dict[str, Any], unit: Compiled) -> bool:
    if row.get("nvcc") and not unit.is_cuda:
        return False
    if not (macro := row.get("unless")):
        return True
    flags, given = analysis.flags, rf"(?:\b|[-/]D){macro}\b"
    is_defined = flags.has(given, unit.root) or is_supplied(analysis, macro, unit)
    return not (is_defined or flags.is_strict(unit.root))


def _missing(code: WindowsCode) -> Iterator[Problem]:
    """Yield the first use of a standard name for each header that is not included."""
    analysis, path = code.analysis, code.file.path
    for header, row in table("headers")["missing"]["headers"].items():
        names = [name for name in row["names"].split() if name in code.words]
        headers = {header, *row["through"].split()}
        if (
            not names
            or path not in analysis.index.graph.includes
            or not _lacks(analysis, headers, path)
        ):
            continue
        problems = (
            problem
            for name, start, end in sorted(code.find(names), key=lambda found: found[1])
            if before(code.text, start).endswith((b"std::", b"std::chrono::"))
            for problem in code.report(
                start,
                end,
                f"MSVC has no '{name}' here (error C2039); include <{header}>",
                fails=partial(_fails, analysis, headers),
                builds=analysis.compilers.between("19.44"),
            )
        )
        yield from islice(problems, 1)


def _fails(analysis: Analysis, headers: set[str], unit: Compiled) -> bool:
    is_forced = analysis.flags.has(r"(?i:precompile|forcedinclude)|[-/]FI|-include", unit.root)
    return is_unit(unit.root) and not is_forced and _lacks(analysis, headers, unit.root)


def _lacks(analysis: Analysis, headers: set[str], root: str) -> bool:
    """Whether a file surely reads none of some headers. Another library's header may read any."""
    found = (_standard_headers(analysis, path) for path in analysis.index.graph.walk([root]))
    return all(own is not None and headers.isdisjoint(own) for own in found)


@memoized
def _standard_headers(analysis: Analysis, path: str) -> list[str] | None:
    """Return those that a file includes, such as "string"; None if it includes an unknown one."""
    graph, harmless = analysis.index.graph, table("headers")["missing"]["harmless"].split()
    for spelling in graph.spellings[path]:
        is_known = spelling[1:] in harmless or (is_standard(spelling) and spelling.islower())
        if not is_known and not graph.resolve(path, spelling):
            return None
    return re.findall(r"<([a-z_]+)>", analysis.index.project.outlines[path])


_EXAMPLE = """\
#include <iostream>
#include <tr1/memory>
"""

RULE = Rule(
    name="windows-include",
    summary="An include that fails on Windows, or that only Linux can do without",
    explanation="""\
GCC's library has headers that Microsoft's lacks, such as <tr1/memory> (error C1083). Its headers
also include each other differently: <iostream> brings in `std::to_string` on Linux only (error
C2039). A missing include is reported only if the unit reads no header of another library, since
that could supply it.

<torch/extension.h> in a .cu file is reported too. nvcc on Windows fails on it with PyTorch 2.9 to
2.11, which count as supported unless your versions rule them out, and with CUDA 11.4 to 11.6, if
you state those.""",
    example=Example("--msvc 2022", _EXAMPLE),
    severity="error",
    needs="msvc",
    run=run,
)
