"""`Result`, which `check` and `fix` return."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cudnncompat.engine.run_rules import FileResult
from cudnncompat.engine.targets import Batch, Targets
from cudnncompat.finding import FileError, Finding, HeldBack
from cudnncompat.packs.policy import Support
from cudnncompat.project.paths import display

# The most files that one note names.
_NAMED = 5


class Result(NamedTuple):
    """The outcome of a run.

    After `fix`, `findings` are those that remain, and `changed` the files that it rewrote.
    `assumptions`, `notes` and `left_alone` are sentences for people; their wording may change.
    """

    findings: Sequence[Finding]
    errors: Sequence[FileError]
    files: int
    silenced: int
    assumptions: Sequence[str]
    notes: Sequence[str]
    left_alone: Sequence[str]
    fixed: int = 0
    changed: Sequence[str] = ()
    diff: bytes = b""
    held_back: Sequence[HeldBack] = ()
    # The places in build files at which the model gave up.
    not_followed: Sequence[str] = ()


def gather(targets: Targets, batches: Sequence[Batch], results: Iterable[FileResult]) -> Result:
    done = sorted(_each_line_once(list(results)), key=lambda checked: checked.path)
    notes = list(targets.notes)
    for context, files in batches:
        if files:
            notes += filter(None, map(_resolved, context.settings.policy.values()))
            notes += (*context.settings.notes, *context.notes)
    if generated := [display(checked.path, targets.cwd) for checked in done if checked.generated]:
        more = f" and {len(generated) - _NAMED:,} more" if generated[_NAMED:] else ""
        notes.append(f"skipped as generated: {', '.join(generated[:_NAMED])}{more}")
    if doubtful := sum(checked.doubtful for checked in done):
        notes.append(
            f"not shown: {doubtful:,} Windows findings in code that Windows may never build; "
            "--changed-since and review report those that a change brings"
        )
    active = [context for context, files in batches if files]
    prunes = any(rule.startswith("dead") for context in active for rule in context.rules)
    if prunes and not any(context.settings.policy for context in active):
        notes.append(NO_POLICY)
    return Result(
        findings=[finding for checked in done for finding, _ in checked.found if finding.message],
        errors=[*targets.errors, *(checked.error for checked in done if checked.error)],
        files=sum(len(files) for _, files in batches),
        silenced=sum(checked.silenced for checked in done),
        assumptions=sorted({text for checked in done for text in checked.assumptions}),
        notes=list(dict.fromkeys([*notes, *(text for checked in done for text in checked.notes)])),
        left_alone=[text for checked in done for text in checked.left_alone],
        not_followed=sorted({text for checked in done for text in checked.not_followed}),
        held_back=[held for checked in done for held in checked.held_back],
    )


def _each_line_once(results: Sequence[FileResult]) -> Iterator[FileResult]:
    """A header may have findings of its own, and from units under other configurations."""
    own = [checked for checked in results if not checked.elsewhere]
    yield from own
    taken = {each[:2] for checked in own for each, _ in checked.found if each.severity == "error"}
    for checked in results:
        if checked.elsewhere:
            yield checked._replace(found=[f for f in checked.found if f[0][:2] not in taken])
            taken.update(finding[:2] for finding, _ in checked.found)


NO_POLICY = (
    "no supported versions are stated, so no branch counts as dead; "
    'pass --cudnn 8, or put versions = "8" under [cudnn] in cudnncompat.toml'
)


def _resolved(support: Support) -> str | None:
    """A policy relative to the newest release changes with the pack, so the run spells it out."""
    if "n" not in support.stated.lower():
        return None
    return f"{support.pack.title} {support.stated} means {support.versions}"
