"""The fix of `compile-error`: adds the header of a name that the compiler does not know."""

import re
from functools import cache

from cudnncompat.checks.api.lost_include import patch_for_name
from cudnncompat.checks.rule import File, Problem
from cudnncompat.edit import Patch
from cudnncompat.packs.table import Table, data_path
from cudnncompat.project.paths import extension
from cudnncompat.rewrite.includes import add_include

_UNDECLARED = re.compile(
    r'is undefined|namespace ".*" has no member|not (?:been )?declared|undeclared'
    r"|does not name a|is not a member of|unknown type name"
)
_SCOPES = re.compile(rb"(?:\b\w+::)*$")


def patch(file: File, problem: Problem) -> Patch | None:
    source, start = file.source, problem.start
    word = source.text(source.data[start : problem.end])
    if word != problem.symbol or not _UNDECLARED.search(problem.message):
        return None
    lead = source.data[source.line_starts[source.line(start) - 1] : start]
    scopes = _SCOPES.search(lead)
    name = source.text(scopes[0]) + word if scopes else word
    if header := _standard_header(file, name):
        splice = add_include(file.context.project, file.path, header, start)
        found = splice and Patch(f"include {header}", (splice,), safe=False)
    else:
        found = patch_for_name(file, name, start)
    # If the line is there already, the name is undeclared for some other reason.
    return found if found and found.splices[0].text.strip() not in source.data[:start] else None


def _standard_header(file: File, name: str) -> str:
    bare = name.removeprefix("std::")
    if header := _headers("c").get(bare):
        readers = file.context.project.graph.ancestors(file.path)
        is_c = any(extension(reader) == ".c" for reader in readers) and bare == name
        return header if is_c else "c" + header.removesuffix(".h")
    return _headers("cpp").get(bare, "") if bare != name else ""


@cache
def _headers(language: str) -> dict[str, str]:
    """Return the header of each standard name."""
    rows = Table.read(data_path("compilers/standard.toml")).table(language).texts()
    return {name: header for header, names in rows.items() for name in names.split()}
