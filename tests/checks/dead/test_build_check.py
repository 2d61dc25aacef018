"""dead-build-check. `tests/languages/cmake` has the real CMake judge many more edits."""

import pytest

FIND = "find_package(CUDAToolkit REQUIRED)\n"
OLD = "CUDAToolkit_VERSION VERSION_LESS 11"
DEAD = f"if({OLD})\n  old()\nendif()\n"
BY_COMPILER = "project(p CUDA)\nif(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11)\n  old()\nendif()\n"


def fixed(project, text):
    return project.fixed(text, "--unsafe", "--cuda=12", "--select=dead", name="CMakeLists.txt")


@pytest.mark.parametrize(
    "text",
    [
        DEAD,
        DEAD + FIND,
        "find_package(CUDA REQUIRED)\n" + DEAD,
        "find_package(CUDAToolkit)\n" + DEAD,
        f"if(GPU)\n{FIND}endif()\n{DEAD}",
        f"function(f)\n{FIND}endfunction()\nf()\n{DEAD}",
        f"{FIND}if(X)\nset(CUDAToolkit_VERSION 9)\nendif()\n{DEAD}",
        f"{FIND}execute_process(COMMAND x OUTPUT_VARIABLE CUDAToolkit_VERSION)\n{DEAD}",
        f"function(f)\n{DEAD}endfunction()\nf()\n{FIND}f()\n",
        BY_COMPILER,
        f'{FIND}if({OLD} AND X MATCHES "(a)")\n  a()\nendif()\nb(${{CMAKE_MATCH_1}})\n',
        "macro(m)\nmath(EXPR v 9)\nendmacro()\n"
        + "m()\n" * 20
        + f"{FIND}set(v ${{CUDAToolkit_VERSION}})\nm()\nif(v LESS 11)\n  a()\nendif()\n",
        f'{FIND}if({OLD})\n  message(FATAL_ERROR "old")\nendif()\n',
        f'{FIND}if(NOT {OLD})\n  new()\nelse()\n  message(SEND_ERROR "old")\nendif()\n',
        "macro(say m)\nmessage(FATAL_ERROR ${m})\nendmacro()\nfunction(Go)\nsay(x)\nendfunction()\n"
        f"{FIND}if({OLD})\n  go()\nendif()\n",
        f"{FIND}if({OLD})\nset(BAD ON)\nendif()\nif(BAD)\nmessage(FATAL_ERROR old)\nendif()\n",
        f"{FIND}if(NOT {OLD})\nreturn()\nendif()\nmessage(FATAL_ERROR old)\n",
        f"{FIND}if({OLD})\n  their_fatal(old)\nendif()\n",
        f"{FIND}if({OLD})\n  their_log(FATAL_ERROR old)\nendif()\n",
        f"{FIND}if({OLD})\n  message(${{LEVEL}} old)\nendif()\n",
        f"{FIND}if({OLD})\nset(m old)\nif(STRICT)\nmessage(FATAL_ERROR ${{m}})\nendif()\nendif()\n",
        f'{FIND}if({OLD})\n  message(WARNING "old")\n  set(USE_CUDA OFF)\nendif()\n',
        f"{FIND}if(CUDAToolkit_VERSION VERSION_GREATER 12.0)\n  a()\nendif()\n",
        f"{FIND}if(CUDAToolkit_VERSION_MAJOR GREATER 10 AND CUDAToolkit_VERSION_MINOR GREATER 1)\n"
        "  a()\nendif()\n",
        f"{FIND}if({OLD}) # cudnncompat: ignore\n  old()\nendif()\n",
        f"{FIND}{DEAD}@NOT_CMAKE@\n",
    ],
)
def test_unchanged(project, text):
    assert fixed(project, text) == text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"IF({OLD})\n  a()\nELSEIF (B)\n  b()\nELSE({OLD})\n  c()\nENDIF({OLD})\n",
         "IF (B)\n  b()\nELSE()\n  c()\nENDIF()\n"),
        (f"if(A)\n  a()\n# new\nelseif(NOT {OLD})\n  b()\n# old\nelse()\n  c()\nendif()\n",
         "if(A)\n  a()\n# new\nelse()\n  b()\nendif()\n"),
        (f'if(NOT {OLD}) # threads\n\t# why\n\ta("x\n\ty")\nendif()\n',
         '# threads\n# why\na("x\n\ty")\n'),
        (f"a()\n\n# CUDA 11 mends this.\n{DEAD}\nb()\n", "a()\n\nb()\n"),
        (f"a()\n\n# Flags.\n{DEAD}b()\n", "a()\n\n# Flags.\nb()\n"),
        (f"if(A)\n{DEAD}endif()\nif(B)\n# b\n{DEAD}endif()\n", "if(B)\n# b\nendif()\n"),
        ('if("${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}" VERSION_GREATER 11.2)\n'
         "  a()\nendif()\n", "a()\n"),
        (f"if(A AND (B OR {OLD}))\n  a()\nendif()\n", "if(A AND B)\n  a()\nendif()\n"),
        ("set(v ${CUDAToolkit_VERSION})\nif(v VERSION_LESS 11)\n  a()\nendif()\n",
         "set(v ${CUDAToolkit_VERSION})\n"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_fixed(project, before, after, newline):
    before, after = (f"\ufeff{FIND}{text}".replace("\n", newline) for text in (before, after))
    assert fixed(project, before) == after


def test_the_switch_that_finds_the_toolkit_settles_it(project):
    text = f"if(GPU)\n{FIND}endif()\n"
    assert (
        fixed(project, f"{text}if(GPU)\n{DEAD}new()\nendif()\n")
        == f"{text}if(GPU)\nnew()\nendif()\n"
    )


def test_a_subdirectory_sees_what_its_parent_found_unless_it_can_stand_alone(project):
    alone = f"cmake_minimum_required(VERSION 3.20)\nproject(b)\n{DEAD}"
    project.write({"a/CMakeLists.txt": DEAD, "b/CMakeLists.txt": alone})
    project.write({"CMakeLists.txt": f"{FIND}add_subdirectory(a)\nadd_subdirectory(b)\n"})
    assert [finding["path"] for finding in project.findings("--cuda=12")] == ["a/CMakeLists.txt"]


def test_the_projects_own_find_module_is_trusted_only_by_the_configuration(project):
    text = "find_package(CUDNN REQUIRED)\nif(CUDNN_VERSION VERSION_LESS 8)\n  old()\nendif()\n"
    project.write(
        {"CMakeLists.txt": text, "cmake/FindCUDNN.cmake": "math(EXPR CUDNN_VERSION ${x})"}
    )
    assert project.findings("--cudnn=8") == []
    project.write({"cudnncompat.toml": '[cudnn]\nvariables = ["CUDNN_VERSION"]\n'})
    assert [finding["line"] for finding in project.findings("--cudnn=8")] == [2]


def test_the_compilers_version_needs_the_compiler(project):
    result = project.write({"CMakeLists.txt": BY_COMPILER}).run("check", "--cuda=12")
    assert (result.exit_code, 'compiler = "nvcc"' in result.stderr) == (0, True)
    project.write({"cudnncompat.toml": '[cuda]\ncompiler = "nvcc"\n'})
    assert fixed(project, BY_COMPILER) == "project(p CUDA)\n"


@pytest.mark.parametrize(
    ("more", "others", "folded"),
    [
        ("", {}, {"a.cc", "a.h"}),
        ("remove_definitions(-DOTHER)\ninstall(FILES LICENSE DESTINATION ${d})",
         {"Makefile": "all:\n\tcmake --build b\n"}, {"a.cc", "a.h"}),
        ("if(X)\nremove_definitions(-DONE)\nendif()", {}, set()),
        ('set_directory_properties(PROPERTIES COMPILE_DEFINITIONS "")', {}, set()),
        ("target_compile_options(t PRIVATE -UONE)", {}, set()),
        ("", {"setup.py": 'Extension("x", ["a.cc"])'}, set()),
        ("", {"Makefile": "t: a.o\n"}, set()),
        ("", {"BUILD": 'cc_library(srcs = glob(["*.cc"]))'}, set()),
        ("", {"x.pyx": 'cdef extern from "a.h":\n    pass\n'}, {"a.cc"}),
        ("install(FILES a.h DESTINATION include)", {}, {"a.cc"}),
        ("install(DIRECTORY . DESTINATION include)", {}, {"a.cc"}),
    ],
)  # fmt: skip
def test_a_flag_is_folded_only_where_every_build_gets_it(project, more, others, folded):
    test = "#ifdef ONE\nint one();\n#endif\n"
    project.write({"a.cc": '#include "a.h"\n' + test, "a.h": test} | others)
    text = f"{FIND}if(NOT {OLD})\nadd_definitions(-DONE)\nendif()\nadd_library(t a.cc)\n{more}\n"
    project.write({"CMakeLists.txt": text}).run("fix", "--unsafe", "--cuda=12", "--select=dead")
    assert {n for n in ("a.cc", "a.h") if "ONE" not in (project.root / n).read_text()} == folded


def test_a_flag_that_another_build_may_lack_is_reported(project):
    text = f"{FIND}if(NOT {OLD})\nadd_definitions(-DONE)\nendif()\nadd_library(t a.cc)\n"
    project.write({"CMakeLists.txt": text, "a.cc": "#ifdef ONE\n#endif\n", "Makefile": "t: a.o\n"})
    result = project.run("fix", "--unsafe", "--cuda=12", "--select=dead")
    assert "[dead-helper]: CMake now always defines ONE" in result.output


def test_a_subdirectory_that_can_stand_alone_may_lack_its_parents_flag(project):
    start, test = "cmake_minimum_required(VERSION 3.20)\nproject(p)\n", "#if ONE\nint a;\n#endif\n"
    top = f"{start}{FIND}if(NOT {OLD})\nadd_definitions(-DONE)\nendif()\nadd_subdirectory(s)\n"
    inner = f"{start}add_library(t a.cc)\n"
    project.write({"CMakeLists.txt": top, "s/CMakeLists.txt": inner, "s/a.cc": test})
    project.run("fix", "--unsafe", "--cuda=12", "--select=dead")
    assert OLD not in (project.root / "CMakeLists.txt").read_text()
    assert (project.root / "s/a.cc").read_text() == test
