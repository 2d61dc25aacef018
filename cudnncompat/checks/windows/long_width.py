"""`windows-long-width`: `long` where 64 bits are needed. On Windows it has 32."""

import re
from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows import _clang
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.checks.windows._shared import once_each
from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.cpp.overloads import signature
from cudnncompat.cpp.scopes import Declaration, Location
from cudnncompat.cpp.source_text import (
    is_declared_at,
    word_before,
)
from cudnncompat.cpp.type import Type, builtin, of_literal
from cudnncompat.edit import Patch, Splice
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import library
from cudnncompat.windows.supplied import files_of

_WHY = "long has 32 bits on Windows"
_LONG, _INT64 = Type("long"), Type("int64_t")
# A vector's methods that hand out no pointer, reference or iterator.
_PLAIN = ("push_back", "emplace_back", "pop_back", "size", "empty", "resize", "reserve", "clear")
# These only pick the places that are worth a parse.
_OPERAND = re.compile(rb'"[=+]?l"\s*\(\s*(\w+)\s*\)')
_SHIFT = re.compile(rb"<<\s*(?:3[2-9]|[45]\d|6[0-3])\b")


def run(file: File) -> list[Problem]:
    code = file.shared(WindowsCode)
    found = [*_shifts(code), *_redefined_atomics(code)]
    if "long" in code.words:
        found += [*_accessors(code), *_shapes(code), *_operands(code)]
    return once_each(file, _clang.add_errors(file, found, _explain_clang))


def _is_long(loc: Location | None) -> bool:
    return bool(loc and loc.kind == "sized_type_specifier" and builtin(loc.text) == _LONG)


def _widen(code: WindowsCode, *longs: Location) -> Patch | None:
    """On 64-bit Linux the two are one type, and a tensor library's headers declare int64_t."""
    return code.patch("write int64_t", *(Splice(at.start, at.end, b"int64_t") for at in longs))


def _accessors(code: WindowsCode) -> Iterator[Problem]:
    """`tensor.data_ptr<long>()`: the library has it only for its own element types."""
    for name, start, _ in code.find(sorted(library("accessors")), b"<"):
        method = code.token(start)
        call = method.call if method and method.is_member else None
        given = method.parent.arguments if call and method and method.parent else []
        if not call or not given or not (element := given[0].field("type")):
            continue
        receivers = [] if name in library("return-values") else _receivers(code, call)
        if _is_long(element):
            yield from code.report(
                element.start,
                element.end,
                f"{name}<long> does not link with MSVC (error LNK2019), since {_WHY}; use int64_t",
                None if receivers is None else _widen(code, *receivers, element),
                fails=partial(_is_tensor_accessor, code.analysis, name),
            )
        elif builtin(element.text) == _INT64 and (declared := _initialised(call)):
            pointee = code.cpp.declared_type(declared)
            written = declared.loc.at(declared.type) if declared.type else None
            if written and _is_long(written) and pointee and pointee.pointers:
                yield from code.report(
                    written.start,
                    written.end,
                    f"int64_t* does not convert to long* (error C2440), since {_WHY}; use int64_t",
                    _widen(code, *receivers) if receivers else None,
                )


def _with_offset(pointer: Location) -> Location:
    """The whole of `(pointer + n)`."""
    while (parent := pointer.parent) and parent.children[0] == pointer:
        sign = operator.text if (operator := parent.field("operator")) else ""
        if parent.kind != "parenthesized_expression" and sign not in ("+", "-"):
            break
        pointer = parent
    return pointer


def _initialised(pointer: Location) -> Declaration | None:
    """The variable that starts with this value."""
    holder = _with_offset(pointer).parent
    if not holder or holder.kind != "init_declarator":
        return None
    return next(filter(None, (part.declaration for part in holder.walk())), None)


