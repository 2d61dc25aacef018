"""Decides which toolchains a run uses. Nothing is downloaded here."""

import platform
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from cudnncompat.compilers.toolchains import installed
from cudnncompat.compilers.toolchains.catalog import HOST, TOOLKIT, Library, libraries, version
from cudnncompat.compilers.toolchains.toolchain import ToolchainError
from cudnncompat.errors import UsageError, unknown
from cudnncompat.packs.pack import matches
from cudnncompat.packs.policy import Support
from cudnncompat.packs.version_set import after, parse_version

# The names of the parts that are needed, by library.
Needs = dict[str, list[str]]


class Plan(NamedTuple):
    """A toolchain that is not fetched yet: each library's release, and the parts that it needs."""

    versions: tuple[tuple[str, str], ...]
    parts: tuple[tuple[str, str], ...]

    @property
    def label(self) -> str:
        return label_of(self.versions)


class Choice(NamedTuple):
    """The toolchains of a run, oldest first, and `notes` on what cannot be had.

    `references` has at most one, of an older major release, for when all the others fail alike.
    """

    plans: list[Plan]
    references: list[Plan]
    notes: list[str]


def label_of(versions: Iterable[tuple[str, str]]) -> str:
    """Return such as "CUDA 12.0, cuDNN 8.9". A library with one release to choose is left out."""
    known = libraries()
    return ", ".join(
        f"{known[name].title} {release}"
        for name, release in versions
        if len(known[name].releases) > 1
    )


def choose(
    policy: Iterable[Support], specs: Sequence[str], headers: Collection[str], has_cuda_units: bool
) -> Choice:
    """Return the toolchains that `specs` name, or else the default ones for `policy`.

    A spec is such as "cuda=12.4,torch=2.5". `headers` are the names in the project's includes.
    """
    _check_platform()
    needs = _needs(headers, has_cuda_units)
    stated = {support.pack.name: support for support in policy if support.stated}
    named = [parse_spec(spec, needs) for spec in specs]
    notes: list[str] = []
    supported = {
        name: _supported(libraries()[name], needs, stated.get(name), notes)
        for name in needs
        if not (named and all(name in releases for releases in named))
    }
    fixed = {name: _usual(libraries()[name], one) for name, one in supported.items() if one}
    if named:
        return Choice(list(dict.fromkeys(_plan(fixed | one, needs) for one in named)), [], [])
    varied = {name: _milestones(one) for name, one in supported.items() if one and name in stated}
    rows = [
        fixed | {name: steps[min(index, len(steps) - 1)] for name, steps in varied.items()}
        for index in range(max(map(len, varied.values()), default=1))
    ]
    plans = [_plan(_paired(row, {n: supported[n] for n in varied}), needs) for row in rows]
    had = {name: _available(libraries()[name], needs) for name in varied}
    earlier = {
        name: release
        for name, steps in varied.items()
        for release in had[name]
        if version(release)[0] < version(steps[0])[0]
    }
    reference = _plan(_paired(rows[0] | earlier, had), needs)
    return Choice(list(dict.fromkeys(plans)), [reference] if reference not in plans else [], notes)


def whole_plan(spec: str) -> Plan:
    """Return the plan that serves any project with the libraries that a spec names."""
    _check_platform()
    releases = parse_spec(spec, {})
    needs = {name: list(libraries()[name].parts) for name in releases}
    if TOOLKIT in releases and releases[TOOLKIT] not in _available(libraries()[TOOLKIT], needs):
        needs[TOOLKIT].remove(libraries()[TOOLKIT].compiler)
    headers = [
        h for name in releases for part in libraries()[name].parts.values() for h in part.headers
    ]
    # What the named libraries always need comes too, if there is no release to choose.
    for name, parts in _needs(headers, False).items():
        if len(libraries()[name].releases) == 1:
            releases[name], needs[name] = libraries()[name].usual, parts
    return _plan(releases, needs)


