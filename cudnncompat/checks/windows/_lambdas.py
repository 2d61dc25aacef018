"""Two ways in which a lambda makes a call ambiguous for an older MSVC."""

import re
from collections.abc import Iterator
from itertools import combinations

from cudnncompat.checks.rule import File, Place, Problem
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.checks.windows._shared import analysis_of
from cudnncompat.cpp.overloads import shape_of, signature, takes
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import before, word_before

_LAMBDA = rb"\s*\[[^\[\]]*\]\s*[({]"


def unary_plus(file: File) -> Iterator[Problem]:
    """`+[] {}`: MSVC gives a lambda one conversion to a pointer for each calling convention."""
    compilers = analysis_of(file.context).compilers
    builds, pattern = compilers.affected("plus_lambda"), rb"\+" + _LAMBDA
    if not builds or not re.search(pattern, file.source.data):
        return
    code = file.shared(WindowsCode)
    for plus in (found.start() for found in re.finditer(pattern, code.text)):
        is_unary = before(code.text, plus).endswith(tuple(b"= ( , { ? : ;".split()))
        if is_unary or word_before(code.text, plus) == b"return":
            message = (
                f"'+' before a lambda is ambiguous on {compilers.describe('plus_lambda', builds)} "
                "(error C2593); cast the lambda to its pointer type"
            )
            yield from code.report(plus, plus + 1, message, builds=builds)


def function_overloads(file: File) -> Iterator[Problem]:
    """An older std::function takes any lambda, so overloads on its signature all fit."""
    compilers = analysis_of(file.context).compilers
    builds = compilers.affected("function_overload")
    if not builds:
        return
    code = file.shared(WindowsCode)
    for found in re.finditer(rb"[(,]" + _LAMBDA, code.text):
        bracket = code.location(found.start() + found[0].index(b"["))
        nodes = [node for _, node in bracket.around] if bracket else []
        if not bracket or [node.type for node in nodes[1:3]] != [
            "lambda_expression",
            "argument_list",
        ]:
            continue
        callee = nodes[3].child_by_field_name("function")
        if callee and callee.type in ("identifier", "qualified_identifier"):
            loc = bracket.at(callee)
            if places := _tied(code, loc, nodes[2].named_children.index(nodes[1])):
                yield from code.report(
                    loc.offset,
                    loc.offset + callee.end_byte - callee.start_byte,
                    f"this call is ambiguous on {compilers.describe('function_overload', builds)} "
                    "(error C2668); wrap the lambda in the std::function that is meant",
                    builds=builds,
                    related=places,
                )


def _tied(code: WindowsCode, callee: Location, number: int) -> list[Place]:
    """Two overloads that differ only inside the std::function that takes one argument."""
    call = callee.call
    assert call
    found = code.types.lookup.meaning(callee.words, callee).declarations
    overloads = [
        declared
        for declared in found
        if declared.kind == "function" and takes(declared, shape_of(call))
    ]
    for pair in combinations(overloads, 2):
        one, other = (signature(code.types, declared).parameters for declared in pair)
        differing = [
            n for n, types in enumerate(zip(one, other, strict=False)) if len(set(types)) > 1
        ]
        are_functions = differing == [number] and all(
            p[number].name == "std::function" for p in (one, other)
        )
        if are_functions and one[number].arguments != other[number].arguments:
            return [Place(d.loc.layout.path, d.loc.offset, "this overload fits") for d in pair]
    return []
