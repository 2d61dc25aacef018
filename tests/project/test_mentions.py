import pytest

from cudnncompat.project import mentions
from cudnncompat.project.discovery import list_project
from cudnncompat.project.project import Project


def opened(project, files):
    root = project.write({"src/scale.cu": "", "src/sizes.h": "", **files}).root.as_posix()
    return Project(root, list_project(root))


def found(project, files, name="src/scale.cu"):
    model = opened(project, files)
    return [m.describe(model.root) for m in mentions.of_file(model, f"{model.root}/{name}")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.rs", '\ninclude_str!("../src/scale.cu")', "a.rs:2 names 'src/scale.cu'"),
        ("a.cc", 'auto text = Read("Scale.cu");', "a.cc:1 names 'scale.cu'"),
        ("a.cc", "#define BODY <src/scale.cu>", "a.cc:1 names 'src/scale.cu'"),
        ("a.cc.in", '# include "scale.cu"', "a.cc.in:1 names 'scale.cu'"),
        ("a.cc", '#include "copied/scale.cu"', "a.cc includes 'copied/scale.cu'"),
        ("a.bat", "cl src\\scale.cu\r\n", "a.bat:1 names 'src/scale.cu'"),
        ("Makefile", "all: scale.o", "Makefile:1 names 'scale.o'"),
        ("Makefile", "$(OUT)/a: $(TOP)/src/%.cu", "Makefile:1 has the pattern '*/src/*.cu'"),
        ("a.py", 'glob("src/**/*.cu")', "a.py:1 has the pattern 'src/**.cu'"),
        ("a.py", 'open(f"{name}.cu")', "a.py:1 has the pattern '*.cu'"),
        ("a.py", 'name.endswith(".cu")', "a.py:1 has the pattern '*.cu'"),
        ("a.sh", "cc src/*.{cc,cu}", "a.sh:1 has the pattern 'src/*.*'"),
        ("a.sh", "cc src/* -o a", "a.sh:1 has the pattern 'src/*'"),
    ],
)
def test_a_mention_is_found_in_a_file_of_any_type(project, name, text, expected):
    assert found(project, {name: text}) == [expected]


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "See scale.cu.", ".github/workflows/ci.yml": "run: nvcc src/scale.cu"},
        {"cudnncompat.toml": 'hip = ["src/scale.cu"]'},
        {"a.py": "# As in scale.cu", "a.cc": '// "scale.cu"\nint n = scale.cu;'},
        {"a.cc": '#include "src/scale.cu"'},
        {"a.sh": "nvcc rescale.cu scale.cuh tests/*.cu"},
        {"a.sh": "nvcc old/scale.cu", "old/scale.cu": ""},
        {"a.dat": b"\1\1\0 scale.cu"},
    ],
)
def test_what_is_no_mention(project, files):
    assert found(project, files) == []


@pytest.mark.parametrize("tracked", [False, True])
def test_a_link_is_a_mention(project, tracked):
    try:
        (project.root / "cpu.cc").symlink_to("src/scale.cu")
    except OSError:
        pytest.skip("this system cannot make links")
    if tracked:
        project.git("init")
        project.git("add", ".")
    assert found(project, {}) == ["cpu.cc is a link to 'src/scale.cu'"]


def test_only_a_built_include_may_mean_any_file(project):
    files = {"a.cc": '#define WHOLE "sizes.h"\n#include WHOLE\n#include TEXT(NAME)\n'}
    assert [m[1:3] for m in mentions.computed_includes(opened(project, files))] == [(3, "TEXT")]


def test_a_name_is_found_whole_and_outside_prose(project):
    files = {"a.sh": "cc -DFAST\necho $FAST FASTER", "a.md": "FAST", "b.go": "STEADFAST"}
    lines = {(m.path[-4:], m.line) for m in mentions.of_name(opened(project, files), "FAST")}
    assert lines == {("a.sh", 1), ("a.sh", 2)}
