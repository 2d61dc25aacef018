"""Lowers C++ conditions to the tests of the decision procedure."""

from collections.abc import Mapping, Sequence

from cudnncompat.analysis.dead.expressions import AND, GROUP, NOT, OR, Test, holds
from cudnncompat.cpp.bodies import outermost_body
from cudnncompat.cpp.expressions import cast_of, is_scalar, is_wide_integer, operator, tokens_of
from cudnncompat.cpp.macro_effects import hidden_names
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import callee_name, has_error, tester
from cudnncompat.cpp.type import BOOL
from cudnncompat.cpp.variables import Access, Variable, variable_at
from cudnncompat.languages.cpp import outputs
from cudnncompat.languages.cpp.comparisons import Comparisons, GetterCall
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tokens import Words
from cudnncompat.solver.arithmetic import COMPARE

_LOGICAL = {"&&": AND, "and": AND, "||": OR, "or": OR, "!": NOT, "not": NOT}
_INERT = (
    *("identifier", "field_identifier", "namespace_identifier", "qualified_identifier", "this"),
    *("number_literal", "char_literal", "character", "true", "false", "null", "field_expression"),
    *("parenthesized_expression", "unary_expression", "binary_expression", "pointer_expression"),
    *("conditional_expression", "initializer_list", "argument_list"),
)
_MAY_BE_GETTERS = ("identifier", "qualified_identifier", "field_expression", "call_expression")
# Variables that are made of variables can double in length with each step.
_LONGEST = 500


def connective(loc: Location) -> str | None:
    if loc.kind == "parenthesized_expression" and len(loc.children) == 1:
        return GROUP
    return _LOGICAL.get(operator(loc))


def is_root(loc: Location) -> bool:
    """Whether a node is a whole condition. The parentheses of `do ... while` are no part of one."""
    is_named = loc.kind in ("identifier", "call_expression")
    is_test = connective(loc) or operator(loc) in COMPARE
    if not (is_named or is_test) or not (parent := loc.parent) or parent.kind == "do_statement":
        return False
    if connective(parent) and not (parent.parent and parent.parent.kind == "do_statement"):
        return False
    # A variable counts only where it is tested. A helper macro counts anywhere.
    is_read = tester(loc) or loc.text.partition("(")[0].isupper()
    return bool(is_test or (is_read and parent.kind != "call_expression"))


