"""Reads the names that a syntax node declares."""

from collections.abc import Iterator
from typing import Literal

from cudnncompat.cpp.syntax import Node

# An opaque name is a template's or a macro's parameter. A using-declaration is an `import`.
Kind = Literal[
    "function", "variable", "class", "alias", "import", "namespace", "namespace alias", "opaque"
]
CLASSES = ("class_specifier", "struct_specifier", "union_specifier")
NAMES = ("identifier", "type_identifier", "namespace_identifier", "field_identifier")
_WITH_DECLARATORS = (
    *("declaration", "field_declaration", "function_definition", "type_definition"),
    *("parameter_declaration", "optional_parameter_declaration", "variadic_parameter_declaration"),
)
_TRANSPARENT = ("condition_clause", "init_statement", "labeled_statement", "case_statement")
TYPE_PARAMETERS = (
    *("type_parameter_declaration", "optional_type_parameter_declaration"),
    *("variadic_type_parameter_declaration", "template_template_parameter_declaration"),
)


def innermost(declarator: Node | None) -> tuple[Node | None, Node | None]:
    """Return the name in a declarator, and the function's declarator if it declares a function."""
    function = None
    while declarator and declarator.type.endswith("declarator"):
        if declarator.type == "structured_binding_declarator":
            break
        function = declarator if declarator.type == "function_declarator" else None
        last = declarator.named_children[-1:]
        declarator = declarator.child_by_field_name("declarator") or (last[0] if last else None)
    return declarator, function


_Found = tuple[Kind, Node, Node | None, Node | None]


def introduced(scope: Node) -> Iterator[_Found]:
    """Yield each name that a scope declares for the code in it: kind, name, type, declarator."""
    kind = scope.type
    if kind in ("function_definition", "lambda_expression", "catch_clause", "template_declaration"):
        declarator = scope.child_by_field_name("declarator")
        holder = innermost(declarator)[1] if kind == "function_definition" else declarator
        parameters = (holder or scope).child_by_field_name("parameters")
        for part in parameters.named_children if parameters else ():
            if part.type in TYPE_PARAMETERS:
                yield from (("opaque", name, None, None) for name in _parameter_names(part))
            else:
                yield from _variables(_declared(part))
        captures = scope.child_by_field_name("captures")
        for part in captures.named_children if captures else ():
            if name := part.child_by_field_name("left"):
                yield "variable", name, None, None
    elif kind == "for_range_loop":
        yield from _declarators(scope, "variable")
    elif kind in CLASSES:
        if (name := _class_name(scope)) and scope.child_by_field_name("body"):
            yield "class", name, scope, None
    elif kind == "enumerator_list":
        names = (child.child_by_field_name("name") for child in scope.named_children)
        yield from (("variable", name, None, None) for name in names if name)
    elif kind == "field_declaration_list":
        found = (each for child in scope.named_children for each in _declared(child))
        # A constructor has no type, and does not hide the name of its class.
        yield from (each for each in found if each[0] != "function" or each[2])
    elif kind == "translation_unit":
        for child in scope.named_children:
            yield from _declared(child)
    elif kind.endswith("statement") or kind == "ERROR":
        for child in scope.named_children:
            if not child.type.startswith("function_def"):
                yield from _variables(_declared(child))


def _parameter_names(parameter: Node) -> list[Node]:
    """Return the `T` of `class T = int`, or of `template <class> class T`; there may be none."""
    if parameter.type == "template_template_parameter_declaration":
        return _parameter_names(parameter.named_children[-1])
    default = parameter.child_by_field_name("default_type")
    return [child for child in parameter.named_children[:1] if child != default]


def _variables(found: Iterator[_Found]) -> Iterator[_Found]:
    """Turn functions into variables: in a block, `T x(y);` is an object."""
    for kind, name, type_, declarator in found:
        yield "variable" if kind == "function" else kind, name, type_, declarator


def _class_name(node: Node) -> Node | None:
    name = node.child_by_field_name("name")
    if name and name.type == "template_type":
        name = name.child_by_field_name("name")
    return name if name and name.type == "type_identifier" else None


def _declared(node: Node) -> Iterator[_Found]:
    kind = node.type
    field = node.child_by_field_name
    if kind in _WITH_DECLARATORS:
        if (type_ := field("type")) and (
            type_.child_by_field_name("body") or not field("declarator")
        ):
            yield from _declared(type_)
        yield from _declarators(node, "alias" if kind == "type_definition" else "variable")
    elif kind in _TRANSPARENT or kind in ("template_declaration", "ERROR"):
        for child in node.named_children:
            yield from _declared(child)
    elif kind in CLASSES or kind == "enum_specifier":
        if name := _class_name(node):
            yield "class", name, node, None
        scoped = any(child.type in ("class", "struct") for child in node.children)
        if kind == "enum_specifier" and not scoped and (body := field("body")):
            yield from introduced(body)
        # The members of an anonymous union or struct belong to the scope around it.
        is_alone = node.parent and not node.parent.child_by_field_name("declarator")
        if kind in CLASSES and is_alone and not field("name") and (body := field("body")):
            yield from introduced(body)
    elif kind == "binary_expression" and (name := _misread(node)):
        yield "opaque", name, None, None
    elif kind == "alias_declaration" and (name := field("name")):
        yield "alias", name, field("type"), None
    elif kind == "namespace_alias_definition" and (name := field("name")):
        yield "namespace alias", name, node.named_children[-1], None
    elif kind == "using_declaration" and node.named_children:
        name = target = node.named_children[-1]
        while inner := name.child_by_field_name("name"):
            name = inner
        # A directive is filed under its keyword, which nothing else can be called.
        keyword = node.children[1]
        yield "import", keyword if keyword.type == "namespace" else name, target, None


def _misread(comparison: Node) -> Node | None:
    """Return the `x` of `if (A<1> x = {})`, which the parser takes for two comparisons."""
    left, right = comparison.children[0], comparison.children[-1]
    signs = [part.children[1].type for part in (left, comparison) if part.child_count == 3]
    is_declaration = signs == ["<", ">"] and right.type == "assignment_expression"
    return right.children[0] if is_declaration else None


def _declarators(node: Node, kind: Kind) -> Iterator[_Found]:
    type_ = node.child_by_field_name("type")
    for declarator in node.children_by_field_name("declarator"):
        name, function = innermost(declarator)
        if name and name.type == "structured_binding_declarator":
            yield from (("variable", part, None, None) for part in name.named_children)
        elif name and (name.type in NAMES or name.type in ("primitive_type", "operator_name")):
            if function and kind == "variable":
                yield "function", name, type_, declarator
            else:
                yield kind, name, type_, declarator
