"""Chooses the edit for each decided condition of a file, by where the condition stands."""

import ast
from collections.abc import Callable, Iterator, Sequence

from cudnncompat.analysis.dead.expressions import Decided, Decision
from cudnncompat.languages.cython import inference
from cudnncompat.languages.python import decorators, handlers, modules, statements, users
from cudnncompat.languages.python.lowering import Lowering
from cudnncompat.languages.python.names import FUNCTIONS
from cudnncompat.rewrite.layout import Outcome

_TESTERS = ast.If | ast.While | ast.IfExp | ast.Assert
CAUGHT = "a caller catches the error that it raises without the library or a GPU"
MAY_BE_CAUGHT = "the callers of this public function may catch its error, unless `required = true`"


class Editor:
    """Collects a file's edits. `is_reported` says that no comment silences a span."""

    def __init__(self, lowering: Lowering, is_reported: Callable[[int, int], bool]) -> None:
        self.lowering, self.module, self.names = lowering, lowering.module, lowering.names
        self.is_reported = is_reported
        self.found: list[Outcome] = []
        self._doomed: dict[ast.stmt, list[Decided]] = {}

    def decide(self, node: ast.expr) -> Decision:
        return Decision(self.lowering.space, self.lowering.test(node), self._is_truth(node), True)

    def is_tested(self, node: ast.expr) -> bool:
        """Whether an expression is the condition of a statement, an expression or a decorator."""
        parent = self.module.parent[node]
        if isinstance(parent, ast.comprehension):
            return node in parent.ifs
        is_test = isinstance(parent, _TESTERS) and parent.test is node
        return is_test or decorators.taking(self.names, node) is not None

    def _is_truth(self, node: ast.expr, depth: int = 3) -> bool:
        """Whether only the truth of an expression is used, also by way of a variable."""
        names, parent = self.names, self.module.parent[node]
        if isinstance(parent, ast.BoolOp):
            return self._is_truth(parent, depth)
        if isinstance(parent, ast.UnaryOp):
            return isinstance(parent.op, ast.Not)
        if self.is_tested(node) or (
            isinstance(parent, ast.Call) and names.builtin(parent.func) == "bool"
        ):
            return True
        target, *others = parent.targets if isinstance(parent, ast.Assign) else [parent]
        key = names.key(target) if isinstance(target, ast.Name) and depth and not others else None
        reads = names.reads.get(key, ()) if key and key[1] not in self.module.hidden else ()
        if not key or not reads or not all(self._is_truth(read, depth - 1) for read in reads):
            return False
        if key[0] is not self.module.tree:
            return isinstance(key[0], FUNCTIONS)
        is_internal = modules.is_private(key[1]) or not modules.is_importable(names.path)
        return is_internal and not users.may_be_used(self.lowering.project, names, key[1], False)

    def must_stay(self, node: ast.expr) -> bool:
        """Whether a test is printed, probes for the library, or is about the other platform."""
        above = self.module.above(node)
        tests = [node, *(outer.test for outer in above if isinstance(outer, _TESTERS))]
        return (
            any(isinstance(outer, ast.JoinedStr) for outer in above)
            or handlers.is_tried(self.module, node)
            or any(map(self.lowering.is_on_port, tests))
        )

    def add(self, node: ast.expr, decision: Decision) -> None:
        decided, lowering = decision.decided or decision.stuck, self.lowering
        if decision.mistake:
            self.found.append(Outcome(decided, mistake=decision.mistake))
        elif lowering.may_raise(node) and handlers.is_caught(lowering.project, self.names, node):
            self.found.append(Outcome(decided, obstacle=CAUGHT))
        elif lowering.may_raise(node) and self._answers_outside(node, decided):
            self.found.append(Outcome(decided, obstacle=MAY_BE_CAUGHT))
        else:
            self.found += self._edit(node, decision)

    def _answers_outside(self, node: ast.expr, decided: Sequence[Decided]) -> bool:
        is_required = all(s.library.support.required for test in decided for s in test.subjects)
        return not is_required and handlers.is_published_answer(self.names, node)

    def _edit(self, node: ast.expr, decision: Decision) -> Iterator[Outcome]:
        module, value, decided = self.module, decision.value, decision.decided
        parent, decorator = module.parent[node], decorators.taking(self.names, node)
        if value is not None and isinstance(parent, ast.If):
            kept = parent.body if value else parent.orelse
            # Comments beside a `pass` would be lost.
            is_empty = not kept or (
                isinstance(kept[0], ast.Pass)
                and not kept[1:]
                and not module.text.comments_in(*module.span(parent))
            )
            is_lone = is_empty and not statements.is_elif(module, parent)
            if is_lone and not statements.shapes_its_function([parent]):
                self._doom(parent, decided)
            else:
                yield statements.take_branch(module, parent, value, decided)
        elif value and isinstance(parent, ast.Assert) and statements.has_own_lines(module, parent):
            self._doom(parent, decided)
        elif value is not None and isinstance(parent, ast.IfExp) and parent.test is node:
            yield self._choose(parent, decision)
        elif (
            value is not None
            and decorator
            and (edit := decorators.edit(self.lowering, decorator, value, decided))
        ):
            yield edit
        elif module.is_cython and isinstance(node, ast.BoolOp) and not self._is_truth(node):
            yield Outcome(decided or decision.stuck, obstacle="every operand decides its C type")
        else:
            loose = isinstance(parent, ast.stmt | ast.keyword | ast.Call)
            called = isinstance(parent, ast.Call) and parent.func is node
            yield from module.text.simplify(decision, loose and not called)

    def _doom(self, statement: ast.stmt, decided: list[Decided]) -> None:
        """Statements are removed together at the end, since they may empty a block between them."""
        if self.is_reported(decided[0].start, decided[0].end):
            self._doomed[statement] = decided
        else:
            self.found.append(Outcome(decided))

    def _choose(self, choice: ast.IfExp, decision: Decision) -> Outcome:
        module, both = self.module, (choice.body, choice.orelse)
        kept, dropped = both if decision.value else both[::-1]
        types = {type(value.value) if isinstance(value, ast.Constant) else value for value in both}
        if module.is_cython and len(types) > 1:
            return Outcome(decision.decided, obstacle="both values decide its C type")
        if statements.shapes_its_function([dropped]):
            return Outcome(decision.decided, obstacle=statements.SHAPES)
        groups = module.groups(choice)
        is_atom = isinstance(kept, ast.Name | ast.List | ast.Call | ast.Attribute | ast.Subscript)
        is_bare = is_atom and module.text.is_one_line(*module.span(kept))
        whole = groups[-1] if is_bare and not module.text.comments_in(*groups[-1]) else groups[0]
        return module.text.choose(decision, whole, module.outer(kept))

    def outcomes(self) -> list[Outcome]:
        module = self.module
        edits = statements.removals(module, list(self._doomed), self.lowering.is_pure)
        removed = [
            Outcome(decided, "remove the statement", edits[statement], [module.span(statement)])
            for statement, decided in self._doomed.items()
        ]
        every = [*self.found, *removed]
        if not module.is_cython:
            return every
        gone = [span for outcome in every for span in outcome.gone]
        obstacles = (inference.obstacle(self.names, outcome.gone, gone) for outcome in every)
        return [
            Outcome(outcome.decided, obstacle=obstacle) if obstacle else outcome
            for outcome, obstacle in zip(every, obstacles, strict=True)
        ]
