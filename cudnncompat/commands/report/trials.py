"""What `fix` and `check` would do under other settings. Nothing is written."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from difflib import diff_bytes, unified_diff
from functools import partial
from itertools import accumulate, pairwise, starmap
from time import monotonic
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from cudnncompat.build.vendored import in_project
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.engine.check import run_check
from cudnncompat.engine.diff import Rewrite
from cudnncompat.engine.fix import Fixer, Stage
from cudnncompat.engine.result import Result
from cudnncompat.engine.run_rules import deep_recursion
from cudnncompat.engine.targets import Batch, Targets
from cudnncompat.errors import SourceError
from cudnncompat.finding import FileError, Finding
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import Version
from cudnncompat.parallel import WORTH_WORKERS, Progress, parallel_map
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.paths import display, is_cpp
from cudnncompat.solver.space import Formula
from cudnncompat.source import Source
from cudnncompat.survey.sources import FileLine, Survey

# Other values for some keys of the configuration, by library.
Changes = Mapping[str, dict[str, Any]]
_Task = tuple[Callable[..., Any], tuple[Any, ...]]
Args = TypeVarTuple("Args")
R = TypeVar("R")


class FileChange(NamedTuple):
    """What `fix` does to one file. `directives` counts the `#if`s and `#elif`s that change."""

    path: str
    directives: int
    removed: int
    added: int
    diff: str


class Blocker(NamedTuple):
    """Something that a major version refuses, where it stands, and how many places have a fix."""

    name: str
    rule: str
    places: list[FileLine]
    fixable: int


class Removal(NamedTuple):
    """The files that `fix` changes, those that lose most first, and the result of that run."""

    files: list[FileChange]
    result: Result

    @property
    def lines(self) -> int:
        return sum(file.removed for file in self.files)


Removals = dict[Stage, Removal]


def turning_points(survey: Survey, pack: Pack) -> set[Version]:
    """The releases that some condition tells from the release before."""
    space, library = survey.model.space, survey.library(pack)
    names = survey.names(pack)
    headers = [header for header in survey.model.headers if header.library is library]
    outcomes = set()
    for file_model in filter(None, map(survey.file_model, survey.testing(pack))):
        for arm in [arm for chain in file_model.tree.chains for arm in chain.arms]:
            if not names.isdisjoint(arm.directive.names):
                with suppress(SourceError):
                    real = space.all(file_model.real(header, 0) for header in headers)
                    outcomes.add(space.and_(file_model.test(arm), real))
    major, minor, _ = library.parts

    def at(release: Version, test: Formula) -> Formula:
        fixed = space.and_(space.equal(major, release[0]), space.equal(minor, release[1]))
        return space.exists(space.and_(test, fixed), lambda variable: variable in (major, minor))

    states = [[at(release, outcome) for outcome in outcomes] for release in pack.releases]
    pairs = zip(pack.releases[1:], pairwise(states), strict=True)
    return {release for release, (before, after) in pairs if before != after}


class Trials:
    """Runs the engine under other policies, on the projects that are already read.

    Work that is put off with `later` is shared among the cores, once some result is asked for.
    """

    def __init__(self, targets: Targets, progress: Progress | None) -> None:
        self.targets = targets
        self._progress = progress
        self._changes: dict[tuple[str, bytes], FileChange] = {}
        self.errors: set[FileError] = set()
        self._tasks: list[_Task] = []
        self._results: dict[int, Any] = {}
        self._start = monotonic()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_progress": None}

    def later(self, function: Callable[["Trials", *Args], R], *arguments: *Args) -> Callable[[], R]:
        """Return a getter for `function(self, *arguments)`. All three must pickle."""
        self._tasks.append((function, arguments))
        return partial(self._result, len(self._tasks) - 1)

    def _result(self, index: int) -> Any:
        if index not in self._results:
            # The last to be ordered are the longest.
            todo = sorted(set(range(len(self._tasks))) - self._results.keys(), reverse=True)
            jobs, eager = self.targets.options.jobs, monotonic() - self._start > WORTH_WORKERS
            done = parallel_map(Trials._run, self, todo, jobs, self._progress, eager=eager)
            for number, (result, errors) in zip(todo, done, strict=True):
                self._results[number] = result
                self.errors |= errors
        return self._results[index]

    def _run(self, index: int) -> tuple[Any, set[FileError]]:
        function, arguments = self._tasks[index]
        with deep_recursion():
            return function(self, *arguments), self.errors

    def only(self, library: str, versions: str) -> Changes:
        """The changes that state one library's versions, and no other's."""
        stated = [name for context, _ in self.targets.batches for name in context.settings.policy]
        return {**{name: {"versions": None} for name in stated}, library: {"versions": versions}}

    def removals(self, changes: Changes, until: Stage) -> Removals:
        """What `fix --unsafe` has done at the end of each stage. The first is a plain `fix`."""
        fixer, found = Fixer(self._variant(changes), unsafe=until > Stage.SAFE), {}
        for stage in (stage for stage in Stage if stage <= until):
            result = fixer.run(stage)
            self.errors.update(result.errors)
            files = starmap(self._change, fixer.rewrites.items())
            found[stage] = Removal(sorted(files, key=lambda f: (-f.removed, f.path)), result)
        return found

    def _change(self, path: str, rewrite: Rewrite) -> FileChange:
        """Most files end the same under several floors."""
        if (path, rewrite.raw) not in self._changes:
            self._changes[path, rewrite.raw] = _change(path, self.targets.cwd, rewrite)
        return self._changes[path, rewrite.raw]

    def blockers(self, library: str, major: int) -> list[Blocker]:
        rules = registry.selected(["api"], ["api-deprecated", "api-too-new"])
        result = run_check(self._variant(self.only(library, f"=={major}"), rules))
        self.errors.update(result.errors)
        uses: dict[tuple[str, str], list[Finding]] = {}
        for finding in result.findings:
            uses.setdefault((finding.symbol or finding.rule, finding.rule), []).append(finding)
        return [
            Blocker(
                *key, [FileLine(f.path, f.line) for f in found], sum(bool(f.fix) for f in found)
            )
            for key, found in sorted(uses.items())
        ]

    def _variant(self, changes: Changes, rules: Sequence[str] = ()) -> Targets:
        targets = copy(self.targets)
        targets.batches = []
        for context, files in self.targets.batches:
            settings, project = context.settings, context.project
            known = {name: keys for name, keys in changes.items() if name in settings.packs.names}
            changed = in_project(settings.changed(known), project)
            targets.batches.append(Batch(Context(project, changed, rules or context.rules), files))
        return targets


@memoized
def _tree(source: Source) -> Tree:
    return Tree(source.data)


def _change(path: str, cwd: str, rewrite: Rewrite) -> FileChange:
    name = display(path, cwd)
    source, changes = rewrite.original, rewrite.changes()
    starts = [0, *accumulate(len(line) + 1 for line in source.data.split(b"\n"))]
    spans = [
        (starts[i], starts[min(end, len(starts) - 1)])
        for i, end, _, _ in changes
        if i < len(starts)
    ]
    chains = _tree(source).chains if is_cpp(path) else []
    tests = [arm.directive for chain in chains for arm in chain.arms]
    directives = sum(
        test.name != "else" and any(start < test.end and test.start < end for start, end in spans)
        for test in tests
    )
    removed = sum(end - start for start, end, _, _ in changes)
    added = sum(end - start for _, _, start, end in changes)
    patch = rewrite.diff(name)
    if source.raw != source.data:
        # A patch for git keeps the byte-order mark and UTF-16, which a reader does not want.
        old, new = (data.splitlines(keepends=True) for data in (source.data, rewrite.data))
        patch = b"".join(diff_bytes(unified_diff, old, new))
    return FileChange(name, directives, removed, added, source.text(patch.split(b"\n", 2)[-1]))
