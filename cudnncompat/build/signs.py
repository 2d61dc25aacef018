"""What a project's build files show about the compilers that its sources are given to."""

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from cudnncompat.memo import memoized
from cudnncompat.project.paths import extension, file_name, is_cmake, is_make
from cudnncompat.project.project import Project

_COMMENT = re.compile(rb"(?m)(?:^|(?<=[ \t]))#(?!\s*(?:if|elif|define)).*")
_BUILDS = re.compile(
    r"build|setup|configure|compil|hipify|(?:hip|rocm|amd|gpu|cuda|make).*\.(?:sh|bat)$"
)
_AS_CPP = re.compile(rb"-x\s*c\+\+|[-/]TP\b")
_COPY = re.compile(
    rb"""(?i)(?:configure_file\s*\(|COPY_FILE|CREATE_LINK|-E\s+copy\w*|\b(?:cp|ln)(?:\ -\w+)*\ )
    \s*"?([^\s")]+)"?\s+"?([^\s")]+)\.(?:cc?|cpp|cxx)(?=["\s)])""",
    re.VERBOSE,
)
_COPY_RULE = re.compile(rb"(?m)^\S*%\.(?:cc?|cpp|cxx)\s*:.*%\.cu\b")
_VARIABLE = re.compile(r"\$(?:\{[^}]*\}|\$?\w+)")
_INCLUDE_PATH = re.compile(rb"(?i)include_directories\s*\(([^)]*)|(?:(?-i:-I)|-isystem)[ \t]*(\S+)")


class Sign(NamedTuple):
    """A word in a build file, in lower case."""

    path: str
    line: int
    word: str


@memoized
def build_scripts(project: Project) -> list[str]:
    """The build files, then the shell and Python scripts whose path says that they build."""
    scripts = (
        path
        for path in (*project.files, *project.listing.others)
        if extension(path) in (".py", ".sh", ".bat") or file_name(path).startswith("configure")
    )
    named = [path for path in scripts if _BUILDS.search(path[len(project.root) :].lower())]
    ordered = sorted(project.build_files, key=lambda path: path.count("/"))
    return list(dict.fromkeys((*ordered, *named)))


def signs(project: Project, patterns: tuple[str, ...], paths: Iterable[str]) -> Iterator[Sign]:
    """Each match of a pack's patterns in these files, outside comments."""
    for path in paths if patterns else ():
        yield from _signs_in(
            project if path in project.overlay else project.original, patterns, path
        )


@memoized
def _signs_in(project: Project, patterns: tuple[str, ...], path: str) -> list[Sign]:
    pattern, data = re.compile("|".join(patterns).encode()), project.data(path).lower()
    code = _COMMENT.sub(b"", data) if pattern.search(data) else b""
    return [
        Sign(path, code.count(b"\n", 0, found.end()) + 1, found[0].decode("latin-1"))
        for found in pattern.finditer(code)
    ]


def port_sign(
    project: Project, patterns: tuple[str, ...], skip: Callable[[str], bool]
) -> tuple[str, int] | None:
    """The first line of a build file that shows a build for a port, such as HIP."""
    paths = (path for path in build_scripts(project) if not skip(path))
    return next((sign[:2] for sign in signs(project, patterns, paths)), None)


def compiled_as_cpp(project: Project, path: str) -> bool:
    """Whether some build gives a source such as `x.cu` to a plain C++ compiler."""
    commands = (command for command in project.commands if command.file == path)
    if any(_AS_CPP.search(" ".join(c.arguments).encode(errors="replace")) for c in commands):
        return True
    if any(fnmatchcase(file_name(path), name) for name in _copied_to_cpp(project)):
        return True
    by_make, by_cmake = _may_compile_as_cpp(project, extension(path))
    if by_make or not by_cmake:
        return by_make
    from cudnncompat.build.model import build_of

    build = build_of(project).cmake
    return not build.records.is_complete or any(
        compilation.language in ("C", "CXX")
        or any(flag.text in ("c++", "-xc++", "/TP") for flag in build.flags(compilation))
        for compilation in build.compilations(path)
    )


@memoized
def _may_compile_as_cpp(project: Project, ending: str) -> tuple[bool, bool]:
    """Whether a makefile has such a rule, and whether a CMake file changes some language."""
    rule = re.compile(
        rb"(?m)^[^\t#\n]*:.*%s\b.*\n(?:(?:\t|if|else|endif).*\n)*?\t.*-x\s*c\+\+"
        % re.escape(ending).encode()
    )
    changes = re.compile(rb"LANGUAGE\s+\"?(?:CXX|C\b|\$)|" + _AS_CPP.pattern)
    makefiles = (project.data(path) for path in filter(is_make, project.build_files))
    lists = (project.data(path) for path in filter(is_cmake, project.build_files))
    by_make = any(_AS_CPP.search(data) and rule.search(data) for data in makefiles)
    return by_make, any(map(changes.search, lists))


def _code(project: Project, *needles: bytes) -> Iterator[bytes]:
    """The build scripts that hold one of these words, less their comments."""
    for data in map(project.data, build_scripts(project)):
        if any(needle in data for needle in needles):
            yield _COMMENT.sub(b"", data)


@memoized
def _copied_to_cpp(project: Project) -> set[str]:
    """The names of the files that the build copies to a C or C++ source, as patterns."""
    names = set()
    for code in _code(project, b".cu"):
        if _COPY_RULE.search(code):
            names.add("*.cu")
        for paths in _COPY.findall(code):
            source, copy = (_VARIABLE.sub("*", file_name(p.decode("latin-1"))) for p in paths)
            # A source that is all variable, with a copy that is not, is one file's template.
            if source != "*" or "*" in copy:
                names.add(source)
    return names


@memoized
def may_be_on_include_path(project: Project, folder: str) -> bool:
    """Whether some build is seen to search a folder of this name for headers."""
    stated = (path for command in project.commands for path in command.include_dirs)
    if folder in (*project.include_dirs, *stated):
        return True
    name = re.escape(file_name(folder).encode(errors="replace"))
    last = re.compile(rb"(?<![\w.-])%s/?(?![\w./-])" % name)
    scripts = _code(project, file_name(folder).encode(errors="replace"))
    return any(last.search(b"".join(m)) for code in scripts for m in _INCLUDE_PATH.findall(code))


@memoized
def passed_values(project: Project, macro: str) -> list[str]:
    """The values that builds give a macro on the command line, as they are written."""
    word = re.escape(macro).encode()
    passed = re.compile(
        rb"""(?:[-/]D\ ?|(?i:compile_definitions)\b[^)]*?[\s(";:])%s\b(?:=([^\s"');>]*))?
        |\(["']%s["'],\s*["'](\d+)["']\)"""
        % (word, word),
        re.VERBOSE,
    )
    flags = {flag for command in project.commands for flag in command.arguments if macro in flag}
    texts = (*_code(project, macro.encode()), *(flag.encode(errors="replace") for flag in flags))
    values = {b"".join(found).decode("latin-1") for text in texts for found in passed.findall(text)}
    # No `#if` can read 12.4, so that sets a CMake variable.
    return sorted(value for value in values if not re.match(r"\d+\.", value))
