"""The fixes of api-architecture. CMake, make and Python say what each list holds afterwards."""

import ast
import re
import shutil
import subprocess
from textwrap import indent

import pytest

needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
FIND = "find_package(CUDAToolkit REQUIRED)\n"
ARCHS = "CMAKE_CUDA_ARCHITECTURES"
THRUST = {"a.cu": "#include <thrust/sort.h>\n"}
TORCH = {"a.cc": "#include <torch/extension.h>\n"}


def gencode(*numbers, joint=" "):
    return joint.join(f"-gencode arch=compute_{n},code=sm_{n}" for n in numbers)


def fixed(project, name, text, *options):
    """With a floor of sm_80, no GPU needs an old entry's code."""
    options = "--unsafe", "--select=api-architecture", "--sm=80", *options
    return project.fixed(text, *options, name=name)


def numbers(text):
    return " ".join(dict.fromkeys(re.findall(r"\d[\d.]+", text)))


def run_cmake(tmp_path, text, variable, **given):
    """Return a variable at the end of a script, in which finding a package does nothing."""
    stubs = "macro(find_package)\nendmacro()\nmacro(enable_language)\nendmacro()\n"
    (tmp_path / "run.cmake").write_text(f'{stubs}{text}\nmessage("${{{variable}}}")\n')
    command = ["cmake", *(f"-D{k}={v}" for k, v in given.items()), "-P", tmp_path / "run.cmake"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr.strip()


@needs_cmake
@pytest.mark.parametrize(
    ("text", "variable", "expected"),
    [
        (f'set({ARCHS} "52-real;80;70" CACHE STRING "")', ARCHS, "80"),
        (f"set({ARCHS}\n  61 # Pascal\n  80 # Ampere\n  70 # Volta\n)", ARCHS, "80"),
        (f'option(NEW "" ON)\nlist(APPEND {ARCHS} "60;61")\nif(NEW)\nlist(APPEND {ARCHS} 80)\n'
         "endif()", ARCHS, "80"),
        (f"list(APPEND {ARCHS} 61)\nlist(APPEND {ARCHS} 80)", ARCHS, "80"),
        (f'set(CMAKE_CUDA_FLAGS "-O3 {gencode(70, 80)} -g")', "CMAKE_CUDA_FLAGS",
         f"-O3 {gencode(80)} -g"),
        ('foreach(a 61 80)\nlist(APPEND CUDA_NVCC_FLAGS -arch=sm_${a})\nendforeach()',
         "CUDA_NVCC_FLAGS", "-arch=sm_80"),
        (f'set(a "6.1 8.0")\nstring(REPLACE "." "" a "${{a}}")\n'
         f'string(REPLACE " " ";" {ARCHS} ${{a}})', ARCHS, "80"),
    ],
)  # fmt: skip
def test_cmake_drops_what_no_toolkit_takes(project, tmp_path, text, variable, expected):
    after = fixed(project, "CMakeLists.txt", text, "--cuda=13")
    assert run_cmake(tmp_path, after, variable) == expected
    assert "Pascal" not in after


@needs_cmake
@pytest.mark.parametrize(
    ("text", "variable", "expected"),
    [
        (f"set({ARCHS} 35 70 80 120)  # all", ARCHS, ["70 80", "70 80 120", "80 120"]),
        (f"set({ARCHS} 80)\nif(NOT A)\n\tLIST(APPEND {ARCHS} 70)\n"
         f"\tLIST(APPEND {ARCHS} 90)\nendif()", ARCHS, ["80 70 90", "80 70 90", "80 90"]),
        (f'set(CUDA_NVCC_FLAGS\r\n  {gencode(60, 90, joint=chr(13) + chr(10))})', "CUDA_NVCC_FLAGS",
         ["60 90", "60 90", "90"]),
    ],
)  # fmt: skip
def test_cmake_keeps_for_each_toolkit_what_it_takes(project, tmp_path, text, variable, expected):
    after = fixed(project, "CMakeLists.txt", FIND + text, "--cuda=12")
    versions = ("12.6.85", "12.8.0", "13.0.88")
    got = [run_cmake(tmp_path, after, variable, CUDAToolkit_VERSION=v) for v in versions]
    assert list(map(numbers, got)) == expected
    assert not project.findings("--cuda=12", "--select=api")


@pytest.mark.parametrize(
    ("name", "text", "before", "after"),
    [
        ("CMakeLists.txt", f"set({ARCHS} @)", "61 70 80", "75 80"),
        ("CMakeLists.txt", f"set({ARCHS} @)", "61 70 75 86", "75 86"),
        ("CMakeLists.txt", f"set({ARCHS} @)", "61-real 80", "80"),
        ("CMakeLists.txt", f"set({ARCHS} @)", "52-virtual 70-real 90", "80-virtual 75-real 90"),
        ("CMakeLists.txt", f"set({ARCHS} 80)\nlist(APPEND {ARCHS} @)", "70", "75"),
        ("Makefile", "NVCC_FLAGS = @", gencode(61, 70, 80), gencode(75, 80)),
        ("Makefile", f"NVCC_FLAGS = {gencode(75)} -gencode arch=compute_@",
         "52,code=compute_52", "80,code=compute_80"),
        ("setup.py", 'os.environ["TORCH_CUDA_ARCH_LIST"] = "@"', "6.0;7.0+PTX;9.0", "7.5+PTX;9.0"),
    ],
)  # fmt: skip
def test_no_supported_gpu_loses_its_code(project, name, text, before, after):
    options = "--unsafe", "--select=api-architecture", "--cuda=13"
    assert project.fixed(text.replace("@", before), *options, name=name) == text.replace("@", after)


@needs_cmake
def test_each_toolkit_gets_code_for_its_oldest_gpu(project, tmp_path):
    text = f"{FIND}set({ARCHS} 35 70 80)"
    after = project.fixed(text, "--unsafe", "--select=api", "--cuda=12", name="CMakeLists.txt")
    got = [run_cmake(tmp_path, after, ARCHS, CUDAToolkit_VERSION=v) for v in ("12.6", "13.0")]
    assert got == ["50;70;80", "75;80"]


def test_a_standard_stays_if_the_newer_one_refuses_the_code(project):
    project.write({"a.cu": THRUST["a.cu"] + "void f() throw(int);\n"})
    text = "a.o: a.cu\n\tnvcc -std=c++14 -c $<"
    assert fixed(project, "Makefile", text, "--cuda=12") == text
    assert project.findings("--cuda=12", "--select=api-architecture")


@needs_cmake
def test_another_compiler_keeps_the_whole_list(project, tmp_path):
    after = fixed(
        project, "CMakeLists.txt", f"enable_language(CUDA)\nset({ARCHS} 70 80)", "--cuda=12"
    )
    compilers = [("NVIDIA", 12.9, "70;80"), ("NVIDIA", 13, "80"), ("Clang", 18, "70;80")]
    for name, version, expected in compilers:
        given = {"CMAKE_CUDA_COMPILER_ID": name, "CMAKE_CUDA_COMPILER_VERSION": version}
        assert run_cmake(tmp_path, after, ARCHS, **given) == expected


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    "text",
    [
        "ARCH = " + gencode(30, 80, 70, joint=" \\\n  "),
        "ARCH = " + gencode(30, 35, 80, joint=" \\\r\n  "),
        "ARCH += " + gencode(52, 80, 61, joint=" # old\nARCH += "),
        f'ARCH = -gencode=arch=compute_50,code=\\"sm_50,compute_50\\" {gencode(80)}',
        f"ARCH = {gencode(80)} -gencode arch=compute_52,code=[sm_52,compute_52]",
        f"SMS ?= 50 80 70\nARCH = $(foreach n,$(SMS),{gencode('$(n)')})",
    ],
)
def test_make_drops_what_no_toolkit_takes(project, text):
    fixed(project, "Makefile", f"{text}\nall:\n\tnvcc $(ARCH) a.cu\n", "--cuda=13", "--sm=>=80,<90")
    run = subprocess.run(["make", "-sn"], cwd=project.root, capture_output=True, text=True)
    assert run.stdout.split() == f"nvcc {gencode(80)} a.cu".split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x = ["-O3", "-gencode", "A70", "-gencode", "A80"]', ["-O3", "-gencode", "A80"]),
        ("x = [\n    '-gencode=A80',  # new\n    '-gencode=A70',  # old\n]", ["-gencode=A80"]),
        ('x = (\n    "-gencode=A70",\n    "-gencode=A80",\n)', ("-gencode=A80",)),
        ('x = []\nx.append("-gencode=A70")\nx.append("-gencode=A80")', ["-gencode=A80"]),
        ('x = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in [70, 80]]', ["-gencode=A80"]),
    ],
)
def test_python_drops_what_no_toolkit_takes(project, text, expected):
    def spelt(text):
        return re.sub(r"A(\d+)", r"arch=compute_\1,code=sm_\1", text)

    names = {}
    exec(fixed(project, "setup.py", spelt(text), "--cuda=13"), names)
    assert repr(names["x"]) == spelt(repr(expected))


