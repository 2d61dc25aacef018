"""The matrix of `report --compile`: what each toolchain says of each unit."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from cudnncompat.compilers import summary, verdicts
from cudnncompat.compilers.session import Session
from cudnncompat.compilers.verdicts import Verdict
from cudnncompat.engine.targets import Targets
from cudnncompat.parallel import Progress
from cudnncompat.project.paths import display, is_cpp
from cudnncompat.survey.sources import FileLine

# "fails" is an error that counts as a finding. "unknown" is any other error, or no answer.
Outcome = Literal["passes", "fails", "unknown"]


class UnitRow(NamedTuple):
    """One unit's outcome by toolchain. `reason` is its first error, at `place`, or else the gap."""

    path: str
    outcomes: dict[str, Outcome]
    extent: str
    place: FileLine | None
    reason: str


class Matrix(NamedTuple):
    """The toolchains' labels, the units with those that fail first, and the summary's lines."""

    toolchains: list[str]
    units: list[UnitRow]
    notes: list[str]

    @property
    def failing(self) -> int:
        return sum(bool(unit.place) for unit in self.units)


def make_matrix(targets: Targets, progress: Progress | None) -> Matrix:
    judged: list[Verdict] = []
    notes: list[str] = []
    for context, files in targets.batches:
        session = Session(context.project, context.settings)
        units = session.in_shard(
            u for path in filter(is_cpp, files) for u in session.units_for(path)
        )
        judged += verdicts.judge(session, units, progress)
        notes += session.notes
    widest_first = sorted(judged, key=lambda verdict: -len(verdict.answers))
    labels = dict.fromkeys(label for verdict in widest_first for label in verdict.answers)
    columns = [label for label in labels if _covering(label, labels) == [label]]
    rows = [_row(verdict, columns, targets.cwd) for verdict in judged]
    rows.sort(key=lambda row: (not row.place, not row.reason, row.path))
    return Matrix(columns, rows, [*dict.fromkeys(notes), *summary.summary(judged, targets.cwd)])


def _covering(label: str, labels: Iterable[str]) -> list[str]:
    """Return the labels with all of one's releases. A unit has only the libraries that it uses."""
    return [other for other in labels if set(label.split(", ")) <= set(other.split(", "))]


def _row(verdict: Verdict, columns: list[str], cwd: str) -> UnitRow:
    failing = {found.fails for found in verdict.breaks}
    outcomes: dict[str, Outcome] = {
        column: "fails" if label in failing else "passes" if answer.is_clean else "unknown"
        for label, answer in verdict.answers.items()
        for column in _covering(label, columns)
    }
    place, reason = None, verdict.cause
    if verdict.breaks:
        error = verdict.breaks[0].error
        place, reason = FileLine(display(error.place[0], cwd), error.place[1]), error.short
    return UnitRow(display(verdict.unit, cwd), outcomes, verdict.extent, place, reason)
