"""`init` states only what is certain, and recommends only what the tree proves."""

import os
import subprocess
import sys
import tomllib

import pytest

from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.solver.space import WorkLimit


def written(project, files, *arguments, yes=True):
    result = project.write(files).run("init", *["--yes"] * yes, *arguments)
    assert result.exit_code == 0, result.output
    assert project.run("check").exit_code in (0, 1)
    return tomllib.loads(project.read("cudnncompat.toml"))


def guard(condition):
    return f'#if {condition}\n#error "too old"\n#endif\n'


def fatal(condition):
    return f'if({condition})\n  message(FATAL_ERROR "too old")\nendif()\n'


@pytest.mark.parametrize(
    ("name", "text", "library", "floor", "line"),
    [
        ("a.cc", guard("CUDNN_MAJOR < 8"), "cudnn", "8", 2),
        ("a.cc", guard("USE_CUDNN && CUDNN_VERSION < 7605"), "cudnn", "7.6.5", 2),
        ("a.cc", guard("CUDNN_VERSION <= 8200"), "cudnn", "8.2.1", 2),
        ("a.cc", guard("CUDNN_MAJOR < 7 || CUDA_VERSION < 10020"), "cuda", "10.2", 2),
        ("a.cc", "#if CUDNN_MAJOR >= 9\n#else\n#error old\n#endif\n", "cudnn", "9", 3),
        ("a.cc", "#define OK(v) (CUDNN_MAJOR >= v)\n" + guard("!OK(7)"), "cudnn", "7", 3),
        ("a.cu", guard("defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 530"), "sm", "5.3", 2),
        ("a.cc", guard("defined(_MSC_VER) && _MSC_VER < 1920"), "msvc", "2019", 2),
        ("a.cc", 'static_assert(CUDNN_VERSION >= 8100, "old, sorry");\n', "cudnn", "8.1", 1),
        ("a.cc", "#define NEED(v) static_assert(CUDNN_VERSION >= v)\nNEED(7000);\nNEED(5000);\n",
         "cudnn", "7", 2),
        ("a.cc", '#if CUDNN_MAJOR < 8\nstatic_assert(false, "old");\n#endif\n', "cudnn", "8", 2),
        ("CMakeLists.txt", "FIND_PACKAGE(\n  CUDAToolkit 11.8 REQUIRED)\n", "cuda", "11.8", 1),
        ("CMakeLists.txt", "if(USE_CUDA)\n" + fatal("CUDNN_VERSION VERSION_LESS 8.2") + "endif()\n",
         "cudnn", "8.2", 2),
        ("x.cmake", fatal('NOT "${CUDA_VERSION}" VERSION_GREATER_EQUAL "12"'), "cuda", "12", 1),
        ("x.cmake", fatal("CUDNN_VERSION LESS 7600"), "cudnn", "7.6", 1),
        ("x.cmake", 'string(COMPARE LESS "${CUDNN_VERSION_MAJOR}" 3 old)\n' + fatal("old"),
         "cudnn", "3", 2),
    ],
)  # fmt: skip
def test_an_enforced_floor_is_stated_with_its_source(project, name, text, library, floor, line):
    assert written(project, {name: text}, yes=False)[library]["versions"] == floor
    assert f" at {name}:{line}\n" in project.read("cudnncompat.toml")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cc", "#if CUDNN_MAJOR >= 8\nint a;\n#endif\n"),
        ("a.cc", guard("WITH_ATTENTION && CUDNN_MAJOR < 9")),
        ("a.cc", guard("CUDNN_MAJOR < 8 && CUDA_VERSION >= 11000")),
        ("a.cc", guard("USE_CUDNN && CUDA_VERSION < 11000")),
        ("CMakeLists.txt", fatal("USE_CUDNN AND CUDA_VERSION VERSION_LESS 12")),
        ("a.cc", guard("CUDNN_MAJOR == 8")),
        ("a.cc", guard("CUDNN_MAJOR > 8")),
        ("a.cc", guard("!defined(CUDNN_MAJOR)")),
        ("a.cc", "/*\n" + guard("CUDNN_MAJOR < 8") + "*/\n"),
        ("a.cc", "#if 0\n" + guard("CUDNN_MAJOR < 8") + "#endif\n"),
        ("a.cc", "template <int N> void f() { static_assert(N < 2 || CUDNN_MAJOR >= 9); }\n"),
        ("a.cc", "#define NEED(v) static_assert(CUDNN_VERSION >= v)\n"),
        ("examples/a.cc", guard("CUDNN_MAJOR < 9")),
        ("third_party/a.cc", guard("CUDNN_MAJOR < 9")),
        ("CMakeLists.txt", "# find_package(CUDA 11)\n#[[\nfind_package(CUDA 12)\n]]\n"),
        ("CMakeLists.txt", "if(WITH_FLASH)\nfind_package(CUDA 12)\nendif()\n"),
        ("CMakeLists.txt", fatal("WITH_FLASH AND CUDA_VERSION VERSION_LESS 12")),
        ("CMakeLists.txt", 'if(CUDA_VERSION VERSION_LESS 12)\nmessage(WARNING "old")\nendif()\n'),
    ],
)
def test_no_floor_is_guessed(project, name, text):
    config = written(project, {name: text})
    assert not any("versions" in table for table in config.values() if isinstance(table, dict))
    assert "# versions = " in project.read("cudnncompat.toml")


