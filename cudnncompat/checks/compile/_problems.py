"""Compiles the units that stand for some files, and makes one problem of each cause."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cudnncompat.checks.rule import Context, Place, Problem
from cudnncompat.compilers import summary, verdicts
from cudnncompat.compilers.diagnostics import Diagnostic
from cudnncompat.compilers.session import Session
from cudnncompat.compilers.verdicts import Break, Verdict
from cudnncompat.project.paths import absolute, display, is_build_file, is_unit
from cudnncompat.project.project import Project

_MOST_REPEATS = 5


class _Seen(NamedTuple):
    """A break, and the unit that it was seen in."""

    found: Break
    verdict: Verdict


def problems(context: Context, paths: Sequence[str]) -> dict[str, list[Problem]]:
    """Return the problems by file, and add the summary to the notes."""
    project, change = context.project, context.change
    session = Session(project, context.settings)
    base = change and Session(change.base, context.settings)
    if change and base:
        paths = [path for path in paths if path in change.paths]
    units = session.units_for_all(paths)
    if change and base:
        units.update(_touched_otherwise(session, base, change.paths))
    old_paths = change.old_paths if change else None
    judged = verdicts.judge(session, session.in_shard(units), context.progress, base, old_paths)
    context.notes += (*session.notes, *summary.summary(judged, cwd := absolute(os.curdir)))
    if left := sorted(set(filter(os.path.exists, paths)) - project.graph.brought_in(units)):
        context.notes.append(
            f"not compiled, since no unit of a Linux build reads them: {display(left[0], cwd)}"
            + f" and {len(left) - 1:,} more" * bool(left[1:])
        )
    found: dict[str, list[Problem]] = {}
    for lines in _by_cause(judged):
        found.setdefault(lines[0][0].found.error.place[0], []).append(_problem(project, lines))
    return found


def _touched_otherwise(now: Session, base: Session, changed: frozenset[str]) -> Iterator[str]:
    """Yield the units that a change reaches by deleting a header, or by giving other flags."""
    for path in changed:
        if not (is_unit(path) or os.path.lexists(path)):
            yield from filter(now.jobs.is_compiled, base.units_for(path))
    if any(map(is_build_file, changed)):
        for unit in filter(now.jobs.is_compiled, now.project.cpp_files):
            if now.jobs.stated(unit) != base.jobs.stated(unit):
                yield unit


def _by_cause(judged: Sequence[Verdict]) -> Iterable[list[list[_Seen]]]:
    """Group breaks by their line, and the lines of a file by their message."""
    by_line: dict[object, list[_Seen]] = {}
    for verdict in judged:
        for found in verdict.breaks:
            by_line.setdefault(found.error.place, []).append(_Seen(found, verdict))
    causes: dict[object, list[list[_Seen]]] = {}
    for line in sorted(by_line.values(), key=lambda line: line[0].found.error.place):
        error = line[0].found.error
        # Without a name or a library's line, equal words need not mean one cause.
        where = error.place[0] if error.subject else error.origin
        causes.setdefault((error.place[0], error.message, where), []).append(line)
    return causes.values()


def _problem(project: Project, lines: Sequence[Sequence[_Seen]]) -> Problem:
    found, verdict = lines[0][0]
    error, alike = found.error, [seen.found for seen in lines[0] if seen.verdict is verdict]
    fails = [label for label, own in verdict.answers.items() if _fails_at(own.errors, error)]
    passes = [
        name for name in dict.fromkeys(p for b in alike for p in b.passes) if name not in fails
    ]
    among = [name for name in (*fails, *passes) if name != verdicts.BASE]
    message = (
        f"fails with {summary.named(fails, among)}; passes with {summary.named(passes, among)}: "
        f"{error.short}"
    )
    path, (start, end) = error.place[0], _span(project, error)
    related = []
    if error.origin != error.place:
        name = error.origin[0].rpartition("/include/")[2].removeprefix(project.root + "/")
        related.append(Place(path, start, f"the compiler stops at {name}:{error.origin[1]}"))
    if verdict.unit != path:
        related.append(Place(verdict.unit, 0, "when this unit is compiled"))
    for line in lines[1 : 1 + _MOST_REPEATS]:
        related.append(Place(path, _span(project, line[0].found.error)[0], "the same error"))
    symbol = error.missing or error.subject or None
    return Problem(start, end, message, None, tuple(related), None, symbol, False, frozenset(fails))


def _fails_at(errors: Iterable[Diagnostic], error: Diagnostic) -> bool:
    return any(own.place == error.place for own in errors)


def _span(project: Project, error: Diagnostic) -> tuple[int, int]:
    """Return where the line has a name that the error quotes, or else all of its text."""
    source = project.source(error.place[0])
    line = min(error.place[1], len(source.line_starts))
    start, text = source.line_starts[line - 1], source.line_bytes(line)
    if word := error.subject and re.search(rb"\b%b\b" % error.subject.encode(), text):
        return start + word.start(), start + word.end()
    return start + len(text) - len(text.lstrip()), start + max(len(text.rstrip()), 0)
