"""The rule `compile-error`."""

from collections.abc import Iterable, Sequence

from cudnncompat.checks.rule import Context, Example, File, Problem, Rule

_NAME = "compile-error"


def _prepare(context: Context, paths: Sequence[str]) -> None:
    from cudnncompat.checks.compile._problems import problems

    context.prepared[_NAME] = found = problems(context, paths)
    context.elsewhere[_NAME] = sorted(found.keys() - set(paths))


def _files(context: Context, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if path in context.prepared[_NAME]]


def _run(file: File) -> Iterable[Problem]:
    from cudnncompat.checks.compile._includes import patch

    found: list[Problem] = file.context.prepared[_NAME][file.path]
    return [problem._replace(patch=patch(file, problem)) for problem in found]


RULE = Rule(
    name=_NAME,
    summary="A line that a real compiler refuses with one supported version, and not with another",
    explanation="""
    Tables cannot see an include that a newer header has lost, or a template that has become
    stricter. With --compile, the tool fetches the compilers and headers of the oldest and newest
    supported versions, and compiles each unit with all of them. An error counts only if another
    toolchain, or the base revision, has none on that line. The summary says how many units could
    be judged. Where an `api` rule reports the same fault, only that finding is shown.

    Fix: if the error is an undeclared name whose header every supported version has, it adds the
    #include.
    """,
    example=Example(
        "--compile-with gcc=12 --compile-with gcc=15",
        before="#include <string>\n\nstd::uint8_t low(std::string text) { return text[0]; }\n",
        after="""\
#include <cstdint>
#include <string>

std::uint8_t low(std::string text) { return text[0]; }
""",
        file="example.cc",
    ),
    run=_run,
    fix="unsafe",
    severity="error",
    files=_files,
    prepare=_prepare,
)
