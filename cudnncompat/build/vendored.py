"""Finds the libraries that a project vendors or downloads, so that no toolkit bounds them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from cudnncompat.build.answers import remembered
from cudnncompat.build.defaults import defaults, is_like
from cudnncompat.build.signs import build_scripts
from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import spell
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import file_name, inside, is_cmake
from cudnncompat.project.project import Project


def in_project(settings: Settings, project: Project) -> Settings:
    """Return the settings for one project, where CUDA's floor also sets that of CUB and the like.

    That holds for each library that comes with the toolkit, unless the project has its own copy.
    """
    packs = settings.copyable_packs
    return settings.with_copies(_own_copies(project, tuple(packs))) if packs else settings


def has_own_copy(project: Project, settings: Settings, name: str) -> bool:
    """Whether the default build may use another copy of a library, with some supported toolkit.

    It does not if CMake only fetches one under an option that is off, or for dropped toolkits.
    """
    return name in settings.own_copies and _is_fetched_by_default(project.original, settings, name)


def including(project: Project, start: str) -> list[str]:
    """Return the files that include a header from outside whose path starts so, as with `cub/`."""
    graph = project.graph if project.naming(start) else None
    return [
        path
        for path in sorted(project.naming(start))
        if graph
        and any(
            s[1:].startswith(start) and not graph.resolve(path, s) for s in graph.spellings[path]
        )
    ]


@memoized
def _is_fetched_by_default(project: Project, settings: Settings, name: str) -> bool:
    follows = settings.packs.get(name).follows
    fetches = list(_fetches(project, follows.copies)) if follows else []
    if not (
        follows and is_cmake(settings.own_copies[name]) and all(is_cmake(p) for p, _ in fetches)
    ):
        return True
    from cudnncompat.build.conditions import ALWAYS, or_
    from cudnncompat.build.configuration import Configuration, version_variables
    from cudnncompat.build.model import build_of

    build, reaches = build_of(project), []
    for path, at in fetches:
        calls = (call for call in build.cmake.records.calls if call.origin.path == path)
        reaches += [c.reach for c in calls if c.origin.start <= at < c.origin.end] or [ALWAYS]
    toolkit = settings.support(follows.library)
    releases = (spell(one, 2) for one in toolkit.pack.releases if toolkit.versions.has(one))
    return not all(
        Configuration(build, platform, "", version_variables(toolkit.pack, release)).rules_out(
            build.cmake, or_(*reaches)
        )
        for release in releases
        for platform in ("linux", "windows")
    )


@memoized
def _own_copies(project: Project, packs: tuple[Pack, ...]) -> dict[str, str]:
    """Return, for each library that the project may bring, the file or folder that shows it."""
    folders = [*project.listing.submodules, *project.include_dirs]
    folders += {folder: None for command in project.commands for folder in command.include_dirs}
    followers = [(pack, pack.follows.copies) for pack in packs if pack.follows]
    headers = {
        f"/{header}": copies
        for pack, copies in followers
        for family in pack.families
        for header in (*family.headers, *(name for name in family.included_by if "/" in name))
    }
    endings = tuple(headers)
    vendored = [path for path in project.files if path.endswith(endings)]

    def fetching(names: tuple[str, ...]) -> str:
        return next((path for path, _ in _fetches(project, names)), "")

    @cache
    def evidence(names: tuple[str, ...]) -> str:
        own = tuple(header for header in headers if headers[header] == names)
        return (
            next((path for path in vendored if path.endswith(own)), None)
            or next((folder for folder in folders if _is_copy(folder, names)), None)
            or remembered(project, f"fetches {names}", project.root, lambda: fetching(names))
        )

    return {pack.name: place for pack, names in followers if names and (place := evidence(names))}


def _is_copy(folder: str, names: tuple[str, ...]) -> bool:
    """Whether a folder, or the one above it, is named after the library, outside a toolkit."""
    parts = folder.lower().removesuffix(defaults()["toolkit"]["bundled"]).split("/")[-2:]
    return any(word in names for part in parts for word in re.split(r"[-_.]", part))


@memoized
def _scripts(project: Project) -> dict[str, bytes]:
    modules = {inside(project.root) + ".gitmodules"}.intersection(project.listing.others)
    scripts = (path for path in build_scripts(project) if not file_name(path).startswith("test_"))
    return {path: project.data(path).lower() for path in (*modules, *scripts)}


def _fetches(project: Project, names: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    """Yield each place where a build file fetches a library, as a path and an offset."""
    place = re.compile(rf"(?:{defaults()['fetches']['places']})([a-z0-9]+)")
    # Most files that have `cub` have it only in `cublas`, and need no parse.
    searches = [re.compile(rb"%s(?![a-z0-9])" % re.escape(name.encode())).search for name in names]
    for path, text in _scripts(project).items():
        for start, words in _statements(path, text) if any(s(text) for s in searches) else ():
            named = [name for word in words for name in place.findall(word)]
            if is_cmake(path) and is_like(words[0], "fetches", "commands"):
                subject = next((word for word in words[1:] if word != "name"), "")
                named.append(re.split("[^a-z0-9]", subject)[0])
            yield from [(path, start)] * any(name in names for name in named)


def _statements(path: str, text: bytes) -> list[tuple[int, list[str]]]:
    """Return the words of each CMake command, or else of each line that is no comment."""
    if is_cmake(path):
        from cudnncompat.build.cmake.syntax import commands_in

        with suppress(SourceError):
            return [
                (command.start, [command.name, *command.words]) for command in commands_in(text)
            ]
    lines = (line.split() for line in text.decode("latin-1").splitlines())
    return [(0, words) for words in lines if words and not words[0].startswith("#")]
