"""`fix`: apply patches in memory until none is left, and only then write."""

import os
from collections.abc import Container, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from copy import copy
from enum import IntEnum
from functools import partial
from typing import TYPE_CHECKING
from zlib import crc32

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.edit import Patch
from cudnncompat.engine import earlier, judge
from cudnncompat.engine.affected import is_empty, unaffected
from cudnncompat.engine.choose import choose
from cudnncompat.engine.diff import Rewrite
from cudnncompat.engine.journal import Change
from cudnncompat.engine.result import Result, gather
from cudnncompat.engine.run_rules import FileResult
from cudnncompat.engine.targets import Batch, Targets
from cudnncompat.engine.workers import check_batch, save_caches
from cudnncompat.engine.write import WriteError, is_read_only, write_together
from cudnncompat.errors import SourceError
from cudnncompat.finding import FileError
from cudnncompat.languages.language import language_of
from cudnncompat.parallel import Progress, parallel_map
from cudnncompat.project.paths import display, extension
from cudnncompat.project.project import Project

if TYPE_CHECKING:
    from cudnncompat.engine.gate import Gate
    from cudnncompat.engine.known.changed_since import ChangedSince

MAX_PASSES = 50


class Stage(IntEnum):
    """The rules join the fix loop in stages, each once the fixes of those before have settled.

    Fixes that remove code or raise a floor come first, so the other rules need read it only once.
    """

    SAFE = 1
    DEAD = 2
    VERSION = 3
    ALL = 4

    @classmethod
    def of(cls, rule: str, unsafe: bool) -> "Stage":
        """Return the stage at which a rule joins a run with or without `unsafe` fixes."""
        if (fix := registry.field(rule, "fix")) == "safe":
            return cls.SAFE
        early = {"dead": cls.DEAD, "version": cls.VERSION} if fix and unsafe else {}
        return early.get(registry.group_of(rule), cls.ALL)


