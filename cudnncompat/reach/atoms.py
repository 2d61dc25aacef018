"""`Atoms`: the operands of `&&`, `||` and `!` in a condition, as sets of builds."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.expression import COMPARISONS, MAX_DEPTH, Node, parse
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.reach.bindings import Binding, Bindings, Meaning
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.reach.timeline import EVERYWHERE, Key
from cudnncompat.solver.arithmetic import constant
from cudnncompat.solver.space import FALSE, TRUE, Formula, Space, Variable, WorkLimit

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
ZERO_DIVISOR = "division by zero"
TOO_MUCH_WORK = WorkLimit().cause
# Meanings that are the same in every file.
_PLAIN = {Meaning.REAL, Meaning.TOO_OLD, Meaning.UNDEFINED}
_ZERO = Node("number")


class Truth(NamedTuple):
    """Where a condition is true, and where the preprocessor rejects it, with the `cause`."""

    holds: Formula
    fails: Formula = FALSE
    cause: str = ZERO_DIVISOR


class Atoms:
    """Evaluates the parts of one file's conditions that have no `&&`, `||` or `!` at the top."""

    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings
        self.file = bindings.file
        self.model = bindings.model
        self.space = bindings.space
        self.timeline = bindings.timeline

    def truth(self, node: Node, at: int) -> Truth:
        if node.op == "defined":
            return Truth(self.defined(node.text, at))
        names = _open_names(node)
        if not any(map(self.model.header_of.__contains__, names)):
            return self._resolved(node, at) or self._opaque(node, at)
        if all(map(self.model.header_of.__contains__, names)):
            cases = [self.bindings.cases(name, at) for name in names]
            if all(meanings.keys() <= _PLAIN for meanings in cases):
                key = node, *[tuple(meanings.items()) for meanings in cases]
                known = _known_truths(self.model)
                if key not in known:
                    known[key] = self._exactly(node, at)
                if truth := known[key]:
                    return truth
        return self._over_meanings(node, at)

    def _exactly(self, node: Node, at: int) -> Truth | None:
        """An atom's truth, or None if part of it is unknown, so that no other file can use it."""
        solved = all(self.model.solve(resolved) for _, resolved in self.resolutions(node, at))
        return self._over_meanings(node, at) if solved else None

    def _over_meanings(self, node: Node, at: int) -> Truth:
        space = self.space
        holds = fails = FALSE
        for builds, resolved in self.resolutions(node, at):
            # One unknown serves every meaning: one for each would double the diagram each time.
            truth = self._resolved(resolved, at) or self._opaque(node, at)
            holds = space.or_(holds, space.and_(builds, truth.holds))
            fails = space.or_(fails, space.and_(builds, truth.fails))
        return Truth(holds, fails)

    def defined(self, name: str, at: int) -> Formula:
        space = self.space
        header = self.model.header_of.get(name)
        if not header and not self.model.is_expanded(name):
            return space.at_least(Variable("defined", name, *self.timeline.key(name, at)))
        result = FALSE
        for binding, builds in self.bindings.cases(name, at).items():
            if binding in (Meaning.FREE, Meaning.UNKNOWN):
                builds = space.and_(
                    builds, space.at_least(Variable("defined", name, *self._key(name, at)))
                )
            # Only right under the header is `#ifdef` likely to be about an ancient release.
            elif binding is Meaning.UNDEFINED or (
                binding is Meaning.TOO_OLD and header and self.file.own_includes(header)
            ):
                continue
            result = space.or_(result, builds)
        return result

    def resolutions(self, node: Node, at: int) -> list[tuple[Formula, Node]]:
        """An atom with its macros replaced by what they can be. Those left as names are free.

        Only an atom that has a version macro is worth that; in any other, all are left.
        """
        if any(inner.text in self.model.header_of for inner in node.walk()):
            with self.space:
                return list(self._resolve(node, at, TRUE, frozenset()))
        return [(TRUE, node)]

    def _resolve(
        self, node: Node, at: int, builds: Formula, done: frozenset[tuple[str, str]]
    ) -> Iterator[tuple[Formula, Node]]:
        nodes = node.walk()
        self.space.spend(len(nodes))
        open_nodes = (inner for inner in nodes if inner.op in ("name", "defined"))
        first = next((inner for inner in open_nodes if (inner.op, inner.text) not in done), None)
        if not first or len(done) > MAX_DEPTH:
            yield builds, node
            return
        options: list[tuple[Formula, Node]]
        if first.op == "defined":
            yes = self.defined(first.text, at)
            options = [(yes, Node("number", value=1)), (self.space.negate(yes), _ZERO)]
        else:
            cases = self.bindings.cases(first.text, at)
            options = [(formula, self._value(first, binding)) for binding, formula in cases.items()]
        for formula, value in options:
            if narrower := self.space.and_(builds, formula):
                replaced = _replace(node, first, value)
                yield from self._resolve(replaced, at, narrower, done | {(first.op, first.text)})

    def _value(self, name: Node, binding: Binding) -> Node:
        if binding is Meaning.REAL:
            return Node("version", text=name.text)
        if binding in (Meaning.UNDEFINED, Meaning.TOO_OLD):
            return _ZERO
        # A name that expansion should have replaced is still here because it may not expand.
        if not isinstance(binding, Definition) or self.model.is_expanded(name.text):
            return name
        if not binding.is_operand or any(map(self.model.is_expanded, binding.body)):
            return Node("unknown", text=name.text)
        try:
            return parse(binding.body)
        except SourceError:
            return name

    def _resolved(self, node: Node, at: int) -> Truth | None:
        if test := _simple_test(node):
            name, op, number = test
            return Truth(self.compare(name, self._key(name, at), op, number))
        solved = None if _open_names(node) else self.model.solve(node)
        return Truth(*solved) if solved else None

    def _opaque(self, node: Node, at: int) -> Truth:
        nodes = node.walk()
        names = [inner.text for inner in nodes if inner.op in ("name", "defined")]
        calls = [inner.text for inner in nodes if inner.op == "unknown"]
        keys = tuple([self._key(name, at) for name in names])
        steady = all(call.startswith("__has_include ( <") for call in calls)
        shared = steady and all(key == EVERYWHERE for key in keys)
        stamp = node.shape(), keys, None if steady else at
        owner = None if shared else self.timeline.owner
        return Truth(self.space.at_least(Variable("unknown", "", owner, stamp)))

    def _key(self, name: str, at: int) -> Key:
        header = self.model.header_of.get(name)
        if header and self.model.popped.isdisjoint(header.macros):
            changes = [self.timeline.changes_before(macro, at) for macro in header.macros]
            return self.timeline.owner, (self.timeline.epoch(at), *changes)
        return (self.timeline.owner, at) if header else self.timeline.key(name, at)

    def compare(self, name: str, key: Key, op: str = "!=", number: int = 0) -> Formula:
        """A free macro against a number that is not negative. By default: is it true?"""
        return _compare(self.space, name, key, op, number)


