"""Whether code runs on the GPU, going by `__device__`, `__global__` and macros for them."""

from cudnncompat.cpp.scopes import Location
from cudnncompat.memo import memoized
from cudnncompat.text import words_in
from cudnncompat.windows.analysis import Analysis


def on_device(analysis: Analysis, loc: Location) -> bool:
    for where, function in loc.functions:
        body, fragment = function.child_by_field_name("body"), where.fragment
        assert body and fragment
        # The attributes were masked for the parser, so read them in the file.
        before = fragment.code[: function.start_byte].rstrip()
        head = where.layout.tree.without_text[fragment.base + len(before) : where.at(body).offset]
        if marks_device(analysis, words_in(head)):
            return True
    return False


@memoized
def _device_words(analysis: Analysis) -> frozenset[str]:
    return analysis.index.project.macros.built_on(["__device__", "__global__"])


def marks_device(analysis: Analysis, words: set[str]) -> bool:
    """By the keywords, the project's macros for them, or what other projects call such a macro."""
    return not words.isdisjoint(_device_words(analysis)) or any(
        word.endswith(("_HOST_DEVICE", "_DEVICE_FUNC", "HOSTDEVICE")) for word in words
    )
