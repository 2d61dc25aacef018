"""Parses one unit with libclang: a job as JSON on standard input, its diagnostics on the output.

It runs as a script in a process of its own, since libclang may crash or hang on any input.
"""

import json
import sys
from ctypes import byref, c_uint
from typing import Any

_KEEP_GOING = 0x200


def _place(diagnostic: Any, function: str = "clang_getFileLocation") -> list[Any]:
    """The bindings give only the outermost macro's place, which may be many lines away."""
    from clang import cindex

    find = getattr(cindex.conf.lib, function)
    find.argtypes = cindex.conf.lib.clang_getInstantiationLocation.argtypes
    file, line, column, offset = cindex.c_object_p(), c_uint(), c_uint(), c_uint()
    find(diagnostic.location, *map(byref, (file, line, column, offset)))
    return [cindex.File(file).name if file else "", offset.value, diagnostic.spelling]


def _in_aggregate(unit: Any, diagnostic: Any, unsaved: dict[str, bytes]) -> bool:
    """Whether the braces around a diagnostic fill an array or a struct, with no constructor."""
    from clang import cindex

    path, offset, _ = _place(diagnostic)
    with open(path, "rb") as file:
        lead = unsaved.get(path, file.read())[:offset]
    while (opening := lead.rfind(b"{")) < lead.rfind(b"}"):
        lead = lead[: max(opening, 0)]
    place = cindex.SourceLocation.from_offset(unit, unit.get_file(path), max(opening, 0))
    braces = cindex.Cursor.from_location(unit, place)
    if braces is None or braces.kind != cindex.CursorKind.INIT_LIST_EXPR:
        return False
    type_ = braces.type.get_canonical()
    # A std::initializer_list is an array too, but is not written with brackets.
    is_array = type_.kind == cindex.TypeKind.CONSTANTARRAY and (
        not type_.is_const_qualified()
        or lead[:opening].rstrip(b" \t\r\n=").endswith((b"]", b"{", b","))
    )
    return bool(is_array or type_.kind == cindex.TypeKind.RECORD)


def main() -> None:
    from clang import cindex

    job = json.load(sys.stdin)
    unsaved = [(path, text.encode("latin-1")) for path, text in job["contents"]]
    unit = cindex.Index.create().parse(job["path"], job["arguments"], unsaved, _KEEP_GOING)
    # The unit must outlive this loop: its diagnostics point into it.
    found = [
        [
            diagnostic.severity >= diagnostic.Error,
            "narrowed" in diagnostic.spelling and _in_aggregate(unit, diagnostic, dict(unsaved)),
            [
                _place(diagnostic),
                _place(diagnostic, "clang_getSpellingLocation"),
                *map(_place, diagnostic.children),
            ],
        ]
        for diagnostic in unit.diagnostics
    ]
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
