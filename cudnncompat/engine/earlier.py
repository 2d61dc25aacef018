"""Remembers what a plain `fix` changed, so that a later `fix --unsafe` can finish its work.

Once a dead branch is gone, nothing in the file shows that a function was only called from there.
So the cache keeps each fixed file's earlier text. It counts for as long as the file and the
supported versions stay as `fix` left them.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from cudnncompat.checks.rule import Context
from cudnncompat.engine.diff import Rewrite
from cudnncompat.engine.targets import Batch
from cudnncompat.errors import SourceError
from cudnncompat.project.cache import ALWAYS_SAVED, Entry, digest_of
from cudnncompat.project.project import Project

_KIND = ALWAYS_SAVED + "text before a fix"


def remember(batches: Iterable[Batch], written: Mapping[str, Rewrite]) -> None:
    """Keep the text that each written file had before this fix, or before a run of fixes."""
    for context, files in batches:
        cache, versions = context.project.cache, _versions(context)
        for path in written.keys() & files:
            old, known = written[path].original.raw, cache.entries(_KIND).get(path)
            is_sequel = known and known[:2] == (versions, digest_of(old))
            text = known.value if known and is_sequel else old.decode("latin-1")
            cache.add(_KIND, path, Entry(versions, digest_of(written[path].raw), text))
        cache.save()


def resumed(batches: Iterable[Batch]) -> dict[Project, Project]:
    """Return each project as if this run had made the remembered fixes itself."""
    versions: dict[Project, set[str]] = {}
    for context, _ in batches:
        versions.setdefault(context.project, set()).add(_versions(context))
    projects = {project: project for project in versions}
    for project in projects:
        if earlier := dict(_earlier_texts(project, versions[project])):
            before = project.edited(earlier)
            before.original = before
            projects[project] = before.edited({p: project.source(p).raw for p in earlier})
    return projects


def _earlier_texts(project: Project, versions: set[str]) -> Iterator[tuple[str, bytes]]:
    for path, entry in project.cache.entries(_KIND).items():
        with suppress(SourceError):
            if entry.stamp in versions and entry.digest == digest_of(project.source(path).raw):
                yield path, entry.value.encode("latin-1")


def _versions(context: Context) -> str:
    policy = context.settings.policy
    return "; ".join(f"{name} {policy[name].versions}" for name in sorted(policy))
