"""`windows-declaration-mismatch`: two declarations that differ in what MSVC puts in a symbol."""

import re
from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.qualifiers import written_on
from cudnncompat.cpp.scopes import Location, text
from cudnncompat.edit import Splice
from cudnncompat.memo import memoized
from cudnncompat.project.paths import is_unit
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.device import marks_device
from cudnncompat.windows.supplied import files_of

# These only pick the places that are worth a parse.
_FORWARD = re.compile(rb"(class|struct)\s+(\w+)\s*;")
_DEFINED = re.compile(
    rb"(class|struct)\s+(?:[A-Z_]+\s+(?!final\b))?(\w+)\s*(?:final\s*)?(?:\{|:(?!:))"
)
_SPECIALISED = re.compile(rb"template\s*<\s*>")
_RESTRICT = re.compile(rb"\b(?:__restrict(?:__)?|\w*_RESTRICT)\b")


def defined_classes(data: bytes) -> str:
    """As in `struct:Lens`, for each class that a file may define."""
    return b" ".join(sorted({b":".join(found) for found in _DEFINED.findall(data)})).decode()


@memoized
def _definitions(analysis: Analysis) -> dict[str, list[str]]:
    project = analysis.index.project
    found: dict[str, list[str]] = {}
    for path, classes in project.cached_all(defined_classes, project.cpp_files).items():
        for class_ in classes.split():
            found.setdefault(class_, []).append(path)
    return found


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    for found in _FORWARD.finditer(code.data):
        key, name = found[1].decode(), found[2].decode()
        other = "struct" if key == "class" else "class"
        if f"{other}:{name}" in _definitions(code.analysis):
            loc = code.location(found.start(2))
            if loc and loc.declaration and not loc.scopes:
                yield from _other_key(code, loc, found.span(1), other)
    if is_unit(file.path) and _SPECIALISED.search(code.data) and _RESTRICT.search(code.data):
        for found in _SPECIALISED.finditer(code.text):
            keyword = code.location(found.start())
            if keyword and keyword.parent and keyword.parent.kind == "template_declaration":
                yield from _restricted(code, keyword.parent.children[-1])


def _other_key(
    code: WindowsCode, forward: Location, span: tuple[int, int], other: str
) -> Iterator[Problem]:
    """Yield the keyword of `class X;` if X is defined with the `other` one."""
    index, name, known = code.analysis.index, forward.text, _definitions(code.analysis)
    definitions = [
        (text(declared.type.children[0]), declared.loc)
        for path in (*known.get(f"class:{name}", ()), *known.get(f"struct:{name}", ()))
        if (layout := index.layout(path))
        for declared in index.declarations(layout, name)
        if declared.type and declared.type.child_by_field_name("body")
        if layout.namespace_at(declared.loc.start) == forward.layout.namespace_at(forward.start)
    ]
    if [key for key, _ in definitions] != [other]:
        return
    if not any(map(_is_in_a_symbol, code.cpp.names(name))):
        return
    place, patch = definitions[0][1], code.patch(f"write {other}", Splice(*span, other.encode()))
    yield from code.report(
        *span,
        f"'{name}' is defined as a {other}, and MSVC puts that word in symbols (warning C4099, "
        f"error LNK2019); write {other}",
        None if code.may_be_c else patch,
        fails=lambda unit: not unit.is_c and place.path not in files_of(code.analysis, unit.root),
        related=[Place(place.path, place.start, "the definition")],
    )


def _is_in_a_symbol(type_: Location) -> bool:
    """Whether a type is that of a parameter, in a function that is only declared here."""
    listed = type_.enclosing("parameter_list")
    holder = listed and listed.enclosing("declaration", "field_declaration", "function_definition")
    return bool(holder and holder.kind != "function_definition" and not type_.function)


def _restricted(code: WindowsCode, specialisation: Location) -> Iterator[Problem]:
    """Yield a `__restrict` that a specialisation's parameters have, and its template's lack."""
    name = _function_name(specialisation)
    restrict = name and _restrict_on(name)
    if not name or not restrict or not _is_linked(code, specialisation):
        return
    declared = (each.declaration for each in code.types.lookup.unit.declarations(name.words[-1]))
    templates = [each.loc for each in declared if each and _is_template(each.loc)]
    holders = filter(None, (t.enclosing("declaration", "function_definition") for t in templates))
    if not templates or any(map(_restrict_on, templates)):
        return
    if all(_is_linked(code, holder) for holder in holders):
        yield from code.report(
            *restrict.span(),
            f"the template '{templates[0].text}' has no {restrict[0].decode()}, and MSVC puts "
            "that word in symbols (error LNK2019); have it on both or on neither",
            related=[Place(templates[0].path, templates[0].start, "the template")],
        )


def _is_template(name: Location) -> bool:
    """Whether a name is declared as a template, and not as a specialisation of one."""
    template = name.enclosing("template_declaration")
    return bool(template and template.children[0].children)


def _function_name(function: Location) -> Location | None:
    declarators = (part for part in function.walk() if part.kind == "function_declarator")
    return next((part.field("declarator") for part in declarators), None)


def _restrict_on(name: Location) -> re.Match[bytes] | None:
    """Search a function's parameters as they are written. The parser sees no macro for the word."""
    declarator = name.enclosing("function_declarator")
    listed = declarator and declarator.field("parameters")
    return _RESTRICT.search(name.layout.tree.code, listed.start, listed.end) if listed else None


def _is_linked(code: WindowsCode, function: Location) -> bool:
    """Whether another unit's host code can link to a function."""
    words = written_on(code.file.context.project, function).sometimes
    return words.isdisjoint(("inline", "static")) and not marks_device(code.analysis, words)


_BEFORE = """\
template <int Lanes> void Add(const float* from, float* into);
template <> void Add<8>(const float* __restrict from, float* into) { *into += *from; }
"""

RULE = Rule(
    name="windows-declaration-mismatch",
    summary="Declarations that differ in a word that MSVC puts in symbols",
    explanation="""\
MSVC's symbols record whether a type is a `class` or a `struct`, and whether a parameter has
`__restrict`. So a unit that sees only `class Lens;` cannot link to one that sees `struct Lens`,
and a caller of a template misses a specialisation that adds `__restrict` (error LNK2019).

Fix: it gives a forward declaration the keyword of the definition.""",
    example=Example("--msvc 2022", _BEFORE, file="example.cc"),
    fix="unsafe",
    needs="msvc",
    run=run,
)
