"""Works out which macros, and which directives of other files, can change a file's tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cudnncompat.packs.pack import Family, stem
from cudnncompat.verify.includes import IncludeWalk, Revision
from cudnncompat.verify.scanner import CONDITIONALS, Chunk, ScannedFile, names, scan

_CALL = re.compile(
    r"\b(?!(?:defined|not|and|or|not_eq|compl|bitand|bitor|xor)\b)([A-Za-z_]\w*)\s*\("
)
_SAVED = re.compile(r'_macro\s*\(\s*\\?"(\w+)')
_QUOTED = re.compile(r"(?<!#)#(?!#)\s*\w+")
_NOT_MACROS = frozenset(
    ("defined", "true", "false", "not", "and", "or", "not_eq", "compl", "bitand", "bitor", "xor")
)


def calls(condition: str) -> Iterator[tuple[str, int, int]]:
    """The name and the span of each outermost call."""
    at = 0
    while found := _CALL.search(condition, at):
        at, depth = found.end(), 1
        while depth and at < len(condition):
            depth += (condition[at] == "(") - (condition[at] == ")")
            at += 1
        yield found[1], found.start(), at


class Slice:
    """The directives that matter to one changed file, in each of its units and both revisions.

    `tested` has the macros that reach a condition which matters. `wanted` adds those that the
    changed lines use. `kept` has, for each walk, the offsets of the directives to stage by file.
    `opaque` has a stand-in macro for each call, in a condition, of a macro that is out of sight.
    `discarding` has the macros that may drop an argument, so that code in it need not compile.
    """

    def __init__(self, path: str, revisions: Sequence[Revision], units: Sequence[str]) -> None:
        self.path = path
        self.revisions = revisions
        self.units = units
        self.walks = [revision.walk(unit) for revision in revisions for unit in units]
        self.scans = [scan(revision.project.data(path)) for revision in revisions]
        self.tested: set[str] = set()
        self.wanted: set[str] = set()
        self.conditions: dict[str, None] = {}
        self.opaque: dict[str, str] = {}
        self.definitions: dict[str, list[tuple[str, Chunk]]] = {}
        self.guards: set[str] = set()
        self.kept: list[dict[str, set[int]]] = []
        files = {(walk.revision, file): None for walk in self.walks for file in walk.live}
        for revision, file in files:
            self.guards.update(revision.scan(file).guards)
            if revision is revisions[0] or revision.scan(file).text != revisions[0].scan(file).text:
                for line in revision.scan(file).lines:
                    if line.name == "define":
                        self.definitions.setdefault(line.macro, []).append((file, line))
        self.discarding = _discarding(self.definitions)
        stems = [stem(pattern) for family in revisions[0].families for pattern in family.api]
        for statement in self.scans[0].text.split(";"):
            if any(start in statement for start in stems):
                self._want(self.discarding.intersection(names(statement)))
        self._want(_near_changes(*(own.text for own in self.scans)))
        for own in self.scans:
            self._want(line.macro for line in own.lines if line.name == "define")
            for line in own.lines:
                self.test(line.condition)

    @property
    def families(self) -> list[Family]:
        return [
            family
            for family in self.revisions[0].families
            if any(macro.name in self.wanted for macro in family.macros)
        ]

    def _want(self, new: Iterable[str]) -> None:
        pending = list(new)
        for name in pending:
            if name not in self.wanted:
                self.wanted.add(name)
                for _, line in self.definitions.get(name, ()):
                    pending += names(line.body)

    def test(self, condition: str) -> None:
        """Note a condition that some staged file has."""
        if not condition or condition in self.conditions:
            return
        self.conditions[condition] = None
        pending = names(self.stubbed(condition))
        for name in pending:
            if name not in self.tested and name not in _NOT_MACROS:
                self.tested.add(name)
                for _, line in self.definitions.get(name, ()):
                    head = line.body.partition(")")[0] if line.body.startswith("(") else ""
                    pending += [used for used in names(line.body) if used not in names(head)]
        self._want(self.tested - self.wanted)

    def widen(self, lines: Iterable[str]) -> None:
        """Take in the macros of some lines, and the conditions that changed in other files."""
        self._want(names(" ".join(lines)))
        for path in dict.fromkeys(path for walk in self.walks for path in walk.live):
            old, new = (
                {line.condition for line in revision.scan(path).lines}
                for revision in self.revisions
            )
            for condition in sorted(old ^ new):
                self.test(condition)

    def is_defined(self, name: str) -> bool:
        """Whether the units' files or a library define it."""
        families = self.revisions[0].families
        return name in self.definitions or any(
            macro.name == name for family in families for macro in family.macros
        )

    def stubbed(self, condition: str) -> str:
        """A condition, with each call of an unknown macro turned into a macro of its own."""
        for name, start, end in reversed([*calls(condition)]):
            if not self.is_defined(name):
                call = "".join(condition[start:end].split())
                macro = self.opaque.setdefault(call, f"CUDNNCOMPAT_CALL_{len(self.opaque)}")
                condition = f"{condition[:start]} {macro} {condition[end:]}"
        return condition

    def settle(self) -> None:
        """Keeping a directive makes the conditions around it matter, which keeps more."""
        size = -1
        while size < len(self.wanted) + len(self.conditions):
            size = len(self.wanted) + len(self.conditions)
            self.kept = [self._slice(walk) for walk in self.walks]

    def _slice(self, walk: IncludeWalk) -> dict[str, set[int]]:
        families = set(self.families)
        kept: dict[str, set[int]] = {self.path: set()}
        for path, live in walk.live.items():
            file = walk.revision.scan(path)
            if starts := {
                line.start
                for line in file.lines
                if (line.name in ("define", "undef") and line.macro in self.wanted)
                or (line.name in ("pragma", "") and self._saves_wanted(file, line))
                or (line.start in live and not families.isdisjoint(live[line.start].families))
            }:
                kept[path] = starts
        size = 0
        while size < len(kept):
            size = len(kept)
            for path, live in walk.live.items():
                if starts := {start for start, target in live.items() if target.path in kept}:
                    kept.setdefault(path, set()).update(starts)
        for path, starts in kept.items():
            lines = walk.revision.scan(path).lines
            chains = {chain for line in lines if line.start in starts for chain in line.chains}
            for line in lines:
                if line.name in CONDITIONALS and line.chains and line.chains[-1] in chains:
                    self.test(line.condition)
        return kept

    def _saves_wanted(self, file: ScannedFile, line: Chunk) -> bool:
        """Whether it has a `push_macro` or `pop_macro` of a macro that matters."""
        is_there = file.text.find("_macro", line.start, line.end) >= 0
        saved = _SAVED.findall(file.text, line.start, line.end) if is_there else ()
        return not self.wanted.isdisjoint(saved)


def _discarding(definitions: dict[str, list[tuple[str, Chunk]]]) -> set[str]:
    """The function-like macros that may leave out or quote an argument, or call one that may."""
    found = []
    callers: dict[str, list[str]] = {}
    for name, sites in definitions.items():
        for _, line in sites:
            if line.body.startswith("("):
                head, _, body = line.body.partition(")")
                used = set(names(_QUOTED.sub("", body)))
                if not used.issuperset(names(head.replace("...", " __VA_ARGS__"))):
                    found.append(name)
                for callee in used & definitions.keys():
                    callers.setdefault(callee, []).append(name)
    for name in found:
        found += callers.pop(name, ())
    return set(found)


def _near_changes(old: str, new: str) -> set[str]:
    """The names on the lines that only one revision has, and on their neighbours."""
    found: set[str] = set()
    for text, other in ((old, new), (new, old)):
        lines, others = text.split("\n"), set(other.split("\n"))
        for index, line in enumerate(lines):
            if line not in others:
                found.update(names(" ".join(lines[max(index - 1, 0) : index + 2])))
    return found
