"""Parsed pieces of a file, what they declare, and the scopes around a place in them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.cpp.declarators import (
    CLASSES,
    NAMES,
    TYPE_PARAMETERS,
    Kind,
    innermost,
    introduced,
)
from cudnncompat.cpp.syntax import Node
from cudnncompat.cpp.top_level import Layout, without_comparisons
from cudnncompat.memo import memoized

_NAME_WRAPPERS = (
    *("qualified_identifier", "dependent_name"),
    *("template_type", "template_function", "template_method"),
)
_FUNCTIONS = ("function_definition", "lambda_expression")
_SCOPES = (
    *("compound_statement", "field_declaration_list", "function_definition", "lambda_expression"),
    *("for_statement", "for_range_loop", "if_statement", "while_statement", "switch_statement"),
    *("catch_clause", "template_declaration"),
)


_BOUNDS = ("compound_statement", "field_declaration_list", "parameter_list")


class Declaration(NamedTuple):
    """The declaration of one name, which stands at `loc`.

    `type` is the node of its type, the class itself, or what an import or an alias names.
    `declarator` is a function's, with its parameters, or a variable's, with its stars.
    """

    kind: Kind
    loc: "Location"
    type: Node | None = None
    declarator: Node | None = None

    @property
    def name(self) -> str:
        return self.loc.text

    @property
    def target(self) -> "Location":
        """What a using-declaration or an alias names."""
        assert self.type
        return self.loc.at(self.type)

    @property
    def is_parameter(self) -> bool:
        """Whether it is a function's, a lambda's or a `catch`'s."""
        holder = self.type.parent if self.type else None
        return bool(holder and holder.parent and holder.parent.type == "parameter_list")

    @property
    def is_template_parameter(self) -> bool:
        around = (node.type for _, node in self.loc.around[:4])
        return self.kind in ("opaque", "variable") and "template_parameter_list" in around

    @property
    def template_parameters(self) -> list[str]:
        """The names of a template's parameters. A specialization has none."""
        node = self.type
        while node and node.parent and node.type != "template_declaration":
            name = node.child_by_field_name("name") if node.type in CLASSES else None
            if node.parent.type in _BOUNDS or (name and name.type == "template_type"):
                return []
            node = node.parent
        listed = node.child_by_field_name("parameters") if node and node.parent else None
        if not node or not listed or listed.end_byte > _start(self.loc):
            return []
        names = [name for _, name, _, _ in introduced(node)]
        return list(map(text, names)) if len(names) == listed.named_child_count else []

    @property
    def bases(self) -> list["Location"]:
        """The names of a class's direct bases."""
        children = self.type.named_children if self.type else ()
        clauses = (child for child in children if child.type == "base_class_clause")
        found = (base for clause in clauses for base in clause.named_children)
        return [self.loc.at(base) for base in found if base.type != "access_specifier"]

    def members(self, name: str) -> list["Declaration"]:
        """Return the members of a name that a class declares itself."""
        body = self.type.child_by_field_name("body") if self.type else None
        fragment = self.loc.fragment
        return fragment.members(body).get(name, []) if body and fragment else []


class Function(NamedTuple):
    """A function's definition, or a lambda. `name` is unqualified, and empty for a lambda."""

    name: str
    loc: "Location"
    body: "Location"

    @property
    def parameters(self) -> list[Declaration]:
        """Those that have a name."""
        assert self.loc.fragment and self.loc.node
        found = self.loc.fragment.members(self.loc.node).values()
        named = (each for group in found for each in group if each.is_parameter)
        return sorted(named, key=lambda parameter: parameter.loc.offset)

    @property
    def declaration(self) -> Declaration:
        """The function as a declaration, whose type is what it returns."""
        assert self.loc.node
        field = self.loc.node.child_by_field_name
        return Declaration("function", self.loc, field("type"), field("declarator"))

    @property
    def head(self) -> tuple[int, int]:
        """The bytes before the body, with the attribute macros that the parser does not see."""
        fragment = self.loc.fragment
        assert fragment
        return fragment.base + len(fragment.code[: _start(self.loc)].rstrip()), self.body.start


