"""Edits one `#if` chain the way a careful maintainer would. It decides nothing."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cudnncompat import edit
from cudnncompat.analysis.dead.operands import OPPOSITE
from cudnncompat.edit import Splice
from cudnncompat.preprocessor.lexer import SPLICE
from cudnncompat.preprocessor.tokens import texts
from cudnncompat.preprocessor.tree import Arm, Chain, Directive, Tree
from cudnncompat.rewrite.endif_comments import update_comments
from cudnncompat.rewrite.prose import end_of_branch, start_of_opener, start_with_comment
from cudnncompat.text import is_in_word, spaced

_JOINERS = ("&&", "||", "and", "or", ":", ")")
_BLANK_LINE = re.compile(rb"[ \t]*(?:\r\n?|\n)")
_CONTINUATION = re.compile(rb"([(!]?)[ \t]*(?:%s[ \t]*)+(\)?)" % SPLICE)
_SPLICE = re.compile(SPLICE)
_LINE_WIDTH = 80
_NEVER_CALLED = (b"return", b"if", b"else", b"while", b"for", b"switch", b"sizeof", b"do", b"case")


class Trim(NamedTuple):
    """The tokens of a condition that stay, by index, and the comparisons that are turned round."""

    kept: Sequence[int]
    inverted: Sequence[int] = ()


class Plan(NamedTuple):
    """Branches to remove, the one that all other builds take, and the tokens that the rest keep."""

    dropped: frozenset[Arm]
    certain: Arm | None
    trimmed: dict[Arm, Trim]

    def remaining(self, chain: Chain) -> list[Arm]:
        last = self.certain.index if self.certain else len(chain.arms)
        return [arm for arm in chain.arms[: last + 1] if arm not in self.dropped]


def add_emptied(
    tree: Tree, plans: dict[Chain, Plan], may_remove: Callable[[Arm], bool]
) -> dict[Chain, Chain]:
    """Extend plans to the last branches of the conditionals that they leave empty.

    Returns the conditionals inside those branches, each with the one that it now goes with.
    """
    gone: set[Chain] = set()
    outer: dict[Chain, Chain] = {}

    def is_empty(arm: Arm) -> bool:
        if arm.directives or not gone.issuperset(arm.chains) or not may_remove(arm):
            return False
        starts = [arm.directive.end, *(inner.endif.end for inner in arm.chains)]
        ends = [*(start_with_comment(tree, inner) for inner in arm.chains), arm.closer.start]
        return not any(
            tree.data[start:end].strip() for start, end in zip(starts, ends, strict=True)
        )

    for chain in reversed(tree.chains) if plans else ():
        plan = plans.get(chain, Plan(frozenset(), None, {}))
        if not any(plan[:2]) and all(gone.isdisjoint(arm.chains) for arm in chain.arms):
            continue
        arms, emptied = plan.remaining(chain), []
        while arms and is_empty(arms[-1]):
            emptied.append(arms.pop())
        if emptied and (emptied[0] is not chain.arms[-1] or any(arm.chains for arm in emptied)):
            dropped = frozenset(chain.arms).difference(arms)
            plan = Plan(
                dropped, None, {arm: plan.trimmed[arm] for arm in arms if arm in plan.trimmed}
            )
        if (arms and plan is plans.get(chain)) or not any(plan):
            continue
        if rewrite_chain(tree, chain, plan) is not None:
            plans[chain] = plan
            outer.update({inner: chain for arm in emptied for inner in arm.chains})
            gone.update(() if arms else [chain])
    return outer


def rewrite_chain(tree: Tree, chain: Chain, plan: Plan) -> list[Splice] | None:
    """The splices that carry out a plan. None if they could change how nearby code expands."""
    arms = plan.remaining(chain)
    if not arms or arms[0] is plan.certain or arms[0].directive.name == "else":
        gaps = [(start_with_comment(tree, chain), chain.endif.end)]
        if arms:
            first = start_of_opener(tree, chain, arms[0]), arms[0].directive.end
            gaps = [first, (end_of_branch(tree, arms[0]), chain.endif.end)]
        return None if any(_joins_a_call(tree, *gap) for gap in gaps) else _removals(tree, gaps)
    kept = set(arms)
    edges = [start_of_opener(tree, chain, arms[0]) if arms[0].index else chain.opener.start]
    for arm, following in zip(chain.arms, (*chain.arms[1:], None), strict=True):
        # A comment above `#else` may as well close the branch before, so it never outlives that.
        is_else = following in kept and arm.closer.name == "else"
        edges.append(arm.closer.start if is_else else end_of_branch(tree, arm))
    gaps = [(edges[arm.index], edges[arm.index + 1]) for arm in chain.arms if arm not in kept]
    splices = _removals(tree, gaps)
    conditions: dict[Arm, bytes | None] = {}
    for arm in arms:
        directive, keyword = arm.directive, arm.directive.keyword
        if arm is plan.certain:
            splices.append(Splice(keyword.start, directive.span[1], b"else"))
            continue
        cuts = _trim(tree, directive, plan.trimmed[arm]) if arm in plan.trimmed else []
        conditions[arm] = condition_text(tree, directive, cuts) if cuts else None
        splices += cuts
        if arm is arms[0] and arm.index:
            splices.append(Splice(keyword.start, keyword.end, directive.name[2:].encode()))
    return sorted(splices + update_comments(tree, chain, arms, conditions))


def replace_with_defined(
    tree: Tree, arm: Arm, first: int, last: int, macro: str, wanted: bool
) -> list[Splice]:
    """Put `defined(macro)`, or its opposite, in the place of some tokens of a condition."""
    directive, name = arm.directive, macro.encode()
    tokens = directive.tokens
    start, end = tokens[first].start, tokens[last - 1].end
    space = b" " if is_in_word(tree.data[start - 1 : start]) else b""
    test = Splice(start, end, b"%s%sdefined(%s)" % (space, b"" if wanted else b"!", name))
    conditions: dict[Arm, bytes | None] = dict.fromkeys(arm.chain.arms)
    conditions[arm] = condition_text(tree, directive, [test])
    comments = update_comments(tree, arm.chain, arm.chain.arms, conditions)
    if directive.name == "if" and (first, last) == (0, len(tokens)):
        keyword = directive.keyword
        renamed = Splice(keyword.start, keyword.end, b"ifdef" if wanted else b"ifndef")
        return [renamed, Splice(start, end, space + name), *comments]
    return [test, *comments]


def condition_text(tree: Tree, directive: Directive, splices: Sequence[Splice]) -> bytes:
    start, end = directive.span
    inner = [
        Splice(max(splice.start - start, 0), splice.end - start, splice.text) for splice in splices
    ]
    return edit.apply(tree.data[start:end], inner)


def _trim(tree: Tree, directive: Directive, trim: Trim) -> list[Splice]:
    """Remove the other tokens, each run with the blank on the side where its operand was joined."""
    tokens, comments, kept = directive.tokens, directive.comments, trim.kept
    signs = (tokens[index] for index in trim.inverted)
    splices = [Splice(sign.start, sign.end, OPPOSITE[sign.text].encode()) for sign in signs]
    for before, after in zip([-1, *kept], [*kept, len(tokens)], strict=True):
        if after == before + 1:
            continue
        start, end = tokens[before + 1].start, tokens[after - 1].end
        if before >= 0 and (after == len(tokens) or tokens[before + 1].text in _JOINERS):
            start = max([tokens[before].end, *(c.end for c in comments if c.end <= start)])
        else:
            end = min([tokens[after].start, *(c.start for c in comments if c.start >= end)])
            # A line that keeps its start also keeps its backslash.
            wrap = _SPLICE.search(tree.data, tokens[after - 1].end, end)
            if wrap and before >= 0 and not _SPLICE.search(tree.data, tokens[before].end, start):
                end = wrap.start()
        joined = is_in_word(tree.data[start - 1 : start]) and is_in_word(tree.data[end : end + 1])
        glued = tree.data[start - 1 : start] == b"f" and before < 0
        splices.append(Splice(start, end, b" " if joined or glued else b""))
    splices.sort()
    return _on_one_line(tree, directive, splices) or splices


def _on_one_line(tree: Tree, directive: Directive, splices: list[Splice]) -> list[Splice] | None:
    """Join what is left of a continued condition, if the cuts broke its lines and it now fits."""
    start, end = directive.span
    if any(start < comment.start < end for comment in directive.comments):
        return None
    text = condition_text(tree, directive, splices)
    before, after = tree.data[directive.start : start], tree.data[end : directive.body_end]
    old_lines = tree.data[slice(*directive.extent)].splitlines()
    if b"\\" not in text or set((before + text + after).splitlines()) <= set(old_lines):
        return None
    text = _CONTINUATION.sub(lambda gap: gap[1] + gap[2] or b" ", text)
    fits = len(before + text + after) <= max(_LINE_WIDTH, *map(len, old_lines))
    is_same = texts(text) == texts(condition_text(tree, directive, splices))
    return [Splice(start, end, text)] if fits and is_same and b"\\" not in before else None


def _removals(tree: Tree, gaps: list[tuple[int, int]]) -> list[Splice]:
    """Remove whole lines. Where two runs of blank lines would meet, the longer one's worth stays.

    The run above is touched only at the end of the file, since it may be what ends a macro.
    """
    data = tree.data
    splices: list[Splice] = []
    above = 0
    for start, end in gaps:
        if splices and not data[splices[-1].end : start].strip(b" \t\r\n"):
            between = len(data[splices[-1].end : start].splitlines())
            above += between
            start = start if between else splices.pop().start
        else:
            above = _blank_lines_before(data, start)
        for _ in range(above):
            if blank := _BLANK_LINE.match(data, end):
                end = blank.end()
        splices.append(Splice(start, end))
    if splices and not data[splices[-1].end :].strip():
        start = splices.pop().start
        while splices and not data[splices[-1].end : start].strip():
            start = splices.pop().start
        last = len(data[:start].rstrip())
        ending = None if data.endswith(b"\\", 0, last) else _BLANK_LINE.match(data, last)
        splices.append(Splice(ending.end() if ending and last else start, len(data)))
    return splices


def _blank_lines_before(data: bytes, at: int) -> int:
    start = len(data[:at].rstrip(b" \t\r\n"))
    return len(data[start:at].splitlines()) - bool(start)


def _joins_a_call(tree: Tree, start: int, end: int) -> bool:
    """A directive between a macro's name and `(` stops the call, so removing it could start one."""
    if tree.next_code(end) != b"(":
        return False
    index = bisect_left(tree.directives, start, key=lambda directive: directive.start)
    before = tree.code[tree.directives[index - 1].end if index else 0 : start].rstrip(
        b" \t\r\n\f\v\\"
    )
    if not before:
        # What comes before is behind another directive, which the same pass may remove.
        return index > 0
    if is_in_word(before[-1:]):
        return spaced(before[-16:]).split()[-1] not in _NEVER_CALLED
    return before.endswith(b")")
