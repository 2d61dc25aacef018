"""`windows-openmp`: OpenMP that is newer than the version 2.0 of MSVC's /openmp."""

import re
from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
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
        is_loop = f"{clauses} ".removeprefix("parallel ").startswith("for ")
        if is_loop and (index := _unsigned_index(code, pragma)):
            start, end, type_ = index
            message = (
                f"MSVC's /openmp needs a signed index, and this one is {type_} (error C3016); "
                "use int64_t or ptrdiff_t"
            )
            if any(code.report(start, end, message)):
                yield from code.report(start, end, message, fails=fails, at=pragma.start)


def _unsigned_index(code: WindowsCode, pragma: Directive) -> tuple[int, int, str] | None:
    keyword = code.location(next(find_word(code.text, "for", pragma.end), pragma.end))
    start = keyword.parent.field("initializer") if keyword and keyword.parent else None
    index = next((p for p in start.walk() if p.kind == "identifier"), None) if start else None
    if not index:
        return None
    declared = index.declaration
    type_ = code.types.declared(declared) if declared else code.types.of(index)
    is_unsigned = type_ and type_.is_integer and type_.name.startswith(_UNSIGNED)
    return (index.start, index.end, type_.name) if type_ and is_unsigned else None


def _uses_old_openmp(analysis: Analysis, unit: Compiled) -> bool:
    """Without /openmp the pragma is ignored. A tree without build files is taken to pass it."""
    flags = analysis.flags
    is_newer = flags.mentions(r"openmp:llvm|OpenMP_RUNTIME_MSVC\W+llvm", unit.root)
    return not is_newer and flags.mentions("(?i)openmp(?!i)", unit.root) is not False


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
MSVC's /openmp is OpenMP 2.0. The index of a shared loop must be signed (error C3016), and there are
no tasks and no `min` or `max` reductions (error C7660). Nothing is reported if the build passes
/openmp:llvm, or does not use OpenMP. There is no fix, since a signed index changes comparisons.""",
    example=Example("--msvc 2022", _EXAMPLE, file="example.cc"),
    needs="msvc",
    run=run,
)
