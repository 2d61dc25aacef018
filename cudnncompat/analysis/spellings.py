"""Finds where text names versions of a library: "CUDA 11.2", `cu118`, `cuda: [11.8]`, "Pascal".

The words come from the pack's [mentions] table. The ways to join them to a number are here.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import groupby
from typing import NamedTuple

from cudnncompat.errors import UsageError
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.policy import Support, version_span
from cudnncompat.packs.version_set import Version, after, padded

_NUMBER = r"\d{1,4}(?:\.\d{1,5}){0,3}"
# "11.x" and "90a" are versions. "10x", "8%" and "11th" are not.
_VERSION = rf"[vV]?(?P<number>{_NUMBER})(?:\.[xX*]|[af])?(?![A-Za-z\d%]|[.|]\d)"
_WRAP = r"[ \t]*\r?\n[ \t]*(?://[/!]?|[*#>])?[ \t]*"
_YAML_ITEM = r"[ \t]*(?:#.*)?\r?\n[ \t]*-[ \t]+"
_QUOTE = r"[\"'`*]{0,2}"
_OPERATOR = r"[<>]=?|==?"
_BELOW_WORDS = r"older than|earlier than|lower than|less than|prior to|before|below|until"
_FILLER = r"versions?|ver\.?|releases?|is|of|at least|newer than|after|from|since"
_AFTER_NAME = re.compile(
    rf"{_QUOTE}(?:[ \t_-]+(?:{_FILLER})){{0,2}}"
    rf"(?:[ \t]*\(?(?P<relation>{_OPERATOR}|{_BELOW_WORDS})[ \t]*|[ \t]{{1,2}}|[-_/@]?"
    rf"|(?P<loose>:{_YAML_ITEM}|[ \t]*:[ \t]*\[?|{_WRAP})){_QUOTE}{_VERSION}",
    re.IGNORECASE,
)
_AFTER_SETTING = re.compile(
    rf"{_QUOTE}(?::{_YAML_ITEM}|[ \t]*(?::-|[:?+]?=|:)[ \t]*[\[(]?|[ \t]+){_QUOTE}{_VERSION}"
)
# A Debian or RPM package, such as cuda-nvcc-11-8.
_PACKAGE = re.compile(r"(?:[-_][a-z]+){0,4}([-_])(?P<number>\d{1,2}\1\d)(?![A-Za-z\d.])")
_TAG = re.compile(r"_?(?P<number>\d{1,4})[xaf]?(?![A-Za-z\d]|\.\d)")
_NEXT_ITEM = re.compile(
    rf"(?:\+PTX|-real|-virtual)?{_QUOTE}"
    rf"(?:{_YAML_ITEM}|(?:,?[ \t]+(?:and|or|to|through)[ \t]|[ \t]*[,;/~-])\s*|[ \t]+)"
    rf"{_QUOTE}{_VERSION}"
)
_UNIT = re.compile(
    r"(?i)[ -]?(?:bits?|bytes?|[kmg]i?b|[mun]?s|times|threads?|streams?|devices?|gpus)\b"
)
_BELOW = re.compile(
    rf"(?i)(?:\b(?:{_BELOW_WORDS}|(?:fixed|resolved) (?:in|with))\s+|\bpre[- ]|< ?)$"
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n\s*\n")
# One digit below this more often counts devices or tests, as in "cuda1".
_LEAST_LONE_DIGIT = 7
_CONTEXT = 120


class Named(NamedTuple):
    """A number or code name in text. It stands for the versions from `low` to before `high`."""

    start: int
    end: int
    low: Version
    high: Version


class VersionMention(NamedTuple):
    """A library's name with one version or a list. `is_below`: it means those before the first."""

    start: int
    versions: list[Named]
    is_below: bool


