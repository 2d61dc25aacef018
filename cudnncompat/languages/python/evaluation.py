"""Works out the values that a Python expression can have, following names back to getters."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import Subject
from cudnncompat.analysis.dead.getters import GetterModel
from cudnncompat.languages.python import modules, values
from cudnncompat.languages.python.names import NameBinding, Names, last_name
from cudnncompat.languages.python.values import UNKNOWN, Kind, Parts, Value
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import EITHER, RECORD, STRING, Getter
from cudnncompat.preprocessor.expression import Node
from cudnncompat.project.project import Project
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.space import TRUE, Formula

_MOST_CASES = 64
_PARSERS = {
    *("packaging.version.Version()", "packaging.version.parse()", "pkg_resources.parse_version()"),
    *("setuptools.extern.packaging.version.Version()", "distutils.version.StrictVersion()"),
}
# What each function is given, if that is a project's own getter.
_TAKES = {"int": Kind.NUMBER, "float": Kind.TEXT, "tuple": Kind.TUPLE, "list": Kind.TUPLE}


class Values(NamedTuple):
    """Each value that an expression can have, with the builds in which it does."""

    cases: Sequence[tuple[Formula, Value]] = ((TRUE, UNKNOWN),)
    subjects: tuple[Subject, ...] = ()

    def map(self, function: Callable[[Value], Value]) -> "Values":
        return self._replace(cases=[(builds, function(value)) for builds, value in self.cases])

    @property
    def is_known(self) -> bool:
        return self.cases[0][1] is not UNKNOWN


class Evaluator:
    """Evaluates a module's expressions. `real` has the builds where a getter gives a version."""

    def __init__(self, model: ProjectModel, names: Names, getters: Sequence[Getter]) -> None:
        self.project, self.space, self.policy = model.project, model.space, model.settings.policy
        self.names = names
        self.getter_model = GetterModel.of(model)
        self.getters = names.not_replaced(getters)
        self.real: dict[Subject, Formula] = {}
        self._values: dict[tuple[ast.expr, Kind], Values] = {}

    def values(self, node: ast.expr, wanted: Kind = Kind.NUMBER) -> Values:
        """`wanted` is how the value is used, which tells what a project's own getter gives."""
        if (node, wanted) not in self._values:
            # Names may be assigned from one another in a circle.
            self._values[node, wanted] = Values()
            found = self._evaluate(node, wanted)
            self._values[node, wanted] = found if 0 < len(found.cases) <= _MOST_CASES else Values()
        return self._values[node, wanted]

    def is_fixed(self, name: ast.Name) -> bool:
        """Whether nothing but this module's own statements assigns a name."""
        key = self.names.key(name)
        is_global = key is not None and key[0] is self.names.module.tree
        return not (
            is_global and modules.is_set_from_outside(self.project, self.names.path, name.id)
        )

    def read(self, getter: Getter, arguments: str = "", wanted: Kind = Kind.NUMBER) -> Values:
        is_own, is_compact = getter.gives == EITHER, getter.pack.compact
        if not is_own:
            kinds = {STRING: Kind.TEXT, RECORD: Kind.RECORD}
            wanted = kinds.get(getter.gives, Kind.TUPLE)
        elif wanted in (Kind.MAJOR, Kind.COMPACT) and not is_compact:
            wanted = Kind.NUMBER
        elif wanted in (Kind.NUMBER, Kind.TEXT) and is_compact:
            # 90, 900 and 9 are all usual, and only a plain comparison shows which this is.
            return Values()
        # A project that always has CUDA does not run on ROCm, whichever library is asked.
        platform = self.policy.get(getter.pack.port.owner) if getter.pack.port else None
        is_native = bool(platform and platform.required)
        reply = self.getter_model.read(getter, arguments, wanted is not Kind.NUMBER, is_native)
        if not reply:
            return Values()

        def shaped(value: Node | tuple[Node, ...] | None) -> Value:
            if value is None or isinstance(value, Node):
                return value
            if wanted is Kind.TEXT and is_compact:
                digits = values.written_as(Kind.COMPACT, value)
                return Parts(wanted, (digits,)) if isinstance(digits, Node) else UNKNOWN
            if wanted is Kind.RECORD:
                return Parts(wanted, value, fields=getter.fields)
            if getter.is_suffixed:
                floor = reply.subject.library.support.versions.floor
                kind = Kind.ORDERED_TEXT if floor >= getter.ordered_from else wanted
                return Parts(kind, value, is_suffixed=True)
            return values.written_as(wanted, value, is_own)

        self.real[reply.subject] = reply.cases[0][0]
        found = Values([(builds, shaped(v)) for builds, v in reply.cases], (reply.subject,))
        if is_own and not getter.is_variable and not reply.subject.library.support.required:
            stand_ins = _stand_ins(self.project, getter.name)
            return self._either([found, *(Values([(TRUE, value)]) for value in stand_ins)])
        return found

    def _evaluate(self, node: ast.expr, wanted: Kind) -> Values:
        if isinstance(node, ast.Name):
            return self._name(node, wanted)
        if getter := self.names.getter(node, self.getters):
            return self._call(node, getter, wanted)
        if isinstance(node, ast.Tuple | ast.List) and len(node.elts) <= 4:
            return self._combine(node.elts, partial(values.sequence, node))
        if isinstance(node, ast.BinOp) and type(node.op) in values.ARITHMETIC:
            return self._combine([node.left, node.right], partial(values.arithmetic, type(node.op)))
        match node:
            case ast.Subscript(
                ast.Call(ast.Attribute(text, "split"), [ast.Constant("+")], []), ast.Constant(0)
            ):
                return self.values(text, Kind.TEXT).map(partial(values.convert, "public"))
        if isinstance(node, ast.Subscript) and (index := _index(node.slice)) is not None:
            return self.values(node.value, Kind.TUPLE).map(lambda v: values.pick(v, index))
        if isinstance(node, ast.Attribute):
            return self.values(node.value, Kind.VERSION).map(lambda v: values.field(v, node.attr))
        if isinstance(node, ast.IfExp):
            return self._either([self.values(node.body, wanted), self.values(node.orelse, wanted)])
        if conversion := self._conversion(node):
            functions, argument, kind = conversion
            found = self.values(argument, wanted if functions == ["int"] else kind)
            if functions == ["int"] and not found.is_known:
                found = self.values(argument)
            for function in functions:
                found = found.map(partial(values.convert, function))
            return found
        return Values([(TRUE, values.literal(node))])

    def _call(self, node: ast.expr, getter: Getter, wanted: Kind) -> Values:
        if getter.is_variable and self.names.is_recomputed(last_name(node)):
            return Values()
        calls = (self.names.qualified(node) or ((), []))[1]
        # Calls with arguments may each ask about another device, and so may two variables.
        asked = [str(self.names.module.span(call)) for call in calls if call.args or call.keywords]
        return self.read(
            getter, ast.unparse(node) if getter.is_variable else " ".join(asked), wanted
        )

    def _name(self, node: ast.Name, wanted: Kind) -> Values:
        key = self.names.key(node)
        bound = [
            self._bound(binding, wanted) for binding in (self.names.bindings[key] if key else ())
        ]
        getter = self.names.getter(node, self.getters)
        if bound and all(value.is_known for value in bound) and self.is_fixed(node):
            found = self._either(bound)
            kinds = {value.kind for _, value in found.cases if isinstance(value, Parts)}
            may_change = kinds & {Kind.LIST, Kind.PIECES} and not self.names.is_only_looked_at(node)
            return Values() if may_change or Kind.ITERATOR in kinds else found
        if getter and (
            not self.names.is_enumerated(node) if getter.is_variable else self.is_fixed(node)
        ):
            # A constant that is also assigned to it stands in for the version.
            defaults = self.names.defaults(*key) if key else []
            bound += [self.values(default, wanted) for default in defaults]
            constants = (value for value in bound if value.is_known and not value.subjects)
            return self._either([self._call(node, getter, wanted), *constants])
        return Values()

    def _bound(self, binding: NameBinding, wanted: Kind) -> Values:
        if not binding.value:
            return Values()
        if (item := binding.item) is None:
            return self.values(binding.value, wanted)
        return self.values(binding.value, Kind.TUPLE).map(lambda value: values.pick(value, item))

    def _conversion(self, node: ast.expr) -> tuple[list[str], ast.expr, Kind] | None:
        """The functions of `values.convert` that an expression applies, and what to."""
        if isinstance(node, ast.ListComp | ast.GeneratorExp):
            loop = node.generators[0]
            is_plain = len(node.generators) == 1 and not loop.ifs and not loop.is_async
            is_int = ast.unparse(node.elt) == f"int({ast.unparse(loop.target)})"
            functions = ["map", "list"] if isinstance(node, ast.ListComp) else ["map"]
            return (functions, loop.iter, Kind.TUPLE) if is_plain and is_int else None
        if not isinstance(node, ast.Call) or node.keywords or not node.args:
            return None
        function, (first, *rest) = node.func, node.args
        builtin = self.names.builtin(function)
        if builtin == "map" and len(rest) == 1 and self.names.builtin(first) == "int":
            return ["map"], rest[0], Kind.TUPLE
        if rest:
            return None
        if builtin in _TAKES:
            return [builtin], first, _TAKES[builtin]
        if isinstance(function, ast.Attribute) and function.attr == "split":
            is_dot = isinstance(first, ast.Constant) and first.value == "."
            return (["split"], function.value, Kind.TEXT) if is_dot else None
        path = ".".join((self.names.qualified(node) or ((),))[0])
        if path == "distutils.version.LooseVersion()":
            return ["loose"], first, Kind.TEXT
        return (["Version"], first, Kind.TEXT) if path in _PARSERS else None

    def _either(self, choices: Sequence[Values]) -> Values:
        """Any one of several, for a reason that is not known."""
        cases: list[tuple[Formula, Value]] = []
        rest = TRUE
        for index, choice in enumerate(choices, 1):
            chosen = (
                self.space.and_(rest, self.getter_model.unknown()) if index < len(choices) else rest
            )
            cases += [(self.space.and_(chosen, builds), value) for builds, value in choice.cases]
            rest = self.space.without(rest, chosen)
            if index == 1 < len(choices):
                self.real |= {s: self.space.and_(self.real[s], chosen) for s in choice.subjects}
        return Values(cases, _subjects(choices))

    def _combine(self, nodes: Sequence[ast.expr], make: Callable[..., Value]) -> Values:
        parts = [self.values(node) for node in nodes]
        cases = [
            (builds, make(*(value for _, value in choice)))
            for choice in product(*(part.cases for part in parts))
            if (builds := self.space.all(where for where, _ in choice))
        ]
        return Values(cases, _subjects(parts))


def _subjects(parts: Sequence[Values]) -> tuple[Subject, ...]:
    return tuple(dict.fromkeys(subject for part in parts for subject in part.subjects))


def _index(node: ast.expr) -> int | slice | None:
    if not isinstance(node, ast.Slice):
        return values.integer(node)
    if node.step or any(end and values.integer(end) is None for end in (node.lower, node.upper)):
        return None
    return slice(values.integer(node.lower), values.integer(node.upper))


@memoized
def _stand_ins(project: Project, function: str) -> list[Value]:
    """The constants that any definition of a project's own getter returns."""
    found = []
    for path, _ in modules.naming(project, f"def {function}("):
        names = modules.consult(project, path)
        for node in names.module.nodes if names else ():
            if names and isinstance(node, ast.Return):
                is_in_getter = getattr(names.scope(node), "name", "") == function
                value = values.literal(node.value) if node.value else None
                found += [value] * (is_in_getter and value is not UNKNOWN)
    return list(dict.fromkeys(found))
