"""The two functions of the Python API."""

import os

from cudnncompat.engine.check import run_check
from cudnncompat.engine.result import Result
from cudnncompat.engine.targets import Paths, Targets
from cudnncompat.project.options import Options


def check(paths: Paths | str | os.PathLike[str] = ".", options: Options | None = None) -> Result:
    """Report findings. A wrong option raises `UsageError`; a bad file goes in `Result.errors`."""
    return run_check(_targets(paths, options))


def fix(
    paths: Paths | str | os.PathLike[str] = ".",
    options: Options | None = None,
    *,
    unsafe: bool = False,
    diff: bool = False,
    reformat: bool = True,
) -> Result:
    """Apply the safe fixes, or all. With `diff`, write nothing and fill in `Result.diff`."""
    from cudnncompat.engine.fix import run_fix

    return run_fix(
        _targets(paths, options, recover=not diff), unsafe=unsafe, diff=diff, reformat=reformat
    )


def _targets(
    paths: Paths | str | os.PathLike[str], options: Options | None, recover: bool = False
) -> Targets:
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    return Targets(named, options or Options(), recover=recover)
