"""The cheap searches of the build files."""

import pytest

from cudnncompat.build import signs
from cudnncompat.build.header_searches import header_searches
from cudnncompat.build.windows_scripts import windows_settings

SOURCES = {"k.cu": "", "shim/cuda.h": ""}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CMakeLists.txt", "add_definitions(-DM=5 -DMM=6) # -DM=7\n#[[\n-DM=8 ]]", ["5"]),
        ("CMakeLists.txt", "target_compile_definitions(t\n PRIVATE M $<1:M=2>)", ["", "2"]),
        ("CMakeLists.txt", "set(own M=3)\nset(M 4)\nif(M)\nendif()", ["3"]),
        ("Makefile", "FLAGS=-DM=$(V) -D M=1", ["$(V", "1"]),
        ("build.sh", "cmake -DM=12.4", []),
        ("setup.py", 'macros = [("M", "9")]', ["9"]),
    ],
)
def test_the_values_that_a_macro_is_passed(build, name, text, expected):
    assert signs.passed_values(build({name: text}).project, "M") == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CMakeLists.txt", "configure_file(k.cu k.cpp COPYONLY)", True),
        ("CMakeLists.txt", "# configure_file(k.cu k.cpp COPYONLY)", False),
        ("CMakeLists.txt", "add_library(t k.cu)\nconfigure_file(${in} version.cpp)", False),
        ("CMakeLists.txt", "add_library(t k.cu other.cpp)", False),
        ("CMakeLists.txt", "add_library(t k.cu)\ntarget_compile_options(t PRIVATE /TP)", True),
        ("CMakeLists.txt", "set_property(SOURCE k.cu DIRECTORY ${d} PROPERTY LANGUAGE CXX)", True),
        ("Makefile", "%.cc: %.cu\n\tport $< $@", True),
        ("Makefile", "%.o: $(DIR)/%.cu\n\t$(CXX) $(AS) -c $<\nAS = -xc++", True),
        ("Makefile", "all:\n\tfor f in *.cu; do g++ -x c++ $$f; done", True),
        ("build.sh", "for f in *.cu; do cp -f $f $f.cpp; done", True),
    ],
)
def test_a_cuda_source_that_is_compiled_as_cpp(build, name, text, expected):
    project = build(SOURCES | {name: text}).project
    assert signs.compiled_as_cpp(project, project.root + "/k.cu") is expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CMakeLists.txt", "set(own shim)\ninclude_directories(${own})", True),
        ("shim/CMakeLists.txt", "project(shim)\ntarget_include_directories(t PUBLIC .)", True),
        ("CMakeLists.txt", "include_directories(shim/deep) # shim", False),
        ("build.sh", "g++ -isystem ../shim/ a.cc", True),
    ],
)
def test_a_folder_on_the_include_path(build, name, text, expected):
    project = build(SOURCES | {name: text}).project
    assert signs.may_be_on_include_path(project, project.root + "/shim") is expected


def test_options_on_which_windows_scripts_agree(build):
    scripts = {"a.bat": 'cmake -DA=OFF -D B:BOOL="no" -DC=0^\r\n', "b.ps1": "cmake -DC=ON -DD=1"}
    scripts |= {"build_win.sh": "cmake -DE=17 -DF=%X% -DG=$X", "darwin.sh": "cmake -DH=OFF"}
    assert windows_settings(build(scripts).project) == {"A": "OFF", "B": "OFF", "D": "1", "E": "17"}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_options_of_the_ci_jobs_that_run_on_windows(build, end):
    jobs = """jobs:
      linux:
        runs-on: ubuntu-latest
        run: cmake -DA=ON -DB=OFF
      # runs-on: windows-2019
      windows:
        runs-on: windows-2022
        run: cmake -DA=OFF -DC=ON -DF=${{ matrix.f }}
      both:
        os: [ubuntu-latest, windows-latest]
        run: cmake -DD=ON -DE=OFF
    """
    project = build({".github/workflows/ci.yml": jobs.replace("\n", end)}).project
    assert windows_settings(project) == {"A": "OFF", "C": "ON", "E": "OFF"}


def test_a_sign_has_its_line_and_is_in_no_comment(build):
    files = {"Makefile": "# hipcc\nCC = HIPCC\n", "tools/build.sh": "hipcc", "run.sh": "hipcc"}
    project = build(files).project
    found = signs.signs(project, ("hipcc",), signs.build_scripts(project))
    assert [(path[len(project.root) :], line) for path, line, _ in found] == [
        ("/Makefile", 2),
        ("/tools/build.sh", 1),
    ]
    assert signs.port_sign(project, ("hipcc",), lambda path: "Makefile" in path)[1] == 1


def test_the_build_files_that_speak_for_a_folder(build):
    names = [
        "CMakeLists.txt",
        "cmake/a.cmake",
        "x/CMakeLists.txt",
        "y/CMakeLists.txt",
        "y/setup.py",
    ]
    project = build(dict.fromkeys(names, "")).project
    found = {
        path[len(project.root) + 1 :] for path in signs.code_around(project, project.root + "/x")
    }
    assert found == set(names) - {"y/CMakeLists.txt"}


@pytest.mark.parametrize(
    ("name", "text", "is_own"),
    [
        ("CMakeLists.txt", "CPMAddPackage(NAME\n CUB)", True),
        ("CMakeLists.txt", "rapids_cpm_cccl()", True),
        ("CMakeLists.txt", "#[[\nfind_package(CUB) ]]\nfind_package(cublas)\nuse(cub)", False),
        ("Makefile", "FLAGS = -Ithird_party/cub", True),
        ("Makefile", "# github.com/NVIDIA/cub\nFLAGS = -Ithird_party/cube", False),
        ("extern/cub/cub.cuh", "", True),
    ],
)
def test_a_project_may_bring_its_own_copy(project, name, text, is_own):
    files = {name: text, "flags.mk": "NVCC_FLAGS = -std=c++14", "a.cu": "#include <cub/a.cuh>"}
    assert bool(project.write(files).findings("--cuda=13", "--select=api-architecture")) != is_own


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CMakeLists.txt", "file(READ b.h t)\nfile(READ x/a.h t)\nfile(WRITE a.h t)",
         ["file(READ x/a.h t)"]),
        ("CMakeLists.txt", "find_file(H a.h)\nfile(STRINGS ${H} t)", ["file(STRINGS ${H} t)"]),
        ("Makefile", "# x/a.h\nV = $(shell grep M x/a.h)", ["a.h"]),
        ("Makefile", "V = M x/a.h", []),
    ],
)  # fmt: skip
def test_a_header_that_is_searched_as_text(build, name, text, expected):
    model = build({name: text})
    spans = header_searches(model, f"{model.project.root}/{name}", "a.h", "M")
    assert [text[start:end] for start, end in spans] == expected
