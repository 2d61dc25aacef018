"""Asks a language's independent judge about the patches that `fix` is about to apply."""

from collections.abc import Sequence

from cudnncompat import edit
from cudnncompat.edit import Patch
from cudnncompat.engine.run_rules import FileResult, deep_recursion
from cudnncompat.finding import Finding, Related
from cudnncompat.languages.language import language_of


def objections(path: str, data: bytes, patches: Sequence[Patch]) -> dict[Patch, str]:
    """Return the patches to withdraw, each with the reason. The others pass together.

    One that fails only without another, as a variable's removal does without that of its use, is
    offered again in the next pass.
    """
    judge, kept, found = language_of(path).judge, list[Patch](), {}
    pending = [patches]
    while judge and pending:
        tried = pending.pop()
        splices = sorted({splice for patch in (*kept, *tried) for splice in patch.splices})
        with deep_recursion():
            reason = judge(path, data, edit.apply(data, splices))
        if not reason:
            kept += tried
        elif len(tried) == 1:
            found[tried[0]] = reason
        else:
            pending += tried[len(tried) // 2 :], tried[: len(tried) // 2]
    return found


def without(checked: FileResult, withdrawn: dict[Patch, str]) -> FileResult:
    """Return a file's findings less these fixes, with the reason beside each finding."""
    found: list[tuple[Finding, Patch | None]] = []
    for finding, patch in checked.found:
        if patch and patch in withdrawn:
            why = f"its fix was withdrawn: {withdrawn[patch]}"
            note = Related(finding.path, finding.line, finding.column, why)
            related = (*finding.related, note)
            found.append((finding._replace(fix=None, related=related, withdrawn=True), None))
        else:
            found.append((finding, patch))
    return checked._replace(found=found)