def _receivers(code: WindowsCode, pointer: Location) -> list[Location] | None:
    """Each `long` that must change along with a pointer's type; None if one may be out of sight."""
    whole = _with_offset(pointer)
    holder = whole.parent
    if not holder:
        return None
    is_read = holder.kind == "subscript_expression" or holder.text.startswith("*")
    if is_read and holder.field("argument") == whole:
        outer = holder.parent
        return None if outer and outer.text.startswith("&") else []
    if holder.kind == "argument_list":
        return [] if _is_taken_as_int64(code, whole) else None
    declared = _initialised(pointer)
    statement = holder.parent
    if not declared or not declared.type or not statement or not statement.function:
        return None
    written = declared.loc.at(declared.type)
    if builtin(written.text) == _INT64:
        return []
    is_alone = sum(part.kind.endswith("declarator") for part in statement.children) == 1
    if not is_alone or not (_is_long(written) or written.text == "auto"):
        return None
    found = [written] if _is_long(written) else []
    for use in _later_uses(code, declared):
        if (further := _receivers(code, use)) is None:
            return None
        found += further
    return found


def _later_uses(code: WindowsCode, declared: Declaration) -> Iterator[Location]:
    for use in code.cpp.names(declared.name):
        if use != declared.loc and [d.loc for d in use.local(declared.name)] == [declared.loc]:
            yield use


def _is_taken_as_int64(code: WindowsCode, argument: Location) -> bool:
    """Whether each function that may be called has `int64_t` or `void` in this parameter."""
    call = argument.enclosing("call_expression")
    callee = call.field("function") if call else None
    if not call or not callee or callee.kind != "identifier":
        return False
    number, found = call.arguments.index(argument), code.cpp.resolve(callee).declarations
    taken = [signature(code.types, declared).parameters[number : number + 1] for declared in found]
    return bool(taken) and all(each and each[0].name in ("int64_t", "void") for each in taken)


def _is_tensor_accessor(analysis: Analysis, name: str, unit: Compiled) -> bool:
    """A template that the project defines itself links for any type, unless it is the library's."""
    project, body = (
        analysis.index.project,
        re.compile(rb"\b%s\s*\([^;{}()]*\)[\w\s&]*\{" % name.encode()),
    )
    folders = [f"/{folder}" for folder in library("tensor-headers")]
    paths = (p for p in files_of(analysis, unit.root) if not any(part in p for part in folders))
    return not any(
        name.encode() in (data := project.data(path)) and body.search(data) for path in paths
    )


def _shapes(code: WindowsCode) -> Iterator[Problem]:
    """A vector or an array of `long`, given as a tensor's shape."""
    if not any(f"{space}::".encode() in code.data for space in library("tensor-namespaces")):
        return
    for _, start, _ in code.find(sorted(library("take-shapes")), b"("):
        callee = code.location(start)
        for shape in callee.call.arguments if callee and callee.call else ():
            found = shape.local(shape.text) if shape.kind == "identifier" else []
            if len(found) == 1 and (element := _long_element(code, found[0])):
                is_local = found[0].loc.function and _is_only_a_shape(code, found[0])
                yield from code.report(
                    shape.start,
                    shape.end,
                    f"a shape must be of int64_t (error C2664), and {_WHY}",
                    _widen(code, element) if is_local else None,
                    related=[Place(code.file.path, element.start, "declare this with int64_t")],
                )


def _long_element(code: WindowsCode, declared: Declaration) -> Location | None:
    """The `long` in the declaration of a vector or an array."""
    type_ = code.cpp.declared_type(declared)
    if not type_ or not declared.type or not (type_.is_array or type_.name == "std::vector"):
        return None
    longs = [part for part in declared.loc.at(declared.type).walk() if _is_long(part)]
    return longs[0] if longs and _LONG in (type_.pointer(-1).value, *type_.arguments) else None


