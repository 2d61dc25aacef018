"""Takes a branch out of a C++ `if`, and lifts what is left."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial

from cudnncompat.analysis.dead.expressions import Decided
from cudnncompat.analysis.guards.failures import asserts
from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.cpp.bodies import outermost_body
from cudnncompat.cpp.macro_effects import hidden_names, hides_statements
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import (
    always_jumps,
    branches,
    callee_name,
    directives_in,
    has_error,
    has_label,
    is_cut_by_directive,
    is_else_next,
    is_in_block,
    is_sound,
    needs_its_braces,
    previous,
    statement_start,
    unreached,
)
from cudnncompat.edit import Splice
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.lifting import lift, remove
from cudnncompat.memo import memoized
from cudnncompat.project.graph import is_standard
from cudnncompat.rewrite.layout import Outcome, Text
from cudnncompat.text import find_word, words_in

IN_DOUBT = "the code around it could not be parsed with certainty"
DIRECTIVE = "a preprocessor directive cuts across it"
_STANDARD = ("printf", "fprintf", "snprintf", "puts", "memcpy", "memset", "free")
_KEEP = "keep only the branch that is always taken"
_REMOVE = "remove the statement"


def take_branch(
    comparisons: Comparisons, text: Text, loc: Location, value: bool, decided: Sequence[Decided]
) -> Outcome:
    """Replace an `if` or a `while` by what it does when its condition has a value."""
    then, other = branches(loc)
    kept, dropped = (then, other) if value else (other, then)
    if obstacle := _obstacle(loc, kept, dropped):
        return Outcome(decided, obstacle=obstacle)
    start, end, in_block = loc.start, loc.end, is_in_block(loc)
    gone = [(dropped.start, dropped.end)] if dropped else []
    gone.append((start, (then or loc).start))
    if not kept:
        return Outcome(decided, _REMOVE, (_removal(text, loc, in_block),), gone)
    first, last = kept.start, kept.end
    # A remark at the end of a branch without braces goes where that branch does.
    dead_end = dropped.end if dropped else end
    if dropped and dropped.kind != "compound_statement":
        dead_end = _remark(text, dead_end, len(text.data) if value else first) or dead_end
    comments = text.comments_in(start if value else dead_end, first)
    if value and not text.is_one_line(last, end):
        end = dead_end
    is_block = in_block and kept.kind == "compound_statement"
    is_function = partial(_calls_a_function, comparisons)
    if is_block and not needs_its_braces(kept, is_function, _harmless_statements(loc, kept)):
        inside = text.data[first + 1 : last - 1]
        first, last = last - 1 - len(inside.lstrip()), first + 1 + len(inside.rstrip())
        if first > last:
            return Outcome(decided, _REMOVE, (remove(text, start, end),), gone)
    tail = unreached(loc, kept) if in_block else []
    if tail and always_jumps(loc, kept) and can_go(tail, end):
        gone.append((end, end := tail[-1].end))
    elif value and other and (remark := _remark(text, last, other.start)):
        last = remark
    is_else = loc.parent and loc.parent.kind == "else_clause" and not comments
    if is_else and kept.kind == "compound_statement" and text.starts_line(first):
        # The brace keeps its own line, below the `else`.
        after_else = previous(loc.layout.tree.code, start) + 1
        if not text.data[after_else:start].strip():
            splices = Splice(after_else, text.line_start(first), text.newline), Splice(last, end)
            return Outcome(decided, _KEEP, splices[: 1 + (last < end)], gone)
    splice = lift(loc.layout.tree, text, (start, end), (first, last), comments)
    return Outcome(decided, _KEEP, (splice,), gone)


def without_else(text: Text, loc: Location) -> tuple[Splice, ...]:
    """Return the removal of an `if`'s `else` branch, if nothing stands in its way."""
    clause = loc.field("alternative")
    splice = _without(text, clause) if clause and not _obstacle(loc, *branches(loc)) else None
    return (splice,) if splice and not splice.text else ()


