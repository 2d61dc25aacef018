"""Whether a unit makes up for a name that MSVC lacks, by itself or through another library."""

import re

from cudnncompat.cpp.source_text import is_declared_at, next_byte, with_macros
from cudnncompat.memo import memoized
from cudnncompat.project.outline import INCLUDE, outline
from cudnncompat.project.paths import file_name
from cudnncompat.project.project import Project
from cudnncompat.text import find_word
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import table

_TEMPLATE = re.compile(r"(.*\.(?:h|hh|hpp|cuh))(?:\.cmake|\.in)+")


def is_supplied(analysis: Analysis, name: str, unit: Compiled, kind: str = "macro") -> bool:
    """By a macro; or, if `kind` is "type" or "function", by a declaration too."""
    return _is_supplied(analysis, name, unit.root, kind) or any(
        name in provider["names"].split()
        and (
            (unit.is_cuda and provider.get("nvcc"))
            or includes(analysis, unit.root, provider["headers"])
        )
        for provider in table("providers")["providers"]
    )


@memoized
def files_of(analysis: Analysis, root: str) -> frozenset[str]:
    """What a unit reads, also through the headers that the build makes from templates."""
    project, graph = analysis.index.project, analysis.index.graph
    if root not in graph.includes:
        return frozenset()
    beyond = (
        path
        for template in _templates_of(analysis, root)
        for spelling in INCLUDE.findall(outline(project.data(template)))
        for path in graph.resolve(template, spelling)
    )
    return graph.brought_in([root, *beyond])


@memoized
def _readers(project: Project) -> dict[str, frozenset[str]]:
    """Return for each template, such as `config.h.in`, the files that lead to its header."""
    found, graph = {}, project.graph
    for path in project.listing.others:
        if header := _TEMPLATE.fullmatch(file_name(path)):
            includes = graph.includes_by_name.get(header[1].lower(), ())
            found[path] = graph.reaching(includer for includer, _ in includes)
    return found


@memoized
def _templates_of(analysis: Analysis, root: str) -> set[str]:
    return {path for path, readers in _readers(analysis.index.project).items() if root in readers}


@memoized
def includes(analysis: Analysis, root: str, prefixes: str) -> bool:
    """Whether a unit has an include that starts with one of some words."""
    return not files_of(analysis, root).isdisjoint(_including(analysis, prefixes))


@memoized
def _including(analysis: Analysis, prefixes: str) -> set[str]:
    graph, starts = analysis.index.graph, tuple(prefixes.split())
    used = {spelling for spelling in graph.all_spellings if spelling.startswith(starts, 1)}
    return {path for path, spellings in graph.spellings.items() if not used.isdisjoint(spellings)}


@memoized
def _is_supplied(analysis: Analysis, name: str, root: str, kind: str) -> bool:
    paths = files_of(analysis, root)
    defining = {site.path for site in analysis.index.project.macros.sites(name)} & paths
    if any(_defines(analysis, name, path) for path in defining):
        return True
    if kind != "macro" and any(_declares(analysis, name, path, kind) for path in paths):
        return True
    templates = map(analysis.index.project.readable_tree, _templates_of(analysis, root))
    if any(not tree or list(find_word(tree.without_text, name)) for tree in templates):
        return True
    stated = analysis.settings.defines.get(name) is not None
    return stated or analysis.flags.has(rf"""(?:[-/]D ?|["'; (]){name}(?:\(\w*\))?=""", root)


@memoized
def _defines(analysis: Analysis, name: str, path: str) -> bool:
    tree = analysis.index.project.readable_tree(path)
    if not tree:
        return True
    defines = (change for change in tree.changes.get(name, ()) if change.name == "define")
    branches, supported = analysis.index.branches, analysis.compilers.supported
    return any(branches.of(path, tree, define.arm).builds & supported for define in defines)


def _declares(analysis: Analysis, name: str, path: str, kind: str) -> bool:
    return bool(_declaring_builds(analysis, name, path, kind) & analysis.compilers.supported)


def is_declared_anywhere(analysis: Analysis, name: str, path: str) -> bool:
    """For any system, by a macro or in a file that may be compiled with this one."""
    graph = analysis.index.graph
    others = graph.brought_in(graph.ancestors(path))
    is_macro = name in analysis.index.project.macros
    return is_macro or any(_declaring_builds(analysis, name, other, "type") for other in others)


@memoized
def is_declared_only_on_linux(analysis: Analysis, name: str, path: str) -> bool:
    """As a stand-in for a name of Windows is."""
    found = [_declaring_builds(analysis, name, other, "type") for other in files_of(analysis, path)]
    return any(found) and not any(builds & analysis.compilers.windows for builds in found)


@memoized
def _declaring_builds(analysis: Analysis, name: str, path: str, kind: str) -> int:
    """The builds in which a file declares a name. Any scope counts, to be on the quiet side."""
    project = analysis.index.project
    if name.encode() not in project.data(path):
        return 0
    if not (tree := project.readable_tree(path)):
        return analysis.compilers.every
    code, builds = with_macros(tree), 0
    for start in find_word(code, name):
        end = start + len(name)
        is_cast = kind == "type" and next_byte(code, end) == b"("
        if not is_cast and is_declared_at(code, start, end):
            builds |= analysis.index.branches.of(path, tree, tree.arm_at(start)).builds
    return builds
