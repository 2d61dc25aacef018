"""Lowers Python's conditions to the tests of the decision procedure."""

import ast
from collections.abc import Sequence
from itertools import pairwise, product

from cudnncompat.analysis.dead.expressions import AND, GROUP, LEAF, NOT, OR, Link, Test, holds
from cudnncompat.languages.python import modules
from cudnncompat.languages.python.evaluation import Evaluator, Values
from cudnncompat.languages.python.names import Names, is_none
from cudnncompat.languages.python.values import ERROR, UNKNOWN, Kind, comparison, kind_of
from cudnncompat.packs.getters import Getter, port_tests
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.space import FALSE, TRUE

COMPARISONS: dict[type, str] = {
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Is: "==", ast.IsNot: "!="},
}
_INERT = (
    ast.Name | ast.Attribute | ast.Constant | ast.Tuple | ast.List | ast.Compare | ast.BoolOp
) | (ast.UnaryOp | ast.BinOp | ast.IfExp | ast.JoinedStr | ast.FormattedValue)
_READS = ast.Call | ast.Attribute | ast.Subscript | ast.ListComp | ast.GeneratorExp
_PREDICATES = ("isinstance", "issubclass", "hasattr", "callable", "all", "any", "bool")


class Lowering:
    """Turns a module's conditions into `Test`s."""

    def __init__(self, model: ProjectModel, names: Names, getters: Sequence[Getter]) -> None:
        self.project, self.space = model.project, model.space
        self.names, self.module = names, names.module
        self.evaluator = Evaluator(model, names, [get for get in getters if not get.minimum])
        self.getters = self.evaluator.getters
        self.minimums = [getter for getter in getters if getter.minimum]
        self.getter_model = self.evaluator.getter_model
        self._ports = {path for pack in {g.pack for g in getters} for path in port_tests(pack)}
        self._tests: dict[ast.expr, Test | None] = {}

    def test(self, node: ast.expr) -> Test:
        spans = self.module.groups(node)
        if isinstance(node, ast.BoolOp):
            op = AND if isinstance(node.op, ast.And) else OR
            test = Test(op, *spans[0], tuple(map(self.test, node.values)))
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            test = Test(NOT, *spans[0], (self.test(node.operand),))
        else:
            test = self._leaf(node)
        for span in spans[1:]:
            test = Test(GROUP, *span, (test,))
        return test

    def is_versioned(self, node: ast.expr) -> bool:
        return bool(self.test(node).all_subjects())

    def is_on_port(self, node: ast.expr) -> bool:
        """Whether a condition asks for the other platform, whose numbers it may then be about."""
        for part in ast.walk(node) if self._ports else ():
            found = self.names.qualified(part) if isinstance(part, ast.expr) else None
            if found and found[0] in self._ports:
                parent = self.module.parent[part]
                denied = isinstance(parent, ast.UnaryOp) or (
                    isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Is)
                )
                if not denied:
                    return True
        return False

    def is_pure(self, node: ast.expr) -> bool:
        """Reading a name, an attribute or a version has no side effect. A call or `[]` may.

        So may a property, if the project defines one of that name that does more than read.
        """
        inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        if isinstance(node, _READS) and self._version(node).is_known:
            parts = list(ast.walk(node))
            calls = (part for part in parts if isinstance(part, ast.Call))
            inner = [a for call in calls for a in (*call.args, *(k.value for k in call.keywords))]
            inner += [part.test for part in parts if isinstance(part, ast.IfExp)]
        elif not isinstance(node, _INERT) or (
            isinstance(node, ast.Attribute) and modules.is_active_property(self.project, node.attr)
        ):
            return False
        return all(map(self.is_pure, inner))

    def may_raise(self, node: ast.expr) -> bool:
        """Whether an expression calls a getter, or uses a version that may be None."""
        for part in ast.walk(node):
            if isinstance(part, _READS | ast.Name) and (found := self._version(part)).subjects:
                is_there = all(subject.library.support.required for subject in found.subjects)
                may_be_none = not is_there and any(value is None for _, value in found.cases)
                if may_be_none or isinstance(part, ast.Call):
                    return True
        return False

    def _version(self, node: ast.expr) -> Values:
        return self.evaluator.values(node, Kind.TUPLE)

    def _is_boolean(self, node: ast.expr) -> bool:
        """Whether an operand is True or False, by its form or by an annotation."""
        names, name = self.names, node.func if isinstance(node, ast.Call) else node
        binding = names.sole(name) if isinstance(name, ast.Name) else None
        field = "returns" if name is not node else "annotation"
        if names.builtin(getattr(binding and binding.node, field, None)) == "bool":
            return True
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.Compare)
        # A framework's predicates, such as `torch.cuda.is_available()`.
        path = (names.qualified(node) or (("",),))[0]
        is_predicate = path[-1].startswith("is_") and any(
            g.path[0] == path[0] for g in self.getters
        )
        return (
            is_predicate
            or names.builtin(name) in _PREDICATES
            or bool(names.getter(node, self.minimums))
        )

    def _leaf(self, node: ast.expr) -> Test:
        span = self.module.span(node)
        leaf = self.getter_model.opaque(*span, self.is_pure(node), self._is_boolean(node))
        if isinstance(node, ast.Compare):
            return self._chain(node, leaf)
        value = self.names.value(node)
        if not isinstance(value, ast.Compare | ast.BoolOp | ast.UnaryOp | ast.Name | ast.Call):
            return leaf
        if value not in self._tests:
            self._tests[value] = None
            self._tests[value] = None if self.is_on_port(value) else self.test(value)
        inner = self._tests[value]
        assert isinstance(node, ast.Name)
        if not inner or (inner.all_subjects() and not self.evaluator.is_fixed(node)):
            return leaf
        return leaf._replace(
            holds=holds(self.space, inner),
            subjects=inner.all_subjects(),
            boolean=inner.is_boolean(True),
            mistake=max(part.mistake for part in inner.leaves()),
        )

    def _chain(self, node: ast.Compare, leaf: Test) -> Test:
        sides = [node.left, *node.comparators]
        links = [self._link(a, op, b) for op, (a, b) in zip(node.ops, pairwise(sides), strict=True)]
        spans = list(map(self.module.outer, sides))
        first = Link(spans[0][0], spans[1][1], links[0].holds, (spans[0][0], spans[1][0]))
        last = Link(spans[-2][0], spans[-1][1], links[-1].holds, (spans[-2][1], spans[-1][1]))
        return leaf._replace(
            holds=self.space.all(link.holds for link in links),
            subjects=tuple(dict.fromkeys(subject for link in links for subject in link.subjects)),
            minor=all(link.minor for link in links),
            mistake=max(link.mistake for link in links),
            links=(first, last) if len(links) > 1 and leaf.pure else (),
        )

    def _link(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Test:
        """One comparison, as a leaf without a place."""
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.Tuple | ast.List | ast.Set):
            items = [self._link(left, ast.Eq(), item) for item in right.elts]
            found = self.space.any(item.holds for item in items)
            marked = max(items, key=lambda item: item.mistake, default=Test(LEAF, 0, 0))
            return marked._replace(
                holds=found if isinstance(op, ast.In) else self.space.negate(found),
                subjects=tuple(dict.fromkeys(s for item in items for s in item.subjects)),
            )
        by_identity = isinstance(op, ast.Is | ast.IsNot)
        if type(op) not in COMPARISONS or (by_identity and not is_none(right)):
            return self.getter_model.opaque(0, 0, True, True)
        return self.compare(self.side(left, right), COMPARISONS[type(op)], self.side(right, left))

    def side(self, node: ast.expr, other: ast.expr) -> Values:
        """One side of a comparison, taken to be written like the other."""
        return self.evaluator.values(node, kind_of(self.evaluator.values(other).cases[0][1]))

    def compare(self, left: Values, op: str, right: Values) -> Test:
        space, getter_model = self.space, self.getter_model
        subjects = tuple(dict.fromkeys((*left.subjects, *right.subjects)))
        if len(subjects) != 1:
            return getter_model.opaque(0, 0, True, True)
        true = known = FALSE
        nodes = []
        for (one, a), (other, b) in product(left.cases, right.cases):
            builds = space.and_(one, other)
            if UNKNOWN in (a, b):
                result = getter_model.unknown()
            elif not builds or ERROR in (a, b) or (None in (a, b) and op not in ("==", "!=")):
                continue
            elif a is None or b is None:
                result = TRUE if (a is b) == (op == "==") else FALSE
            elif node := comparison(a, op, b, False):
                nodes.append(node)
                result = getter_model.solve(node)
                if (other_way := comparison(a, op, b, True)) and other_way != node:
                    tied = space.differ(result, getter_model.solve(other_way))
                    result = space.or_(result, space.and_(tied, getter_model.unknown()))
            else:
                result = getter_model.unknown()
            known = space.or_(known, builds)
            true = space.or_(true, space.and_(builds, result))
        return Test(
            LEAF,
            0,
            0,
            holds=getter_model.convenient(known, true, subjects[0]),
            subjects=subjects,
            minor=any(map(getter_model.is_minor, nodes)),
            mistake=max(map(getter_model.mistake, nodes), default=""),
        )
