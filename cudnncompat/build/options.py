"""Reads the options of a compiler's command line."""

import re
from collections.abc import Sequence
from functools import cache

_FLAG = re.compile(
    r"(?:arch|architecture|code)[=\s]\W{0,4}(?:sm|compute|lto)_(\d{2,3}[af]?)\b"
    r"|-std[=\s]c\+\+(\d\d)\b"
)
_LISTED = re.compile(r"(?<![\w.$(])(?:sm_|compute_)?(\d{1,2}\.?\d[af]?)(?![\w.])")
_WHOLE = rb"""(?x)(?<![\w.$+=/-]) (?<!_\d\d,) (?<!_\d\d\w,) (?:
    (?:-gencode|--generate-code) (?:[=;]|["']?,?(?:\s|\\\r?\n)*["']?) arch=compute_(\d+[af]?),code=
    (?: (?:sm|compute|lto)_\1 | \\?["']?\[(?:(?:sm|compute|lto)_\1,?)+\](?:\\["'])?
      | \\"(?:(?:sm|compute|lto)_\1,?)+\\" )
  | (?:sm_|compute_)? (\d\d?\.?\d[af]?) (?:-real|-virtual|\+PTX|\([\d.]+\))?
) (?![\w.$(+=/-]|,\w+_)"""
_STANDARD = re.compile(
    r"(?:std[=: ](?:c|gnu)\+\+|(?P<least>(?:cxx|cuda)_std_))(\d[\dxyzab]\b|latest)"
)
_YEARS = {"98": 3, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "latest": 23}
_WORD = r"""(?s)(?:[^\s"'\\]++|\\.|"(?:[^"\\]++|\\.)*+"|'[^']*+'|\S)++"""
FOLDER_FLAGS = ("-I", "/I", "-isystem", "-iquote", "--include-path", "-idirafter")
FORCED_FLAGS = ("-include", "--pre-include", "/FI")


def quoted(word: str) -> str:
    """Protect a word from `split`."""
    is_plain = not any(mark in word for mark in " \t\"'\\")
    return word if is_plain else "'" + word.replace("'", "'\"'\"'") + "'"


def split(command: str) -> list[str]:
    """Split a command line as a shell does. Raises ValueError if a quote is never closed."""
    if not any(mark in command for mark in "\"'\\"):
        return command.split()
    # In a command written on Windows, a backslash separates folders.
    words = re.findall(_WORD, command.replace("\\", "/") if ":\\" in command else command)
    return [part for word in words for part in _unquoted(word)]


@cache
def _unquoted(word: str) -> list[str]:
    """`shlex` is slow, but the same few words recur in every command."""
    import shlex

    return shlex.split(word) if any(mark in word for mark in "\"'\\") else [word]


def values_of(arguments: Sequence[str], flags: tuple[str, ...]) -> list[str]:
    """Return what follows each of some flags, in the same word or the next."""
    values: list[str] = []
    for index, argument in enumerate(arguments):
        if argument in flags:
            values += arguments[index + 1 : index + 2]
        elif argument.startswith(flags):
            flag = next(filter(argument.startswith, flags))
            values.append(argument[len(flag) :].removeprefix("="))
    return values


def standards(text: str) -> tuple[list[int], list[int]]:
    """Return the C++ standards that options choose, and those that they ask for at least.

    Each is the last two digits of its year, and C++98 counts as 3.
    """
    found: tuple[list[int], list[int]] = [], []
    for least, name in _STANDARD.findall(text):
        if name in _YEARS or name.isdecimal():
            found[bool(least)].append(_YEARS.get(name) or int(name))
    return found


def in_flags(text: str) -> list[str]:
    """Return the architectures and standards in a command line, such as `sm_80` and `c++17`."""
    return [f"sm_{number}" if number else f"c++{year}" for number, year in _FLAG.findall(text)]


def in_list(text: str) -> list[str]:
    """Return the architectures in a list such as `70;80-real` or `7.0 8.6+PTX`."""
    return ["sm_" + number.replace(".", "") for number in _LISTED.findall(text)]


def runs_on(option: str, entry: bytes, gpu: int) -> bool:
    """Whether the code that an entry such as `70-real` or `7.0+PTX` gives runs on a GPU such as 75.

    Machine code runs on the later GPUs of its major version, and PTX on all later ones.
    """
    code, number = entry.rpartition(b"code=")[2].lower(), int(option[3:].rstrip("af"))
    if option.endswith("a"):
        return gpu == number
    is_flag = b"code=" in entry
    has_ptx = b"compute_" in code if is_flag else b"." not in code or b"+ptx" in code
    is_portable = has_ptx and b"-real" not in code and not option.endswith("f")
    return gpu >= number and (is_portable or gpu // 10 == number // 10)


def architecture_spans(code: bytes) -> dict[tuple[int, int], str]:
    """Return the architecture of each whole `-gencode` flag or list entry, by its bytes."""
    found = re.finditer(_WHOLE, code)
    return {one.span(): "sm_" + (one[1] or one[2]).decode().replace(".", "") for one in found}
