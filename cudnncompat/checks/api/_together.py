"""Fixes that a project must take everywhere or nowhere, such as a new type for an old one."""

import posixpath
from collections.abc import Iterator

from cudnncompat.analysis.api.availability import Availability
from cudnncompat.analysis.api.replacement import rewrites_of
from cudnncompat.analysis.api.targets import last_word
from cudnncompat.build.published import why_published
from cudnncompat.checks.api._patches import patch_for
from cudnncompat.edit import Patch, Whole
from cudnncompat.memo import memoized
from cudnncompat.packs.api.fixes import Rewrite
from cudnncompat.project import mentions
from cudnncompat.project.paths import display
from cudnncompat.text import find_word


def completed(api: Availability, name: str, patch: Patch) -> Patch | str:
    """Return a use's patch as part of all that must change with it, or else why that cannot."""
    rewrite = rewrites_of(api, name)[0]
    if reason := _ruled_out(api, rewrite):
        return reason
    whole = _whole(api, rewrite.together) if rewrite.together else None
    return whole if isinstance(whole, str) else patch._replace(part_of=whole)


@memoized
def _ruled_out(api: Availability, rewrite: Rewrite) -> str:
    """Name a C++ file that matches one of the table's `unless` patterns."""
    project = api.sources.project
    for path in sorted(project.outlines) if rewrite.unless else ():
        if any(pattern.search(project.data(path)) for pattern in rewrite.unless):
            return f"{display(path, project.root)} needs the old form"
    return ""


@memoized
def _whole(api: Availability, group: str) -> Whole | str:
    """Return the fix for a group of rows if it explains every mention of their names."""
    project, paths = api.sources.project, set()
    rows = (row for rows in api.target.api.fixes.rewrites.values() for row in rows)
    for row in (row for row in rows if row.together == group):
        naming = {m.path: m for m in mentions.of_name(project, last_word(row.name))}
        for path, mention in naming.items():
            if path not in project.outlines or not project.readable_tree(path):
                return f"every use must change at once, but {mention.describe(project.root)}"
            ends = set(_ends_of_old_name(api, path, row))
            if unfixed := ends and ends - _ends_of_fixed_uses(api, path, row.name):
                place = f"{display(path, project.root)}:{project.source(path).line(min(unfixed))}"
                return f"every use must change at once, but the one at {place} has no fix"
            if ends and not api.target.support.required and (why := why_published(project, path)):
                return f"{display(path, project.root)} has users that we cannot change: {why}"
            paths |= {path} if ends else set()
    return Whole(group, frozenset(paths))


def _ends_of_old_name(api: Availability, path: str, row: Rewrite) -> Iterator[int]:
    """Yield where each mention outside a comment ends. A new header may end in the old name."""
    tree, word = api.sources.project.tree(path), last_word(row.name).encode()
    folder = posixpath.dirname(row.new)
    is_new_library = folder and f"/{folder}/" in path[len(api.sources.project.root) :]
    for at in () if is_new_library else find_word(tree.data, word):
        is_comment = any(start <= at < end for start, end in tree.comments)
        if not is_comment and not tree.data.endswith(row.new.encode(), 0, at + len(word)):
            yield at + len(word)


def _ends_of_fixed_uses(api: Availability, path: str, name: str) -> set[int]:
    uses = api.uses(path) if path in api.sources.project.cpp_files else ()
    refused = (use for use in uses if use.name == name and use.refused)
    return {use.end for use in refused if isinstance(patch_for(api, path, use), Patch)}
