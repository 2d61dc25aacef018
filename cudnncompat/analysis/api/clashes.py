"""A project's own definitions of names that a supported release of the library now has."""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.api.availability import Availability
from cudnncompat.analysis.api.calls import by_count, same_parameters
from cudnncompat.analysis.api.reached import Certainty
from cudnncompat.cpp.declarators import CLASSES
from cudnncompat.cpp.scopes import Declaration
from cudnncompat.packs.api.table import Form, spellings
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.paths import extension
from cudnncompat.solver.space import FALSE, TRUE, Formula
from cudnncompat.text import words_in


class Clash(NamedTuple):
    """A definition that `builds` compile beside the library's. `guard` admits only the others."""

    start: int
    name: str
    guard: str
    builds: Formula


def clashes(api: Availability, path: str, names: list[str]) -> Iterator[Clash]:
    """Yield a file's global definitions of some names that the library defines too."""
    yield from _specializations(api, path, names)
    names = [name for name in names if api.sources.may_define(path, name)]
    index = api.lookup.cpp(path).index
    layout = index.layout(path) if names and not api.ownership.is_the_library(path) else None
    if not layout:
        return
    found = (declared for name in names for declared in index.declarations(layout, name))
    for declared in sorted(found, key=lambda declared: declared.loc.start):
        start = declared.loc.start
        forms = tuple(_rivals(api, declared)) if layout.is_global(start) else ()
        if forms and (builds := _builds(api, path, layout.tree, start, forms)):
            yield Clash(start, declared.name, api.releases.absence(forms), builds)


def _specializations(api: Availability, path: str, names: list[str]) -> Iterator[Clash]:
    """Yield the classes that specialise a template for the same type as the library does."""
    kinds, namespaces = api.target.api.table.kinds, api.target.api.namespaces
    for name in names:
        for loc in api.lookup.cpp(path).names(name) if kinds[name] == "specialization" else ():
            head, whole = loc.parent, loc.qualified.parent
            if not head or not whole or not whole.field("body") or whole.kind not in CLASSES:
                continue
            given = ", ".join(argument.text for argument in head.arguments)
            forms = tuple(
                f for f in api.target.forms(name) if given in spellings(f.alias, namespaces)
            )
            if forms and (builds := _builds(api, path, loc.layout.tree, loc.start, forms)):
                yield Clash(loc.start, name, api.releases.absence(forms), builds)


def _builds(
    api: Availability, path: str, tree: Tree, offset: int, forms: tuple[Form, ...]
) -> Formula:
    """Stubs for builds without the library are common, so no other macro may be in the way."""
    # A file that defines the compiler's own keywords is read in place of its headers.
    keywords = (change.arm for change in tree.changes.get("__device__", ()))
    is_stand_in = not {None, tree.include_guard}.isdisjoint(keywords)
    if is_stand_in or api.ownership.replaces_library(path, offset):
        return FALSE
    here = api.reach.in_file(path, tree.arm_at(offset), Certainty.ALWAYS)
    included = TRUE if forms[0].traits == "device" else _with_header(api, path, tree, offset)
    builds = api.space.all((here, included, api.releases.having(forms)))
    return builds and api.space.and_(builds, api.reach.entry(path, Certainty.UNGUARDED))


def _rivals(api: Availability, declared: Declaration) -> Iterator[Form]:
    """Yield the library's forms that a compiler refuses to see beside a declaration."""
    loc, layout = declared.loc, declared.loc.layout
    statement = layout.statement_at(loc.start)
    if not statement or not loc.parent:
        return
    forms = api.target.forms(declared.name)
    head = words_in(layout.tree.code[statement.start : loc.start])
    if declared.kind == "variable":
        is_constant = loc.parent.kind == "init_declarator" and head & {"const", "constexpr"}
        if is_constant or loc.parent.kind == "enumerator":
            yield from (form for form in forms if form.kind in ("enumerator", "macro", "constant"))
    # A typedef may be repeated, if it names the same type. The library's is no plain `int`.
    written = loc.at(declared.type) if declared.type else loc
    is_typedef = loc.parent.kind == "type_definition"
    if (is_typedef and written.text == "int") or (
        (is_typedef or declared.kind == "class") and written.field("body")
    ):
        yield from (form for form in forms if form.kind == "type")
    if declared.kind != "function" or not statement.is_function or "template" in head:
        return
    is_device = any("__device__" in (word, *api.sources.expansion(word)) for word in head)
    types = api.lookup.cpp(loc.path).parameter_types(declared)
    for form in by_count(forms, len(types), False):
        if form.traits == "device":
            if is_device and same_parameters(form, types):
                yield form
        # The library only declares a C function, so only `static` contradicts it.
        elif (
            "static" in head and not form.traits and len(forms) == 1 and form.parameters is not None
        ):
            yield form


def _with_header(api: Availability, path: str, tree: Tree, offset: int) -> Formula:
    """The builds that are sure to have included the library by an offset."""
    entry = api.target.api
    families = [
        family
        for family in entry.pack.families
        if not entry.header or entry.header in family.headers
    ]
    if any(extension(path) in family.implicit_in for family in families):
        return TRUE
    headers = {name for family in families for name in (*family.headers, *family.included_by)}
    includes = (
        i for i in tree.includes if i.start < offset and i.subject[1:-1] in {*headers, entry.header}
    )
    return (
        api.space.any(api.reach.in_file(path, i.arm, Certainty.ALWAYS) for i in includes) or FALSE
    )
