"""A name from an open namespace that the Windows headers also declare, globally."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from cudnncompat.checks.rule import Problem
from cudnncompat.checks.windows._shared import compiled_at, first_problem, rival_places, sdk_place
from cudnncompat.cpp.braces import Namespace
from cudnncompat.cpp.builds import ReachingBuilds
from cudnncompat.cpp.index import NameUse, mentions
from cudnncompat.cpp.scopes import Location, is_qualifier, is_reference
from cudnncompat.cpp.top_level import Layout
from cudnncompat.cpp.units import Declared, Unit, real_units_first
from cudnncompat.memo import memoized
from cudnncompat.text import spaced
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import library, table
from cudnncompat.windows.prefilter.compiled_with import files_opening
from cudnncompat.windows.qualify import qualify_call, qualify_name
from cudnncompat.windows.sdk import SdkName, last_change, sdk_names, sdk_of

_KIND = "sdk_name"
_MOST_UNITS = 12


def search(analysis: Analysis, path: str) -> Iterator[Problem]:
    index, builds = analysis.index, analysis.compilers.affected(_KIND)
    if not builds or path not in (sdk := sdk_of(analysis)).with_sdk:
        return
    if path in sdk.includers and (layout := index.layout(path)):
        yield from _opened_too_early(analysis, layout)
    for name in sorted(index.words(path) & sdk_names().keys()):
        layout = index.layout(path)
        if not layout or not any(mentions(layout, name)):
            continue
        namespaces, roots = _exposing(analysis, name, False)
        roots = frozenset(sorted(roots & index.roots(path), key=real_units_first)[:_MOST_UNITS])
        for mention in mentions(layout, name) if roots else ():
            # Inside the namespace that declares it, the name hides the global one.
            within = () if mention.define else layout.namespace_at(mention.start)
            if any(within[:depth] in namespaces for depth in range(1, len(within) + 1)):
                continue
            use = index.use(layout, name, mention)
            if use and is_reference(use.locations[0]) and analysis.depth_alone(use) == 0:
                yield from first_problem(analysis, use, builds, roots, _judge)


def sdk_words(data: bytes) -> str:
    return b" ".join(sorted(_spellings().intersection(spaced(data).split()))).decode()


@cache
def _spellings() -> frozenset[bytes]:
    return frozenset(map(str.encode, sdk_names()))


@memoized
def _declaring(analysis: Analysis) -> dict[str, str]:
    """The files that may declare some of the SDK's names, with those names."""
    found = analysis.index.project.cached_all(sdk_words, sorted(sdk_of(analysis).with_sdk))
    return {path: names for path, names in found.items() if names}


@memoized
def _exposing(
    analysis: Analysis, name: str, globally: bool
) -> tuple[set[Namespace], frozenset[str]]:
    """The namespaces that declare a name, and the units with the SDK that may open one of them."""
    index, sdk = analysis.index, sdk_of(analysis)
    paths = (path for path, names in _declaring(analysis).items() if name in names.split())
    layouts = filter(None, map(index.layout, paths))
    found = [declared.loc for layout in layouts for declared in index.declarations(layout, name)]
    namespaces = {loc.layout.namespace_at(loc.offset) for loc in found}

    def opening(names: set[str]) -> frozenset[str]:
        return index.graph.reaching(files_opening(index, sdk.with_sdk, names, globally))

    declaring = index.graph.reaching(loc.layout.path for loc in found)
    roots = declaring & opening({namespace[-1] for namespace in namespaces if namespace})
    return namespaces, sdk.roots & (roots | opening({"std"} if name == "byte" else set()))


def _std_byte(analysis: Analysis, unit: Unit, name: str, sure: bool) -> list[Declared]:
    """`std::byte`, if the unit has it; unless we must be `sure`, if it may have it."""
    if name != "byte" or analysis.flags.defines("_HAS_STD_BYTE", unit.root):
        return []
    year = analysis.flags.standard(unit.root)
    modern = year >= 17 if year else not sure or bool(unit.including(library("cxx17-headers")))
    if not modern or unit.changes("_HAS_STD_BYTE"):
        return []
    builds = analysis.compilers.between("19.11") | analysis.compilers.linux
    return [Declared(name, None, ("std",), (), ReachingBuilds(builds))]


