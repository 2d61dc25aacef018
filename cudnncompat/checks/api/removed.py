"""The rule `api-removed`."""

from collections.abc import Iterator

from cudnncompat.analysis.api.releases import Cause
from cudnncompat.checks.api import _filter, _uses
from cudnncompat.checks.rule import Example, File, Problem, Rule


def run(file: File) -> Iterator[Problem]:
    causes = Cause.REMOVED, Cause.ARCHITECTURE_TOO_NEW
    return _uses.refused(file, "api-removed", "is missing from", *causes)


RULE = Rule(
    name="api-removed",
    summary="A name, field, method or header that a newer supported version no longer has",
    explanation="""
    The code stops compiling when somebody upgrades. CUDA 12 removed texture references, CUDA 13
    removed `cudaThreadSynchronize`, `cudaDeviceProp::clockRate` and `cub::Max`, and GPUs from
    compute capability 7.0 on have no `__shfl_down`. So `check --cuda 13 --select api` lists what
    stands in the way of a move to CUDA 13. A test at run time does not hide a name from the
    compiler.

    Fix: it writes the replacement if every supported version has it, and otherwise both forms
    under an #if. If the replacement could change a type or a result, or needs a choice such as a
    warp intrinsic's mask, there is no fix and the message says what to write.
    """,
    example=Example(
        "--cuda 12",
        before="void drain() { cudaThreadSynchronize(); }\n",
        after="void drain() { cudaDeviceSynchronize(); }\n",
    ),
    run=run,
    fix="unsafe",
    severity="error",
    files=_filter.files,
    prepare=_filter.note_unchecked,
)
