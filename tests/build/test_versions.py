"""What the model makes of build files that test the toolkit's version."""

import pytest

FIND = "find_package(CUDAToolkit REQUIRED)\n"
OPTIONAL = "find_package(CUDAToolkit)\n"
FETCH = "FetchContent_Declare(cub GIT_REPOSITORY https://github.com/NVIDIA/cub)"
VERSION = '"${CUDAToolkit_VERSION}"'


def rules(project, files, *options):
    found = project.write(files).findings("--cuda", "12.4", *options)
    return [finding["rule"] for finding in found]


@pytest.mark.parametrize(
    ("text", "test", "is_decided"),
    [
        (FIND + f'string(REGEX MATCH "^[0-9]+" V {VERSION})', "V LESS 12", True),
        (FIND + f'string(REGEX MATCH "^[0-9]+" V {VERSION})', "V VERSION_LESS 12.2", False),
        (FIND + f'string(REGEX MATCH "^[0-9]" V {VERSION})', "V LESS 12", False),
        (FIND + f'string(REGEX REPLACE "([0-9]+[.][0-9]+).*" "\\\\1" V {VERSION})',
         "V VERSION_LESS 12.4", True),
        (FIND + f'string(REGEX REPLACE "([0-9]+[.][0-9]+)" "\\\\1" V {VERSION})',
         "V VERSION_LESS 12.4", False),
        (FIND + f'string(REPLACE "." ";" L {VERSION})\nlist(GET L 0 V)', "V LESS 12", True),
        (FIND + f'string(REPLACE "." ";" L {VERSION})\nlist(GET L 1 V)', "V LESS 12", False),
        (FIND + f'string(REGEX MATCH "([0-9]+)" x {VERSION})', "CMAKE_MATCH_1 LESS 12 OR "
         "CUDAToolkit_VERSION LESS 0", True),
        (FIND + f'string(REGEX MATCH "([0-9]+)" x {VERSION})\noutside()\nset(V ${{CMAKE_MATCH_1}})',
         "V LESS 12", False),
        (FIND + f'string(REGEX MATCH "([0-9]+)" x {VERSION})\nwhile(x MATCHES "(y)")\nendwhile()\n'
         "set(V ${CMAKE_MATCH_1})", "V LESS 12", False),
        (FIND + 'cmake_language(EVAL CODE "set(CUDAToolkit_VERSION 9)")',
         "CUDAToolkit_VERSION LESS 12", False),
        (f'if(A)\noption(G "" ON)\nendif()\nif(G)\n{FIND}endif()\noption(G "" ON)',
         "G AND CUDAToolkit_VERSION LESS 12", False),
        (f'option(G "" ON)\nif(G)\n{FIND}endif()\noption(G "" ON)',
         "G AND CUDAToolkit_VERSION LESS 12", True),
        (OPTIONAL, "CUDAToolkit_VERSION LESS 12", False),
        (OPTIONAL + "if(NOT CUDAToolkit_FOUND)\nmessage(FATAL_ERROR no)\nendif()",
         "CUDAToolkit_VERSION LESS 12", True),
        (OPTIONAL + "if(NOT CUDAToolkit_FOUND)\nmessage(SEND_ERROR no)\nendif()",
         "CUDAToolkit_VERSION LESS 12", False),
        (f'option(G "" ON)\nif(G)\n{FIND}endif()', "G AND CUDAToolkit_VERSION LESS 12", True),
        (f'if(G)\n{FIND}endif()\nset(G ON CACHE BOOL "")',
         "G AND CUDAToolkit_VERSION LESS 12", False),
    ],
)  # fmt: skip
def test_which_cmake_tests_are_decided(project, text, test, is_decided):
    files = {"CMakeLists.txt": f"{text}\nif({test})\n  old()\nendif()\n"}
    assert bool(rules(project, files, "--select=dead-build-check")) is is_decided


