"""api-library, with CUDA 12 or newer."""

import pytest

NEW = {"a.cc": '#include <nvtx3/nvToolsExt.h>\nvoid f() { nvtxMarkA(""); }\n'}
LINK = "add_library(t a.cc)\ntarget_link_libraries(t PRIVATE {})\n"
TARGET = LINK.format("CUDA::nvToolsExt")
SEARCH = "find_library(MARKS NAMES nvToolsExt{})\n" + LINK.format("${{MARKS}}")


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.25...4.0)\n" + LINK,
         "CUDA::nvToolsExt", "CUDA::nvtx3"),
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\n" + LINK,
         "CUDA::nvToolsExt", "CUDA::toolkit ${CMAKE_DL_LIBS}"),
        ("CMakeLists.txt", 'option(MARKS "" OFF)\nif(MARKS)\n' + LINK + "endif()",
         "nvToolsExt", "${CMAKE_DL_LIBS}"),
        ("config.mk", "LDFLAGS += -lm {}\n", "-lnvToolsExt", "-ldl"),
        ("setup.py", 'Extension("a", ["a.cc"], libraries=["{}"])', "nvToolsExt", "dl"),
    ],
)  # fmt: skip
def test_the_link_is_replaced(project, name, text, old, new):
    options = "--unsafe", "--cuda=12", "--select=api-library"
    assert project.write(NEW).fixed(text.format(old), *options, name=name) == text.format(new)


def test_headers_and_library_move_in_one_run(project):
    project.write({"a.cc": NEW["a.cc"].replace("nvtx3/", ""), "Makefile": "LIBS = -lnvToolsExt\n"})
    project.run("fix", "--unsafe", "--cuda=12", "--select=api")
    assert (project.read("a.cc"), project.read("Makefile")) == (NEW["a.cc"], "LIBS = -ldl\n")


@pytest.mark.parametrize(
    ("text", "others", "fixes"),
    [
        (TARGET, {"b.cc": '#include "nvToolsExt.h"\n'}, [False]),
        (TARGET, {"b.cc": 'extern "C" int nvtxRangePushA(const char*);\n'}, [False]),
        (TARGET, {"b.f90": "subroutine push() bind(C, name='nvtxRangePushA')\n"}, [False]),
        (LINK.format("$<$<CONFIG:Debug>:m> $<1:CUDA::nvToolsExt>"), {}, [False]),
        (SEARCH.format(""), {}, [False]),
        (SEARCH.format(" nvtx3interop"), {}, []),
        (SEARCH.format("") + "if(NOT MARKS)\nendif()", {}, []),
        (f"if(TARGET CUDA::nvToolsExt)\n{TARGET}endif()", {}, []),
        (f"if(CUDA_VERSION VERSION_LESS 12.9)\n{TARGET}endif()", {}, []),
        ("add_library(CUDA::nvToolsExt INTERFACE IMPORTED)\n" + TARGET, {}, []),
        (TARGET, {"cmake/FindLibs.cmake": "add_library(CUDA::nvToolsExt UNKNOWN IMPORTED)\n"}, []),
    ],
)
def test_what_is_only_reported_or_fine(project, text, others, fixes):
    project.write({"CMakeLists.txt": text, **NEW, **others})
    assert [bool(f["fix"]) for f in project.findings("--cuda=12", "--select=api-library")] == fixes
