"""A fix that rests on who reads a file is withheld when some mention of it is unexplained."""

import pytest

OLD = "#if CUDNN_MAJOR < 7\nint old;\n#endif\n"
OLD_RUNTIME = "#if CUDART_VERSION < 9000\nint old;\n#endif\n"
HEADER = {"src/sizes.h": OLD, "src/conv.cc": '#include <cudnn.h>\n#include "sizes.h"\n'}
TARGET = "project(demo)\nadd_library(demo src/conv.cc src/sizes.h src/scale.cu)\n"


def objection(project, files, name, *options):
    """What `--verbose` says against the fix of a file, or None if the fix is made."""
    result = project.write(files).run("fix", "--verbose", "--cudnn", "8", "--cuda", "12", *options)
    if "old" not in project.read(name):
        return None
    (line,) = (line for line in result.stderr.splitlines() if "may be undefined, since" in line)
    return line.partition("since ")[2]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({"README.md": "sizes.h", "lint.sh": "clang-format src/*.h"}, None),
        ({"CMakeLists.txt": TARGET}, None),
        ({"a.cc": '#define BODY "other.h"\n#include BODY\n'}, None),
        ({"a.mm": '#import "sizes.h"\n'}, "a.mm:1 names 'sizes.h'"),
        ({"a.go": '/*\n#include "sizes.h"\n*/\n'}, "a.go:2 names 'sizes.h'"),
        ({"b.go": '// #include "sizes.h"\nimport "C"\n'}, "b.go:1 names 'sizes.h'"),
        ({"a.i": '%include "sizes.h"\n'}, "a.i:1 names 'sizes.h'"),
        ({"Makefile": "FLAGS = -includesrc/sizes.h\n"}, "Makefile:1 names 'src/sizes.h'"),
        ({"b.bat": "cl /FIsizes.h a.cc\n"}, "b.bat:1 names 'sizes.h'"),
        ({"a.cc": "#include TEXT(NAME)\n"}, "a.cc:1 includes 'TEXT'"),
        ({"a.cc": "#include <copied/sizes.h>\n"}, "a.cc includes 'copied/sizes.h'"),
        (
            {"CMakeLists.txt": TARGET + 'set(CMAKE_CXX_FLAGS "-include src/sizes.h")\n'},
            "CMakeLists.txt:2 names 'src/sizes.h'",
        ),
        (
            {"CMakeLists.txt": TARGET + "target_precompile_headers(demo PRIVATE src/sizes.h)\n"},
            "CMakeLists.txt:2 names 'src/sizes.h'",
        ),
        (
            {"CMakeLists.txt": TARGET + "install(DIRECTORY src/ TYPE INCLUDE)\n"},
            "src/sizes.h has users elsewhere: it is installed",
        ),
    ],
)
def test_other_includers_of_a_header(project, files, expected):
    assert objection(project, HEADER | files, "src/sizes.h") == expected


@pytest.mark.parametrize(
    ("template", "test", "is_fixed"),
    [
        ("#cmakedefine01 WIDE", "WIDE && CUDNN_MAJOR < 7", True),
        ("#define WIDE @A@ || B", "WIDE && CUDNN_MAJOR < 7", False),
        ("#cmakedefine01 IS_OLD", "IS_OLD", False),
        ("#define OTHER 0", "defined(CUDNN_MAJOR) && CUDNN_MAJOR < 7", True),
        ("#define CUDNN_MAJOR 0", "defined(CUDNN_MAJOR) && CUDNN_MAJOR < 7", False),
    ],
)
def test_a_template_may_define_a_macro(project, template, test, is_fixed):
    top = "" if "defined" in test else "#include <cudnn.h>\n#define IS_OLD (CUDNN_MAJOR < 7)\n"
    text = f'{top}#include "config.h"\n#if {test}\nint old;\n#endif\n'
    project.write({"config.h.in": template + "\n"})
    assert ("old" not in project.fixed(text, "--cudnn", "8")) == is_fixed


def test_trigraphs_may_hide_a_branch(project):
    text = "#include <cudnn.h>\n" + OLD.replace("#endif", "??=else\nint kept;\n#endif")
    assert project.fixed(text, "--cudnn", "8") == text


def test_a_header_that_defines_a_helper_itself_needs_no_includer(project):
    define = "#include <cudnn.h>\n#define IS_NEW (CUDNN_MAJOR >= 7)\n"
    files = {
        "new.h": define,
        "sizes.h": define + "#if !IS_NEW\nint old;\n#endif\n",
        "conv.cc": '#include "new.h"\n#include "sizes.h"\n',
        "a.i": "sizes.h",
    }
    assert objection(project, files, "sizes.h") is None


def test_an_excluded_file_counts(project):
    files = HEADER | {"old/a.pyx": 'cdef extern from "sizes.h": pass\n'}
    assert objection(project, files, "src/sizes.h", "--exclude", "old")


def test_required_overrides_publication(project):
    files = HEADER | {"CMakeLists.txt": TARGET + "install(DIRECTORY src/ TYPE INCLUDE)\n"}
    assert not objection(project, files, "src/sizes.h", "--require", "cudnn")


@pytest.mark.parametrize(("other", "expected"), [("", None), ("sizes.h", "a.i:1 names 'sizes.h'")])
def test_a_helper_that_the_includers_define(project, other, expected):
    files = {
        "new.h": "#include <cudnn.h>\n#define IS_NEW (CUDNN_MAJOR >= 7)\n",
        "sizes.h": "#if !IS_NEW\nint old;\n#endif\n",
        "conv.cc": '#include "new.h"\n#include "sizes.h"\n',
        "a.i": other,
    }
    assert objection(project, files, "sizes.h") == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"CMakeLists.txt": TARGET, "Makefile": "all: scale.o\n", "lint.py": "'*.cu'"}, None),
        ({"far/a.jl": 'read("scale.cu")\n'}, "far/a.jl:1 names 'scale.cu'"),
        ({"a.py": 'nvrtc.compile(f"{name}.cu")\n'}, "a.py:1 has the pattern '*.cu'"),
        ({"build.py": 'nvrtc.compile("scale.cu")\n'}, "build.py:1 names 'scale.cu'"),
        (
            {"CMakeLists.txt": "project(demo)\nembed_text(src/scale.cu)\n"},
            "CMakeLists.txt:2 names 'src/scale.cu'",
        ),
    ],
)
def test_other_compilers_of_a_source(project, files, expected):
    assert objection(project, {"src/scale.cu": OLD_RUNTIME} | files, "src/scale.cu") == expected
