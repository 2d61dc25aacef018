"""`windows-ambiguous-call`: a call for which MSVC finds a second overload."""

import re
from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows import _backports, _clang, _filters, _lambdas
from cudnncompat.checks.windows._shared import (
    analysis_of,
    compiled_at,
    first_problem,
    once_each,
    rival_places,
)
from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.cpp.index import NameUse
from cudnncompat.cpp.overloads import (
    given_types,
    may_fit,
    namespaces_of,
    shape_of,
    signature,
    takes,
)
from cudnncompat.cpp.resolver import LookupResult, Visible
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.units import Unit
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.lookup import LookupMode
from cudnncompat.windows.prefilter.ambiguous import ambiguous_uses
from cudnncompat.windows.qualify import qualify_call

_KINDS = {LookupMode.LATE: "late_using", LookupMode.LEAKY: "leaked_using_twin"}


def run(file: File) -> list[Problem]:
    analysis = analysis_of(file.context)
    found = [*_search(analysis, file.path), *_backports.search(analysis, file.path)]
    found += (*_lambdas.unary_plus(file), *_lambdas.function_overloads(file))
    return once_each(file, _clang.add_errors(file, found, _explain_clang))


def _search(analysis: Analysis, path: str) -> Iterator[Problem]:
    late, leaky = map(analysis.compilers.affected, _KINDS.values())

    may_leak = partial(_filters.may_leak, analysis, path)
    for use, among in ambiguous_uses(
        analysis, path, functions=True, nearby=may_leak, late=late > 0
    ):
        if use.locations[0].call:
            yield from first_problem(analysis, use, late | leaky * may_leak(), among, _judge)


def _judge(analysis: Analysis, use: NameUse, loc: Location, unit: Unit) -> Problem | None:
    lookup = analysis.lookup(unit)
    standard = lookup.find(use.name, loc)
    if standard.inner:
        return None
    exposed = standard.depth <= 0 or all(shown.via for shown in standard.visible)
    for view, kind in _KINDS.items():
        builds = analysis.compilers.affected(kind)
        late = loc.in_template and not analysis.flags.is_strict(unit.root)
        if view is LookupMode.LEAKY and not analysis.compilers.is_stated:
            exposed = exposed and not _filters.needs_newer_compiler(analysis, loc.layout.path)
        if not builds or not (late if view is LookupMode.LATE else exposed):
            continue
        wider = lookup.find_as(view, use.name, loc)
        pair = _tie(analysis, use, loc, unit, standard, wider, builds)
        if pair and (builds & analysis.compilers.supported or _is_like_the_reports(loc, *pair)):
            return _problem(analysis, use, loc, unit, kind, *pair)
    return None


def _is_like_the_reports(loc: Location, own: Visible, twin: Visible) -> bool:
    """The known failures are calls in templates, to a wrapper whose backend is nested beside it.

    Unless the user asked for the compiler that they came from, a call must share one of those.
    """
    outer = own.placed.namespace
    return loc.in_template or twin.placed.namespace[: len(outer)] == outer


def _tie(
    analysis: Analysis,
    use: NameUse,
    loc: Location,
    unit: Unit,
    standard: LookupResult,
    wider: LookupResult,
    builds: int,
) -> tuple[Visible, Visible] | None:
    """The function that Linux calls, and its twin that only the wider view has."""
    types, call = analysis.types(unit), loc.call
    opened = {shown.placed.namespace for shown in standard.visible}
    extra = [shown for shown in wider.visible if shown.via and shown.placed.namespace not in opened]
    if not call or not extra or any(shown.placed.kind != "function" for shown in wider.visible):
        return None
    given = given_types(types, call)
    associated = {name for type_ in given if type_ for name in namespaces_of(type_)}
    seen = {id(shown.placed): shown for shown in wider.visible}
    here, position, shape = unit.reach(loc), unit.position(loc), shape_of(call)
    for twin in extra:
        assert twin.placed.declaration
        if not takes(twin.placed.declaration, shape) or twin.placed.namespace in associated:
            continue
        wanted = signature(types, twin.placed.declaration)
        if not may_fit(wanted, given):
            continue
        # Arguments that fit these parameters bring the parameters' namespaces with them.
        implied = {name for type_ in wanted.parameters for name in namespaces_of(type_)}
        found_by_arguments = associated | (set() if standard.visible else implied)
        for placed in unit.declarations(use.name):
            if placed.kind != "function" or placed.namespace == twin.placed.namespace:
                continue
            if not loc.in_template and placed.position > position:
                continue
            ordinary = placed.namespace in opened and id(placed) in seen
            if ordinary or placed.namespace in found_by_arguments:
                assert placed.declaration
                if (
                    takes(placed.declaration, shape)
                    and signature(types, placed.declaration) == wanted
                ):
                    own = seen.get(id(placed)) or Visible(placed, None, placed.reach & here)
                    if (own.reach & twin.reach).builds & builds:
                        return own, twin
    return None