def test_flags_and_vendored_folders(project):
    files = {
        "dnn.h": "#pragma once\n#ifdef HAVE_DNN\n#include <cudnn.h>\n#endif\n",
        "op.cc": "#if MY_USE_CUDNN == 1 && CUDNN_MAJOR > 6\n#endif\n#if ON_USE_CUDNN\n#endif\n",
        "on.h": "#ifndef ON_USE_CUDNN\n#define ON_USE_CUDNN 1\n#endif\n",
        "3rdparty/x/a.h": "",
        "lib [1]/external/b.cc": "#if CUDNN_MAJOR == 4\n#endif\n",
    }
    config = written(project, files)
    assert config["cudnn"] == {"present-if": ["defined(HAVE_DNN)"]}
    assert '#   "MY_USE_CUDNN",' in project.read("cudnncompat.toml")
    assert config["exclude"] == ["3rdparty/", "lib \\[1]/external/"]
    assert project.findings("--cudnn", "8", "lib [1]") == []


def test_options_are_written_down(project):
    config = written(project, {"a.cc": guard("CUDNN_MAJOR < 7")}, "--cudnn=N-1", "--require=cudnn")
    assert config["cudnn"] == {"versions": "N-1", "required": True}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cudnncompat.toml", "not even TOML"),
        (".cudnncompat.toml", ""),
        ("pyproject.toml", "[tool.cudnncompat]\n"),
    ],
)
def test_it_never_overwrites(project, name, text):
    result = project.write({name: text}).run("init")
    assert (result.exit_code, "already" in result.stderr) == (2, True)
    assert [(each.name, each.read_text()) for each in project.root.iterdir()] == [(name, text)]


def test_another_librarys_flag_is_no_evidence(project):
    project.write({"a.cc": "#ifdef USE_CUDA\n#include <cudnn.h>\n#endif\n"}).run("init")
    assert "[cudnn]" in project.read("cudnncompat.toml")
    assert "present-if" not in project.read("cudnncompat.toml")


POOL = "#include <cuda_runtime.h>\n#if CUDART_VERSION >= 11020\n#endif\n"
SPLIT = (
    "project(p CXX)\nif(AMD)\nenable_language(HIP)\nadd_subdirectory(amd)\nendif()\n"
    "if(NV)\nenable_language(CUDA)\nadd_subdirectory(nv)\nendif()\n"
)
TWO_BACK_ENDS = {"CMakeLists.txt": SPLIT, "nv/CMakeLists.txt": "add_library(nv a.cu)\n"}


BY_HAND = TWO_BACK_ENDS | {
    "amd/CMakeLists.txt": "add_library(amd b.hip)",
    "cuda2hip.sh": 'FILE=$1\nhipify-perl "$FILE" > "$FILE.hip"\n',
}


