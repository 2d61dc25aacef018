"""The text edits that follow from a `Decision`, and the line edits that both languages need."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import AND, GROUP, LEAF, NOT, OR, Decided, Decision, Test
from cudnncompat.edit import Splice
from cudnncompat.text import is_in_word

Span = tuple[int, int]
SIDE_EFFECT = "the rest of the condition may have a side effect, or give it its value"
SIMPLIFY = "simplify the condition"
_HEADING = 40
_NAMES_VERSION = re.compile(rb"\d\.\d|[A-Z]{2}\w* v?\d")
_PLAIN_TEST = re.compile(rb'[\w.${}]+ (?:[<>]=?|[=!]=|[A-Z_]+) [\w.${}"]+')


class Outcome(NamedTuple):
    """Decided tests with the one edit that removes them, or else with the `obstacle` to that.

    `gone` is the code that the edit discards. A `mistake` is a reason not to report at all.
    """

    decided: Sequence[Decided]
    title: str = ""
    splices: tuple[Splice, ...] = ()
    gone: Sequence[Span] = ()
    obstacle: str = ""
    mistake: str = ""


class Text:
    """A file, with where its comments are and how its language spells false and true."""

    def __init__(
        self,
        data: bytes,
        newline: bytes,
        comments: Sequence[Span],
        constants: tuple[bytes, bytes] = (b"false", b"true"),
    ) -> None:
        self.data = data
        self.newline = newline
        self.comments = comments
        self.constants = constants

    def line_start(self, at: int) -> int:
        start = self.data.rfind(b"\n", 0, at) + 1
        return max(start, self.data.rfind(b"\r", start, at) + 1)

    def line_end(self, at: int) -> int:
        """The offset just past the line ending."""
        found = re.compile(rb"\r\n?|\n").search(self.data, at)
        return found.end() if found else len(self.data)

    def indent(self, at: int) -> bytes:
        line = self.data[self.line_start(at) : self.line_end(at)]
        return line[: len(line) - len(line.lstrip(b" \t"))]

    def starts_line(self, at: int) -> bool:
        return not self.data[self.line_start(at) : at].strip()

    def is_one_line(self, start: int, end: int) -> bool:
        return self.line_start(end) <= start

    def comments_in(self, start: int, end: int) -> list[bytes]:
        return [self.data[a:b] for a, b in self.comments if start <= a < end]

    def _above(self, start: int, end: int) -> int | None:
        """Where the first comment in a span starts that has its line to itself."""
        return next((a for a, _ in self.comments if start <= a < end and self.starts_line(a)), None)

    def replace(self, start: int, end: int, text: bytes = b"", lost: Sequence[int] = ()) -> Splice:
        """Part of an expression. The words around it stay apart.

        Its comments stay too, except those that start at the offsets in `lost`.
        """
        data = self.data
        for comment in (data[a:b] for a, b in self.comments if start <= a < end and a not in lost):
            if comment.startswith(b"/*"):
                text += b" " + comment if text or data[start - 1] not in b"( \t" else comment + b" "
            else:
                gap = b"  " if text or data[start - 1] not in b" \t" else b""
                text += gap + comment + self.newline + self.indent(end)
        before, after = data[max(start - 1, 0) : start], data[end : end + 1]
        if is_in_word(before) and is_in_word(text[:1] or after):
            text = b" " + text
        return Splice(start, end, text + b" " * (is_in_word(text[-1:]) and is_in_word(after)))

    def remove_lines(self, start: int, end: int) -> Splice:
        """The lines of a span. Of two runs of blank lines that would meet, the longer stays."""
        data = self.data
        start, end = self.line_start(start), self.line_end(max(end - 1, start))
        above, below = [start], [end]
        while above[-1] and not data[(at := self._previous(above[-1])) : above[-1]].strip():
            above.append(at)
        while below[-1] < len(data) and not data[below[-1] : self.line_end(below[-1])].strip():
            below.append(self.line_end(below[-1]))
        previous = data[self._previous(above[-1]) : above[-1]].strip() if above[-1] else b""
        following = data[below[-1] : self.line_end(below[-1])].strip()
        if following[:1] in (b"", b"}"):
            return Splice(above[-1], end)
        if previous[-1:] in (b"", b"{", b":"):
            return Splice(start, below[-1])
        return Splice(start, below[min(len(above), len(below)) - 1])

    def _previous(self, line: int) -> int:
        return self.line_start(line - (2 if self.data[line - 2 : line] == b"\r\n" else 1))

    def choose(self, decision: Decision, whole: Span, kept: Span) -> Outcome:
        """Leave one arm of a conditional expression."""
        gone = [(a, b) for a, b in ((whole[0], kept[0]), (kept[1], whole[1])) if a < b]
        splices = tuple(self.replace(*span) for span in gone)
        return Outcome(decision.decided, "keep the value that is always chosen", splices, gone)

    def simplify(self, decision: Decision, is_loose: bool) -> Iterator[Outcome]:
        """Cuts a condition's decided operands. `is_loose` says that it needs no parentheses."""
        root = decision.root
        if decision.stuck:
            yield Outcome(decision.stuck, obstacle=SIDE_EFFECT)
        if not decision.decided:
            return
        constants = decision.constants if decision.value is None else [(root, decision.value)]
        splices = [
            self.replace(test.start, test.end, self.constants[value]) for test, value in constants
        ]
        splices += [self.replace(*link.cut) for link in decision.links]
        gone = [
            (operand.start, operand.end)
            for operand in (*decision.dropped, *(test for test, _ in constants))
        ]
        self._cut(root, decision.dropped, splices, None if is_loose else NOT)
        kept = [operand for operand in root.args if operand not in decision.dropped]
        if is_loose and decision.dropped and not constants and len(kept) == 1 < len(root.args):
            splices += self._unwrapped(kept[0], splices)
        yield Outcome(decision.decided, SIMPLIFY, joined(splices), gone)

    def _cut(
        self, test: Test, dropped: list[Test], splices: list[Splice], above: str | None
    ) -> None:
        """Adds the splices for one test. `above` is the operator that it is an operand of."""
        args = test.args
        kept = [index for index, operand in enumerate(args) if operand not in dropped]
        # An operand that is left alone takes the place of the whole test.
        is_alone = len(kept) == 1 and test.op != NOT
        for index in kept:
            self._cut(args[index], dropped, splices, above if is_alone else test.op)
        for before, after in zip([-1, *kept], [*kept, len(args)], strict=True):
            if after - before > 1:
                start, end = self._run(args, before, after)
                inside = (a for a, _ in self.comments if start <= a < end)
                lost = [at for at in inside if self._goes(at, args, kept)]
                if after < len(args) and args[after - 1].end < end < args[after].start:
                    following = args[after].start
                    splices += self._operator(end, following)
                    splices += self._hoisted(test, end, following) if before < 0 else ()
                splices.append(self.replace(start, end, lost=lost))
        if test.op == GROUP and self._is_needless(test, dropped, splices, above):
            splices += self._parentheses(test)

    def _operator(self, start: int, end: int) -> Iterator[Splice]:
        """Cut an operator that stands below the comment of its operand."""
        edges = [at for comment in self.comments if start <= comment[0] < end for at in comment]
        for first, last in zip(edges[1::2], [*edges[2::2], end], strict=True):
            if code := self.data[first:last].lstrip():
                yield Splice(last - len(code), last)

    def _hoisted(self, test: Test, start: int, end: int) -> list[Splice]:
        """Move the comment of a test's new first operand above the parentheses that open it.

        A comment there about the versions of the alternative that went makes way for it.
        """
        first = self.line_start(test.start) + len(self.indent(test.start))
        lines = self.comments_in(start, end)
        is_continued = self.data[max(first - 200, 0) : first].rstrip().endswith(b"\\")
        if first == test.start or self.data[first : test.start].strip(b"(!") or is_continued:
            return []
        text = b"".join(line + self.newline + self.indent(first) for line in lines)
        return [
            Splice(self._versions_above(first) if test.op == OR else first, first, text),
            Splice(start, end),
        ]

    def _headings(self, at: int) -> list[Span]:
        """The comments on lines of their own that stand directly above an offset, nearest first."""
        found: list[Span] = []
        for start, end in reversed(self.comments[: bisect_left(self.comments, (at,))]):
            if self.data[end : found[-1][0] if found else at].strip() or not self.starts_line(
                start
            ):
                break
            found.append((start, end))
        return found

    def _versions_above(self, at: int) -> int:
        """Where the comments directly above an operand start to speak of versions; else `at`."""
        found = below = at
        for start, end in self._headings(at):
            # A long line without a full stop runs on into the next.
            runs_on = found == below != at and end - start > _HEADING and self.data[end - 1] != 0x2E
            found = start if runs_on or _NAMES_VERSION.search(self.data, start, end) else found
            below = start
        return found

    def _goes(self, comment: int, args: tuple[Test, ...], kept: list[int]) -> bool:
        """Whether a comment in a cut is above a removed operand, or beside only such operands."""
        start, end = self.line_start(comment), self.line_end(comment)
        beside = {index for index, arg in enumerate(args) if arg.start < end and start < arg.end}
        return self.starts_line(comment) or (bool(beside) and beside.isdisjoint(kept))

    def _parentheses(self, group: Test) -> list[Splice]:
        start, end, inner = group.start, group.end, group.args[0]
        return [
            Splice(start, inner.start, b" " * is_in_word(self.data[start - 1 : start])),
            Splice(inner.end, end, b" " * is_in_word(self.data[end : end + 1])),
        ]

    def _unwrapped(self, last: Test, splices: list[Splice]) -> list[Splice]:
        """Without the parentheses of `a || b` or `a < b`, once it is all that is left."""
        if last.op != GROUP:
            return []
        inner = last.args[0]
        if inner.op not in (AND, OR) and not _PLAIN_TEST.fullmatch(
            self.data, inner.start, inner.end
        ):
            return []
        is_edited = any(last.start <= splice.start < last.end for splice in splices)
        is_plain = self.is_one_line(last.start, last.end) and not self.comments_in(*last[1:3])
        return self._parentheses(last) if is_plain and not is_edited else []

    def _run(self, args: tuple[Test, ...], before: int, after: int) -> Span:
        """Operands between two that stay, with an operator: the one that spares a line break."""
        first, last = args[before + 1], args[after - 1]
        if after == len(args):
            return args[before].end, last.end
        heading = self._above(last.end, args[after].start)
        has_own_lines = self.starts_line(first.start) and self.starts_line(args[after].start)
        if has_own_lines or (heading and (before < 0 or self.starts_line(first.start))):
            own = self._headings(first.start) if before >= 0 else []
            return own[-1][0] if own else first.start, heading or args[after].start
        if before >= 0 and not self.is_one_line(last.end, args[after].start):
            return args[before].end, last.end
        is_headed = before >= 0 and self.starts_line(first.start)
        return self._versions_above(first.start) if is_headed else first.start, args[after].start

    def _is_doubled(self, outer: Test, inner: Test, splices: list[Splice]) -> bool:
        """Whether only cuts stand between two pairs of parentheses, and the inner one stays."""
        gaps = (outer.start, inner.start), (inner.end, outer.end)
        is_removed = any(splice.start == inner.start < splice.end for splice in splices)
        return not is_removed and not any(self.comments_in(*gap) for gap in gaps)

    def _is_needless(
        self, group: Test, dropped: list[Test], splices: list[Splice], above: str | None
    ) -> bool:
        """Whether the cuts have taken away what a pair of parentheses was for."""
        inner = group.args[0]
        kept = [operand for operand in inner.args if operand not in dropped]
        if inner.op not in (AND, OR) or len(kept) == len(inner.args):
            return False
        if len(kept) == 1 and kept[0].op == GROUP and self._is_doubled(group, kept[0], splices):
            return True
        if self.comments_in(group.start, group.end):
            return False
        inside = sorted(splice for splice in splices if inner.start <= splice.start < inner.end)
        edges = [inner.start, *(at for splice in inside for at in splice[:2]), inner.end]
        pieces = list(zip(edges[::2], edges[1::2], strict=True))
        if not all(self.is_one_line(*span) for span in pieces):
            return False
        if above is None:
            return len(kept) == 1 or not self.is_one_line(group.start, group.end)
        if len(kept) > 1:
            return False
        if above == NOT:
            return kept[0].op == GROUP or self.data[kept[0].start : kept[0].end].isalnum()
        # The parser can take `(b) && c` for a cast, and so for one operand.
        hides_and = kept[0].op != GROUP and b"&&" in self.data[kept[0].start : kept[0].end]
        return kept[0].op in (LEAF, NOT, GROUP) and not hides_and


def joined(splices: Iterable[Splice]) -> tuple[Splice, ...]:
    """In order, with those that touch or overlap made into one."""
    found: list[Splice] = []
    for splice in sorted(splices):
        if found and found[-1].end >= splice.start:
            last = found.pop()
            splice = Splice(last.start, max(last.end, splice.end), last.text + splice.text)
        found.append(splice)
    return tuple(found)
