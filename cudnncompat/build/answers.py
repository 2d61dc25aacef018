"""Keeps answers of the build model from run to run, since reading a build may take a second."""

import os
from collections.abc import Callable

from cudnncompat.memo import memoized
from cudnncompat.project.cache import ALWAYS_SAVED, Entry, digest_of, stamp_of
from cudnncompat.project.paths import (
    BINARY_EXTENSIONS,
    CPP_EXTENSIONS,
    PROSE_EXTENSIONS,
    extension,
    is_cpp,
)
from cudnncompat.project.project import Project

# The last few are what Doxygen writes by the thousand.
_UNREAD = CPP_EXTENSIONS | BINARY_EXTENSIONS | PROSE_EXTENSIONS | {".css", ".js", ".md5", ".svg"}


def remembered(project: Project, question: str, path: str, answer: Callable[[], str]) -> str:
    """Return `answer()`, which is about the file or folder at `path`.

    It may depend on which files there are and on what they hold, but not on what C++ files hold,
    nor on the configuration.
    """
    if not (digest := _inputs(project)):
        return answer()
    entry = project.cache.entries(ALWAYS_SAVED + question).get(path)
    if not entry or entry.digest != digest:
        entry = Entry("", digest, answer())
        project.cache.add(ALWAYS_SAVED + question, path, entry)
    return entry.value


@memoized
def _inputs(project: Project) -> str:
    """Return a digest of all that a build's reader may look at. Empty if nothing is to be kept."""
    if not project.cache.folder or project.readable or not all(map(is_cpp, project.overlay)):
        return ""
    paths = [*project.files, *project.listing.others]
    read = (path for path in paths if extension(path) not in _UNREAD)
    states = [stamp_of(path) or digest_of(project.data(path)) for path in read]
    return digest_of(os.fsencode("\0".join((*paths, *states))))
