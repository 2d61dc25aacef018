"""Checks the files of one batch, in several processes where that is quicker."""

import os
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context, Rule
from cudnncompat.engine.run_rules import FileResult, check_file, deep_recursion
from cudnncompat.engine.targets import Batch
from cudnncompat.languages.language import language_of
from cudnncompat.parallel import WORTH_WORKERS, job_count, parallel_map
from cudnncompat.project.cache import Entry
from cudnncompat.project.generated import is_generated
from cudnncompat.project.paths import is_cpp

# Few enough files at a time that each rule's filter finds them still in memory.
_GROUP_SIZE = 32
_SECONDS_A_FILE = 0.002

# Some rules, and the files to run them on.
_Task = tuple[Sequence[str], Sequence[str]]


def check_batch(
    context: Context,
    files: Sequence[str],
    cwd: str,
    rules: Sequence[str] | None = None,
    known: Container[str] = (),
) -> list[FileResult]:
    """One result for each file that some rule picks, or that cannot be read.

    `rules` are those to run now, if not all that are on. The `known` files get no result, since
    the caller has one that still holds.
    """
    rules = context.rules if rules is None else rules
    progress = context.project.progress = context.progress
    with deep_recursion():
        registry.prepare(context, files, rules)
    if not context.prepared:
        files = [path for path in files if path not in known]
    jobs, first_note = context.settings.options.jobs, len(context.notes)
    tasks = _tasks(files, rules, job_count(jobs))
    in_files = progress and (lambda done, total: progress(len(files) * done // total, len(files)))
    eager = bool(jobs) or len(files) * _SECONDS_A_FILE > WORTH_WORKERS
    by_path: dict[str, FileResult] = {}
    for checked, notes, entries in parallel_map(
        _check_group, (context, cwd), tasks, jobs, in_files, eager=eager
    ):
        for one in checked:
            by_path[one.path] = by_path[one.path].joined(one) if one.path in by_path else one
        context.notes += notes
        for entry in entries:
            context.project.cache.add(*entry)
    context.notes[first_note:] = sorted(set(context.notes[first_note:]))
    results = [by_path[path] for path in sorted(files, key=is_cpp) if path in by_path]
    for name in context.elsewhere.keys() & rules:
        results += (
            check_file(context, path, [registry.get(name)], cwd)._replace(elsewhere=True)
            for path in context.elsewhere[name]
            if context.is_on(name, path)
        )
    return results


def save_caches(batches: Iterable[Batch]) -> None:
    """Write each project's cache. One project may have hundreds of batches, so do this last."""
    for cache in {context.project.cache for context, _ in batches}:
        cache.save()


def _tasks(files: Sequence[str], rules: Sequence[str], workers: int) -> list[_Task]:
    """Cut the work into small tasks: first those of all other rules, then the Windows rules'.

    The two sets of rules build different indexes, so few processes then have to build both.
    """
    windows = [name for name in rules if registry.group_of(name) == "windows"]
    count = max(len(files) // _GROUP_SIZE, min(len(files), 4 * workers))
    tasks: list[_Task] = []
    for names in filter(None, ([name for name in rules if name not in windows], windows)):
        languages = {kind for name in names for kind in registry.field(name, "languages")}
        # A script is parsed whole, so a long one at the very end would leave the other cores idle.
        read = sorted((path for path in files if language_of(path) in languages), key=is_cpp)
        cuts = [len(read) * number // count for number in range(count + 1)] if read else []
        tasks += [(names, read[start:end]) for start, end in pairwise(cuts) if start < end]
    return tasks


def _check_group(
    shared: tuple[Context, str], task: _Task
) -> tuple[list[FileResult], list[str], list[tuple[str, str, Entry]]]:
    """The files' results, and the notes and cache entries that a worker would otherwise lose."""
    (context, cwd), (rules, files) = shared, task
    notes, entries = len(context.notes), len(context.project.cache.added)
    project = context.project
    # A generated source can be huge, so it is set aside before any filter reads it.
    early = {path for path in files if is_cpp(path) and is_generated(path, project.data(path))}
    with deep_recursion():
        picked = registry.pick(context, [path for path in files if path not in early], rules)
    results = [
        FileResult(path, generated=True)
        if path in early or is_generated(path, project.data(path))
        else _with_notes(context, path, picked[path], cwd)
        for path in files
        # Git still lists a file that was deleted since the last commit.
        if (path in early or picked[path] or path in project.unreadable)
        and (path in project.overlay or os.path.lexists(path))
    ]
    return results, context.notes[notes:], context.project.cache.added[entries:]


def _with_notes(context: Context, path: str, rules: Sequence[Rule], cwd: str) -> FileResult:
    """Check a file. Its result also has the notes that it added to those of the run."""
    known = len(context.notes)
    result = check_file(context, path, rules, cwd)
    return result._replace(notes=[*context.notes[known:], *result.notes])
