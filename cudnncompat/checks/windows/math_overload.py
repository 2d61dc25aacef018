"""`windows-math-overload`: a math call that MSVC's library resolves differently."""

import re
from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows import _clang, _filters
from cudnncompat.checks.windows._filters import CLASSIFY, MIXED, ROUNDING, math_builds
from cudnncompat.checks.windows._shared import analysis_of, compiled_at, once_each
from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.cpp.index import NameUse, mentions
from cudnncompat.cpp.overloads import given_types
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.type import DOUBLE, FLOAT, INT, LONG_DOUBLE, Type
from cudnncompat.cpp.units import Unit
from cudnncompat.edit import Patch, Splice
from cudnncompat.project.paths import is_unit
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import library
from cudnncompat.windows.device import marks_device, on_device


def run(file: File) -> list[Problem]:
    found = list(_search(analysis_of(file.context), file.path))
    return once_each(file, _clang.add_errors(file, found, _explain_clang))


def _search(analysis: Analysis, path: str) -> Iterator[Problem]:
    index = analysis.index
    for kind in _filters.MATH:
        builds, names = math_builds(analysis, kind), _filters.math_calls(analysis, kind, path)
        if not names or not (layout := index.layout(path)):
            continue
        # A macro's body runs on the device if its use does.
        anywhere = kind == CLASSIFY or marks_device(analysis, index.words(path))
        for name in names:
            for mention in mentions(layout, name, qualified=True, called=True):
                if (anywhere or mention.define) and (use := index.use(layout, name, mention)):
                    yield from _judge(analysis, kind, use, builds)


def _judge(analysis: Analysis, kind: str, use: NameUse, builds: int) -> Iterator[Problem]:
    for loc in use.locations:
        if (kind == CLASSIFY or on_device(analysis, loc)) and _may_fail(analysis, kind, loc):
            # A call's types are all but always the same in every unit, so one is enough.
            way = next(analysis.compiling(use._replace(locations=[loc]), builds), None)
            if way and (given := _failing_types(analysis, kind, *way)):
                breaks = analysis.compilers.titles(way[1].reach(way[0]).builds & builds)
                yield _problem(analysis, kind, use, *way, given)._replace(breaks=breaks)
                return


def _may_fail(analysis: Analysis, kind: str, loc: Location) -> bool:
    """Most calls are settled by their own file, or its includes, without a whole unit."""
    call, path = loc.call, loc.home.layout.path
    if not call or loc.is_member:
        return False
    for follow in (False, True):
        unit = analysis.units.get(path, True) if follow else analysis.units.alone(path)
        if not unit.reach(loc).builds:
            continue
        given = given_types(analysis.types(unit), call)
        numbers = [type_ for type_ in given if type_ and type_.is_number]
        if len(numbers) == len(given):
            return _fails(kind, numbers)
        # No header of the project's shows the elements of a standard class.
        holders = (analysis.types(unit).of(a.field("argument")) for a in call.arguments)
        pairs = zip(holders, given, strict=True)
        if any(holder and holder.name.startswith("std::") and not t for holder, t in pairs):
            return False
        # Only a plain name can still turn out to be a number.
        if any(
            t != Type(t.name, "outside") if t else follow or loc.in_template
            for t in given
            if t not in numbers
        ):
            return False
    return True


def _failing_types(analysis: Analysis, kind: str, loc: Location, unit: Unit) -> list[Type] | None:
    """The arguments' types, if this calls the standard function with types that fail."""
    call, types = loc.call, analysis.types(unit)
    callee = call.field("function") if call else None
    if not call or not callee or "<" in callee.text:
        return None
    found, path = types.lookup.meaning(callee.words, loc)
    if found or path[:-1] not in ((), ("std",)) or unit.changes(path[-1]):
        return None
    given = [type_ for type_ in given_types(types, call) if type_ and type_.is_number]
    return given if len(given) == len(call.arguments) and _fails(kind, given) else None


def _fails(kind: str, given: list[Type]) -> bool:
    if LONG_DOUBLE in given:
        return False
    if kind == CLASSIFY:
        fails = len(given) == 1 and given[0].is_integer
    elif kind == ROUNDING:
        fails = set(given) == {FLOAT}
    else:
        # CUDA has its own overloads for an `int` exponent.
        fails = len(given) == 2 and (given[0].is_integer or given[1] not in (given[0], INT))
        fails = fails and not (
            given[1].name in ("int32_t", "short", "char") and given[0] in (FLOAT, DOUBLE)
        )
    return fails


