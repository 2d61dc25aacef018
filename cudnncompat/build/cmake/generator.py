"""Generator expressions, as conditions on the items that they wrap."""

import re
from collections.abc import Iterable, Iterator

from cudnncompat.build.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    and_,
    atom,
    decided,
    not_,
    or_,
)
from cudnncompat.build.values import Item, unknown

# What `$<COMPILE_LANGUAGE:...>` tests, as if it were a variable.
LANGUAGE = "COMPILE_LANGUAGE"
_PLAIN = {"1": ALWAYS, "BUILD_INTERFACE": ALWAYS, "0": NEVER, "INSTALL_INTERFACE": NEVER}


def unwrapped(items: Iterable[Item]) -> Iterator[Item]:
    """`$<condition:a b>` gives `a` and `b` under that condition. It may span several items."""
    around: list[Condition] = []
    for item in items:
        text = item.text.strip()
        if not around and "$<" not in text:
            yield item
            continue
        while text.startswith("$<") and len(parts := _split(text[2:], ":")) > 1:
            around.append(_condition(parts[0]))
            text = text[len(parts[0]) + 3 :].lstrip()
        condition = and_(item.condition, *around)
        while around and text.endswith(">") and text.count(">") > text.count("$<"):
            around.pop()
            text = text[:-1].rstrip()
        if text and condition is not NEVER:
            yield Item(text, condition, item.origins)


def _split(text: str, separator: str) -> list[str]:
    """At each separator that is not inside a nested expression."""
    parts, depth = [""], 0
    for token in re.split(r"(\$\{[^}]*\}|\$<|[>:,])", text):
        depth += (token == "$<") - (token == ">")
        if token == separator and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _condition(text: str) -> Condition:
    found = re.fullmatch(r"\$<(\w+):(.*)>", text)
    if not found or text.count("$<") > 50:
        return _PLAIN.get(text) or unknown()
    name, operands = found[1], _split(found[2], ",")
    if name in ("AND", "OR", "NOT"):
        terms = [_condition(operand) for operand in operands]
        return not_(terms[0]) if name == "NOT" else (and_ if name == "AND" else or_)(*terms)
    if "$<" in found[2]:
        return unknown()
    if name == "COMPILE_LANG_AND_ID":
        compiler = _one_of(f"CMAKE_{operands[0]}_COMPILER_ID", operands[1:])
        return and_(_one_of(LANGUAGE, operands[:1]), compiler)
    if name in (LANGUAGE, "PLATFORM_ID") or name.endswith("_COMPILER_ID"):
        variable = {LANGUAGE: name, "PLATFORM_ID": "CMAKE_SYSTEM_NAME"}.get(name, f"CMAKE_{name}")
        return _one_of(variable, operands)
    return decided("TRUE" if name == "BOOL" else name, *operands[:2])


def _one_of(variable: str, values: list[str]) -> Condition:
    return or_(*(atom("STREQUAL", f"${{{variable}}}", value, variable) for value in values))
