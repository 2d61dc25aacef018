"""`windows-sdk-macro`: an ordinary word, such as `small`, that `windows.h` defines as a macro."""

import re
from collections.abc import Iterator
from functools import cache, partial

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.checks.windows._shared import sdk_place
from cudnncompat.cpp.arguments import Fate
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import directive_at, is_declared_at, spelling_of
from cudnncompat.memo import memoized
from cudnncompat.project.paths import file_name, is_unit
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.compilers import table
from cudnncompat.windows.sdk import Inclusion, last_change, sdk_of
from cudnncompat.windows.supplied import is_declared_only_on_linux

_BEFORE_A_NAME = re.compile(rb"[ \t]+[A-Za-z_]")
_ENDS_PARAMETER = re.compile(rb"\s*[,)]")


@cache
def _macros() -> dict[str, tuple[str, ...]]:
    """Each macro, with the switches that leave it out."""
    parts = table("sdk")["parts"]
    return {
        name: tuple(part.get("without", ()))
        for part in parts
        for name in part.get("macros", "").split()
    }


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    sdk = sdk_of(code.analysis)
    if file.path not in sdk.exposed:
        return
    for name, start, end in code.find(_macros()):
        # Code that only Windows compiles means the macro, and so may a call such as LOG(ERROR).
        is_shared = not _is_for_windows(code, start) and (
            name.islower() or not _is_windows_file(code)
        )
        if (
            not is_shared
            or _is_harmless(code, name, start, end)
            or _is_defined(code, name)
            or Fate.UNKNOWN in code.fate(start, end)
        ):
            continue
        if is_declared_only_on_linux(code.analysis, name, file.path):
            continue
        found: list[Inclusion] = []
        for problem in code.report(
            start, end, "", fails=partial(_expands, code, name, start, found)
        ):
            cure = f"define {_macros()[name][0]}" if _macros()[name] else f"#undef {name}"
            yield problem._replace(
                message=f"windows.h defines '{name}' as a macro (error C2059); rename it or {cure}",
                symbol=name,
                related=(
                    sdk_place(found[-1])._replace(
                        message=f"this include defines '{name}' as a macro"
                    ),
                ),
            )
    yield from _defined_too_early(code)


def _is_harmless(code: WindowsCode, name: str, start: int, end: int) -> bool:
    """Whether it is used as the macro, as in `CONST BYTE`, or only unnames a parameter."""
    if _BEFORE_A_NAME.match(code.text, end):
        return True
    is_parameter = _ENDS_PARAMETER.match(code.text, end) and is_declared_at(code.text, start, end)
    return bool(is_parameter) and name in table("sdk")["empty"].split()


def _is_for_windows(code: WindowsCode, offset: int) -> bool:
    arm, analysis = code.file.tree.arm_at(offset), code.analysis
    tested = {name for outer in (arm.outwards() if arm else ()) for name in outer.directive.names}
    builds = analysis.index.branches.of(code.file.path, code.file.tree, arm).builds
    pattern = table("kinds")["macro-names"]["windows"]
    is_named = any(name == "_MSC_VER" or re.search(pattern, name) for name in tested)
    return is_named or not builds & analysis.compilers.linux


@memoized
def _is_windows_file(code: WindowsCode) -> bool:
    """By its name, or by an include or a type of windows.h that no platform's test guards."""
    tree = code.file.tree
    for _, start, _ in code.find(table("sdk")["telling"].split()):
        if not _is_for_windows(code, start):
            return True
    bare = (include for include in tree.includes if include.arm in (None, tree.include_guard))
    named = re.search(r"(?i)(?:\b|_)win(?:32|dows)?(?:\b|_)", file_name(code.file.path))
    return bool(named) or any(spelling_of(include)[1:].lower() == "windows.h" for include in bare)


def _is_defined(code: WindowsCode, name: str) -> bool:
    return any(site.definition for site in code.macros.sites(name))


def _expands(
    code: WindowsCode, name: str, offset: int, found: list[Inclusion], compiled: Compiled
) -> bool:
    """Whether a unit has the macro at an offset. Adds the include that defines it to `found`."""
    analysis = code.analysis
    unit, layout = analysis.units.get(compiled.root, True), analysis.index.layout(code.file.path)
    if not layout or layout not in unit.entries:
        return False
    loc = Location(layout, offset)
    for inclusion in sdk_of(analysis).inclusions(unit, _macros()[name], True):
        start, position = inclusion.event.position, unit.position(loc)
        builds = (inclusion.reach & unit.reach(loc)).builds & compiled.builds
        if start < position and builds & ~last_change(unit, name, start, position, "undef"):
            found.append(inclusion)
            return True
    return False


def _defined_too_early(code: WindowsCode) -> Iterator[Problem]:
    """The project's own macro with a name that the Windows headers declare breaks those headers."""
    analysis, path = code.analysis, code.file.path
    sdk = sdk_of(analysis)
    names = [
        (name, tuple(part.get("without", ())))
        for part in table("sdk")["parts"]
        for name in part.get("values", "").split()
        if any(site.definition for site in code.macros.sites(name))
    ]
    if not names or not is_unit(path):
        return
    unit = analysis.units.get(path, True)
    for name, switches in names:
        for inclusion in sdk.inclusions(unit, switches, True)[:1]:
            position = inclusion.event.position
            if last_change(unit, name, (), position, "define") & inclusion.reach.builds:
                define = next(
                    event for event in unit.changes(name) if event.directive.name == "define"
                )
                include = directive_at(code.file.tree, position[1]) if position[0] == 0 else None
                if include and (define.reach & inclusion.reach).builds:
                    yield from code.report(
                        *include.span,
                        f"this brings in windows.h, which your macro '{name}' breaks (error "
                        "C2059); include it first, or rename the macro",
                        related=[Place(define.layout.path, define.directive.body - 1, "the macro")],
                    )


_EXAMPLE = """\
#ifdef _WIN32
#include <windows.h>
#endif
int Bucket(bool small) { return small ? 0 : 1; }
"""

RULE = Rule(
    name="windows-sdk-macro",
    summary="An ordinary word that windows.h defines as a macro",
    explanation="""\
windows.h defines `small`, `near`, `far`, `interface`, `ERROR`, `OPAQUE` and more as macros, which
breaks any later use of them as a name. WIN32_LEAN_AND_MEAN and NOGDI leave some out, and #undef
takes one back. CUB and NVTX include windows.h too. The reverse also fails: a macro of the project,
defined first, whose name those headers declare.""",
    example=Example("--msvc 2022", _EXAMPLE),
    severity="error",
    needs="msvc",
    run=run,
)
