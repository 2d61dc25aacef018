"""Adds the `#include` lines and the helper that a replacement needs."""

from collections.abc import Iterator
from posixpath import dirname

from cudnncompat.analysis.api.availability import Availability, Use
from cudnncompat.analysis.api.replacement import Replacement, guard_for, rewrites_of
from cudnncompat.edit import Splice
from cudnncompat.packs.pack import matches
from cudnncompat.preprocessor.tree import Arm, Tree
from cudnncompat.project.graph import is_standard
from cudnncompat.project.paths import extension
from cudnncompat.rewrite.includes import starts_at_file_scope, tests_for


def tests(arm: Arm, guard: str) -> bool:
    """Whether a branch has exactly this condition, as one that an earlier fix wrote has."""
    return " ".join(arm.directive.condition) == guard


def guarded(newline: bytes, guard: str, new: bytes, old: bytes = b"") -> bytes:
    """Return whole lines under an `#if`, with any `old` ones under its `#else`."""
    parts = [b"#if " + guard.encode(), new, *([b"#else", old] if old else []), b"#endif"]
    return b"".join(part.rstrip(b"\r\n") + newline for part in parts)


def includes(api: Availability, use: Use, found: Replacement, guard: str) -> list[Splice] | None:
    """Add what is missing after the last include above a use. None if there is no such place."""
    project, layout = api.sources.project, found.name.layout
    path, tree, newline = layout.path, layout.tree, project.source(layout.path).newline
    here = tree.arm_at(found.start)
    needed, arms = tests_for(tree, here), (arm for chain in tree.chains for arm in chain.arms)
    around = {None, *(arm for arm in arms if tests_for(tree, arm) <= needed)}
    firsts = (chain.arms[0] for chain in tree.chains if chain.opener.arm in around)
    alike = {arm for arm in firsts if tests(arm, guard)}
    above = [include for include in tree.includes if include.start < found.start]
    names = (include.subject[1:-1] for include in above if include.arm in around | alike)
    present = set(map(api.target.header_name, names))
    # A header that no supported version has is about to be replaced.
    gone = (
        name
        for name in present & api.target.risky
        if not api.releases.having(api.target.forms(name))
    )
    present |= {row.new for name in gone for row in rewrites_of(api, name)}
    present |= api.lookup.implicit_headers(path)
    missing = [name for name in found.rewrite.includes if name not in present]
    text = b"".join(b"#include <%s>%s" % (name.encode(), newline) for name in missing)
    if helper := found.rewrite.helper:
        markers = (each for each in tree.changes.get(helper.marker, ()) if each.start < found.start)
        if not any(each.arm and each.arm.parent in around | alike for each in markers):
            head = ("", f"#ifndef {helper.marker}", f"#define {helper.marker}")
            lines = (*head, *helper.text.splitlines(), "#endif")
            text += b"".join(line.encode() + newline for line in lines)
    if not text:
        return []
    for include in reversed(above) if starts_at_file_scope(project, path) else ():
        at, arm = include.end, include.arm
        while arm and arm not in around | alike:
            at, arm = arm.chain.endif.end, arm.parent
        if at > found.start or not layout.is_at_file_scope(at - 1):
            continue
        # Older versions may come by here, though none gets as far as the use.
        if not guard and guard_for(api, use, found.rewrite, path, at - 1) != "":
            guard = api.releases.test(">=", found.rewrite.since)
        needs_guard = guard and arm not in alike
        text = guarded(newline, guard, text) if needs_guard else text
        # A build that skips the use may lack the header, as one without a GPU does.
        seen = {dirname(name) for name in present if matches(name, api.target.api.headers)}
        is_new = any(dirname(name) not in seen and not is_standard(f"<{name}") for name in missing)
        if is_new and extension(path) not in (".cu", ".cuh"):
            for heads in _further_tests(api, tree, here, arm, at):
                text = heads + text + b"#endif" + newline
        return [Splice(at, at, text)]
    return None


def _further_tests(
    api: Availability, tree: Tree, inner: Arm | None, outer: Arm | None, at: int
) -> Iterator[bytes]:
    """Yield the directives that lead to one branch but not to another, from the innermost.

    Tests of a version or of the device pass are left out, as are any that mean less at `at`.
    """
    passed, skipped = tests_for(tree, outer), api.model.versioned | {*api.target.api.device_macros}
    for arm in inner.outwards() if inner else ():
        heads, names = [each.directive for each in arm.chain.arms[: arm.index + 1]], arm.chain.names
        is_steady = all(c.start < at for name in names for c in tree.changes.get(name, ()))
        if is_steady and skipped.isdisjoint(names) and not tests_for(tree, arm) <= passed:
            yield b"".join(tree.data[head.start : head.end] for head in heads)
