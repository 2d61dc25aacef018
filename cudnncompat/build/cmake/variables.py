"""CMake's variables, with their scopes, and the tests of `if()` on them."""

import re
from collections.abc import Callable
from itertools import product

from cudnncompat.build.cmake.expansion import expand
from cudnncompat.build.cmake.expression import Expression
from cudnncompat.build.cmake.syntax import Argument
from cudnncompat.build.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    and_,
    atom,
    compare,
    is_known,
    not_,
    or_,
    serial,
)
from cudnncompat.build.values import Item, Value, computed, initial, merged, unknown

_CONSTANT = re.compile(r"(?i)|[-+]?[0-9.]+|ON|OFF|YES|NO|TRUE|FALSE|Y|N|IGNORE|(?:.*-)?NOTFOUND")
_NAME = re.compile(r"[A-Za-z_][\w.+-]*")
_REFERENCE = re.compile(r"\$\{(\w+)\}")
_MAX_PAIRS = 256

# A scope and a name. Scope 0 is the cache, which every other scope can see.
_Key = tuple[int, str]


class Variables:
    """The variables of one run over all builds. A name that nothing has set is a symbol."""

    def __init__(self) -> None:
        self.scopes: list[dict[str, Value]] = [{}, {}]
        self.parameters: dict[str, Value] = {}
        self._read: set[str] = set()
        # For each branch that is being run, what it has overwritten.
        self._trails: list[dict[_Key, Value | None]] = []

    def get(self, name: str, depth: int | None = None) -> Value:
        scopes = self.scopes if depth is None else self.scopes[: depth + 1]
        for scope in reversed(scopes):
            if name in scope:
                return scope[name]
        self._read.add(name)
        return initial(name)

    def forget(self, name: str) -> None:
        """Let a variable be unknown from here on. One that nothing has read or set already is."""
        if name in self._read or "VERSION" in name.upper() or self.is_set(name):
            self.set(name, computed(name))

    def referred(self, name: str) -> Value:
        """What `${name}` gives. Inside a macro, that may be one of its `parameters`."""
        return self.parameters.get(name) or self.get(name)

    def was_read(self, name: str) -> bool:
        """Whether something has read the value that a variable had when CMake started."""
        return name in self._read

    def is_set(self, name: str) -> bool:
        return any(name in scope for scope in self.scopes)

    def set(self, name: str, value: Value, depth: int | None = None) -> None:
        depth = len(self.scopes) - 1 if depth is None else depth
        if self._trails:
            self._trails[-1].setdefault((depth, name), self.scopes[depth].get(name))
        self.scopes[depth][name] = value

    def set_in_parent(self, name: str, value: Value) -> None:
        if len(self.scopes) > 2:
            self.set(name, self.get(name))
            self.set(name, value, len(self.scopes) - 2)

    def set_in_cache(self, name: str, value: Value) -> None:
        """Whether this hides a normal variable of that name depends on a policy of CMake's."""
        self.set(name, value, 0)
        if any(name in scope for scope in self.scopes[1:]):
            self.set(name, merged(unknown(), value, self.get(name)))

    def either(
        self, test: Condition, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> None:
        """Run both sides from the same values, and merge what they set."""
        sides = [self._aside(then), self._aside(otherwise)]
        keys = dict.fromkeys(key for side in sides for key in side)
        pairs = {key: [side.get(key) or self.get(key[1], key[0]) for side in sides] for key in keys}
        for (depth, name), pair in pairs.items():
            self.set(name, merged(test, *pair), depth)

    def _aside(self, run: Callable[[], object]) -> dict[_Key, Value]:
        self._trails.append({})
        run()
        changes = {}
        for (depth, name), old in self._trails.pop().items():
            if depth < len(self.scopes):
                changes[depth, name] = self.scopes[depth].pop(name)
                if old:
                    self.scopes[depth][name] = old
        return changes

    def holds(self, test: Expression, path: str, leaves: list[Condition]) -> Condition:
        """Where the test of an `if()` is true. That of each leaf is added to `leaves`."""
        if test.op == "leaf":
            leaves.append(self._leaf(test.arguments, path))
            return leaves[-1]
        operands = [self.holds(operand, path, leaves) for operand in test.operands]
        if test.op == "not":
            return not_(operands[0])
        return or_(*operands) if test.op == "or" else and_(*operands)

    def _leaf(self, arguments: tuple[Argument, ...], path: str) -> Condition:
        words = [argument.text for argument in arguments]
        if len(words) == 1:
            value, name = self.operand(arguments[0], path, is_alone=True)
            return _any_item(value, lambda item: _tested("TRUE", item.text, "", name))
        if len(words) == 2 and (subject := expand(arguments[1], path, self.referred).text):
            if words[0] == "DEFINED" and is_known(subject):
                return _any_item(self.get(subject.replace("ENV{", "ENV:").rstrip("}")), _defined)
            if words[0] == "EXISTS" and is_known(subject):
                # The build may write the file between two tests, so each is an atom of its own.
                return atom("EXISTS", subject, str(next(serial)))
            return atom(words[0], subject) if words[0] == "POLICY" else unknown()
        if len(words) != 3:
            return unknown() if words else NEVER
        left, name = self.operand(arguments[0], path)
        if words[1] == "IN_LIST":
            items = self.operand(arguments[2], path)[0].items
            if left.text and is_known(left.text) and items and is_known(items[0].text):
                return or_(*(item.condition for item in items if item.text == left.text), unknown())
        # A bare word such as Clang is a string, unless the project has a variable of that name.
        is_word = words[1] == "STREQUAL" and words[2].isalnum() and not self.is_set(words[2])
        if words[1] == "MATCHES" or is_word:
            right, other = expand(arguments[2], path, self.referred), ""
        else:
            right, other = self.operand(arguments[2], path)
        if words[1] == "STREQUAL" and not left.is_scalar and right.text and is_known(right.text):
            return _is_list_equal(left, right.text)
        if not (left.is_scalar and right.is_scalar) or len(left[0]) * len(right[0]) > _MAX_PAIRS:
            return unknown()
        return or_(
            *(
                and_(one.condition, two.condition, _compared(words[1], one, two, name, other))
                for one, two in product(left.items, right.items)
            )
        )

    def operand(self, argument: Argument, path: str, is_alone: bool = False) -> tuple[Value, str]:
        """An operand's value, and the variable that it was read from."""
        value = expand(argument, path, self.referred)
        text = value.text or ""
        # Only alone is a word such as `n` or `Y` a constant, whatever variables there are.
        is_name = not _CONSTANT.fullmatch(text) or (not is_alone and self.is_set(text))
        if argument.kind == "unquoted" and _NAME.fullmatch(text) and is_name:
            return self.get(text), text
        reference = _REFERENCE.fullmatch(argument.text)
        # Such a word may be taken for the name of yet another variable.
        if (is_alone or argument.kind == "unquoted") and any(
            _NAME.fullmatch(item.text) and not _CONSTANT.fullmatch(item.text)
            for item in value.items
            if is_alone or self.is_set(item.text)
        ):
            return Value(()), ""
        return value, reference[1] if reference else ""


def _any_item(value: Value, test: Callable[[Item], Condition]) -> Condition:
    if not value.is_scalar:
        return unknown()
    return or_(*(and_(item.condition, test(item)) for item in value.items))


def _is_list_equal(value: Value, text: str) -> Condition:
    """A list equals a text if that is its one item, but never while it has a foreign item."""
    items = [item for item in value.items if item.text]
    foreign = (i.condition for i in items if is_known(i.text) and i.text.strip() not in text)
    is_there, has_others = (
        or_(*(item.condition for item in items if (item.text == text) is wanted))
        for wanted in (True, False)
    )
    return and_(not_(or_(*foreign)), or_(and_(is_there, not_(has_others)), unknown()))


def _defined(item: Item) -> Condition:
    return atom("DEFINED", item.text) if re.fullmatch(r"\$\{[^}]*\}", item.text) else ALWAYS


def _compared(op: str, left: Item, right: Item, name: str, other: str) -> Condition:
    """The unknown operand comes first where the test can be turned round."""
    if is_known(left.text) and not is_known(right.text) and re.search("LESS|GREATER|EQUAL", op):
        op = op.replace("LESS", "GREATER") if "LESS" in op else op.replace("GREATER", "LESS")
        left, right, name = right, left, other
    return _tested(op, left.text, right.text, name)


def _tested(op: str, left: str, right: str, name: str) -> Condition:
    # Paths depend on where the project stands, and whether another project adds it.
    value = None if "/" in left and op == "STREQUAL" and right else compare(op, left, right)
    return atom(op, left, right, name) if value is None else ALWAYS if value else NEVER
