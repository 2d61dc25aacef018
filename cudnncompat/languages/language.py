"""The kinds of file that rules read, and how each is recognised."""

from collections.abc import Callable
from typing import NamedTuple

from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project import paths


class Language(NamedTuple):
    """A kind of file. A rule lists the languages that it reads.

    `matches` takes a path. `parse` raises `SourceError` for text that is not valid; `fix` calls it
    on what it is about to write. `judge` takes a path and the text before and after an edit, and
    gives a reason to withdraw the edit, or an empty string.
    """

    name: str
    matches: Callable[[str], bool]
    parse: Callable[[bytes], object] | None = None
    judge: Callable[[str, bytes, bytes], str] | None = None


def _parse_cmake(data: bytes) -> object:
    from cudnncompat.build.cmake.syntax import parse

    return parse(data)


def _judge_python(path: str, before: bytes, after: bytes) -> str:
    from cudnncompat.languages.python.judge import objection

    return objection(path, before, after)


CPP = Language("C++", paths.is_cpp, Tree)
PYTHON = Language("Python", paths.is_python, judge=_judge_python)
CYTHON = Language("Cython", paths.is_cython, judge=_judge_python)
CMAKE = Language("CMake", paths.is_cmake, _parse_cmake)
MAKE = Language("Make", paths.is_make)
# Every other file, binary ones included. A rule that lists it should pick its files by name.
OTHER = Language("other", bool)

LANGUAGES = (CPP, PYTHON, CYTHON, CMAKE, MAKE, OTHER)


def language_of(path: str) -> Language:
    return next(language for language in LANGUAGES if language.matches(path))
