"""Whether a branch of C++ code stops the program. This is the one test, under `#if` and `if`."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

from cudnncompat.analysis.guards.failures import asserts, complains, fails, names_failure, words_of
from cudnncompat.cpp.arguments import enclosing_calls
from cudnncompat.cpp.bodies import function_name_at, parse_block, parse_span
from cudnncompat.cpp.model import cpp_file
from cudnncompat.cpp.scopes import Location, name_parts
from cudnncompat.cpp.statements import (
    branches,
    callee_name,
    has_error,
    statement_start,
    statements,
    unreached,
)
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Chain, Tree
from cudnncompat.project.project import Project
from cudnncompat.text import find_word, words_in

# A branch with more statements, or more bytes of code, does work of its own.
_LONGEST_REFUSAL = 5
_LONGEST = 2000
_MAX_DEPTH = 12


class Stopping(IntEnum):
    """How sure a branch is to stop."""

    NO = 0
    # It stops under a further test, only asserts, or only returns -1. That makes a floor guard
    # only of a test of versions alone, and only in the branch for the dropped ones.
    MAYBE = 1
    YES = 2


def stops(
    project: Project, tree: Tree, start: int, end: int, versioned: frozenset[str]
) -> Stopping:
    """Whether the statements in a span throw, exit, return an error, or complain and give up.

    A further test in them is about versions if it has one of the `versioned` names.
    """
    code = b" ".join(tree.code[start:end].split())
    if len(code) > _LONGEST or not _may_stop(project, code, 0):
        return Stopping.NO
    if not (body := parse_block(tree.data[start:end], project.macros)):
        return Stopping.NO
    while len(block := _nonempty(body.children)) == 1 and block[0].kind == "compound_statement":
        body = block[0]
    # The parser is not shown a macro that stands alone on its line.
    inner = body.layout.tree
    edges = [body.start, *(at for each in block for at in (each.start, each.end)), body.end]
    masked = words_in(b" ".join(inner.code[a:b] for a, b in list(pairwise(edges))[::2]))
    if any(fails(name) or _macro_stops(project, name, 0) for name in masked):
        return Stopping.YES
    own = [statement for statement in block if not inner.arm_at(statement.start)]
    outermost = (chain for chain in inner.chains if not chain.opener.arm)
    chains = [c for c in outermost if not any(s.start < c.opener.start < s.end for s in block)]
    is_alone = not own and len(chains) == 1
    found = [_of_chain(project, inner, chain, is_alone, versioned) for chain in chains]
    if len(block) == 1 and _status(block[0]) > 0 and function_name_at(tree, start) == "main":
        found.append(Stopping.MAYBE)
    return max([_of_block(project, own, versioned, 0), *found])


def stopping_branches(
    project: Project, owner: Location, versioned: frozenset[str]
) -> tuple[Stopping, Stopping]:
    """Return how the code stops that runs when a condition holds, and when it does not."""
    then, other = branches(owner)
    rest = unreached(owner, then)
    spans = [(part.start, part.end) if part else (0, 0) for part in (then, other)]
    spans.append((owner.end, rest[-1].end) if rest else (0, 0))
    first, *others = (stops(project, owner.layout.tree, *span, versioned) for span in spans)
    return first, max(others)


def is_asserted(tree: Tree, at: int) -> bool:
    """Whether an offset is in the arguments of an assertion, or before a `?:` that throws."""
    start = statement_start(tree.code, at)
    rest = tree.code[at : at + _LONGEST].partition(b";")[0].partition(b"{")[0]
    # The parser does not know `throw` as an expression.
    return "throw" in words_in(rest.partition(b"?")[2]) or any(
        asserts(call.name) for call in enclosing_calls(tree, at) if call.opening >= start
    )


def may_guard(project: Project, path: str, at: int) -> bool:
    """Whether an offset is asserted, or in the condition of an `if` that has a branch which stops.

    Only the statement is parsed, so this also answers where the function cannot be.
    """
    tree = project.tree(path)
    keyword = max(find_word(tree.code, "if", statement_start(tree.code, at), at), default=None)
    if keyword is not None and (layout := cpp_file(project, path).index.layout(path)):
        first = parse_span(layout, keyword, at + _LONGEST)[:1]
        for owner in (loc for top in first for loc in top.walk() if loc.start == keyword):
            if owner.kind == "if_statement" and any(stopping_branches(project, owner, frozenset())):
                return True
    return is_asserted(tree, at)


def _nonempty(block: Sequence[Location]) -> list[Location]:
    return [statement for statement in block if statement.text != ";"]


def _may_stop(project: Project, code: bytes, depth: int) -> bool:
    """Whether some code has the words for a stop, and so is worth a parse."""
    names, text = words_in(code), b"".join(code.split())
    if any(fails(name) or "assert" in name.lower() for name in names):
        return True
    if any(mark in text for mark in (b"(false", b"(0", b'(!"')) and any(map(asserts, names)):
        return True
    if b"return" in text or b"goto" in text or b"upported" in text:
        values = (rest.lstrip(b"(-")[:1] for rest in text.split(b"return")[1:])
        if b'"' in text or any(map(names_failure, names)) or any(b"1" <= v <= b"9" for v in values):
            return True
    return any(_macro_stops(project, name, depth) for name in names if name in project.macros)


def _of_chain(
    project: Project, tree: Tree, chain: Chain, is_alone: bool, versioned: frozenset[str]
) -> Stopping:
    spans = ((arm.directive.end, arm.closer.start) for arm in chain.arms)
    arms = [stops(project, tree, *span, versioned) for span in spans]
    arms += [Stopping.NO] * (chain.arms[-1].directive.name != "else")
    return _further(arms, is_alone or not versioned.isdisjoint(chain.names))


def _further(arms: Sequence[Stopping], counts: bool) -> Stopping:
    """A stop under a further test counts if that test is about versions, or is all there is."""
    return Stopping.MAYBE if counts and max(arms) and not min(arms) else min(arms)


def _of_block(
    project: Project, block: Sequence[Location], versioned: frozenset[str], depth: int
) -> Stopping:
    # A unit test that is skipped on an old version stops nothing.
    calls = (callee_name(call) for statement in block for call in statement.children[:1])
    words = (word for name in calls for word in words_of(name))
    if not block or depth > _MAX_DEPTH or "skip" in words:
        return Stopping.NO
    found = [_refusal(block)]
    for statement in block:
        if statement.kind == "if_statement":
            test = statement.field("condition")
            arms = [statements(branch) for branch in branches(statement)]
            is_versioned = test and not versioned.isdisjoint(words_in(test.text.encode("latin-1")))
            each = [_of_block(project, arm, versioned, depth + 1) for arm in arms]
            found.append(_further(each, len(block) == 1 or bool(is_versioned)))
        elif statement.kind in ("compound_statement", "do_statement"):
            inner = statements(statement.field("body") or statement)
            found.append(_of_block(project, inner, versioned, depth + 1))
        elif statement.kind == "throw_statement":
            found.append(Stopping.YES)
        elif statement.kind in ("expression_statement", "return_statement") and statement.children:
            found.append(_of_call(project, statement.children[0], len(block) == 1, depth))
    return max(found)


def _of_call(project: Project, call: Location, is_alone: bool, depth: int) -> Stopping:
    """Judge an expression by its first call, as in `LOG(FATAL) << "old"`."""
    while call.kind in ("binary_expression", "parenthesized_expression") and call.children:
        call = call.children[0]
    name = callee_name(call) or (call.text if call.text.isupper() else "")
    if not name.isidentifier():
        return Stopping.NO
    first = "".join(call.arguments[0].text.split()) if call.arguments else ""
    never = first.partition("&&")[0] in ("false", "0") or first.startswith('!"')
    is_fatal = first.rpartition("::")[2].lower().endswith("fatal")
    # `ABORT_IF(status != 0)` is an assertion, whatever else its name says.
    if fails(name) and "if" in words_of(name) and first not in ("true", "1"):
        return Stopping.MAYBE if is_alone else Stopping.NO
    if fails(name) or is_fatal or (never and asserts(name)) or _macro_stops(project, name, depth):
        return Stopping.YES
    return Stopping.MAYBE if is_alone and "assert" in name.lower() else Stopping.NO


@memoized
def _macro_stops(project: Project, name: str, depth: int) -> bool:
    """Whether one of the project's macros has a definition that is sure to stop."""
    bodies = (site.definition.body for site in project.macros.sites(name) if site.definition)
    codes = (" ".join(body).encode("latin-1") for body in bodies if depth < _MAX_DEPTH)
    if not any(_may_stop(project, code, depth + 1) for code in codes):
        return False
    for path in dict.fromkeys(site.path for site in project.macros.sites(name)):
        index = cpp_file(project, path).index
        layout = index.layout(path)
        for define in layout.tree.changes.get(name, ()) if layout else ():
            if layout and define.name == "define":
                body = index.macro_body(layout, define)
                block = _nonempty(body.location(body.root).children)
                if _of_block(project, block, frozenset(), depth + 1) is Stopping.YES:
                    return True
    return False


