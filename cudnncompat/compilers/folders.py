"""Finds a unit's include folders without its build, from the include graph."""

from collections.abc import Iterable, Iterator

from cudnncompat.project.graph import IncludeGraph


def inferred(graph: IncludeGraph, files: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield a flag and its folder, for each include that needs one."""
    for path in files:
        for spelling in graph.spellings[path]:
            for target in graph.resolve(path, spelling)[:1]:
                folder = target.removesuffix("/" + spelling[1:].removeprefix("./"))
                beside = spelling[0] == '"' and folder == path.rpartition("/")[0]
                if folder != target and target != path and not beside:
                    yield "-I" if spelling[0] == "<" else "-iquote", folder
