"""Dead code that still counts, since it makes a function a coroutine or gives it its type."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cudnncompat.cpp.macro_effects import calls_naming, hidden_names
from cudnncompat.languages.cpp.region import Region, Regions
from cudnncompat.rewrite.layout import Span
from cudnncompat.text import find_word, words_in

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("lambda_expression", "function_definition")


def obstacle(file: Regions, spans: Sequence[Span], gone: Sequence[Span]) -> str:
    """Why some spans have to stay, if they do. `gone` is all that the file's fixes remove."""
    for start, end in spans:
        code = file.tree.code[start:end]
        names = words_in(code) | hidden_names(file.macros, code)
        if names & {"co_await", "co_return", "co_yield"}:
            return "the dead code may be what makes the function a coroutine"
        if "return" in names and (region := file.around(start)):
            places = (*find_word(code, b"return"), *calls_naming(file.macros, code, "return"))
            if any(_gives_the_type(region, start + at, gone) for at in places):
                return "the function's type is deduced from a return in the dead code"
    return ""


def _gives_the_type(region: Region, at: int, gone: Sequence[Span]) -> bool:
    """Whether a `return` is the last one with a value in a function that states no type."""

    def stays(place: int) -> bool:
        return not any(start <= place < end for start, end in gone)

    function = _function_at(region, at)
    head, span = region.head, (region.start, region.end)
    if function and (body := function.child_by_field_name("body")):
        head, span = region.flat[region.span(function)[0] : region.span(body)[0]], region.span(body)
    is_deduced = re.search(rb"\bauto\b|\]\s*(?:[(<]|mutable|\Z)", head)
    is_stated = re.search(rb"->(?!.*\bauto\b)", head)
    is_bare = re.compile(rb"return\s*;").match(region.flat, at)
    if not is_deduced or is_stated or is_bare or not stays(span[0]):
        return False
    others = filter(stays, find_word(region.flat, b"return", *span))
    return not any(
        _function_at(region, other) == function and region.is_built_with(other, at)
        for other in others
    )


def _function_at(region: Region, at: int) -> "Node | None":
    """The innermost lambda or local class's function; None for the region's own body."""
    return next((node for node in region.above(at) if node.type in _FUNCTIONS), None)
