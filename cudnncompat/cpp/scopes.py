"""Parsed pieces of a file, what they declare, and the scopes around a place in them."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.cpp.declarators import (
    NAMES,
    TYPE_PARAMETERS,
    Kind,
    innermost,
    introduced,
)
from cudnncompat.cpp.top_level import Layout, split_name, without_comparisons
from cudnncompat.memo import memoized

if TYPE_CHECKING:
    from tree_sitter import Node


class Declaration(NamedTuple):
    """`loc` is at the name. `type` is the type's node, or what an import or an alias names.

    `declarator` is a function's, with its parameters, or a variable's, with its stars.
    """

    kind: Kind
    loc: "Location"
    type: "Node | None" = None
    declarator: "Node | None" = None


class Fragment:
    """A parsed statement, or the body of a macro with `parameters`. It starts at `base`."""

    def __init__(
        self, layout: Layout, base: int, code: bytes, parameters: tuple[str, ...] | None = None
    ) -> None:
        self.layout = layout
        self.base = base
        self.parameters = parameters
        self.code, self.root = syntax.parse(without_comparisons(code), layout.macros)

    def location(self, node: "Node", outer: "Location | None" = None) -> "Location":
        return Location(self.layout, self.base + node.start_byte, self, node, outer)

    @memoized
    def members(self, scope: "Node") -> dict[str, list[Declaration]]:
        """What a block, a class's body, a function or a template declares for the code in it."""
        members: dict[str, list[Declaration]] = {}
        for kind, name, type_, declarator in introduced(scope):
            declaration = Declaration(kind, self.location(name), type_, declarator)
            members.setdefault(text(name), []).append(declaration)
        return members


class Location:
    """A place in code. One in a macro's body has the use of that macro as its `outer`.

    A place at namespace scope needs no parse, and then has no `node`.
    """

    def __init__(
        self,
        layout: Layout,
        offset: int,
        fragment: Fragment | None = None,
        node: "Node | None" = None,
        outer: "Location | None" = None,
    ) -> None:
        self.layout = layout
        self.offset = offset
        self.fragment = fragment
        self.node = node
        self.outer = outer
        self.home: Location = outer.home if outer else self

    def at(self, node: "Node") -> "Location":
        assert self.fragment
        return self.fragment.location(node, self.outer)

    @cached_property
    def around(self) -> list[tuple["Location", "Node"]]:
        """Each node that holds this one, outwards and on through the macro's use."""
        nodes = []
        if self.fragment and self.node:
            # From the top down, since tree-sitter finds each parent by such a walk.
            node: Node | None = self.fragment.root
            while node and node != self.node:
                nodes.append((self, node))
                node = node.child_with_descendant(self.node)
            # What a statement declares belongs to its namespace, not to a scope of its own.
            nodes = nodes[::-1] if self.fragment.parameters is not None else nodes[:0:-1]
        return nodes + (self.outer.around if self.outer else [])

    @memoized
    def local(self, name: str) -> list[Declaration]:
        """The innermost declarations of a name in the blocks, classes and templates around."""
        bound = False
        for loc, node in self.around:
            fragment = loc.fragment
            assert fragment
            anywhere = node.type == "field_declaration_list"
            found = fragment.members(node).get(name, ())
            if found := [
                declared for declared in found if anywhere or declared.loc.offset < loc.offset
            ]:
                if not loc.outer:
                    return found
                return [
                    declared._replace(loc=loc.at(declared.loc.node))
                    for declared in found
                    if declared.loc.node
                ]
            if name in (fragment.parameters or ()) and node == fragment.root:
                return [Declaration("opaque", loc)]
            bound = bound or (node.type == "compound_statement" and name in _bound_by_macro(node))
        return [Declaration("opaque", self)] if bound else []

    @cached_property
    def usings(self) -> list[tuple[tuple[str, ...], "Location"]]:
        """The using-directives of the blocks around, from the first."""
        found = []
        for loc, node in reversed(self.around):
            assert loc.fragment
            for declared in loc.fragment.members(node).get("namespace", ()):
                if declared.type and declared.loc.node and declared.type.end_byte <= _start(loc):
                    found.append((split_name(declared.type.text or b""), loc.at(declared.loc.node)))
        return found

    @cached_property
    def functions(self) -> list[tuple["Location", "Node"]]:
        """The functions and lambdas whose body holds this place, from the innermost."""
        return [
            (loc, node)
            for loc, node in self.around
            if node.type in ("function_definition", "lambda_expression")
            and (body := node.child_by_field_name("body"))
            and body.start_byte <= _start(loc)
            and not _is_loop_macro(node)
        ]

    @cached_property
    def in_template(self) -> bool:
        """Whether this is in the body of a function that is compiled only once it is used."""
        heads = (n.child_by_field_name("parameters") for _, n in self.around if _is_template(n))
        return bool(self.functions) and any(head and head.named_child_count for head in heads)

    @cached_property
    def owner(self) -> tuple[tuple[str, ...], "Location"] | None:
        """The `A::B` of the `void A::B::f()` that this is in, and where that is written."""
        for loc, node in self.around:
            if node.type == "function_definition":
                name, _ = innermost(node.child_by_field_name("declarator"))
                if name and name.type == "qualified_identifier" and name.end_byte <= _start(loc):
                    return split_name(name.text or b"")[:-1], loc.at(name)
        return None


def text(node: "Node") -> str:
    return (node.text or b"").decode("latin-1")


def is_qualifier(loc: Location) -> bool:
    """Whether `::` follows a name, or the name and its template arguments."""
    node = loc.node
    if node and node.parent and node.parent.type == "template_type":
        node = node.parent
    return bool(node and node.parent and node.parent.child_by_field_name("scope") == node)


def is_reference(loc: Location) -> bool:
    """Whether a name is looked up: it declares nothing, and is no member, label or pasted word."""
    node = loc.node
    parent = node.parent if node else None
    if not node or not parent or node.type not in (*NAMES[:3], "primitive_type"):
        return False
    if parent.type == "ERROR" or node in parent.children_by_field_name("declarator"):
        return False
    if parent.type in ("reference_declarator", "variadic_declarator", *TYPE_PARAMETERS[::2]):
        return False
    if parent.type == "argument_list" and parent.parent:
        callee = parent.parent.child_by_field_name("function")
        sites = loc.layout.macros.sites(text(callee)) if callee else ()
        return not any(site.definition and "##" in site.definition.body for site in sites)
    named = parent.child_by_field_name("name") == node
    return not named or parent.type in ("template_type", "template_function")


def _start(loc: Location) -> int:
    return loc.node.start_byte if loc.node else 0


def _is_template(node: "Node") -> bool:
    return node.type == "template_declaration"


def _is_loop_macro(node: "Node") -> bool:
    """`FOR_EACH(i, n) { ... }` in a block reads as a function without a type."""
    untyped = node.type == "function_definition" and not node.child_by_field_name("type")
    return untyped and node.parent is not None and node.parent.type == "compound_statement"


def _bound_by_macro(block: "Node") -> list[str]:
    """The plain names given to a macro along with a block, any of which it may declare."""
    call = block.parent
    if call and _is_loop_macro(call):
        _, declarator = innermost(call.child_by_field_name("declarator"))
        call = declarator.child_by_field_name("parameters") if declarator else None
    elif call and call.type != "argument_list":
        call = None
    return [text(child) for child in call.named_children if child != block] if call else []