def parse_spec(spec: str, needs: Needs) -> dict[str, str]:
    """Return the release of each library in a spec. "cuda=12" means the last 12.x."""
    releases = {}
    for item in spec.lower().replace(" ", "").split(","):
        name, _, word = item.partition("=")
        if not (numbers := parse_version(word := word.removeprefix("="))):
            raise UsageError(f"'{spec}' is not a toolchain; write such as cuda=12.4,gcc=13")
        if name not in libraries():
            raise UsageError(unknown("library", name, libraries()))
        library = libraries()[name]
        if name in releases:
            raise UsageError(f"'{spec}' names {library.title} twice; a toolchain has one release")
        had = _available(library, needs)
        length = min(len(numbers), had[0].count(".") + 1) if had else 0
        fitting = [release for release in had if version(release)[:length] == numbers[:length]]
        if not fitting:
            raise ToolchainError(f"{library.title} {word} cannot be had; {_offer(had)}")
        releases[name] = fitting[-1]
    return releases


def _check_platform() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise ToolchainError(
            f"the compilers run only on Linux for x86-64, and this is {platform.system()} for "
            f"{platform.machine()}; use WSL, a container or a CI job"
        )


def _needs(headers: Collection[str], has_cuda_units: bool) -> Needs:
    toolkit = libraries()[TOOLKIT]
    names = set(headers)
    brings = [pair for library in libraries().values() for pair in library.brings.items()]
    while reached := [p for p in brings if any(matches(name, (p[0],)) for name in names)]:
        names.update(*(brought for _, brought in reached))
        brings = [pair for pair in brings if pair not in reached]
    needs = {name: library.parts_for(names) for name, library in libraries().items()}
    needs[TOOLKIT] += [toolkit.compiler] if has_cuda_units else []
    return {name: parts for name, parts in needs.items() if parts}


def _available(library: Library, needs: Needs) -> list[str]:
    """Return the releases that can be had, oldest first. Some have headers but no compiler."""
    if library.name != TOOLKIT or library.compiler not in needs.get(TOOLKIT, ()):
        return list(library.releases)
    pinned = {release for release, pins in library.releases.items() if library.compiler in pins}
    return sorted(pinned.union(installed.toolkits()), key=version)


def _supported(
    library: Library, needs: Needs, support: Support | None, notes: list[str]
) -> list[str]:
    had = _available(library, needs)
    if not support:
        return had
    found = [r for r in had if support.versions.within(version(r), after(version(r)[:2])).ranges]
    if not found:
        text = f"{support.describe()} cannot be had; {_offer(had)}"
        if library.compiler in needs[library.name]:
            raise ToolchainError(text)
        notes.append(text)
    elif support.versions.floor < version(found[0]):
        notes.append(
            f"the oldest supported {library.title} that can be had is {found[0]}, so nothing is "
            "compiled with older ones"
        )
    return found


def _offer(releases: Sequence[str]) -> str:
    return f"the releases that can are {', '.join(releases) or 'none'}"


def _usual(library: Library, releases: Sequence[str]) -> str:
    """Return the one release to use for a library that is not being compared."""
    fitting = [release for release in releases if version(release) <= version(library.usual)]
    return fitting[-1] if fitting else releases[0]


def _milestones(releases: Sequence[str]) -> list[str]:
    """Return the oldest release, and the last of each major."""
    lasts = {version(release)[0]: release for release in releases}
    return list(dict.fromkeys([releases[0], *lasts.values()]))


def _paired(row: dict[str, str], allowed: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Raise each library to its oldest `allowed` release that goes with the row's toolkit."""
    paired = dict(row)
    for name, releases in allowed.items():
        floor = libraries()[name].floor_with(row.get(TOOLKIT, "0"))
        floor = max(floor, row[name], key=version)
        paired[name] = next((r for r in releases if version(r) >= version(floor)), row[name])
    return paired


def _plan(releases: Mapping[str, str], needs: Needs) -> Plan:
    used = [library for name, library in libraries().items() if name in releases]
    return Plan(
        tuple((library.name, releases[library.name]) for library in used),
        tuple(
            (library.name, name)
            for library in used
            for name, part in library.parts.items()
            if name in needs.get(library.name, ()) or part.always or library.name == HOST
        ),
    )
