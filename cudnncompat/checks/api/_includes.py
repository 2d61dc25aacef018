"""Adds the `#include` lines and the helper that a replacement needs."""

from cudnncompat.analysis.api.availability import Availability, Use
from cudnncompat.analysis.api.replacement import Replacement, guard_for, rewrites_of
from cudnncompat.edit import Splice
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.rewrite.includes import starts_at_file_scope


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
    around = {None, *(here.outwards() if here else ())}
    firsts = (chain.arms[0] for chain in tree.chains if chain.opener.arm in around)
    alike = {arm for arm in firsts if tests(arm, guard)}
    above = [include for include in tree.includes if include.start < found.start]
    present = {include.subject[1:-1] for include in above if include.arm in around | alike}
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
        return [Splice(at, at, guarded(newline, guard, text) if needs_guard else text)]
    return None
