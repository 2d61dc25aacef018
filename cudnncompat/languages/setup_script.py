"""`SetupScript`: the versions with which a Python build script uses one of its strings."""

import ast
import re
from collections.abc import Callable

from cudnncompat.edit import Splice
from cudnncompat.languages.python.module import Module
from cudnncompat.packs.version_set import Version, after
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import FALSE, TRUE, Formula

# Under such a test, the user or the machine chooses the architecture.
_CHOICE = re.compile(r"(?i)arch|capab|\b(?:sm|cc)(?:\b|_|\d)|support|\d")


class SetupScript:
    """`releases_at` gives the releases of a library for which a byte is run, if it can tell."""

    def __init__(
        self, module: Module, releases_at: Callable[[int, str], list[Version] | None]
    ) -> None:
        self.module = module
        self._releases_at = releases_at

    def literal_at(self, offset: int) -> ast.expr | None:
        """Return the outermost string or number around a byte."""
        literals = (n for n in self.module.nodes if isinstance(n, ast.Constant | ast.JoinedStr))
        return next((node for node in literals if offset in range(*self.module.span(node))), None)

    def versions(self, library: Library, offset: int, is_architecture: bool) -> Formula:
        """Return the versions for which a literal is reached, and its variable is read."""
        module, space, node = self.module, library.space, self.literal_at(offset)
        if not node:
            return FALSE

        def in_place(node: ast.expr) -> Formula:
            above = (outer for outer in module.above(node) if isinstance(outer, ast.If | ast.IfExp))
            texts = (ast.unparse(outer.test) for outer in above if is_architecture)
            if any(_CHOICE.search(text) and "version" not in text.lower() for text in texts):
                return FALSE
            releases = self._releases_at(module.span(node)[0], library.pack.name) or ()
            return space.any(library.between(one, after(one[:2])) for one in releases)

        def reached(node: ast.expr) -> Formula:
            """Inside a function that the script calls, only those for which it does."""
            above = (outer for outer in module.above(node) if isinstance(outer, ast.FunctionDef))
            calls = self._names(next((function.name for function in above), ""))
            return space.and_(in_place(node), space.any(map(in_place, calls)) if calls else TRUE)

        statement = next(outer for outer in module.above(node) if isinstance(outer, ast.stmt))
        held = ast.unparse(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
        reads = [name for name in self._names(held) if name.lineno > node.lineno]
        return space.and_(reached(node), space.any(map(reached, reads)) if reads else TRUE)

    def _names(self, name: str) -> list[ast.Name]:
        return [n for n in self.module.nodes if isinstance(n, ast.Name) and n.id == name]

    def keeps_its_shape(self, offset: int, cut: Splice) -> bool:
        """Whether a cut at a literal leaves a tuple a tuple, and a call its other arguments."""
        if not (node := self.literal_at(offset)):
            return False
        (start, end), owner = self.module.span(node), self.module.parent[node]
        if start < cut.start and cut.end < end:
            return True
        if isinstance(owner, ast.Call):
            return len(owner.args) == 1
        is_line = self.module.text.line_start(cut.end) == cut.end
        return isinstance(owner, ast.List) or (isinstance(owner, ast.Tuple) and is_line)

    def removal(self, offset: int) -> Splice | None:
        """Return the edit that takes a literal out of its list, if no comment goes with it."""
        module, node = self.module, self.literal_at(offset)
        if not (node and isinstance(owner := module.parent[node], ast.List)):
            return None
        statement = module.parent[owner]
        if isinstance(statement, ast.AugAssign) and len(owner.elts) == 1:
            start, end = module.span(statement)
            lines = module.text.remove_lines(start, end)
            is_alone = module.code[lines.start : lines.end].strip() == module.code[start:end]
            if is_alone and module.block(statement)[1:] and not module.text.comments_in(*lines[:2]):
                return lines
        spans, at = list(map(module.outer, owner.elts)), owner.elts.index(node)
        start, end = spans[at]
        if spans[at + 1 :]:
            end = spans[at + 1][0]
        elif at:
            start = spans[at - 1][1]
        else:
            start, end = module.span(owner)[0] + 1, module.span(owner)[1] - 1
        return None if module.text.comments_in(start, end) else Splice(start, end)
