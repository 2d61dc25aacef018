"""Finds the code that checks a call's status, so that an added call can be checked alike."""

from typing import NamedTuple

from cudnncompat.analysis.guards.blocks import Stopping, stops
from cudnncompat.analysis.guards.failures import asserts, reports
from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.cpp.expressions import operator
from cudnncompat.cpp.macro_effects import outermost
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import (
    branches,
    callee_name,
    directives_in,
    has_error,
    has_label,
    is_jump,
    statements,
)
from cudnncompat.project.project import Project

_PLAIN = (
    *("identifier", "field_identifier", "namespace_identifier", "qualified_identifier", "this"),
    *("field_expression", "number_literal", "string_literal", "string_content", "escape_sequence"),
    *("binary_expression", "unary_expression", "parenthesized_expression", "condition_clause"),
)


class StatusCheck(NamedTuple):
    """The code from `start` to `end` makes a call and deals with its status.

    It `can_be_repeated` for another call if all that it does after a success is go on. If a macro
    in it may declare a variable, the copy `needs_braces`.
    """

    start: int
    end: int
    can_be_repeated: bool
    needs_braces: bool = False


def status_check(project: Project, statement: Location, call: Location) -> StatusCheck | None:
    """Return None if neither a call's statement nor the next one looks at the status."""
    holder, test, subject, start = call.parent, statement, call, statement.start
    if not holder or holder == statement:
        return None
    is_sole = True
    if holder.parent == statement and holder.kind in ("assignment_expression", "init_declarator"):
        name, block = holder.children[0], statement.parent
        later = (each for each in block.children if each.start > start) if block else ()
        test = next(iter(later), statement)
        uses = [loc for loc in test.walk() if loc.text == name.text and loc.start > call.end]
        if not uses:
            return None
        subject, start = uses[0], holder.start
        others = [each for each in statement.children if each != statement.field("type")]
        is_sole = others == [holder] and "constexpr" not in statement.text
    is_alone = not directives_in(call.layout.tree, start, test.end) and not has_error(test)
    repeats = is_sole and is_alone and _only_refuses(project, test, subject)
    return StatusCheck(start, test.end, repeats, _may_declare(test))


def _only_refuses(project: Project, test: Location, status: Location) -> bool:
    """Whether a statement is `CHECK(status);`, or an `if` that leaves when the status is bad."""
    if test.kind == "expression_statement":
        name = callee_name(test.children[0])
        is_macro = name in test.layout.macros or looks_like_macro(name)
        checks = asserts(name) or (not reports(name) and (is_macro or "chk" in name.lower()))
        arguments = test.children[0].arguments if checks else []
        is_checked = any(each.start <= status.start < each.end for each in arguments)
        return is_checked and all(_is_plain(each, status) for each in arguments)
    condition, (then, other) = test.field("condition"), branches(test)
    if test.kind != "if_statement" or not condition or not then or other or has_label(test):
        return False
    if status.start >= condition.end or not _is_plain(condition, status) or not statements(then):
        return False
    if any(operator(loc) in ("&&", "||") for loc in condition.walk()):
        return False
    # Both calls succeed alike, so a test that the first gets past lets the second past too.
    stopping = stops(project, test.layout.tree, then.start, then.end, frozenset())
    return is_jump(statements(then)[-1]) or stopping is Stopping.YES


def _is_plain(loc: Location, status: Location) -> bool:
    """Whether an expression does nothing but look at a status."""
    is_inert = loc.kind in _PLAIN and all(_is_plain(child, status) for child in loc.children)
    return loc == status or is_inert


def _may_declare(test: Location) -> bool:
    """Whether a statement calls one of the project's macros that has several statements."""
    sites = test.layout.macros.sites(callee_name(test.children[0]))
    bodies = (list(outermost(site.definition.body)) for site in sites if site.definition)
    return any(words[:1] != ["if"] and not {";", "="}.isdisjoint(words[:-1]) for words in bodies)
