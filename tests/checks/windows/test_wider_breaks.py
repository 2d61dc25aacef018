"""`--changed-since` reports an old line that a change makes fail on more compilers."""

from importlib.util import find_spec

import pytest

GUARDED = "#include <algorithm>\n#include <cmath>\n#include <windows.h>\n#if {}\n{}\n#endif\n"


@pytest.mark.parametrize(
    "line",
    [
        "int Width(unsigned mask) { return __builtin_clz(mask); }",
        "int Larger(int a) { return std::max(a, 0); }",
        "bool Odd(int n) { return std::isnan(n); }",
    ],
)
@pytest.mark.parametrize(
    ("before", "after", "count"), [(1925, 1935, 1), (1935, 1925, 0), (1925, 1925, 0)]
)
def test_a_changed_guard(project, line, before, after, count):
    options = "--msvc", "2019", "--select", "windows"
    project.write({"a.cc": GUARDED.format(f"_MSC_VER < {before}", line)}).git("init", "-q")
    assert len(project.findings(*options)) == 1
    project.git("add", "-A")
    project.git("commit", "-qm", "base")
    project.write({"a.cc": GUARDED.format(f"_MSC_VER  < {after}", line)})
    assert len(project.findings(*options, "--changed-since", "HEAD")) == count


COPY = """template <class T, class... A> std::unique_ptr<T> make_unique(A&&... a);"""
# The guard is around a cause of the finding, or around a line that only a compiler can judge.
OTHERS = {
    "a name of the SDK": (
        "#if {}\n#include <windows.h>\n#endif\nnamespace pins {{ enum {{ INPUT }}; }}\n"
        "using namespace pins;\nint First() {{ return INPUT; }}\n",
        (),
    ),
    "a name inside the SDK": (
        "#include <cstddef>\nusing namespace std;\n#if {}\n#include <windows.h>\n#endif\n",
        ("--std", "c++17"),
    ),
    "a backport": (
        f"#include <memory>\n#if {{}}\n{COPY}\n#endif\n"
        "void Make(std::string text) {{ make_unique<std::string>(text); }}\n",
        ("--std", "c++11"),
    ),
    "--clang": (
        "void Tally(int);\nvoid Tally(long long);\n#if defined(_WIN32) && {}\n"
        "void Count(long n) {{ Tally(n); }}\n#endif\n",
        ("--clang",),
    ),
}


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize(("before", "after", "count"), [(1950, 1952, 1), (1952, 1950, 0)])
def test_a_changed_guard_around_a_cause(project, name, before, after, count):
    text, more = OTHERS[name]
    if "--clang" in more and not (find_spec("clang") and find_spec("ziglang")):
        pytest.skip("needs cudnncompat[clang]")
    options = "--msvc", "2019", "--select", "windows", *more
    project.write({"a.cc": text.format(f"_MSC_VER < {before}")}).git("init", "-q")
    assert len(project.findings(*options)) == 1
    project.git("add", "-A")
    project.git("commit", "-qm", "base")
    project.write({"a.cc": text.format(f"_MSC_VER < {after}")})
    assert len(project.findings(*options, "--changed-since", "HEAD")) == count
