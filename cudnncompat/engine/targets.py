"""Turns the paths that a user named into files, grouped by project and configuration."""

import os
import stat
from collections.abc import Iterable
from typing import NamedTuple

from cudnncompat.build import database
from cudnncompat.build.vendored import in_project
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.engine.journal import Journal, journal_folders
from cudnncompat.engine.write import recover
from cudnncompat.errors import UsageError, os_cause
from cudnncompat.finding import FileError
from cudnncompat.languages.language import CPP, OTHER, PYTHON, Language, language_of
from cudnncompat.project.cache import Cache, default_folder
from cudnncompat.project.compile_commands import Command
from cudnncompat.project.config import Configurations, Settings, outermost_configured
from cudnncompat.project.config_files import Reader
from cudnncompat.project.discovery import (
    Listing,
    checkout_of,
    folders_above,
    list_project,
    listing_of,
    walk,
)
from cudnncompat.project.options import Options
from cudnncompat.project.paths import absolute, display, inside, parent
from cudnncompat.project.project import Project
from cudnncompat.project.shared_files import by_readers

Paths = Iterable[str | os.PathLike[str]]


class Batch(NamedTuple):
    """Files that share a project and a configuration."""

    context: Context
    files: list[str]


class Targets:
    """The files to check, in `batches`. `errors` and `notes` are about the named paths.

    `read` serves the configuration files, if not those on the disk. With `confine`, nothing
    outside that folder is read but what the options name. `for_change` is as in `Context`.
    With `recover`, a write that an earlier run left half done is settled; without, it is an error.
    """

    def __init__(
        self,
        paths: Paths,
        options: Options,
        read: Reader | None = None,
        confine: str | None = None,
        *,
        for_change: bool = False,
        recover: bool = False,
    ) -> None:
        self.cwd = absolute(os.curdir)
        self.options = options = options.normalised()
        self.errors: list[FileError] = []
        self.notes: list[str] = []
        self.configurations = Configurations(options, self.cwd, read, confine)
        self._readable = (confine, *map(absolute, options.include_dirs)) if confine else ()
        self._for_change = for_change
        self._recover = recover
        self._listings: dict[str, Listing] = {}
        self._roots: dict[str, str] = {}
        self._files: dict[str, set[str]] = {}
        for path in paths:
            self._add(os.fspath(path))
        self.batches = [batch for root in sorted(self._files) for batch in self._batches(root)]
        if not self.batches:
            # A mistake in the options is reported even when there is nothing to check.
            folder = min(self._roots, default=self.cwd)
            rules_of(self.configurations.nearest(folder))

    def _root(self, folder: str) -> str:
        if folder not in self._roots:
            within = inside(folder).startswith(inside(self.cwd)) and parent(self.cwd) != self.cwd
            plain = self.cwd if within else folder
            self._roots[folder] = checkout_of(folder) or outermost_configured(plain) or plain
        return self._roots[folder]

    def _listing(self, root: str) -> Listing:
        if root not in self._listings:
            self._notice_journals(root)
            self._listings[root] = list_project(root)
        return self._listings[root]

    def _notice_journals(self, root: str) -> None:
        for folder in journal_folders(root):
            name = display(folder, self.cwd)
            with Journal.open(folder) as journal:
                if journal.is_foreign:
                    self.notes.append(f"{name}: ignored: a journal that `fix` did not write here")
                elif self._recover:
                    self.notes += filter(None, [recover(journal)])
                elif journal.changes:
                    message = "a fix stopped while writing; run `cudnncompat fix` to recover"
                    self.errors.append(FileError(name, None, message))

    def _add(self, named: str) -> None:
        path = absolute(named)
        try:
            is_folder = stat.S_ISDIR(os.stat(path).st_mode)
        except (FileNotFoundError, NotADirectoryError):
            self.errors.append(FileError(named, None, "no such file or folder"))
            return
        except OSError as error:
            self.errors.append(FileError(named, None, f"cannot read: {os_cause(error)}"))
            return
        if self._leaves_project(named):
            self.notes.append(f"{named}: skipped: a symlink out of the project")
        elif is_folder:
            self._add_folder(path)
        elif language_of(path) is OTHER and not self._reads_others(parent(path)):
            self.notes.append(f"{named}: skipped: not a C, C++, CUDA, HIP, Python or build file")
        else:
            self._files.setdefault(self._root(parent(path)), set()).add(path)

    def _leaves_project(self, named: str) -> bool:
        """Whether a path goes through a link that is inside a project and leads out of it."""
        spelt = os.path.join(self.cwd, named).replace(os.sep, "/").rstrip("/")
        for link in filter(os.path.islink, folders_above(spelt) if spelt else ()):
            folder, target = absolute(parent(link)), absolute(link)
            # From a plain folder, a link may be the user's way to a whole project elsewhere.
            is_way_in = not _project_around(folder) and os.path.isdir(target)
            if is_way_in and (_project_around(target) or not link.startswith(inside(self.cwd))):
                continue
            if not inside(target).startswith(inside(self._root(folder))):
                return True
        return False

    def _reads_others(self, folder: str) -> bool:
        return OTHER in _languages(rules_of(self.configurations.nearest(folder)))

    def _add_folder(self, folder: str) -> None:
        root = self._root(folder)
        listing = self._listing(root)
        prefix = inside(folder)
        files = [path for path in (*listing.files, *listing.others) if path.startswith(prefix)]
        if not files and folder != root:
            # The user named an ignored folder.
            listing = walk(folder)
            files = [*listing.files, *listing.others]
        self._files.setdefault(root, set()).update(files)
        for path, cause in listing.unreadable.items():
            excluded = self.configurations.excludes(inside(path) + "any", root)
            if inside(path).startswith(prefix) and not excluded:
                self.errors.append(FileError(display(path, self.cwd), None, cause))
        if not os.path.exists(root + "/.git"):
            # A plain folder of clones, each of which is a project of its own.
            for nested in listing.submodules:
                if nested.startswith(prefix) and os.path.isdir(nested + "/.git"):
                    self._add_folder(nested)

    def _batches(self, root: str) -> list[Batch]:
        listing = self._listing(root)
        if unlisted := self._files[root].difference(listing.files, listing.others):
            paths = [*listing.files, *listing.others, *unlisted]
            listing = listing_of(paths, listing.submodules, listing.unreadable, listing.links)
        options = self.options
        cache = Cache(root, None if options.no_cache else options.cache_dir or default_folder())
        projects: dict[object, Project] = {}
        batches = []
        for settings, files in self.configurations.grouped(sorted(self._files[root]), root).items():
            key = settings.include_dirs, settings.compile_commands
            if key not in projects:
                projects[key] = Project(
                    root,
                    listing,
                    settings.include_dirs,
                    self._commands(root, settings),
                    jobs=options.jobs,
                    cache=cache,
                    readable=self._readable,
                )
            project, rules = projects[key], rules_of(settings)
            languages = _languages(rules)
            read = [path for path in files if language_of(path) in languages]
            for shared, paths in by_readers(self.configurations, project, settings, read).items():
                applied = in_project(shared, project)
                context = Context(project, applied, rules, for_change=self._for_change)
                batches.append(Batch(context, paths))
        return batches

    def _commands(self, root: str, settings: Settings) -> list[Command]:
        if settings.compile_commands:
            return database.load(settings.compile_commands)
        # A confined run looks for none, since a link there could lead anywhere.
        return [] if self._readable else database.find(root, self.notes)


def _project_around(folder: str) -> str | None:
    return checkout_of(folder) or outermost_configured(folder)


def _languages(rules: Iterable[str]) -> set[Language]:
    """C++ and Python files are always counted; any other kind only if a rule reads it."""
    return {CPP, PYTHON}.union(*(registry.field(name, "languages") for name in rules))


def rules_of(settings: Settings) -> tuple[str, ...]:
    """The rules that are on. A word that names no rule is a usage error."""
    options = settings.options
    registry.selected(options.select or (), options.ignore or ())
    stated = [name for name, support in settings.policy.items() if support.stated]
    try:
        for names in settings.per_file_ignores.values():
            registry.selected((), names)
        # `--compile` adds its rule to those that the configuration selects.
        select = settings.select
        if options.compile and select is not None and options.select is None:
            select = (*select, "compile")
        ignore = (*settings.ignore, *(() if options.compile else registry.compiling()))
        rules = registry.selected(select, ignore, stated)
    except UsageError as error:
        raise UsageError(f"{settings.file}: {error}") from None
    if options.select and not rules and registry.selected(options.select, settings.ignore):
        raise UsageError("compile-error needs --compile, which downloads the compilers")
    return rules
