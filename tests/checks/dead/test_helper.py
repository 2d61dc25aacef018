"""`dead-helper`: what fixes leave unused, and what only looks so."""

import pytest

POLICY = ("--cudnn", "8", "--select", "dead")
HEADER = "#pragma once\n#include <cudnn.h>\n"
CALLED = "#define AT_LEAST(n) (CUDNN_MAJOR >= (n))\n"
USER = '#include "util.h"\n#if AT_LEAST(7)\nint a;\n#endif\n'
MODULE = """\
import os
import unittest

from cupy.cuda import cublas, cudnn

if cublas.available:
    _version = cudnn.getVersion()


@unittest.skipIf(_version < 7000, "old")
def test():
    pass
"""


def fix(project, files, *more):
    result = project.write(files).run("fix", "--unsafe", *POLICY, *more)
    assert result.exit_code == 0, result.stderr
    return project


@pytest.mark.parametrize(("folder", "more"), [("src", ()), ("include", ("--require", "cudnn"))])
def test_macro_goes_with_its_last_use(project, folder, more):
    fix(project, {f"{folder}/util.h": HEADER + CALLED, "src/a.cc": USER}, *more)
    assert project.read(f"{folder}/util.h") == HEADER


def test_macro_is_found_after_a_plain_fix(project):
    project.write({"util.h": HEADER + CALLED, "a.cc": USER}).run("fix", *POLICY)
    assert project.read("util.h") == HEADER + CALLED
    assert [each["rule"] for each in project.findings(*POLICY)] == ["dead-helper"]


@pytest.mark.parametrize(
    "other",
    [
        {"b.cc": '#include "util.h"\nbool b = AT_LEAST(9);\n'},
        {"b.pyx": "cdef extern from 'util.h':\n    bint AT_LEAST(int)\n"},
        {"setup.cmake": "check_symbol_exists(AT_LEAST util.h FOUND)\n"},
        {"kernel.py": "source = '#if AT_LEAST(9)'\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_macro_that_another_file_names_stays(project, other):
    fix(project, {"util.h": HEADER + CALLED, "a.cc": USER, **other}, "util.h", "a.cc")
    assert project.read("util.h") == HEADER + CALLED


def test_public_macros_stay(project):
    text = HEADER + CALLED + "#define MODERN (CUDNN_MAJOR >= 7)\n"
    fix(
        project, {"include/util.h": text, "a.cc": '#include "util.h"\n#if MODERN\nint a;\n#endif\n'}
    )
    assert "MODERN" not in project.read("a.cc")
    assert project.read("include/util.h") == text


@pytest.mark.parametrize(("options", "stays"), [((), True), (("--require", "cudnn"), False)])
def test_a_helper_in_an_installed_header_has_other_users(project, options, stays):
    files = {
        "CMakeLists.txt": "project(demo)\ninstall(FILES util.h TYPE INCLUDE)\n",
        "util.h": "#include <cudnn.h>\n#define AT_LEAST(major) (CUDNN_MAJOR >= major)\n",
        "a.cc": '#include "util.h"\n#if AT_LEAST(7)\nint a;\n#endif\n',
    }
    assert project.write(files).run("fix", "--unsafe", "--cudnn", "8", *options).exit_code == 0
    assert ("AT_LEAST" in project.read("util.h")) == stays


@pytest.mark.parametrize(
    ("use", "body"),
    [
        ("DROPOUT && defined(X)", "USE_CUDNN == 1"),
        ("!DROPOUT", "USE_CUDNN == 1 && CUDNN_MAJOR >= 7"),
    ],
)
def test_decided_part_of_a_body(project, use, body):
    text = "#include <cudnn.h>\n#define DROPOUT {}\n#if " + use + "\nint a;\n#endif\n"
    fix(
        project,
        {"a.cc": text.format("USE_CUDNN == 1 && CUDNN_MAJOR >= 7")},
        "--ignore",
        "dead-operand",
    )
    assert project.read("a.cc") == text.format(body)


@pytest.mark.parametrize("guard", ["#if !OK\n#error old\n#endif\n", "static_assert(OK);\n"])
def test_body_that_a_floor_guard_tests_stays(project, guard):
    text = "#define OK (USE_CUDNN && CUDNN_MAJOR >= 7)\n" + guard
    assert fix(project, {"a.cc": text}).read("a.cc") == text


def test_body_that_tells_presence_stays(project):
    text = "#define DROPOUT (FAST && CUDNN_MAJOR >= 7)\n#if DROPOUT\nint a;\n#endif\n"
    fix(project, {"a.cc": text}, "--ignore", "dead-presence-test")
    assert project.read("a.cc") == text


def test_flags_are_folded_where_their_header_is_read(project):
    flags = "#if CUDNN_MAJOR >= 7\n#define GROUPS 1\n#else\n#define GROUPS 0\n#define OLD\n#endif\n"
    uses = "#if GROUPS && X\nint a;\n#endif  // GROUPS && X\n#ifdef OLD\nint b;\n#endif\n"
    fix(project, {"util.h": HEADER + flags, "a.cc": '#include "util.h"\n' + uses})
    assert project.read("a.cc") == '#include "util.h"\n#if X\nint a;\n#endif  // X\n'
    assert project.read("util.h") == HEADER
    unseen = "#if GROUPS\nint a;\n#endif\n"
    fix(project, {"util.h": HEADER + flags, "b.cc": unseen})
    assert (project.read("b.cc"), project.read("util.h")) == (unseen, HEADER + "#define GROUPS 1\n")


def test_const_locals(project):
    text = """\
bool Prepare();
void f() {
  const size_t loaded = cudnnGetVersion();
  const bool modern = loaded >= 7000;
  const bool ready = Prepare() && loaded >= 7000;
  const int unused = 1;
  if (modern || ready) g(ready);
}
"""
    fix(project, {"a.cc": text})
    assert project.read("a.cc") == (
        "bool Prepare();\n"
        "void f() {\n  const bool ready = Prepare();\n  const int unused = 1;\n  g(ready);\n}\n"
    )


def test_python_variables_and_imports(project):
    fix(project, {"ops.py": MODULE})
    assert project.read("ops.py") == "import os\n\n\ndef test():\n    pass\n"


@pytest.mark.parametrize(
    "other",
    [
        {"b.py": "from ops import (\n    _version,\n)\n"},
        {"b.py": "import ops as o\nprint(o._version)\n"},
        {"b.py": "print(getattr(ops, '_version'))\n"},
        {"b.pyx": "from ops import _version\n"},
        {"ops.py": MODULE + "__all__ = ['_version']\n"},
        {"ops.py": MODULE + "print(globals())\n"},
        {"ops.py": MODULE + "def f(): return _version, [1 for _version in (1, 2)]\n"},
    ],
)
def test_python_variable_that_can_be_reached_stays(project, other):
    fix(project, {"ops.py": MODULE, **other})
    assert "skipIf" not in project.read("ops.py")
    assert "_version = cudnn.getVersion()" in project.read("ops.py")


def test_a_packages_imports_stay(project):
    fix(project, {"lib/__init__.py": MODULE})
    assert project.read("lib/__init__.py").startswith(MODULE.partition("\nif")[0])


@pytest.mark.parametrize(
    "line",
    ["#define", "#define // a", "#define 7", '#define ""', "#undef", '#pragma pop_macro("")'],
)
def test_a_directive_without_a_name_is_no_flag(project, line):
    text = f"{HEADER}#if CUDNN_MAJOR >= 7\nint a;\n#else\n{line}\n#endif\n"
    assert project.fixed(text, "--unsafe", *POLICY) == f"{HEADER}int a;\n"
