"""Cuts the decided operands out of a condition, and finds those that only test presence.

A cut is proposed on the author's tokens and kept only if the result, expanded and evaluated afresh,
agrees with the original in every supported build. So no macro's precedence can mislead it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.errors import LimitError, SourceError
from cudnncompat.preprocessor.expression import Node, parse
from cudnncompat.preprocessor.tokens import Words
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.solver.space import FALSE, TRUE, Formula, Space

_ZERO = Node("number").shape()
OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}


class Builds(NamedTuple):
    """The builds that try a condition.

    `supported` is under the policy and `ever` without it. `present` narrows either to those with
    the library; `ever_present` does too, unless the policy is what requires the library. `versions`
    has all versions, and the supported ones.
    """

    supported: Formula
    ever: Formula
    present: Formula
    ever_present: Formula
    versions: tuple[Formula, Formula]

    def settled_alone(self, space: Space, holds: Formula) -> bool | None:
        """A test's value if the policy settles it with no help from the tests around it."""
        exists, supported = self.versions
        if space.constant(holds, space.and_(exists, self.present)) is not None:
            return None
        return space.constant(holds, space.and_(supported, self.present))


class Cut(NamedTuple):
    """An operand, from token `first` to before `last`, that has `value` in every supported build.

    `others` are the dropped builds in which it had the other value.
    """

    first: int
    last: int
    value: bool
    others: Formula


class PresenceTest(NamedTuple):
    """An operand that has `value` wherever the library is; `defined(macro)` can replace it.

    `exceptions` are the supported builds in which its other value changes the outcome.
    """

    first: int
    last: int
    value: bool
    header: VersionHeader
    macro: str | None
    exceptions: Formula


