"""A part of a condition that is the same in every supported build."""

from collections.abc import Iterator

from cudnncompat.checks import _policy
from cudnncompat.checks._policy import model_of
from cudnncompat.checks.dead._directives import OPERAND, decided
from cudnncompat.checks.dead._messages import Wording
from cudnncompat.checks.rule import Example, File, Problem, Rule


def _run(file: File) -> Iterator[Problem]:
    for verdict, patch in file.shared(decided):
        directive = verdict.arm.directive
        for cut in () if verdict.on_device else verdict.cuts:
            message = Wording(file.shared(model_of), file.source).operand(verdict.arm, cut)
            span = directive.span_of(cut.first, cut.last)
            yield Problem(*span, message, patch, extent=directive.extent)


RULE = Rule(
    name=OPERAND,
    summary="A part of a condition that is the same in every supported build",
    explanation="""
    The condition still depends on something, but one of its operands has the same value in every
    supported build, and only hides what the condition is really about.

    Fix: cuts the operand. The rest keeps its spelling, and an #else or #endif comment that repeats
    the condition is updated. Every supported build preprocesses to the same tokens as before.
    """,
    example=Example(
        "--cudnn 8",
        before="""\
#include "common.h"
#if USE_CUDNN && CUDNN_MAJOR >= 7
void Dropout();
#endif  // USE_CUDNN && CUDNN_MAJOR >= 7
""",
        after="""\
#include "common.h"
#if USE_CUDNN
void Dropout();
#endif  // USE_CUDNN
""",
    ),
    fix="safe",
    files=_policy.files,
    run=_run,
)
