"""Maps where a library is called, and how each place can do without it.

It goes by names: a caller is a function or class that mentions the one which holds the call.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import NamedTuple

from cudnncompat.commands.report.blocks import FunctionOrClass, bodies, callee, is_tested, name_at
from cudnncompat.cpp.model import cpp_file
from cudnncompat.cpp.source_text import is_declared_at
from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import api_table
from cudnncompat.packs.pack import Pack, is_flag, matches, stem
from cudnncompat.packs.policy import Support
from cudnncompat.preprocessor.tokens import is_name, words
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.project.paths import display, is_unit
from cudnncompat.project.project import Project
from cudnncompat.survey.sources import FileLine, Survey, tests_around
from cudnncompat.text import find_word, words_in

# A name that more files mention is too common to tell a caller by.
_MOST_CALLERS = 12


class Switch(NamedTuple):
    """A `parameter` or an `environment` variable that turns a library off at run time."""

    name: str
    kind: str
    place: FileLine


class FileUse(NamedTuple):
    """A file's calls of a library. `fallback` is a branch that builds without its flags."""

    path: str
    calls: int
    flags: list[str]
    unguarded: int
    fallback: FileLine | None
    switches: list[Switch]


class _Guard(NamedTuple):
    flags: frozenset[str]
    fallback: FileLine | None


class _File:
    def __init__(self, path: str, tree: Tree, project: Project) -> None:
        self.path = path
        self.tree = tree
        self.cpp = cpp_file(project, path)
        self._project = project

    @cached_property
    def _bodies(self) -> list[tuple[int, int, int]]:
        return bodies(self.tree, self._project.macros)

    def holding(self, offsets: list[int]) -> list[FunctionOrClass]:
        return [
            FunctionOrClass(name_at(self.cpp, opening), start, end)
            for start, opening, end in self._bodies
            if any(start <= at < end for at in offsets)
        ]

    def mentions(self, names: set[str]) -> list[int]:
        return sorted(at for name in names for at in find_word(self.tree.code, name))


