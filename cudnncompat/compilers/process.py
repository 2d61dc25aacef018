"""Runs a compiler with a clean environment, and with limits on its time, memory and output."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from tempfile import TemporaryFile
from typing import NamedTuple

from cudnncompat.errors import os_cause

# What a program needs in order to start. Tokens, and variables that add flags or include folders,
# stay behind.
_KEPT = ("SYSTEMROOT", "LD_LIBRARY_PATH")
# Unlike Python's `preexec_fn`, a shell is safe among threads. macOS may refuse the memory limit.
_LIMITED = '{{ ulimit -c 0; ulimit -t {}; ulimit -v {}; ulimit -f {}; }} 2>/dev/null; exec "$@"'


class Limits(NamedTuple):
    """The most that a run may take. Windows enforces only the time."""

    seconds: int = 300
    memory_bytes: int = 8 * 2**30
    file_bytes: int = 512 * 2**20


class Finished(NamedTuple):
    """A program's exit status, and what it printed."""

    status: int
    output: bytes
    errors: bytes


class CompilerError(Exception):
    """The compiler gave no answer. The message completes a sentence that starts with its name."""


def run(
    command: Sequence[str],
    scratch: str,
    limits: Limits,
    *,
    feed: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> Finished:
    """Run `command`, which starts with an absolute path, with `feed` as its input.

    It gets the folder `scratch` for its temporary files, and `variables` in its environment.
    """
    environment = {name: os.environ[name] for name in _KEPT if name in os.environ}
    environment |= dict.fromkeys(("HOME", "TMPDIR", "TMP", "TEMP"), scratch)
    # On Windows the default would search the current folder, which is the project's.
    search = os.path.dirname(command[0]) if sys.platform == "win32" else os.defpath
    environment |= {"PATH": search, "LC_ALL": "C", **(variables or {})}
    if sys.platform != "win32":
        # The limit on processor time also stops the children of a program that was killed.
        sizes = limits.seconds + 1, limits.memory_bytes // 1024, limits.file_bytes // 512
        command = ["/bin/sh", "-c", _LIMITED.format(*sizes), "sh", *command]
    with TemporaryFile() as output, TemporaryFile() as errors:
        try:
            done = subprocess.run(
                command,
                input=feed,
                stdout=output,
                stderr=errors,
                env=environment,
                timeout=limits.seconds,
            )
        except subprocess.TimeoutExpired:
            raise CompilerError(f"took more than {limits.seconds} seconds") from None
        except OSError as error:
            raise CompilerError(f"could not be started: {os_cause(error)}") from None
        output.seek(0)
        errors.seek(0)
        return Finished(done.returncode, output.read(), errors.read())
