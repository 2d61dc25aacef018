"""Types, where they are plain from the declarations.

A type is its tokens, with aliases written out, each of the project's classes by its full name from
`::`, and each template parameter as `$` and its name. What cannot be told is None.
"""

import re
from collections.abc import Sequence

from cudnncompat.cpp.resolver import Resolver
from cudnncompat.cpp.scopes import Declaration, Location, text
from cudnncompat.cpp.syntax import Node
from cudnncompat.cpp.top_level import split_name
from cudnncompat.windows.compilers import library

Type = tuple[str, ...]

FLOAT, DOUBLE, LONG_DOUBLE, INT = ("float",), ("double",), ("long", "double"), ("int",)
# An integer that may be wider than `int`, or unsigned.
_SOME_INTEGER = ("intmax_t",)
_STRING = ("std::string",)
_FLOATING = (FLOAT, DOUBLE, LONG_DOUBLE)
_TOKEN = re.compile(r"(?:::\s*)?[A-Za-z_]\w*(?:\s*::\s*[A-Za-z_]\w*)*|\w+|&&|\.\.\.|\S")
_INTEGER = re.compile(
    r"(?:(?:un)?signed|short|long|int|char|bool)(?: (?:(?:un)?signed|short|long|int|char))*"
    r"|u?int(?:_fast|_least)?\d+_t|s?size_t|ptrdiff_t|u?int(?:ptr|max)_t"
)
_KEYWORDS = frozenset(("const", "void", "float", "double", "auto", "decltype", "sizeof"))
_NOISE = ("typename", "struct", "class", "enum", "volatile", "template")
_CASTS = ("static_cast", "const_cast", "reinterpret_cast")
_BUILT_IN_INDEXES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_MAX_DEPTH = 200
_MAX_TOKENS = 200


def is_integer(type_: Type | None) -> bool:
    return type_ is not None and bool(_INTEGER.fullmatch(" ".join(type_)))


def is_number(type_: Type | None) -> bool:
    return type_ in _FLOATING or is_integer(type_)


def value(type_: Type) -> Type:
    """Without references, and without `const` outside template arguments."""
    kept, depth = [], 0
    for token in type_:
        depth += (token == "<") - (token == ">")
        if depth or token not in ("const", "&", "&&"):
            kept.append(token)
    return tuple(kept)


def arguments(call: Node) -> list[Node]:
    given = call.child_by_field_name("arguments")
    return given.named_children if given else []


