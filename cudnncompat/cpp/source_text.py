"""Searches of a file's text that need no parse. Macro bodies count as code here."""

import re
from bisect import bisect_right

from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Directive, Tree

_HEAD = re.compile(rb"[\s\\]*define[\s\\]+\w+(?:\([^)]*\))?")
# The end of `; const T*`, `(*` or `vector<int>`, as opposed to that of `return a *` or `= a *`.
_POINTER_OR_TEMPLATE = re.compile(
    rb"(?:^|[;{}])(?!\s*return\b)[\w\s:]*\w\s*[*&]+$|\(\s*\*$|<[\w\s:,*<>]*>[\s*&]*$"
)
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
    if lead.endswith(b"*") and b"".join(code[end : end + 40].split()).startswith(b")("):
        return True  # A pointer to a function, perhaps with a calling convention: `(CDECL *f)()`.
    typed = word not in _NOT_TYPES if word else bool(_POINTER_OR_TEMPLATE.search(lead[-100:]))
    if word and follows in b",)":
        return typed and word not in (b"unsigned", b"signed", b"typename")
    return (typed and follows in b"(;=,){[:") or (lead.endswith(b"}") and follows == b";")