def _is_only_a_shape(code: WindowsCode, declared: Declaration) -> bool:
    """Whether a list is made in place, and no other code needs the type of its elements."""
    value = declared.loc.at(declared.declarator).field("value") if declared.declarator else None
    if value and value.kind not in ("initializer_list", "argument_list"):
        return False
    for use in _later_uses(code, declared):
        holder = use.parent
        call = holder.parent if holder and holder.kind == "argument_list" else None
        method = holder.field("field") if holder else None
        callee = call.field("function") if call else None
        last = (callee.field("field") or callee.field("name") or callee).text if callee else ""
        is_element = holder and holder.kind == "subscript_expression"
        if not (is_element or last in library("take-shapes") or (method and method.text in _PLAIN)):
            return False
    return True


def _operands(code: WindowsCode) -> Iterator[Problem]:
    """PTX's constraint "l" is a register of 64 bits."""
    for found in _OPERAND.finditer(code.data) if b"asm" in code.data else ():
        loc = code.location(found.start(1))
        if loc and str(code.types.of(loc)) in ("long", "unsigned long"):
            yield from code.report(
                *found.span(1),
                f'nvcc needs 64 bits for "l", and {_WHY}; use int64_t or uint64_t',
                fails=lambda unit: unit.is_cuda,
            )


def _shifts(code: WindowsCode) -> Iterator[Problem]:
    """`1L << 40` compiles, but to another value."""
    for found in _SHIFT.finditer(code.text) if _SHIFT.search(code.data) else ():
        number = word_before(code.text, found.start())
        operator = (
            code.token(found.start()) if number[:1].isdigit() and b"l" in number.lower() else None
        )
        shift = operator.parent if operator else None
        left = shift.field("left") if shift else None
        if shift and left and str(of_literal(left.text)) in ("long", "unsigned long"):
            message = f"this shift loses every bit (warning C4293), since {_WHY}; use LL or ULL"
            yield from code.report(shift.start, shift.end, message)


def _redefined_atomics(code: WindowsCode) -> Iterator[Problem]:
    """Yield the project's overloads for `int64_t` that on Windows are the toolkit's own."""
    for type_ in ("int64_t", "uint64_t"):
        names = sorted(library(f"atomics-{type_}")) if type_ in code.words else []
        for name, start, end in code.find(names):
            loc = code.location(start) if is_declared_at(code.text, start, end) else None
            declared = loc.declaration if loc and not loc.function and not loc.classes else None
            if not loc or not declared or declared.kind != "function" or code.cpp.namespace(loc):
                continue
            taken = set(map(str, code.cpp.parameter_types(declared)))
            if taken == {type_, type_ + "*"} and not loc.enclosing("template_declaration"):
                yield from code.report(
                    start,
                    end,
                    f"{type_} is a long long on Windows, so this redefines the toolkit's {name}; "
                    "put it under #ifndef _WIN32",
                    fails=lambda unit: unit.is_cuda,
                )


def _explain_clang(analysis: Analysis, path: str, at: int, error: Diagnostic) -> str | None:
    if not error.is_conversion or not error.involves_long:
        return None
    text = f"{error.message.text} (error C2440, C2664); {_WHY}, so use int64_t"
    return _clang.only_on_windows(analysis, path, at, text)


_BEFORE = """\
#include <torch/extension.h>
int64_t First(at::Tensor labels) { return *labels.data_ptr<long>(); }
"""

RULE = Rule(
    name="windows-long-width",
    summary="`long` where 64 bits are needed",
    explanation="""\
On Linux `long` is `int64_t`. On Windows it has 32 bits, and is neither `int32_t` nor `int64_t`. So
PyTorch's `data_ptr<long>()` does not link, a `vector<long>` is no shape, and a `long` does not fit
PTX's constraint "l". `1L << 40` compiles, but to a wrong value. As `int64_t` is `long long`
there, an `atomicMax` of your own for it redefines CUDA's. With --clang, any other conversion that
only Linux allows is reported too.

Fix: it writes `int64_t`, which on 64-bit Linux is the same type. The variables that receive the
pointer change with it. There is no fix if the pointer goes where we cannot follow.""",
    example=Example("--msvc 2022", _BEFORE, _BEFORE.replace("<long>", "<int64_t>")),
    fix="unsafe",
    severity="error",
    needs="msvc",
    run=run,
    prepare=_clang.parse_units,
)
