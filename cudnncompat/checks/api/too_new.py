"""The rule `api-too-new`."""

from collections.abc import Iterator

from cudnncompat.analysis.api.releases import Cause
from cudnncompat.checks.api import _filter, _uses
from cudnncompat.checks.rule import Example, File, Problem, Rule


def run(file: File) -> Iterator[Problem]:
    causes = Cause.TOO_NEW, Cause.ARCHITECTURE_TOO_OLD
    return _uses.refused(file, "api-too-new", "is missing from", *causes)


RULE = Rule(
    name="api-too-new",
    summary="A name, field, method or header that an older supported version does not have yet",
    explanation="""
    The code builds on its author's machine, and fails for a user with the oldest version that the
    project claims to support. If `sm` has versions, this includes intrinsics such as `__dp4a` that
    the oldest GPU architecture lacks.

    Put the name under the #if that the message gives, or raise the floor. A test at run time does
    not hide it from the compiler.
    """,
    example=Example(
        "--cudnn 8",
        before="""\
#include <cudnn.h>
#if CUDNN_MAJOR >= 8
auto half = CUDNN_DATA_BFLOAT16;
#endif
""",
    ),
    run=run,
    severity="error",
    files=_filter.files,
    prepare=_filter.note_unchecked,
)
