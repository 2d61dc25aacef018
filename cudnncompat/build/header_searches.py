"""Finds where a build file reads a header as text, to learn a macro's value."""

import re
from collections.abc import Iterator

from cudnncompat.build.conditions import symbol_name
from cudnncompat.build.model import Build
from cudnncompat.project.paths import file_name, is_cmake

_SEARCHES = (b"define", b"grep", b"awk", b"findstr")


def header_searches(build: Build, path: str, header: str, macro: str) -> list[tuple[int, int]]:
    """Return the bytes of each CMake command that reads it, or of a script's name for it."""
    if is_cmake(path):
        return sorted(set(_read_by_cmake(build, path, header)))
    data = build.project.data(path)
    lines = (line for line in re.finditer(rb"(?m)^[ \t]*+[^#\n].*", data))
    code = {line.start(): line[0] for line in lines}
    searches = [
        start + len(line)
        for start, line in code.items()
        if macro.encode() in line and any(word in line for word in _SEARCHES)
    ]
    # A path ends in the name, or has it in quotes. A program that is compiled has it in `<>`.
    names = [
        start + line.index(before + header.encode()) + 1
        for start, line in code.items()
        for before in (b"/", b"'", b'"')
        if before + header.encode() in line and b"#include" not in line
    ]
    nearest = [at for at in names if searches and at < searches[0]][-1:]
    return [(at, at + len(header)) for at in nearest or names[: bool(searches)]]


def _read_by_cmake(build: Build, path: str, header: str) -> Iterator[tuple[int, int]]:
    found = set()
    for call in build.system_of(path).calls("file", "find_file"):
        first, *rest = [item.text for item in call.arguments] or [""]
        if call.name == "find_file" and header in rest:
            found.add(first)
        elif first in ("READ", "STRINGS") and call.origin.path == path:
            is_it = any(file_name(text) == header or symbol_name(text) in found for text in rest)
            yield from [call.origin[1:]] * is_it
