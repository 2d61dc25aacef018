"""The gate of `fix --compile`: withdraws each fix that brings a new error or warning.

It judges the end of the fix loop, since a step on the way may leave, say, an unused variable for
the next to remove. The loop then starts again without the fixes that were withdrawn.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from cudnncompat.checks.rule import Context
from cudnncompat.compilers import comparison, summary, verdicts
from cudnncompat.compilers.diagnostics import Answer, Diagnostic, Place
from cudnncompat.compilers.session import Question, Session
from cudnncompat.edit import Patch
from cudnncompat.engine import judge
from cudnncompat.engine.history import AppliedFix, History
from cudnncompat.engine.run_rules import FileResult
from cudnncompat.engine.targets import Batch
from cudnncompat.parallel import Progress
from cudnncompat.project.paths import display, is_cpp
from cudnncompat.project.project import Project

_MOST_NAMED = 5


class _Key(NamedTuple):
    """Identifies a finding in every pass. `offset` is where its line started before any edit."""

    path: str
    offset: int
    rule: str
    about: str


class Gate:
    """Call `screened` and `record` in each pass, and `accepts` when the loop has settled.

    Once it accepts, `notes` say what was mended, and what no compiler read.
    """

    def __init__(self, cwd: str, progress: Progress | None) -> None:
        self._cwd = cwd
        self._progress = progress
        self._withdrawn: dict[_Key, str] = {}
        # One line for each fix, however many findings and files it has.
        self._refusals: list[str] = []
        self.notes: list[str] = []
        self.restart(())

    def restart(self, batches: Sequence[Batch]) -> None:
        """Begin at the projects as they are on the disk."""
        self._originals = [context.project for context, _ in batches]
        self._history = History()
        self._keys: dict[tuple[int, str, Patch], list[_Key]] = {}

    def screened(self, checked: FileResult, project: Project) -> FileResult:
        """Return a file's findings less the withdrawn fixes, with the compiler's words."""
        reasons: dict[Patch, str] = {}
        for finding, patch in checked.found:
            if patch:
                start = project.source(checked.path).line_starts[finding.line - 1]
                offset = self._history.original_offset(checked.path, start)
                key = _Key(checked.path, offset, finding.rule, finding.symbol or finding.message)
                self._keys.setdefault((self._history.passes, checked.path, patch), []).append(key)
                reasons |= {patch: self._withdrawn[key]} if key in self._withdrawn else {}
        return judge.without(checked, reasons)

    def record(self, chosen: Mapping[str, Sequence[Patch]]) -> None:
        self._history.add(chosen)

    def accepts(self, batches: Sequence[Batch]) -> bool:
        """Compile the units that the edits reach, before and after. False if a fix is withdrawn."""
        edited = {path for fix in self._history.fixes for path in fix.patches if is_cpp(path)}
        trials = [
            _Trial(original, context, paths, self._history, self._progress)
            for original, (context, files) in zip(self._originals, batches, strict=True)
            if (paths := sorted(edited.intersection(files)))
        ]
        blamed = [each for trial in trials for each in trial.blamed()]
        for fix, label, found in blamed:
            kind = "an error" if found.is_error else "a warning"
            place = display(found.place[0], self._cwd)
            reason = f"it brings {kind} in {place} with {label}: {found.short}"
            keys = [key for part in fix.patches.items() for key in self._keys[fix.number, *part]]
            if keys[0] not in self._withdrawn:
                self._withdrawn |= dict.fromkeys(keys, reason)
                self._refusals.append(f"{display(keys[0].path, self._cwd)}: {reason}")
        if not blamed:
            self.notes = list(self._notes(trials))
        return not blamed

    def _notes(self, trials: Sequence["_Trial"]) -> Iterator[str]:
        judged = {verdict.unit: verdict for trial in trials for verdict in trial.verdicts()}
        if trials:
            first, *gaps = summary.summary(list(judged.values()), self._cwd)
            yield from (f"to check the edits, {first}", *gaps)
        yield from (note for trial in trials for note in trial.notes)
        yield from (f"withdrew a fix in {text}" for text in self._refusals[:_MOST_NAMED])
        mended = {place for trial in trials for place in trial.mended()}
        unread = [path for trial in trials for path in trial.unread()]
        example = f", such as in {display(unread[0], self._cwd)}" if unread else ""
        yield (
            f"compile errors mended: {len(mended):,}; fixes withdrawn: {len(self._refusals):,}; "
            f"C++ edits that no compiler read: {len(unread):,}{example}"
        )


class _Trial:
    """The units that some edited files reach, compiled before and after all edits."""

    def __init__(
        self,
        original: Project,
        context: Context,
        paths: Sequence[str],
        history: History,
        progress: Progress | None,
    ) -> None:
        self._paths, self._history, self._settings = paths, history, context.settings
        self._old = Session(original, context.settings)
        self._new = new = Session(context.project, context.settings)
        units = new.in_shard(unit for path in paths for unit in new.units_reading(path))
        self._after = new.answers(((u, one) for u in units for one in new.toolchains(u)), progress)
        self._before = self._old.answers(self._after, progress)
        self._old_lines = partial(verdicts.line_of, self._old.project)
        self._new_lines = partial(verdicts.line_of, new.project)
        self.notes = new.notes

    def blamed(self) -> Iterator[tuple[AppliedFix, str, Diagnostic]]:
        """Yield fixes to withdraw, each with a toolchain and its words. There may be more."""
        touched: set[str] = set()
        sound = {unit for (unit, _), answer in self._before.items() if answer.is_clean}
        for question, after in self._after.items():
            unit, toolchain = question
            found = self._brought(question, after, self._new.project)
            culprits = [(fix, one) for one in found if (fix := self._written_at(one))]
            # Where a toolchain failed already, a fix can uncover errors that the first one hid.
            is_hidden = unit in sound and not self._before.get(question, Answer()).is_clean
            if found and not (culprits or is_hidden) and touched.isdisjoint(self._read_by(unit)):
                culprits = [(self._search(question, found[0]), found[0])]
            for fix, one in culprits:
                touched.update(fix.patches)
                yield fix, toolchain.label, one

    def _brought(self, question: Question, after: Answer, project: Project) -> list[Diagnostic]:
        """Return the new errors, or else the new warnings. An error can hide a warning."""
        before, lines = self._before.get(question, Answer()), partial(verdicts.line_of, project)
        errors = comparison.added(before.errors, after.errors, self._old_lines, lines)
        if errors or not before.is_clean:
            return list(comparison.causes(errors, lines))
        return comparison.added(before.warnings, after.warnings, self._old_lines, lines)

    def _written_at(self, found: Diagnostic) -> AppliedFix | None:
        """Return the one fix that plainly caused a diagnostic, which saves a search."""
        path, line = found.place
        source, fixes = self._new.project.source(path), []
        for fix in self._history.fixes:
            for start, text in self._history.written(fix, path):
                is_here = text and source.line(start) <= line <= source.line(start + len(text) - 1)
                # All errors in a macro's arguments are put on its first line.
                is_whole = self._new_lines(found.place).rstrip().endswith(b";")
                is_named = bool(found.subject) and found.subject.encode() in text
                fixes += [(fix, is_whole or is_named)] if is_here else []
        is_alone = all(fix is fixes[0][0] for fix, _ in fixes)
        return fixes[0][0] if is_alone and any(is_plain for _, is_plain in fixes) else None

    def _search(self, question: Question, found: Diagnostic) -> AppliedFix:
        """Bisect for the first fix after which a toolchain says this."""
        original, read = self._old.project, self._read_by(question[0])
        suspects = [
            fix
            for fix in self._history.fixes
            if any(path in read or not is_cpp(path) for path in fix.patches)
        ]

        def shows(fix: AppliedFix) -> bool:
            project = original.edited(self._history.contents_after(fix, original))
            answer = Session(project, self._settings).answers([question]).get(question, Answer())
            brought = self._brought(question, answer, project)
            return any(comparison.are_alike(found, one) for one in brought)

        return suspects[bisect_left(suspects, True, hi=len(suspects) - 1, key=shows)]

    def _read_by(self, unit: str) -> set[str]:
        return {*self._new.jobs.files(unit), *self._old.jobs.files(unit)}

    def verdicts(self) -> Iterator[verdicts.Verdict]:
        for unit, answers in verdicts.by_unit(self._after).items():
            extent = verdicts.extent_of(self._new.project, unit, answers)
            yield verdicts.Verdict(unit, answers, (), *extent)

    def mended(self) -> Iterator[Place]:
        """Yield the lines, as they were, whose errors are gone."""
        for question, before in self._before.items():
            if (after := self._after[question]).is_parsed:
                gone = comparison.added(
                    after.errors, before.errors, self._new_lines, self._old_lines
                )
                yield from (error.place for error in comparison.causes(gone, self._old_lines))

    def unread(self) -> Iterator[str]:
        """Yield the path of each edit in a file, or a branch, that no compiler got to see."""
        parsed = [answer for answer in self._after.values() if answer.is_parsed]
        for path in self._paths:
            project = self._new.project
            source, tree = project.source(path), project.readable_tree(path)
            kept = {line for answer in parsed for line in answer.kept.get(path, ())}
            is_read = any(path in answer.kept for answer in parsed)
            for fix in self._history.fixes:
                arms = (tree and tree.arm_at(at) for at, _ in self._history.written(fix, path))
                spans = (
                    range(source.line(arm.directive.start), source.line(arm.closer.start))
                    for arm in arms
                    if arm and tree and arm is not tree.include_guard
                )
                if path in fix.patches and (not is_read or any(map(kept.isdisjoint, spans))):
                    yield path
