"""Uses of a library's API, which show that code cannot be built without it."""

import re
from functools import cache

from cudnncompat.cpp.arguments import fate_of, looks_like_macro
from cudnncompat.cpp.source_text import (
    before,
    is_declared_at,
    is_member,
    next_byte,
    with_macros,
    word_before,
)
from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import api_table
from cudnncompat.packs.pack import Pack, matches, stem
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.text import find_word


@cache
def _table_names(pack: Pack) -> frozenset[str]:
    last = (rows[-1] for rows in api_table(pack).rows.values())
    return frozenset(r.name for r in last if r.kind in ("function", "type") and r.traits != "tag")


def first_use(header: VersionHeader, tree: Tree, arm: Arm | None) -> tuple[int, str] | None:
    """The offset and name of the first use that every build of a branch has to compile."""
    patterns, pack, code = header.family.api, header.library.pack, tree.code
    first_template = code.find(b"template") % (len(code) + 1)
    for start, end in tree.own_spans(arm):
        for match in _names_like(patterns).finditer(code, start, end):
            name, at = match[0].decode(), match.start()
            if is_member(code, at) or not matches(name, patterns):
                continue
            # In a template, a call is looked up only if it is instantiated.
            if at > first_template and _is_called_with_arguments(code, match.end()):
                continue
            is_known = not pack.api_table or name in _table_names(pack)
            if is_known and fate_of(tree, *match.span(), header.project.macros).is_always_compiled:
                return at, name
    return None


@cache
def _names_like(patterns: tuple[str, ...]) -> re.Pattern[bytes]:
    starts = "|".join(re.escape(stem(pattern)) for pattern in patterns)
    return re.compile(rb"(?<![\w$])(?:%s)\w*" % starts.encode())


def _is_called_with_arguments(code: bytes, end: int) -> bool:
    return next_byte(code, end) == b"(" and next_byte(code, code.index(b"(", end) + 1) != b")"


@memoized
def is_declared_by_project(model: ProjectModel, header: VersionHeader, name: str) -> bool:
    """Whether the project declares a name itself, so that code can use it without the header."""
    project = model.project
    if name in project.macros or name in project.template_macros:
        return True
    for path in (*project.outlines, *project.templates):
        # The raw text rules out most files, which saves lexing them.
        if _may_declare(project.data(path), name) and not header.is_vendored(path):
            tree = project.readable_tree(path)
            if not tree or _may_declare(with_macros(tree), name):
                return True
    return False


def _may_declare(code: bytes, name: str) -> bool:
    """A macro that gets the name as a whole argument may declare it, as in a list to load."""
    for start in find_word(code, name):
        end, lead = start + len(name), before(code, start)
        if is_declared_at(code, start, end):
            return True
        if lead.endswith((b"(", b",")) and next_byte(code, end) in b",)":
            opening = code.rfind(b"(", 0, start)
            if looks_like_macro(word_before(code, opening).decode()):
                return True
    return False
