"""A project's first month, with the real pre-commit and the stand-in for GitHub.

pre-commit installs the hooks of this repository's last commit, which needs a package registry. So
the test runs only with WITH_PRE_COMMIT set, as `.ci/steps/hooks` does.
"""

import os
import subprocess

import pytest

from tests.support.paths import ROOT
from tests.support.pull_request import FILLER, review, set_event

pytestmark = pytest.mark.skipif(not os.environ.get("WITH_PRE_COMMIT"), reason="needs a registry")

POLICY = 'baseline = "known.jsonl"\nexclude = ["vendor/"]\n[cudnn]\nversions = "{}"\n'
HEADER = "#include <cudnn.h>\n"


def block(name, major):
    return f"#if CUDNN_MAJOR >= {major}\nint {name};\n#endif\n{FILLER.replace('filler', name)}"


def hooks(*names):
    rev = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"], text=True).strip()
    listed = "".join(f"    - id: cudnncompat-{name}\n" for name in names)
    return {".pre-commit-config.yaml": f"repos:\n- repo: {ROOT}\n  rev: {rev}\n  hooks:\n{listed}"}


def commit(project, files, *options):
    """None if the commit passed, or else what the hooks printed."""
    project.write(files).git("add", "-A")
    try:
        project.git("commit", "-qm", "change", *options)
    except subprocess.CalledProcessError as stopped:
        return (stopped.stdout + stopped.stderr).decode()
    return None


def bot(project, github):
    """Push, and review twice. Returns the line of code that each open comment starts at."""
    github.push(project)
    set_event({"pull_request": {"number": 7, "head": {"sha": github.head}}})
    review(project, "--changed-since", "main")
    writes = len(github.writes)
    review(project, "--changed-since", "main")
    assert len(github.writes) == writes
    return sorted(
        (comment["path"], project.read(comment["path"]).split("\n")[comment["start_line"] - 1])
        for comment in github.open_comments
    )


def test_a_month(project, github):
    seven, eight, nine = (f"#if CUDNN_MAJOR >= {major}" for major in (7, 8, 9))
    project.git("init", "-qb", "main")
    commit(
        project,
        {"old.cu": HEADER + block("a", 7) + block("b", 9), "vendor/v.cu": HEADER + block("v", 7)},
    )
    project.git("checkout", "-qb", "topic")
    commit(project, {"new.cu": HEADER + block("c", 7) + block("d", 8) + block("e", 9)})

    # The project adopts the tool, and its old finding does not stop work on that file.
    project.git("checkout", "-q", "main")
    project.write(hooks("check")).git("add", "-A")
    trial = subprocess.run(["pre-commit", "run", "--all-files"], capture_output=True, text=True)
    assert "no supported versions" in trial.stdout.lower()
    project.write({"cudnncompat.toml": POLICY.format(8)})
    project.run("check", "--write-baseline", "known.jsonl")
    subprocess.run(["pre-commit", "install", "--allow-missing-config"], check=True)
    assert commit(project, {"old.cu": project.read("old.cu") + "int more;\n"}) is None
    stopped = commit(project, {"my op.hip": HEADER + block("f", 7)})
    assert "my op.hip:2:5: warning[dead-branch]" in stopped
    os.remove("my op.hip")

    # The baseline follows a rename.
    project.git("mv", "old.cu", "renamed.cu")
    assert commit(project, {}) is None

    # A branch from before all this has no policy, and is judged by that of main.
    project.git("checkout", "-q", "topic")
    assert bot(project, github) == [("new.cu", seven), ("new.cu", eight)]

    # The floor rises. The comments that stay are brought up to date.
    project.git("checkout", "-q", "main")
    assert commit(project, {"cudnncompat.toml": POLICY.format(9)}) is None
    project.git("checkout", "-q", "topic")
    assert bot(project, github) == [("new.cu", seven), ("new.cu", eight), ("new.cu", nine)]
    assert len(github.comments) == 3
    assert all("9 or newer" in comment["body"] for comment in github.comments)

    # The contributor takes one suggestion, and renames the file.
    github.apply_suggestions(project, github.comments[:1])
    assert commit(project, {}) is None
    assert bot(project, github) == [("new.cu", eight), ("new.cu", nine)]
    project.git("mv", "new.cu", "op.cu")
    assert commit(project, {}) is None
    github.push(project)
    set_event({"pull_request": {"number": 7, "head": {"sha": github.head}}})
    review(project, "--changed-since", "main")
    assert (len(github.comments), len(github.open_comments)) == (3, 2)
    assert all("fix op.cu" in comment["body"] for comment in github.open_comments)

    # With main merged and both hooks on, the rest is fixed, and what has no safe fix prints once.
    project.git("merge", "-q", "--no-edit", "main")
    check = "void f() {\n  if (cudnnGetVersion() < 7000) Slow();\n}\n"
    stopped = commit(project, {"op.cu": project.read("op.cu") + check, **hooks("fix", "check")})
    assert stopped.count("[dead-runtime-check]: ") == 1
    assert "#if" not in project.read("op.cu")
    project.run("fix", "--unsafe", "op.cu")
    assert commit(project, {}) is None
    assert (bot(project, github), github.thread) == ([], [])
    assert seven in project.read("vendor/v.cu")
