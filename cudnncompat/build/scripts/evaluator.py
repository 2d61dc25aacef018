"""Follows a Python syntax tree through every branch at once, to learn the lists that it builds."""

import ast
import posixpath
from collections.abc import Iterator, Sequence
from itertools import accumulate

from cudnncompat.build.conditions import ALWAYS, NEVER, Condition, and_, not_, or_, symbol_name
from cudnncompat.build.records import Directory, Records, Target, Use
from cudnncompat.build.scripts import operations as ops
from cudnncompat.build.values import Item, Origin, Value, computed, located, merged, scalar, under
from cudnncompat.project.paths import file_name, is_unit, parent
from cudnncompat.project.project import Project

_MAX_STEPS = 200_000
# For each item of the table, since each has a condition to work out.
_STEPS_OF_A_LOOKUP = 20
_MAX_ITEMS = 20_000


class TooLongError(Exception):
    """The script takes too many steps to follow."""


class Evaluator:
    """One reading of a script. A subclass says in `call` what the outside functions do."""

    def __init__(self, project: Project, records: Records, path: str) -> None:
        self.project = project
        self.records = records
        self.path = path
        self.directory = Directory(parent(path))
        self.reach = ALWAYS
        self.scopes: list[dict[str, Value]] = [{"__file__": scalar(path)}]
        self._line_starts = [0, *accumulate(map(len, project.data(path).splitlines(True)))]
        self._functions: dict[str, ast.FunctionDef] = {}
        self._uncalled: list[ast.FunctionDef] = []
        self._returned: dict[ast.FunctionDef, Value | None] = {}
        self._named: list[Use] = []
        self._unread: set[str] = set()
        self._steps = 0

    def call(self, name: str, values: list[Value], keywords: dict[str, Value]) -> Value | None:
        """Return the result of a function from outside, given its dotted name; None if unknown."""
        return None

    def hand_over(self, owner: str, value: Value) -> None:
        """Take note of a value that goes out of sight, to the function or variable `owner`."""

    def read(self, tree: ast.Module) -> None:
        """Fill the records. A source that is named, but given to no target, may be compiled too."""
        self.records.directories.append(self.directory)
        first = len(self.records.uses)
        try:
            self.run(tree.body)
            while self._uncalled:
                self.reach = ALWAYS
                self.hand_over(self._uncalled[-1].name, self._enter(self._uncalled[-1], [], {}))
            # What nothing here reads may be for a module that imports this one.
            self.reach = ALWAYS
            for name in sorted(self._unread.intersection(self.scopes[0])):
                self.hand_over(name, self.scopes[0][name])
        except (TooLongError, RecursionError):
            self.records.given_up[Origin(self.path, 0, 0)] = "it takes too long to follow"
        taken = {file_name(use.source.text) for use in self.records.uses[first:]}
        self.records.uses += (use for use in self._named if file_name(use.source.text) not in taken)

    def compile(self, name: str, sources: Value) -> Target:
        """Record a new target of these sources."""
        target = Target(f"{name} ({len(self.records.targets)})", self.directory)
        self.records.targets[target.name] = target
        self.records.uses += self._uses(sources, target)
        return target

    def paths(self, value: Value) -> list[Item]:
        """Return the items as absolute paths, where the current line runs."""
        items = under(self.reach, ops.flat([value]).items)
        return [item._replace(text=located(self.directory.folder, item.text)) for item in items]

    def _uses(self, sources: Value, target: Target | None) -> Iterator[Use]:
        units = Value(tuple(item for item in sources.items if is_unit(item.text)))
        return (Use(item, target, self.directory) for item in self.paths(units))

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if self.reach is not NEVER:
                self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if len(names) == len(values):
                for name, result in zip(names, list(map(self.value, values)), strict=True):
                    self._assign(name, result)
            case ast.Assign(targets, value):
                result = self.value(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self.value(value))
            case ast.AugAssign(target, operator, value):
                self._assign(target, self.value(ast.BinOp(target, operator, value)))
            case ast.Expr(value):
                self.value(value)
            case ast.If(test, body, orelse):
                self._branch(ops.truth(self.value(test)), body, orelse)
            case ast.For(target, values, body):
                for _ in self._each(target, values):
                    self.run(body)
            case ast.With(_, body) | ast.While(_, body) | ast.ClassDef(body=body):
                self.run(body)
            case ast.Try(body, _, orelse, last):
                self.run([*body, *orelse, *last])
            case ast.FunctionDef():
                self._functions[node.name] = node
                self._uncalled.append(node)
            case ast.Import(names) | ast.ImportFrom(_, names):
                module = getattr(node, "module", None)
                for alias in (alias for alias in names if module or alias.asname):
                    dotted = f"{module}.{alias.name}" if module else alias.name
                    self.scopes[-1][alias.asname or alias.name] = ops.symbol(dotted)
            case ast.Return(value) if self._returned:
                function, old = next(reversed(self._returned.items()))
                new = self.value(value) if value else ops.NONE
                self._returned[function] = merged(self.reach, new, old) if old else new
                self.reach = NEVER
            case ast.Continue() | ast.Break():
                self.reach = NEVER

    def _branch(self, test: Condition, *bodies: list[ast.stmt]) -> None:
        outer, left = self.reach, []
        starts = [and_(outer, test), and_(outer, not_(test))]
        for start, body in zip(starts, bodies, strict=True):
            self.reach = start
            self.run(body)
            left.append(self.reach)
        self.reach = outer if left == starts else or_(*left)

    def _each(self, target: ast.expr, values: ast.expr) -> Iterator[None]:
        """Bind a loop's variable to each item in turn."""
        outer, listed = self.reach, self.value(values)
        for item in (computed() if listed.is_scalar else ops.flat([listed])).items:
            self.reach = ALWAYS
            self._assign(target, scalar(item.text, *item.origins))
            self.reach = and_(outer, item.condition)
            yield
        self.reach = outer

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                old = self.scopes[-1].get(name) or self.scopes[0].get(name)
                value = value if len(value.items) <= _MAX_ITEMS else computed()
                self.scopes[-1][name] = merged(self.reach, value, old) if old else value
                self._unread.add(name)
            case ast.Attribute(_, name):
                self.hand_over(name, value)
            case ast.Subscript(owner, key) if text := self.value(key).text:
                if (table := self.value(owner)).is_scalar:
                    self.hand_over(f"{ast.unparse(owner)} {text}", value)
                else:
                    where = ops.has_key(text)
                    items = (*under(not_(where), table.items), *under(where, value.items))
                    self._assign(owner, Value(items))
            case ast.Tuple(parts) | ast.List(parts):
                self.records.pin(value.items)
                for part in parts:
                    self._assign(part, computed())

    def value(self, node: ast.expr) -> Value:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooLongError
        match node:
            case ast.Constant(constant):
                return self._constant(node, constant)
            case ast.Name(name):
                self._unread.discard(name)
                return self.scopes[-1].get(name) or self.scopes[0].get(name) or ops.symbol(name)
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return ops.flat(map(self._element, parts))
            case ast.Dict(keys, values):
                return self._table([key and self.value(key).text for key in keys], values)
            case ast.Starred(inner) | ast.FormattedValue(inner):
                return self.value(inner)
            case ast.JoinedStr(parts):
                return ops.joined(*map(self.value, parts))
            case ast.Attribute(owner, name):
                value = self.value(owner)
                return ops.on_text(name, value) or self._member(value, name)
            case ast.Subscript(owner, key):
                table, text = self.value(owner), self.value(key).text
                self._steps += len(table.items) * _STEPS_OF_A_LOOKUP
                self.records.pin(item for item in table.items if not ops.is_keyed(item))
                getter = symbol_name(table.text or "") + ".get"
                found = self.call(getter, [scalar(text)], {}) if text else computed()
                return found or ops.looked_up(table, text or "")
            case ast.ListComp(element, loops) | ast.GeneratorExp(element, loops):
                return Value(tuple(self._comprehension(element, loops)))
            case ast.Call():
                return self._call(node)
        return self._operation(node)

    def _constant(self, node: ast.expr, constant: object) -> Value:
        if not isinstance(constant, str):
            is_number = type(constant) in (int, float) and constant != 0
            number = scalar(str(constant), *self._origins(node))
            return number if is_number else ops.TRUE if constant else ops.NONE
        value = scalar(constant, *self._origins(node))
        if "*" not in constant and not constant.startswith((".c", ".h")):
            self._named += self._uses(value, None)
        return value

    def _origins(self, node: ast.expr) -> tuple[Origin, ...]:
        first, last = (self._line_starts[line - 1] for line in (node.lineno, node.end_lineno or 1))
        return (Origin(self.path, first + node.col_offset, last + (node.end_col_offset or 0)),)

    def _element(self, node: ast.expr) -> Value:
        """A pair inside a list is a macro and its value, as in `define_macros`."""
        if not (isinstance(node, ast.Tuple) and len(node.elts) == 2):
            return self.value(node)
        is_zero = ast.unparse(node.elts[1]) == "0"
        name, value = self.value(node.elts[0]), scalar("0") if is_zero else self.value(node.elts[1])
        return ops.applied(lambda name, text: f"{name}={text}" if text else name, name, value)

    def _table(self, keys: Sequence[object], values: Sequence[ast.expr]) -> Value:
        wheres = (ops.has_key(key) if isinstance(key, str) else ALWAYS for key in keys)
        parts = map(under, wheres, (self.value(value).items for value in values))
        return Value(tuple(item for part in parts for item in part))

    def _comprehension(self, element: ast.expr, loops: list[ast.comprehension]) -> Iterator[Item]:
        if not loops:
            yield from under(self.reach, self._element(element).items)
            return
        for _ in self._each(loops[0].target, loops[0].iter):
            self.reach = and_(self.reach, *(ops.truth(self.value(test)) for test in loops[0].ifs))
            yield from self._comprehension(element, loops[1:])

    def _operation(self, node: ast.expr) -> Value:
        match node:
            case ast.BinOp(left, operator, right):
                one, other = self.value(left), self.value(right)
                if isinstance(operator, ast.Add):
                    is_text = one.is_scalar and other.is_scalar
                    return ops.joined(one, other) if is_text else ops.flat([one, other])
                if isinstance(operator, ast.Div):
                    return ops.applied(posixpath.join, one, other)
            case ast.UnaryOp(ast.Not(), operand):
                return ops.boolean(not_(ops.truth(self.value(operand))))
            case ast.BoolOp(operator, operands):
                tests = (ops.truth(self.value(operand)) for operand in operands)
                return ops.boolean((or_ if isinstance(operator, ast.Or) else and_)(*tests))
            case ast.Compare(left, [operator], [right]):
                return ops.boolean(ops.compared(operator, self.value(left), self.value(right)))
            case ast.IfExp(test, body, orelse):
                holds = ops.truth(self.value(test))
                return merged(holds, self._under(holds, body), self._under(not_(holds), orelse))
        return computed()

    def _under(self, condition: Condition, node: ast.expr) -> Value:
        outer, self.reach = self.reach, and_(self.reach, condition)
        value = self.value(node)
        self.reach = outer
        return value

    def _member(self, owner: Value, name: str) -> Value:
        outer = symbol_name(owner.text or "")
        return ops.symbol(f"{outer}.{name}") if outer else computed(name)

    def _call(self, node: ast.Call) -> Value:
        named = len(self._named)
        values = list(map(self._element if _is_append(node) else self.value, node.args))
        keywords = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        if isinstance(node.func, ast.Name) and node.func.id in self._functions:
            return self._enter(self._functions[node.func.id], values, keywords)
        if isinstance(node.func, ast.Name) and node.func.id == "dict":
            return self._table([k.arg for k in node.keywords], [k.value for k in node.keywords])
        if isinstance(node.func, ast.Attribute):
            method, owner = node.func.attr, self.value(node.func.value)
            if method in ("append", "extend", "insert", "add", "remove", "discard") and values:
                is_removal = method in ("remove", "discard")
                del self._named[named if is_removal else len(self._named) :]
                new = ops.without(owner, values[0]) if is_removal else ops.flat([owner, values[-1]])
                self._assign(node.func.value, new)
                return ops.NONE
            if found := ops.on_text(method, owner, *values) or self.call(
                "." + method, [owner, *values], keywords
            ):
                return found
            callee = self._member(owner, method)
        else:
            callee = self.value(node.func)
        # A variable may hold one builder or another, as in `extension = CUDAExtension`.
        outer, result = self.reach, None
        for text, where, _ in callee.items:
            self.reach, name = and_(outer, where), symbol_name(text)
            shown = ".".join(item.text for value in values for item in value.items)
            if not (found := self.call(name, values, keywords)):
                found = ops.symbol(f"{name}({shown})")
                self._give_away(name, values, keywords)
            result = merged(where, found, result) if result else found
        self.reach = self.reach if len(callee.items) == 1 else outer
        return result or computed()

    def _give_away(self, callee: str, values: list[Value], keywords: dict[str, Value]) -> None:
        """Record that a function which we cannot see gets some values.

        Each is recorded under a name that hints at its purpose: the function's, with the keyword
        or the first argument, as in `os.environ.setdefault("NVCC_FLAGS", flags)`.
        """
        self.records.pin(ops.flat(values).items if callee == "zip" else ())
        self.hand_over(callee, ops.flat(values[:1]))
        first = (value.text or "" for value in values[:1])
        self.hand_over(" ".join((callee, *first)), ops.flat(values[1:]))
        for keyword, value in keywords.items():
            self.hand_over(f"{callee} {keyword}", value)

    def _enter(
        self, function: ast.FunctionDef, values: list[Value], keywords: dict[str, Value]
    ) -> Value:
        self._uncalled = [other for other in self._uncalled if other is not function]
        if function in self._returned:
            return computed()
        names = [argument.arg for argument in function.args.args]
        usual = zip(
            reversed(names), map(self.value, reversed(function.args.defaults)), strict=False
        )
        scope = {**{name: computed() for name in names}, **dict(usual), **keywords}
        inherited = self.scopes[-1] if self.scopes[1:] else {}
        self.scopes.append({**inherited, **scope, **dict(zip(names, values, strict=False))})
        outer, self._returned[function] = self.reach, None
        self.run(function.body)
        self.reach = outer
        self.scopes.pop()
        return self._returned.pop(function) or ops.NONE


def _is_append(node: ast.Call) -> bool:
    return isinstance(node.func, ast.Attribute) and node.func.attr == "append"