class Simplifier:
    """Shortens one condition. `kept` has the indexes of its tokens that remain.

    `inverted` has those of the comparisons that turn into their opposite.
    """

    def __init__(self, file_model: FileModel, condition: Words, at: int, builds: Builds) -> None:
        self.file_model = file_model
        self.space = file_model.space
        self.condition = condition
        self.at = at
        self.builds = builds
        self.original = file_model.holds(condition, at)
        self.kept = list(range(len(condition)))
        self.tokens = condition
        self.cuts: list[Cut] = []
        self.inverted: list[int] = []

    def holds(self, tokens: Words) -> Formula:
        return self.file_model.holds(tokens, self.at)

    def _root(self) -> Node | None:
        try:
            return parse(self.tokens)
        except LimitError:
            raise
        except SourceError:
            # It makes sense only once expanded, so it has no operands that could be cut.
            return None

    def _is_same(self, tokens: Words) -> bool:
        truth = self.file_model.truth(tokens, self.at)
        changed = self.space.or_(self.space.differ(truth.holds, self.original), truth.fails)
        return not self.space.and_(self.builds.supported, changed)

    def _is_versioned(self, node: Node) -> bool:
        return not self.file_model.model.versioned.isdisjoint(self.tokens[node.first : node.last])

    def _value(self, holds: Formula, given: Formula) -> bool | None:
        """An operand's value wherever the library is present, if that is the policy's doing."""
        space, builds = self.space, self.builds
        now = space.all((builds.supported, builds.present, given))
        value = space.constant(holds, now) if now else None
        if value is None or builds.settled_alone(space, holds) is value:
            return value
        ever = space.all((builds.ever, builds.ever_present, given))
        return value if space.constant(holds, ever) is None else None

    def _operands(self, node: Node, given: Formula) -> Iterator[tuple[int, Node, Formula]]:
        """The versioned operands, each with what its other, plain operands leave it to decide."""
        if node.op not in ("()", "!", "&&", "||", "?:"):
            return
        if node.op in ("&&", "||"):
            for arg in node.args:
                if not self._is_versioned(arg):
                    holds = self.holds(self.tokens[arg.first : arg.last])
                    given = (self.space.and_ if node.op == "&&" else self.space.without)(
                        given, holds
                    )
        for index, arg in enumerate(node.args):
            if self._is_versioned(arg):
                yield index, arg, given

    def cut(self) -> None:
        while (root := self._root()) and self._cut_one(root, TRUE, None):
            pass
        # A cut can leave `((a && b))`.
        root = self._root() if self.cuts else None
        spare = {
            end
            for node in (root.walk() if root else ())
            if node.op == "()" and node.args[0].op == "()"
            if self.kept[node.last - 1] - self.kept[node.first] >= node.last - node.first
            for end in (node.first, node.last - 1)
        }
        self.kept = [position for place, position in enumerate(self.kept) if place not in spare]
        self.tokens = tuple([self.condition[position] for position in self.kept])
        while self.cuts and (root := self._root()) and any(map(self._invert, _tested(root))):
            pass

    def _invert(self, node: Node) -> bool:
        """Write `!(a < b)` as `a >= b`, if a cut has left it so."""
        inner, (start, end) = node.args[0].bare() if node.args else node, self._span(node)
        if node.op != "!" or inner.op not in OPPOSITE or end - start == node.last - node.first:
            return False
        sign, tokens = inner.args[0].last, list(self.tokens)
        tokens[sign] = OPPOSITE[inner.op]
        places = [
            *range(node.first),
            *range(inner.first, inner.last),
            *range(node.last, len(tokens)),
        ]
        if not self._is_same(plain := tuple([tokens[place] for place in places])):
            return False
        self.inverted.append(self.kept[sign])
        self.kept, self.tokens = [self.kept[place] for place in places], plain
        return True

    def _cut_one(self, node: Node, given: Formula, above: Node | None) -> bool:
        for index, operand, context in self._operands(node, given):
            if node.op not in ("()", "!"):
                holds = self.holds(self.tokens[operand.first : operand.last])
                value = self._value(holds, context)
                # `defined(X) && X >= 7` must lose its comparison, though either would do.
                if value is not None and self._only_asks_for_presence(operand):
                    value = self.space.constant(
                        holds, self.space.and_(self.builds.supported, context)
                    )
                if value is not None and self._try(node, index, value, context, above):
                    return True
                if self.space.constant(holds, self.builds.versions[0]) is not None:
                    continue
            if self._cut_one(operand, context, node):
                return True
        return False

    def _try(self, node: Node, index: int, value: bool, given: Formula, above: Node | None) -> bool:
        args, operand = node.args, node.args[index]
        if node.op == "?:" and index == 0:
            rest = [args[1 if value else 2]]
            gone = {*range(node.first, rest[0].first), *range(rest[0].last, node.last)}
        elif node.op == ("&&" if value else "||"):
            rest = [*args[:index], *args[index + 1 :]]
            gone = {*range(operand.first, operand.last)}
            gone.add(operand.first - 1 if index == len(args) - 1 else operand.last)
        else:
            return False
        attempts = [gone]
        alone = len(rest) == 1 and (rest[0].op in ("()", "!") or not rest[0].args)
        if above and above.op == "()" and alone:
            attempts.insert(0, gone | {above.first, above.last - 1})
        for attempt in attempts:
            kept = [position for place, position in enumerate(self.kept) if place not in attempt]
            tokens = tuple([self.condition[position] for position in kept])
            if self._is_same(tokens):
                holds = self.holds(self.tokens[operand.first : operand.last])
                others = self.space.negate(holds) if value else holds
                others = self.space.all((self.builds.versions[0], given, others))
                self.cuts.append(Cut(*self._span(operand), value, others))
                self.kept, self.tokens = kept, tokens
                return True
        return False

    def _span(self, node: Node) -> tuple[int, int]:
        return self.kept[node.first], self.kept[node.last - 1] + 1

    def presence_tests(self) -> list[PresenceTest]:
        root = self._root()
        return self._presence(root, TRUE) if root and self._is_versioned(root) else []

    def _only_asks_for_presence(self, node: Node) -> bool:
        """Whether a test is `defined(X)`, a bare `X` or `X > 0`, which say what they mean."""
        node = node.bare()
        if node.op in ("!", "&&", "||"):
            return all(map(self._only_asks_for_presence, node.args))
        if node.op in (">", "!=", "==") and node.args[1].shape() == _ZERO:
            node = node.args[0].bare()
        return node.op == "defined" or (
            node.op == "name" and node.text in self.file_model.model.header_of
        )

    def _presence(self, node: Node, given: Formula) -> list[PresenceTest]:
        space, builds = self.space, self.builds
        tokens = self.tokens[node.first : node.last]
        holds = self.holds(tokens)
        value = self._value(holds, given)
        is_test = (
            value is not None
            and space.constant(holds, space.and_(builds.supported, given)) is None
            and not self._only_asks_for_presence(node)
        )
        headers = self.file_model.model.headers_in(tokens)
        before, after = self.tokens[: node.first], self.tokens[node.last :]
        exceptions = FALSE
        if is_test and value is not None:
            settled = self.holds((*before, str(int(value)), *after))
            exceptions = space.and_(builds.supported, space.differ(settled, self.original))
            macros = [(header, name) for header in headers for name in header.macros]
            # Beside a stand-in, `defined` of a macro that it happens to lack would be an accident.
            macros = [pair for pair in macros if not self.file_model.bindings.elsewhere(pair[0])]
            macros = [pair for pair in macros if pair[1] in tokens] or macros
            for header, name in macros:
                test = ("defined", name) if value else ("!", "defined", name)
                if self._is_same((*before, *test, *after)):
                    return [PresenceTest(*self._span(node), value, header, name, exceptions)]
        inner = [
            test
            for _, operand, context in self._operands(node, given)
            for test in self._presence(operand, context)
        ]
        if inner or not is_test or value is None:
            return inner
        return [PresenceTest(*self._span(node), value, headers[0], None, exceptions)]


def _tested(node: Node) -> Iterator[Node]:
    """Yield a condition, and the operands of its `&&` and `||` at any depth."""
    yield node
    for operand in node.args if node.op in ("()", "&&", "||") else ():
        yield from _tested(operand)
