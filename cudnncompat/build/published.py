"""Whether a file is published, and so has users that no search of the checkout can find."""

import os
import posixpath
from fnmatch import fnmatchcase
from itertools import dropwhile, filterfalse, takewhile

from cudnncompat.build.answers import remembered
from cudnncompat.build.conditions import SYMBOL
from cudnncompat.build.defaults import defaults
from cudnncompat.build.model import build_of
from cudnncompat.build.records import Call, Records
from cudnncompat.build.signs import build_scripts, code_of
from cudnncompat.memo import memoized
from cudnncompat.project import mentions
from cudnncompat.project.paths import (
    display,
    extension,
    file_name,
    inside,
    is_cmake,
    is_cpp,
    is_make,
    is_python,
    is_unit,
)
from cudnncompat.project.project import Project

_HEADER_KEYWORDS = ("FILES", "PUBLIC_HEADER", "PRIVATE_HEADER")
_AFTER_FILES = ("DESTINATION", "TYPE")
_INSTALL_MARKS = (b"install", b"prefix", b"destdir")


@memoized
def why_published(project: Project, path: str) -> str | None:
    """Why a header or a CMake file has users outside the project, as a phrase. None if it has none.

    The user's word overrides this, so do not ask where the library is `required`.
    """
    if is_cmake(path):
        alone = why_built_alone(project, path)
        return alone or ("it is installed" if _is_installed(project, path) else None)
    if is_unit(path) or not is_cpp(path):
        return None
    if "/include/" in path[len(project.root) :]:
        return "it is in a folder of public headers"
    return "it is installed" if _is_installed(project, path) else None


def records_for_edits(project: Project, path: str) -> Records:
    """Return what an edit to a CMake file may rely on.

    Other projects include an installed module, so nothing that this one has found holds in it.
    """
    build = build_of(project)
    is_module = extension(path) == ".cmake" and _is_installed(project, path)
    return build.read_alone(path).records if is_module else build.records_of(path)


def why_built_alone(project: Project, path: str) -> str | None:
    """Names an inner folder around a file that has its own `project()`, if there is one.

    CMake may start there, and then nothing that the outer folders set or find holds.
    """
    folders = {call.folder for call in _calls(project, "project")}
    around = sorted(folder for folder in folders if path.startswith(inside(folder)))
    if len(around) < 2:
        return None
    return f"{display(around[-1], project.root)} has its own project(), so it may be built alone"


def project_names(project: Project) -> set[str]:
    """Return the names that CMake's `project()` gives the project and its parts, in lower case."""
    return {item.text.lower() for call in _calls(project, "project") for item in call.arguments[:1]}


def _is_installed(project: Project, path: str) -> bool:
    project = project.original
    if any(fnmatchcase(path, pattern) for pattern in _installed(project)):
        return True
    lines = _installing_lines(project)
    return bool(lines) and any(each[:2] in lines for each in mentions.of_file(project, path))


def _packaged(project: Project) -> set[str]:
    """Return patterns for the files that a makefile installs, or a Python package ships."""
    patterns, build = set[str](), build_of(project)
    for path in (*filter(is_make, project.build_files), *filter(is_python, build_scripts(project))):
        marks = _INSTALL_MARKS if is_make(path) else defaults()["python"]["shipping"]
        code = code_of(project, path).lower()
        if any(os.fsdecode(mark) in code for mark in marks):
            shipped = build.read_alone(path).records.shipped
            patterns.update(SYMBOL.sub("*", text).replace("[", "[[]") for text in shipped)
    return patterns


@memoized
def _installing_lines(project: Project) -> set[tuple[str, int]]:
    """Return the lines of other build files than CMake's that may name a header to install."""
    found = set()
    for path in filterfalse(is_cmake, project.build_files):
        data = project.data(path).lower()
        # Meson's list may be made on any line.
        is_anywhere = b"install_headers" in data
        for number, line in enumerate(data.split(b"\n"), 1):
            if is_anywhere or (b"include" in line and any(m in line for m in _INSTALL_MARKS)):
                found.add((path, number))
    return found


@memoized
def _calls(project: Project, command: str) -> list[Call]:
    """The runs of a CMake command. The build is not read if no file has the word."""
    texts = (project.data(path).lower() for path in filter(is_cmake, project.build_files))
    return (
        build_of(project).cmake.calls(command) if any(command.encode() in t for t in texts) else []
    )


@memoized
def _installed(project: Project) -> list[str]:
    """Patterns for the files that the build may install or ship."""

    def patterns() -> str:
        return "\0".join(_installs(project) | _packaged(project))

    return remembered(project, "installed", project.root, patterns).split("\0")


def _installs(project: Project) -> set[str]:
    """Return patterns for the files that CMake may install."""
    patterns: set[str] = set()
    for call in _calls(project, "install"):
        words = [item.text for item in call.arguments]
        named = [_pattern(call, w) for w in takewhile(lambda w: w not in _AFTER_FILES, words)]
        if _is_for_binaries("".join(words[len(named) + 1 :][:1]).lower()):
            named = [pattern for pattern in named if pattern != "*"]
        if words[:1] == ["FILES"]:
            patterns.update(named[1:])
        elif words[:1] == ["DIRECTORY"]:
            folders = filter(None, named[1:])
            kept = [words[i + 1] for i, word in enumerate(words[:-1]) if word == "PATTERN"]
            if "FILES_MATCHING" not in words or "REGEX" in words:
                kept = ["*"]
            patterns.update(f"{folder}/*{file_name(end)}" for folder in folders for end in kept)
        elif words[:1] == ["TARGETS"]:
            patterns.update(_headers_of_targets(project))
    return patterns


def _is_for_binaries(destination: str) -> bool:
    """Whether an unknown file that is installed here is a library or a program."""
    is_for_text = "inc" in destination or "cmake" in destination.replace("cmake_", "")
    return not is_for_text and ("lib" in destination or "bin" in destination)


@memoized
def _headers_of_targets(project: Project) -> list[str]:
    """Patterns for the headers that are installed along with a target."""
    names = ("target_sources", "set_target_properties", "set_property")
    return [
        _pattern(call, item.text)
        for call in build_of(project).cmake.calls(*names)
        for item in dropwhile(lambda item: item.text not in _HEADER_KEYWORDS, call.arguments)
        if is_cpp(item.text) or item.text.endswith("}")
    ]


def _pattern(call: Call, word: str) -> str:
    """An argument of `install` as a pattern for absolute paths. An unknown part may be anything."""
    if "BINARY_DIR" in word and word.endswith(".cmake"):
        return "*/" + file_name(word)
    if "BINARY_DIR" in word or "$<TARGET_" in word:
        return ""
    if "$" in word:
        return "*" + word[max(word.rfind("}"), word.rfind(">")) + 1 :].rstrip("/")
    return posixpath.normpath(posixpath.join(call.folder, word)).replace("[", "[[]")
