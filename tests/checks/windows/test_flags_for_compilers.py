"""windows-preprocessor and windows-wrong-flag. No MSVC runs here."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest

FLAG = "/Zc:preprocessor"
SOURCES = {"a.cu": "#include <cub/cub.cuh>\n", "b.cc": ""}
TARGET = "project(demo CXX CUDA)\nadd_library(t a.cu b.cc)\n"
OPTIONS = "--msvc=2022", "--select=windows-preprocessor"


@pytest.mark.parametrize(
    ("files", "versions", "count"),
    [
        ({"c.cu": "#include <cuda/std/array>\n"}, "12", 1),
        ({}, ">=12,<13.2", 0),
        ({"a.cu": "#ifndef _WIN32\n#include <cub/cub.cuh>\n#endif\n"}, "12", 0),
        ({"CMakeLists.txt": f"set(CMAKE_CUDA_FLAGS -Xcompiler={FLAG})\n{TARGET}"}, "12", 0),
        ({"CMakeLists.txt": f"set(CMAKE_CXX_FLAGS {FLAG})\n{TARGET}"}, "12", 1),
        ({"CMakeLists.txt": f"{TARGET}find_package(CCCL)"}, "12", 0),
        ({"CMakeLists.txt": f"if(UNIX)\n{TARGET}endif()"}, "12", 0),
        ({"CMakePresets.json": f'{{"CMAKE_CUDA_FLAGS": "-Xcompiler {FLAG}"}}'}, "12", 0),
        ({"b.cc": "#define CCCL_IGNORE_MSVC_TRADITIONAL_PREPROCESSOR_WARNING\n"}, "12", 0),
        ({"build.bat": "cmake -DUSE_CUDA=OFF .\n"}, "12", 0),
        ({"README.md": f"Pass {FLAG} yourself.\n"}, "12", 1),
    ],
)
def test_a_project_gets_one_finding_at_most(project, files, versions, count):
    project.write({**SOURCES, "CMakeLists.txt": TARGET, **files})
    assert len(project.findings("--cuda", versions, *OPTIONS)) == count


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("g++")), reason="needs cmake")
@pytest.mark.parametrize("is_msvc", [True, False])
def test_cmake_passes_the_flag_to_msvc_alone(project, tmp_path, is_msvc):
    text = "cmake_minimum_required(VERSION 3.18)\r\nproject(demo CXX) # it\r\nadd_library(t b.cc)"
    project.write({"CMakeLists.txt": text, "b.cc": "#include <thrust/sort.h>\n"})
    project.run("fix", "--unsafe", "--cuda=13", *OPTIONS)
    given = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=1", "-DCMAKE_CXX_COMPILER_WORKS=1"]
    command = ["cmake", "-B", tmp_path / "out", *given, *["-DMSVC=1"] * is_msvc]
    subprocess.run(command, check=True, capture_output=True)
    (entry,) = json.loads((tmp_path / "out/compile_commands.json").read_text())
    assert (FLAG in entry["command"]) is is_msvc
    assert not project.findings("--cuda=13", *OPTIONS)


def test_a_silenced_include_brings_no_edit(project):
    silenced = {"a.cu": "#include <cub/cub.cuh>  // cudnncompat: ignore\n"}
    for sources, is_edited in ((SOURCES | silenced, False), (SOURCES, True)):
        project.write({**sources, "CMakeLists.txt": TARGET})
        project.run("fix", "--unsafe", "--cuda=13", *OPTIONS)
        assert (f"CUDA>:-Xcompiler={FLAG}>" in project.read("CMakeLists.txt")) is is_edited


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ('import os\nx = CUDAExtension("t", ["a.cu"])', []),
        ('import sys\nx = CUDAExtension(\n    name="t",\n    sources=["a.cu"],\n)', []),
        ('import json\nx = CUDAExtension("t", ["a.cu"], extra_compile_args={"nvcc": ["-G"]})',
         ["-G"]),
        ('import os\nargs = {"cxx": []}\nargs["nvcc"] = ["-G"]\n'
         'x = CUDAExtension("t", ["a.cu"], extra_compile_args=args)', ["-G"]),
    ],
)  # fmt: skip
def test_a_script_passes_the_flag_on_windows_alone(project, text, own):
    project.write({**SOURCES, "setup.py": f"# setuptools\n{text}\n"})
    project.run("fix", "--unsafe", "--cuda=13", *OPTIONS)
    for name, platform, added in (("nt", "win32", ["-Xcompiler", FLAG]), ("posix", "linux", [])):
        system = SimpleNamespace(name=name, platform=platform)
        names = {
            "__builtins__": {"__import__": lambda *_, module=system: module},
            "CUDAExtension": lambda *_, **given: given["extra_compile_args"]["nvcc"],
        }
        exec(project.read("setup.py"), names)
        assert names["x"] == own + added
    assert not project.findings("--cuda=13", *OPTIONS)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("add_compile_options(-Wall -Wextra -W3 -WX -fPIC)", ["-Wextra"]),
        ("if(NOT MSVC)\nadd_compile_options(-Wextra)\nendif()", []),
        ("check_cxx_compiler_flag(-Wextra HAS)\nif(HAS)\nadd_compile_options(-Wextra)\nendif()",
         []),
        ('option(STRICT "" OFF)\nif(STRICT)\nadd_compile_options(-Werror)\nendif()', []),
        ("add_compile_options($<$<CXX_COMPILER_ID:GNU,Clang>:-Wshadow>)", []),
        ('set(CMAKE_CUDA_FLAGS "-Wreorder -Xcompiler -Wall,-Wshadow -Xcompiler=-Wundef")',
         ["-Wshadow", "-Wundef"]),
        ("if(MSVC)\nadd_definitions(/DX /bigobj)\nendif()", ["/bigobj"]),
        ('set(CMAKE_CXX_FLAGS /EHsc)\nset(CMAKE_CUDA_FLAGS "-Xcompiler /EHsc -I /W4/x")', []),
        ('add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=/W3 /MP>")', []),
        ('set(HOST "/W3 /MP")\nadd_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler ${HOST}>)',
         []),
        ("if(NOT TARGET u)\nadd_library(u a.cu)\ntarget_compile_options(u PUBLIC /WX)\nendif()",
         []),
        ("add_compile_options(/MP $<$<COMPILE_LANGUAGE:CUDA>:-forward-slash-prefix-opts>)", []),
    ],
)  # fmt: skip
def test_an_option_for_another_compiler(project, text, flags):
    project.write({**SOURCES, "CMakeLists.txt": f"{text}\n{TARGET}"})
    found = project.findings("--msvc=2022", "--select=windows-wrong-flag")
    assert [finding["symbol"] for finding in found] == flags


@pytest.mark.parametrize(
    ("arguments", "flags"),
    [
        ('{"cxx": ["/O2", "-Wno-cpp"], "nvcc": ["/wd4244"]}', ["-Wno-cpp", "/wd4244"]),
        ('["/O2"] if os.name == "nt" else ["-Wno-cpp"]', ["/O2"]),
        ('{"cxx": [] if is_odd() else ["-Wno-cpp"]}', []),
    ],
)
def test_an_extension_with_an_option_for_another_compiler(project, arguments, flags):
    text = f'CUDAExtension("t", ["a.cu", "b.cc"], extra_compile_args={arguments})'
    found = project.write({**SOURCES, "setup.py": text}).findings("--select=windows-wrong-flag")
    assert [finding["symbol"] for finding in found] == flags
