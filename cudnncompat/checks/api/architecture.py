"""A GPU architecture or C++ standard in a build file that a supported toolkit refuses."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cudnncompat.build.signs import build_scripts
from cudnncompat.build.vendored import has_own_copy
from cudnncompat.checks import _cmake_files
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.languages.language import CMAKE, MAKE, PYTHON
from cudnncompat.memo import memoized
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import FIRST, spell
from cudnncompat.project.paths import is_cmake, is_make

if TYPE_CHECKING:
    from cudnncompat.languages.cmake.options import Request
    from cudnncompat.solver.library import Library
    from cudnncompat.solver.space import Formula

_NEWER = "use a newer standard"
_ASKS = re.compile(rb"arch|gencode|cuda_standard|nvcc|cuda_flags")


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    """The build scripts that have the number of an option which some supported version lacks."""
    if any(support.pack.accepted for support in context.settings.policy.values()):
        for path in paths:
            data = context.project.data(path).lower() if path in _scripts(context) else b""
            if _ASKS.search(data) and _doubtful_numbers(context).search(data):
                yield path


@memoized
def _scripts(context: Context) -> frozenset[str]:
    return frozenset(build_scripts(context.project))


@memoized
def _doubtful_numbers(context: Context) -> re.Pattern[bytes]:
    numbers = set()
    for support in context.settings.policy.values():
        for option, text in support.pack.accepted.items():
            taken, ranges = parse_versions(text, support.pack), support.versions.ranges
            if any(taken.within(*span).ranges != (span,) for span in ranges):
                digits = re.sub(r"\D", "", option)
                standard = rf"(?:c\+\+|standard\W{{1,9}}){digits}"
                numbers.add(rf"{digits[:-1]}\.?{digits[-1]}" if option[:2] == "sm" else standard)
    return re.compile(rf"(?<![\d.])(?:{'|'.join(numbers) or '(?!)'})(?![\d.])".encode())


def _run(file: File) -> Iterator[Problem]:
    lowering = _cmake_files.lowering_by_name(file.context)
    for library in (library for library in lowering.libraries if library.pack.accepted):
        space, found = library.space, dict["Request", "Formula"]()
        for request in _requests(file, library):
            place = request._replace(versions=0)
            found[place] = space.or_(found.get(place, 0), request.versions)
        # `arch=compute_70,code=sm_70` asks once, though it has the number twice.
        reported = set()
        for (option, start, end, _), versions in sorted(found.items(), key=lambda pair: pair[0][1]):
            asked, key = space.and_(versions, library.supported), (option, file.source.line(start))
            for accepted, cause in () if key in reported else _limits(file, library, option):
                taken = parse_versions(accepted, library.pack)
                takers = space.any(library.between(*span) for span in taken.ranges)
                if refusing := library.describe(space.without(asked, takers)):
                    is_limited = option.startswith("sm_") or taken.floor != FIRST
                    advice = f"ask for it only if {library.title} is {taken}"
                    message = (
                        f"{library.title} {refusing} cannot compile {cause} (supported: "
                        f"{library.support.versions}); {advice if is_limited else _NEWER}"
                    )
                    reported.add(key)
                    failing = library.releases_in(space.without(asked, takers))
                    breaks = frozenset(f"{library.title} {spell(each, 2)}" for each in failing)
                    yield Problem(start, end, message, symbol=option, breaks=breaks)
                    break


def _limits(file: File, library: "Library", option: str) -> Iterator[tuple[str, str]]:
    """The versions that take an option, by itself or with a header that the project includes."""
    project, settings = file.context.project, file.context.settings
    for key, versions in library.pack.accepted.items():
        if key == option:
            yield versions, f"for {option}" if option[:2] == "sm" else f"as {option.upper()}"
        elif key.startswith(option + "+"):
            folder, data = key[len(option) + 1 :], file.source.data
            # The project may bring its own copy, silence the error, or ask for more elsewhere.
            is_lifted = re.search(rb"IGNORE_DEPRECATED_CPP|_std_(?:17|2\d)", data)
            if is_lifted or has_own_copy(project, settings, folder.strip("/")):
                continue
            if any(path.endswith((".cu", ".cuh")) for path in project.naming(f"<{folder}")):
                yield versions, f"the headers in {folder} as {option.upper()}"


def _requests(file: File, library: "Library") -> "Iterator[Request]":
    if is_cmake(file.path) or is_make(file.path):
        from cudnncompat.languages.cmake.options import requests

        lowering, records = (
            _cmake_files.lowering_by_name(file.context),
            file.build.records_of(file.path),
        )
        return requests(lowering, library, records, file.path, file.source.data)
    from cudnncompat.checks._python_files import releases_at
    from cudnncompat.languages import setup_script

    return setup_script.requests(
        library, file.source, lambda offset: releases_at(file, offset, library.pack.name)
    )


RULE = Rule(
    name="api-architecture",
    summary="A GPU architecture or C++ standard that a supported toolkit refuses",
    explanation="""
    Each CUDA release compiles for a range of GPUs: CUDA 13 dropped everything before sm_75, and
    sm_120 needs 12.8. A build file that asks for any other stops with "Unsupported gpu
    architecture". So does a C++ standard that nvcc lacks, and CUDA 13's Thrust and CUB need C++17.

    The rule reads CMake files, makefiles and Python build scripts, and obeys their tests of the
    version. It is silent under a test that it cannot read, and where only a user's own choice of
    GPU brings the architecture in. There is no fix, since which GPUs to build for is your choice.
    """,
    example=Example(
        "--cuda 12",
        before="set(CMAKE_CUDA_ARCHITECTURES 70 80 90)\nproject(demo LANGUAGES CUDA)\n",
        file="CMakeLists.txt",
    ),
    severity="error",
    languages=(CMAKE, MAKE, PYTHON),
    files=_files,
    run=_run,
)
