"""`History`: the fixes that the fix loop has applied, and where their edits have moved since."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cudnncompat import edit
from cudnncompat.edit import Patch, Splice
from cudnncompat.engine.choose import fixes_of
from cudnncompat.project.project import Project


class AppliedFix(NamedTuple):
    """One fix: the `number` of its pass, and its patch for each file."""

    number: int
    patches: Mapping[str, Patch]


class History:
    """`fixes` are in order, and `passes` counts the passes so far."""

    def __init__(self) -> None:
        self.fixes: list[AppliedFix] = []
        self.passes = 0
        self._splices: dict[str, dict[int, list[Splice]]] = {}

    def add(self, chosen: Mapping[str, Sequence[Patch]]) -> None:
        """Record one pass."""
        self.fixes += (AppliedFix(self.passes, patches) for patches in fixes_of(chosen))
        for path, patches in chosen.items():
            splices = sorted({splice for patch in patches for splice in patch.splices})
            self._splices.setdefault(path, {})[self.passes] = splices
        self.passes += 1

    def original_offset(self, path: str, offset: int) -> int:
        """Return where a byte was before any edit. New text counts as the start of its edit."""
        for splices in reversed(self._splices.get(path, {}).values()):
            for start, end, text in splices:
                if start <= offset < start + len(text):
                    offset = start
                    break
                offset += end - start - len(text) if offset >= start else 0
        return offset

    def written(self, fix: AppliedFix, path: str) -> Iterator[tuple[int, bytes]]:
        """Yield where each of a fix's edits of a file is now, and the text that it wrote."""
        for own in fix.patches[path].splices if path in fix.patches else ():
            offset = own.start
            for number, splices in self._splices[path].items():
                for other in reversed(splices) if number >= fix.number else ():
                    if other.start < offset or (other.end <= offset and number > fix.number):
                        offset = (
                            max(offset, other.end) + len(other.text) - (other.end - other.start)
                        )
            yield offset, own.text

    def contents_after(self, last: AppliedFix, original: Project) -> dict[str, bytes]:
        """Return the edited files as they were when `last` had just been applied."""
        passes: dict[str, dict[int, set[Splice]]] = {}
        for number, patches in self.fixes[: self.fixes.index(last) + 1]:
            for path, patch in patches.items():
                passes.setdefault(path, {}).setdefault(number, set()).update(patch.splices)
        contents = {}
        for path, each in passes.items():
            data = (source := original.source(path)).data
            for splices in each.values():
                data = edit.apply(data, sorted(splices))
            contents[path] = source.encode(data)
        return contents
