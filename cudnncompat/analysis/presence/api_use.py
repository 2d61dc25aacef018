"""Uses of a library's API, which show that code cannot be built without it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import api_table
from cudnncompat.packs.pack import Pack, matches, stem
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel

_MAX_CALLS = 20
# What makes a name a member, or one of the project's own namespaces.
_QUALIFIED = re.compile(rb"(?:[\w.>$]|\w::)\Z")
_WITH_ARGUMENTS = re.compile(rb"\s*\(\s*[^\s)]")


class _Call(NamedTuple):
    """An open parenthesis: the name before it, the current argument, and the next one out."""

    name: str
    argument: int
    outer: "_Call | None"


@cache
def _table_names(pack: Pack) -> frozenset[str]:
    last = (rows[-1] for rows in api_table(pack).rows.values())
    return frozenset(r.name for r in last if r.kind in ("function", "type") and r.traits != "tag")


def first_use(header: VersionHeader, tree: Tree, arm: Arm | None) -> tuple[int, str] | None:
    """The offset and name of the first use that every build of a branch has to compile."""
    patterns, pack, code = header.family.api, header.library.pack, tree.code
    starts = "|".join(re.escape(stem(pattern)) for pattern in patterns)
    search = re.compile(rb"(?:%s)\w*" % starts.encode()).finditer
    first_template = code.find(b"template") % (len(code) + 1)
    for start, end in tree.own_spans(arm):
        for match in search(code, start, end):
            name, at = match[0].decode(), match.start()
            if _QUALIFIED.search(code, max(at - 3, 0), at) or not matches(name, patterns):
                continue
            # In a template, a call with arguments is looked up only if it is instantiated.
            if at > first_template and _WITH_ARGUMENTS.match(code, match.end()):
                continue
            if not pack.api_table or name in _table_names(pack):
                offsets, calls = _calls_in(tree)
                if _is_kept(header.project.macros, calls[bisect_right(offsets, at)], 0):
                    return at, name
    return None


@memoized
def _calls_in(tree: Tree) -> tuple[list[int], list[_Call | None]]:
    """Where each parenthesis and comma ends, and the call that is open between them."""
    marks = list(re.finditer(rb"(?:\b(\w+)\s*)?\(|[),]", tree.code))
    pairs = (((mark[1] or b"").decode(), chr(mark[0][-1])) for mark in marks)
    return [mark.end() for mark in marks], [None, *_open_calls(pairs)]


def _open_calls(tokens: Iterable[tuple[str, str]]) -> Iterator[_Call | None]:
    """The innermost call after each token, which is given with the one before it."""
    call = None
    for before, token in tokens:
        if token == "(":
            call = _Call(before, 0, call)
        elif call and token in (",", ")"):
            call = call._replace(argument=call.argument + 1) if token == "," else call.outer
        yield call


def _is_kept(macros: MacroIndex, call: _Call | None, depth: int) -> bool:
    """Whether an argument is compiled, rather than dropped by one of the macros around it."""
    while call and depth < _MAX_CALLS:
        depth += 1
        definitions = [site.definition for site in macros.sites(call.name) if site.definition]
        is_outside_macro = not definitions and (call.name.isupper() or "assert" in call.name)
        if is_outside_macro or not all(
            _keeps(macros, d, call.argument, depth) for d in definitions
        ):
            return False
        call = call.outer
    return not call


@memoized
def _keeps(macros: MacroIndex, macro: Definition, argument: int, depth: int) -> bool:
    body = macro.body
    if macro.parameters is None:
        return _is_kept(macros, _Call(body[-1], argument, None) if body else None, depth)
    name = macro.parameters[min(argument, len(macro.parameters) - 1)] if macro.parameters else ""
    befores = ("", *body)
    for index, call in enumerate(_open_calls(zip(befores, body, strict=False))):
        is_text = befores[index] in ("#", "##") or body[index + 1 : index + 2] == ("##",)
        if name == "..." and body[index] == "__VA_ARGS__" and call:
            call = call._replace(argument=call.argument + argument - len(macro.parameters) + 1)
        is_it = body[index] == ("__VA_ARGS__" if name == "..." else name)
        if is_it and not is_text and _is_kept(macros, call, depth):
            return True
    return False


@memoized
def is_declared_by_project(model: ProjectModel, header: VersionHeader, name: str) -> bool:
    """Whether the project declares a name itself, so that code can use it without the header."""
    if name in model.project.macros:
        return True
    word = re.escape(name).encode()
    declaration = re.compile(
        rb"(?:typedef[^;]{0,200}?|\}\s*|\b(?:using|enum|struct|class)\s+)\b%s\b\s*[;={]"
        rb"|\b(?!return\b|else\b|define\b)\w+[ \t*&]+%s\s*[(;=]"
        rb"|\(\s*\*\s*%s\s*\)"
        # As a macro's whole argument, in a list of functions to load.
        rb"|(?m:^)[ \t]*[A-Z_]+\((?:[^()\n]*,)?\s*%s\s*[,)]" % ((word,) * 4)
    )
    for path in model.project.outlines:
        data = model.project.data(path)
        for use in re.finditer(word, data) if not header.is_vendored(path) else ():
            found = declaration.search(data, max(use.start() - 220, 0), use.end() + 20)
            if found and found.start() < use.start() < found.end():
                return True
    return False
