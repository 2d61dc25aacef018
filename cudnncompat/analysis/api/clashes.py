"""A project's own definitions of names that a supported release of the library now has."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.api.availability import Availability
from cudnncompat.analysis.api.calls import by_count, same_parameters
from cudnncompat.analysis.api.code import Code
from cudnncompat.analysis.api.mentions import is_declaration, is_enumerator
from cudnncompat.analysis.api.reached import Certainty
from cudnncompat.analysis.api.sources import Sources
from cudnncompat.packs.api.table import Form
from cudnncompat.project.paths import extension
from cudnncompat.solver.space import FALSE, TRUE, Formula
from cudnncompat.text import find_word

_DEFINES = re.compile(rb"\s*(?:\{|=(?!=)|\([^;]*\)\s*\{|(?:,[^;]*)?\})")


class Clash(NamedTuple):
    """A definition that `builds` compile beside the library's. `guard` admits only the others."""

    start: int
    name: str
    guard: str
    builds: Formula


def clashes(api: Availability, path: str) -> Iterator[Clash]:
    sources = api.sources
    # A macro of the project may rename the definition.
    names = [
        name
        for name in sources.project.words(path) & api.target.api.table.kinds.keys()
        if name not in sources.macros and _may_define(sources, path, name)
    ]
    code = sources.code(path) if names and not api.ownership.is_the_library(path) else None
    if not code:
        return
    for index in sorted(index for name in names for index in code.places.get(name, ())):
        is_global = is_declaration(code, index) and code.scope(index) == []
        forms = tuple(_rivals(api, code, index)) if is_global else ()
        if forms and (builds := _builds(api, code, code.starts[index], forms)):
            yield Clash(code.starts[index], code[index], api.releases.absence(forms), builds)


def _may_define(sources: Sources, path: str, name: str) -> bool:
    """Whether a name is followed by a body, a value or the rest of an enum, or ends a typedef."""
    tree = sources.project.readable_tree(path)
    code = tree.code if tree else b""
    return any(
        _DEFINES.match(code, at + len(name))
        or code[max(at - 200, 0) : at].rstrip().endswith((b"}", b"int"))
        for at in find_word(code, name)
    )


def _builds(api: Availability, code: Code, offset: int, forms: tuple[Form, ...]) -> Formula:
    """Stubs for builds without the library are common, so no other macro may be in the way."""
    # A file that defines the compiler's own keywords is read in place of its headers.
    keywords = (change.arm for change in code.tree.changes.get("__device__", ()))
    is_stand_in = not {None, code.tree.include_guard}.isdisjoint(keywords)
    if is_stand_in or api.ownership.replaces_library(code.path, offset):
        return FALSE
    here = api.reach.in_file(code.path, code.tree.arm_at(offset), Certainty.ALWAYS)
    included = TRUE if forms[0].traits == "device" else _with_header(api, code, offset)
    builds = api.space.all((here, included, api.releases.having(forms)))
    return builds and api.space.and_(builds, api.reach.entry(code.path, Certainty.UNGUARDED))


def _rivals(api: Availability, code: Code, index: int) -> Iterator[Form]:
    """The library's forms that a compiler refuses to see beside this declaration."""
    forms = api.target.forms(code[index])
    head = code.words[code.statement_start(index) : index]
    if code[index + 1] != "(":
        is_constant = code[index + 1] == "=" and not {"const", "constexpr"}.isdisjoint(head)
        is_record = code[index - 1] in ("struct", "enum", "union") and code[index + 1] == "{"
        is_alias = code[index - 1] == "}" or (head[:1] == ["typedef"] and code[index - 1] == "int")
        if is_constant or is_enumerator(code, index):
            yield from (form for form in forms if form.kind in ("enumerator", "macro", "constant"))
        elif is_record or is_alias:
            yield from (form for form in forms if form.kind == "type")
        return
    parameters = code.arguments(index + 1)
    has_body = code[code.partners.get(index + 1, index) + 1] == "{"
    if parameters is None or not has_body or "template" in head:
        return
    is_device = any("__device__" in (word, *api.sources.expansion(word)) for word in head)
    types = [api.lookup.types.of_parameter(code, span) for span in parameters]
    for form in by_count(forms, len(parameters), False):
        if form.traits == "device":
            if is_device and same_parameters(form, types):
                yield form
        # The library only declares a C function, so only `static` contradicts it.
        elif (
            "static" in head and not form.traits and len(forms) == 1 and form.parameters is not None
        ):
            yield form


def _with_header(api: Availability, code: Code, offset: int) -> Formula:
    """The builds that are sure to have included the library by an offset."""
    entry, tree = api.target.api, code.tree
    families = [
        family
        for family in entry.pack.families
        if not entry.header or entry.header in family.headers
    ]
    if any(extension(code.path) in family.implicit_in for family in families):
        return TRUE
    headers = {name for family in families for name in (*family.headers, *family.included_by)}
    includes = (
        i for i in tree.includes if i.start < offset and i.subject[1:-1] in {*headers, entry.header}
    )
    return (
        api.space.any(api.reach.in_file(code.path, i.arm, Certainty.ALWAYS) for i in includes)
        or FALSE
    )
