"""What the rules about uses of an API share: one pass over each file."""

from collections.abc import Iterator, Sequence

from cudnncompat.analysis.api.availability import Availability, Use
from cudnncompat.analysis.api.releases import BY_ARCHITECTURE, Cause
from cudnncompat.analysis.api.replacement import rewrites_of
from cudnncompat.checks.api import _wording
from cudnncompat.checks.api._filter import checker
from cudnncompat.checks.api._patches import patch_for
from cudnncompat.checks.api._together import completed
from cudnncompat.checks.rule import File, Place, Problem
from cudnncompat.edit import Patch
from cudnncompat.packs.version_set import spell


def uses(file: File) -> list[tuple[Availability, Use]]:
    """With those that several definitions of one macro make at one place merged."""
    merged: dict[tuple[Availability, int, str], Use] = {}
    for api in file.context.shared(checker).used_in(file.path):
        for use in (*api.uses(file.path), *_in_exported_macros(file, api)):
            if first := merged.get((api, use.start, use.name)):
                refused = {
                    c: api.space.or_(b, use.refused.get(c, b)) for c, b in first.refused.items()
                }
                use = first._replace(
                    builds=api.space.or_(first.builds, use.builds), refused=use.refused | refused
                )
            merged[api, use.start, use.name] = use
    return [(api, use) for (api, _, _), use in merged.items()]


def _in_exported_macros(file: File, api: Availability) -> Iterator[Use]:
    """A fix can edit only its own file, so one in a macro that others use is offered here."""
    macros = {
        name
        for name, changes in file.tree.changes.items()
        if api.carries(name)
        for change in changes
        if change.name == "define"
        for mention in api.in_body(file.path, change)[0]
        if rewrites_of(api, mention.name)
    }
    includers = sorted(api.sources.graph.ancestors(file.path) - {file.path}) if macros else []
    users = (path for path in includers if macros & api.sources.summary(path).words)
    for use in (use for path in users for use in api.uses(path)):
        if use.mention and isinstance(patch_for(api, file.path, use), Patch):
            start, end = use.mention.span
            yield use._replace(start=start, end=end, word=use.name)


def refused(file: File, rule: str, verb: str, *causes: Cause) -> Iterator[Problem]:
    """A problem for each use that a supported build refuses for one of the causes."""
    found = [
        (api, use) for api, use in file.shared(uses) if not use.refused.keys().isdisjoint(causes)
    ]
    reported = [use for _, use in found if file.reports(rule, use.start, use.end)]
    for api, use in found:
        cause = next(cause for cause in causes if cause in use.refused)
        is_new = cause in (Cause.TOO_NEW, Cause.ARCHITECTURE_TOO_OLD)
        advice = (_wording.guarding if is_new else _wording.replacing)(api, use, file.path)
        macro = use.accepted[0].inside
        subject = f"{macro} does not take the result of {use.name} in" if macro else ""
        subject = (
            f"{use.name} is no constant in" if use.accepted[0].traits == "constexpr" else subject
        )
        message = f"{subject or f'{use.name} {verb}'} {_wording.refusing(api, use, cause)}"
        patch = None if is_new else _fix(file, api, use, reported)
        described = problem(use, f"{message}; {advice}" if advice else message)
        yield described._replace(patch=patch, breaks=frozenset(_failing(api, use, causes)))


def _failing(api: Availability, use: Use, causes: Sequence[Cause]) -> Iterator[str]:
    """Yield the releases that refuse a use, and the architectures if they are the cause."""
    for cause in use.refused.keys() & causes:
        by_architecture = api.releases.architectures if cause in BY_ARCHITECTURE else None
        for library in filter(None, (api.releases.library, by_architecture)):
            for release in library.releases_in(use.refused[cause]):
                yield f"{library.title} {spell(release, 2)}"


def _fix(file: File, api: Availability, use: Use, others: Sequence[Use]) -> Patch | None:
    """Return a use's fix. If a row for it does not apply, `--verbose` says why."""
    found = patch_for(api, file.path, use, others)
    found = completed(api, use.name, found) if isinstance(found, Patch) else found
    if isinstance(found, Patch):
        return found
    if found:
        file.left_alone.append(Place(file.path, use.start, f"{use.name} is not replaced: {found}"))
    return None


def problem(use: Use, message: str) -> Problem:
    found = Problem(use.start, use.end, message, symbol=use.name)
    if not use.mention or use.mention.span == (use.start, use.end):
        return found
    origin = Place(use.mention.path, use.mention.span[0], f"{use.word} expands to it here")
    return found._replace(related=(origin,))
