"""`cudnncompat api-table`, on a project's own pack and headers of our own making."""

import re

import pytest

pytest.importorskip("clang.cindex")

COLUMNS = "name kind releases sm signature traits deprecated replacement"
PACK = """\
name = "box"
releases = ["1.0-1.3", "2.0-2.3", "3.0"]
api-changes = "box-api.toml"
{}
[[families]]
headers = ["box.h"]
macros.BOX_MAJOR = {{ scale = [1, 0, 0] }}
macros.BOX_MINOR = {{ scale = [0, 1, 0] }}
"""


def write(project, name, text):
    project.write({name: text})


def make_pack(project, api, whole=False):
    write(project, "cudnncompat.toml", 'packs = ["box.toml"]\n[box]\nversions = "2"\n')
    write(project, "box.toml", PACK.format('api-table = "box.tsv"' * whole))
    table = 'table = "box.tsv"\n' * (not whole)
    write(project, "box-api.toml", f'[[apis]]\n{table}prefixes = ["box", "BOX_"]\n{api}')


def headers(project, version, body):
    major, minor = version.split(".")
    write(
        project,
        f"v{version}/box.h",
        f"#ifndef BOX_H_\n#define BOX_H_\n#define BOX_MAJOR {major}\n#define BOX_MINOR {minor}\n"
        f'#define BOX_DEPRECATED [[deprecated]]\nextern "C" {{\n{body}\n}}\n#endif\n',
    )
    return f"v{version}"


def rows(project, name="box.tsv"):
    lines = project.read(name).replace("\t", " ").splitlines()
    return [line for line in lines[1:] if not re.match(r"BOX_[MD]|box\.h", line)]


def test_releases_can_be_added_to_a_whole_table_in_any_order(project):
    make_pack(project, '[apis.recipe]\nsignatures = "count"\ndeprecations = true\n', whole=True)
    common = "struct boxThing;\ntypedef void (*boxHook_t)(int, int); /* int boxNo(); */\n"
    bodies = {
        "1.0": "int boxRun(int a);\nint boxOld(void);\nenum { BOX_A = 1, BOX_B };",
        "3.0": "BOX_DEPRECATED int boxRun(int, int);\n#define BOX_A 1\nenum { BOX_B };",
        "2.1": "int boxRun(int a, int b);\nint boxOld();\nenum { BOX_A };",
    }
    folders = [headers(project, version, common + body) for version, body in bodies.items()]
    for folder in folders:
        assert project.run("api-table", "box", folder, "--check").exit_code == 1
        assert project.run("api-table", "box", folder).exit_code == 0
    assert project.run("api-table", "box", *folders, "--check").exit_code == 0
    assert rows(project) == [
        "# sampled: 1.0 2.1 3.0",
        COLUMNS,
        "BOX_A enumerator ..2.1",
        "BOX_A macro 3.0..",
        "BOX_B enumerator ..1.0,3.0..",
        "boxHook_t type ..",
        "boxOld function ..2.1 - ()",
        "boxRun function ..1.0 - (?)",
        "boxRun function 2.1.. - (?, ?) - 3.0..",
        "boxThing type .. - - tag",
    ]


