"""A fix over several files is applied and written whole, whatever stops it."""

import os
import shutil
import signal
import subprocess
import sys
from itertools import count

import pytest

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Problem
from cudnncompat.edit import Patch, Splice, Whole
from cudnncompat.text import find_word
from tests.support.faults import run_with_fault

FIX = ("fix", "--unsafe", "--select", "dead", "--cudnn", "8", "--jobs", "1")
TESTER = '#include "a.h"\n#ifdef DEMO_GROUPS\nint groups = 32;\n#else\nint groups = 1;\n#endif\n'
OLD = {
    "a.h": "#include <cudnn.h>\n#if CUDNN_MAJOR >= 7\n#define DEMO_GROUPS 1\n#endif\n",
    "b.cc": TESTER,
    "c.cc": TESTER,
}
FOLDED = '#include "a.h"\nint groups = 32;\n'
NEW = {"a.h": "#include <cudnn.h>\n", "b.cc": FOLDED, "c.cc": FOLDED}
HANG_UP = getattr(signal, "SIGHUP", None)
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks and signals")


def contents(project):
    return {name: project.read(name) for name in OLD}


def journals():
    return [name for name in os.listdir() if name.startswith(".cudnncompat")]


@pytest.fixture(params=["renamed", "in place"])
def flagged(project, tmp_path, request):
    project.write(OLD).run(*FIX, "--diff")
    if request.param == "in place":
        for name in OLD:
            os.link(name, tmp_path / name)
    return project


def kill_when(project, has_arrived):
    for step in count():
        project.write(OLD)
        assert run_with_fault(FIX, step, signal.SIGKILL), "the run never got there"
        if has_arrived():
            return
        for folder in journals():
            shutil.rmtree(folder)


def after_the_header(project):
    def has_arrived():
        is_busy = any("busy" in name for each in journals() for name in os.listdir(each))
        return not is_busy and contents(project) == {**OLD, "a.h": NEW["a.h"]}

    kill_when(project, has_arrived)


@needs_fork
@pytest.mark.parametrize("fault", [OSError(28, "No space"), signal.SIGINT, HANG_UP], ids=str)
def test_a_failure_or_a_signal_at_any_step_leaves_all_old_or_all_new(flagged, fault):
    for step in count():
        if not run_with_fault(FIX, step, fault):
            break
        assert contents(flagged) in (OLD, NEW), step
        flagged.write(OLD)
    assert step > 10
    assert (contents(flagged), journals()) == (NEW, [])


@needs_fork
def test_after_a_kill_at_any_step_the_next_run_recovers(flagged):
    mixed = 0
    for step in count():
        if not run_with_fault(FIX, step, signal.SIGKILL):
            break
        if contents(flagged) not in (OLD, NEW):
            mixed += 1
            assert "a fix stopped while writing" in flagged.run("check").stderr
        assert flagged.run(*FIX).exit_code == 0
        assert (contents(flagged), journals()) == (NEW, []), step
        flagged.write(OLD)
    assert mixed


@needs_fork
def test_a_file_that_a_kill_left_half_written_is_restored(project, tmp_path):
    os.link(project.write(OLD).root / "b.cc", tmp_path / "link")
    kill_when(project, lambda: any("1.busy" in os.listdir(each) for each in journals()))
    project.write({"b.cc": FOLDED[:20] + TESTER[20:]})
    project.run("fix", "--select", "api")
    assert contents(project) == OLD


@needs_fork
@pytest.mark.parametrize(("name", "others"), [("a.h", NEW), ("c.cc", OLD)])
def test_recovery_follows_a_file_that_was_edited_since(flagged, name, others):
    after_the_header(flagged)
    edited = {name: flagged.read(name) + "int mine;\n"}
    result = flagged.write(edited).run("fix", "--select", "api")
    assert f"edited since, and left alone: {name}" in result.stderr
    assert (contents(flagged), journals()) == (others | edited, [])


@needs_fork
def test_edits_on_both_sides_stop_the_recovery(flagged):
    after_the_header(flagged)
    flagged.write({name: flagged.read(name) + "int mine;\n" for name in ("a.h", "c.cc")})
    before = contents(flagged)
    result = flagged.run(*FIX)
    assert (result.exit_code, contents(flagged)) == (2, before)
    assert "later edits to a.h, c.cc" in result.stderr


