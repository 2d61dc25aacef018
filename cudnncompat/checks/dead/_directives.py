"""What the three rules about dead directives share: one pass that decides a file's conditions.

Their findings on one `#if` chain also share one patch, since a chain is rewritten as a whole.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from cudnncompat.analysis.dead.verdicts import Decider, Verdict
from cudnncompat.checks._policy import model_of
from cudnncompat.checks.rule import File, Place
from cudnncompat.edit import Patch, Splice
from cudnncompat.packs.version_set import spell
from cudnncompat.preprocessor.tree import Arm, Chain, depends_on_charset
from cudnncompat.reach.atoms import TOO_MUCH_WORK
from cudnncompat.rewrite.directives import Plan, Trim, add_emptied, rewrite_chain
from cudnncompat.solver.library import Library

BRANCH, OPERAND, PRESENCE = "dead-branch", "dead-operand", "dead-presence-test"


class DecidedBranch(NamedTuple):
    """The verdict on one branch's condition, with the patch for its whole chain."""

    verdict: Verdict
    patch: Patch | None


def decided(file: File) -> list[DecidedBranch]:
    """For `file.shared`: each condition that the policy has something to say about."""
    if not file.source.is_utf8 and depends_on_charset(file.source.data):
        cause = (
            "left alone: this file is not UTF-8, and byte 0x5C could be a backslash or part of a "
            "character. Convert it to UTF-8."
        )
        file.notes.append(Place(file.path, 0, cause))
        return []
    if _has_trigraphs(file.source.data):
        file.left_alone.append(Place(file.path, 0, "trigraphs may change this file's directives"))
        return []
    decider = Decider(file.shared(model_of), is_spare=partial(is_spare, file))
    chains: dict[Chain, list[Verdict]] = {}
    for chain, verdicts in decider.chains():
        is_on = all(_is_on(file, PRESENCE, arm) for arm in chain.arms)
        chains[chain] = decider.on_device(chain, verdicts) if is_on else verdicts
    plans = {chain: _plan(file, chain, verdicts) for chain, verdicts in chains.items()}
    unsafe = {chain for chain, verdicts in chains.items() if any(v.on_device for v in verdicts)}
    safe = {chain: plan for chain, plan in plans.items() if any(plan) and chain not in unsafe}
    outer = add_emptied(
        file.tree, safe, lambda arm: arm.chain not in unsafe and _is_on(file, BRANCH, arm)
    )
    plans.update(safe)

    @cache
    def patch(chain: Chain) -> Patch | None:
        if chain in outer:
            return patch(outer[chain])
        splices = rewrite_chain(file.tree, chain, plans[chain]) if any(plans[chain]) else None
        if not splices:
            return None
        return Patch(title(file.source.data, splices), tuple(splices), chain not in unsafe)

    return [DecidedBranch(verdict, patch(chain)) for chain in chains for verdict in chains[chain]]


def is_spare(file: File, library: Library, arm: Arm) -> bool:
    """Whether a branch that refuses dropped versions can go, since the build refuses them too."""
    from cudnncompat.survey.enforced import is_enforced

    if is_enforced(file.context.project, file.context.settings, library.support):
        return True
    floor = f"{library.title} {spell(library.support.versions.floor)}"
    leave_alone(file, arm, f"nothing else is seen to enforce {floor}; `report` gives a guard")
    return False


def _has_trigraphs(data: bytes) -> bool:
    """Whether a compiler that reads trigraphs may see another `#`, or a continued line."""
    lines = (line.lstrip() for line in data.splitlines()) if b"??" in data else ()
    return any(line.startswith(b"??=") or line.endswith(b"??/") for line in lines)


def leave_alone(file: File, arm: Arm, reason: str) -> None:
    if reason == TOO_MUCH_WORK:
        file.notes.append(Place(file.path, arm.directive.body, f"left alone: {reason}"))
    else:
        file.left_alone.append(Place(file.path, arm.directive.body, reason))


def _is_on(file: File, rule: str, arm: Arm) -> bool:
    return file.reports(rule, *arm.directive.extent)


def _plan(file: File, chain: Chain, verdicts: list[Verdict]) -> Plan:
    """The edits that the enabled rules make. Verdicts that they make moot leave the list."""

    def edits(rule: str, verdict: Verdict) -> bool:
        return verdict.on_device or _is_on(file, rule, verdict.arm)

    certain = next(
        (verdict for verdict in verdicts if verdict.value and edits(BRANCH, verdict)), None
    )
    if certain:
        del verdicts[verdicts.index(certain) + 1 :]
        later = chain.arms[certain.arm.index :]
        if not certain.on_device and not all(_is_on(file, BRANCH, arm) for arm in later):
            leave_alone(file, verdicts.pop().arm, "removing it would also remove a silenced branch")
            certain = None
    plan = Plan(
        frozenset(v.arm for v in verdicts if v.value is False and edits(BRANCH, v)),
        certain.arm if certain else None,
        {v.arm: Trim(v.kept, v.inverted) for v in verdicts if v.cuts and edits(OPERAND, v)},
    )
    for verdict in verdicts:
        if verdict.left_alone:
            leave_alone(file, verdict.arm, verdict.left_alone)
        if verdict.objection:
            leave_alone(file, verdict.arm, f"its macro may be undefined, since {verdict.objection}")
        if verdict.arm in plan.dropped or verdict is certain or verdict.arm in plan.trimmed:
            file.assumptions.update(map(str, verdict.assumptions))
    return plan


def title(data: bytes, splices: Sequence[Splice]) -> str:
    """What a patch does, such as "remove 14 lines"."""
    whole = [
        data[start:end]
        for start, end, text in splices
        if not text and data[start - 1 : start] in b"\r\n"
        if end == len(data) or data[end - 1] in b"\r\n"
    ]
    lines = sum(len(piece.splitlines()) for piece in whole)
    removal = f"remove {lines:,} line{'s' * (lines != 1)}"
    if len(whole) == len(splices):
        return removal
    return f"{removal} and update the other branches" if lines else "simplify the condition"
