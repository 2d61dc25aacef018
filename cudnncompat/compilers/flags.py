"""The allow-list for the flags of a project's compile commands.

A flag can name a program, a plug-in or a file to write, so any that is not listed here is dropped.
Include folders and forced headers are not flags here: callers pass them as absolute paths.
"""

from collections.abc import Iterable, Iterator

# These change how the code is read, and take no argument.
_SWITCHES = frozenset(("-fchar8_t", "-fno-char8_t", "-fsigned-char", "-funsigned-char"))
# A compiler's driver may hand a macro to a shell, inside double quotes.
_SHELL_MARKS = frozenset("$`\\\r\n\0")


def allowed(arguments: Iterable[str]) -> Iterator[str]:
    """Yield the flags that are safe to pass on, each as one word: `-D A=1` becomes `-DA=1`."""
    words = iter(arguments)
    for word in words:
        if word in _SWITCHES:
            yield word
        elif word.startswith(("-D", "-U")) and _is_macro(macro := word[2:] or next(words, "")):
            yield word[:2] + macro


def _is_macro(text: str) -> bool:
    name = text.partition("=")[0].partition("(")[0]
    return name.isidentifier() and _SHELL_MARKS.isdisjoint(text)