@memoized
def _known_truths(model: ProjectModel) -> dict[object, Truth | None]:
    """The answers that all files share: those for atoms of version macros alone."""
    return {}


@memoized
def _compare(space: Space, name: str, key: Key, op: str, number: int) -> Formula:
    value = Variable("value", name, *key)
    if op in ("==", "!="):
        above, zero_is = space.equal(value, number), number == 0
    else:
        edge = number + (op in ("<=", ">"))
        above, zero_is = space.at_least(value, edge), edge <= 0
    defined = space.at_least(Variable("defined", name, *key))
    test = space.choose(defined, above, TRUE if zero_is else FALSE)
    return space.negate(test) if op in ("!=", "<", "<=") else test


def both_ways(node: Node) -> Iterator[tuple[Node, str, Node]]:
    """A comparison as it is written, then mirrored; nothing for any other node."""
    if node.op in COMPARISONS:
        left, right = (arg.bare() for arg in node.args)
        yield left, node.op, right
        yield right, _MIRRORED[node.op], left


def _replace(node: Node, old: Node, new: Node) -> Node:
    if not node.args:
        return new if node[:3] == old[:3] else node
    return node._replace(args=tuple([_replace(arg, old, new) for arg in node.args]))


@lru_cache(maxsize=4096)
def _open_names(node: Node) -> tuple[str, ...]:
    """The macros in an atom, and an empty name for any other part that depends on the place."""
    parts = (inner for inner in node.walk() if inner.op in ("name", "defined", "unknown"))
    found = [(inner.text,) if inner.op == "name" else (inner.text, "") for inner in parts]
    return tuple(dict.fromkeys(name for names in found for name in names))


@lru_cache(maxsize=4096)
def _simple_test(node: Node) -> tuple[str, str, int] | None:
    """A name alone, or compared with a number whose meaning its signedness cannot change."""
    node = node.bare()
    if node.op == "name":
        return node.text, "!=", 0
    for name, op, number in both_ways(node):
        plain = all(inner.op != "unsigned" for inner in number.walk())
        if name.op == "name" and plain and (value := constant(number)) is not None and value >= 0:
            return name.text, op, value
    return None
