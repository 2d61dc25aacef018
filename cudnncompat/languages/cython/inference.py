"""Dead code that still counts in Cython, where every assignment helps to type a variable."""

import ast
from collections.abc import Sequence

from cudnncompat.languages.python.names import FUNCTIONS, Names
from cudnncompat.rewrite.layout import Span
from cudnncompat.text import find_word

_DISPLAYS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.JoinedStr


def obstacle(names: Names, dropped: Sequence[Span], gone: Sequence[Span]) -> str:
    """Return why some code cannot be `dropped`, if it assigns a variable that is still used.

    `gone` is all the code that the file's fixes remove.
    """
    module = names.module
    for (scope, name), bindings in names.bindings.items():
        starts = {
            bound: module.span(bound.node)[0]
            for bound in bindings
            if isinstance(bound.node, ast.Name | ast.alias | ast.arg)
        }
        span = module.span(scope) if isinstance(scope, ast.stmt) else (0, len(module.data))
        # A statement that is not Python may assign any name in it.
        is_masked = name in module.hidden and isinstance(scope, FUNCTIONS)
        places = find_word(module.code, name, *span) if is_masked else starts.values()
        if not dropped or not any(_within(at, dropped) for at in places):
            continue
        uses = [at for at in find_word(module.code, name, *span) if not _within(at, gone)]
        if not uses or any(_declares(module.code[module.text.line_start(at) : at]) for at in uses):
            continue
        left = [bound for bound, at in starts.items() if not _within(at, gone)]
        if not left:
            return f"only the dead code assigns '{name}'"
        is_object = any(isinstance(b.node, ast.arg) or _is_object(b.value) for b in left)
        kinds = {type(b.value.value) if isinstance(b.value, ast.Constant) else b for b in starts}
        if isinstance(scope, FUNCTIONS) and not is_object and (is_masked or len(kinds) > 1):
            return f"the dead code helps to decide the C type of '{name}'"
    return ""


def _declares(lead: bytes) -> bool:
    """Whether the start of a line makes the next name a parameter or a typed variable."""
    return lead.lstrip().startswith((b"cdef ", b"cpdef ", b"def ")) and b"=" not in lead


def _is_object(value: ast.expr | None) -> bool:
    """Whether a value has no C type, which makes its variable a Python object."""
    is_literal = isinstance(value, ast.Constant) and isinstance(value.value, str | None)
    return is_literal or isinstance(value, _DISPLAYS)


def _within(at: int, spans: Sequence[Span]) -> bool:
    return any(start <= at < end for start, end in spans)
