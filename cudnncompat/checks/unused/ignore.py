"""A `cudnncompat: ignore` comment that silences nothing."""

import re
from collections.abc import Iterator, Sequence

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.checks.suppressions import Suppression, may_suppress
from cudnncompat.edit import Patch, Splice
from cudnncompat.languages.language import CMAKE, CPP, CYTHON, MAKE, PYTHON, language_of

_NAME = "unused-ignore"


def _with_comments(context: Context, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if may_suppress(context.project.data(path))]


def _every_rule(context: Context) -> Context:
    """A comment may be there for a rule that this run leaves off, so every rule is asked."""
    others = [name for name in registry.names() if name not in (_NAME, *registry.compiling())]
    return Context(context.project, context.settings, others, for_change=True)


def _prepare(context: Context, paths: Sequence[str]) -> None:
    if paths := _with_comments(context, paths):
        every = context.shared(_every_rule)
        registry.prepare(every, paths, every.rules)
        context.prepared[_NAME] = every.prepared


def _run(file: File) -> Iterator[Problem]:
    context = file.context.shared(_every_rule)
    context.prepared = file.context.prepared[_NAME]
    again = File(context, file.path)
    unused = dict.fromkeys(file.suppressions.all)
    for rule in registry.pick(context, [file.path], context.rules)[file.path]:
        if any(comment.covers(rule.name) for comment in unused):
            for problem in rule.run(again):
                for comment in again.suppressions.silencing(rule.name, *problem.range):
                    unused.pop(comment, None)
    for comment in unused:
        may_compile = any(map(comment.covers, registry.compiling())) and comment.names
        if comment not in again.consulted and not may_compile:
            what = " or ".join(comment.names) or "any rule"
            message = f"this comment silences nothing, since there is no finding of {what} here"
            yield Problem(comment.start, comment.end, message, _removal(file, comment))


def _removal(file: File, comment: Suppression) -> Patch | None:
    """Only for a comment that says nothing else, and that is surely no part of a string."""
    source = file.source
    line = source.line(comment.start)
    start, text = source.line_starts[line - 1], source.line_bytes(line)
    before, after = text[: comment.start - start], text[comment.end - start :]
    is_cpp = language_of(file.path) is CPP
    opener = re.search(rb"[ \t]*(//|/\*)[ \t]*$" if is_cpp else rb"[ \t]*(#)[ \t]*$", before)
    if not opener or after.strip() != (b"*/" if opener[1] == b"/*" else b""):
        return None
    above, code = source.data[:start], before[: opener.start()]
    if is_cpp:
        in_text = start + opener.start(1) not in dict(file.tree.comments)
    else:
        in_text = bool(re.search(rb"""["'#]""", code) or re.search(rb"\"{3}|'{3}|\[=*\[", above))
    if in_text or above.rstrip(b"\r\n").endswith(b"\\"):
        return None
    end = start + len(text)
    if not code:
        end = source.line_starts[line] if line < len(source.line_starts) else end
    return Patch("remove the comment", (Splice(start + len(code), end),), safe=False)


RULE = Rule(
    name=_NAME,
    summary="A `cudnncompat: ignore` comment that silences nothing",
    explanation="""
    The finding that the comment was written for has gone, so the comment misleads readers and may
    hide a new finding. Every rule is tried, also those that are off. Run it with the project's
    usual versions, and with --clang if some comments are for findings that only clang makes.

    Fix: the comment is removed, unless it says anything else, such as a reason.
    """,
    example=Example(
        "--cudnn 8",
        before="int groups;  // cudnncompat: ignore[dead-branch]\n",
        after="int groups;\n",
    ),
    run=_run,
    fix="unsafe",
    languages=(CPP, PYTHON, CYTHON, CMAKE, MAKE),
    opt_in=True,
    files=_with_comments,
    prepare=_prepare,
)
