"""Picks the files for the rules that are always on, before the costly lookup is imported."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from cudnncompat.checks.rule import Context
from cudnncompat.checks.windows._shared import analysis_of
from cudnncompat.memo import memoized
from cudnncompat.text import find_word
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import library, table
from cudnncompat.windows.prefilter.rivals import rivals
from cudnncompat.windows.sdk import sdk_names, sdk_of

CLASSIFY, ROUNDING, MIXED = MATH = "classify_integer", "device_math_rounding", "device_math_mixed"


def calls(context: Context, paths: Sequence[str]) -> Iterator[str]:
    """Yield the files for `windows-ambiguous-call`."""
    analysis = analysis_of(context)
    affected = analysis.compilers.affected
    if "clang" in context.prepared or affected("plus_lambda") or affected("function_overload"):
        # Neither clang's errors nor those about lambdas need a name with a rival.
        yield from paths
        return
    for path in paths:
        sees_too_much = affected("late_using") or may_leak(analysis, path)
        if (sees_too_much and _has_rival(analysis, path)) or any(backports(analysis, path)):
            yield path


def _has_rival(analysis: Analysis, path: str) -> bool:
    """Return whether a file calls a name that two namespaces declare, or has unclear braces."""
    names, data = rivals(analysis.index, path, True), analysis.index.data(path)
    return names is not None and (not names or any(_is_called(data, name, "(<") for name in names))


def may_leak(analysis: Analysis, path: str) -> bool:
    """Return whether a file is for a compiler that lets a using-directive out of its block."""
    compilers = analysis.compilers
    is_affected = compilers.affected("leaked_using_twin") > 0
    return is_affected and (compilers.is_stated or not needs_newer_compiler(analysis, path))


@memoized
def needs_newer_compiler(analysis: Analysis, path: str) -> bool:
    """Return whether a file is C++14 or newer, which Visual Studio 2013 cannot compile."""
    data = analysis.index.data(path)
    is_cxx17 = b"if constexpr" in data or re.search(rb"namespace \w+::\w[\w:]* \{", data)
    return bool(is_cxx17) or (analysis.flags.standard(path) or 0) >= 14


def backports(analysis: Analysis, path: str) -> Iterator[str]:
    """Yield the functions that a file calls, unqualified, and that its C++ standard lacks."""
    data = analysis.index.data(path)
    for name, entry in table("library")["backports"].items():
        is_called = name.encode() in data and _plain_call(name).search(data)
        if is_called and (analysis.flags.standard(path) or 0) < entry["standard"]:
            yield name


@cache
def _plain_call(name: str) -> re.Pattern[bytes]:
    """Match a call that is neither qualified nor a method's, and has an argument."""
    return re.compile(rb"%s(?<![\w.>:]%s)\s*(?:<|\(\s*[^\s)])" % (name.encode(), name.encode()))


def names(context: Context, paths: Sequence[str]) -> Sequence[str]:
    """Return the files for `windows-ambiguous-name`."""
    analysis = analysis_of(context)
    kinds = "same_type_alias", "late_using", "function_named_std"
    if "clang" in context.prepared or any(map(analysis.compilers.affected, kinds)):
        return paths
    sdk, words = sdk_of(analysis), context.project.words
    near = (path for path in paths if path in sdk.with_sdk)
    return [p for p in near if p in sdk.includers or not words(p).isdisjoint(sdk_names())]


def min_or_max(context: Context, paths: Sequence[str]) -> list[str]:
    """Return the files for `windows-macro-clash`."""
    near = (path for path in paths if path in sdk_of(analysis_of(context)).with_sdk)
    return [path for path in near if not context.project.words(path).isdisjoint(("max", "min"))]


def math(context: Context, paths: Sequence[str]) -> Sequence[str]:
    """Return the files for `windows-math-overload`."""
    analysis = analysis_of(context)
    if "clang" in context.prepared:
        return paths
    return [path for path in paths if any(math_calls(analysis, kind, path) for kind in MATH)]


def math_builds(analysis: Analysis, kind: str) -> int:
    compilers = analysis.compilers
    return compilers.affected(kind) & (compilers.every if kind == CLASSIFY else compilers.device)


def math_calls(analysis: Analysis, kind: str, path: str) -> list[str]:
    """Return the math functions of one kind of failure that a file may call."""
    named, data = library(kind) if math_builds(analysis, kind) else (), analysis.index.data(path)
    return sorted(name for name in named if _is_called(data, name, "("))


def _is_called(data: bytes, name: str, openers: str) -> bool:
    """Return whether a bracket follows a name, or a comment that may hide one."""
    marks = tuple(mark.encode() for mark in (*openers, "/", "\\", "#"))
    ends = (at + len(name) for at in find_word(data, name) if data[at - 1 : at] != b".")
    return any(data[end : end + 200].lstrip().startswith(marks) for end in ends)
