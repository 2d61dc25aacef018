"""A GPU architecture or C++ standard in a build file that a supported release refuses."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.checks import _cmake_files
from cudnncompat.checks._build_requests import BuildFile, Request, build_files, takers
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.edit import Patch
from cudnncompat.languages.language import CMAKE, MAKE, PYTHON
from cudnncompat.memo import memoized
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import FIRST, Version, VersionSet, spell
from cudnncompat.project.paths import is_cmake

if TYPE_CHECKING:
    from cudnncompat.build.cmake.syntax import Command
    from cudnncompat.solver.library import Library
    from cudnncompat.solver.space import Formula

_ASKS = re.compile(
    rb"arch(?<!search)(?!iv)|gencode|_standard|[-/]std[=: ]|std\W{1,4}(?:c|gnu)\+\+|nvcc|cuda_flags"
)


class _Refusal(NamedTuple):
    """A problem, and how the CMake command around it would read for each supported release."""

    problem: Problem
    variants: "Callable[[Command], Mapping[Version, bytes] | None] | None" = None
    # The fix to offer if the command cannot be put under a test of the version.
    otherwise: Patch | None = None


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    """The build files that have the number of an option which some supported version lacks."""
    if any(support.pack.accepted for support in context.settings.policy.values()):
        for path in build_files(context, paths):
            data = context.project.data(path).lower()
            if _ASKS.search(data) and _doubtful_numbers(context).search(data):
                yield path


@memoized
def _doubtful_numbers(context: Context) -> re.Pattern[bytes]:
    numbers = set()
    for support in context.settings.policy.values():
        for option, text in support.pack.accepted.items():
            taken, ranges = parse_versions(text, support.pack), support.versions.ranges
            if any(taken.within(*span).ranges != (span,) for span in ranges):
                digits = re.sub(r"\D", "", option)
                standard = rf"(?:\+\+|(?:standard|std)\w*\W{{1,9}}){digits}"
                numbers.add(rf"{digits[:-1]}\.?{digits[-1]}" if option[:2] == "sm" else standard)
    return re.compile(rf"(?<![\d.])(?:{'|'.join(numbers) or '(?!)'})(?![\d.])".encode())


def _run(file: File) -> Iterator[Problem]:
    build = file.shared(BuildFile)
    for library in (library for library in build.lowering.libraries if library.pack.accepted):
        # `arch=compute_70,code=sm_70` asks once, though it has the number twice.
        first: dict[object, _Refusal] = {}
        for refusal in (*_by_compiler(build, library), *_by_headers(build, library)):
            start, symbol = refusal.problem.start, refusal.problem.symbol
            first.setdefault((symbol, file.source.line(start)), refusal)
        yield from _with_guards(file, library, list(first.values()))


def _by_compiler(build: BuildFile, library: "Library") -> Iterator[_Refusal]:
    from cudnncompat.build.requests import of_cuda_compiler
    from cudnncompat.checks.api._architectures import Architectures

    accepted, supported = library.pack.accepted, library.support.versions
    known = (one for one in of_cuda_compiler(build.records) if one.option in accepted)
    requests = build.requests(library, known)
    lists = Architectures(build, library, requests)
    for request in requests:
        option, taken = request.option, parse_versions(accepted[request.option], library.pack)
        if not (failing := _failing(library, request, option)):
            continue
        is_standard = option.startswith("c++")
        # A bound that only dropped versions meet is no part of the advice.
        spans = (span for span in taken.ranges if supported.within(*span).ranges)
        usable = VersionSet.union(
            (low if low > supported.floor else FIRST, up) for low, up in spans
        )
        advice = "use an older standard" if is_standard else "remove it"
        advice = f"ask for it only if {library.title} is {usable}" if usable.ranges else advice
        cause = f"as {option.upper()}" if is_standard else f"for {option}"
        problem = _problem(library, request, failing, f"cannot compile {cause}", advice)
        if is_standard:
            yield _Refusal(problem)
        else:
            variants = partial(lists.variants, request) if usable.ranges else None
            yield _Refusal(problem._replace(patch=lists.dropped(request)), variants)


def _by_headers(build: BuildFile, library: "Library") -> Iterator[_Refusal]:
    """Yield the standards that are too old for a header which the project includes."""
    from cudnncompat.checks.api._standards import Standards

    data = build.file.source.data.lower()
    keys = [key for key in library.pack.accepted if key.endswith("/")]
    folders = dict.fromkeys(key.rpartition("+")[2] for key in keys)
    for folder in folders if b"std" in data or b"standard" in data else ():
        standards = Standards(build, library, folder)
        known = (one for one in standards.asked() if f"{one.option}+{folder}" in keys)
        for request in build.requests(library, known):
            if failing := _failing(library, request, f"{request.option}+{folder}"):
                needs = standards.needs(request)
                least, most = (needs[library.releases_in(failing)[end]] for end in (0, -1))
                cause = f"needs C++{least} or newer for the headers in {folder}"
                advice = "use a newer standard"
                if most != least:
                    since = next(release for release, year in needs.items() if year == most)
                    advice += f", and C++{most} from {spell(since, 2)} on"
                problem = _problem(library, request, failing, cause, advice)
                if request.option < "c++17" and _lists_exceptions(build.file.context):
                    yield _Refusal(problem)
                    continue
                patch = standards.raised(request, True) or standards.left_to_builder(request)
                yield _Refusal(
                    problem._replace(patch=patch),
                    partial(standards.variants, request),
                    standards.raised(request, False),
                )


@memoized
def _lists_exceptions(context: Context) -> bool:
    """Whether some function is declared with `throw(Type)`, which C++17 refuses."""
    project, listed = context.project, re.compile(rb"\)\s*(?:const\s+)?throw\s*\(\s*[\w:]")
    paths = (path for path in project.outlines if listed.search(project.data(path)))
    return any(tree and listed.search(tree.code) for tree in map(project.readable_tree, paths))


def _failing(library: "Library", request: Request, key: str) -> "Formula":
    failing = library.space.without(request.versions, takers(library, library.pack.accepted[key]))
    return failing if library.releases_in(failing) else 0


def _problem(
    library: "Library", request: Request, failing: "Formula", cause: str, advice: str
) -> Problem:
    supported = f"(supported: {library.support.versions})"
    message = f"{library.title} {library.describe(failing)} {cause} {supported}; {advice}"
    breaks = frozenset(f"{library.title} {spell(each, 2)}" for each in library.releases_in(failing))
    return Problem(request.start, request.end, message, symbol=request.option, breaks=breaks)


def _with_guards(file: File, library: "Library", refusals: list[_Refusal]) -> Iterator[Problem]:
    """Yield the problems. In CMake, one that has no plain fix gets a test of the version."""
    from cudnncompat.languages.cmake import variants
    from cudnncompat.rewrite.layout import Text

    text, wanted, starts = Text(file.source.data, file.source.newline, ()), [], []
    for problem, vary, _ in refusals if is_cmake(file.path) else ():
        command = None if problem.patch else variants.command_at(text.data, problem.start)
        if vary and command and variants.can_vary(text, command) and (texts := vary(command)):
            wanted.append((command, texts))
            starts.append(problem.start)
    guards: dict[int, Patch] = {}
    if wanted := variants.merged(text.data, wanted):
        strict = _cmake_files.lowering_of(file.context, False, True)
        offsets = [command.start for command, _ in wanted]
        project = file.context.project
        variables = variants.version_variables(project, strict, library, file.path, offsets)
        for command, texts in wanted:
            if variable := variables.get(command.start):
                splice = variants.guarded(text, command, variable, texts)
                patch = Patch(f"choose by {variable.name}", (splice,), False)
                guards.update((at, patch) for at in starts if command.start <= at < command.end)
    for problem, _, otherwise in refusals:
        yield problem._replace(patch=problem.patch or guards.get(problem.start, otherwise))


RULE = Rule(
    name="api-architecture",
    summary="A GPU architecture or C++ standard that a supported toolkit refuses",
    explanation="""
    Each CUDA release compiles for a range of GPUs: CUDA 13 dropped everything before sm_75, and
    sm_120 needs 12.8. A build file that asks for any other stops with "Unsupported gpu
    architecture". So does a C++ standard that nvcc lacks. CUDA 13's Thrust and CUB need C++17, and
    so does PyTorch from 2.1 on.

    The rule reads CMake files, makefiles and Python build scripts, and obeys their tests of the
    version. It is silent under a test that it cannot read, and where only a user's own choice of
    GPU brings the architecture in.

    Fix: removes an architecture that no supported toolkit takes, if its list keeps another. If
    only its code ran on some supported GPU, as sm_70's does on sm_75, it is raised to that one. A
    standard is raised to one that all supported versions take. Where versions differ, a CMake
    command goes under a test of a variable that certainly holds the version, and a PyTorch
    extension leaves the standard to PyTorch. Check that your code compiles with a newer one.
    """,
    example=Example(
        "--cuda 13",
        before="set(CMAKE_CUDA_ARCHITECTURES 61 70 80 90)\nproject(demo LANGUAGES CUDA)\n",
        after="set(CMAKE_CUDA_ARCHITECTURES 75 80 90)\nproject(demo LANGUAGES CUDA)\n",
        file="CMakeLists.txt",
    ),
    fix="unsafe",
    severity="error",
    languages=(CMAKE, MAKE, PYTHON),
    files=_files,
    run=_run,
)
