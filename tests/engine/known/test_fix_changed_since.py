"""What `fix` touches, prints and exits with, in a hook or in CI."""

import pytest

CONFIG = '[cudnn]\nversions = "8"\nrequired = true\n'
OLD = "#if CUDNN_MAJOR < 7\nint old;\n#endif\n"
NEW = "#if CUDNN_MAJOR >= 6\n#if CUDNN_MAJOR < 5\nint older;\n#endif\nint fresh;\n#endif\n"
BREAK = "#include <cudnn.h>\nauto gone = cudnnSetRNNDescriptor_v6;\n"


def test_only_the_findings_of_the_change_are_fixed(project):
    project.write({"cudnncompat.toml": CONFIG, "a.cu": OLD, "b.cu": OLD})
    for arguments in (("init", "-qb", "main"), ("add", "-A"), ("commit", "-qm", "base")):
        project.git(*arguments)
    project.write({"a.cu": NEW + OLD, "c.cu": "int kept;\n" + NEW})
    assert "left" not in project.run("fix", "--changed-since", "main").stderr
    assert project.read("a.cu") == "int fresh;\n" + OLD
    assert (project.read("b.cu"), project.read("c.cu")) == (OLD, "int kept;\nint fresh;\n")


@pytest.mark.parametrize("options", [(), ("--diff",)])
@pytest.mark.parametrize(("text", "status"), [(OLD, 1), (BREAK, 0)])
def test_exit_non_zero_on_fix(project, options, text, status):
    project.write({"cudnncompat.toml": CONFIG, "a.cu": text})
    assert project.run("fix", "--exit-non-zero-on-fix", *options).exit_code == status


def test_fix_names_its_files_and_the_next_command_and_counts_the_rest(project):
    result = project.write({"cudnncompat.toml": CONFIG, "a.cu": NEW, "b.cu": BREAK}).run("fix")
    assert result.stdout == ""
    *lines, summary, step = result.stderr.splitlines()
    assert "changed: a.cu" in lines
    assert summary == "Fixed 2 findings in 1 file. 1 finding left, among them 1 build break."
    assert step.startswith("Next: `cudnncompat verify`") and "`cudnncompat check`" in step
