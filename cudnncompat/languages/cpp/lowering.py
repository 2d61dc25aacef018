"""Lowers C++ conditions to the tests of the decision procedure."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cudnncompat.analysis.dead.expressions import AND, GROUP, NOT, OR, Test, holds
from cudnncompat.cpp.macro_effects import hidden_names
from cudnncompat.languages.cpp import outputs
from cudnncompat.languages.cpp.comparisons import WIDE, Comparisons, GetterCall
from cudnncompat.languages.cpp.region import Region
from cudnncompat.languages.cpp.value_types import CONSTANT, Types, is_scalar
from cudnncompat.languages.cpp.variables import PASSED, READ, Variable, plain_type, variable_at
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tokens import Token, Words, is_name, tokenize
from cudnncompat.solver.arithmetic import COMPARE

if TYPE_CHECKING:
    from tree_sitter import Node

_LOGICAL = {"&&": AND, "and": AND, "||": OR, "or": OR, "!": NOT, "not": NOT}
_INERT = (
    *("identifier", "field_identifier", "namespace_identifier", "qualified_identifier", "this"),
    *("number_literal", "char_literal", "character", "true", "false", "null", "field_expression"),
    *("parenthesized_expression", "unary_expression", "binary_expression", "pointer_expression"),
    *("conditional_expression", "initializer_list", "argument_list"),
)
_LONGEST = 500


def operator(node: "Node") -> str:
    found = node.child_by_field_name("operator")
    return found.type if found and node.type in ("binary_expression", "unary_expression") else ""


def connective(node: "Node") -> str | None:
    if node.type == "parenthesized_expression" and node.named_child_count == 1:
        return GROUP
    return _LOGICAL.get(operator(node))


class Lowering:
    """Turns the parse trees of one region's conditions into `Test`s.

    `gone` is nonzero at the offsets of code that is about to be removed.
    """

    def __init__(self, comparisons: Comparisons, region: Region, gone: Sequence[int] = ()) -> None:
        self._gone = gone
        self.comparisons = comparisons
        self.region = region
        self.types = Types(region, comparisons.model.project, comparisons.file_model.path)

    @memoized
    def test(self, node: "Node") -> Test:
        span, op = self.region.span(node), connective(node)
        if not op:
            return self._leaf(node)._replace(start=span[0], end=span[1])
        operands = node.named_children
        while op in (AND, OR) and connective(operands[0]) == op:
            operands = [*operands[0].named_children, *operands[1:]]
        return Test(op, *span, tuple(map(self.test, operands)))

    def _leaf(self, node: "Node") -> Test:
        comparisons, region = self.comparisons, self.region
        at, opaque = region.span(node)[0], comparisons.getter_model.opaque
        variable = self._variable(region.spelling(node), at) if node.type == "identifier" else None
        if (
            variable
            and (value := self.value(variable))
            and (inner := self.test(value)).all_subjects()
        ):
            return opaque(0, 0, True, variable.type == "bool")._replace(
                holds=holds(comparisons.space, inner),
                subjects=inner.all_subjects(),
                mistake=max(leaf.mistake for leaf in inner.leaves()),
            )
        leaf = comparisons.leaf(self.tokens(node), at)
        return leaf or opaque(0, 0, self.is_pure(node), operator(node) in COMPARE)

    def _variable(self, name: str, at: int) -> Variable | None:
        variable = variable_at(self.region, name, at)
        if not variable or not self.region.is_built_with(variable.at, at):
            return None
        is_in_own_value = variable.value and at < self.region.span(variable.value)[1]
        is_hidden = not variable.is_const and name in self._hidden_names
        return None if is_in_own_value or is_hidden else variable

    @cached_property
    def _hidden_names(self) -> set[str]:
        region = self.region
        return hidden_names(region.macros, region.tree.code[region.start : region.end])

    @memoized
    def value(self, variable: Variable) -> "Node | None":
        """What a `bool` or a wide integer is declared with, if nothing can change it."""
        value, block = variable.value, variable.statement.parent
        harmless = (READ, PASSED) if variable.is_const else (READ,)
        if not value or not block or block.type != "compound_statement":
            return None
        if variable.statement.has_error or not re.fullmatch(f"bool|{WIDE}", variable.type):
            return None
        if any(use.kind not in harmless for use in variable.uses):
            return None
        if value.type in ("initializer_list", "argument_list"):
            return value.named_children[0] if value.named_child_count == 1 else None
        return value

    def tokens(self, node: "Node") -> Words:
        """With each variable whose value is known replaced by that value."""
        found: list[str] = []
        pending = tokenize(self.region.flat, *self.region.span(node))[::-1]
        while pending:
            text, at, _ = pending.pop()
            variable = is_name(text) and len(found) < _LONGEST and self._variable(text, at)
            if variable and (value := self.value(variable)) and not self._is_stated(text, value):
                inner = ("(", *self.tokens(value), ")")
                found += ("(", "!", "!", *inner, ")") if variable.type == "bool" else inner
            elif variable and (call := outputs.held(self.comparisons, self.region, variable, at)):
                found.append(self._read(call, pending) or text)
            else:
                # No getter has a name with a `$`.
                found.append(text + "$" * self._is_rewritten(text))
        return tuple(found)

    def _is_stated(self, name: str, value: "Node") -> bool:
        """Whether one of the `variables` gets its value from a function that is no known getter."""
        getters = self.comparisons.getters
        call = re.fullmatch(r"[\w:]*?(\w+)\s*\(\s*\)", self.region.spelling(value))
        return bool(call and not getters(call[1]) and any(g.is_variable for g in getters(name)))

    @memoized
    def _is_rewritten(self, name: str) -> bool:
        """Whether this function rescales one of the `variables`, or sets it to a number."""
        if not any(getter.is_variable for getter in self.comparisons.getters(name)):
            return False
        region = self.region
        code = region.flat[region.start - len(region.head) : region.end].decode("latin-1")
        change = rf"\b{name}\s*(?:(?:[-+*/%&|^]|<<|>>)=|\+\+|--)|(?:\+\+|--)\s*{name}\b"
        value = rf"\b{name}\s*=(?!=)[^;{{]*?(?:[/%]|>>|\b{name}\b)"
        is_filled = re.search(rf"[(,]\s*&\s*{name}\b", code)
        is_number = not is_filled and re.search(rf"\b{name}\s*=\s*-?\d", code)
        return bool(is_number or re.search(f"{change}|{value}", code))

    def _read(self, call: GetterCall, pending: list[Token]) -> str | None:
        """The word for a getter's result. For a record, it takes the member from `pending` too."""
        if not call.getter.fields:
            return self.comparisons.token(call)
        following = "".join(token.text + " " for token in pending[:-4:-1])
        member = re.match(rf"(?:\.|- >) ({'|'.join(call.getter.fields)}) ", following)
        if not member:
            return None
        del pending[-member[0].count(" ") :]
        return self.comparisons.token(call._replace(part=call.getter.fields.index(member[1])))

    def _is_idle(self, argument: "Node") -> bool:
        """Whether a getter's argument is a number, or the address of what nothing else uses."""
        code, at = self.region.spelling(argument), self.region.span(argument)[0]
        if not code.startswith("&"):
            # Another argument may be a pointer to write through.
            is_number = self.types.of(argument) in ("int", CONSTANT)
            return is_number and self.is_pure(argument)
        variable = variable_at(self.region, code[1:], at + 1)
        others = (use.at for use in variable.uses if use.at != at + 1) if variable else ()
        is_own = variable and not variable.is_parameter and "&" not in variable.type
        return bool(is_own) and all(self._gone and self._gone[other] for other in others)

    def is_pure(self, node: "Node") -> bool:
        """Reading a name, a member or a version has no side effect. A call, `[]` or `<<` may."""
        comparisons, code = self.comparisons, self.region.spelling(node)
        if node.type == "call_expression":
            callee, arguments = node.named_children[0], node.named_children[-1].named_children
            name = self.region.spelling(callee)
            getters = comparisons.getters(name.rpartition("::")[2])
            if any(getter.arguments for getter in getters):
                return all(map(self._is_idle, arguments))
            if any(not getter.is_variable for getter in getters):
                return all(map(self.is_pure, arguments))
            if cast := re.fullmatch(r"(?:static|reinterpret)_cast\s*<(.*)>", name):
                return is_scalar(plain_type(cast[1])) and all(map(self.is_pure, arguments))
            # A helper macro that only compares versions.
            is_helper = name in comparisons.model.versioned and self.is_pure(callee)
            return is_helper and all(map(self.is_pure, arguments))
        if node.type == "identifier":
            return all(map(comparisons.is_operand, comparisons.model.related(code)))
        if node.type == "cast_expression":
            return is_scalar(self.types.of(node)) and self.is_pure(node.named_children[-1])
        if node.type == "lambda_expression":
            return not re.match(r"\[[^\]]*\w\s*[={(]", code)
        if node.type in ("sizeof_expression", "string_literal", "concatenated_string"):
            return True
        inert = node.type in _INERT and operator(node) not in ("<<", ">>")
        return inert and all(map(self.is_pure, node.named_children))


def tester(node: "Node") -> "Node | None":
    """The statement or conditional expression whose condition a node is."""
    parent = node.parent
    if parent and parent.type == "condition_clause" and parent.child_by_field_name("value") == node:
        owner = parent.parent
        return owner if owner and owner.type != "switch_statement" else None
    return parent if parent and parent.child_by_field_name("condition") == node else None


def is_root(node: "Node") -> bool:
    """Whether a node is a whole condition. The parentheses of `do ... while` are no part of one."""
    parent = node.parent
    if not parent or node.type == "condition_clause" or parent.type == "do_statement":
        return False
    if connective(parent) and not (parent.parent and parent.parent.type == "do_statement"):
        return False
    is_named = node.type in ("identifier", "call_expression") and parent.type != "call_expression"
    return bool(connective(node)) or operator(node) in COMPARE or (is_named and _reads(node))


def _reads(node: "Node") -> bool:
    """A variable counts only where it is tested. A helper macro counts anywhere."""
    return bool(tester(node)) or (node.text or b"").partition(b"(")[0].isupper()
