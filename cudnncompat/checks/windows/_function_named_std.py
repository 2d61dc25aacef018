"""`std::` where an open namespace has a function called `std`, as a tensor library may."""

import re
from collections.abc import Iterator

from cudnncompat.checks.rule import Problem
from cudnncompat.checks.windows._shared import compiled_at, first_problem, rival_places
from cudnncompat.cpp.index import NameUse, mentions
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import word_before
from cudnncompat.cpp.units import Unit
from cudnncompat.edit import Patch, Splice
from cudnncompat.memo import memoized
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.lookup import LookupMode

_KIND = "function_named_std"


def declares_std(data: bytes) -> str:
    return "yes" if re.search(rb"std(?<=[\s&*]std)\s*\([^;{}()]*\w[\s&*]+\w", data) else ""


@memoized
def _roots(analysis: Analysis) -> frozenset[str]:
    """The units that may declare such a function."""
    project = analysis.index.project
    found = project.cached_all(declares_std, project.cpp_files)
    return frozenset().union(*(analysis.index.roots(path) for path in found if found[path]))


def search(analysis: Analysis, path: str) -> Iterator[Problem]:
    """The reports are of `using std::name;` and of `if constexpr`, both inside templates."""
    index, builds = analysis.index, analysis.compilers.affected(_KIND)
    data = index.data(path) if builds else b""
    if b"template" not in data or not re.search(rb"using\s+std\s*::|if\s+constexpr", data):
        return
    roots = _roots(analysis) & index.roots(path)
    if not roots or not (layout := index.layout(path)):
        return
    for mention in mentions(layout, "std"):
        test = re.search(
            rb"if\s+constexpr\s*\(\s*$", layout.code[max(mention.start - 40, 0) : mention.start]
        )
        is_reported = test or word_before(layout.code, mention.start) == b"using"
        if is_reported and (use := index.use(layout, "std", mention)):
            yield from first_problem(analysis, use, builds, frozenset(sorted(roots)[:4]), _judge)


def _judge(analysis: Analysis, use: NameUse, loc: Location, unit: Unit) -> Problem | None:
    if not loc.in_template or analysis.flags.is_strict(unit.root):
        return None
    lookup = analysis.lookup(unit)
    visible = lookup.find_as(LookupMode.LATE, "std", loc).visible
    function = next((seen for seen in visible if seen.via and seen.placed.kind == "function"), None)
    if not function:
        return None
    # Inside a namespace that has its own `std`, as libcu++ does, `::std` is another one.
    nested = any(p.namespace for p in unit.declarations("std") if p.kind != "function")
    patch = None if nested else Patch("write ::std", (Splice(use.start, use.start, b"::"),), False)
    message = (
        f"'std' risks being ambiguous with the function {function.placed.full_name} "
        "(error C2872); write ::std"
    )
    related = (*rival_places(function, "rival"), *compiled_at(loc, unit))
    return Problem(use.start, use.end, message, patch, related)
