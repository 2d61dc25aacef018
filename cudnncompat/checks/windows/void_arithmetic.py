"""`windows-void-arithmetic`: arithmetic on a `void*`, which g++ steps by bytes."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.scopes import Location, text
from cudnncompat.cpp.syntax import Node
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
            operand = _operand(loc.node) if loc and loc.node else None
            if loc and operand and _is_void_pointer(code, loc.at(operand), name):
                first = loc.at(operand).offset
                yield from code.report(
                    first,
                    first + operand.end_byte - operand.start_byte,
                    "MSVC does no arithmetic on a void* (error C2036); cast it to char* first",
                    _cast(code, loc.at(operand), name),
                )


def _is_cast(code: bytes, start: int, step: re.Match[bytes]) -> bool:
    """Whether the text shows a cast that comes first, as in `(char*) a->data + n`."""
    operand = code[max(start - 100, 0) : start].replace(b"->", b".").rstrip(_IN_OPERAND).rstrip()
    is_postfix = code[step.end() - 1 : step.end() + 1] in (b"++", b"--")
    return operand.endswith(b"*)") and not is_postfix


@memoized
def _names_in(analysis: Analysis, path: str) -> set[str]:
    return set(analysis.index.project.cached(void_pointers, path).split())


def _operand(node: Node) -> Node | None:
    """The whole of `a.name` or `name()`, if `+` or `-` is applied to it."""
    while parent := node.parent:
        is_callee = (
            parent.type == "call_expression" and parent.child_by_field_name("function") == node
        )
        if not is_callee and parent.child_by_field_name("field") != node:
            break
        node = parent
    if not parent or parent.has_error or parent.children[0] != node:
        return None
    operator = parent.child_by_field_name("operator")
    return node if operator and text(operator) in ("+", "-", "+=", "-=", "++", "--") else None


def _is_void_pointer(code: WindowsCode, loc: Location, name: str) -> bool:
    if type_ := code.types.of(loc):
        return (type_.name, type_.pointers) == ("void", 1)
    # PyTorch's `tensor.data_ptr()`, whose declaration is outside the project.
    assert loc.node
    if name not in library("return-void-pointers") or not re.search(
        rf"[.>]\s*{name}\s*\(\s*\)$", text(loc.node)
    ):
        return False
    return includes(code.analysis, code.file.path, table("library")["tensor-headers"])


def _cast(code: WindowsCode, loc: Location, name: str) -> Patch | None:
    """`p + n` steps a char* and is cast back, so that the expression keeps its type."""
    assert loc.node
    declared = loc.local(name) if loc.node.type == "identifier" else []
    whole = loc.node
    while (
        (parent := whole.parent)
        and parent.type == "binary_expression"
        and parent.children[0] == whole
    ):
        if text(parent.children[1]) != "+":
            return None
        whole = parent
    holder = declared[0].type.parent if len(declared) == 1 and declared[0].type else None
    if whole == loc.node or not holder or not declared[0].type or text(declared[0].type) != "void":
        return None
    qualifiers = "".join(
        text(part) + " " for part in holder.children if text(part) in ("const", "volatile")
    )
    start, end = loc.offset, loc.offset + len(name)
    last = start + whole.end_byte - whole.start_byte
    if b"#" in code.data[start:last]:
        return None
    if code.may_be_c or extension(code.file.path) == ".h":
        opening = f"({qualifiers}void *)(({qualifiers}char *){name}"
    else:
        opening = f"static_cast<{qualifiers}void*>(static_cast<{qualifiers}char*>({name})"
    return code.patch(
        "step a char*", Splice(start, end, opening.encode()), Splice(last, last, b")")
    )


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
