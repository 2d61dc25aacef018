"""`windows-long-width`: `long` where 64 bits are needed. On Windows it has 32."""

import re
from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows import _clang
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.checks.windows._shared import once_each
from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.cpp.expressions import ungrouped
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import is_declared_at, word_before
from cudnncompat.cpp.statements import callee_name
from cudnncompat.cpp.type import Type, builtin, of_literal
from cudnncompat.cpp.variables import Access, Variable, access_of, declared_by, variable_at
from cudnncompat.edit import Patch, Splice
from cudnncompat.memo import memoized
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
_EXTREME = re.compile(rb"std::(min|max|clamp)\s*\([^;{}]*?(?:\b\d+[uU]?[lL][uU]?|\blong)\b")
# Pairs that are one type on 64-bit Linux only.
_TWINS = ({"long", "int64_t"}, {"unsigned long", "uint64_t"}, {"unsigned long", "size_t"})


def run(file: File) -> list[Problem]:
    code = file.shared(WindowsCode)
    found = [*_shifts(code), *_redefined_atomics(code)]
    # With --clang, `windows-ambiguous-call` reports these.
    found += _mixed_extremes(code) if "clang" not in file.context.prepared else ()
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
        if not method or not call or not given or not (element := given[0].field("type")):
            continue
        receivers = [] if name in library("return-values") else _receivers(code, call)
        if _is_long(element):
            yield from code.report(
                element.start,
                element.end,
                f"{name}<long> does not link with MSVC (error LNK2019), since {_WHY}; use int64_t",
                None if receivers is None else _widen(code, *receivers, element),
                fails=partial(_is_tensor_accessor, code, method),
            )
        elif builtin(element.text) == _INT64 and (pointer := _initialised(call)):
            written = pointer.statement.field("type")
            if written and _is_long(written) and "pointer" in pointer.shape:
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


def _initialised(pointer: Location) -> Variable | None:
    """The local variable that starts with this value."""
    holder = _with_offset(pointer).parent
    return declared_by(holder) if holder and holder.kind == "init_declarator" else None


def _is_alone(variable: Variable) -> bool:
    """Whether no other variable would change along with this one's type."""
    parts = variable.statement.children
    return sum(part.kind.endswith("declarator") or part.kind == "identifier" for part in parts) == 1


def _receivers(code: WindowsCode, pointer: Location) -> list[Location] | None:
    """Each `long` that must change along with a pointer's type; None if one may be out of sight."""
    whole = _with_offset(pointer)
    if not (holder := whole.parent):
        return None
    if holder.kind in ("subscript_expression", "pointer_expression") and holder.text[0] != "&":
        return [] if holder.field("argument") == whole and _is_only_a_value(code, holder) else None
    if holder.kind == "argument_list":
        taken = code.parameters(whole)
        return [] if taken and all(each.name in ("int64_t", "void") for each in taken) else None
    variable = _initialised(pointer)
    if not variable or not (written := variable.statement.field("type")):
        return None
    if builtin(written.text) == _INT64:
        return []
    if not _is_alone(variable) or not (_is_long(written) or written.text == "auto"):
        return None
    found = [written] if _is_long(written) else []
    for use in variable.uses:
        name = code.location(use.at)
        if not name or (further := _receivers(code, name)) is None:
            return None
        found += further
    return found


def _is_only_a_value(code: WindowsCode, element: Location) -> bool:
    """Whether an element such as `a[i]` is copied or set, so that no `long&` or `long*` has it."""
    while (holder := element.parent) and holder.kind == "subscript_expression":
        element = holder
    access, holder = access_of(element), ungrouped(element).parent
    if not holder or access is Access.OTHER:
        return False
    if holder.kind in ("return_statement", "cast_expression"):
        function = element.function
        result = function and code.cpp.declared_type(function.declaration)
        target = code.cpp.written_type(cast) if (cast := holder.field("type")) else result
        return bool(target and not target.is_reference)
    if holder.kind == "init_declarator" and (copy := _initialised(element)) and copy.is_auto:
        # The copy takes the new type.
        return all(_is_only_a_value(code, use.loc) for use in copy.uses)
    if access is not Access.PASSED or holder.kind == "initializer_list":
        return True
    taken = code.parameters(ungrouped(element)) if holder.kind == "argument_list" else []
    return bool(taken) and all(t.is_number and (t.is_const or not t.is_reference) for t in taken)


