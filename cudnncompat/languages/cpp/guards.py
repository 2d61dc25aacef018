"""Floor guards in C++ code: tests that stop the program. They enforce the policy, so they stay."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from cudnncompat.analysis.guards.failures import asserts, is_failure
from cudnncompat.cpp import syntax
from cudnncompat.languages.cpp.region import Region, statement_start
from cudnncompat.preprocessor.tree import Tree

if TYPE_CHECKING:
    from tree_sitter import Node

_JUMPS = ("return", "break", "continue", "goto", "throw", "co_return")
# In a name, such as that of a status code.
_FAILURE = (
    r"(?i:err(?:or|\b|_)|fail|invalid|(?:un|not_?)(?:support|implement|availab))|\bE[A-Z]{4,}\b"
)
_COMPLAINT = re.compile(
    rb"(?i)stderr|\bcerr\b|error|warn|requir|need|support|must|too old|newer|later|least|minimum"
    rb"|upgrade|fail|incompatible|cannot"
)
# A branch with more statements than this does work of its own.
_LONGEST_REFUSAL = 5


def statements(arm: "Node | None") -> list["Node"]:
    if arm and arm.type == "else_clause":
        arm = arm.named_children[-1]
    if arm and arm.type == "compound_statement":
        return arm.named_children
    return [arm] if arm else []


def is_jump(statement: "Node") -> bool:
    return statement.type.removesuffix("_statement") in _JUMPS


def unreached(node: "Node", kept: "Node | None") -> list["Node"]:
    """The statements after an `if`, if the arm that stays never gets to them."""
    block, last = node.parent, statements(kept)[-1:]
    if not block or block.type != "compound_statement" or not last or not is_jump(last[0]):
        return []
    return [child for child in block.named_children if child.start_byte >= node.end_byte]


def _refuses(tree: Tree, start: int, end: int) -> bool:
    """Whether some statements end by returning an error, or complain and then give up.

    To set a flag such as `notSupported` is a way to give up.
    """
    code = tree.code[start:end].decode("latin-1")
    last = re.search(r"\b(?:return|goto)\b([^;]*);\s*\Z", code)
    last = last or re.search(r"(?i)supported\w*\s*=\s*(true|false)\s*;\s*\Z", code)
    if not last or code.count(";") > _LONGEST_REFUSAL:
        return False
    if re.search(_FAILURE, last[1].partition("(")[0]):
        return True
    said = (tree.data[a:b] for a, b in tree.literals if start <= a < end)
    is_plain = "(" not in last[1] or '"' in last[1]
    is_silent = last[0].lower().startswith("supported") and code.count(";") == 1
    return (
        is_plain
        and not is_silent
        and bool(_COMPLAINT.search(b" ".join((tree.code[start:end], *said))))
    )


def returns_error_code(region: Region, block: Sequence["Node"]) -> bool:
    """Whether a branch only returns a negative number, or from `main` any but 0."""
    sign = "-?" if re.search(rb"\bmain\s*\(", region.head) else "-"
    code = " ".join(map(region.spelling, block))
    return bool(re.fullmatch(rf"return[\s(]*{sign}\s*[1-9]\w*[\s)]*;", code))


def is_guard(
    region: Region, block: Sequence["Node"], is_versioned: Callable[["Node"], bool]
) -> bool:
    """A failure under a further test counts if that test is about versions, or is all there is."""
    if block and _refuses(region.tree, region.span(block[0])[0], region.span(block[-1])[1]):
        return True
    for child in block:
        if child.type == "if_statement":
            test, *arms = map(
                child.child_by_field_name, ("condition", "consequence", "alternative")
            )
            if (len(block) == 1 or (test and is_versioned(test))) and any(
                is_guard(region, statements(arm), is_versioned) for arm in arms
            ):
                return True
        elif child.type == "compound_statement":
            if is_guard(region, child.named_children, is_versioned):
                return True
        elif is_failure(region.code(child), len(block) == 1):
            return True
    return False


def may_guard(tree: Tree, at: int) -> bool:
    """Without a parse: whether an offset is in an assertion, or has a failure soon after it."""
    following = tree.code[at : at + 400].partition(b"}")[0]
    if is_asserted(tree.code, at) or any(map(is_failure, re.split(rb"[;{)]|\belse\b", following))):
        return True
    jump = re.search(rb"\b(?:return|goto)\b[^;]*;", following)
    is_tested = re.search(rb"\bif\b", tree.code[statement_start(tree.code, at) : at])
    return bool(jump and is_tested and _refuses(tree, at, at + jump.end()))


def is_asserted(code: bytes, at: int) -> bool:
    """Whether an offset is in the arguments of an assertion."""
    return any(map(asserts, syntax.callers(code, statement_start(code, at), at)))
