"""`windows-path-string`: a `std::filesystem::path` used as a `std::string`."""

from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.expressions import ungrouped
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.standard import PATH, PATH_FUNCTIONS, PATH_METHODS, STRING
from cudnncompat.cpp.statements import callee_name
from cudnncompat.cpp.type import Type
from cudnncompat.cpp.variables import variable_at
from cudnncompat.edit import Splice


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    for path in sorted(_paths(code), key=lambda loc: loc.start):
        targets = _targets(code, path)
        if targets and all(type_ and type_.value == STRING for type_ in targets):
            ends = ("(", ").string()") if path.kind == "binary_expression" else ("", ".string()")
            edits = zip((path.start, path.end), ends, strict=True)
            yield from code.report(
                path.start,
                path.end,
                "on Windows a path holds wchar_t, so it does not convert to std::string "
                "(error C2440, C2664, C2679); call .string()",
                code.patch("call .string()", *(Splice(n, n, s.encode()) for n, s in edits if s)),
            )


def _paths(code: WindowsCode) -> set[Location]:
    """Return the expressions that are paths, from the calls that make one and the variables."""
    names = code.find((*PATH_FUNCTIONS, *PATH_METHODS))
    starts = (
        s for _, s, end in names if code.text[s - 1] == ord(":") or code.text[end] == ord("(")
    )
    pending = [loc.call or loc.qualified for loc in map(code.location, starts) if loc]
    found = set()
    while pending:
        loc = pending.pop()
        is_type = loc.parent and loc.parent.field("type") == loc
        if loc in found or (code.types.written(loc) if is_type else code.types.of(loc)) != PATH:
            continue
        found |= set() if is_type else {loc}
        if not (holder := ungrouped(loc).parent):
            continue
        pending += [holder] * (holder.kind == "binary_expression")
        declarator = holder.field("declarator")
        words = (
            (part for part in declarator.walk() if part.kind == "identifier") if declarator else ()
        )
        for variable in filter(None, map(variable_at, list(words)[:1])):
            pending += (use.loc for use in variable.uses)
    return found


def _targets(code: WindowsCode, value: Location) -> list[Type | None]:
    """Return the type that a value is converted to. For an argument, each overload has one."""
    value = ungrouped(value)
    holder, function = value.parent, value.function
    if not holder:
        return []
    if holder.kind == "init_declarator":
        names = (part.declaration for part in holder.children[0].walk())
        return [code.types.declared(declared) for declared in names if declared]
    if holder.kind == "assignment_expression" and holder.field("right") == value:
        return [code.types.of(holder.field("left"))]
    if holder.kind == "return_statement" and function and function.name:
        return [code.types.declared(function.declaration)]
    callee = holder.parent.field("function") if holder.parent else None
    if holder.kind != "argument_list" or not holder.parent or not callee:
        return []
    if callee_name(holder.parent) in ("push_back", "emplace_back"):
        owner = code.types.receiver(callee) if callee.kind == "field_expression" else None
        return [*owner.arguments[:1]] if owner and owner.name == "std::vector" else []
    return [*code.parameters(value)]


_BEFORE = """\
#include <filesystem>
std::string Name(const std::filesystem::path& file) { return file.filename(); }
"""

RULE = Rule(
    name="windows-path-string",
    summary="A `std::filesystem::path` used as a `std::string`",
    explanation="""\
A path converts by itself to the string type that it holds. That is `std::string` on Linux, but
`std::wstring` on Windows. The rule looks at initializers, assignments, returned values, and the
arguments of your own functions.

Fix: it calls `.string()`, which on Linux gives the same string.""",
    example=Example(
        "--msvc 2022", _BEFORE, _BEFORE.replace("filename()", "filename().string()"), "example.cc"
    ),
    fix="unsafe",
    severity="error",
    needs="msvc",
    run=run,
    words=("filesystem", "fs"),
)
