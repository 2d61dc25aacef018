"""Compiles units with all their toolchains, and says what breaks and how much could be judged."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from cudnncompat.compilers import comparison
from cudnncompat.compilers.diagnostics import Answer, Diagnostic, Place
from cudnncompat.compilers.session import Question, Session
from cudnncompat.errors import SourceError
from cudnncompat.parallel import Progress
from cudnncompat.project.paths import display
from cudnncompat.project.project import Project

Extent = Literal["whole", "in part", "not at all"]

BASE = "the base revision"
_GIVE_FLAGS = "give its flags with -I and -D, or in compile_commands.json"


class Break(NamedTuple):
    """An error that counts. One toolchain `fails` with it, and those in `passes` do not."""

    error: Diagnostic
    fails: str
    passes: Sequence[str]


class Verdict(NamedTuple):
    """The outcome for one unit. `answers` are by the labels of the supported toolchains.

    `extent` says how much of the unit was judged. If not the whole, `cause` says why in words that
    many units may share, and `example` gives this unit's details.
    """

    unit: str
    answers: Mapping[str, Answer]
    breaks: Sequence[Break]
    extent: Extent
    cause: str = ""
    example: str = ""


def judge(
    session: Session,
    units: Sequence[str],
    progress: Progress | None = None,
    base: Session | None = None,
    old_paths: Mapping[str, str] | None = None,
) -> list[Verdict]:
    """Return a verdict for each unit. With a `base`, only errors that it lacks can count."""
    asked = session.answers(((u, one) for u in units for one in session.toolchains(u)), progress)
    answers = by_unit(asked)
    alike = [unit for unit, own in answers.items() if _fail_alike(list(own.values()))]
    older = by_unit(
        session.answers(((u, one) for u in alike for one in session.references(u)), progress)
    )
    earlier: dict[tuple[str, str], Answer] = {}
    if base:
        then = {q: ((old_paths or {}).get(q[0], q[0]), q[1]) for q in asked if asked[q].errors}
        had = base.answers((q for q in then.values() if base.jobs.is_compiled(q[0])), progress)
        earlier = {(unit, one.label): had[q] for (unit, one), q in then.items() if q in had}
    lines = partial(line_of, session.project)
    verdicts = []
    for unit, own in answers.items():
        breaks = []
        for label, answer in own.items():
            others = {
                name: one for name, one in (older.get(unit, {}) | own).items() if name != label
            }
            errors = answer.errors
            if base and (before := earlier.get((unit, label))):
                old = partial(line_of, base.project)
                errors = comparison.added(before.errors, errors, old, lines)
                others |= {BASE: before} if before.is_clean else {}
            passes = {error: comparison.witnesses(error, answer, others) for error in errors}
            counting = comparison.causes((error for error in errors if passes[error]), lines)
            breaks += [Break(error, label, passes[error]) for error in counting]
        has_clean = any(
            one.is_clean
            for label in own
            for one in (*older.get(unit, {}).values(), earlier.get((unit, label), own[label]))
        )
        extent = extent_of(session.project, unit, own, has_clean and bool(breaks))
        verdicts.append(Verdict(unit, own, breaks, *extent))
    return verdicts


def by_unit(answers: Mapping[Question, Answer]) -> dict[str, dict[str, Answer]]:
    grouped: dict[str, dict[str, Answer]] = {}
    for (unit, toolchain), answer in answers.items():
        grouped.setdefault(unit, {})[toolchain.label] = answer
    return grouped


def line_of(project: Project, place: Place) -> bytes:
    """Return the text of a line. A `#line` directive can name one that is not there."""
    try:
        return project.source(place[0]).line_bytes(place[1])
    except (SourceError, IndexError):
        return b""


def _fail_alike(answers: Sequence[Answer]) -> bool:
    places = [{error.place for error in answer.errors} for answer in answers]
    return bool(set.intersection(*places))


def extent_of(
    project: Project, unit: str, answers: Mapping[str, Answer], is_explained: bool = False
) -> tuple[Extent, str, str]:
    """Return how much of a unit was judged, the cause, and an example.

    `is_explained` says that its errors are known to be the code's, and not due to our flags.
    """
    cause, example = next(_gaps(project, answers, is_explained), ("", ""))
    parsed = [answer for answer in answers.values() if answer.is_parsed]
    if not parsed and not is_explained:
        return "not at all", cause, example
    has_conditions = "#if" in project.outlines.get(unit, "").replace(" ", "")
    if parsed and has_conditions and not any(answer.kept.get(unit) for answer in parsed):
        return (
            "not at all",
            "all its code is under an #if that is off; define its macro with -D",
            "",
        )
    return "in part" if cause else "whole", cause, example


def _gaps(
    project: Project, answers: Mapping[str, Answer], is_explained: bool
) -> Iterator[tuple[str, str]]:
    """Yield the reasons why some of a unit was not judged, the most useful first."""
    for label, answer in answers.items():
        if answer.trouble:
            yield answer.trouble, f"with {label}"
    found = {path for answer in answers.values() for path in answer.included}
    for name in sorted({name for answer in answers.values() for name in answer.missing}):
        is_somewhere = any(name not in answer.missing for answer in answers.values())
        if not (is_explained or (is_somewhere and any(p.endswith("/" + name) for p in found))):
            yield f"{name} is not found; add its folder with -I or `include-dirs`", ""
    if not is_explained and all(answer.errors for answer in answers.values()):
        error = next(iter(answers.values())).errors[0]
        place = f"{display(error.place[0], project.root)}:{error.place[1]}"
        yield f"it fails with every toolchain; {_GIVE_FLAGS}", f"{place}: {error.short}"