@pytest.mark.parametrize(
    ("files", "hip"),
    [
        ({"CMakeLists.txt": "project(p CUDA)\n# enable_language(HIP)\n"}, False),
        ({"Makefile": "", "third_party/x/Makefile": "CC = hipcc\n"}, False),
        ({"Makefile": "", "hip/b.cc": "#include <hip/hip_runtime.h>\n"}, ["/hip/b.cc"]),
        ({"Makefile": "", "b.h": "#include <hip/hip_runtime.h>\n"}, True),
        ({"b.h": "#ifdef __HIPCC__\n#endif\n"}, True),
        ({}, None),
        ({"Makefile": "", ".ci/job.yml": "run: hipify-perl -inplace nv/a.cu\n"}, None),
        ({"Makefile": "%.o: %.cu\n\t$(HIPCC) -c $<\n"}, True),
        ({"setup.py": "from torch.utils.cpp_extension import CUDAExtension, ROCM_HOME\n"}, True),
        ({"setup.py": "from torch.utils.cpp_extension import CUDAExtension\n"}, False),
        ({"BUILD": "rocm_library(name = 'a')\n"}, True),
        (TWO_BACK_ENDS | {"amd/CMakeLists.txt": "add_library(amd b.hip)"}, ["*.*", "!/nv/**"]),
        (TWO_BACK_ENDS | {"amd/CMakeLists.txt": "add_library(amd ../nv/a.cu)"}, True),
        (
            TWO_BACK_ENDS
            | {"amd/CMakeLists.txt": "file(GLOB s ${X}/nv/*.cu)\nadd_library(b ${s})"},
            True,
        ),
        (TWO_BACK_ENDS | {"amd/CMakeLists.txt": "execute_process(COMMAND hipify.sh)"}, True),
        (TWO_BACK_ENDS | {"amd/CMakeLists.txt": "hipify(CUDA_SOURCE_DIR ..)"}, True),
        (BY_HAND, ["*.*", "!/nv/**"]),
        (BY_HAND | {".ci/job.yml": "run: cuda2hip.sh nv/a.cu\n"}, True),
        (BY_HAND | {"cuda2hip.sh": "TOP=$1\nfor f in $TOP/*; do hipify-perl $f; done\n"}, True),
    ],
)
def test_hip_is_ruled_out_only_on_evidence(project, files, hip):
    assert written(project, files | {"nv/a.cu": POOL}, "--cuda=12")["cuda"].get("hip") == hip


@pytest.mark.parametrize(
    ("files", "compiler"),
    [
        ({}, "nvcc"),
        ({"clang.cmake": 'if(CMAKE_CUDA_COMPILER_ID STREQUAL "Clang")\nendif()\n'}, None),
        ({"a.h": "#if defined(__clang__) && defined(__CUDA__)\n#endif\n"}, None),
    ],
)
def test_nvcc_is_stated_unless_a_file_knows_another_compiler(project, files, compiler):
    config = written(project, files | {"CMakeLists.txt": "project(p CUDA)\n"})
    assert config["cuda"].get("compiler") == compiler


CUDA = "project(p CUDA)\n"
PASSES = "add_definitions(-DMY_GPU_ARCH=${A})\n"
LIBRARY = "add_library(t a.cu)\n"
TEMPLATE = {"c.h.in": "#define MY_GPU_ARCH @A@\n"}
CONFIGURED = TEMPLATE | {"CMakeLists.txt": CUDA + "configure_file(c.h.in c.h)\n"}


@pytest.mark.parametrize(
    ("files", "is_stated"),
    [
        (CONFIGURED, True),
        (TEMPLATE, False),
        (TEMPLATE | {"CMakeLists.txt": "project(p CXX)\nconfigure_file(c.h.in c.h)\n"}, False),
        (TEMPLATE | {"CMakeLists.txt": CUDA + "set(A 0)\nconfigure_file(c.h.in c.h)\n"}, False),
        ({"CMakeLists.txt": CUDA + PASSES + LIBRARY}, True),
        ({"CMakeLists.txt": f"{CUDA}if(X)\n{PASSES}endif()\n{LIBRARY}"}, False),
        ({"CMakeLists.txt": f"{CUDA}if(X)\nset(A 0)\nendif()\n{PASSES}{LIBRARY}"}, False),
        (CONFIGURED | {"b.h": "#ifdef MY_GPU_ARCH\n#endif\n"}, False),
        (CONFIGURED | {"b.h": "#if MY_GPU_ARCH > 70\n#endif\n"}, False),
    ],
)
def test_a_macro_that_the_build_always_passes(project, files, is_stated):
    config = written(project, files | {"a.cu": "#if MY_GPU_ARCH < 600\n#endif\n"}, "--sm=60")
    assert config["sm"].get("macros") == ({"MY_GPU_ARCH": "__CUDA_ARCH__"} if is_stated else None)


