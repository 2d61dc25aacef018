"""The allow-list for the flags of a project's compile commands.

A flag can name a program, a plug-in or a file to write, so any that is not listed here is dropped.
Include folders and forced headers are not flags here: callers pass them as absolute paths.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from cudnncompat.build.options import values_of

# These change how the code is read, and take no argument.
_SWITCHES = frozenset(("-fchar8_t", "-fno-char8_t", "-fsigned-char", "-funsigned-char"))
_GCC_SWITCHES = re.compile(
    r"-(?:fopenmp|fpermissive|fms-extensions|pthread|Wall|Wextra|Wno-[a-z-]+)"
    r"|-m(?:arch=[a-z0-9-]+|avx[a-z0-9]*|s?sse[0-9.]*|fma|f16c|popcnt|lzcnt|bmi2?)"
)
_FOR_THE_HOST = ("-Xcompiler", "--compiler-options")
_NVCC_ONLY = (*_FOR_THE_HOST, "-gencode", "--generate-code", "-arch=", "--gpu-architecture")
_RELOCATABLE = frozenset(
    ("-dc", "--device-c", "-rdc=true", "-rdc", "--relocatable-device-code=true")
)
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


def allowed_for_gcc(arguments: Sequence[str]) -> list[str]:
    """As `allowed`, with GCC's own switches, and with those that nvcc is told to hand to it."""
    handed = " ".join(values_of(arguments, _FOR_THE_HOST)).replace(",", " ").split()
    words = [*arguments, *handed]
    return [*allowed(words), *dict.fromkeys(filter(_GCC_SWITCHES.fullmatch, words))]


def allowed_for_nvcc(arguments: Sequence[str]) -> list[str]:
    """Return nvcc's own switches that change which code it accepts."""
    return [] if _RELOCATABLE.isdisjoint(arguments) else ["-rdc=true"]


def are_for_nvcc(arguments: Iterable[str]) -> bool:
    """Whether a command has an option that only nvcc takes."""
    return any(word.startswith(_NVCC_ONLY) for word in arguments)


def _is_macro(text: str) -> bool:
    name = text.partition("=")[0].partition("(")[0]
    return name.isidentifier() and _SHELL_MARKS.isdisjoint(text)
