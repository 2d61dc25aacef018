"""A branch that no supported build takes, or a test that all pass."""

from collections.abc import Iterator

from cudnncompat.checks import _policy
from cudnncompat.checks._policy import model_of
from cudnncompat.checks.dead._directives import BRANCH, decided
from cudnncompat.checks.dead._messages import Wording
from cudnncompat.checks.rule import Example, File, Problem, Rule


def _run(file: File) -> Iterator[Problem]:
    for verdict, patch in file.shared(decided):
        if verdict.value is None or verdict.on_device:
            continue
        arm, wording = verdict.arm, Wording(file.shared(model_of), file.source)
        names = (arm.directive.names & wording.model.versioned) or arm.chain.names
        who, is_plural = wording.who(arm, names, verdict.others) or ("", False)
        s = "" if is_plural else "s"
        if verdict.value:
            message = "every supported build passes this test"
            message += f"; only {who} fail{s} it" if who else ""
        elif who:
            message = f"only {who} take{s} this branch"
        else:
            message = "no supported build takes this branch"
        message += f" {wording.policy(names)}"
        if not patch:
            message += ". Removing it could turn the code around it into a macro call."
        yield Problem(*arm.directive.span, message, patch, extent=arm.directive.extent)


RULE = Rule(
    name=BRANCH,
    summary="A branch that no supported build takes, or a test that all pass",
    explanation="""
    Code that only dropped versions compile is never built or tested, yet every reader and every
    refactoring has to deal with it. A branch that stops the build, as with #error, is not
    reported, since it enforces the policy.

    Fix: removes the branch, or the test and the branches after it, and promotes an #elif where
    need be. A conditional that this leaves empty goes too, and so does a comment that was only
    about the removed code. Every supported build preprocesses to the same tokens as before.
    """,
    example=Example(
        "--cudnn 8",
        before="""\
#include <cudnn.h>
#if CUDNN_MAJOR < 7
void ConvolveEachGroup();
#elif CUDNN_MAJOR < 9
void ConvolveGroups();
#else
void RunGraph();
#endif
""",
        after="""\
#include <cudnn.h>
#if CUDNN_MAJOR < 9
void ConvolveGroups();
#else
void RunGraph();
#endif
""",
    ),
    fix="safe",
    files=_policy.files,
    run=_run,
)
