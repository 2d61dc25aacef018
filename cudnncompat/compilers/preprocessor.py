"""Runs the real preprocessor, for `verify`."""

import os
import re
import shlex
import shutil
import subprocess
from copy import copy
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cudnncompat.errors import SourceError, UsageError, os_cause

TIMEOUT = 60
MAX_OUTPUT = 512 * 1024 * 1024

_PINNED = {
    **{"__LINE__": "0", "__COUNTER__": "0", "__INCLUDE_LEVEL__": "0", "__FILE__": '"file"'},
    **{"__BASE_FILE__": '"base"', "__DATE__": '"date"', "__TIME__": '"time"'},
    "__TIMESTAMP__": '"stamp"',
}
_ERROR = re.compile(r"^(.+?):(\d+):(?:\d+:)? (fatal )?error: (.*)", re.MULTILINE)
_ADVICE = "verify needs g++ or clang; install one, or name it in CXX"


class Error(NamedTuple):
    """An error that the preprocessor printed. `file` is the last part of the path."""

    file: str
    line: int
    message: str


class Preprocessed(NamedTuple):
    text: bytes
    errors: list[Error]


class Compiler:
    """The preprocessor: `$CXX`, else g++, else clang. `title` is how it names itself."""

    def __init__(self) -> None:
        stated = os.environ.get("CXX", "").strip()
        found = next(filter(shutil.which, ("g++", "clang++", "clang", "c++")), "")
        try:
            whole = shutil.which(stated or found)
            self._command = [whole] if whole else shlex.split(stated, posix=os.name != "nt")
        except ValueError as error:
            raise UsageError(f"CXX: {error}") from None
        if not self._command:
            raise UsageError(_ADVICE)
        # Every run is in a folder of its own.
        self._command[0] = os.path.abspath(shutil.which(self._command[0]) or self._command[0])
        name = stated or found
        try:
            version = subprocess.run(
                [*self._command, "--version"], input=b"", capture_output=True, timeout=TIMEOUT
            ).stdout.decode("utf-8", "replace")
            self.title = version.partition("\n")[0].strip() or name
            clang = ("-ferror-limit=0", "-fno-caret-diagnostics", "-fno-color-diagnostics")
            gcc = ("-fno-diagnostics-show-caret", "-ftrack-macro-expansion=0")
            self._command += ["-E", "-x", "c++", "-std=gnu++17", "-undef", "-nostdinc", "-w", "-dD"]
            # With no folder at all to search, `__has_include(<version>)` ends the run.
            self._command.append("-I.")
            self._command += clang if "clang" in version else gcc
            with TemporaryDirectory(prefix="cudnncompat-") as folder:
                probe = self.run(folder, "#error one\n#if 2 > 1\nit __LINE__\n#endif\n")
        except OSError as error:
            raise UsageError(f"cannot run {name}: {os_cause(error)}; {_ADVICE}") from None
        except (SourceError, subprocess.TimeoutExpired):
            probe = Preprocessed(b"", [])
        if b"it 0" not in probe.text or len(probe.errors) != 1:
            raise UsageError(f"{name} does not preprocess as expected; {_ADVICE}")

    def without_extensions(self) -> "Compiler":
        """In strict C++17, where `#elifdef` is no directive."""
        strict = copy(self)
        strict._command = [*self._command, "-std=c++17"]
        return strict

    def run(self, folder: str, text: str, *, lines: bool = False) -> Preprocessed:
        """Preprocess `text` in a folder. An error does not stop it, unless it is fatal."""
        pins = "".join(f"#undef {n}\n#define {n} {value}\n" for n, value in _PINNED.items())
        with open(os.path.join(folder, "main.cc"), "wb") as file:
            file.write((pins + text).encode("latin-1", "replace"))
        command = [*self._command, *([] if lines else ["-P"]), "main.cc"]
        with open(os.path.join(folder, "main.out"), "w+b") as out:
            try:
                done = subprocess.run(
                    command,
                    cwd=folder,
                    env={**os.environ, "LC_ALL": "C"},
                    input=b"",
                    stdout=out,
                    stderr=subprocess.PIPE,
                    timeout=TIMEOUT,
                )
            except subprocess.TimeoutExpired:
                raise SourceError(f"the preprocessor passed the limit of {TIMEOUT} s") from None
            if out.seek(0, os.SEEK_END) > MAX_OUTPUT:
                raise SourceError(f"it expands past the limit of {MAX_OUTPUT >> 20} MB")
            out.seek(0)
            output = out.read().replace(b"\r\n", b"\n")
        complaints = done.stderr.decode("utf-8", "replace")
        errors = []
        for path, line, fatal, message in _ERROR.findall(complaints):
            if fatal:
                raise SourceError(f"the preprocessor stopped: {message.strip()}")
            errors.append(Error(re.split(r"[/\\]", path)[-1], int(line), message.strip()))
        if done.returncode not in (0, 1) or (done.returncode and not errors):
            raise SourceError(f"the preprocessor failed: {' '.join(complaints.split())[-200:]}")
        return Preprocessed(output, errors)
