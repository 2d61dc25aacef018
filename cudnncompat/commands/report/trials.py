"""What `fix` and `check` would do under other settings. Nothing is written."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from difflib import diff_bytes, unified_diff
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple

from cudnncompat.build.vendored import in_project
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.engine.check import run_check
from cudnncompat.engine.diff import Rewrite
from cudnncompat.engine.fix import Fixer
from cudnncompat.engine.result import Result
from cudnncompat.engine.targets import Batch, Targets
from cudnncompat.errors import SourceError
from cudnncompat.finding import FileError, Finding
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import Version
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.paths import display, is_cpp
from cudnncompat.solver.space import Formula
from cudnncompat.survey.sources import FileLine, Survey

# Other values for some keys of the configuration, by library.
Changes = Mapping[str, dict[str, Any]]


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
    """Runs the engine under other policies, on the projects that are already read."""

    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self.errors: set[FileError] = set()
        self._removals: dict[tuple[str, bool, str], Removal] = {}
        self._changes: dict[tuple[str, bytes], FileChange] = {}

    def only(self, library: str, versions: str) -> Changes:
        """The changes that state one library's versions, and no other's."""
        stated = [name for context, _ in self._targets.batches for name in context.settings.policy]
        return {**{name: {"versions": None} for name in stated}, library: {"versions": versions}}

    def removal(self, changes: Changes, *, unsafe: bool = False, group: str = "") -> Removal:
        """What `fix` does, or `fix --unsafe`, with the rules whose names start with `group`."""

        def pick(rules: Sequence[str]) -> list[str]:
            named = [rule for rule in rules if rule.startswith(group)]
            return [rule for rule in named if unsafe or registry.field(rule, "fix") == "safe"]

        if (key := (repr(changes), unsafe, group)) not in self._removals:
            fixer = Fixer(self._variant(changes, pick), unsafe=unsafe)
            result = fixer.run()
            self.errors.update(result.errors)
            files = starmap(self._change, fixer.rewrites.items())
            self._removals[key] = Removal(sorted(files, key=lambda f: (-f.removed, f.path)), result)
        return self._removals[key]

    def _change(self, path: str, rewrite: Rewrite) -> FileChange:
        """Most files end the same under several floors."""
        if (path, rewrite.raw) not in self._changes:
            self._changes[path, rewrite.raw] = _change(path, self._targets.cwd, rewrite)
        return self._changes[path, rewrite.raw]

    def blockers(self, pack: Pack, major: int) -> list[Blocker]:
        changes = self.only(pack.name, f"=={major}")
        rules = registry.selected(["api"], ["api-deprecated", "api-too-new"])
        result = run_check(self._variant(changes, lambda _: rules))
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

    def _variant(self, changes: Changes, pick: Callable[[Sequence[str]], Sequence[str]]) -> Targets:
        targets = copy(self._targets)
        targets.batches = []
        for context, files in self._targets.batches:
            settings = context.settings
            known = {name: keys for name, keys in changes.items() if name in settings.packs.names}
            rules = pick(context.rules)
            variant = Context(
                context.project, in_project(settings.changed(known), context.project), rules
            )
            targets.batches.append(Batch(variant, files))
        return targets


def _change(path: str, cwd: str, rewrite: Rewrite) -> FileChange:
    name = display(path, cwd)
    source, changes = rewrite.original, rewrite.changes()
    starts = [0, *accumulate(len(line) + 1 for line in source.data.split(b"\n"))]
    spans = [
        (starts[i], starts[min(end, len(starts) - 1)])
        for i, end, _, _ in changes
        if i < len(starts)
    ]
    chains = Tree(source.data).chains if is_cpp(path) else []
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
