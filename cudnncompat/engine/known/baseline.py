"""A file of known findings: a header, then one sorted line of JSON for each.

A line has no count, line number or trailing comma, so a change to one finding touches one line.
"""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import groupby

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Context
from cudnncompat.engine.journal import Change
from cudnncompat.engine.known.fingerprints import (
    BY_NEIGHBOURS,
    Fingerprint,
    Key,
    bare_lines,
    fingerprint,
    unmatched,
)
from cudnncompat.engine.result import Result
from cudnncompat.engine.targets import Targets
from cudnncompat.engine.write import WriteError, write_together
from cudnncompat.errors import SourceError, UsageError
from cudnncompat.finding import Finding
from cudnncompat.project.config import outermost_configured
from cudnncompat.project.config_files import Reader
from cudnncompat.project.discovery import checkout_of
from cudnncompat.project.paths import absolute, display, file_name
from cudnncompat.source import Source, read_bytes

VERSION = 1
_HEADER = "cudnncompat-baseline"
_CONFLICT_MARKS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_RENAMED: tuple[Key, ...] = (
    lambda key: (key.content, key.above, key.below),
    lambda key: (key.content, key.below),
    lambda key: (key.content, key.above),
    lambda key: (key.content, file_name(key.path)),
)
_FIELDS = ("path", "rule", "text", "above", "below")


class Baseline:
    """A baseline file. Its paths count from the top of the project, wherever it is kept."""

    def __init__(
        self, file: str, targets: Targets, read: Reader = read_bytes, *, rewriting: bool = False
    ) -> None:
        self._file = file
        self._cwd = cwd = targets.cwd
        self._root = checkout_of(cwd) or outermost_configured(cwd) or cwd
        self._contexts: dict[str, Context] = {
            path: context for context, files in targets.batches for path in files
        }
        self._raw: bytes | None = None
        self._known: list[Fingerprint] = []
        if rewriting and not os.path.lexists(file):
            return
        try:
            self._raw = read(absolute(file))
            if self._raw is None:
                raise SourceError("cannot read: no such file; make one with --write-baseline")
            source = Source(self._raw)
        except SourceError as error:
            raise UsageError(f"{file}: {error.cause}") from None
        lines = [source.text(line).strip() for line in source.data.splitlines()]
        if any(lines) or not rewriting:
            self._known = list(self._parse(lines, rewriting))

    def _parse(self, lines: Sequence[str], rewriting: bool) -> Iterator[Fingerprint]:
        numbered = [(number, line) for number, line in enumerate(lines, 1) if line]
        header = _decoded(numbered[0][1]) if numbered else None
        if not isinstance(header, dict) or _HEADER not in header:
            advice = "it is left as it is" if rewriting else "make one with --write-baseline"
            raise UsageError(f"{self._file}: not a baseline; {advice}")
        if header[_HEADER] != VERSION:
            raise UsageError(
                f"{self._file}: this release reads baselines of version {VERSION} only"
            )
        for number, line in numbered[1:]:
            entry = _decoded(line)
            values = [entry.get(name) for name in _FIELDS] if isinstance(entry, dict) else []
            texts = [value for value in values if isinstance(value, str)]
            if len(texts) == len(_FIELDS):
                yield Fingerprint(texts[0], texts[1], texts[2], texts[3], texts[4])
            elif not rewriting:
                cause = "a merge conflict" if line.startswith(_CONFLICT_MARKS) else "a broken entry"
                raise UsageError(f"{self._file}:{number}: {cause}; --write-baseline repairs it")

    def _fingerprints(self, result: Result) -> list[Fingerprint]:
        fingerprints = []
        for name, findings in groupby(result.findings, lambda finding: finding.path):
            path = absolute(os.path.join(self._cwd, name))
            context = self._contexts.get(path) or next(iter(self._contexts.values()))
            lines = bare_lines(context.project.data(path))
            fingerprints += [
                fingerprint(display(path, self._root), finding, lines) for finding in findings
            ]
        return fingerprints

    def _absolute(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._root, name)).replace(os.sep, "/")

    def _judged(self, result: Result) -> list[bool]:
        """For each known finding, whether this run would have reported it if it were there."""
        failed = {absolute(os.path.join(self._cwd, error.path)) for error in result.errors}

        def judged(known: Fingerprint) -> bool:
            path = self._absolute(known.path)
            context = self._contexts.get(path)
            if context is None:
                return not os.path.exists(path)
            if known.rule in registry.compiling() and (
                context.change or context.settings.options.shard
            ):
                return False
            return known.rule in context.rules and path not in failed

        return list(map(judged, self._known))

    def subtract(self, result: Result) -> tuple[list[Finding], int]:
        """The findings that are not known, and how many known ones are gone."""
        keys = (*BY_NEIGHBOURS, lambda key: (key.path, key.content))
        found = self._fingerprints(result)
        gone, new = unmatched(self._known, found, keys)
        # The entries of a file that no longer exists may be those of the file that it became.
        moved = [i for i in gone if not os.path.lexists(self._absolute(self._known[i].path))]
        still_gone, still_new = unmatched(
            [self._known[index] for index in moved], [found[index] for index in new], _RENAMED
        )
        gone = [*set(gone).difference(moved), *(moved[index] for index in still_gone)]
        new = [new[index] for index in still_new]
        judged = self._judged(result)
        return [result.findings[index] for index in new], sum(judged[index] for index in gone)

    def write(self, result: Result) -> int:
        """Entries for files and rules that the run left out are kept. Returns how many it holds."""
        pairs = zip(self._known, self._judged(result), strict=True)
        fingerprints = sorted(
            [*(known for known, judged in pairs if not judged), *self._fingerprints(result)]
        )
        entries = [
            {_HEADER: VERSION},
            *(dict(zip(_FIELDS, known, strict=False)) for known in fingerprints),
        ]
        data = "".join(json.dumps(entry) + "\n" for entry in entries).encode()
        if self._raw is None:
            with open(self._file, "xb") as stream:
                stream.write(data)
        elif data != self._raw:
            try:
                write_together(self._root, [Change(absolute(self._file), self._raw, data)])
            except WriteError as error:
                raise UsageError(f"{self._file}: {error.cause}") from None
        return len(fingerprints)


def _decoded(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
