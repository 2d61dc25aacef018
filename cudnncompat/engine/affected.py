"""Which files an edit can affect, so that `fix` need not check the others again."""

from collections.abc import Collection

from cudnncompat.engine.run_rules import FileResult
from cudnncompat.project.paths import is_build_file, is_cpp, is_cython, is_python
from cudnncompat.project.project import Project
from cudnncompat.text import words_in


def unaffected(
    before: Project, after: Project, changed: Collection[str], files: Collection[str]
) -> set[str]:
    """Return those of some files that have the same findings in both states of a project.

    Any script may import another, and a build file may bear on every source. A C++ file bears on
    those that are compiled with it, and on those that define a macro which it no longer uses.
    """
    if any(is_build_file(path) and is_python(path) for path in changed):
        return set()
    found: set[str] = set()
    if not any(map(_is_script, changed)):
        found |= {path for path in files if _is_script(path) and not is_build_file(path)}
    if all(is_cpp(path) or _is_script(path) for path in changed):
        found |= set(filter(is_cpp, files)) - _near(before, after, list(filter(is_cpp, changed)))
    return found


def is_empty(result: FileResult) -> bool:
    """Whether no rule had anything to say about a file."""
    said = result.found, result.error, result.notes, result.left_alone, result.held_back
    return not (any(said) or result.assumptions or result.silenced or result.doubtful)


def _is_script(path: str) -> bool:
    return is_python(path) or is_cython(path)


def _near(before: Project, after: Project, changed: list[str]) -> set[str]:
    near = set(changed)
    for project in (before, after) if changed else ():
        graph = project.graph
        near |= graph.brought_in(graph.reaching(p for p in changed if p in graph.includes))
    for path in changed:
        macros = words_in(before.data(path)) & before.macros.names()
        near.update(site.path for name in macros for site in before.macros.sites(name))
    return near