def _harmless_statements(loc: Location, kept: Location) -> list[Location]:
    """Return those of a branch that mean the same in the block around its `if`.

    If the `if` ends that block, whatever they declare lives as long as it did. So they are the
    declarations whose names nothing above has, and the assertions, such as `EXPECT_EQ(a, b);`.
    """
    block, body = loc.parent, outermost_body(loc)
    if not block or not body or block.kind != "compound_statement" or has_error(body):
        return []
    tree = loc.layout.tree
    if tree.code[loc.end : block.end].strip() != b"}" or loc.enclosing("switch_statement"):
        return []
    above = tree.without_text[statement_start(tree.code, body.start) : loc.start]
    taken = words_in(above) | hidden_names(loc.layout.macros, above)

    def is_new(statement: Location) -> bool:
        names = [name.text for name in statement.walk() if name.declaration]
        return bool(names) and taken.isdisjoint(names)

    def is_assertion(statement: Location) -> bool:
        name = callee_name(statement.children[0]) if statement.children else ""
        return name.isupper() and name not in loc.layout.macros and asserts(name)

    tests = {"declaration": is_new, "expression_statement": is_assertion}
    return [each for each in kept.children if each.kind in tests and tests[each.kind](each)]


def _calls_a_function(comparisons: Comparisons, call: Location) -> bool:
    """Whether a call can be neither a declaration, as `Guard(g)` is, nor an unseen macro's."""
    callee, model = call.children[0], comparisons.model
    everyday = (name for header in model.headers for name in header.family.api)
    is_launch = b"<<<" in call.layout.tree.code[callee.end : call.end].partition(b"(")[0]
    if is_launch or any(fnmatchcase(callee.text, name) for name in (*_STANDARD, *everyday)):
        return True
    [first, *others] = [argument.text.lstrip("*& ") for argument in call.arguments] or [""]
    may_declare = first.isidentifier() and not others
    may_be_macro = callee.kind == "identifier" and _has_unknown_headers(comparisons)
    if not may_declare and not may_be_macro:
        return True
    if found := comparisons.cpp.resolve(callee).declarations:
        return all(each.kind in ("function", "variable") for each in found)
    # What is left is a known library's, whose types are in a namespace or take a new name.
    is_there = any(find_word(call.layout.tree.data, first, 0, call.start)) if first else False
    return not may_be_macro and callee.kind == "identifier" and is_there


@memoized
def _has_unknown_headers(comparisons: Comparisons) -> bool:
    graph, headers = comparisons.model.project.graph, comparisons.model.headers
    return any(
        not (is_standard(spelling) or graph.resolve(path, spelling))
        and not any(header.is_header(path, spelling) for header in headers)
        for path in graph.brought_in(graph.ancestors(comparisons.cpp.path))
        for spelling in graph.spellings[path]
    )


def _remark(text: Text, after: int, before: int) -> int | None:
    """Return the end of a comment that directly follows a statement, on the same line."""
    found = next((comment for comment in text.comments if after <= comment[0] < before), None)
    return found[1] if found and not text.data[after : found[0]].strip(b" \t") else None


def _obstacle(loc: Location, kept: Location | None, dropped: Location | None) -> str:
    if not is_sound(loc) or (kept and kept.kind == "declaration"):
        return IN_DOUBT
    if dropped and has_label(dropped):
        return "a label in the dead code can still be jumped to"
    bare = (each for each in (kept, dropped) if each and each.kind != "compound_statement")
    names = (each.text.partition("(")[0].strip("; \t\r\n") for each in bare)
    if dropped and any(hides_statements(loc.layout.macros, name) for name in names):
        return "a macro in a branch without braces may be more than one statement"
    return DIRECTIVE if is_cut_by_directive(loc, kept, dropped) else ""


def can_go(tail: list[Location], start: int) -> bool:
    """Whether the statements that follow a jump can simply be removed."""
    layout, end = tail[0].layout, tail[-1].end
    if any(has_error(statement) or has_label(statement) for statement in tail):
        return False
    # A macro from outside the project may be a `case`.
    names = words_in(layout.tree.code[start:end]) - layout.macros.names()
    is_hidden = any(map(looks_like_macro, names)) and tail[0].enclosing("switch_statement")
    return not is_hidden and not directives_in(layout.tree, start, end)


def _removal(text: Text, loc: Location, in_block: bool) -> Splice:
    if loc.parent and loc.parent.kind == "else_clause":
        return _without(text, loc.parent)
    return remove(text, loc.start, loc.end) if in_block else Splice(loc.start, loc.end, b"{}")


def _without(text: Text, clause: Location) -> Splice:
    code, keyword, end = clause.layout.tree.code, clause.start, clause.end
    if is_else_next(code, end):
        # An outer `else` would otherwise join this `if`.
        return Splice(clause.children[-1].start, end, b"{}")
    before = previous(code, keyword) + 1
    if not text.data[before:keyword].strip(b" \t"):
        return Splice(before, end)
    return remove(text, keyword, end)
