"""`windows-void-arithmetic`: arithmetic on a `void*`, which g++ steps by bytes."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.expressions import operator
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import has_error
from cudnncompat.edit import Patch, Splice
from cudnncompat.memo import memoized
from cudnncompat.project.paths import extension
from cudnncompat.text import find_word
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compilers import library, table
from cudnncompat.windows.supplied import files_of, includes

_DECLARED = re.compile(
    rb"void(?<!\wvoid)\s*(?:const\s*)?\*\s*(?:(?:const|\w*(?:restrict|RESTRICT)\w*)\s+)*(\w+)"
)
_STEPPED = re.compile(rb"\s*(?:\([^()]*\)\s*)?(?:\+|-(?!>))")
_STEPS = ("+", "-", "+=", "-=", "++", "--")
_IN_OPERAND = f"{ascii_letters}{digits}_.".encode()


def void_pointers(data: bytes) -> str:
    """The names that a file may declare as `void*`, or as functions that return one."""
    return b" ".join(sorted(set(_DECLARED.findall(data)))).decode()


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    names = set(library("return-void-pointers"))
    for path in files_of(code.analysis, file.path):
        names |= _names_in(code.analysis, path)
    for name in sorted(name for name in names if name in code.words):
        if not any(_STEPPED.match(code.data, at + len(name)) for at in find_word(code.data, name)):
            continue
        for start in find_word(code.text, name):
            step = _STEPPED.match(code.text, start + len(name))
            loc = code.location(start) if step and not _is_cast(code.text, start, step) else None
            operand = _operand(loc) if loc else None
            if operand and _is_void_pointer(code, operand, name):
                yield from code.report(
                    operand.start,
                    operand.end,
                    "MSVC does no arithmetic on a void* (error C2036); cast it to char* first",
                    _cast(code, operand),
                )


def _is_cast(code: bytes, start: int, step: re.Match[bytes]) -> bool:
    """Whether the text shows a cast that comes first, as in `(char*) a->data + n`."""
    operand = code[max(start - 100, 0) : start].replace(b"->", b".").rstrip(_IN_OPERAND).rstrip()
    is_postfix = code[step.end() - 1 : step.end() + 1] in (b"++", b"--")
    return operand.endswith(b"*)") and not is_postfix


@memoized
def _names_in(analysis: Analysis, path: str) -> set[str]:
    return set(analysis.index.project.cached(void_pointers, path).split())


def _operand(name: Location) -> Location | None:
    """The whole of `a.name` or `name()`, if `+` or `-` is applied to it."""
    loc = name.call or (name.parent if name.is_member else name)
    parent = loc.parent if loc else None
    if not parent or has_error(parent) or parent.children[0] != loc:
        return None
    # The parser reads `(char*&) p += n` as a cast of the assignment.
    outer, sign = parent.parent, parent.field("operator")
    is_cast = parent.kind == "assignment_expression" and outer and outer.kind == "cast_expression"
    return loc if sign and sign.text in _STEPS and not is_cast else None


def _is_void_pointer(code: WindowsCode, loc: Location, name: str) -> bool:
    if type_ := code.types.of(loc):
        return (type_.name, type_.pointers) == ("void", 1)
    # PyTorch's `tensor.data_ptr()`, whose declaration is outside the project.
    callee = loc.field("function")
    is_method = callee and callee.kind == "field_expression" and not loc.arguments
    if not is_method or name not in library("return-void-pointers"):
        return False
    return includes(code.analysis, code.file.path, table("library")["tensor-headers"])


def _cast(code: WindowsCode, loc: Location) -> Patch | None:
    """`p + n` steps a char* and is cast back, so that the expression keeps its type."""
    declared, whole = loc.local(loc.text) if loc.kind == "identifier" else [], loc
    while (parent := whole.parent) and operator(parent) and parent.field("left") == whole:
        if operator(parent) != "+":
            return None
        whole = parent
    written = declared[0].target if len(declared) == 1 and declared[0].type else None
    if whole == loc or not written or not written.parent or written.text != "void":
        return None
    if b"#" in code.data[whole.start : whole.end]:
        return None
    words = (part.text for part in written.parent.children)
    qualifiers = "".join(f"{word} " for word in words if word in ("const", "volatile"))
    if code.may_be_c or extension(code.file.path) == ".h":
        opening = f"({qualifiers}void *)(({qualifiers}char *){loc.text}"
    else:
        opening = f"static_cast<{qualifiers}void*>(static_cast<{qualifiers}char*>({loc.text})"
    edits = Splice(loc.start, loc.end, opening.encode()), Splice(whole.end, whole.end, b")")
    return code.patch("step a char*", *edits)


_BEFORE = "void* Next(void* base, int used) { return base + used; }\n"
_AFTER = _BEFORE.replace("base + used", "static_cast<void*>(static_cast<char*>(base) + used)")

RULE = Rule(
    name="windows-void-arithmetic",
    summary="Arithmetic on a `void*`",
    explanation="""\
g++ steps a `void*` by bytes. MSVC refuses to step it at all (error C2036). The type must be plain
from a declaration, or the call must be PyTorch's `data_ptr()`.

Fix: for a local variable or a parameter in a sum, it steps a `char*` and casts the result back, so
the expression keeps its type.""",
    example=Example("--msvc 2022", _BEFORE, _AFTER, "example.cc"),
    fix="unsafe",
    severity="error",
    needs="msvc",
    run=run,
)