class Fixer:
    """The fix loop. After `run`, `rewrites` has each changed file; nothing has been written.

    A later edit may rest on an earlier one in any file: a flag goes once its tests have gone. So
    when a file that was edited turns out to be unfit, the loop starts again without it. With
    `to_write`, a file that could not be written is never edited. A `gate` can withdraw fixes,
    which also starts the loop again. With `since`, only the findings that a change brought count.

    Unsafe fixes wait until no safe one is left, and take up where an earlier plain `fix` stopped.
    So `fix` and then `fix --unsafe` ends as one `fix --unsafe` does.
    """

    def __init__(
        self,
        targets: Targets,
        unsafe: bool,
        progress: Progress | None = None,
        *,
        to_write: bool = False,
        gate: "Gate | None" = None,
        since: "ChangedSince | None" = None,
        reformat: bool = False,
    ) -> None:
        self._since = since
        self._reformat = reformat
        self._gate = gate
        self._targets = targets
        self._unsafe = unsafe
        self._progress = progress
        self._to_write = to_write
        # The files that are left as they are, with the reason.
        self._refused: dict[str, str] = {}
        self._start()

    def _start(self) -> None:
        self._batches = list(self._targets.batches)
        self._latest: dict[str, FileResult] = {}
        self._assumptions: set[str] = set()
        self.rewrites: dict[str, Rewrite] = {}
        self._elsewhere: list[FileResult] = []
        self._stages = list(Stage)
        # The rules that have joined, and whether their unsafe fixes are taken yet.
        self._rules: set[str] = set()
        self._takes_unsafe = False
        if self._gate:
            self._gate.restart(self._batches)
        if self._unsafe:
            self._show_to_rules(earlier.resumed(self._batches))

    def run(self, until: Stage = Stage.ALL) -> Result:
        """Fix up to the end of a stage. A later call goes on from there."""
        while not self._advance(until) or (self._gate and not self._gate.accepts(self._batches)):
            self._start()
        elsewhere = self._elsewhere
        if self._reformat and self.rewrites:
            self._format()
        checked = [*self._latest.values(), *elsewhere]
        result, cwd = gather(self._targets, self._batches, checked), self._targets.cwd
        refusals = [
            FileError(display(path, cwd), None, f"not fixed: {cause}")
            for path, cause in sorted(self._refused.items())
        ]
        return result._replace(
            errors=[*result.errors, *refusals],
            notes=list(dict.fromkeys([*result.notes, *(self._gate.notes if self._gate else ())])),
            assumptions=sorted(self._assumptions.union(result.assumptions)),
            fixed=sum(rewrite.fixed for rewrite in self.rewrites.values()),
            changed=[display(path, cwd) for path in sorted(self.rewrites)],
        )

    def _advance(self, until: Stage) -> bool:
        """Settle each stage in turn. Return False if an edited file was refused."""
        on = {name for context, _ in self._batches for name in context.rules}
        while self._stages and self._stages[0] <= until and self._is_sound():
            stage = self._stages.pop(0)
            joining = {name for name in on if Stage.of(name, self._unsafe) is stage}
            self._rules |= joining
            self._takes_unsafe = self._unsafe and stage > Stage.SAFE
            # The stage before ended with a pass that changed nothing, so its results still hold.
            for path, checked in self._check(joining).items() if joining else ():
                earlier_rules = self._latest.get(path)
                self._latest[path] = earlier_rules.joined(checked) if earlier_rules else checked
            self._settle()
        if self._to_write and self._is_sound():
            self._refused.update(self._disagreeing_links())
        return self._is_sound()

    def _is_sound(self) -> bool:
        return self._refused.keys().isdisjoint(self.rewrites)

    def _settle(self) -> None:
        """Apply fixes and check again, until a pass over every file changes nothing.

        The passes between take only what changed. Rules that compile, or have no fix to apply,
        wait for the last pass, which finds what remains.
        """
        safeties = ("safe", "unsafe") if self._takes_unsafe else ("safe",)
        quick = {name for name in self._rules if registry.field(name, "fix") in safeties}
        quick.difference_update(registry.compiling())
        while self._is_sound() and (changes := self._fix(self._latest)):
            before, changed = self._batches, set[str]()
            while changes and self._is_sound():
                changed |= (last := set(changes))
                self._show_changes(changes)
                self._check_again(quick, last)
                changes = self._fix(last)
            if self._is_sound():
                known = self._still_clean(before, changed)
                # No edit came after the last pass, so its files are done if it ran every rule.
                known |= last if quick == self._rules else set()
                every = {path for _, files in self._batches for path in files}
                self._check_again(self._rules, every, known)

    def _format(self) -> None:
        """Run the project's formatters, and check again the files whose findings may have moved."""
        changes = {}
        for context, files in self._batches:
            edited = [(path, self.rewrites[path]) for path in files if path in self.rewrites]
            shared, jobs = (context.project, not self._unsafe), self._targets.options.jobs
            texts = parallel_map(_formatted, shared, edited, jobs)
            for (path, rewrite), new in zip(edited, texts, strict=True):
                if new != rewrite.data:
                    rewrite.replace(new)
                    changes[path] = rewrite.raw
        if moved := {path for path in changes if path in self._latest and self._latest[path].found}:
            notes = [context.notes for context, _ in self._batches]
            self._show_changes(changes)
            self._check_again(self._rules, moved)
            for (context, _), about_all_files in zip(self._batches, notes, strict=True):
                context.notes = about_all_files

    def _check_again(self, rules: Set[str], paths: Set[str], known: Set[str] = frozenset()) -> None:
        for path in paths - known:
            self._latest.pop(path, None)
        self._latest |= self._check(rules, paths, known)

    def _check(
        self, rules: Set[str], only: Set[str] | None = None, known: Set[str] = frozenset()
    ) -> dict[str, FileResult]:
        """Run some rules, and return the result of each file that they picked."""
        self._elsewhere, found = [], {}
        for context, files in self._batches:
            todo = [path for path in files if only is None or path in only]
            own = [name for name in context.rules if name in rules]
            context.progress = self._progress
            results = check_batch(context, todo, self._targets.cwd, own, known) if todo else []
            for checked in results:
                if checked.elsewhere:
                    self._elsewhere.append(checked)
                    continue
                checked = self._gate.screened(checked, context.project) if self._gate else checked
                found[checked.path] = checked
        save_caches(self._batches)
        return self._since.without_old(self._batches, found.values()) if self._since else found

    def _still_clean(self, before: Sequence[Batch], changed: Set[str]) -> set[str]:
        """Return the files on which no rule had anything to say, and that no edit has affected."""
        found = set()
        for (old, files), (new, _) in zip(before, self._batches, strict=True):
            found |= unaffected(old.project, new.project, changed, files)
        return {path for path in found if path not in self._latest or is_empty(self._latest[path])}

    def _fix(self, paths: Container[str]) -> dict[str, bytes]:
        """Apply the latest patches of some files, and return the new contents."""
        projects = {
            path: context.project
            for context, files in self._batches
            for path in files
            if path in paths and path in self._latest
        }
        offered = {path: self._usable(self._latest[path]) for path in projects}
        chosen = self._judged(offered, projects)
        if self._gate and chosen:
            self._gate.record(chosen)
        for path, patches in chosen.items():
            try:
                self._apply(projects[path], self._latest[path], patches)
            except SourceError as error:
                self._refused[path] = error.cause
        return {path: self.rewrites[path].raw for path in chosen if path in self.rewrites}

    def _judged(
        self, offered: dict[str, list[Patch]], projects: dict[str, Project]
    ) -> dict[str, list[Patch]]:
        """Choose the patches to apply, from those that their language's judge accepts."""
        accepted: dict[str, list[Patch]] = {}
        while (chosen := choose(offered)) != accepted:
            for path, patches in chosen.items():
                if accepted.get(path) == patches:
                    continue
                if withdrawn := judge.objections(path, projects[path].data(path), patches):
                    self._latest[path] = judge.without(self._latest[path], withdrawn)
                    offered[path] = [patch for patch in offered[path] if patch not in withdrawn]
                    chosen[path] = []
            accepted = chosen
        return chosen

    def _usable(self, checked: FileResult) -> list[Patch]:
        path = checked.path
        patches = [p for _, p in checked.found if p and (p.safe or self._takes_unsafe)]
        if checked.error and path in self.rewrites:
            self._refused[path] = checked.error.message
        elif patches and self._to_write and is_read_only(path):
            self._refused[path] = "the file is read-only"
        return [] if path in self._refused else patches

    def _apply(self, project: Project, checked: FileResult, patches: Sequence[Patch]) -> None:
        source = project.source(checked.path)
        rewrite = self.rewrites.setdefault(checked.path, Rewrite(source))
        if crc32(source.raw) != checked.digest:
            raise SourceError("it changed during the run")
        splices = {splice for patch in patches for splice in patch.splices}
        fixed = sum(splices.issuperset(patch.splices) for patch in self._usable(checked))
        rewrite.apply(sorted(splices), fixed)
        if rewrite.growing_passes > MAX_PASSES:
            raise SourceError(f"its fixes did not settle in {MAX_PASSES} passes")
        if parse := language_of(checked.path).parse:
            parse(rewrite.data)
        self._assumptions.update(checked.assumptions)

    def _disagreeing_links(self) -> Iterator[tuple[str, str]]:
        """Yield each edited file that is a hard link to a source that needs other edits."""
        linked = [path for path in self.rewrites if _link_id(path)]
        if not linked:
            return
        checked = {path for _, files in self._batches for path in files}
        names: dict[object, list[str]] = {}
        for name in sorted({p for context, _ in self._batches for p in context.project.files}):
            names.setdefault(_link_id(name), []).append(name)
        for path in linked:
            for other in names.get(_link_id(path), ()):
                agrees = (
                    other in self.rewrites and self.rewrites[other].raw == self.rewrites[path].raw
                )
                if not agrees and (other in checked or extension(other) != extension(path)):
                    name = display(other, self._targets.cwd)
                    yield path, f"it is a hard link to {name}, which does not get the same edits"

    def _show_changes(self, changes: Mapping[str, bytes]) -> None:
        old = {context.project for context, _ in self._batches}
        self._show_to_rules({project: project.edited(changes) for project in old})

    def _show_to_rules(self, projects: Mapping[Project, Project]) -> None:
        self._batches = [
            Batch(
                Context(
                    projects[context.project],
                    context.settings,
                    context.rules,
                    for_change=context.for_change,
                    change=context.change,
                ),
                files,
            )
            for context, files in self._batches
        ]


