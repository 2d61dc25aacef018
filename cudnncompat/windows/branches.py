"""Which Windows and Linux builds may take an `#if` branch.

The macros of platforms and compilers are given their values in each build, and the solver does the
arithmetic. Any other macro may have any value, so all that is kept of a test on one is the test
itself: two places under opposite tests are never compiled together.
"""

import re
from collections.abc import Callable
from functools import cache, cached_property, reduce
from itertools import product
from math import prod
from operator import and_, or_
from typing import NamedTuple

from cudnncompat.cpp.builds import ReachingBuilds, tests_of
from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.expression import Node, parse
from cudnncompat.preprocessor.tokens import Words, words
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.project.config import Settings
from cudnncompat.project.outline import CONDITION
from cudnncompat.project.paths import is_unit
from cudnncompat.project.project import Project
from cudnncompat.solver.arithmetic import constant
from cudnncompat.windows.compilers import Compilers, table

# Each value that an expression may have, with the builds where it may; None is any value.
Values = dict[int | None, int]

_STANDARDS = (201103, 201402, 201703, 202002)
# How many macros deep a project's own name for a platform is followed.
_DEPTH = 2
_MOST_VALUES = 1000


class _Macro(NamedTuple):
    """The builds where it may be defined and may be undefined, and what it comes to in `#if`."""

    defined: int
    undefined: int
    values: Values


