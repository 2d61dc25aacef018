"""Signatures of functions, and whether a call could fit one."""

from typing import NamedTuple

from cudnncompat.cpp.declarators import innermost
from cudnncompat.cpp.inference import TypeReader
from cudnncompat.cpp.scopes import Declaration, Location, text
from cudnncompat.cpp.syntax import Node
from cudnncompat.cpp.type import Type
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tokens import Words, words

MANY = 1 << 20


class Signature(NamedTuple):
    """What tells one overload from another. Template parameters are named by their order of use.

    `marks` has what a `Type` leaves out of each parameter, such as `&&` and `...`. `template` says
    of each template parameter whether it is a type. `constraint` is any `enable_if` or `requires`.
    """

    parameters: tuple[Type, ...]
    marks: tuple[Words, ...]
    template: tuple[bool, ...] | None
    constraint: Words


class CallShape(NamedTuple):
    """How many arguments a call has. One of them may be a pack, if it `is_open`."""

    arguments: int
    is_open: bool


def parameters(function: Declaration) -> list[Node]:
    _, declarator = innermost(function.declarator)
    listed = declarator.child_by_field_name("parameters") if declarator else None
    nodes = [child for child in listed.children if child.type not in "(,)"] if listed else []
    return [] if [text(child) for child in nodes] == ["void"] else nodes


def shape_of(call: Location) -> CallShape:
    given = call.arguments
    packs = (loc.kind == "parameter_pack_expansion" or "__VA_ARGS__" in loc.text for loc in given)
    return CallShape(len(given), any(packs))


@memoized
def _arity(_: Location, function: Declaration) -> range:
    nodes = parameters(function)
    least = sum(node.type == "parameter_declaration" for node in nodes)
    open_ended = any(node.type in ("...", "variadic_parameter_declaration") for node in nodes)
    return range(least, MANY if open_ended else len(nodes) + 1)


def takes(function: Declaration, call: CallShape) -> bool:
    """Return whether a function takes as many arguments as a call has."""
    arity = _arity(function.loc, function)
    return call.arguments - 1 < arity.stop if call.is_open else call.arguments in arity


@memoized
def signature(types: TypeReader, function: Declaration) -> Signature:
    listed = [types.stated(function.loc.at(node)) for node in parameters(function)]
    used = (part.name for type_ in listed for part in type_.walk() if part.origin == "parameter")
    numbered = {name: Type(f"${n}", "parameter") for n, name in enumerate(dict.fromkeys(used))}
    taken = (type_ if type_.is_reference else type_.value for type_ in listed)
    return Signature(tuple(t.substituted(numbered) for t in taken), *_form(function.loc, function))


@memoized
def _form(
    loc: Location, function: Declaration
) -> tuple[tuple[Words, ...], tuple[bool, ...] | None, Words]:
    """Return the parts of a signature that are the same in every unit."""
    marks = tuple(
        tuple(word for word in words(without_name(node)) if word in ("&&", "...", "[", "volatile"))
        for node in parameters(function)
    )
    template = loc.enclosing("template_declaration")
    listed = template.field("parameters") if template else None
    if not template or not listed:
        return marks, None, ()
    head = words(template.text[: loc.start - template.start])
    limits = (n for n, word in enumerate(head) if word == "requires" or "enable" in word.lower())
    kinds = tuple("type_" in child.kind for child in listed.children)
    return marks, kinds, head[next(limits, len(head)) :]


def without_name(parameter: Node) -> str:
    """Return a parameter's declaration without its name and its default value."""
    default = parameter.child_by_field_name("default_value")
    base, whole = parameter.start_byte, text(parameter)
    whole = whole[: default.start_byte - base].rstrip().removesuffix("=") if default else whole
    name, _ = innermost(parameter.child_by_field_name("declarator"))
    if name and name.type == "identifier":
        return whole[: name.start_byte - base] + whole[name.end_byte - base :]
    return whole


def given_types(types: TypeReader, call: Location) -> list[Type | None]:
    return list(map(types.of, call.arguments))


def may_fit(wanted: Signature, given: list[Type | None]) -> bool:
    """Return False only where an argument's type is known and plainly is not its parameter's."""
    return not any(
        found and _clash(parameter, found)
        for parameter, found in zip(wanted.parameters, given, strict=False)
    )


def _clash(parameter: Type, found: Type) -> bool:
    if parameter.name == found.name:
        return any(
            _clash(ours, theirs)
            if ours.name == theirs.name
            else _is_fixed(ours) and _is_fixed(theirs)
            for ours, theirs in zip(parameter.arguments, found.arguments, strict=False)
        )
    # Nothing converts while a template's arguments are deduced.
    is_deduced = any(part.origin == "parameter" for part in parameter.walk())
    return (
        bool(parameter.arguments)
        and parameter.origin != "unknown"
        and is_deduced
        and found.is_number
    )


def _is_fixed(type_: Type) -> bool:
    """Return whether a name is the only one for its type or value, as `size_t` is not."""
    return (
        type_.origin == "project"
        or type_.is_floating
        or type_.name == "int"
        or type_.name.isdecimal()
    )


def namespaces_of(type_: Type) -> set[tuple[str, ...]]:
    """Return the namespaces that argument-dependent lookup searches for an argument of a type."""
    is_standard = type_.name.startswith("std::")
    # What a trait comes to need not be from the namespace that it is written in.
    if type_.origin == "unknown" or (is_standard and type_.name.endswith("_t")):
        return set()
    found = {space for argument in type_.arguments for space in namespaces_of(argument)}
    if type_.declarations or is_standard:
        nesting = len(type_.declarations[0].loc.classes) if type_.declarations else 0
        found.add(tuple(type_.name.split("::")[: -1 - nesting]))
    return found
