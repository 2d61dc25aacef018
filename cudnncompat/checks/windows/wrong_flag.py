"""`windows-wrong-flag`: an option that reaches a compiler which refuses it."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cudnncompat.checks._build_requests import build_files
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.languages.language import CMAKE, PYTHON
from cudnncompat.memo import memoized
from cudnncompat.project.paths import is_unit
from cudnncompat.windows.compilers import table

if TYPE_CHECKING:
    from cudnncompat.build.model import Build
    from cudnncompat.build.system import BuildSystem, Compilation
    from cudnncompat.build.values import Item

_WORD = re.compile(rb"(?<![\w./}-])(?:-W|/)[\w:+=-]+")


def _kind(word: str) -> str:
    """Return "for-gcc" or "for-cl" for an option that only that compiler takes."""
    patterns = table("flags")["wrong"]
    return next((key for key in ("for-gcc", "for-cl") if re.fullmatch(patterns[key], word)), "")


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    for path in build_files(context, paths):
        if any(_kind(word.decode()) for word in set(_WORD.findall(context.project.data(path)))):
            yield path


def _run(file: File) -> Iterator[Problem]:
    found = {}
    for item in _refused(file.build, file.build.system_of(file.path)):
        spans = (origin[1:] for origin in item.origins if origin.path == file.path)
        words = (word for span in spans for word in _WORD.finditer(file.source.data, *span))
        if word := next((word for word in words if word[0] == item.text.encode()), None):
            found[word.span()] = item.text
    for (start, end), flag in sorted(found.items()):
        if _kind(flag) == "for-gcc":
            message = f"cl refuses GCC's {flag} (error D8021); give it only to other compilers"
        else:
            message = (
                f"{flag} also reaches nvcc, which takes it for an input file; "
                f"give it only to C and C++ sources, or write -Xcompiler={flag}"
            )
        yield Problem(start, end, message, symbol=flag)


@memoized
def _refused(build: "Build", system: "BuildSystem") -> "list[Item]":
    """Return the options that the usual Windows build certainly gives to the wrong compiler."""
    from cudnncompat.build.conditions import assuming, implied, not_, symbol_name
    from cudnncompat.build.configuration import Configuration
    from cudnncompat.build.platform import Built, Platform
    from cudnncompat.build.windows_scripts import windows_settings

    settings = windows_settings(build.project)
    platform = Platform(system, "windows", settings.items())
    usual = Configuration(build, "windows", "", settings)
    found, seen = [], set()
    sources = filter(is_unit, system.sources) if system.records.is_complete else ()
    for way in (way for path in sources for way in system.compilations(path)):
        key = way.target, way.language
        if way.target and key not in seen and platform.status(way) is Built.YES:
            seen.add(key)
            # A test that cannot be read, such as `if(NOT TARGET x)`, may keep the target out.
            facts = {t: holds for t, holds in implied(way.condition).items() if symbol_name(t.left)}
            for item in _misplaced(way, [one for one in way.flags if platform.may_hold(one[1])]):
                found += [item] * usual.rules_out(system, not_(assuming(item.condition, facts.get)))
    return found


def _misplaced(way: "Compilation", flags: "list[Item]") -> "Iterator[Item]":
    rules = table("flags")["wrong"]
    if way.language in ("C", "CXX"):
        yield from (item for item in flags if _kind(item.text) == "for-gcc")
    # `cuda_add_library` runs nvcc itself, and passes on none of its target's options.
    elif way.language == "CUDA" and way.target and "NVCC_FLAGS" not in way.target.properties:
        is_forwarded = any(rules["forwarding"] in item.text for item in flags)
        # The model splits a list in quotes, so all that is written with a value may be part of it.
        passed_on = set()
        for before, item in zip(["", *(item.text for item in flags)], flags, strict=False):
            option, _, value = item.text.partition("=")
            if before in rules["to-host"] or option in rules["to-host"]:
                passed_on.add(item.origins)
                words = (item.text if before in rules["to-host"] else value).replace(",", " ")
                yield from (item._replace(text=w) for w in words.split() if _kind(w) == "for-gcc")
            elif before not in rules["to-others"] and item.origins not in passed_on:
                yield from [item] * (_kind(item.text) == "for-cl" and not is_forwarded)


RULE = Rule(
    name="windows-wrong-flag",
    summary="An option that the Windows build gives to a compiler which refuses it",
    explanation="""\
cl stops at a warning option of GCC's, such as `-Wextra` (error D8021), also when it comes through
nvcc's `-Xcompiler`. nvcc takes an option of cl's, such as `/wd4244`, for a second input file.

The rule reads CMake files and Python build scripts. It reports an option only if the default build
with MSVC certainly passes it, and so not one that depends on a test of the compiler. There is no
fix, since only you know which compilers the option is for.""",
    example=Example(
        "--msvc 2022",
        "add_library(demo example.cc)\ntarget_compile_options(demo PRIVATE -Wextra)\n",
        file="CMakeLists.txt",
        beside={"example.cc": ""},
    ),
    needs="msvc",
    languages=(CMAKE, PYTHON),
    files=_files,
    run=_run,
)
