"""Tells the mentions of an old version that call for no change: history, examples and the like."""

import re

from cudnncompat.analysis.spellings import VersionMention
from cudnncompat.checks.stale._passages import Passage

_HISTORY = re.compile(
    r"(?i)\b(?:added|introduced|new|deprecated|removed) (?:in|since|with|as of)\s+"
    r"(?:\w+ [\d.]+ \()?$"
)
_EXAMPLE = re.compile(r"(?i)(?:\be\.g\.|\bfor (?:example|instance))[^.()]{0,40}$")
_ADDRESS = re.compile(r"://\S*$")
_OR_NEWER = re.compile(r"(?i)\+|,?\s+(?:and|or) (?:above|later|newer|higher|greater|up)\b")
_REQUIREMENT = re.compile(r"(?i)requir|need|support|available|minimum|least|only|\bhas\b|against")
_CONTEXT = 120


def is_aside(text: str, passage: Passage, mention: VersionMention, *, in_code: bool) -> bool:
    before = text[max(mention.start - _CONTEXT, passage.start) : mention.start]
    # In a guide, an example is what readers will type.
    if _HISTORY.search(before) or (in_code and _EXAMPLE.search(before)):
        return True
    if not passage.is_comment:
        return False
    # "A bug in 10.2 and later" is still true. "Needs 10.2 or later" no longer needs saying.
    end = mention.versions[-1].end
    around = before + text[end : min(end + _CONTEXT, passage.end)]
    is_still_true = _OR_NEWER.match(text, end) and not _REQUIREMENT.search(around)
    return bool(is_still_true or _ADDRESS.search(before))
