"""The floors that a tree enforces: by `#error`, by static assertions and in CMake."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from cudnncompat.analysis.guards.floors import first_admitted
from cudnncompat.analysis.guards.stops import Stop, build_stops
from cudnncompat.build.conditions import NEVER, or_
from cudnncompat.build.model import build_of
from cudnncompat.build.records import Call
from cudnncompat.errors import SourceError
from cudnncompat.languages.cmake.guards import guards_of, proviso_name
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Pack, matches
from cudnncompat.packs.version_set import Version, padded, parse_version
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import is_name, words
from cudnncompat.project.paths import is_unit
from cudnncompat.reach.file_model import FileModel
from cudnncompat.survey.sources import FileLine, Survey, tests_around
from cudnncompat.survey.tree import Tree, always_including, is_aside

_KINDS = {"error": "#error", "assertion": "assertion"}
_UNSEEN = "not every build is seen to compile it"
_ASSERTS = ("static_assert", "_Static_assert")


class Floor(NamedTuple):
    """A floor that a tree shows, at `place`. `doubt` says why it may not be the whole project's.

    `is_enforced` says that every build with the library fails below it.
    """

    pack: Pack
    version: Version
    place: FileLine
    kind: str
    doubt: str = ""
    is_enforced: bool = False

    @property
    def is_certain(self) -> bool:
        return self.is_enforced and not self.doubt


def guarded_floors(tree: Tree) -> list[Floor]:
    """Return the floor of each guard in a tree's sources and CMake files."""
    return list(map(placed, (*_source_floors(tree), *_cmake_floors(tree))))


def placed(floor: Floor) -> Floor:
    """Put a floor in doubt if it is set only among the tests or examples."""
    is_outside = floor.kind != "statement" and is_aside(floor.place.path)
    return floor._replace(doubt="it is outside the main sources") if is_outside else floor


def depends_on(names: Iterable[str]) -> str:
    listed = ", ".join(dict.fromkeys(names))
    return listed and f"it depends on {listed}"


@memoized
def _enablers(tree: Tree) -> set[str]:
    """The macros under which a guard still holds for every build that has the library."""
    found = {flag.name for pack in tree.packs for flag in tree.flags(pack)}
    families = [family for pack in tree.packs for family in pack.families]
    found.update(filter(is_name, words(" ".join(text for f in families for text in f.shown_by))))
    patterns = tuple(glob for family in families for glob in family.flags)
    tested = {name for path in tree.files for name in tree.project.tested(path)}
    # A name of this form is the compiler's, and tells a compiler rather than a feature.
    return found | {n for n in tested if matches(n, (*patterns, "__*CC__"))}


def _source_floors(survey: Tree) -> Iterator[Floor]:
    """A guard is in doubt if it depends on anything but a version and the `_enablers`."""
    versioned = survey.model.versioned
    wrappers = _wrappers(survey)
    callers = [name.encode() for name in (*_ASSERTS, *wrappers)]
    names = {*wrappers, *survey.model.header_of}
    testing = set(survey.project.testing(versioned, survey.files))
    for path in survey.files:
        if path in testing:
            marks = [b"error", *callers]
        else:
            marks = [] if survey.project.words(path).isdisjoint(names) else callers
        is_candidate = any(mark in survey.project.data(path) for mark in marks)
        if is_candidate and (file_model := survey.file_model(path)):
            for stop in build_stops(file_model.tree, versioned, wrappers):
                with suppress(SourceError):
                    yield from _floors(survey, file_model, stop)


def _not_always_read(tree: Tree, pack: Pack, path: str, flags: set[str]) -> str:
    """Why some build with the library may never read a file. Empty if every one is seen to."""
    if not tree.scripts:
        is_read = is_unit(path) or not tree.project.graph.includers.get(path)
        is_read = is_read or len(always_including(tree.project, [path], flags)) > 1
        return "" if is_read else "it is included only under a condition"
    units = [unit for unit in always_including(tree.project, [path], flags) if is_unit(unit)]
    units = [unit for unit in tree.own(units) if not is_aside(tree.shown(unit))]
    doubts = []
    for system in build_of(tree.project).systems:
        # `compile_commands.json` shows one build only.
        if system.name != "database" and tree.own(system.sources):
            conditions = filter(None, map(system.compiled, units))
            provisos = [tree.provisos(pack, one) for one in conditions if one is not NEVER]
            doubts.append(min(map(depends_on, provisos), key=len, default=_UNSEEN))
    return next(filter(None, doubts or [_UNSEEN]), "")


