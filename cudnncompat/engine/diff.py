"""`Rewrite`: the edits made to one file so far, and their unified diff."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from cudnncompat import edit
from cudnncompat.source import Source

_CONTEXT = 3
# A run of lines that differs: where it starts and stops in the old file, then in the new.
_Change = tuple[int, int, int, int]


class Rewrite:
    """One file's edits. Each line is followed through them, so the diff takes linear time."""

    def __init__(self, original: Source) -> None:
        self.original = original
        self.data = original.data
        self.fixed = 0
        self._history: list[Sequence[edit.Splice]] = []

    @property
    def growing_passes(self) -> int:
        """How many passes did not shorten the file. Only those can go on for ever."""
        growths = (sum(len(text) - (end - start) for start, end, text in s) for s in self._history)
        return sum(growth >= 0 for growth in growths)

    @property
    def raw(self) -> bytes:
        return self.original.encode(self.data)

    def apply(self, splices: Sequence[edit.Splice], fixed: int) -> None:
        self._history.append(splices)
        self.data = edit.apply(self.data, splices)
        self.fixed += fixed

    def replace(self, data: bytes) -> None:
        """Take new content, as edits of the lines that differ."""
        old, new = _lines(self.data), _lines(data)
        starts = [0, *accumulate(map(len, old))]
        splices = [
            edit.Splice(starts[i], starts[i_end], b"".join(new[j:j_end]))
            for tag, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes()
            if tag != "equal"
        ]
        self.apply(splices, 0)

    def _moved(self, offsets: list[int | None]) -> list[int | None]:
        """Where each byte of the original is now, or None if a splice took it."""
        for splices in self._history:
            starts = [splice.start for splice in splices]
            shifts = [0, *accumulate(len(text) - (end - start) for start, end, text in splices)]
            for index, offset in enumerate(offsets):
                if offset is not None:
                    at = bisect_right(starts, offset)
                    taken = at and offset < splices[at - 1].end
                    offsets[index] = None if taken else offset + shifts[at]
        return offsets

    def changes(self) -> list[_Change]:
        """In lines as git counts them: only a line feed ends one."""
        old, new = _lines(self.original.raw), _lines(self.raw)
        old_ends, new_ends = (
            [end - 1 for end in accumulate(map(len, _lines(data)))]
            for data in (self.original.data, self.data)
        )
        new_line = {end: index for index, end in enumerate(new_ends)}
        changes = []
        i = j = 0
        for index, end in enumerate(self._moved(list(old_ends))):
            match = -1 if end is None else new_line.get(end, -1)
            if match >= j and index < len(old) and old[index : index + 1] == new[match : match + 1]:
                # Lines that were added before a line's end leave that line as it was.
                while i < index and j < match and old[i] == new[j]:
                    i, j = i + 1, j + 1
                if (i, j) != (index, match):
                    changes.append((i, index, j, match))
                i, j = index + 1, match + 1
        if old[i:] != new[j:]:
            changes.append((i, len(old), j, len(new)))
        return changes

    def diff(self, name: str) -> bytes:
        """A unified diff that `git apply` takes in the folder that `name` is relative to."""
        old, new = _lines(self.original.raw), _lines(self.raw)
        hunks: list[list[_Change]] = []
        for change in self.changes():
            if not hunks or change[0] - hunks[-1][-1][1] > 2 * _CONTEXT:
                hunks.append([])
            hunks[-1].append(change)
        out = [b"--- %s\n+++ %s\n" % (_quoted("a/" + name), _quoted("b/" + name))] if hunks else []
        for hunk in hunks:
            before = min(_CONTEXT, hunk[0][0])
            after = min(_CONTEXT, len(old) - hunk[-1][1])
            at = hunk[0][0] - before
            spans = _span(at, hunk[-1][1] + after), _span(hunk[0][2] - before, hunk[-1][3] + after)
            out.append(b"@@ -%s +%s @@\n" % spans)
            for i, i_end, j, j_end in hunk:
                out += _marked(b" ", old[at:i]) + _marked(b"-", old[i:i_end])
                out += _marked(b"+", new[j:j_end])
                at = i_end
            out += _marked(b" ", old[at : at + after])
        return b"".join(out)


def _lines(data: bytes) -> list[bytes]:
    *whole, last = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])


def _span(start: int, stop: int) -> bytes:
    return b"%d,%d" % (start + (stop > start), stop - start)


def _marked(mark: bytes, lines: list[bytes]) -> list[bytes]:
    unended = b"\n\\ No newline at end of file\n"
    return [mark + line + (b"" if line.endswith(b"\n") else unended) for line in lines]


def _quoted(name: str) -> bytes:
    raw = os.fsencode(name)
    odd = [byte < 32 or byte == 127 or byte in b'"\\' for byte in raw]
    if not any(odd):
        return raw + b"\t" if b" " in raw else raw
    escaped = (b"\\%03o" % b if is_odd else bytes([b]) for b, is_odd in zip(raw, odd, strict=True))
    return b'"%s"' % b"".join(escaped)
