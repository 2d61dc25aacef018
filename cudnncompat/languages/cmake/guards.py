"""The floors that CMake enforces: in `find_package`, and in tests that lead to a fatal error."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cudnncompat.analysis.guards.failures import fails
from cudnncompat.analysis.guards.floors import first_admitted
from cudnncompat.build.cmake.routines import name_of
from cudnncompat.build.cmake.syntax import Block, Branch, Command, Statement, parse, walk
from cudnncompat.build.conditions import Atom, compare, or_, symbol_name
from cudnncompat.build.defaults import defaults
from cudnncompat.build.model import build_of
from cudnncompat.build.records import Call, Records
from cudnncompat.errors import LimitError
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.memo import memoized
from cudnncompat.packs.version_set import Version, padded, parse_version
from cudnncompat.project.project import Project
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import Formula

_AROUND = (
    "use|with|enable|enabled|have|has|build|found|only|toolkit|support|backend|compiler|id|cmake"
)
_LOCATED = "include|includes|dir|dirs|path|library|libraries|root|version|major|minor|string"
_LEVELS = {"FATAL_ERROR", "SEND_ERROR"}


class Guard(NamedTuple):
    """It refuses every version below `floor`, unless one of the `provisos` lifts it.

    `command` is the `find_package` or the fatal `message`. `block` and `branch` hold the test that
    leads to that message.
    """

    library: Library
    floor: Version
    provisos: list[Atom]
    command: Command
    block: Block | None = None
    branch: Branch | None = None


def is_fatal(statement: Statement) -> bool:
    return (
        isinstance(statement, Command)
        and statement.name == "message"
        and not _LEVELS.isdisjoint(statement.words[:1])
    )


def _may_stop(records: Records, body: list[Statement], seen: set[str]) -> bool:
    """Whether a body may end in a fatal error, itself or through a function or macro."""
    for command in (statement for statement in body if isinstance(statement, Command)):
        words = command.words
        has_computed_level = command.name == "message" and words[1:] and words[0][:2] == "${"
        if has_computed_level or fails(command.name.upper()) or _LEVELS & {*words}:
            return True
        if command.name not in seen:
            seen.add(command.name)
            called = (routine for routine in records.routines if name_of(routine) == command.name)
            if any(_may_stop(records, routine.body, seen) for routine in called):
                return True
    return any(_may_stop(records, inner, seen) for inner in _wrapped(body))


def _wrapped(body: list[Statement]) -> list[list[Statement]]:
    """The branches of a block that is all there is to a body, but for messages and variables."""
    rest = [s for s in body if isinstance(s, Block) or s.name not in ("message", "set", "string")]
    is_one = len(rest) == 1
    return [branch.body for s in rest if is_one and isinstance(s, Block) for branch in s.branches]


def refuses(lowering: Lowering, records: Records, body: list[Statement]) -> bool:
    """Whether a branch turns a version away: it fails, or says so and gives up on the library."""
    if len(body) == 1 and isinstance(body[0], Block):
        return any(refuses(lowering, records, branch.body) for branch in body[0].branches)
    own = [statement for statement in body if isinstance(statement, Command)]
    gives_up = any(
        command.name == "return"
        or (
            command.name == "set"
            and len(command.words) > 1
            and _switches(lowering).fullmatch(command.words[0])
            and compare("TRUE", command.words[1]) is False
        )
        for command in own
    )
    return _may_stop(records, body, set()) or (gives_up and any(c.name == "message" for c in own))


def _flag_tested(head: Command) -> str:
    """The variable, in a test such as `if(NOT X)` or `if(${X})`."""
    return " ".join(head.words).removeprefix("NOT ").strip("${}")


def refuses_later(records: Records, statements: list[Statement], block: Block) -> bool:
    """Whether a block decides on a fatal error below it, by a variable or by returning first."""
    own = [s for branch in block.branches for s in branch.body if isinstance(s, Command)]
    names = {word for c in own if c.name == "set" for word in c.words[:1]}
    names |= {word for c in own if c.words[:1] == ["APPEND"] for word in c.words[1:2]}
    returns = any(command.name == "return" for command in own)
    if not names and not returns:
        return False
    blocks = [statement for statement in walk(statements) if isinstance(statement, Block)]
    branches = [branch for other in blocks for branch in other.branches]
    later = [
        branch.body
        for other in blocks
        if other.name == "if" and other.closer.start > block.closer.start
        if any(_flag_tested(branch.head) in names for branch in other.branches)
        for branch in other.branches
    ]
    if returns:
        bodies = (statements, *(branch.body for branch in branches))
        later += (body[at + 1 :] for body in bodies for at, s in enumerate(body) if s is block)
    return any(_may_stop(records, body, set()) for body in later)


@memoized
def _switches(lowering: Lowering) -> re.Pattern[str]:
    """Fits a name that only turns a library or a GPU back end on, or says where it is."""
    names = "|".join(re.escape(library.pack.name) for library in lowering.libraries)
    back_ends = defaults()["switches"]["back-ends"]
    subject = rf"(?:{names}|{back_ends})(?:toolkit)?"
    return re.compile(rf"(?:\w+_)?{subject}(?:_(?:{_AROUND}|{_LOCATED}))*", re.IGNORECASE)


def is_switch(lowering: Lowering, test: Atom, or_version: bool = True) -> bool:
    """Whether a test only asks if a library or back end is on, or with `or_version` which one."""
    name, plain = proviso_name(test), _switches(lowering)
    if not or_version and re.search("(?i)ver|major|minor", name):
        return False
    return bool(plain.fullmatch(name) or plain.fullmatch(test.right))


def proviso_name(test: Atom) -> str:
    return test.variable or symbol_name(test.left).rstrip("?") or "another test"


def guards_of(lowering: Lowering, project: Project, path: str) -> list[Guard]:
    """The guards of one file. `lowering` should go by name."""
    data = project.data(path)
    if not lowering.names.search(data):
        return []
    return list(_Finder(lowering, build_of(project).records_of(path), path).guards(parse(data)))


class _Finder:
    def __init__(self, lowering: Lowering, records: Records, path: str) -> None:
        self._lowering = lowering
        self._libraries = lowering.libraries
        self._records = records
        self._path = path

    def guards(
        self, statements: list[Statement], around: tuple[tuple[Block, Branch], ...] = ()
    ) -> Iterator[Guard]:
        for statement in statements:
            if isinstance(statement, Block):
                for branch in statement.branches:
                    inner = (*around, (statement, branch)) if statement.name == "if" else around
                    yield from self.guards(branch.body, inner)
                continue
            with suppress(LimitError):
                if statement.name == "find_package":
                    yield from self._required(statement)
                elif is_fatal(statement):
                    yield from self._refused(statement, around)

    def _calls(self, command: Command) -> list[Call]:
        place = self._path, command.start
        return [call for call in self._records.calls if call.origin[:2] == place]

    def _required(self, command: Command) -> Iterator[Guard]:
        for call in self._calls(command)[:1]:
            name, number = [*(item.text for item in call.arguments), "", ""][:2]
            version = parse_version(number.partition("...")[0])
            for library in self._libraries if version else ():
                if version and name.lower() in map(str.lower, library.pack.cmake.packages):
                    reach = self._lowering.formula(call.reach)
                    yield Guard(library, padded(version), self._provisos(reach), command)

    def _refused(
        self, command: Command, around: tuple[tuple[Block, Branch], ...]
    ) -> Iterator[Guard]:
        lowering = self._lowering
        for block, branch in reversed(around):
            heads = [
                other.head for other in block.branches if other.head.start <= branch.head.start
            ]
            visits = (self._records.visits.get((self._path, head.start), ()) for head in heads)
            leaves = (leaf for runs in visits for visit in runs for leaf in visit.leaves)
            libraries = dict.fromkeys(
                found for leaf in leaves for found in lowering.libraries_in(leaf)
            )
            for library in libraries:
                stops = lowering.formula(or_(*(call.reach for call in self._calls(command))))
                rejected = lowering.space.forall(stops, lambda variable: variable.kind == "build")
                if floor := first_admitted(library, self._libraries, rejected):
                    yield Guard(library, floor, self._provisos(stops), command, block, branch)
            if libraries:
                return

    def _provisos(self, formula: Formula) -> list[Atom]:
        """The tests that it depends on, less those that only turn a library on."""
        tests = map(self._lowering.atoms.get, self._lowering.space.variables(formula))
        return [test for test in tests if test and not is_switch(self._lowering, test)]
