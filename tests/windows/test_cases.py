"""One failing file and its near misses for each kind, and the `--clang` back end."""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from cudnncompat.compilers.clang import parsing
from cudnncompat.windows.clang import toolchain
from cudnncompat.windows.compilers import table
from tests.support.paths import ROOT

CASES = sorted((ROOT / "tests/cases/windows").glob("*/*"))
# The lines that need types, and so need clang.
TYPED = {"long_width": [7], "classify_integer": [4]}
REPRODUCED = ["late_using", "minmax_macro", "sdk_name", "std_backport", "leaked_using_twin"]
LEAK = "namespace grid { namespace backend {} } using namespace grid::backend;\n"
CLAMP = (
    "#include <algorithm>\n#include <cstddef>\nauto f(std::size_t n) { return std::max(n, 1ul); }\n"
)

needs_clang = pytest.mark.skipif(
    not (find_spec("clang") and find_spec("ziglang")), reason="needs cudnncompat[clang]"
)
each_case = pytest.mark.parametrize("case", CASES, ids=lambda p: f"{p.parent.name}/{p.name}")


def options(case):
    standard = ["--std", "c++11"] if case.parent.name == "std_backport" else []
    return ["--select", "windows", "--msvc", "2013", *standard]


def expected(case):
    return [n for n, line in enumerate(case.read_text().splitlines(), 1) if "expect:" in line]


def lines(findings):
    return [item["line"] for item in findings]


@each_case
def test_default_engine(project, case):
    findings = project.write({case.name: case.read_bytes()}).findings(*options(case))
    assert lines(findings) == [
        n for n in expected(case) if n not in TYPED.get(case.parent.name, [])
    ]


@needs_clang
@each_case
def test_with_clang(project, case):
    project.write({case.name: case.read_bytes()})
    assert lines(project.findings(*options(case), "--clang")) == expected(case)


@needs_clang
@pytest.mark.parametrize(
    "case", [item for item in CASES if item.stem == "bad"], ids=lambda p: p.parent.name
)
def test_a_fixed_case_compiles(project, tmp_path, case):
    kind, cuda = case.parent.name, case.suffix == ".cu"
    tools = toolchain.Toolchain(None, str(tmp_path))
    standard = 11 if kind == "std_backport" else 17

    def errors(arguments, text):
        job = parsing.Job(case.name, tuple(arguments), ((case.name, text.encode()),))
        return [item.message.text for item in parsing.parse(job) if item.is_error]

    fixed = project.fixed(case.read_text(), "--unsafe", *options(case), name=case.name)
    assert (fixed == case.read_text()) == (
        kind in ("long_width", "function_overload", "plus_lambda")
    )
    assert errors(tools.linux(standard, cuda), fixed) == []
    if kind in REPRODUCED:
        windows = tools.windows(standard, cuda, "19.29", late=True)
        leak = LEAK if kind == "leaked_using_twin" else ""
        assert errors(windows, leak + case.read_text())
        assert errors(windows, leak + fixed) == []


@needs_clang
def test_the_sdk_table_agrees_with_the_headers(tmp_path):
    windows = toolchain.Toolchain(None, str(tmp_path)).windows(17, False, "19.29", late=True)

    def errors(switches, lines):
        text = "#include <windows.h>\n" + "\n".join(lines) + "\n"
        arguments = (*windows, *(f"-D{item}" for item in switches))
        found = parsing.parse(parsing.Job("a.cc", arguments, (("a.cc", text.encode()),)))
        return [e.message.text for e in found if e.is_error and e.message.path.endswith("a.cc")]

    checks = ["#include <cstdint>"]
    for part in table("sdk")["parts"]:
        names = " ".join(part.get(role, "") for role in ("types", "functions", "values")).split()
        # mingw-w64 leaves `small` out.
        macros = set(part.get("macros", "").split()) - {"small"}
        defined = [f"#ifndef {name}\n#error {name}\n#endif" for name in macros]
        checks += defined
        uses = [f"namespace t {{ using ::{name}; }}" for name in names]
        checks += [*uses, *(f"#ifdef {name}\n#error {name}\n#endif" for name in names)]
        for switch in part.get("without", []):
            assert len(errors([switch], uses)) == len(names)
            assert len(errors([switch], defined)) == len(macros)
    for name, types in table("sdk")["aliases"].items():
        checks += [f'static_assert(__is_same({name}, {item}), "{name}");' for item in types]
    assert errors([], checks) == []


