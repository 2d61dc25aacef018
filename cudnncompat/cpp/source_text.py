"""Searches of a file's text that need no parse. Macro bodies count as code here."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal

from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Directive, Tree
from cudnncompat.project.macro_index import MacroIndex

_HEAD = re.compile(rb"[\s\\]*define[\s\\]+\w+(?:\([^)]*\))?")
# The end of `; const T*`, `(*` or `vector<int>`, as opposed to that of `return a *` or `= a *`.
_POINTER_OR_TEMPLATE = re.compile(
    rb"(?:^|[;{}])(?!\s*return\b)[\w\s:]*\w\s*[*&]+$|\(\s*\*$|<[\w\s:,*<>]*>[\s*&]*$"
)
_LOOK_BACK = 4000
_NOT_TYPES = frozenset(
    (
        b"return",
        b"else",
        b"case",
        b"const",
        b"do",
        b"new",
        b"throw",
        b"sizeof",
        b"and",
        b"or",
        b"not",
    )
)


def directive_at(tree: Tree, offset: int) -> Directive | None:
    index = bisect_right(tree.directives, offset, key=lambda directive: directive.start) - 1
    return (
        tree.directives[index] if index >= 0 and offset < tree.directives[index].body_end else None
    )


def spelling_of(include: Directive) -> str:
    """An include as the include graph spells it: `<name` or `"name`."""
    return include.subject[:-1].encode("latin-1").decode("utf-8", "surrogateescape") or "?"


def body_start(tree: Tree, define: Directive) -> int:
    head = _HEAD.match(tree.without_text, define.body, define.body_end)
    return head.end() if head else define.body_end


@memoized
def with_macros(tree: Tree) -> bytes:
    """The file at its own length, with only its code and macro bodies. Literals are quotes."""
    code = bytearray(tree.without_text.replace(b"\\", b" "))
    for directive in tree.directives:
        end = body_start(tree, directive) if directive.name == "define" else directive.body_end
        code[directive.start : end] = b" " * (end - directive.start)
    return bytes(code)


def before(code: bytes, offset: int) -> bytes:
    """The text that leads up to an offset, without the blanks at its end."""
    return code[max(offset - 200, 0) : offset].rstrip()


def word_before(code: bytes, offset: int) -> bytes:
    found = re.match(rb"\w+", before(code, offset)[::-1])
    return found[0][::-1] if found else b""


def next_byte(code: bytes, offset: int) -> bytes:
    return code[offset : offset + 200].lstrip()[:1]


def is_member(code: bytes, offset: int) -> bool:
    """Whether the name at an offset follows `.`, `->` or `SCOPE::`."""
    lead = before(code, offset)
    return lead.endswith((b".", b"->")) or bool(re.search(rb"[\w>]::$", lead[-3:]))


def is_declared_at(code: bytes, start: int, end: int) -> bool:
    """Whether a name looks declared here: it follows a type, or `using`, or a struct's `}`."""
    word, lead, follows = word_before(code, start), before(code, start), next_byte(code, end)
    if lead.endswith(b"::"):
        return follows == b";" and bool(re.search(rb"\busing\s[\w\s:]*$", lead))
    typed = word not in _NOT_TYPES if word else bool(_POINTER_OR_TEMPLATE.search(lead[-100:]))
    if word and follows in b",)":
        return typed and word not in (b"unsigned", b"signed", b"typename")
    return (typed and follows in b"(;=,){[:") or (lead.endswith(b"}") and follows == b";")


def enclosing_calls(code: bytes, offset: int) -> Iterator[tuple[str, int]]:
    """Outwards, each name whose parentheses hold an offset, with the number of that argument."""
    start = max(offset - _LOOK_BACK, 0)
    # A brace in the first column ends a function, and so any call.
    start = max(start, code.rfind(b"\n}\n", start, offset))
    depth = commas = 0
    for mark in re.finditer(rb"[(),]", code[start:offset][::-1]):
        if mark[0] == b",":
            commas += not depth
        elif mark[0] == b")":
            depth += 1
        elif depth:
            depth -= 1
        else:
            yield word_before(code, offset - mark.end()).decode(), commas
            commas = 0


def argument_fate(
    code: bytes, offset: int, macros: MacroIndex
) -> Literal["code", "also text", "unknown", "not code"]:
    """What the macro calls around a token make of it. Some only quote it, paste it or drop it."""
    fate: Literal["code", "also text", "unknown"] = "code"
    for name, number in enclosing_calls(code, offset):
        if name not in macros and (name == "assert" or (name.isupper() and len(name) > 2)):
            fate = "unknown"
        for _, definition in macros.sites(name):
            if not definition or not definition.parameters:
                continue
            names = [word for word in definition.parameters if word != "..."]
            is_extra = number >= len(names) and "__VA_ARGS__" in definition.body
            parameter = (
                "__VA_ARGS__" if is_extra or not names else names[min(number, len(names) - 1)]
            )
            body = ("", *definition.body, "")
            uses = [body[n - 1 : n + 2] for n, word in enumerate(body) if word == parameter]
            plain = [use for use in uses if use[0] != "#" and (is_extra or "##" not in use)]
            if not plain:
                return "not code"
            if fate == "code" and (
                len(plain) < len(uses) or any(w in macros or w == "assert" for w in body)
            ):
                fate = "also text"
    return fate
