"""Signatures of functions, and whether a call could fit one."""

import re
from typing import NamedTuple

from cudnncompat.cpp.declarators import innermost
from cudnncompat.cpp.scopes import Declaration, Location, text
from cudnncompat.cpp.syntax import Node
from cudnncompat.cpp.types import Type, TypeResolver, arguments, is_number, value
from cudnncompat.memo import memoized

MANY = 1 << 20


class Signature(NamedTuple):
    """Template parameters are numbered as they appear. `constraint` is any `enable_if`.

    `template` says of each template parameter whether it is a type.
    """

    parameters: tuple[Type, ...]
    template: tuple[bool, ...] | None
    constraint: str


def call_of(loc: Location) -> Node | None:
    """The call in which a name is the function, with or without qualifiers."""
    node = loc.node
    while node and (parent := node.parent):
        if parent.type == "call_expression":
            return parent if parent.child_by_field_name("function") == node else None
        wraps = parent.type in ("template_function", "qualified_identifier")
        if not wraps or parent.child_by_field_name("name") != node:
            return None
        node = parent
    return None


def parameters(function: Declaration) -> list[Node]:
    _, declarator = innermost(function.declarator)
    listed = declarator.child_by_field_name("parameters") if declarator else None
    nodes = [child for child in listed.children if child.type not in "(,)"] if listed else []
    return [] if [text(child) for child in nodes] == ["void"] else nodes


class CallShape(NamedTuple):
    """How many arguments a call has. One of them may be a pack, if it `is_open`."""

    arguments: int
    is_open: bool


def shape_of(call: Node) -> CallShape:
    given = arguments(call)
    packs = (
        node.type == "parameter_pack_expansion" or "__VA_ARGS__" in text(node) for node in given
    )
    return CallShape(len(given), any(packs))


@memoized
def _arity(_: Location, function: Declaration) -> range:
    nodes = parameters(function)
    least = sum(node.type == "parameter_declaration" for node in nodes)
    open_ended = any(node.type in ("...", "variadic_parameter_declaration") for node in nodes)
    return range(least, MANY if open_ended else len(nodes) + 1)


def takes(function: Declaration, call: CallShape) -> bool:
    """By the number of arguments alone."""
    arity = _arity(function.loc, function)
    return call.arguments - 1 < arity.stop if call.is_open else call.arguments in arity


@memoized
def signature(types: TypeResolver, function: Declaration) -> Signature:
    numbers: dict[str, str] = {}
    listed = []
    for node in parameters(function):
        written = types.written(without_name(node), function.loc.at(node))
        if not {"*", "&", "&&"} & set(written):
            written = value(written)
        elif written[1:2] == ("const",):
            written = ("const", written[0], *written[2:])
        listed.append(
            tuple(
                numbers.setdefault(token, f"${len(numbers)}") if token[0] == "$" else token
                for token in written
            )
        )
    loc = function.loc
    templates = [node for _, node in loc.around if node.type == "template_declaration"]
    head = ""
    if templates and loc.fragment and loc.node:
        head = loc.fragment.code[templates[0].start_byte : loc.node.start_byte].decode("latin-1")
    limit = re.search(r"(?:enable_if|requires|[eE]nable\w*<).*", head, re.DOTALL)
    declared = templates[0].child_by_field_name("parameters") if templates else None
    kinds = tuple("type_" in child.type for child in declared.named_children) if declared else None
    return Signature(tuple(listed), kinds, "".join(limit[0].split()) if limit else "")


def without_name(parameter: Node) -> str:
    default = parameter.child_by_field_name("default_value")
    base, whole = parameter.start_byte, text(parameter)
    whole = whole[: default.start_byte - base].rstrip().removesuffix("=") if default else whole
    name, _ = innermost(parameter.child_by_field_name("declarator"))
    if name and name.type == "identifier":
        return whole[: name.start_byte - base] + whole[name.end_byte - base :]
    return whole


def given_types(types: TypeResolver, loc: Location, call: Node) -> list[Type | None]:
    return [types.of(loc.at(child)) for child in arguments(call)]


def may_fit(wanted: Signature, given: list[Type | None]) -> bool:
    """False only where an argument's type is known and plainly is not its parameter's."""
    return not any(
        found and _clash(value(parameter), found)
        for parameter, found in zip(wanted.parameters, given, strict=False)
    )


def _clash(parameter: Type, found: Type) -> bool:
    if parameter[:1] == found[:1] and len(parameter) == len(found):
        return any(
            a != b and _is_fixed(a) and _is_fixed(b) for a, b in zip(parameter, found, strict=True)
        )
    # Nothing converts while a template's arguments are deduced.
    deduced = parameter[1:2] == ("<",) and any(token[0] == "$" for token in parameter)
    return deduced and is_number(found)


def _is_fixed(token: str) -> bool:
    return token.isdecimal() or token in ("float", "double", "int") or token.startswith("::")


def namespaces_of(type_: Type) -> set[tuple[str, ...]]:
    """Those that argument-dependent lookup searches for an argument of a type."""
    # What a trait or `decltype` comes to need not be from the namespace that it is written in.
    alias = any(token.startswith("std::") and token.endswith("_t") for token in type_[:1])
    if alias or "decltype" in type_ or (type_[-2:-1] == (">",) and type_[-1].endswith("type")):
        return set()
    named = (token for token in type_ if token.startswith(("::", "std::")))
    return {tuple(token.removeprefix("::").split("::")[:-1]) for token in named}
