"""`check`: report findings and change nothing."""

from cudnncompat.engine.result import Result, gather
from cudnncompat.engine.targets import Targets
from cudnncompat.engine.workers import check_batch, save_caches
from cudnncompat.parallel import Progress


def run_check(targets: Targets, progress: Progress | None = None) -> Result:
    results = []
    for context, files in targets.batches:
        context.progress = progress
        results += check_batch(context, files, targets.cwd) if files else []
    save_caches(targets.batches)
    return gather(targets, targets.batches, results)
