"""Counts the fixes that each proposal would free, by checking the tree with it and without it."""

from collections.abc import Iterator, Sequence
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
from cudnncompat.project.paths import inside, is_cpp


def fixes_freed(
    targets: Targets, entries: Sequence[Entry], progress: Progress | None = None
) -> dict[Entry, int]:
    """What each proposal adds to the recommended ones, since some only work together."""

    @cache
    def fixes(accepted: frozenset[Entry], paths: frozenset[str]) -> int:
        return _fixes(targets, configuration(entries, accepted, {}), paths)

    proposals = [entry for entry in entries if entry.standing is Standing.PROPOSAL]
    recommended = frozenset(entry for entry in proposals if entry.is_recommended)
    freed = {}
    for done, entry in enumerate(proposals):
        if progress:
            progress(done, len(proposals))
        # This key only silences findings.
        if entry.key != "never-builds":
            paths = frozenset(_affected(targets, entry))
            gain = fixes(recommended | {entry}, paths) - fixes(recommended - {entry}, paths)
            freed[entry] = max(gain, 0)
    return freed


def _affected(targets: Targets, entry: Entry) -> Iterator[str]:
    """The files in which a proposal can make a difference. Checking fewer is quicker."""
    name = str(entry.value).partition(" ")[0].removesuffix("()").encode(errors="replace")
    for context, files in targets.batches:
        if entry.key in ("getters", "variables"):
            yield from (path for path in files if name in context.project.data(path))
        elif entry.key in ("compiler", "present-if", "assume") or entry.key.startswith("macros."):
            yield from filter(is_cpp, files)
        else:
            yield from files


def _fixes(targets: Targets, text: str, paths: frozenset[str]) -> int:
    """How many findings of dead code would have a fix, under a configuration with this text."""
    here = inside(targets.cwd)
    settings = Settings(Table.parse(text.encode(), here + FILE_NAME), targets.options, targets.cwd)
    trial, rules = copy(targets), registry.selected(["dead"], [])
    trial.batches = [
        Batch(
            Context(context.project, in_project(settings, context.project), rules),
            settings.not_excluded(sorted(paths.intersection(files)), context.project.root),
        )
        for context, files in targets.batches
        # A folder below this one that has a configuration keeps it.
        if settings.policy and here.startswith(inside(context.settings.folder))
    ]
    return sum(finding.fix is not None for finding in run_check(trial).findings)
