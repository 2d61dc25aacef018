"""What one platform compiles, and the flags of an ordinary build."""

import json

import pytest

from cudnncompat.build import database
from cudnncompat.build.configuration import Configuration, version_variables
from cudnncompat.build.model import build_of
from cudnncompat.build.platform import Built, Platform
from cudnncompat.build.system import Certainty
from cudnncompat.packs.loader import Packs
from cudnncompat.project.project import Project

SOURCES = {"a.cc": "", "b.cc": "", "k.cu": "", "sub/c.cc": ""}
START = 'project(demo CXX CUDA)\noption(ON_ "" ON)\noption(OFF_ "" OFF)\nadd_library(a a.cc k.cu)\n'
ADD = "add_library(b b.cc)"


def when(test, body=ADD):
    return f"if({test})\n{body}\nendif()\n"


def stop(test):
    return when(test, "message(FATAL_ERROR no)")


def flags(model, name, platform="linux", cuda="12.4"):
    settings = version_variables(Packs([]).get("cuda"), cuda)
    return Configuration(model, platform, "/out", settings).flags(f"{model.project.root}/{name}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", None),
        (when("ON_ AND MSVC"), Built.YES),
        (when("OFF_"), Built.IN_DOUBT),
        (when("UNDECLARED"), Built.IN_DOUBT),
        (when("WITH_CUDA"), Built.YES),
        (when("TURNED_OFF"), Built.IN_DOUBT),
        ('set(CACHED ON CACHE BOOL "")\n' + when("CACHED"), Built.IN_DOUBT),
        (when('KIND STREQUAL "metal"'), Built.IN_DOUBT),
        (when('KIND STREQUAL "plain"'), Built.YES),
        (when("UNIX"), Built.NO),
        (stop("NOT ON_") + when("NOT ON_"), Built.NO),
        (when("NOT ON_") + stop("NOT ON_"), Built.NO),
        (stop("X AND NOT ON_") + when("X", when("NOT ON_")), Built.NO),
        (stop("X AND NOT ON_") + when("NOT ON_"), Built.YES),
        (stop("NOT OFF_") + when("OFF_"), Built.YES),
        (stop("WIN32") + ADD, Built.YES),
        (stop("ON_") + stop("NOT ON_") + ADD, Built.YES),
        ("add_executable(b EXCLUDE_FROM_ALL b.cc)", Built.IN_DOUBT),
        ("add_custom_target(embed b.cc)", Built.IN_DOUBT),
        ("outside_command(b.cc)", Built.YES),
    ],
)
def test_what_windows_compiles(build, text, expected):
    model = build(SOURCES | {"CMakeLists.txt": f'{START}option(TURNED_OFF "" ON)\n{text}'})
    windows = Platform(
        model.cmake, "windows", [(name, "OFF") for name in ("TURNED_OFF", "CACHED", "WITH_CUDA")]
    )
    assert windows.compiles(model.project.root + "/b.cc") is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("add_subdirectory(sub)", Built.YES),
        ("add_subdirectory(sub EXCLUDE_FROM_ALL)", Built.IN_DOUBT),
        (when("UNIX", "add_subdirectory(sub)"), Built.NO),
        ("", Built.IN_DOUBT),
    ],
)
def test_which_folders_windows_enters(build, text, expected):
    model = build(SOURCES | {"CMakeLists.txt": START + text, "sub/CMakeLists.txt": ""})
    assert Platform(model.cmake, "windows").enters(model.project.root + "/sub/deep") is expected


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.5", True),
        ("CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13", False),
        ('CMAKE_CUDA_COMPILER_VERSION MATCHES "^([0-9]+)[.]([0-9]+)")\nendif()\n'
         "if(CMAKE_MATCH_1 EQUAL 12 AND CMAKE_MATCH_2 EQUAL 4", True),
        ("CMAKE_VERSION VERSION_LESS 3.12", False),
        ("CMAKE_VERSION VERSION_GREATER 3.12 AND POLICY CMP0001", True),
        ("USE_CUDA AND DEFINED WITH_GPU", True),
        ("NO_CUDA OR CUDA_FAST_MATH OR DEFINED OTHER", False),
        ("CUDNN_FOUND AND NOT HIP_FOUND AND NOT PNG_FOUND", True),
        ('UNSET STREQUAL ""', True),
        ("EXISTS ${PROJECT_SOURCE_DIR}/sub AND NOT EXISTS ${PROJECT_SOURCE_DIR}/su", True),
        ("b IN_LIST letters AND NOT c IN_LIST letters", None),
        ('"b" IN_LIST letters AND NOT "c" IN_LIST letters', True),
        ('letters STREQUAL "a"', False),
    ],
)  # fmt: skip
def test_a_default_build(build, test, holds):
    found = "".join(f"find_package({name})\n" for name in ("CUDNN", "HIP", "PNG"))
    text = f'{START}option(USE_CUDA "" OFF)\nset(letters a b)\n{found}'
    model = build(SOURCES | {"CMakeLists.txt": text + when(test, "add_definitions(-DM)")})
    assert ("M" in flags(model, "k.cu").macros) is bool(holds)


