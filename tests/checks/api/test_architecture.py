"""api-architecture, with CUDA 12 or newer. Each case lists the options that are reported."""

from itertools import combinations

import pytest

OLD = "-gencode arch=compute_70,code=sm_70"
LIBRARY = "add_library(t a.cu)\n"
THRUST = {"a.cu": "#include <thrust/sort.h>\n"}


def reported(project, name, text, others=(), floor="12"):
    findings = project.write({name: text, **dict(others)}).findings("--cuda", floor, "--select=api")
    return [finding["symbol"] for finding in findings if finding["rule"] == "api-architecture"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('set(CMAKE_CUDA_ARCHITECTURES "70-real;90a;100" CACHE STRING "")', ["sm_70", "sm_100"]),
        (f'set(CMAKE_CUDA_FLAGS "${{CMAKE_CUDA_FLAGS}} {OLD}")', ["sm_70"]),
        ("foreach(a 61 80)\nlist(APPEND CUDA_NVCC_FLAGS -gencode=arch=compute_${a})\nendforeach()",
         ["sm_61"]),
        (f"set(a 60 80)\n{LIBRARY}set_property(TARGET t PROPERTY CUDA_ARCHITECTURES ${{a}})",
         ["sm_60"]),
        ('cuda_select_nvcc_arch_flags(f "3.5;8.0+PTX")', ["sm_35"]),
        ('option(WITH_CUDA "" OFF)\nif(WITH_CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 70)\nendif()',
         ["sm_70"]),
        ('option(JETSON "" OFF)\nif(JETSON)\nset(CMAKE_CUDA_ARCHITECTURES 72)\nendif()', []),
        ("if(GPU_ARCH STREQUAL Volta)\nset(CMAKE_CUDA_ARCHITECTURES 70)\nendif()", []),
        ("set(known_archs 35 70 80)", []),
        ("set(CMAKE_CUDA_ARCHITECTURES 70 80)\nif(CUDA_VERSION VERSION_GREATER_EQUAL 13)\n"
         "list(REMOVE_ITEM CMAKE_CUDA_ARCHITECTURES 70)\nendif()", []),
        ("if(MY_NVCC_VER LESS 130)\nset(CMAKE_CUDA_ARCHITECTURES 70)\nendif()", []),
    ],
)  # fmt: skip
def test_cmake(project, text, options):
    assert reported(project, "CMakeLists.txt", text) == options


@pytest.mark.parametrize(
    ("test", "options"),
    [
        ("ifeq ($(GPU),1)", ["sm_70"]),
        ('ifeq ($(shell test "0$(CUDA_MAJOR)" -lt 13; echo $$?),0)', []),
        ('ifeq ($(shell test "0$(CUDA_MAJOR)" -ge 12; echo $$?),0)', ["sm_70"]),
        ("ifneq ($(shell expr $(NVCC_VERSION) \\>= 13.0),1)", []),
        ("ifeq ($(CUDA_VERSION_MAJOR),12)", []),
        ("ifeq ($(CUDA_VERSION_MAJOR),12)\nelse", ["sm_70"]),
        ("ifeq ($(IS_OLD_VERSION),yes)", []),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_make(project, test, options, newline):
    text = f"VOLTA = \\\n  {OLD}\n# {OLD}\n{test}\nFLAGS += $(VOLTA)\nendif\n"
    assert reported(project, "Makefile", text.replace("\n", newline)) == options


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('flags += ["-gencode", "arch=compute_70,code=sm_70"]', ["sm_70"]),
        ('os.environ["TORCH_CUDA_ARCH_LIST"] = "7.0;8.0+PTX"', ["sm_70"]),
        (f'if int(torch.version.cuda.split(".")[0]) < 13:\n    flags.append("{OLD}")', []),
        (f'if "70" in wanted_archs():\n    flags.append("{OLD}")', []),
        (f'FLAGS = {{"volta": "{OLD}"}}', []),
        (f'print("try {OLD}")', []),
    ],
)
def test_python(project, text, options):
    assert reported(project, "setup.py", f"import os, torch\n{text}\n") == options


@pytest.mark.parametrize(
    ("standard", "others", "floor", "options"),
    [
        (20, {}, "11.8", ["c++20"]),
        (14, THRUST, "12", ["c++14"]),
        (14, {}, "12", []),
        (17, THRUST, "12", []),
    ],
)
def test_standards(project, standard, others, floor, options):
    text = f"set(CMAKE_CUDA_STANDARD {standard})\n{LIBRARY}"
    assert reported(project, "CMakeLists.txt", text, others, floor) == options


@pytest.mark.parametrize(
    "name", ["GNUmakefile", "Makefile_gpu", "cuda.makefile", "Makefile.config"]
)
def test_a_makefile_under_another_name(project, name):
    assert reported(project, name, f"NVCC_FLAGS = {OLD}") == ["sm_70"]


def test_a_number_in_a_comment_is_none_of_the_scripts(project):
    """In another encoding than UTF-8, Python's columns run ahead of the bytes."""
    text = f'# coding: latin-1\nx = ["{"é" * 14}", "-arch=sm_70"]  # sm_70\n'.encode("latin-1")
    assert not any(f["fix"] for f in project.write({"setup.py": text}).findings("--cuda=13"))


def test_a_long_series_of_option_checks_stays_within_the_work_limit(project):
    text = """\
function(differ a b)
  if(DEFINED ON_${a} AND DEFINED ON_${b})
    if(ON_${a} AND ${ON_${b}})
      unset(ON_${a} CACHE)
      unset(ON_${b} CACHE)
      message(FATAL_ERROR "not both")
    endif()
  endif()
endfunction()
"""
    names = "CUDA", *"ABCDE"
    text += "".join(f'option(ON_{name} "" OFF)\n' for name in names)
    text += "".join(f"differ({a} {b})\n" for a, b in combinations(names, 2))
    text += "if(ON_CUDA AND NOT (ON_A OR ON_B OR ON_C OR ON_D OR ON_E))\n"
    text += "set(CMAKE_CUDA_ARCHITECTURES 70)\nendif()\n"
    assert reported(project, "CMakeLists.txt", text) == ["sm_70"]
