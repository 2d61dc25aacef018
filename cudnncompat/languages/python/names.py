"""What a name stands for: an import, or the one value that is ever assigned to it."""

import ast
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from cudnncompat.languages.python.module import Module
from cudnncompat.packs.getters import EITHER, Getter

Path = tuple[str, ...]
# A scope, and a name in it.
Key = tuple[ast.AST, str]
FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_SCOPES = FUNCTIONS | ast.ClassDef | ast.Module
_SHARING = ast.Global | ast.Nonlocal
_BINDERS = {
    *(ast.Name, ast.alias, ast.arg, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef),
    *(ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping),
}
_LONGEST_CHAIN = 50


class NameBinding(NamedTuple):
    """A place that binds a name: to an imported `path`, a `value` or its `item`, or unknown."""

    node: ast.AST
    path: Path | None = None
    value: ast.expr | None = None
    item: int | None = None


class Names:
    """The names that a module binds. `own` is its dotted name, which may end in `__init__`."""

    def __init__(self, module: Module, path: str, own: Path) -> None:
        self.module, self.path, self.own = module, path, own
        self.bindings: dict[Key, list[NameBinding]] = {}
        # Each name, attribute and import, by its last word.
        self.spelt: dict[str, list[ast.AST]] = {}
        sharing = []
        for node in module.nodes:
            kind = type(node)
            if kind is ast.Name or kind is ast.Attribute:
                self.spelt.setdefault(last_name(node), []).append(node)
            elif isinstance(node, ast.alias):
                self.spelt.setdefault(node.name.rpartition(".")[2], []).append(node)
            elif isinstance(node, _SHARING):
                sharing.append(node)
            if kind in _BINDERS and (found := self._binding(node)):
                self.bindings.setdefault((self.scope(node), found[0]), []).append(found[1])
        for declaration in sharing:
            self._share(declaration)
        stars = [binding.node for binding in self.bindings.get((module.tree, "*"), ())]
        last_star = max((getattr(node, "lineno", 0) for node in stars), default=0)
        for (scope, name), bindings in self.bindings.items():
            # `from other import *` may assign any global that is there by then.
            is_starred = scope is module.tree and any(
                binding.value and binding.value.lineno < last_star for binding in bindings
            )
            if is_starred or (name in module.hidden and not bindings[0].path):
                bindings.append(NameBinding(scope))

    def scope(self, node: ast.AST) -> ast.AST:
        """A function's decorators and defaults belong to the scope around it."""
        is_parameter = isinstance(node, ast.arg)
        while True:
            parent = self.module.parent[node]
            if isinstance(parent, _SCOPES) and (
                is_parameter or isinstance(node, ast.stmt) or node is parent.body
            ):
                return parent
            node = parent

    def _share(self, declaration: ast.Global | ast.Nonlocal) -> None:
        """A name that another scope can assign has no known value."""
        inner = self.scope(declaration)
        scopes = self._scopes(inner)
        for name in declaration.names:
            for scope in scopes:
                self.bindings.setdefault((scope, name), []).append(NameBinding(declaration))

    def _binding(self, node: ast.AST) -> tuple[str, NameBinding] | None:
        if isinstance(node, ast.Name):
            return None if isinstance(node.ctx, ast.Load) else (node.id, self._assigned(node))
        if isinstance(node, ast.alias):
            path = self.imported(node)
            if not node.asname and isinstance(self.module.parent[node], ast.Import):
                path = path[:1]
            return node.asname or path[-1], NameBinding(node, path)
        if isinstance(node, ast.FunctionDef) and self.scope(node) is self.module.tree:
            return node.name, NameBinding(
                node, (*(e for e in self.own if e != "__init__"), node.name)
            )
        # Definitions, parameters, `except ... as`, and the captures of `match`.
        fields = vars(node)
        name = node.arg if isinstance(node, ast.arg) else fields.get("name") or fields.get("rest")
        return (name, NameBinding(node)) if isinstance(name, str) else None

    def imported(self, alias: ast.alias) -> Path:
        """The whole dotted name that an import names."""
        statement = self.module.parent[alias]
        if not isinstance(statement, ast.ImportFrom):
            return tuple(alias.name.split("."))
        package = (self.own[: -statement.level] or ("",)) if statement.level else ()
        return (*package, *filter(None, (statement.module or "").split(".")), alias.name)

    def _assigned(self, name: ast.Name) -> NameBinding:
        parent = self.module.parent[name]
        if isinstance(parent, ast.Assign | ast.AnnAssign):
            return NameBinding(name, value=parent.value)
        if isinstance(parent, ast.Tuple | ast.List):
            statement = self.module.parent[parent]
            item = parent.elts.index(name)
            starred = any(isinstance(before, ast.Starred) for before in parent.elts[:item])
            if isinstance(statement, ast.Assign) and not starred:
                return NameBinding(name, value=statement.value, item=item)
        return NameBinding(name)

    def key(self, name: ast.Name) -> Key | None:
        """The key in `bindings`; None for a built-in name, or where the scope is in doubt."""
        inner = self.scope(name)
        scopes = self._scopes(inner)
        found = [
            (scope, name.id)
            for scope in scopes
            if (scope, name.id) in self.bindings
            and (scope is inner or not isinstance(scope, ast.ClassDef))
        ]
        # Until a class body assigns a name, it reads the outer one.
        in_doubt = len(found) > 1 and isinstance(found[0][0], ast.ClassDef)
        return found[0] if found and not in_doubt else None

    def is_recomputed(self, name: str) -> bool:
        """Whether a name or attribute is ever worked out from itself, as in `version //= 1000`."""
        for node in self.spelt.get(name, ()):
            statement = self.module.parent[node]
            if isinstance(statement, ast.AugAssign) and statement.target is node:
                return True
            if isinstance(statement, ast.Assign) and node in statement.targets:
                sums = (part for part in ast.walk(statement.value) if isinstance(part, ast.BinOp))
                if any(inner in self.spelt[name] for part in sums for inner in ast.walk(part)):
                    return True
        return False

    def defaults(self, scope: ast.AST, name: str) -> list[ast.expr]:
        """The default value of a function's parameter, if it has one."""
        if not isinstance(scope, FUNCTIONS):
            return []
        listed = scope.args
        positional = reversed([*listed.posonlyargs, *listed.args])
        pairs = [
            *zip(positional, reversed(listed.defaults), strict=False),
            *zip(listed.kwonlyargs, listed.kw_defaults, strict=True),
        ]
        return [default for parameter, default in pairs if default and parameter.arg == name]

    @cached_property
    def reads(self) -> dict[Key | None, list[ast.Name]]:
        """For each `key`, the places that read the name."""
        found: dict[Key | None, list[ast.Name]] = {}
        for node in self.module.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                found.setdefault(self.key(node), []).append(node)
        return found

    def is_read(self, scope: ast.AST, name: str) -> bool:
        """Whether anything inside a scope reads a name that is spelt so, whichever it means."""
        return scope in self._reading_scopes.get(name, ())

    @cached_property
    def _reading_scopes(self) -> dict[str, set[ast.AST]]:
        found: dict[str, set[ast.AST]] = {}
        for read in (read for reads in self.reads.values() for read in reads):
            found.setdefault(read.id, set()).update(self._scopes(read))
        return found

    def _scopes(self, node: ast.AST) -> list[ast.AST]:
        return [outer for outer in self.module.above(node) if isinstance(outer, _SCOPES)]

    def is_only_looked_at(self, name: ast.Name) -> bool:
        """Whether every use of a name indexes, compares or converts it, and so cannot change it."""
        parents = (self.module.parent[read] for read in self.reads[self.key(name)])
        return all(
            isinstance(use, ast.Compare | ast.comprehension)
            or (isinstance(use, ast.Subscript) and isinstance(use.ctx, ast.Load))
            or (isinstance(use, ast.Call) and self.builtin(use.func) in ("len", "map", "tuple"))
            for use in parents
        )

    def is_enumerated(self, name: ast.Name) -> bool:
        """Whether a loop, or a decorator such as `parametrize`, gives a name its values."""
        if not (key := self.key(name)):
            return False
        holders = (outer for b in self.bindings[key] for outer in self.module.above(b.node)[1:3])
        loops = (loop for loop in holders if isinstance(loop, ast.For | ast.comprehension))
        decorators = " ".join(map(ast.unparse, getattr(key[0], "decorator_list", ())))
        return name.id in decorators or any(name.id in ast.unparse(loop.target) for loop in loops)

    def builtin(self, node: ast.AST | None) -> str:
        """The name that a node is, unless the module binds that name."""
        return node.id if isinstance(node, ast.Name) and not self.key(node) else ""

    def sole(self, name: ast.Name) -> NameBinding | None:
        """A name's only binding. `module = None`, for an import that failed, does not count."""
        key = self.key(name)
        bindings = self.bindings[key] if key else []
        if len(bindings) > 1:
            bindings = [binding for binding in bindings if not is_none(binding.value)]
            if len({binding.path for binding in bindings}) != 1 or not bindings[0].path:
                return None
        return bindings[0] if bindings else None

    def value(self, node: ast.expr) -> ast.expr | None:
        """What a name was assigned, if that is one whole expression."""
        binding = self.sole(node) if isinstance(node, ast.Name) else None
        return binding.value if binding and binding.item is None else None

    def qualified(self, node: ast.expr) -> tuple[Path, list[ast.Call]] | None:
        """An expression as a getter's `path`, with the calls on the way."""
        parts: list[str] = []
        calls: list[ast.Call] = []
        for _ in range(_LONGEST_CHAIN):
            if isinstance(node, ast.Attribute):
                parts.append("." + node.attr)
                node = node.value
            elif isinstance(node, ast.Call):
                parts.append("()")
                calls.append(node)
                node = node.func
            elif value := self.value(node):
                node = value
            elif isinstance(node, ast.Name) and (binding := self.sole(node)) and binding.path:
                return tuple((".".join(binding.path) + "".join(parts[::-1])).split(".")), calls
            else:
                break
        return None

    def getter(self, node: ast.expr, known: Sequence[Getter]) -> Getter | None:
        """The getter that an expression reads. A project's own is known by the end of its path."""
        path, spelt = (self.qualified(node) or ((),))[0], _spelling(node)
        if not path and spelt and (spelt[0] in ("self", "cls") or self._is_free(node)):
            path = spelt
        for getter in known if path or spelt else ():
            if getter.gives != EITHER:
                is_match = path == getter.path
            else:
                tail = (spelt if getter.is_variable else path)[-len(getter.path) :]
                called = () if getter.is_variable else (*getter.path[:-1], getter.path[-1] + "()")
                is_match = bool(tail) and tail in (getter.path, called)
            if is_match:
                return getter
        return None

    def _is_free(self, node: ast.expr) -> bool:
        """Whether a call is of a name that comes from `import *` or from an including file."""
        return isinstance(node, ast.Call) and bool(self.builtin(node.func))

    def not_replaced(self, getters: Sequence[Getter]) -> list[Getter]:
        """Leaves out a getter that the module overwrites, as in `torch.version.cuda = "0"`."""
        uses = (node for getter in getters for node in self.spelt.get(getter.name, ()))
        stores = (n for n in uses if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
        paths = {
            (*found[0][:-1], store.attr) for store in stores if (found := self.qualified(store))
        }
        return [get for get in getters if (*get.path[:-1], get.name) not in paths]


def _spelling(node: ast.expr) -> Path:
    """A dotted name, or a call of one without arguments, as it is written."""
    if isinstance(node, ast.Call):
        inner = (
            ()
            if node.args or node.keywords or isinstance(node.func, ast.Call)
            else _spelling(node.func)
        )
        return (*inner[:-1], inner[-1] + "()") if inner else ()
    if isinstance(node, ast.Attribute):
        owner = () if isinstance(node.value, ast.Call) else _spelling(node.value)
        return (*owner, node.attr) if owner else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


def last_name(node: ast.AST | None) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
