"""What release 0.1.0 read and wrote still works. The files are exactly as it left them."""

import json
import shutil

import pytest

from tests.support.paths import ROOT
from tests.support.pull_request import push, review

OLD = ROOT / "tests/fixtures/written-by-0.1.0"


def load(name):
    return json.loads((OLD / name).read_bytes())


@pytest.fixture
def old_project(project, github):
    shutil.copytree(OLD / "project", project.root, dirs_exist_ok=True)
    project.git("init", "-qb", "main")
    project.git("add", ".", ":!src/conv.cu")
    project.git("commit", "-qm", "base")
    project.git("checkout", "-qb", "topic")
    push(project, github, {})
    return project


def test_its_configuration_and_pack_give_the_same_findings(old_project):
    now, then = old_project.findings(), load("findings.json")["findings"]
    for field in ("rule", "path", "line", "column", "end_line", "end_column", "severity"):
        assert [finding[field] for finding in now] == [finding[field] for finding in then]
    assert now[0].keys() >= then[0].keys()


def test_its_baseline_hides_them_and_is_written_the_same(old_project):
    shutil.copy(OLD / "baseline.jsonl", "known.jsonl")
    assert old_project.findings("--baseline", "known.jsonl") == []
    old_project.run("check", "--write-baseline", "new.jsonl")
    assert old_project.read("new.jsonl").split() == old_project.read("known.jsonl").split()


def test_its_findings_file_is_posted(old_project, github):
    review(old_project, "--findings", OLD / "findings.json")
    old = load("comments.json")["comments"]
    marks = (sorted(c["body"].split("\n")[0] for c in some) for some in (github.comments, old))
    assert next(marks) == next(marks)


def test_its_comments_are_not_repeated_and_get_resolved(old_project, github):
    old = load("comments.json")
    github.comments = [{"id": n, **comment} for n, comment in enumerate(old["comments"], 1)]
    github.thread = old["thread"]
    review(old_project)
    assert (len(github.open_comments), len(github.thread), github.reviews) == (3, 1, [])
    push(old_project, github, {"src/conv.cu": "int fixed;\n"})
    review(old_project)
    assert github.open_comments == []
