"""What a stretch of a file declares, and which declarations no other file can use."""

from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.qualifiers import signature
from cudnncompat.cpp.scopes import Declaration
from cudnncompat.cpp.statements import has_error, parse_span
from cudnncompat.cpp.type import builtin
from cudnncompat.text import words_in

# What the users of a name rely on. The uses of equal forms compile alike.
Form = tuple[object, ...]


def declared_between(cpp: CppFile, start: int, end: int) -> dict[str, Form]:
    """Return the names that some whole declarations introduce. Unreadable code gives every word."""
    layout = cpp.index.layout(cpp.path)
    code = layout.tree.code[start:end] if layout else b""
    if not layout or not code.strip():
        return {}
    spans = [(start, end)]
    if not layout.in_braces(start):
        inside = (each for each in layout.statements if start < each.end <= end)
        spans = [(max(each.start, start), each.end) for each in inside]
    found: dict[str, Form] = {}
    parsed = [loc for span in spans for loc in parse_span(layout, *span, as_block=False)]
    for fragment in filter(None, dict.fromkeys(loc.fragment for loc in parsed)):
        for name, declarations in fragment.members(fragment.root).items():
            found[name] = (*found.get(name, ()), *map(_form, declarations))
    # A macro's call may declare any of its words.
    unread = [loc for loc in parsed if has_error(loc) or loc.kind == "expression_statement"]
    texts = [layout.code[loc.start : loc.end] for loc in unread if not layout.in_braces(start)]
    if not parsed or not layout.code[start:end].strip():
        texts = [code]
    return {**dict.fromkeys(words_in(b" ".join(texts)), (start,)), **found}


def _form(declaration: Declaration) -> Form:
    """Built-in numbers convert to one another, so they count as one type for a value."""
    if not declaration.type or declaration.kind == "class":
        return (declaration.loc.start,)
    type_ = declaration.loc.at(declaration.type)
    shape = declaration.loc.at(declaration.declarator).text if declaration.declarator else ""
    marks = [mark for mark in shape.partition("(")[0].partition("=")[0] if mark in "*&["]
    if declaration.kind not in ("function", "variable"):
        return (*type_.text.split(), *marks)
    holder = type_.parent
    spelt = (type_.text, *(signature(holder) if holder and declaration.kind == "function" else ()))
    return (*("number" if builtin(text) else text for text in spelt), *marks)
