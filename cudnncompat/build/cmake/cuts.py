"""Follows a version through the CMake commands that cut numbers out of it.

`${X@}` is a version that CMake found, and `${X[0:2]@}` its major and minor.
"""

import re
from collections.abc import Callable

from cudnncompat.build.cmake.variables import Variables
from cudnncompat.build.conditions import NEVER, Condition, symbol_name
from cudnncompat.build.values import Value, computed, merged

_MATCH_NAMES = [f"CMAKE_MATCH_{number}" for number in range(10)]
_NUMBER = "[0-9]+"


def numbers_matched(pattern: str) -> int:
    """Return how many numbers of a version a pattern needs; 0 if it is of another kind."""
    bare = pattern.removeprefix("^").replace("(", "").replace(")", "").replace("[.]", "\\.")
    numbers = bare.removesuffix(".*").removesuffix("\\.").split("\\.")
    is_whole = pattern.count(_NUMBER) == len(numbers) and ")*" not in pattern
    is_plain = set(numbers) == {_NUMBER} and len(numbers) < 4 and is_whole
    return len(numbers) + bare.removesuffix(".*").endswith("\\.") if is_plain else 0


def group(pattern: str, subject: Value, number: int, name: str) -> Value:
    """Return what a group of a pattern matches, to be stored in the variable `name`."""
    try:
        # Each digit of the sample is its own position.
        found = re.match(pattern, "0.1.2.3") if numbers_matched(pattern) else None
        text = found[number] if found else ""
    except (re.error, IndexError):
        text = ""
    if not (text[:1].isdigit() and text[-1] in "012"):
        return computed(name)
    return _each(subject, "@}", lambda version: f"{version}[{text[0]}:{int(text[-1]) + 1}]", name)


def set_matches(variables: Variables, pattern: str, subject: Value, matched: Condition) -> None:
    """Set `CMAKE_MATCH_1` and its kin, as every use of a regular expression does."""
    matched = matched if numbers_matched(pattern) else NEVER
    for number, name in enumerate(_MATCH_NAMES):
        if matched is NEVER or number > pattern.count("("):
            variables.forget(name)
        else:
            variables.set(
                name, merged(matched, group(pattern, subject, number, name), computed(name))
            )


def forget_matches(variables: Variables) -> None:
    """Let the last match be unknown, if it was cut from a version."""
    values = (variables.get(name) for name in _MATCH_NAMES[:4])
    if any("@}" in item.text for value in values for item in value.items):
        set_matches(variables, "", computed(), NEVER)


def split(subject: Value, name: str) -> Value:
    """Return a version as a list of its numbers."""
    return _each(subject, "@}", lambda version: f"{version}[,]", name)


def number_at(numbers: Value, index: str, name: str) -> Value:
    """Return one item of a list that `split` made."""
    if index not in ("0", "1"):
        return computed(name)
    return _each(numbers, "[,]@}", lambda version: f"{version}[{index}:{int(index) + 1}]", name)


def _each(subject: Value, ending: str, cut: Callable[[str], str], name: str) -> Value:
    """Cut each alternative that is a found version. Nothing is known of the others."""
    other, items = computed(name), []
    for item in subject.items:
        version = symbol_name(item.text)
        is_version = item.text == f"${{{version}{ending}"
        items.append(
            item._replace(text=f"${{{cut(version)}@}}" if is_version else other.text or "")
        )
    return Value(tuple(items), True) if subject.is_scalar else other
