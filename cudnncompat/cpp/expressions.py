"""Questions about expressions: their operators, their tokens, and where their value goes."""

import re
from collections.abc import Callable
from typing import NamedTuple

from cudnncompat.cpp.macro_effects import hides_operator
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Declaration, Location, name_parts
from cudnncompat.cpp.source_text import before, next_byte, word_before
from cudnncompat.cpp.statements import callee_name, has_error, spelling
from cudnncompat.cpp.type import BOOL, SOME_INTEGER, Type, builtin, of_literal
from cudnncompat.cpp.variables import variable_at
from cudnncompat.preprocessor.tokens import Words, texts
from cudnncompat.text import words_in

GROUP = "parenthesized_expression"
_NARROW = ("bool", "char", "short", "8_t", "16_t")

_COMPARES = rb"\s*(?:[<>=!]=|[<>](?![<>]))\s*"
_OPERAND = re.compile(rb"\w+(?:\s*\([\w\s,]*\))?")
# This one reads the text backwards.
_QUALIFIERS = re.compile(rb"(?:(?:::|\.|>-)\w*)*")
_RIGHT = re.compile(rb"(%s\w+)?(?=\s*(?:[)?;,:]|&&|\|\||and\b|or\b))" % _COMPARES)
_LEFT = re.compile(rb"\b\w+%s\Z" % _COMPARES)
_STARTS = (b"(", b"&&", b"||", b"=", b",", b"?", b":", b"return", b"and", b"or")
_ARITHMETIC = (b"<", b">", b"<=", b">=", b"==", b"!=", b"+", b"*", b"/", b"%")
_NEAR = 200


class Operand(NamedTuple):
    """A name in masked code, with its qualifiers and any plain arguments, from `start` to `end`.

    `comparison` spans it and the one word that it is compared with, if no other operator can take
    either away. `is_computed` is that an operator beside it makes it part of something longer.
    """

    start: int
    end: int
    comparison: tuple[int, int] | None
    is_computed: bool


def operand_at(code: bytes, at: int) -> Operand:
    """Return what stands around a name, as far as that is certain without a parse."""
    call, scope = _OPERAND.match(code, at), _QUALIFIERS.match(code[max(at - _NEAR, 0) : at][::-1])
    start, end = at - (scope.end() if scope else 0), call.end() if call else at
    lead, right = code[max(start - _NEAR, 0) : start], _RIGHT.match(code, end)
    if right and right[1] and _can_start(lead):
        return Operand(start, end, (start, right.end()), False)
    left = _LEFT.search(lead) if right and not right[1] else None
    if left and _can_start(lead[: left.start()]):
        return Operand(start, end, (start - len(left[0]), end), False)
    lead, rest = lead.rstrip(b"( \t\r\n"), code[end : end + _NEAR].lstrip(b") \t\r\n")
    is_streamed = lead.endswith((b"<<", b">>")) or rest.startswith((b"<<", b">>"))
    is_computed = lead.endswith(_ARITHMETIC) or rest.startswith(_ARITHMETIC)
    return Operand(start, end, None, is_computed and not is_streamed)


def _can_start(lead: bytes) -> bool:
    lead = lead.rstrip()
    return lead.endswith(_STARTS) and not lead.endswith((b"==", b"!=", b"<=", b">=", b"::"))


def operator(loc: Location) -> str:
    """Return the operator of a unary or binary expression, or else nothing."""
    sign = loc.field("operator") if loc.kind in ("binary_expression", "unary_expression") else None
    return spelling(sign).decode("latin-1") if sign else ""


def tokens_of(loc: Location, replace: Callable[[Location], Words | None]) -> Words:
    """Return an expression's tokens, with others for the outermost nodes that `replace` answers."""
    code, found, at, pending = loc.layout.code, list[str](), loc.start, [loc]
    while pending:
        if (words := replace(part := pending.pop())) is None:
            pending += reversed(part.children)
        else:
            found += (*texts(code[at : part.start]), *words)
            at = part.end
    return (*found, *texts(code[at : loc.end]))


