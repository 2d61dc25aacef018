"""The entries of a first configuration, and the text that they make."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum
from itertools import groupby
from typing import NamedTuple

from cudnncompat.output.terminal import counted, printable

_HEADING = (
    "# The versions that this project supports. Each line says where it comes from.",
    "# A setting behind a # is a proposal: remove the # if it is true of your project.",
)
_NOTHING = ("", "# No file here tests a library's version.", "# [cuda]", '# versions = "N-1"')
# Each entry for one of these keys is one item of its list.
_LISTS = ("exclude", "assume", "present-if", "getters", "variables")

# A list that only makes sense whole has a comment for each item.
Value = str | bool | tuple[tuple[str, str], ...]


class Standing(Enum):
    FACT = "stated by the user, enforced by every build, or the cautious side of a doubt"
    PROPOSAL = "a guess, which counts only once the user accepts it"
    BLANK = "a key for the user to fill in"


class Entry(NamedTuple):
    """A setting with its evidence. A proposal is recommended unless it has a `doubt`."""

    key: str
    value: Value
    evidence: str
    doubt: str = ""
    standing: Standing = Standing.PROPOSAL
    table: str = ""

    @property
    def is_recommended(self) -> bool:
        return self.standing is Standing.PROPOSAL and not self.doubt

    @property
    def setting(self) -> str:
        """The key and its value, on one line."""
        value = [text for text, _ in self.value] if isinstance(self.value, tuple) else self.value
        return f"{self.key} = {json.dumps([value] if self.key in _LISTS else value)}"

    def reasons(self, freed: int | None) -> str:
        text = ", but ".join(filter(None, (self.evidence, self.doubt)))
        return text if freed is None else f"{text}; frees {counted(freed, 'fix', 'fixes')}"


def fact(key: str, value: Value, evidence: str) -> Entry:
    return Entry(key, value, evidence, standing=Standing.FACT)


def pattern_for(path: str, anchor: str = "/") -> str:
    """The gitignore pattern for just one relative path."""
    escaped = "".join("\\" * (letter in "*?[\\") + letter for letter in path)
    return anchor + "\\" * path.startswith(("#", "!")) + escaped


def in_force(entries: Sequence[Entry], accepted: Collection[Entry]) -> list[Entry]:
    """The facts and the accepted proposals. A later value for a key replaces an earlier one."""
    live = (entry for entry in entries if entry.standing is Standing.FACT or entry in accepted)
    return list({(e.table, e.key, e.value if e.key in _LISTS else ""): e for e in live}.values())


def configuration(
    entries: Sequence[Entry], accepted: Collection[Entry], freed: Mapping[Entry, int]
) -> str:
    """The file's text. `freed` has the number of fixes that each proposal frees."""
    live = in_force(entries, accepted)
    is_proposing = any(e.standing is Standing.PROPOSAL and e not in live for e in entries)
    lines = list(_HEADING[: 1 + is_proposing])
    for table, own in groupby(entries, lambda entry: entry.table):
        lines += ["", f"[{table}]"] if table else [""]
        by_key: dict[str, list[Entry]] = {}
        for entry in own:
            if entry in live or entry.standing is not Standing.FACT:
                by_key.setdefault(entry.key, []).append(entry)
        for same in by_key.values():
            lines += _lines(same, live, freed)
    lines += () if any(entry.table for entry in entries) else _NOTHING
    return "".join(printable(line) + "\n" for line in lines)


def _lines(same: list[Entry], live: list[Entry], freed: Mapping[Entry, int]) -> Iterator[str]:
    """The lines for one key."""
    key, is_set = same[0].key, any(entry in live for entry in same)
    if key in _LISTS:
        yield f"{'# ' * (not is_set)}{key} = ["
    for entry in same:
        mark, reasons = "# " * (entry not in live), entry.reasons(freed.get(entry))
        if key in _LISTS:
            yield f"{mark}  {json.dumps(entry.value)},  # {reasons}"
            continue
        reasons += f"; it replaces the other `{key}`" if mark and is_set else ""
        if isinstance(entry.value, tuple):
            yield f"{mark}{key} = [  # {reasons}"
            for text, why in entry.value:
                yield f"{mark}  {json.dumps(text)},{why and '  # '}{why}"
            yield f"{mark}]"
        else:
            yield f"{mark}{entry.setting}  # {reasons}"
    if key in _LISTS:
        yield f"{'# ' * (not is_set)}]"
