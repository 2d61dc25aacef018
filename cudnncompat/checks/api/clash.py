"""The rule `api-clash`."""

from collections.abc import Iterator

from cudnncompat.analysis.api.clashes import clashes
from cudnncompat.checks.api import _filter, _wording
from cudnncompat.checks.rule import Example, File, Problem, Rule


def run(file: File) -> Iterator[Problem]:
    checker = file.context.shared(_filter.checker)
    for target, names in checker.defined_in(file.path).items():
        api = checker.availability(target)
        for clash in clashes(api, file.path, names):
            which = _wording.releases(api.releases.library, clash.builds)
            advice = "remove this definition"
            if clash.guard:
                advice = f"keep this definition only under '#if {clash.guard}'"
            message = f"{clash.name} is already defined by {which}; {advice}"
            yield Problem(clash.start, clash.start + len(clash.name), message, symbol=clash.name)


RULE = Rule(
    name="api-clash",
    summary="The project's own definition of a name that a supported version now has",
    explanation="""
    Projects write stand-ins for what an old toolkit or GPU lacks. When a newer toolkit supplies the
    same function, constant or type, the compiler sees two definitions and stops. For example,
    CUDA 12.2 gave `__hmax_nan` to every architecture.

    Delete the stand-in, or keep it for the versions that still need it. A definition inside a
    namespace or a class does not clash.
    """,
    example=Example(
        "--cuda 12 --sm 75",
        before="""\
#include <cuda_fp16.h>
#if __CUDA_ARCH__ < 800
__device__ __half __hmax_nan(__half a, __half b) { return __hlt(a, b) ? b : a; }
#endif
""",
    ),
    run=run,
    severity="error",
    files=_filter.defining,
)
