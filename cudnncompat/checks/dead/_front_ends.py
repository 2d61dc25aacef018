"""What `dead-runtime-check` and `dead-helper` need of a language, and the module that has it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

from cudnncompat.checks import _cpp_files, _python_files
from cudnncompat.checks.rule import Context, File, Problem
from cudnncompat.languages.language import CPP, CYTHON, PYTHON, Language
from cudnncompat.project.project import Project

if TYPE_CHECKING:
    from cudnncompat.rewrite.layout import Outcome


class FrontEnd(Protocol):
    """The code that finds and edits run-time version tests in one language."""

    def files(self, context: Context, paths: Sequence[str]) -> Iterable[str]:
        """Those that name a version, by a cheap search."""

    def outcomes(self, file: File) -> list["Outcome"]:
        """The tests that the policy decides, each with its edit."""

    def leftovers(self, file: File, before: Project) -> Iterable[Problem]:
        """What the fixes since `before` have left unused."""


FRONT_ENDS: dict[Language, FrontEnd] = {
    CPP: _cpp_files,
    PYTHON: _python_files,
    CYTHON: _python_files,
}
