"""What the bot writes. Each comment starts with a hidden mark by which a later run knows it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, metadata
from typing import Any, NamedTuple

from cudnncompat import __version__
from cudnncompat.checks import registry
from cudnncompat.commands.review.hunks import Hunk
from cudnncompat.commands.review.suggest import Suggestion, suggestions
from cudnncompat.finding import FileError, Finding, Fix, breaks_first
from cudnncompat.output import folding, markdown
from cudnncompat.output.terminal import counted

MARK = "<!-- cudnncompat:1:"
SUMMARY_MARK = MARK + "summary -->"
RESOLVED_MARK = MARK + "resolved -->"
# GitHub's limit is 65,536 characters.
_LONGEST_BODY = 60_000
_LONGEST_LIST = 45_000
_MOST_IN_A_COMMENT = 10
_MOST_ERRORS = 5
_MOST_UNFOLDED = 10
_SUGGESTION = re.compile(r"(?s)\n+`{3,}suggestion\r?\n.*")


class FileDiff(NamedTuple):
    """A file's hunks, and whether a suggestion would keep its encoding."""

    hunks: Sequence[Hunk]
    takes_suggestions: bool


class Comment(NamedTuple):
    """A comment on lines `first` to `last` of a diff.

    `lines` has each finding's rule and the text of its line, from which the hidden mark is made.
    """

    path: str
    first: int
    last: int
    lines: tuple[tuple[str, str], ...]
    suggests: bool
    text: str
    findings: Sequence[Finding]

    def marks_in(self, path: str) -> list[str]:
        """Return its mark in a file, then the mark that it would have with `suggests` reversed."""
        return [
            _mark(path, self.lines, suggests) for suggests in (self.suggests, not self.suggests)
        ]

    @property
    def marks(self) -> list[str]:
        return self.marks_in(self.path)

    @property
    def is_break(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    @property
    def body(self) -> str:
        return f"{self.marks[0]}\n\n{self.text}"

    def request(self) -> dict[str, Any]:
        place = {"path": self.path, "line": self.last, "side": "RIGHT"}
        if self.first < self.last:
            place |= {"start_line": self.first, "start_side": "RIGHT"}
        return {**place, "body": self.body}


@cache
def _mark(path: str, lines: tuple[tuple[str, str], ...], suggests: bool) -> str:
    return f"{MARK}{sha256(json.dumps([path, lines, suggests]).encode()).hexdigest()[:16]} -->"


def for_contributors(findings: Sequence[Finding]) -> list[Finding]:
    """Leave out the findings that only a maintainer's setting would settle."""
    quiet = {name for name in registry.names() if registry.field(name, "for_maintainers")}
    return [found for found in findings if found.fix or found.rule not in quiet]


def inline(diffs: Mapping[str, FileDiff], findings: Sequence[Finding]) -> list[Comment]:
    """Comments for the findings in the diff, build breaks first. Those with one cause share one."""

    def in_diff(finding: Finding) -> bool:
        diff = diffs.get(finding.path)
        return bool(diff and any(hunk.has(finding.line) for hunk in diff.hunks))

    shown: dict[str, list[Finding]] = {}
    stands_for: dict[int, list[Finding]] = {}
    for group in folding.grouped(findings):
        one = folding.at_cause(group)
        if not (one and in_diff(one)):
            if not (visible := list(filter(in_diff, group))):
                continue
            # With a common cause, the uses outside the diff need no entry in the summary.
            group = sorted(group, key=lambda use: not in_diff(use)) if one else visible
            one = folding.at_first(group)
        shown.setdefault(one.path, []).append(one)
        stands_for[id(one)] = group
    comments = []
    for path, in_file in shown.items():
        in_file.sort(key=lambda finding: finding[:3])
        for hunk in diffs[path].hunks:
            for comment in _in_hunk(hunk, in_file, diffs[path].takes_suggestions):
                covered = [found for one in comment.findings for found in stands_for[id(one)]]
                comments.append(comment._replace(findings=covered))
    return sorted(comments, key=lambda comment: (not comment.is_break, comment[:3]))


def _in_hunk(hunk: Hunk, findings: Sequence[Finding], suggest: bool) -> Iterator[Comment]:
    left = [finding for finding in findings if hunk.has(finding.line)]
    safe: dict[Fix, list[Finding]] = {}
    for finding in left:
        if finding.fix and finding.fix.safety == "safe":
            safe.setdefault(finding.fix, []).append(finding)
    settled: set[Fix] = set()
    for suggestion in suggestions(hunk, safe) if suggest else ():
        found = [finding for fix in suggestion.fixes for finding in safe[fix]]
        found.sort(key=lambda finding: finding[:3])
        if len((comment := _comment(hunk, found, suggestion)).text) <= _LONGEST_BODY:
            settled.update(suggestion.fixes)
            yield comment
    by_line: dict[int, list[Finding]] = {}
    for finding in left:
        if finding.fix not in settled:
            by_line.setdefault(finding.line, []).append(finding)
    for group in by_line.values():
        if len((comment := _comment(hunk, group, None)).text) <= _LONGEST_BODY:
            yield comment


def _comment(hunk: Hunk, findings: Sequence[Finding], suggestion: Suggestion | None) -> Comment:
    path = findings[0].path
    first, last = suggestion[:2] if suggestion else (findings[0].line, findings[0].line)
    needs_lines = len(findings) > 1 and suggestion
    parts = [
        markdown.describe(finding, f" at line {finding.line}" if needs_lines else "")
        for finding in findings[:_MOST_IN_A_COMMENT]
    ]
    if more := findings[_MOST_IN_A_COMMENT:]:
        parts.append(f"And {len(more):,} more here.")
    if suggestion:
        fence = markdown.fence(suggestion.text, 3)
        parts.append(f"{fence}suggestion\n{suggestion.text}{fence}")
    elif safeties := {finding.fix.safety for finding in findings if finding.fix}:
        parts.append(_how_to_fix(path, "unsafe" in safeties))
    lines = [(finding.rule, "".join(hunk.line(finding.line).split())) for finding in findings]
    return Comment(path, first, last, tuple(lines), bool(suggestion), "\n\n".join(parts), findings)


def _how_to_fix(path: str, needs_review: bool) -> str:
    # A reader may paste the command, so it names only a path that every shell takes as one word.
    named = f" {path}" if re.fullmatch(r"\w[\w./+-]*", path, re.ASCII) else ""
    if needs_review:
        return f"To apply it, run `cudnncompat fix --unsafe{named}` and read the diff."
    return f"GitHub cannot offer this fix as a suggestion. Run `cudnncompat fix{named}`."


def without_suggestion(comment: Comment) -> str:
    return _SUGGESTION.sub(lambda _: "\n\n" + _how_to_fix(comment.path, False), comment.body)


def rules_in(body: str) -> list[str]:
    """The rules that a posted comment is about."""
    return re.findall(r"(?m)^\*\*([a-z0-9-]+)\*\*", _SUGGESTION.sub("", body))


def resolved(body: str, head: str) -> str:
    """A posted comment, folded away and without its suggestion."""
    old = _SUGGESTION.sub("", body).partition("-->")[2].strip()
    return (
        f"{RESOLVED_MARK}\n\n**Resolved:** this is no longer reported here, as of {head[:10]}.\n\n"
        f"<details><summary>The earlier comment</summary>\n\n{old}\n\n</details>"
    )


def _advice() -> str:
    try:
        urls = dict(url.split(", ") for url in metadata("cudnncompat").get_all("Project-URL", []))
    except PackageNotFoundError:
        urls = {}
    source = f"git+{urls['Repository']}@v{__version__}" if "Repository" in urls else None
    lines = [f"Install the tool with `pipx install {source}`."] if source else []
    lines += [
        "Merge the target branch first if it has a newer `cudnncompat.toml`.",
        "`cudnncompat fix FILE` applies the safe fixes. `--unsafe` adds those that need review.",
        "`cudnncompat explain RULE` says why a rule matters.",
        "A `cudnncompat: ignore[RULE]` comment silences a finding.",
    ]
    items = "".join(f"- {line}\n" for line in lines)
    return f"<details><summary>How to fix these</summary>\n\n{items}\n</details>"


def review_body(comments: Sequence[Comment], notice: str) -> str:
    total = sum(len(comment.findings) for comment in comments)
    count = f"cudnncompat has {counted(total, 'new finding')} in this diff."
    return "\n\n".join(filter(None, (count, notice, _advice())))


def summary(
    rest: Sequence[Finding], in_diff: int, errors: Sequence[FileError], files: str, notice: str
) -> str:
    """The one comment for all that has no inline one. `files` is the head commit's address."""
    parts = [SUMMARY_MARK, markdown.heading(len(rest) + in_diff).rstrip(), notice]
    if errors:
        parts.append(f"{counted(len(errors), 'file')} could not be checked:")
        named = [
            f"- {markdown.code(error.path[:200])}: {markdown.prose(error.message[:200])}"
            for error in errors[:_MOST_ERRORS]
        ]
        parts.append(
            "\n".join(named + ["- others, which the job's log lists"] * (len(errors) > len(named)))
        )
    if in_diff:
        parts.append(f"Commented on in the diff: {in_diff:,}." + (" The rest:" if rest else ""))
    elif rest and errors:
        parts.append("In the other files:")
    if rest:
        parts += [*_lists(breaks_first(folding.folded(rest)), files), _advice()]
    return "\n\n".join(filter(None, parts))


def _lists(findings: Sequence[Finding], files: str) -> Iterator[str]:
    """A few findings are one list. More are a folded list for each rule; build breaks stay open."""
    if len(findings) <= _MOST_UNFOLDED:
        yield markdown.listing(findings, _LONGEST_LIST, files).rstrip()
        return
    by_rule: dict[str, list[Finding]] = {}
    for finding in findings:
        by_rule.setdefault(finding.rule, []).append(finding)
    for rule, group in by_rule.items():
        state = " open" * (group[0].severity == "error" and len(group) <= _MOST_UNFOLDED)
        title = f"<b>{rule}</b>: {counted(len(group), 'finding')}"
        items = markdown.listing(group, _LONGEST_LIST // len(by_rule), files)
        yield f"<details{state}><summary>{title}</summary>\n\n{items}\n</details>"
