"""A macro, variable or function that only removed version code needed."""

from collections.abc import Iterator, Sequence

from cudnncompat.checks._policy import policy_model
from cudnncompat.checks.dead import runtime_check
from cudnncompat.checks.dead._front_ends import FRONT_ENDS
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.languages.language import CPP, language_of


def _files(context: Context, paths: Sequence[str]) -> list[str]:
    picked = context.shared(_picked) if context.settings.policy else ()
    return [path for path in paths if path in picked]


def _picked(context: Context) -> set[str]:
    """The files that define a helper, that a fix has changed, or that name a flag."""
    project, model = context.project, context.shared(policy_model)
    names = model.versioned - model.header_of.keys()
    picked = set(project.overlay)
    if picked:
        from cudnncompat.checks.dead import _helper_flags
        from cudnncompat.project import mentions

        for flag in context.shared(_helper_flags.candidates):
            picked.update(filter(CPP.matches, mentions.files_with(project, flag.encode("latin-1"))))
    return picked.union(site.path for name in names for site in project.macros.sites(name))


def _run(file: File) -> Iterator[Problem]:
    from cudnncompat.checks.dead import _helper_flags, _helper_macros

    context, language = file.context, language_of(file.path)
    # What a file no longer uses is known once its run-time checks have all gone.
    if file.path in context.project.overlay and not any(
        problem.patch for problem in file.shared(runtime_check.problems)
    ):
        yield from FRONT_ENDS[language].leftovers(file, context.project.original)
        if language is CPP:
            from cudnncompat.checks.dead import _helper_comments

            yield from _helper_comments.problems(file)
    if language is CPP:
        yield from _helper_flags.problems(file)
        yield from _helper_macros.problems(file, context.shared(_helper_flags.candidates))


RULE = Rule(
    name="dead-helper",
    summary="A macro, variable or function that only removed version code needed",
    explanation="""
    Removing version tests leaves things behind: a helper macro that nothing calls, an operand in a
    helper that is now always true, a flag that has become a constant, and the variables, labels,
    static functions and imports that only the removed code used. A compiler warns of many of them.

    An unused helper and a decided operand are always reported. The rest is found only by the 'fix'
    that causes it, or by a 'fix --unsafe' that follows. So are an emptied function or file, and
    branches that are now the same.

    Fix: removes each once nothing can use it: no file of the project, no build script, no token
    pasting and no header that is included later. It needs --unsafe, since code outside the project
    cannot be seen.
    """,
    example=Example(
        "--cudnn 8",
        before="""\
#include <cudnn.h>
#define CUDNN_AT_LEAST(major) (CUDNN_MAJOR >= (major))
#define USE_CUDNN_DROPOUT (USE_CUDNN && CUDNN_MAJOR >= 7)
#if USE_CUDNN_DROPOUT
void Dropout();
#endif
""",
        after="""\
#include <cudnn.h>
#define USE_CUDNN_DROPOUT USE_CUDNN
#if USE_CUDNN_DROPOUT
void Dropout();
#endif
""",
    ),
    fix="unsafe",
    languages=tuple(FRONT_ENDS),
    follows_fixes=True,
    files=_files,
    run=_run,
)
