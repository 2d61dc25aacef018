"""Whether an import that nothing reads can go, or may be there for what it does."""

import ast
import sys
from collections.abc import Sequence

from cudnncompat.languages.python import modules
from cudnncompat.languages.python.names import Names, Path, last_name
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import EITHER, Getter
from cudnncompat.project.project import Project

_ACTS_ON_IMPORT = {"antigravity", "readline", "rlcompleter", "site", "this"}
_HARMLESS = (sys.stdlib_module_names - _ACTS_ON_IMPORT) | {"packaging", "pytest"}
# These load native code, which may need the libraries that a framework has loaded.
_LOADERS = {"ctypes", "importlib", "imp", "runpy", "pkgutil", "pickle", "__import__"}
_MOST_FILES = 40


def can_go(project: Project, names: Names, alias: ast.alias, getters: Sequence[Getter]) -> bool:
    """It can if it is of the standard library, of a getter, or of a module that only defines."""
    path = names.imported(alias)
    if _loads_what_is_used(project, names, path):
        return False
    others = [names.imported(other) for other in _aliases(names) if _is_read(names, other)]
    loaded = [names.own, *others]
    if any(getter.gives != EITHER and _leads_to(path, getter) for getter in getters):
        return any(other[0] == path[0] for other in others) or _needs_no_framework(
            project, names, alias
        )
    if not modules.imported_by(project, path) and path[0] not in _HARMLESS:
        # Of another package, only a constant or a class is known not to be a module of its own.
        return not path[-1].islower() and any(other[:-1] == path[:-1] != () for other in loaded)
    return _is_inert(project, path, loaded, set()) or _is_inert(
        project, path, _with_their_imports(project, loaded, names.path), set()
    )


def _loads_what_is_used(project: Project, names: Names, path: Path) -> bool:
    """Whether code may reach a submodule through its package, as in `logging.handlers.Queue`.

    That works only once something has imported the submodule, or a sibling that imports it.
    """
    attributes = (node for node in names.module.nodes if isinstance(node, ast.Attribute))
    for node in attributes if path[1:] else ():
        if isinstance(node.value, ast.Name) and (found := names.qualified(node)):
            is_deeper = isinstance(names.module.parent[node], ast.Attribute)
            is_sibling = is_deeper and found[0][0] == path[0] and path[0] in _HARMLESS
            if is_sibling or found[0] == path[: len(found[0])]:
                return True
        elif node.attr in path[1:]:
            return True
    own = (part for part, _ in modules.imported_by(project, path) if part[1:])
    users = (file for part in own for file, _ in modules.naming(project, ".".join(part[-2:]) + "."))
    return any(file != names.path for file in users)


def _needs_no_framework(project: Project, names: Names, alias: ast.alias) -> bool:
    """Whether a module, and all that it imports anywhere, is seen to load no native code.

    An import above `alias` whose name is not used has had its turn, and does not count.
    """
    framework, top = names.imported(alias)[0], _aliases(names)
    done = {a for a in top if a.lineno < alias.lineno and not _is_read(names, a)}
    files, seen = [names], {names.path}
    for one in files:
        if one.module.is_cython or not _LOADERS.isdisjoint(project.words(one.path)):
            return False
        for node in one.module.nodes:
            if isinstance(node, ast.alias) and node not in done:
                path = one.imported(node)
                own = {file for _, file in modules.imported_by(project, path)}
                parsed = [modules.kept(project, file) for file in sorted(own - seen)]
                seen |= own
                is_known = own or path[0] in _HARMLESS or path[0] == framework
                if not is_known or None in parsed or len(seen) > _MOST_FILES:
                    return False
                files += filter(None, parsed)
    return True


def _is_read(names: Names, alias: ast.alias) -> bool:
    return names.is_read(names.module.tree, alias.asname or alias.name.partition(".")[0])


def _with_their_imports(project: Project, loaded: list[Path], edited: str) -> list[Path]:
    """Some modules, and those that they always import, as far as a few dozen files show."""
    found, seen = list(loaded), {edited}
    for path in found:
        for _, file in modules.imported_by(project, path):
            if file not in seen and len(seen) < _MOST_FILES:
                seen.add(file)
                found += _top_imports(project, file)
    return found


@memoized
def _top_imports(project: Project, file: str) -> list[Path]:
    names = modules.consult(project, file)
    return [names.imported(alias) for alias in _aliases(names)] if names else []


def _aliases(names: Names) -> list[ast.alias]:
    """The imports that are in no block."""
    body = names.module.tree.body
    return [alias for s in body if isinstance(s, ast.Import | ast.ImportFrom) for alias in s.names]


def _leads_to(path: Path, getter: Getter) -> bool:
    """Whether an import is of a module on the way to a getter, or of a neighbour of the last."""
    way = tuple(part.removesuffix("()") for part in getter.path)
    return path == way[: len(path)] or (1 < len(path) - 1 == len(way) - 2 and path[:-1] == way[:-2])


def _is_inert(project: Project, path: Path, loaded: list[Path], seen: set[str]) -> bool:
    files = modules.imported_by(project, path)
    for part, file in files:
        if file in seen or any(other[: len(part)] == part for other in loaded):
            continue
        seen.add(file)
        names = modules.consult(project, file)
        if not names or names.module.is_cython:
            return False
        for node in _run_on_import(names.module.tree):
            if _has_effect(node) or (
                isinstance(node, ast.alias)
                and not _is_inert(project, names.imported(node), loaded, seen)
            ):
                return False
    return bool(files) or path[0] in _HARMLESS or any(o[: len(path)] == path for o in loaded)


def _run_on_import(tree: ast.Module) -> list[ast.AST]:
    nodes: list[ast.AST] = [tree]
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes.append(node.args)
        else:
            nodes += ast.iter_child_nodes(node)
    return nodes


def _has_effect(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    is_registered = is_decorated(node) or bool(isinstance(node, ast.ClassDef) and node.bases)
    return is_registered or isinstance(node, ast.Call | ast.AugAssign | ast.Raise | ast.Assert)


def is_decorated(node: ast.AST) -> bool:
    """Whether a definition has a decorator that may register it. A cache does not."""
    decorators = (getattr(d, "func", d) for d in getattr(node, "decorator_list", ()))
    return any(last_name(decorator) not in ("cache", "lru_cache") for decorator in decorators)
