"""Takes an element out of a list that a build file spells out, in any of their languages.

A list is a run of elements with nothing but separators between them, or with each on a line that
is otherwise the same, such as `FLAGS += ...`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cudnncompat.edit import Splice

Span = tuple[int, int]


def without_comments(data: bytes) -> bytes:
    """Return the text with blanks in place of all that follows a `#` on each line."""
    return re.sub(rb"#[^\r\n]*", lambda found: b" " * len(found[0]), data)


class Lists:
    """The `elements` of one text, in order. `separators` are those beside blanks and quotes."""

    def __init__(self, data: bytes, elements: Sequence[Span], separators: bytes) -> None:
        self._data = data
        self._code = without_comments(data)
        self._separators = b" \t\r\n\"'" + separators
        self.runs = [[element] for element in elements[:1]]
        for one, other in pairwise(elements):
            if self._touch(one, other) or self._are_twins(one, other):
                self.runs[-1].append(other)
            else:
                self.runs.append([other])

    def run_at(self, offset: int) -> tuple[Span, list[Span]] | None:
        """Return the element at a byte, with its whole list."""
        return next(((e, run) for run in self.runs for e in run if e[0] <= offset < e[1]), None)

    def removals(self, element: Span, run: list[Span]) -> Iterator[Splice]:
        """Yield the ways to take out an element that keep the quotes paired, the neatest first."""
        at = run.index(element)
        before, after = run[max(at - 1, 0) : at], run[at + 1 : at + 2]
        pairs = [*((element, other) for other in after), *((other, element) for other in before)]
        cuts = [self._lines(element) for pair in pairs if self._are_twins(*pair)]
        for one, other in (pair for pair in pairs if self._touch(*pair)):
            cut = (one[0], other[0]) if one == element else (one[1], other[1])
            cuts += [cut] * (b"#" not in self._data[slice(*cut)])
        for start, end in cuts:
            if not any(self._code.count(quote, start, end) % 2 for quote in (b'"', b"'")):
                yield Splice(start, end)

    def _touch(self, one: Span, other: Span) -> bool:
        gap = self._code[one[1] : other[0]].replace(b"\\\r", b" ").replace(b"\\\n", b" ")
        return bool(gap.strip(b"\"'")) and not gap.strip(self._separators)

    def _are_twins(self, one: Span, other: Span) -> bool:
        (_, end), (start, _) = self._lines(one), self._lines(other)
        is_next = end <= start and not self._code[end:start].strip()
        return is_next and self._frame(one) == self._frame(other)

    def _frame(self, element: Span) -> tuple[bytes, bytes]:
        start, end = self._lines(element)
        return self._code[start : element[0]], self._code[element[1] : end].strip()

    def _lines(self, element: Span) -> Span:
        end = self._code.find(b"\n", element[1]) + 1 or len(self._code)
        return self._code.rfind(b"\n", 0, element[0]) + 1, end
