"""Reads and fills in the templates of `configure_file`, such as `config.h.in`."""

import re
from collections.abc import Mapping

from cudnncompat.build.conditions import compare

_DEFINE = re.compile(rb"#([ \t]*)cmakedefine(01)?[ \t]+(\w+)([^\r\n]*)")
_MACRO = re.compile(rb"#[ \t]*(?:cmake)?define(?:01)?[ \t]+(\w+)(?:\\\r?\n|.)*")
_REFERENCE = re.compile(rb"@(\w+)@|\$\{(\w+)\}")


def names_in(data: bytes, at_only: bool = False) -> set[str]:
    """Return the variables that a template reads. With `at_only`, `${X}` is plain text."""
    names = {at or (b"" if at_only else braced) for at, braced in _REFERENCE.findall(data)}
    return {name.decode() for name in names | {m[3] for m in _DEFINE.finditer(data)} if name}


def macros_in(data: bytes) -> dict[str, bytes]:
    """Return the macros that a template may define, each with the lines that do."""
    lines: dict[str, bytes] = {}
    for found in _MACRO.finditer(data):
        lines[found[1].decode()] = lines.get(found[1].decode(), b"") + found[0] + b"\n"
    return lines


def filled(data: bytes, values: Mapping[str, str]) -> bytes:
    """Return the text that CMake makes of a template. Other variables than `values` stay."""

    def define(found: re.Match[bytes]) -> bytes:
        space, is_number, name, rest = found.groups()
        if name.decode() not in values:
            return found[0]
        is_on = bool(compare("TRUE", values[name.decode()]))
        if is_number:
            return b"#%bdefine %b%b %d" % (space, name, rest, is_on)
        return b"#%bdefine %b%b" % (space, name, rest) if is_on else b"/* #undef %b */" % name

    def reference(found: re.Match[bytes]) -> bytes:
        text = values.get((found[1] or found[2]).decode())
        return found[0] if text is None else text.encode(errors="surrogateescape")

    return _REFERENCE.sub(reference, _DEFINE.sub(define, data))