@pytest.mark.parametrize(
    ("name", "text", "floor"),
    [
        ("CMakeLists.txt", f"set({ARCHS} 61 70)", 13),
        ("CMakeLists.txt", f"{FIND}set({ARCHS} 61 70)", 12),
        ("CMakeLists.txt", f"set({ARCHS} 70 80)\n{FIND}", 12),
        ("CMakeLists.txt", f"find_package(CUDAToolkit)\nset({ARCHS} 70 80)", 12),
        ("CMakeLists.txt", f"set({ARCHS} 70 80)\nlist(GET {ARCHS} 1 second)", 13),
        ("CMakeLists.txt", f"set({ARCHS} 70)\nif(NEW)\nset({ARCHS} 80)\nendif()", 13),
        ("CMakeLists.txt", f"if(A)\nlist(APPEND {ARCHS} 70)\nelse()\nlist(APPEND {ARCHS} 80)\n"
         "endif()", 13),
        ("CMakeLists.txt", f"set(CUDA_NVCC_FLAGS {gencode(80)})\n"
         f"list(APPEND CUDA_NVCC_FLAGS -O3 {gencode(70)})", 13),
        ("CMakeLists.txt", f"macro(m a b)\nset({ARCHS} ${{a}} ${{b}})\nendmacro()\nm(70 80)", 13),
        ("CMakeLists.txt", "foreach(a 70 80)\nadd_library(k${a} a.cu)\n"
         "set_property(TARGET k${a} PROPERTY CUDA_ARCHITECTURES ${a})\nendforeach()", 13),
        ("Makefile", f"NVCC_FLAGS = {gencode(70, 80)}", 12),
        ("Makefile", "NVCC_FLAGS = -gencode arch=compute_70,code=[sm_70,sm_75] " + gencode(80), 13),
        ("Makefile", "CUDA_ARCH = $(if $(OLD),70,80)", 13),
        ("Makefile", "A = 70 80\nCUDA_ARCH = $(A)\nBEST = $(word 2,$(A))", 13),
        ("setup.py", f'x = ("{gencode(70)}", "{gencode(80)}")', 13),
        ("setup.py", f'run("{gencode(70)}", "{gencode(80)}")', 13),
        ("setup.py", f'x = ["{gencode(70)}", "{gencode(80)}"]\nrun(x, x[1])', 13),
    ],
)  # fmt: skip
def test_without_proof_there_is_a_finding_and_no_fix(project, name, text, floor):
    found = project.write({name: text}).findings("--cuda", floor, "--select=api")
    assert found
    assert not any(finding["fix"] for finding in found)


