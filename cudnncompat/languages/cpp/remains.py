"""Code that fixes have made pointless: an empty function or `if`, `x < 9 || x >= 9`, and more."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import AND, GROUP, NOT, OR
from cudnncompat.analysis.dead.operands import OPPOSITE
from cudnncompat.cpp.arguments import fate_of
from cudnncompat.cpp.bodies import changed_bodies
from cudnncompat.cpp.expressions import is_in_doubt, is_scalar, literal_type, may_run_code, operator
from cudnncompat.cpp.macro_effects import hidden_names
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import (
    branches,
    directives_in,
    has_error,
    is_bare,
    is_jump,
    previous,
    spelling,
    unreached,
)
from cudnncompat.cpp.variables import variable_at
from cudnncompat.edit import Splice
from cudnncompat.languages.cpp.candidates import Candidate
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.conditions import outcomes
from cudnncompat.languages.cpp.leftovers import Leftovers
from cudnncompat.languages.cpp.lifting import remove_all
from cudnncompat.languages.cpp.lowering import Lowering, connective
from cudnncompat.languages.cpp.statements import can_go, take_branch, without_else
from cudnncompat.preprocessor.tokens import texts
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.rewrite.layout import SIMPLIFY, Span, Text
from cudnncompat.rewrite.prose import end_of_branch
from cudnncompat.text import is_in_word, words_in

_EMPTY = "this branch is now empty"
_NEGATED = "only one comparison is left under this negation"
_TAKES_A_TEST = ("condition_clause", "return_statement", "init_declarator", "assignment_expression")
_SAME = "this branch is now the same as the one before it"


class Remnant(NamedTuple):
    """Without `splices`, what to do about it is for a person to say."""

    span: Span
    message: str
    splices: tuple[Splice, ...] = ()
    title: str = "remove the branch"


def remnants(comparisons: Comparisons, text: Text, before: CppFile) -> Iterator[Remnant]:
    """Yield those that an earlier text of the file did not have."""
    data, old = text.data, before.index.data(before.path)
    if _is_empty(comparisons.cpp) and not _is_empty(before):
        yield Remnant((0, 0), "this file no longer declares anything, and can probably be deleted")
    for chain in comparisons.file_model.tree.chains:
        if len(chain.arms) > 1 and data[chain.opener.start : chain.endif.end] not in old:
            arms = [texts(data[arm.directive.end : arm.closer.start]) for arm in chain.arms]
            for (one, other), arm in zip(pairwise(arms), chain.arms[1:], strict=True):
                if one and one == other:
                    yield Remnant(arm.directive.span, _SAME)
    yield from _too_far_in(
        comparisons.file_model.tree, text, before.index.project.tree(before.path)
    )
    squeezed, settled = b"".join(old.split()), dict[Location, bool]()
    for body, _ in changed_bodies(before, comparisons.cpp):
        if texts(data[body.start : body.end]) == ("{", "}"):
            yield from _of_empty_function(body)
        for loc in body.walk():
            if loc.kind == "if_statement" and data[loc.start : loc.end] not in old:
                yield from _of_statement(comparisons, text, loc)
            elif loc.kind == "compound_statement":
                yield from _blank_end(text, loc, old)
                for first, second in pairwise(loc.children):
                    if first.kind == "declaration" and _is_new(squeezed, data, first, second):
                        yield from _of_default(comparisons, first, second)
                    elif is_jump(first) and _is_new(squeezed, data, first, second):
                        yield from _of_jump(comparisons, text, first)
            elif connective(loc) and _is_new(squeezed, data, loc, loc):
                yield from _of_negation(comparisons, loc)
                if _has_opposites(comparisons, loc):
                    settled[loc] = connective(loc) == OR
    seen = [Candidate(loc.start) for loc in settled]
    for outcome in outcomes(comparisons, text, seen, settled) if seen else ():
        for test in (test for test in outcome.decided if not outcome.mistake):
            if any(test.start <= loc.start < test.end for loc in settled):
                message = f"this test is now always {str(test.value).lower()}"
                yield Remnant(test[:2], message, outcome.splices, outcome.title)


def _too_far_in(tree: Tree, text: Text, old: Tree) -> Iterator[Remnant]:
    """Yield the code that was indented under an `#if` that has gone, past the statement above."""
    for arm in (arm for chain in old.chains for arm in chain.arms if not arm.directives):
        outer = old.data[arm.directive.start : arm.directive.body].removesuffix(b"#")
        start, end = arm.directive.end, end_of_branch(old, arm)
        body = old.data[start:end]
        if not outer or arm.chains or b"\\" in body or not old.code[start:end].strip():
            continue
        if old.data.count(body) != 1 or text.data.count(body) != 1:
            continue
        at, lines = text.data.index(body), body.splitlines(keepends=True)
        above, inner = previous(tree.code, at), text.indent(at)
        is_deeper = inner != outer == text.indent(above) and inner.startswith(outer)
        is_level = all(line.startswith(inner) for line in lines if line.strip())
        # Moving the lines of a raw string would change it.
        is_free = b'R"' not in body and not directives_in(tree, above, at)
        if is_deeper and is_level and is_free and tree.code[above] == ord(";"):
            new = b"".join(outer + line[len(inner) :] if line.strip() else line for line in lines)
            span = at + len(inner), at + len(lines[0].rstrip())
            splices = (Splice(at, at + len(body), new),)
            yield Remnant(span, "this code is still indented for its #if", splices, "move it out")


def _is_new(squeezed: bytes, data: bytes, first: Location, last: Location) -> bool:
    """Whether a stretch of code is missing from the earlier text, which is without white space."""
    return b"".join(data[first.start : last.end].split()) not in squeezed


def _of_jump(comparisons: Comparisons, text: Text, jump: Location) -> Iterator[Remnant]:
    """Remove what follows a `return` that an `#if` used to hold."""
    tree, tail = jump.layout.tree, unreached(jump, jump)
    gone = [(jump.end, tail[-1].end)]
    is_free = tree.code[previous(tree.code, jump.start)] in b";{}" and can_go(tail, jump.end)
    if is_free and not Leftovers(comparisons, gone).obstacle(gone):
        splices = remove_all(text, [(each.start, each.end) for each in tail])
        span = tail[0].start, tail[-1].end
        yield Remnant(span, "this code is now never reached", splices, "remove it")


def _blank_end(text: Text, block: Location, old: bytes) -> Iterator[Remnant]:
    """Remove the blank lines that stood between a block's code and its last directive."""
    data, brace = text.data, block.end - 1
    last = len(data[:brace].rstrip())
    start, end = text.line_end(last), text.line_start(brace)
    is_blank = start < end and text.starts_line(brace) and data[last - 1] in b";}"
    # The lines on either side tell this block from others, though a fix may have changed one.
    around = data[text.line_start(last) : block.end], data[last : block.end + 40]
    if is_blank and not any(piece in old for piece in around):
        message = "this block now ends in a blank line"
        yield Remnant((brace, block.end), message, (Splice(start, end),), "remove the line")


