"""Gathers a report, which each format then shows."""

import os
import posixpath
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import starmap
from typing import NamedTuple

from cudnncompat.commands.report import to_do
from cudnncompat.commands.report.matrix import Matrix, make_matrix
from cudnncompat.commands.report.to_do import Checklist, FactGain, migration_rules
from cudnncompat.commands.report.trials import Blocker, FileChange, Trials, turning_points
from cudnncompat.commands.report.usage import FileUse, Mapper
from cudnncompat.engine.fix import Stage
from cudnncompat.engine.run_rules import deep_recursion
from cudnncompat.engine.targets import Paths, Targets
from cudnncompat.finding import FileError
from cudnncompat.memo import memoized
from cudnncompat.packs.api.index import apis_of
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.policy import Support
from cudnncompat.packs.version_set import Version
from cudnncompat.parallel import Progress
from cudnncompat.project.config import Configurations
from cudnncompat.project.options import Options
from cudnncompat.project.paths import absolute
from cudnncompat.survey.enforced import MissingGuard, missing_guards
from cudnncompat.survey.sources import Survey, spelled_floor

# Without a stated floor, the API is checked against this many of the newest major versions.
_NEWEST_MAJORS = 3


class CandidateFloor(NamedTuple):
    """A possible floor, spelt as `versions`, and the files that `fix` would change under it."""

    versions: str
    version: Version
    stated: bool
    files: list[FileChange]

    @property
    def directives(self) -> int:
        return sum(file.directives for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.files)

    @property
    def added(self) -> int:
        return sum(file.added for file in self.files)


class LibraryReport(NamedTuple):
    """The part of a report about one library. `focus` is the floor that is shown in detail."""

    pack: Pack
    floors: list[CandidateFloor]
    focus: CandidateFloor | None
    blockers: dict[int, list[Blocker]]
    uses: list[FileUse]


class Report(NamedTuple):
    """A whole report. `together` is what all the stated floors remove at once.

    Without a stated floor there is no `checklist`, and `missing_facts` are for `assumed` floors.
    """

    project: str
    files: int
    policy: list[str]
    together: list[FileChange]
    libraries: list[LibraryReport]
    assumed: list[str]
    missing_facts: list[FactGain]
    checklist: Checklist | None
    missing_guards: list[MissingGuard]
    errors: list[FileError]
    matrix: Matrix | None


def make_report(paths: Paths, options: Options, progress: Progress | None = None) -> Report:
    cwd = absolute(os.curdir)
    rules = migration_rules(Configurations(options, cwd).nearest(cwd))
    compiles = options.compile or options.compile_with or options.shard
    matrix = make_matrix(Targets(paths, options), progress) if compiles else None
    # The trials are many, so they only read the tables.
    options = options._replace(select=rules, compile=False, compile_with=(), shard=None)
    targets = Targets(paths, options)
    trials = Trials(targets, progress)
    surveys = _surveys(trials)
    policy: dict[str, Support] = {}
    for survey in surveys:
        policy = survey.settings.policy | policy
    stated = {name: support for name, support in policy.items() if support.stated}
    # The longest trial shares out its files, and what it learns serves all the others.
    base = trials.removals({}, Stage.ALL if stated else Stage.SAFE)
    with deep_recursion():
        names = dict.fromkeys(pack.name for survey in surveys for pack in survey.packs)
        planned = [_planned(trials, name, policy.get(name)) for name in names]
    facts = to_do.missing_facts(trials, {}, base) if stated else []
    libraries = [library for finish in planned if (library := finish())]
    libraries.sort(key=lambda library: (library.pack.name not in stated, not library.uses))
    assumed = {} if stated else _usual_floors(libraries)
    if floors := {pack.name: {"versions": versions} for pack, versions in assumed.items()}:
        facts = to_do.missing_facts(trials, floors, trials.removals(floors, Stage.DEAD))
    return Report(
        posixpath.basename(surveys[0].project.root if surveys else targets.cwd),
        sum(len(survey.files) for survey in surveys),
        [support.describe() for support in stated.values()],
        base[Stage.SAFE].files,
        libraries,
        [f"{pack.title} {versions}" for pack, versions in assumed.items()],
        facts,
        to_do.checklist(base[Stage.ALL].result, targets.options) if stated else None,
        [guard for survey in surveys for guard in missing_guards(survey.project, survey.settings)],
        sorted({*targets.errors, *trials.errors}, key=str),
        matrix,
    )


@memoized
def _surveys(trials: Trials) -> list[Survey]:
    cwd, batches = trials.targets.cwd, trials.targets.batches
    return [Survey(c.project, c.settings, files, cwd) for c, files in batches if files]


