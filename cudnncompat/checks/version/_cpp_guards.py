"""The part of `version-floor-stale` that is about run-time guards in C++."""

from collections.abc import Iterator

from cudnncompat.checks import _cpp_files
from cudnncompat.checks.rule import File, Problem
from cudnncompat.checks.version._conditions import releases_text
from cudnncompat.checks.version._messages import raised
from cudnncompat.edit import Patch
from cudnncompat.packs.version_set import spell

files = _cpp_files.files


def problems(file: File) -> Iterator[Problem]:
    if not (seen := _cpp_files.candidates_in(file)):
        return
    from cudnncompat.languages.cpp import floors

    for guard in floors.stale(
        file.shared(_cpp_files.comparisons_of), file.shared(_cpp_files.text_of), seen
    ):
        library, splices = guard.library, guard.splices
        floor = library.support.versions.floor
        title, advice = "remove the guard", "no supported version needs it"
        if guard.is_the_projects:
            title = f"require {library.title} {spell(floor)}; check that the message still fits"
            advice = "raise it"
            texts = (
                span for span in file.tree.literals if guard.code[0] <= span[0] < guard.code[1]
            )
            if splices and (text := next(texts, None)):
                splices += (*raised(file.tree.data, *text, guard.releases[0], floor),)
        admitted = (
            f"{releases_text(library, guard.releases)} (supported: {library.support.versions})"
        )
        patch = Patch(title, splices, False) if splices else None
        yield Problem(*guard.span, f"this guard still admits {admitted}; {advice}", patch)
