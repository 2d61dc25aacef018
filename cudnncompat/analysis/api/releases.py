"""The builds that lack a form of a name, as formulas, and the `#if` that keeps them away."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cache

from cudnncompat.analysis.api.reached import DEVICE_PASS, FlagModel
from cudnncompat.analysis.api.targets import Target, decode
from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import EVERY_ARCHITECTURE, Form
from cudnncompat.packs.pack import Macro, Pack
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import END, FIRST, Version, after, padded
from cudnncompat.solver.space import FALSE, TRUE, Formula


class Cause(Enum):
    """Why a build refuses a use."""

    REMOVED = auto()
    TOO_NEW = auto()
    CHANGED = auto()
    ARCHITECTURE_TOO_OLD = auto()
    ARCHITECTURE_TOO_NEW = auto()


BY_ARCHITECTURE = (Cause.ARCHITECTURE_TOO_OLD, Cause.ARCHITECTURE_TOO_NEW)
Forms = tuple[Form, ...]
# For each version macro of a toolkit's libraries, its value in each of the toolkit's releases.
Bundled = Mapping[str, Mapping[Version, int]]


class Releases:
    """One table's sampled releases as sets of builds."""

    def __init__(self, model: FlagModel, target: Target, bundled: Bundled) -> None:
        self.space = model.space
        self.target = target
        self._model = model
        self._bundled = bundled
        libraries = {library.pack.name: library for library in model.libraries}
        self.library = libraries[target.support.pack.name]
        self.architectures = libraries.get(target.api.architecture_pack)
        self._leader = libraries.get(target.leader.name) if target.leader else None
        self._device = self.space.at_least(DEVICE_PASS)

    def builds(self, sample: Version) -> Formula:
        """Those with a sample's minor release, and with the libraries that come with it."""
        return self._builds(sample, False)

    @memoized
    def _builds(self, sample: Version, up_to_patch: bool) -> Formula:
        version, policy = self.target.versions[sample], self.target.support.versions
        # A later patch may not exist, and `> 7605` is then an honest way to say "8".
        stated = [start for start, _ in policy.ranges if start[:2] == version[:2]]
        stop = after(max([version, *stated]) if up_to_patch else version[:2])
        found = [self._model.supported, self.library.between(padded(version[:2]), stop)]
        for name, values in self._bundled.items():
            if header := self._model.header_of.get(name):
                macro, library = header.macros[name], header.library
                own = decode(macro, values[sample]) if sample in values else None
                # A release without the macro is older than the first that has it.
                span = (own, after(own)) if own else (FIRST, macro.since)
                found.append(library.between(*span) or TRUE)
        if self._leader and (follows := self.target.api.pack.follows):
            first = min((at for at, own in follows.floors if own[:2] == version[:2]), default=FIRST)
            later = min((at for at, own in follows.floors if own[:2] > version[:2]), default=END)
            found.append(self._leader.between(first, later))
        if self.architectures:
            real = self._architectures(sample)
            found.append(self.space.any(self.architectures.between(sm, after(sm)) for sm in real))
        return self.space.all(found)

    @memoized
    def _architectures(self, sample: Version) -> list[Version]:
        """The supported ones that a release of the toolkit compiles for."""
        if not self.architectures:
            return []
        toolkit, versions = self.target.api.pack, self.architectures.support.versions
        return [
            sm
            for sm in architectures_of(toolkit, self.architectures.pack, sample)
            if versions.has(sm)
        ]

    @memoized
    def refusing(self, accepted: Forms, forms: Forms) -> dict[Cause, Formula]:
        """The builds that have none of the `accepted` among a name's forms, by the cause."""
        space = self.space
        oldest = min(min(form.releases) for form in accepted)
        is_overload = any(form.traits == "device" for form in accepted)
        found: dict[Cause, Formula] = {}
        for sample in self.target.supported:
            if here := [form for form in accepted if sample in form.releases]:
                causes = self._by_architecture(sample, here)
            elif not is_overload and any(sample in form.releases for form in forms):
                causes = {Cause.CHANGED: self._builds(sample, sample < oldest)}
            elif sample < oldest:
                causes = {Cause.TOO_NEW: self._builds(sample, True)}
            else:
                causes = {Cause.REMOVED: self.builds(sample)}
            for cause, builds in causes.items():
                found[cause] = space.or_(found.get(cause, FALSE), builds)
        return found

    def _by_architecture(self, sample: Version, forms: Sequence[Form]) -> dict[Cause, Formula]:
        """Without stated architectures, a release lacks only what it has for none."""
        start, stop = _range(forms)
        library = self.architectures
        if not library or (start, stop) == EVERY_ARCHITECTURE:
            return {}
        if not library.support.stated and any(
            start <= sm < stop for sm in self._architectures(sample)
        ):
            return {}
        builds = self.space.and_(self.builds(sample), self._device)
        return {
            Cause.ARCHITECTURE_TOO_OLD: self.space.without(builds, library.since(start)),
            Cause.ARCHITECTURE_TOO_NEW: self.space.without(builds, library.between(FIRST, stop)),
        }

    @memoized
    def having(self, forms: Forms) -> Formula:
        """The builds that have one of some forms. For device code, only device passes count."""
        space, found = self.space, FALSE
        for form in forms:
            builds = space.any(self.builds(s) for s in self.target.supported if s in form.releases)
            if form.traits == "device" and self.architectures:
                where = self.architectures.between(*form.architectures)
                builds = space.all((builds, self._device, where))
            found = space.or_(found, builds)
        return found

    def deprecating(self, accepted: Forms) -> Formula:
        """Return the builds that deprecate each of the `accepted` forms that they have."""
        marked = {sample for form in accepted for sample in form.deprecated}
        marked -= {sample for form in accepted for sample in form.releases - form.deprecated}
        return self.space.any(self.builds(s) for s in self.target.supported if s in marked)

    def guard(self, accepted: Forms) -> str:
        """A condition that only builds with one of the forms pass; empty if there is none."""
        having = {sample for form in accepted for sample in form.releases}
        supported = self.target.supported
        first = next((sample for sample in supported if sample in having), None)
        if not first:
            return ""
        tests = [self.test(">=", first)] * (first != supported[0])
        gone = next((s for s in supported if s > first and s not in having), None)
        tests += [self.test("<", gone)] if gone else []
        tests += self._architecture_tests(accepted)
        return " && ".join(tests) if all(tests) else ""

    def absence(self, forms: Forms) -> str:
        """A condition that only builds without the forms pass; empty if all have them."""
        first = min(min(form.releases) for form in forms)
        supported = self.target.supported
        tests = [self.test("<", first)] * (supported[0] < first)
        if self.architectures and any(form.architectures[0] > FIRST for form in forms):
            macro = next(iter(self.architectures.pack.macros.values()))
            start = max(form.architectures[0] for form in forms)
            everywhere = [min(f.releases) for f in forms if f.architectures[0] == FIRST]
            test = f"defined({macro.name}) && {macro.name} < {macro.value(start)}"
            if (
                self.architectures.support.versions.floor < start
                and min(everywhere, default=END) > supported[0]
            ):
                tests.append(" && ".join([test, *(self.test("<", s) for s in everywhere[:1])]))
        return (
            " || ".join(f"({test})" if len(tests) > 1 else test for test in tests)
            if all(tests)
            else ""
        )

    def _architecture_tests(self, accepted: Forms) -> list[str]:
        refusing = self.refusing(accepted, accepted)
        if not self.architectures:
            return []
        macro = next(iter(self.architectures.pack.macros.values()))
        by_release = ([f for f in accepted if s in f.releases] for s in self.target.supported)
        starts, stops = zip(*map(_range, filter(None, by_release)), strict=True)
        name, tests = macro.name, []
        if refusing.get(Cause.ARCHITECTURE_TOO_OLD):
            tests.append(f"{name} >= {macro.value(max(starts))}")
        if refusing.get(Cause.ARCHITECTURE_TOO_NEW):
            stop = min(sm for sm in self.architectures.pack.releases if sm >= min(stops))
            tests.append(f"{name} < {macro.value(stop)}")
        return tests

    def test(self, op: str, sample: Version) -> str:
        """`>=`: that the release is a sample or newer. `<`: that it is the one before, or older."""
        api, samples = self.target.api, self.target.api.table.samples
        before = max((other for other in samples if other < sample), default=FIRST)
        if values := api.table.macro_values.get(api.macro):
            low, high = values.get(before, 0), values.get(sample, 0)
            return f"{api.macro} {op} {_roundest(low, high)}" if low < high else ""
        if op == "<":
            version = min((later for later in api.pack.releases if later > before), default=sample)
        else:
            # A sample of the same minor release that lacks the name shows that the patch matters.
            version = sample if before[:2] == sample[:2] else padded(sample[:2])
        return _comparison(api.pack, api.macro, op, version, self.target.support.versions.floor)


