"""What the action's input `compile` passes to the command, and when it refuses."""

import os
import subprocess

import pytest
import yaml

from tests.support.paths import ROOT

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs bash")

STEPS = {e["id"]: e for e in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]}


def step(name, **variables):
    shell = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    environment = {"PATH": os.environ["PATH"], "PYTHON": "echo", "COMMAND": "check"} | variables
    return subprocess.run(shell, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("value", "options"),
    [
        ("false", []),
        ("true", ["--compile"]),
        ("cuda=12.4,gcc=13\n *\n", ["--compile-with=cuda=12.4,gcc=13", "--compile-with=*"]),
    ],
)
def test_the_options(value, options):
    words = step("run", COMPILE=value).stdout.split()
    assert "check" in words and [w for w in words if w.startswith("--compile")] == options


@pytest.mark.parametrize("asked", [{"COMPILE": "true"}, {"ARGS": "--compile-with 'cuda=12'"}])
@pytest.mark.parametrize(
    "job",
    [
        {"COMMAND": "review"},
        {"GITHUB_EVENT_NAME": "pull_request_target"},
        {"GITHUB_EVENT_NAME": "workflow_run"},
    ],
)
def test_nothing_is_compiled_beside_a_write_token(asked, job):
    done = step("run", **asked, **job)
    assert done.returncode == 2 and done.stdout.startswith("::error::Compile with")
    assert step("run", **job).returncode == 0


def test_the_cache_key_changes_with_the_fetched_parts(tmp_path):
    outputs, folder = tmp_path / "outputs", tmp_path / "tool chains"
    for part in "a/.partial", "a/one", "a/.partial2", "b/two":
        (folder / part).mkdir(parents=True)
        step("fetched", FOLDER=str(folder), PREFIX="p-", GITHUB_OUTPUT=str(outputs))
    first, same, other = outputs.read_text().split()
    assert first == same != other and first.startswith("key=p-")