def _problem(
    analysis: Analysis,
    use: NameUse,
    loc: Location,
    unit: Unit,
    kind: str,
    own: Visible,
    twin: Visible,
) -> Problem:
    compilers = analysis.compilers.describe(kind, (own.reach & twin.reach).builds)
    patch = qualify_call(analysis, use, own.placed.namespace)
    backend = "::".join(twin.placed.namespace)
    verdict = f"risks being ambiguous on {compilers}"
    if kind == "late_using":
        verdict = f"is ambiguous on {compilers} without /permissive-"
    advice = patch.title if patch else f"replace 'using namespace {backend}' by using-declarations"
    message = (
        f"this call to '{use.name}' {verdict} (error C2668): {twin.placed.full_name} "
        f"takes the same parameters as {own.placed.full_name}; {advice}"
    )
    notes = [
        *rival_places(own._replace(via=None), "meant"),
        *rival_places(twin, "rival"),
        *compiled_at(loc, unit),
    ]
    return Problem(use.start, use.end, message, patch, tuple(notes))


def _explain_clang(analysis: Analysis, path: str, at: int, error: Diagnostic) -> str | None:
    text = error.message.text
    if not error.is_overload or text.startswith("reference"):
        return None
    if "ambiguous" in text:
        code = "C2593" if "operator" in text else "C2668"
        advice = "cast the argument to the type that is meant (long has 32 bits on Windows)"
        return _clang.only_on_windows(analysis, path, at, f"{text} (error {code}); {advice}")
    reasons = (re.search(r"(?:ignored|viable): (.*)", note.text) for note in error.notes)
    telling = [r[1] for r in reasons if r and re.search("conflicting|conversion", r[1])]
    code = "C2672" if any("deduced" in reason for reason in telling) else "C2664"
    advice = "convert the arguments explicitly"
    if error.involves_long:
        advice = "long has 32 bits on Windows, so spell the type, as in size_t(0) or int64_t(1)"
    text = ": ".join((text, *telling[:1]))
    return _clang.only_on_windows(analysis, path, at, f"{text} (error {code}); {advice}")


_BEFORE = """\
namespace lib {
namespace cuda {
inline void Fill(float* data) {}
}
inline void Fill(float* data) { cuda::Fill(data); }
}
void Launch() { using namespace lib::cuda; }
void Forward(float* data) {
  using namespace lib;
  Fill(data);
}
"""

RULE = Rule(
    name="windows-ambiguous-call",
    summary="A call with rival overloads on Windows",
    explanation="""\
MSVC can find a second function where GCC and clang find one, and stops with error C2668. The
rival may be a twin with the same parameters that a using-directive elsewhere exposes, or the
standard library's version of a function that the project backported. Before Visual Studio 2017, a
lambda can cause it too. With --clang, the rival may be an overload that fits only while `long` has
64 bits.

Fix: it qualifies the call, but only where every Linux build would still call the same function.""",
    example=Example("", _BEFORE, _BEFORE.replace("  Fill(data);", "  lib::Fill(data);")),
    fix="unsafe",
    run=run,
    files=_filters.calls,
    prepare=_clang.parse_units,
)
