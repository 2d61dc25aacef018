"""Chooses the patches that one pass of `fix` applies."""

from bisect import insort
from collections.abc import Mapping, Sequence

from cudnncompat.edit import Patch, Splice, Whole, fits

# The patches of one fix, by path.
_Fix = dict[str, Patch]


def choose(offered: Mapping[str, Sequence[Patch]]) -> dict[str, list[Patch]]:
    """Return, by path, as many of the offered patches as can be applied at once.

    A fix that overlaps or touches an earlier one waits for the next pass, where it is worked out
    afresh. A fix that spans files is taken in all of them or in none.
    """
    taken: dict[str, list[Splice]] = {path: [] for path in offered}
    chosen: dict[str, list[Patch]] = {}
    # Safe fixes go first, so that an unsafe one never stands in for a safe one.
    for fix in sorted(fixes_of(offered), key=lambda fix: not all(p.safe for p in fix.values())):
        if all(fits(taken[path], patch) for path, patch in fix.items()):
            for path, patch in fix.items():
                chosen.setdefault(path, []).append(patch)
                for splice in patch.splices:
                    insort(taken[path], splice)
    return chosen


def fixes_of(offered: Mapping[str, Sequence[Patch]]) -> list[_Fix]:
    """Group patches into fixes, and drop each fix that lacks a part."""
    alone = []
    wholes: dict[Whole, _Fix] = {}
    for path in sorted(offered):
        for patch in dict.fromkeys(offered[path]):
            if patch.part_of:
                wholes.setdefault(patch.part_of, {})[path] = patch
            else:
                alone.append({path: patch})
    return [fix for whole, fix in wholes.items() if fix.keys() == whole.paths] + alone
