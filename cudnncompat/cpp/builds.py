"""Which builds compile a branch of an `#if`, as far as name lookup needs to know.

The model's user decides what a build is, and gives each one a bit. `AnyBuild` has just one.
"""

from typing import NamedTuple, Protocol

from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.expression import Node, parse
from cudnncompat.preprocessor.tree import Arm, Tree

# A macro's name or the shape of a comparison, and whether it holds.
MacroTest = tuple[object, bool]


class ReachingBuilds(NamedTuple):
    """A set of builds, and the `#if` tests that hold in all of them.

    Two places under opposite tests are never compiled together.
    """

    builds: int
    tests: frozenset[MacroTest] = frozenset()

    def __and__(self, other: "ReachingBuilds") -> "ReachingBuilds":
        if not other.tests or other.tests <= self.tests:
            builds = self.builds & other.builds
            return self if builds == self.builds else ReachingBuilds(builds, self.tests)
        for test, passes in other.tests if self.tests else ():
            if (test, not passes) in self.tests:
                return ReachingBuilds(0)
        return ReachingBuilds(self.builds & other.builds, self.tests | other.tests)

    def implies(self, other: "ReachingBuilds") -> bool:
        return not self.builds & ~other.builds and other.tests <= self.tests


class Builds(Protocol):
    """Decides branches. Where only one branch can be parsed, it is one that `preferred` take."""

    always: ReachingBuilds
    preferred: int

    def of(self, path: str, tree: Tree, arm: Arm | None, /) -> ReachingBuilds:
        """Return the builds that take a branch, of those that read its file."""


class AnyBuild:
    """One build in which any macro may have any value. Only `#if 0` is never taken."""

    always = ReachingBuilds(1)
    preferred = 1

    @memoized
    def of(self, path: str, tree: Tree, arm: Arm | None) -> ReachingBuilds:
        if arm is None or (not arm.parent and arm is tree.include_guard):
            return self.always
        reach = self.of(path, tree, arm.parent) & self._outcome(tree, arm, True)
        for earlier in arm.chain.arms[: arm.index]:
            reach &= self._outcome(tree, earlier, False)
        return reach

    @memoized
    def _outcome(self, tree: Tree, arm: Arm, holds: bool) -> ReachingBuilds:
        try:
            node = parse(arm.directive.condition).bare()
        except SourceError:
            return self.always
        if node.op == "number":
            return ReachingBuilds(int(bool(node.value) == holds))
        # A macro that this file changes may pass a test here and fail the same test there.
        is_stable = arm.directive.names.isdisjoint(tree.changes)
        return ReachingBuilds(1, tests_of(node, holds) if is_stable else frozenset([(arm, holds)]))


def tests_of(node: Node, holds: bool) -> frozenset[MacroTest]:
    """Return what follows from a condition's outcome. `X`, `defined(X)` and `X == 1` are alike."""
    node = node.bare()
    if node.op == "!":
        return tests_of(node.args[0], not holds)
    if node.op == ("&&" if holds else "||"):
        return frozenset().union(*(tests_of(arg, holds) for arg in node.args))
    if node.op in ("==", "!=") and node.args[1].op == "number" and node.args[1].value < 2:
        return tests_of(node.args[0], holds == ((node.op == "==") == bool(node.args[1].value)))
    if node.op == "number":
        return frozenset()
    return frozenset({(node.text if node.op in ("name", "defined") else node.shape(), holds)})
