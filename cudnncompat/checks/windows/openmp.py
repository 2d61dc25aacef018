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

_LOOP = rb"\s*for\s*\([^;=]*?(\w+)\s*[={]"
_UNSIGNED = r"unsigned[\w ]*|uint\w*_t|size_t"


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
        if re.match(r"(?:parallel )?for\b", clauses) and (index := _unsigned_index(code, pragma)):
            start, end, type_ = index
            message = (
                f"MSVC's /openmp needs a signed index, and this one is {type_} (error C3016); "
                "use int64_t or ptrdiff_t"
            )
            if any(code.report(start, end, message)):
                yield from code.report(start, end, message, fails=fails, at=pragma.start)


def _unsigned_index(code: WindowsCode, pragma: Directive) -> tuple[int, int, str] | None:
    loop = re.compile(_LOOP).match(code.text, pragma.end)
    loc = code.location(loop.start(1)) if loop else None
    # The loop's own declaration is visible only after the name, so look from its condition.
    later = next(find_word(code.text, loop[1], loop.end()), None) if loop else None
    if not loop or not loc or later is None or not (use := code.location(later)):
        return None
    type_ = str(code.types.of(use) or "")
    return (*loop.span(1), type_) if re.fullmatch(_UNSIGNED, type_) else None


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
