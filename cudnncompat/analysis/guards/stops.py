"""The places in a C++ file that stop the build or the program, and the floor guards they make.

A floor guard is a version test that leads to such a place. It enforces the policy, so it stays.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.expression import parse
from cudnncompat.preprocessor.macros import Definition, arguments_of, expand
from cudnncompat.preprocessor.tokens import Words, is_name, texts
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.reach.file_model import FileModel
from cudnncompat.solver.arithmetic import constant
from cudnncompat.solver.library import Library

_ASSERTION = re.compile(r"(?i)\w*(?:static_assert|assert_static|compile_(?:time_)?assert)\w*")
_LONGEST = 2000
# `_Pragma("GCC error ...")`, and the array of negative size with which old C asserts.
_OTHER_ERRORS = re.compile(rb'_Pragma\s*\(\s*"GCC error|\b(?:char|int)\s+\w+\s*\[\s*-\s*1\s*\]')

# Whether something other than a branch enforces a library's floor.
IsSpare = Callable[[Library, Arm], bool]


class Stop(NamedTuple):
    """A place that stops the build where its `test` is false, or always if that is empty.

    The bytes from `start` to `end` hold its message.
    """

    kind: Literal["error", "assertion"]
    start: int
    end: int
    arm: Arm | None
    test: Words = ()


def build_stops(
    tree: Tree, versioned: frozenset[str], wrappers: Mapping[str, Definition] | None = None
) -> list[Stop]:
    """Return the errors and static assertions of a file.

    `versioned` has the version macros and helpers, and `wrappers` the macros that assert something
    about a version.
    """
    errors = [
        Stop("error", directive.body, directive.body_end, directive.arm)
        for directive in tree.directives
        if directive.name == "error"
        or (directive.name == "pragma" and directive.condition[:2] == ("GCC", "error"))
    ]
    for arm in _version_arms(tree, versioned):
        start, end = arm.directive.end, arm.closer.start
        if end - start <= _LONGEST and not arm.chains:
            found = _OTHER_ERRORS.finditer(tree.data, start, end)
            if any(tree.code[error.start()] == error[0][0] for error in found):
                errors.append(Stop("error", start, end, arm))
    return [*errors, *_assertions(tree, versioned, wrappers or {})]


@memoized
def guard_arms(file_model: FileModel, is_spare: IsSpare | None) -> set[Arm]:
    """Return the branches of a file's conditionals that are floor guards, or that lead to one.

    A guard under a further test counts if that test is about versions, or is all there is. One
    that may be only a feature's fallback counts unless it `is_spare`.
    """
    tree, versioned = file_model.tree, file_model.model.versioned
    found = list(_stopping_arms(tree, versioned))
    guards: set[Arm] = set()
    for arm in _version_arms(tree, versioned):
        # A stop beside other code may be only one feature's fallback.
        others = (other for other in arm.chain.arms if other is not arm)
        is_alone = all(_is_bare(tree, other) and not other.chains for other in others)
        verdict = arm not in found and _stops_at_run_time(file_model, arm, is_alone)
        if verdict and not (is_spare and isinstance(verdict, Library) and is_spare(verdict, arm)):
            (found.append if is_alone else guards.add)(arm)
    passed: set[Arm] = set()
    for outer in found:
        while outer and outer not in passed:
            passed.add(outer)
            about_versions = outer.chain.names - {"defined"} <= versioned
            passes_up = outer.parent and (about_versions or _is_bare(tree, outer.parent))
            outer = outer.parent if passes_up else None
    return guards | passed


@memoized
def _stopping_arms(tree: Tree, versioned: frozenset[str]) -> list[Arm | None]:
    return [stop.arm for stop in build_stops(tree, versioned)]


def _version_arms(tree: Tree, versioned: frozenset[str]) -> Iterator[Arm]:
    chains = (chain for chain in tree.chains if not versioned.isdisjoint(chain.names))
    return (arm for chain in chains for arm in chain.arms)


def _stops_at_run_time(file_model: FileModel, arm: Arm, is_alone: bool) -> Library | bool:
    """Whether a branch stops and has no code beside it, or else the library that it may guard."""
    start, end = arm.directive.end, arm.closer.start
    code = file_model.tree.code[start:end]
    # Beside other code, an error that is returned without a word is a feature's.
    if not code.strip() or (not is_alone and b"return" in code and b'"' not in code):
        return False
    from cudnncompat.analysis.guards.blocks import Stopping, stops

    model = file_model.model
    found = stops(model.project, file_model.tree, start, end, model.versioned)
    if not found or (is_alone and found is Stopping.YES):
        return bool(found)
    names, space = arm.chain.names - {"defined"}, file_model.space
    is_floor = names <= model.versioned and (not is_alone or "==" not in arm.directive.condition)
    for header in model.headers_in(names) if is_floor else ():
        library = header.library
        real = file_model.real(header, arm.chain.opener.start)
        taking = library.releases_in(space.and_(file_model.reach(arm), real))
        dropped = [old for old in library.pack.releases if old < library.support.versions.floor]
        if taking and taking[-1] in (dropped if is_alone else dropped[-1:]):
            return library
    return False


def _is_bare(tree: Tree, arm: Arm) -> bool:
    spans = tree.own_spans(arm)
    return not arm.directives and not any(tree.code[start:end].strip() for start, end in spans)


def _tokens(code: bytes) -> Words:
    """In `code`, each literal is a run of quotes."""
    return texts(re.sub(rb'"+', b'""', code))


def _assertions(
    tree: Tree, versioned: frozenset[str], wrappers: Mapping[str, Definition]
) -> Iterator[Stop]:
    """Those that test a version, that cannot pass, or that are all that their branch holds."""
    if not wrappers and b"ssert" not in tree.data and b"SSERT" not in tree.data:
        return
    code = tree.code
    names = "|".join(("ssert", "SSERT", *wrappers)).encode()
    for call in re.finditer(rb"(?:%s)\w*\s*(?=(\([^;]{0,%d}))" % (names, _LONGEST), code):
        start, end = call.start(), call.end(1)
        while start and (code[start - 1 : start].isalnum() or code[start - 1] == ord("_")):
            start -= 1
        name, arm = code[start : call.end()].decode().strip(), tree.arm_at(start)
        if name not in wrappers and not _ASSERTION.fullmatch(name):
            continue
        test = _asserted(code[start:end], wrappers)
        if not versioned.isdisjoint(test):
            yield Stop("assertion", start, end, arm, test)
        elif test and _cannot_pass(test):
            yield Stop("assertion", start, end, arm)
        elif test and arm and _holds_only(tree, arm, start, end):
            yield Stop("assertion", start, end, arm, test)


def _holds_only(tree: Tree, arm: Arm, start: int, end: int) -> bool:
    first, last = arm.directive.end, arm.closer.start
    code = tree.code
    return last - first <= _LONGEST and not (code[first:start] + code[end:last]).strip(b" \t\r\n;")


def _asserted(call: bytes, wrappers: Mapping[str, Definition]) -> Words:
    """The condition of an assertion."""
    tokens = _tokens(call)
    with suppress(SourceError):
        tokens = expand(tokens, wrappers.get)
    start = next((index for index, word in enumerate(tokens) if _ASSERTION.fullmatch(word)), None)
    return () if start is None else next(iter(arguments_of(tokens, start + 1)[0]), ())


def _cannot_pass(test: Words) -> bool:
    """Such as `false`, `!true`, `always_false<T>` and `sizeof(T) == 0`."""
    if any(re.search(r"(?i)false", word) for word in test):
        return True
    plain: list[str] = []
    index = 0
    while index < len(test):
        plain.append("1" if test[index] == '""' else test[index])
        is_size = test[index] in ("sizeof", "alignof")
        index = arguments_of(test, index + 1)[1] if is_size else index + 1
    if any(is_name(word) and word not in ("sizeof", "alignof", "true", "not") for word in plain):
        return False
    # A size is positive, and the numbers that it is compared with are the values worth trying.
    numbers = [int(word) for word in plain if word.isdecimal() and len(word) < 10]
    sizes = {1, *(number + step for number in numbers for step in (0, 1))} - {0}
    with suppress(SourceError):
        tries = ([str(size) if word.endswith("of") else word for word in plain] for size in sizes)
        return not any(constant(parse(tuple(tokens))) for tokens in tries)
    return False
