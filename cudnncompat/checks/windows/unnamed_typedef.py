"""`windows-unnamed-typedef`: `typedef struct { ... } Name;` with more in it than C allows."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp import syntax
from cudnncompat.cpp.scopes import Location
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled

# These only pick the places that are worth a parse.
_UNNAMED = re.compile(rb"typedef\s+(struct|class|union)\s*(:[^;{}]*)?\{")
_NOT_PLAIN = re.compile(rb"[=({]|\bstatic\b")


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    if file.path.endswith(".c") or not _UNNAMED.search(code.data):
        return
    for found in _UNNAMED.finditer(code.text):
        end = syntax.closing(code.text, found.end() - 1)
        is_likely = found[2] or _NOT_PLAIN.search(code.text, found.end(), end)
        keyword = code.token(found.start(1)) if is_likely else None
        class_ = keyword.parent if keyword else None
        name = class_.parent.field("declarator") if class_ and class_.parent else None
        if not class_ or not name or name.kind != "type_identifier":
            continue
        key = found[1].decode()
        problems = (
            problem
            for part, what in _refused(class_)
            for problem in code.report(
                *found.span(1),
                f"MSVC refuses {what} in an unnamed {key} of a typedef (error C7626); "
                f"write {key} {name.text} {{...}}",
                fails=partial(_fails, code.analysis),
                builds=code.analysis.compilers.between("19.26"),
                at=part.start,
            )
        )
        yield from islice(problems, 1)


def _refused(class_: Location) -> Iterator[tuple[Location, str]]:
    """Yield the parts of a class, and of the classes in it, that C does not have."""
    for part in class_.walk() if class_.node and not class_.node.has_error else ():
        declared = part.field("declarator")
        if part.kind == "base_class_clause":
            yield part, "a base class"
        elif part.kind == "field_declaration" and part.field("default_value"):
            yield part, "a member's initializer"
        elif part.kind == "function_declarator" and declared and declared.text[0] != "(":
            if not part.enclosing("parameter_list"):
                yield part, "a member function"
        elif part.kind == "storage_class_specifier" and part.text == "static":
            yield part, "a static member"


def _fails(analysis: Analysis, unit: Compiled) -> bool:
    """Before C++17 it is only a warning, unless the build has /permissive-."""
    flags = analysis.flags
    return not unit.is_c and ((flags.standard(unit.root) or 0) >= 17 or flags.is_strict(unit.root))


RULE = Rule(
    name="windows-unnamed-typedef",
    summary="An unnamed struct in a typedef, with more than plain data",
    explanation="""\
`typedef struct { ... } Name;` may hold only what C allows: no member function, initializer, static
member or base class. g++ takes them all. From Visual Studio 2019 16.6, MSVC refuses them in C++17
and newer, and with /permissive- (error C7626). Give the struct a name.""",
    example=Example("--msvc 2022 --std c++17", "typedef struct { int rank = 0; } Extent;\n"),
    severity="error",
    needs="msvc",
    run=run,
)
