"""`fix --compile` writes only the fixes that the compilers accept."""

import random

import pytest

from cudnncompat import edit
from cudnncompat.checks import registry
from cudnncompat.checks.rule import Problem
from cudnncompat.edit import Patch, Splice, Whole
from cudnncompat.engine.history import History

RULE = "dead-helper"
FIX = ("fix", "--unsafe", "--compile", "--select", RULE)
LAMP = "#include <lamp.h>\n"


@pytest.fixture
def replace(monkeypatch, lamps):
    """Make a rule whose fixes replace some texts. With `together`, they span those files."""

    def install(replacements, together=()):
        def run(file):
            paths = frozenset(f"{file.context.project.root}/{name}" for name in together)
            for old, new in replacements.items():
                if (start := file.source.data.find(old.encode())) >= 0:
                    splice = Splice(start, start + len(old), new.encode())
                    patch = Patch("replace", (splice,), False, Whole("", paths) if paths else None)
                    yield Problem(start, splice.end, f"found {old}", patch)

        rule, get = registry.get(RULE)._replace(run=run, files=None, prepare=None), registry.get
        monkeypatch.setattr(registry, "get", lambda name: rule if name == RULE else get(name))

    return install


def test_a_wrong_fix_is_withdrawn_and_the_others_are_kept(project, replace):
    replace({"int a = 1;": "int a = 2;", "int b = 1;": "int b = lampDim();"})
    result = project.write({"a.cc": "int a = 1;\nint b = 1;\n"}).run(*FIX)
    assert project.read("a.cc") == "int a = 2;\nint b = 1;\n"
    assert "withdrawn: it brings an error in a.cc with Lamp 1: 'lampDim' was not" in result.stdout
    assert "fixes withdrawn: 1; C++ edits that no compiler read: 0" in result.stderr


def test_a_patch_leaves_it_out_too_and_says_why(project, replace):
    replace({"int a = 1;": "int a = 2;", "int b = 1;": "int b = lampDim();"})
    result = project.write({"a.cc": "int a = 1;\nint b = 1;\n"}).run(*FIX, "--diff")
    assert "+int a = 2;" in result.stdout and "lampDim" not in result.stdout
    assert "lampDim" in result.stderr


def test_a_fix_must_pass_every_toolchain(project, replace):
    replace({"lampOn()": "lampLight()"})
    project.write({"a.cc": LAMP + "void f() { lampOn(); }\n"}).run(*FIX)
    assert "lampOn" in project.read("a.cc")


def test_mended_errors_are_counted(project, replace, lamps):
    lamps.supported = ["2"]
    replace({"lampOn()": "lampLight()"})
    result = project.write({"a.cc": LAMP + "void f() { lampOn(); }\nint a = b;\n"}).run(*FIX)
    assert "lampLight" in project.read("a.cc") and "compile errors mended: 1;" in result.stderr


def test_an_error_far_from_its_cause_is_traced_to_it(project, replace):
    replace({f"int v{number};\n": "" for number in range(6)})
    header = "".join(f"int v{number};\n//\n" for number in range(6))
    project.write({"inc/h.h": header, "src/a.cc": '#include "../inc/h.h"\nint* p = &v2;\n'})
    project.run(*FIX)
    assert project.read("inc/h.h").replace("//\n", "") == "int v2;\n"


def test_a_fix_in_a_macros_argument_is_not_taken_for_its_neighbour(project, replace):
    replace({"ONE": "1", "TWO": "two"})
    code = "#define SUM(a, b) a + b\nint a = SUM(ONE,\n  TWO);\n"
    project.write({"h.h": "enum { ONE, TWO };\n", "a.cc": '#include "h.h"\n' + code})
    project.run(*FIX, "a.cc")
    assert "SUM(1,\n  TWO)" in project.read("a.cc")


@pytest.mark.parametrize("is_tidied", [False, True])
def test_a_new_warning_counts_only_if_it_stays(project, replace, is_tidied):
    replace(
        {"return n;": "return 0;", **({"int n = 1; return 0;": "return 0;"} if is_tidied else {})}
    )
    project.write({"Makefile": "a.o: a.cc\n\tg++ -Wall -c a.cc\n"})
    project.write({"a.cc": "int f() { int n = 1; return n; }\n"}).run(*FIX)
    assert ("return n" in project.read("a.cc")) != is_tidied


def test_a_fix_that_spans_files_is_withdrawn_whole(project, replace):
    replace({"Old": "New"}, together=("h.h", "a.cc"))
    user = '#include "h.h"\nOld one;\n'
    project.write({"h.h": "struct Old {};\n", "a.cc": user, "b.cc": user.replace("Old", "O\\\nld")})
    result = project.run(*FIX)
    assert "Fixed 0 findings" in result.stderr and "fixes withdrawn: 1;" in result.stderr


def test_edits_that_no_compiler_read_are_counted(project, replace):
    replace({"int a;": "Wrong a;"})
    project.write({"alone.h": "int a;\n", "a.cc": "int b;\n#ifdef OFF\nint a;\n#endif\n"})
    assert "C++ edits that no compiler read: 2, such as in a.cc" in project.run(*FIX).stderr


@pytest.mark.parametrize("seed", range(20))
def test_history_follows_bytes_through_passes(seed):
    chance, history = random.Random(seed), History()
    original = data = bytes(range(100))
    for number in range(3):
        starts = sorted(chance.sample(range(0, len(data) - 6, 6), 4))
        splices = [
            Splice(
                at, at + chance.randrange(4), bytes([100 + number * 4 + n]) * chance.randrange(9)
            )
            for n, at in enumerate(starts)
        ]
        history.add({"a": [Patch("", (splice,), True) for splice in splices]})
        data = edit.apply(data, splices)
    for offset, byte in enumerate(data):
        assert byte not in original or history.original_offset("a", offset) == byte
    for fix in history.fixes[-4:]:
        for start, text in history.written(fix, "a"):
            assert data[start : start + len(text)] == text