def test_a_fixed_version_in_the_hip_build_is_assumed(project):
    makefile = "FLAGS = -D__HIP_PLATFORM_AMD__=1 \\\n  -DCUDA_VERSION=11000\n"
    config = written(project, {"hip.mk": makefile}, "--cuda=12")
    assert config["assume"] == ["!defined(__HIP_PLATFORM_AMD__) || CUDA_VERSION == 11000"]


@pytest.mark.parametrize(("switch", "is_assumed"), [("GPU", True), ("OTHER", False)])
def test_a_flag_that_every_cuda_source_gets_is_assumed(project, switch, is_assumed):
    text = "if(GPU)\nenable_language(CUDA)\nendif()\n"
    text += f"if({switch})\nadd_definitions(-DHAS_GPU)\nendif()\n"
    files = {"CMakeLists.txt": text, "a.h": "#ifdef HAS_GPU\n#include <cuda.h>\n#endif\n"}
    assumed = written(project, files, "--cuda=12").get("assume", [])
    assert assumed == ["!defined(__CUDACC__) || defined(HAS_GPU)"] * is_assumed


@pytest.mark.parametrize(
    ("head", "program", "is_stated"),
    [
        (CUDA, "${CMAKE_CUDA_COMPILER}", True),
        (CUDA, "nvidia-smi", False),
        (CUDA + "set(NVCC_VERSION 0)\n", "nvcc", False),
        ("project(p CXX)\n", "nvcc", False),
    ],
)
def test_a_variable_that_cmake_works_out(project, head, program, is_stated):
    text = f"{head}execute_process(COMMAND {program} OUTPUT_VARIABLE banner)\n"
    text += 'string(REGEX MATCH "[0-9.]+" NVCC_VERSION "${banner}")\n'
    text += "if(NVCC_VERSION VERSION_LESS 11.2)\nendif()\n"
    config = written(project, {"CMakeLists.txt": text}, "--cuda=12")
    assert config["cuda"].get("variables", []) == ["NVCC_VERSION"] * is_stated
    assert [finding["rule"] for finding in project.findings()] == ["dead-build-check"] * is_stated


@pytest.mark.parametrize(
    ("name", "text", "floor"),
    [
        ("CMakeLists.txt", "set(LEAST 11.2)\nfind_package(CUDA ${LEAST})\n", "11.2"),
        ("CMakeLists.txt", "function(need lang v)\n"
         + fatal("CMAKE_${lang}_COMPILER_VERSION VERSION_LESS ${v}")
         + "endfunction()\nneed(CUDA 10.1)\n", "10.1"),
        ("CMakeLists.txt", "set(CMAKE_CUDA_STANDARD 20)\nset(CMAKE_CUDA_STANDARD_REQUIRED ON)\n"
         + LIBRARY, "12"),
        ("CMakeLists.txt", "set(CMAKE_CUDA_STANDARD 20)\n" + LIBRARY, None),
        ("CMakeLists.txt", CUDA + "find_package(CUDAToolkit 12.0)\n", None),
        ("CMakeLists.txt", CUDA + "find_package(CUDAToolkit 12.0 QUIET)\n"
         "if(NOT CUDAToolkit_FOUND)\nfind_package(CUDAToolkit 11.0 REQUIRED)\nendif()\n", "11"),
        ("CMakeLists.txt", "if(USE_CUDNN)\nfind_package(CUDAToolkit 12 REQUIRED)\nendif()\n", None),
        ("CMakeLists.txt", "if(USE_GPU)\nfind_package(CUDAToolkit 12.0 REQUIRED)\nelse()\n"
         "find_package(CUDAToolkit 11.0 REQUIRED)\nendif()\n", "11"),
        ("setup.py", 'if version < Version("11.7"):\n    raise OSError("old CUDA")\n', "11.7"),
        ("setup.py", 'if version < Version("11.7"):\n    raise OSError("gcc is too old")\n', None),
        ("README.md", "## Requirements\n- CUDA 11.4+ (CUDA 12.1 or newer for FP8)\n", "11.4"),
        ("README.md", "## News\nFP8 works with CUDA 12.1 or newer.\n", None),
    ],
)  # fmt: skip
def test_floors_from_other_evidence(project, name, text, floor):
    assert written(project, {name: text, "a.cu": POOL})["cuda"].get("versions") == floor


