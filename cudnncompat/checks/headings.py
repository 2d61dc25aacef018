"""Reads the fields of `RULE = Rule(...)` from a rule's text, so that the rule need not be imported.

Importing every rule, each with its analysis, would take longer than all the rest of a hook's run.
"""

import ast
import os
from functools import cache
from importlib import import_module

from cudnncompat.languages import language

UNREAD = object()


@cache
def stated(module: str, field: str, default: object) -> object:
    """Return a field of the rule in a module such as "dead.branch", or else `UNREAD`.

    It is read if it is a literal, a tuple of languages, or a name in a helper module of the group
    or of all rules, such as `_policy.files`.
    """
    if (fields := _fields(module)) is None:
        return UNREAD
    match fields.get(field):
        case None:
            return default
        case ast.Attribute(ast.Name(helper), name) if helper.startswith("_"):
            for found_at in (f"{module.partition('.')[0]}.{helper}", helper):
                if os.path.exists(_path(found_at)):
                    return getattr(import_module(f"{__package__}.{found_at}"), name)
        case ast.Tuple(items) if field == "languages":
            found = tuple(getattr(language, getattr(item, "id", ""), UNREAD) for item in items)
            return UNREAD if UNREAD in found else found
        case ast.Constant() | ast.Tuple() as node:
            if all(isinstance(each, ast.Constant) for each in getattr(node, "elts", ())):
                return ast.literal_eval(node)
    return UNREAD


@cache
def _fields(module: str) -> dict[str | None, ast.expr] | None:
    """Return the arguments of the `Rule` with which a file ends. None if it ends otherwise."""
    with open(_path(module), "rb") as stream:
        _, found, call = stream.read().rpartition(b"\nRULE = ")
    match ast.parse(call).body if found else []:
        case [ast.Expr(ast.Call(ast.Name("Rule"), [], keywords))] if all(k.arg for k in keywords):
            return {keyword.arg: keyword.value for keyword in keywords}
    return None


def _path(module: str) -> str:
    return os.path.join(os.path.dirname(__file__), *module.split(".")) + ".py"
