"""`windows-path-string`: a `std::filesystem::path` used as a `std::string`."""

from collections.abc import Iterator, Sequence

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.expressions import ungrouped
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.standard import PATH, PATH_FUNCTIONS, PATH_METHODS, STRING
from cudnncompat.cpp.statements import callee_name
from cudnncompat.cpp.type import Type
from cudnncompat.cpp.variables import declared_by
from cudnncompat.edit import Splice
from cudnncompat.windows.compilers import library

_MAPS = ("std::map", "std::unordered_map")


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
    """Return the expressions of type `std::filesystem::path`.

    The search starts at that type's name and at calls that return one, and follows variables.
    """
    pending, found = list(_makers(code)), set()
    while pending:
        loc = pending.pop()
        holder = ungrouped(loc).parent
        is_type = holder and holder.field("type") == loc
        if (
            not holder
            or loc in found
            or (code.types.written if is_type else code.types.of)(loc) != PATH
        ):
            continue
        if not is_type:
            found.add(loc)
        if holder.kind == "binary_expression":
            pending.append(holder)
        elif variable := declared_by(holder):
            pending += (use.loc for use in variable.uses)
    return found


def _makers(code: WindowsCode) -> Iterator[Location]:
    for _, start, end in code.find((*PATH_FUNCTIONS, *PATH_METHODS)):
        is_likely = code.text.endswith(b"::", 0, start) or code.text.startswith(b"(", end)
        if name := code.location(start) if is_likely else None:
            yield name.call or name.qualified


def _targets(code: WindowsCode, value: Location) -> Sequence[Type | None]:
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
    if holder.kind == "subscript_argument_list" and holder.parent:
        owner = code.types.of(holder.parent.field("argument"))
        return owner.arguments[:1] if owner and owner.name in _MAPS else []
    callee = holder.parent.field("function") if holder.parent else None
    if holder.kind != "argument_list" or not holder.parent or not callee:
        return []
    if callee_name(holder.parent) in ("push_back", "emplace_back"):
        owner = code.types.receiver(callee) if callee.kind == "field_expression" else None
        return owner.arguments[:1] if owner and owner.name == "std::vector" else []
    # The argument's own namespace may have a function of this name, which takes a path.
    return [] if callee.text in library("filesystem") else code.parameters(value)


_BEFORE = """\
#include <filesystem>
std::string Name(const std::filesystem::path& file) { return file.filename(); }
"""

RULE = Rule(
    name="windows-path-string",
    summary="A `std::filesystem::path` used as a `std::string`",
    explanation="""\
A path converts by itself to the string type that it holds. That is `std::string` on Linux, but
`std::wstring` on Windows. The rule looks at initializers, assignments, returned values, keys, and
the arguments of your own functions.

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