class Mapper:
    """Finds the calls of one library in a project."""

    def __init__(self, survey: Survey, pack: Pack) -> None:
        self._survey = survey
        self._project = survey.project
        self._pack = pack
        self._api = (
            *pack.install.symbols,
            *(name for family in pack.families for name in family.api),
        )
        self._patterns = tuple(glob for family in pack.families for glob in family.flags)
        stated = (survey.settings.libraries.get(pack.name) or Support(pack)).present_if
        flags = {flag.name for flag in survey.flags(pack)}
        flags.update(filter(is_name, set(words(" ".join(stated or ()))) - {"defined"}))
        self._flags = self._project.macros.built_on(flags)
        self._entry_guards: dict[str, _Guard | None] = {}

    def uses(self) -> Iterator[FileUse]:
        stems = [stem(glob).encode() for glob in self._api]
        found = {}
        for path in self._survey.files:
            is_candidate = any(start in self._project.data(path) for start in stems)
            if is_candidate and (file := self._file(path)) and (calls := self._calls(file)):
                found[file] = calls
        holders = {file: file.holding(calls) for file, calls in found.items()}
        mentioning = self._mentioning({block.name for held in holders.values() for block in held})
        for file, calls in found.items():
            names = {block.name for block in holders[file]} & mentioning.keys()
            others = sorted({path for name in names for path in mentioning[name]})
            yield self._use(file, calls, holders[file], names, others)

    @memoized
    def _file(self, path: str) -> _File | None:
        tree = self._project.readable_tree(path)
        return _File(path, tree, self._project) if tree else None

    def _calls(self, file: _File) -> list[int]:
        """Where a file calls the library. The declaration of a stub or a shim is no call."""
        text, code = file.tree.without_text, file.tree.code
        stems = tuple(map(stem, self._api))
        names = (name for name in words_in(text) if name.startswith(stems))
        return sorted(
            at
            for name in filter(self._is_function, names)
            for at in find_word(text, name)
            if text[at + len(name) : at + len(name) + 80].lstrip().startswith(b"(")
            and not is_declared_at(code if code[at] == text[at] else text, at, at + len(name))
        )

    def _is_function(self, name: str) -> bool:
        if self._pack.api_table:
            return api_table(self._pack).kinds.get(name) == "function"
        return matches(name, self._api)

    def _mentioning(self, names: set[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._survey.files if names else ():
            for name in names & self._project.words(path):
                found.setdefault(name, []).append(path)
        return {name: paths for name, paths in found.items() if len(paths) <= _MOST_CALLERS}

    def _use(
        self,
        file: _File,
        calls: list[int],
        holders: list[FunctionOrClass],
        names: set[str],
        others: list[str],
    ) -> FileUse:
        guards = [self._guard(file, at) or self._entry_guard(file.path) for at in calls]
        on_the_way = [guard for guard in guards if guard]
        flags = sorted({name for guard in on_the_way for name in guard.flags})
        switches = [*self._switches(file, holders)]
        for caller in filter(None, map(self._file, others)):
            # One more step within the caller's file, since a getter often stands between.
            direct = caller.holding(caller.mentions(names))
            offsets = caller.mentions(names | {block.name for block in direct if block.name})
            switches += self._switches(caller, caller.holding(offsets))
            on_the_way += filter(None, (self._guard(caller, at) for at in offsets))
        fallback = next((guard.fallback for guard in on_the_way if guard.fallback), None)
        first = {switch.name: switch for switch in reversed(switches)}
        path = display(file.path, self._survey.cwd)
        return FileUse(
            path, len(calls), flags, guards.count(None), fallback, sorted(first.values())
        )

    def _guard(self, file: _File, offset: int) -> _Guard | None:
        flags: set[str] = set()
        fallback = None
        for arm in tests_around(file.tree, file.tree.arm_at(offset)):
            arms = arm.chain.arms
            tried = {name for test in arms[: arm.index + 1] for name in test.directive.names}
            if found := {n for n in tried if n in self._flags or is_flag(n, self._patterns)}:
                flags |= found
                others = (other for other in arms if other is not arm)
                other = next((other for other in others if _has_code(file.tree, other)), None)
                if other and not fallback:
                    fallback = self._survey.line_at(file.path, other.directive.body)
        return _Guard(frozenset(flags), fallback) if flags else None

    def _entry_guard(self, path: str) -> _Guard | None:
        """What guards every way to include a header."""
        if path not in self._entry_guards:
            # A cycle of includes is no way in.
            self._entry_guards[path] = _Guard(frozenset(), None)
            graph = self._project.graph
            guards = []
            includers = () if is_unit(path) else graph.includers[path]
            for file in filter(None, map(self._file, includers)):
                for include in file.tree.includes:
                    spelling = include.subject[:-1]
                    if spelling and path in graph.resolve(file.path, spelling):
                        own = self._guard(file, include.start - 1)
                        guards.append(own or self._entry_guard(file.path))
                if None in guards:
                    break
            flags = frozenset(name for guard in guards if guard for name in guard.flags)
            self._entry_guards[path] = _Guard(flags, None) if flags and all(guards) else None
        return self._entry_guards[path]

    def _switches(self, file: _File, places: list[FunctionOrClass]) -> Iterator[Switch]:
        switches, tree = self._pack.switches, file.tree

        for _, start, end in places:
            # A name in capitals is a macro, which only a rebuild can change.
            names = (name for name in words_in(tree.code[start:end]) if not name.isupper())
            for name in sorted(name for name in names if _fits(name, switches.names)):
                for at in find_word(tree.code, name, start, end):
                    if (word := file.cpp.at(at)) and is_tested(word):
                        yield Switch(name, "parameter", self._survey.line_at(file.path, at))
        for start, end in tree.literals if places else ():
            name = tree.data[start:end].strip(b'"').decode("latin-1")
            if name.isidentifier() and _fits(name, switches.environment):
                literal = file.cpp.at(start)
                if literal and "env" in callee(literal).lower():
                    yield Switch(name, "environment", self._survey.line_at(file.path, start))


@cache
def _fits(name: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs)


def _has_code(tree: Tree, arm: Arm) -> bool:
    return bool(tree.code[arm.directive.end : arm.closer.start].strip())
