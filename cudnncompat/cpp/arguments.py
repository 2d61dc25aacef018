"""What the macros around some code do with it: compile it, drop it, quote it or paste it.

    #define CHECK(call) Report(call, #call)
    CHECK(Run());    // `Run` is EVALUATED | STRINGIFIED

Every definition of a macro in the project counts, so an answer holds for all builds. Nothing is
parsed: a call is followed from body to body as tokens.
"""

import re
from collections.abc import Iterator
from enum import Flag, auto
from functools import reduce
from operator import or_
from typing import NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.cpp.source_text import body_start, directive_at, word_before
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition, arguments_of
from cudnncompat.preprocessor.tokens import Words, is_name, texts
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.macro_index import MacroIndex

# Stand-in tokens: the code in question, any other code, and a macro that we cannot see.
_MARK, _OTHER, _UNSEEN = "@", "0", "$UNSEEN"
_LOOK_BACK = 40_000
_MAX_DEPTH = 24
_MAX_ARGUMENTS = 256
# A masked literal is a run of quotes, which would not tokenise.
_AS_CODE = bytes.maketrans(b'"\\@', b"0  ")
_PUNCTUATION = re.compile(rb"[(),]")
_NO_PARENTHESES = bytes(byte for byte in range(256) if byte not in b"()")


class Fate(Flag):
    """All that may happen to some code, in one build or another."""

    # The compiler reads it as it is written.
    EVALUATED = auto()
    # In some build no copy of it is evaluated.
    DROPPED = auto()
    STRINGIFIED = auto()
    PASTED = auto()
    # A macro puts it after `.`, `->` or `SCOPE::`, where it names something else.
    QUALIFIED = auto()
    # A macro that we cannot follow gets it, and may do any of these. It also counts as evaluated.
    UNKNOWN = auto()

    @property
    def may_be_compiled(self) -> bool:
        """Whether a finding about the code can be true."""
        return Fate.EVALUATED in self

    @property
    def is_always_compiled(self) -> bool:
        """Whether the code proves anything about every build."""
        return not self & (Fate.DROPPED | Fate.UNKNOWN)

    @property
    def can_be_respelled(self) -> bool:
        """Whether code of the same meaning can take its place."""
        return not self & (Fate.STRINGIFIED | Fate.PASTED | Fate.QUALIFIED | Fate.UNKNOWN)


class Call(NamedTuple):
    """An open parenthesis: the name before it, which argument we are in, and its offset."""

    name: str
    argument: int
    opening: int


def looks_like_macro(name: str) -> bool:
    """Whether a name is a macro's by convention: capitals, or an assertion in lower case."""
    return (len(name) > 2 and name.isupper()) or (
        name.endswith("assert") and name not in ("static_assert", "_Static_assert")
    )


def enclosing_calls(tree: Tree, offset: int) -> Iterator[Call]:
    """The parentheses around an offset in code or in a macro's body, from the innermost."""
    code, start, _ = _surroundings(tree, offset)
    return calls_around(code, start, offset)


def argument_count(tree: Tree, offset: int) -> int | None:
    """How many arguments a macro would see in the parentheses after an offset, if any follow."""
    code, _, last = _surroundings(tree, offset)
    opening = code.find(b"(", offset, last)
    if opening < 0 or code[offset:opening].strip(b" \t\r\n\\"):
        return None
    return next(calls_around(code, opening, syntax.closing(code, opening) - 1)).argument + 1


def has_directive_in_call(tree: Tree) -> bool:
    """Whether some directive stands between parentheses."""
    depth = done = 0
    for directive in tree.directives:
        between = tree.code[done : directive.start]
        depth += between.count(b"(") - between.count(b")")
        done = directive.end
        if depth > 0:
            return True
    return False