def cast_of(cpp: CppFile, loc: Location) -> tuple[Type | None, Location] | None:
    """Return the type and the operand of a cast."""
    target, operand = loc.field("type"), loc.field("value")
    if callee_name(loc) in ("static_cast", "reinterpret_cast") and len(loc.arguments) == 1:
        given = name_parts(loc.children[0])[-1][1]
        target, operand = given[0] if given else None, loc.arguments[0]
    elif loc.kind != "cast_expression":
        return None
    return (
        (builtin(target.text) or cpp.written_type(target), operand) if target and operand else None
    )


def is_scalar(type_: Type | None) -> bool:
    """Whether a type is a built-in number or a pointer."""
    return bool(type_ and (type_.is_number or type_.pointers))


def is_wide_integer(type_: Type | None) -> bool:
    """Whether a type is a built-in integer of at least 32 bits."""
    is_integer = type_ and type_.is_integer and not type_.is_reference
    return bool(type_ and is_integer and not type_.name.endswith(_NARROW))


def may_run_code(cpp: CppFile, expression: Location) -> bool:
    """Whether an expression without calls still may: by a class's operator, or a volatile read."""
    for loc in expression.walk():
        parent = loc.parent
        if loc.kind == "identifier" and parent and loc.qualified == loc:
            holders = (
                d.loc.enclosing("declaration", "parameter_declaration") for d in loc.local(loc.text)
            )
            if any(holder and "volatile" in holder.text.split() for holder in holders):
                return True
        if loc.kind.endswith(("identifier", "field_expression")) and parent and not loc.is_member:
            sign = parent.field("operator")
            type_ = (
                None if loc.qualified != loc or (sign and sign.text == ".") else cpp.type_of(loc)
            )
            if type_ and not type_.pointers and any(map(_has_operators, type_.declarations)):
                return True
    return False


def _has_operators(owner: Declaration) -> bool:
    return bool(owner.type and owner.type.type != "enum_specifier")


def literal_type(loc: Location) -> str | None:
    """Return the name of a literal's type. A string's has its length, since that is an array."""
    data, kind = loc.layout.tree.data[loc.start : loc.end], loc.kind
    if kind == "number_literal":
        found = of_literal(loc.text)
        return found.name if found and found != SOME_INTEGER else None
    if kind in ("true", "false"):
        return "bool"
    is_text = kind in ("string_literal", "char_literal") and data[:1] in (b'"', b"'")
    return f"{kind}[{len(data)}]" if is_text and b"\\" not in data else None


def ungrouped(loc: Location) -> Location:
    """Return an expression with the parentheses that stand around it."""
    while (parent := loc.parent) and parent.kind == GROUP:
        loc = parent
    return loc


def becomes_bool(cpp: CppFile, value: Location) -> bool:
    """Whether a value is at once stored in a `bool`, or returned as one."""
    value = ungrouped(value)
    parent, function = value.parent, value.function
    if not parent or len(parent.children) > 2:
        return False
    target = parent.children[0]
    if parent.kind == "assignment_expression":
        sign = parent.field("operator")
        return bool(sign and sign.text == "=" and target != value and cpp.type_of(target) == BOOL)
    if parent.kind == "init_declarator":
        variable = variable_at(target)
        holder = variable.statement if variable and not variable.shape else None
    elif parent.kind == "return_statement" and function:
        declarator = function.loc.field("declarator")
        holder = function.loc if declarator and declarator.kind == "function_declarator" else None
    else:
        return False
    type_ = holder and holder.field("type")
    return bool(type_ and type_.text == "bool")


def is_in_doubt(condition: Location, is_one_operand: bool) -> bool:
    """Whether the parser may have guessed wrong at a `<`, a cast or a macro around a condition."""
    for _, outer in condition.around:
        if outer.type == "ERROR" or (outer.type == "template_argument_list" and not is_one_operand):
            return True
        if outer.type.endswith(("statement", "declaration")):
            break
    layout, start, end = condition.layout, condition.start, condition.end
    code = layout.tree.code
    names = words_in(code[start:end])
    if has_error(condition) or any(hides_operator(layout.macros, name) for name in names):
        return True
    lead = before(code, start)
    if condition.kind == GROUP and word_before(code, start) in (b"", b"return"):
        return lead.endswith(b">")
    opens = lead.endswith((b"(", b",", b"=", b"?", b":", b"{", b";", b"<", b"return"))
    return not opens or next_byte(code, end) not in b"),;?:}>"
