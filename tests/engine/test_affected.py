"""Which files `fix` checks again after an edit."""

import pytest

import cudnncompat
from cudnncompat.engine import fix
from cudnncompat.engine.affected import unaffected
from cudnncompat.project.discovery import list_project
from cudnncompat.project.project import Project
from tests.support.generator import command_judge
from tests.support.generator.trial import generate

FILES = {
    "a.h": "#pragma once\n",
    "a.cc": '#include "a.h"\n#include "beside.h"\nint a = LIMIT;\n',
    "beside.h": "",
    "limit.h": "#define LIMIT 1\n",
    "b.cc": "int b;\n",
    "tool.py": "",
    "other.py": "",
    "setup.py": "",
    "CMakeLists.txt": "",
}
SCRIPTS = {"tool.py", "other.py"}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.h", "", {"limit.h", "b.cc", *SCRIPTS}),
        ("a.cc", "", {"b.cc", *SCRIPTS}),
        ("b.cc", '#include "beside.h"\n', {"a.h", "a.cc", "limit.h", *SCRIPTS}),
        ("tool.py", "x = 1\n", {"a.h", "a.cc", "beside.h", "limit.h", "b.cc"}),
        ("CMakeLists.txt", "project(a)\n", SCRIPTS),
        ("setup.py", "x = 1\n", set()),
    ],
)
def test_what_an_edit_leaves_alone(project, name, text, expected):
    root = project.write(FILES).root.as_posix()
    before, changes = Project(root, list_project(root)), {f"{root}/{name}": text.encode()}
    assert before.graph.includes
    found = unaffected(before, before.edited(changes), changes, [f"{root}/{n}" for n in FILES])
    assert found == {f"{root}/{name}" for name in expected}


def test_an_edited_project_keeps_only_the_indexes_that_still_hold(project):
    root = project.write(FILES).root.as_posix()
    before = Project(root, list_project(root))
    assert "LIMIT" in before.macros
    same, renamed, included = (
        before.edited({f"{root}/limit.h": text})
        for text in (b"#define LIMIT 1\nint x;\n", b"#define MOST 1\n", b'#include "a.h"\n')
    )
    assert (same.graph, same.macros, renamed.graph) == (before.graph, before.macros, before.graph)
    assert list(renamed.macros.names()) == ["MOST"]
    assert included.graph.includes[f"{root}/limit.h"] == [f"{root}/a.h"]


@pytest.mark.parametrize("kind", ["code", "includers", "published", "mishaps"])
def test_fixes_are_the_same_with_and_without_reuse(tmp_path, monkeypatch, kind):
    options = cudnncompat.Options(select=["dead", "version", "version-floor-stale", "api"], jobs=1)
    folders = [tmp_path / str(seed) for seed in range(6)]
    for seed, folder in enumerate(folders):
        command_judge.write(folder, generate(seed, kind).files)

    def outcomes():
        results = (cudnncompat.fix(folder, options, unsafe=True, diff=True) for folder in folders)
        return [(result.diff, result.findings, result.errors) for result in results]

    reused = outcomes()
    # Every rule runs from the start, on every file, and each version of a project reads its own.
    monkeypatch.setattr(fix.Stage, "of", lambda rule, unsafe: fix.Stage.SAFE)
    monkeypatch.setattr(fix, "unaffected", lambda *arguments: set())
    monkeypatch.setattr(Project, "_holder", lambda self, path: self)
    assert outcomes() == reused
    assert any(diff for diff, _, _ in reused)


def test_the_note_of_unchecked_libraries_is_about_every_file_and_given_once(project):
    project.write(
        {
            "a.cu": "#include <nccl.h>\nvoid f() { cudaThreadSynchronize(); }\n",
            "b.cu": "#include <cudnn.h>\n",
        }
    )
    notes = project.run("fix", "--unsafe", "--cuda", "13").stderr.split("API not checked")
    assert len(notes) == 2
    assert "cudaDeviceSynchronize" in project.read("a.cu")
    assert "NCCL" in notes[1] and "cuDNN" in notes[1]