def test_the_windows_keys(project):
    files = {
        ".github/workflows/ci.yml": "jobs:\n  a:\n    runs-on: windows-2022\n",
        "CMakeLists.txt": "add_library(t a.cc)\nif(NOT WIN32)\nadd_library(u b.cc)\nendif()\n",
    }
    config = written(project, files | {"a.cc": "", "b.cc": ""})
    assert config["msvc"] == {"versions": "2022", "never-builds": ["/b.cc"]}


ASKS = 'subprocess.check_output(["nvcc", "-V"], text=True)'
GETTER = "def get_cuda_version():\n    {}\n"


@pytest.mark.parametrize(
    ("body", "suffix"),
    [
        (f"return int({ASKS}.split()[4])", ""),
        (f"found = re.search('[0-9]+', {ASKS})\n    return int(found[0]) * 1000", ""),
        (f"if cpu:\n        return None\n    return int({ASKS})", " or None"),
        (f"number = 0\n    if gpu:\n        number = int({ASKS})\n    return number", " or 0"),
        ("import torch\n    return int(torch.version.cuda)", " or None"),
        ("import torch\n    return int(torch.version.cuda or torch.version.hip)", None),
        (f"return int(os.environ.get('CUDA') or {ASKS})", None),
        (f"try:\n        text = {ASKS}\n    except OSError:\n        text = '0'\n"
         "    return int(text)", None),
        (f"return min(int({ASKS}), 11000)", None),
        (f"return int({ASKS.replace('nvcc', 'nvidia-smi')})", None),
        ("return extension.version()", None),
        ("return 12040", None),
    ],
)  # fmt: skip
def test_a_getter_is_recommended_only_if_it_is_traced_to_the_library(project, body, suffix):
    files = {"a.py": "if get_cuda_version() < 11080:\n    old()\n", "b.py": GETTER.format(body)}
    getters = written(project, files, "--cuda=12")["cuda"].get("getters")
    assert getters == (None if suffix is None else [f"get_cuda_version(){suffix}"])
    assert '"get_cuda_version()' in project.read("cudnncompat.toml")


@pytest.mark.parametrize(
    ("other", "is_stated"),
    [
        (f"pick(int({ASKS}))\n", True),
        (f"found = int({ASKS})\npick(cuda_version=found)\n", True),
        (f"pick(int({ASKS}))\npick(10020)\n", False),
        (f"pick(int({ASKS}))\nlist(map(pick, wheels))\n", False),
        ("pick(arguments.cuda)\n", False),
        ("", False),
    ],
)
def test_a_parameter_is_recommended_only_if_every_caller_passes_the_version(
    project, other, is_stated
):
    files = {"a.py": "def pick(cuda_version):\n    return cuda_version < 11080\n", "b.py": other}
    assert ("variables" in written(project, files, "--cuda=12")["cuda"]) == is_stated


@pytest.mark.parametrize(
    ("makefile", "is_stated"), [("CC = nvcc\n", True), ("CC = hipcc\n", False)]
)
def test_a_getter_that_hip_would_answer_is_not_recommended(project, makefile, is_stated):
    code = "import paddle\n" + GETTER.format("return int(paddle.version.cuda())")
    files = {"a.py": code + "old = get_cuda_version() < 11080\n", "Makefile": makefile}
    assert ("getters" in written(project, files, "--cuda=12")["cuda"]) == is_stated


NEEDS_12 = guard("CUDART_VERSION < 12000")


@pytest.mark.parametrize(
    ("cmake", "source", "is_enforced"),
    [
        (LIBRARY, '#include "needs.h"\n', True),
        (f"if(USE_CUDA)\n{LIBRARY}endif()\n", '#include "needs.h"\n', True),
        (f"if(WITH_FP8)\n{LIBRARY}endif()\n", '#include "needs.h"\n', False),
        (LIBRARY, '#ifdef FP8\n#include "needs.h"\n#endif\n', False),
        (LIBRARY, '#if CUDART_VERSION >= 12000\n#include "needs.h"\n#endif\n', False),
        (LIBRARY, "", False),
        ("", '#include "needs.h"\n', False),
    ],
)
def test_a_guard_counts_only_if_every_build_reads_it(project, cmake, source, is_enforced):
    files = {"CMakeLists.txt": CUDA + cmake, "a.cu": source, "needs.h": NEEDS_12}
    assert ("versions" in written(project, files)["cuda"]) == is_enforced