def _of_default(comparisons: Comparisons, first: Location, second: Location) -> Iterator[Remnant]:
    """Write `int n = 0; n = Count();` as `int n = Count();`."""
    tree, write = first.layout.tree, next(iter(second.children), second)
    name, value = write.field("left"), write.field("right")
    if not name or not value or not is_bare(write) or tree.data[first.end : second.start].strip():
        return
    variable = variable_at(name) if name.kind == "identifier" else None
    default = variable.initializer if variable and variable.statement == first else None
    if not variable or not default or not (literal_type(default) or default.kind == "null"):
        return
    is_plain = first.children == [first.field("type"), variable.declarator] and not variable.is_auto
    code = tree.code[value.start : value.end]
    if (
        is_plain
        and tree.data[name.end : value.start].strip() == b"="
        and tree.data[default.end : first.end].strip() == b";"
        and value.kind != "initializer_list"
        and name.text not in words_in(code) | hidden_names(first.layout.macros, code)
        and is_scalar(variable.type_in(comparisons.cpp))
    ):
        splices = (Splice(default.start, value.start),)
        message = f"'{name.text}' is now assigned twice"
        yield Remnant((name.start, name.end), message, splices, "keep one assignment")


def _comparison(loc: Location) -> Location | None:
    while connective(loc) == GROUP:
        loc = loc.children[0]
    return loc if operator(loc) in OPPOSITE and not has_error(loc) else None


