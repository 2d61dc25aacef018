"""`dead-helper`: which macros are version flags, and when a definition may go."""

import pytest

POLICY = ("--cudnn", "8", "--select", "dead")
HEAD = "#include <cudnn.h>\n"


def new(lines, otherwise=""):
    return f"#if CUDNN_MAJOR >= 7\n{lines}{otherwise and '#else' + chr(10) + otherwise}#endif\n"


def use(test):
    return f"#{test}\nint yes;\n#else\nint no;\n#endif\n"


FOLDED = {
    "defined": (new("#define FLAG\n"), "ifdef FLAG", "int yes;\n"),
    "one or zero": (new("#define FLAG 0\n", "#define FLAG 1\n"), "if FLAG", "int no;\n"),
    "default": (new("#ifndef FLAG\n#define FLAG 1\n#endif\n"), "ifdef FLAG", "int yes;\n"),
    "beside code": (new("#define FLAG 1\nint api;\n"), "if FLAG", "int api;\nint yes;\n"),
    "one of a set": (new("#define _V7\n", "#define FLAG\n"), "ifdef FLAG", "int no;\n"),
    "redefined": (
        "#define FLAG 0\n" + new("#undef FLAG\n#define FLAG 1\n"),
        "if FLAG",
        "int yes;\n",
    ),
}

KEPT = {
    "switch that is off": (new("#define FLAG 0\n"), "if FLAG"),
    "the same in both": (new("#define FLAG 1\n", "#define FLAG 1\n"), "if FLAG"),
    "tuning constant": (new("#define FLAG 32\n", "#define FLAG 16\n"), "if FLAG > 16"),
    "value of a default": (new("#ifndef FLAG\n#define FLAG 1\n#endif\n"), "if FLAG"),
    "only in some builds": (new("#ifdef FAST\n#define FLAG\n#endif\n"), "ifdef FLAG"),
    "undefined again": (new("#define FLAG\n") + "#ifdef SLOW\n#undef FLAG\n#endif\n", "ifdef FLAG"),
    "the build may set it": (new("", "#define FLAG\n"), "ifdef FLAG"),
    "whatever its name": (new("", "#define OLD_CUDNN\n"), "ifdef OLD_CUDNN"),
    "a newer header's": (new("#define A\n", "#define CUDNN_FLAG\n"), "ifdef CUDNN_FLAG"),
}


@pytest.mark.parametrize(("definition", "test", "left"), FOLDED.values(), ids=FOLDED)
def test_folded(project, definition, test, left):
    fixed = project.fixed(HEAD + definition + use(test), "--unsafe", *POLICY)
    assert fixed.endswith(left)
    assert "FLAG" not in fixed


@pytest.mark.parametrize(("definition", "test"), KEPT.values(), ids=KEPT)
def test_kept(project, definition, test):
    assert project.fixed(HEAD + definition + use(test), "--unsafe", *POLICY).endswith(use(test))


def test_a_switch_in_a_wrapped_header_is_no_flag(project):
    project.write({"dnn.h": HEAD + new("#define VERBOSE 1\nint api;\n")})
    project.write({"a.cc": '#include "dnn.h"\n' + use("if VERBOSE")}).run(
        "fix", "--unsafe", *POLICY
    )
    assert project.read("dnn.h") == HEAD + "#define VERBOSE 1\nint api;\n"
    assert project.read("a.cc").endswith(use("if VERBOSE"))


def test_a_flag_that_the_build_may_set_can_be_ruled_out(project):
    text = HEAD + new("", "#define SLOW\n") + use("ifdef SLOW")
    result = project.write({"op.cc": text}).run("fix", "--unsafe", *POLICY)
    assert "only dropped versions defined SLOW" in result.output
    assert project.fixed(text, "--unsafe", "-U", "SLOW", *POLICY) == HEAD + "int no;\n"


@pytest.mark.parametrize(
    ("name", "include", "stays"),
    [
        ("EIGEN_HAS_HALF", "<Eigen/Core>", True),
        ("ANY_SWITCH", "<vendor/lib.h>", True),
        ("_GLIBCXX_ASSERTIONS", "<vector>", True),
        ("CUDNN_WARN_DEPRECATED", "<cudnn.h>", True),
        ("ANY_SWITCH", "<vector>", False),
        ("DEMO_FUSED", "<vendor/lib.h>", False),
        ("OPS_FUSED", "<vendor/lib.h>", True),
    ],
)
def test_a_later_header_may_read_a_definition(project, name, include, stays):
    text = f"{HEAD}#define {name} (CUDNN_MAJOR >= 7)\n#include {include}\nint a;\n"
    project.write({"CMakeLists.txt": "project(Demo)\n"})
    assert (name in project.fixed(text, "--unsafe", *POLICY, name="ops/op.cc")) is stays


def test_a_compile_command_may_use_a_helper(project):
    command = {"directory": str(project.root), "file": "op.cc", "command": "c++ -DFAST=FUSED op.cc"}
    text = HEAD + "#define FUSED (CUDNN_MAJOR >= 7)\nint a;\n"
    project.write({"cudnncompat.toml": 'compile-commands = "../commands.json"\n'})
    project.write({"../commands.json": str([command]).replace("'", '"')})
    assert project.fixed(text, "--unsafe", *POLICY) == text


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (new("", "int old;\n"), "this file no longer declares anything"),
        ("void Warm() {\n" + new("", "  old();\n") + "}\n", "Warm now does nothing"),
        ("void f(int n) {\n" + new("  a();\n", "  a(n);\n") + "}\n", "used the parameter 'n'"),
        ("#ifdef X\n" + new("int a;\n", "int b;\n") + "#else\nint a;\n#endif\n", "now the same"),
        ("void f() { if (x) { a(); } else { if (CUDNN_MAJOR > 6) a(); } }\n", "now the same"),
        (
            "void f() {\n  if (g()) {\n    if (CUDNN_MAJOR < 7) a();\n  }\n}\n",
            "branch is now empty",
        ),
    ],
)
def test_what_is_left_to_a_person_is_reported(project, code, message):
    result = project.write({"op.cc": HEAD + code}).run("fix", "--unsafe", *POLICY)
    assert message in result.output
    assert result.output.count("dead-helper") == 1


@pytest.mark.parametrize(
    "text",
    [
        '#define LIB_AT_LEAST(n) (CUDNN_MAJOR >= (n))\n#include "generated/lib.h"\n',
        '#include <log/log.h>\n#define TAG "dnn"\n' + new("", "auto tag = TAG;\n") + "LOG(1);\n",
    ],
)
def test_an_outside_header_may_call_a_macro(project, text):
    assert "#define" in project.fixed(HEAD + text, "--unsafe", *POLICY)
