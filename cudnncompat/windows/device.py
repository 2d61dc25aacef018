"""Whether code may run on the GPU, going by the qualifiers of the functions around it."""

from fnmatch import filter as matching

from cudnncompat.cpp.qualifiers import qualifiers_of, written_on
from cudnncompat.cpp.scopes import Location
from cudnncompat.memo import memoized
from cudnncompat.packs.code_words import all_code_words
from cudnncompat.windows.analysis import Analysis


def on_device(analysis: Analysis, loc: Location) -> bool:
    project = analysis.index.project
    for function in loc.enclosing_functions():
        if marks_device(analysis, written_on(project, function.loc).sometimes):
            return True
        # Only CUDA code is worth the search for other declarations.
        is_cuda = marks_device(analysis, project.words(function.loc.path))
        if is_cuda and marks_device(analysis, qualifiers_of(project, function).always):
            return True
    return False


def marks_device(analysis: Analysis, words: set[str] | frozenset[str]) -> bool:
    """By the keywords, the project's macros for them, or what other projects call such a macro."""
    seen, marks = _device_words(analysis)
    if marks.isdisjoint(words) and (new := words - seen):
        seen |= new
        for pattern in all_code_words(analysis.settings.packs).device_macros:
            marks.update(matching(new, pattern))
    return not marks.isdisjoint(words)


@memoized
def _device_words(analysis: Analysis) -> tuple[set[str], set[str]]:
    """The words that were tried against the patterns so far, and all the marks that are known."""
    keywords = all_code_words(analysis.settings.packs).device
    return set(), set(analysis.index.project.macros.built_on(keywords))
