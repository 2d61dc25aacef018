"""A version test that now only tests whether the library is there."""

from collections.abc import Iterator

from cudnncompat.analysis.dead.held_back import MissingFact, missing_facts
from cudnncompat.analysis.dead.operands import PresenceTest
from cudnncompat.analysis.dead.verdicts import Verdict
from cudnncompat.checks import _policy
from cudnncompat.checks._policy import model_of
from cudnncompat.checks.dead._directives import PRESENCE, decided, leave_alone
from cudnncompat.checks.dead._messages import Wording
from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.edit import Patch
from cudnncompat.finding import HeldBack
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.rewrite.directives import replace_with_defined


def _run(file: File) -> Iterator[Problem]:
    for verdict, patch in file.shared(decided):
        arm, directive = verdict.arm, verdict.arm.directive
        if verdict.on_device:
            yield Problem(*directive.span, _on_device(file, arm), patch, extent=directive.extent)
            continue
        needs = [missing_facts(file.shared(model_of), arm, test) for test in verdict.presence]
        if any(needs) and file.reports(PRESENCE, *directive.extent):
            line, lines = file.source.line(directive.body), _lines(file, verdict)
            facts = dict.fromkeys(fact for facts in needs for fact in facts)
            file.held_back += [HeldBack(file.path, line, *fact, lines) for fact in facts]
        for test, missing in zip(verdict.presence, needs, strict=True):
            message = _message(file, arm, test, missing)
            if test.macro or missing or not test.header.family.compiler:
                span = directive.span_of(test.first, test.last)
                yield Problem(
                    *span, message, _respelt(file, verdict, test), extent=directive.extent
                )
            else:
                # No setting settles it and no edit is known to be right, so it is no finding.
                leave_alone(file, arm, message)


def _on_device(file: File, arm: Arm) -> str:
    policy = Wording(file.shared(model_of), file.source).policy(arm.chain.names)
    return f"only the GPU runs this function, and there the version test is decided {policy}"


def _message(file: File, arm: Arm, test: PresenceTest, missing: list[MissingFact]) -> str:
    model, header = file.shared(model_of), test.header
    wording, port = Wording(model, file.source), header.library.pack.port
    message = (
        f"{wording.quote(arm, test.first, test.last)} is {str(test.value).lower()} on every "
        f"supported version ({wording.versions(arm.directive.condition[test.first : test.last])})"
    )
    has_stand_in = header.macros.keys() & file.tree.changes or model.bindings.elsewhere(header)
    if missing:
        doubts = ", and ".join(fact.doubt for fact in missing)
        settings = " and ".join(f"`{fact.setting}` under [{fact.library}]" for fact in missing)
        return f"{message}, but {doubts}. If that is not so, set {settings}."
    if port and model.space.and_(test.exceptions, model.foreign(header)):
        return f"{message}, but not in a {port.title} build of this file"
    if has_stand_in and not test.macro:
        return f"{message}, but the project also defines the macro itself"
    if header.family.device:
        return f"{message}, so it only tells the device pass from the host pass"
    return f"{message}, so it only tests whether the macro is defined"


def _lines(file: File, verdict: Verdict) -> int:
    """About how many lines a fix would remove, were the library known to be there."""
    arm, test = verdict.arm, verdict.presence[0]
    if (test.first, test.last) != (0, len(arm.directive.condition)):
        return 0
    start, end = (arm.closer, arm.chain.endif) if test.value else (arm.directive, arm.closer)
    return file.source.line(end.start) - file.source.line(start.start) + 1 + test.value


def _respelt(file: File, verdict: Verdict, test: PresenceTest) -> Patch | None:
    """A patch that writes `defined`. None for the toolkit's macros, where it hides dead code."""
    arm, model, family = verdict.arm, file.shared(model_of), test.header.family
    if not test.macro or family.compiler or not family.respell or test.header.library.pack.port:
        return None
    # A header that cannot be read may hold a stand-in, which `defined` would take for real.
    if model.timeline.has_unreadable_own_include(arm.chain.opener.start):
        return None
    if any(test.first <= cut.first < test.last for cut in verdict.cuts):
        return None
    splices = replace_with_defined(file.tree, arm, test.first, test.last, test.macro, test.value)
    return Patch(f"test {'' if test.value else '!'}defined({test.macro})", tuple(splices), False)


RULE = Rule(
    name=PRESENCE,
    summary="A version test that now only tests whether the library is there",
    explanation="""
    An undefined macro is 0 in #if. So a test that every supported version passes still fails in a
    build without the library, in a HIP build, or in nvcc's host pass, and removing it would change
    that build. If you never make such a build, say so with the setting that the message names. The
    test is then a dead branch.

    Fix: in a function that only the GPU runs, keeps the live branch of a __CUDA_ARCH__ test, unless
    that uses a name which the host pass may lack. Elsewhere it respells the test of an optional
    library, such as cuDNN, with `defined`. It offers nothing for the macros of a compiler, the CUDA
    toolkit or HIP, or where the project may define the macro itself.
    """,
    example=Example(
        "--sm 70",
        before="""\
__device__ int Dot(int a, int b) {
#if __CUDA_ARCH__ >= 610
  return __dp4a(a, b, 0);
#else
  return EmulatedDot(a, b);
#endif
}
""",
        after="""\
__device__ int Dot(int a, int b) {
  return __dp4a(a, b, 0);
}
""",
    ),
    fix="unsafe",
    for_maintainers=True,
    files=_policy.files,
    run=_run,
)
