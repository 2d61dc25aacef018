"""Reasons why the real build may differ from the CMake model."""

import re
from itertools import takewhile

from cudnncompat.build.cmake.expression import parse_condition
from cudnncompat.build.cmake.files import CMakeFiles
from cudnncompat.build.cmake.syntax import Command, walk
from cudnncompat.build.conditions import is_known
from cudnncompat.build.model import build_of
from cudnncompat.memo import memoized
from cudnncompat.project.paths import (
    extension,
    file_name,
    inside,
    is_build_file,
    is_cmake,
    is_cpp,
    is_cython,
    is_unit,
)
from cudnncompat.project.project import Project

_CARRIES_FLAGS = re.compile(r"(?:INTERFACE_)?(?:COMPILE_(?:DEFINITIONS|OPTIONS)|LINK_LIBRARIES)")
_CONNECTIVE = re.compile(r"(?:^|[ ;])(?:AND|OR)(?:$|[ ;])")
_SCRIPTS = (".py", ".sh", ".bash", ".bat", ".cmd", ".ps1")


@memoized
def may_be_withdrawn(project: Project, macro: str) -> bool:
    """Whether a command removes the definition, or overwrites a property that may carry it."""
    build, named = build_of(project).cmake, re.compile(rf"(?:\b|[-/]D){re.escape(macro)}\b")
    for call in build.calls("remove_definitions"):
        if any(named.search(item.text) or not is_known(item.text) for item in call.arguments):
            return True
    # `cuda_add_library` passes definitions on to nvcc, but no options.
    if build.calls("cuda_add_library", "cuda_add_executable"):
        for call in build.calls("add_compile_options", "target_compile_options"):
            if any(named.search(item.text) for item in call.arguments):
                return True
    for call in build.calls("set_property", "set_target_properties", "set_directory_properties"):
        words = [item.text for item in call.arguments]
        keys = "".join(filter(_CARRIES_FLAGS.fullmatch, words))
        if not keys or {"APPEND", "APPEND_STRING"} & {*words} or any(map(named.search, words)):
            continue
        if "directory" in call.name or words[0] == "DIRECTORY":
            return True
        for target in filter(None, map(build.records.targets.get, words)):
            if "LINK" in keys and (target.links or target.interface_links):
                return True
            if any(named.search(item.text) for item in (*target.flags, *target.interface)):
                return True
    return False


def may_hide_operators(project: Project, head: Command) -> bool:
    """Whether an unquoted `${X}` in a condition may expand to a list such as `A;OR;B`."""
    operands = (leaf.arguments for leaf in parse_condition(head.arguments).leaves())
    lone = (arguments[0] for arguments in operands if len(arguments) == 1)
    has_list = any(one.kind == "unquoted" and "${" in one.text for one in lone)
    return has_list and _passes_conditions_around(project)


@memoized
def _passes_conditions_around(project: Project) -> bool:
    files = CMakeFiles(project)
    return any(
        isinstance(command, Command)
        and command.name not in ("message", "option", "cmake_dependent_option")
        and any(map(_CONNECTIVE.search, command.words))
        for path in filter(is_cmake, project.build_files)
        for command in walk(files.parsed(path))
    )


@memoized
def may_be_built_elsewhere(project: Project, path: str) -> bool:
    """Whether another build, or a user of the project's headers, may read a file."""
    for reader in project.graph.ancestors(path):
        name, suffix = file_name(reader), extension(reader)
        words = {name}
        if is_unit(reader):
            if sum(map(reader.startswith, _configurable_folders(project))) > 1:
                return True
            stem = name[: -len(suffix)]
            words |= {f"{stem}.o", f"{stem}.obj", f"{name}.o", f"*{suffix}"}
        elif "/include/" in reader.removeprefix(project.root) or _installs_headers(project):
            return True
        if words & _named_by_other_builds(project):
            return True
    return False


@memoized
def _configurable_folders(project: Project) -> list[str]:
    """Where CMake may start. One inside another then gets none of the outer one's flags."""
    calls = build_of(project).cmake.calls
    folders = ({call.folder for call in calls(n)} for n in ("project", "cmake_minimum_required"))
    return [inside(folder) for folder in set.intersection(*folders)]


@memoized
def _installs_headers(project: Project) -> bool:
    for call in build_of(project).cmake.calls("install"):
        words = [item.text for item in call.arguments]
        files = takewhile("DESTINATION".__ne__, words if words[:1] == ["FILES"] else ())
        if {"DIRECTORY", "FILE_SET", "PUBLIC_HEADER"} & {*words} or any(
            is_cpp(file) or file.endswith("}") for file in files
        ):
            return True
    return False


@memoized
def _named_by_other_builds(project: Project) -> set[str]:
    """The file names in scripts and other build files. `*.cc` stands for any pattern."""
    names: set[str] = set()
    for path in (*project.files, *project.listing.others):
        is_script = extension(path) in _SCRIPTS or is_cython(path)
        if not is_cmake(path) and (is_script or is_build_file(path)):
            text = project.data(path).decode(errors="replace")
            names.update(re.findall(r"[\w.+-]+", text))
            if is_build_file(path):
                names.update("*" + end for end in re.findall(r"""[*%"')}](\.[\w+]+)""", text))
    return names
