"""Turns safe fixes into suggestions, each of which is right when it is applied alone.

So a suggestion runs from a fix's first edit to its last, and fixes that share lines become one.
The text comes from the diff: posting for a fork needs no checkout.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from cudnncompat import edit
from cudnncompat.commands.review.hunks import Hunk
from cudnncompat.commands.review.vetting import only_prunes
from cudnncompat.finding import Fix

_BOM = "\ufeff"
# What GitHub could not decode, and what Markdown would change even inside a fence.
_UNFIT = r"[\ufffd\0\ud800-\udfff]|\r(?!\n)"

_BLANK_LINE = re.compile(rb"[ \t]*\r?\n")
_CALL = re.compile(rb"(?s)(?>\s|\\|/\*.*?\*/|//[^\n]*)*\(")


class Suggestion(NamedTuple):
    """A one-click change: `text`, in whole lines, replaces the lines from `first` to `last`."""

    first: int
    last: int
    text: str
    fixes: tuple[Fix, ...]


def suggestions(hunk: Hunk, fixes: Iterable[Fix]) -> Iterator[Suggestion]:
    """The suggestions for those of `fixes` that lie wholly inside the hunk."""
    if re.search(_UNFIT, "".join(hunk.lines)):
        return
    text = _Text(hunk)
    patches = {fix: patch for fix in fixes if (patch := text.patch(fix))}
    patches = {fix: patch for fix, patch in patches.items() if text.lines_for(patch.splices)}
    groups: list[list[Fix]] = []
    reach = -1
    for fix in sorted(patches, key=lambda fix: patches[fix].splices):
        start, end = text.whole_lines(patches[fix].splices)
        if start > reach:
            groups.append([])
        groups[-1].append(fix)
        reach = max(reach, end)
    for group in groups:
        splices = text.together(patches[fix] for fix in group)
        if splices is None:
            # As in `fix`, those that collide wait for the next run.
            splices = edit.compatible(patches[fix] for fix in group)
            taken = set(splices)
            group = [fix for fix in group if taken.issuperset(patches[fix].splices)]
        if splices and (suggestion := text.suggestion(splices, tuple(group))):
            yield suggestion


class _Text:
    """A hunk as UTF-8, in which a fix's lines and columns become offsets."""

    def __init__(self, hunk: Hunk) -> None:
        self._hunk = hunk
        lines = [line.encode() for line in hunk.lines]
        self._data = b"".join(lines)
        self._starts = [0, *accumulate(map(len, lines))]

    def _offset(self, line: int, column: int) -> int | None:
        hunk = self._hunk
        if not hunk.has(line):
            return len(self._data) if column == 1 and hunk.has(line - 1) else None
        text = hunk.line(line).rstrip("\r\n")
        width = column - 1 + (line == 1 and text.startswith(_BOM))
        if width > len(text):
            return None
        return self._starts[line - hunk.first] + len(text[:width].encode())

    def patch(self, fix: Fix) -> edit.Patch | None:
        splices = []
        for change in fix.edits:
            start, end = self._offset(*change[:2]), self._offset(*change[2:4])
            if start is None or end is None or re.search(_UNFIT, change.text):
                return None
            splices.append(edit.Splice(start, end, change.text.encode()))
        return edit.Patch(fix.message, tuple(splices), True)

    def together(self, patches: Iterable[edit.Patch]) -> list[edit.Splice] | None:
        """All the splices, with removals that touch joined as two passes of `fix` would join them.

        None if they collide in any other way.
        """
        data = self._data
        joined: list[edit.Splice] = []
        for splice in sorted(splice for patch in patches for splice in patch.splices):
            if not joined or joined[-1].end < splice.start:
                joined.append(splice)
                continue
            start, end, text = joined.pop()
            # Between a macro's name and `(`, the last directive to go would start a call.
            if end > splice.start or text or splice.text or _CALL.match(data, splice.end):
                return None
            # Where two runs of blank lines meet, the longer one's worth stays.
            end = splice.end
            for _ in range(self._blanks_above(start) - self._blanks_above(end)):
                if blank := _BLANK_LINE.match(data, end):
                    end = blank.end()
            joined.append(edit.Splice(start, end))
        return joined

    def _blanks_above(self, offset: int) -> int:
        lines = self._hunk.lines
        above = range(bisect_right(self._starts, offset) - 2, -1, -1)
        return sum(1 for _ in takewhile(lambda index: not lines[index].strip(" \t\r\n"), above))

    def whole_lines(self, splices: Sequence[edit.Splice]) -> tuple[int, int]:
        """The least run of whole lines that holds the splices, and is whole lines after them."""
        starts = self._starts
        first = min(bisect_right(starts, splices[0].start), len(starts) - 1) - 1
        stop = max(first + 1, bisect_left(starts, splices[-1].end))
        if self._edited(starts[first], starts[stop], splices)[-1:] not in (b"", b"\n"):
            stop = min(stop + 1, len(starts) - 1)
        return starts[first], starts[stop]

    def lines_for(self, splices: Sequence[edit.Splice]) -> tuple[int, int] | None:
        """The first and last line to replace, or None: GitHub applies nothing across a deletion."""
        hunk = self._hunk
        first, stop = (
            hunk.first + bisect_left(self._starts, at) for at in self.whole_lines(splices)
        )
        return None if hunk.spans_deletion(first, stop - 1) else (first, stop - 1)

    def _edited(self, start: int, end: int, splices: Sequence[edit.Splice]) -> bytes:
        moved = [
            splice._replace(start=splice.start - start, end=splice.end - start)
            for splice in splices
        ]
        return edit.apply(self._data[start:end], moved)

    def _logical_start(self, offset: int) -> int:
        """Return the start of the first line that a backslash joins to the one at `offset`."""
        index = bisect_left(self._starts, offset)
        while index and self._hunk.lines[index - 1].rstrip().endswith("\\"):
            index -= 1
        return self._starts[index]

    def suggestion(
        self, splices: Sequence[edit.Splice], fixes: tuple[Fix, ...]
    ) -> Suggestion | None:
        start, end = self.whole_lines(splices)
        old, new = self._data[start:end], self._edited(start, end, splices)
        # GitHub may read a block with only blank lines as a deletion. And a last line without its
        # ending would run into the line after the hunk.
        broken = old.endswith(b"\n") and new[-1:] not in (b"", b"\n")
        if broken or (new and not new.strip()) or new == old:
            return None
        lead = self._data[self._logical_start(start) : start]
        if not only_prunes(lead + old, lead + new):
            return None
        text = new.decode().replace("\r\n", "\n")
        lines = self.lines_for(splices)
        return Suggestion(*lines, text and text.removesuffix("\n") + "\n", fixes) if lines else None
