"""Counts the fixes that each proposal would free, by checking the tree with it and without it."""

from collections.abc import Sequence
from copy import copy
from functools import cache

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.commands.init.entries import Entry, Standing, configuration
from cudnncompat.engine.check import run_check
from cudnncompat.engine.targets import Batch, Targets
from cudnncompat.packs.table import Table
from cudnncompat.parallel import Progress
from cudnncompat.project.config import FILE_NAME, Settings
from cudnncompat.project.paths import inside


def fixes_freed(
    targets: Targets, entries: Sequence[Entry], progress: Progress | None = None
) -> dict[Entry, int]:
    """What each proposal adds to the recommended ones, since some only work together."""

    @cache
    def fixes(accepted: frozenset[Entry]) -> int:
        return _fixes(targets, configuration(entries, accepted, {}))

    proposals = [entry for entry in entries if entry.standing is Standing.PROPOSAL]
    recommended = frozenset(entry for entry in proposals if entry.is_recommended)
    freed = {}
    for done, entry in enumerate(proposals):
        if progress:
            progress(done, len(proposals))
        # This key only silences findings.
        if entry.key != "never-builds":
            freed[entry] = max(fixes(recommended | {entry}) - fixes(recommended - {entry}), 0)
    return freed


def _fixes(targets: Targets, text: str) -> int:
    """How many findings of dead code would have a fix, under a configuration with this text."""
    here = inside(targets.cwd)
    settings = Settings(Table.parse(text.encode(), here + FILE_NAME), targets.options, targets.cwd)
    trial, rules = copy(targets), registry.selected(["dead"], [])
    trial.batches = [
        Batch(
            Context(context.project, settings.in_project(context.project), rules),
            settings.not_excluded(files, context.project.root),
        )
        for context, files in targets.batches
        # A folder below this one that has a configuration keeps it.
        if settings.policy and here.startswith(inside(context.settings.folder))
    ]
    return sum(finding.fix is not None for finding in run_check(trial).findings)
