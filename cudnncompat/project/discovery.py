"""Finds the project around a path, and the source files in it."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.errors import SourceError, os_cause
from cudnncompat.project.paths import SOURCE_EXTENSIONS, absolute, extension, inside, parent
from cudnncompat.source import data_of, read_bytes

if TYPE_CHECKING:
    from subprocess import Popen

    from cudnncompat.project.gitignore import Patterns

# The monitor is a program that the repository's own settings can name.
GIT = ("git", "-c", "core.fsmonitor=false")
_SYMLINK, _SUBMODULE = "120000", "160000"


class Listing(NamedTuple):
    """What a project holds: its C++ and Python `files`, the `others`, and its submodules.

    `unreadable` has the cause for each folder that could not be listed. `links` are the
    symbolic links, which are never followed or edited.
    """

    files: list[str]
    others: list[str]
    submodules: list[str]
    unreadable: dict[str, str]
    links: Sequence[str] = ()


def folders_above(folder: str) -> Iterable[str]:
    """A folder, then each above it."""
    yield folder
    while (above := parent(folder)) != folder:
        yield (folder := above)


def ignores_case(folder: str) -> bool:
    """Whether a folder's file system takes `a.cc` and `A.CC` for one name, as on Windows."""
    with suppress(OSError):
        names = os.listdir(folder)
        for other in map(str.swapcase, filter(str.isascii, names)):
            if other not in names:
                return os.path.lexists(inside(folder) + other)
    return False


def checkout_of(folder: str) -> str | None:
    return next((above for above in folders_above(folder) if os.path.exists(above + "/.git")), None)


def git_environment() -> dict[str, str]:
    """The environment for git, less a hook's variables, which may describe another repository."""
    located = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    return {key: value for key, value in os.environ.items() if key not in located}


def list_project(root: str) -> Listing:
    """The files that git tracks or would track; outside a checkout, all that are not ignored."""
    listing = None
    if os.path.exists(root + "/.git"):
        with suppress(OSError):
            listing = _ask_git(root)
    return listing or walk(root)


def _ask_git(root: str) -> Listing | None:
    """Lists a checkout with git, which alone knows the ignored files that are tracked anyway."""
    prefix = inside(root)
    with _ls_files(root, "--stage") as index, _ls_files(root, "-o", "--exclude-standard") as others:
        tracked = os.fsdecode(index.communicate()[0]).split("\0")[:-1]
        listed, warnings = map(os.fsdecode, others.communicate())
    if index.returncode or others.returncode:
        return None
    files, submodules, links = set[str](), set[str](), set[str]()
    kinds = {_SYMLINK: links, _SUBMODULE: submodules}
    # An entry is a mode, a hash, a stage, a tab and a name. A conflict repeats the name.
    for entry in tracked:
        kinds.get(entry[:6], files).add(prefix + entry.partition("\t")[2])
    for name in listed.split("\0")[:-1]:
        if name.endswith("/"):
            submodules.add(prefix + name[:-1])
        else:
            (links if os.path.islink(prefix + name) else files).add(prefix + name)
    unreadable = {
        (prefix + folder).rstrip("/"): f"cannot list: {cause.lower()}"
        for folder, cause in re.findall(r"could not open directory '(.*)': (.*)", warnings)
    }
    # The index still lists the files of a folder that has since become a link.
    folders = set(map(parent, files))
    above = {one for folder in folders for one in takewhile(root.__ne__, folders_above(folder))}
    linked = tuple(inside(folder) for folder in above if _is_link(folder))
    return listing_of(
        (path for path in files if not path.startswith(linked)), submodules, unreadable, links
    )


def _is_link(folder: str) -> bool:
    """Whether a folder is a link or a Windows junction, which `islink` does not see."""
    return absolute(folder) != folder if sys.platform == "win32" else os.path.islink(folder)


def listing_of(
    paths: Iterable[str],
    submodules: Iterable[str],
    unreadable: dict[str, str],
    links: Iterable[str] = (),
) -> Listing:
    listing = Listing([], [], sorted(submodules), unreadable, sorted(links))
    for path in sorted(paths):
        (listing.files if extension(path) in SOURCE_EXTENSIONS else listing.others).append(path)
    return listing


def _ls_files(root: str, *options: str) -> "Popen[bytes]":
    from subprocess import PIPE, Popen

    command = [*GIT, "ls-files", "-z", *options]
    in_english = {**git_environment(), "LC_ALL": "C"}
    return Popen(command, cwd=root, env=in_english, stdout=PIPE, stderr=PIPE)


def walk(root: str) -> Listing:
    """Lists a folder without git. Links are never followed."""
    listing, links = Listing([], [], [], {}), []
    pending: list[tuple[str, tuple[tuple[int, Patterns], ...]]] = [(root, ())]
    while pending:
        folder, ignores = pending.pop()
        prefix = inside(folder)
        try:
            with os.scandir(folder) as scanner:
                entries = {entry.name: entry for entry in scanner}
        except OSError as error:
            listing.unreadable[folder] = f"cannot list: {os_cause(error)}"
            continue
        if ".git" in entries and folder != root:
            listing.submodules.append(folder)
            continue
        if ".gitignore" in entries:
            ignores = ((len(prefix), _patterns(prefix + ".gitignore")), *ignores)
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            if name == ".git":
                continue
            path = prefix + name
            verdict = None
            for start, patterns in ignores:
                if (verdict := patterns.verdict(path[start:], is_folder)) is not None:
                    break
            if verdict:
                continue
            if is_folder:
                pending.append((path, ignores))
            elif entry.is_file(follow_symlinks=False):
                listing.files.append(path)
            elif entry.is_symlink():
                links.append(path)
    return listing_of(listing.files, listing.submodules, listing.unreadable, links)


def _patterns(path: str) -> "Patterns":
    from cudnncompat.project.gitignore import Patterns

    try:
        return Patterns(
            os.fsdecode(data_of(read_bytes(path))).split("\n"), ignores_case(parent(path))
        )
    except (SourceError, UnicodeError):
        return Patterns(())
