"""Finds the settings for a file that folders with different configurations share.

A header that `jetson/` includes must keep working on that folder's versions, wherever it lies.
"""

from collections.abc import Iterator
from contextlib import suppress

from cudnncompat.errors import UsageError
from cudnncompat.memo import memoized
from cudnncompat.project.config import FILE_NAMES, Configurations, Settings
from cudnncompat.project.paths import file_name, is_cpp, parent
from cudnncompat.project.project import Project


def by_readers(
    configurations: Configurations, project: Project, settings: Settings, paths: list[str]
) -> dict[Settings, list[str]]:
    """Splits the files of one configuration by the other configurations whose files read them."""
    if not (paths and settings.policy) or _all_stating(project, configurations) <= {settings}:
        return {settings: paths}
    groups: dict[frozenset[Settings], list[str]] = {}
    for path in paths:
        readers = _stating(configurations, sorted(set(_reading_folders(project, path))))
        groups.setdefault(readers - {settings}, []).append(path)
    return {settings.shared_with(others): files for others, files in groups.items()}


def _reading_folders(project: Project, path: str) -> Iterator[str]:
    """The folders of the files that include a file, or that name it or an includer."""
    from cudnncompat.project import mentions

    for reader in project.graph.ancestors(path) if is_cpp(path) else ():
        yield parent(reader)
        found = mentions.of_file(project, reader)
        # A pattern such as `*.cu` means the files of its own folder.
        yield from (parent(m.path) for m in found if not m.is_extension)


@memoized
def _all_stating(project: Project, configurations: Configurations) -> frozenset[Settings]:
    folders = [parent(path) for path in project.listing.others if file_name(path) in FILE_NAMES]
    return _stating(configurations, folders)


def _stating(configurations: Configurations, folders: list[str]) -> frozenset[Settings]:
    """The configurations of some folders that state versions."""
    found = set()
    for folder in folders:
        # A broken configuration is reported when its own files are checked.
        with suppress(UsageError):
            found.add(configurations.nearest(folder))
    return frozenset(other for other in found if other.policy)