def _judge(analysis: Analysis, use: NameUse, loc: Location, unit: Unit) -> Problem | None:
    known, qualifier = sdk_names()[use.name], is_qualifier(loc)
    if qualifier and known.role != "types":
        return None
    # Code that only Windows compiles may well mean the SDK's byte, and be older than C++17.
    shared = loc.layout.reach(loc.offset).builds & analysis.compilers.linux
    declared = bool(unit.declarations(use.name))
    std = _std_byte(analysis, unit, use.name, sure=declared or not shared)
    for inclusion in sdk_of(analysis).inclusions(unit, known.switches, False):
        theirs = Declared(use.name, None, (), inclusion.event.position, inclusion.reach)
        if last_change(unit, use.name, (), unit.position(loc), "define"):
            return None
        found = analysis.lookup(unit).find(
            use.name, loc, qualifier=qualifier, system=[*std, theirs]
        )
        sdk = next((seen for seen in found.visible if seen.placed is theirs), None)
        for own in found.visible if sdk else ():
            assert sdk
            builds = (own.reach & sdk.reach).builds
            if not own.via or not builds & analysis.compilers.affected(_KIND):
                continue
            if _is_harmless(analysis, unit, own.placed, known):
                continue
            namespace = own.placed.namespace
            if own.placed.kind == "function":
                patch = qualify_call(analysis, use, namespace) if loc.call else None
            else:
                patch = qualify_name(analysis, use, namespace, std)
            advice = f"write {own.placed.full_name} or ::{use.name}, whichever is meant"
            message = (
                f"'{use.name}' is ambiguous on {analysis.compilers.describe(_KIND, builds)} "
                f"(error C2872): the Windows headers declare ::{use.name}, and "
                f"{own.placed.full_name} is visible too; {patch.title if patch else advice}"
            )
            notes = (*rival_places(own, "meant"), sdk_place(inclusion), *compiled_at(loc, unit))
            breaks = analysis.compilers.titles(builds)
            return Problem(use.start, use.end, message, patch, notes, breaks=breaks)
    return None


def _is_harmless(analysis: Analysis, unit: Unit, own: Declared, known: SdkName) -> bool:
    """Functions overload, and two names for one type do not clash."""
    if own.kind == "alias" and own.declaration:
        target = str(analysis.types(unit).declared(own.declaration) or "").replace("*", " *")
        return target in (own.name, *table("sdk")["aliases"].get(own.name, ()))
    return own.kind == "import" or (own.kind == "function" and known.role == "functions")


def _opened_too_early(analysis: Analysis, layout: Layout) -> Iterator[Problem]:
    """The SDK's own headers use some of its names, so a directive before them breaks them."""
    sdk = sdk_of(analysis)
    reported = set()
    reused = [(name, known) for name, known in sdk_names().items() if known.reused]
    # Only a unit that opens a namespace with such a name can fail.
    roots = frozenset().union(*(_exposing(analysis, name, True)[1] for name, _ in reused))
    for unit in islice(analysis.units.compiling(Location(layout, 0), among=roots), _MOST_UNITS):
        for name, known in () if all(using.is_local for _, using in unit.usings) else reused:
            for inclusion in sdk.inclusions(unit, known.switches, False):
                directive = inclusion.event.directive
                if inclusion.event.layout is not layout or directive in reported:
                    continue
                loc = Location(layout, directive.start)
                std = _std_byte(analysis, unit, name, sure=True)
                for own in analysis.lookup(unit).find(name, loc, system=std).visible:
                    builds = (own.reach & inclusion.reach).builds
                    if not own.via or not builds & analysis.compilers.affected(_KIND):
                        continue
                    if _is_harmless(analysis, unit, own.placed, known):
                        continue
                    reported.add(directive)
                    message = (
                        f"'{name}' is ambiguous inside the Windows headers on "
                        f"{analysis.compilers.describe(_KIND, builds)} (error C2872): they use "
                        f"their own ::{name}, and {own.placed.full_name} is already visible; "
                        "include them before the using-directive, or remove it"
                    )
                    related = (*rival_places(own, "rival"), *compiled_at(loc, unit))
                    breaks = analysis.compilers.titles(builds & analysis.compilers.affected(_KIND))
                    yield Problem(*directive.span, message, None, related, breaks=breaks)