@needs_fork
def test_a_journal_that_came_with_the_checkout_is_not_followed(flagged, tmp_path):
    after_the_header(flagged)
    (folder,) = journals()
    shutil.move(folder, tmp_path / "journal")
    subprocess.run(["cp", "-a", tmp_path / "journal", folder], check=True)
    before = contents(flagged)
    result = flagged.run("fix", "--select", "api")
    assert (result.exit_code, contents(flagged)) == (0, before)
    assert "did not write here" in result.stderr


def test_a_flag_stays_for_a_file_that_is_read_only(project):
    os.chmod(project.write(OLD).root / "c.cc", 0o444)
    assert project.run(*FIX).exit_code == 2
    header = "#include <cudnn.h>\n#define DEMO_GROUPS 1\n"
    assert contents(project) == {"a.h": header, "b.cc": FOLDED, "c.cc": TESTER}


@needs_fork
def test_attributes_and_links_are_kept(project, tmp_path):
    project.write(OLD)
    os.link("b.cc", tmp_path / "outside.cc")
    os.link("c.cc", "d.cc")
    try:
        os.setxattr("a.h", "user.mark", b"kept")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    assert project.run(*FIX).exit_code == 0
    assert (contents(project), os.getxattr("a.h", "user.mark")) == (NEW, b"kept")
    assert os.path.samefile("b.cc", tmp_path / "outside.cc")
    assert os.path.samefile("c.cc", "d.cc")


@pytest.mark.parametrize("named", [".", "a.cu"])
def test_a_hard_link_that_needs_other_edits_holds_the_file_back(project, named):
    text = "#if CUDART_VERSION >= 11000\nint gpu;\n#endif\n"
    os.link(project.write({"a.cu": text}).root / "a.cu", "b.cc")
    result = project.run("fix", "--cuda", "12", named)
    assert project.read("b.cc") == text
    assert "hard link to b.cc" in result.stderr


@pytest.fixture
def renaming(project, monkeypatch):
    """A project, and a rule that renames `Old` in both of its files as one fix."""
    whole = Whole("Old", frozenset(f"{project.root.as_posix()}/{n}" for n in ("a.cc", "b.cc")))

    def run(file):
        data = file.source.data
        for at in find_word(data, b"Old"):
            patch = Patch("rename", (Splice(at, at + 3, b"New"),), False, whole)
            yield Problem(at, at + 3, "old", patch)
        if (at := data.find(b"Old gone;")) >= 0:
            yield Problem(at, at + 9, "gone", Patch("remove", (Splice(at, at + 9),), True))

    rule, get = registry.get("dead-operand")._replace(run=run, files=None), registry.get
    monkeypatch.setattr(registry, "get", lambda name: rule if name == rule.name else get(name))
    return project.write({"a.cc": "Old a;\nOld b;\n", "b.cc": "Old c;\nOld d;\n"})


RENAME = ("fix", "--unsafe", "--select", "dead-operand", "--jobs", "1")


def test_a_fix_that_spans_files_is_applied_in_all(renaming):
    findings = renaming.findings(*RENAME[2:])
    assert [each["fix"] for each in findings] == [None] * 4
    assert "all 2 files at once" in findings[0]["related"][0]["message"]
    renaming.write({"b.cc": "Old c;\nOld gone;\n"}).run(*RENAME)
    assert (renaming.read("a.cc"), renaming.read("b.cc")) == ("New a;\nNew b;\n", "New c;\n\n")


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({}, "a.cc"),
        ({"cudnncompat.toml": 'exclude = ["b.cc"]\n'}, "."),
        ({"cudnncompat.toml": '[per-file-ignores]\n"b.cc" = ["dead"]\n'}, "."),
        ({"b.cc": "Old c;\nOld d; // cudnncompat: ignore\n"}, "."),
        ({"b.cc": "// @generated\nOld c;\n"}, "."),
        ({"b.cc": "Old gone;\n"}, "."),
        (None, "."),
    ],
    ids=["unnamed", "excluded", "ignored", "silenced", "generated", "overlapped", "read-only"],
)
def test_a_fix_that_lacks_a_part_is_applied_nowhere(renaming, files, named):
    if files is None:
        os.chmod("b.cc", 0o444)
    renaming.write(files or {}).run(*RENAME, named)
    assert "New" not in renaming.read("a.cc") + renaming.read("b.cc")
