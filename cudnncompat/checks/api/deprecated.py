"""The rule `api-deprecated`."""

from collections.abc import Iterator

from cudnncompat.checks.api import _filter, _uses, _wording
from cudnncompat.checks.rule import Example, File, Problem, Rule


def run(file: File) -> Iterator[Problem]:
    for api, use in file.shared(_uses.uses):
        if builds := api.space.and_(use.builds, api.releases.deprecating(use.accepted)):
            message = (
                f"{use.name} is deprecated in {_wording.releases(api.releases.library, builds)}"
            )
            if instead := api.target.api.table.replacement(use.name):
                message += f"; use {' or '.join(instead)}"
            yield _uses.problem(use, message)


RULE = Rule(
    name="api-deprecated",
    summary="A cuDNN name that a supported version marks as deprecated",
    explanation="""
    It still compiles, but the next major version may remove it, and compilers warn of it only if
    CUDNN_WARN_DEPRECATED is defined.

    The rule is opt-in, since cuDNN 9 deprecates more than half of its functions.
    """,
    example=Example(
        "--cudnn 9 --select api-deprecated",
        before="""\
#include <cudnn.h>
auto activate = cudnnActivationForward;
""",
    ),
    run=run,
    opt_in=True,
    files=_filter.files,
)
