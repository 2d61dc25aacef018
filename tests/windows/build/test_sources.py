"""Which files Windows builds, and with which flags. Each file here includes <unistd.h>."""

import json

import pytest

from cudnncompat import Options
from cudnncompat.project.config import Configurations
from cudnncompat.project.discovery import list_project
from cudnncompat.project.paths import absolute
from cudnncompat.project.project import Project
from cudnncompat.windows.build.evidence import msvc_floor, never_built

POSIX = "#include <unistd.h>\n"
MAIN = "project(demo CXX)\nadd_library(demo a.cc)\n"
ITEM = """<Project>
<ClCompile Include="..\\a.cc" /><ClCompile Include="..\\b.cc">%s</ClCompile></Project>"""
SETUP = "import sys, os, platform\nsources = ['a.cc']\nif %s:\n    sources.append('b.cc')\n"
NO, DOUBT, YES = "not built", "in doubt", "built"


def cmake(text):
    return {"CMakeLists.txt": MAIN + text}


def added(test):
    return cmake(
        f"option(WITH_MPI x OFF)\noption(WITH_CUDA x OFF)\nif({test})\nadd_library(b b.cc)\nendif()"
    )


BUILDS = {
    "no build file": ({}, YES),
    "for Windows": (added("WIN32"), YES),
    "for Unix": (added("UNIX"), NO),
    "by the system's name": (added('CMAKE_SYSTEM_NAME STREQUAL "Linux"'), NO),
    "an option that is off": (added("WITH_MPI"), DOUBT),
    "a back end for another system": (added('BACKEND STREQUAL "METAL"'), DOUBT),
    "the CUDA option": (added("WITH_CUDA"), YES),
    "an option that another project's command turns on": (
        cmake("kit_option(PART x ON)\nif(DEMO_PART)\nadd_library(b b.cc)\nendif()"),
        YES,
    ),
    "not listed": (cmake(""), DOUBT),
    "only on request": (cmake("add_executable(b EXCLUDE_FROM_ALL b.cc)"), DOUBT),
    "removed from a glob": (
        cmake(
            "file(GLOB S *.cc)\nif(MSVC)\nlist(FILTER S EXCLUDE REGEX b.cc)\nendif()\n"
            "add_library(b ${S})"
        ),
        NO,
    ),
    "in a project": ({"vs/p.vcxproj": ITEM % ""}, YES),
    "excluded from a project": (
        {"vs/p.vcxproj": ITEM % "<ExcludedFromBuild>true</ExcludedFromBuild>"},
        NO,
    ),
    "setup.py on Windows": ({"setup.py": SETUP % "os.name == 'nt'"}, YES),
    "setup.py elsewhere": ({"setup.py": SETUP % "not sys.platform.startswith('win')"}, NO),
    "setup.py by a list": ({"setup.py": SETUP % "platform.system() in ('Linux', 'Darwin')"}, NO),
    "setup.py by a name": ({"setup.py": SETUP % "cuda and not IS_WINDOWS"}, NO),
    "the key": ({"cudnncompat.toml": '[msvc]\nnever-builds = ["b.*"]\n'}, NO),
}


def status(project, files, name="b.cc", text=POSIX):
    """By whether the file's finding is reported always, only as a change's, or never."""
    project.write({"a.cc": "", name: "", **files})
    for arguments in (("init", "-qb", "main"), ("add", "-A"), ("commit", "-qm", "state")):
        project.git(*arguments)
    project.write({name: text})
    select = ("--select", "windows")
    always = project.findings(*select)
    assert always == project.findings(*select, name)
    return YES if always else DOUBT if project.findings(*select, "--changed-since", "main") else NO


