"""Finds the conditionals that are inside a function which only the GPU runs.

nvcc reads a file once for each architecture, and once for the host with `__CUDA_ARCH__` undefined.
The host pass throws such a function away, so it does not matter which branch that pass takes, as
long as the branch compiles there.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Arm, Chain, Tree
from cudnncompat.project.graph import is_standard
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.project.project import Project
from cudnncompat.reach.headers import VersionHeader, is_only_in

_DEVICE = ("__device__", "__global__")
# With any of these, the host pass uses the body after all.
_HOST = re.compile(r"(?i:_host|host_)|^(?:HOST|auto|constexpr|consteval)$")
_LONGEST_HEAD = 4000
_FUNCTION_END = re.compile(rb"\)(?:\s|&|const|volatile|noexcept|override|final)*\Z|\)[^()]*->")
_NAME = re.compile(rb"[A-Za-z_]\w*")
_DECLARED = re.compile(
    rb"(?:\b(?!return\b|else\b)\w+[\s*&]+|[>}]\s*)([A-Za-z_]\w*)\s*(?=[(=;\[{,:<])"
)


class _Function(NamedTuple):
    """The offsets at which a function's head starts, its body opens, and its body closes."""

    head: int
    opening: int
    closing: int


def may_ignore_host_pass(header: VersionHeader, path: str, tree: Tree, chain: Chain) -> bool:
    """Whether a conditional on `header`'s macro can be decided for the device passes alone."""
    project = header.project
    function = _function_around(tree, chain)
    if not function or not _is_device_only(project.macros, tree, function, chain):
        return False
    # A host compiler takes `__device__` for a blank.
    if not is_only_in(project, path, (".cu", ".cuh")):
        return False
    arms = list(_arms_in(chain))
    if any(directive.name != "pragma" for arm in arms for directive in arm.directives):
        return False
    used = set(_NAME.findall(tree.code, chain.opener.end, chain.endif.start))
    used |= _macro_words(project.macros, used)
    hidden = _hidden_from_host(header, path)
    if hidden is None or not used.isdisjoint([*hidden, *(name.encode() for name in header.names)]):
        return False
    # An earlier conditional in the same body may declare a variable for the device alone.
    tested = _device_macros(header)
    return all(
        used.isdisjoint(_declared(tree, other, ()))
        for other in tree.chains
        if function.opening < other.opener.start < chain.opener.start
        and other.endif.end <= chain.opener.start
        and not tested.isdisjoint(other.names)
    )


@memoized
def _functions(tree: Tree) -> list[_Function]:
    """The outermost function bodies, in order; none if the file's braces do not balance."""
    code, found = tree.code, []
    head = depth = scopes = opening = 0
    for mark in re.finditer(rb"[{};]", code):
        at = mark.start()
        if depth:
            depth += (mark[0] == b"{") - (mark[0] == b"}")
            if depth:
                continue
            found.append(_Function(head, opening, at))
        elif mark[0] == b"{" and _FUNCTION_END.search(code, max(head, at - 200), at):
            depth, opening = 1, at
            continue
        else:
            scopes += (mark[0] == b"{") - (mark[0] == b"}")
        head = at + 1
    return [] if depth or scopes else found


def _function_around(tree: Tree, chain: Chain) -> _Function | None:
    functions = _functions(tree)
    index = bisect_right(functions, chain.opener.start, key=lambda function: function.opening)
    return (
        functions[index - 1] if index and chain.endif.end <= functions[index - 1].closing else None
    )


def _is_device_only(macros: MacroIndex, tree: Tree, function: _Function, chain: Chain) -> bool:
    if function.opening - function.head > _LONGEST_HEAD or any(name in macros for name in _DEVICE):
        return False
    around = (None, *(chain.opener.arm.outwards() if chain.opener.arm else ()))
    is_device = False
    depth = 0
    for mark in re.finditer(rb"\w+|[()]", tree.code[function.head : function.opening]):
        word = mark[0].decode()
        depth += (word == "(") - (word == ")")
        if not depth:
            if any(
                _HOST.search(name.decode()) for name in {mark[0], *_macro_words(macros, {mark[0]})}
            ):
                return False
            is_here = tree.arm_at(function.head + mark.start()) in around
            is_device = is_device or (is_here and _means_device(macros, word, frozenset()))
    return is_device


