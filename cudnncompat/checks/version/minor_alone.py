"""A minor version tested without its major version."""

from collections.abc import Iterator
from itertools import pairwise

from cudnncompat.analysis.mistakes.conditions import Condition, parsed
from cudnncompat.analysis.mistakes.minors import MinorAlone, leaves, minors_alone
from cudnncompat.analysis.mistakes.scales import comparisons
from cudnncompat.checks.rule import Example, Problem, Rule
from cudnncompat.checks.version import _conditions
from cudnncompat.edit import Patch, Splice
from cudnncompat.preprocessor.expression import COMPARISONS, Node
from cudnncompat.preprocessor.tokens import Words, words
from cudnncompat.reach.headers import VersionHeader


def _judge(condition: Condition) -> Iterator[Problem]:
    if condition.kind != "directive" and _may_be_pinned_outside(condition):
        return
    for found in minors_alone(condition):
        if _is_a_helpers_fault(condition, found):
            continue
        root = parsed(condition.words)
        shape = found.leaf.shape()
        leaf = next((e for e in leaves(root) if e.shape() == shape), None) if root else None
        names = [condition.words[first] for first, _ in condition.helpers()]
        part = condition.part(leaf.first, leaf.last) if leaf else condition
        message = (
            f"{found.name} is tested in more than one major version, so "
            f"{_consequence(condition, found)}"
        )
        patch = _patch(condition, found, root, leaf) if root and leaf else None
        if patch:
            message += f"; {patch.title}"
        elif found.major is None:
            message += "; test the major version too"
        else:
            message += f"; test it only for {found.header.library.title} {found.major}"
        related = () if leaf else _conditions.defined_at(condition, names)
        yield Problem(*part.span, message, patch, related)


def _major(header: VersionHeader) -> str:
    return next((macro.name for macro in header.macros.values() if macro.part == 0), "")


def _tests(condition: Condition, name: str) -> bool:
    return any(part.text == name for _, node in condition.expanded() for part in node.walk())


def _may_be_pinned_outside(condition: Condition) -> bool:
    """An enclosing `if`, or the user of a macro, may well test the major version."""
    majors = list(filter(None, map(_major, condition.file_model.model.headers_in(condition.words))))
    if any(_tests(condition, major) for major in majors):
        return False
    text = condition.file_model.tree.without_text
    is_test = not set(COMPARISONS).isdisjoint(condition.words)
    return condition.kind == "body" or not is_test or all(e.encode() in text for e in majors)


def _is_a_helpers_fault(condition: Condition, found: MinorAlone) -> bool:
    """A helper without arguments that has both parts is reported at its definition."""
    uses = (condition.part(first, last) for first, last in condition.helpers() if last == first + 1)
    return any(
        minor.leaf.shape() == found.leaf.shape()
        for use in uses
        if _tests(use, _major(found.header))
        for minor in minors_alone(use)
    )


def _consequence(condition: Condition, found: MinorAlone) -> str:
    library, file_model = found.header.library, condition.file_model
    if found.major is None:
        return f"the test starts over with each major version of {library.title}"
    holds = file_model.truth(condition.words, condition.at).holds
    value = "true" if file_model.space.and_(found.wrong, holds) else "false"
    if releases := library.describe(found.wrong):
        return f"the condition is wrongly {value} on {library.title} {releases}"
    return f"the condition will wrongly be {value} in {library.title}'s next major version"


def _patch(condition: Condition, found: MinorAlone, root: Node, leaf: Node) -> Patch | None:
    """The first rewrite that gives the intended result in every build."""
    file_model, space = condition.file_model, condition.file_model.space
    # A test of the patch number beside it would stay wrong, and no longer be reported.
    by_patch = any(e.part == 2 and _tests(condition, e.name) for e in found.header.macros.values())
    if found.major is None or not _major(found.header) or by_patch:
        return None
    for first, last, text in _rewrites(condition, found, root, leaf):
        if (*condition.words[first - 1 : first], *condition.words[last : last + 1]) == ("(", ")"):
            text = text[1:-1] if (node := parsed(words(text))) and node.op == "()" else text
        new: Words = (*condition.words[:first], *words(text), *condition.words[last:])
        truth = file_model.truth(new, condition.at)
        if not space.and_(found.builds, space.differ(truth.holds, found.intended)):
            span = condition.part(first, last).span
            if file_model.tree.data[slice(*span)] == file_model.tree.without_text[slice(*span)]:
                return Patch(f"write '{text}'", (Splice(*span, text.encode()),), False)
    return None


def _rewrites(
    condition: Condition, found: MinorAlone, root: Node, leaf: Node
) -> Iterator[tuple[int, int, str]]:
    major = _major(found.header)
    for test in comparisons(condition, leaf) if found.major is not None else ():
        assert found.major is not None
        # One macro for both parts, which can stand for the test of the major beside it too.
        version = found.major, test.number + (test.op in (">", "<=")), 0
        op = ">=" if test.op[0] == ">" else "<"
        for macro in found.header.macros.values():
            if macro.part is None and macro.value(version):
                text = f"{macro.name} {op} {macro.value(version)}"
                for node in root.walk():
                    for pair in pairwise(node.args if node.op in ("&&", "||") else ()):
                        beside = [arg.bare() for arg in pair if arg.bare() is not leaf]
                        names = {e.text for other in beside for e in other.walk() if e.text}
                        if len(beside) == 1 and names == {major}:
                            yield pair[0].first, pair[1].last, text
    written = " ".join(condition.words[leaf.first : leaf.last])
    if found.elsewhere:
        for op in "><":
            yield leaf.first, leaf.last, f"({major} {op} {found.major} || {written})"
    yield leaf.first, leaf.last, f"({major} == {found.major} && {written})"


RULE = Rule(
    name="version-minor-alone",
    summary="A minor version tested without its major version",
    explanation="""
    `MAJOR >= 7 && MINOR >= 5` reads like "7.5 or newer", but is false again on 8.0. It works until
    the next major release, long after anybody remembers it.

    Fix: tests the macro that has both parts, or else makes the minor version count in one major
    version only.
    """,
    example=Example(
        "",
        before="""\
#include <cudnn.h>
#if CUDNN_MAJOR >= 7 && CUDNN_MINOR >= 5
void FallBackToFloat();
#endif
""",
        after="""\
#include <cudnn.h>
#if CUDNN_VERSION >= 7500
void FallBackToFloat();
#endif
""",
    ),
    fix="unsafe",
    files=_conditions.files,
    run=lambda file: _conditions.each_condition(file, _judge),
)
RULE = _conditions.with_kernels(RULE)
