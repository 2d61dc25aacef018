"""Rewords the findings of a saved file, so that the bot says in its own voice only its own words.

A fork's author can write that file. Each rule's summary comes from this release, and all other
text is quoted as the pull request's.
"""

from cudnncompat.checks import registry
from cudnncompat.finding import FileError, Finding

NOTICE = "These results come from the pull request's own run, which its author can change."
_UNKNOWN_RULE = "unknown-rule"
_LONGEST_QUOTE = 600


def reworded(finding: Finding) -> Finding:
    """Return a finding with our wording, and without a fix that its rule could not have."""
    related = tuple(place._replace(message=_quoted(place.message)) for place in finding.related)
    if finding.rule not in registry.names():
        said = _quoted(f"{finding.rule}: {finding.message}")
        message = f"A finding of a rule that this release lacks. {said}"
        return finding._replace(rule=_UNKNOWN_RULE, message=message, related=related, fix=None)
    rule, fix = registry.get(finding.rule), finding.fix
    if fix and rule.fix:
        safety = fix.safety if rule.fix == "safe" else "unsafe"
        fix = fix._replace(safety=safety, message=_quoted(fix.message))
    return finding._replace(
        severity=rule.severity,
        message=f"{rule.summary}. {_quoted(finding.message)}",
        related=related,
        fix=fix if rule.fix else None,
    )


def reworded_error(error: FileError) -> FileError:
    return error._replace(message=_quoted(error.message[:150]))


def _quoted(text: str) -> str:
    """Return text as one piece of code, which it cannot end early."""
    cut = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."
    inner = cut.replace("`", "'").strip() or "..."
    return f"The pull request says: `{inner}`"
