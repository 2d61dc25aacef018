"""Turns the replacement for one use into edits of its file."""

import re
from collections.abc import Iterator, Sequence

from cudnncompat.analysis.api.availability import Availability, Use
from cudnncompat.analysis.api.conditions import unmet
from cudnncompat.analysis.api.fields import fill_of
from cudnncompat.analysis.api.replacement import (
    Replacement,
    guard_for,
    rewrites_of,
    source_of,
    suited,
)
from cudnncompat.analysis.api.status import StatusCheck, status_check
from cudnncompat.checks.api._headers import removed_include, replaced_include
from cudnncompat.checks.api._includes import guarded, includes, tests
from cudnncompat.cpp.arguments import enclosing_calls, looks_like_macro
from cudnncompat.cpp.model import cpp_file
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import callee_name
from cudnncompat.cpp.top_level import Layout
from cudnncompat.edit import Patch, Splice
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project import mentions
from cudnncompat.text import words_in

_MOST_LINES_TWICE = 12
_LINE_END = re.compile(rb"\r\n?|\n")
_STATEMENTS = ("_statement", "_loop", "declaration", "_definition")


def patch_for(api: Availability, path: str, use: Use, others: Sequence[Use] = ()) -> Patch | str:
    """Return the fix for a use in a file, or else why it has none; empty if no row is for it.

    A field's fix is shared with the `others` that read the same field.
    """
    rewrites, mention = rewrites_of(api, use.name), use.mention
    if not rewrites or rewrites[0].is_advice or (mention and mention.path != path):
        return ""
    if not mention:
        new = rewrites[0].new
        edit = (replaced_include if new else removed_include)(api, path, use, rewrites[0])
        title = f"include {new}" if new else "remove the include"
        return edit if isinstance(edit, str) else _patch(title, edit)
    if not mention.is_certain:
        return "a type that matters is not in sight"
    if not (found := suited(api, mention)) or found.rewrite.is_advice:
        return "no replacement is known for this form"
    if reason := unmet(api, found):
        return reason
    if found.rewrite.after:
        return _fetch_fields(api, use, found, others)
    return _remove_base(found) if found.removes_base else _replace(api, use, found)


def _patch(title: str, *splices: Splice) -> Patch:
    return Patch(title, tuple(sorted(splices)), safe=False)


def _replace(api: Availability, use: Use, found: Replacement) -> Patch | str:
    name, path = found.name, found.name.path
    guard = guard_for(api, use, found.rewrite, path, name.start)
    if guard is None or (guard and (name.is_in_macro or found.rewrite.together)):
        return "some builds need the old form, and both cannot stand here"
    title = re.split(r"[(<]", found.rewrite.new)[0]
    word = "" if name.is_member or title == name.text else title.partition("::")[0]
    if helper := found.rewrite.helper:
        project, is_ours = api.sources.project, helper.marker in name.layout.macros
        naming = mentions.of_name(project, helper.name)
        if not is_ours and any(m.path in project.outlines for m in naming):
            return f"the name {helper.name} is taken"
        word = ""
    if word in name.layout.macros and api.space.and_(
        use.builds, api.ownership.builds(path, word, False, None)
    ):
        return f"the project defines {word} as a macro"
    is_hidden = word and cpp_file(api.sources.project, path).is_declared(word, name)
    if is_hidden and api.sources.is_c(path):
        return f"the project declares {word} itself"
    tree, text = name.layout.tree, found.text
    is_rooted = tree.data.startswith(b"::", found.start) and "::" not in use.name
    text = b"::" + text.removeprefix(b"::") if is_hidden or is_rooted else text
    # In `a ? b :Old()`, three colons would be read as `:: :`.
    text = b" " * (tree.data.endswith(b":", 0, found.start) and text.startswith(b":")) + text
    edit: Splice | None = _tidied(tree, Splice(found.start, found.end, text))
    here = tree.arm_at(found.start)
    # An earlier fix may have put the statement under this guard.
    if edit and guard and not (here and any(tests(arm, guard) for arm in here.outwards())):
        edit = _both_forms(api, name, guard, edit)
    if not edit:
        return "the statement cannot be written twice"
    if (added := includes(api, use, found, guard)) is None:
        return "there is no place at file scope for the #include that it needs"
    title = f"write both forms under '#if {guard}'" if guard else f"use {title}"
    title = title if text else "remove it"
    title = f"define {use.name}" if found.rewrite.new == use.name else title
    return _patch(title, *added, edit)


