"""Chooses the fix for a refused use, and decides whether the old form must stay under an `#if`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.api.availability import Availability, Use
from cudnncompat.analysis.api.calls import is_one_argument
from cudnncompat.analysis.api.lookup import Mention
from cudnncompat.analysis.api.reached import Certainty
from cudnncompat.analysis.api.releases import Cause
from cudnncompat.analysis.api.targets import last_word
from cudnncompat.cpp.pattern import match_around
from cudnncompat.cpp.scopes import Location
from cudnncompat.packs.api.fixes import Rewrite
from cudnncompat.packs.version_set import FIRST
from cudnncompat.solver.space import FALSE
from cudnncompat.text import find_word

_BY_VERSION = (Cause.REMOVED, Cause.CHANGED)


class Replacement(NamedTuple):
    """A row of a fix table, filled in for one use: `text` replaces the bytes `start` to `end`.

    `name` is the last word of the old name, and `arguments` are those that the row matched.
    """

    rewrite: Rewrite
    name: Location
    arguments: list[Location]
    start: int
    end: int
    text: bytes

    @property
    def removes_base(self) -> bool:
        return not self.text and not self.rewrite.match


def rewrites_of(api: Availability, name: str) -> list[Rewrite]:
    """Return a name's rows. A macro that always stood for one other name needs none in the data."""
    fixes = api.target.api.fixes
    if name in fixes.rewrites or name in fixes.advice or name not in api.target.api.table.kinds:
        return fixes.rewrites.get(name, [])
    aliases = {form.alias for form in api.target.forms(name)}
    return [Rewrite(name, alias) for alias in aliases if alias and len(aliases) == 1]


def source_of(loc: Location) -> bytes:
    """Return a node as it is written, with its comments and literals."""
    return loc.layout.tree.data[loc.start : loc.end]


def suited(api: Availability, mention: Mention) -> Replacement | None:
    """Return the row that matches how a name is used. Its conditions are not yet checked.

    That is the first one whose types fit and that every supported version compiles, if any. A row
    with a helper needs an include to stand below, and gives way to one for a lone, special use.
    """
    found, floor = list(_matching(api, mention)), api.target.support.versions.floor
    if (plain := [one for one in found if not one.rewrite.helper]) and plain != found:
        tree = mention.loc.layout.tree
        uses = list(find_word(tree.code, mention.loc.text))
        is_worth_it = uses[1:] or not plain[0].rewrite.when
        has_place = is_worth_it and any(include.start < uses[0] for include in tree.includes)
        found = found if has_place else plain
    fitting = (one for one in found if one.rewrite.since <= floor and not misfit(api, one))
    return next(fitting, found[0]) if found[1:] else next(iter(found), None)


def misfit(api: Availability, found: Replacement) -> str | None:
    """Name an argument that is not known to have one of the types that its row asks for."""
    cpp = api.lookup.cpp(found.name.path)
    for number, allowed in found.rewrite.types:
        argument = found.arguments[number - 1]
        type_ = (cpp.written_type if found.rewrite.bracket == "<" else cpp.type_of)(argument)
        if not type_ or str(type_) not in allowed:
            return f"argument {number} is not known to be one of {', '.join(allowed)}"
    return None


def _matching(api: Availability, mention: Mention) -> Iterator[Replacement]:
    name, is_c = mention.loc, api.sources.is_c(mention.path)
    for rewrite in rewrites_of(api, mention.name) if name.node else ():
        matched = _matched(name, rewrite)
        if not matched or rewrite.language not in ("", "c" if is_c else "c++"):
            continue
        whole, arguments = matched
        values = {b"%d" % n: source_of(each) for n, each in enumerate(arguments, 1)}
        if listed := whole.field("arguments"):
            rest = whole.arguments[len(arguments) :] if arguments and rewrite.has_rest else ()
            values[b"*"] = source_of(listed)[rest[0].start - listed.start if rest else 1 : -1]
        if all(test.fullmatch(values[b"%d" % n].decode("latin-1")) for n, test in rewrite.when):
            text = rewrite.new.replace("$null", "NULL" if is_c else "nullptr").encode()
            text = text if rewrite.after else _filled(text, values)
            start = whole.start if rewrite.match else mention.span[0]
            yield Replacement(rewrite, name, arguments, start, whole.end, text)


def _matched(name: Location, rewrite: Rewrite) -> tuple[Location, list[Location]] | None:
    """Return the node that a row matches, such as the name or its call, and the arguments."""
    if rewrite.match:
        # A later row may be for the same declaration at file scope.
        is_misplaced = rewrite.statement and not (name.function or name.is_in_macro)
        found = None if is_misplaced else match_around(name, rewrite.match)
        return found if found and all(map(is_one_argument, found[1])) else None
    if not rewrite.bracket:
        return name, []
    whole = name.call if rewrite.bracket == "(" else name.parent
    listed = whole.field("arguments") if whole else None
    if not whole or not whole.node or not listed or listed.text[:1] != rewrite.bracket:
        return None
    # In `name<T>(x)`, a row for `name($1)` would lose the `<T>`.
    if whole.node.has_error or whole.layout.tree.without_text[name.end : listed.start].strip():
        return None
    arguments, rest = whole.arguments[: rewrite.arity], whole.arguments[rewrite.arity :]
    if arguments and rewrite.has_rest and not rest:
        return None
    is_counted = len(arguments) == rewrite.arity and (rewrite.has_rest or not rest)
    return (whole, arguments) if is_counted and all(map(is_one_argument, arguments)) else None


def _filled(template: bytes, values: dict[bytes, bytes]) -> bytes:
    return re.sub(rb"\$([\d*])", lambda match: values[match[1]], template)


def guard_for(api: Availability, use: Use, rewrite: Rewrite, path: str, at: int) -> str | None:
    """Return the `#if` condition for the new form: empty if it needs none, None if none will do."""
    space, releases, target = api.space, api.releases, api.target
    samples = target.api.table.samples
    old = [sample for sample in samples if any(sample in f.releases for f in use.accepted)]
    if rewrite.since == FIRST:
        works = api.model.supported
    elif target.support.pack is target.api.pack and api.bounded:
        works = releases.library.since(rewrite.since)
    else:
        # The project's copy of the library could be of any age.
        works = space.negate(api.model.supported)
    reached = api.reach.at(path, at, Certainty.MAYBE)
    if not space.without(reached, works) and not _breaks_port(api, rewrite, path, at):
        return ""
    gone = next((sample for sample in samples if sample > old[-1]), None)
    refused = space.any(use.refused.get(cause, FALSE) for cause in _BY_VERSION)
    later = space.any(releases.builds(sample) for sample in target.supported if sample > old[-1])
    if not gone or gone < rewrite.since or not space.and_(refused, later):
        return None
    return releases.test(">=", gone) or None


def _breaks_port(api: Availability, rewrite: Rewrite, path: str, at: int) -> bool:
    """Whether the file is also translated for another platform, which may lack the new form."""
    if api.target.api.table.kinds[rewrite.name] == "header":
        return False
    if api.ownership.is_mapped_by_hand(path):
        is_mapped = rewrite.new == last_word(rewrite.new) and rewrite.new in api.sources.macros
        return not is_mapped and api.reach.is_ported(path, at, by_hand=True)
    return not rewrite.portable and api.reach.is_ported(path, at, by_hand=False)
