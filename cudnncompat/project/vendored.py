"""Finds the libraries that a project vendors or downloads, so that no toolkit bounds them."""

import re
from collections.abc import Sequence
from functools import cache

from cudnncompat.build.signs import build_scripts
from cudnncompat.packs.pack import Pack
from cudnncompat.project.paths import inside
from cudnncompat.project.project import Project

# What stands before a library's name where a build file fetches it, or looks for another copy.
_FETCHES = (
    rb"(?:github\.com[/:]|gh:)[\w.-]+/|rapids_cpm_|(?:third_?party|3rdparty|extern\w*|_?deps)/"
    rb"|(?:fetchcontent_declare|externalproject_add|cpm\w*|find_package)\s*\(\s*(?:name\s+)?\"?"
)


def own_copies(project: Project, packs: Sequence[Pack]) -> dict[str, str]:
    """For each such library, the file or folder that shows it."""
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

    @cache
    def evidence(names: tuple[str, ...]) -> str | None:
        own = tuple(header for header in headers if headers[header] == names)
        return (
            next((path for path in vendored if path.endswith(own)), None)
            or next((folder for folder in folders if _is_copy(folder, names)), None)
            or _fetching_file(scripts, names)
        )

    modules = {inside(project.root) + ".gitmodules"}.intersection(project.listing.others)
    scripts = {path: project.data(path).lower() for path in (*modules, *build_scripts(project))}
    return {pack.name: place for pack, names in followers if names and (place := evidence(names))}


def _is_copy(folder: str, names: tuple[str, ...]) -> bool:
    """Such as `third_party/cub` or `_deps/cccl-src/thrust`. A toolkit has `include/cccl`."""
    parts = folder.lower().removesuffix("/include/cccl").split("/")[-2:]
    return any(word in names for part in parts for word in re.split(r"[-_.]", part))


def _fetching_file(scripts: dict[str, bytes], names: tuple[str, ...]) -> str | None:
    words = [name.encode() for name in names]
    mentions = re.compile(rb"(?:%s)(?![a-z0-9])" % b"|".join(map(re.escape, words)))
    for path, text in scripts.items():
        for found in mentions.finditer(text) if any(word in text for word in words) else ():
            at = found.start()
            is_comment = text[text.rfind(b"\n", 0, at) + 1 : at].lstrip().startswith(b"#")
            if not is_comment and re.search(rb"(?:%s)\Z" % _FETCHES, text[max(at - 80, 0) : at]):
                return path
    return None