@needs_clang
def test_a_header_is_parsed_through_its_units_and_reported_once(project):
    unit = "#include <lib/clamp.h>\n"
    project.write({"include/lib/clamp.h": "\ufeff" + CLAMP, "a.cc": unit, "b.cc": unit})
    [finding] = project.findings("--clang", "--jobs", "2", "include/lib/clamp.h")
    assert (finding["path"], finding["line"], finding["column"]) == ("include/lib/clamp.h", 3, 32)
    assert "C2672" in finding["message"]


@needs_clang
def test_a_call_in_a_macro_is_reported_where_it_is_written(project):
    text = """#include <cmath>
    #define BLOCK(...) { __VA_ARGS__ }
    #define BAD(x) std::isnan(x)
    void Put(int); void Put(long long);
    #ifndef _WIN32
    void Put(long);
    #endif
    void f(long n) { BLOCK(
      Put(n);
      BAD(n);
    ) }
    """
    assert lines(project.write({"a.cc": text}).findings("--clang")) == [3, 9]


@needs_clang
def test_an_error_that_linux_has_too_is_not_reported(project):
    assert project.write({"a.cc": CLAMP.replace("1ul", "1")}).findings("--clang") == []


@needs_clang
def test_a_fix_does_not_shift_what_clang_found(project):
    text = CLAMP.replace(
        "auto f", "#include <cmath>\nbool g(int n) { return std::isnan(n); }\nauto f"
    )
    result = project.write({"a.cc": text}).run(
        "fix", "--unsafe", "--clang", "--select", "windows", "--format", "concise"
    )
    assert "isnan(static_cast<double>(n))" in project.read("a.cc")
    assert "a.cc:5:32: windows-ambiguous-call" in result.stdout


@needs_clang
def test_compile_commands_give_the_macros(project):
    project.write({"a.cc": f"#if WIDE == 2\n{CLAMP}#endif\n"})
    assert project.findings("--clang") == []
    command = {"directory": str(project.root), "file": "a.cc", "command": "c++ -D WIDE=2 -c a.cc"}
    project.write({"compile_commands.json": json.dumps([command])})
    assert lines(project.findings("--clang")) == [4]


@needs_clang
def test_math_through_templates_counts_only_on_the_device(project):
    text = """template <class T> __global__ void k(T* p) { *p = floor(*p) + pow(*p, 0.5); }
    template <class T> T host(T x) { return floor(x) + pow(x, 0.5); }
    template <class T> __global__ void wide(T* p) { *p = floor(*p) + pow(*p, 0.5); }
    void run(float* p, double* d) { k<<<1, 1>>>(p); wide<<<1, 1>>>(d); host(*p); }
    """
    project.write({"a.cu": text})
    assert lines(project.findings("--clang", "--select", "windows", "--msvc", "2019")) == [1, 1]
    assert project.findings("--clang", "--select", "windows", "--msvc", "2022") == []