def _wrappers(survey: Survey) -> dict[str, Definition]:
    """Macros that assert something about a version."""
    found = {}
    for path, text in survey.project.outlines.items():
        tree = survey.project.readable_tree(path) if "static_assert" in text.lower() else None
        for name, (directive, *others) in tree.changes.items() if tree else ():
            if tree and not others and directive.name == "define" and name not in _ASSERTS:
                definition = Definition.of(directive, tree.data)
                asserts = not set(_ASSERTS).isdisjoint(definition.body)
                if asserts and not survey.model.versioned.isdisjoint(definition.body):
                    found[name] = definition
    return found


def _floors(survey: Tree, file_model: FileModel, stop: Stop) -> Iterator[Floor]:
    model, space = survey.model, survey.model.space
    if not all(name in model.versioned or name == "false" for name in filter(is_name, stop.test)):
        return
    arms = tests_around(file_model.tree, stop.arm)
    tried = [other for arm in arms for other in arm.chain.arms[: arm.index + 1]]
    names = {name for arm in tried for name in arm.directive.names}.union(stop.test)
    builds = file_model.reach(stop.arm)
    if stop.test:
        builds = space.without(builds, file_model.truth(stop.test, stop.start).holds)
    headers = model.headers_in(names)
    for header in headers:
        builds = space.and_(
            builds, space.without(file_model.real(header, 0), model.foreign(header))
        )
    flags = _enablers(survey) if headers else set()
    others = sorted(filter(is_name, names - model.versioned - flags - {"defined", "false"}))
    for library in dict.fromkeys(header.library for header in headers):
        # The first releases may lack the macro that a guard tests.
        since = max(macro.since for macro in library.pack.families[0].macros)
        if version := first_admitted(library, model.libraries, builds, since):
            place = survey.line_at(file_model.path, stop.start)
            pack = library.pack
            theirs = (name for name in sorted(names & flags) if survey.is_anothers(pack, name))
            doubt = depends_on([*others, *theirs]) or _not_always_read(
                survey, pack, file_model.path, flags
            )
            yield Floor(pack, version, place, _KINDS[stop.kind], doubt, True)


def _cmake_floors(tree: Tree) -> Iterator[Floor]:
    for path in tree.cmake_files:
        with suppress(SourceError):
            for guard in guards_of(tree.lowering, tree.project, path):
                pack, command = guard.library.pack, guard.command
                place = tree.line_at(path, (guard.branch.head if guard.branch else command).start)
                doubt = depends_on(map(proviso_name, guard.provisos))
                if guard.branch:
                    calls = tree.build.calls("message")
                    reach = or_(*(c.reach for c in calls if c.origin[:2] == (path, command.start)))
                    names = (n for n in tree.provisos(pack, reach) if "VERSION" not in n.upper())
                    doubt = doubt or depends_on(n for n in names if tree.is_anothers(pack, n))
                    yield Floor(pack, guard.floor, place, "FATAL_ERROR", doubt, True)
                else:
                    floor = Floor(pack, guard.floor, place, "find_package", doubt)
                    yield _found(tree, floor, (path, command.start))


def _found(tree: Tree, floor: Floor, origin: tuple[str, int]) -> Floor:
    """A `find_package` enforces its version if it is required, and no build takes another."""
    pack = floor.pack
    packages = [name.lower() for name in pack.cmake.packages]
    calls = tree.build.calls("find_package")
    calls = [call for call in calls if call.arguments and _words(call)[0].lower() in packages]
    own = [call for call in calls if call.origin[:2] == origin]
    reach = or_(*(call.reach for call in own))
    is_required = bool(own) and all("REQUIRED" in _words(call) for call in own)
    doubt = floor.doubt or depends_on(tree.provisos(pack, reach))
    for call in calls:
        version = parse_version([*_words(call), ""][1].partition("...")[0])
        is_lower = padded(version or (0,)) < floor.version
        is_own = tree.own([call.origin.path]) and not is_aside(tree.shown(call.origin.path))
        if is_lower and is_own and not (is_required and tree.implies(call.reach, reach)):
            doubt = doubt or f"{tree.line_at(*call.origin[:2])} asks for less"
    if not is_required and tree.enabling(pack.title) is not NEVER:
        doubt = doubt or "the build goes on without it"
    return floor._replace(doubt=doubt, is_enforced=is_required)


def _words(call: Call) -> list[str]:
    return [item.text for item in call.arguments]
