"""Finds where code names a version, and which of those places are worth a parse."""

from collections.abc import Iterable
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import Decided, Decision, Test
from cudnncompat.cpp.expressions import Operand, operand_at
from cudnncompat.cpp.source_text import before
from cudnncompat.cpp.statements import statement_start
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.preprocessor.tokens import texts
from cudnncompat.text import find_word


class Candidate(NamedTuple):
    """A place that names a version. `decided` is its plain comparison, if the policy settles it."""

    at: int
    decided: Decided | None = None


def candidates(comparisons: Comparisons, names: Iterable[str]) -> list[Candidate]:
    """Return those that may be part of something decided. A plain comparison needs no parser."""
    file_model, space = comparisons.file_model, comparisons.space
    tree, found = file_model.tree, []
    undecided: dict[int, list[int]] = {}
    places = {at: name for name in names for at in find_word(tree.code, name, script=True)}
    for at, name in sorted(places.items()):
        start = statement_start(tree.code, at)
        if b"static_assert" in tree.code[start:at]:
            continue
        if not space.and_(file_model.model.supported, file_model.reach(tree.arm_at(at))):
            continue
        if any(getter.arguments or getter.fields for getter in comparisons.getters(name)):
            found.append(Candidate(at))
            continue
        operand = operand_at(tree.code, at)
        if test := _plain_test(comparisons, name, operand, at):
            decision = Decision(space, test, True, False)
            if decision.decided:
                found.append(Candidate(at, None if decision.mistake else decision.decided[0]))
            else:
                undecided.setdefault(start, []).append(at)
        elif operand.comparison or operand.is_computed or _may_be_stored(tree.code, start, at):
            found.append(Candidate(at))
    # Tests of the major and the minor version may be decided only together.
    together = (Candidate(at) for group in undecided.values() if len(group) > 1 for at in group)
    return sorted([*found, *together], key=lambda candidate: candidate.at)


def _plain_test(comparisons: Comparisons, name: str, operand: Operand, at: int) -> Test | None:
    """Return a comparison with one word, or else the test that a helper macro is by itself."""
    code, (first, last, span, _) = comparisons.file_model.tree.code, operand
    if not span and (comparisons.getters(name) or name in comparisons.model.header_of):
        return None
    start, end = span or (first, last)
    call = comparisons.getter_call(code[first:last].decode("latin-1"))
    middle = (comparisons.token(call),) if call else texts(code[first:last])
    leaf = comparisons.leaf((*texts(code[start:first]), *middle, *texts(code[last:end])), at)
    return leaf and leaf._replace(start=start, end=end)


def _may_be_stored(code: bytes, start: int, at: int) -> bool:
    """Whether a statement may give a local a version, as `int v = f()` or `int v{f()}`."""
    lead = code[start:at]
    is_direct = len(lead.partition(b"(")[0].split()) > 1
    is_stored = b"=" in lead or is_direct or before(code, at).endswith(b"{")
    return is_stored and code.find(b"{", 0, at) >= 0
