"""What stands between a policy and a finished migration: missing facts, and work by hand."""

import shlex
import tomllib
from collections.abc import Sequence
from typing import NamedTuple

from cudnncompat.commands.report.trials import Changes, Removals, Trials
from cudnncompat.engine.fix import Stage
from cudnncompat.engine.result import Result
from cudnncompat.finding import Finding, HeldBack
from cudnncompat.project.config import Settings
from cudnncompat.project.options import Options
from cudnncompat.survey.sources import FileLine

_GROUPS = ("dead", "version", "api")


def migration_rules(settings: Settings) -> tuple[str, ...]:
    """The selected rules or the usual ones, and two that are off in an ordinary run."""
    usual = (*_GROUPS, "windows") if "msvc" in settings.policy else _GROUPS
    return (*dict.fromkeys([*(settings.select or usual), "version-floor-stale", "stale-mention"]),)


class FactGain(NamedTuple):
    """A line for a library's table, and how many more lines `fix` would remove with it."""

    library: str
    setting: str
    doubt: str
    evidence: FileLine | None
    lines: int
    lines_if_unsafe: int


class Checklist(NamedTuple):
    """How much is fixed by `command`, the findings that it leaves, and its notes."""

    command: str
    fixes: int
    files: int
    left: Sequence[Finding]
    notes: Sequence[str]


def missing_facts(trials: Trials, floors: Changes, base: Removals) -> list[FactGain]:
    """Those under the stated floors together with `floors`, the most valuable first.

    `base` is the trial of those floors.
    """
    first: dict[tuple[str, str], HeldBack] = {}
    for held in base[Stage.DEAD].result.held_back:
        first.setdefault((held.library, held.setting), held)
    tried = []
    for (library, setting), held in first.items():
        changes = {**floors, library: {**floors.get(library, {}), **tomllib.loads(setting)}}
        tried.append((held, trials.later(Trials.removals, changes, Stage.DEAD)))
    facts = []
    for held, removals in tried:
        safe, unsafe = (removals()[s].lines - base[s].lines for s in (Stage.SAFE, Stage.DEAD))
        if safe > 0 or unsafe > 0:
            evidence = FileLine(*held.evidence) if held.evidence else None
            facts.append(FactGain(held.library, held.setting, held.doubt, evidence, safe, unsafe))
    return sorted(facts, key=lambda fact: -fact.lines_if_unsafe)


def checklist(done: Result, options: Options) -> Checklist:
    return Checklist(_command(options), done.fixed, len(done.changed), done.findings, done.notes)


def _command(options: Options) -> str:
    """The `fix` of the checklist, with the versions that the report was given as options."""
    rules = ",".join(rule for rule in options.select or () if rule != "stale-mention")
    words = ["cudnncompat", "fix", "--unsafe", "--select", rules]
    for name, versions in options.support.items():
        for text in [versions] if isinstance(versions, str) else versions:
            words += ["--support", f"{name}={text}"]
    return shlex.join(words)