class Fragment:
    """A parsed statement, or the body of a macro with `parameters`. It starts at `base`."""

    def __init__(
        self, layout: Layout, base: int, code: bytes, parameters: tuple[str, ...] | None = None
    ) -> None:
        self.layout = layout
        self.base = base
        self.parameters = parameters
        self._locations: dict[tuple[Node, Location | None], Location] = {}
        self.code, self.root = syntax.parse(without_comparisons(code), layout.macros)

    def location(self, node: Node, outer: "Location | None" = None) -> "Location":
        """Return the place of a node. It is made once, since it keeps what it has worked out."""
        if not (loc := self._locations.get((node, outer))):
            loc = Location(self.layout, self.base + node.start_byte, self, node, outer)
            self._locations[node, outer] = loc
        return loc

    def covering(self, start: int, end: int) -> "Location | None":
        """Return the smallest node that holds some bytes of the file."""
        if start < self.base:
            return None
        node = self.root.descendant_for_byte_range(start - self.base, end - self.base)
        return self.location(node) if node else None

    @memoized
    def members(self, scope: Node) -> dict[str, list[Declaration]]:
        """Return what a block, a class's body, a function or a template declares, by name."""
        members: dict[str, list[Declaration]] = {}
        for kind, name, type_, declarator in introduced(scope):
            declaration = Declaration(kind, self.location(name), type_, declarator)
            members.setdefault("".join(text(name).split()), []).append(declaration)
        return members


