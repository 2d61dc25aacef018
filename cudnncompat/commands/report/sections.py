"""A report as headings, sentences and tables, so that every format for people says the same."""

from typing import NamedTuple

from cudnncompat.commands.report.model import CandidateFloor, LibraryReport, Report
from cudnncompat.commands.report.to_do import Checklist, FactGain
from cudnncompat.commands.report.trials import Blocker
from cudnncompat.commands.report.usage import FileUse
from cudnncompat.finding import Finding, breaks_first
from cudnncompat.output.folding import at_first, folded
from cudnncompat.output.terminal import counted
from cudnncompat.survey.sources import FileLine

HOT_FILES = 5
# So that the report can be read, and pasted into a pull request. The JSON has every row.
_MOST_ROWS = 40
_MOST_TASKS = 200


class Verbatim(str):
    """A path or a name from the user's tree."""


class Where(Verbatim):
    """The file and line of the name before it in a cell."""


# A tuple is a cell of several lines.
Cell = int | str | tuple[str, ...]


class Section(NamedTuple):
    """A heading, a sentence and a table. `kind` tells a format how to lay the table out."""

    kind: str
    title: str
    remark: str
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[Cell, ...], ...] = ()


def verdict(report: Report) -> str:
    """The first thing to know: whether the stated versions build, and what is left to do."""
    files = counted(report.files, "C++ or CUDA file")
    failing = report.matrix.failing if report.matrix else 0
    refused = f"{counted(failing, 'unit')} that a compiler refuses"
    if not (checklist := report.checklist):
        if failing:
            return f"{refused}. No floor is stated. {files}."
        if not report.libraries:
            every = counted(report.files, "file")
            return f"None of {every} tests a known library's version or calls it."
        return f"No floor is stated. Choose one below, and run `cudnncompat init`. {files}."
    breaks = sum(finding.severity == "error" for finding in checklist.left)
    others = len(checklist.left) - breaks
    work = {
        refused: failing,
        f"{counted(checklist.fixes, 'fix', 'fixes')} to apply": checklist.fixes,
        f"{counted(breaks, 'build break')} to mend by hand": breaks,
        f"{counted(others, 'other finding')} to read": others,
    }
    said = ", ".join(text for text, count in work.items() if count) or "Nothing is left to do"
    text = f"{said}. Supported now: {'; '.join(report.policy)}. {files}."
    if lines := sum(file.removed for file in report.together):
        changed = counted(len(report.together), "file")
        text += f" `cudnncompat fix` removes {counted(lines, 'line')} in {changed}."
    return text


def compiled(report: Report) -> list[Section]:
    """The matrix of units against toolchains, if the compilers were asked."""
    if not (matrix := report.matrix):
        return []
    remark = f"Toolchains refuse {matrix.failing:,} of {counted(len(matrix.units), 'unit')}."
    if unjudged := sum(unit.extent != "whole" for unit in matrix.units):
        remark += f" {unjudged:,} could not be judged whole."
    if len(matrix.units) > _MOST_ROWS:
        remark += f" These are the first {_MOST_ROWS}; `--format json` has all."
    rows = tuple(
        (
            Verbatim(unit.path),
            *(unit.outcomes.get(label, "-") for label in matrix.toolchains),
            (Verbatim(unit.reason), Where(unit.place)) if unit.place else unit.reason,
        )
        for unit in matrix.units[:_MOST_ROWS]
    )
    columns = ("Unit", *matrix.toolchains, "Why")
    return [Section("matrix", "What the compilers say", remark, columns, rows)]


def libraries(report: Report) -> list[tuple[LibraryReport, list[Section]]]:
    """The libraries of which there is something to say, each with its sections."""
    return [(library, found) for library in report.libraries if (found := _of_library(library))]


def uses(report: Report) -> list[Section]:
    """The tables of where each library is used, which come last."""
    return [_map(one.pack.title, one.uses) for one in report.libraries if one.uses]


def heading(library: LibraryReport) -> str:
    title = library.pack.title
    return title.capitalize() if title.islower() else title


def label(floor: CandidateFloor) -> str:
    return floor.versions + " (stated)" * floor.stated


def _of_library(library: LibraryReport) -> list[Section]:
    found = []
    title, focus = library.pack.title, library.focus
    if focus:
        remark = f"What `cudnncompat fix` removes if this is the oldest {title} supported."
        columns = ("Floor", "Directives", "Lines removed", "Lines added", "Files")
        rows = [
            (label(floor), floor.directives, floor.removed, floor.added, len(floor.files))
            for floor in library.floors
        ]
        found.append(Section("floors", "Candidate floors", remark, columns, tuple(rows)))
        hot = tuple(
            (Verbatim(file.path), file.directives, file.removed) for file in focus.files[:HOT_FILES]
        )
        name = f"Hot files at {title} {focus.versions}"
        found.append(Section("hot", name, "", ("File", "Directives", "Lines removed"), hot))
    listed: set[str] = set()
    for major, blockers in library.blockers.items():
        found += [_blockers(title, major, blockers, listed)] if blockers else []
        listed.update(blocker.name for blocker in blockers)
    return found


