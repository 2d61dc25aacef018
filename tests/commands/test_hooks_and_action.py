"""The files that other tools read. `.ci/steps/integrations` gives them to the real tools."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cudnncompat.languages.language import OTHER, language_of
from cudnncompat.project.paths import SOURCE_EXTENSIONS
from tests.support.paths import ROOT

yaml = pytest.importorskip("yaml")

HOOKS = {each["id"]: each for each in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
STEPS = {e["id"]: e for e in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]}
CONFIG = 'exclude = ["vendor/"]\nselect = ["dead"]\n[cudnn]\nversions = "8"\nrequired = true\n'
DEAD = "#if CUDNN_MAJOR >= 7\nint now;\n#endif\n"


def hook(project, name, *arguments):
    return project.run(*HOOKS[name]["entry"].split()[1:], *arguments)


@pytest.mark.parametrize("name", HOOKS)
def test_hooks_take_the_files_that_the_tool_takes(name):
    pattern = HOOKS[name]["files"]
    names = [f"src/op{extension}" for extension in SOURCE_EXTENSIONS]
    names += ["Op.CU", "a.pyx", "a.pxd", "a.pxi", "a.cmake", "src/CMakeLists.txt", "a.mk", "a.mak"]
    names += ["Makefile", "src/GNUmakefile", "Makefile.am", "op.cu.txt", "NotMakefile", "README.md"]
    for path in names:
        assert bool(re.search(pattern, path)) == (language_of(path) is not OTHER), path


def test_a_few_files_get_the_verdict_of_the_whole_tree(project):
    files = {
        "cudnncompat.toml": CONFIG.replace("required = true\n", ""),
        "include/v.h": "#include <cudnn.h>\n#define AT_LEAST(n) (CUDNN_MAJOR >= (n))\n",
        "src/a.cu": '#include "v.h"\n#if AT_LEAST(7)\nint a;\n#endif\n#include "part.cuh"\n',
        "src/part.cuh": DEAD,
        "src/maybe_absent.cc": DEAD,
        "vendor/c.cu": "#include <cudnn.h>\n" + DEAD,
    }
    project.write(files).git("init", "-q")
    whole = project.findings()
    assert [each["path"] for each in whole if each["rule"] == "dead-branch"] == [
        "src/a.cu",
        "src/part.cuh",
    ]
    for name in list(files)[1:]:
        alone = json.loads(hook(project, "cudnncompat-check", "--format=json", name).stdout)
        assert alone["findings"] == [each for each in whole if each["path"] == name]


@pytest.mark.parametrize("name", HOOKS)
@pytest.mark.parametrize("files", [[], ["vendor/a.cu"], ["a.cu", "a.py"]], ids=str)
def test_hooks_are_silent_when_clean(project, name, files):
    project.write({"cudnncompat.toml": CONFIG, "vendor/a.cu": DEAD, "a.cu": "", "a.py": ""})
    result = hook(project, name, *files)
    assert (result.exit_code, result.output, project.read("vendor/a.cu")) == (0, "", DEAD)


def test_with_both_hooks_a_finding_prints_once(project):
    text = "void f() {\n  if (cudnnGetVersion() < 7000) Slow();\n}\n"
    project.write({"cudnncompat.toml": CONFIG, "a.cu": text})
    printed = "".join(hook(project, name, "a.cu").output for name in HOOKS)
    assert printed.count("[dead-runtime-check]: ") == 1


needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")


def action(command="check", args="", since="", output="", **variables):
    """Run the action's last step in the current folder. `count` is its output."""
    outputs = Path("../outputs").resolve()
    outputs.write_text("")
    inputs = {"COMMAND": command, "ARGS": args, "CHANGED_SINCE": since, "OUTPUT": output}
    inputs |= {"PYTHON": sys.executable, "DEFAULT_BRANCH": "main"}
    assert inputs.keys() <= STEPS["run"]["env"].keys()
    inputs |= {"PATH": os.environ["PATH"], "GITHUB_OUTPUT": str(outputs)}
    inputs["CUDNNCOMPAT_CACHE_DIR"] = str(outputs.with_name("cache"))
    shell = ["bash", "-eo", "pipefail", "-c", STEPS["run"]["run"]]
    done = subprocess.run(shell, env=inputs | variables, capture_output=True, text=True)
    done.count = outputs.read_text().removeprefix("count=").strip()
    return done


@needs_bash
def test_one_bad_file_does_not_lose_the_output(project):
    project.write({"cudnncompat.toml": CONFIG, "a.cu": DEAD, "bad.cu": "#if CUDNN_MAJOR > 1\n"})
    done = action(args="--format json", output="out.json")
    assert (done.returncode, done.count, done.stdout[:11]) == (0, "1", "::warning::")
    assert json.loads(project.read("out.json"))["findings"]
    assert action().returncode == 2


@needs_bash
@pytest.mark.parametrize(
    ("event", "branch", "before", "count"),
    [
        ("merge_group", "queue", "HEAD~1", "1"),
        ("push", "main", "HEAD~1", "1"),
        ("push", "topic", "0" * 40, "2"),
        ("push", "main", "f" * 40, "3"),
    ],
)
def test_without_a_pull_request_review_annotates(project, event, branch, before, count):
    project.write({"cudnncompat.toml": CONFIG}).git("init", "-qb", "main")
    for name in "abc":
        project.write({f"{name}.cu": DEAD.replace("now", name)}).git("add", "-A")
        project.git("commit", "-qm", name)
    project.git("update-ref", "refs/remotes/origin/main", "HEAD~2")
    variables = {"GITHUB_EVENT_NAME": event, "GITHUB_REF_NAME": branch}
    done = action(
        "review", "--max-comments 5", since=before, BEFORE=before * (event == "push"), **variables
    )
    assert (done.returncode, done.count) == (0, count)
    assert done.stdout.count("::warning file=") == int(count)


@needs_bash
def test_the_action_passes_its_inputs_as_text(project):
    project.write({"cudnncompat.toml": CONFIG, "a b.cu": DEAD, "click.py": "raise SystemExit(9)"})
    project.git("init", "-qb", "main")
    project.git("commit", "-qm", "base", "--allow-empty")
    done = action(since="main")
    assert (done.returncode, done.stdout[:22]) == (1, "::warning file=a b.cu,")
    assert action(args='--cudnn ">=6,<10"\n"a b.cu"').returncode == 0
    assert action(args="--format json", output="out.json").returncode == 0
    assert json.loads(project.read("out.json"))["findings"]
    assert action(since="$(touch ran)", output="out.json").returncode == 2
    assert action(args="$(touch ran) `touch ran`").returncode == 2
    assert action(command="fix").returncode == 2
    assert not (project.root / "ran").exists()
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


def test_the_workflow_in_the_manual_is_the_linted_one():
    page = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
    assert (ROOT / "docs/workflows/review.yml").read_text() in page
