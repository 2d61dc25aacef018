"""Parses C++ and CUDA with tree-sitter, after masking what it cannot read.

A mask is as long as the text that it hides, so a node's bytes are offsets in the file. Comments
and directives become blanks, a literal keeps only its quotes, and macros that stand for attributes
vanish. tree-sitter itself is imported by the first parse.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from string import ascii_lowercase, whitespace
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.cpp.source_text import body_start
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Arm, Directive, Tree
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.text import find_word, spaced

if TYPE_CHECKING:
    from tree_sitter import Node as Node
    from tree_sitter import Parser
    from tree_sitter import Tree as ParseTree
else:
    # For annotations, so that naming the class does not import the parser.
    Node = object

# A name that, by convention, is a macro's.
CAPITALS = rb"_*[A-Z][A-Z0-9]*_[A-Z0-9_]*"
_SPECIFIER = (
    r"inline|static|extern|constexpr|virtual|explicit|noexcept|override|final|thread_local"
    r'|"C"|__(?:device|host|global|shared|constant|forceinline|inline|noinline|restrict)(?:__)?'
    r"|__(?:cdecl|stdcall|fastcall|vectorcall|thread)"
)
_WORDS_AND_BLANKS = (ascii_lowercase + whitespace + "_").encode()
_ATTRIBUTES = (
    "__attribute__",
    "__declspec",
    "_Pragma",
    "__pragma",
    "__launch_bounds__",
    "__align__",
)
# Some headers define one of these as nothing, for a few lines or for an old compiler.
_KEYWORDS = ("return", "if", "else", "goto", "break", "continue", "throw", "try", "constexpr")
_STARTS_DECLARATION = (
    rb"static|inline|constexpr|explicit|virtual|void|bool|int|float|double|auto|unsigned|typename"
    rb"|__device__|__global__|__host__"
)


class Syntax(NamedTuple):
    """A parse tree, with the masked text that it was parsed from."""

    code: bytes
    root: Node


def parse(code: bytes, macros: MacroIndex) -> Syntax:
    """Parse what `flatten` or `macro_body` gave, or a slice of it."""
    code = _without_macros(code, macros)
    # The nodes of a copy are not equal to those of the same text in another place.
    return Syntax(code, _parsed(code).copy().root_node)


@lru_cache(maxsize=2048)
def _parsed(code: bytes) -> "ParseTree":
    """Each pass of a fix, and each index of names, asks for much the same statements."""
    return parser().parse(code)


@cache
def parser() -> "Parser":
    import tree_sitter_cuda
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_cuda.language()))


@memoized
def masked(tree: Tree) -> bytes:
    """Return the file without comments, directives and the insides of literals."""
    code = bytearray(tree.data)
    _hide_text(code, tree.comments, tree.literals)
    for directive in tree.directives:
        code[directive.start : directive.body_end] = b" " * (directive.body_end - directive.start)
    return bytes(code)


def flatten(tree: Tree, rank: Callable[[Arm], int] = lambda arm: 1) -> bytes:
    """Return the `masked` file as one piece of code.

    Branches that each hold whole statements all stay, one after another. Of branches that cut
    across the syntax only one does: the first of the highest `rank`, and none that ranks 0.
    """
    code = bytearray(masked(tree))
    for chain in reversed(tree.chains):
        if chain.arms[0] is tree.include_guard:
            continue
        spans = [(arm.directive.end, arm.closer.start) for arm in chain.arms]
        if not all(_is_whole(code[start:end]) for start, end in spans):
            kept = max(chain.arms, key=rank)
            for arm, (start, end) in zip(chain.arms, spans, strict=True):
                if arm is not kept or not rank(arm):
                    code[start:end] = b" " * (end - start)
    return masked(tree) if code == masked(tree) else bytes(code)


def macro_body(tree: Tree, define: Directive) -> tuple[int, bytes]:
    """Return where the body of a `#define` starts, and the body as code with pastes joined."""
    start, end = define.body, define.body_end
    code = bytearray(tree.data[start:end])
    comments, literals = (
        [
            (first - start, last - start)
            for first, last in spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]
        ]
        for spans in (tree.comments, tree.literals)
    )
    _hide_text(code, comments, literals)
    text = bytes(code).replace(b"\\", b" ")
    skipped = body_start(tree, define) - start
    body = re.sub(rb"(?<=\w)\s*##\s*(?=\w)", lambda paste: b"_" * len(paste[0]), text[skipped:])
    return start + skipped, body.replace(b"#", b" ")


def words(code: bytes) -> set[bytes]:
    return set(spaced(code).split())


def word_counts(code: bytes) -> Counter[bytes]:
    return Counter(spaced(code).split())


def walk(node: Node) -> Iterator[Node]:
    """Yield a node and the named nodes under it, in the order of the text."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def closing(code: bytes | bytearray, opening: int) -> int:
    """Return the offset after the bracket that closes a `(` or `{`; the end, if none does."""
    opener = code[opening : opening + 1]
    closer = b")" if opener == b"(" else b"}"
    depth, at = 1, opening + 1
    while depth:
        end = code.find(closer, at)
        if end < 0:
            return len(code)
        depth += code.count(opener, at, end) - 1
        at = end + 1
    return at