@cache
def architectures_of(toolkit: Pack, pack: Pack, release: Version) -> list[Version]:
    """Those that a release of a toolkit compiles for; all, if its pack does not say."""
    accepted = (toolkit.accepted.get(f"{pack.prefixes[0]}{sm[0]}{sm[1]}") for sm in pack.releases)
    return [
        sm
        for sm, versions in zip(pack.releases, accepted, strict=True)
        if not toolkit.accepted or (versions and parse_versions(versions, toolkit).has(release))
    ]


def _range(forms: Sequence[Form]) -> tuple[Version, Version]:
    starts, stops = zip(*(form.architectures for form in forms), strict=True)
    return min(starts, default=FIRST), max(stops, default=END)


def _roundest(low: int, high: int) -> int:
    """The number with the most zeros at its end that is above `low` and at most `high`."""
    rounded: Iterator[int] = (high - high % 10**zeros for zeros in reversed(range(len(str(high)))))
    return next(number for number in rounded if number > low)


def _comparison(pack: Pack, name: str, op: str, version: Version, floor: Version) -> str:
    """With the named macro, or else with one of the headers' that every supported release has."""
    macros: list[Macro] = [
        macro
        for family in pack.families
        for macro in family.macros
        if name in ("", macro.name) and not family.compiler and not macro.parameters
        if macro.since <= max(floor, pack.releases[0] if pack.releases else floor)
    ]
    by_part = {macro.part: macro for macro in reversed(macros)}
    if macro := (by_part.get(0) if version[1:] == (0, 0) else None) or by_part.get(None):
        return f"{macro.name} {op} {macro.value(version)}"
    if 0 in by_part and 1 in by_part:
        return f"{by_part[0].name} * 100 + {by_part[1].name} {op} {version[0] * 100 + version[1]}"
    return ""
