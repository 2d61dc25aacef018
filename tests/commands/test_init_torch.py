"""`init` proposes PyTorch's floor from a project's Python requirements."""

import pytest

SOURCE = {"op.cpp": "#include <torch/extension.h>\n"}


@pytest.mark.parametrize(
    ("name", "text", "floor"),
    [
        ("setup.py", 'setup(install_requires=["torchvision>=2.3", "torch>=1.13.1,<3"])', "1.13.1"),
        ("pyproject.toml", '[project]\ndependencies = [\n  "torch ~= 2.1",\n]', "2.1"),
        ("requirements/build.txt", "# torch>=1.4\ntorch>=2.2", "2.2"),
        ("requirements.txt", "torch==2.2.0", None),
        ("requirements.txt", "pytorch-lightning>=2.2\ngpytorch>=1.9", None),
    ],
)
def test_a_requirement(project, name, text, floor):
    project.write(SOURCE | {name: text + "\n"}).git("init", "-q")
    assert project.run("init", "--yes").exit_code == 0
    lines = project.read("cudnncompat.toml").partition("[torch]")[2].splitlines()
    stated = [line.split('"')[1] for line in lines if line.startswith("versions")]
    assert stated == [floor] * bool(floor)
