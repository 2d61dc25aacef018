"""Finds the files that differ from a commit, and compares each."""

import os
import threading
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from cudnncompat.build import database
from cudnncompat.build.vendored import in_project
from cudnncompat.compilers.preprocessor import Compiler
from cudnncompat.errors import SourceError
from cudnncompat.finding import FileError
from cudnncompat.parallel import Progress, parallel_map
from cudnncompat.project import git
from cudnncompat.project.config import Configurations, Settings
from cudnncompat.project.discovery import Listing, list_project
from cudnncompat.project.options import Options
from cudnncompat.project.paths import SOURCE_EXTENSIONS, display, extension, inside, is_cpp, parent
from cudnncompat.project.project import Project
from cudnncompat.source import read_bytes
from cudnncompat.verify.compare import Comparer, FileComparison, NoEvidence
from cudnncompat.verify.includes import Revision, units_of
from cudnncompat.verify.staging import Scratch


class ComparedFile(NamedTuple):
    """One changed file's result. It was read through `units` of its `readers`, the includers."""

    path: str
    comparison: FileComparison
    units: int
    readers: int


class Verification(NamedTuple):
    """What `verify` found. `skipped` files have no C++ tokens to compare; `errors` failed."""

    files: list[ComparedFile]
    skipped: dict[str, str]
    errors: list[FileError]
    compiler: str
    policies: list[str]


class _Tree(NamedTuple):
    """The project before and after the change, under one configuration."""

    settings: Settings
    revisions: tuple[Revision, Revision]


def verify(base: str, options: Options, cwd: str, progress: Progress | None = None) -> Verification:
    root = git.top(cwd)
    configurations = Configurations(options, cwd)
    configurations.nearest(cwd)
    result = Verification([], {}, [], "", [])
    before, deleted = _changes(root, base, cwd, result)
    if not before:
        return result
    compiler = Compiler()
    listing = list_project(root)
    listing = listing._replace(files=sorted({*listing.files, *before}))
    nearest = {path: configurations.nearest(parent(path)) for path in before}
    trees = {own: _tree(root, listing, own, before, deleted) for own in set(nearest.values())}
    local = threading.local()

    def compare(folder: str, path: str) -> ComparedFile | FileError:
        if not hasattr(local, "scratch"):
            local.scratch = Scratch(mkdtemp(dir=folder))
        try:
            return _compare(path, trees[nearest[path]], compiler, local.scratch, cwd)
        except RecursionError:
            return FileError(display(path, cwd), None, "its includes nest too deeply to follow")
        except SourceError as error:
            return FileError(display(path, cwd), None, error.cause)

    with TemporaryDirectory(prefix="cudnncompat-") as folder:
        paths = sorted(before)
        for outcome in parallel_map(compare, folder, paths, options.jobs, progress, threads=True):
            if isinstance(outcome, ComparedFile):
                result.files.append(outcome)
            else:
                result.errors.append(outcome)
    supports = (support for path in paths for support in nearest[path].policy.values())
    policies = {support.describe(): None for support in supports if support.stated}
    return result._replace(compiler=compiler.title, policies=[*policies])


def _changes(
    root: str, base: str, cwd: str, result: Verification
) -> tuple[dict[str, bytes], set[str]]:
    """The old contents of each changed C++ file, and which of them are gone."""
    commit = git.resolve(root, base)
    changes = git.changes(root, commit)
    # Unlike the list above, this one leaves out what was only touched, or checked out with CRLF.
    options = ("--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=dirty")
    altered = set(os.fsdecode(git.run(root, "diff", *options, commit, "--")).split("\0"))
    changes = [change for change in changes if not change.old or change.old.name in altered]
    code = [change.old for change in changes if change.old and is_cpp(change.old.name)]
    contents = git.read(root, [entry for entry in code if entry.mode != git.SYMLINK])
    before, deleted = {}, set()
    for entry, name in changes:
        path = inside(root) + (entry.name if entry else name or "")
        if not entry:
            if extension(path) in SOURCE_EXTENSIONS:
                result.skipped[display(path, cwd)] = "it is new, so it has no base"
        elif entry.name not in contents:
            result.skipped[display(path, cwd)] = "it is not a C, C++, CUDA or HIP file"
        elif name is None:
            before[path] = contents[entry.name]
            deleted.add(path)
        else:
            try:
                if read_bytes(path) != contents[entry.name]:
                    before[path] = contents[entry.name]
            except SourceError as error:
                result.errors.append(FileError(display(path, cwd), None, error.cause))
    return before, deleted


def _tree(
    root: str, listing: Listing, settings: Settings, before: dict[str, bytes], deleted: set[str]
) -> _Tree:
    named = settings.compile_commands
    commands = database.load(named) if named else database.find(root, [])
    project = Project(root, listing, settings.include_dirs, commands, dict.fromkeys(deleted, b""))
    settings = in_project(settings, project)
    new = Revision(project, settings.packs.all())
    return _Tree(settings, (Revision(project.edited(before), settings.packs.all(), new), new))


def _compare(
    path: str, tree: _Tree, compiler: Compiler, scratch: Scratch, cwd: str
) -> ComparedFile:
    settings, revisions = tree
    for revision in revisions:
        revision.project.source(path)
    units, readers = units_of(path, *revisions, settings.built_for_hip)
    if settings.std and settings.std not in ("23", "26"):
        compiler = compiler.without_extensions()

    def through(chosen: list[str]) -> ComparedFile:
        comparer = Comparer(path, revisions, chosen, settings, compiler, scratch, cwd)
        return ComparedFile(display(path, cwd), comparer.comparison(), len(chosen), readers)

    try:
        return through(units)
    except NoEvidence:
        if units == [path]:
            raise
        return through([path])