class TypeResolver:
    def __init__(self, lookup: Resolver) -> None:
        self.lookup = lookup
        self._declared: dict[Location, Type | None] = {}

    def written(self, spelling: str, loc: Location, depth: int = 0) -> Type:
        """The type that some text at a place stands for."""
        tokens: list[str] = []
        for token in _TOKEN.findall(spelling):
            names = split_name(token.encode("latin-1"))
            if token in _NOISE:
                continue
            if not re.match(r"[A-Za-z_:]", token) or token in _KEYWORDS or tokens[-1:] == [">"]:
                tokens.append(token)
            elif names[:-1] in ((), ("",), ("std",)) and _INTEGER.fullmatch(names[-1]):
                tokens.append(names[-1])
            else:
                tokens += self._named(names, loc, depth)
        return tuple(tokens)

    def _named(self, names: tuple[str, ...], loc: Location, depth: int) -> Type:
        found, path = self.lookup.meaning(names, loc)
        if len(names) == 1 and names[0] in loc.layout.macros:
            return ("?" + names[0],)
        if not found:
            return ("::".join(("std", *path) if path[0] in library("classes") else path),)
        if found[0].kind == "opaque":
            return ("$" + names[-1],)
        if found[0].kind == "alias":
            targets = {
                self.declared(declared, depth + 1) for declared in found if declared.kind == "alias"
            }
            target = targets.pop()
            if target and not targets and not any(token[0] == "$" for token in target):
                return target
            return ("?" + "::".join(path),)
        return ("::" + "::".join(path),)

    def declared(self, declaration: Declaration, depth: int = 0) -> Type | None:
        """A variable's type, what an alias stands for, or what a function returns."""
        if declaration.loc not in self._declared:
            self._declared[declaration.loc] = None
            found = self._find_declared(declaration, depth)
            self._declared[declaration.loc] = found if len(found or ()) <= _MAX_TOKENS else None
        return self._declared[declaration.loc]

    def _find_declared(self, declaration: Declaration, depth: int) -> Type | None:
        _, loc, node, declarator = declaration
        if not node or depth > _MAX_DEPTH:
            return None
        initializer = None
        suffix = []
        while declarator and declarator.type.endswith("declarator"):
            if declarator.type == "init_declarator":
                initializer = declarator.child_by_field_name("value")
            elif declarator.type in ("pointer_declarator", "array_declarator"):
                suffix.append("*")
            elif declarator.type == "function_declarator" and declaration.kind == "alias":
                return None
            declarator = declarator.child_by_field_name("declarator") or (
                declarator.named_children[-1] if declarator.named_child_count else None
            )
        if node.type == "placeholder_type_specifier":
            return self.of(loc.at(initializer), depth + 1) if initializer else None
        if node.child_by_field_name("body"):
            name = node.child_by_field_name("name") or loc.node
            assert name
            return ("::" + "::".join((*self.lookup.unit.namespace(loc), text(name))), *suffix)
        return (*self.written(text(node), loc.at(node), depth), *suffix)

    def of(self, loc: Location, depth: int = 0) -> Type | None:
        """The type of the expression at a location."""
        node = loc.node
        if not node or depth > _MAX_DEPTH or node.has_error:
            return None
        found = self._expression(loc, node, depth + 1)
        return value(found) if found else None

    def is_opaque(self, loc: Location) -> bool:
        """Whether an expression reaches into a standard class, so no header shows its type."""
        node = loc.node
        if not node or node.type not in ("subscript_expression", "pointer_expression"):
            return False
        holder = node.child_by_field_name("argument")
        owner = self.of(loc.at(holder)) if holder else None
        return bool(owner and owner[0].startswith("std::") and not _element(owner))

    def _expression(self, loc: Location, node: Node, depth: int) -> Type | None:
        def part(field: str) -> Type | None:
            child = node.child_by_field_name(field)
            return self.of(loc.at(child), depth) if child else None

        kind = node.type
        sign = text(operator) if (operator := node.child_by_field_name("operator")) else ""
        if kind == "number_literal":
            return _literal(text(node).lower())
        if kind in ("true", "false", "char_literal", "sizeof_expression"):
            return _SOME_INTEGER
        if kind in ("identifier", "qualified_identifier"):
            if loc.outer and loc.fragment and text(node) in (loc.fragment.parameters or ()):
                return self._argument(loc, text(node), depth)
            if text(node) in loc.layout.macros:
                return None
            found = self.lookup.meaning(split_name(node.text or b""), loc).declarations
            return self._agreed(found, "variable", depth)
        if kind == "parenthesized_expression" and node.named_child_count == 1:
            return self.of(loc.at(node.named_children[0]), depth)
        if kind in ("cast_expression", "compound_literal_expression"):
            target = node.child_by_field_name("type")
            return self.written(text(target), loc) if target else None
        if kind in ("unary_expression", "update_expression"):
            operand = part("argument")
            return _SOME_INTEGER if sign == "!" and operand else _common(operand, INT)
        if kind == "binary_expression" and sign in ("+", "-", "*", "/", "%", "&", "|", "<<", ">>"):
            sides = part("left"), part("right")
            return _STRING if sign == "+" and _STRING in sides else _common(*sides)
        if kind == "conditional_expression":
            return _common(part("consequence"), part("alternative"))
        if kind == "subscript_expression" or (kind == "pointer_expression" and sign == "*"):
            return _element(part("argument"))
        if kind == "field_expression":
            return self._member(loc, node, part("argument"), depth)
        return self._call(loc, node, depth) if kind == "call_expression" else None

    def _argument(self, loc: Location, parameter: str, depth: int) -> Type | None:
        """The type of what one use of a macro gives for a parameter."""
        assert loc.outer and loc.fragment and loc.fragment.parameters
        call = loc.outer.node.parent if loc.outer.node else None
        given = arguments(call) if call else []
        if len(given) != len(loc.fragment.parameters):
            return None
        return self.of(loc.outer.at(given[loc.fragment.parameters.index(parameter)]), depth)

    def _agreed(self, found: Sequence[Declaration], kind: str, depth: int) -> Type | None:
        """There may be several, under `#if` or as overloads."""
        types = {
            self.declared(declared, depth) if declared.kind == kind else None for declared in found
        }
        return types.pop() if len(types) == 1 else None

    def _member(self, loc: Location, node: Node, owner: Type | None, depth: int) -> Type | None:
        holder, field = node.child_by_field_name("argument"), node.child_by_field_name("field")
        if not holder or not field:
            return None
        if text(holder) in _BUILT_IN_INDEXES:
            return _SOME_INTEGER
        if text(holder) == "this":
            found = self.lookup.find(text(field), loc).inner
            members = [
                declared
                for declared in found
                if declared.loc.node and declared.loc.node.type == field.type
            ]
            return self._agreed(members, "variable", depth)
        if not owner:
            return None
        if vector := re.fullmatch(r"(float|double|int)[1-4]", owner[0]):
            return (vector[1],)
        classes = self.lookup.classes(tuple(owner[0].split("::")), loc)
        members = [m for class_ in classes for m in self.lookup.members(class_, text(field))[0]]
        return self._agreed(members, "variable", depth)

    def _call(self, loc: Location, node: Node, depth: int) -> Type | None:
        callee = node.child_by_field_name("function")
        if not callee:
            return None
        if callee.type == "field_expression":
            holder, method = callee.named_children[0], text(callee.named_children[-1])
            owner = self.of(loc.at(holder), depth)
            if owner and owner[0].startswith("std::"):
                return {"str": _STRING, "substr": _STRING, "size": ("size_t",)}.get(method)
            classes = self.lookup.classes(tuple(owner[0].split("::")), loc) if owner else []
            members = [m for class_ in classes for m in self.lookup.members(class_, method)[0]]
            return self._agreed(members, "function", depth)
        names = split_name(callee.text or b"")
        if names[-1] in loc.layout.macros:
            return None
        if names[0] in _CASTS:
            return self.written(text(callee).partition("<")[2].rpartition(">")[0], loc)
        if callee.type in ("primitive_type", "sized_type_specifier"):
            return self.written(text(callee), loc)
        found, path = self.lookup.meaning(names, loc)
        if found:
            if found[0].kind in ("class", "alias"):
                return self.written(text(callee), loc)
            return self._agreed(found, "function", depth)
        if path[:-1] not in ((), ("std",)):
            return None
        name = path[-1]
        if name in library("classes") or _INTEGER.fullmatch(name):
            return self.written(text(callee), loc)
        if name == "to_string":
            return _STRING
        if name.endswith("f") and name.strip("_")[:-1] in library("math"):
            return FLOAT
        given = {self.of(loc.at(argument), depth) for argument in arguments(node)}
        same = given.pop() if len(given) == 1 else None
        return same if name == "move" or (name in library("math") and same in _FLOATING) else None


def _literal(digits: str) -> Type | None:
    if "_" in digits:
        return None
    if "x" in digits or not re.search(r"[.e]", digits):
        return None if "p" in digits else _SOME_INTEGER if digits[-1] in "ulz" else INT
    return {"f": FLOAT, "l": LONG_DOUBLE}.get(digits[-1], DOUBLE)


def _common(left: Type | None, right: Type | None) -> Type | None:
    """The usual arithmetic conversions."""
    if not is_number(left) or not is_number(right):
        return None
    floating = [type_ for type_ in _FLOATING if type_ in (left, right)]
    return floating[-1] if floating else INT if left == right == INT else _SOME_INTEGER


def _element(type_: Type | None) -> Type | None:
    if type_ and type_[-1] == "*":
        return type_[:-1]
    if type_ and type_[0] in ("std::vector", "std::array") and type_[3:4] in ((">",), (",",)):
        return type_[2:3] if type_[-1] == ">" else None
    return None
