"""A project as it was at an earlier commit: the working tree, with the changes since undone.

So files that git does not track, such as generated headers, are the same on both sides, and only
the changed files are read from the repository.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress

from cudnncompat.build.vendored import in_project
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Change, Context
from cudnncompat.engine.known.target_branch import TargetBranch
from cudnncompat.engine.targets import Batch, rules_of
from cudnncompat.errors import SourceError, UsageError
from cudnncompat.languages.language import OTHER, language_of
from cudnncompat.project import git
from cudnncompat.project.config import Configurations, Settings
from cudnncompat.project.discovery import listing_of
from cudnncompat.project.paths import (
    SOURCE_EXTENSIONS,
    absolute,
    extension,
    file_name,
    inside,
    is_build_file,
)
from cudnncompat.project.project import Project
from cudnncompat.project.shared_files import by_readers
from cudnncompat.source import read_bytes


class BaseRevision:
    """The changes since `commit`, to the files that the analysis reads and to `reported`.

    `contents` has each changed file as it was, or None if it was not there. `old_paths` maps a
    renamed file to its old path.
    """

    def __init__(self, root: str, commit: str, reported: Collection[str]) -> None:
        self.contents: dict[str, bytes | None] = {}
        self.old_paths: dict[str, str] = {}
        self.notes: list[str] = []
        self._endings = SOURCE_EXTENSIONS | {_ending(path) for path in reported}
        self._gather(root, commit)

    def _is_read(self, name: str) -> bool:
        if language_of(name) is not OTHER or is_build_file(name):
            return True
        return name.lower().endswith((".toml", *self._endings))

    def _gather(self, root: str, commit: str) -> None:
        prefix = inside(root)
        wanted = []
        changes = git.changes(root, commit)
        for old, name in changes:
            if old and old.mode == git.SUBMODULE:
                self._gather_submodule(prefix + old.name, old.id)
            elif old and old.mode != git.SYMLINK and self._is_read(old.name):
                wanted.append(old)
            elif name and self._is_read(name):
                self.contents[prefix + name] = None
        if any(name is None for _, name in changes):
            renames = git.renames(root, commit, self._endings)
            self.old_paths |= {prefix + new: prefix + old for new, old in renames.items()}
        for name, raw in git.read(root, wanted).items():
            path = prefix + name
            self.contents[path] = raw
            with suppress(SourceError):
                if absolute(path) == path and raw == read_bytes(path):
                    del self.contents[path]

    def _gather_submodule(self, folder: str, commit: str) -> None:
        if not os.path.exists(folder + "/.git"):
            return
        if git.find(folder, commit):
            self._gather(folder, commit)
        else:
            self.notes.append(
                f"{folder} lacks its old commit, so it counts as unchanged; "
                f"run 'git fetch origin {commit}' there"
            )

    def batches(
        self, now: Context, paths: Iterable[str], configurations: Configurations
    ) -> list[Batch]:
        """Those of `paths` that were there and not excluded, under the settings of the time."""
        old = sorted(path for path in paths if self.contents.get(path, b"") is not None)
        try:
            grouped = {
                shared: files
                for settings, own in configurations.grouped(old, now.project.root).items()
                for shared, files in by_readers(configurations, now.project, settings, own).items()
            }
            contexts = [self._context(now.project, settings) for settings in grouped]
        except UsageError as error:
            self.notes.append(f"today's settings stand in for those of the base: {error}")
            return [Batch(self._context(now.project, now.settings), old)]
        return list(map(Batch, contexts, grouped.values()))

    def read_settings(self, branch: TargetBranch, path: str) -> bytes | None:
        """A file of settings as it was, unless the target branch's holds for both sides."""
        current = branch.read(path)
        return current if path in branch.taken else self.contents.get(path, current)

    def change(self, now: Context) -> Change:
        base = self._context(now.project, now.settings).project
        return Change(base, frozenset(self.contents), self.old_paths)

    def _context(self, now: Project, settings: Settings) -> Context:
        listing = now.listing
        submodules = tuple(map(inside, listing.submodules))
        paths = {*listing.files, *listing.others}.difference(self.contents)
        paths.update(
            path
            for path, raw in self.contents.items()
            if raw is not None and not path.startswith(submodules)
        )
        # A new header is empty as well as unlisted, since an include can find it on the disk.
        project = now.edited(
            {path: raw or b"" for path, raw in self.contents.items()},
            listing_of(paths, listing.submodules, listing.unreadable, listing.links),
        )
        project.include_dirs = settings.include_dirs
        project.original = project
        rules = [name for name in rules_of(settings) if name not in registry.compiling()]
        return Context(project, in_project(settings, project), rules, for_change=True)


def _ending(path: str) -> str:
    """A file's extension, or its name if it has none."""
    name = file_name(path).lower()
    return extension(name) if "." in name else name
