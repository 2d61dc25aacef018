"""Counts the fixes that each proposal would free, by checking the tree with it and without it."""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy
from functools import cache

from cudnncompat.build.vendored import in_project
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.commands.init.entries import Entry, Standing, configuration
from cudnncompat.engine.check import run_check
from cudnncompat.engine.targets import Batch, Targets
from cudnncompat.packs.table import Table
from cudnncompat.parallel import Progress
from cudnncompat.project.config import FILE_NAME, Settings
from cudnncompat.project.paths import absolute, inside


def fixes_freed(
    targets: Targets, entries: Sequence[Entry], progress: Progress | None = None
) -> dict[Entry, int]:
    """What each proposal adds to the recommended ones, since some only work together."""
    # `never-builds` only silences findings.
    proposals = [e for e in entries if e.standing is Standing.PROPOSAL and e.key != "never-builds"]
    if not proposals:
        return {}
    # Two runs over the whole tree find the few files in which any proposal matters.
    everything = frozenset(path for _, files in targets.batches for path in files)
    most = _fixes(targets, configuration(entries, proposals, {}), everything)
    least = _fixes(targets, configuration(entries, (), {}), most.keys())
    paths = (most - least).keys()

    @cache
    def total(accepted: frozenset[Entry]) -> int:
        return _fixes(targets, configuration(entries, accepted, {}), paths).total() if paths else 0

    recommended = frozenset(entry for entry in proposals if entry.is_recommended)
    freed: dict[Entry, int] = {}
    for entry in proposals:
        if progress:
            progress(len(freed), len(proposals))
        freed[entry] = max(total(recommended | {entry}) - total(recommended - {entry}), 0)
    return freed


def _fixes(targets: Targets, text: str, paths: Collection[str]) -> Counter[str]:
    """For each file, how many findings of dead code have a fix under a configuration's text."""
    here = inside(targets.cwd)
    settings = Settings(Table.parse(text.encode(), here + FILE_NAME), targets.options, targets.cwd)
    trial, rules = copy(targets), registry.selected(["dead"], ["dead-helper"])
    trial.batches = [
        Batch(
            Context(context.project, in_project(settings, context.project), rules),
            settings.not_excluded([path for path in files if path in paths], context.project.root),
        )
        for context, files in targets.batches
        # A folder below this one that has a configuration keeps it.
        if settings.policy and here.startswith(inside(context.settings.folder))
    ]
    return Counter(absolute(finding.path) for finding in run_check(trial).findings if finding.fix)
