"""Cheap searches of the build files for signs that something may happen, such as a HIP build.

They also cover files that the model does not follow, such as shell scripts and Bazel's. A sign is
a reason for caution, never proof. The model is read only after a search has found one.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.build.defaults import is_like
from cudnncompat.build.options import FOLDER_FLAGS, values_of
from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.project.paths import extension, file_name, inside, is_cmake, is_python, parent
from cudnncompat.project.project import Project

_COMMENT = re.compile(rb"(?m)(?:^|(?<=[ \t]))#(?!\s*(?:if|elif|define)).*")
_VARIABLE = re.compile(r"\$(?:\{[^}]*\}|\([^)]*\)|\$?\w+)")
_AS_BLANKS = str.maketrans("\"',;", "    ")
_COPIERS = ("configure_file", "copy_file", "create_link", "copy", "copy_if_different", "cp", "ln")
_CPP_ENDINGS = (".c", ".cc", ".cpp", ".cxx")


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
    top = len(project.root)
    named = [path for path in scripts if is_like(path[top:].lower(), "scripts", "names")]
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


def commands_with(project: Project, paths: Iterable[str], *needles: str) -> Iterator[list[str]]:
    """Yield the words of each CMake command, or other line, that holds one of some texts."""
    for path in paths:
        data = project.data(path)
        if any(needle.encode(errors="replace") in data for needle in needles):
            found = (line for line in _lines(path, data) if any(text in line for text in needles))
            yield from (line.translate(_AS_BLANKS).split() for line in found)


def _lines(path: str, data: bytes) -> list[str]:
    if is_cmake(path):
        from cudnncompat.build.cmake.syntax import commands, parse

        with suppress(SourceError):
            return [" ".join((command.name, *command.words)) for command in commands(parse(data))]
    text = _COMMENT.sub(b"", data).decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\\\n", " ").splitlines()


def _is_as_cpp(words: Sequence[str]) -> bool:
    return "c++" in values_of(words, ("-x",)) or not {"/TP", "-TP"}.isdisjoint(words)


def compiled_as_cpp(project: Project, path: str) -> bool:
    """Whether some build gives a source such as `x.cu` to a plain C++ compiler."""
    if any(_is_as_cpp(command.arguments) for command in project.commands if command.file == path):
        return True
    if any(fnmatchcase(file_name(path), name) for name in _copied_to_cpp(project)):
        return True
    if not _may_change_language(project):
        return False
    from cudnncompat.build.model import build_of

    build = build_of(project)
    # The folder that sees a source's properties may be unknown, so those of all folders count.
    properties = build.cmake.records.source_properties.items()
    own = [item.text for key, items in properties if key[1] == path for item in items]
    if "CXX" in own or "C" in own or _is_as_cpp(" ".join(own).split()):
        return True
    return not build.cmake.records.is_complete or any(
        way.language in ("C", "CXX") or _is_as_cpp([flag.text for flag in way.likely_flags])
        for way in build.compilations(path)
    )


@memoized
def _may_change_language(project: Project) -> bool:
    for words in commands_with(project, project.build_files, "LANGUAGE", "c++", "TP"):
        stated = (language for word, language in pairwise(words) if word == "LANGUAGE")
        bare = [word.rpartition(":")[2].rpartition("=")[2].rstrip(">)") for word in words]
        if _is_as_cpp(bare) or any(
            language[:1] in "C$" and language != "CUDA" for language in stated
        ):
            return True
    return False


@memoized
def _copied_to_cpp(project: Project) -> set[str]:
    """Return the names of the files that the build copies to a C or C++ source, as patterns."""
    names = set()
    scripts = (path for path in build_scripts(project) if b".cu" in project.data(path))
    for words in commands_with(project, scripts, ".c"):
        if "%" in words[0] and words[0].rstrip(":").endswith(_CPP_ENDINGS):
            names |= {"*.cu" for word in words[1:] if word.endswith("%.cu")}
        if any(word.lower().lstrip("@") in _COPIERS for word in words):
            for source, copy in pairwise(file_name(_VARIABLE.sub("*", word)) for word in words):
                # A source that is all variable, with a copy that is not, is one file's template.
                if copy.endswith(_CPP_ENDINGS) and (source != "*" or "*" in copy):
                    names.add(source)
    return names


@memoized
def may_be_on_include_path(project: Project, folder: str) -> bool:
    """Whether some build is seen to search a folder of this name for headers."""
    from cudnncompat.build.model import build_of

    stated = (path for command in project.commands for path in command.include_dirs)
    if folder in (*project.include_dirs, *stated):
        return True
    name = file_name(folder)
    lines = [*commands_with(project, build_scripts(project), name)]
    systems = build_of(project).systems if lines or folder == project.root else ()
    lines += ([flag.strip("'")] for system in systems for flag in system.all_flags(""))
    searched = (path for words in lines for path in values_of(words, FOLDER_FLAGS))
    return any(file_name(path.rstrip("/")) == name for path in searched)


@memoized
def passed_values(project: Project, macro: str) -> list[str]:
    """Return the values that builds may give a macro on the command line, as they are written."""
    lines = [*commands_with(project, build_scripts(project), macro)]
    lines += ([word] for command in project.commands for word in command.arguments if macro in word)
    values = set()
    for words in lines:
        is_list = any(word.lower().endswith("compile_definitions") for word in words)
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            head, found, tail = word.rstrip(">)]").partition(macro)
            if not found or tail[:1] not in "=":
                continue
            is_listed = head[-1:] in ":" and (is_list or (tail and words[0] in ("set", "list")))
            if is_listed or (head or before).endswith(("-D", "/D")):
                values.add(tail[1:])
            elif before.endswith("(") and after.isdecimal():
                values.add(after)
    # No `#if` can read 12.4, so that sets a CMake variable.
    return sorted(v for v in values if not ("." in v and v.partition(".")[0].isdecimal()))


@memoized
def code_around(project: Project, folder: str) -> dict[str, str]:
    """Return the build files that may speak for a folder, less their comments, by path.

    They are those of the folders above it, with `cmake/flags.cmake` counting for the top one, and
    all Python build scripts and Visual Studio projects.
    """
    owners = _owners(project).items()
    return {path: code_of(project, path) for path, top in owners if inside(folder).startswith(top)}


@memoized
def _owners(project: Project) -> dict[str, str]:
    found = {}
    for path in (*project.build_files, *filter(is_python, build_scripts(project))):
        above = parent(path)[len(project.root) :].split("/")
        depth = next((at for at, name in enumerate(above) if "cmake" in name.lower()), len(above))
        is_apart = extension(path) in (".py", ".vcxproj", ".props")
        found[path] = inside(project.root + "/".join(above[: 0 if is_apart else depth]))
    return found


@memoized
def code_of(project: Project, path: str) -> str:
    """Return a script without its comments."""
    return _COMMENT.sub(b"", project.data(path)).decode(errors="replace")
