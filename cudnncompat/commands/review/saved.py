"""Reads the JSON of an earlier `check`. A fork's author can write that file, so none is trusted."""

import json
import posixpath
import re
from itertools import pairwise
from typing import Any, TypeVar

from cudnncompat.commands.review.hearsay import reworded, reworded_error
from cudnncompat.errors import LimitError, SourceError, UsageError
from cudnncompat.finding import Edit, FileError, Finding, Fix, Related
from cudnncompat.source import data_of, read_bytes

T = TypeVar("T")

MOST_FINDINGS = 25_000
# More than `check` can write in the 64 MB that a file may have.
_MOST_VALUES = 4_000_000
_LONGEST_PATH = 4096
_SPAN = ("line", "column", "end_line", "end_column")


def load(file: str) -> tuple[list[Finding], list[FileError]]:
    """Return the findings, and the files that the earlier run could not check, both reworded."""
    try:
        report = json.loads(_small_enough(file))
        entries = _field(report, "findings", list)
        folder = _field(report, "folder", str) if "folder" in report else ""
        errors = [
            FileError(_path(entry, folder), None, _field(entry, "message", str))
            for entry in (_field(report, "errors", list) if "errors" in report else ())
        ]
    except LimitError as error:
        raise UsageError(f"{file}: {error}") from None
    except (SourceError, ValueError, RecursionError) as error:
        raise UsageError(f"{file}: not the output of 'check --format json': {error}") from None
    findings = []
    for number, entry in enumerate(entries, 1):
        try:
            findings.append(_finding(entry, folder))
        except ValueError as error:
            raise UsageError(f"{file}: finding {number}: {error}") from None
    return list(map(reworded, findings)), list(map(reworded_error, errors))


def _small_enough(file: str) -> bytes:
    """Parsed JSON can take thirty times its size in memory, so the limits come first."""
    data = data_of(read_bytes(file))
    if data.count(b'"rule"') > MOST_FINDINGS or data.count(b",") + data.count(b"[") > _MOST_VALUES:
        raise UsageError(f"{file}: more than the limit of {MOST_FINDINGS:,} findings")
    return data


def _field(entry: Any, name: str, kind: type[T]) -> T:
    value = entry.get(name) if isinstance(entry, dict) else None
    if type(value) is not kind:
        raise ValueError(f"'{name}' is missing or of the wrong type")
    return value


def _number(entry: Any, name: str) -> int:
    if not 1 <= (value := _field(entry, name, int)) < 2**31:
        raise ValueError(f"'{name}' is out of range")
    return value


def _span(entry: Any) -> tuple[int, int, int, int]:
    line, column, end_line, end_column = (_number(entry, name) for name in _SPAN)
    if (end_line, end_column) < (line, column):
        raise ValueError("a range ends before it starts")
    return line, column, end_line, end_column


def _path(entry: Any, folder: str) -> str:
    """A path from the top of the repository. The earlier run was in `folder`."""
    path = posixpath.normpath(posixpath.join(folder, _field(entry, "path", str)))
    if len(path) > _LONGEST_PATH or "\0" in path:
        raise ValueError("'path' is not a file's name")
    return path


def _finding(entry: Any, folder: str) -> Finding:
    path, rule = _path(entry, folder), _field(entry, "rule", str)
    if not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise ValueError("'path' leaves the repository")
    # Any name of the right shape will do, since the earlier run may be of a later release.
    if len(rule) > 60 or not re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", rule):
        raise ValueError("'rule' is not a rule's name")
    severity = entry.get("severity")
    if severity not in ("warning", "error"):
        raise ValueError("'severity' must be warning or error")
    related = tuple(
        Related(
            _path(place, folder),
            _number(place, "line"),
            _number(place, "column"),
            _field(place, "message", str),
        )
        for place in _field(entry, "related", list)
    )
    fix = None if entry.get("fix") is None else _fix(entry["fix"])
    message = _field(entry, "message", str)
    # Release 0.1 wrote no symbol, and began each message about an API with its name.
    first_word = message.partition(" ")[0] if rule.startswith("api-") else None
    symbol = first_word if entry.get("symbol") is None else _field(entry, "symbol", str)
    return Finding(path, *_span(entry), rule, severity, message, related, fix, "", symbol)


def _fix(entry: Any) -> Fix:
    edits = tuple(
        Edit(*_span(edit), _field(edit, "text", str)) for edit in _field(entry, "edits", list)
    )
    if not edits or any(one[2:4] > other[:2] for one, other in pairwise(edits)):
        raise ValueError("a fix's edits are missing, out of order or overlapping")
    if (safety := entry.get("safety")) not in ("safe", "unsafe"):
        raise ValueError("'safety' must be safe or unsafe")
    return Fix(safety, _field(entry, "message", str), edits)
