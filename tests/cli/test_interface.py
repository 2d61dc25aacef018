"""What users and their programs see: output, exit status, the API, workers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import cudnncompat
from cudnncompat.checks import registry
from tests.support.downloads import skip_without_downloads
from tests.support.paths import ROOT

SOURCE = "#include <cudnn.h>\n/* é */ #if CUDNN_MAJOR < 7\nint old;\n#endif\n"
POLICY = ("--cudnn", "8", "--select", "dead")


def run_python(*arguments, **kwargs):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **kwargs.pop("env", {})}
    kwargs.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(
        [sys.executable, *arguments], env=environment, stderr=subprocess.PIPE, **kwargs
    )


def test_text(project):
    result = project.write({"src/a.cu": SOURCE}).run("check", *POLICY)
    assert result.exit_code == 1
    assert result.stdout == (
        "src/a.cu:2:13: warning[dead-branch]: only cuDNN 6 and older take this branch "
        "(supported: 8 or newer)\n"
        "    2 | /* é */ #if CUDNN_MAJOR < 7\n"
        "      |             ^^^^^^^^^^^^^^^\n"
        "      = fix: remove 3 lines\n\n"
    )
    assert (
        result.stderr == "Supported: cuDNN 8 or newer.\n"
        "1 finding in 1 file. 1 can be fixed with `cudnncompat fix`.\n"
    )


def test_json(project):
    (finding,) = project.write({"src/a.cu": SOURCE}).findings(*POLICY)
    edit = {"line": 2, "column": 1, "end_line": 5, "end_column": 1, "text": ""}
    assert (
        finding.items()
        >= {
            "rule": "dead-branch",
            "path": "src/a.cu",
            "line": 2,
            "column": 13,
            "end_line": 2,
            "end_column": 28,
            "severity": "warning",
            "related": [],
            "fix": {"safety": "safe", "message": "remove 3 lines", "edits": [edit]},
        }.items()
    )


def test_terminal_escapes_stay_text(project):
    result = project.write({"a.cc": SOURCE.replace("é", "\x1b]0;x\x07\u202e")}).run(
        "check", *POLICY
    )
    assert "/* \\x1b]0;x\\x07\\u202e */" in result.stdout


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(project, no_color, coloured):
    project.write({"a.cc": SOURCE})
    reader, writer = os.openpty()
    run_python(
        "-m",
        "cudnncompat",
        "check",
        *POLICY,
        stdout=writer,
        env={"NO_COLOR": no_color, "TERM": "xterm"},
    )
    assert (b"\x1b[" in os.read(reader, 4096)) is coloured
    os.close(reader)
    os.close(writer)


def test_summary_counts_what_was_silenced_and_held_back(project):
    project.write({"a.cc": "// cudnncompat: ignore-file[dead-branch, dead-oprand]\n" + SOURCE})
    result = project.write({"b.cc": "#if CUDNN_MAJOR < 7\n#endif\n"}).run("fix", *POLICY)
    assert result.exit_code == 0
    assert "1 can be fixed with `cudnncompat fix --unsafe`" in result.stderr
    assert "1 silenced" in result.stderr
    assert "a.cc:1: unknown rule 'dead-oprand'; did you mean 'dead-operand'?" in result.stderr


@pytest.mark.skipif(os.name == "nt", reason="no such names")
def test_diff_of_odd_names(project):
    names = ["a b.cc", 'q"\t\n.cc', "é/上.cc"]
    patch = project.write(dict.fromkeys(names, SOURCE)).run("fix", "--diff", *POLICY).stdout_bytes
    project.git("apply", input=patch)
    assert {project.read(name) for name in names} == {"#include <cudnn.h>\n"}


def test_api(project):
    project.write({"a.cc": SOURCE, "bad.cc": SOURCE + "#endif\n"})
    options = cudnncompat.Options(support={"cudnn": "8"}, select=["dead"])
    result = cudnncompat.check(project.root, options)
    assert [(each.path, each.line, each.rule) for each in result.findings] == [
        ("a.cc", 2, "dead-branch")
    ]
    assert [tuple(each) for each in result.errors] == [("bad.cc", 5, "#endif without #if")]
    assert b"-int old;" in cudnncompat.fix("a.cc", options, diff=True).diff
    assert cudnncompat.fix(["a.cc"], options).changed == ["a.cc"]
    assert not cudnncompat.check("a.cc", options).findings
    with pytest.raises(cudnncompat.UsageError):
        cudnncompat.check(options=cudnncompat.Options(support={"cudnn": "8200"}))


def test_workers_agree_with_one_process(project, monkeypatch):
    project.write({f"d{n % 3}/f{n}.cc": f'#include "w.h"\n{SOURCE[19:]}' for n in range(12)})
    project.write({"w.h": "#include <cudnn.h>\n", "cudnncompat.toml": 'exclude = ["d0"]\n'})
    monkeypatch.setenv("CUDNNCOMPAT_START_METHOD", "spawn")
    options = "--cudnn", "8", "--jobs", "2", "--format", "json"
    done = run_python("-m", "cudnncompat", "check", *options)
    monkeypatch.delenv("CUDNNCOMPAT_START_METHOD")
    alone = project.findings("--cudnn", "8", "--jobs", "1")
    assert len(alone) == 8
    assert json.loads(done.stdout)["findings"] == alone, done.stderr
    assert project.findings("--cudnn", "8", "--jobs", "3") == alone


def test_a_search_of_many_python_files_misses_none(project):
    check = "import torch\nif torch.backends.cudnn.version() < 7000:\n    old()\n"
    project.write({f"m{n:02}.py": check if n % 10 == 0 else "print(1)\n" for n in range(30)})
    project.write({"a.cc": SOURCE, "m15.py": b"\xff\xfe\x00"})
    command = "check", "--cudnn", "8", "--format", "concise", "--jobs"
    alone, shared = (project.run(*command, jobs) for jobs in (1, 2))
    assert [line[:4] for line in alone.stdout.splitlines()] == ["a.cc", "m00.", "m10.", "m20."]
    assert "m15.py: not valid UTF-16" in alone.stderr
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)


def test_the_exit_keeps_the_status_and_what_exit_handlers_print(project):
    project.write({"a.cc": SOURCE})
    script = (
        "import atexit\n"
        "from cudnncompat import __main__\n"
        "atexit.register(print, 'last')\n"
        "__main__.main()"
    )
    done = run_python("-c", script, "check", *POLICY)
    assert (done.returncode, done.stdout.split()[-1]) == (1, b"last")


def test_a_plain_run_imports_nothing_heavy(project):
    project.write({"a.cc": SOURCE, "b.py": "print(1)\n"})
    imported = run_python(
        "-X", "importtime", "-m", "cudnncompat", "check", "--cudnn", "8"
    ).stderr.decode()
    names = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "click" in names
    assert names.isdisjoint({"tree_sitter", "httpx", "clang", "multiprocessing"})


def test_version_and_unknown_command(project):
    assert project.run("--version").stdout == f"cudnncompat {cudnncompat.__version__}\n"
    result = project.run("chek")
    assert (result.exit_code, "did you mean 'check'?" in result.stderr) == (2, True)


@pytest.mark.parametrize("name", registry.names())
def test_each_rule_does_what_its_example_shows(project, name):
    rule = registry.get(name)
    example = rule.example
    assert rule.name == name
    assert name in project.run("explain").stdout
    assert example.before.splitlines()[0] in project.run("explain", name).stdout
    if name in registry.compiling():
        skip_without_downloads()
    arguments = [*example.arguments.split(), "--select", name]
    findings = project.write({**example.beside, example.file: example.before}).findings(*arguments)
    assert {each["rule"] for each in findings} == {name}
    assert {each["fix"]["safety"] for each in findings if each["fix"]} <= {rule.fix}
    assert project.run("fix", "--unsafe", *arguments).exit_code == 0
    assert project.read(example.file) == (
        example.before if example.after is None else example.after
    )


def test_the_current_folder_does_not_matter(project, tmp_path):
    project.write({"a.cc": f'#include "w.h"\n{SOURCE[19:]}', "w.h": "#include <cudnn.h>\n"})
    (tmp_path / "elsewhere").mkdir()
    for folder in (project.root, tmp_path / "elsewhere"):
        command = ["-m", "cudnncompat", "check", *POLICY, "--format", "json", project.root]
        (finding,) = json.loads(run_python(*command, cwd=folder).stdout)["findings"]
        assert (finding["rule"], Path(finding["path"]).name) == ("dead-branch", "a.cc")
