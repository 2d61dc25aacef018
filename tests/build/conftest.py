import pytest

from cudnncompat.build.model import build_of
from cudnncompat.project.discovery import list_project
from cudnncompat.project.project import Project


@pytest.fixture
def build(project):
    """Write some files, and return the model of their build."""

    def written(files):
        root = project.write(files).root.as_posix()
        return build_of(Project(root, list_project(root)))

    return written