def _means_device(macros: MacroIndex, name: str, seen: frozenset[str]) -> bool:
    """Whether a word is `__device__` or `__global__`, or a macro that always holds one."""
    definitions = [site.definition for site in macros.sites(name) if site.definition]
    if not definitions or name in seen or len(seen) > 5:
        return name in _DEVICE
    return all(
        any(_means_device(macros, word, seen | {name}) for word in definition.body)
        for definition in definitions
    )


def _macro_words(macros: MacroIndex, names: set[bytes]) -> set[bytes]:
    """Every token that the project's macros among some names can expand to."""
    pending = [name.decode() for name in names]
    seen: set[str] = set()
    for name in pending:
        for site in macros.sites(name) if name in macros else ():
            new = set(site.definition.body if site.definition else ()) - seen
            seen |= new
            pending += new
    return {word.encode("latin-1") for word in seen}


def _arms_in(chain: Chain) -> Iterator[Arm]:
    arms = list(chain.arms)
    for arm in arms:
        yield arm
        arms += [inner for nested in arm.chains for inner in nested.arms]


@memoized
def _device_macros(header: VersionHeader) -> frozenset[str]:
    """The version macro and its helpers, and the flags that are defined under tests of them."""
    names = header.names
    while True:
        flags = {
            directive.subject
            for *_, chain in _chains_testing(header.project, names)
            for arm in _arms_in(chain)
            for directive in arm.directives
            if directive.name == "define"
        }
        if flags <= names:
            return names
        names = header.project.macros.built_on(names | flags)


def _chains_testing(project: Project, names: frozenset[str]) -> Iterator[tuple[str, Tree, Chain]]:
    for path in project.testing(names, project.outlines):
        if tree := project.readable_tree(path):
            yield from ((path, tree, c) for c in tree.chains if not names.isdisjoint(c.names))


@memoized
def _hidden_from_host(header: VersionHeader, path: str) -> set[bytes] | None:
    """The names that only the device passes may have; None if an include is among the causes."""
    graph = header.project.graph
    visible = graph.brought_in(graph.ancestors(path))
    found = [names for other, names in _device_only_names(header) if other in visible]
    return None if None in found else set().union(*filter(None, found))


@memoized
def _device_only_names(header: VersionHeader) -> list[tuple[str, set[bytes] | None]]:
    """For each conditional on the architecture: its file, and the names that depend on it."""
    found: list[tuple[str, set[bytes] | None]] = []
    for path, tree, chain in _chains_testing(header.project, _device_macros(header)):
        directives = [directive for arm in _arms_in(chain) for directive in arm.directives]
        includes = (d.subject[:-1] for d in directives if d.name.startswith("include"))
        macros = {d.subject for d in directives if d.name == "define"}
        if chain.arms[-1].directive.name == "else":
            macros -= set.intersection(*({d.subject for d in arm.directives} for arm in chain.arms))
        names = {macro.encode("latin-1") for macro in macros}
        if not _function_around(tree, chain):
            names |= _declared(tree, chain, _functions(tree))
        found.append((path, names if all(map(is_standard, includes)) else None))
    return found


def _declared(tree: Tree, chain: Chain, bodies: Sequence[_Function]) -> set[bytes]:
    """The names that some branches of a conditional may declare and others do not."""
    names = []
    for arm in chain.arms:
        start, end = arm.directive.end, arm.closer.start
        inside = bodies[bisect_right(bodies, start, key=lambda body: body.opening) :]
        edges = [
            at for body in inside if body.closing < end for at in (body.opening + 1, body.closing)
        ]
        pieces = zip([start, *edges[1::2]], [*edges[::2], end], strict=True)
        code = b"".join(tree.code[first:last] for first, last in pieces)
        enumerators = b" ".join(re.findall(rb"\benum\b[^;]*", code))
        code = re.sub(rb"\([^()]*\)|\btemplate\s*<[^<>]*>", b"()", code)
        names.append({*_DECLARED.findall(code), *_NAME.findall(enumerators)})
    everywhere = set.intersection(*names) if chain.arms[-1].directive.name == "else" else set()
    return set.union(*names) - everywhere
