"""Finds the handlers that can catch an error of some code, in its function or in any caller.

A getter raises without its library or a GPU, and programs catch that to choose a fallback. Callers
are found by name alone, which errs towards finding too many.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from cudnncompat.languages.python import modules
from cudnncompat.languages.python.module import Module
from cudnncompat.languages.python.names import FUNCTIONS, Names, last_name
from cudnncompat.memo import memoized
from cudnncompat.project.paths import file_name, parent
from cudnncompat.project.project import Project
from cudnncompat.text import find_word, words_in

_NEVER_FROM_A_GETTER = {"KeyboardInterrupt", "SystemExit", "StopIteration", "GeneratorExit"}
_BAD_ARGUMENT = {"ValueError", "KeyError", "IndexError", "NotImplementedError"}
_NOT_FOUND = {"ImportError", "ModuleNotFoundError"}
_IMPORT = re.compile(
    rb"(?m)^([^#\r\n]*?)\b(?:from[ \t]+([\w.]+)[ \t]+)?c?import\b[ \t]*(\([^)]*|.*)"
)
# Past this many files, an error is taken to be caught.
_MOST_FILES = 40


class _Entry(NamedTuple):
    """How code gets to run: by a call of a name, or by the import of the file with that path.

    `home` is the file whose global the name is. Any file may call a method, except a test's.
    """

    name: str
    is_module: bool = False
    home: str = ""


def is_tried(module: Module, node: ast.AST, ignored: set[str] = _NEVER_FROM_A_GETTER) -> bool:
    """Whether a `try` or a `with` of the same function may catch an error from a node."""
    for child in module.above(node):
        outer = module.parent.get(child)
        if isinstance(outer, FUNCTIONS) and isinstance(child, ast.stmt):
            break
        if isinstance(outer, ast.Try | ast.TryStar | ast.With) and child in outer.body:
            catching = [_catches(handler, ignored) for handler in getattr(outer, "handlers", ())]
            catching += [_swallows(item.context_expr) for item in getattr(outer, "items", ())]
            if any(catching):
                return True
    return False


def _swallows(manager: ast.expr) -> bool:
    """Whether it is `suppress`, or a test's `raises` for more than a bad argument."""
    if not isinstance(manager, ast.Call):
        return False
    name, expected = last_name(manager.func).lower(), set(map(last_name, manager.args[:1]))
    return "suppress" in name or ("raises" in name and not expected & _BAD_ARGUMENT)


def _catches(handler: ast.ExceptHandler, ignored: set[str]) -> bool:
    last = handler.body[-1]
    types = getattr(handler.type, "elts", [handler.type])
    passes_on = isinstance(last, ast.Raise) and not last.exc
    return not passes_on and not ignored.issuperset(map(last_name, types))


def is_caught(project: Project, names: Names, node: ast.AST) -> bool:
    """Whether any code of the project may catch an error from a node."""
    entries = _entries(names, node)
    return is_tried(names.module, node) or any(_is_caught(project, one, False) for one in entries)


def may_run_on_import(project: Project, names: Names, node: ast.AST) -> bool:
    """Whether importing a module, other than a test, may get to a node. In doubt, it may."""
    return any(_is_caught(project, entry, True) for entry in _entries(names, node))


def is_published_answer(names: Names, node: ast.AST) -> bool:
    """Whether a test is all that a package's public function does.

    Its callers are out of sight, and may well catch its error to learn that there is no GPU.
    """
    function = names.scope(node)
    if not isinstance(function, ast.FunctionDef) or modules.is_private(function.name):
        return False
    body = function.body[ast.get_docstring(function) is not None :]
    is_all = isinstance(body[0], ast.Return) and body[0] in names.module.above(node)
    return is_all and len(names.own) > 1 and modules.is_importable(names.path)