@pytest.mark.parametrize(
    ("name", "text", "is_enforced"),
    [
        ("Makefile", "all: a.cu\n\tnvcc a.cu\n", True),
        ("Makefile", "ifdef FP8\nMORE = a.cu\nendif\nall:\n\tnvcc b.cu $(MORE)\n", False),
        ("setup.py", "CUDAExtension('m', ['a.cu'])\n", True),
        ("setup.py", "s = ['b.cu']\nif fp8:\n    s.append('a.cu')\nCUDAExtension('m', s)\n", False),
        ("BUILD", "cuda_library(srcs = select({'fp8': ['a.cu']}))\n", False),
    ],
)
def test_a_guard_in_other_builds(project, name, text, is_enforced):
    config = written(project, {name: text, "a.cu": NEEDS_12, "b.cu": ""})
    assert ("versions" in config["cuda"]) == is_enforced


PLAIN = {"CMakeLists.txt": CUDA + "add_library(t a.cc)\n", "a.cc": POOL + POOL}
PLAIN["provider.cc"] = "#ifdef USE_ROCM\n#endif\n"


def test_a_proposal_is_a_comment_with_its_evidence_and_worth(project):
    assert written(project, PLAIN, "--cuda=12", yes=False) == {"cuda": {"versions": "12"}}
    text = project.read("cudnncompat.toml")
    assert "# hip = false  # no build file here shows a HIP build; frees 2 fixes\n" in text
    assert project.fixed(POOL + POOL, name="a.cc") == POOL + POOL
    project.write({"cudnncompat.toml": text.replace("# hip", "hip")})
    assert "#if" not in project.fixed(POOL + POOL, name="a.cc")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        (b"\n\n\n", ["versions", "hip", "compiler"]),
        (b"y\nwhat\nn\nno\n", ["versions", "required"]),
        (b"n\n\x04", None),
    ],
)
def test_on_a_terminal_it_asks(project, typed, keys):
    project.write(PLAIN)
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    command = [sys.executable, "-m", "cudnncompat", "init", "--cuda=12"]
    done = subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, timeout=60)
    shown = os.read(keyboard, 65536).decode()
    os.close(keyboard)
    os.close(terminal)
    assert "[cuda] hip = false" in shown
    if keys:
        assert list(tomllib.loads(project.read("cudnncompat.toml"))["cuda"]) == keys
    else:
        assert (done.returncode, (project.root / "cudnncompat.toml").exists()) == (130, False)


def test_evidence_past_the_work_limit_is_left_out(project, monkeypatch):
    text = "if(GPU AND (A OR B) AND (C OR D))\nenable_language(CUDA)\n"
    text += "add_definitions(-DHAS_GPU)\nendif()\n"
    files = {"CMakeLists.txt": text, "a.h": "#ifdef HAS_GPU\n#include <cuda.h>\n#endif\n"}

    def refuse(self, condition):
        raise WorkLimit

    monkeypatch.setattr(Lowering, "formula", refuse)
    config = written(project, files, "--cuda=12")
    assert config["cuda"]["versions"] == "12" and "assume" not in config


def test_copies_of_a_librarys_headers_are_excluded(project):
    copy = "/* NOTICE TO LICENSEE: */\n#if CUDA_VERSION < 9000\n#endif\n"
    names = "12/cuda_fp16.h", "12/cuda_fp16.hpp", "mixed/cuda.h", "samples/a.cu"
    files = dict.fromkeys(names, copy) | {"mixed/own.h": "", "stubs/cuda.h": ""}
    assert written(project, files, "--cuda=12")["exclude"] == ["/12/", "/mixed/cuda.h"]


def drafted(project, files, *arguments):
    result = project.write(files).run("init", "--cuda", "12.4", *arguments)
    assert result.exit_code == 0, result.output
    return tomllib.loads(project.read("cudnncompat.toml"))


OURS, THEIRS = "// Copyright 2020 Lantern Ltd.\n", "// Copyright (c) 2011 Quill Inc.\n"
USER = {"src/b.cu": OURS + '#include "quill/q.h"\n', "src/own.h": OURS, "src/c.cu": OURS}
BACK = '#include "src/own.h"\n'


