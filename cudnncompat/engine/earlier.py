"""Finds what an earlier plain `fix` changed, so that `fix --unsafe` can finish its work.

Once a dead branch is gone, nothing in the file shows that a function was only called from there.
That takes the file's earlier text. Git has it, and it counts if fixing it again gives the file as
it is now. The cache spares that second fix, and also has the texts that git never saw.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.engine.diff import Rewrite
from cudnncompat.engine.targets import Batch
from cudnncompat.errors import SourceError, UsageError
from cudnncompat.project import git
from cudnncompat.project.cache import ALWAYS_SAVED, Entry, digest_of
from cudnncompat.project.discovery import checkout_of
from cudnncompat.project.paths import inside, is_cpp
from cudnncompat.project.project import Project

_KIND = ALWAYS_SAVED + "text before a fix"
_RECENT_COMMITS = 10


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


def recall(batches: Iterable[Batch], fix: Callable[[Batch], Mapping[str, Rewrite]]) -> None:
    """Remember the plain fixes that only git shows. `fix` makes them again, in memory."""
    for context, files in batches:
        project = context.project
        known = dict(_earlier_texts(project, {_versions(context)}))
        texts = _with_more_directives(project, set(filter(is_cpp, files)).difference(known))
        if texts:
            before = project.edited(known | texts)
            before.original = before
            safe = [name for name in context.rules if registry.field(name, "fix") == "safe"]
            again = fix(Batch(Context(before, context.settings, safe), sorted(texts)))
            for path, rewrite in again.items():
                # A formatter may have run since, and git may keep other line ends.
                if b"".join(rewrite.data.split()) == b"".join(project.data(path).split()):
                    digest = digest_of(project.raw(path))
                    entry = Entry(_versions(context), digest, texts[path].decode("latin-1"))
                    project.cache.add(_KIND, path, entry)


def _with_more_directives(project: Project, paths: set[str]) -> dict[str, bytes]:
    """Return git's earlier text of each file whose last change may have removed a conditional."""
    top, texts = inside(project.root), {}
    with suppress(UsageError):
        previous = git.previous_files(top, _RECENT_COMMITS) if paths and checkout_of(top) else {}
        texts = git.read(top, (old for name, old in previous.items() if top + name in paths))
    return {
        top + name: text
        for name, text in texts.items()
        if text.count(b"#") > project.data(top + name).count(b"#")
    }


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
