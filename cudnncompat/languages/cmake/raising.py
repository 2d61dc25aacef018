"""Edits that raise or remove a guard in CMake."""

import re
from collections.abc import Iterator

from cudnncompat.build.cmake.expression import parse_condition
from cudnncompat.build.cmake.syntax import Argument, Command, Statement, commands, parse
from cudnncompat.build.conditions import atoms
from cudnncompat.build.model import build_of
from cudnncompat.build.published import records_for_edits
from cudnncompat.build.records import Visit
from cudnncompat.edit import Splice
from cudnncompat.languages.cmake.decisions import decided_branches
from cudnncompat.languages.cmake.edits import is_editable, settle, text_of
from cudnncompat.languages.cmake.guards import Guard
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.packs.version_set import Version, padded, parse_version, spell
from cudnncompat.project.paths import is_cmake
from cudnncompat.project.project import Project

# `<= 10.2` becomes `< 12`.
_INCLUSIVE = {"LESS_EQUAL": "LESS", "GREATER": "GREATER_EQUAL"}


def deciding_head(guard: Guard) -> Command:
    """The `find_package`, or the last test on the way to the message."""
    if not (guard.block and guard.branch):
        return guard.command
    heads = [branch.head for branch in guard.block.branches if branch.head.name != "else"]
    return [head for head in heads if head.start <= guard.branch.head.start][-1]


def may_name_last_refused(head: Command) -> bool:
    """Whether a test is like `> 11.0`, whose message would be false with the new floor in it."""
    return any(word.removeprefix("VERSION_") in _INCLUSIVE for word in head.words)


def removed(lowering: Lowering, project: Project, path: str, guard: Guard) -> tuple[Splice, ...]:
    """Empty unless it is proven that no supported build gets to the message."""
    head, source = deciding_head(guard), project.source(path)
    records, text = records_for_edits(project, path), text_of(source, head)
    blocks: list[Statement] = [guard.block] if guard.block else []
    passes = bool(guard.branch and guard.branch.head is not head)
    for found in decided_branches(lowering, records, path, blocks, b"CMAKE_MATCH" in source.data):
        if found.head is head and found.decision.value is passes and is_editable(text, found.block):
            return tuple(settle(text, found.block, found.position, passes))
    return ()


def raised(lowering: Lowering, project: Project, path: str, guard: Guard) -> tuple[Splice, ...]:
    """Empty unless the old floor stands in one place, and a new number there is all it takes."""
    head, source, library = deciding_head(guard), project.source(path), guard.library
    floor = library.support.versions.floor
    if not (guard.block and guard.branch):
        is_exact = "EXACT" in head.words or len(head.arguments) < 2
        return () if is_exact else tuple(_number(source.data, head.arguments[1], guard, floor))
    visits = build_of(project).records_of(path).visits[path, head.start]
    splices = _new_test(lowering, visits, source.data, guard)
    reach = library.space.any(lowering.formula(visit.reach) for visit in visits)
    if guard.branch.head is not head and not library.space.and_(reach, library.supported):
        # The branch before the `else` was for dropped versions alone, so it goes instead.
        text, position = text_of(source, head), len(guard.block.branches) - 2
        is_plain = splices and position and is_editable(text, guard.block)
        splices = settle(text, guard.block, position, False) if is_plain else []
    return () if _may_hold_another_number(lowering, project, head, splices) else tuple(splices)


def _may_hold_another_number(
    lowering: Lowering, project: Project, head: Command, splices: list[Splice]
) -> bool:
    """Whether the project gives the tested variable a stand-in, or keeps to an older scale."""
    names = re.findall(rb"\w+", " ".join(head.words).encode(errors="replace"))
    tested = b"|".join(filter(lowering.names.fullmatch, names)) or b"(?!)"
    pattern = rb'(?i:set)\s*\(\s*(?:%b)\s+"?[0-9.]*[1-9]' % tested
    if any(s.text.isdigit() and len(s.text) > max(s.end - s.start, 4) for s in splices):
        pattern += rb"|\*\s*1000\b|\b1000\s*\*"
    return any(re.search(pattern, project.data(p)) for p in project.build_files if is_cmake(p))


def _new_test(lowering: Lowering, visits: list[Visit], data: bytes, guard: Guard) -> list[Splice]:
    head, floor = deciding_head(guard), guard.library.support.versions.floor
    found = []
    for visit in visits[:1]:
        for leaf, condition in zip(
            parse_condition(head.arguments).leaves(), visit.leaves, strict=True
        ):
            tests = [test for test in atoms(condition) if lowering.meaning(test)]
            meanings = [m for m in map(lowering.meaning, tests) if m]
            if len(leaf.arguments) == 3 and meanings and meanings[0][0] is guard.library:
                is_own = any("#" in test.left and "?" not in test.left for test in tests)
                found.append((leaf.arguments, meanings[0][1].part, is_own))
    if len(found) != 1 or found[0][1] not in (None, 0):
        return []
    (_, operator, number), part, is_own = found[0]
    prefix, op = re.split("(?=LESS|GREATER)|$", operator.text)[:2]
    # A variable that the project works out may hold no more numbers than it is compared with.
    old = parse_version(number.text) or (0,)
    if part == 0 or (is_own and old[0] < 1000):
        floor = padded(floor[: 1 if part == 0 else len(old)])
    splices = list(_number(data, number, guard, floor)) if op and floor > guard.floor else []
    if splices:
        # Without VERSION_, CMake would take 12.10 for less than 12.2.
        new = ("VERSION_" if b"." in splices[0].text else prefix) + _INCLUSIVE.get(op, op)
        splices += [Splice(operator.start, operator.end, new.encode())] * (new != operator.text)
    return splices


def _number(data: bytes, argument: Argument, guard: Guard, floor: Version) -> Iterator[Splice]:
    """The new number, in the old one's form. That may be in a variable named as a minimum."""
    if named := re.fullmatch(r"(?i)(?:\$\{)?(\w*(?:min|required|least)\w*)\}?", argument.text):
        sets = [c for c in commands(parse(data)) if c.name == "set" and c.words[:1] == [named[1]]]
        # One that is not named after the library may be the minimum of something else too.
        if (
            len(sets) == 1
            and len(sets[0].words) == 2
            and guard.library.pack.name in named[1].lower()
        ):
            argument = sets[0].arguments[1]
    if not (old := parse_version(argument.text)):
        return
    text = spell(floor, min(len(old), 3))
    if old[0] >= 1000:
        macros = (macro for macro in guard.library.pack.macros.values() if macro.part is None)
        fitting = [macro for macro in macros if 0 <= macro.value(guard.floor) - old[0] <= 1]
        text = str(fitting[0].value(floor)) if fitting else ""
    if text:
        start = data.index(argument.text.encode(), argument.start)
        yield Splice(start, start + len(argument.text), text.encode())
