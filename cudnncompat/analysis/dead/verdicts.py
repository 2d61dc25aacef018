"""`Decider`: what the policy settles about each `#if` of a file. It knows nothing of edits."""

from collections.abc import Container, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from cudnncompat.analysis.dead.operands import Builds, Cut, PresenceTest, Simplifier
from cudnncompat.analysis.guards.stops import IsSpare, guard_arms
from cudnncompat.analysis.mistakes.suspects import mistakes
from cudnncompat.analysis.presence import objections
from cudnncompat.analysis.presence.evidence import Evidence
from cudnncompat.analysis.presence.facts import CERTAIN, Assumption, Basis, Facts, add_fact
from cudnncompat.analysis.presence.in_file import Presence
from cudnncompat.errors import SourceError
from cudnncompat.preprocessor.tree import Arm, Chain
from cudnncompat.reach.atoms import TOO_MUCH_WORK, ZERO_DIVISOR, Truth
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.solver.space import FALSE, TRUE, Formula, WorkLimit


class Verdict(NamedTuple):
    """What the policy decides about one branch's condition.

    `value` is True or False if all supported builds that try it agree; `others` are then the
    dropped builds that did not. Otherwise `cuts` leave the tokens in `kept`. `left_alone` says why
    a test that the policy would or might settle must stay as it is. `on_device` means that it
    holds only for the device passes, in a function that the host never runs. `objection` says why
    evidence that would have settled more was set aside.
    """

    arm: Arm
    value: bool | None = None
    others: Formula = FALSE
    cuts: Sequence[Cut] = ()
    kept: Sequence[int] = ()
    presence: Sequence[PresenceTest] = ()
    assumptions: Sequence[Assumption] = ()
    left_alone: str = ""
    on_device: bool = False
    objection: str = ""
    # The comparisons among `kept` that turn into their opposite.
    inverted: Sequence[int] = ()


