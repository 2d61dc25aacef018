"""Works out how to parse a unit: from its compile command, or else from the include graph."""

from collections.abc import Iterator
from contextlib import suppress

from cudnncompat.compilers import flags, folders
from cudnncompat.compilers.clang.parsing import Job
from cudnncompat.errors import SourceError
from cudnncompat.project.compile_commands import Command
from cudnncompat.project.paths import extension, inside
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.clang.toolchain import Toolchain

# Switches that a project's build files set only for Windows, so that no Linux command has them.
_SWITCHES = ("NOMINMAX", "WIN32_LEAN_AND_MEAN", "NOGDI", "_USE_MATH_DEFINES")
# The oldest compiler that the standard library here can be parsed as.
_OLDEST = (19, 20, 0)


def jobs(
    analysis: Analysis, toolchain: Toolchain, root: str, command: Command | None
) -> tuple[Job, Job]:
    """For Windows, and for Linux."""
    files, compilers = analysis.flags, analysis.compilers
    standard = files.standard(root, max) or 17
    cuda = extension(root) in (".cu", ".cuh")
    oldest = next(
        release for release in compilers.releases if compilers.of(release) & compilers.supported
    )
    version = "{}.{}".format(*max(oldest, _OLDEST))
    closure = sorted(analysis.index.graph.closure(root))
    inferred = (flag + path for flag, path in folders.inferred(analysis.index.graph, closure))
    own = [*_stated(analysis, command), *dict.fromkeys(inferred)]
    windows = toolchain.windows(standard, cuda, version, not files.is_strict(root))
    windows += ["-DWIN32", *(f"-D{switch}" for switch in _SWITCHES if files.defines(switch, root))]
    contents = tuple(_not_on_disk(analysis, closure))
    return (
        Job(root, (*windows, *own), contents),
        Job(root, (*toolchain.linux(standard, cuda), *own), contents),
    )


def _stated(analysis: Analysis, command: Command | None) -> Iterator[str]:
    """Yield the flags of the configuration, and those of a command that are safe to pass on."""
    index = analysis.index
    yield from flags.allowed(command.arguments[1:] if command else ())
    for name, value in analysis.settings.defines.items():
        yield f"-U{name}" if value is None else f"-D{name}={value}"
    yield from (f"-I{folder}" for folder in analysis.settings.include_dirs)
    for folder in command.include_dirs if command else ():
        if inside(folder).startswith(inside(index.project.root)):
            yield f"-I{folder}"
        elif folder != "/usr/include":
            # Last, so that Linux's headers never stand in for those of Windows.
            yield f"-idirafter{folder}"
    for header in command.forced if command else ():
        # The driver's own -include would load a precompiled header that lies beside it.
        yield from ("-Xclang", "-include", "-Xclang", header)


def _not_on_disk(analysis: Analysis, closure: list[str]) -> Iterator[tuple[str, bytes]]:
    """Files in the middle of a fix, and those whose bytes are not what offsets count in."""
    project = analysis.index.project
    for path in closure:
        with suppress(SourceError):
            source = project.source(path)
            if path in project.overlay or len(source.data) != len(source.raw):
                yield path, source.data
