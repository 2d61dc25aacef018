"""`--clang`: parses the units once, and hands each rule the errors that only Windows has."""

import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from cudnncompat.checks.rule import Context, File, Place, Problem
from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.project.paths import absolute

if TYPE_CHECKING:
    from cudnncompat.windows.analysis import Analysis

_MOST_NOTES = 8

# Gives the message for a diagnostic at an offset of a file, or None if it is not the rule's.
Explain = Callable[["Analysis", str, int, Diagnostic], str | None]


def parse_units(context: Context, paths: Sequence[str]) -> None:
    options = context.settings.options
    if not paths or not (options.clang or options.windows_sdk):
        return
    from cudnncompat.checks.windows._shared import analysis_of
    from cudnncompat.windows.clang import comparison

    analysis = analysis_of(context)
    roots = sorted({root for path in paths for root in analysis.roots_to_parse(path)})
    # A parse can take half a gigabyte, so only --jobs gets more than eight at once.
    workers = options.jobs or min(os.cpu_count() or 1, 8)
    results = comparison.judge_all(analysis, roots, workers, context.progress)
    context.prepared["clang"] = {root: result.found for root, result in results.items()}
    context.notes += comparison.summary(results, absolute(os.curdir)) if results else []


def add_errors(file: File, found: list[Problem], explain: Explain) -> list[Problem]:
    """A rule's own problems, and what clang reports on the other lines."""
    if "clang" not in file.context.prepared:
        return found
    from cudnncompat.checks.windows._shared import analysis_of

    analysis, problems = analysis_of(file.context), list(found)
    ours = analysis.index.graph.includes
    explained = {file.source.line(problem.start) for problem in found}
    for root in analysis.roots_to_parse(file.path):
        for diagnostic in file.context.prepared["clang"].get(root, ()):
            place = diagnostic.spelled
            # When no overload fits, the fault is with the arguments that the macro was given.
            if place.path not in ours or "no matching" in place.text:
                place = diagnostic.message
            if place.path != file.path or file.source.line(place.offset) in explained:
                continue
            # Only the project's own files: these system headers are not the ones MSVC would read.
            notes = [Place(*note) for note in dict.fromkeys(diagnostic.notes) if note.path in ours]
            del notes[_MOST_NOTES:]
            if place != diagnostic.message and diagnostic.message.path in ours:
                notes.append(Place(*diagnostic.message)._replace(message="the macro is used here"))
            if root != file.path:
                notes.append(Place(root, 0, "when this unit is compiled"))
            word = re.compile(rb"[\w:]*\w|.?").match(file.source.data, place.offset)
            if word and (message := explain(analysis, file.path, place.offset, diagnostic)):
                builds = _builds_at(analysis, file.path, place.offset)
                breaks = analysis.compilers.titles(builds & analysis.compilers.supported)
                problems.append(Problem(*word.span(), message, None, tuple(notes), breaks=breaks))
    return problems


def _builds_at(analysis: "Analysis", path: str, at: int) -> int:
    layout = analysis.index.layout(path)
    return layout.reach(at).builds if layout else 0


def only_on_windows(analysis: "Analysis", path: str, at: int, text: str) -> str | None:
    """The message for an error, unless no supported compiler reaches its place."""
    builds = _builds_at(analysis, path, at)
    if not builds & analysis.compilers.affected("long_width"):
        return None
    return f"on {analysis.compilers.describe('long_width', builds)}, but not on Linux: {text}"
