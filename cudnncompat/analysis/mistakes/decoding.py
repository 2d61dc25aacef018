"""Version numbers that are taken apart on one scale, when the library has used two."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.mistakes.conditions import getters, has_own_scale, mentions
from cudnncompat.packs.pack import Macro, Pack
from cudnncompat.packs.policy import Support
from cudnncompat.packs.version_set import Version
from cudnncompat.reach.file_model import FileModel
from cudnncompat.solver.arithmetic import COMPARE
from cudnncompat.text import find_word

_DIVISION = re.compile(
    rb"(?:\(\))?\)?\s*([/%])\s*(\d{4,9})[uUlL]*\b\)*\s*(?:([<>]=?|[=!]=)\s*(\d{1,9})\b)?"
)
_ASSIGNED = re.compile(rb"(\w+)\s*=\s*(?:\(\w+\)\s*|static_cast<\w+>\(|\w+::)*$")


class Misreading(NamedTuple):
    """A division of `macro`'s value by `divisor`, which is the wrong weight for `releases`."""

    span: tuple[int, int]
    pack: Pack
    macro: Macro
    divisor: int
    releases: list[Version]


def misread(
    support: Support, macro: Macro, divisor: int, test: tuple[str, int] | None = None
) -> list[Version]:
    """The supported releases for which a division does not split off the major version.

    With a `test` of the quotient, only those for which that has another result. Without a policy,
    releases older than the divisor's scale do not count.
    """
    fitting = [encoding.start for encoding in macro.encodings if encoding.scale[0] == divisor]
    wrong = [
        release
        for release in support.pack.releases
        if fitting
        and (support.stated or release > fitting[0])
        and support.versions.has((*release[:2], 99 * (support.pack.parts > 2)))
        if (encoding := macro.encoding(release)) and encoding.scale[0] != divisor
    ]
    if not test:
        return wrong
    compare, number = COMPARE[test[0]], test[1]
    return [r for r in wrong if compare(macro.value(r) // divisor, number) != compare(r[0], number)]


def knows_both_scales(code: bytes, macro: Macro) -> bool:
    """Whether some code has each weight of the major version, or the number where it changes."""
    weights = {encoding.scale[0] for encoding in macro.encodings}
    edges = {encoding.start[0] * weight for encoding in macro.encodings[1:] for weight in weights}
    numbers = {int(number) for number in re.findall(rb"\b(\d{4,9})[uUlL]*\b", code)}
    return weights <= numbers or bool(numbers & (edges | {macro.value(macro.encodings[-1].start)}))


def misreadings(file_model: FileModel) -> Iterator[Misreading]:
    """In C++: of a macro, a getter's call, or a variable that one was stored in."""
    model, tree = file_model.model, file_model.tree
    code = tree.without_text
    for start, name in mentions(model, code):
        scale = getters(model).get(name, name)
        header = model.header_of.get(scale)
        if not header or len((macro := header.macros[scale]).encodings) < 2 or macro.parameters:
            continue
        # A function, roughly: the text between two closing braces at the start of a line.
        function = code.rfind(b"\n}", 0, start) + 1, code.find(b"\n}", start) % (len(code) + 1)
        for first, last in _uses(code, start, start + len(name), function[1]):
            if not (match := _DIVISION.match(code, last)):
                continue
            test = (match[3].decode(), int(match[4])) if match[3] and match[1] == b"/" else None
            library, divisor = header.library, int(match[2])
            builds = file_model.reach(tree.arm_at(first))
            real = model.space.and_(builds, file_model.real(header, first))
            reached = library.releases_in(real or builds)
            releases = [r for r in misread(library.support, macro, divisor, test) if r in reached]
            is_wrong = releases and not knows_both_scales(code[slice(*function)], macro)
            if is_wrong and (scale == name or not has_own_scale(model, name)):
                yield Misreading((first, match.end(2)), library.pack, macro, divisor, releases)
                break


def _uses(code: bytes, start: int, end: int, limit: int) -> Iterator[tuple[int, int]]:
    """A version's own place, and those of the variable that receives it."""
    yield start, end
    is_whole = re.compile(rb"(?:\(\))?\)?\s*[;,]").match(code, end)
    assigned = _ASSIGNED.search(code[max(start - 100, 0) : start]) if is_whole else None
    if variable := assigned or re.compile(rb"\(\s*&\s*(\w+)\s*\)").match(code, end):
        yield from ((at, at + len(variable[1])) for at in find_word(code, variable[1], end, limit))