def _explain(analysis: Analysis, kind: str, name: str, builds: int) -> str:
    compilers = analysis.compilers.describe(kind, builds)
    if kind == CLASSIFY:
        return f"'{name}' of an integer is ambiguous on {compilers} (error C2668)"
    what = "of a float" if kind == ROUNDING else "with these argument types"
    return f"'{name}' {what} is a __host__ function on {compilers}, so device code cannot call it"


def _problem(
    analysis: Analysis, kind: str, use: NameUse, loc: Location, unit: Unit, given: list[Type]
) -> Problem:
    call = loc.call
    assert call
    # Code outside the project may give a header's macro other types.
    is_open = loc.fragment and loc.fragment.parameters and not is_unit(use.layout.path)
    same = (
        use.complete
        and not is_open
        and all(
            _failing_types(analysis, kind, *way) == given
            for way in analysis.on_linux(use) or analysis.compiling(use, analysis.compilers.windows)
        )
    )
    if kind == ROUNDING:
        advice = f"call {use.name}f"
        start = call.start
        # libstdc++ has no std::floorf before GCC 14.
        prefix = "::" if start < use.start else ""
        splices: list[Splice] = [Splice(start, use.end, f"{prefix}{use.name}f".encode())]
        same = same and not analysis.lookup(unit).meaning((use.name + "f",), loc).declarations
    else:
        # The standard has these overloads convert to double, so that is what Linux does already.
        advice = "cast the argument to double" if kind == CLASSIFY else "make both arguments double"
        pairs = zip(call.arguments, given, strict=True)
        splices = [s for value, type_ in pairs if type_ != DOUBLE for s in _to_double(value)]
    written = use.layout.tree.data[call.start : call.end]
    patch = Patch(advice, tuple(splices), safe=False) if same and b"#" not in written else None
    if kind == MIXED:
        first, second = ("an integer" if type_.is_integer else type_.name for type_ in given)
        advice += f" as Linux does, or both float (they are {first} and {second})"
    message = f"{_explain(analysis, kind, use.name, unit.reach(loc).builds)}; {advice}"
    return Problem(use.start, use.end, message, patch, tuple(compiled_at(loc, unit)))


def _to_double(value: Location) -> list[Splice]:
    start, end = value.start, value.end
    if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,8})", value.text):
        return [Splice(end, end, b".0")]
    return [Splice(start, start, b"static_cast<double>("), Splice(end, end, b")")]


def _explain_clang(analysis: Analysis, path: str, at: int, warning: Diagnostic) -> str | None:
    """clang follows the calls through templates, with the overloads of `math_probes.h`."""
    kind, layout = warning.probe, analysis.index.layout(path)
    word = re.compile(rb"\w+").match(layout.tree.data, at) if layout else None
    if not kind or not layout or not word or (name := word[0].decode()) not in library(kind):
        return None
    builds = layout.reach(at).builds
    if not builds & math_builds(analysis, kind):
        return None
    if kind != CLASSIFY:
        here = (found for found in mentions(layout, name, qualified=True) if found.start == at)
        uses = filter(None, (analysis.index.use(layout, name, found) for found in here))
        if not any(on_device(analysis, loc) for use in uses for loc in use.locations):
            return None
    advice = {
        CLASSIFY: "cast integers to double first",
        ROUNDING: f"call {name}f where the type is float",
        MIXED: "cast both arguments to one floating-point type",
    }
    return f"{_explain(analysis, kind, name, builds)}; {advice[kind]}"


_BEFORE = """\
__global__ void Snap(float* at) { at[0] = floor(at[0]); }
"""

RULE = Rule(
    name="windows-math-overload",
    summary="A math call that MSVC's library resolves differently",
    explanation="""\
Some versions of MSVC's <cmath> cannot take `isnan` and its kin of an integer. In device code, they
send `pow` with mixed argument types, and `floor` or `ceil` of a float, to functions that exist only
on the host. The types must be plain from the declarations; --clang follows them through templates.

Fix: it spells out what Linux does anyway: a cast to double, or the function for float.""",
    example=Example("--msvc 2019", _BEFORE, _BEFORE.replace("floor", "floorf")),
    fix="unsafe",
    run=run,
    files=_filters.math,
    prepare=_clang.parse_units,
)
