"""Compares one changed file with its base."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from cudnncompat.compilers.preprocessor import Compiler, Error
from cudnncompat.errors import SourceError
from cudnncompat.project.config import Settings
from cudnncompat.verify.builds import UNIT, Build, BuildMatrix
from cudnncompat.verify.exports import OwnMacros
from cudnncompat.verify.includes import Revision
from cudnncompat.verify.marks import LACKS, REAL, SUBJECT
from cudnncompat.verify.outputs import Placed, Run, code_of, run_all, run_one, tokens
from cudnncompat.verify.sampling import Sampler
from cudnncompat.verify.scanner import Chunk, names
from cudnncompat.verify.slicing import Slice
from cudnncompat.verify.staging import Scratch, Stage

# Builds to a process. A difference in one batch spares the rest.
_BATCH, _BATCH_BYTES = 300, 30_000_000
# How many of a file's builds are run again with every header whole.
_WHOLE_BUILDS = 2
_SHOWN_LINES = 3
_FAILING_ASSERT = r"\b(?:static_assert|_Static_assert)\s*\(\s*(?:false|0|!\s*(?:\"|true\b))"

Excerpt = tuple[tuple[int, str], ...]


class NoEvidence(SourceError):
    """No build could be compared."""


class Difference(NamedTuple):
    """A build in which the file changed, with the first lines that differ and their numbers."""

    message: str
    build: str
    before: Excerpt = ()
    after: Excerpt = ()


class FileComparison(NamedTuple):
    """The outcome for one file: `compared` builds counted, of `tried`, of all `possible`."""

    difference: Difference | None
    compared: int
    tried: int
    possible: int


class Comparer:
    """Preprocesses both revisions of a file in many builds."""

    def __init__(
        self,
        path: str,
        revisions: Sequence[Revision],
        units: Sequence[str],
        settings: Settings,
        compiler: Compiler,
        scratch: Scratch,
        cwd: str,
    ) -> None:
        self._sliced = Slice(path, revisions, units)
        self._settings = settings
        self._compiler = compiler
        self._scratch = scratch
        self._cwd = cwd
        self._macros = OwnMacros(self._sliced)
        self._is_widened = False
        self._stage()

    def _stage(self) -> None:
        self._matrix = matrix = BuildMatrix(self._sliced, self._settings)
        self._stages = [Stage(matrix, each, self._scratch) for each in self._sliced.revisions]

    def _runs(self, builds: Sequence[Build]) -> Iterator[tuple[Build, Run, Run]]:
        size = min(_BATCH, 1 + _BATCH_BYTES // (1 + len(self._sliced.scans[0].text)))
        for start in range(0, len(builds), size):
            batch = builds[start : start + size]
            old, new = (run_all(self._compiler, stage, batch) for stage in self._stages)
            yield from zip(batch, old, new, strict=True)

    def comparison(self) -> FileComparison:
        sampler = Sampler(self._matrix)
        builds = sampler.supported()
        compared = 0
        obstacle = "no build reads it"
        outputs: dict[int, tuple[Build, Run]] = {}
        for build, old, new in self._runs(builds):
            if not self._is_believable(old):
                continue
            if old.errors:
                obstacle = f"its base does not preprocess in any build: {old.errors[0].message}"
                difference = self._lost(build, old, new, self._stops(old, self._error_lines))
            else:
                compared += 1
                outputs.setdefault(len(old.own or b""), (build, old))
                difference = self._compare(build, old, new)
            if difference:
                return FileComparison(difference, compared, len(builds), sampler.total)
        if not compared:
            raise NoEvidence(obstacle)
        fullest = [outputs[size] for size in sorted(outputs, reverse=True)]
        if not (difference := self._check_guards(sampler)):
            difference = self._check_whole(fullest[:_WHOLE_BUILDS])
            if difference and not self._is_widened:
                # Whole headers test macros that these builds leave unset, such as another version.
                self._sliced.widen(text for _, text in (*difference.before, *difference.after))
                self._is_widened = True
                self._stage()
                return self.comparison()
        return FileComparison(difference, compared, len(builds), sampler.total)

    def _is_believable(self, old: Run) -> bool:
        if old.own is None or old.excused:
            return False
        lacking = old.noted(LACKS)
        apis = [api for family, api in self._matrix.apis.items() if family.name in lacking]
        return not any(api.is_used(code_of(old.own)) for api in apis)

    def _differs(
        self, message: str, build: Build, old: Run, before: Excerpt = (), after: Excerpt = ()
    ) -> Difference:
        return Difference(
            message, self._matrix.describe(build, old.noted(REAL), self._cwd), before, after
        )

    def _compare(self, build: Build, old: Run, new: Run) -> Difference | None:
        # A unit that fails or skips the file because of another change is that file's fault.
        if own := _own_errors(new):
            message = f"no longer preprocesses: {own[0].message}"
            return self._differs(message, build, old, (), self._excerpt(1, [own[0].line]))
        if old.own is None or new.own is None or old.own == new.own:
            return None
        if tokens(old.own) != tokens(new.own):
            before, after = (run_one(self._compiler, stage, build) for stage in self._stages)
            return self._differs("the tokens differ", build, old, *self._excerpts(before, after))
        if name := self._macros.first_changed(old, new):
            shown = (
                self._excerpt(revision, self._macros.lines[name][revision]) for revision in (0, 1)
            )
            return self._differs(f"the definition of {name} differs", build, old, *shown)
        return None

    @cached_property
    def _error_lines(self) -> list[Chunk]:
        return [line for line in self._sliced.scans[0].lines if line.name == "error"]

    def _stops(self, old: Run, lines: Sequence[Chunk]) -> int | None:
        """The first of some `#error` lines that the base came to."""
        text = self._sliced.scans[0].text
        for error in _own_errors(old):
            for line in lines:
                if 0 <= error.line - line.number <= text.count("\n", line.start, line.end):
                    return line.number
        return None

    def _lost(self, build: Build, old: Run, new: Run, line: int | None) -> Difference | None:
        if line is None or new.own is None or new.errors or _asserts(new) > _asserts(old):
            return None
        message = "a build that was rejected is now let through"
        return self._differs(message, build, old, self._excerpt(0, [line]))

    def _check_guards(self, sampler: Sampler) -> Difference | None:
        """A floor guard is an `#error` or a failing assertion right under a test of versions."""
        scan = self._sliced.scans[0]
        related = self._matrix.built_on(self._matrix.packs)
        related.update(
            name for claims in self._matrix.claims.values() for name in names(" ".join(claims))
        )
        related.discard("defined")
        errors, asserts = [], {}
        for line in scan.lines:
            tests = " ".join(test for test, _ in line.path[len(line.path) - line.own :])
            if related.isdisjoint(names(tests)):
                continue
            if line.name == "error":
                errors.append(line)
            elif not line.name:
                text = scan.text[line.start : line.end]
                found = re.search(_FAILING_ASSERT, text)
                if found and "{" not in scan.code(line._replace(end=line.start + found.start())):
                    asserts[line.path] = line.number + text.count("\n", 0, found.start())
        paths = [*dict.fromkeys([*(line.path for line in errors), *asserts])]
        for build, old, new in self._runs(sampler.dropped(paths)):
            if not self._is_believable(old):
                continue
            stop = self._stops(old, errors)
            if stop is None and asserts and _asserts(old) and not _asserts(new):
                placed = run_one(self._compiler, self._stages[0], build)
                stop = next((number for number in asserts.values() if number in placed.lines), None)
            if difference := self._lost(build, old, new, stop):
                return difference._replace(message="a floor guard no longer rejects this build")
        return None

    def _check_whole(self, builds: Sequence[tuple[Build, Run]]) -> Difference | None:
        """With nothing cut from the headers, every macro of the project expands."""
        if all(len(walk.live) == 1 for walk in self._sliced.walks):
            return None
        builds = [pair for pair in builds if pair[0][UNIT] == builds[0][0][UNIT]]
        placed = []
        for revision in self._sliced.revisions:
            stage = Stage(self._matrix, revision, self._scratch, whole=True)
            placed.append([run_one(self._compiler, stage, build) for build, _ in builds])
        for (build, old), before, after in zip(builds, *placed, strict=True):
            if before.usable and before.tokens and after.tokens and before.tokens != after.tokens:
                return self._differs(
                    "the tokens differ", build, old, *self._excerpts(before, after)
                )
        return None

    def _excerpts(self, before: Placed, after: Placed) -> tuple[Excerpt, Excerpt]:
        """Of what lies between the tokens that the two have in common at each end."""
        old, new = _by_line(before), _by_line(after)
        while old and new and old[0][1] == new[0][1]:
            del old[0], new[0]
        near = [{words for _, words in lines[:200]} for lines in (new, old)]
        shown = []
        for revision, lines in enumerate((old, new)):
            numbers = []
            for number, words in lines[:_SHOWN_LINES]:
                if words in near[revision]:
                    break
                numbers.append(number)
            shown.append(numbers)
        if not any(shown):
            longer = len(new) > len(old)
            shown[longer] = [number for number, _ in (new if longer else old)[:_SHOWN_LINES]]
        return self._excerpt(0, shown[0]), self._excerpt(1, shown[1])

    def _excerpt(self, revision: int, numbers: Sequence[int]) -> Excerpt:
        source = self._sliced.revisions[revision].project.source(self._sliced.path)
        real = [
            number for number in numbers[:_SHOWN_LINES] if 0 < number <= len(source.line_starts)
        ]
        return tuple((number, source.text(source.line_bytes(number))) for number in real)


def _own_errors(run: Run) -> list[Error]:
    return [error for error in run.errors if error.file == SUBJECT]


def _by_line(placed: Placed) -> list[tuple[int, tuple[bytes, ...]]]:
    lines: dict[int, list[bytes]] = {}
    for token, line in zip(placed.tokens, placed.lines, strict=True):
        lines.setdefault(line, []).append(token)
    return [(number, tuple(words)) for number, words in lines.items()]


def _asserts(run: Run) -> int:
    return len(re.findall(_FAILING_ASSERT.encode(), run.own or b""))
