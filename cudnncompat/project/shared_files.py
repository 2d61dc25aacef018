"""Finds the settings for a file that folders with different configurations share.

A header that `jetson/` includes must keep working on that folder's versions, wherever it lies.
"""

from collections.abc import Iterator
from contextlib import suppress

from cudnncompat.errors import UsageError
from cudnncompat.project.config import FILE_NAMES, Configurations, Settings
from cudnncompat.project.paths import file_name, is_cpp, parent
from cudnncompat.project.project import Project


def by_readers(
    configurations: Configurations, project: Project, settings: Settings, paths: list[str]
) -> dict[Settings, list[str]]:
    """Splits the files of one configuration by the other configurations whose files read them."""
    folders = [parent(path) for path in project.listing.others if file_name(path) in FILE_NAMES]
    if not (paths and settings.policy) or not _others(configurations, settings, folders):
        return {settings: paths}
    groups: dict[frozenset[Settings], list[str]] = {}
    for path in paths:
        others = _others(configurations, settings, sorted(set(_reading_folders(project, path))))
        groups.setdefault(others, []).append(path)
    return {settings.shared_with(others): files for others, files in groups.items()}


def _reading_folders(project: Project, path: str) -> Iterator[str]:
    """The folders of the files that include a file, or that name it or an includer."""
    from cudnncompat.project import mentions

    for reader in project.graph.ancestors(path) if is_cpp(path) else ():
        yield parent(reader)
        found = mentions.of_file(project, reader)
        # A pattern such as `*.cu` means the files of its own folder.
        yield from (parent(m.path) for m in found if not m.is_extension)


def _others(
    configurations: Configurations, own: Settings, folders: list[str]
) -> frozenset[Settings]:
    """The configurations of some folders that state versions, other than `own`."""
    found = set()
    for folder in folders:
        # A broken configuration is reported when its own files are checked.
        with suppress(UsageError):
            found.add(configurations.nearest(folder))
    return frozenset(other for other in found if other is not own and other.policy)
