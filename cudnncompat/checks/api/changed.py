"""The rule `api-changed`."""

from collections.abc import Iterator

from cudnncompat.analysis.api.releases import Cause
from cudnncompat.checks.api import _filter, _uses
from cudnncompat.checks.rule import Example, File, Problem, Rule


def run(file: File) -> Iterator[Problem]:
    return _uses.refused(file, "api-changed", "takes other arguments in", Cause.CHANGED)


RULE = Rule(
    name="api-changed",
    summary="A call whose arguments a supported version refuses",
    explanation="""
    A function kept its name and changed its parameters. In CUDA 13, `cuCtxCreate` takes one more,
    and `cudaMemAdvise` takes a `cudaMemLocation` where it took a device's number. The rule knows
    overloads and default arguments. It accepts an #if around one argument, an argument whose type
    an #if chooses, and the project's own overload.

    Fix: it writes the new call if every supported version takes it, and otherwise both calls under
    an #if, which `dead-branch` removes once the floor has risen. No argument is evaluated twice.
    There is no fix if the type of an argument that matters is not in sight.
    """,
    example=Example(
        "--cuda 12",
        before="""\
#include <cuda.h>
void start(CUcontext* context, CUdevice device) {
  cuCtxCreate(context, 0, device);
}
""",
        after="""\
#include <cuda.h>
void start(CUcontext* context, CUdevice device) {
#if CUDA_VERSION >= 13000
  cuCtxCreate(context, nullptr, 0, device);
#else
  cuCtxCreate(context, 0, device);
#endif
}
""",
    ),
    run=run,
    fix="unsafe",
    severity="error",
    files=_filter.files,
    prepare=_filter.note_unchecked,
)