def is_local(directive: Directive) -> bool:
    """Whether a directive has no effect past the statements that it stands among."""
    is_hint = directive.name == "pragma" and directive.subject in ("unroll", "nounroll", "omp")
    return is_hint or directive.name.startswith(("if", "el", "endif"))


def _hide_text(
    code: bytearray, comments: list[tuple[int, int]], literals: list[tuple[int, int]]
) -> None:
    for start, end in comments:
        code[start:end] = b" " * (end - start)
    for start, end in literals:
        if code[start] == 0x22 and end - start > 1:
            code[start + 1 : end] = b'"'.rjust(end - start - 1)
            if start and code[start - 1] == 0x52:  # The R of a raw string.
                code[start - 1 : start + 1] = b'" '
        else:
            code[start:end] = (b"'c'" if end - start > 2 else b"").ljust(end - start)


def _is_whole(code: bytearray) -> bool:
    balanced = code.count(b"{") == code.count(b"}") and code.count(b"(") == code.count(b")")
    text = code.strip()
    if text.endswith(b")"):
        return balanced and bool(re.search(rb"(?:^|[;})])\s*%s\s*\([^;]*$" % CAPITALS, text[-400:]))
    return balanced and text[-1:] in b";},:"


def _without_macros(code: bytes, macros: MacroIndex) -> bytes:
    hidden = bytearray(code.replace(b"\\", b" "))
    arguments = re.compile(rb"\s*\(").match
    others: list[tuple[int, int]] = []
    for word in words(code):
        name = word.decode("latin-1")
        if name in _ATTRIBUTES or (name in macros and _is_attribute(name, macros, ())):
            sites = macros.sites(name)
            called = not sites or any(s.definition and s.definition.parameters for s in sites)
            for start in find_word(code, word):
                end = start + len(word)
                if called and (bracket := arguments(code, end)):
                    end = closing(code, bracket.end() - 1)
                hidden[start:end] = b" " * (end - start)
        elif word.startswith(b"__") and b"]" in code and re.fullmatch(_SPECIFIER, name):
            # The grammar takes no specifier between a lambda's captures and its parameters.
            for start in find_word(code, word):
                lead = code[max(start - 80, 0) : start].rstrip(_WORDS_AND_BLANKS)
                if lead.endswith(b"]") and not lead.endswith(b"]]"):
                    hidden[start : start + len(word)] = b" " * len(word)
        elif word == b"operator":
            # Nor does it take a conversion that is called by name, as in `x.operator int()`.
            for call in re.finditer(rb"(?:\.|->)(operator [\w :]+)\(", code):
                hidden[call.start(1) : call.end(1)] = b"_" * len(call[1])
        elif word.isupper() and re.fullmatch(CAPITALS, word):
            others += [(start, start + len(word)) for start in find_word(code, word)]
    # What is left of the macros can only be told by its place.
    for start, end in sorted(others):
        if hidden[start] == 0x20:
            continue
        if bracket := arguments(code, end):
            end = closing(code, bracket.end() - 1)
        before = bytes(hidden[max(start - 200, 0) : start]).rstrip()
        after = bytes(hidden[end : end + 200])
        starts_statement = before[-1:] in b";{}" or (before[-1:] == b":" != before[-2:-1])
        alone = starts_statement and re.match(rb"[ \t]*[\r\n]\s*(?:[\w}]|$)", after)
        if bracket:
            if alone:
                hidden[end] = 0x3B
        elif (
            alone
            or before.endswith(b'"')
            or re.match(rb'\s+(?:"|(?:%s)\b)' % _STARTS_DECLARATION, after)
            or (before.endswith((b"class", b"struct")) and re.match(rb"\s+(?!final)\w", after))
        ):
            hidden[start:end] = b" " * (end - start)
    return bytes(hidden)


def _is_attribute(name: str, macros: MacroIndex, within: tuple[str, ...]) -> bool:
    """Whether every definition of a macro holds only specifiers and attributes."""
    definitions = [site.definition for site in macros.sites(name) if site.definition]
    if name in (*within, *_KEYWORDS) or len(within) > 8 or not definitions:
        return False
    if all(definition.parameters is not None and not definition.body for definition in definitions):
        return False
    for definition in definitions:
        depth = 0
        for word in definition.body:
            depth += (word in "([") - (word in ")]")
            if depth or word in ")]" or word in _ATTRIBUTES or re.fullmatch(_SPECIFIER, word):
                continue
            if not _is_attribute(word, macros, (*within, name)):
                return False
        if definition.body[:1] == ("(",):
            return False
    return True
