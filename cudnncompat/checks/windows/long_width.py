"""`windows-long-width`: `long` where 64 bits are needed. On Windows it has 32."""

import re
from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows import _clang
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.checks.windows._shared import once_each
from cudnncompat.cpp.arguments import enclosing_calls
from cudnncompat.cpp.source_text import (
    before,
    is_member,
    next_byte,
    word_before,
)
from cudnncompat.edit import Patch, Splice
from cudnncompat.text import find_word
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.clang.diagnostics import Diagnostic
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import library
from cudnncompat.windows.supplied import files_of

_LONG = rb"(?<!long )\b(?:signed\s+)?long(?:\s+int)?\b(?!\s+(?:long|double|unsigned))"
_WHY = "long has 32 bits on Windows"


def run(file: File) -> list[Problem]:
    code = file.shared(WindowsCode)
    found = list(_shifts(code))
    if "long" in code.words:
        found += [*_accessors(code), *_pointers(code), *_shapes(code), *_operands(code)]
    return once_each(file, _clang.add_errors(file, found, _explain_clang))


def _widen(code: WindowsCode, start: int, end: int) -> Patch | None:
    """On 64-bit Linux the two are one type, and PyTorch's headers declare int64_t."""
    if word_before(code.text, start) == b"unsigned":
        return None
    return code.patch("write int64_t", Splice(start, end, b"int64_t"))


def _accessors(code: WindowsCode) -> Iterator[Problem]:
    """`tensor.data_ptr<long>()`: the library has it only for its own element types."""
    for name, start, end in code.find(sorted(library("accessors"))):
        found = re.compile(rb"\s*<\s*(?:const\s+)?(%s)\s*[,>]" % _LONG).match(code.text, end)
        if found and (is_member(code.text, start) or word_before(code.text, start) == b"template"):
            yield from code.report(
                *found.span(1),
                f"{name}<long> does not link with MSVC (error LNK2019), since {_WHY}; use int64_t",
                _widen(code, *found.span(1)),
                fails=partial(_is_tensor_accessor, code.analysis, name),
            )


def _is_tensor_accessor(analysis: Analysis, name: str, unit: Compiled) -> bool:
    """A template that the project defines itself links for any type, unless it is PyTorch's own."""
    project, body = (
        analysis.index.project,
        re.compile(rb"\b%s\s*\([^;{}()]*\)[\w\s&]*\{" % name.encode()),
    )
    paths = (path for path in files_of(analysis, unit.root) if "/ATen/" not in path)
    return not any(
        name.encode() in (data := project.data(path)) and body.search(data) for path in paths
    )


def _pointers(code: WindowsCode) -> Iterator[Problem]:
    """`long* first = tensor.data_ptr<int64_t>();`"""
    names = "|".join(sorted(library("accessors"))).encode()
    if "int64_t" not in code.words or code.words.isdisjoint(names.decode().split("|")):
        return
    pattern = (
        rb"(%s)[\s\w]*\*[\s\w]*=[\w\s.>\[\]-]*\b(?:%s)\s*<\s*(?:const\s+)?int64_t\s*>\s*\(\s*\)\s*;"
    )
    for found in re.finditer(pattern % (_LONG, names), code.text):
        message = f"int64_t* does not convert to long* (error C2440), since {_WHY}; use int64_t"
        yield from code.report(*found.span(1), message, _widen(code, *found.span(1)))


def _shapes(code: WindowsCode) -> Iterator[Problem]:
    """A vector or an array of `long`, given as a tensor's shape."""
    if code.words.isdisjoint(("at", "torch")) or not re.search(rb"\b(?:at|torch)::", code.data):
        return
    pattern = rb"vector\s*<\s*(%s)\s*>[\s&]*(\w+)|(%s)\s+(\w+)\s*\[" % (_LONG, _LONG)
    for declared in re.finditer(pattern, code.text):
        type_, name = (1, 2) if declared[1] else (3, 4)
        for start in find_word(code.text, declared[name], declared.end()):
            end = start + len(declared[name])
            if before(code.text, start)[-1:] not in b"(," or next_byte(code.text, end) not in b",)":
                continue
            callee = next((call.name for call in enclosing_calls(code.file.tree, start)), "")
            loc = code.location(start) if callee in library("take-shapes") else None
            meant = loc.local(declared[name].decode()) if loc else ()
            if [found.loc.offset for found in meant] == [declared.start(name)]:
                yield from code.report(
                    start,
                    end,
                    f"a shape must be of int64_t (error C2664), and {_WHY}",
                    _widen(code, *declared.span(type_)),
                    related=[
                        Place(code.file.path, declared.start(type_), "declare this with int64_t")
                    ],
                )


def _operands(code: WindowsCode) -> Iterator[Problem]:
    """PTX's constraint "l" is a register of 64 bits."""
    for found in (
        re.finditer(rb'"[=+]?l"\s*\(\s*(\w+)\s*\)', code.data) if b"asm" in code.data else ()
    ):
        loc = code.location(found.start(1))
        type_ = code.types.of(loc) if loc else None
        if str(type_) in ("long", "unsigned long"):
            yield from code.report(
                *found.span(1),
                f'nvcc needs 64 bits for "l", and {_WHY}; use int64_t or uint64_t',
                fails=lambda unit: unit.is_cuda,
            )


def _shifts(code: WindowsCode) -> Iterator[Problem]:
    """`1L << 40` compiles, but to another value."""
    if not re.search(rb"<<\s*[3-6]\d", code.data):
        return
    for found in re.finditer(
        rb"\b(\d{1,9}[uU]?[lL][uU]?)\s*<<\s*(3[2-9]|[45]\d|6[0-3])\b", code.text
    ):
        # In `out << 1L << 40` the shifts are a stream's, and a cast or a product may be wider.
        if not before(code.text, found.start()).endswith((b"<<", b"*", b")")):
            message = f"this shift loses every bit (warning C4293), since {_WHY}; use LL or ULL"
            yield from code.report(*found.span(), message)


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
PTX's constraint "l". `1L << 40` compiles, but to a wrong value. With --clang, any other conversion
that only Linux allows is reported too.

Fix: it writes `int64_t`, which on 64-bit Linux is the same type.""",
    example=Example("--msvc 2022", _BEFORE, _BEFORE.replace("<long>", "<int64_t>")),
    fix="unsafe",
    needs="msvc",
    run=run,
    prepare=_clang.parse_units,
)
