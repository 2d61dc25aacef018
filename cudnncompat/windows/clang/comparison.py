"""Parses units for both systems, and keeps the overload errors that only Windows has."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cudnncompat.compilers.clang.diagnostics import Diagnostic
from cudnncompat.compilers.clang.parsing import Job, ParseError, parse
from cudnncompat.compilers.confinement import Confinement
from cudnncompat.parallel import parallel_map
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import display
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.clang.jobs import jobs
from cudnncompat.windows.clang.toolchain import Toolchain

# With more errors than this, clang has lost too many declarations for silence to mean anything.
MOST_ERRORS = 20
_MISSING = re.compile(r"'(.*)' file not found")
# The prelude makes kernels ordinary functions.
_EXPECTED = "kernel call to non-global function"


class UnitResult(NamedTuple):
    """`trouble` says why a unit could not be judged in full; `missing` has unfound headers."""

    found: Sequence[Diagnostic] = ()
    trouble: str = ""
    missing: Sequence[str] = ()


# For one run. `fix` goes over a project several times, and changes few of its units.
_KNOWN: WeakKeyDictionary[Settings, dict[object, UnitResult]] = WeakKeyDictionary()


def judge(windows: Job, linux: Job, confinement: Confinement | None) -> UnitResult:
    try:
        diagnostics = parse(windows, confinement)
        errors = [
            error
            for error in diagnostics
            if error.is_error and not error.message.text.startswith(_EXPECTED)
        ]
        suspects = [
            error
            for error in errors
            if error.is_overload or (error.is_conversion and error.involves_long)
        ]
        also = [error for error in parse(linux, confinement) if error.is_error] if suspects else []
    except ParseError as error:
        return UnitResult(trouble=str(error))
    failing = {error.message[:2] for error in also}
    others = [error for error in errors if error not in suspects]
    # After some other error that only Windows has, a missing overload may be its echo.
    echoes = any(error.message[:2] not in failing for error in others)
    found = [
        error
        for error in suspects
        if error.message[:2] not in failing
        if "ambiguous" in error.message.text or error.involves_long or not echoes
    ]
    missing = sorted({name[1] for error in others if (name := _MISSING.match(error.message.text))})
    count = len(errors) - len(found)
    trouble = f"{count} errors" if count > MOST_ERRORS else ""
    return UnitResult(
        [*found, *(warning for warning in diagnostics if warning.probe or warning.is_narrowing)],
        trouble,
        missing,
    )


def judge_all(
    analysis: Analysis,
    roots: Sequence[str],
    workers: int,
    progress: Callable[[int, int], None] | None,
) -> dict[str, UnitResult]:
    known = _KNOWN.setdefault(analysis.settings, {})
    with tempfile.TemporaryDirectory(prefix="cudnncompat-") as scratch:
        toolchain = Toolchain(analysis.settings.options.windows_sdk, scratch)
        project = analysis.index.project
        trusted = (*project.readable, *toolchain.folders)
        confinement = Confinement(project.root, trusted) if project.readable else None
        commands = analysis.flags.commands
        pairs = {root: jobs(analysis, toolchain, root, commands.get(root)) for root in roots}
        keys = {root: (root, windows.contents) for root, (windows, _) in pairs.items()}
        new = [root for root in roots if keys[root] not in known]
        found = parallel_map(
            lambda _, root: judge(*pairs[root], confinement),
            None,
            new,
            workers,
            progress,
            threads=True,
        )
    known.update(zip(map(keys.get, new), found, strict=True))
    return {root: known[keys[root]] for root in roots}


def summary(results: dict[str, UnitResult], base: str) -> list[str]:
    """How many units were parsed, and which too badly to judge."""
    bad = sorted(root for root, result in results.items() if result.trouble)
    units = f"{len(results):,} unit{'' if len(results) == 1 else 's'}"
    lines = [f"clang: {len(bad):,} of {units} parsed too badly to judge"]
    # A crash or a hang is worth more of the few lines than a count of errors.
    for root in sorted(bad, key=lambda root: results[root].trouble[0].isdigit())[:5]:
        lines.append(f"clang: {display(root, base)}: {results[root].trouble}")
    missing = Counter(name for root in sorted(results) for name in results[root].missing)
    if missing:
        names = ", ".join(name for name, _ in missing.most_common(5))
        lines.append(f"clang: headers not found, most often {names}; add their folders with -I")
    return lines
