"""A macro tested where nothing can have defined it."""

from collections.abc import Iterator, Sequence

from cudnncompat.analysis.mistakes.conditions import Condition
from cudnncompat.analysis.mistakes.missing_header import at_worst, may_be_defined, missing_headers
from cudnncompat.analysis.mistakes.misspelt import is_passed
from cudnncompat.checks.rule import Context, Example, Problem, Rule
from cudnncompat.checks.version import _conditions
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.outline import CONDITION, INCLUDE, NAME
from cudnncompat.project.paths import is_unit
from cudnncompat.reach.headers import VersionHeader


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        if not _conditions.survey(context, path)[0]:
            continue
        model, text = _conditions.model_of(context), context.project.outlines.get(path, "")
        waiting = model.headers_in(set(context.project.tested(path)))
        for test in CONDITION.finditer(text) if waiting else ():
            names = NAME.findall(test[0])
            tested = [header for header in waiting if not header.names.isdisjoint(names)]
            above = INCLUDE.findall(text, 0, test.start()) if tested else []
            if not all(
                may_be_defined(model, at_worst(model, header), path, above) for header in tested
            ):
                yield path
                break
            if not (waiting := [header for header in waiting if header not in tested]):
                break


def _judge(condition: Condition) -> Iterator[Problem]:
    file_model, arm = condition.file_model, condition.arm
    for header in missing_headers(condition) if arm and condition.kind == "directive" else ():
        uses = [
            part
            for _, node in condition.expanded()
            for part in node.walk()
            if part.text in header.macros and not is_passed(file_model.model, part.text)
        ]
        by_value = [use for use in uses if use.op == "name"]
        assert arm
        if (
            not uses
            or not condition.builds
            or _is_deliberate(condition, arm, header, bool(by_value))
        ):
            continue
        name = (by_value or uses)[0].text
        token = next(token for token in condition.tokens if token.text in header.names)
        without = file_model.space.negate(file_model.real(header, condition.at))
        native = file_model.space.without(without, file_model.model.foreign(header))
        always = file_model.space.constant(file_model.test(arm), native)
        result = "" if always is None else f", and the test is always {str(always).lower()}"
        include = header.family.headers[0]
        message = (
            f"nothing above this line includes {include}, so {name} is undefined{result}; "
            f"include <{include}> first"
        )
        above = file_model.timeline.spellings[: file_model.timeline.epoch(condition.at)]
        if may_be_defined(file_model.model, header, file_model.path, above):
            message = (
                f"the headers above this line include {include} only in some releases, so {name} "
                f"can be undefined; include <{include}> first"
            )
        yield Problem(token.start, token.end, message)


def _is_deliberate(condition: Condition, arm: Arm, header: VersionHeader, by_value: bool) -> bool:
    """Whether the code allows for an undefined macro, or it may come from out of sight."""
    file_model = condition.file_model
    chains = [outer.chain for outer in arm.outwards()]
    # Under a compiler's own macro, that compiler may include the header by itself.
    reserved = (e for chain in chains for e in chain.names if e.startswith("__"))
    is_compiled = any(map(is_unit, file_model.model.project.graph.ancestors(file_model.path)))
    if header.family.implicit_in and (any(reserved) or not is_compiled):
        return True
    if file_model.model.foreign(header) and not by_value:
        return True
    if by_value:
        return False
    # A header may ask what its includer has read, and any file may ask before it includes or stops.
    inside = (e.name for branch in arm.chain.arms for e in branch.directives)
    return not is_unit(file_model.path) or not {"include", "error"}.isdisjoint(inside)


RULE = Rule(
    name="version-header-missing",
    summary="A version macro tested where nothing can have defined it",
    explanation="""
    An undefined macro is 0 in #if, without a warning. CUDA_VERSION is the usual victim: only cuda.h
    defines it, and neither nvcc nor cuda_runtime.h includes that.

    A test is reported only if every header above it is known, and no file that includes this one
    defines the macro. If the build defines the macro, say so with -D.
    """,
    example=Example(
        "",
        before="""\
#include <cuda_runtime.h>
#if CUDA_VERSION >= 11020
void AllocateFromPool();
#endif
""",
    ),
    files=_files,
    run=lambda file: _conditions.each_condition(file, _judge),
)
