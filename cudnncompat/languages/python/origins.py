"""Traces a project's own version getter or variable back to where its value comes from.

The value is proved to be a library's version if every path to it starts at one of the pack's
getters, at the library's compiler or at its header, and only parses or converts on the way.
"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.build.signs import build_scripts, port_sign
from cudnncompat.languages.python import modules, values
from cudnncompat.languages.python.names import FUNCTIONS, NameBinding, Names, is_none, last_name
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import getters
from cudnncompat.packs.policy import Support
from cudnncompat.packs.version_set import END
from cudnncompat.project.project import Project
from cudnncompat.text import find_word

_RUNNERS = {"check_output", "run", "Popen", "popen", "getoutput"}
# What these give is made from the object that they are called on, or from an argument.
_OF_OBJECT = {
    *("split", "rsplit", "splitlines", "partition", "rpartition", "strip", "lstrip", "rstrip"),
    *("replace", "lower", "decode", "group", "groups", "read", "communicate"),
}
_OF_ARGUMENT = {
    *("int", "float", "str", "tuple", "list", "map", "join", "search", "match", "findall"),
    *("Version", "LooseVersion", "parse", "parse_version"),
}
_MOST_STEPS = 2000

Step = tuple[Names, ast.AST]


class Origin(NamedTuple):
    """What a trace found: the path and line at which it was lost, if it was.

    `stand_ins` are the constants that the value can be instead, as it is without the library.
    """

    lost_at: tuple[str, int] | None
    stand_ins: list[str]


class Tracer:
    """Follows values through assignments, calls and parameters. Other files are found by name."""

    def __init__(self, project: Project, support: Support) -> None:
        self._project, self._pack = project, (pack := support.pack)
        self._has_ceiling = not support.versions.has((END[0] - 1, 0, 0))
        self._getters = getters(Support(pack), "python")
        self._compilers = {family.compiler_name for family in pack.families} - {""}

    def reading(self, word: str, *texts: str) -> Iterator[Names]:
        """The files that hold a word, and some other texts."""
        for path, data in modules.naming(self._project, word):
            has_all = all(text.encode() in data for text in texts)
            is_wanted = has_all and any(True for _ in find_word(data, word))
            if is_wanted and (names := modules.kept(self._project, path)):
                yield names

    def trace(self, reads: list[Step]) -> Origin:
        pending, seen = list(reads), set(reads)
        stand_ins, has_source = set(), False
        for names, node in pending:
            if isinstance(node, ast.expr) and (is_none(node) or values.integer(node) in (0, -1)):
                stand_ins.add(ast.unparse(node))
            elif (absent := self._source(names, node)) is not None:
                has_source = True
                stand_ins.update(map(str, absent))
            elif len(seen) < _MOST_STEPS and (steps := self._steps(names, node)):
                pending += [step for step in steps if step not in seen]
                seen.update(steps)
            elif isinstance(node, ast.arg) and names.path in build_scripts(self._project):
                # Nothing calls this function, and a build script has no callers out of sight.
                has_source = True
            else:
                return Origin(_place(names, node), sorted(stand_ins))
        return Origin(None if has_source else _place(*reads[0]), sorted(stand_ins))

    def _source(self, names: Names, node: ast.AST) -> tuple[int | None, ...] | None:
        """If a node reads the library's version, what it gives without the library."""
        if isinstance(node, ast.expr) and (getter := names.getter(node, self._getters)):
            ports = self._pack.build_signs.port
            is_ported = getter.ported_from and port_sign(self._project, ports, lambda _: False)
            is_looser = getter.is_driver or getter.any_minor_from != END or is_ported
            return None if is_looser or (getter.is_bundled and self._has_ceiling) else getter.absent
        if not isinstance(node, ast.Call):
            return None
        text = " ".join(ast.unparse(names.value(argument) or argument) for argument in node.args)
        asks_header = "#include" in text and any(macro in text for macro in self._pack.macros)
        text += " ".join(map(ast.unparse, node.args))
        asks_compiler = any(name in text.lower() for name in self._compilers)
        return () if asks_header or (asks_compiler and last_name(node.func) in _RUNNERS) else None

    def _steps(self, names: Names, node: ast.AST) -> list[Step]:
        """What a node's value is made from. Empty if that is not known."""
        parts: list[ast.expr] = []
        match node:
            case ast.Name() if key := names.key(node):
                return [step for bound in names.bindings[key] for step in self._bound(names, bound)]
            case ast.Name() | ast.alias():
                return self._stored(node.name if isinstance(node, ast.alias) else node.id)
            case ast.arg():
                return self._passed(names, node)
            case ast.Call():
                return self._called(names, node)
            case ast.Attribute(attr="stdout" | "major" | "minor" | "release") | ast.Subscript():
                parts = [node.value]
            case ast.Attribute():
                return self._stored(node.attr)
            case ast.Tuple() | ast.List():
                parts = node.elts
            case ast.BoolOp():
                parts = node.values
            case ast.IfExp():
                parts = [node.body, node.orelse]
            case ast.BinOp(op=ast.Add() | ast.Mult() | ast.FloorDiv() | ast.Mod()):
                parts = [side for side in (node.left, node.right) if not values.integer(side)]
            case ast.ListComp() | ast.GeneratorExp():
                parts = [node.elt]
        return [(names, part) for part in parts]

    def _bound(self, names: Names, binding: NameBinding) -> list[Step]:
        parent = names.module.parent.get(binding.node)
        if isinstance(parent, ast.For | ast.comprehension):
            return [(names, parent.iter)]
        if isinstance(binding.node, ast.Name) and not binding.value:
            return [(names, parent or binding.node)]
        return [(names, binding.value or binding.node)]

    def _stored(self, word: str, owner: str = "") -> list[Step]:
        """All that is put in a variable, attribute, keyword or dictionary item of some name.

        With an `owner`, only the classes that have this word in their name count.
        """
        found: list[Step] = []
        for names in self.reading(word, "class " if owner else ""):
            for node in names.module.nodes:
                if isinstance(node, ast.keyword) and node.arg == word:
                    found.append((names, node.value))
                elif isinstance(getattr(node, "ctx", None), ast.Store):
                    item = getattr(getattr(node, "slice", None), "value", None)
                    if word in (last_name(node), item) and _is_inside(names, node, owner):
                        statement = names.module.parent[node]
                        is_plain = isinstance(statement, ast.Assign | ast.AnnAssign)
                        value = getattr(statement, "value", None) if is_plain else None
                        found.append((names, value or statement))
        return found

    def _called(self, names: Names, call: ast.Call) -> list[Step]:
        name, owner = last_name(call.func), getattr(call.func, "value", None)
        if owner and name in _OF_OBJECT:
            return [(names, owner)]
        if call.args and name in _OF_ARGUMENT:
            return [(names, call.args[:2][-1])]
        found: list[Step] = []
        refused = set()
        is_method = owner is not None and not names.qualified(owner)
        for other, function in self._definitions(name):
            if is_method and not isinstance(other.scope(function), ast.ClassDef):
                continue
            returns = (node for node in ast.walk(function) if isinstance(node, ast.Return))
            results = [node.value for node in returns if other.scope(node) is function]
            results += [None] * (not isinstance(function.body[-1], ast.Return | ast.Raise))
            found += ((other, result or ast.Constant(None)) for result in results)
            match function.body[0]:
                case ast.Assert(ast.Compare(_, [ast.NotEq() | ast.IsNot()], [marker])):
                    refused.add(ast.unparse(marker))
        # In `features["cuda"].get_version()`, the object is of the class with the library's name.
        key = getattr(getattr(owner, "slice", None), "value", None)
        if key == self._pack.name and all(isinstance(node, ast.Attribute) for _, node in found):
            stored = (step for _, node in found for step in self._stored(last_name(node), key))
            return [step for step in stored if ast.unparse(step[1]) not in refused]
        return found

    @memoized
    def _definitions(self, name: str) -> list[tuple[Names, ast.FunctionDef]]:
        return [
            (names, node)
            for names in self.reading(name, f" {name}(")
            for node in names.module.nodes
            if isinstance(node, ast.FunctionDef) and node.name == name
        ]

    def _passed(self, names: Names, parameter: ast.arg) -> list[Step]:
        """A parameter's default, and its argument in each call. Any other use loses the trace."""
        function = names.scope(parameter)
        assert isinstance(function, FUNCTIONS)
        owner, name = names.scope(function), getattr(function, "name", "")
        positional = [*function.args.posonlyargs, *function.args.args]
        positional = positional[isinstance(owner, ast.ClassDef) :]
        name = getattr(owner, "name", name) if name == "__init__" else name
        if not name or getattr(function, "decorator_list", None):
            return [(names, function)]
        found: list[Step] = [(names, value) for value in names.defaults(function, parameter.arg)]
        for other in self.reading(name):
            for use in other.spelt.get(name, ()):
                call = other.module.parent[use]
                if isinstance(call, ast.Call) and call.func is use:
                    pairs = zip(positional, call.args, strict=False)
                    found += ((other, value) for one, value in pairs if one is parameter)
                    found += ((other, a) for a in call.args if isinstance(a, ast.Starred))
                    found += (
                        (other, k.value) for k in call.keywords if k.arg in (parameter.arg, None)
                    )
                elif not isinstance(use, ast.alias) or use.asname:
                    found.append((other, function))
        return found


def _place(names: Names, node: ast.AST) -> tuple[str, int]:
    return names.path, getattr(node, "lineno", 1)


def _is_inside(names: Names, node: ast.AST, owner: str) -> bool:
    classes = (outer for outer in names.module.above(node) if isinstance(outer, ast.ClassDef))
    return not owner or any(owner in outer.name.lower() for outer in classes)
