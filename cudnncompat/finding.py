"""What a run reports. Lines and columns count from 1, in characters; an end is exclusive."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["warning", "error"]


class Edit(NamedTuple):
    """Replace a range of the finding's file with `text`."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


class Fix(NamedTuple):
    """Edits to apply together. Findings on one `#if` chain share one fix."""

    safety: Literal["safe", "unsafe"]
    message: str
    edits: tuple[Edit, ...]


class Related(NamedTuple):
    """Another place that explains a finding."""

    path: str
    line: int
    column: int
    message: str


class Finding(NamedTuple):
    """One problem that a rule found.

    `path` is relative to the current folder, with forward slashes. `snippet` is the text of `line`.
    `symbol` is the name that the finding is about, such as a removed function, if there is one.
    `breaks` names the releases on which the line fails, where the rule can tell. `withdrawn` says
    that `fix` tried its fix, and a compiler or another judge refused it.
    """

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    rule: str
    severity: Severity
    message: str
    related: tuple[Related, ...]
    fix: Fix | None
    snippet: str
    symbol: str | None = None
    breaks: frozenset[str] = frozenset()
    withdrawn: bool = False


def breaks_first(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings with those that stop a build first, and otherwise in their order."""
    return sorted(findings, key=lambda finding: finding.severity != "error")


class FileError(NamedTuple):
    """A file that could not be handled, and was left as it is."""

    path: str
    line: int | None
    message: str


class HeldBack(NamedTuple):
    """A version test that would be fixed if the configuration stated one more fact.

    `setting` is the line to add under `[library]`, such as `hip = false`. `doubt` says what the
    tool must allow for without it, and `evidence` is the path and line that raised the doubt.
    `lines` is about how many lines the fix would remove.
    """

    path: str
    line: int
    library: str
    setting: str
    doubt: str
    evidence: tuple[str, int] | None
    lines: int
