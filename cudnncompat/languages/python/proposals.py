"""Finds the functions and variables by which a project's Python tells a library's version.

A name is proposed if its words say so, and everything that it is compared with is a release of
that library. `init` writes the proposals down; only the configuration makes them count.
"""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.analysis.mistakes.scales import wrong_scale
from cudnncompat.build.signs import port_sign
from cudnncompat.languages.python import modules, values
from cudnncompat.languages.python.names import Names, last_name
from cudnncompat.languages.python.values import Kind, Parts, Value
from cudnncompat.packs.getters import getters
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.policy import Support
from cudnncompat.preprocessor.expression import Node
from cudnncompat.project.project import Project

# Words that leave a name's meaning as it is, unlike "driver", "minimum" or "target".
_FILLERS = {
    *("get", "check", "query", "detect", "find", "read", "current", "installed", "loaded", "local"),
    *("runtime", "build", "compiled", "system", "bare", "metal", "device", "number", "tuple"),
}
_WRAPPERS = ("int", "float", "tuple", "Version", "parse", "parse_version")
_STAND_IN = rb"(-1|0|None)\b(?![.,])"
_PYTHON_BODY = rb"(?m)^([ \t]*)c?p?def (?:\w+ )?%s\(.*(?:\n(?:\1[ \t].*|[ \t\r]*$))*"
_CPP_BODY = rb"""%s(?:"\s*,\s*\[\])?\s*\(\s*\)\s*\{[^}]*"""


class Proposal(NamedTuple):
    """An entry for the `getters` or `variables` key, with a place that compares it."""

    key: str
    text: str
    path: str
    line: int


class NameComparison(NamedTuple):
    """A comparison of a name, which ends in `()` if it is called, with a constant."""

    name: str
    line: int
    is_release: bool


def propose(project: Project, pack: Pack) -> list[Proposal]:
    folders = (path[len(project.root) + 1 :].partition("/")[0] for path in modules.texts(project))
    fillers = _FILLERS | {word for folder in set(folders) for word in _words(folder)[:1]}
    title = _words(pack.title)
    found: dict[str, list[tuple[str, NameComparison]]] = {}
    for path, data in modules.texts(project).items():
        candidates = _names_with(data.lower(), b"_" + (title[1].encode() if title[1:] else b"ver"))
        is_candidate = any(is_telling(name, pack, fillers) for name in candidates)
        if is_candidate and (names := modules.consult(project, path)):
            for use in uses(names, pack, fillers):
                found.setdefault(use.name, []).append((path, use))
    return [
        Proposal(
            "getters" if "(" in name else "variables",
            name + _stand_ins(project, name),
            path,
            use.line,
        )
        for name, ((path, use), *others) in sorted(found.items())
        if use.is_release and all(other.is_release for _, other in others)
        if not _may_be_the_ports(project, pack, name)
    ]


def _may_be_the_ports(project: Project, pack: Pack, name: str) -> bool:
    """Whether a name may hold a port's version instead, as in `hip_major, _ = cuda_version`."""
    if not pack.port:
        return False
    endings = (flag.rpartition("_")[2] for flag in pack.port.flags if flag.startswith("*"))
    port = f"(?i:{'|'.join(map(re.escape, (*pack.port.folders, *endings)))})"
    version = rf"(?:version\.{port}|{port}_(?i:ver|major))"
    # The port's libraries answer the same calls with versions of their own.
    is_ported = name.endswith("()") and port_sign(project, pack.build_signs.port, lambda _: False)
    name = name.removesuffix("()")
    answer = rf"(?:{version}|[gG]etVersion\()" if is_ported else version
    patterns = (
        rf"(?m)^[ \t]*(?:is_{port}\w*|{version}[\w, ]*) = (?:[\w.]+\.)?{name}\b",
        rf"\b{name} = .*{version}",
        # A function that is named after it, down to the end of its body.
        rf"(?m)^([ \t]*)c?p?def \w*{name}\(.*(?:\n(?:\1[ \t].*|[ \t\r]*))*?\n\1[ \t].*{answer}",
    )
    texts = (data.decode("latin-1") for _, data in modules.naming(project, name))
    return any(re.search(pattern, text) for text in texts for pattern in patterns)


def _names_with(data: bytes, piece: bytes) -> set[str]:
    """The names that have some piece in them. Searching for that first is far quicker."""
    ends = (match.end() for match in re.finditer(piece + rb"\w*", data))
    return {re.split(rb"\W", data[max(end - 60, 0) : end])[-1].decode() for end in ends}


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", name.lower())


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
                name, item = _origin(names, one, pack, fillers) if constant else ("", None)
                # A call without the library's name in it may be asked about any device.
                if name and not item and constant and (name.endswith("()") or not pack.compact):
                    yield NameComparison(name, one.lineno, _is_release(pack, constant, item == 0))


def _constant(node: ast.expr) -> Value:
    """None for anything but a constant that may be a version."""
    if isinstance(node, ast.Call) and last_name(node.func) in _WRAPPERS and node.args:
        value = values.convert("Version", values.literal(node.args[0]))
    else:
        value = values.literal(node)
    if isinstance(value, Parts):
        return value if value.items and value.kind is not Kind.TEXT else None
    return value if value and value.value > 1 else None


def _origin(names: Names, node: ast.expr, pack: Pack, fillers: set[str]) -> tuple[str, int | None]:
    """The telling name that an expression is taken from, and which item of it, if only one."""
    item, name = None, ""
    for _ in range(10):
        if names.getter(node, getters(Support(pack), "python")):
            break
        if isinstance(node, ast.Call) and is_telling(last_name(node.func), pack, fillers):
            # In `text, version = get()`, the item is the whole version.
            is_whole = item is not None and "version" in _words(name)
            return (name, None) if is_whole else (last_name(node.func) + "()", item)
        binding = names.sole(node) if isinstance(node, ast.Name) else None
        if is_telling(last_name(node), pack, fillers) and not (binding and binding.value):
            return last_name(node), item
        if binding and binding.value:
            name, node = last_name(node), binding.value
            item = item if binding.item is None else binding.item
        elif isinstance(node, ast.Subscript):
            item, node = values.integer(node.slice), node.value
        elif isinstance(node, ast.Call) and last_name(node.func) in _WRAPPERS and node.args:
            node = node.args[0]
        else:
            break
    return "", None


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


def _stand_ins(project: Project, name: str) -> str:
    """Such as " or 0", if a variable or function may give that, as it would without the library."""
    word = re.escape(name.removesuffix("()").encode())
    texts = [data for _, data in modules.naming(project, name.removesuffix("()"))]
    if name.endswith("()"):
        bodies = [m[0] for data in texts for m in re.finditer(_PYTHON_BODY % word, data)]
        # A Python getter often only calls a C++ function, or a lambda that is bound to a name.
        core = re.sub(rb"^_*(?:get_)?", b"", word)
        sources = (data for data in map(project.data, project.cpp_files) if core in data)
        bodies += (m[0] for data in sources for m in re.finditer(_CPP_BODY % core, data))
        found = {value for body in bodies for value in re.findall(rb"\breturn " + _STAND_IN, body)}
    else:
        pattern = rb"""\b%s\b['"]?\]?\s*(?::[^=\n]+)?=\s*""" % word + _STAND_IN
        found = {value for data in texts for value in re.findall(pattern, data)}
    return "".join(f" or {value.decode()}" for value in sorted(found))