@pytest.mark.parametrize(
    ("text", "test", "reason"),
    [
        (OPTIONAL, "CUDAToolkit_VERSION LESS 12", "CUDAToolkit_VERSION may not hold the version"),
        (FIND, "A AND B OR C AND CUDAToolkit_VERSION LESS 12", "mixes AND and OR"),
        (FIND + "set(L A OR B)\n", "${L} AND CUDAToolkit_VERSION LESS 12", "may expand to AND"),
    ],
)
def test_verbose_says_why_a_test_is_undecided(project, text, test, reason):
    project.write({"CMakeLists.txt": f"{text}if({test})\n  old()\nendif()\n"})
    assert reason in project.run("check", "--cuda=12", "--select=dead", "--verbose").output


@pytest.mark.parametrize(
    ("test", "is_fetched"),
    [
        ("TRUE", True),
        ("FRESH", False),
        ("NOT FRESH", True),
        ("WIN32", True),
        ("NOT CUB_FOUND", True),
        ("CUDAToolkit_VERSION VERSION_LESS 12.4", False),
        ("CUDAToolkit_VERSION VERSION_LESS 12.6", True),
    ],
)
def test_a_download_counts_only_if_a_default_build_may_make_it(project, test, is_fetched):
    text = (
        f'{FIND}option(FRESH "" OFF)\nset(CMAKE_CUDA_STANDARD 14)\nif({test})\n{FETCH}\nendif()\n'
    )
    files = {"CMakeLists.txt": text, "a.cu": "#include <cub/cub.cuh>\n"}
    assert bool(rules(project, files, "--select=api-architecture")) is not is_fetched


@pytest.mark.parametrize(
    ("test", "is_reported"),
    [
        ("ifeq ($(shell test $(CUDA_VERSION) -lt 130 && echo yes),yes)", False),
        ("ifeq ($(shell test $(CUDA_VERSION) -gt 129 && echo yes),yes)", True),
        ("ifeq ($(shell expr $(NVCC_VERSION) \\< 13.0),1)", False),
        ("ifeq ($(shell expr $(NVCC_VERSION) \\< 13.0),0)", True),
        ("ifeq ($(shell [ $(CUDA_MAJOR) -le 12 ]; echo $$?),1)", True),
        ("ifeq ($(shell probe.sh),1)", False),
        ("ifneq ($(CUDA_MAJOR),12)", True),
        ("HALF = 0\nifeq ($(HALF),1)", True),
    ],
)
def test_make_obeys_version_tests(project, test, is_reported):
    text = f"{test}\nARCH = -arch sm_70\nendif\nall: a.cu\n\tnvcc $(ARCH) $<\n"
    assert bool(rules(project, {"Makefile": text}, "--select=api-architecture")) is is_reported


@pytest.mark.parametrize(
    ("test", "line", "expected"),
    [
        ("OPTION", "#define M() @V@", True),
        ("OPTION", "#if X\n#define M() @V@\n#endif", False),
        ("CUDAToolkit_VERSION LESS 12", "#define M() @V@", False),
        ("OPTION", "#define M() CUDA_VERSION", False),
        ("OPTION", "#define OTHER M", False),
    ],
)
def test_a_template_macro_that_only_options_set(build, test, line, expected):
    text = f"{FIND}set(V 0)\nif({test})\nset(V 1)\nendif()\nconfigure_file(c.h.in c.h)"
    assert build({"CMakeLists.txt": text, "c.h.in": line}).is_set_by_options("M") is expected


def test_verbose_names_each_place_where_the_model_gave_up(project):
    numbers = " ".join(f"n{number}" for number in range(70))
    files = {
        "CMakeLists.txt": f"{FIND}if(CUDAToolkit_VERSION LESS 13)\ninclude(loop.cmake)\nendif()",
        "loop.cmake": f"\nforeach(n {numbers})\nendforeach()",
        "broken.cmake": "if(",
    }
    output = project.write(files).run("check", "--cuda=12", "--select=dead", "--verbose").output
    assert output.count("not followed: loop.cmake:2: a loop is followed for only 64 turns") == 1
    assert "not followed: broken.cmake:1: a parenthesis or quote is never closed" in output
