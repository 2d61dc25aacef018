"""What the user, the packs and the project say about where a library is present.

None of it is taken to make a macro real. It only excuses a build in which the macro is missing
although it was said to be there, and then only if something out of sight could have supplied it.
"""

import re
from collections.abc import Iterator
from functools import cache

from cudnncompat.build.signs import port_sign
from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import api_table
from cudnncompat.packs.pack import Family, Pack, Port, is_flag, matches, stem
from cudnncompat.packs.policy import Support
from cudnncompat.project.config import Settings
from cudnncompat.project.graph import base_name
from cudnncompat.project.paths import extension
from cudnncompat.verify.includes import Revision
from cudnncompat.verify.scanner import INCLUDES, Requirement, names, without_text
from cudnncompat.verify.slicing import Slice

DEFINED = re.compile(r"\bdefined\s*(?:\(\s*\w+\s*\)|\w+)")
_ONE_FLAG = re.compile(r"(!?)\s*(?:defined\b)?[\s(]*(\w+)[\s)]*")


def claims(family: Family, support: Support, sliced: Slice) -> list[str]:
    """The conditions under which the family's macros are said to be real."""
    if family.compiler:
        return list(family.shown_by)
    if support.required:
        return ["1"]
    if support.present_if is not None:
        return [*family.shown_by, *support.present_if]
    valued = {name for text in sliced.conditions for name in names(DEFINED.sub("", text))}
    # A flag that only #ifdef ever tests is on at any value.
    guards = _include_guards(sliced.revisions[0], family)
    # Whatever its name, a flag that keeps the header out shows the opposite.
    against = {name for guard in guards for name in _negated(guard)}
    flags = [
        f"{name} + 0" if name in valued else f"defined({name})"
        for name in sorted(sliced.tested - against)
        if is_flag(name, family.flags)
    ]
    texts = [" && ".join(f"{'!' * (not holds)}({test})" for test, holds in path) for path in guards]
    used = [text for text in texts if not sliced.tested.isdisjoint(names(text))]
    return [*family.shown_by, *flags, *used]


def _negated(guard: tuple[Requirement, ...]) -> Iterator[str]:
    """The flags that must be off for some conditions to be met, where a test has just the one."""
    for condition, holds in guard:
        if (found := _ONE_FLAG.fullmatch(condition)) and holds == bool(found[1]):
            yield found[2]


@memoized
def native_flags(sliced: Slice, port: Port) -> set[str]:
    """The flags that no build for the port sets: `X_CUDA`, in a chain that goes on to `X_HIP`."""
    ends = {*(flag.rpartition("_")[2] for flag in port.flags), port.title}
    own = f"_{port.owner.upper()}"
    pairs = (
        (_ONE_FLAG.fullmatch(line.path[-2].condition), _ONE_FLAG.fullmatch(line.condition))
        for walk, kept in zip(sliced.walks, sliced.kept, strict=True)
        for path in kept
        for line in walk.revision.scan(path).lines
        if line.name.startswith("elif") and line.own > 1
    )
    return {
        first[2]
        for first, second in pairs
        if first and second and not first[1] and not second[1] and first[2].endswith(own)
        if second[2].removeprefix(first[2].removesuffix(own) + "_") in ends
    }


def defaults_to_true(claim: str, sliced: Slice) -> bool:
    """Such a flag shows something only if the build itself sets it."""
    return any(
        line.path[-1:] == (Requirement(f"!defined({name})", True),)
        and re.fullmatch(r"\(?([1-9]\d*|true|)\)?", line.body.strip())
        for name in names(claim)
        for _, line in sliced.definitions.get(name, ())
    )


class ApiNames:
    """The names that code cannot use without a family's header."""

    def __init__(self, family: Family, pack: Pack, sliced: Slice) -> None:
        self._family = family
        self._pack = pack
        self._sliced = sliced
        stems = "|".join(re.escape(stem(pattern)) for pattern in family.api)
        self.stems = re.compile(rf"(?:{stems})\w*" if stems else "(?!)")
        self._needs_header = cache(self._decide)

    def is_used(self, code: str) -> bool:
        """`code` has no comments and no literals."""
        whole = (
            found[0]
            for found in self.stems.finditer(code)
            if not names(code[found.start() - 1 : found.start()])
        )
        return any(map(self._needs_header, whole))

    def _decide(self, name: str) -> bool:
        if not matches(name, self._family.api) or name in self._sliced.definitions:
            return False
        if self._pack.api_table and name not in api_table(self._pack).rows:
            return False
        # A project may declare a few names itself, to build without the library.
        declared = re.compile(
            rf"\btypedef\b[^;]*\b{name}\s*;|\b(?:using|enum|struct)\s+{name}\s*[=;{{]"
            rf"|\b(?!return\b|else\b)\w+[ \t*]+{name}\s*\([^;{{]*\{{"
        )
        revision = self._sliced.revisions[0]
        scans = (
            revision.scan(path)
            for walk in self._sliced.walks
            if walk.revision is revision
            for path in walk.live
        )
        return not any(
            name in scan.text and declared.search(without_text(scan.text)) for scan in scans
        )


@memoized
def _include_guards(revision: Revision, family: Family) -> list[tuple[Requirement, ...]]:
    """The conditions that the project puts around its includes of the family's headers."""
    headers = {base_name(f"<{header}") for header in (*family.headers, *family.included_by)}
    macros = {macro.name for other in revision.families for macro in other.macros}
    found = {
        line.path: None
        for path, spellings in revision.graph.spellings.items()
        if not headers.isdisjoint(map(base_name, spellings))
        for line in revision.scan(path).lines
        if line.name in INCLUDES and family in revision.targets(path)[line.start].families
        if line.path and macros.isdisjoint(names(" ".join(test for test, _ in line.path)))
    }
    return [*found]


@memoized
def builds_for(revision: Revision, port: Port, settings: Settings) -> bool:
    """Whether the tree shows any sign of a port, outside the folders that are excluded."""
    project = revision.project
    signs = (*port.flags, *port.compiler_flags, *port.signs)
    includes = tuple(f"{mark}{folder}/" for folder in port.folders for mark in '<"')
    for path in settings.not_excluded(project.cpp_files, project.root):
        if (
            extension(path) in port.extensions
            or any(spelling.startswith(includes) for spelling in revision.graph.spellings[path])
            or any(matches(name, signs) for name in project.tested(path))
        ):
            return True
    patterns = settings.packs.get(port.owner).build_signs.port
    return bool(port_sign(project, patterns, lambda path: settings.excludes(path, project.root)))
