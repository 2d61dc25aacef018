"""Conditions on a build, as plain terms. `languages/cmake` lowers them to the solver."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import NamedTuple

# A symbol that need not be the same wherever it stands.
ANYTHING = "${}"
serial = count()

_ORDERS = {
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "EQUAL": operator.eq,
    "GREATER_EQUAL": operator.ge,
    "GREATER": operator.gt,
}
_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]*)?")
_FALSE_WORDS = ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")
SYMBOL = re.compile(r"\$\{([^{}]*)\}")


class Atom(NamedTuple):
    """A test that reading cannot settle, such as `Atom("LESS", "${CUDA_VERSION}", "11")`.

    `op` is a keyword of `if()`, or TRUE for a plain truth test. In the operands, `${X}` is what X
    held when CMake started, `${X@}` what `find_package` or `enable_language` put in it, and
    `${X#7}` what a command computed. `${X[0:2]@}` is the first two numbers of the version `${X@}`.
    `variable` is the name through which `left` was read.
    """

    op: str
    left: str
    right: str = ""
    variable: str = ""


class Condition:
    """An `and`, `or` or `not` of `operands`, or an `atom`. Terms are shared, and never copied.

    `made` is a serial number: a later test in a build file has a higher one.
    """

    __slots__ = ("atom", "made", "op", "operands")

    def __init__(
        self, op: str, operands: tuple["Condition", ...] = (), atom: Atom | None = None
    ) -> None:
        self.op = op
        self.operands = operands
        self.atom = atom
        self.made = next(serial) if atom else 0


ALWAYS = Condition("and")
NEVER = Condition("or")


def atom(op: str, left: str, right: str = "", variable: str = "") -> Condition:
    if ANYTHING in left + right:
        left = f"${{#{next(serial)}}}"
    return Condition("atom", (), Atom(op, left, right, variable))


def decided(op: str, left: str, right: str = "") -> Condition:
    """Return ALWAYS or NEVER for a test of known texts, and otherwise the atom."""
    value = compare(op, left, right)
    return atom(op, left, right) if value is None else ALWAYS if value else NEVER


def not_(condition: Condition) -> Condition:
    if condition is ALWAYS or condition is NEVER:
        return NEVER if condition is ALWAYS else ALWAYS
    return condition.operands[0] if condition.op == "not" else Condition("not", (condition,))


def _joined(operands: Iterable[Condition], neutral: Condition, final: Condition) -> Condition:
    kept = dict.fromkeys(operands)
    kept.pop(neutral, None)
    for term in kept:
        if term is final or (term.op == "not" and term.operands[0] in kept):
            return final
    return Condition(neutral.op, tuple(kept)) if len(kept) > 1 else next(iter(kept), neutral)


def and_(*operands: Condition) -> Condition:
    if len(operands) == 2:
        # The commonest case by far, so it skips the general one's bookkeeping.
        one, other = operands
        if one is ALWAYS or other is ALWAYS:
            return other if one is ALWAYS else one
        if one is not other and one.op == other.op == "and":
            return Condition("and", operands)
    return _joined(operands, ALWAYS, NEVER)


def or_(*operands: Condition) -> Condition:
    return _joined(operands, NEVER, ALWAYS)


def choose(test: Condition, then: Condition, otherwise: Condition) -> Condition:
    if then is otherwise or otherwise is NEVER:
        return then if then is otherwise else and_(test, then)
    if then is NEVER:
        return and_(not_(test), otherwise)
    return or_(and_(test, then), and_(not_(test), otherwise))


def bottom_up(condition: Condition, done: Mapping[Condition, object]) -> Iterable[Condition]:
    """The terms that are not `done`, operands first. The caller adds each to `done`."""
    pending = [condition]
    while pending:
        if pending[-1] in done:
            pending.pop()
        elif waiting := [term for term in pending[-1].operands if term not in done]:
            pending += waiting
        else:
            yield pending.pop()


def atoms(condition: Condition) -> list[Atom]:
    seen: dict[Condition, Atom | None] = {}
    for term in bottom_up(condition, seen):
        seen[term] = term.atom
    return list(dict.fromkeys(filter(None, seen.values())))


def assuming(
    condition: Condition,
    truth: Callable[[Atom], bool | None],
    done: dict[Condition, Condition] | None = None,
) -> Condition:
    """Return what is left of a condition, given the truth of some atoms.

    `done` keeps the results for later calls with the same `truth`.
    """
    done = {} if done is None else done
    for term in bottom_up(condition, done):
        operands = tuple(done[operand] for operand in term.operands)
        if term.atom:
            value = truth(term.atom)
            done[term] = term if value is None else ALWAYS if value else NEVER
        elif operands == term.operands:
            done[term] = term
        elif term.op == "not":
            done[term] = not_(operands[0])
        else:
            done[term] = and_(*operands) if term.op == "and" else or_(*operands)
    return done[condition]


def evaluate(condition: Condition, truth: Callable[[Atom], bool | None]) -> bool | None:
    """The condition's value, given the truth of some atoms; None if the others matter."""
    return {ALWAYS: True, NEVER: False}.get(assuming(condition, truth))


