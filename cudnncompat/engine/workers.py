"""Checks the files of one batch, in several processes where that is quicker."""

import os
from collections.abc import Container, Sequence

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context, Rule
from cudnncompat.engine.run_rules import FileResult, check_file, deep_recursion
from cudnncompat.languages.language import language_of
from cudnncompat.parallel import job_count, parallel_map
from cudnncompat.project.cache import Entry
from cudnncompat.project.generated import is_generated
from cudnncompat.project.paths import is_cpp

# Few enough files at a time that each rule's filter finds them still in memory.
_GROUP_SIZE = 32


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
    jobs = context.settings.options.jobs
    size = min(_GROUP_SIZE, len(files) // (8 * job_count(jobs)) + 1)
    # A script is parsed whole, so a long one at the very end would leave the other cores idle.
    files = sorted(files, key=is_cpp)
    groups = [files[start : start + size] for start in range(0, len(files), size)]
    in_files = progress and (lambda done, _: progress(min(done * size, len(files)), len(files)))
    results = []
    for checked, notes, entries in parallel_map(
        _check_group, (context, rules, cwd), groups, jobs, in_files
    ):
        results += checked
        context.notes += [note for note in notes if note not in context.notes]
        for entry in entries:
            context.project.cache.add(*entry)
    for name in context.elsewhere.keys() & rules:
        results += (
            check_file(context, path, [registry.get(name)], cwd)._replace(elsewhere=True)
            for path in context.elsewhere[name]
            if context.is_on(name, path)
        )
    context.project.cache.save()
    return results


def _check_group(
    shared: tuple[Context, Sequence[str], str], files: Sequence[str]
) -> tuple[list[FileResult], list[str], list[tuple[str, str, Entry]]]:
    """The files' results, and the notes and cache entries that a worker would otherwise lose."""
    context, rules, cwd = shared
    notes, entries = len(context.notes), len(context.project.cache.added)
    project = context.project
    # Where a rule takes every file, a generated one is set aside before any filter reads it.
    unfiltered = {kind for kind in set(map(language_of, files)) if registry.takes_all(rules, kind)}
    early = {p for p in files if language_of(p) in unfiltered and is_generated(p, project.data(p))}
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
