"""What the project's macros may do to the code that calls them, beyond what that code shows."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cudnncompat.cpp import syntax
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import is_name
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.project.project import Project
from cudnncompat.text import find_word, words_in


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


@memoized
def is_overridable(project: Project, name: str) -> bool:
    """Whether a file that defines a macro tests it, and so lets a build give another value."""
    return any(name in project.tested(site.path) for site in project.macros.sites(name))


def hides_label(macros: MacroIndex, code: bytes) -> bool:
    """Whether some code calls a macro that has a `case` or a label in it."""
    return any(
        re.search(r"(?:^|[;{}] )(?:case |\w+(?: ## \w+)* :(?! :))", " ".join(definition.body))
        and "switch" not in definition.body
        for definition in definitions(macros, words_in(code))
    )


def hides_statements(macros: MacroIndex, name: str) -> bool:
    """Whether a name is a macro for several statements, or for an `if` without `else`."""
    for _, definition in macros.sites(name):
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


@memoized
def with_pragmas(tree: Tree) -> bytes:
    """Return `tree.without_text` with the text of each `_Pragma`, in which names are code."""
    code = bytearray(tree.without_text)
    for start, end in tree.literals if b"_Pragma" in code else ():
        if code[max(start - 40, 0) : start].rstrip(b"( \t\r\n\\").endswith(b"_Pragma"):
            code[start:end] = tree.data[start:end]
    return bytes(code)


def hidden_names(macros: MacroIndex, code: bytes) -> set[str]:
    """The names that the macros in some code bring with them."""
    return set().union(*(_brought(macros, name) for name in words_in(code) if name in macros))


@memoized
def _brought(macros: MacroIndex, name: str) -> set[str]:
    names: set[str] = set()
    for macro in definitions(macros, [name]):
        # The text of a `_Pragma` is code.
        words = macro.body if "_Pragma" in macro.body else filter(is_name, macro.body)
        names |= words_in(" ".join(words).encode("latin-1")).difference(macro.parameters or ())
    return names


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