def _tidied(tree: Tree, edit: Splice) -> Splice:
    """Let a deletion take its lines with it, if it leaves them blank."""
    start, end = _lines(tree, edit.start, edit.end - 1)
    rest = edit.text + tree.data[start : edit.start] + tree.data[edit.end : end]
    return edit if rest.strip() else Splice(start, end)


def _lines(tree: Tree, start: int, end: int) -> tuple[int, int]:
    """Return the whole lines around some bytes. A comment over several lines joins them."""
    text = tree.without_text
    first = max(text.rfind(b"\n", 0, start), text.rfind(b"\r", 0, start)) + 1
    ending = _LINE_END.search(text, end)
    return first, ending.end() if ending else len(text)


def _macro_calls(layout: Layout, offset: int) -> Iterator[int]:
    """Yield the `(` of each macro call that is open at an offset, where no directive may stand."""
    for call in enclosing_calls(layout.tree, offset):
        if call.name in layout.macros or looks_like_macro(call.name):
            yield call.opening


def _both_forms(api: Availability, name: Location, guard: str, edit: Splice) -> Splice | None:
    """Write the statement twice, or its head if it has a block."""
    project, layout, tree = api.sources.project, name.layout, name.layout.tree
    at = min(_macro_calls(layout, edit.start), default=name.start)
    statement = cpp_file(project, name.path).at(at)
    while statement and not statement.kind.endswith(_STATEMENTS):
        statement = statement.parent
    if not statement:
        return None
    blocks = (part for part in statement.children if part.kind == "compound_statement")
    stop = next((block.start + 1 for block in blocks if block.start > at), statement.end)
    holder = statement.parent
    first = holder if holder and holder.kind == "if_statement" else statement
    start, end = _lines(tree, first.start, max(stop, edit.end) - 1)
    old = tree.data[start:end]
    if (
        any(opening for edge in (start, end) for opening in _macro_calls(layout, edge))
        or re.search(rb"\\\s*[\r\n]", tree.data[max(start - 3, 0) : end])
        or len(old.splitlines()) > _MOST_LINES_TWICE
        or tree.code[start:end] != tree.without_text[start:end]
    ):
        return None
    new = old[: edit.start - start] + edit.text + old[edit.end - start :]
    newline, arm = project.source(name.path).newline, tree.arm_at(start)
    if (
        arm
        and arm.directive.name == "else"
        and (arm.directive.end, arm.closer.start) == (start, end)
    ):
        # All of an `#else` needs only one more branch.
        head, keyword = tree.data[arm.directive.start : start], arm.directive.keyword
        branch = tree.data[arm.directive.start : keyword.start] + b"elif " + guard.encode()
        return Splice(arm.directive.start, end, branch + newline + new + head + old)
    return Splice(start, end, guarded(newline, guard, new, old))


def _remove_base(found: Replacement) -> Patch | str:
    base, tree = found.name.qualified, found.name.layout.tree
    clause = base.parent
    assert clause and clause.parent
    bases = [child for child in clause.children if child.kind != "access_specifier"]
    earlier = [other.end for other in bases if other.start < base.start]
    if earlier:
        start, end = earlier[-1], base.end
    elif len(bases) > 1:
        start = clause.children[0].start
        end = next(child.start for child in clause.children if child.start > base.end)
    else:
        start, end = len(tree.code[: clause.start].rstrip()), clause.end
    if tree.data[start:end] != tree.code[start:end] or "virtual" in clause.text.split():
        return "the list of bases has more in it than names"
    return _patch("remove the base class", Splice(start, end))


