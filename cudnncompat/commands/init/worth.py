"""Counts the fixes that each proposal would free, by checking the tree with it and without it."""

from collections import Counter
from collections.abc import Sequence
from copy import copy

from cudnncompat.build.vendored import in_project
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.commands.init.entries import Entry, Standing, configuration
from cudnncompat.engine.check import run_check
from cudnncompat.engine.targets import Batch, Targets
from cudnncompat.packs.table import Table
from cudnncompat.parallel import Progress, parallel_map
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
    recommended = {entry for entry in proposals if entry.is_recommended}
    # Three runs find the few files in which the recommended proposals matter, and the others.
    everything = {path for _, files in targets.batches for path in files}
    most = _fixes(targets, (configuration(entries, proposals, {}), everything))
    least = _fixes(targets, (configuration(entries, (), {}), set(most)))
    paths = set(most - least)
    usual = _fixes(targets, (configuration(entries, recommended, {}), paths))
    trials = []
    for entry in proposals:
        bound = least if entry.is_recommended else most
        # One floor takes the place of another, so no run above is a bound for it.
        own = {path for path in paths if usual[path] != bound[path] or entry.key == "versions"}
        trials.append((configuration(entries, recommended ^ {entry}, {}), own))
    counts = parallel_map(_fixes, targets, trials, targets.options.jobs, progress)
    freed = {}
    for entry, (_, own), others in zip(proposals, trials, counts, strict=True):
        gain = others.total() - sum(usual[path] for path in own)
        freed[entry] = max(-gain if entry.is_recommended else gain, 0)
    return freed


def _fixes(targets: Targets, trial: tuple[str, set[str]]) -> Counter[str]:
    """Given a configuration's text and some files, count each one's fixes of dead code."""
    text, paths = trial
    if not paths:
        return Counter()
    here = inside(targets.cwd)
    settings = Settings(Table.parse(text.encode(), here + FILE_NAME), targets.options, targets.cwd)
    variant, rules = copy(targets), registry.selected(["dead"], ["dead-helper"])
    variant.batches = [
        Batch(
            Context(context.project, in_project(settings, context.project), rules),
            settings.not_excluded([path for path in files if path in paths], context.project.root),
        )
        for context, files in targets.batches
        # A folder below this one that has a configuration keeps it.
        if settings.policy and here.startswith(inside(context.settings.folder))
    ]
    return Counter(absolute(finding.path) for finding in run_check(variant).findings if finding.fix)
