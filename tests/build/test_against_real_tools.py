"""The real CMake, Make and Python judge the flags that the model gives for generated projects."""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys

import pytest

from cudnncompat.build.configuration import Configuration

SWITCHES = ("A", "B", "C")
TESTS = ("A", "NOT A", "B", "C", "A AND B", "B OR NOT C", "UNIX", "WIN32", 'MODE STREQUAL "fast"')
TEMPLATE = """\
#cmakedefine A
#  cmakedefine01 B
#cmakedefine local "@local@"
#define NAME "${name}" @PROJECT_VERSION_MINOR@
"""
TOP = """\
cmake_minimum_required(VERSION 3.18)
project(generated VERSION 2.7 LANGUAGES CXX)
option(A "" ON)
option(B "" OFF)
set(MODE fast CACHE STRING "")
if(WIN32)
  option(C "" OFF)
else()
  option(C "" ON)
endif()
function(with_macro target)
  cmake_parse_arguments(GIVEN "PUBLIC" "NAME" "VALUES" ${ARGN})
  foreach(value IN LISTS GIVEN_VALUES)
    if(GIVEN_PUBLIC)
      target_compile_definitions(${target} PUBLIC ${GIVEN_NAME}_${value})
    else()
      target_compile_definitions(${target} PRIVATE ${GIVEN_NAME}=${value})
      break()
    endif()
  endforeach()
endfunction()
macro(remember)
  list(APPEND kept ${ARGV})
endmacro()
"""


