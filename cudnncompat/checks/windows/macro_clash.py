"""`windows-macro-clash`: `min` or `max` where the macros of `windows.h` would expand them."""

import re
from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows import _filters
from cudnncompat.checks.windows._shared import (
    analysis_of,
    compiled_at,
    first_problem,
    once_each,
    sdk_place,
)
from cudnncompat.cpp.arguments import argument_count
from cudnncompat.cpp.index import NameUse, mentions
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import before, word_before
from cudnncompat.cpp.units import Unit, UnitDirective
from cudnncompat.edit import Patch, Splice
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.sdk import last_change, sdk_of

_KIND = "minmax_macro"
_SWITCH = ("NOMINMAX",)
_WRAPPERS = ("qualified_identifier", "field_expression", "dependent_name")


def run(file: File) -> list[Problem]:
    return once_each(file, _search(analysis_of(file.context), file.path))


def _search(analysis: Analysis, path: str) -> Iterator[Problem]:
    index, sdk = analysis.index, sdk_of(analysis)
    builds = analysis.compilers.affected(_KIND)
    if not builds or path not in sdk.with_sdk:
        return
    for name in sorted({"max", "min"} & index.words(path)):
        if not re.search(rb"%s(?<!\w%s)\s*\(" % (name.encode(), name.encode()), index.data(path)):
            continue
        layout = index.layout(path)
        for mention in mentions(layout, name, qualified=True, called=True) if layout else ():
            if not layout or not (exposed := sdk.exposed_to(path, _SWITCH)):
                return
            # Code under `#ifndef max` has taken care of the macro.
            arm = layout.tree.arm_at(mention.start)
            if arm and any(name in outer.chain.names for outer in arm.outwards()):
                continue
            if (use := index.use(layout, name, mention)) and _error(use.locations[0]):
                yield from first_problem(analysis, use, builds, exposed, _judge)


def _error(loc: Location) -> str | None:
    """MSVC's codes for what the macro makes of a use; None if that still compiles."""
    code = loc.layout.tree.without_text
    count = argument_count(loc.layout.tree, loc.end)
    if count is None:
        return None
    lead = before(code, loc.start)
    declares = loc.parent is not None and loc.parent.kind.endswith(("declarator", "initializer"))
    if count == 2 and not declares and not lead.endswith((b"::", b".", b"->")):
        return None
    error = "error C2589" if lead.endswith(b"::") else "error C2059"
    return {1: "warning C4003, ", 2: ""}.get(count, "warning C4002, ") + error


def _judge(analysis: Analysis, use: NameUse, loc: Location, unit: Unit) -> Problem | None:
    position = unit.position(loc)
    if any(_may_undefine_again(event, unit) for event in unit.changes(use.name)):
        return None
    for inclusion in sdk_of(analysis).inclusions(unit, _SWITCH, False):
        start = inclusion.event.position
        builds = (inclusion.reach & unit.reach(loc)).builds
        builds &= ~last_change(unit, use.name, start, position, "undef")
        # The headers leave a project's own macro of that name alone.
        builds &= ~last_change(unit, use.name, (), position, "define")
        if start < position and builds & analysis.compilers.affected(_KIND):
            patch = _parenthesise(use)
            advice = f"{patch.title}, or define NOMINMAX" if patch else "define NOMINMAX"
            error = _error(use.locations[0])
            message = f"windows.h defines '{use.name}' as a macro ({error}); {advice}"
            cause = "windows.h defines 'min' and 'max' as macros; define NOMINMAX before this line"
            related = (sdk_place(inclusion)._replace(message=cause), *compiled_at(loc, unit))
            problem = Problem(use.start, use.end, message, patch, related, symbol="NOMINMAX")
            return problem._replace(breaks=analysis.compilers.titles(builds))
    return None


def _may_undefine_again(event: UnitDirective, unit: Unit) -> bool:
    """Whether this is an `#undef` in an unguarded header. A unit has only its first inclusion."""
    tree = event.layout.tree
    is_once = tree.include_guard or any(each.subject == "once" for each in tree.directives)
    return event.directive.name == "undef" and not is_once and event.layout.path != unit.root


def _parenthesise(use: NameUse) -> Patch | None:
    loc = use.locations[0]
    node = loc.node
    assert node
    while (parent := node.parent) and parent.type in _WRAPPERS and parent.end_byte == node.end_byte:
        node = parent
    if not parent or node.has_error:
        return None
    # Parentheses around a plain name would switch off argument-dependent lookup.
    called = parent.type == "call_expression" and node.type in _WRAPPERS
    # After a type's name, `T (max)(0);` could be read as a call.
    declared = parent.type == "function_declarator" and not loc.function
    start = loc.at(node).offset
    data = use.layout.tree.data
    if not (called or declared) or b"#" in data[start : use.end]:
        return None
    # `MACRO std::max(...)` must not become a call of that macro.
    sites = use.layout.macros.sites(word_before(data, start).decode())
    if any(site.definition and site.definition.parameters is not None for site in sites):
        return None
    splices = Splice(start, start, b"("), Splice(use.end, use.end, b")")
    shown = " ".join(data[start : use.end].decode("latin-1").split())
    title = f"write ({shown})(...)" if len(shown) < 50 and shown.isascii() else "parenthesise it"
    return Patch(title, splices, safe=False)


_BEFORE = """\
#include <algorithm>
#ifdef _WIN32
#include <windows.h>
#endif
int Blocks(int n) { return std::min(n, 65535); }
"""

RULE = Rule(
    name="windows-macro-clash",
    summary="`min` or `max` captured by a Windows macro",
    explanation="""\
Unless NOMINMAX is defined first, windows.h defines `min` and `max` as macros. They then take apart
`std::min(a, b)`, `numeric_limits<T>::max()` and any function of those names (errors C2589 and
C2059). NOMINMAX counts when it is in the source, in a build file, or given with -D.

Fix: it puts the name in parentheses, which no macro can match.""",
    example=Example("", _BEFORE, _BEFORE.replace("std::min", "(std::min)")),
    fix="unsafe",
    run=run,
    files=_filters.min_or_max,
)