def test_a_guard_is_laid_out_like_the_file(project):
    old = f"    list(APPEND {ARCHS} 61) # Pascal\n    list(APPEND {ARCHS} 70) # Volta\n"
    text = f"{FIND}set({ARCHS} 80)\nif (A)\n{old}endif()\n"
    new = f"    if (CUDAToolkit_VERSION VERSION_LESS 13.0)\n{indent(old, '    ')}    endif()\n"
    assert fixed(project, "CMakeLists.txt", text, "--cuda=12") == text.replace(old, new)


def test_a_silenced_architecture_stays(project):
    text = f"{FIND}set({ARCHS}\n  60 # cudnncompat: ignore\n  70\n  80)\n"
    assert fixed(project, "CMakeLists.txt", text, "--cuda=13") == text.replace("  70\n  80", "  80")


@pytest.mark.parametrize(
    ("name", "text", "sources", "options"),
    [
        ("CMakeLists.txt", "set(CMAKE_CXX_STANDARD YEAR)\nadd_library(t a.cu)", THRUST,
         ["--cuda=12"]),
        ("Makefile", "a.o: a.cu\n\tnvcc -DN=14 -std=c++YEAR -c $<", THRUST, ["--cuda=11"]),
        ("CMakeLists.txt", "add_compile_options(-std=gnu++YEAR)\nadd_library(t a.cc)", TORCH,
         ["--support", "torch=>=2.0,<2.9"]),
        ("setup.py", 'Extension("a", ["a.cc"], extra_compile_args=["/std:c++YEAR"])', TORCH,
         ["--support", "torch=2.0"]),
    ],
)  # fmt: skip
def test_a_standard_is_raised(project, name, text, sources, options):
    after = fixed(project.write(sources), name, text.replace("YEAR", "14"), *options)
    assert after == text.replace("YEAR", "17")


