"""The commands that check one unit: preprocessors and front ends, with no assembler or linker.

nvcc is only asked which programs it would run, for a made-up file. So none of the project's text
passes through the shell that nvcc starts them with.
"""

import os
import shlex
from collections.abc import Sequence
from functools import cache
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cudnncompat.compilers import process
from cudnncompat.compilers.jobs import Job
from cudnncompat.compilers.toolchains.toolchain import Toolchain

# In nvcc's plan, this stands for the scratch folder.
_SCRATCH = "/@scratch"
_GCC = ("-fno-diagnostics-show-caret", "-fno-canonical-system-headers", "-ftrack-macro-expansion=0")
_ALL_ERRORS = ("--error_limit", "10000")
# Written by the device pass, and included by the code that the host compiler gets.
STUB = "unit.cudafe1.stub.c"


class Pass(NamedTuple):
    """One reading of a unit, for the host or the device.

    `preprocess` still needs the include folders and the unit, and its output is to be saved as
    `text`. Each of `checks` has a name, and is run only if the one before it succeeded.
    """

    preprocess: list[str]
    text: str
    checks: list[tuple[str, list[str]]]


def passes(job: Job, toolchain: Toolchain, scratch: str) -> tuple[list[Pass], dict[str, str]]:
    """Return a job's passes, and the environment for their commands."""
    own = [*_GCC, *job.flags]
    switches = [flag for flag in own if not flag.startswith(("-D", "-U"))]
    language = "c" if job.language == "C" else "c++"
    commands, variables = [[toolchain.host, "-x", language]], dict[str, str]()
    if job.nvcc_flags is not None:
        ending = ".cu" if job.language == "CUDA" else ".c" if job.language == "C" else ".cc"
        commands, variables = _plan(toolchain.nvcc, toolchain.host, job.nvcc_flags, ending)
        commands = [[word.replace(_SCRATCH, scratch) for word in words] for words in commands]
    if job.language != "CUDA":
        text = f"{scratch}/unit.ii"
        check = [toolchain.host, "-fsyntax-only", "-fpreprocessed", "-x", language, *switches, text]
        preprocess = [*_without_files(commands[0], scratch), "-E", *own]
        return [Pass(preprocess, text, [("host compiler", check)])], variables
    try:
        for_host, for_device = (words for words in commands if "-E" in words)
        front, device = (
            next(words for words in commands if os.path.basename(words[0]) == name)
            for name in ("cudafe++", "cicc")
        )
    except (ValueError, StopIteration):
        raise process.CompilerError("nvcc has steps that this tool does not know") from None
    if "-D__CUDA_ARCH__=" in " ".join(for_host):
        for_host, for_device = for_device, for_host
    host = [word for word in commands[-1][:-2] if word != "-c"]
    host += (word for folder in toolchain.include_dirs for word in ("-isystem", folder))
    host_checks = [
        ("host pass", [front[0], *_ALL_ERRORS, *front[1:]]),
        ("host compiler", [*host, "-fsyntax-only", *switches]),
    ]
    # It would read the host pass's file, which a failure there leaves unwritten.
    generate = ["--gen_module_id_file"] * ("--gen_module_id_file" not in device)
    # Only with code generation does it notice a host function that device code calls.
    device_checks = [("device pass", [device[0], "-O0", *_ALL_ERRORS, *generate, *device[1:]])]
    return [
        Pass([*_without_files(words, scratch), *own], words[-1], checks)
        for words, checks in ((for_host, host_checks), (for_device, device_checks))
    ], variables


@cache
def own_folders(host: str) -> list[str]:
    """Return the folders in which a host compiler looks for headers without being told."""
    with TemporaryDirectory(prefix="cudnncompat-") as scratch:
        done = process.run([host, "-E", "-v", "-x", "c++", "-"], scratch, process.Limits())
    listed = os.fsdecode(done.errors).partition("<...> search starts here:\n")[2]
    return [line.strip() for line in listed.partition("End of search list.")[0].splitlines()]


def _without_files(command: Sequence[str], scratch: str) -> list[str]:
    return [word for word in command if word not in ("-c", "-o") and not word.startswith(scratch)]


@cache
def _plan(
    nvcc: str, host: str, flags: tuple[str, ...], ending: str
) -> tuple[list[list[str]], dict[str, str]]:
    """Return the commands that `nvcc -c` would run, and the variables that it would set."""
    with TemporaryDirectory(prefix="cudnncompat-") as scratch:
        files = ["--keep-dir", scratch, f"{scratch}/unit{ending}", "-o", f"{scratch}/unit.o"]
        command = [nvcc, "-c", "--dryrun", "--keep", "-ccbin", host, *flags, *files]
        done = process.run(command, scratch, process.Limits())
    lines = os.fsdecode(done.errors).replace(scratch, _SCRATCH).splitlines()
    if done.status:
        raise process.CompilerError(" ".join(lines[-1].split()) if lines else "nvcc failed")
    commands, variables = [], {}
    for line in (line[3:] for line in lines if line.startswith("#$ ")):
        name, _, value = line.partition("=")
        if name.isidentifier():
            variables[name] = value.strip()
        else:
            words = shlex.split(line)
            words[0] = words[0].replace("$CICC_PATH", variables.get("CICC_PATH", ""))
            commands.append(words)
    # An empty entry would stand for the current folder, which is the project's.
    return commands, {
        name: os.pathsep.join(filter(None, variables[name].split(os.pathsep)))
        for name in ("PATH", "LD_LIBRARY_PATH", "NVVMIR_LIBRARY_DIR")
        if name in variables
    }
