"""Says which libraries in use a run could not check, so that silence is no all-clear."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

from cudnncompat.analysis.api.checker import Checker
from cudnncompat.analysis.api.targets import Target
from cudnncompat.packs.api.index import libraries_without_table
from cudnncompat.packs.pack import matches
from cudnncompat.packs.version_set import END, FIRST, after, spell
from cudnncompat.project.paths import display

UNCHECKED = "API not checked: "


def notes(checker: Checker, paths: Sequence[str]) -> list[str]:
    """At most one line, about the libraries that some of the files include themselves."""
    if not checker.targets:
        return []
    spellings = checker.project.graph.spellings
    included = {spelling[1:] for path in paths for spelling in spellings.get(path, ())}
    reasons: dict[str, list[str]] = {}
    for title, patterns, reason in _gaps(checker, included):
        if _any_fits(included, patterns) and title not in reasons.setdefault(reason, []):
            reasons[reason].append(title)
    listed = [f"{', '.join(titles)} ({reason})" for reason, titles in reasons.items()]
    return [f"{UNCHECKED}{'; '.join(listed)}"] if listed else []


def _any_fits(names: set[str], patterns: Sequence[str]) -> bool:
    exact = not names.isdisjoint(patterns)
    globs = (pattern for pattern in patterns if "*" in pattern or "?" in pattern or "[" in pattern)
    return exact or any(fnmatchcase(name, pattern) for pattern in globs for name in names)


def _gaps(checker: Checker, included: set[str]) -> Iterator[tuple[str, Sequence[str], str]]:
    """Each library's title and headers, with what keeps it from being checked in full."""
    for target in checker.targets:
        api = target.api
        if not _any_fits(included, api.headers):
            continue
        if not target.support.stated:
            yield api.title, api.headers, f"no versions stated under [{api.pack.name}]"
        elif place := checker.own_copy(target):
            own = display(place, checker.project.root)
            yield (
                api.title,
                api.headers,
                f"the project has a copy at {own}; state its versions",
            )
        elif not checker.is_bounded(target):
            own = display(checker.settings.own_copies[target.own_pack.name], checker.project.root)
            yield api.title, api.headers, f"only for removed names, since {own} may bring a copy"
        else:
            for versions in _unsampled(target):
                yield f"{target.support.pack.title} {versions}", api.headers, "not in the tables"
    tabled = {
        pack for target in checker.targets for pack in (target.api.pack.name, target.own_pack.name)
    }
    checked = tuple(glob for target in checker.targets for glob in target.api.headers)
    for pack in checker.settings.packs.all():
        if pack.name not in tabled:
            headers = (name for f in pack.families for name in (*f.headers, *f.included_by))
            yield pack.title, [name for name in headers if not matches(name, checked)], "no table"
        for title, patterns in libraries_without_table(pack).items():
            yield title, patterns, "no table"


def _unsampled(target: Target) -> Iterator[str]:
    """The known releases that are supported, and that the table lacks."""
    support, versions = target.support, sorted(target.versions.values())
    if not versions:
        return
    first, last = versions[0][:2], versions[-1][:2]
    known = [release for release in support.pack.releases if support.versions.has(release)]
    if support.versions.within(FIRST, (*first, 0)).ranges and any(r[:2] < first for r in known):
        yield f"before {spell(first, 2)}"
    # A table that is keyed by a toolkit has only some of its own library's releases.
    inner = sorted(
        {r[:2] for r in known if first < r[:2] < last and support.pack is target.api.pack}
    )
    sampled = {version[:2] for version in versions}
    for is_sampled, run in groupby(inner, sampled.__contains__):
        oldest, *rest = (spell(release, 2) for release in run)
        # One release is well enough known by its two neighbours, if either is checked.
        if not is_sampled and (rest or not target.supported):
            yield " to ".join((oldest, *rest[-1:]))
    newer = support.versions.within(after(last), END)
    if any(release[:2] > last for release in known) or newer == support.versions:
        yield f"after {spell(last, 2)}"
