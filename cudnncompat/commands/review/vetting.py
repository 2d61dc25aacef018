"""Checks a suggestion before the bot offers it, since a fork can forge the fix behind it."""

from codecs import BOM_UTF8
from typing import NamedTuple

from cudnncompat.errors import SourceError
from cudnncompat.preprocessor.lexer import scan
from cudnncompat.preprocessor.tree import Directive
from cudnncompat.text import words_in

_OPENERS = ("if", "ifdef", "ifndef")
_CONDITIONALS = (*_OPENERS, "elif", "elifdef", "elifndef", "else", "endif")
# The words that a shortened conditional may gain.
_FILLERS = frozenset((*_CONDITIONALS, "defined", "0", "1"))


class _Outline(NamedTuple):
    """Some lines, as their conditional directives' names and the code around those."""

    conditionals: list[str]
    # For each gap before, between and after them, its lines without comments or indentation.
    code: list[list[bytes]]

    @property
    def depth(self) -> int:
        return sum(map(self.conditionals.count, _OPENERS)) - self.conditionals.count("endif")


def only_prunes(old: bytes, new: bytes) -> bool:
    """Whether `new` is `old` with branches of `#if` removed, or conditions shortened.

    It may add no word and no line of code, and must leave as many conditionals open.
    """
    old, new = old.removeprefix(BOM_UTF8), new.removeprefix(BOM_UTF8)
    try:
        before, after = _outline(old), _outline(new)
    except SourceError:
        return False
    if not before.conditionals or before.code[0]:
        return False
    if before.code[-1] and before.conditionals[-1] == "endif":
        return False
    available = (line for gap in before.code for line in gap)
    return (
        (before.code == after.code or before.conditionals != after.conditionals)
        and before.depth == after.depth
        and words_in(new) <= words_in(old) | _FILLERS
        and all(line in available for gap in after.code for line in gap)
    )


def _outline(data: bytes) -> _Outline:
    found = scan(data)
    bare = bytearray(data)
    for start, end in found.comments:
        bare[start:end] = b" " * (end - start)
    names, gaps, at = [], [], 0
    for line in found.lines:
        if (name := Directive(data, line, None).name) in _CONDITIONALS:
            names.append(name)
            gaps.append(bare[at : line.start])
            at = line.end
    gaps.append(bare[at:])
    lines = ([b"".join(line.split()) for line in gap.splitlines()] for gap in gaps)
    return _Outline(names, [list(filter(None, gap)) for gap in lines])
