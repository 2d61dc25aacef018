"""The cached lists of names, by which the rules about ambiguity pass over most files."""

import pytest

from cudnncompat.preprocessor.tree import Tree
from cudnncompat.windows.prefilter.rivals import declared_names

BACKEND = "namespace lib {\nnamespace cuda { inline void Fill(float* p) {} }\n%s\n}\n"
CALLER = """#include "lib.h"
void Launch() { using namespace lib::cuda; }
void Forward(float* data) {
  using namespace lib;
  Fill /* all of it */ (data);
}
"""
WRAPPER = "inline void Fill(float* p) { cuda::Fill(p); }"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("namespace a { int f(), v; namespace b {} }", ["a\tf\tb v", "\t\ta"]),
        ("#if A\nvoid f() {}\n#else\nvoid g() {}\n#endif\n", ["\tf g\t"]),
        ("#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n}", ["*\tf g\t"]),
        ("LIB_NAMESPACE_BEGIN\nvoid f();", ["*\tf\t"]),
    ],
)
def test_names_of_every_branch_are_listed(text, lines):
    assert declared_names(Tree(text.encode())).split("\n") == lines


@pytest.mark.parametrize(
    "wrapper",
    [
        WRAPPER,
        f"#ifdef __linux__\nvoid Other() {{\n#else\n{WRAPPER[:-1]}\n#endif\n}}",
        f"int NAMESPACE_ID;\n{WRAPPER}",
    ],
)
def test_a_rival_is_found_wherever_it_stands(project, wrapper):
    project.write({"lib.h": BACKEND % wrapper, "op.cc": CALLER})
    assert [each["line"] for each in project.findings("op.cc")] == [5]


def test_a_rival_that_a_header_gains_is_seen_with_a_warm_cache(project):
    others = {f"h{n}.h": f"int f{n}();\n" for n in range(30)}
    includes = "".join(f'#include "{name}"\n' for name in others)
    project.write({**others, "lib.h": includes + BACKEND % "", "op.cc": CALLER})
    assert not project.findings("op.cc")
    project.write({"lib.h": includes + BACKEND % WRAPPER})
    assert [each["line"] for each in project.findings("op.cc")] == [5]
