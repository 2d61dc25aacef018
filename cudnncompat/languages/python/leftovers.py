"""The imports, variables and private functions of a file that its fixes have left unused."""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.edit import Splice
from cudnncompat.languages.python import handlers, imports, modules, statements, users
from cudnncompat.languages.python.lowering import Lowering
from cudnncompat.languages.python.names import Key, Names
from cudnncompat.languages.python.values import Kind
from cudnncompat.text import find_word

# A test runner looks for the names that start so.
_COLLECTED = ("test", "setup", "teardown", "pytest", "load_tests", "collect_", "__")


class UnusedName(NamedTuple):
    """A name that nothing reads, with the `node` that binds it."""

    name: str
    node: ast.alias | ast.Name | ast.FunctionDef


def _identity(names: Names, key: Key) -> tuple[str, ...]:
    """A name with those of its scopes, which an edit leaves as they are."""
    return key[1], *(getattr(outer, "name", "") for outer in names.module.above(key[0]))


def _has_other_users(now: Lowering, name: str, nodes: list[ast.AST]) -> bool:
    """Whether a global is public, or another file or a lookup by name may use it."""
    is_import = all(isinstance(node, ast.alias) for node in nodes)
    is_public = modules.is_importable(now.names.path) or name.lower().startswith(_COLLECTED)
    if is_public and not is_import and not modules.is_private(name):
        return True
    return users.may_be_used(now.project, now.names, name, is_import)


def unused_names(before: Names, now: Lowering) -> Iterator[UnusedName]:
    names, module = now.names, now.module
    if users.reflects(names):
        return
    # `__all__`, annotations in quotes and the like. A docstring is prose, unless it is a doctest.
    quoted = " ".join(
        node.value
        for node in module.nodes
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and (">>>" in node.value or not isinstance(module.parent[node], ast.Expr))
    ).encode(errors="replace")
    was_read = {_identity(before, key) for key in before.reads if key}
    for key, bindings in names.bindings.items():
        scope, name = key
        if key in names.reads or _identity(names, key) not in was_read:
            continue
        nodes = [
            b.node for b in bindings if isinstance(b.node, ast.alias | ast.Name | ast.FunctionDef)
        ]
        if (
            len(nodes) == len(bindings)
            and not isinstance(scope, ast.ClassDef)
            and not names.is_read(scope, name)
            and name not in module.hidden
            and all(quoted[at - 1 : at] == b"." for at in find_word(quoted, name))
            and all(_can_go(now, node, scope) for node in nodes)
            and not (scope is module.tree and _has_other_users(now, name, [*nodes]))
        ):
            yield from (UnusedName(name, node) for node in nodes)


def needless_assignments(before: Names, now: Lowering) -> Iterator[tuple[ast.Name, Splice]]:
    """Yield each assignment of a constant that a lifted branch has made pointless, with its edit.

    It repeats the only value that its name ever has, or the next line overwrites it.
    """
    module, old = now.module, {_identity(before, k): v for k, v in before.bindings.items()}
    for key, bindings in () if users.reflects(now.names) else now.names.bindings.items():
        columns = {getattr(b.node, "col_offset", 0) for b in old.get(_identity(now.names, key), ())}
        found = [_constant_assignment(now, binding.node) for binding in bindings]
        ordered = sorted(filter(None, found), key=module.span)
        for first, second in pairwise(ordered):
            block, [name] = module.block(first), second.targets
            if not columns or not isinstance(name, ast.Name) or max(columns) <= second.col_offset:
                continue
            start, end = module.span(first)[1], module.span(second)[0]
            is_local = all(now.names.scope(each) is key[0] for each in ordered)
            is_repeated = is_local and len(found) == len(ordered) == 2
            is_repeated = is_repeated and ast.dump(first.value) == ast.dump(second.value)
            if second in block and not module.data[start:end].strip():
                yield name, Splice(module.span(first)[0], end)
            elif is_repeated and module.parent[first] is key[0] and len(module.block(second)) > 1:
                yield name, module.text.remove_lines(*module.span(second))


def _constant_assignment(now: Lowering, node: ast.AST) -> ast.Assign | None:
    found = now.module.parent.get(node)
    if not isinstance(found, ast.Assign) or found.targets != [node]:
        return None
    is_plain = isinstance(found.value, ast.Constant) and statements.has_own_lines(now.module, found)
    return found if is_plain else None


def _statement(now: Lowering, node: ast.AST) -> ast.stmt:
    return next(outer for outer in now.module.above(node) if isinstance(outer, ast.stmt))


def _can_go(now: Lowering, node: ast.AST, scope: ast.AST) -> bool:
    module, names, statement = now.module, now.names, _statement(now, node)
    # An import or a getter under `try` may be there to find out whether it works.
    if not statements.has_own_lines(module, statement) or handlers.is_tried(module, statement):
        return False
    if isinstance(node, ast.FunctionDef):
        defaults = filter(None, (*node.args.defaults, *node.args.kw_defaults))
        return not imports.is_decorated(node) and all(map(now.is_pure, defaults))
    if isinstance(node, ast.alias):
        start, end = module.span(statement)
        is_marked = b"noqa" in module.data[start : module.text.line_end(end)].lower()
        is_exported = node.asname == node.name or names.own[-1] == "__init__"
        return not (is_marked or is_exported) and imports.can_go(
            now.project, names, node, now.getters
        )
    if not isinstance(statement, ast.Assign | ast.AnnAssign) or not (value := statement.value):
        return False
    target, *others = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    # `major, minor = ...` goes as a whole. A global beside it may be what other modules read.
    siblings = [item for item in getattr(target, "elts", [target]) if item is not node]
    return (
        not others
        and all(isinstance(s, ast.Name) and not names.is_read(scope, s.id) for s in siblings)
        and (scope is not module.tree or not siblings)
        and (not siblings or now.evaluator.values(value, Kind.TUPLE).is_known)
        and now.is_pure(value)
        and not (now.may_raise(value) and handlers.is_caught(now.project, names, value))
    )


def edits(now: Lowering, doomed: list[UnusedName]) -> dict[UnusedName, tuple[Splice, ...]]:
    """The edit for each. Of the names in one import, one goes at a time unless all do."""
    nodes = {unused.node for unused in doomed}
    whole: dict[UnusedName, ast.stmt] = {}
    found: dict[UnusedName, tuple[Splice, ...]] = {}
    for unused in doomed:
        statement = _statement(now, unused.node)
        aliases = getattr(statement, "names", [])
        if nodes.issuperset(aliases):
            whole[unused] = statement
        else:
            found[unused] = (statements.without_item(now.module, aliases, unused.node),)
    removals = statements.removals(now.module, list(dict.fromkeys(whole.values())), now.is_pure)
    return found | {unused: removals[statement] for unused, statement in whole.items()}
