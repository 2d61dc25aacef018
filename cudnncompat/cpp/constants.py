"""Tells a value that is known only at run time from one that may be a constant."""

from cudnncompat.cpp import syntax
from cudnncompat.cpp.scopes import Declaration, Location, text
from cudnncompat.cpp.source_text import before

_MAX_DEPTH = 8


def is_run_time_value(loc: Location, depth: int = 0) -> bool:
    """Whether an expression reads a function's parameter or a variable that is not constant."""
    if not loc.node or depth > _MAX_DEPTH:
        return False
    for node in syntax.walk(loc.node):
        # `sizeof`, a macro or a template's argument may never read the value.
        if node.type in ("sizeof_expression", "decltype", "template_argument_list"):
            return False
        if node.type == "identifier" and text(node) in loc.layout.macros:
            return False
    for node in syntax.walk(loc.node):
        parent = node.parent
        if node.type != "identifier" or (parent and parent.type == "qualified_identifier"):
            continue
        found = loc.at(node).local(text(node))
        # `array.size()` or `traits.kSize` may be constant though the object is not.
        is_object = (
            parent is not None
            and parent.type == "field_expression"
            and text(parent.children[1]) == "."
        )
        if found and all(_varies(declared, depth, is_object) for declared in found):
            return True
    return False


def _varies(declared: Declaration, depth: int, is_object: bool) -> bool:
    holder = declared.type.parent if declared.type else None
    if declared.kind != "variable" or not holder or not declared.type:
        return False
    written = text(declared.type)
    if is_object and not written.removeprefix("std::").startswith(("vector", "string")):
        return False
    if holder.type.endswith("parameter_declaration"):
        # `auto n` or `Int<4> n` may convert to a constant.
        is_plain = is_object or not (written == "auto" or "<" in written or written[0].isupper())
        return is_plain and holder.parent is not None and holder.parent.type == "parameter_list"
    # From the file, since a macro that stands for `constexpr` is hidden from the parser.
    lead = before(declared.loc.layout.code, declared.loc.offset)
    words = syntax.words(lead[max(map(lead.rfind, b";{}")) + 1 :])
    if b"constexpr" in words or any(
        w.decode("latin-1") in declared.loc.layout.macros for w in words
    ):
        return False
    if is_object or (b"const" not in words and written != "auto"):
        return True
    value = declared.declarator.child_by_field_name("value") if declared.declarator else None
    return value is not None and is_run_time_value(declared.loc.at(value), depth + 1)
