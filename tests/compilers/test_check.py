"""`check --compile`: which errors are findings, where they stand, and what the summary admits."""

import json
import shutil
import subprocess
import sys

import pytest

from cudnncompat.compilers import process, runner
from cudnncompat.compilers.jobs import Jobs
from cudnncompat.engine.targets import Targets
from cudnncompat.project.options import Options

COMPILE = ("--compile", "--select", "compile")
LAMP = "#include <lamp.h>\n"
BROKEN = LAMP + "void f() { lampOn(); }\n"


def places(project, *arguments):
    return [(each["path"], each["line"]) for each in project.findings(*COMPILE, *arguments)]


def said(project, *arguments):
    return project.run("check", *COMPILE, *arguments).stderr


def commit(project, files):
    project.write(files)
    for arguments in (("init", "-qb", "main"), ("add", "-A"), ("commit", "-qm", "state")):
        project.git(*arguments)


def test_a_finding_says_which_versions_fail_and_pass(project, lamps):
    (finding,) = project.write({"a.cc": BROKEN}).findings(*COMPILE)
    assert (finding["rule"], finding["line"], finding["column"]) == ("compile-error", 2, 12)
    assert finding["message"].startswith("fails with Lamp 2; passes with Lamp 1: 'lampOn' was not")
    assert "compiled 1 unit whole, 0 in part and 0 not at all" in said(project)


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("void f() { lampLight(); }\n", [2]),
        ("void f() { lampOn(); }\nvoid g() { lampSet(1); }\n", [2, 3]),
        ("void f() { lampOn(); }\nvoid g() { lampOn(); }\n", [2]),
        ("void f() {\n  Shade shade;\n  (void)shade;\n}\n", [3]),
        ("void f() {\n  lampUse(1);\n}\n", [3]),
        ("#include <oil.h>\nOil one;\nOil* two() { return &one; }\n", [2]),
        ("#if LAMP > 1\n#error too new\n#endif\n", [3]),
        ("#include <absent.h>\nAbsent one;\nvoid f() { lampOn(); }\n", [4]),
        ("void f() { nobodyHasIt(); }\n", []),
        ("#if LAMP > 1\n#include <absent.h>\nAbsent one;\n#endif\n", []),
        ("#include <absent.h>\nAbsent one;\n#if LAMP > 1\nAbsent2 two;\n#endif\n", []),
        ("#if LAMP > 1\n#error too new\n#endif\nvoid f() { nobodyHasIt(); }\n", [3]),
    ],
)
def test_only_a_difference_counts_and_each_cause_once(project, lamps, code, lines):
    assert places(project.write({"a.cc": LAMP + code})) == [("a.cc", line) for line in lines]


@pytest.mark.parametrize(
    ("code", "counts", "cause"),
    [
        ("#include <x/y.h>\nint a;\n", "0 units whole, 1 in part", "x/y.h is not found"),
        ('#include "../../made.h"\nint a;\n', "0 units whole, 1 in part", "made.h is not found"),
        ("int a = SIZE;\n", "0 units whole, 1 in part", "a.cc:1: 'SIZE' was not declared"),
        ("#error no size\nint a;\n", "and 1 not at all", "#error no size"),
        ("#ifdef USE_LAMP\nint a;\n#endif\n", "and 1 not at all", "define its macro with -D"),
    ],
)
def test_the_summary_gives_no_false_all_clear(project, lamps, code, counts, cause):
    project.write({"a.cc": code})
    assert counts in said(project) and cause in said(project)
    assert cause in said(project, "--quiet")


def test_a_compiler_that_runs_out_of_time_judges_nothing(project, lamps, monkeypatch):
    monkeypatch.setattr(runner, "LIMITS", process.Limits(seconds=0))
    assert "1 not at all" in (text := said(project.write({"a.cc": BROKEN})))
    assert "took more than 0 seconds" in text


