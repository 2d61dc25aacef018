"""Runs one libclang parse in another process, and outlives it."""

import json
import os
import sys
from functools import cache
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cudnncompat.compilers import process
from cudnncompat.compilers.clang.diagnostics import Diagnostic, Message
from cudnncompat.compilers.confinement import Confinement, dependencies
from cudnncompat.project.paths import absolute, inside

LIMITS = process.Limits()


class Job(NamedTuple):
    """`contents` has the files that clang must not read from the disk."""

    path: str
    arguments: tuple[str, ...]
    contents: tuple[tuple[str, bytes], ...] = ()


class ParseError(Exception):
    """libclang gave no answer."""


def parse(job: Job, confinement: Confinement | None = None) -> list[Diagnostic]:
    """Return a unit's diagnostics, unless it reads a file outside the `confinement`."""
    with TemporaryDirectory(prefix="cudnncompat-") as scratch:
        if not confinement:
            return _diagnostics(job, scratch, may_quote=True)
        listed = os.path.join(scratch, "unit.d")
        # Without -MG, a missing header leaves no list. With it, that header is listed as spelt.
        flags = ("-dependency-file", listed, "-MT", "unit", "-sys-header-deps", "-MG")
        listing = [word for flag in (*flags, "-module-file-deps") for word in ("-Xclang", flag)]
        job = job._replace(arguments=(*job.arguments, *listing))
        diagnostics = _diagnostics(job, scratch, may_quote=False)
        try:
            with open(listed, "rb") as stream:
                paths = dependencies(stream.read())
        except OSError:
            raise ParseError("libclang did not say which files it read") from None
    missing = {path for path in paths if not os.path.isabs(path) and not os.path.lexists(path)}
    # `#pragma clang module build` leaves a module there, which does not list what it has read.
    has_module = any(absolute(path).startswith(inside(absolute(scratch))) for path in paths)
    if not paths or has_module or not confinement.allows(set(paths) - missing):
        raise ParseError("it may read a file outside the checkout, so its errors are not shown")
    absent = (Message(name, 0, f"'{name}' file not found") for name in sorted(missing))
    return [*diagnostics, *(Diagnostic(True, message, message, ()) for message in absent)]


def _diagnostics(job: Job, scratch: str, may_quote: bool) -> list[Diagnostic]:
    """Run the worker. With `may_quote`, the error for a crash has its last words."""
    contents = [(path, data.decode("latin-1")) for path, data in job.contents]
    request = json.dumps({**job._asdict(), "contents": contents}).encode()
    # -P keeps the folder of the script, and so nothing of the user's, off the import path.
    command = [sys.executable, "-P", os.path.join(os.path.dirname(__file__), "worker.py")]
    # In a clean environment, Python would miss a package that was installed for one user.
    spec = find_spec("clang")
    folders = map(os.path.dirname, (spec and spec.submodule_search_locations) or ())
    variables = {"PYTHONPATH": os.pathsep.join(folders), "PYTHONUTF8": "1"}
    try:
        done = process.run(command, scratch, LIMITS, feed=request, variables=variables)
        answer = json.loads(done.output)
    except process.CompilerError as error:
        raise ParseError(f"libclang {error}") from None
    except ValueError:
        last = done.errors.decode(errors="replace").strip().rpartition("\n")[2]
        quote = f" ({last[:200]})" if last and may_quote else ""
        raise ParseError(f"libclang crashed{quote}") from None
    real = cache(lambda path: absolute(path) if path else "")
    diagnostics = []
    for is_error, in_aggregate, places in answer:
        message, spelled, *notes = (Message(real(path), at, text) for path, at, text in places)
        diagnostics.append(Diagnostic(is_error, message, spelled, tuple(notes), in_aggregate))
    return diagnostics