@needs_cmake
def test_a_standard_that_an_older_toolkit_lacks_is_guarded(project, tmp_path):
    text = f"{FIND}set(CMAKE_CUDA_STANDARD 14)\n"
    after = fixed(project.write(THRUST), "CMakeLists.txt", text, "--cuda=10.2")
    years = [
        run_cmake(tmp_path, after, "CMAKE_CUDA_STANDARD", CUDAToolkit_VERSION=v) for v in (10.2, 13)
    ]
    assert years == ["14", "17"]


@pytest.mark.parametrize(
    ("flags", "floor", "more", "expected"),
    [
        (["-O2", "-std=c++14"], "1.8", "", ["-O2"]),
        (["-std=c++17", "-O2"], "2.0", "", ["-O2"]),
        (["-std=c++17"], "1.13", "", ["-std=c++17"]),
        (["-std=c++14"], "2.0", "run(FLAGS)", ["-std=c++17"]),
        (["-std=c++14", "-std=c++20"], "2.0", "", ["-std=c++14", "-std=c++20"]),
    ],
)
def test_an_extension_leaves_the_standard_to_its_builder(project, flags, floor, more, expected):
    text = f'FLAGS = {flags}\nCppExtension("a", ["a.cc"], extra_compile_args=FLAGS)\n'
    text += f"BuildExtension\n{more}"
    after = fixed(project.write(TORCH), "setup.py", text, "--support", f"torch={floor}")
    assert ast.literal_eval(ast.parse(after).body[0].value) == expected


@pytest.mark.parametrize(
    "text",
    [
        "add_library(t a.cc)\ntarget_compile_features(t PRIVATE cxx_std_20)",
        "add_library(t other.cc)",
        "add_library(t maybe.cc)",
        "add_library(t a.cc)\nset_target_properties(t PROPERTIES CXX_STANDARD 20)",
    ],
)
def test_a_standard_that_the_headers_never_meet_is_fine(project, text):
    project.write({"maybe.cc": '#ifdef TENSORS\n#include "a.cc"\n#endif\n'})
    project.write(
        {"CMakeLists.txt": f"set(CMAKE_CXX_STANDARD 14)\n{text}", "other.cc": "", **TORCH}
    )
    assert not project.findings("--support", "torch=2.1", "--select=api-architecture")
