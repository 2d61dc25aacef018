"""`windows-ambiguous-name`: a type, value or namespace with a second meaning for MSVC."""

from collections.abc import Iterator
from itertools import combinations

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows import _clang, _filters, _function_named_std, _sdk_names
from cudnncompat.checks.windows._shared import (
    analysis_of,
    compiled_at,
    first_problem,
    once_each,
    rival_places,
)
from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.cpp.index import NameUse
from cudnncompat.cpp.inference import TypeReader
from cudnncompat.cpp.instantiation import may_be_instantiated
from cudnncompat.cpp.resolver import Visible
from cudnncompat.cpp.scopes import Location, is_qualifier, is_reference
from cudnncompat.cpp.type import Type
from cudnncompat.cpp.units import Declared, Unit
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.lookup import LookupMode
from cudnncompat.windows.prefilter.ambiguous import ambiguous_uses
from cudnncompat.windows.qualify import qualify_name


def run(file: File) -> list[Problem]:
    analysis = analysis_of(file.context)
    found = [*_search(analysis, file.path), *_sdk_names.search(analysis, file.path)]
    found += _function_named_std.search(analysis, file.path)
    return once_each(file, _clang.add_errors(file, found, _explain_clang))


def _search(analysis: Analysis, path: str) -> Iterator[Problem]:
    aliases, late = map(analysis.compilers.affected, ("same_type_alias", "late_using"))
    if late and b"template" not in analysis.index.data(path):
        late = 0
    for use, among in ambiguous_uses(
        analysis, path, functions=False, nearby=lambda: aliases > 0, late=late > 0
    ):
        if is_reference(use.locations[0]):
            yield from first_problem(analysis, use, aliases | late, among, _judge)


def _entity(types: TypeReader, placed: Declared) -> Type | None:
    """Return what a declaration names, which is equal for two names of the same thing."""
    declaration = placed.declaration
    if declaration and declaration.kind == "alias":
        return types.declared(declaration)
    path = (*placed.namespace, placed.name)
    if declaration and declaration.type and declaration.kind in ("import", "namespace alias"):
        where = declaration.target
        found, path = types.lookup.meaning(where.words, where)
        if declaration.kind == "import" and (not found or found[0].kind == "alias"):
            return types.written(where)
    return Type("::".join(path), "project")


def _judge(analysis: Analysis, use: NameUse, loc: Location, unit: Unit) -> Problem | None:
    types, qualifier = analysis.types(unit), is_qualifier(loc)
    standard = types.lookup.find(use.name, loc, qualifier=qualifier)
    if not standard.visible or any(seen.placed.kind == "function" for seen in standard.visible):
        return None
    builds = analysis.compilers.affected("same_type_alias")
    for one, other in combinations(standard.visible if builds else (), 2):
        kinds = {one.placed.kind, other.placed.kind}
        apart = one.placed.namespace != other.placed.namespace
        if apart and kinds in ({"alias"}, {"alias", "class"}):
            together = (one.reach & other.reach).builds & builds
            entity = _entity(types, one.placed) if together else None
            if entity and entity == _entity(types, other.placed):
                if one.placed.kind == "alias" and other.placed.kind == "class":
                    one, other = other, one
                return _problem(analysis, use, loc, unit, "same_type_alias", one, other)
    builds = analysis.compilers.affected("late_using")
    if not builds or not loc.in_template:
        return None
    wider = analysis.lookup(unit).find_as(LookupMode.LATE, use.name, loc, qualifier=qualifier)
    early = {seen.placed.namespace for seen in standard.visible}
    for own in standard.visible if wider.depth == standard.depth else ():
        for other in wider.visible:
            if other.placed.namespace in early or not (own.reach & other.reach).builds & builds:
                continue
            entities = _entity(types, own.placed), _entity(types, other.placed)
            known = all(entity and entity.is_concrete for entity in entities)
            if known and entities[0] != entities[1]:
                if not analysis.flags.is_strict(unit.root) and may_be_instantiated(loc, unit):
                    return _problem(analysis, use, loc, unit, "late_using", own, other)
                return None
    return None


def _problem(
    analysis: Analysis,
    use: NameUse,
    loc: Location,
    unit: Unit,
    kind: str,
    own: Visible,
    other: Visible,
) -> Problem:
    compilers = analysis.compilers.describe(kind, (own.reach & other.reach).builds)
    meant, rivalling = own.placed.full_name, other.placed.full_name
    patch = qualify_name(analysis, use, own.placed.namespace)
    if kind == "late_using":
        compilers += " without /permissive-"
        cause = f"this template sees the later {rivalling} as well as {meant}"
        advice = f"write it in full, as ::{meant.removeprefix('::')}"
    else:
        cause = f"{meant} and {rivalling} are two names for one type"
        advice = f"qualify it, or add 'using {meant};' to the block"
    message = (
        f"'{use.name}' is ambiguous on {compilers} (error C2872): {cause}; "
        f"{patch.title if patch else advice}"
    )
    notes = [*rival_places(own, "meant"), *rival_places(other, "rival"), *compiled_at(loc, unit)]
    return Problem(use.start, use.end, message, patch, tuple(notes))


def _explain_clang(analysis: Analysis, path: str, at: int, error: Diagnostic) -> str | None:
    text = error.message.text
    if not error.is_overload or not text.startswith("reference"):
        return None
    return _clang.only_on_windows(analysis, path, at, f"{text} (error C2872); qualify the name")


_BEFORE = """\
#ifdef _WIN32
#include <windows.h>
#endif
namespace graph { enum Port { INPUT, OUTPUT }; }
using namespace graph;
int First() { return INPUT; }
"""

RULE = Rule(
    name="windows-ambiguous-name",
    summary="A type or value with rival meanings on Windows",
    explanation="""\
A using-directive puts a name beside another of the same spelling, and MSVC stops with error C2872.
The other may come from the Windows headers (`byte`, `ACCESS_MASK`), from a directive after a
template, which MSVC sees because it reads the template late, or, up to Visual Studio 2015, from a
second name for the very same type. A function called `std` in an open namespace can do the same
to `std::`.

Fix: it qualifies the name with the namespace in which every Linux build finds it.""",
    example=Example("", _BEFORE, _BEFORE.replace("return INPUT", "return graph::INPUT")),
    fix="unsafe",
    run=run,
    files=_filters.names,
    prepare=_clang.parse_units,
)