@pytest.mark.parametrize(
    ("files", "excluded"),
    [
        ({"lib/quill/q.h": THEIRS, "lib/quill/LICENSE": THEIRS}, ["/lib/quill/"]),
        ({"lib/quill/q.h": THEIRS, "licenses/LICENSE.quill": "MIT"}, ["/lib/quill/"]),
        ({"python/bind.cc": OURS, "python/LICENSE": OURS}, []),
        ({"python/bind.cc": "", "python/LICENSE": "MIT"}, []),
        ({"rand/a.py": "", "rand/b.py": "", "rand/c.cu": THEIRS, "rand/LICENSE": THEIRS}, []),
        ({"deps/graph.cc": OURS}, []),
        ({**USER, "lib/quill/q.h": OURS, "licenses/quill.txt": ""}, ["/lib/quill/"]),
        ({**USER, "lib/quill/q.h": OURS + BACK, "licenses/quill.txt": ""}, []),
        ({**USER, "lib/quill/q.h": THEIRS, "lib/own.cc": OURS}, ["/lib/quill/"]),
        ({**USER, "lib/quill/q.h": THEIRS + BACK}, []),
        ({**USER, "src/big.h": THEIRS + "int a;\n" * 9000}, ["/src/big.h"]),
        ({**USER, "src/small.h": THEIRS}, []),
        ({"deps/graph.cc": ""}, ["deps/"]),
        ({"deps/graph.cc": THEIRS}, ["deps/"]),
    ],
)
def test_licences_and_copyright_lines_tell_vendored_code(project, files, excluded):
    assert drafted(project, {"src/a.cu": OURS, **files}).get("exclude", []) == excluded


def test_a_folder_with_another_copyright_is_only_proposed(project):
    tested = "#include <cuda.h>\n#if CUDA_VERSION < 9000\n#endif\n"
    files = {"src/a.cu": OURS, "src/b.cu": OURS, "src/c.cu": OURS, "quill/q.cu": THEIRS + tested}
    assert "exclude" not in drafted(project, files, "--yes")
    assert '#   "/quill/",  # its copyright is another\'s' in project.read("cudnncompat.toml")


@pytest.mark.parametrize(
    ("body", "getters"),
    [
        ("int v; CHECK(cudaRuntimeGetVersion(&v)); return v;", ["gpu::Version()"]),
        ("int v = 0; cudaRuntimeGetVersion(&v); return v;", ["gpu::Version() or 0"]),
        (
            "auto ask = [] { int v; CHECK(cudaRuntimeGetVersion(&v)); return v; };\n"
            "static int kept = ask(); return kept;",
            ["gpu::Version()"],
        ),
        ("int v; CHECK(cudaDriverGetVersion(&v)); return v;", []),
        ("int v; CHECK(cudaRuntimeGetVersion(&v)); return v / 1000;", []),
        ("int v; CHECK(cudaRuntimeGetVersion(&v)); v /= 1000; return v;", []),
        ("int v; CHECK(cudaRuntimeGetVersion(&v)); Cap(&v); return v;", []),
        ("int v; CHECK(cudaRuntimeGetVersion(&v)); if (old) return 9000; return v;", []),
        ("int v = Guess(); if (ask) cudaRuntimeGetVersion(&v); return v;", []),
        ("static int v; if (ask) cudaRuntimeGetVersion(&v); return v;", []),
        ("int v; CHECK(cudaRuntimeGetVersion(&v)); std::cin >> v; return v;", []),
        ("int v; CHECK(cudaRuntimeGetVersion(&v)); int &r = v; Cap(r); return v;", []),
        ("int v; CHECK(cudaRuntimeGetVersion(&v)); char c = v; return c;", []),
        ("\n#if REAL\nint v; CHECK(cudaRuntimeGetVersion(&v));\n#endif\nreturn v;", []),
    ],
)
def test_a_cpp_wrapper_of_a_getter_is_recommended_only_if_it_gives_the_version(
    project, body, getters
):
    text = f"#include <cuda_runtime.h>\nnamespace gpu {{\nint Version() {{ {body} }}\n}}\n"
    assert drafted(project, {"a.cc": text}, "--yes")["cuda"].get("getters", []) == getters


def test_the_folders_that_know_of_hip_are_proposed_as_a_list(project):
    ready = "#ifdef __HIPCC__\n#include <hip/hip_runtime.h>\n#endif\n"
    assert drafted(project, {"src/port/a.h": ready, "b.cu": ""}, "--yes")["cuda"]["hip"] is True
    assert '#   "/src/port/**",' in project.read("cudnncompat.toml")
