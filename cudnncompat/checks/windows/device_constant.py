"""`windows-device-constant`: device code that reads a `const float` of the host."""

import re
from collections.abc import Iterator

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import statement_start
from cudnncompat.text import words_in
from cudnncompat.windows.device import marks_device, on_device

# This only picks the places that are worth a parse.
_CONSTANT = re.compile(rb"const\s+(?:float|double)\s+(\w+)\s*=\s*-?[\d.]")


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    if not _CONSTANT.search(code.data) or not marks_device(code.analysis, code.words):
        return
    for found in _CONSTANT.finditer(code.text):
        # Any other word may be a macro that puts it on the device.
        lead = words_in(code.text[statement_start(code.text, found.start()) : found.start()])
        name = code.location(found.start(1)) if lead <= {"static"} else None
        if name and not name.scopes and (use := next(_device_uses(code, name), None)):
            yield from code.report(
                name.start,
                name.end,
                f"with MSVC, nvcc says that '{name.text}' is undefined in device code; "
                "make it constexpr",
                fails=lambda unit: unit.is_cuda,
                builds=code.analysis.compilers.device,
                related=[Place(file.path, use.start, "device code reads it here")],
                at=use.start,
            )


def _device_uses(code: WindowsCode, name: Location) -> Iterator[Location]:
    for use in code.cpp.names(name.text):
        is_device = use.function and not use.is_in_macro and on_device(code.analysis, use)
        meant = code.cpp.resolve(use).declarations if is_device else ()
        if [(each.loc.path, each.loc.start) for each in meant] == [(name.path, name.start)]:
            yield use


_EXAMPLE = """\
const float kEpsilon = 1e-8f;
__device__ float Inverse(float x) { return 1 / (x + kEpsilon); }
"""

RULE = Rule(
    name="windows-device-constant",
    summary="Device code that reads a `const float` of the host",
    explanation="""\
nvcc lets device code read a global `const float` or `const double`, but not when the host compiler
is MSVC. It then says that the name is undefined in device code. A `constexpr` can be read with any
compiler. The rule looks for uses in the constant's own file.""",
    example=Example("--msvc 2022", _EXAMPLE),
    severity="error",
    needs="msvc",
    run=run,
)
