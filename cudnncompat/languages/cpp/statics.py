"""The functions and variables at file scope that only one file can use."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.cpp.macro_effects import may_paste, pasted_pieces
from cudnncompat.languages.cpp.region import Regions, statement_start
from cudnncompat.languages.cpp.value_types import has_destructor, is_trivial
from cudnncompat.languages.cpp.variables import plain_type
from cudnncompat.memo import memoized
from cudnncompat.project.paths import is_unit
from cudnncompat.reach.file_model import FileModel
from cudnncompat.rewrite.layout import Span
from cudnncompat.text import find_word

# Templates call these on their arguments, so a use need not be in the project.
_CUSTOMIZATION_POINTS = re.compile(r"swap|begin|end|get|hash_value|PrintTo|(?:to|from)_json")
_KEEPS_IT = re.compile(rb"(?i)attribute|declspec|unused|\[\[|\bextern\b")
# What stands before the name: perhaps a template's parameters, then specifiers and a type.
_HEAD = re.compile(
    rb"(?:template\s*<[^;{}]*>\s*)?(?!(?:using|typedef|class|struct|enum|namespace)\b)"
    rb"([\w:\s*&]+(?:<[^;{}()=]*>[\w:\s*&]*)?)(?<=[\s*&])"
)
_DEFINITION = re.compile(rb"\w+\s*\([^;{}]*\{")
_SCOPE = re.compile(rb'\bnamespace\s*([\w:]*)\s*\Z|\bextern\s*("\s*")\s*\Z')
_EFFECT = re.compile(rb"\w\s*\(|\bnew\b|\+\+|--|(?<![<>=!])=(?!=)|\[.*\].*\{")


class Private(NamedTuple):
    """`spans` has its definition and any prototypes, and `uses` each other place that names it."""

    kind: str
    at: int
    spans: list[Span]
    uses: list[int]
    is_removable: bool
    is_overloaded: bool = False
    # Whether something out of sight may use it too.
    is_in_doubt: bool = False


@memoized
def private(file: Regions, file_model: FileModel, name: str) -> Private | None:
    """A static function or variable, a constant, or a member of an unnamed namespace."""
    word, path = name.encode("latin-1"), file_model.path
    if word not in _declared_words(file) or _CUSTOMIZATION_POINTS.fullmatch(name):
        return None
    code = file.tree.without_text
    places = [at for at in find_word(code, word) if not code.endswith((b".", b"->"), 0, at)]
    outside = (at for at in places if not file.body_at(at))
    found = list(
        filter(None, (_declaration(file, at, word, path.endswith(".c")) for at in outside))
    )
    if not found:
        return None
    kind, at = found[0][:2]
    spans = [span for declaration in found for span in declaration.spans]
    # A header's constants and inline functions are there for others.
    if not is_unit(path) and (kind != "function" or b"inline" in file.flat[spans[0][0] : at]):
        return None
    uses = [at for at in places if not any(start <= at < end for start, end in spans)]
    # Without a definition, what looks like a prototype may be `static Registrar r(x);`.
    is_defined = kind != "function" or any(file.body_at(end - 1) for _, end in spans)
    is_removable = is_unit(path) and is_defined and all(one.is_removable for one in found)
    heads = [
        file.tree.arm_at(at)
        for at in places
        if not file.body_at(at) and _DEFINITION.match(code, at)
    ]
    is_in_doubt = _is_named_elsewhere(file_model, file, name, spans)
    is_overloaded = len(heads) > len(set(heads))
    return Private(
        kind, at, spans, uses, is_removable and not is_in_doubt, is_overloaded, is_in_doubt
    )


def _gaps(file: Regions) -> Iterator[Span]:
    """The code outside all function bodies."""
    edges = [0, *(at for body in file.bodies for at in body), len(file.flat)]
    return zip(edges[::2], edges[1::2], strict=True)


@memoized
def _declared_words(file: Regions) -> set[bytes]:
    return syntax.words(b" ".join(file.flat[start:end] for start, end in _gaps(file)))


def _declaration(file: Regions, at: int, word: bytes, is_c: bool) -> Private | None:
    flat = file.flat
    start = at - len(flat[statement_start(flat, at) : at].lstrip())
    head = _HEAD.fullmatch(flat, start, at)
    # A `_Pragma` or a macro's call needs no semicolon, and so may stand before the head.
    follows_call = not head and flat.count(b"(", start, at) == flat.count(b")", start, at) > 0
    if follows_call:
        head = _HEAD.fullmatch(flat, at - len(flat[flat.rfind(b")", 0, at) + 1 : at].lstrip()), at)
    after = re.compile(rb"\s*(?:\[[^\]]*\]\s*)*([(={;])").match(flat, at + len(word))
    if not head or not after or (scopes := _scopes_at(file, at)) is None:
        return None
    specifiers = head[1].decode("latin-1").split()
    is_private = "static" in specifiers or b"" in scopes
    if after[1] == b"(":
        close = syntax.closing(flat, after.end() - 1)
        if not (
            tail := re.compile(rb"\s*(?:noexcept\s*)?(?:->[^;{}()]*)?([;{])").match(flat, close)
        ):
            return None
        kind, opening = "function", tail.end()
        end = syntax.closing(flat, opening - 1) if tail[1] == b"{" else opening
        is_plain = True
    else:
        kind, opening, end = "variable", after.end(), flat.find(b";", at) + 1
        type = plain_type(" ".join(specifiers))
        is_constant = (
            not {"const", "constexpr"}.isdisjoint(specifiers) and "*" not in type and not is_c
        )
        is_private = is_private or is_constant
        is_listed = b"," in re.sub(rb"(?s)\{.*\}", b"", flat[opening - 1 : end])
        is_plain = is_trivial(type) and not is_listed and not _EFFECT.search(flat, opening, end)
        if not is_plain and (is_constant or has_destructor(type)):
            return None
    if not is_private or not end or _KEEPS_IT.search(file.tree.code, start, opening):
        return None
    # A macro in the head may be an attribute, or something that stands by itself.
    has_macro = follows_call or any(
        looks_like_macro(word) or word in file.macros for word in specifiers
    )
    return Private(
        kind, at, [(start, end)], [], is_plain and not has_macro and _is_whole(file, start, end)
    )


def _scopes_at(file: Regions, at: int) -> list[bytes] | None:
    """The names of the namespaces around an offset; None inside any other braces."""
    names = [name for start, end, name in _scopes(file) if start < at < end]
    return None if None in names else [name for name in names if name is not None]


@memoized
def _scopes(file: Regions) -> list[tuple[int, int, bytes | None]]:
    """Each pair of braces outside the functions, with its name if it is a namespace's."""
    flat, opened, found = file.flat, [], []
    for start, end in _gaps(file):
        for brace in re.compile(rb"[{}]").finditer(flat, start, end):
            at = brace.start()
            if brace[0] == b"{":
                scope = _SCOPE.search(flat, statement_start(flat, at), at)
                opened.append((at, scope and (scope[2] or scope[1])))
            elif opened:
                found.append((opened[-1][0], at, opened.pop()[1]))
    return found + [(at, len(flat), name) for at, name in opened]


def _is_whole(file: Regions, start: int, end: int) -> bool:
    """Whether the only directives in a span are whole conditionals, and pragmas for its loops."""
    tree = file.tree
    inside = [directive for directive in tree.directives if start < directive.start < end]
    return (
        tree.arm_at(start) is tree.arm_at(end - 1)
        and tree.code[start:end].count(b"{") == tree.code[start:end].count(b"}")
        and all(map(syntax.is_local, inside))
    )


def _is_named_elsewhere(file_model: FileModel, file: Regions, name: str, own: list[Span]) -> bool:
    """In a string, in a file that is compiled with this one, or by pasting."""
    project, path, word = file_model.model.project, file_model.path, name.encode("latin-1")
    strings = find_word(file.tree.data, b'"%s"' % word)
    if any(not any(start <= at < end for start, end in own) for at in strings):
        return True
    for other in project.graph.brought_in(project.graph.ancestors(path)) - {path}:
        if word in project.data(other):
            tree = project.readable_tree(other)
            if not tree or [*find_word(tree.without_text, word)]:
                return True
    return may_paste(_pieces(file), name)


@memoized
def _pieces(file: Regions) -> set[str]:
    return pasted_pieces(file.macros, file.tree.without_text)
