"""Whether code outside a module, or reflection inside it, may use one of the module's globals."""

import ast

from cudnncompat.languages.python import modules
from cudnncompat.languages.python.names import Names, last_name
from cudnncompat.memo import memoized
from cudnncompat.project import mentions
from cudnncompat.project.project import Project

# These give every name of a scope or an object, or run text that may hold one.
_REFLECTIVE = {"globals", "locals", "vars", "dir", "eval", "exec", "getmembers", "__dict__"}
_BY_NAME = {"getattr", "hasattr", "delattr", "attrgetter", "methodcaller"}
# These give a module without an import statement.
_LOADERS = {"modules", "import_module", "__import__", "getmodule"}


def reflects(names: Names) -> bool:
    """Whether a module may reach its own variables other than by their names."""
    builtins = {read.id for read in names.reads.get(None, ())}
    return bool(builtins & _REFLECTIVE) or "__globals__" in names.spelt


def may_be_used(project: Project, names: Names, name: str, is_import: bool) -> bool:
    """Many modules import the same names, so an import counts only as this module's attribute."""
    stem = modules.stem(names.path)
    for path in {mention.path for mention in mentions.of_name(project, name)} - {names.path}:
        if not is_import or _takes_import(project, path, stem, name):
            return True
    for path, data in modules.naming(project, stem) if is_import else ():
        if b"*" in data and path != names.path and _takes_import(project, path, stem, "*"):
            return True
    words = [word.encode() for word in (stem, *name.split("_")) if len(word) > 2 or word == stem]
    for path, data in _reflective(project).items():
        if path == names.path or any(word in data for word in words):
            other = modules.kept(project, path)
            if _may_look_up(other, stem, name, path == names.path) if other else words[0] in data:
                return True
    return False


@memoized
def _reflective(project: Project) -> dict[str, bytes]:
    """The texts that may look something up by its name."""
    words = [word.encode() for word in _BY_NAME | _REFLECTIVE]
    texts = modules.texts(project).items()
    return {path: data for path, data in texts if any(word in data for word in words)}


def _takes_import(project: Project, path: str, stem: str, name: str) -> bool:
    """Whether a file may have `from stem import name`, `stem.name` or the like."""
    data = project.data(path)
    if stem.encode(errors="replace") not in data:
        return False
    other = modules.kept(project, path) if path in modules.texts(project) else None
    if not other:
        return name != "*"
    for node in other.spelt.get(name, ()):
        if isinstance(node, ast.alias) and other.imported(node)[-2:] == (stem, name):
            return True
        owner = other.qualified(node.value) if isinstance(node, ast.Attribute) else None
        if owner and stem in owner[0][-1:]:
            return True
    return name != "*" and any(
        text == name or any(stem + mark + name in text for mark in ".:") for text in _strings(other)
    )


def _may_look_up(other: Names, stem: str, name: str, is_own: bool) -> bool:
    """Whether a file may look a module's global up by a name that it works out."""
    strings = _strings(other)
    is_named = is_own or any(stem in text for text in strings)
    is_loaded = is_named and not _LOADERS.isdisjoint(other.spelt)
    has_module = is_loaded or any(
        other.imported(node)[-1] == stem if isinstance(node, ast.alias) else not is_own
        for node in other.spelt.get(stem, ())
    )
    calls = (other.module.parent[node] for word in _BY_NAME for node in other.spelt.get(word, ()))
    is_built = any(
        isinstance(call, ast.Call)
        and last_name(next(iter(call.args), None)) not in ("self", "cls")
        and not any(isinstance(argument, ast.Constant) for argument in call.args[:2])
        for call in calls
    )
    if not is_built and _REFLECTIVE.isdisjoint(other.spelt):
        return False
    # Such as "_conv_" + mode, or "_conv_{}".format(mode).
    pieces = (p for text in strings for p in text.replace("%s", "{}").split("{}") if len(p) > 2)
    return has_module or any(name.startswith(piece) or name.endswith(piece) for piece in pieces)


def _strings(names: Names) -> list[str]:
    constants = (node for node in names.module.nodes if isinstance(node, ast.Constant))
    return [node.value for node in constants if isinstance(node.value, str)]
