"""Runs every `.case` file and script in `tests/cases/`. CONTRIBUTING.md describes the format."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.downloads import skip_without_downloads
from tests.support.paths import ROOT

CASES = sorted((ROOT / "tests/cases").rglob("*.case"))
SCRIPTS = sorted((ROOT / "tests/cases").rglob("*.sh"))
STUBS = str(ROOT / "tests/cases/stubs")
_TOOLS = ("g++", "gcc", "cmake", "nvcc", "python3", "clang-format")


def name_of(case):
    return f"{case.parent.name}/{case.stem}"


def skip_without_tools(commands, *needed):
    words = set(re.findall(r"[\w+-]+", commands))
    for tool in (*needed, *words.intersection(_TOOLS)):
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")


def skip_without_extras(script):
    if "--clang" in script and not (find_spec("clang") and find_spec("ziglang")):
        pytest.skip("needs the clang extra")
    if re.search(r"--compile(?:-with)?(?![\w-])", script):
        skip_without_downloads()


def shell(project, command):
    environment = {
        **os.environ,
        "PRODUCT": os.environ.get("PRODUCT", "cudnncompat"),
        "STUBS": STUBS,
        "PYTHONPATH": STUBS,
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    done = subprocess.run(
        ["sh", "-c", command], cwd=project.root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def assert_reports_the_marked_lines(project, files, arguments):
    marked = {
        (name, number): line.split("expect:")[1].split()[0]
        for name, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if "expect:" in line
    }
    found = [(each["path"], each["line"], each["rule"]) for each in project.findings(*arguments)]
    assert {each[:2] for each in found} == marked.keys()
    for place, rule in marked.items():
        assert any(each[:2] == place and each[2].startswith(rule) for each in found), found


def parse(text):
    """Return a case's steps, files and expectations. Refuse a case that could not fail."""
    script, *parts = re.split(r"(?m)^-- (\S+)(?: \((\w+)\))? --\n", text)
    sections = list(zip(parts[0::3], parts[1::3], parts[2::3], strict=True))
    steps = re.findall(r"(?m)^([$=!]) (.*)", script)
    # Until something has run, a `=` step compares a state with itself.
    marks = "".join(mark for mark, _ in steps).lstrip("=")
    files = {name: text for name, kind, text in sections if not kind}
    assert marks, "no step runs the product"
    assert len({each[:2] for each in sections}) == len(sections), "a section is repeated"
    for name, kind, body in (each for each in sections if each[1]):
        assert kind in ("after", "keeps", "lacks"), f"{name}: ({kind}) means nothing"
        assert name in files, f"{name} is no file of the case"
        is_judged = kind == "after" or body.strip() or "=" in marks or "!" in marks
        assert is_judged, f"{name}: an empty ({kind}) needs a `=` or `!` step"
    return steps, files, sections


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("$ fix\n-- a.cc --\nint a;\n-- a.cc (keeps) --\n", "an empty"),
        ("$ fix\n-- a.cc --\nint a;\n-- a.cc (lacks) --\n\n", "an empty"),
        ("$ fix\n-- a.cc --\nint a;\n-- a.cc (keep) --\nint a;\n", "means nothing"),
        ("$ fix\n-- a.cc --\nint a;\n-- b.cc (keeps) --\nint a;\n", "no file of the case"),
        ("$ fix\n-- a.cc --\nint a;\n-- a.cc --\nint b;\n", "repeated"),
        ("= g++ -E a.cc\n-- a.cc --\nint a;\n", "no step"),
        ("= g++ -E a.cc\n$ fix\n-- a.cc --\nint a;\n-- a.cc (keeps) --\n", "an empty"),
    ],
)
def test_a_case_that_cannot_fail_is_refused(text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        parse(text)


@pytest.mark.skipif(sys.platform != "linux", reason="the scripts use GNU tools")
@pytest.mark.parametrize("script", SCRIPTS, ids=name_of)
def test_script(project, script):
    skip_without_tools(script.read_text("utf-8"), "bash")
    skip_without_extras(script.read_text("utf-8"))
    shell(project, f"bash {shlex.quote(str(script))}")


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_case(project, case):
    steps, files, sections = parse(case.read_text("utf-8"))
    if commands := [command for mark, command in steps if mark != "$"]:
        skip_without_tools("\n".join(commands), "sh")
    skip_without_extras("\n".join(command for _, command in steps))
    project.write(files)
    for arguments in (("init", "-qb", "main"), ("add", "-Af"), ("commit", "-qm", "state")):
        project.git(*arguments)

    before = {command: shell(project, command) for mark, command in steps if mark == "="}
    for mark, command in steps:
        if mark != "$":
            printed = shell(project, command)
            assert mark == "!" or printed == before[command]
        elif command.startswith("check"):
            assert_reports_the_marked_lines(project, files, shlex.split(command)[1:])
        else:
            result = project.run(*shlex.split(command))
            assert result.exit_code == 0, result.output

    for name, text in files.items():
        expected = {kind: text for other, kind, text in sections if other == name and kind}
        after = project.read(name) if (project.root / name).exists() else ""
        assert after == expected.get("after", after if expected else text), name
        for line in expected.get("keeps", "").splitlines():
            assert line in after, name
        for line in expected.get("lacks", "").splitlines():
            assert line not in after, name