class Location:
    """A syntax node at its place in a file. `start` and `end` are offsets in that file.

    A place in a macro's body can have one use of that macro as its `outer`. A place at namespace
    scope needs no parse, and then has no `node`.
    """

    def __init__(
        self,
        layout: Layout,
        offset: int,
        fragment: Fragment | None = None,
        node: Node | None = None,
        outer: "Location | None" = None,
    ) -> None:
        self.layout = layout
        self.offset = offset
        self.fragment = fragment
        self.node = node
        self.outer = outer
        self.home: Location = outer.home if outer else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and self._key == other._key

    def __hash__(self) -> int:
        return self.offset

    def __repr__(self) -> str:
        return f"<{self.kind} {self.text[:40]!r} at {self.path}:{self.offset}>"

    @property
    def _key(self) -> tuple[object, ...]:
        return self.layout, self.offset, self.node, self.outer

    def at(self, node: Node) -> "Location":
        """Return the place of another node of the same parse."""
        assert self.fragment
        return self.fragment.location(node, self.outer)

    @property
    def path(self) -> str:
        return self.layout.path

    @property
    def start(self) -> int:
        return self.offset

    @property
    def end(self) -> int:
        return (
            self.fragment.base + self.node.end_byte if self.fragment and self.node else self.offset
        )

    @property
    def kind(self) -> str:
        """The node's name in tree-sitter's C++ grammar, such as "call_expression"."""
        return self.node.type if self.node else ""

    @property
    def text(self) -> str:
        """The code, with blanks for comments and for the insides of literals."""
        return text(self.node) if self.node else ""

    @property
    def parent(self) -> "Location | None":
        parent = self.node.parent if self.node else None
        return self.at(parent) if parent else None

    @property
    def children(self) -> list["Location"]:
        """The nodes directly under this one, without punctuation and keywords."""
        return list(map(self.at, self.node.named_children)) if self.node else []

    def field(self, name: str) -> "Location | None":
        """Return the child that has a role in the grammar, such as "function" or "body"."""
        child = self.node.child_by_field_name(name) if self.node else None
        return self.at(child) if child else None

    def walk(self) -> Iterator["Location"]:
        """Yield this node and all under it, in the order of the text."""
        return map(self.at, syntax.walk(self.node) if self.node else ())

    def enclosing(self, *kinds: str) -> "Location | None":
        """Return the innermost node of one of some kinds that holds this one."""
        return next((loc.at(node) for loc, node in self.around if node.type in kinds), None)

    @property
    def is_in_macro(self) -> bool:
        """Whether this is in the body of a `#define`."""
        return bool(self.fragment and self.fragment.parameters is not None)

    @property
    def is_member(self) -> bool:
        """Whether this is the name after `.` or `->`."""
        whole = self.qualified
        access = whole.parent
        return bool(access and access.kind == "field_expression" and access.field("field") == whole)

    @property
    def declaration(self) -> Declaration | None:
        """What this name declares, if it is the name in a declaration."""
        if not self.fragment:
            return None
        scopes = (*(node for loc, node in self.around if loc is self), self.fragment.root)
        found = (
            each for scope in scopes for each in self.fragment.members(scope).get(self.text, ())
        )
        return next((each for each in found if each.loc.offset == self.offset), None)

    @property
    def qualified(self) -> "Location":
        """The whole name that this word is part of: `cub::Max<int>` for `cub` or for `Max`."""
        loc = self
        while (parent := loc.parent) and parent.kind in _NAME_WRAPPERS:
            loc = parent
        return loc

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The parts of this name without template arguments: ("a", "B") for `a::B<int>`."""
        return tuple(word for word, _ in name_parts(self))

    @property
    def call(self) -> "Location | None":
        """The call in which this name is the function or the method."""
        callee = self.qualified.parent if self.is_member else self.qualified
        call = callee.parent if callee and not is_qualifier(self) else None
        is_call = call and call.kind == "call_expression" and call.field("function") == callee
        return call if is_call else None

    @property
    def arguments(self) -> list["Location"]:
        """Those of a call, or of a template."""
        listed = self.field("arguments")
        return listed.children if listed else []

    @property
    def macro_argument(self) -> "Location | None":
        """What the use of a macro gives for the parameter that this is."""
        parameters = self.fragment.parameters if self.fragment else None
        call = self.outer.call if self.outer else None
        if not call or not parameters or self.text not in parameters:
            return None
        given = call.arguments
        return given[parameters.index(self.text)] if len(given) == len(parameters) else None

    @property
    def scopes(self) -> list["Location"]:
        """The blocks, functions, class bodies and templates around, from the innermost."""
        return [loc.at(node) for loc, node in self.around if node.type in _SCOPES]

    @cached_property
    def classes(self) -> list[Declaration]:
        """The classes whose body holds this place, from the innermost."""
        return [
            Declaration("class", loc.at(node.child_by_field_name("name") or node), node)
            for loc, node in self.around
            if node.type in CLASSES and (body := node.child_by_field_name("body"))
            if body.start_byte <= _start(loc)
        ]

    def classes_inside(self, found: Declaration) -> list[Declaration]:
        """Return the classes around this place that lie between it and a local declaration."""
        classes = self.classes
        if not classes or found.kind == "opaque" or found.is_template_parameter:
            return []
        outer = len(found.loc.classes) + any(each.type == found.type for each in classes)
        return classes[: len(classes) - outer]

    @cached_property
    def function(self) -> Function | None:
        """The innermost function or lambda whose body holds this place."""
        return next(self.enclosing_functions(), None)

    def enclosing_functions(self) -> Iterator[Function]:
        """Yield the functions and lambdas whose body holds this place, from the innermost."""
        for loc, node in self.around:
            body = node.child_by_field_name("body") if node.type in _FUNCTIONS else None
            if body and body.start_byte <= _start(loc) and not _is_loop_macro(node):
                name, _ = innermost(node.child_by_field_name("declarator"))
                word = loc.at(name).words[-1] if name and node.type == _FUNCTIONS[0] else ""
                yield Function(word, loc.at(node), loc.at(body))

    @cached_property
    def around(self) -> list[tuple["Location", Node]]:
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

    def local(self, name: str) -> list[Declaration]:
        """Return the innermost declarations of a name in the enclosing blocks and classes.

        If some build lacks those, as under an `#if`, the ones that they would hide follow them.
        """
        return self._local(name)[0]

    def may_lack_local(self, name: str) -> bool:
        """Whether in some build a name is not one of `local`, and may be a global or a member."""
        return not self._local(name)[1]

    @memoized
    def _local(self, name: str) -> tuple[list[Declaration], bool]:
        bound, inner = False, list[Declaration]()
        for loc, node in self.around:
            fragment = loc.fragment
            assert fragment
            anywhere = node.type == "field_declaration_list"
            found = fragment.members(node).get(name, ())
            if found := [
                declared
                for declared in found
                if (anywhere or declared.loc.offset <= loc.offset)
                and not loc.excludes(declared.loc)
            ]:
                inner += (
                    declared._replace(loc=loc.at(declared.loc.node)) if loc.outer else declared
                    for declared in found
                    if declared.loc.node
                )
                if loc._always_has(declared.loc for declared in found):
                    return inner, True
            if name in (fragment.parameters or ()) and node == fragment.root:
                return [Declaration("opaque", loc)], True
            bound = bound or (node.type == "compound_statement" and name in _bound_by_macro(node))
        return ([Declaration("opaque", self)], True) if bound and not inner else (inner, False)

    def _always_has(self, places: Iterable["Location"]) -> bool:
        """Whether every build that compiles this place compiles one of some others in its file."""
        layout, here = self.layout, self.layout.reach(self.offset)
        pending = [place.offset for place in places]
        for offset in pending:
            arm = layout.tree.arm_at(offset)
            if not arm or here.implies(layout.reach(offset)):
                return True
            taken = set(map(layout.tree.arm_at, pending))
            is_whole = arm.chain.arms[-1].directive.name == "else" and taken >= set(arm.chain.arms)
            # A chain with one in each branch counts as a place in the branch around it.
            if is_whole and arm.chain.endif.end not in pending:
                pending.append(arm.chain.endif.end)
        return False

    def excludes(self, other: "Location") -> bool:
        """Return whether two places of a file are in branches that are never both compiled."""
        here = self.layout.reach(self.offset)
        return bool(here.builds) and not (here & other.layout.reach(other.offset)).builds

    @cached_property
    def usings(self) -> list[tuple[tuple[str, ...], "Location"]]:
        """The using-directives of the blocks around, from the first."""
        found = []
        for loc, node in reversed(self.around):
            assert loc.fragment
            for declared in loc.fragment.members(node).get("namespace", ()):
                if declared.type and declared.loc.node and declared.type.end_byte <= _start(loc):
                    found.append((loc.at(declared.type).words, loc.at(declared.loc.node)))
        return found

    @cached_property
    def in_template(self) -> bool:
        """Whether this is in the body of a function that is compiled only once it is used."""
        heads = (n.child_by_field_name("parameters") for _, n in self.around if _is_template(n))
        return bool(self.function) and any(head and head.named_child_count for head in heads)

    @cached_property
    def owner(self) -> tuple[tuple[str, ...], "Location"] | None:
        """The `A::B` of the `void A::B::f()` that this is in, and where that is written."""
        for loc, node in self.around:
            if node.type == "function_definition":
                name, _ = innermost(node.child_by_field_name("declarator"))
                if name and name.type == "qualified_identifier" and name.end_byte <= _start(loc):
                    return loc.at(name).words[:-1], loc.at(name)
        return None


def text(node: Node) -> str:
    return (node.text or b"").decode("latin-1")


def name_parts(whole: Location, last: Location | None = None) -> list[tuple[str, list[Location]]]:
    """Split `a::B<int>::c` into its words, each with its template arguments, as far as `last`.

    A name that is written from `::` starts with an empty word.
    """
    if whole.kind == "qualified_identifier" and (name := whole.field("name")):
        scope = whole.field("scope")
        head = name_parts(scope) if scope else [("", [])]
        is_last = scope and last and last.end <= scope.end
        return head if is_last else head + name_parts(name, last)
    if whole.kind == "nested_namespace_specifier":
        head = [("", [])] if whole.text.startswith("::") else []
        return [*head, *(part for child in whole.children for part in name_parts(child))]
    if whole.kind in ("dependent_name", "dependent_type") and whole.children:
        return name_parts(whole.children[-1])
    if whole.kind in ("type_descriptor", *CLASSES) and (
        inner := whole.field("type") or whole.field("name")
    ):
        return name_parts(inner)
    name = whole.field("name") if whole.kind in _NAME_WRAPPERS else None
    return [("".join((name or whole).text.split()), whole.arguments if name else [])]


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


def _is_template(node: Node) -> bool:
    return node.type == "template_declaration"


def _is_loop_macro(node: Node) -> bool:
    """Return whether this is `FOR_EACH(i, n) { ... }`, which reads as a function with no type."""
    untyped = node.type == "function_definition" and not node.child_by_field_name("type")
    return untyped and node.parent is not None and node.parent.type == "compound_statement"


def _bound_by_macro(block: Node) -> list[str]:
    """Return the plain names given to a macro along with a block, any of which it may declare."""
    call = block.parent
    if call and _is_loop_macro(call):
        _, declarator = innermost(call.child_by_field_name("declarator"))
        call = declarator.child_by_field_name("parameters") if declarator else None
    elif call and call.type != "argument_list":
        call = None
    return [text(child) for child in call.named_children if child != block] if call else []