def _is_tensor_accessor(code: WindowsCode, method: Location, unit: Compiled) -> bool:
    """Whether a method is the tensor library's. A template with a body links for any type."""
    if (owner := code.cpp.receiver(method)) and owner.origin == "outside":
        return "Tensor" in owner.name
    folders = [f"/{folder}" for folder in library("tensor-headers")]
    paths = (p for p in files_of(code.analysis, unit.root) if not any(f in p for f in folders))
    return not any(_defines_template(code.analysis, path, method.text) for path in paths)


@memoized
def _defines_template(analysis: Analysis, path: str, name: str) -> bool:
    model = CppFile(analysis.units.any_platform, path, {})
    names = model.names(name) if "template" in analysis.index.words(path) else ()
    return any(
        loc.enclosing("template_declaration") and loc.enclosing("function_definition")
        for loc in names
        if (declared := loc.declaration) and declared.kind == "function"
    )


def _shapes(code: WindowsCode) -> Iterator[Problem]:
    """A vector or an array of `long`, given as a tensor's shape."""
    if not any(f"{space}::".encode() in code.data for space in library("tensor-namespaces")):
        return
    for _, start, _ in code.find(sorted(library("take-shapes")), b"("):
        callee = code.location(start)
        for shape in callee.call.arguments if callee and callee.call else ():
            variable = variable_at(shape) if shape.kind == "identifier" else None
            if variable and (element := _long_element(code, variable)):
                yield from code.report(
                    shape.start,
                    shape.end,
                    f"a shape must be of int64_t (error C2664), and {_WHY}",
                    _widen(code, element) if _is_only_a_shape(code, variable) else None,
                    related=[Place(code.file.path, element.start, "declare this with int64_t")],
                )


def _long_element(code: WindowsCode, variable: Variable) -> Location | None:
    """The `long` in the declaration of a vector or an array."""
    type_, written = variable.type_in(code.cpp), variable.statement.field("type")
    if not type_ or not written or not (type_.is_array or type_.name == "std::vector"):
        return None
    longs = [part for part in written.walk() if _is_long(part)]
    return longs[0] if longs and _LONG in (type_.pointer(-1).value, *type_.arguments) else None


def _is_only_a_shape(code: WindowsCode, variable: Variable) -> bool:
    """Whether a list is made in place, and no other code needs the type of its elements."""
    if variable.declaration.is_parameter or not _is_alone(variable):
        return False
    # One value, unless it is a number, may be another list. `T a(b);` parses as a function.
    listed, value = variable.declarator.field("parameters"), variable.value
    if listed and len(listed.children) == 1:
        types = list(map(code.types.declared, listed.local(listed.children[0].text)))
    else:
        is_one = value and value.kind not in ("initializer_list", "argument_list")
        types = [code.types.of(value) if is_one else _LONG]
    if not types or not all(type_ and type_.is_number for type_ in types):
        return False
    for _, _, loc in variable.uses:
        call = loc.parent.parent if loc.parent and loc.parent.kind == "argument_list" else None
        if loc.kind == "subscript_expression":
            is_plain = _is_only_a_value(code, loc)
        elif method := loc.field("field"):
            is_plain = method.text in _PLAIN
        else:
            is_plain = bool(call and callee_name(call) in library("take-shapes"))
        if not is_plain:
            return False
    return True


def _mixed_extremes(code: WindowsCode) -> Iterator[Problem]:
    """Yield each call such as `std::max(an_int64, 1L)`, whose arguments must have one type."""
    for found in _EXTREME.finditer(code.data):
        name = code.location(found.start(1))
        call = name.call if name and name.text == found[1].decode() else None
        types = {str(code.types.of(given)) for given in call.arguments} if call else set()
        if name and types in _TWINS:
            wide = next(each for each in types if "long" not in each)
            yield from code.report(
                name.start,
                name.end,
                f"std::{name.text} mixes long and {wide} (error C2672), since {_WHY}; "
                f"write std::{name.text}<{wide}>",
            )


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
PTX's constraint "l". `std::max(an_int64, 1L)` has arguments of two types. `1L << 40` compiles, but
to a wrong value. As `int64_t` is `long long` there, an `atomicMax` of your own for it redefines
CUDA's. With --clang, any other conversion that only Linux allows is reported too.

Fix: it writes `int64_t`, which on 64-bit Linux is the same type. The variables that receive the
pointer change with it. There is no fix if the pointer goes where we cannot follow, or if a `long&`
or `long*` may take an element.""",
    example=Example("--msvc 2022", _BEFORE, _BEFORE.replace("<long>", "<int64_t>")),
    fix="unsafe",
    severity="error",
    needs="msvc",
    run=run,
    prepare=_clang.parse_units,
)
