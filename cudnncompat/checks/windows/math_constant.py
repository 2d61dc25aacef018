"""`windows-math-constant`: `M_PI` and its kin without `_USE_MATH_DEFINES`."""

from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import library
from cudnncompat.windows.supplied import is_supplied

_SWITCH = "_USE_MATH_DEFINES"


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    for name, start, end in code.find(sorted(library("math-constants"))):
        yield from code.report(
            start,
            end,
            f"MSVC has no '{name}' here (error C2065); define {_SWITCH} in the build, or before "
            "the first include",
            fails=partial(_lacks, code.analysis, name),
            symbol=_SWITCH,
        )


def _lacks(analysis: Analysis, name: str, unit: Compiled) -> bool:
    if analysis.flags.defines(_SWITCH, unit.root) or is_supplied(analysis, name, unit):
        return False
    if is_supplied(analysis, name, unit, "type"):
        return False
    return not is_supplied(analysis, _SWITCH, unit) or _is_too_late(analysis, unit.root)


def _is_too_late(analysis: Analysis, root: str) -> bool:
    """<cmath> is read once. <math.h> has no include guard, so reading it again still helps."""
    unit = analysis.units.get(root, True)
    switches, first = unit.changes(_SWITCH), unit.including(frozenset({"cmath"}))
    if (
        not switches
        or not first
        or first[0].reach.tests
        or first[0].position > switches[0].position
    ):
        return False
    # Other libraries' headers may lead to <math.h>.
    return all(
        "." not in include.system
        for layout, entry in unit.entries.items()
        for include in analysis.units.includes(layout)
        if (*entry.position, include.directive.start) > switches[0].position
    )


RULE = Rule(
    name="windows-math-constant",
    summary="`M_PI` or its kin without `_USE_MATH_DEFINES`",
    explanation="""\
The constants `M_PI`, `M_SQRT2`, `M_LOG2E` and the like are not standard. Microsoft's <cmath> has
them only if `_USE_MATH_DEFINES` is defined before it is first included (error C2065). Define that
in the build, or use `std::numbers` of C++20.""",
    example=Example("--msvc 2022", "#include <cmath>\ndouble Turn() { return 2 * M_PI; }\n"),
    severity="error",
    needs="msvc",
    run=run,
)
