"""A run imports only the rules, and the analyses, that its files need."""

import os
import subprocess
import sys

import pytest

from cudnncompat.checks import headings, registry
from cudnncompat.checks.rule import Rule
from tests.support.paths import ROOT

LIST_MODULES = """
import sys
from cudnncompat.__main__ import main
try:
    main()
finally:
    print(*(name for name in sys.modules if name.startswith("cudnncompat.")))
"""
FILES = {
    "plain.cu": "#include <cudnn.h>\nint Twice(int x) { return 2 * x; }\n",
    "old.cu": "#include <cudnn.h>\n#if CUDNN_MAJOR < 7\nint old;\n#endif\n",
    "user.cu": "#include <cudnn.h>\nauto status = cudnnGetProperty(MAJOR_VERSION, &n);\n",
    "tool.py": "print(1)\n",
}


def imported_by_hook(project, name):
    project.write(FILES)
    done = subprocess.run(
        [sys.executable, "-c", LIST_MODULES, "check", "--cudnn", "8", "--cuda", "12", name],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stderr
    return {word.removeprefix("cudnncompat.") for word in done.stdout.splitlines()[-1].split()}


@pytest.mark.parametrize("name", registry.names())
def test_what_is_read_from_a_rules_text_is_what_the_rule_has(name):
    module = name.replace("-", ".", 1).replace("-", "_")
    for field, default in Rule._field_defaults.items():
        value = headings.stated(module, field, default)
        assert value is headings.UNREAD or value == getattr(registry.get(name), field)


def test_a_hook_imports_no_rule_that_is_off_and_no_analysis_without_a_candidate(project):
    modules = imported_by_hook(project, "plain.cu")
    off = (
        name for name in registry.names() if registry.get(name).opt_in or registry.get(name).needs
    )
    assert modules.isdisjoint(
        "checks." + name.replace("-", ".", 1).replace("-", "_") for name in off
    )
    analyses = {"analysis.api.availability", "analysis.dead.verdicts", "build.cmake.interpreter"}
    assert modules.isdisjoint({*analyses, "checks.dead.branch", "windows.lookup", "cpp.inference"})
    assert len(modules) <= 185


def test_a_name_that_every_supported_release_has_brings_in_no_api_rule(project):
    assert imported_by_hook(project, "user.cu").isdisjoint({"checks.api._uses", "checks.api.clash"})


def test_a_file_that_a_filter_keeps_brings_in_the_rule(project):
    assert {"checks.dead.branch", "analysis.dead.verdicts"} <= imported_by_hook(project, "old.cu")


def test_a_hook_on_python_imports_no_model_of_cpp(project):
    assert imported_by_hook(project, "tool.py").isdisjoint({"cpp.model", "windows.analysis"})
