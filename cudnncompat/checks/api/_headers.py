"""Replaces or removes the `#include` of a header that a supported version lacks."""

from itertools import takewhile
from pathlib import PurePosixPath

from cudnncompat.analysis.api.availability import Availability, Use
from cudnncompat.analysis.api.replacement import guard_for, rewrites_of
from cudnncompat.build.published import why_published
from cudnncompat.checks.api._includes import guarded
from cudnncompat.cpp.source_text import with_macros
from cudnncompat.edit import Splice
from cudnncompat.packs.api.fixes import Rewrite
from cudnncompat.packs.pack import matches
from cudnncompat.project.paths import display
from cudnncompat.project.project import Project
from cudnncompat.rewrite.layout import Text
from cudnncompat.text import words_in


def replaced_include(api: Availability, path: str, use: Use, rewrite: Rewrite) -> Splice | str:
    """Return the edit of an include, or else why there is none."""
    project, new = api.sources.project, rewrite.new
    if name := _still_needed(api, path, use, rewrite):
        return f"versions that have it still need it for {name}"
    tree = project.tree(path)
    own = next(each for each in tree.includes if each.start <= use.start < each.end)
    old, newline = tree.data[own.start : own.end], project.source(path).newline
    line = old.replace(tree.data[use.start : use.end], new.encode(), 1)
    if guard_for(api, use, rewrite, path, use.start) != "":
        if rewrite.together:
            return f"not every supported version has {new}"
        # No version macro need be defined yet, so ask for the header itself.
        return Splice(own.start, own.end, guarded(newline, f"__has_include(<{new}>)", line, old))
    around = {None, *(own.arm.outwards() if own.arm else ())}
    # One that follows will do if only the library's own headers stand between.
    later = (each for each in tree.includes if each.start > own.start)
    run = takewhile(lambda each: matches(each.subject[1:-1], api.target.api.headers), later)
    near = [each for each in tree.includes if each.start < own.start]
    near += [each for each in run if not tree.code[own.end : each.start].strip()]
    is_repeated = any(each.subject[1:-1] == new and each.arm in around for each in near)
    # The old header brought these in too. Each is named after what it declares.
    words, present = project.words(path), {each.subject[1:-1] for each in tree.includes}
    more = (h for h in rewrite.includes if PurePosixPath(h).stem in words and h not in present)
    added = b"".join(b"#include <%s>%s" % (name.encode(), newline) for name in more)
    line = b"" if is_repeated and not own.comments and not rewrite.together else line
    if line and not added:
        return Splice(use.start, use.end, new.encode())
    return Splice(own.start, own.end, added + line)


def _still_needed(api: Availability, path: str, use: Use, rewrite: Rewrite) -> str:
    """Name what `unless-used` lists and code may get from the header, in builds that have it."""
    if not rewrite.unless_used or not api.space.and_(use.builds, api.releases.having(use.accepted)):
        return ""
    graph, known = api.sources.graph, api.target.by_word
    files = graph.brought_in(graph.ancestors(path))
    words = {word for other in files for word in _words_in_code(api.sources.project, other)}
    used = (word for word in sorted(words) if word in known)
    return next((w for w in used if matches(w, rewrite.unless_used)), "")


def _words_in_code(project: Project, path: str) -> set[str]:
    """Return the words of a file's code and macros. The name of an included header is none."""
    tree = project.readable_tree(path)
    return words_in(with_macros(tree) if tree else project.data(path))


def removed_include(api: Availability, path: str, use: Use, rewrite: Rewrite) -> Splice | str:
    """Return the edit that removes an include, once nothing uses what it is for."""
    project, tree = api.sources.project, api.sources.project.tree(path)
    library = use.name.partition("/")[0]
    for other in sorted(project.graph.brought_in(project.graph.ancestors(path))):
        code = seen.without_text if (seen := project.readable_tree(other)) else project.data(other)
        if word := min(words_in(code).intersection(rewrite.unless_used), default=None):
            return f"{display(other, project.root)} uses {word}"
    if not api.target.support.required and (why := why_published(project, path)):
        return f"it has users that we cannot see: {why}"
    own = next(include for include in tree.includes if include.start <= use.start < include.end)
    siblings = (each for each in tree.includes if each is not own and each.arm in (own.arm, None))
    headers = {
        each.subject[1:-1] for each in siblings if each.subject[1:].startswith(library + "/")
    }
    if library in words_in(tree.code) and all(rewrites_of(api, header) for header in headers):
        return f"the file has no other header of {library}"
    text = Text(tree.data, project.source(path).newline, tree.comments)
    return text.remove_lines(own.start, own.end)
