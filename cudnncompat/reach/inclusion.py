"""What is certain across includes: what a header brings in, and what holds wherever it is read.

Each answer is a formula over the variables that mean the same in every file, such as a build flag.
"""

from collections.abc import Callable, Container
from functools import cache

from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Port
from cudnncompat.project.paths import is_unit
from cudnncompat.reach.branches import Branches, Model
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.space import FALSE, TRUE, Formula, Space

Target = VersionHeader | str
Answers = dict[str, Formula]
Lookup = Callable[[str], Formula]


def _least(
    space: Space, start: str, step: Callable[[str, Lookup], Formula], answers: Answers
) -> Formula:
    """The least solution, so that headers which include each other prove nothing by that alone."""
    guesses: Answers = {}
    seen: Answers = {}
    guessed: set[str] = set()

    def get(path: str) -> Formula:
        if path in answers:
            return answers[path]
        if path in seen:
            guessed.add(path)
        else:
            seen[path] = guesses.get(path, FALSE)
            with space:
                seen[path] = step(path, get)
        return seen[path]

    while start not in answers:
        seen.clear()
        guessed.clear()
        get(start)
        if all(seen[path] == guesses.get(path, FALSE) for path in guessed):
            answers.update(seen)
        guesses.update(seen)
    return answers[start]


@memoized
def _known_about(model: ProjectModel, target: Target) -> Answers:
    """By file: where it brings the target in."""
    return {target: TRUE} if isinstance(target, str) else {}


@memoized
def _brought_so_far(file: Branches, target: Target) -> list[Formula]:
    return [FALSE]


@memoized
def _on_entry(model: ProjectModel, target: Target | Port) -> Answers:
    return {}


class Goal:
    """Something that includes can bring in: a library's header, or one file of the project."""

    def __init__(self, origin: Branches, target: Target) -> None:
        self._consult = origin.consult
        self._space = origin.space
        self._graph = graph = origin.model.project.graph
        self._target = target
        self._leading: Container[str] = (
            graph.ancestors(target) if isinstance(target, str) else target.leading
        )
        self._answers = _known_about(origin.model, target)

    def through(self, file: Branches, index: int, get: Lookup | None = None) -> Formula:
        """Where one include is certain to bring the target in, if it is reached."""
        target = self._target
        spelling = file.timeline.spellings[index]
        if not isinstance(target, str) and target.is_header(file.path, spelling):
            return TRUE
        paths = file.timeline.targets(index)
        if not paths or not all(path in self._leading for path in paths):
            return FALSE
        return self._space.all(get(path) if get else self._from(file, path) for path in paths)

    def _from(self, file: Branches, path: str) -> Formula:
        """As `of`, for a header that may itself be what led to `file`.

        Its guard then stops it from being read again, so only its earlier includes count.
        """
        if not self._graph.include_each_other(path, file.path):
            return self.of(path)
        header = self._consult(path)
        if not header or path == self._target:
            return FALSE
        onward = header.timeline.includes_of.items()
        back = (found[0] for other, found in onward if self._graph.include_each_other(other, path))
        return self._space.in_every_file(self.before(header, min(back, default=0)))

    def of(self, path: str) -> Formula:
        """Where reading a file is certain to bring the target in."""
        return (
            _least(self._space, path, self._step, self._answers) if path in self._leading else FALSE
        )

    def before(self, file: Branches, epoch: int, get: Lookup | None = None) -> Formula:
        """Where a file's first `epoch` includes are certain to have brought the target in."""
        space = self._space
        # An umbrella header is asked about each of its thousands of includes in turn, so the
        # answers are kept. A guess, or the file that is being decided, may yet change.
        so_far = [FALSE] if get or file.deep else _brought_so_far(file, self._target)
        for index in range(len(so_far) - 1, epoch):
            if so_far[-1] == TRUE:
                return TRUE
            brings = self.through(file, index, get)
            brings = brings and space.and_(brings, file.reach(file.tree.includes[index].arm))
            so_far.append(space.or_(so_far[-1], brings))
        return so_far[epoch]

    def _step(self, path: str, get: Lookup) -> Formula:
        file = self._consult(path)
        if not file:
            return FALSE
        return self._space.in_every_file(self.before(file, len(file.tree.includes), get))


def on_entry(
    origin: Model,
    target: Target | Port,
    at_include: Callable[[Model, int], Formula],
    unread: Callable[[str], Formula | None],
) -> Formula:
    """Where a target is certain at every include of a file. Nowhere, if there is none.

    `at_include` says where it is certain at one of a file's includes, from that file alone.
    `unread` says it for all of them if the file's outline is enough, which saves lexing it.
    """
    space, graph = origin.space, origin.model.project.graph
    unread = cache(unread)

    # Headers that include each other take several rounds, which all ask about the same places.
    @cache
    def shown(includer: str, path: str) -> list[Formula]:
        if path in graph.forced.get(includer, ()):
            return [FALSE]
        if (certain := unread(includer)) is not None:
            return [certain]
        if not (file := origin.consult(includer)):
            return [FALSE]
        return [at_include(file, index) for index in file.timeline.includes_of.get(path, ())]

    def at_every_site(path: str, get: Lookup) -> Formula:
        includers = [] if is_unit(path) else graph.includers.get(path, [])
        result, found = TRUE, False
        # A unit that shows nothing ends the search, so the likeliest come first.
        for includer in sorted(includers, key=lambda p: (unread(p) != FALSE, not is_unit(p))):
            for certain in shown(includer, path):
                found = True
                # An includer's own includers matter only for builds that are still in question.
                if space.without(result, certain):
                    result = space.and_(result, space.or_(certain, get(includer)))
                if not result:
                    return FALSE
        return result if found else FALSE

    return _least(space, origin.path, at_every_site, _on_entry(origin.model, target))


def reads(file: Branches, path: str, include: int | None) -> Formula:
    """Where a file is certain to be read: through one include, or else before this file starts."""
    goal = Goal(file, path)
    if include is not None:
        return goal.through(file, include)
    space = file.space

    def at_include(includer: Branches, index: int) -> Formula:
        reached = includer.reach(includer.tree.includes[index].arm)
        return space.in_every_file(space.implies(reached, goal.before(includer, index)))

    leading = file.model.project.graph.ancestors(path)
    return on_entry(file, path, at_include, lambda other: None if other in leading else FALSE)