def calls_around(code: bytes, start: int, offset: int) -> Iterator[Call]:
    """The parentheses of masked code that open after `start` and are still open at an offset."""
    depth = commas = 0
    unpaired = code[start:offset].translate(None, _NO_PARENTHESES)
    for _ in range(_MAX_DEPTH):
        unpaired = unpaired.replace(b"()", b"")
    # At most this many are open, so the slow walk backwards can stop after them.
    left = unpaired.count(b"(")
    for mark in _PUNCTUATION.finditer(code[start:offset][::-1]) if left else ():
        if mark[0] == b",":
            commas += not depth
        elif mark[0] == b")":
            depth += 1
        elif depth:
            depth -= 1
        else:
            opening = offset - mark.end()
            yield Call(word_before(code, opening).decode(), commas, opening)
            commas, left = 0, left - 1
            if not left:
                return


def fate_of(tree: Tree, start: int, end: int, macros: MacroIndex) -> Fate:
    """What becomes of the tokens from `start` to `end`, which may be in a macro's body."""
    code, first, last = _surroundings(tree, start)
    parameters: Words = ()
    lead: Words = ()
    if (define := directive_at(tree, start)) and define.name == "define":
        parameters = Definition.of(define, tree.data).parameters or ()
    elif not define:
        calls = [call for call in enclosing_calls(tree, start) if _is_macro(macros, call.name)]
        if not calls:
            return Fate.EVALUATED
        lead, first = (calls[-1].name,), calls[-1].opening
        last = min(syntax.closing(code, first), end + _LOOK_BACK)
    before, after = (texts(code[a:b].translate(_AS_CODE)) for a, b in ((first, start), (end, last)))
    # What a macro is given for a parameter may be another macro, as in an X-macro's list.
    words = tuple(_UNSEEN if w in parameters else w for w in (*lead, *before, _MARK, *after))
    return _fate_in(macros, words, len(lead) + len(before), 0)


def _surroundings(tree: Tree, offset: int) -> tuple[bytes, int, int]:
    """Masked text, and the part of it in which the calls around an offset must lie."""
    if directive := directive_at(tree, offset):
        start = body_start(tree, directive) if directive.name == "define" else directive.body
        return tree.without_text, min(start, offset), directive.body_end
    start = max(offset - _LOOK_BACK, 0)
    # A brace alone in the first column ends a function, and so any call.
    ends = (tree.code.rfind(brace, start, offset) for brace in (b"\n}\n", b"\n}\r"))
    return tree.code, max(start, *ends), len(tree.code)


def _is_macro(macros: MacroIndex, name: str) -> bool:
    return name in macros or looks_like_macro(name)


def _fate_in(macros: MacroIndex, words: Words, index: int, depth: int) -> Fate:
    """The fate of one of some tokens, from the operators beside it and the calls around it."""
    before = "".join(words[max(index - 2, 0) : index])
    fate = Fate.EVALUATED
    if words[index + 1 : index + 2] == ("##",) or (before.endswith("##") and before != ",##"):
        fate = Fate.PASTED | Fate.DROPPED
    elif depth and (before.endswith((".", "->")) or _follows_scope(words, index)):
        fate = Fate.QUALIFIED | Fate.DROPPED
    for opening in _openings(words, index):
        callee = _callee(macros, words, opening)
        if _is_macro(macros, callee):
            outer = _fate_in_call(macros, callee, _shapes(macros, words, opening, index), depth)
            fate = fate | (outer & ~Fate.EVALUATED) if outer.may_be_compiled else outer
    return fate


def _follows_scope(words: Words, index: int) -> bool:
    scope = words[index - 3] if index > 2 and words[index - 2 : index] == (":", ":") else "("
    return scope != "return" and (is_name(scope) or scope in (">", _OTHER))


def _openings(words: Words, index: int) -> Iterator[int]:
    """The parentheses that are open at a token, from the innermost."""
    depth = 0
    for at in range(index - 1, -1, -1):
        depth += (words[at] == ")") - (words[at] == "(")
        if depth < 0:
            depth = 0
            yield at