class Lowering:
    """Turns the parse trees of one file's conditions into `Test`s.

    `gone` is nonzero at the offsets of code that is about to be removed. `settled` has the value
    of each test that a fix has made constant.
    """

    def __init__(
        self,
        comparisons: Comparisons,
        gone: Sequence[int] = (),
        settled: Mapping[Location, bool] | None = None,
    ) -> None:
        self._settled = settled or {}
        self._gone = gone
        self.comparisons = comparisons
        self.cpp = comparisons.cpp

    @memoized
    def test(self, loc: Location) -> Test:
        if loc in self._settled:
            return self.comparisons.getter_model.settled(loc.start, loc.end, self._settled[loc])
        if not (op := connective(loc)):
            return self._leaf(loc)._replace(start=loc.start, end=loc.end)
        operands = loc.children
        while op in (AND, OR) and connective(operands[0]) == op:
            operands = [*operands[0].children, *operands[1:]]
        return Test(op, loc.start, loc.end, tuple(map(self.test, operands)))

    def _leaf(self, loc: Location) -> Test:
        comparisons, opaque = self.comparisons, self.comparisons.getter_model.opaque
        variable = self._variable(loc)
        value = variable and self._value(variable)
        if variable and value and (inner := self.test(value)).all_subjects():
            return opaque(0, 0, True, self._is_bool(variable))._replace(
                holds=holds(comparisons.space, inner),
                subjects=inner.all_subjects(),
                mistake=max(leaf.mistake for leaf in inner.leaves()),
            )
        leaf = comparisons.leaf(self.tokens(loc), loc.start)
        return leaf or opaque(0, 0, self.is_pure(loc), operator(loc) in COMPARE)

    def _variable(self, name: Location) -> Variable | None:
        """Return the variable that a name reads, unless a macro may change it unseen."""
        variable = variable_at(name) if name.kind == "identifier" else None
        if not variable or name.start < variable.declarator.end:
            return None
        body = None if variable.is_const else outermost_body(name)
        return None if body and variable.name in self._hidden_names(body) else variable

    @memoized
    def _hidden_names(self, body: Location) -> set[str]:
        return hidden_names(body.layout.macros, body.layout.tree.code[body.start : body.end])

    def _is_bool(self, variable: Variable) -> bool:
        found = None if variable.is_auto else variable.type_in(self.cpp)
        return bool(found and not found.is_reference and found.value == BOOL)

    @memoized
    def _value(self, variable: Variable) -> Location | None:
        """Return what a `bool` or a wide integer is declared with, if nothing can change it."""
        value, block = variable.value, variable.statement.parent
        if not value or not block or block.kind != "compound_statement":
            return None
        if has_error(variable.statement) or value.kind in ("initializer_list", "argument_list"):
            return None
        harmless = (Access.READ, Access.PASSED) if variable.is_const else (Access.READ,)
        if any(use.access not in harmless for use in variable.uses):
            return None
        fits = outputs.can_hold_a_version(self.comparisons, variable) or self._is_bool(variable)
        return value if fits else None

    @memoized
    def tokens(self, loc: Location) -> Words:
        """Return an expression with getters as tokens, and variables replaced by their values."""
        return tokens_of(loc, self._replacement)

    def _replacement(self, loc: Location) -> Words | None:
        variable = self._variable(loc)
        value = variable and self._value(variable)
        if variable and value and not self._is_stated(variable, value):
            inner = ("(", *self.tokens(value), ")")
            if len(inner) < _LONGEST:
                return ("(", "!", "!", *inner, ")") if self._is_bool(variable) else inner
        if call := self._getter_call(loc, variable):
            return (self.comparisons.token(call),)
        if (cast := cast_of(self.cpp, loc)) and is_wide_integer(cast[0]):
            return ("(", *self.tokens(cast[1]), ")")
        # The last part of `other.name` or `mine::name()` is no getter by itself.
        is_whole = loc.kind in ("field_expression", "qualified_identifier")
        return ("?",) if is_whole else None

    def _getter_call(self, loc: Location, variable: Variable | None) -> GetterCall | None:
        """Return the version that a call, a variable or a record's member gives."""
        comparisons, member = self.comparisons, loc.field("field")
        if member and (holder := self._variable(loc.children[0])):
            record = outputs.held(comparisons, holder, loc.start)
            if record and member.text in record.getter.fields:
                return record._replace(part=record.getter.fields.index(member.text))
        held = variable and outputs.held(comparisons, variable, loc.start)
        if held:
            return None if held.getter.fields else held
        call = comparisons.getter_call(loc.text) if loc.kind in _MAY_BE_GETTERS else None
        is_changed = call and call.getter.is_variable and outputs.is_rewritten(loc, call.getter)
        return None if is_changed else call

    def _is_stated(self, variable: Variable, value: Location) -> bool:
        """Whether one of the `variables` gets its value from a function that is no known getter."""
        getters, callee = self.comparisons.getters, callee_name(value)
        is_other = callee and not value.arguments and not getters(callee)
        return bool(is_other) and any(getter.is_variable for getter in getters(variable.name))

    def _is_idle(self, argument: Location) -> bool:
        """Whether a getter's argument is a number, or the address of what nothing else uses."""
        if not argument.text.startswith("&"):
            # Another argument may be a pointer to write through.
            type_, getters = self.cpp.type_of(argument), self.comparisons.known
            is_listed = any(argument.text in getter.arguments for getter in getters)
            return (is_listed or bool(type_ and type_.is_number)) and self.is_pure(argument)
        name = argument.children[0]
        variable = variable_at(name)
        if not variable or variable.declaration.is_parameter or "reference" in variable.shape:
            return False
        others = (use.at for use in variable.uses if use.at != name.start)
        return all(self._gone and self._gone[at] for at in others)

    def is_pure(self, loc: Location) -> bool:
        """Reading a name, a member or a version has no side effect. A call, `[]` or `<<` may."""
        comparisons = self.comparisons
        if cast := cast_of(self.cpp, loc):
            return is_scalar(cast[0]) and self.is_pure(cast[1])
        if loc.kind == "call_expression":
            callee, name = loc.children[0], callee_name(loc)
            getters = comparisons.getters(name) if callee.kind != "field_expression" else []
            if any(getter.arguments for getter in getters):
                return all(map(self._is_idle, loc.arguments))
            # A helper macro only compares versions.
            is_helper = callee.text in comparisons.model.versioned and self.is_pure(callee)
            is_getter = any(not getter.is_variable for getter in getters)
            return (is_getter or is_helper) and all(map(self.is_pure, loc.arguments))
        if loc.kind == "identifier":
            return all(map(comparisons.is_operand, comparisons.model.related(loc.text)))
        if loc.kind == "lambda_expression":
            captures = loc.children[0].children
            return all(part.kind.endswith(("identifier", "this", "capture")) for part in captures)
        if loc.kind in ("sizeof_expression", "string_literal", "concatenated_string"):
            return True
        inert = loc.kind in _INERT and operator(loc) not in ("<<", ">>")
        return inert and all(map(self.is_pure, loc.children))
