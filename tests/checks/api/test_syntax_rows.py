"""Fix rows that match syntax, and those that bring a helper, with a library made for the test."""

import subprocess

import pytest

TABLE = """\
# format: 3
# sampled: 1 2
name\tkind\treleases
AcmeState\ttype\t..1
acmeHalf\tfunction\t..1
acmeStream\tfunction\t..1
"""
FIXES = """\
fixes = [
  { old = "acmeHalf($1)", new = "acme_half($1)", helper = "acme_half" },
  { old = "acmeStream", match = "acmeStream($1.context()).get($2)", new = "$1.stream($2)" },
  { old = "AcmeState", match = "AcmeState* $1 = acmeInit();", new = "acmeInit();", unused = 1 },
  { old = "AcmeState", match = "extern AcmeState* $1;", new = "", unused = 1 },
]
helpers.acme_half = "static inline int acme_half(int n) { return n / 2; }"
"""
PACK = {
    "cudnncompat.toml": 'packs = ["acme.toml"]\n[acme]\nversions = "2"\n',
    "acme.toml": 'name = "acme"\nreleases = ["1", "2"]\napi-changes = "api.toml"\n'
    '[[families]]\nheaders = ["acme.h"]\nmacros.ACME_MAJOR = { scale = [1, 0, 0] }\n',
    "api.toml": '[[apis]]\ntable = "acme.tsv"\nfixes = "fixes.toml"\n',
    "acme.tsv": TABLE,
    "fixes.toml": FIXES,
}
HEAD = "#include <acme.h>\n"
FIX = "--unsafe", "--select", "api"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("g(acmeStream(a[0].b->c.context()) .get(n + 1));", "g(a[0].b->c.stream(n + 1));"),
        ("acmeStream(a + b.context()).get(1);", None),
        ("acmeStream(a.context()).get(1, 2);", None),
        ("acmeStream(a.context()) /* why */ .get(1);", None),
        ("AcmeState *s = acmeInit();\ng(a.s);", "acmeInit();\ng(a.s);"),
        ("AcmeState *s = acmeInit();\n{ int s; g(s); }", "acmeInit();\n{ int s; g(s); }"),
        ("AcmeState *s = acmeInit();\ng(s);", None),
        ("AcmeState *s = acmeInit();\n#ifdef A\ng();\n#else\ng(s);\n#endif", None),
        ("#define USE g(s)\nAcmeState *s = acmeInit();\nUSE;", None),
        ("AcmeState *s = acmeInit(), *t;", None),
        ("for (AcmeState *s = acmeInit();;) g();", None),
    ],
)
def test_a_match(project, before, after):
    text = HEAD + "void f() {\n%s\n}\n"
    assert project.write(PACK | {"op.cc": text % before}).findings("--select", "api")
    assert project.fixed(text % before, *FIX) == text % (after or before)


@pytest.mark.parametrize(
    ("header", "is_removed"),
    [("int g(int s) { return s; }", True), ("#define G g(s)", False), ("int n = g(s);", False)],
)
def test_a_global_goes_with_its_line_unless_a_header_uses_it(project, header, is_removed):
    project.write(PACK | {"a.h": header + "\n", "other.cc": "void k() { g(s); }\n"})
    text = HEAD + 'extern AcmeState *s;\n#include "a.h"\n'
    assert (project.fixed(text, *FIX) == HEAD + '#include "a.h"\n') == is_removed


def test_a_helper_is_written_once_in_a_file_and_compiled_once_in_a_unit(project, tmp_path):
    (tmp_path / "acme.h").touch()
    main = "int main(void) { return acmeHalf(8) + acmeHalf(4) + one(); }\n"
    header = HEAD + "static int one(void) { return acmeHalf(2); }\n"
    project.write(PACK | {"a.c": f'{HEAD}#include "a.h"\n{main}', "a.h": header})
    assert project.run("fix", *FIX).exit_code == 0
    assert project.read("a.c").count("static inline int acme_half") == 1
    subprocess.run(["gcc", "-Werror", f"-I{tmp_path}", "a.c", "-o", tmp_path / "a"], check=True)
    assert subprocess.run([tmp_path / "a"]).returncode == 7


def test_a_helper_whose_name_is_taken_is_not_added(project):
    text = HEAD + "int n = acmeHalf(2);\n"
    assert project.write(PACK | {"b.cc": "int acme_half;\n"}).fixed(text, *FIX) == text


@pytest.mark.parametrize(
    ("row", "cause"),
    [('match = "f($2, $1)"', "in order"), ('helper = "none"', "none"), ("unused = 1", "argument")],
)
def test_a_bad_row_is_refused(project, row, cause):
    fixes = f'fixes = [{{ old = "acmeHalf", new = "g", {row} }}]\n'
    project.write(PACK | {"fixes.toml": fixes, "a.cc": HEAD + "int n = acmeHalf(2);\n"})
    result = project.run("check")
    assert result.exit_code == 2
    assert "fixes.toml" in result.stderr
    assert cause in result.stderr
