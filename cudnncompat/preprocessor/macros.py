"""Macro definitions, and their expansion inside a condition."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.errors import LimitError, SourceError
from cudnncompat.preprocessor.expression import MAX_DEPTH, parse
from cudnncompat.preprocessor.tokens import Words, is_name, words
from cudnncompat.preprocessor.tree import Directive

MAX_EXPANSION = 20_000


class Definition(NamedTuple):
    """One `#define`. `parameters` is None for an object-like macro.

    `variadic` is the name by which the body gets the arguments for `...`, if it takes any.
    """

    name: str
    parameters: Words | None
    body: Words
    variadic: str = ""

    @classmethod
    def read(cls, name: str, rest: str) -> "Definition":
        """From the text that follows the name."""
        return cls._split(name, words(rest), rest.startswith("("))

    @classmethod
    def of(cls, directive: Directive, data: bytes) -> "Definition":
        tokens = directive.tokens
        called = len(tokens) > 1 and tokens[1].text == "("
        gap = data[tokens[0].end : tokens[1].start] if called else b" "
        joined = not gap.replace(b"\r", b"\n").replace(b"\\\n", b"").strip(b"\n")
        return cls._split(directive.subject, directive.condition[1:], joined)

    @classmethod
    def _split(cls, name: str, rest: Words, function_like: bool) -> "Definition":
        if not function_like or ")" not in rest:
            return cls(name, None, rest)
        close = rest.index(")")
        parameters = tuple(word for word in rest[1:close] if word != ",")
        variadic = ""
        if rest[close - 1] == "...":
            variadic = rest[close - 2] if is_name(rest[close - 2]) else "__VA_ARGS__"
        return cls(name, parameters, rest[close + 1 :], variadic)

    @property
    def is_operand(self) -> bool:
        """Whether no operator beside a use can take the body apart."""
        if self.parameters is not None:
            return False
        try:
            node = parse(self.body) if len(self.body) > 1 else None
        except SourceError:
            return False
        while node and len(node.args) == 1 and node.op != "()":
            node = node.args[0]
        return not node or node.op == "()" or not node.args


Lookup = Callable[[str], Definition | None]
# A token, with the macros that it came from and that therefore cannot expand it again.
_Painted = tuple[str, frozenset[str]]


def expand(tokens: Words, lookup: Lookup) -> Words:
    """Replace the macros that `lookup` knows, as tokens, the way a preprocessor does."""
    painted = _Expansion(lookup).run([(text, frozenset()) for text in tokens], 0)
    return tuple([text for text, _ in painted])


def arguments_of(tokens: Words, opening: int) -> tuple[list[Words], int]:
    """The arguments in the parentheses that open at an index, and the index after them."""
    if tokens[opening : opening + 1] != ("(",):
        return [], opening
    edges, depth = [opening], 0
    for index in range(opening, len(tokens)):
        depth += (tokens[index] == "(") - (tokens[index] == ")")
        if not depth or (tokens[index] == "," and depth == 1):
            edges.append(index)
        if not depth:
            break
    return [tokens[start + 1 : end] for start, end in pairwise(edges)], edges[-1] + 1


class _Expansion:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.work = 0

    def spend(self, tokens: int, depth: int) -> None:
        self.work += tokens
        if self.work > MAX_EXPANSION or depth > MAX_DEPTH:
            raise LimitError(f"macro expansion passes the limit of {MAX_EXPANSION:,} tokens")

    def run(self, tokens: list[_Painted], depth: int) -> list[_Painted]:
        done: list[_Painted] = []
        pending = tokens[::-1]
        while pending:
            text, hidden = token = pending.pop()
            if text == "defined":
                done.append(token)
                for _ in range(2 if pending and pending[-1][0] == "(" else 1):
                    done += [pending.pop()] if pending else []
                continue
            macro = self.lookup(text) if is_name(text) and text not in hidden else None
            called = bool(pending) and pending[-1][0] == "("
            if not macro or (macro.parameters is not None and not called):
                done.append(token)
                continue
            arguments = {} if macro.parameters is None else _arguments(macro, pending)
            body = self.substitute(macro, arguments, depth)
            self.spend(len(body) + 1, max(depth, len(hidden)))
            hidden |= {text}
            pending += [(word, paint | hidden) for word, paint in reversed(body)]
        return done

    def substitute(
        self, macro: Definition, arguments: dict[str, list[_Painted]], depth: int
    ) -> list[_Painted]:
        body: list[_Painted] = []
        left_is_empty = True
        for index, text in enumerate(macro.body):
            if text == "##":
                continue
            pasted = index > 0 and macro.body[index - 1] == "##"
            piece = arguments.get(text, [(text, frozenset())])
            if text in arguments:
                self.spend(len(piece), depth)
                if not pasted and macro.body[index + 1 : index + 2] != ("##",):
                    piece = self.run(piece, depth + 1)
            if pasted and piece and not left_is_empty and body[-1][0] != ",":
                body[-1] = (body[-1][0] + piece[0][0], frozenset())
                body += piece[1:]
            else:
                body += piece
            left_is_empty = not piece and (left_is_empty or not pasted)
        return body


def _arguments(macro: Definition, pending: list[_Painted]) -> dict[str, list[_Painted]]:
    variadic = macro.variadic
    names = [name for name in macro.parameters or () if name not in ("...", variadic)]
    if variadic:
        names.append(variadic)
    pending.pop()
    values: list[list[_Painted]] = [[]]
    depth = 0
    while pending:
        token = pending.pop()
        depth += (token[0] == "(") - (token[0] == ")")
        if depth < 0:
            if variadic and len(values) == len(names) - 1:
                values.append([])
            if len(values) != len(names) and (names or values != [[]]):
                raise SourceError(f"{macro.name} takes {len(names)} arguments, not {len(values)}")
            return dict(zip(names, values, strict=False))
        if token[0] == "," and not depth and not (variadic and len(values) == len(names)):
            values.append([])
        else:
            values[-1].append(token)
    raise SourceError(f"the call of {macro.name} is never closed")