def test_the_options_that_a_source_needs_are_turned_on(build):
    inner = when('KIND STREQUAL "x"', f"{ADD}\nadd_definitions(-DOFF=${{OFF_}} -DKIND=${{KIND}})")
    text = START + when("OFF_", inner) + when("WIN32", "add_library(c sub/c.cc)")
    model = build(SOURCES | {"CMakeLists.txt": text})
    assert flags(model, "b.cc").macros == {"OFF": "1", "KIND": "x"}
    assert flags(model, "a.cc").macros == {}
    assert flags(model, "sub/c.cc") is None
    assert flags(model, "sub/c.cc", "windows").language == "CXX"


def test_the_parts_of_a_cuda_command(build):
    text = """\
set(CMAKE_CXX_STANDARD 17)
add_library(a k.cu)
set_target_properties(a PROPERTIES CUDA_ARCHITECTURES "80;90-real")
target_compile_options(a PRIVATE -DGONE -UGONE ${UNSET} -I${UNSET}/include)
target_link_libraries(a CUDA::cublas $<$<PLATFORM_ID:Windows>:ws2_32>)
target_precompile_headers(a PRIVATE pch.h)
"""
    model = build(SOURCES | {"CMakeLists.txt": text})
    found, header = flags(model, "k.cu"), model.project.root + "/pch.h"
    assert (found.language, found.standard, found.macros) == ("CUDA", 17, {})
    assert found.options[:2] == ["-arch=sm_80", "-arch=sm_90"]
    assert (found.libraries, found.unknown) == (["CUDA::cublas"], ["-I${UNSET}/include"])
    assert (found.forced_includes, model.forced_includes) == ([header], {header})
    assert found.certainty is Certainty.READ


def test_a_source_with_a_computed_name_gets_its_likely_flags(build):
    text = "add_library(c sub/${NAME}.cc)\ntarget_compile_definitions(c PRIVATE M)"
    found = flags(build(SOURCES | {"CMakeLists.txt": text}), "sub/c.cc")
    assert (found.macros, found.certainty) == ({"M": "1"}, Certainty.GUESSED)


def test_a_recorded_command_comes_first(build):
    entry = {"directory": "sub", "file": "../a.cc", "command": 'c++ -I inc "-DM=a b" -std=c++2a'}
    files = {"CMakeLists.txt": START, "compile_commands.json": json.dumps([entry])}
    bare = build(SOURCES | files).project
    model = build_of(Project(bare.root, bare.listing, (), database.find(bare.root, [])))
    found = flags(model, "a.cc")
    assert (found.macros, found.include_dirs) == ({"M": "a b"}, [bare.root + "/sub/inc"])
    assert (found.standard, found.certainty) == (20, Certainty.RECORDED)


def test_a_visual_studio_project(build):
    text = r"""<Project xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
<ProjectConfiguration Include="Debug" /><ProjectConfiguration Include="Release" />
<ItemDefinitionGroup><ClCompile>
  <PreprocessorDefinitions>M=2;%(PreprocessorDefinitions)</PreprocessorDefinitions>
  <AdditionalIncludeDirectories>$(ProjectDir)..\sub;$(Sdk)\i</AdditionalIncludeDirectories>
  <LanguageStandard>stdcpp20</LanguageStandard>
  <ConformanceMode>true</ConformanceMode><OpenMPSupport>false</OpenMPSupport>
</ClCompile></ItemDefinitionGroup>
<ClCompile Include="..\A.cc"><ExcludedFromBuild Condition="x">true</ExcludedFromBuild></ClCompile>
<ClCompile Include="..\b.cc"><ExcludedFromBuild>true</ExcludedFromBuild></ClCompile>
<!-- <CudaCompile Include="..\k.cu" /> --></Project>"""
    model = build(SOURCES | {"vs/p.vcxproj": text, "vs/broken.vcxproj": "<Project>"})
    found = flags(model, "a.cc", "windows")
    assert (found.macros, found.standard) == ({"M": "2"}, 20)
    assert found.include_dirs == [model.project.root + "/sub"]
    assert found.options[-1] == "/permissive-"
    assert [flags(model, "a.cc"), *(flags(model, n, "windows") for n in ("b.cc", "k.cu"))] == [
        None
    ] * 3


def test_a_module_that_pytorch_compiles_on_first_use(build):
    text = """\
from torch.utils.cpp_extension import load
import json
json.load(name="x", sources=["b.cc"], extra_cflags=["-DJSON"])
shared = dict(extra_cflags=["-DHOST"], extra_cuda_cflags=["-DDEVICE"])
load(name="x", sources=["a.cc", "k.cu"], **shared)
"""
    model = build(SOURCES | {"backend.py": text})
    assert [[*flags(model, name).macros] for name in SOURCES if flags(model, name)] == [
        ["HOST"], [], ["DEVICE"]
    ]  # fmt: skip
    assert flags(model, "k.cu").libraries == ["torch", "cuda"]


def test_a_short_function_is_followed_however_often_it_is_called(build):
    calls = "".join(f"define(M{number})\n" for number in range(20))
    text = f"{START}function(define name)\nadd_definitions(-D${{name}})\nendfunction()\n{calls}"
    assert len(flags(build(SOURCES | {"CMakeLists.txt": text}), "a.cc").macros) == 20
