"""A version that CMake puts in order as text."""

from collections.abc import Iterator, Sequence
from operator import gt, lt
from typing import TYPE_CHECKING

from cudnncompat.checks import _cmake_files
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.edit import Patch, Splice
from cudnncompat.errors import SourceError
from cudnncompat.languages.language import CMAKE
from cudnncompat.packs.version_set import padded, parse_version, spell

if TYPE_CHECKING:
    from cudnncompat.build.cmake.syntax import Argument, Command

# From here on, a number is a version macro's value rather than a version.
_ENCODED = 1000


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    for path in _cmake_files.files(context, paths):
        if any(word in context.project.data(path) for word in (b"STRLESS", b"STRGRE", b"COMPARE")):
            yield path


def _run(file: File) -> Iterator[Problem]:
    from cudnncompat.build.cmake.syntax import commands_in

    try:
        commands = list(commands_in(file.source.data))
    except SourceError:
        return
    for command in commands:
        for operator, *operands in _orderings(command):
            for variable, number in (operands, operands[::-1]):
                if wrong := _misordered(file, variable.text.strip("${}"), number.text):
                    new = "VERSION_" + operator.text.removeprefix("STR")
                    splice = Splice(operator.start, operator.end, new.encode())
                    yield Problem(
                        operator.start,
                        operator.end,
                        f'this compares by character, which puts "{wrong}" on the wrong side of '
                        f'"{number.text}"; use {new} in an if()',
                        None
                        if command.name == "string"
                        else Patch(f"write {new}", (splice,), False),
                    )


def _orderings(command: "Command") -> Iterator[tuple["Argument", ...]]:
    """Yield each operator that orders two texts, with its operands."""
    arguments, words = command.arguments, command.words
    if command.name == "string" and words[:1] == ["COMPARE"] and len(words) == 5:
        yield from [arguments[1:4]] * words[1].startswith(("LESS", "GREATER"))
    elif command.name in ("if", "elseif", "while"):
        for left, operator, right in zip(arguments, arguments[1:], arguments[2:], strict=False):
            if operator.kind == "unquoted" and operator.text.startswith(("STRLESS", "STRGREATER")):
                yield operator, left, right


def _misordered(file: File, name: str, number: str) -> str:
    """Return a supported release that sorts otherwise as text than as a version, if any does."""
    from cudnncompat.build.conditions import Atom

    meaning = _cmake_files.lowering_by_name(file.context).meaning(Atom("", "", "", name))
    if not (meaning and (meant := parse_version(number))) or meant[0] >= _ENCODED:
        return ""
    library, variable = meaning
    for release in library.releases_in(library.supported) if not variable.part else ():
        parts = release[: 1 if variable.part == 0 else 2]
        text, sides = spell(parts, len(parts)), (padded(parts), padded(meant))
        if any(order(*sides) and not order(text, number) for order in (lt, gt)):
            return text
    return ""


RULE = Rule(
    name="version-text-order",
    summary="A version that CMake compares as text",
    explanation="""
    `STRLESS`, `STRGREATER` and `string(COMPARE ...)` go by character, so "12.0" is less than "9.2".
    Such a test worked until the version gained a digit, and now takes the branch for old releases.
    It is reported only if some supported release lands on the wrong side.

    Fix: writes `VERSION_LESS` or its kin in an `if()`. The build then takes the other branch.
    """,
    example=Example(
        "--cuda 12",
        before='if(CUDA_VERSION STRLESS "9.2")\n  add_definitions(-DSLOW)\nendif()\n',
        after='if(CUDA_VERSION VERSION_LESS "9.2")\n  add_definitions(-DSLOW)\nendif()\n',
        file="CMakeLists.txt",
    ),
    fix="unsafe",
    languages=(CMAKE,),
    files=_files,
    run=_run,
)
