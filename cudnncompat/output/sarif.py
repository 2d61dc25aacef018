"""SARIF 2.1.0, within what GitHub code scanning accepts. Its columns count UTF-16 code units.

There are no `partialFingerprints`: the upload action works out its own, and warns about others.
"""

import gzip
import os
import re
from urllib.parse import quote

from cudnncompat import __version__
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Rule
from cudnncompat.finding import Edit, FileError, Finding, Related, breaks_first
from cudnncompat.output import Reported
from cudnncompat.output.places import Places
from cudnncompat.output.terminal import json_text, printable

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LONGEST_DESCRIPTION = 1024
# GitHub refuses a file past any of these. The last is its size after gzip.
_MOST_RESULTS = 25_000
_MOST_RELATED = 100
_MOST_BYTES = 10_000_000
_Json = dict[str, object]


def render(reported: Reported) -> str:
    """If there are too many findings, those that stop a build are kept, and a notice says so."""
    most = _MOST_RESULTS
    while True:
        text = _log(reported, most)
        if len(text) < _MOST_BYTES or len(gzip.compress(text.encode(), 1)) < _MOST_BYTES:
            return text
        most = min(most, len(reported.findings)) // 2


def _log(reported: Reported, most: int) -> str:
    places, findings = Places(), reported.findings
    names = list(registry.names())
    rules = [_rule(registry.get(name)) for name in names]
    failures = [_failure(places, error) for error in reported.errors]
    if len(findings) > most:
        notice = f"Only {most:,} of {len(findings):,} findings are listed; GitHub takes no more."
        failures.append({"level": "warning", "message": _message(notice)})
        findings = breaks_first(findings)[:most]
    findings = [found._replace(related=found.related[:_MOST_RELATED]) for found in findings]
    log = {
        "tool": {"driver": {"name": "cudnncompat", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": failures}],
        "columnKind": "utf16CodeUnits",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [_result(places, found, names.index(found.rule)) for found in findings],
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [log]})


def _escaped(text: str) -> str:
    """Even plain text has markup here: `{0}` is a placeholder, and `[a](b)` a link."""
    return printable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")


def _message(text: str) -> _Json:
    return {"text": _escaped(text)}


def _linked_message(finding: Finding) -> _Json:
    """GitHub shows a related place only if the message links to its id."""
    lines = [_escaped(finding.message)]
    for number, place in enumerate(finding.related, 1):
        label = re.sub(r"[\\\[\]]", r"\\\g<0>", _escaped(f"{place.path}:{place.line}"))
        lines.append(f"[{label}]({number}): {_escaped(place.message)}")
    return {"text": "\n".join(lines)}


def _failure(places: Places, error: FileError) -> _Json:
    location = {"physicalLocation": {"artifactLocation": _artifact(places, error.path)}}
    return {"level": "warning", "message": _message(error.message), "locations": [location]}


def _rule(rule: Rule) -> _Json:
    paragraphs = [" ".join(text.split()) for text in rule.explanation.strip().split("\n\n")]
    advice = f"`cudnncompat explain {rule.name}` shows an example."
    help_text = "\n\n".join(map(_escaped, [*paragraphs, advice]))
    return {
        "id": rule.name,
        "shortDescription": _message(rule.summary),
        "fullDescription": _message(paragraphs[0][:_LONGEST_DESCRIPTION]),
        "help": {"text": help_text, "markdown": help_text},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(places: Places, finding: Finding, rule_index: int) -> _Json:
    path, fix = finding.path, finding.fix
    result: _Json = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _linked_message(finding),
        "locations": [_location(places, path, finding)],
    }
    if finding.related:
        result["relatedLocations"] = [
            {
                "id": index,
                **_location(places, place.path, place),
                "message": _message(place.message),
            }
            for index, place in enumerate(finding.related, 1)
        ]
    if fix and fix.safety == "safe" and places.is_plain(path):
        replacements = [
            {"deletedRegion": _region(places, path, edit), "insertedContent": {"text": edit.text}}
            for edit in fix.edits
        ]
        change = {"artifactLocation": _artifact(places, path), "replacements": replacements}
        result["fixes"] = [{"description": _message(fix.message), "artifactChanges": [change]}]
    return result


def _artifact(places: Places, path: str) -> _Json:
    return {"uri": quote(os.fsencode(places.in_repository(path))), "uriBaseId": "%SRCROOT%"}


def _location(places: Places, path: str, span: Finding | Related) -> _Json:
    region = _region(places, path, span)
    return {"physicalLocation": {"artifactLocation": _artifact(places, path), "region": region}}


def _region(places: Places, path: str, span: Finding | Edit | Related) -> _Json:
    start = places.utf16_column(path, span.line, span.column)
    region: _Json = {"startLine": span.line, "startColumn": start}
    if not isinstance(span, Related):
        end = places.utf16_column(path, span.end_line, span.end_column)
        region |= {"endLine": span.end_line, "endColumn": end}
    return region
