"""A file's outline: its directives as plain text, a line each, found without lexing it.

Every file of a project is outlined in every run, so this is the hot path. An outline may hold a
directive that is really inside a comment. It says what may be so, and a `Tree` says what is.
"""

import re

from cudnncompat.errors import SourceError
from cudnncompat.preprocessor.tree import Tree

_DIRECTIVE = re.compile(rb"#(?<!//#)(?<!// #)(?!endif|else)[^\n]*(?:(?<=\\)\n[^\n]*)*")
_COMMENT = re.compile(rb"/\*.*?\*/|//.*|(/\*).*")
# `_Pragma("pop_macro(...)")` changes a macro from outside any directive.
_POP_IN_CODE = rb"(?m)^(?![ \t]*#[ \t]*pragma\b).*?(pop_macro[^)\n]*\)?)"
# Less the headers of C++ itself, which are most of all includes and never lead anywhere.
INCLUDE = re.compile(
    r'\n#[ \t\f]*(?:include|include_next|import)\b[ \t]*(<(?![a-z_]*>)[^>\n]*|"[^"\n]*|\w)'
)
DEFINITION = re.compile(r"\n#[ \t\f]*(define|undef)[ \t]+(\w+)(.*)")
CONDITION = re.compile(r"\n#[ \t\f]*(?:el)?if.*")
NAME = re.compile(r"[A-Za-z_]\w*")


def outline(data: bytes) -> str:
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = b"\n".join(_DIRECTIVE.findall(data))
    odd = b"%:" in data and any(line.lstrip().startswith(b"%:") for line in data.splitlines())
    if b"\\" in text:
        text = text.replace(b"\\\n", b"")
        odd = odd or b"\\ " in text or b"\\\t" in text
    if b"/*" in text:
        text = _COMMENT.sub(rb" \1", text)
        odd = odd or b"/*" in text
    if odd:
        text = _lexed(data) or text
    if b"pop_macro" in data:
        text += b"".join(b"\n#popped " + call for call in re.findall(_POP_IN_CODE, data))
    return "\n" + text.decode("utf-8", "surrogateescape")


def template_outline(data: bytes) -> str:
    """The outline of a file such as `config.h.in`, with each line that may become a `#define`."""
    for keyword in (b"cmakedefine01", b"cmakedefine", b"mesondefine", b"undef"):
        data = data.replace(keyword, b"define")
    return outline(data)


def _lexed(data: bytes) -> bytes | None:
    """Outlines with the exact lexer, for `%:` and for oddly continued directives."""
    try:
        tree = Tree(data)
    except SourceError:
        return None
    lines = []
    for directive in tree.directives:
        line, end = "#" + directive.keyword.text, -1
        for token in directive.tokens:
            line += token.text if token.start == end else " " + token.text
            end = token.end
        lines.append(line)
    return "\n".join(lines).encode("latin-1")
