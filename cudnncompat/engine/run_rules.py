"""Runs rules on one file, and turns their byte offsets into findings."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from zlib import crc32

from cudnncompat.build.given_up import given_up
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context, File, Place, Problem, Rule
from cudnncompat.edit import Patch, Whole, joined
from cudnncompat.errors import SourceError
from cudnncompat.finding import Edit, FileError, Finding, Fix, HeldBack, Related
from cudnncompat.memo import memoized
from cudnncompat.project.paths import display
from cudnncompat.solver.space import WorkLimit
from cudnncompat.source import Source

# A formula is as deep as the macros on one path through the nested conditionals.
_RECURSION = 20_000
# A Jinja template is C++ or Python only once it is rendered.
_TEMPLATE_TAG = re.compile(rb"\{%-?\s*end(?:if|for)\s*-?%\}")


class FileResult(NamedTuple):
    """The outcome for one file. `found` pairs each finding with its patch, if it has one.

    `digest` tells which contents the patches fit, since a worker reads the file for itself.
    `doubtful` counts the problems left out because only a change would have them reported.
    A file that is `elsewhere` was not named: a unit that was has an error there.
    """

    path: str
    found: Sequence[tuple[Finding, Patch | None]] = ()
    error: FileError | None = None
    silenced: int = 0
    assumptions: Sequence[str] = ()
    notes: Sequence[str] = ()
    left_alone: Sequence[str] = ()
    digest: int | None = None
    held_back: Sequence[HeldBack] = ()
    generated: bool = False
    doubtful: int = 0
    elsewhere: bool = False
    not_followed: Sequence[str] = ()

    def joined(self, other: "FileResult") -> "FileResult":
        """Return the outcome of two sets of rules on the file. If one skipped it, so do both."""
        if void := [one for one in (self, other) if one.digest is None]:
            return void[0]
        if self.digest != other.digest:
            # The file was saved in between, and the patches of one reading do not fit the other.
            self = self._replace(digest=-1)
        said = set(self.left_alone)
        return self._replace(
            found=sorted((*self.found, *other.found), key=_in_order),
            silenced=self.silenced + other.silenced,
            assumptions=sorted({*self.assumptions, *other.assumptions}),
            notes=[*dict.fromkeys((*self.notes, *other.notes))],
            # Rules that share an analysis each repeat its remarks.
            left_alone=[*self.left_alone, *(text for text in other.left_alone if text not in said)],
            held_back=[*self.held_back, *other.held_back],
            doubtful=self.doubtful + other.doubtful,
            not_followed=[*self.not_followed, *other.not_followed],
        )


def _in_order(pair: tuple[Finding, Patch | None]) -> tuple[object, ...]:
    return pair[0][:8]


@contextmanager
def deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def check_file(context: Context, path: str, rules: Sequence[Rule], cwd: str) -> FileResult:
    file = None
    try:
        file = File(context, path)
        with deep_recursion():
            problems = [(rule, problem) for rule in rules for problem in _problems(rule, file)]
    except MemoryError:
        return FileResult(path, error=FileError(display(path, cwd), None, "ran out of memory"))
    except (SourceError, RecursionError) as error:
        if not isinstance(error, SourceError):
            error = SourceError("its macros and includes nest too deeply to follow")
        line = file.source.line(error.offset) if file and error.offset is not None else None
        if file and _TEMPLATE_TAG.search(file.source.data):
            note = f"{display(path, cwd)}: skipped: a template ({error.cause})"
            return FileResult(path, notes=[note])
        return FileResult(path, error=FileError(display(path, cwd), line, error.cause))
    for comment in file.suppressions.all:
        for complaint in filter(None, map(registry.complaint, comment.names)):
            file.notes.append(Place(path, comment.start, complaint))
    doubtful = 0 if context.for_change else sum(problem.new_only for _, problem in problems)
    if doubtful:
        problems = [(rule, problem) for rule, problem in problems if not problem.new_only]
    problems = _less_repeats(file.source, problems)
    fixes: dict[int, Fix] = {}
    found = [
        (_finding(file, rule, problem, fixes, cwd), problem.patch)
        for rule, problem in _reported(file, problems)
    ]
    found.sort(key=_in_order)
    notes, left_alone = (
        [f"{place.path}:{place.line}: {place.message}" for place in _related(context, places, cwd)]
        for places in (file.notes, file.left_alone)
    )
    held_back = [
        held._replace(
            path=display(held.path, cwd),
            evidence=held.evidence and (display(held.evidence[0], cwd), held.evidence[1]),
        )
        for held in file.held_back
    ]
    silenced = len(problems) - len(found)
    assumptions, digest = sorted(file.assumptions), crc32(file.source.raw)
    return FileResult(
        path,
        found,
        None,
        silenced,
        assumptions,
        notes,
        left_alone,
        digest,
        held_back,
        doubtful=doubtful,
        not_followed=_not_followed(context, cwd, len(given_up(context.project.original))),
    )


@memoized
def _not_followed(context: Context, cwd: str, count: int) -> list[str]:
    """Return the first `count` places at which the build model has given up."""
    places = list(given_up(context.project.original).items())[:count]
    return [f"{display(path, cwd)}:{line}: {why}" for (path, line), why in places]


def _problems(rule: Rule, file: File) -> Iterator[Problem]:
    try:
        yield from rule.run(file)
    except WorkLimit as limit:
        file.notes.append(
            Place(file.path, limit.offset or 0, f"{rule.name} stopped: {limit.cause}")
        )


def _less_repeats(source: Source, found: list[tuple[Rule, Problem]]) -> list[tuple[Rule, Problem]]:
    """Drop a compiler's error if a table's finding has the same statement, or the same name."""
    compiling = registry.compiling()
    tables = [p for rule, p in found if rule.severity == "error" and rule.name.startswith("api-")]

    def repeats(error: Problem, other: Problem) -> bool:
        first, last = sorted((error.start, other.start))
        is_near = source.line(first) == source.line(last) or not any(
            mark in source.data[first:last] for mark in b";{}#"
        )
        name = (other.symbol or "").rpartition(":")[2]
        return is_near or bool(name and re.search(rf"['\":]{re.escape(name)}\b", error.message))

    return [
        (rule, problem)
        for rule, problem in found
        if rule.name not in compiling or not any(repeats(problem, other) for other in tables)
    ]


def _reported(
    file: File, problems: Iterable[tuple[Rule, Problem]]
) -> Iterator[tuple[Rule, Problem]]:
    """Yield the problems that are not silenced.

    The parts of a `Whole` become one patch. If one part is silenced, the others lose theirs.
    """
    shown = []
    parts: dict[Whole, list[Patch]] = {}
    silenced = set()
    for rule, problem in problems:
        whole = problem.patch.part_of if problem.patch else None
        if not file.reports(rule.name, *problem.range):
            silenced.add(whole)
            continue
        shown.append((rule, problem, whole))
        if whole and problem.patch:
            parts.setdefault(whole, []).append(problem.patch)
    patches = {whole: joined(each) for whole, each in parts.items() if whole not in silenced}
    for rule, problem, whole in shown:
        yield rule, problem._replace(patch=patches.get(whole)) if whole else problem


def _related(context: Context, places: Sequence[Place], cwd: str) -> tuple[Related, ...]:
    return tuple(
        Related(display(path, cwd), *context.project.source(path).position(offset), message)
        for path, offset, message in places
    )


def _finding(file: File, rule: Rule, problem: Problem, fixes: dict[int, Fix], cwd: str) -> Finding:
    source, patch = file.source, problem.patch
    related = problem.related
    if patch and patch.part_of and patch.part_of.paths != {file.path}:
        # A finding lists edits of its own file only, and a reader may apply them alone.
        command = "fix" if patch.safe else "fix --unsafe"
        together = f"`{command}` can edit this, given all {len(patch.part_of.paths)} files at once"
        related += (Place(file.path, problem.start, together),)
    elif patch and id(patch) not in fixes:
        fixes[id(patch)] = _fix(source, patch)
    line, column = source.position(problem.start)
    return Finding(
        display(file.path, cwd),
        line,
        column,
        *source.position(problem.end),
        rule.name,
        rule.severity,
        problem.message,
        _related(file.context, related, cwd),
        fixes.get(id(patch)),
        source.text(source.line_bytes(line)),
        problem.symbol,
        problem.breaks,
    )


def _fix(source: Source, patch: Patch) -> Fix:
    edits = tuple(
        Edit(*source.position(start), *source.position(end), source.text(text))
        for start, end, text in sorted(patch.splices)
    )
    return Fix("safe" if patch.safe else "unsafe", patch.title, edits)
