"""`--changed-since`: checks the merge base too, and keeps the findings that it did not have."""

import os
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile
from operator import eq

from cudnncompat.engine.known.base_revision import BaseRevision
from cudnncompat.engine.known.fingerprints import (
    BY_NEIGHBOURS,
    Fingerprint,
    Key,
    bare_lines,
    fingerprint,
    pairs,
)
from cudnncompat.engine.known.target_branch import TargetBranch
from cudnncompat.engine.result import Result
from cudnncompat.engine.run_rules import FileResult
from cudnncompat.engine.targets import Batch, Targets
from cudnncompat.engine.workers import check_batch
from cudnncompat.finding import Finding
from cudnncompat.languages.language import OTHER, language_of
from cudnncompat.project import git
from cudnncompat.project.config import Configurations
from cudnncompat.project.paths import display

# In lines. A diff is quadratic at worst; without one, findings are still told by their neighbours.
_LONGEST_DIFF = 20_000
_KEYS: tuple[Key, ...] = (
    lambda key: (key.path, key.content, key.position),
    lambda key: (key.path, key.content, key.position[0]),
    *BY_NEIGHBOURS,
    # Code that moved to another file.
    lambda key: (key.content, key.below),
)


class ChangedSince:
    """A comparison with the merge base, which is sought first so that a wrong REF fails early."""

    def __init__(
        self, ref: str, targets: Targets, branch: TargetBranch, confine: str | None
    ) -> None:
        self._targets = targets
        self._branch = branch
        self._confine = confine
        roots = sorted({context.project.root for context, _ in targets.batches})
        # Before the first commit, everything is new.
        self._bases = {
            root: git.merge_base(root, ref)
            for root in roots
            if git.find(git.top(root), "HEAD") or ref != "HEAD"
        }
        for root, commit in self._bases.items() if targets.options.compile else ():
            base = BaseRevision(root, commit, ())
            for context, _ in targets.batches:
                if context.project.root == root:
                    context.change = base.change(context)

    def without_old(
        self, batches: Sequence[Batch], files: Iterable[FileResult]
    ) -> dict[str, FileResult]:
        """Return, by path, the results of a pass of `fix` less the findings that the base had."""
        files = list(files)
        found = [finding for checked in files for finding, _ in checked.found]
        new = set(map(id, self.subtract(Result(found, (), 0, 0, (), (), ()), batches).findings))
        return {
            checked.path: checked._replace(found=[f for f in checked.found if id(f[0]) in new])
            for checked in files
        }

    def subtract(self, result: Result, edited: Sequence[Batch] = ()) -> Result:
        """The result without the findings, and the broken files, that the base had as well."""
        if not result.findings and not result.errors:
            return result
        targets = self._targets
        comparison = _Comparison(result, targets.cwd)
        for root, commit in self._bases.items():
            base = BaseRevision(root, commit, comparison.reported)
            read = partial(base.read_settings, self._branch)
            configurations = Configurations(targets.options, targets.cwd, read, self._confine)
            batches = [b for b in edited or targets.batches if b.context.project.root == root]
            comparison.add(base, batches, configurations)
        return comparison.outcome()


class _Comparison:
    """Collects the findings of both sides, file by file, and pairs them off."""

    def __init__(self, result: Result, cwd: str) -> None:
        self._result = result
        self._cwd = cwd
        self.reported: dict[str, list[Finding]] = {error.path: [] for error in result.errors}
        for finding in result.findings:
            self.reported.setdefault(finding.path, []).append(finding)
        self._old: list[Fingerprint] = []
        self._new: list[Fingerprint] = []
        self._earlier: list[Finding] = []
        self._compared: list[Finding] = []
        self._old_errors: set[tuple[str, str]] = set()
        self._notes = list(result.notes)

    def add(
        self, base: BaseRevision, batches: Sequence[Batch], configurations: Configurations
    ) -> None:
        """Only the files with findings now, and those that changed, are checked as they were."""
        renamed = set(base.old_paths.values())
        deleted = {
            path: path
            for path in base.contents
            if language_of(path) is not OTHER and not (path in renamed or os.path.exists(path))
        }
        for context, files in batches:
            paths = {
                base.old_paths.get(path, path): path
                for path in files
                if path in base.contents or display(path, self._cwd) in self.reported
            }
            paths, deleted = deleted | paths, {}
            earlier = {}
            for then, old_files in base.batches(context, paths, configurations):
                for checked in check_batch(then, old_files, self._cwd):
                    earlier[checked.path] = checked, then.project.data(checked.path)
            for old, path in paths.items():
                data = context.project.data(path) if os.path.exists(path) else b""
                self._add_file(path, *earlier.get(old, (FileResult(old), b"")), data)
        self._notes += base.notes

    def _add_file(self, path: str, then: FileResult, old_data: bytes, data: bytes) -> None:
        name = display(path, self._cwd)
        if then.error:
            self._old_errors.add((name, then.error.message))
        old_findings, findings = [finding for finding, _ in then.found], self.reported.get(name, [])
        old_lines, lines = bare_lines(old_data), bare_lines(data)
        old_numbers = _old_line_numbers(old_lines, lines) if old_findings and findings else {}
        for finding in old_findings:
            position = finding.line, finding.column
            self._old.append(fingerprint(name, finding, old_lines)._replace(position=position))
        for finding in findings:
            position = old_numbers.get(finding.line, 0), finding.column
            self._new.append(fingerprint(name, finding, lines)._replace(position=position))
        self._earlier += old_findings
        self._compared += findings

    def outcome(self) -> Result:
        known = {
            id(self._compared[new])
            for new, old in pairs(self._old, self._new, _KEYS).items()
            if self._compared[new].breaks <= self._earlier[old].breaks
        }
        errors = []
        for error in self._result.errors:
            if (error.path, error.message) in self._old_errors:
                self._notes.append(f"{error.path}: not checked, as at the base: {error.message}")
            else:
                errors.append(error)
        return self._result._replace(
            findings=[finding for finding in self._result.findings if id(finding) not in known],
            errors=errors,
            notes=list(dict.fromkeys(self._notes)),
        )


def _old_line_numbers(old: list[bytes], new: list[bytes]) -> dict[int, int]:
    """For each line that the change left alone, the number that it had before."""
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    middle = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    runs = [(0, 0, head), (len(old) - tail, len(new) - tail, tail)]
    if len(old) - head - tail <= _LONGEST_DIFF:
        runs += [(head + i, head + j, size) for i, j, size in middle.get_matching_blocks()]
    return {j + step: i + step for i, j, size in runs for step in range(1, size + 1)}


def _common(one: list[bytes], other: list[bytes]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))
