"""Decides which errors count: those that another toolchain, or an earlier revision, does not have.

The flags are often guessed and headers may be missing, so an error alone proves nothing.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from cudnncompat.compilers.diagnostics import Answer, Diagnostic, Place
from cudnncompat.compilers.runner import PREPROCESSOR

# Gives the text of a line, in one state of the project.
Lines = Callable[[Place], bytes]

# What a compiler says once it has lost its way after an earlier error.
_ECHO = re.compile(r"^expected |<error|<expression error>|\{type error\}|^parsing restarts")
# Line numbers and guesses at a name change with edits elsewhere.
_INCIDENTAL = re.compile(r"\b\d+\b|; did you mean.*")


def witnesses(error: Diagnostic, failing: Answer, others: Mapping[str, Answer]) -> list[str]:
    """Return the toolchains among `others` which show that an error is down to the version."""
    return [label for label, other in others.items() if _refutes(other, error, failing)]


def _refutes(other: Answer, error: Diagnostic, failing: Answer) -> bool:
    if error.missing:
        return any(path.endswith("/" + error.missing) for path in other.included)
    if failing.missing - other.missing or error.step not in other.steps:
        return False
    if other.is_clean:
        return True
    # Both fail, so the error may be one that they share, and only recover from in other ways.
    path, line = error.place
    if any(own.place == error.place for own in other.errors):
        return False
    if error.step == PREPROCESSOR:
        return other.is_parsed
    origins = {own.origin for own in other.errors}
    if any(own.in_header and own.origin not in origins for own in failing.errors):
        return False
    is_shared = error.subject and any(own.subject == error.subject for own in other.errors)
    is_plain = error.origin == error.place and not _ECHO.search(error.message)
    return is_plain and line in other.kept.get(path, ()) and not is_shared


def causes(errors: Iterable[Diagnostic], lines: Lines) -> Iterator[Diagnostic]:
    """Yield the errors of one compilation that do not seem to follow from an earlier one."""
    earlier: dict[Place, bytes] = {}
    for error in errors:
        if error.place in earlier:
            continue
        name = error.subject.encode()
        # A declaration that failed leaves its name undeclared.
        is_lost = name and any(
            re.search(rb"[\w>*&]\s+[*&]*%b\s*[=;({\[,)]" % name, text) for text in earlier.values()
        )
        if not (earlier and (is_lost or _ECHO.search(error.message))):
            yield error
        earlier[error.place] = lines(error.place)
        # Nothing that follows a header which cannot be read is reliable.
        if error.in_header:
            return


def added(
    before: Sequence[Diagnostic], after: Sequence[Diagnostic], old: Lines, new: Lines
) -> list[Diagnostic]:
    """Return what one toolchain says after an edit, and did not say before it.

    Lines move, so diagnostics are paired off by their message, first with the text of their line.
    """

    def with_text(one: Diagnostic, lines: Lines) -> Hashable:
        return _INCIDENTAL.sub("", one.message), b"".join(lines(one.place).split())

    def with_file(one: Diagnostic, _: Lines) -> Hashable:
        return _INCIDENTAL.sub("", one.message), one.place[0]

    for key in (with_text, with_file):
        old_keys, new_keys = [key(one, old) for one in before], [key(one, new) for one in after]
        before, after = _unpaired(before, old_keys, new_keys), _unpaired(after, new_keys, old_keys)
    # An earlier error has left a type unknown, and mending part of the line changes the words.
    return [one for one in after if "<error" not in one.message]


def are_alike(one: Diagnostic, other: Diagnostic) -> bool:
    """Whether two diagnostics differ in nothing but line numbers."""
    words = {_INCIDENTAL.sub("", each.message) for each in (one, other)}
    return len(words) == 1 and one.place[0] == other.place[0]


def _unpaired(
    items: Sequence[Diagnostic], keys: Sequence[Hashable], others: Sequence[Hashable]
) -> list[Diagnostic]:
    left = Counter(others)
    found = []
    for item, key in zip(items, keys, strict=True):
        left[key] -= 1
        found += [item] * (left[key] < 0)
    return found