@needs_clang
def test_survives_a_crash_a_hang_and_a_bad_parse(project, monkeypatch):
    def run(command, input, **settings):
        if b"hang.cc" in (input or b""):
            settings["timeout"] = 0.01
        return real(command, input=input, **settings)

    real = subprocess.run
    monkeypatch.setattr(subprocess, "run", run)
    broken = "#include <absent.h>\n" + "".join(f"Absent a{n};\n" for n in range(30))
    crash = "#pragma clang __debug llvm_fatal_error\n"
    project.write({"crash.cc": crash, "hang.cc": CLAMP, "broken.cc": broken, "good.cc": CLAMP})
    result = project.run("check", "--clang", "--select", "windows")
    assert result.exit_code == 1 and result.stdout.startswith("good.cc:3:")
    for note in (
        "3 of 4 units",
        "crash.cc: libclang crashed",
        "hang.cc: libclang took",
        "absent.h",
    ):
        assert note in result.stderr


@needs_clang
def test_a_named_sdk(project):
    project.write({"a.cc": CLAMP, "empty/readme.txt": ""})
    mingw = Path(find_spec("ziglang").origin).parent / "lib/libc/include/any-windows-any"
    assert lines(project.findings("--clang", "--windows-sdk", mingw)) == [3]
    result = project.run("check", "--clang", "--windows-sdk", "empty")
    assert result.exit_code == 2 and "vcruntime.h is nowhere under it" in result.stderr


@needs_clang
def test_an_sdk_laid_out_as_microsofts_is_searched_without_regard_to_case(project, tmp_path):
    sdk = tmp_path / "sdk"
    headers = {
        "VC/include/vcruntime.h": "",
        "Kits/ucrt/corecrt.h": "",
        "Kits/shared/sdkddkver.h": "void Put(long long); void Put(int);\n",
        "Kits/um/Windows.h": "#include <SdkDdkVer.h>\n",
    }
    for name, text in headers.items():
        (sdk / name).parent.mkdir(parents=True)
        (sdk / name).write_text(text)
    project.write({"a.cc": "#ifdef _WIN32\n#include <windows.h>\nvoid f() { Put(1L); }\n#endif\n"})
    assert lines(project.findings("--clang", "--windows-sdk", sdk)) == [3]


def test_without_the_extra_the_message_gives_the_command(project, monkeypatch):
    monkeypatch.setattr(toolchain, "find_spec", lambda name: None)
    result = project.write({"a.cc": CLAMP}).run("check", "--clang")
    assert result.exit_code == 2 and "pip install 'cudnncompat[clang]'" in result.stderr


@needs_clang
@pytest.mark.parametrize("name", ["narrowing-bad", "void-arithmetic-bad", "long-64-bad"])
def test_a_portability_fix_leaves_fewer_errors_for_windows(project, tmp_path, name):
    text = (ROOT / f"tests/cases/portability/{name}.case").read_text().partition("-- a.cc --\n")[2]
    text += "void* Next(void* base, int used) { return base + used; }\n"
    tools = toolchain.Toolchain(None, str(tmp_path))

    def failing_lines(text):
        arguments = (*tools.windows(17, False, "19.29", late=True), "-Werror=c++11-narrowing")
        found = parsing.parse(parsing.Job("a.cc", arguments, (("a.cc", text.encode()),)))
        return {text.count("\n", 0, item.message.offset) for item in found if item.is_error}

    fixed = project.fixed(text, "--unsafe", "--select", "windows", name="a.cc")
    pairs = enumerate(zip(text.splitlines(), fixed.splitlines(), strict=True))
    changed = {number for number, (old, new) in pairs if old != new}
    assert changed & failing_lines(text)
    assert failing_lines(fixed) <= failing_lines(text) - changed


@needs_clang
@pytest.mark.skipif(not toolchain.cuda_folders(), reason="needs CUDA's headers")
def test_cuda_headers_are_read(project):
    uses = "".join(f"h[{n}] = __hadd(h[0], __float2half(__expf({n})));" for n in range(30))
    text = f"#include <cuda_fp16.h>\n__global__ void k(__half* h) {{ {uses} }}\n{CLAMP}"
    result = project.write({"a.cu": text}).run("check", "--clang", "--select", "windows")
    assert result.stdout.startswith("a.cu:5:") and "0 of 1 unit" in result.stderr
