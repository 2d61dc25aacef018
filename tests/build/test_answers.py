"""Answers of the build model are kept from run to run, for as long as they must hold."""

import pytest

from cudnncompat.build.answers import remembered
from cudnncompat.project.cache import Cache
from cudnncompat.project.discovery import list_project
from cudnncompat.project.project import Project


@pytest.fixture
def ask(project, tmp_path):
    """Answer as one run would, if it has to work the answer out."""
    root = project.write({"CMakeLists.txt": "project(a)\n", "a.cc": ""}).root.as_posix()

    def run(answer, overlay=()):
        cache = Cache(root, tmp_path / "cache")
        seen = Project(root, list_project(root), cache=cache)
        edited = seen.edited({f"{root}/{name}": b"" for name in overlay})
        found = remembered(edited, "question", root, lambda: answer)
        cache.save()
        return found

    return run


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "old"),
        ({"a.cc": "int a;\n"}, "old"),
        ({"b.cc": ""}, "new"),
        ({"CMakeLists.txt": "project(b)\n"}, "new"),
    ],
)
def test_an_answer_holds_until_a_build_could_differ(project, ask, monkeypatch, files, expected):
    # The stamp of a file that was just written starts to count at a moment that varies.
    monkeypatch.setattr("cudnncompat.build.answers.stamp_of", lambda path: "")
    assert ask("old") == "old"
    project.write(files)
    assert ask("new") == expected


def test_an_answer_about_an_edited_build_is_neither_reused_nor_kept(ask):
    assert (ask("old"), ask("new", ["CMakeLists.txt"])) == ("old", "new")
    assert ask("newer") != "new"
