"""Finds the functions and variables by which a project's Python tells a library's version.

A name is proposed if its words say so, and everything that it is compared with is a release of
that library. That is a guess, so `origins` also traces where its value comes from.
"""

import ast
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.analysis.guards.failures import words_of
from cudnncompat.analysis.mistakes.scales import wrong_scale
from cudnncompat.languages.python import modules, values
from cudnncompat.languages.python.names import Names, last_name
from cudnncompat.languages.python.origins import Step, Tracer
from cudnncompat.languages.python.values import Kind, Parts, Value
from cudnncompat.packs.getters import getters
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.policy import Support
from cudnncompat.packs.version_set import Version, padded
from cudnncompat.preprocessor.expression import Node
from cudnncompat.project.project import Project

# Words that leave a name's meaning as it is, unlike "driver", "minimum" or "target".
_FILLERS = {
    *("get", "check", "query", "detect", "find", "read", "current", "installed", "loaded", "local"),
    *("runtime", "build", "compiled", "system", "bare", "metal", "device", "number", "tuple"),
}
_WRAPPERS = ("int", "float", "tuple", "Version", "parse", "parse_version")


class Proposal(NamedTuple):
    """An entry for the `getters` or `variables` key, with a place that compares it.

    `lost_at` is a path and line that may give it something other than the version.
    """

    key: str
    text: str
    path: str
    line: int
    lost_at: tuple[str, int] | None


class NameComparison(NamedTuple):
    """A comparison with a constant. `name` ends in `()` if it is called, and `read` reads it."""

    name: str
    read: ast.expr
    is_release: bool


def propose(project: Project, support: Support, paths: Sequence[str]) -> Iterator[Proposal]:
    """The names that some of the project's Python files compare."""
    pack = support.pack
    folders = {path[len(project.root) + 1 :].partition("/")[0] for path in paths}
    fillers = _FILLERS | {word for folder in folders for word in _words(folder)[:1]}
    piece = (*_words(pack.title)[1:], "ver")[0]
    tracer = Tracer(project, support)
    found: dict[str, list[tuple[Names, NameComparison]]] = {}
    for path in paths:
        words = project.words(path) if f"_{piece}".encode() in project.data(path).lower() else ()
        is_candidate = any(piece in w.lower() and is_telling(w, pack, fillers) for w in words)
        if is_candidate and (names := modules.kept(project, path)):
            for use in uses(names, pack, fillers):
                found.setdefault(use.name, []).append((names, use))
    for name, compared in sorted(found.items()):
        if all(use.is_release for _, use in compared):
            reads: list[Step] = [(names, use.read) for names, use in compared]
            reads += (read for names in tracer.reading(name) for read in _compared(names, name))
            origin, (names, use) = tracer.trace(reads), compared[0]
            key = "getters" if "(" in name else "variables"
            text = " or ".join((name, *origin.stand_ins))
            yield Proposal(key, text, names.path, use.read.lineno, origin.lost_at)


def _compared(names: Names, variable: str) -> Iterator[Step]:
    """Each read of a variable in an ordering, since the key would cover those too."""
    for node in names.spelt.get(variable, ()):
        if getattr(names.module.parent[node], "func", None) is node:
            continue
        tests = (outer for outer in names.module.above(node) if isinstance(outer, ast.Compare))
        if any(isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for t in tests for op in t.ops):
            yield names, node


def _words(name: str) -> list[str]:
    return words_of(name.lower())


def is_telling(name: str, pack: Pack, fillers: set[str] = _FILLERS) -> bool:
    """Whether a name says that it is a library's version, and no more."""
    words, title = set(_words(name)), set(_words(pack.title))
    library = {pack.name, *(word.lower() for word in pack.mentions.names)}
    version = words & {"version", "ver"}
    is_named = bool(version and words & library) or (len(title) > 1 and title <= words)
    return is_named and words <= fillers | library | title | version


