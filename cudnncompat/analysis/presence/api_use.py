"""Uses of a library's API, which show that code cannot be built without it."""

import re
from functools import cache

from cudnncompat.cpp.arguments import fate_of
from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import api_table
from cudnncompat.packs.pack import Pack, matches, stem
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel

# What makes a name a member, or one of the project's own namespaces.
_QUALIFIED = re.compile(rb"(?:[\w.>$]|\w::)\Z")
_WITH_ARGUMENTS = re.compile(rb"\s*\(\s*[^\s)]")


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
            is_known = not pack.api_table or name in _table_names(pack)
            if is_known and fate_of(tree, at, match.end(), header.project.macros).is_always_compiled:
                return at, name
    return None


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