def _users(trials: Trials, library: str) -> list[tuple[Survey, Pack]]:
    surveys = _surveys(trials)
    return [(survey, pack) for survey in surveys for pack in survey.packs if pack.name == library]


def _uses(trials: Trials, library: str) -> list[FileUse]:
    return [use for survey, pack in _users(trials, library) for use in Mapper(survey, pack).uses()]


def _planned(
    trials: Trials, name: str, support: Support | None
) -> Callable[[], LibraryReport | None]:
    """Order a library's trials, and return the function that makes its report from them.

    It has none if the project does not test or call it, and nothing blocks it.
    """
    users = _users(trials, name)
    pack, candidates = users[0][1], _candidates(users, support)
    stated = support.versions.floor if support and support.stated else None
    removals = {
        version: trials.later(Trials.removals, trials.only(name, text), Stage.SAFE)
        for version, text in candidates.items()
    }
    uses = trials.later(_uses, name)
    majors = _newer_majors(pack, support) if apis_of(pack) else []
    is_used = majors and (support or candidates or any(starmap(_may_use, users)))
    blocking = {major: trials.later(Trials.blockers, name, major) for major in majors if is_used}

    def finish() -> LibraryReport | None:
        floors = [
            CandidateFloor(text, version, version == stated, removals[version]()[Stage.SAFE].files)
            for version, text in candidates.items()
        ]
        blockers = {major: found() for major, found in blocking.items()}
        if uses() and not is_used:
            blockers = {major: trials.blockers(name, major) for major in majors}
        if not (floors or uses() or any(blockers.values())):
            return None
        floors = _distinct(pack, floors)
        return LibraryReport(pack, floors, _focus(pack, floors), blockers, uses())

    return finish


def _may_use(survey: Survey, pack: Pack) -> bool:
    """Whether a source includes one of a library's headers, or may have it without an include."""
    included = (spelling[1:] for spelling in survey.project.graph.all_spellings)
    patterns = [f"*{pattern}" for api in apis_of(pack) for pattern in api.headers]
    is_implicit = any(family.implicit_in for family in pack.families)
    return is_implicit or any(fnmatchcase(name, each) for name in included for each in patterns)


def _usual_floors(libraries: list[LibraryReport]) -> dict[Pack, str]:
    """For each library that is tested, the floor that is shown in detail, or else about N-1."""
    return {
        library.pack: (library.focus or _usual(library.pack, library.floors)).versions
        for library in libraries
        if library.floors and not library.pack.follows
    }


def _candidates(users: list[tuple[Survey, Pack]], support: Support | None) -> dict[Version, str]:
    """The stated floor, then each newer release at which some condition turns."""
    if not any(survey.testing(pack) for survey, pack in users):
        return {}
    pack = users[0][1]
    points = {point for survey, pack in users for point in turning_points(survey, pack)}
    if apis_of(pack):
        oldest = min(points, default=pack.releases[-1])[0]
        points.update(release for release in _major_starts(pack) if release[0] >= oldest)
    if support:
        points = {point for point in points if point > support.versions.floor}
        points.add(support.versions.floor)
    found = {}
    for point in sorted(points):
        stated = support.stated if support and point == support.versions.floor else ""
        if text := stated or spelled_floor(pack, point):
            found[point] = text
    return found


def _major_starts(pack: Pack) -> list[Version]:
    return sorted({release[0]: release for release in reversed(pack.releases)}.values())


def _distinct(pack: Pack, floors: list[CandidateFloor]) -> list[CandidateFloor]:
    """Drop each floor that removes no more than the one before, unless it is a major version."""
    majors = _major_starts(pack) if apis_of(pack) else []
    while len(floors) > 1 and not (floors[0].stated or floors[0].files):
        floors = floors[1:]
    return [
        floor
        for before, floor in zip([None, *floors], floors, strict=False)
        if not before or floor.files != before.files or floor.version in majors
    ]


def _focus(pack: Pack, floors: list[CandidateFloor]) -> CandidateFloor | None:
    """The stated floor; else the one that stands for N-1; else the first that removes anything."""
    useful = [floor for floor in floors if floor.files]
    if useful and useful[0].stated:
        return useful[0]
    return _usual(pack, useful) if useful else None


def _usual(pack: Pack, floors: list[CandidateFloor]) -> CandidateFloor:
    previous = _major_starts(pack)[-2:][0] if pack.releases else (0, 0, 0)
    return next((floor for floor in reversed(floors) if floor.version <= previous), floors[0])


def _newer_majors(pack: Pack, support: Support | None) -> list[int]:
    majors = [release[0] for release in _major_starts(pack)]
    if not support:
        return majors[-_NEWEST_MAJORS:]
    return [major for major in majors if major > support.versions.floor[0]] or majors[-1:]