class CMakeProject:
    """Folders of libraries, each of which may link to earlier ones."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice
        self.files, self.targets, self.count = {}, [], 0
        folders = [f"part{number}" for number in range(6)]
        for folder in folders:
            self.folder(folder, 2)
        self.files["CMakeLists.txt"] = TOP + "".join(f"add_subdirectory({f})\n" for f in folders)
        self.files["config.h.in"] = TEMPLATE
        self.files["once.cmake"] = "include_guard(GLOBAL)\nadd_compile_definitions(ONCE)\n"

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def source(self, folder, below=""):
        self.files[f"{folder}/{below}{(name := self.name('s'))}.cc"] = ""
        return f"{below}{name}.cc"

    def maybe(self, make):
        forms = ["{}", "{}", "if({test})\n{}\nendif()", "if({test})\n{}\nelse()\n{}\nendif()"]
        form = self.pick(forms)
        return form.format(*(make() for _ in range(form.count("{}"))), test=self.pick(TESTS))

    def for_folder(self):
        macro = self.name("M")
        return self.pick([
            f"add_definitions(-D{macro}=2 -DTEXT{macro}=\"x\")",
            f"add_compile_definitions({macro})",
            f"add_compile_options(-D{macro} $<$<COMPILE_LANGUAGE:C>:-DC{macro}>)",
            f"include_directories({self.pick(['', 'SYSTEM', 'BEFORE'])} \"in {macro}\")",
            f'set(CMAKE_CXX_FLAGS "${{CMAKE_CXX_FLAGS}} -D{macro} -D S{macro}=3")',
            f'string(APPEND CMAKE_CXX_FLAGS " -D{macro}")',
            f"set(CMAKE_CXX_STANDARD {self.pick([11, 14, 17])})",
            "set(CMAKE_INCLUDE_CURRENT_DIR ON)",
            "include(${PROJECT_SOURCE_DIR}/once.cmake)",
            f"remember({macro} K{macro})",
            f"set(local {macro})",
            f"get_filename_component(up ../{macro}/x ABSOLUTE)\n"
            "get_filename_component(up ${up} DIRECTORY)\ninclude_directories(${up})",
        ])  # fmt: skip

    def for_target(self, folder, target, source):
        macro, scope = self.name("M"), self.pick(["PUBLIC", "PRIVATE", "INTERFACE"])
        links = [f"target_link_libraries({target} {scope} {t})" for t in self.targets[-3:]]
        return self.pick([
            *links,
            *links,
            f"target_compile_definitions({target} {scope} {macro}=1 -DD{macro} ${{kept}})",
            f'target_compile_definitions({target} {scope} "{macro}=a b")',
            f"target_compile_definitions({target} {scope} $<$<NOT:$<BOOL:${{B}}>>:{macro}>)",
            f"target_compile_definitions({target} {scope} $<$<PLATFORM_ID:Windows>:{macro}>)",
            f'target_compile_options({target} {scope} "SHELL:-D {macro}")',
            f"target_include_directories({target} {scope} {macro} ${{CMAKE_CURRENT_BINARY_DIR}})",
            f"target_include_directories({target} {scope} $<INSTALL_INTERFACE:i>\n"
            f"  $<BUILD_INTERFACE:${{CMAKE_CURRENT_SOURCE_DIR}}/../{macro}>)",
            f"target_compile_features({target} {scope} cxx_std_20)",
            f"target_sources({target} PRIVATE {self.source(folder)})",
            f"set_target_properties({target} PROPERTIES CXX_STANDARD {self.pick([14, 20])})",
            f"set_property(TARGET {target} APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS {macro})",
            f"set_source_files_properties({source} PROPERTIES COMPILE_DEFINITIONS {macro})",
            f"set_property(SOURCE {source} APPEND PROPERTY COMPILE_OPTIONS -D{macro})",
            f"set_source_files_properties({source} PROPERTIES HEADER_FILE_ONLY ON)",
            f"with_macro({target} {self.pick(['PUBLIC', ''])} NAME {macro} VALUES 4 5)",
        ])  # fmt: skip

    def folder(self, folder, depth):
        lines = [self.maybe(self.for_folder) for _ in range(3)]
        target, source = self.name("t"), self.source(folder)
        globbed = [self.source(folder, "glob/") for _ in range(2)]
        dropped = f"list(REMOVE_ITEM found ${{CMAKE_CURRENT_SOURCE_DIR}}/{globbed[0]})"
        lines += ["file(GLOB found glob/*.cc)", self.maybe(lambda: dropped)]
        lines += [f"add_library({target} {self.pick(['STATIC', 'SHARED'])} {source} ${{found}})"]
        lines += [self.maybe(lambda: self.for_target(folder, target, source)) for _ in range(5)]
        only = self.pick(["", "@ONLY"])
        lines += [
            f"set(name {target})",
            f"configure_file(${{CMAKE_SOURCE_DIR}}/config.h.in c.h {only})",
        ]
        self.targets.append(target)
        if depth:
            self.folder(f"{folder}/inner", depth - 1)
            lines += ["add_subdirectory(inner)", self.maybe(self.for_folder)]
        self.files[f"{folder}/CMakeLists.txt"] = "\n".join(lines) + "\n"


def summary(words, folder):
    """The macros, include folders and standard of a real command."""
    line = shlex.join(words).replace("-D ", "-D").replace("-isystem ", "-I")
    words = shlex.split(line.replace("-I'", "'-I"))
    macros = dict([*word[2:].split("=", 1), "1"][:2] for word in words if word[:2] == "-D")
    folders = {os.path.normpath(os.path.join(folder, w[2:])) for w in words if w[:2] == "-I"}
    years = [int(word[-2:]) for word in words if word.startswith("-std=")]
    return macros, folders, years[-1] if years else None


def modelled(flags):
    return flags and (flags.macros, set(flags.include_dirs), flags.standard)


def assert_agree(configuration, model, real, is_fixed):
    """With options that are not all fixed, the model may turn one on to compile a source."""
    assert len(real) > 3
    for path in model.project.cpp_files if is_fixed else real:
        found, expected = modelled(configuration.flags(path)), real.get(path)
        for one, other in zip(found or [None], expected or [None], strict=False):
            assert one == other, path


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("g++")), reason="needs cmake")
@pytest.mark.skipif(sys.platform != "linux", reason="the model is asked about Linux")
@pytest.mark.parametrize("seed", range(3))
def test_cmake(build, tmp_path, seed):
    model, out = build(CMakeProject(seed).files), tmp_path / "out"
    pick = random.Random(seed).choice
    settings = {"MODE": "slow", **{name: pick(["ON", "OFF"]) for name in SWITCHES}} if seed else {}
    given = {**settings, "CMAKE_EXPORT_COMPILE_COMMANDS": 1, "CMAKE_CXX_COMPILER_WORKS": 1}
    command = [
        "cmake",
        "-S",
        model.project.root,
        "-B",
        out,
        *(f"-D{k}={v}" for k, v in given.items()),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    real = {
        entry["file"]: summary(shlex.split(entry["command"]), entry["directory"])
        for entry in json.loads((out / "compile_commands.json").read_text())
    }
    configuration = Configuration(model, "linux", out.as_posix(), settings)
    assert_agree(configuration, model, real, bool(settings))
    assert configuration.generated() == {p.as_posix(): p.read_bytes() for p in out.rglob("c.h")}


def make_project(seed):
    pick = random.Random(seed).choice
    lines = ["A = 1", "B = 0", "MODE ?= fast", "KINDS = x y", "include more.mk"]
    lines += ["SOURCES := $(wildcard src/*.cc)"]
    tests = ["ifeq ($(A),1)", "ifneq ($(B), 1)", "ifdef MODE", "ifndef NONE", "ifeq ($(MODE),fast)"]
    tests += ["ifeq ($(shell uname -s),Darwin)", "ifeq ($(NONE),)"]
    for n in range(25):
        one, other = (
            pick([
                f"FLAGS += -D{m} # -DCOMMENT",
                f"FLAGS += -D{m}=$(LATE) \\\n  -I$(CURDIR)/{m}",
                f"NOW := $(NOW) -D{m}=$(MODE)",
                f"FLAGS += $(addprefix -I{m}/,$(KINDS))",
                f"FLAGS += $(foreach k,$(KINDS),-D{m}_$(k))",
                f"$(foreach k,$(KINDS),$(eval NOW += -D{m}$(k)))",
                f"FLAGS += $(patsubst %,-D{m}%,$(filter x,$(KINDS)))",
                f"FLAGS += $(if $(NONE),-D{m},-DNO{m}) $(subst y,z,-D{m}y)",
                f"SOURCES := $(filter-out src/s{n % 9}.cc,$(SOURCES))" if n % 3 == 0 else "",
                f"STD = -std=c++{pick([11, 14, 17])}",
                "STD ?= -std=c++20",
            ])
            for m in (f"M{n}", f"N{n}")
        )  # fmt: skip
        lines += pick(
            [[one], [pick(tests), one, pick(["else", f"else {pick(tests)}"]), other, "endif"]]
        )
    lines += [
        "LATE = 7",
        "all: $(SOURCES:src/%.cc=obj/%.o) main",
        "main: main.cc",
        "\t@g++ -DMAIN $^",
    ]
    lines += ["obj/%.o: src/%.cc", "\t@echo $<", "\tg++ $(FLAGS) ${NOW} $(STD) -c $< -o $@", ""]
    files = {f"src/s{n}.cc": "" for n in range(9)}
    return files | {"Makefile": "\n".join(lines), "more.mk": "FLAGS = -Imore\n", "main.cc": ""}


@pytest.mark.skipif(not shutil.which("make") or sys.platform != "linux", reason="needs GNU make")
@pytest.mark.parametrize("seed", range(6))
def test_make(build, seed):
    model, settings = build(make_project(seed)), {"A": "0", "B": "1"} if seed % 2 else {}
    root = model.project.root
    command = ["make", "-n", "all", *(f"{name}={value}" for name, value in settings.items())]
    printed = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
    commands = [line.split() for line in printed.splitlines() if line.startswith("g++")]
    real = {f"{root}/{w}": summary(words, root) for words in commands for w in words if ".cc" in w}
    assert_agree(Configuration(model, "linux", "/out", settings), model, real, False)


SETUP = """\
import glob, os, os.path as osp, sys
from pathlib import Path
from torch.utils.cpp_extension import CppExtension, CUDAExtension

