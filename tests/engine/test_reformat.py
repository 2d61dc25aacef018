"""`fix` formats what it changes, if the project's own formatter was content before."""

import os
import shutil

import pytest

FIX = ("fix", "--unsafe", "--cudnn", "9", "--select", "dead")
STYLE = {".clang-format": "BasedOnStyle: Google\n"}
BEFORE = """\
#include <cudnn.h>

bool Fused(bool is_wide_enough_to_gain, bool has_a_causal_mask) {
  return is_wide_enough_to_gain && cudnnGetVersion() >= 8900 &&
         has_a_causal_mask;
}
"""
JOINED = "  return is_wide_enough_to_gain && has_a_causal_mask;\n"
PYTHON = """\
import torch


def fused(is_wide_enough_to_gain, has_a_causal_mask):
    torch.cuda.init()
    if (
        is_wide_enough_to_gain
        and torch.backends.cudnn.version() >= 8900
        and has_a_causal_mask
    ):
        print("fused")
"""


def test_a_clean_file_stays_clean_and_the_diff_shows_it(project):
    project.write({**STYLE, "a.cc": BEFORE})
    assert f"+{JOINED}" in project.run(*FIX, "--diff").stdout
    project.run(*FIX)
    assert JOINED in project.read("a.cc")


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"a.cc": BEFORE}, ()),
        ({**STYLE, "a.cc": BEFORE}, ("--no-reformat",)),
        ({**STYLE, "a.cc": BEFORE + "int  untidy;\n"}, ()),
        ({".clang-format": "not: [yaml", "a.cc": BEFORE}, ()),
    ],
    ids=["no style", "turned off", "not clean before", "broken style"],
)
def test_nothing_is_formatted_otherwise(project, files, options):
    assert project.write(files).run(*FIX, *options).exit_code == 0
    assert "8900" not in project.read("a.cc")
    assert JOINED not in project.read("a.cc")


def test_a_formatter_may_not_change_the_tokens(project):
    includes = '#include "z.h"\n#if CUDNN_MAJOR >= 7\n#include "a.h"\n#endif\n'
    project.write({**STYLE, "b.cc": "#include <cudnn.h>\n\n" + includes}).run(*FIX)
    assert project.read("b.cc").endswith('#include "z.h"\n#include "a.h"\n')


def test_a_formatter_in_the_project_is_not_run(project, monkeypatch):
    monkeypatch.setenv("PATH", "." + os.pathsep + os.environ["PATH"])
    project.write({**STYLE, "a.cc": BEFORE, "clang-format": "#!/bin/sh\n: >ran\n"})
    os.chmod(project.root / "clang-format", 0o755)
    project.run(*FIX)
    assert not (project.root / "ran").exists()
    assert JOINED in project.read("a.cc")


@pytest.mark.parametrize("name", ["ruff", "black"])
def test_python_is_formatted_too(project, name):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    config = '[cudnn]\nversions = "9"\nrequired = true\n'
    project.write(
        {"pyproject.toml": f"[tool.{name}]\n", "cudnncompat.toml": config, "a.py": PYTHON}
    )
    project.run(*FIX)
    assert "    if is_wide_enough_to_gain and has_a_causal_mask:\n" in project.read("a.py")


def test_a_finding_below_formatted_lines_has_its_new_line(project):
    project.write({**STYLE, "a.cc": BEFORE + "auto gone = cudnnSetRNNDescriptor_v6;\n"})
    printed = project.run(*FIX[:-2], "--format", "concise").stdout
    assert printed.startswith(f"a.cc:{project.read('a.cc').count(chr(10))}:")