def _refusal(block: Sequence[Location]) -> Stopping:
    """Whether a few statements end by returning an error, or complain and then give up."""
    *earlier, last = block
    if len(block) > _LONGEST_REFUSAL or has_error(last):
        return Stopping.NO
    value = last.children[0] if last.children else None
    while value and value.kind == "parenthesized_expression" and value.children:
        value = value.children[0]
    if value and value.kind == "assignment_expression" and last.kind == "expression_statement":
        flag, _, truth = value.text.partition("=")
        gives_up = "supported" in flag.lower() and truth.strip() in ("true", "false")
        return Stopping.YES if gives_up and complains(_said(earlier)) else Stopping.NO
    if last.kind not in ("return_statement", "goto_statement"):
        return Stopping.NO
    text = "".join(value.text.split()) if value else ""
    if value and _is_bad_status(value, earlier):
        return Stopping.YES
    has_told = earlier and all('"' in statement.text for statement in earlier)
    if has_told and (_status(last) or text in ("false", "nullptr", "NULL")):
        return Stopping.YES
    said = _said(block if '"' in text else [] if "(" in text else earlier)
    if '"' in said and complains(said):
        return Stopping.YES
    return Stopping.MAYBE if _status(last) < 0 and not earlier else Stopping.NO


def _is_bad_status(value: Location, earlier: Sequence[Location]) -> bool:
    """Not a status that the branch has just got from a call, nor a call that only fetches one."""
    callee = value.field("function") or value
    name = "_".join(word for word, _ in name_parts(callee))
    is_named = callee.kind.endswith(("identifier", "field_expression", "template_function"))
    results = (each.text.partition("=") for each in earlier)
    is_own = any(left.split()[-1:] == [name] and "(" in right for left, _, right in results)
    is_fetched = not {"get", "peek", "last", "check"}.isdisjoint(words_of(name))
    return is_named and names_failure(name) and not is_fetched and not is_own


def _said(block: Sequence[Location]) -> str:
    """Return the text of some statements, with their strings. A plain assignment says nothing."""
    block = [loc for loc in block if '"' in loc.text or "=" not in loc.text]
    return b" ".join(loc.layout.tree.data[loc.start : loc.end] for loc in block).decode("latin-1")


def _status(statement: Location) -> int:
    """Return the number that a statement returns, or else 0."""
    text = "".join(statement.text.split()).removeprefix("return").strip("();").rstrip("uUlL")
    is_number = statement.kind == "return_statement" and text.removeprefix("-").isdecimal()
    return int(text[:20]) if is_number else 0