class BranchBuilds:
    """Decides the branches of one project.

    With `by_default`, a switch that neither the project nor the compiler defines is taken to be
    off, unless it is about CUDA.
    """

    def __init__(
        self,
        project: Project,
        settings: Settings,
        compilers: Compilers,
        by_default: bool = False,
        depth: int = _DEPTH,
    ) -> None:
        self._project = project
        self._settings = settings
        self._compilers = compilers
        self._by_default = by_default
        self._depth = depth
        self._every = compilers.every
        self._anything = _Macro(self._every, self._every, {None: self._every})
        self._not_windows = _Macro(
            compilers.linux, self._every, {None: compilers.linux, 0: self._every}
        )
        self.preferred = compilers.supported
        self.always = ReachingBuilds(self._every)
        self._given = self._platform_macros(compilers)
        for name, text in settings.defines.items():
            if text is None:
                self._given[name] = _Macro(0, self._every, {0: self._every})
            else:
                value = int(text) if re.fullmatch(r"0|[1-9][0-9]{0,17}", text) else None
                self._given[name] = _Macro(self._every, 0, {value: self._every})

    def _platform_macros(self, compilers: Compilers) -> dict[str, _Macro]:
        every, windows, linux = compilers.every, compilers.windows, compilers.linux

        def only(builds: int, values: Values) -> _Macro:
            return _Macro(builds, every ^ builds, {**values, 0: every ^ builds})

        groups = {
            "windows": only(windows, {1: windows}),
            "linux": only(linux, {None: linux}),
            "not-windows": self._not_windows,
            "options": self._anything,
            "cuda": only(compilers.cuda, {1: compilers.cuda}),
            "device": only(compilers.device, {None: compilers.device}),
            "features": _Macro(every, linux, {None: linux, _STANDARDS[1]: windows}),
        }
        listed = table("kinds")["macros"]
        macros = {name: groups[group] for group in groups for name in listed[group]}
        versions = {
            release[0] * 100 + release[1]: compilers.of(release) for release in compilers.releases
        }
        macros["_MSC_VER"] = only(windows, dict(versions.items()))
        full = {n * 100000 + build: b for n, b in versions.items() for build in (0, 99999)}
        macros["_MSC_FULL_VER"] = only(windows, dict(full.items()))
        modern = compilers.between("19.0")
        macros["_MSVC_LANG"] = only(modern, dict.fromkeys(_STANDARDS[1:], modern))
        # MSVC says 199711 unless it is given /Zc:__cplusplus.
        macros["__cplusplus"] = _Macro(every, 0, dict.fromkeys((199711, *_STANDARDS), every))
        openmp = {200203: windows, None: linux, 0: every}
        return {**macros, "_OPENMP": _Macro(every, every, openmp)}

    @memoized
    def of(self, path: str, tree: Tree, arm: Arm | None) -> ReachingBuilds:
        """The builds that take a branch, of those that read its file."""
        if arm is None or (not arm.parent and arm is tree.include_guard):
            return self.always
        return self._offered(path, tree, arm) & self._outcome(path, tree, arm)[0]

    def missing(self, path: str, tree: Tree, arm: Arm) -> int:
        """The builds that may get to a branch's chain, and not take that branch."""
        if _is_guard(arm):
            return 0
        earlier = (self._outcome(path, tree, other)[0] for other in arm.chain.arms[: arm.index])
        return reduce(
            or_, (reach.builds for reach in earlier), self._outcome(path, tree, arm)[1].builds
        )

    @memoized
    def _offered(self, path: str, tree: Tree, arm: Arm) -> ReachingBuilds:
        if not arm.previous:
            return self.of(path, tree, arm.parent)
        return self._offered(path, tree, arm.previous) & self._outcome(path, tree, arm.previous)[1]

    def _outcome(self, path: str, tree: Tree, arm: Arm) -> tuple[ReachingBuilds, ReachingBuilds]:
        """Where a branch's own condition may hold, and where it may not."""
        directive = arm.directive
        own = [name for name in directive.names if name in tree.changes]
        # In `#ifndef X` before `#define X`, definitions elsewhere say nothing.
        unknown = frozenset(
            name
            for name in own
            if any(c.name == "define" and c.start > directive.start for c in tree.changes[name])
        )
        return self._evaluate(directive.condition, path if own else "", unknown)

    @memoized
    def _evaluate(
        self, condition: Words, path: str, unknown: frozenset[str]
    ) -> tuple[ReachingBuilds, ReachingBuilds]:
        def macro(name: str) -> _Macro:
            if name in self._given:
                return self._given[name]
            if not name:
                # A call, such as GCC_AT_LEAST(4, 5).
                is_off = self._by_default and not re.search(
                    table("kinds")["portable-helpers"], " ".join(condition)
                )
                return self._not_windows if is_off else self._anything
            return self._anything if name in unknown else self._macro(name, path)

        try:
            node = parse(condition)
        except SourceError:
            return self.always, self.always
        holds, fails = _truth(self._values(node, macro))
        return ReachingBuilds(holds, tests_of(node, True)), ReachingBuilds(
            fails, tests_of(node, False)
        )

    def _values(self, node: Node, macro: Callable[[str], _Macro]) -> Values:
        op, every = node.op, self._every
        if op in ("number", "unsigned"):
            return {node.value: every}
        if op == "name":
            return macro(node.text).values
        if op == "defined":
            return {1: macro(node.text).defined, 0: macro(node.text).undefined}
        if op == "unknown":
            return macro("").values
        operands = [self._values(arg, macro) for arg in node.args]
        if op == "()":
            return operands[0]
        if op == "!":
            return dict(zip((0, 1), _truth(operands[0]), strict=True))
        if op in ("&&", "||"):
            decisive = op == "||"
            some, all_ = 0, every
            for holds, fails in map(_truth, operands):
                some |= holds if decisive else fails
                all_ &= fails if decisive else holds
            return {int(decisive): some, int(not decisive): all_}
        if prod(map(len, operands)) > _MOST_VALUES:
            return {None: every}
        values: Values = {}
        for choice in product(*(operand.items() for operand in operands)):
            if builds := reduce(and_, (builds for _, builds in choice)):
                known = [Node("number", value=value) for value, _ in choice if value is not None]
                value = (
                    constant(node._replace(args=tuple(known)))
                    if len(known) == len(choice)
                    else None
                )
                values[value] = values.get(value, 0) | builds
        if op in ("==", "!=", "&") and (asks := _asks_for_windows(node)) is not None:
            windows, answer = self._compilers.windows, int(asks != (op == "!="))
            values = {value: builds & ~windows for value, builds in values.items()}
            values[answer] = values.get(answer, 0) | windows
        return values

    def _by_name(self, name: str, is_defined: bool) -> _Macro:
        """What a name suggests, as with `OS_LINUX`. `is_defined` says that the project sets it."""
        if _is_like("windows", name):
            windows = self._compilers.windows
            return _Macro(
                self._every, self._every ^ windows, {1: windows, None: self._compilers.linux}
            )
        if _is_like("maybe-windows", name):
            return self._anything
        if _is_like("not-windows", name) or (not is_defined and _is_like("gnu", name)):
            return self._not_windows
        return self._not_windows if self._by_default and not is_defined else self._anything

    @memoized
    def _macro(self, name: str, tester: str) -> _Macro:
        """A macro as the project defines it. A unit's definition is certain only in `tester`."""
        sites = self._project.macros.sites(name)
        paths = sorted({site.path for site in sites})
        guess = self._by_name(name, any(site.definition for site in sites))
        if not paths or not self._depth:
            return guess
        if not self._by_default and not all(self._tests_platform(path, name) for path in paths):
            return guess
        may = sure = undone = 0
        values: Values = {}
        for path in paths:
            tree = self._project.readable_tree(path)
            if not tree:
                return guess
            for change in tree.changes.get(name, ()):
                reach = self._inner.of(path, tree, change.arm)
                if change.name != "define":
                    undone |= reach.builds
                    continue
                may |= reach.builds
                around = list(change.arm.outwards()) if change.arm else []
                # Where `#ifndef X` fails, X is defined too, but with any value.
                others = [arm for arm in around if name not in arm.directive.names]
                missed = reduce(or_, (self._inner.missing(path, tree, arm) for arm in others), 0)
                if path == tester or not is_unit(path):
                    sure |= reach.builds & ~missed
                is_exact = self._by_default or (others == around and not reach.builds & missed)
                body = self._body(change.condition[1:]) if is_exact else {None: self._every}
                for value, builds in body.items():
                    values[value] = values.get(value, 0) | (builds & reach.builds)
        sure &= ~undone
        values[0] = values.get(0, 0) | (self._every ^ sure)
        unspecific = may == self._every and set(values.values()) <= {0, self._every}
        if (
            (undone and not may)
            or (unspecific and not self._by_default)
            or (not sure and may & ~guess.defined)
        ):
            return guess
        return _Macro(may, self._every ^ sure, values)

    @cached_property
    def _inner(self) -> "BranchBuilds":
        """For the branches around a definition. No answer may depend on what was asked first."""
        return BranchBuilds(
            self._project, self._settings, self._compilers, self._by_default, self._depth - 1
        )

    def _tests_platform(self, path: str, name: str) -> bool:
        before = self._project.outlines[path].rpartition(name)[0]
        return bool(re.search(table("kinds")["platform-tests"], "".join(CONDITION.findall(before))))

    def _body(self, tokens: Words) -> Values:
        try:
            node = parse(tokens or words("1"))
        except SourceError:
            return {None: self._every}
        return self._values(
            node, lambda name: self._given.get(name) or self._inner._macro(name, "")
        )


