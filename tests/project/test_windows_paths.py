"""Paths and patterns as people write them on Windows and macOS."""

import os

import pytest

from cudnncompat.project import config_files, discovery

OLD = "#include <cudnn.h>\n#if CUDNN_MAJOR < 7\nint old;\n#endif\n"
FILES = {"Third_Party/a.cc": OLD, "Build/b.CC": OLD, "src/c.cc": OLD}
PATTERNS = {"cudnncompat.toml": 'exclude = ["third_party/"]\n', ".gitignore": "BUILD/*.cc\n"}


def reported(project):
    return sorted(each["path"] for each in project.findings("--cudnn", "8", "--select", "dead"))


def test_patterns_ignore_case_where_this_file_system_does(project):
    project.write(FILES | PATTERNS)
    assert reported(project) == (["src/c.cc"] if os.path.exists("SRC") else sorted(FILES))


def test_patterns_on_a_file_system_that_ignores_case(project, monkeypatch):
    for module in (config_files, discovery):
        monkeypatch.setattr(module, "ignores_case", lambda folder: True)
    assert reported(project.write(FILES | PATTERNS)) == ["src/c.cc"]


@pytest.mark.parametrize(
    "line",
    [
        r'include-dirs = ["C:\Users\me\include"]',
        r'exclude = ["src\kernels"]',
        r'exclude = ["src\third_party"]',
        r'baseline = "..\baseline.json"',
        r'per-file-ignores."src\new.cc" = ["dead"]',
    ],
)
@pytest.mark.parametrize("name", ["cudnncompat.toml", "pyproject.toml"])
def test_a_backslash_between_double_quotes_is_explained(project, name, line):
    head = "[tool.cudnncompat]\n" if name == "pyproject.toml" else ""
    result = project.write({name: f"{head}{line}\n", **FILES}).run("check")
    assert result.exit_code == 2
    assert name in result.stderr and "a backslash starts an escape" in result.stderr


@pytest.mark.parametrize("pattern", [r"'src\third'", r'"src\\third"'])
def test_a_backslash_that_toml_keeps_is_a_separator(project, pattern):
    project.write({"cudnncompat.toml": f"exclude = [{pattern}]\n", "src/third/a.cc": OLD})
    assert reported(project.write({"b.cc": OLD})) == ["b.cc"]
