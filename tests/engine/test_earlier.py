"""`fix --unsafe` takes up what a plain `fix` left, and follows a chain of leftovers to its end."""

import pytest

USER = "int g() {{\n#if CUDNN_MAJOR < 8\n  return {}();\n#endif\n  return 1;\n}}\n"
SOURCE = "#include <cudnn.h>\nstatic int Slow() { return 0; }\n" + USER.format("Slow")


def fix(project, *arguments, floor="9"):
    assert project.run("fix", "--select", "dead", "--cudnn", floor, *arguments).exit_code == 0
    return project.read("a.cc")


def test_several_plain_fixes_count_as_one(project):
    project.write({"a.cc": SOURCE + "#if CUDNN_MAJOR > 7 && FAST\nint h();\n#endif\n"})
    fix(project, "--ignore", "dead-operand")
    assert "Slow" in fix(project)
    assert "Slow" not in fix(project, "--unsafe")


@pytest.mark.parametrize(("added", "floor"), [("int h();\n", "9"), ("", "8")])
def test_a_changed_file_or_floor_starts_afresh(project, added, floor):
    project.write({"a.cc": SOURCE})
    project.write({"a.cc": fix(project) + added})
    assert "Slow" in fix(project, "--unsafe", floor=floor)


def commit(project):
    project.git("add", "-A")
    project.git("commit", "-qm", "state")


@pytest.mark.parametrize("commits", [0, 1, 3])
def test_git_stands_in_for_the_cache(project, commits):
    project.write({"a.cc": SOURCE}).git("init", "-q")
    commit(project)
    assert "Slow" in fix(project, "--no-cache")
    for number in range(commits):
        commit(project.write({"notes.txt": str(number)}))
    assert "Slow" not in fix(project, "--unsafe", "--no-cache")


def test_a_change_that_no_fix_made_leaves_nothing_behind(project):
    project.write({"a.cc": SOURCE.replace("< 8", "< 10")}).git("init", "-q")
    commit(project)
    project.write({"a.cc": SOURCE.partition("#if")[0] + "  return 1;\n}\n"})
    assert "Slow" in fix(project, "--unsafe", "--no-cache")


def test_a_long_chain_of_unused_functions_settles(project):
    chain = "".join(f"static int f{n + 1}() {{ return f{n}(); }}\n" for n in range(60))
    project.write({"a.cc": f"#include <cudnn.h>\nint f0();\n{chain}{USER.format('f60')}"})
    assert fix(project, "--unsafe") == "#include <cudnn.h>\nint f0();\nint g() {\n  return 1;\n}\n"


def test_a_chain_ends_at_a_function_that_is_silenced(project):
    kept = "static int f0() { return 0; }\n"
    kept += "static int f1() { return f0(); }  // cudnncompat: ignore[dead-helper]\n"
    gone = "static int f2() { return f1(); }\nstatic int f3() { return f2(); }\n"
    project.write({"a.cc": f"#include <cudnn.h>\n{kept}{gone}{USER.format('f3')}"})
    assert fix(project, "--unsafe") == f"#include <cudnn.h>\n{kept}int g() {{\n  return 1;\n}}\n"