def test_a_table_of_changes_grows_at_its_end_and_check_uses_it(project):
    make_pack(project, "[apis.recipe]\nsignatures = true\nmembers = true\n")
    bodies = [
        "struct boxBox { int id, rate; }; int boxOld(); int boxLate(); int boxRun(int);",
        "struct boxBox { int id, rate; }; int boxLate(); int boxRun(int); int boxNew();",
        "struct boxBox { union { int id; }; }; int boxNew();\n"
        "int boxRun_v2(boxBox, float* = 0);\n#define boxRun boxRun_v2",
    ]
    folders = [headers(project, f"2.{n}", f"int boxSame(); {b}") for n, b in enumerate(bodies)]
    assert project.run("api-table", "box", *folders[:2]).exit_code == 0
    alone = project.run("api-table", "box", folders[2])
    assert alone.exit_code == 2
    assert "name its newest release too, 2.1" in alone.stderr
    assert project.run("api-table", "box", *folders[1:]).exit_code == 0
    assert rows(project) == [
        "# sampled: 2.0 2.1 2.2",
        COLUMNS,
        "boxBox::rate field ..2.1",
        "boxLate function ..2.1 - ()",
        "boxNew function 2.1.. - ()",
        "boxOld function ..2.0 - ()",
        "boxRun function ..2.1 - (int)",
        "boxRun function 2.2.. - (struct boxBox, float*=)",
        "boxRun_v2 function 2.2.. - (struct boxBox, float*=)",
    ]
    assert project.run("api-table", "box", folders[1], "--check").exit_code == 0
    assert project.run("api-table", "box", f"2.1={folders[0]}", "--check").exit_code == 1
    write(project, "a.cc", "#include <other/box.h>\nint f() { return boxSame() + boxLate(); }\n")
    found = project.run("check", "--select", "api", "--exclude", "v2.*", "a.cc").stdout
    assert "boxLate is missing from box 2.2" in found
    assert "boxSame is" not in found


def test_similar_names_share_a_row_and_rows_by_hand_stay(project):
    make_pack(project, '[apis.recipe]\nbraces = true\nby-hand = ["boxWidth"]\n')
    old = headers(project, "2.0", "int boxSet_8u(), boxSet_16u(), boxSet_32f(), boxSame();")
    new = [headers(project, each, "int boxSet_32f(), boxSame();") for each in ("2.1", "2.2")]
    project.run("api-table", "box", old, new[0])
    write(project, "box.tsv", project.read("box.tsv") + "boxWidth\tconstant\t..\n")
    assert project.run("api-table", "box", *new).exit_code == 0
    assert rows(project)[2:] == ["boxSet_{16u,8u} name ..2.0", "boxWidth constant .."]


def test_an_include_table_follows_private_headers(project):
    includes = '[apis.includes]\ntable = "edges.tsv"\nof = ["box/*"]\n[apis.includes.recipe]\n'
    make_pack(project, f'{includes}read = ["box/*.h"]\nfiles = ["box/*"]\n')
    for version, line in (("2.0", "#include <box/detail/glue.h>"), ("2.1", "")):
        folder = headers(project, version, "int boxSame();")
        write(project, f"{folder}/box/sort.h", "#pragma once\nnamespace box { void sort(); }\n")
        write(project, f"{folder}/box/detail/glue.h", "#include <box/sort.h>\n")
        write(project, f"{folder}/box/vector.h", f"#pragma once\n{line}\n")
        assert project.run("api-table", "box", folder, "--only", "edges").exit_code == 0
    assert rows(project, "edges.tsv")[2:] == [
        "box/sort.h header .. - box/vector.h=..2.0",
        "box/vector.h header ..",
        "box::sort name .. - box/sort.h - - box/sort.h",
    ]
    assert project.run("api-table", "box", folder, "--only", "edges", "--check").exit_code == 0
    write(project, f"{folder}/box/vector.h", "#include <box/sort.h>\n")
    result = project.run("api-table", "box", folder, "--only", "edges", "--check")
    assert result.exit_code == 1
    assert "2.1 differs: box/sort.h" in result.output


@pytest.mark.parametrize(
    ("recipe", "release", "cause"),
    [
        ("", ".", "no header here defines box's version"),
        ("", "2.0", "cannot be fetched"),
        ("", "2.0=nowhere", "neither a version nor a folder"),
        ('flags = ["-fplugin=a.so"]', "v2.0", "may only have -D"),
        ('names = "("', "v2.0", "'names'"),
    ],
)
def test_bad_input_is_refused(project, recipe, release, cause):
    make_pack(project, f"[apis.recipe]\n{recipe}\n")
    headers(project, "2.0", "int boxSame();")
    result = project.run("api-table", "box", release)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_headers_without_the_names_do_not_count_as_a_release(project):
    make_pack(project, '[apis.recipe]\nnames = "other"\n')
    result = project.run("api-table", "box", headers(project, "2.0", "int boxSame();"))
    assert (result.exit_code, "none of the recipe's names" in result.stdout) == (1, True)
    assert not (project.root / "box.tsv").exists()
