"""The GPU architectures and C++ standards that a Python build script asks nvcc for."""

import ast
import re
from collections.abc import Callable, Iterator

from cudnncompat.build.scripts.strings import options_in
from cudnncompat.errors import SourceError
from cudnncompat.languages.cmake.options import Request
from cudnncompat.languages.python.module import Module
from cudnncompat.packs.version_set import Version, after
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import FALSE, TRUE, Formula
from cudnncompat.source import Source

# Under such a test, the user or the machine chooses the architecture.
_CHOICE = re.compile(r"(?i)arch|capab|\b(?:sm|cc)(?:\b|_|\d)|support|\d")


def requests(
    library: Library, source: Source, releases_at: Callable[[int], list[Version] | None]
) -> Iterator[Request]:
    """`releases_at` gives the supported releases for which a byte is run, if it can tell."""
    try:
        module, space = Module(source), library.space
    except SourceError:
        return

    def versions(node: ast.expr) -> Formula:
        """Inside a function that the script calls, only those for which it does."""
        above = (outer.name for outer in module.above(node) if isinstance(outer, ast.FunctionDef))
        name = next(above, None)
        calls = (
            [n for n in module.nodes if isinstance(n, ast.Name) and n.id == name] if name else []
        )
        return space.and_(in_place(node), space.any(map(in_place, calls)) if calls else TRUE)

    def in_place(node: ast.expr) -> Formula:
        tests = (
            outer.test for outer in module.above(node) if isinstance(outer, ast.If | ast.IfExp)
        )
        texts = map(ast.unparse, tests)
        if any(_CHOICE.search(text) and not re.search("(?i)version", text) for text in texts):
            return FALSE
        releases = releases_at(module.span(node)[0]) or ()
        return space.any(library.between(one, after(one[:2])) for one in releases)

    for node in module.nodes:
        if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            continue
        start, end = module.span(node)
        text = source.data[start:end].decode("latin-1")
        if "\n" in text or not re.search(r"\d", text):
            continue
        path = module.above(node)
        statement = next(outer for outer in path if isinstance(outer, ast.stmt))
        found = options_in(text, path[: path.index(statement) + 1])
        given = versions(node) if found else FALSE
        # A constant counts only where the script reads it.
        if given and (name := _assigned(statement)):
            names = (other for other in module.nodes if isinstance(other, ast.Name))
            reads = [other for other in names if other.id == name and other.lineno > node.lineno]
            given = space.and_(given, space.any(map(versions, reads))) if reads else given
        for option, first, last in found:
            yield Request(option, start + first, start + last, given)


def _assigned(statement: ast.stmt) -> str:
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    return target.id if isinstance(target, ast.Name) else ""