def _blockers(title: str, major: int, blockers: list[Blocker], listed: set[str]) -> Section:
    name = f"API that blocks {title} {major}"
    uses = sum(len(blocker.places) for blocker in blockers)
    fixable = sum(blocker.fixable for blocker in blockers)
    remark = (
        f"{counted(len(blockers), 'name')} in {counted(uses, 'place')} would not build. "
        f"If only {title} {major} is supported, `cudnncompat fix --unsafe` "
        f"mends {fixable:,} of the places."
    )
    new = [blocker for blocker in blockers if blocker.name not in listed]
    if len(new) < len(blockers):
        remark += f" Listed above: {len(blockers) - len(new):,} of the names."
    rows = [
        (Verbatim(b.name), b.rule, len(b.places), b.fixable, Verbatim(b.places[0])) for b in new
    ]
    return Section(
        "api", name, remark, ("Name", "Rule", "Uses", "With a fix", "First at"), (*rows,)
    )


def _map(title: str, uses: list[FileUse]) -> Section:
    guarded = sum(not use.unguarded for use in uses)
    switched = sum(bool(use.switches) for use in uses)
    remark = (
        f"{counted(len(uses), 'file calls', 'files call')} {title}: {guarded:,} wholly behind a "
        f"build flag, {switched:,} behind a run-time switch."
    )
    columns = ("File", "Calls", "Build flag", "Branch without it", "Run-time switch")
    if len(uses) > _MOST_ROWS:
        remark += f" These {_MOST_ROWS} call it most."
        uses = sorted(uses, key=lambda use: -use.calls)[:_MOST_ROWS]
    rows = []
    for use in uses:
        flags: tuple[str, ...] = tuple(map(Verbatim, use.flags))
        if flags and use.unguarded:
            flags += (f"none for {counted(use.unguarded, 'call')}",)
        switches = tuple(
            text
            for switch in use.switches
            for text in (
                Verbatim("$" * (switch.kind == "environment") + switch.name),
                Where(switch.place),
            )
        )
        fallback = Verbatim(use.fallback) if use.fallback else "none"
        rows.append((Verbatim(use.path), use.calls, flags or "none", fallback, switches or "none"))
    return Section("map", f"Where {title} is used", remark, columns, tuple(rows))


def opening(report: Report) -> list[Section]:
    """The sections that follow the verdict: what to do, and what would let `fix` do more."""
    found = []
    if (checklist := report.checklist) and (tasks := _tasks(checklist)):
        if len(tasks) > _MOST_TASKS:
            more = counted(len(tasks) - _MOST_TASKS, "more task")
            tasks[_MOST_TASKS:] = [(f"{more}, which `cudnncompat report --format json` lists",)]
        is_moved = checklist.fixes and checklist.left
        remark = "Line numbers are those after the first step." if is_moved else ""
        found.append(Section("tasks", "Left to do", remark, (), (*tasks,)))
    if report.missing_facts:
        floors = f"With {', '.join(report.assumed)} as the oldest supported. " * bool(
            report.assumed
        )
        remark = f"{floors}If a setting is true of your builds, add it to cudnncompat.toml."
        rows = tuple((_gain(fact),) for fact in report.missing_facts)
        found.append(Section("facts", "Held back by a missing fact", remark, (), rows))
    for guard in report.missing_guards:
        remark = (
            f"{counted(len(guard.fallbacks), 'fallback stays', 'fallbacks stay')}, since nothing "
            "else stops an older version. Paste this into a header that every build reads."
        )
        title = f"Nothing enforces {guard.support.describe()}"
        found.append(Section("code", title, remark, (), tuple(zip(guard.code.splitlines()))))
    return found


def _gain(fact: FactGain) -> str:
    text = f"{counted(fact.lines, 'more line')} if `{fact.setting}` under `[{fact.library}]`"
    if fact.lines_if_unsafe != fact.lines:
        text += f" ({fact.lines_if_unsafe:,} with `--unsafe`)"
    return f"{text}. Without it, {fact.doubt}" + (
        f": see {fact.evidence}" if fact.evidence else "."
    )


def _tasks(checklist: Checklist) -> list[tuple[Cell, ...]]:
    """A place and what to do there. One file's stale mentions are one task."""
    tasks: list[tuple[Cell, ...]] = []
    if checklist.fixes:
        done = f"{counted(checklist.fixes, 'fix', 'fixes')} in {counted(checklist.files, 'file')}"
        tasks.append((f"Run `{checklist.command}` and read the diff: {done}",))
    mentions: dict[str, list[Finding]] = {}
    for finding in breaks_first(folded(checklist.left)):
        if finding.rule == "stale-mention":
            mentions.setdefault(finding.path, []).append(finding)
        else:
            tasks.append((Verbatim(FileLine(finding.path, finding.line)), finding.message))
    for first in map(at_first, mentions.values()):
        tasks.append((Verbatim(FileLine(first.path, first.line)), first.message))
    return tasks


def parts(cell: Cell) -> tuple[str, ...]:
    return (f"{cell:,}",) if isinstance(cell, int) else (cell,) if isinstance(cell, str) else cell


def numeric(section: Section) -> list[bool]:
    return [isinstance(cell, int) for cell in section.rows[0]]
