"""`model` gives the C++ model of a small project, and the places that are marked in it."""

import pytest

from cudnncompat.cpp.model import cpp_file
from cudnncompat.project.discovery import list_project
from cudnncompat.project.project import Project

MARK = "/*?*/"


@pytest.fixture
def model(project):
    def load(text, others=(), name="a.cu"):
        """The model of one file, then the node after each mark."""
        root = project.write({name: text, **dict(others)}).root.as_posix()
        cpp = cpp_file(Project(root, list_project(root)), f"{root}/{name}")
        starts = [at + len(MARK) for at in range(len(text)) if text.startswith(MARK, at)]
        return cpp, *map(cpp.at, starts)

    return load


@pytest.fixture
def marked(model):
    def load(text, name="a.cu"):
        """The model of one file, and the smallest node that holds all between `@` and `@`."""
        before, inside, after = text.split("@")
        (cpp,) = model(before + inside + after, name=name)
        return cpp, cpp.at(len(before), len(before + inside))

    return load
