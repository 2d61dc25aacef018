"""Reasons why the real build may differ from the CMake model."""

import re

from cudnncompat.build.cmake.expression import parse_condition
from cudnncompat.build.cmake.files import CMakeFiles
from cudnncompat.build.cmake.syntax import Command, walk
from cudnncompat.build.conditions import is_known
from cudnncompat.build.model import build_of
from cudnncompat.memo import memoized
from cudnncompat.project.paths import (
    is_cmake,
)
from cudnncompat.project.project import Project

_CARRIES_FLAGS = re.compile(r"(?:INTERFACE_)?(?:COMPILE_(?:DEFINITIONS|OPTIONS)|LINK_LIBRARIES)")
_CONNECTIVE = re.compile(r"(?:^|[ ;])(?:AND|OR)(?:$|[ ;])")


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
