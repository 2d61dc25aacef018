"""`--changed-since` reports an old line that a change makes fail on more compilers."""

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