@pytest.mark.parametrize("name", BUILDS)
def test_a_source(project, name):
    files, expected = BUILDS[name]
    assert status(project, files) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [("io.posix.cc", NO), ("metal/b.cc", NO), ("posix_win32.cc", YES), ("demos/b.cc", DOUBT)],
)
def test_a_path(project, path, expected):
    assert status(project, {}, path) == expected


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        *(("defined(USE_CUDA)", YES), ("!defined(NO_FILES)", YES), ("defined(USE_NUMA)", DOUBT)),
        *(("HAVE_UNISTD_H", NO), ("!defined(DEMO_WINDOWS)", NO), ("_MSC_VER / 100 < 19", NO)),
    ],
)
def test_a_header_is_built_where_it_is_included(project, test, expected):
    assert status(project, {"a.cc": f'#if {test}\n#include "b.h"\n#endif\n'}, "b.h") == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("include(part/CMakeLists.txt)", YES),
        ("optional_directory(WITH_PART part)", YES),
        ("include_directories(part)", DOUBT),
    ],
)
def test_other_ways_into_a_folder(project, command, expected):
    inner = {"part/CMakeLists.txt": "add_library(b ${CMAKE_CURRENT_LIST_DIR}/b.cc)\n"}
    assert status(project, cmake(command) | inner, "part/b.cc") == expected


def test_a_folder_that_only_an_unused_one_adds(project):
    files = {
        "old/CMakeLists.txt": "add_subdirectory(src)\n",
        "old/src/CMakeLists.txt": "add_library(b b.cc)\n",
    }
    assert status(project, cmake("") | files, "old/src/b.cc") == DOUBT


@pytest.mark.parametrize("listed", ["add_library(b b.cc)", ""])
@pytest.mark.parametrize(("test", "expected"), [("TRUE", YES), ("UNIX", NO), ("WITH_MPI", DOUBT)])
def test_below_an_added_folder_whose_list_is_absent(project, test, expected, listed):
    files = cmake(f"option(WITH_MPI x OFF)\nif({test})\nadd_subdirectory(src)\nendif()")
    files |= {"src/lib/CMakeLists.txt": listed} if listed else {}
    assert status(project, files, "src/lib/b.cc") == expected


def test_flags_reach_past_an_absent_list(project):
    files = cmake("add_definitions(-D_USE_MATH_DEFINES)\nadd_subdirectory(src)")
    files |= {"src/lib/CMakeLists.txt": "add_library(b b.cc)"}
    assert status(project, files, "src/lib/b.cc", "double pi = M_PI;\n") == NO


@pytest.mark.parametrize(("folder", "expected"), [("include", YES), ("demos", DOUBT)])
def test_a_public_header_that_only_optional_tests_include(project, folder, expected):
    tests = cmake("option(TESTS x OFF)\nif(TESTS)\nadd_library(t t.cc)\nendif()")
    readers = {"t.cc": '#include "b.h"\n', f"{folder}/all.h": '#include "b.h"\n'}
    assert status(project, tests | readers, "detail/b.h") == expected


@pytest.mark.parametrize(("source", "expected"), [("src/absent.cc", YES), ("src/c.cc", DOUBT)])
def test_a_listed_header_that_nothing_here_includes(project, source, expected):
    files = cmake(f"add_library(b {source} src/b.h)") | {"src/c.cc": ""}
    assert status(project, files, "src/b.h") == expected


@pytest.mark.parametrize(("compiler", "expected"), [("cl.exe", DOUBT), ("g++", YES)])
def test_only_a_database_from_windows_says_what_is_left_out(project, compiler, expected):
    entry = {"directory": str(project.root), "file": "a.cc", "command": f"{compiler} a.cc"}
    assert status(project, {"compile_commands.json": json.dumps([entry])}) == expected


@pytest.mark.parametrize(("target", "expected"), [("b", NO), ("demo", YES)])
def test_a_definition_counts_only_for_its_target(project, target, expected):
    text = f"add_library(b b.cc)\ntarget_compile_definitions({target} PRIVATE _USE_MATH_DEFINES)"
    assert status(project, cmake(text), text="double pi = M_PI;\n") == expected


def test_evidence_for_init(project):
    job = "jobs:\n  a:\n    # runs-on: windows-2019\n    runs-on: windows-2022\n"
    files = {**added("UNIX"), "a.cc": "", "b.cc": "", "os/linux/c.cc": "", ".github/ci.yml": job}
    root = absolute(project.write(files).root)
    arguments = Project(root, list_project(root)), Configurations(Options(), root).fallback
    assert msvc_floor(*arguments).value == "2022"
    assert sorted(found.value for found in never_built(*arguments)) == ["/b.cc", "/os/linux/"]