class Spellings:
    """The search for one library's versions."""

    def __init__(self, pack: Pack) -> None:
        self._pack = pack
        words = pack.mentions
        code_names = [name for name in pack.version_names if name.isalpha() and words.near]
        # These search text in lower case, which is several times quicker than ignoring case.
        kinds = {
            "setting": map(_setting_pattern, words.settings),
            "name": ("[ _-]?".join(map(re.escape, name.lower().split())) for name in words.names),
            "tag": (re.escape(tag.lower()) + r"(?=_?\d)" for tag in words.tags),
            "code name": (name + r"\b" for name in code_names),
        }
        # A pattern whose alternatives all start alike is searched at the speed of a plain string.
        self._patterns = [
            (kind, re.compile("|".join(alike)))
            for kind, parts in kinds.items()
            for _, alike in groupby(sorted(parts, reverse=True), lambda part: part[:2])
        ]

    def find(self, text: str) -> list[VersionMention]:
        """The mentions, in order."""
        found: dict[int, VersionMention] = {}
        lowered = text.lower()
        for kind, pattern in self._patterns:
            for word in pattern.finditer(lowered):
                if kind != "setting" and "a" <= lowered[word.start() - 1 : word.start()] <= "z":
                    continue
                versions, relation = self._read(kind, text, *word.span())
                before = text[max(word.start() - _CONTEXT, 0) : word.start()]
                if versions:
                    lead = _BELOW.search(before)
                    is_below = bool(lead or _BELOW.search(relation + " "))
                    start = word.start() - (len(lead[0]) if lead else 0)
                    found.setdefault(versions[0].start, VersionMention(start, versions, is_below))
        return sorted(found.values())

    def _read(self, kind: str, text: str, start: int, end: int) -> tuple[list[Named], str]:
        """The versions that follow a word, and the comparison between them, if any."""
        word = text[start:end]
        if kind == "code name":
            is_gpu = word[0].isupper() and self._is_about_gpus(text, start, end)
            return [named] if is_gpu and (named := self._named(word, start, end)) else [], ""
        if kind == "tag":
            return self._tagged(tag) if (tag := _TAG.match(text, end)) else [], ""
        if kind == "setting":
            name = re.split(r"[^\w-]", text[max(start - _CONTEXT, 0) : end])[-1]
            fits = _fits(name.replace("-", "_"), self._pack.mentions.settings)
            return self._list(_AFTER_SETTING.match(text, end)) if fits else [], ""
        is_exact = word in self._pack.mentions.names
        # "VS 2015" is a version, and "8 vs 12" is not.
        if len(word) <= 3 and not is_exact:
            return [], ""
        if (package := _PACKAGE.match(text, end)) and not self._pack.compact:
            number = package["number"].replace(package[1], ".")
            return [named] if (named := self._named(number, *package.span("number"))) else [], ""
        first = _AFTER_NAME.match(text, end)
        if not first or _UNIT.match(text, first.end()):
            return [], ""
        if first["number"].isdigit():
            is_prose = is_exact and first[0].startswith(" ")
            if first["loose"] or (int(first["number"]) < _LEAST_LONE_DIGIT and not is_prose):
                return [], ""
        return self._list(first), first["relation"] or ""

    def _list(self, item: re.Match[str] | None) -> list[Named]:
        versions: list[Named] = []
        while item and (named := self._named(item["number"], item.start("number"), item.end())):
            versions.append(named)
            item = _NEXT_ITEM.match(item.string, item.end())
            # A small whole number is a count, a patch level or the next item of a numbered list.
            if item and item["number"].isdigit() and int(item["number"]) < _LEAST_LONE_DIGIT:
                break
        return versions

    def _tagged(self, tag: re.Match[str]) -> list[Named]:
        """`11` is a major version, and `118` is 11.8."""
        digits = tag["number"]
        # Only a compiler's own spelling, `sm_10`, means 1.0.
        if self._pack.compact and len(digits) == 2 and tag[0] == f"_{digits}":
            digits = ".".join(digits)
            return [named] if (named := self._named(digits, tag.start("number"), tag.end())) else []
        for major, minor in ((digits, ""), (digits[:-1], "." + digits[-1])):
            named = self._named(major + minor, tag.start("number"), tag.end())
            if named and int(major) >= _LEAST_LONE_DIGIT:
                return [named]
        return []

    def _named(self, word: str, start: int, end: int) -> Named | None:
        """None unless the word stands for a release, or for a version newer than all of them."""
        if self._pack.compact and word.isdigit():
            if len(word) == 1:
                return None
            # "SM10x" is the major version 10, not 1.0.
            word += ".0" * any(release[0] == int(word) for release in self._pack.releases)
        with suppress(UsageError):
            first, last = version_span(word, self._pack)
            low, high = padded(first), after(last)
            releases = self._pack.releases
            if low > releases[-1] or any(low[:2] <= r[:2] and r < high for r in releases):
                return Named(start, end, low, high)
        return None

    def _is_about_gpus(self, text: str, start: int, end: int) -> bool:
        """Code names are also people's names, as in "Pascal's triangle" or "Maxwell solver"."""
        before = _SENTENCE_END.split(text[max(start - _CONTEXT, 0) : start])[-1]
        behind = _SENTENCE_END.split(text[end : end + _CONTEXT])[0]
        if behind.startswith("'s"):
            return False
        others = re.findall(r"\w+", f"{before} {behind}")
        return any(_fits(other, self._pack.mentions.near) for other in others)


def mentions_in(
    policy: Mapping[str, Support], text: str
) -> Iterator[tuple[Support, VersionMention]]:
    """Yield each mention of a version of a library that has a policy."""
    for support in (support for support in policy.values() if any(support.pack.mentions)):
        yield from ((support, mention) for mention in _spellings(support.pack).find(text))


@memoized
def _spellings(pack: Pack) -> Spellings:
    return Spellings(pack)


def dropped(support: Support, mention: VersionMention) -> Named | None:
    """The first of a mention's versions that is older than every supported one."""
    floor = support.versions.floor
    if mention.is_below:
        return mention.versions[0] if mention.versions[0].low <= floor else None
    return next((named for named in mention.versions if named.high <= floor), None)


def still_matters(support: Support, mention: VersionMention) -> bool:
    """Whether a comment is about supported versions too, as in "a bug in 11.8 and 12.0".

    To name the floor alone, as in "remove this with CUDA 12", does not count.
    """
    floor, last = support.versions.floor, mention.versions[-1]
    return last.low > floor or (len(mention.versions) > 1 and last.high > floor)


def _fits(word: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(word.lower(), glob.lower()) for glob in globs)


def _setting_pattern(glob: str) -> str:
    """The end of a name that fits a glob. YAML writes `-` for `_`."""
    pieces = re.escape(glob.lower().lstrip("*")).replace("_", "[_-]").split(r"\*")
    return r"\w{0,40}".join(pieces) + r"(?![\w-])"
