"""Which units compile a place on Windows, found by walking up the includes.

This reads only the files above the place, so it is far cheaper than building each `Unit`.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from cudnncompat.build.published import why_published
from cudnncompat.cpp.builds import ReachingBuilds
from cudnncompat.cpp.source_text import body_start, directive_at, spelling_of, with_macros
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Arm, Directive
from cudnncompat.project.paths import extension, is_unit
from cudnncompat.text import find_word
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.branches import BranchBuilds
from cudnncompat.windows.build.sources import Built

# Past these, further units and further uses of a macro are not tried.
_MOST_UNITS = 24
_MOST_USES = 50
_MAX_MACRO_DEPTH = 4
# `__has_include` and its kin, and a project's own macro for GCC or clang.
_PROBE = (
    r"(?i:has_(?:builtin|attribute|cpp_attribute|extension|feature|include))"
    r"|^[A-Z]\w*_(?:GNUC?|GCC|CLANG)(?:_VER\w*)?$"
)


class Compiled(NamedTuple):
    """A unit that compiles a place, in some `builds`. Unless `is_certain`, it may not be built."""

    root: str
    builds: int
    is_certain: bool

    @property
    def is_cuda(self) -> bool:
        return extension(self.root) in (".cu", ".cuh")

    @property
    def is_c(self) -> bool:
        return self.root.endswith(".c")


class Compilations:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._project = analysis.index.project
        self._graph = analysis.index.graph

    def at(self, path: str, offset: int) -> Iterator[Compiled]:
        """The certain ones come first. A macro's body is compiled wherever the macro is used."""
        for certain in (True, False):
            for root, reach in islice(self._at(path, offset, certain, ()), _MOST_UNITS):
                yield Compiled(root, reach.builds, certain)

    def reach(self, path: str, offset: int, certain: bool) -> ReachingBuilds:
        """The supported Windows builds that take the branches around a place."""
        tree = self._project.readable_tree(path)
        arm = tree.arm_at(offset) if tree else None
        if not tree or _is_probed(arm):
            return ReachingBuilds(0)
        branches = self._default_branches if certain else self._analysis.index.branches
        return branches.of(path, tree, arm) & ReachingBuilds(self._analysis.compilers.supported)

    @cached_property
    def _default_branches(self) -> BranchBuilds:
        analysis = self._analysis
        return BranchBuilds(self._project, analysis.settings, analysis.compilers, by_default=True)

    def _at(
        self, path: str, offset: int, certain: bool, within: tuple[Directive, ...]
    ) -> Iterator[tuple[str, ReachingBuilds]]:
        own = self.reach(path, offset, certain)
        if not own.builds:
            return
        directive = directive_at(self._project.tree(path), offset)
        # The parameters of a macro are read whether or not it is used.
        if (
            not directive
            or directive.name != "define"
            or offset < body_start(self._project.tree(path), directive)
        ):
            ways: Iterator[tuple[str, ReachingBuilds]] = iter(self._roots(path, certain))
        elif (
            directive in within or len(within) >= _MAX_MACRO_DEPTH or not self._roots(path, certain)
        ):
            return
        else:
            uses = self._uses(path, directive.subject)
            ways = (
                way
                for use in uses
                for way in self._at(*use, certain, (*within, directive))
                if way[0] in self._graph.ancestors(path)
            )
        for root, reach in ways:
            if (both := reach & own).builds:
                yield root, both

    @memoized
    def _uses(self, path: str, macro: str) -> list[tuple[str, int]]:
        word = macro.encode("latin-1")
        others = sorted(self._graph.brought_in(self._graph.ancestors(path)))
        trees = (
            (p, self._project.readable_tree(p)) for p in others if word in self._project.data(p)
        )
        uses = ((p, at) for p, tree in trees if tree for at in find_word(with_macros(tree), word))
        return list(islice(uses, _MOST_USES))

    @memoized
    def _roots(self, path: str, certain: bool) -> list[tuple[str, ReachingBuilds]]:
        """Return the units above a file, and the headers that only the project's users include.

        Such a header counts if it is published, or if no unit reads the file at all.
        """
        sources, compilers = self._analysis.sources, self._analysis.compilers
        least = Built.YES if certain else Built.IN_DOUBT
        includers = self._graph.includers
        has_units = path in includers and any(map(is_unit, self._graph.ancestors(path)))
        roots: list[tuple[str, ReachingBuilds]] = []
        pending, seen = deque([(path, ReachingBuilds(compilers.windows))]), {path}
        while pending and len(roots) < _MOST_UNITS:
            current, reach = pending.popleft()
            above = includers.get(current, ())
            # A source that another one includes is usually no unit itself.
            is_part = bool(above) and not (is_unit(current) and sources.stated(current))
            status = sources.status(current)
            if status < least and not (is_part and status and is_unit(current)):
                continue
            if not is_part and (
                is_unit(current) or not has_units or why_published(self._project, current)
            ):
                cuda = extension(current) in (".cu", ".cuh")
                passes = compilers.cuda if cuda else compilers.plain
                if extension(current) != ".hip" and reach.builds & passes:
                    roots.append((current, reach & ReachingBuilds(passes)))
            for includer in above:
                if (
                    includer not in seen
                    and (both := reach & self._edge(includer, current, certain)).builds
                ):
                    seen.add(includer)
                    pending.append((includer, both))
        return roots

    @memoized
    def _edge(self, includer: str, header: str, certain: bool) -> ReachingBuilds:
        """The builds in which one file includes another."""
        if header in self._graph.forced.get(includer, ()):
            return ReachingBuilds(self._analysis.compilers.windows)
        tree = self._project.readable_tree(includer)
        for directive in tree.includes if tree else ():
            is_it = header in self._graph.resolve(includer, spelling_of(directive))
            if is_it and (reach := self.reach(includer, directive.start, certain)).builds:
                return reach
        return ReachingBuilds(0)


@memoized
def compilations_of(analysis: Analysis) -> Compilations:
    return Compilations(analysis)


def _is_probed(arm: Arm | None) -> bool:
    """Whether a test such as `__has_include` has made sure of what the branch uses."""
    names = (name for outer in (arm.outwards() if arm else ()) for name in outer.directive.names)
    return any(re.search(_PROBE, name) for name in names)
