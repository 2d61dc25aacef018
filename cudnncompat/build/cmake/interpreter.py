"""Follows CMake's control flow through every branch at once."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from cudnncompat.build.cmake import cuts
from cudnncompat.build.cmake.commands import perform
from cudnncompat.build.cmake.expansion import expand
from cudnncompat.build.cmake.expression import parse_condition
from cudnncompat.build.cmake.files import CMakeFiles
from cudnncompat.build.cmake.invocation import Invocation, give_away
from cudnncompat.build.cmake.routines import Routines, may_set, name_of, named_in, parameters
from cudnncompat.build.cmake.syntax import (
    Block,
    Branch,
    Command,
    Statement,
    commands,
    walk,
)
from cudnncompat.build.cmake.variables import Variables
from cudnncompat.build.conditions import (
    ALWAYS,
    ANYTHING,
    NEVER,
    Condition,
    and_,
    is_known,
    not_,
    or_,
)
from cudnncompat.build.records import BINARY_DIR, Directory, Records, Visit
from cudnncompat.build.values import (
    Item,
    Origin,
    Value,
    computed,
    initial,
    merged,
    scalar,
    under,
    unknown,
)
from cudnncompat.project.paths import file_name, is_cmake, parent
from cudnncompat.project.project import Project

MAX_STEPS = 60_000
# Past both of these, a function counts as one from outside the project.
_MAX_CALLS = 12
_CHEAP_STEPS = 1000
# Past this, a list counts as unknown.
_MAX_TURNS = 64
_MAX_DEPTH = 120
# The ends of the names of the variables that shape compilation: CMake's own, and its modules'.
_COMPILING = ("_FLAGS", "_STANDARD", "_ARCHITECTURES", "INCLUDE_CURRENT_DIR", "CURRENT_BINARY_DIR")
_COMPILING_IN_MODULES = ("_NVCC_FLAGS", "_ARCH_LIST")

# Where a `return`, `break` or `continue` skips what follows.
_Exits = dict[str, Condition]


def read(project: Project, paths: Sequence[str] = ()) -> Records:
    """Read some CMake files, or all but the Find modules, which stand for packages from outside."""
    own = (p for p in project.build_files if is_cmake(p) and not file_name(p).startswith("Find"))
    return Interpreter(project).run(paths or list(own))


class Interpreter:
    """Fills `records`. A file or function that nothing is seen to use is read by itself."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.records = Records()
        self._files = CMakeFiles(project)
        self._routines: Routines = {}
        self._calls: Counter[str] = Counter()
        self._callers: dict[str, dict[str, None]] = {}
        self._costs: Counter[str] = Counter()
        self._turns: Counter[int] = Counter()
        self._running: list[str] = []
        self._steps = self._steps_in_folders = self._depth = 0
        self._restart("")

    def run(self, paths: Sequence[str]) -> Records:
        lists = [path for path in paths if path.lower().endswith("/cmakelists.txt")]
        scripts = self._files.scripts()
        for path in [*sorted(lists, key=lambda path: path.count("/")), *paths]:
            if path not in self.records.files or file_name(path) in scripts:
                self._restart(path)
                with self._entering(path):
                    self._read(path)
        waiting = [
            (path, block.branches[0])
            for path in paths
            for block in walk(self._files.parsed(path))
            if isinstance(block, Block) and block.name in ("function", "macro")
        ]
        self.records.routines = [routine for _, routine in waiting]
        # One run with nothing known stands for the calls that were not followed.
        while unfollowed := [pair for pair in waiting if self._is_unfollowed(pair[1])]:
            waiting = [pair for pair in waiting if not self._is_unfollowed(pair[1])]
            for path, routine in unfollowed:
                for folder in list(self._callers.get(name_of(routine), [parent(path)]))[:3]:
                    self._restart(path)
                    self.directory = Directory(folder)
                    self._run(routine.body)
        return self.records

    def _is_unfollowed(self, routine: Branch) -> bool:
        return not self._calls[name_of(routine)] or name_of(routine) in self._callers

    def _restart(self, path: str) -> None:
        self.variables = Variables()
        self.path = path
        self.reach = ALWAYS
        self._top = parent(path)
        self._fatal: list[Condition] = []
        self._folder_scope = 1
        self.directory = Directory(parent(path))
        if path.lower().endswith("/cmakelists.txt"):
            self.variables.set("CMAKE_SOURCE_DIR", scalar(parent(path)))

    @contextmanager
    def _entering(self, path: str) -> Iterator[None]:
        outer = self.directory
        self.directory = Directory(parent(path), outer)
        self.records.directories.append(self.directory)
        outer_scope, self._folder_scope = self._folder_scope, len(self.variables.scopes)
        with self._scope():
            if path.lower().endswith("/cmakelists.txt"):
                self.variables.set("CMAKE_CURRENT_SOURCE_DIR", scalar(parent(path)))
                below = parent(path).removeprefix(self._top) * path.startswith(self._top)
                self.variables.set("CMAKE_CURRENT_BINARY_DIR", scalar(BINARY_DIR + below))
            yield
            for name in dict.fromkeys(name for scope in self.variables.scopes for name in scope):
                if name.endswith(_COMPILING if name[:6] == "CMAKE_" else _COMPILING_IN_MODULES):
                    value = self.variables.get(name)
                    self.directory.variables[name] = under(self.reach, value.items)
        self.directory, self._folder_scope = outer, outer_scope

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self.variables.scopes.append({})
        yield
        self.variables.scopes.pop()

    def _read(self, path: str) -> None:
        if path not in self._running:
            self.records.files[path].append(self.reach)
            outer, self.path = self.path, path
            folder = self.variables.get("CMAKE_CURRENT_LIST_DIR")
            self.variables.set("CMAKE_CURRENT_LIST_DIR", scalar(parent(path)))
            self._running.append(path)
            hidden, self.variables.parameters = self.variables.parameters, {}
            self._run(self._files.parsed(path))
            if error := self._files.errors.get(path):
                self.records.given_up[Origin(path, error.offset or 0, 0)] = error.cause
            self.variables.parameters = hidden
            self._running.pop()
            self.variables.set("CMAKE_CURRENT_LIST_DIR", folder)
            self.path = outer

    def _split(
        self, test: Condition, then: Callable[[], _Exits | None], otherwise: Callable[[], _Exits]
    ) -> _Exits:
        if test is ALWAYS or test is NEVER:
            return (then() if test is ALWAYS else otherwise()) or {}
        exits: _Exits = {}

        def side(condition: Condition, run: Callable[[], _Exits | None]) -> None:
            outer, self.reach = self.reach, and_(self.reach, condition)
            for kind, taken in (run() or {}).items():
                exits[kind] = or_(exits.get(kind, NEVER), and_(condition, taken))
            self.reach = outer

        self.variables.either(test, partial(side, test, then), partial(side, not_(test), otherwise))
        return exits

    def _run(self, statements: Sequence[Statement]) -> _Exits:
        exits: _Exits = {}
        self._depth += 1
        for at, statement in enumerate(statements):
            self._steps += 1
            if self._steps > MAX_STEPS or self._depth > _MAX_DEPTH:
                limit = f"{MAX_STEPS} steps" if self._steps > MAX_STEPS else f"{_MAX_DEPTH} levels"
                self._stop(f"the CMake files take more than {limit} to follow")
                break
            if exits := (
                self._block(statement) if isinstance(statement, Block) else self._command(statement)
            ):
                rest = partial(self._run, statements[at + 1 :])
                for kind, taken in self._split(not_(or_(*exits.values())), rest, dict).items():
                    exits[kind] = or_(exits.get(kind, NEVER), taken)
                break
        self._depth -= 1
        return exits

    def _block(self, block: Block) -> _Exits:
        branch = block.branches[0]
        if block.name == "if":
            return self._if(block.branches)
        if block.name in ("foreach", "while"):
            return self._loop(branch)
        if block.name == "block":
            if "SCOPE_FOR" in branch.head.words and "VARIABLES" not in branch.head.words:
                return self._run(branch.body)
            with self._scope():
                exits = self._run(branch.body)
            for name in branch.head.words:
                self.variables.set(name, computed(name))
            return exits
        known = self._routines.setdefault(name_of(branch), [])
        if self.reach is ALWAYS:
            known.clear()
        if not any(other is branch for _, other in known):
            known.append((self.path, branch))
        return {}

    def _if(self, branches: Sequence[Branch]) -> _Exits:
        if not branches:
            return {}
        head, body = branches[0]
        if head.name == "else":
            return self._run(body)
        if len(branches) > _MAX_DEPTH:
            self._stop(f"an if() has more than {_MAX_DEPTH} branches")
            return {}
        visit, expression = (
            Visit(self.reach, [], tuple(self._fatal)),
            parse_condition(head.arguments),
        )
        test = self.variables.holds(expression, self.path, visit.leaves)
        self.records.visits[self.path, head.start].append(visit)
        for leaf, holds in zip(expression.leaves(), visit.leaves, strict=True):
            if any(argument.text == "MATCHES" for argument in leaf.arguments):
                pattern = expand(leaf.arguments[-1], self.path, self.variables.referred).text
                subject = self.variables.operand(leaf.arguments[0], self.path)[0]
                is_plain = len(leaf.arguments) == 3 and head.words.count("MATCHES") == 1
                cuts.set_matches(self.variables, (pattern or "") * is_plain, subject, holds)
        return self._split(test, partial(self._run, body), partial(self._if, branches[1:]))

    def _loop(self, branch: Branch) -> _Exits:
        """A known list is unrolled. Any other turn starts from what earlier ones may have set."""
        words, values = branch.head.words, self._values(branch.head)
        name = (values[0].text or "") if values and branch.head.name == "foreach" else ""
        items = [item for value in values[1:] for item in value.items if item.text]
        if words[1:3] == ["IN", "LISTS"] and "ITEMS" not in words:
            lists = (self.variables.get(item.text) for item in items[2:])
            items = [item for value in lists for item in value.items if item.text]
        elif words[1:3] == ["IN", "ITEMS"]:
            items = items[2:]
        elif not name or words[1:2] in (["IN"], ["RANGE"]):
            for item in items if "ZIP_LISTS" in words else ():
                self.records.pin(self.variables.get(item.text).items)
            items = list(computed(name).items)
        self._turns[id(branch)] += len(items)
        if self._turns[id(branch)] > _MAX_TURNS:
            self._give_up(branch.head, f"a loop is followed for only {_MAX_TURNS} turns")
            give_away(self._invocation(branch.head, []), items)
            items = list(computed(name).items)
        if self.variables.is_set("CMAKE_MATCH_0") and not all(is_known(i.text) for i in items):
            # The loop's test, or a turn that is not followed, may match something else.
            cuts.forget_matches(self.variables)
        before, returned, broken = self.variables.get(name), NEVER, NEVER

        def turn(item: Item) -> _Exits:
            value = scalar(item.text, *item.origins)
            self.variables.set(
                name, value if is_known(item.text) or "/" in item.text else computed(name)
            )
            if not is_known(item.text):
                self._blur(branch.body)
            return self._run(branch.body)

        for item in items:
            taken = and_(item.condition, ALWAYS if is_known(item.text) else unknown())
            exits = self._split(and_(taken, not_(or_(returned, broken))), partial(turn, item), dict)
            returned = or_(returned, exits.get("return", NEVER))
            broken = or_(broken, exits.get("break", NEVER))
        self.variables.set(name, before)
        return {} if returned is NEVER else {"return": returned}

    def _blur(self, body: list[Statement], outside: bool = False) -> None:
        """Allow for runs of a body that are not followed."""
        for name in may_set(self._routines, body, outside, set()):
            old = self.variables.get(name)
            # A list keeps its items, and what the body adds to it is accounted for elsewhere.
            if old.is_scalar and self.variables.is_set(name):
                self.variables.set(name, merged(unknown(), old, computed(name)))

    def _give_up(self, command: Command, reason: str) -> None:
        self.records.given_up[Origin(self.path, command.start, command.end)] = reason

    def _stop(self, reason: str) -> None:
        if self.records.is_complete:
            self.records.unfinished = self.records.given_up[Origin(self.path, 0, 0)] = reason

    def _include_guard(self, command: Command) -> _Exits:
        """Return from a file where it has been read before, in the scope that the command names."""
        depth = {"GLOBAL": 0, "DIRECTORY": self._folder_scope}.get("".join(command.words))
        name = f"include guard of {self.path}"
        seen = or_(*(item.condition for item in self.variables.get(name).items if item.text == "1"))
        self.variables.set(name, scalar("1"), depth)
        return {} if seen is NEVER else {"return": seen}

    def _values(self, command: Command) -> list[Value]:
        return [
            expand(argument, self.path, self.variables.referred) for argument in command.arguments
        ]

    def _invocation(self, command: Command, values: list[Value]) -> Invocation:
        state = self.path, self.reach, self.variables, self.directory, self.records
        return Invocation(command, values, *state)

    def _command(self, command: Command) -> _Exits:
        if command.name in ("return", "break", "continue"):
            for name in command.words[1:]:
                self.variables.set_in_parent(name, self.variables.get(name))
            return {command.name: ALWAYS}
        if command.name == "include_guard":
            return self._include_guard(command)
        if command.name == "message":
            if not (level := "".join(command.words[:1])).endswith("_ERROR"):
                return {}
            if "message" not in self._routines and level in ("FATAL_ERROR", "SEND_ERROR"):
                self.directory.stops.append(self.reach)
                self._fatal += [self.reach] * (level == "FATAL_ERROR")
        values = self._values(command)
        self._steps += sum(len(value.items) for value in values) // 10
        if command.name in self._routines and command.name not in self._running:
            self._calls[command.name] += 1
            is_cheap = self._costs[command.name] < _CHEAP_STEPS and self._steps < MAX_STEPS // 3
            if is_cheap or self._calls[command.name] <= _MAX_CALLS:
                before = self._steps - self._steps_in_folders
                exits = self._call(self._routines[command.name], command, values)
                self._costs[command.name] += self._steps - self._steps_in_folders - before
                return exits
            self._give_up(command, f"{command.name}() is called too often to follow")
            self._skip_call(command.name)
        elif command.name in ("cmake_language", "variable_watch"):
            for name in named_in(self._routines, values):
                self._skip_call(name)
        perform(self._invocation(command, values), self.project)
        if command.name not in ("set", "list", "string") and self.variables.is_set("CMAKE_MATCH_0"):
            # A macro or module that is out of sight may use a regular expression too.
            cuts.forget_matches(self.variables)
        if values and command.name in ("add_subdirectory", "find_package", "include"):
            self._follow(command, values[0])
        return {}

    def _skip_call(self, name: str) -> None:
        """Allow for a call of a function or macro that is not followed."""
        self._callers.setdefault(name, {})[self.directory.folder] = None
        for _, routine in self._routines[name]:
            self._blur(routine.body, outside=routine.head.name == "function")

    def _follow(self, command: Command, named: Value) -> None:
        folder = self.directory.folder
        for item in named.items:
            if command.name == "add_subdirectory":
                for path in self._files.found(item.text + "/CMakeLists.txt", folder):
                    self._split(item.condition, partial(self._subdirectory, path), dict)
            elif command.name == "find_package":
                # The project's own module decides what the variables mean.
                for path in self._files.found(f"{ANYTHING}/Find{item.text}.cmake", folder):
                    for inner in commands(self._files.parsed(path)):
                        for name in inner.words if inner.name != "message" else ():
                            if "_VERSION" in name and name.isidentifier():
                                self.variables.forget(name)
            else:
                paths = self._files.included(
                    item.text, folder, self.variables.get("CMAKE_MODULE_PATH")
                )
                for path in paths:
                    chosen = and_(item.condition, ALWAYS if len(paths) == 1 else unknown())
                    self._split(chosen, partial(self._read, path), dict)

    def _subdirectory(self, path: str) -> None:
        outside = self._steps - self._steps_in_folders
        with self._entering(path):
            # One that can be configured alone cannot count on what its parent found.
            names = {command.name for command in commands(self._files.parsed(path))}
            if "project" in names:
                alone = unknown()
                for name in {name for scope in self.variables.scopes for name in scope}:
                    value = self.variables.get(name)
                    if "_VERSION" in name or any("@}" in item.text for item in value.items):
                        self.variables.set(name, merged(alone, initial(name), value))
            self._read(path)
        self._steps_in_folders = self._steps - outside

    def _call(
        self, routines: list[tuple[str, Branch]], command: Command, values: list[Value]
    ) -> _Exits:
        if len(routines) > 1:
            first, rest = (
                partial(self._call, part, command, values) for part in (routines[:1], routines[1:])
            )
            return self._split(unknown(), first, rest)
        path, (head, body) = routines[0]
        bound = parameters(head.words[1:], command, values)
        outer, self.path = self.path, path
        self._running.append(command.name)
        exits: _Exits = {}
        hidden = self.variables.parameters
        self.variables.parameters = bound if head.name == "macro" else {}
        if head.name == "macro":
            exits = self._run(body)
        else:
            with self._scope():
                for name, value in bound.items():
                    self.variables.set(name, value)
                self._run(body)
        self.variables.parameters = hidden
        self._running.pop()
        self.path = outer
        return exits
