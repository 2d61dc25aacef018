"""The parts of an `api` finding's message: which builds fail, and what to do about it."""

import re

from cudnncompat.analysis.api.availability import Availability, Use
from cudnncompat.analysis.api.releases import BY_ARCHITECTURE, Cause
from cudnncompat.analysis.api.replacement import rewrites_of, suited
from cudnncompat.packs.api.fixes import Rewrite
from cudnncompat.packs.api.table import DEDUCED
from cudnncompat.packs.version_set import spell
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import Formula

_LONGEST_CODE = 100


def releases(library: Library, builds: Formula) -> str:
    """Such as "CUDA 13 (supported: 12 or newer)"."""
    which = library.describe(builds)
    named = f"{library.title} {which}" if which else f"some versions of {library.title}"
    return f"{named} (supported: {library.support.versions.describe(1 + library.pack.compact)})"


def refusing(api: Availability, use: Use, cause: Cause) -> str:
    """The releases that refuse a use, or the architectures, or both if both matter."""
    builds, toolkit, sm = use.refused[cause], api.releases.library, api.releases.architectures
    if cause not in BY_ARCHITECTURE or not sm or not sm.support.stated:
        return releases(toolkit, builds)
    if api.space.and_(api.releases.having(use.accepted), sm.versions_in(builds)):
        return f"{toolkit.title} {toolkit.describe(builds)} for {releases(sm, builds)}"
    return releases(sm, builds)


def guarding(api: Availability, use: Use, path: str) -> str:
    """The guard to write; empty if no build that reaches the use would pass it."""
    passing = api.space.and_(use.builds, api.releases.having(use.accepted))
    # The releases before such a template had no function of its name.
    if not passing or use.accepted[0].traits == DEDUCED:
        return ""
    guard = api.releases.guard(use.accepted) if use.mention else f"__has_include(<{use.name}>)"
    entry = api.target.api
    if entry.macro in guard and use.mention and not api.lookup.has_macro(path):
        return guard and f"guard it with '#if {guard}' after including <{entry.header}>"
    return guard and f"guard it with '#if {guard}'"


def replacing(api: Availability, use: Use, path: str) -> str:
    """What to write instead of an old form, with the guard where that would do too."""
    instead, rewrite = _instead(api, use)
    guard, support = guarding(api, use, path), api.target.support
    if not instead or not guard:
        return instead or guard
    if rewrite and rewrite.since > support.versions.floor and support.pack is api.target.api.pack:
        return f"{guard}, and from {support.pack.title} {spell(rewrite.since)} on {instead}"
    return f"{instead}, or {guard}"


def _instead(api: Availability, use: Use) -> tuple[str, Rewrite | None]:
    """The new form itself if it is short, or else the data's advice, or else its outline."""
    entry = api.target.api
    found = suited(api, use.mention) if use.mention else None
    rewrite = found.rewrite if found else next(iter(rewrites_of(api, use.name)), None)
    text = " ".join(found.text.decode("utf-8", "replace").split()) if found else ""
    if not rewrite or text in ("", use.name) or len(text) > _LONGEST_CODE or rewrite.after:
        if use.name in entry.fixes.advice:
            return entry.fixes.advice[use.name], None
        if not rewrite:
            others = " or ".join(entry.table.replacement(use.name))
            return others and f"use {others}", None
        if not rewrite.new and rewrite.match:
            return "remove it", None
        call = rewrite.new.replace("$null", "nullptr").rpartition("\n")[2].rstrip(";")
        text = re.sub(r"&?\$[\d*]", "...", call)
    return f"use {text} ({rewrite.caution})" if rewrite.caution else f"use {text}", rewrite
