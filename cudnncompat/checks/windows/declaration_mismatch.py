"""`windows-declaration-mismatch`: two declarations that differ in what MSVC puts in a symbol."""

import re
from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp import syntax
from cudnncompat.cpp.scopes import Declaration, text
from cudnncompat.cpp.top_level import Layout
from cudnncompat.edit import Splice
from cudnncompat.memo import memoized
from cudnncompat.project.paths import is_unit
from cudnncompat.text import words_in
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.device import marks_device
from cudnncompat.windows.supplied import files_of

_FORWARD = re.compile(rb"(class|struct)\s+(\w+)\s*;")
_DEFINED = re.compile(
    rb"(class|struct)\s+(?:[A-Z_]+\s+(?!final\b))?(\w+)\s*(?:final\s*)?(?:\{|:(?!:))"
)
_SPECIALISED = re.compile(rb"template\s*<\s*>[^;{}()]*?\b(\w+)\s*(?:<[^;{}()]*>\s*)?\(")
_RESTRICT = re.compile(rb"\b(?:__restrict(?:__)?|\w*_RESTRICT)\b")
# With one of these, no other unit links to a function.
_INTERNAL = {"inline", "static"}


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
        yield from _other_key(code, found)
    if is_unit(file.path) and "template" in code.words and _RESTRICT.search(code.data):
        yield from _restricted(code)


def _other_key(code: WindowsCode, forward: re.Match[bytes]) -> Iterator[Problem]:
    """`class X;` where X is defined as a struct, or the other way round."""
    index, key, name = code.analysis.index, forward[1].decode(), forward[2].decode()
    other = "struct" if key == "class" else "class"
    paths = _definitions(code.analysis).get(f"{other}:{name}")
    layout = index.layout(code.file.path) if paths else None
    statement = layout.statement_at(forward.start()) if layout else None
    if (
        not layout
        or not statement
        or layout.code[statement.start : statement.end].strip() != forward[0]
    ):
        return
    definitions = [
        (text(declared.type.children[0]), declared.loc)
        for path in (*(paths or ()), *_definitions(code.analysis).get(f"{key}:{name}", ()))
        if (defining := index.layout(path))
        for declared in index.declarations(defining, name)
        if declared.type and declared.type.child_by_field_name("body")
        if defining.namespace_at(declared.loc.offset) == statement.namespace
    ]
    if (
        len(definitions) != 1
        or definitions[0][0] != other
        or not _is_in_a_symbol(layout, forward[2])
    ):
        return
    place = definitions[0][1]
    yield from code.report(
        *forward.span(1),
        f"'{name}' is defined as a {other}, and MSVC puts that word in symbols (warning C4099, "
        f"error LNK2019); write {other}",
        None
        if code.may_be_c
        else code.patch(f"write {other}", Splice(*forward.span(1), other.encode())),
        fails=lambda unit: (
            not unit.is_c and place.layout.path not in files_of(code.analysis, unit.root)
        ),
        related=[Place(place.layout.path, place.offset, "the definition")],
    )


def _is_in_a_symbol(layout: Layout, name: bytes) -> bool:
    """Whether the file declares a function that takes the type, for another unit to define."""
    pattern = rb"(?<!virtual)\([^;{}()]*\b%s\b[^;{}()]*\)[\w\s]*;" % name
    return bool(re.search(pattern, layout.code))


def _restricted(code: WindowsCode) -> Iterator[Problem]:
    """`__restrict` on the parameters of a specialisation, but not on those of its template."""
    for found in _SPECIALISED.finditer(code.text):
        closing = syntax.closing(code.text, found.end() - 1)
        restrict = _RESTRICT.search(code.text, found.end(), closing)
        words = words_in(found[0])
        if not restrict or words & _INTERNAL or marks_device(code.analysis, words):
            continue
        name = found[1].decode()
        templates = [
            declared
            for declared in code.types.lookup.unit.declarations(name)
            if declared.kind == "function" and declared.declaration
            if not _is_specialisation(declared.declaration)
        ]
        heads = [_head(declared.declaration) for declared in templates if declared.declaration]
        if heads and not any(
            _RESTRICT.search(head) or words_in(head) & _INTERNAL for head in heads
        ):
            template = templates[0].declaration
            assert template
            yield from code.report(
                *restrict.span(),
                f"the template '{name}' has no {restrict[0].decode()}, and MSVC puts that word in "
                "symbols (error LNK2019); have it on both or on neither",
                related=[Place(template.loc.layout.path, template.loc.offset, "the template")],
            )


def _head(declaration: Declaration) -> bytes:
    layout = declaration.loc.layout
    statement = layout.statement_at(declaration.loc.offset)
    return layout.outside(statement) if statement else b""


def _is_specialisation(declaration: Declaration) -> bool:
    return b"".join(_head(declaration).split()).startswith(b"template<>")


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