def uses(names: Names, pack: Pack, fillers: set[str] = _FILLERS) -> Iterator[NameComparison]:
    """The comparisons of a telling name with a number, a tuple or a parsed version."""
    for node in names.module.nodes:
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        for pair in pairwise(sides):
            for one, other in (pair, pair[::-1]):
                constant = _constant(names.value(other) or other)
                origin = _origin(names, one, pack, fillers) if constant else None
                if origin and constant:
                    read, item = origin
                    name = last_name(read.func) + "()" if isinstance(read, ast.Call) else ""
                    # A variable may be about any device.
                    if not item and (name or not pack.compact):
                        is_release = _is_release(pack, constant, item == 0)
                        yield NameComparison(name or last_name(read), read, is_release)


def _constant(node: ast.expr) -> Value:
    """None for anything but a constant that may be a version."""
    if isinstance(node, ast.Call) and last_name(node.func) in _WRAPPERS and node.args:
        value = values.convert("Version", values.literal(node.args[0]))
    else:
        value = values.literal(node)
    if isinstance(value, Parts):
        return value if value.items and value.kind is not Kind.TEXT else None
    return value if value and value.value > 1 else None


def _origin(
    names: Names, node: ast.expr, pack: Pack, fillers: set[str]
) -> tuple[ast.expr, int | None] | None:
    """The telling name or call that an expression is taken from, and which item of it, if one."""
    item, name = None, node
    for _ in range(10):
        if names.getter(node, getters(Support(pack), "python")):
            break
        if isinstance(node, ast.Call) and is_telling(last_name(node.func), pack, fillers):
            # In `text, version = get()`, the item is the whole version.
            is_whole = item is not None and "version" in _words(last_name(name))
            return (name, None) if is_whole else (node, item)
        binding = names.sole(node) if isinstance(node, ast.Name) else None
        if is_telling(last_name(node), pack, fillers) and not (binding and binding.value):
            return node, item
        if binding and binding.value:
            name, node = node, binding.value
            item = item if binding.item is None else binding.item
        elif isinstance(node, ast.Subscript):
            item, node = values.integer(node.slice), node.value
        elif isinstance(node, ast.Call) and last_name(node.func) in _WRAPPERS and node.args:
            node = node.args[0]
        else:
            break
    return None


def _is_release(pack: Pack, constant: Node | Parts, is_major: bool) -> bool:
    majors = range(pack.releases[0][0], pack.releases[-1][0] + 3) if pack.releases else range(0)
    if isinstance(constant, Parts):
        return constant.items[0].value // (100 if constant.kind is Kind.FLOAT else 1) in majors
    number = constant.value
    if is_major or pack.compact:
        return number in majors or (pack.compact and number // 10 in majors)
    scales = [
        macro for macro in pack.macros.values() if macro.part is None and not macro.parameters
    ]
    is_large = bool(scales) and number >= scales[0].value((majors[0], 0, 0)) and number >= 1000
    return is_large and not wrong_scale(pack, scales[0], ">=", number)


def raised_floors(names: Names, pack: Pack) -> Iterator[tuple[Version, int, bool]]:
    """Each `if version < 11.7: raise` whose message names the library.

    With the version come its offset, and whether it is at the top of `setup.py`, and so always run.
    """
    module = names.module
    for node in module.nodes:
        match node:
            case ast.If(ast.Compare(left, [ast.Lt()], [right]), [ast.Raise(ast.expr() as error)]):
                constant = _constant(right)
                is_named = "version" in _words(ast.unparse(left))
                if constant and is_named and pack.name in _words(ast.unparse(error)):
                    version = _version(pack, constant)
                    if version and padded(version[:2]) in pack.releases:
                        is_top = module.parent[node] is module.tree and names.own == ("setup",)
                        yield version, module.span(node)[0], is_top


def _version(pack: Pack, constant: Node | Parts) -> Version | None:
    if isinstance(constant, Node):
        return pack.decode(constant.value) if constant.value >= 1000 else padded((constant.value,))
    parts = tuple(item.value for item in constant.items)
    return None if constant.kind is Kind.FLOAT else padded(parts[: pack.parts])