class Decider:
    """Goes down one file, and gives a verdict on each condition that dropping versions changes."""

    def __init__(
        self, file_model: FileModel, keep_guards: bool = True, is_spare: IsSpare | None = None
    ) -> None:
        self.is_spare = is_spare
        self.keep_guards = keep_guards
        self.file_model = file_model
        self.model = file_model.model
        self.space = file_model.space
        # A toolkit implies a dozen libraries, of which a file tests few.
        names = {name for chain in file_model.tree.chains for name in chain.names}
        tested = {header.library for header in self.model.headers_in(names)}
        self.exists, self.supported = self.model.versions_of(
            tuple(
                lib for lib in self.model.libraries if lib in tested or not lib.support.implied_by
            )
        )
        self.presence = Presence.of(file_model)
        self.evidence = Evidence(file_model)
        # The builds that could take, or get past, an arm before the fix or after it, policy aside.
        # A test that was constant in all of them is not the policy's doing.
        self._taken: dict[Arm, Formula] = {}
        self._passed: dict[Arm, Formula] = {}
        self._new_tests: dict[Arm, Formula] = {}

    @cached_property
    def _guards(self) -> set[Arm]:
        return guard_arms(self.file_model, self.is_spare) if self.keep_guards else set()

    def chains(self) -> Iterator[tuple[Chain, list[Verdict]]]:
        """Each chain that the policy has something to say about, outer ones first."""
        dead: set[Arm | None] = set()
        for chain in self.file_model.tree.chains:
            if chain.opener.arm in dead:
                dead.update(chain.arms)
            elif not self.model.versioned.isdisjoint(chain.names) and (found := self._chain(chain)):
                dead.update(verdict.arm for verdict in found if verdict.value is False)
                for certain in (verdict.arm for verdict in found if verdict.value):
                    dead.update(chain.arms[certain.index + 1 :])
                yield chain, found

    def on_device(self, chain: Chain, verdicts: list[Verdict]) -> list[Verdict]:
        """Better verdicts, if the chain tests the architecture where only the GPU runs it."""
        file = self.file_model
        header = next((h for h in self.model.headers_in(chain.names) if h.family.device), None)
        if not header or not any(verdict.presence or verdict.cuts for verdict in verdicts):
            return verdicts
        # Safe edits go first, but for a cut that would leave only `defined(__CUDA_ARCH__)`.
        cuts = (v.arm.directive.condition[cut.first : cut.last] for v in verdicts for cut in v.cuts)
        if any(v.value is not None for v in verdicts) or any(map(header.names.isdisjoint, cuts)):
            return verdicts
        from cudnncompat.analysis.dead.device import may_ignore_host_pass

        new_tests = {arm: self._new_tests[arm] for arm in chain.arms if arm in self._new_tests}
        better = self._chain(chain, header)
        for arm in chain.arms:
            for known in (self._new_tests, self._taken, self._passed):
                known.pop(arm, None)
        self._new_tests.update(new_tests)
        before = {verdict.arm: (verdict.value, verdict.kept) for verdict in verdicts}
        edits = [verdict for verdict in better if verdict.value is not None or verdict.cuts]
        gains = any(before.get(verdict.arm) != (verdict.value, verdict.kept) for verdict in edits)
        if gains and may_ignore_host_pass(header, file.path, file.tree, chain):
            return [verdict._replace(on_device=True) for verdict in edits]
        return verdicts

    def _chain(self, chain: Chain, device: VersionHeader | None = None) -> list[Verdict]:
        verdicts = []
        last_guard = None
        for arm in chain.arms:
            try:
                with self.space:
                    verdict = self._proved(arm, device)
            except WorkLimit:
                self._new_tests.pop(arm, None)
                return [Verdict(arm, left_alone=TOO_MUCH_WORK)]
            except SourceError as error:
                raise SourceError(error.cause, arm.directive.body) from None
            if not verdict:
                continue
            if any(map(self.file_model.may_be_skipped, chain.arms)):
                self._new_tests.pop(arm, None)
                return [Verdict(arm, left_alone="before C++23, #elifdef may be no directive")]
            if last_guard is None:
                last_guard = max((a.index for a in chain.arms if a in self._guards), default=-1)
            # An arm that leads to a guard may go if it is dead, but its test must not get weaker.
            if arm in self._guards or (arm.index < last_guard and verdict.value is not False):
                self._new_tests.pop(arm, None)
            else:
                verdicts.append(verdict)
        return verdicts

    def _ever(self, arm: Arm) -> Formula:
        """The builds that try an arm's condition, before the fix or after it."""
        if arm.previous:
            return self._widened(arm.previous)[1]
        return self._widened(arm.parent)[0] if arm.parent else self.exists

    def _widened(self, arm: Arm) -> tuple[Formula, Formula]:
        if arm not in self._taken:
            space, ever = self.space, self._ever(arm)
            old = self.file_model.test(arm)
            new = self._new_tests.get(arm, old)
            self._taken[arm] = space.and_(ever, space.or_(old, new))
            self._passed[arm] = space.without(ever, space.and_(old, new))
        return self._taken[arm], self._passed[arm]

    def _proved(self, arm: Arm, device: VersionHeader | None) -> Verdict | None:
        """Decides a branch, and does so again without each assumption that meets an objection."""
        file, refuted = self.file_model, dict[Assumption, str]()
        while (verdict := self._arm(arm, device, refuted)) and (new := self._refuted(verdict)):
            refuted |= new
        is_edit = verdict and (verdict.value is not None or verdict.cuts)
        if is_edit and (objection := objections.to_macros(file, arm)):
            self._new_tests.pop(arm, None)
            return Verdict(arm, left_alone=objection)
        return verdict and verdict._replace(objection=next(iter(refuted.values()), ""))

    def _refuted(self, verdict: Verdict) -> dict[Assumption, str]:
        ask = partial(objections.to_assumption, self.file_model, verdict.arm)
        return {trust: objection for trust in verdict.assumptions if (objection := ask(trust))}

    def _arm(
        self, arm: Arm, device: VersionHeader | None, refuted: Container[Assumption]
    ) -> Verdict | None:
        file_model, space = self.file_model, self.space
        at = arm.chain.opener.start
        if arm.directive.name == "else":
            return None
        headers = self.model.headers_in(arm.directive.names)
        if not space.and_(self._ever(arm), file_model.offered(arm)):
            return None
        truth = file_model.truth(arm.directive.condition, at)
        if truth.cause == TOO_MUCH_WORK and headers:
            return Verdict(arm, left_alone=TOO_MUCH_WORK)
        facts = dict(self.presence.facts(arm))
        if device:
            native = space.negate(file_model.foreign(device))
            add_fact(space, facts, Basis.DEVICE.about(), native, file_model.real(device, at))
        self.evidence.add_borrowed(facts, arm)
        facts = _without(facts, refuted)
        builds = self._builds(arm, facts)
        if space.and_(builds.supported, truth.fails):
            if headers and self._is_malformed(truth, builds):
                raise SourceError(truth.cause)
            return None
        if self._is_in_fallback(arm, builds):
            return None
        verdict = self._decide(arm, builds, facts)
        is_context = arm.chains or arm.closer.name.startswith("elif")
        mistake = self._mistake(arm) if headers and (verdict or is_context) else None
        if mistake:
            self._new_tests.pop(arm, None)
        if not verdict:
            return None
        # Above its header's include, a test may be a slip. Only what holds either way is decided.
        if above := next((h for h in headers if self.presence.is_above_include(h, at)), None):
            if not mistake and (verdict.value is not None or verdict.cuts):
                return verdict._replace(presence=())
            mistake = f"it is above the file's own include of {above.library.title}'s header"
        if mistake:
            return Verdict(arm, left_alone=mistake)
        if self._may_gain(arm, builds, verdict):
            for found in self.evidence.further(facts, arm):
                more = _without(found, refuted)
                builds = self._builds(arm, more)
                verdict = self._decide(arm, builds, more)
                if not self._may_gain(arm, builds, verdict):
                    break
        return verdict

    def _is_in_fallback(self, arm: Arm, builds: Builds) -> bool:
        """Whether a test stands in a branch that, but for builds without the library, is dead.

        Such builds take the version for 0, so a fix would keep only the very oldest code. The
        branch is reported, and goes whole once the library is known to be there.
        """
        if not arm.parent or not builds.supported:
            return False
        space, inside = self.space, self.file_model.reach(arm.parent)
        real = space.all((inside, builds.present, self.exists))
        return bool(real) and not space.and_(real, self.supported)

    def _is_malformed(self, truth: Truth, builds: Builds) -> bool:
        """A syntax error under one odd definition of a macro is only a reason to do nothing."""
        failing = self.space.constant(
            truth.fails, self.space.and_(builds.supported, builds.present)
        )
        return failing or (failing is None and truth.cause == ZERO_DIVISOR)

    def _mistake(self, arm: Arm) -> str | None:
        if not (mistake := next(mistakes(self.file_model, arm), None)):
            return None
        # Nothing further in or further down may be decided on the strength of a mistake.
        self.file_model.tests[arm] = self.file_model.unknown(("mistaken", arm.directive.start))
        return f"{mistake.reason} ({mistake.rule})"

    def _builds(self, arm: Arm, facts: Facts) -> Builds:
        file_model, space = self.file_model, self.space
        headers = self.model.headers_in(arm.chain.names)
        real = {header: file_model.real(header, arm.chain.opener.start) for header in headers}
        required = {header for header in headers if header.is_required}
        known = space.all(facts.values())
        # What the configuration assumes is part of the policy.
        shown = space.all(fact for trust, fact in facts.items() if trust.basis is not Basis.STATED)
        return Builds(
            supported=space.all((known, self.supported, file_model.offered(arm))),
            ever=space.and_(self._ever(arm), TRUE if required else shown),
            present=space.all(real.values()),
            ever_present=space.all(real[header] for header in headers if header not in required),
            versions=(self.exists, self.supported),
        )

    def _may_gain(self, arm: Arm, builds: Builds, verdict: Verdict | None) -> bool:
        """Whether more evidence of presence could settle more of the condition."""
        if not verdict or verdict.value is not None:
            return False
        present = self.space.and_(builds.supported, builds.present)
        return (
            bool(verdict.presence)
            or self.space.constant(self.file_model.test(arm), present) is not None
        )

    def _decide(self, arm: Arm, builds: Builds, facts: Facts) -> Verdict | None:
        file_model, space = self.file_model, self.space
        test = file_model.test(arm)
        self._new_tests.pop(arm, None)
        if not builds.supported and not (arm.previous and self._is_reached(arm.chain)):
            return None
        value = space.constant(test, builds.supported)
        if value is not None:
            alone = builds.settled_alone(space, test) is value
            ever = self.exists if alone else builds.ever
            others = space.without(ever, test) if value else space.and_(ever, test)
            if not others:
                return None
            self._new_tests[arm] = new = TRUE if value else FALSE
            return Verdict(arm, value, others, assumptions=self._relied_on(arm, new, facts))
        condition, at = arm.directive.condition, arm.chain.opener.start
        if self.model.versioned.isdisjoint(condition):
            return None
        if file_model.is_unreadable(condition, at):
            return Verdict(arm, left_alone="its helper macros can mean too many things to decide")
        simplifier = Simplifier(file_model, condition, at, builds)
        simplifier.cut()
        presence = simplifier.presence_tests()
        if not simplifier.cuts and not presence:
            return None
        self._new_tests[arm] = new = simplifier.holds(simplifier.tokens)
        relied_on = self._relied_on(arm, new, facts)
        verdict = Verdict(arm, None, FALSE, simplifier.cuts, simplifier.kept, presence, relied_on)
        return verdict._replace(inverted=simplifier.inverted)

    def _is_reached(self, chain: Chain) -> bool:
        first = chain.arms[0]
        return bool(self._builds(first, self.presence.facts(first)).supported)

    def _relied_on(self, arm: Arm, new: Formula, facts: Facts) -> list[Assumption]:
        """The assumptions without which the new test would differ from the old in some build."""
        space = self.space
        changed = space.differ(self.file_model.test(arm), new)
        doubtful = space.all(
            (changed, self.supported, self.file_model.offered(arm), facts.get(CERTAIN, TRUE))
        )
        needed = [trust for trust in facts if trust != CERTAIN] if doubtful else []
        for trust in sorted(needed, key=lambda trust: trust.basis is Basis.REQUIRED):
            if not space.all((doubtful, *(facts[other] for other in needed if other != trust))):
                needed.remove(trust)
        return needed


def _without(facts: Facts, refuted: Container[Assumption]) -> Facts:
    return {trust: fact for trust, fact in facts.items() if trust not in refuted}