def test_an_older_release_is_the_reference_if_all_fail_alike(project, lamps):
    lamps.supported, lamps.references = ["2"], ["1"]
    project.write({"a.cc": BROKEN, "b.cc": LAMP + "void g() { lampLight(); }\n"})
    assert places(project) == [("a.cc", 2)]
    assert ("b.cc", "Lamp 1") not in lamps.runs


def test_a_header_has_its_finding_whichever_file_is_named(project, lamps):
    units = {f"u{number}.cc": '#include "h.h"\n' for number in range(5)}
    project.write({"h.h": LAMP + "inline void f() { lampOn(); }\n", **units})
    assert places(project, "h.h") == [("h.h", 2)]
    assert len({unit for unit, _ in lamps.runs}) == 2
    assert places(project, "u4.cc") == places(project) == [("h.h", 2)]


def test_an_error_in_excluded_code_stands_at_its_include(project, lamps):
    project.write({"vendor/v.h": BROKEN, "a.cc": 'int a;\n#include "vendor/v.h"\n'})
    (finding,) = project.findings(*COMPILE, "--exclude", "vendor/")
    assert (finding["path"], finding["line"]) == ("a.cc", 2)
    assert finding["related"][0]["message"] == "the compiler stops at vendor/v.h:2"


@pytest.mark.parametrize("name", ["a b/ü.cc", "-a.cc", "a(1): x.cc", "$(touch x).cc"])
def test_files_as_people_name_and_save_them(project, lamps, name):
    project.write({name: b"\xef\xbb\xbf// caf\xe9\r\n" + BROKEN.replace("\n", "\r\n").encode()})
    assert places(project) == [(name, 3)]


def test_flags_and_generated_headers_come_from_the_build(project, lamps):
    cmake = (
        "project(p CXX)\nset(SIZE 4)\nconfigure_file(size.h.in size.h)\nadd_library(p a.cc)\n"
        "target_include_directories(p PRIVATE ${CMAKE_BINARY_DIR})\n"
        "target_compile_definitions(p PRIVATE WIDTH=2)\n"
        "if(WIN32)\n  target_sources(p PRIVATE w.cc)\nendif()\n"
    )
    code = '#include "size.h"\nstatic_assert(SIZE * WIDTH == 8);\n'
    project.write({"CMakeLists.txt": cmake, "size.h.in": "#define SIZE @SIZE@\n", "a.cc": code})
    assert "compiled 1 unit whole, 0 in part and 0 not" in said(project.write({"w.cc": BROKEN}))
    assert len(list(project.root.iterdir())) == 4


def test_a_compile_command_runs_no_program_and_hides_no_toolchain(project, lamps):
    script = project.write({"own": "#!/bin/sh\ntouch ran\n", "a.cc": BROKEN}).root / "own"
    script.chmod(0o755)
    words = [str(script), "-wrapper", str(script), "-B.", f"-I{lamps.folder}/1", "-c", "a.cc"]
    entry = {"directory": str(project.root), "file": "a.cc", "arguments": words}
    assert places(project.write({"compile_commands.json": json.dumps([entry])})) == [("a.cc", 2)]
    assert not (project.root / "ran").exists()


