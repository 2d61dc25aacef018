"""Patterns in gitignore syntax.

Importing `pathspec` for this would take half as long as starting Python does, in every hook run.
The tests compare the result with git's.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache

_CLASSES = {"digit": "0-9", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z"}
_TOKEN = r"\*+|\[(?P<negated>[!^]?)(?P<members>\]?(?:\[:\w+:\]|\\.|[^\]])*+)\]|\\?."
_NEVER = "(?!)"


class Patterns:
    """One file's patterns. Paths are relative to that file's folder."""

    def __init__(self, lines: Iterable[str], ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        self._names: dict[str, list[_Pattern]] = {}
        self._globs: list[_Pattern] = []
        for order, line in enumerate(lines):
            text = (line.lower() if ignore_case else line).rstrip("\r\n")
            trimmed = text.rstrip(" ")
            text = trimmed + " " if trimmed.endswith("\\") and trimmed != text else trimmed
            if text.strip("!/") and not text.startswith("#"):
                pattern = _Pattern(order, text)
                if pattern.key:
                    self._names.setdefault(pattern.key, []).append(pattern)
                else:
                    self._globs.append(pattern)
        needles = dict.fromkeys(re.escape(pattern.needle) for pattern in self._globs)
        self._may_fit = re.compile("|".join(needles)).search
        self._folders: dict[str, bool] = {"": False}

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True if the last pattern that matches ignores the path, None if none matches."""
        path = path.lower() if self._ignore_case else path
        name = path.rpartition("/")[2]
        last = None
        suffix = "*" + name[name.rfind(".") :]
        globs = self._globs if self._globs and self._may_fit(path) else ()
        for group in (self._names.get(name, ()), self._names.get(suffix, ()), globs):
            for pattern in group:
                if (not last or pattern.order > last.order) and pattern.hits(path, name, is_folder):
                    last = pattern
        return last.ignores if last else None

    def covers(self, path: str) -> bool:
        """Whether a file is ignored, itself or through a folder above it."""
        return self._covers_folder(path.rpartition("/")[0]) or bool(self.verdict(path, False))

    def _covers_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            above = self._covers_folder(folder.rpartition("/")[0])
            self._folders[folder] = above or bool(self.verdict(folder, True))
        return self._folders[folder]


class _Pattern:
    def __init__(self, order: int, text: str) -> None:
        self.order = order
        self.ignores = not text.startswith("!")
        text = text.removeprefix("!")
        self.folders_only = text.endswith("/")
        text = text.removesuffix("/")
        self.anchored = "/" in text
        self.text = text.removeprefix("/")
        pieces = re.split(r"\[.*|[*?\\/]", self.text)
        # Most paths are turned away by a piece of plain text, before any regex is compiled.
        self.needle = max(pieces, key=len)
        self.plain = "/".join(pieces) == self.text
        name = self.text.rpartition("/")[2]
        by_suffix = not self.anchored and name == "*" + pieces[-1] and name.rfind(".") == 1
        self.key = name if self.plain or by_suffix else ""

    def hits(self, path: str, name: str, is_folder: bool) -> bool:
        subject = path if self.anchored else name
        if self.needle not in subject or (self.folders_only and not is_folder):
            return False
        if self.plain:
            return subject == self.text
        return bool(self.key) or _matches(_segments(self.text), subject.split("/"))


def _matches(segments: Sequence[re.Pattern[str] | None], names: Sequence[str]) -> bool:
    """Tracks how many names can have been matched so far, so no pattern makes it backtrack."""
    matched = {0}
    for segment in segments:
        if segment:
            matched = {n + 1 for n in matched if n < len(names) and segment.fullmatch(names[n])}
        elif matched:
            matched = set(range(min(matched), len(names) + 1))
    return len(names) in matched


@cache
def _segments(pattern: str) -> list[re.Pattern[str] | None]:
    """A regular expression for each name between slashes. None is `**`: any number of names."""
    names: list[list[re.Match[str]]] = [[]]
    for token in re.finditer(_TOKEN, pattern):
        if token[0] in ("/", "\\/"):
            names.append([])
        else:
            names[-1].append(token)
    segments = [
        None if len(tokens) == 1 and tokens[0][0].startswith("**") else _name_regex(tokens)
        for tokens in names
    ]
    # A final `**` means what is inside a folder, and not the folder itself.
    return segments if segments[-1] else [*segments, re.compile(".+", re.DOTALL)]


def _name_regex(tokens: Sequence[re.Match[str]]) -> re.Pattern[str]:
    between_stars = [""]
    for token in tokens:
        if token[0].startswith("*"):
            between_stars.append("")
        else:
            between_stars[-1] += _character_regex(token)
    first, *rest = between_stars
    # The first place that fits is as good as any, so an atomic group need not try the others.
    middle = "".join(f"(?>.*?{text})" for text in rest[:-1])
    try:
        return re.compile(first + middle + (".*" + rest[-1] if rest else ""), re.DOTALL)
    except re.error:
        return re.compile(_NEVER)


def _character_regex(token: re.Match[str]) -> str:
    if not token["members"]:
        return {"?": ".", "[": _NEVER}.get(token[0][0]) or re.escape(token[0][-1])
    members = re.sub(r"\[:(\w+):\]", lambda m: _CLASSES.get(m[1], ""), token["members"])
    members = re.sub(r"\\?(.)", lambda m: "-" if m[0] == "-" else re.escape(m[1]), members)
    return f"[{'^' if token['negated'] else ''}{members}]"
