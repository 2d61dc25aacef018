"""`Branches`: which builds take each branch of one file, and which have a library's macros."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from functools import cached_property
from typing import Self, TypeVar

from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tokens import Words
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.reach.timeline import Timeline
from cudnncompat.solver.space import TRUE, Formula, Variable

_SHARED_OWNER = -1


class Branches(ABC):
    """The half of `FileModel` that macro lookup needs.

    What a macro means depends on which branches define it, and a branch depends on the macros in
    its test. `holds` is where that circle closes, so it is left to the subclass.

    The model of the file being checked is `deep`: it consults the models of other files. Theirs
    are not deep, so none can loop. An offset called `at` says where macros are looked up.
    """

    def __init__(self, model: ProjectModel, path: str, tree: Tree, deep: bool = True) -> None:
        self.model = model
        self.space = model.space
        self.path = path
        self.tree = tree
        self.deep = deep
        self.timeline = Timeline(model, path, tree)
        self.tests: dict[Arm, Formula] = {}
        # For each macro, the other files whose definitions of it are part of formulas here.
        self.borrowed: dict[str, dict[Self, None]] = {}
        self._offered: dict[Arm, Formula] = {}
        self._included: dict[VersionHeader, list[Formula]] = {}

    @abstractmethod
    def holds(self, condition: Words, at: int) -> Formula:
        """The builds in which a condition is true."""

    def consult(self, path: str) -> Self | None:
        """Another file's model, or None if the file cannot be read."""
        return _consulted(self.model, type(self), path)

    def foreign(self, header: VersionHeader) -> Formula:
        """The builds of this file for another platform, where the macros may be anything."""
        return self.model.foreign(header, self.path)

    def unknown(self, stamp: object) -> Formula:
        return self.space.at_least(Variable("unknown", "", self.timeline.owner, stamp))

    def test(self, arm: Arm) -> Formula:
        """Where a branch's own condition holds."""
        if arm not in self.tests:
            if arm.directive.name == "else" or arm is self._include_guard:
                self.tests[arm] = TRUE
            elif self.may_be_skipped(arm):
                self.tests[arm] = self.unknown((arm.directive.condition, arm.directive.start))
            else:
                self.tests[arm] = self.holds(arm.directive.condition, arm.chain.opener.start)
        return self.tests[arm]

    def may_be_skipped(self, arm: Arm) -> bool:
        """Whether it is an `#elifdef`, which before C++23 a compiler may take for skipped text."""
        std = self.model.settings.std
        return arm.directive.name in ("elifdef", "elifndef") and std not in (None, "23", "26")

    @cached_property
    def _include_guard(self) -> Arm | None:
        """The include guard, unless another header could have set its macro first."""
        guard = self.tree.include_guard
        if not guard or not self.model.versioned.isdisjoint(guard.directive.names):
            return None
        project = self.model.project
        others = {site.path for site in project.macros.sites(guard.directives[0].subject)}
        shared = any(project.graph.meet(self.path, other) for other in others - {self.path})
        return None if shared else guard

    def offered(self, arm: Arm) -> Formula:
        """The builds that get as far as trying a branch's condition."""
        if arm not in self._offered:
            waiting = [arm]
            while (previous := waiting[-1].previous) and previous not in self._offered:
                waiting.append(previous)
            for later in reversed(waiting):
                self._offered[later] = (
                    self.space.without(self._offered[later.previous], self.test(later.previous))
                    if later.previous
                    else self.reach(later.parent)
                )
        return self._offered[arm]

    def reach(self, arm: Arm | None) -> Formula:
        """Of the builds that read the file, those that take a branch."""
        return self.space.and_(self.offered(arm), self.test(arm)) if arm else TRUE

    def real(self, header: VersionHeader, at: int) -> Formula:
        """The builds in which the library's own macros are defined by an offset.

        One variable records which `#include` first defines them. They stay defined after it.
        Includes are counted back from the last, so that all deep models can share the variable.
        """
        timeline = self.timeline
        count = 0 if header.family.compiler else timeline.epoch(at) - len(self.tree.includes)
        arrival = Variable("arrival", header.name, _SHARED_OWNER if self.deep else timeline.owner)
        return self.space.negate(self.space.at_least(arrival, count + 1))

    @memoized
    def own_includes(self, header: VersionHeader) -> list[int]:
        """Which of the file's includes are the library's header."""
        spellings = enumerate(self.timeline.spellings)
        return [index for index, spelling in spellings if header.is_header(self.path, spelling)]

    def after_own_includes(self, header: VersionHeader, at: int) -> Formula:
        """The fact that the macros are real after each include of the header above an offset."""
        own = self.own_includes(header)
        count = bisect_left(own, self.timeline.epoch(at))
        known = self._included.setdefault(header, [TRUE])
        while len(known) <= count:
            include = self.tree.includes[own[len(known) - 1]]
            fact = self.space.implies(self.reach(include.arm), self.real(header, include.end))
            known.append(self.space.and_(known[-1], fact))
        return known[count]


Model = TypeVar("Model", bound=Branches)


@memoized
def _consulted(model: ProjectModel, kind: type[Model], path: str) -> Model | None:
    tree = model.project.readable_tree(path)
    return kind(model, path, tree, False) if tree else None
