"""What the project's macros may do to the code that calls them, beyond what that code shows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from cudnncompat.cpp import syntax
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import is_name
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.text import find_word, words_in


def looks_like_macro(name: str) -> bool:
    return len(name) > 2 and name.isupper()


def definitions(macros: MacroIndex, names: Iterable[str]) -> Iterator[Definition]:
    """Every definition that expanding some names may lead to."""
    pending = [name for name in names if name in macros]
    seen = set(pending)
    for name in pending:
        for _, definition in macros.sites(name):
            if definition:
                yield definition
                new = {word for word in definition.body if word in macros} - seen
                seen |= new
                pending += new


def may_stringify(macros: MacroIndex, name: str) -> bool:
    """Whether a macro may turn an argument into a string, or paste it to another token."""
    return any(
        {one, other} & {"#", "##"} and {one, other} & {*definition.parameters, "__VA_ARGS__"}
        for definition in definitions(macros, [name])
        if definition.parameters is not None
        for one, other in pairwise(definition.body)
        if (one, other) != ("##", "__VA_ARGS__")
    )


def hides_label(macros: MacroIndex, code: bytes) -> bool:
    """Whether some code calls a macro that has a `case` or a label in it."""
    return any(
        re.search(r"(?:^|[;{}] )(?:case |\w+(?: ## \w+)* :(?! :))", " ".join(definition.body))
        and "switch" not in definition.body
        for definition in definitions(macros, words_in(code))
    )


def hides_statements(macros: MacroIndex, code: bytes) -> bool:
    """Whether code starts with a macro that is several statements, or an `if` without `else`."""
    name = re.match(rb"\w*", code)
    for _, definition in macros.sites(name[0].decode() if name else ""):
        words = list(outermost(definition.body)) if definition else []
        follows_a_block = words[:1] == ["}"] and words[1:] not in ([], [";"])
        if ";" in words[:-1] or follows_a_block or words.count("if") > words.count("else"):
            return True
    return False


def hides_operator(macros: MacroIndex, name: str) -> bool:
    """Whether a macro without parentheses has an operator that would regroup `&&` around it."""
    return any(
        definition and not {"||", "?", "or", ","}.isdisjoint(outermost(definition.body))
        for _, definition in macros.sites(name)
    )


def outermost(body: Sequence[str]) -> Iterator[str]:
    """The words that are in no brackets."""
    depth = 0
    for word in body:
        depth += (word in ("(", "{")) - (word in (")", "}"))
        if not depth:
            yield word


def hidden_names(macros: MacroIndex, code: bytes) -> set[str]:
    """The names that the macros in some code bring with them."""
    return set().union(*(_brought(macros, name) for name in words_in(code) if name in macros))


@memoized
def _brought(macros: MacroIndex, name: str) -> set[str]:
    found = definitions(macros, [name])
    return {
        w for macro in found for w in macro.body if is_name(w) and w not in (macro.parameters or ())
    }


def calls_naming(macros: MacroIndex, code: bytes, name: str) -> list[int]:
    """Where some code calls a macro that brings a name with it."""
    callers = (macro for macro in _called(macros, code) if name in _brought(macros, macro))
    return [at for caller in callers for at in find_word(code, caller)]


@memoized
def _called(macros: MacroIndex, code: bytes) -> list[str]:
    return [name for name in words_in(code) if name in macros]


def pasted_pieces(macros: MacroIndex, code: bytes) -> set[str]:
    """The words that `##` may join when some code is expanded."""
    pieces: set[str] = set()
    for name in words_in(code):
        if name in macros and _pastes(macros, name):
            pieces.add(name)
            for at in find_word(code, name):
                if call := re.compile(rb"\w+\s*\(").match(code, at):
                    pieces |= words_in(code[at : syntax.closing(code, call.end() - 1)])
    return pieces.union(*(definition.body for definition in definitions(macros, pieces)))


@memoized
def _pastes(macros: MacroIndex, name: str) -> bool:
    return any("##" in definition.body for definition in definitions(macros, [name]))


def may_paste(pieces: set[str], name: str) -> bool:
    """Whether two or more pieces make up a name."""
    starts = [0]
    for end in range(1, len(name) + 1):
        if any(name[start:end] in pieces and end - start < len(name) for start in starts):
            starts.append(end)
    return starts[-1] == len(name)
