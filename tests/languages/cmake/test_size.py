"""A test in a function that many optional folders call is decided within the solver's limit."""

import pytest

from cudnncompat.solver import space

SHARED = """\
project(app CXX)
find_package(CUDAToolkit REQUIRED)
function(tune)
  if(CUDAToolkit_VERSION VERSION_LESS 11)
    add_compile_definitions(OLD)
  endif()
endfunction()
"""


@pytest.mark.parametrize("calls", [2, 20])
def test_many_visits_do_not_multiply(project, monkeypatch, calls):
    monkeypatch.setattr(space, "MAX_WORK", 5_000)
    text = SHARED + "".join(f"if(WITH_{n})\n  tune()\nendif()\n" for n in range(calls))
    findings = project.write({"CMakeLists.txt": text}).findings("--cuda", "12", "--select", "dead")
    assert [(each["rule"], each["line"]) for each in findings] == [("dead-build-check", 4)]
