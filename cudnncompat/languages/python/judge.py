"""Judges an edit of a Python file with libcst, whose scope analysis shares nothing with ours."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import libcst
from libcst import metadata

from cudnncompat.languages.cython.view import as_python
from cudnncompat.languages.python.modules import is_importable, is_private
from cudnncompat.project.paths import file_name, is_cython

# A scope, as the names of the functions and classes that lead to it. An edit leaves these alone.
Place = tuple[str, ...]


class _Scopes(NamedTuple):
    """What the names of a text mean.

    `uses` counts the reads of a name in a scope, by the scopes and names that bind it there.
    """

    uses: Counter[tuple[Place, str, frozenset[tuple[Place, str]]]]
    public: frozenset[str]


def objection(path: str, before: bytes, after: bytes) -> str:
    """Return why an edit must be withdrawn, or an empty string if nothing speaks against it."""
    old, new = _scopes(path, before), _scopes(path, after)
    if not old:
        return "libcst cannot parse the file, so the edit could not be checked"
    if not new or (not is_cython(path) and not _compiles(after) and _compiles(before)):
        return "the file would not compile after it"
    lost = {name for _, name, _ in old.uses - new.uses}
    for _, name, bindings in sorted(new.uses - old.uses, key=lambda use: use[:2]):
        # An edit may bring in a use of a standard module, as in a test of `os.name`.
        is_added = name in sys.stdlib_module_names and name not in lost and bindings == {((), name)}
        if name not in ("True", "False") and not is_added:
            return f"'{name}' would " + ("mean something else" if bindings else "be undefined")
    for name in sorted(old.public - new.public) if is_importable(path) else ():
        return f"the public name '{name}' would vanish"
    return ""


def _compiles(data: bytes) -> bool:
    """Python refuses some texts that parse, such as a `nonlocal` without its variable."""
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(data, "<source>", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, MemoryError, RecursionError):
            return False
    return True


@lru_cache(maxsize=64)
def _scopes(path: str, data: bytes) -> _Scopes | None:
    text = as_python(data).data if is_cython(path) else data
    try:
        # A byte that is not UTF-8 is in a string, a comment or a name, so any letter will do.
        module = libcst.parse_module(text.decode(errors="replace").replace("\ufffd", "_"))
        wrapper = libcst.MetadataWrapper(module, unsafe_skip_copy=True)
        scopes = set(filter(None, wrapper.resolve(metadata.ScopeProvider).values()))
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, RecursionError):
        return None
    uses = Counter(
        (_place(scope), _root(use.node), _bindings(use))
        for scope in scopes
        for use in scope.accesses
    )
    is_package = file_name(path).startswith("__init__.")
    return _Scopes(uses, frozenset(name for one in scopes for name in _public(one, is_package)))


def _bindings(use: metadata.Access) -> frozenset[tuple[Place, str]]:
    return frozenset((_place(binding.scope), binding.name) for binding in use.referents)


def _place(scope: metadata.Scope) -> Place:
    if isinstance(scope, metadata.BuiltinScope):
        return ("<builtins>",)
    if isinstance(scope, metadata.GlobalScope):
        return ()
    is_named = isinstance(scope, metadata.ClassScope | metadata.FunctionScope)
    return *_place(scope.parent), (is_named and getattr(scope, "name", None)) or "<anonymous>"


def _root(node: libcst.CSTNode) -> str:
    """The first name of `a.b.c`, or the text of an annotation in quotes."""
    while isinstance(node, libcst.Attribute):
        node = node.value
    return str(getattr(node, "value", ""))


def _public(scope: metadata.Scope, is_package: bool) -> Iterator[str]:
    """The names that a module or a public class offers. An import is one only if it is exported."""
    outer = scope
    while isinstance(outer, metadata.ClassScope):
        outer = outer.parent
    for binding in scope.assignments if isinstance(outer, metadata.GlobalScope) else ():
        path = (*_place(scope), binding.name)
        is_import = isinstance(binding, metadata.ImportAssignment)
        if not any(map(is_private, path)) and (is_package or not is_import):
            yield ".".join(path)