def test_a_unit_is_compiled_again_only_if_what_it_read_changes(project, lamps, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    code = '#define NAME "h.txt"\n#include NAME\n#include <o.h>\n'
    project.write({"a.cc": code, "h.txt": "", "b.cc": "int b;\n"})

    def compiled():
        lamps.runs.clear()
        places(project, "-I", outside)
        return {unit for unit, _ in lamps.runs}

    assert compiled() == {"a.cc", "b.cc"}
    assert compiled() == set()
    for change in (project.root / "h.txt", outside / "o.h", outside / "o.h"):
        change.write_text(f"// {change.exists()}\n")
        assert compiled() == {"a.cc"}


def test_shards_share_the_units_out(project, lamps):
    project.write({f"u{number}.cc": BROKEN for number in range(6)})
    shares = [places(project, "--shard", f"{index}/2") for index in (1, 2)]
    assert all(shares) and sorted(shares[0] + shares[1]) == places(project)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--compile --shard 3/2", "from 1 to N"),
        ("--compile --shard half", "such as 2/8"),
        ("--shard 1/2", "needs that option"),
        ("--compile --shard 1/2 --write-baseline b", "needs all the units"),
        ("--select compile", "needs --compile"),
    ],
)
def test_wrong_options_are_refused(project, arguments, complaint):
    result = project.write({"a.cc": ""}).run("check", *arguments.split())
    assert (result.exit_code, complaint in result.stderr) == (2, True)


def test_comments_and_baselines_silence_it(project, lamps):
    silenced = BROKEN.replace("}", "}  // cudnncompat: ignore[compile-error]")
    project.write({"a.cc": '#include "h.h"\n', "h.h": BROKEN, "b.cc": silenced})
    assert project.findings("--select", "unused-ignore") == []
    project.run("check", *COMPILE, "--write-baseline", "known")
    project.run("check", "--write-baseline", "known")
    project.write({"c.cc": BROKEN})
    assert places(project, "--baseline", "known") == [("c.cc", 2)]
    assert places(project, "--baseline", "known", "a.cc") == []


def test_a_tables_finding_takes_precedence(project, lamps):
    (lamps.folder / "1/cuda_runtime.h").write_text("int cudaThreadSynchronize();\n")
    (lamps.folder / "2/cuda_runtime.h").write_text("")
    code = "#include <cuda_runtime.h>\nvoid f() { cudaThreadSynchronize(); }\n" + BROKEN
    found = project.write({"a.cc": code.replace("f()", "g()", 1)}).findings(
        "--compile", "--cuda=12"
    )
    assert [(f["line"], f["rule"]) for f in found] == [(2, "api-removed"), (4, "compile-error")]


def test_a_change_is_blamed_only_for_what_it_brings(project, lamps):
    files = {"old.cc": BROKEN, "far.cc": BROKEN, "b.cc": "int b;\n", "gone.h": ""}
    commit(project, {**files, "c.cc": '#include "gone.h"\n'})
    (project.root / "gone.h").unlink()
    project.write({"old.cc": "\n" + BROKEN + "void g() { lampSet(1); }\n", "b.cc": "int b = c;\n"})
    found = project.findings(*COMPILE, "--changed-since", "HEAD")
    assert [(f["path"], f["line"]) for f in found] == [("b.cc", 1), ("c.cc", 1), ("old.cc", 4)]
    assert "fails with Lamp 1, Lamp 2; passes with the base revision" in found[0]["message"]
    assert "far.cc" not in dict(lamps.runs)


def test_a_change_of_flags_touches_its_units(project, lamps):
    cmake = "add_library(p a.cc)\nadd_library(q b.cc)\n"
    files = {"a.cc": "int a = SIZE;\n", "b.cc": "int b;\n"}
    commit(project, {**files, "CMakeLists.txt": cmake + "target_compile_options(p PRIVATE -DSIZE)"})
    assert places(project.write({"CMakeLists.txt": cmake}), "--changed-since=HEAD") == [("a.cc", 1)]
    assert "b.cc" not in dict(lamps.runs)