def implied(condition: Condition) -> dict[Atom, bool]:
    """Return the atoms that plainly must be true or false for a condition to hold."""
    found, pending, seen = {}, [(condition, True)], {(condition, True)}
    for term, wanted in pending:
        if term.atom:
            found[term.atom] = wanted
        elif term.op in ("not", "and" if wanted else "or"):
            below = [(operand, wanted != (term.op == "not")) for operand in term.operands]
            pending += (pair for pair in below if pair not in seen)
            seen.update(below)
    return found


def given(variables: Mapping[str, str]) -> Callable[[Atom], bool | None]:
    """The truth of atoms where some variables have these values. An empty one is not defined."""

    def filled(text: str) -> str:
        return SYMBOL.sub(lambda found: variables.get(found[1].rstrip("@#"), found[0]), text)

    def truth(test: Atom) -> bool | None:
        left = filled(test.left)
        if test.op == "DEFINED" and is_known(left):
            return bool(left)
        return compare(test.op, left, filled(test.right))

    return truth


def is_known(text: str) -> bool:
    return "${" not in text


def symbol_name(text: str) -> str:
    """The variable that a text stands for, if it is just one symbol."""
    found = SYMBOL.fullmatch(text)
    return found[1].partition("#")[0].partition("[")[0].rstrip("@") if found else ""


def numbers_cut(text: str) -> slice | None:
    """Return which numbers of a version a symbol such as `${X[0:2]@}` stands for."""
    first, colon, last = text.partition("[")[2].partition("]")[0].partition(":")
    return slice(int(first), int(last)) if colon and (first + last).isdecimal() else None


def version_parts(text: str) -> tuple[int, ...]:
    """A version as CMake compares it: up to the first part that is no number, less final zeros."""
    found = re.match(r"[0-9]{1,18}(?:\.[0-9]{1,18})*", text)
    parts = [int(part) for part in found[0].split(".")] if found else []
    while parts and not parts[-1]:
        parts.pop()
    return tuple(parts)


def compare(op: str, left: str, right: str = "") -> bool | None:
    """What CMake makes of a test of known texts; None for any other."""
    if not is_known(left + right):
        return None
    if op == "TRUE":
        return left.upper() not in _FALSE_WORDS and not left.endswith("-NOTFOUND")
    if op == "STREQUAL":
        return left == right
    if op == "MATCHES":
        return _matches(left, right)
    if op.startswith("VERSION_") and op[8:] in _ORDERS:
        return bool(_ORDERS[op[8:]](version_parts(left), version_parts(right)))
    if op in _ORDERS and (one := _NUMBER.match(left)) and (other := _NUMBER.match(right)):
        return bool(_ORDERS[op](float(one[0]), float(other[0])))
    return None


def _matches(text: str, pattern: str) -> bool | None:
    """Only for patterns that mean the same to Python, and cannot take it long."""
    repeats = len(re.findall(r"[*+?]", pattern))
    if repeats > 3 or len(text) > 300 or re.search(r"\)[*+]|\\\w|\(\?|\{|\[\[|[*+?]{2}", pattern):
        return None
    try:
        return bool(re.search(pattern, text))
    except re.error:
        return None