def _fetch_fields(
    api: Availability, use: Use, found: Replacement, others: Sequence[Use]
) -> Patch | str:
    """Fetch a field, and in the same patch all that come from its call, in the order of use."""
    own = _fetch_field(api, use, found, others)
    if isinstance(own, str) or all(other.name == use.name for other in others):
        return own
    fields = (other for other in others if any(r.after for r in rewrites_of(api, other.name)))
    patches = (
        patch_for(api, found.name.path, field, [o for o in others if o.name == field.name])
        for field in sorted(fields, key=lambda each: each.start)
    )
    at = own.splices[0].start
    alike = [p for p in dict.fromkeys(patches) if isinstance(p, Patch) and p.splices[0].start == at]
    if len(alike) < 2 or own not in alike:
        return own
    added = Splice(at, at, b"".join(patch.splices[0].text for patch in alike))
    reads = (splice for patch in alike for splice in patch.splices[1:])
    return _patch("fetch the fields by themselves", added, *reads)


def _fetch_field(
    api: Availability, use: Use, found: Replacement, others: Sequence[Use]
) -> Patch | str:
    """Declare a variable beside the call that fills the struct, and read that instead."""
    field, rewrite, project = found.name, found.rewrite, api.sources.project
    free = {other.end for other in (use, *others) if other.name == use.name}
    if not (fill := fill_of(api, field, rewrite.after, free)):
        return f"the value is not known to come unchanged from one call of {rewrite.after}"
    statement, tree, newline = fill.statement, field.layout.tree, project.source(field.path).newline
    card, function = fill.reads[0].children[0].text, statement.function
    name = f"{card}_{re.sub(r'(?<=[a-z])(?=[A-Z0-9])', '_', field.text).lower()}"
    name += f"_{fill.number}" * (fill.number > 1)
    is_used = function and any(loc.text == name for loc in function.loc.walk() if not loc.children)
    is_declared = cpp_file(project, field.path).is_declared(name, statement)
    if is_used or is_declared or name in field.layout.macros:
        return f"the name {name} is taken"
    # The new lines follow the status check. If they cannot have one like it, they go first: a bad
    # device fails both calls, so the check that follows still stands for both.
    check = status_check(project, statement, fill.call)
    is_first = check and (not check.can_be_repeated or fill.reads[0].start < check.end)
    last = check.end if check else statement.end
    start, end = _lines(tree, statement.start, last - 1)
    at, rest = (start, slice(start, statement.start)) if is_first else (end, slice(last, end))
    guard = guard_for(api, use, rewrite, field.path, statement.start)
    cannot_guard = is_first or any(_macro_calls(field.layout, at))
    is_early = is_first and fill.source.text in words_in(tree.code[start : fill.call.start])
    if guard is None or (guard and cannot_guard) or is_early or tree.without_text[rest].strip():
        return f"there is no place for a line beside the call of {rewrite.after}"
    indent = tree.data[start:end].removesuffix(tree.data[start:end].lstrip())
    new = found.text.replace(b"$0", name.encode()).replace(b"$1", source_of(fill.source))
    *lines, call = new.splitlines()
    if check and not is_first:
        call = _checked(tree, check, fill.call, call.removesuffix(b";"))
    text = b"".join(indent + line + newline for line in (*lines, call))
    if guard:
        old = new.partition(b" = ")[0] + b" = %s;" % source_of(fill.reads[0])
        text = guarded(newline, guard, text, indent + old)
    edits = [Splice(read.start, read.end, name.encode()) for read in fill.reads]
    return _patch(f"fetch {field.text} by itself", Splice(at, at, text), *edits)


def _checked(tree: Tree, check: StatusCheck, old: Location, new: bytes) -> bytes:
    """Return a call's status check for a new call. A message names the new function."""
    names = callee_name(old).encode(), new.partition(b"(")[0]
    around = tree.data[check.start : old.start], tree.data[old.end : check.end]
    text = new.join(part.replace(*names) for part in around)
    return b"{ %s }" % text if check.needs_braces else text