def test_review_shows_nothing_of_a_unit_that_reads_outside(project, lamps, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "push")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    (tmp_path / "private.h").write_text("#if LAMP > 1\nint a = privateWord;\n#endif\n")
    commit(project, {"a.cc": f'{LAMP}#include "{tmp_path}/private.h"\n'})
    project.write({"b.cc": "#include <cstddef>\n" + BROKEN})
    assert "privateWord" in project.run("check", *COMPILE).stdout
    result = project.run("review", *COMPILE)
    assert "privateWord" not in result.output and "lampOn" in result.stdout
    assert "a.cc: it may read a file outside the checkout" in result.stderr


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_both_of_nvccs_passes_are_asked(project, lamps):
    lamps.nvcc = shutil.which("nvcc")
    device = "__global__ void k() {\n#ifdef __CUDA_ARCH__\n  lampUse(1);\n#endif\n}\n"
    (lamps.folder / "1/lamp.h").write_text("void lampOn();\n__device__ void lampUse(int);\n")
    (lamps.folder / "2/lamp.h").write_text("template <class T> void lampUse(T) {}\n")
    host = "#ifndef __CUDA_ARCH__\nvoid f() { lampOn(); }\n#endif\n"
    assert places(project.write({"a b.cu": LAMP + device + host})) == [("a b.cu", 4), ("a b.cu", 8)]


def test_a_run_without_the_option_imports_no_compiler_code(project):
    project.write({"a.cu": "void f() { cudaThreadSynchronize(); }\n"})
    script = (
        "import sys, cudnncompat as c; o = c.Options(support={'cuda': '12'}); "
        "assert c.check('.', o).findings and c.fix('.', o, unsafe=True).changed; "
        "print([m for m in sys.modules if m.endswith(('.toolchains', '.runner', '.gate'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_source_that_the_build_misses_gets_its_neighbours_flags(project, lamps):
    cmake = "add_library(p a.cc)\ntarget_compile_definitions(p PRIVATE SIZE=2)\n"
    project.write({"CMakeLists.txt": cmake, "a.cc": "int a;\n", "b.cc": "int b = SIZE;\n"})
    assert "compiled 2 units whole" in said(project)


def test_a_guessed_folder_hides_no_header_of_the_toolchain(project, lamps):
    project.write(
        {"ports/lamp.h": "", "ports/other.h": "", "a.cc": "#include <other.h>\n" + BROKEN}
    )
    assert places(project) == [("a.cc", 3)]


def test_nothing_counts_after_a_header_that_our_flags_may_have_broken(project, lamps):
    (lamps.folder / "2/lamp.h").write_text("Unknown start;\n")
    project.write({"a.cc": BROKEN + "int a = SIZE;\n"})
    assert places(project) == []
    assert places(project, "-DSIZE") == [("a.cc", 1)]


@pytest.mark.parametrize(("recipe", "expected"), [("nvcc -Xcompiler -O2", True), ("g++", False)])
def test_a_host_file_goes_through_nvcc_if_the_makefiles_do_that(project, recipe, expected):
    project.write({"mk/rules.mk": f"main.o: main.cpp\n\t{recipe} -c $<\n", "src/k.cuh": ""})
    project.write({"src/a.cpp": '#include "k.cuh"\n', "src/plain.cpp": ""})
    ((context, _),) = Targets(["."], Options()).batches
    jobs = Jobs(context.project, context.settings)
    assert jobs.needs_nvcc(f"{project.root.as_posix()}/src/a.cpp") == expected
    assert not jobs.needs_nvcc(f"{project.root.as_posix()}/src/plain.cpp")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", True),
        ("target_link_libraries(p CUDA::cudart)", False),
        ("target_include_directories(p PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})", False),
        ("include_directories(${CUDA_INCLUDE_DIRS})", False),
        ("include_directories(SYSTEM ${CUDA_HOME}/include)", False),
        ("include_directories(/opt/cuda/include)", False),
    ],
)
def test_and_if_cmake_tells_no_other_compiler_where_the_toolkit_is(project, line, expected):
    project.write(
        {"CMakeLists.txt": f"add_library(p a.cpp)\n{line}", "a.cpp": "#include <cuda.h>\n"}
    )
    ((context, _),) = Targets(["."], Options()).batches
    jobs = Jobs(context.project, context.settings)
    assert jobs.needs_nvcc(f"{project.root.as_posix()}/a.cpp") == expected