def _entries(names: Names, node: ast.AST) -> Iterator[_Entry]:
    scope = names.scope(node)
    while isinstance(scope, ast.Lambda | ast.ClassDef):
        scope = names.scope(scope)
    if not isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef):
        yield _Entry(names.path, True)
        return
    owner = names.scope(scope)
    is_method, is_test = isinstance(owner, ast.ClassDef), modules.is_test(names.path)
    if isinstance(owner, ast.ClassDef) and scope.name[:2] == scope.name[-2:] == "__":
        yield _Entry(owner.name, home=names.path)
    else:
        yield _Entry(scope.name, home="" if is_method and not is_test else names.path)
    for decorator in scope.decorator_list:
        # It gets the function as an argument, and may call it under a handler of its own.
        yield _Entry("@" + last_name(getattr(decorator, "func", decorator)))


@memoized
def _is_caught(project: Project, start: _Entry, or_imported: bool) -> bool:
    """Follows the callers of an entry until one catches, or with `or_imported` is a module."""
    pending, seen = [start], {start}
    parsed: set[str] = set()
    for entry in pending:
        if or_imported and entry.is_module and not modules.is_test(entry.name):
            return True
        users = _users(project, entry)
        parsed.update(path for path, needs_parse in users.items() if needs_parse)
        if len(parsed) > _MOST_FILES:
            return True
        for path, needs_parse in users.items():
            callers: set[_Entry | None] = {_Entry(path, True)}
            if needs_parse:
                callers = _callers(project, path).get(entry._replace(home=""), set())
            if None in callers:
                return True
            pending += [caller for caller in callers if caller and caller not in seen]
            seen.update(filter(None, callers))
    return False


def _users(project: Project, entry: _Entry) -> dict[str, bool]:
    """The files that may use an entry, and whether it takes a parse to tell how."""
    if entry.is_module:
        importers = _importers(project).get(modules.stem(entry.name), {})
        # A package's own modules do not run its `__init__.py`, which has started before them.
        inside = entry.name.removesuffix("__init__.py")
        return {path: parse for path, parse in importers.items() if not path.startswith(inside)}
    text, home = entry.name.replace("@", "def "), entry.home
    # A global is reached through its module, or through a package that has all of that.
    package = [] if modules.is_test(home) else [file_name(parent(home))]
    ways = [way.encode(errors="replace") for way in (modules.stem(home), *package)]
    return {
        path: True
        for path, data in modules.naming(project, text)
        if (not home or path == home or any(way in data for way in ways))
        and any(data[at - 4 : at] != b"def " for at in find_word(data, text))
    }


@memoized
def _importers(project: Project) -> dict[str, dict[str, bool]]:
    """For each word of an import, the files that have it, and whether it may be inside a block."""
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    for path, data in modules.texts(project).items():
        lines = re.findall(rb"(?m)^.*import\b *(?:\([^)]*|.*)", data)
        for before, source, imported in _IMPORT.findall(b"\n".join(lines)):
            for word in words_in(source + b" " + imported):
                found[word][path] = found[word].get(path, False) or bool(before)
    return found


@memoized
def _callers(project: Project, path: str) -> dict[_Entry, set[_Entry | None]]:
    """For each name that a file uses, the entries of the code that does; None if it catches."""
    found: dict[_Entry, set[_Entry | None]] = defaultdict(set)
    names = modules.consult(project, path)
    if not names:
        return found
    module = names.module

    @cache
    def callers(node: ast.AST) -> list[_Entry | None]:
        """All the names of a statement have the same."""
        if not isinstance(node, ast.stmt):
            return callers(module.parent[node])
        return [None] if is_tried(module, node) else [*_entries(names, node)]

    for node in module.nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            found[_Entry(last_name(node))].update(callers(node))
        elif isinstance(node, ast.alias):
            found[_Entry(node.name)].add(_Entry(node.asname or node.name, home=path))
            is_probe = is_tried(module, node, _NEVER_FROM_A_GETTER | _NOT_FOUND)
            for _, imported in modules.imported_by(project, names.imported(node)):
                found[_Entry(imported, True)].update([None] if is_probe else _entries(names, node))
        elif isinstance(node, ast.ExceptHandler) and _catches(node, _NEVER_FROM_A_GETTER):
            for outer in module.above(node):
                if isinstance(outer, ast.FunctionDef):
                    found[_Entry("@" + outer.name)].add(None)
    return found