@cache
def _is_like(group: str, name: str) -> bool:
    patterns = table("kinds")["macro-names"]
    negated = group in ("windows", "not-windows") and re.search(patterns["negated"], name)
    return not negated and bool(re.search(patterns[group], name))


def _is_guard(arm: Arm) -> bool:
    """Whether a branch is an include guard, even that of one of several headers in one file."""
    test = [word for word in arm.directive.condition if word not in "()"]
    first = arm.directives[0] if arm.directives and len(arm.chain.arms) == 1 else None
    is_set = first and first.name == "define" and first.condition[1:] in ((), ("1",))
    return bool(first and is_set and test == ["!", "defined", first.subject])


def _asks_for_windows(test: Node) -> bool | None:
    """For a comparison with constants that name platforms, as in `OS == OS_LINUX`."""
    sides = [[node.text for node in side.walk() if node.op == "name"] for side in test.args]
    for constants, subject in (sides, sides[::-1]):
        is_plain = not any(
            _is_like(g, name) for g in ("windows", "not-windows") for name in subject
        )
        if constants and subject and is_plain:
            if any(_is_like("windows", name) for name in constants):
                return True
            if all(_is_like("not-windows", name) for name in constants):
                return False
    return None


def _truth(values: Values) -> tuple[int, int]:
    holds = fails = 0
    for value, builds in values.items():
        holds |= builds if value != 0 else 0
        fails |= 0 if value else builds
    return holds, fails
