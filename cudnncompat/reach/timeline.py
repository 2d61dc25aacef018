"""When, going down a file, a macro may have changed.

Two tests of a macro share a variable only if nothing between them can have changed it.
"""

from bisect import bisect_left
from collections.abc import Hashable
from functools import cached_property

from cudnncompat.preprocessor.tree import Arm, Directive, Tree
from cudnncompat.reach.project_model import ProjectModel

_MOVING = ("__LINE__", "__COUNTER__", "__INCLUDE_LEVEL__")

# The owner and the stamp of a variable.
Key = tuple[int | None, Hashable]
EVERYWHERE: Key = (None, None)


class Timeline:
    """The includes and macro changes of one file, by offset."""

    def __init__(self, model: ProjectModel, path: str, tree: Tree) -> None:
        self.model = model
        self.path = path
        self.tree = tree
        self.owner = next(model.owners)
        self._includes = [include.start for include in tree.includes]
        self._changes: dict[str, list[int]] = {}
        self._settled: dict[str, int | None] = {}
        self._tested: dict[tuple[str, Arm], int | None] = {}

    @cached_property
    def spellings(self) -> list[str]:
        """How each of `tree.includes` names its header, in the include graph's form."""
        return [_spelling(include) for include in self.tree.includes]

    def targets(self, index: int) -> tuple[str, ...]:
        return self.model.project.graph.resolve(self.path, self.spellings[index])

    @cached_property
    def includes_of(self) -> dict[str, list[int]]:
        """For each file, the includes that may mean it."""
        found: dict[str, list[int]] = {}
        for index in range(len(self.spellings)):
            for path in self.targets(index):
                found.setdefault(path, []).append(index)
        return found

    def epoch(self, at: int) -> int:
        """How many includes come before an offset."""
        return bisect_left(self._includes, at)

    def changes_before(self, name: str, at: int) -> int:
        if name not in self._changes:
            self._changes[name] = [change.start for change in self.tree.changes.get(name, ())]
        return bisect_left(self._changes[name], at)

    def has_unreadable_own_include(self, at: int) -> bool:
        """Whether a header that looks like the project's, above an offset, cannot be found."""
        return self._first_unreadable < self.epoch(at)

    @cached_property
    def _first_unreadable(self) -> int:
        for index, spelling in enumerate(self.spellings):
            is_library = any(header.is_header(self.path, spelling) for header in self.model.headers)
            if spelling[0] != "<" and not is_library and not self.targets(index):
                return index
        return len(self.spellings)

    def key(self, name: str, at: int) -> Key:
        """What identifies a macro's state at an offset."""
        related = self.model.related(name)
        if name in _MOVING or not self.model.popped.isdisjoint((name, *related)):
            return self.owner, at
        epoch = self.epoch(at)
        points = [self._settled_at(macro) for macro in related]
        if any(point is None or point >= at for point in points):
            return self.owner, (epoch, *[self.changes_before(macro, at) for macro in related])
        # `#ifndef X`, an include, then a test of X: the header was presumably there to define it.
        tested = self._first_tested(name, self.tree.arm_at(at - 1)) if epoch else None
        if tested is not None and self.epoch(tested) < epoch:
            return self.owner, epoch
        return EVERYWHERE

    def _settled_at(self, name: str) -> int | None:
        """The offset past which a macro that only one file defines has its final value."""
        if name not in self._settled:
            project = self.model.project
            sites = project.macros.sites(name)
            point = None
            if all(site.definition and site.path == sites[0].path for site in sites):
                if sites[0].path == self.path:
                    point = max(
                        (change.start for change in self.tree.changes.get(name, ())), default=-1
                    )
                else:
                    leading = project.graph.ancestors(sites[0].path)
                    for index, start in enumerate(self._includes):
                        if not leading.isdisjoint(self.targets(index)):
                            point = start
                            break
            self._settled[name] = point
        return self._settled[name]

    def _first_tested(self, name: str, arm: Arm | None) -> int | None:
        """Where the outermost arm starts that is taken because of a test of the name."""
        if not arm:
            return None
        if (name, arm) not in self._tested:
            outer = self._first_tested(name, arm.parent)
            if outer is None and name in arm.chain.names:
                outer = arm.directive.start
            self._tested[name, arm] = outer
        return self._tested[name, arm]


def _spelling(include: Directive) -> str:
    text = include.subject.encode("latin-1").decode("utf-8", "surrogateescape")
    return text[:-1] if text[:1] in '<"' and len(text) > 1 else "?"
