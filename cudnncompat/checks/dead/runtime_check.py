"""A version test in code that has the same result on every supported version."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from cudnncompat.checks import _kernels
from cudnncompat.checks.dead._front_ends import FRONT_ENDS
from cudnncompat.checks.rule import Context, Example, File, Place, Problem, Rule
from cudnncompat.edit import Patch
from cudnncompat.languages.language import language_of
from cudnncompat.text import quoted

if TYPE_CHECKING:
    from cudnncompat.analysis.dead.expressions import Decided
    from cudnncompat.rewrite.layout import Outcome

NAME = "dead-runtime-check"


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    for language, front_end in FRONT_ENDS.items() if context.settings.policy else ():
        own = list(filter(language.matches, paths))
        picked = set(front_end.files(context, own))
        has_kernel = partial(_kernels.may_hold_a_test, context.project)
        yield from (path for path in own if path in picked or has_kernel(path))


def _run(file: File) -> Iterator[Problem]:
    from cudnncompat.checks.dead import branch, operand

    if list(FRONT_ENDS[language_of(file.path)].files(file.context, [file.path])):
        yield from file.shared(problems)
    yield from _kernels.problems(file, (branch.RULE, operand.RULE))


def problems(file: File) -> list[Problem]:
    """For `file.shared`. A test inside code that another fix removes is not reported."""
    outcomes = FRONT_ENDS[language_of(file.path)].outcomes(file)
    places = sorted((outcome.decided[0].start, id(outcome)) for outcome in outcomes)
    removed = {
        other
        for outcome in outcomes
        if _is_applied(file, outcome)
        for start, end in outcome.gone
        for _, other in places[bisect_left(places, (start,)) : bisect_left(places, (end,))]
        if other != id(outcome)
    }
    found = []
    for outcome in outcomes:
        at = outcome.decided[0].start
        if id(outcome) in removed:
            continue
        if outcome.mistake:
            file.left_alone.append(Place(file.path, at, outcome.mistake))
            continue
        patch = Patch(outcome.title, outcome.splices, False) if _is_applied(file, outcome) else None
        advice = f"; it has no fix, since {outcome.obstacle}" if outcome.obstacle else ""
        for test in outcome.decided:
            found.append(Problem(test.start, test.end, _message(file, test) + advice, patch))
    return found


def _is_applied(file: File, outcome: "Outcome") -> bool:
    """One edit serves a whole condition, so silencing any part of it holds that edit back."""
    is_reported = (file.reports(NAME, test.start, test.end) for test in outcome.decided)
    return bool(outcome.splices) and all(is_reported)


def _message(file: File, test: "Decided") -> str:
    quote = quoted(file.source.text(file.source.data[test.start : test.end]))
    policies = dict.fromkeys(
        f"{library.title} {library.support.versions.describe(2 if library.pack.compact else 1)}"
        for library in (subject.library for subject in test.subjects)
    )
    claim = "is a minimum that is met" if test.is_minimum else f"is {test.value}".lower()
    return f"{quote} {claim} on every supported version (supported: {'; '.join(policies)})"


RULE = Rule(
    name=NAME,
    summary="A version test in code that has the same result on every supported version",
    explanation="""
    An if statement, a conditional expression or a test decorator compares a version, such as
    CUDNN_VERSION or the result of cudnnGetVersion(), and every supported version gives the same
    answer. The other branch never runs, yet it is still read and maintained. Dead #if branches
    in a string of CUDA source are reported too.

    Tests that stop the program on an old version are not reported. Neither are tests of whether the
    library is there, or comparisons of the loaded library with its header.

    Fix: removes the test and keeps the branch that is always taken, with its side effects, scopes
    and comments. A preprocessor cannot prove this right, so it needs --unsafe and a review.
    """,
    example=Example(
        "--cudnn 8",
        before="""\
void Forward(bool nhwc) {
  if (cudnnGetVersion() >= 7603) {
    Fuse();
  } else {
    Split();
  }
  if (nhwc && CUDNN_VERSION > 6020) Transpose();
}
""",
        after="""\
void Forward(bool nhwc) {
  Fuse();
  if (nhwc) Transpose();
}
""",
    ),
    fix="unsafe",
    languages=tuple(FRONT_ENDS),
    files=_files,
    run=_run,
)
