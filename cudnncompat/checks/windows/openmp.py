"""`windows-openmp`: OpenMP that is newer than the version 2.0 of MSVC's /openmp."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import callee_name
from cudnncompat.preprocessor.tree import Directive
from cudnncompat.text import find_word
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import table

_UNSIGNED = ("unsigned", "uint", "size_t")


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    if "omp" not in code.words or not code.is_readable:
        return
    fails = partial(_uses_old_openmp, code.analysis)
    for pragma in file.tree.directives:
        if pragma.name != "pragma" or pragma.subject != "omp":
            continue
        clauses = " ".join(pragma.condition[1:])
        for pattern, feature in table("library")["openmp-3"].items():
            if re.search(pattern, clauses):
                message = f"MSVC's /openmp has no {feature} (error C7660); it needs /openmp:llvm"
                yield from code.report(*pragma.span, message, fails=fails)
        if f"{clauses} ".removeprefix("parallel ").startswith("for "):
            yield from islice(_loop(code, pragma), 1)


def _loop(code: WindowsCode, pragma: Directive) -> Iterator[Problem]:
    """Yield what keeps the loop after a pragma from having the one form that OpenMP 2.0 allows."""
    keyword = code.location(next(find_word(code.text, "for", pragma.end), pragma.end))
    loop = keyword.parent if keyword and keyword.kind == "for" else None
    if not keyword or not loop:
        return
    start, test = loop.field("initializer"), loop.field("condition")
    index = next((p for p in start.walk() if p.kind == "identifier"), None) if start else None
    declared = index.declaration if index else None
    type_ = code.types.declared(declared) if declared else code.types.of(index)
    operator = test.field("operator") if test else None

    def report(loc: Location, needs: str, only_c: bool = False) -> Iterator[Problem]:
        def fails(unit: Compiled) -> bool:
            return (unit.is_c or not only_c) and _uses_old_openmp(code.analysis, unit)

        if any(code.report(loc.start, loc.end, "")):
            message = f"MSVC's /openmp needs {needs}"
            yield from code.report(loc.start, loc.end, message, fails=fails, at=pragma.start)

    is_unsigned = type_ and type_.is_integer and type_.name.startswith(_UNSIGNED)
    value = index.parent.field("value") if index and index.parent else None
    owner = (
        code.types.receiver(value.children[0]) if value and callee_name(value) == "begin" else None
    )
    is_iterator = owner and owner.name.startswith("std::")
    if index and (is_unsigned or (type_.pointers if type_ else is_iterator)):
        kind = type_.value if type_ else "an iterator"
        yield from report(
            index, f"a signed index, and this one is {kind} (error C3016); use int64_t or ptrdiff_t"
        )
    if loop.kind == "for_range_loop":
        yield from report(keyword, "a loop with an index (error C3015)")
    if operator and operator.text == "!=":
        yield from report(operator, "<, <=, > or >= in a loop's test (error C3017)")
    if index and declared:
        yield from report(index, "the index declared before the loop in C (error C3015)", True)


def _uses_old_openmp(analysis: Analysis, unit: Compiled) -> bool:
    """Without /openmp the pragma is ignored. A tree without build files is taken to pass it."""
    flags = analysis.flags
    is_newer = flags.has(r"openmp:llvm|OpenMP_RUNTIME_MSVC\W+llvm", unit.root)
    if is_newer or flags.is_turned_off("openmp"):
        return False
    return flags.may_use("(?i)openmp(?!i)", unit.root)


_EXAMPLE = """\
void Zero(float* values, size_t count) {
#pragma omp parallel for
  for (size_t at = 0; at < count; ++at) values[at] = 0;
}
"""

RULE = Rule(
    name="windows-openmp",
    summary="OpenMP that MSVC's /openmp does not have",
    explanation="""\
MSVC's /openmp is OpenMP 2.0. A shared loop needs a signed integer for its index (error C3016) and
no `!=` in its test (C3017). In C, the index must be declared before the loop (C3015). There are no
tasks and no `min` or `max` reductions (C7660). Nothing is reported if the build passes
/openmp:llvm, or does not use OpenMP. There is no fix, since a signed index changes comparisons.""",
    example=Example("--msvc 2022", _EXAMPLE, file="example.cc"),
    severity="error",
    needs="msvc",
    run=run,
)
