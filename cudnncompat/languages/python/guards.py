"""Recognises floor guards and assertions, which enforce the policy and so are not dead code."""

import ast
from collections.abc import Sequence

from cudnncompat.analysis.guards.failures import asserts, fails, names_failure, reports
from cudnncompat.languages.python import statements, values
from cudnncompat.languages.python.lowering import Lowering
from cudnncompat.languages.python.module import Module
from cudnncompat.languages.python.names import last_name


def is_guard(lowering: Lowering, block: Sequence[ast.stmt]) -> bool:
    """Whether a block stops the program, or returns a failure with a message."""
    has_told = False
    for statement in block:
        value = statement.value if isinstance(statement, ast.Expr | ast.Return) else None
        called = last_name(value.func) if isinstance(value, ast.Call) else ""
        if isinstance(statement, ast.Raise):
            # A test that is skipped on an old version stops nothing.
            return not last_name(getattr(statement.exc, "func", statement.exc)).startswith("Skip")
        if fails(called) or _is_usage_error(value):
            return True
        if isinstance(statement, ast.Return):
            return _is_failure(value, has_told)
        # A failure under a further test counts if that test is about versions, or is all there is.
        if isinstance(statement, ast.Assert | ast.If):
            test = statement.test
            stops = isinstance(statement, ast.Assert) or any(
                is_guard(lowering, branch) for branch in (statement.body, statement.orelse)
            )
            if stops and (
                len(block) == 1 or isinstance(test, ast.Constant) or lowering.is_versioned(test)
            ):
                return True
        has_told = has_told or reports(called)
    return False


def _is_usage_error(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Call) and ast.unparse(value.func).endswith("parser.error")


def _is_failure(value: ast.expr | None, has_told: bool) -> bool:
    """`return False, "why"`, or after a message, None, False, a status other than 0 or an error."""
    first, *rest = value.elts if isinstance(value, ast.Tuple) and value.elts else [value]
    has_reason = any(isinstance(getattr(item, "value", None), str) for item in rest) or any(
        isinstance(item, ast.JoinedStr) for item in rest
    )
    is_negative = first is None or (
        isinstance(first, ast.Constant) and first.value in (None, False)
    )
    is_status = values.integer(first) or names_failure(last_name(first))
    return (is_negative and has_reason) or (has_told and (is_negative or bool(is_status)))


def leads_to_guard(lowering: Lowering, node: ast.If) -> bool:
    """Whether failing the test ends in a guard, in a later branch or past an early return."""
    rest = statements.unreached(lowering.module, node, node.body)
    return is_guard(lowering, node.orelse) or is_guard(lowering, rest)


def is_asserted(module: Module, node: ast.expr) -> bool:
    for child in module.above(node):
        parent = module.parent.get(child)
        if isinstance(child, ast.stmt):
            return isinstance(child, ast.Assert)
        if isinstance(parent, ast.Call) and asserts(last_name(parent.func)):
            return True
    return False
