"""libcst's verdict on an edit, and what `fix` does with it."""

import subprocess
import sys

import pytest

from cudnncompat.languages.python.judge import objection

FIX = "--unsafe", "--select", "dead-runtime-check", "--cudnn", "8"
HEAD = "import cudnn\nv = cudnn.backend_version()\n"


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("_a = 1\nprint(_a)", "print(_a)", "'_a' would be undefined"),
        ("def f():\n id = 1\n id", "def f():\n id", "'id' would mean something else"),
        ("a = 1\nclass A:\n a = 2\n b = a", "a = 1\nclass A:\n b = a", "'a' would mean"),
        ("import a, a.b\na.b.c", "import a\na.b.c", "'a' would mean something else"),
        ("import a\ndef f(x: 'a.B'): pass", "def f(x: 'a.B'): pass", "would be undefined"),
        ("def f(): pass", "", "the public name 'f' would vanish"),
        ("class A:\n b = c = 1", "class A:\n c = 1", "the public name 'A.b' would vanish"),
        ("def f():\n a = 1\n def g():\n  nonlocal a", "def f():\n def g():\n  nonlocal a",
         "compile"),
        ("import a\n_b = a.c\nd(_b < 2)", "d(False)", ""),
        ("class _A:\n b = c = 1", "class _A:\n c = 1", ""),
        ("if a:\n b = 1\nelse:\n b = 2\nc(b)", "b = 2\nc(b)", ""),
    ],
)  # fmt: skip
def test_objection(before, after, reason):
    found = objection("/lib/op.py", before.encode(), after.encode())
    assert reason in found
    assert bool(found) == bool(reason)


def test_one_fix_is_withdrawn_and_the_others_are_kept(project):
    stays = "if v < 7000:\n    def emulate(): pass\n"
    text = f"{HEAD}a(v > 7000)\n{stays}b(v > 7000)\n"
    result = project.write({"op.py": text}).run("fix", *FIX)
    assert project.read("op.py") == f"{HEAD}a(True)\n{stays}b(True)\n"
    assert "its fix was withdrawn: the public name 'emulate' would vanish" in result.output


def test_fixes_that_are_only_right_together_are_kept(project):
    text = f"{HEAD}if v < 7000:\n    _old = 1\na()\nif v < 7000:\n    b(_old)\n"
    assert project.fixed(text, *FIX, name="op.py") == f"{HEAD}a()\n"


def test_fixes_that_are_only_wrong_together_are_not_both_made(project):
    text = f"{HEAD}if v < 7000:\n    _old = 1\na()\nif v < 6000:\n    _old = 2\nb(_old)\n"
    assert project.fixed(text, *FIX, name="op.py").count("_old = ") == 1


@pytest.mark.parametrize(
    ("command", "bound", "is_imported"),
    [("check", 7000, False), ("fix", 8500, False), ("fix", 7000, True)],
)
def test_libcst_is_imported_only_to_change_a_file(project, command, bound, is_imported):
    project.write({"op.py": f"{HEAD}a(v > {bound})\n"})
    options = FIX[command == "check" :]
    python = [sys.executable, "-X", "importtime", "-m", "cudnncompat"]
    done = subprocess.run([*python, command, *options], capture_output=True, text=True)
    assert (" libcst\n" in done.stderr) == is_imported


@pytest.mark.parametrize(
    "rest", ["if a: b()\n" + "elif a: b()\n" * 400, "\xe9 = 1\n"], ids=["chain", "latin-1"]
)
def test_a_long_chain_or_another_encoding_is_no_objection(project, rest):
    project.write({"op.py": f"{HEAD}a(v > 7000)\n{rest}".encode("latin-1")}).run("fix", *FIX)
    assert b"a(True)" in (project.root / "op.py").read_bytes()