def _formatted(shared: tuple[Project, bool], file: tuple[str, Rewrite]) -> bytes:
    from cudnncompat.compilers.formatters import reformatted

    (project, strict), (path, rewrite) = shared, file
    return reformatted(project, path, rewrite.original.data, rewrite.data, strict)


def _link_id(path: str) -> tuple[int, int] | None:
    """Return what the hard links to a file have in common, or None if it has one name."""
    with suppress(OSError):
        status = os.stat(path)
        return (status.st_dev, status.st_ino) if status.st_nlink > 1 else None
    return None


def _safe_rewrites(targets: Targets, batch: Batch) -> dict[str, Rewrite]:
    """Return what a plain `fix` makes of one batch."""
    (targets := copy(targets)).batches = [batch]
    (fixer := Fixer(targets, False)).run()
    return fixer.rewrites


def run_fix(
    targets: Targets,
    *,
    unsafe: bool,
    diff: bool,
    reformat: bool = True,
    since: "ChangedSince | None" = None,
    progress: Progress | None = None,
) -> Result:
    """Fix the targets. Each project is written whole or not at all."""
    if unsafe:
        earlier.recall(targets.batches, partial(_safe_rewrites, targets))
    gate = None
    if targets.options.compile:
        from cudnncompat.engine.gate import Gate

        gate = Gate(targets.cwd, progress)
    fixer = Fixer(
        targets, unsafe, progress, to_write=not diff, gate=gate, since=since, reformat=reformat
    )
    result = fixer.run()
    rewrites, cwd = dict(sorted(fixer.rewrites.items())), targets.cwd
    if diff:
        diffs = (rewrite.diff(display(path, cwd)) for path, rewrite in rewrites.items())
        return result._replace(diff=b"".join(diffs))
    root_of = {path: context.project.root for context, files in targets.batches for path in files}
    errors = list(result.errors)
    written = []
    for root in sorted({root_of[path] for path in rewrites}):
        paths = [path for path in rewrites if root_of[path] == root]
        # A file with several names is written once.
        distinct = {_link_id(path) or path: path for path in paths}.values()
        try:
            write_together(
                root, [Change(p, rewrites[p].original.raw, rewrites[p].raw) for p in distinct]
            )
            written += paths
        except WriteError as error:
            others = "; so no other file was changed" if paths[1:] else ""
            message = f"not fixed: {error.cause}{others}"
            errors.append(FileError(display(error.path, cwd), None, message))
    if not unsafe:
        earlier.remember(targets.batches, {path: rewrites[path] for path in written})
    return result._replace(
        errors=errors,
        fixed=sum(rewrites[path].fixed for path in written),
        changed=[display(path, cwd) for path in sorted(written)],
    )
