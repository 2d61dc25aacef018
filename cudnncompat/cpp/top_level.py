"""`Layout`: a file's top-level statements, the names they declare, and the builds that see them."""

import re
from functools import cached_property
from typing import NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.cpp.braces import Namespace, TopLevel
from cudnncompat.cpp.builds import Builds, ReachingBuilds
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.text import find_word

_DIRECTIVE = re.compile(rb"using\s+namespace\b([\w\s:]+);")
_PARENTHESES = re.compile(rb"\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)")
_ANGLES = re.compile(rb"<(?:[^<>;{}]++|<(?:[^<>;{}]++|<[^<>;{}]*+>)*+>)*+>")
_USING = re.compile(rb"using\s[\w\s:]*::\s*(\w+)\s*;")
# These two read the text backwards, since a search for a bracket is far quicker than for a word.
_FUNCTION = re.compile(rb"\(\s*+(\w++)(?!\s*::)")
_NOUN = re.compile(rb"[{};=,\[:](?<!::)\s*+(?:lanif\s+)?(\w++)(?!\s*::)")


class UsingDirective(NamedTuple):
    """A using-directive. `names` starts with an empty one if it is written from `::`."""

    layout: "Layout"
    offset: int
    names: tuple[str, ...]
    scope: Namespace
    is_local: bool


class _Split(TopLevel):
    """The part of a layout that depends only on the code that was kept."""

    @cached_property
    def declared(self) -> dict[Namespace, tuple[set[bytes], set[bytes]]]:
        texts: dict[Namespace, list[bytes]] = {}
        for statement in self.statements:
            texts.setdefault(statement.namespace, []).append(self.outside(statement))
        return {key: names_in(b"".join(pieces)) for key, pieces in texts.items()}


class Layout(TopLevel):
    """One file, split into statements. Of branches that cut across the syntax, it keeps one."""

    def __init__(self, path: str, tree: Tree, branches: Builds, macros: MacroIndex) -> None:
        self.path = path
        self.tree = tree
        self._branches = branches
        self._split = _split(tree, syntax.flatten(tree, self._rank), macros)
        vars(self).update(vars(self._split), macros=macros)

    def _rank(self, arm: Arm) -> int:
        """Rank a branch for `flatten`. Undefined macros win, so that the choices fit together."""
        builds, tests = self._branches.of(self.path, self.tree, arm)
        outer = self._branches.of(self.path, self.tree, arm.parent).tests
        return (
            0
            if not builds & self._branches.preferred
            else 1
            if any(p for _, p in tests - outer)
            else 2
        )

    @memoized
    def taking(self, arm: Arm) -> TopLevel:
        """Return the file as it is split with a branch that this layout leaves out."""
        taken = set(arm.outwards())
        code = syntax.flatten(self.tree, lambda other: 3 if other in taken else self._rank(other))
        return TopLevel(code, self.macros)

    @memoized
    def left_out(self, word: str) -> list[int]:
        """Return where a word stands in code that some build compiles, but that was not split."""
        data = word.encode("latin-1")
        return [
            at
            for at in (find_word(self.tree.code, data) if data in self.tree.data else ())
            if not (self.is_sound and self.code.startswith(data, at))
            if self.reach(at).builds & self._branches.preferred
        ]

    def reach(self, offset: int) -> ReachingBuilds:
        return self._branches.of(self.path, self.tree, self.tree.arm_at(offset))

    def is_at_file_scope(self, offset: int) -> bool:
        """Whether no namespace, class, function or `extern "C"` block is open at an offset."""
        is_closed = self.code.count(b"{", 0, offset) == self.code.count(b"}", 0, offset)
        return self.is_sound and is_closed and not self.namespace_at(offset)

    @cached_property
    def usings(self) -> list[UsingDirective]:
        return [
            UsingDirective(self, at, names, self.namespace_at(at), self.in_braces(at))
            for found in _DIRECTIVE.finditer(self.code if self.is_sound else b"")
            for at, names in [
                (found.start(), tuple("".join(found[1].decode().split()).split("::")))
            ]
        ]

    @property
    def declared(self) -> dict[Namespace, tuple[set[bytes], set[bytes]]]:
        """For each namespace, a superset of its functions' names, and of its other names."""
        return self._split.declared

    def may_declare(self, name: bytes) -> bool:
        """Return whether a top-level statement may declare a name. A namespace does not count."""
        return any(name in names for both in self.declared.values() for names in both)


def names_by_namespace(tree: Tree) -> dict[Namespace | None, tuple[set[bytes], set[bytes]]]:
    """As `Layout.declared`, but for all branches at once, and from nothing but the file itself.

    Namespaces count among the other names. If the braces do not tell the namespaces, the one key
    is None.
    """
    code = syntax.masked(tree)
    is_plain = b"NAMESPACE" not in code and code.count(b"{") == code.count(b"}")
    if not is_plain or not (split := _split(tree, code, MacroIndex({}))).is_sound:
        return {None: names_in(code)}
    found: dict[Namespace | None, tuple[set[bytes], set[bytes]]] = {
        key: (functions, set(others)) for key, (functions, others) in split.declared.items()
    }
    for name, parents in split.namespaces.items():
        for parent in parents:
            found.setdefault(parent, (set(), set()))[1].add(name.encode())
    return found


def _split(tree: Tree, code: bytes, macros: MacroIndex) -> _Split:
    """Split a file once for all its layouts: of each index of names, and each pass of a fix."""
    known = _splits(tree)
    if code not in known or (b"NAMESPACE" in code and known[code].macros is not macros):
        known[code] = _Split(code, macros)
    return known[code]


@memoized
def _splits(_: Tree) -> dict[bytes, _Split]:
    return {}


def names_in(text: bytes) -> tuple[set[bytes], set[bytes]]:
    """Return a superset of the functions that some statements declare, and of their other names."""
    backwards = _ANGLES.sub(b" ", _PARENTHESES.sub(b"( ", without_comparisons(text)))[::-1]
    imported = set(_USING.findall(text))
    functions, nouns = (
        {name[::-1] for name in set(pattern.findall(backwards))} for pattern in (_FUNCTION, _NOUN)
    )
    return functions | imported, nouns | imported


def without_comparisons(code: bytes) -> bytes:
    """Hide each `>=`, which in `enable_if<N >= 3>` would seem to end the arguments."""
    return code.replace(b" >= ", b" == ").replace(b" <= ", b" == ")


def shared_depth(one: Namespace, other: Namespace) -> int:
    depth = 0
    while depth < len(one) and depth < len(other) and one[depth] == other[depth]:
        depth += 1
    return depth
