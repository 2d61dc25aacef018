"""A Python file parsed, with every node's place in the file's own bytes."""

import ast
import re
import warnings
from contextlib import suppress
from functools import cached_property
from keyword import iskeyword

from cudnncompat.errors import SourceError
from cudnncompat.languages.cython.view import as_python
from cudnncompat.languages.python.lexer import blanked, literals
from cudnncompat.languages.python.newer import as_older_python
from cudnncompat.rewrite.layout import Span, Text
from cudnncompat.source import Source

_AS_ASCII = bytes(range(128)) + b"_" * 128
_SHARED = ast.expr_context | ast.operator | ast.cmpop | ast.boolop | ast.unaryop
# The types of node that have a place of their own.
_NODES = {
    kind
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST) and not issubclass(kind, _SHARED)
}

Located = ast.expr | ast.stmt | ast.keyword | ast.alias | ast.arg


class Module:
    """A parsed file, which is never run. Raises `SourceError` if it cannot be parsed.

    `hidden` has the names in the parts that `ast` cannot read: Cython, or a newer Python's syntax.
    """

    def __init__(self, source: Source, is_cython: bool = False) -> None:
        self.source, self.data = source, source.data
        self.is_cython = is_cython
        try:
            tree, self.hidden = self._parse()
        except (SyntaxError, ValueError, MemoryError) as error:
            lines = source.line_starts
            line = min(getattr(error, "lineno", None) or 1, len(lines))
            cause = getattr(error, "msg", None) or str(error) or "it nests too deeply"
            message = f"cannot parse this {'Cython' if is_cython else 'Python'} file: {cause}"
            raise SourceError(message, lines[line - 1]) from None
        self.tree = tree
        self.nodes: list[ast.AST] = [tree]
        self.parent: dict[ast.AST, ast.AST] = {}
        for node in self.nodes:
            # Several times quicker than `ast.iter_child_nodes`.
            for value in vars(node).values():
                for child in value if type(value) is list else (value,):
                    if type(child) in _NODES:
                        self.parent[child] = node
                        self.nodes.append(child)

    def _parse(self) -> tuple[ast.Module, set[str]]:
        if not self.is_cython:
            with suppress(SyntaxError):
                return self._tree(self.data), set()
        view = as_python(self.data) if self.is_cython else as_older_python(self.data)
        return self._tree(view.data), view.hidden

    def _tree(self, data: bytes) -> ast.Module:
        # Columns count UTF-8 bytes, so in another encoding each odd byte is read as one letter.
        text = data if self.source.is_utf8 else data.translate(_AS_ASCII)
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.decode(errors="replace"))

    @cached_property
    def text(self) -> Text:
        comments = [span for span in literals(self.data) if self.data[span[0]] == ord("#")]
        return Text(self.data, self.source.newline, comments, (b"False", b"True"))

    @cached_property
    def code(self) -> bytes:
        """The file `blanked`, and without the backslashes that continue a line."""
        return blanked(self.data).replace(b"\\", b" ")

    def span(self, node: Located) -> Span:
        starts = self.source.line_starts
        assert node.end_lineno and node.end_col_offset is not None
        start = starts[node.lineno - 1] + node.col_offset
        for first in getattr(node, "decorator_list", ())[:1]:
            start = self.code.rfind(b"@", 0, self.span(first)[0])
        return start, starts[node.end_lineno - 1] + node.end_col_offset

    def groups(self, node: ast.expr) -> list[Span]:
        """A node's span, then that of each pair of parentheses that holds just it."""
        spans = [self.span(node)]
        while True:
            start, end = self.before(spans[-1][0]) - 1, self.after(spans[-1][1])
            if start < 0 or self.code[start] != 0x28 or self.code[end : end + 1] != b")":
                return spans
            parent = self.parent[node]
            if isinstance(parent, ast.Call | ast.ClassDef) and self._opens_arguments(start):
                return spans
            spans.append((start, end + 1))

    def _opens_arguments(self, at: int) -> bool:
        end = self.before(at)
        last = re.search(rb"(?:[\w\x80-\xff]+|\S)\Z", self.code[max(end - 12, 0) : end])
        word = last[0].decode("latin-1") if last else "("
        return word not in "(,=*" and word not in ("IF", "ELIF") and not iskeyword(word)

    def outer(self, node: ast.expr) -> Span:
        return self.groups(node)[-1]

    def before(self, at: int) -> int:
        """Just past the last byte of code before an offset."""
        while at and self.code[at - 1] in b" \t\f\r\n":
            at -= 1
        return at

    def after(self, at: int) -> int:
        """The first byte of code from an offset on."""
        while at < len(self.code) and self.code[at] in b" \t\f\r\n":
            at += 1
        return at

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The statements among which one stands."""
        fields = (value for _, value in ast.iter_fields(self.parent[statement]))
        return next(value for value in fields if isinstance(value, list) and statement in value)

    def above(self, node: ast.AST) -> list[ast.AST]:
        """A node, then each that holds it."""
        nodes = [node]
        while nodes[-1] in self.parent:
            nodes.append(self.parent[nodes[-1]])
        return nodes
