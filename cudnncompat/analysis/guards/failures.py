"""The words by which code stops or complains, in every language. A test that leads there stays."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_STOPS = {
    *("abort", "exit", "quit", "terminate", "fatal", "throw", "raise", "panic", "die", "bail"),
    *("fail", "failure", "trap", "unreachable", "critical"),
}
_CHECKS = {"check", "dcheck", "icheck", "enforce", "require", "expect", "verify", "ensure", "error"}
# These three are parts of words, as in `ncclInternalError` and `fprintf`.
_FAILURES = (
    *("error", "fail", "invalid", "unsupport", "notsupport", "unimplement", "notimplement"),
    *("unavailab", "notavailab"),
)
_REPORTS = ("print", "warn", "log", "error", "write", "echo", "fail", "info")
_COMPLAINTS = (
    *("stderr", "cerr", "error", "warn", "requir", "need", "support", "must", "too old", "newer"),
    *("later", "least", "minimum", "upgrade", "fail", "incompatible", "cannot"),
)


def words_of(name: str) -> list[str]:
    """Split a name or some text into words in lower case: `CheckGPU_version` has three."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def asserts(name: str) -> bool:
    """Whether a call fails depending on a condition that it is given."""
    return "assert" in name.lower() or not _CHECKS.isdisjoint(words_of(name)) or fails(name)


@lru_cache(maxsize=4096)
def fails(name: str) -> bool:
    """Whether a call is, by its name, one that never returns. So is a macro such as `MY_ERROR`."""
    words = set(words_of(name))
    if name.isupper() and "error" in words:
        return not words & {"check", "if", "on", "log"}
    return not _STOPS.isdisjoint(words)


def names_failure(name: str) -> bool:
    """Whether a name is that of a bad status, such as `NOT_SUPPORTED`, `kErr` or `EINVAL`."""
    words = words_of(name)
    is_errno = len(name) > 4 and name.isalpha() and name.isupper() and name[0] == "E"
    joined = "".join(words)
    return is_errno or "err" in words or any(part in joined for part in _FAILURES)


def reports(name: str) -> bool:
    """Whether a call, by its name, prints or logs a message."""
    return any(part in name.lower() for part in _REPORTS)


def complains(text: str) -> bool:
    """Whether some code, with its strings, says that something is wrong."""
    lower = text.lower()
    return any(part in lower for part in _COMPLAINTS)