def _callee(macros: MacroIndex, words: Words, opening: int) -> str:
    """The name before a parenthesis. One that `##` or another macro makes may be a macro's."""
    name = words[opening - 1] if opening else ""
    if name == ")":
        maker = next(_openings(words, opening - 1), 0)
        return _UNSEEN if maker and _is_macro(macros, words[maker - 1]) else ""
    if opening > 2 and words[opening - 2] == "##":
        stem = (words[opening - 3] + name).replace(_UNSEEN, "").replace(_OTHER, "")
        return "" if stem != stem.upper() else _UNSEEN
    return name


def _shapes(macros: MacroIndex, words: Words, opening: int, index: int) -> tuple[Words, ...]:
    """A call's arguments, each cut down to what matters: the mark, or the name of a macro."""
    shapes, start = [], opening + 1
    # A call that is never closed gets its parentheses, so that the mark is in an argument.
    for argument in arguments_of(words + (")",) * words.count("("), opening)[0]:
        end = start + len(argument)
        if start <= index < end:
            shapes.append((*[_OTHER] * (start < index), _MARK, *[_OTHER] * (index < end - 1)))
        else:
            is_macro = len(argument) == 1 and _is_macro(macros, argument[0])
            shapes.append(argument if is_macro else (_OTHER,))
        start = end + 1
    return tuple(shapes)


@memoized
def _fate_in_call(macros: MacroIndex, name: str, shapes: tuple[Words, ...], depth: int) -> Fate:
    """The fate of the mark in a macro's arguments, over the definitions that fit the call."""
    definitions = {site.definition for site in macros.sites(name) if site.definition}
    is_unseen = not definitions and looks_like_macro(name)
    if is_unseen or depth > _MAX_DEPTH or len(shapes) > _MAX_ARGUMENTS:
        return Fate.EVALUATED | Fate.UNKNOWN
    bodies = [body for macro in definitions if (body := _expanded(macro, shapes)) is not None]
    if not bodies:
        return Fate.EVALUATED | Fate.UNKNOWN if definitions else Fate.EVALUATED
    return reduce(or_, (_fate_in_body(macros, body, depth + 1) for body in bodies))


def _fate_in_body(macros: MacroIndex, body: Words, depth: int) -> Fate:
    """One copy that is always evaluated keeps the mark from being dropped."""
    copies = [
        Fate.STRINGIFIED | Fate.DROPPED if word != _MARK else _fate_in(macros, body, index, depth)
        for index, word in enumerate(body)
        if word in (_MARK, "#" + _MARK)
    ]
    fate = reduce(or_, copies, Fate.DROPPED)
    return fate if all(Fate.DROPPED in copy for copy in copies) else fate & ~Fate.DROPPED


def _expanded(macro: Definition, shapes: tuple[Words, ...]) -> Words | None:
    """A call after one step of expansion; None if the definition takes other arguments."""

    def listed(arguments: tuple[Words, ...]) -> Words:
        return tuple(word for argument in arguments for word in (",", *argument))[1:]

    # A macro does not expand inside itself.
    body = tuple(_OTHER if word == macro.name else word for word in macro.body)
    if macro.parameters is None:
        return (*body, "(", *listed(shapes), ")")
    named = [name for name in macro.parameters if name not in ("...", macro.variadic)]
    if len(shapes) < len(named) or (len(shapes) > len(named) and not macro.variadic):
        return None
    values = {
        **dict(zip(named, shapes, strict=False)),
        macro.variadic: listed(shapes[len(named) :]),
    }
    words: list[str] = []
    for word in body:
        if word in values and words[-1:] == ["#"]:
            words[-1] = "#" + _MARK if _MARK in values[word] else _OTHER
        elif word == "__VA_OPT__":
            words.append(_OTHER)
        else:
            words += values.get(word, (word,))
    return tuple(words)
