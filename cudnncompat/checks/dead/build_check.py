"""A version test in CMake that has the same result on every supported version."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cudnncompat.checks import _cmake_files
from cudnncompat.checks.rule import Context, Example, File, Place, Problem, Rule
from cudnncompat.edit import Patch, apply
from cudnncompat.errors import SourceError
from cudnncompat.finding import HeldBack
from cudnncompat.languages.language import CMAKE
from cudnncompat.text import quoted

if TYPE_CHECKING:
    from cudnncompat.languages.cmake.decisions import DecidedBranch

NAME = "dead-build-check"


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    named = _cmake_files.files(context, paths)
    return (path for path in named if _compares(context.project.data(path)))


def _compares(text: bytes) -> bool:
    return any(word in text for word in (b"LESS", b"GREATER", b"EQUAL"))


def _run(file: File) -> Iterator[Problem]:
    try:
        found = _decided(file, False)
    except SourceError as error:
        file.left_alone.append(Place(file.path, error.offset or 0, error.cause))
        return
    for branch in found:
        tests = branch.decision.decided
        is_reported = all(file.reports(NAME, test.start, test.end) for test in tests)
        patch = _patch(file, branch) if is_reported else None
        for test in tests:
            quote = quoted(file.source.text(file.source.data[test.start : test.end]))
            policies = "; ".join(subject.library.support.describe() for subject in test.subjects)
            claim = f"is {str(test.value).lower()} on every supported version that gets here"
            yield Problem(test.start, test.end, f"{quote} {claim} (supported: {policies})", patch)
    _hold_back(file, {branch.head for branch in found})
    _explain(file, {branch.head for branch in found})


def _explain(file: File, reported: set[object]) -> None:
    """Say why each other comparison of a version variable could not be read."""
    from cudnncompat.build.cmake.doubts import may_hide_operators
    from cudnncompat.build.cmake.syntax import Block, parse, walk
    from cudnncompat.build.published import records_for_edits
    from cudnncompat.languages.cmake.decisions import why_undecided

    project, data = file.context.project, file.source.data
    lowering = _cmake_files.lowering_of(file.context, False, False)
    records = records_for_edits(project, file.path)
    blocks = (block for block in walk(parse(data)) if isinstance(block, Block))
    for head, _ in (branch for block in blocks for branch in block.branches):
        text = data[head.start : head.end]
        if head not in reported and _compares(text) and lowering.names.search(text):
            reason = why_undecided(lowering, records, file.path, head)
            if not reason and may_hide_operators(project, head):
                reason = "an unquoted variable in it may expand to AND or OR"
            file.left_alone += [Place(file.path, head.start, reason)] * bool(reason)


def _decided(file: File, own_compiler: bool) -> "list[DecidedBranch]":
    """Less the floor guards, which enforce the policy."""
    from cudnncompat.build.cmake.doubts import may_hide_operators
    from cudnncompat.build.cmake.syntax import parse
    from cudnncompat.build.published import records_for_edits
    from cudnncompat.languages.cmake.decisions import decided_branches
    from cudnncompat.languages.cmake.guards import refuses, refuses_later

    data, found = file.source.data, []
    statements, records = parse(data), records_for_edits(file.context.project, file.path)
    lowering = _cmake_files.lowering_of(file.context, False, own_compiler)
    for branch in decided_branches(
        lowering, records, file.path, statements, b"CMAKE_MATCH" in data
    ):
        if may_hide_operators(file.context.project, branch.head):
            continue
        own, *later = branch.block.branches[branch.position :]
        affected = {True: later, False: [own], None: [own, *later]}[branch.decision.value]
        is_guard = any(refuses(lowering, records, other.body) for other in affected)
        if not (is_guard or refuses_later(records, statements, branch.block)):
            found.append(branch)
    return found


def _patch(file: File, branch: "DecidedBranch") -> Patch | None:
    from cudnncompat.build.cmake.syntax import commands_in
    from cudnncompat.languages.cmake import edits

    text, value = edits.text_of(file.source, branch.head), branch.decision.value
    if not edits.is_editable(text, branch.block):
        return None
    if value is not None:
        splices = edits.settle(text, branch.block, branch.position, value)
        title = "keep the branch that is always taken" if value else "remove the branch"
        return Patch(title, tuple(splices), False)
    *_, outcome = text.simplify(branch.decision, True)
    # Without its parentheses, a quoted operand may run into the word before it.
    edited = commands_in(apply(text.data[: branch.head.end], outcome.splices)[branch.head.start :])
    if not set(next(edited).words) <= {*branch.head.words, "TRUE", "FALSE"}:
        return None
    labels = [] if branch.position else edits.unlabel(text, branch.block)
    return Patch(outcome.title, (*outcome.splices, *labels), False)


def _hold_back(file: File, reported: set[object]) -> None:
    """Note the tests that are decided but for the doubt about whose version they read."""
    for support in _cmake_files.supports(file.context):
        names = [variable.name for variable in support.pack.cmake.variables if variable.compiler_id]
        if support.compiler or not any(name.encode() in file.source.data for name in names):
            continue
        compiler = next((f.compiler_name for f in support.pack.families if f.compiler_name), "")
        for branch in _decided(file, True):
            if branch.head not in reported:
                setting, doubt = f'compiler = "{compiler}"', f"{names[0]} may be another compiler's"
                line = file.source.line(branch.head.start)
                held = HeldBack(file.path, line, support.pack.name, setting, doubt, None, 2)
                file.held_back.append(held)


RULE = Rule(
    name=NAME,
    summary="A version test in CMake that has the same result on every supported version",
    explanation="""
    An if() or elseif() compares a variable such as CUDAToolkit_VERSION, and every supported
    version gives the same answer. The other branch never runs, yet it is still read and maintained.

    The variable counts only where find_package or enable_language has certainly set it, and the
    project has not changed it since. CMAKE_CUDA_COMPILER_VERSION may be clang's version, so it
    needs compiler = "nvcc" under [cuda]. A test that leads to a fatal error is not reported.

    Fix: removes the test, or the part of it that is decided, and keeps the branch that is always
    taken. CMake is read and never run, so it needs --unsafe and a review.
    """,
    example=Example(
        "--cuda 12",
        before="""\
find_package(CUDAToolkit REQUIRED)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 11.2)
  list(APPEND FLAGS --threads=2)
else()
  message(STATUS "Compiling on one thread")
endif()
""",
        after="""\
find_package(CUDAToolkit REQUIRED)
list(APPEND FLAGS --threads=2)
""",
        file="CMakeLists.txt",
    ),
    fix="unsafe",
    languages=(CMAKE,),
    files=_files,
    run=_run,
)