HERE = os.path.dirname(os.path.abspath(__file__))

def macro(name, value="8"):
    if name.endswith("1"):
        return f"-D{name.lower()}"
    return "-D" + name + "=" + value

def extension():
    sources = sorted(glob.glob(osp.join(HERE, "src", "*.cc")))
    macros, folders, args, kind = [], [], {"cxx": ["-std=c++14"], "nvcc": []}, CppExtension
%s
    return kind("demo", sources, define_macros=macros, include_dirs=folders,
                extra_compile_args=args)

BUILT = extension()
"""
STUB = """\
def CppExtension(name, sources, define_macros, include_dirs, extra_compile_args):
    shared = [f"-D{name}" + (f"={value}" if value else "") for name, value in define_macros]
    shared += [f"-I{folder}" for folder in include_dirs]
    own = {"u": extra_compile_args["nvcc"], "c": extra_compile_args["cxx"]}
    return {str(source): shared + own[str(source)[-1]] for source in sources}
CUDAExtension = CppExtension
"""


def setup_script(seed):
    pick, lines = random.Random(seed).choice, []
    tests = ["sys.platform == 'win32'", "os.name != 'nt'", "not sys.platform.startswith('linux')"]
    tests += ["os.getenv('NO_SUCH', '0') == '1'", "os.environ.get('NO_SUCH') is None", "macros"]
    tests += [
        "sys.platform in ('linux', 'darwin') and 'x' in 'xyz'",
        "'win' in sys.platform or 2 < 1",
    ]
    for n in range(20):
        one, other = (
            pick([
                f"macros += [('{m}', None), ('V{m}', '3')]",
                f"macros.append(('{m}', '4'))",
                f"folders.append(Path(__file__).resolve().parent / '{m}')",
                f"folders.extend(osp.join('{m}', d) for d in ['a', 'b'] if d != 'b')",
                f"args['nvcc'] += [macro('{m}'), '-D{{}}_{{}}'.format('F', '{m}')]",
                f"args['cxx'].append(macro('{m}', value='9'))",
                f"args['cxx'] = '-std=c++17 -D{m}'.split()",
                f"args['nvcc'].append('-D{m}' if {pick(tests)} else '-DNO{m}')",
                "sources += [str(p) for p in Path(HERE).rglob('*.cu')]",
                "sources += glob.glob('more/**/*.cc', recursive=True)",
                "sources += [osp.join('more', f) for f in os.listdir('more') if f.endswith('.cc')]",
                "sources = [s for s in sources if osp.basename(s) != 's0.cc']",
                "kind = CUDAExtension",
            ])
            for m in (f"M{n}", f"N{n}")
        )  # fmt: skip
        lines += pick([[one], [f"if {pick(tests)}:", "    " + one, "else:", "    " + other]])
    return SETUP % "\n".join("    " + line for line in lines)


@pytest.mark.skipif(sys.platform != "linux", reason="the model is asked about Linux")
@pytest.mark.parametrize("seed", range(8))
def test_setup_py(build, monkeypatch, seed):
    sources = [*(f"src/s{n}.cc" for n in range(5)), "src/gpu/k.cu", "more/a.cc", "more/in/b.cc"]
    model = build({"setup.py": setup_script(seed), **dict.fromkeys(sources, "")})
    root = model.project.root
    monkeypatch.chdir(root)
    names = {"__file__": f"{root}/setup.py"}
    exec(STUB + setup_script(seed).replace("from torch", "# from torch"), names)
    real = {os.path.abspath(path): summary(words, root) for path, words in names["BUILT"].items()}
    assert_agree(Configuration(model, "linux", "/out"), model, real, False)