def _compares_integers(comparisons: Comparisons, test: Location) -> bool:
    """Only then are `<` and `>=` opposites: a NaN fails both, and a class may define each."""
    lowering, cpp = Lowering(comparisons), comparisons.cpp
    if not lowering.is_pure(test) or may_run_code(cpp, test):
        return False
    types = map(cpp.type_of, test.children)
    return bool(lowering.test(test).subjects) or all(each and each.is_integer for each in types)


def _has_opposites(comparisons: Comparisons, loc: Location) -> bool:
    """Whether the two operands of an `||` or `&&` are such as `x < 9` and `x >= 9`."""
    one, other = map(_comparison, (loc.children[0], loc.children[-1]))
    if not one or not other or OPPOSITE[operator(one)] != operator(other):
        return False
    is_alike = list(map(spelling, one.children)) == list(map(spelling, other.children))
    # Literals are masked, so two of them may only look alike.
    return is_alike and b'"' not in spelling(one) and _compares_integers(comparisons, one)


def _of_negation(comparisons: Comparisons, loc: Location) -> Iterator[Remnant]:
    """Write `!(a < b)` as `a >= b`, where that needs no parentheses."""
    test, parent = _comparison(loc.children[0]), loc.parent
    sign, tree = test.field("operator") if test else None, loc.layout.tree
    if connective(loc) != NOT or not test or not sign or not parent or is_in_doubt(loc, True):
        return
    is_loose = connective(parent) in (AND, OR, GROUP) or parent.kind in _TAKES_A_TEST
    is_plain = tree.data[loc.start : loc.end] == tree.code[loc.start : loc.end]
    is_free = fate_of(tree, loc.start, loc.end, loc.layout.macros).can_be_respelled
    if is_loose and is_plain and is_free and _compares_integers(comparisons, test):
        splices = (
            Splice(loc.start, test.start, b" " * is_in_word(tree.data[loc.start - 1 : loc.start])),
            Splice(sign.start, sign.end, OPPOSITE[operator(test)].encode()),
            Splice(test.end, loc.end, b" " * is_in_word(tree.data[loc.end : loc.end + 1])),
        )
        yield Remnant((loc.start, loc.end), _NEGATED, splices, SIMPLIFY)


def _of_empty_function(body: Location) -> Iterator[Remnant]:
    """A constructor may still have members to set."""
    function, owner = body.function, body.parent
    if function and owner and all(c.kind != "field_initializer_list" for c in owner.children):
        declarators = (loc for loc in owner.walk() if loc.kind == "function_declarator")
        if function.name and (found := next(declarators, None)):
            name = found.children[0]
            yield Remnant((name.start, name.end), f"{name.text} now does nothing")


def _of_statement(comparisons: Comparisons, text: Text, loc: Location) -> Iterator[Remnant]:
    test, clause, (then, other) = loc.field("condition"), loc.field("alternative"), branches(loc)
    if not test or not then or has_error(loc):
        return
    first, last = (texts(text.data[each.start : each.end]) for each in (then, other or then))
    keyword = (clause.start, clause.start + 4) if clause else (loc.start, loc.start + 2)
    if last != ("{", "}"):
        if other and first == last:
            yield Remnant(keyword, _SAME)
    elif other:
        yield Remnant(keyword, _EMPTY, without_else(text, loc))
    else:
        gone = [(test.start, test.end)]
        is_pure = all(map(Lowering(comparisons).is_pure, test.children))
        is_pure = is_pure and not may_run_code(comparisons.cpp, test)
        is_free = is_pure and not Leftovers(comparisons, gone).obstacle(gone)
        splices = take_branch(comparisons, text, loc, False, ()).splices if is_free else ()
        yield Remnant(keyword, _EMPTY, splices)


def _is_empty(cpp: CppFile) -> bool:
    """Whether a file has nothing but includes, its guard and empty namespaces."""
    layout = cpp.index.layout(cpp.path)
    if not layout or not layout.is_sound:
        return False
    tree = layout.tree
    guard = tree.include_guard.directives[0] if tree.include_guard else None
    others = (directive.name for directive in tree.directives if directive is not guard)
    codes = (tree.code[statement.start : statement.end].strip() for statement in layout.statements)
    return {"define", "error"}.isdisjoint(others) and all(code == b";" for code in codes)
