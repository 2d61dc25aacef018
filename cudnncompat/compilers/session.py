"""`Session`: compiles the units of one state of a project, each with the toolchains it needs."""

import os
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cudnncompat.compilers import runner
from cudnncompat.compilers.confinement import Confinement
from cudnncompat.compilers.diagnostics import Answer, answer_of
from cudnncompat.compilers.jobs import Job, Jobs
from cudnncompat.compilers.mirror import make_mirror
from cudnncompat.compilers.process import CompilerError
from cudnncompat.compilers.records import Records
from cudnncompat.compilers.steps import own_folders
from cudnncompat.compilers.toolchains import assembly, catalog, choice
from cudnncompat.compilers.toolchains.toolchain import Toolchain
from cudnncompat.memo import memoized
from cudnncompat.parallel import Progress, parallel_map
from cudnncompat.project.cache import Cache, digest_of
from cudnncompat.project.config import Settings
from cudnncompat.project.generated import is_generated
from cudnncompat.project.paths import absolute, display, extension, is_unit
from cudnncompat.project.project import Project

# A unit, and a toolchain to compile it with.
Question = tuple[str, Toolchain]

# How many units of each kind, CUDA and host, stand for a header.
_FOR_A_HEADER = 2
_UNCONFINED = "it may read a file outside the checkout, so its errors are not shown"


class _Task(NamedTuple):
    question: Question
    job: Job
    key: str


class Session:
    """Which units stand for some files, and what the compilers say of them.

    `notes` gains sentences about releases that cannot be had.
    """

    def __init__(self, project: Project, settings: Settings) -> None:
        self.project = project
        self.jobs = Jobs(project, settings)
        self.notes: list[str] = []
        self._settings = settings
        self._records = Records(project, _for_this_run(project.cache))

    def in_shard(self, units: Iterable[str]) -> list[str]:
        """Return the units that `--shard` leaves. A unit's shard depends on its path alone."""
        index, count = self._settings.options.shard or (1, 1)
        names = {unit: os.fsencode(display(unit, self.project.root)) for unit in sorted(set(units))}
        return [u for u, name in names.items() if int(digest_of(name), 16) % count == index - 1]

    def units_reading(self, path: str) -> list[str]:
        graph = self.project.graph
        readers = graph.ancestors(path) if path in graph.includes else ()
        return sorted(filter(self.jobs.is_compiled, filter(is_unit, readers)))

    def units_for(self, path: str) -> list[str]:
        """Return a unit itself, or a few units of a header, with its direct includers first."""
        if self.jobs.is_compiled(path):
            return [path]
        direct = set(self.project.graph.includers.get(path, ()))
        units = sorted(self.units_reading(path), key=lambda unit: unit not in direct)
        kinds = ([u for u in units if (extension(u) == ".cu") == is_cu] for is_cu in (True, False))
        return [unit for kind in kinds for unit in kind[:_FOR_A_HEADER]]

    def units_for_all(self, paths: Sequence[str]) -> set[str]:
        """As `units_for`, but quick for a header whose units are all among `paths` anyway."""
        others = set(filter(is_unit, self.project.cpp_files)).difference(paths)
        shared = self.project.graph.brought_in(others)
        return {u for p in paths if is_unit(p) or p in shared for u in self.units_for(p)}

    def toolchains(self, unit: str) -> list[Toolchain]:
        """Return the supported toolchains for a unit's libraries, and fetch what they lack."""
        return list(map(self._assembled, self._choice_for(unit).plans))

    def references(self, unit: str) -> list[Toolchain]:
        """Return a toolchain of an older major release, if there is one."""
        return list(map(self._assembled, self._choice_for(unit).references))

    def answers(
        self, questions: Iterable[Question], progress: Progress | None = None
    ) -> dict[Question, Answer]:
        """Compile in parallel. A unit that the build leaves out with a toolchain has no entry."""
        found: dict[Question, runner.Record | str] = {}
        tasks = []
        for unit, toolchain in questions:
            if job := self.jobs.job(unit, toolchain):
                key = self._records.key(job, toolchain, self.jobs.files(unit))
                record = self._records.find(key, job, self.jobs.generated(toolchain))
                found[unit, toolchain] = record or ""
                tasks += [] if record else [_Task((unit, toolchain), job, key)]
        found |= zip((task.question for task in tasks), self._run(tasks, progress), strict=True)
        return {question: self._answer(*question, record) for question, record in found.items()}

    def _run(self, tasks: Sequence[_Task], progress: Progress | None) -> list[runner.Record | str]:
        """Return each task's record, or why it has none."""
        if not tasks:
            return []
        project = self.project

        def run_one(mirrors: dict[Toolchain, str], task: _Task) -> runner.Record | str:
            toolchain = task.question[1]
            try:
                record = runner.run(task.job, toolchain, project.root, mirrors[toolchain])
            except CompilerError as error:
                return str(error)
            self._records.keep(task.key, record, self.jobs.generated(toolchain))
            return record

        with TemporaryDirectory(prefix="cudnncompat-") as scratch:
            mirrors = self._mirrors({task.question[1] for task in tasks}, absolute(scratch))
            jobs = self._settings.options.jobs
            records = parallel_map(run_one, mirrors, tasks, jobs, progress, threads=True)
        self._records.prune()
        return records

    def _mirrors(self, toolchains: Iterable[Toolchain], scratch: str) -> dict[Toolchain, str]:
        """Return the folder from which each toolchain reads the project."""
        project, mirrors = self.project, {}
        made = {frozenset[tuple[str, bytes]](): project.root}
        for toolchain in toolchains:
            contents = frozenset((self.jobs.generated(toolchain) | project.overlay).items())
            if contents not in made:
                made[contents] = f"{scratch}/{len(made)}"
                make_mirror(project.root, project.graph.includes, dict(contents), made[contents])
            mirrors[toolchain] = made[contents]
        return mirrors

    def _answer(self, unit: str, toolchain: Toolchain, record: runner.Record | str) -> Answer:
        if isinstance(record, str):
            return Answer(trouble=record)
        confinement = self._confinement(toolchain.host) if self.project.readable else None
        if confinement and (record.read is None or not confinement.allows(record.read)):
            return Answer(trouble=_UNCONFINED)
        return answer_of(record, unit, self._is_own)

    @memoized
    def _confinement(self, host: str) -> Confinement:
        return Confinement(self.project.root, (*self.project.readable, *own_folders(host)))

    @memoized
    def _is_own(self, path: str) -> bool:
        project = self.project
        if path not in self._files or self._settings.excludes(path, project.root):
            return False
        return not is_generated(path, project.data(path))

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(self.project.cpp_files)

    def _choice_for(self, unit: str) -> choice.Choice:
        headers = frozenset(filter(_is_a_librarys, self.jobs.headers(unit)))
        return self._choice(headers, self.jobs.needs_nvcc(unit))

    @memoized
    def _choice(self, headers: frozenset[str], needs_nvcc: bool) -> choice.Choice:
        policy, specs = self._settings.policy.values(), self._settings.options.compile_with
        chosen = choice.choose(policy, specs, headers, needs_nvcc)
        self.notes += [note for note in chosen.notes if note not in self.notes]
        return chosen

    @memoized
    def _assembled(self, plan: choice.Plan) -> Toolchain:
        return assembly.assemble(plan, self.project.root)


@cache
def _is_a_librarys(header: str) -> bool:
    return any(library.parts_for([header]) for library in catalog.libraries().values())


@memoized
def _for_this_run(_: Cache) -> dict[str, bytes]:
    """Return the records that all states of one project share, as before and after a fix."""
    return {}
