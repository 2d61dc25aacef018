"""Runs C++ rules on the CUDA source that a file holds in its strings."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy

from cudnncompat.checks._policy import policy_model
from cudnncompat.checks.rule import Context, File, Problem, Rule
from cudnncompat.errors import SourceError
from cudnncompat.languages.language import CPP, language_of
from cudnncompat.memo import memoized
from cudnncompat.project.config import Settings
from cudnncompat.project.discovery import Listing
from cudnncompat.project.project import Project

_PACK = "cuda"
# The rules that ask whether they are on, since they share a patch.
_ON = ("dead-branch", "dead-operand")
# One pattern for them all would be far slower to search for.
_STRING_OPENINGS = (rb'R"\w*\(', rb'" *#', rb"' *#", rb'"""', rb"'''")


@memoized
def may_hold_a_test(project: Project, path: str) -> bool:
    """A cheap search for a string with a conditional about CUDA."""
    data = project.data(path)
    if b"CUDA" not in data or not re.search(rb"#[ \t]*(?:el)?if.*CUDA", data):
        return False
    return any(re.search(opening, data) for opening in _STRING_OPENINGS)


def problems(file: File, rules: Sequence[Rule]) -> Iterator[Problem]:
    """Checks each kernel as a project of one file.

    There is no fix, since the program may do anything with the string.
    """
    for kernel in file.shared(_kernels):
        # A template's placeholders, or half of a conditional, are no fault.
        with suppress(SourceError):
            found = [problem for rule in rules for problem in rule.run(kernel)]
            yield from (problem._replace(patch=None, related=()) for problem in found)


def _kernels(file: File) -> list[File]:
    data, context = file.source.data, file.context
    if not may_hold_a_test(context.project, file.path):
        return []
    from cudnncompat.languages import strings

    families = context.settings.packs.get(_PACK).families
    implicit = [m.name.encode() for family in families if family.implicit_in for m in family.macros]
    literals = (
        file.tree.literals if language_of(file.path) is CPP else strings.python_literals(data)
    )
    root, found = context.project.root, []
    for kernel in strings.kernels(data, literals):
        # nvcc gives a .cu file the runtime's header, but NVRTC does not.
        path = file.path + (".cuh" if any(name in kernel for name in implicit) else ".cu")
        project = Project(
            root, Listing([path], [], [], {}), overlay={path: kernel}, readable=[root]
        )
        with suppress(SourceError):
            found.append(File(Context(project, context.shared(_settings), _ON), path))
    return found


def _settings(context: Context) -> Settings:
    """A kernel has only the headers that it includes. Its compiler is NVIDIA's, or HIP's."""
    settings = copy(context.settings)
    settings.options = settings.options._replace(require=())
    changes = {
        name: {"required": False}
        for name, support in settings.libraries.items()
        if support.required
    }
    cuda = settings.support(_PACK)
    is_ported = cuda.pack.port and context.shared(policy_model).is_ported(cuda.pack.port, None)
    facts = (
        {"hip": ["*"]} if is_ported and not cuda.required else {"hip": False, "compiler": "nvcc"}
    )
    return settings.changed({**changes, _PACK: {"required": False, **facts}})
