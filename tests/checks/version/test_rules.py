"""The `version` rules."""

import pytest

from cudnncompat.analysis.mistakes.scales import wrong_scale
from cudnncompat.packs.loader import Packs
from tests.support.expectations import assert_as_marked
from tests.support.paths import ROOT

CASES = ROOT / "tests/cases" / "version-tests"
HEADERS = "#include <cuda.h>\n#include <cudnn.h>\n#include <nccl.h>\n"
DEAD = "--select", "dead"


def check(project, files, *arguments):
    files = {"op.cu": HEADERS + files + "\n"} if isinstance(files, str) else files
    return assert_as_marked(project, files, "--select", "version", *arguments)


def guarded(condition):
    return f"{HEADERS}#if {condition}\nint a;\n#endif\n"


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda path: path.name)
@pytest.mark.parametrize("policy", ["", "--cudnn 8 --cuda 10 --sm 60"])
def test_case(project, case, policy):
    check(project, {case.name: case.read_bytes()}, *policy.split())


@pytest.mark.parametrize(
    "condition",
    [
        "CUDNN_VERSION >= 9000",
        "CUDNN_VERSION < 99900",
        "CUDNN_VERSION <= 8999",
        "CUDNN_VERSION >= 100000",
        "CUDNN_VERSION >= 93000 && CUDNN_VERSION < 99000",
        "_MSC_VER >= 1960",
        "__CUDA_ARCH__ >= 10",
        "CUDA_VERSION < 11900",
        "CUDA_VERSION <= 11999",
        "CUDA_VERSION >= 12070",
        "CUDA_VERSION > 1",
        "CUDA_VERSION / 1000 >= 11",
        "__CUDA_ARCH__ >= 730",
        "__CUDA_ARCH__ < 1300",
        "_MSC_VER >= 1300 && _MSC_VER < 2000",
        "HIP_VERSION < 402",
        "NCCL_VERSION_CODE < 2200",
        "NCCL_VERSION_CODE >= NCCL_VERSION(2, 10, 0)",
        "CUDNN_MAJOR == 7 && CUDNN_MINOR >= 5",
        "CUDNN_MAJOR * 100 + CUDNN_MINOR >= 705",
        "CUDNN_MAJOR == REQUIRED_MAJOR && CUDNN_MINOR >= 5",
        "CUDNN_MINOR != CUDNN_OPS_MINOR",
        "CUDNN_VERSION >= 8000 && CUDNN_VERSION < 9000 && CUDNN_MINOR > 2",
        "__CUDACC_VER_MAJOR__ > 11 || __CUDACC_VER_MINOR__ >= 4",
        "defined(CUDNN_MINOR)",
        "(CUDNN_MAJOR == 8 || CUDNN_MAJOR == 9) && CUDNN_MINOR == 0",
        "CUDNN_MAJOR * 1000 + CUDNN_MINOR * 100 + CUDNN_PATCHLEVEL >= 9301",
        "__CUDACC_VER_MAJOR__ * 10 + __CUDACC_VER_MINOR__ >= 112",
        "0\n#if CUDA_VERSION >= 11400 || CUDNN_VERISON\n#endif",
        "defined(NCCL_VERSION)",
        "RCCL_MAJOR > 2 || ZIP_VERSION > 2 || CUDF_VERSION || CUDA_ARCH > 700 || CUDA_VERSION8",
        "defined(__CUDA_ARCH_LIST__) || defined(__CUDACC_VER__)",
    ],
)
def test_an_honest_condition_is_not_reported(project, condition):
    check(project, {"op.cu": guarded(condition)})


@pytest.mark.parametrize(
    ("wrong", "right", "words"),
    [
        ("CUDART_VERSION >= 11700", "CUDART_VERSION >= 11070", "false on every CUDA 11 release"),
        ("11400L <= (CUDA_VERSION)", "11040L <= (CUDA_VERSION)", "11.4 is 11040"),
        ("CUDA_VERSION >= 12700", "CUDA_VERSION >= 12070", "every CUDA 12 release"),
        ("CUDNN_VERSION >= 9100", "CUDNN_VERSION >= 90100", "true on every cuDNN 9 release"),
        ("CUDNN_VERSION >= 9140", "CUDNN_VERSION >= 91400", "9.14 is 91400"),
        ("CUDNN_VERSION < 10000", "CUDNN_VERSION < 100000", "false on every cuDNN 9 release"),
        ("CUDNN_VERSION >= 9010", None, "9.10 is 91000, and 9.1 is 90100"),
        ("CUDNN_MAJOR >= 8000", "CUDNN_MAJOR >= 8", "major version alone"),
        ("CUDNN_MAJOR >= 8200", None, "major version alone"),
        ("__CUDA_ARCH__ < 80", "__CUDA_ARCH__ < 800", "8.0 is 800"),
        ("NCCL_VERSION_CODE >= 20703", "NCCL_VERSION_CODE >= 2703", "2.7.3 is 2703"),
        ("HIP_VERSION >= 60200", "HIP_VERSION >= 60200000", "6.2 is 60200000"),
        ("ROCM_VERSION >= 5700", "ROCM_VERSION >= 50700", "5.7 is 50700"),
        ("_MSC_VER >= 2017", "_MSC_VER >= 1910", "19.10 is 1910"),
        ("CUDNN_MAJOR >= 7 && CUDNN_MINOR >= 5", "CUDNN_VERSION >= 7500", "false on cuDNN 8"),
        ("A && CUDNN_MINOR > 2 && CUDNN_MAJOR >= 9", "A && CUDNN_VERSION >= 90300", "next major"),
        ("CUDNN_MAJOR <= 8 && CUDNN_MINOR <= 2", "CUDNN_VERSION < 8300", "false on cuDNN 7.3"),
        ("CUDNN_MAJOR < 8 || CUDNN_MINOR < 4", "CUDNN_VERSION < 8400", "true on cuDNN 9"),
        (
            "CUDNN_MAJOR >= 8 && CUDNN_MINOR == 4",
            "CUDNN_MAJOR >= 8 && (CUDNN_MAJOR == 8 && CUDNN_MINOR == 4)",
            "true on cuDNN 9.4",
        ),
        (
            "NCCL_MAJOR >= 2 && NCCL_MINOR >= 7",
            "NCCL_MAJOR >= 2 && (NCCL_MAJOR > 2 || NCCL_MINOR >= 7)",
            "next major",
        ),
        ("CUDNN_MAJOR >= 7 && CUDNN_MINOR >= 6 && CUDNN_PATCHLEVEL >= 3", None, "only for cuDNN 7"),
        (
            "CUDNN_MAJOR * 1000 + 100 * CUDNN_MINOR >= 90100",
            "CUDNN_MAJOR * 1000 + 100 * CUDNN_MINOR >= 9100",
            "9.1 is 9100",
        ),
        ("CUDAT_VERSION > 9000", None, "did you mean CUDART_VERSION?"),
        ("CUDNN_MINOR >= 5", None, "starts over"),
        ("NCCL_VERSION >= 2700", None, "the version is NCCL_VERSION_CODE"),
        ("CUDNN_PATCH > 3", None, "CUDNN_PATCHLEVEL"),
        ("__CUDA_API_VERSION >= 9000", None, "use CUDA_VERSION"),
        ("CUDN_VERSION > 7000", None, "did you mean CUDNN_VERSION?"),
        ("defined(MSC_VER)", None, "did you mean _MSC_VER?"),
        ("__CUDA_ARCH >= 700", None, "did you mean __CUDA_ARCH__?"),
    ],
)
def test_message_and_fix(project, wrong, right, words):
    (finding,) = project.write({"op.cu": guarded(wrong)}).findings()
    assert words in finding["message"]
    assert project.fixed(guarded(wrong), name="op.cu") == guarded(wrong)
    assert project.fixed(guarded(wrong), "--unsafe", name="op.cu") == guarded(right or wrong)


def test_the_fix_of_a_number_follows_into_the_comment_that_repeats_it(project):
    text = "#if CUDART_VERSION >= N\n#else  // CUDART_VERSION < N\n#endif  /* N */\n// 11700\n"
    before, after = (text.replace(" N", f" {each}") for each in (11700, 11070))
    assert project.fixed(before, "--unsafe", name="op.cu") == after


@pytest.mark.parametrize(
    "text",
    [
        "void f() { if constexpr (CUDA_VERSION >= 11400) g(); }  // expect: version-scale",
        "bool b = p->on() && !(x < y || CUDA_VERSION < 11400);  // expect: version-scale",
        "bool f() { return fe::detail::get_backend_version() >= 9300; }  // expect: version-scale",
        'static_assert(CUDNN_VERSION >= 80400, "old");  // expect: version-scale',
        "int n = Pick(a[1], CUDNN_VERSION == 9000 ? 1 : 2);  // expect: version-scale",
        "#define RUN() do { if (CUDA_VERSION > 11400) g(); } while (0)  // expect: version-scale",
        "bool b = f(x) && CUDNN_MAJOR >= 7 && CUDNN_MINOR >= 5;  // expect: version-minor-alone",
        "void f() { if (CUDNN_MINOR >= 5) g(); }  // expect: version-minor-alone",
        "#define H CUDA_VERSION >= 11020\nbool b = !H;  // expect: version-helper-precedence",
        "void f() { if (CUDNN_MAJOR == 7) { if (CUDNN_MINOR >= 5) g(); } }",
        "bool b = CUDNN_MAJOR == 7 ? CUDNN_MINOR >= 5 : false;",
        "bool b = major == CUDNN_MAJOR && minor >= CUDNN_MINOR;",
        'void f() { printf("%d", CUDNN_MINOR); out << CUDNN_MINOR << 11400; }',
        "bool b = CUDA_VERSION >= 11400 - offset.get() || Scale(CUDA_VERSION) >= 11400;",
        '// CUDA_VERSION >= 11400\nauto s = "CUDA_VERSION >= 11400";',
        "bool b = (CUDA_VERSION >= ((;",
    ],
)
def test_cpp_expressions(project, text):
    check(project, text)


def test_a_mistake_in_a_helper_is_reported_once_where_it_is_written(project):
    header = """\
#include <cuda.h>
#include <cudnn.h>
#define HAS_POOLS (CUDA_VERSION >= 11200)  // expect: version-scale
#define HAS_POOLS_AND(x) ((x) && CUDA_VERSION >= 11300)  // expect: version-scale
#define NEW_RNN (CUDNN_MAJOR >= 7 && CUDNN_MINOR >= 2)  // expect: version-minor-alone
#define HAS_GRAPHS (CUDNN_VERISON >= 8000)  // expect: version-macro-unknown
#define CUDA_AT_LEAST(v) (CUDA_VERSION >= (v))
#define CUDNN_MIN(a, b, c) (CUDNN_VERSION >= (a * 1000 + b * 100 + c))
#define FROM(a, b) (CUDNN_MAJOR >= a && CUDNN_MINOR >= b)
#define LATE_MINOR (CUDNN_MINOR >= 5)
#define OLDEST 11400
"""
    user = """\
#include "versions.h"
#if HAS_POOLS && HAS_POOLS_AND(1) && NEW_RNN && HAS_GRAPHS
#elif CUDA_AT_LEAST(11040) && CUDNN_MIN(8, 1, 0) && CUDNN_MAJOR == 8 && LATE_MINOR
#endif
#if CUDA_AT_LEAST(11400)  // expect: version-scale
#elif CUDNN_MIN(9, 1, 0)  // expect: version-scale
#elif CUDA_VERSION >= OLDEST  // expect: version-scale
#elif FROM(7, 5)  // expect: version-minor-alone
#endif
"""
    findings = check(project, {"versions.h": header, "op.cc": user})
    assert [each["line"] for each in findings[1]["related"]] == [8]
    assert "CUDA_AT_LEAST(11040)  //" in project.fixed(user, "--unsafe")


def test_a_macro_that_stands_in_for_another_library_keeps_that_scale(project):
    text = """\
#if !defined(SPARSE_VERSION) && CUDA_VERSION < 10000
#define SPARSE_VERSION CUDA_VERSION
#endif
#if SPARSE_VERSION < 11300
#endif"""
    check(project, text)


def test_a_floor_can_pin_the_major(project):
    text = "#if CUDNN_MAJOR > 8 || CUDNN_MINOR >= 2\n#endif"
    assert len(project.write({"op.cu": HEADERS + text}).findings()) == 1
    check(project, text, "--cudnn", "8")
    check(project, "#if CUDNN_MAJOR < 8\n#error old\n#endif\n" + text)


@pytest.mark.parametrize(
    ("body", "use", "reported"),
    [
        ("CUDA_VERSION >= 11020", "H && A", False),
        ("CUDA_VERSION >= 11020", "H == 1", False),
        ("CUDA_VERSION >= 11020", "!(H) || !defined(H)", False),
        ("A && CUDA_VERSION >= 11020", "B || H", False),
        ("A || CUDA_VERSION >= 11020", "B && H", True),
        ("A && CUDA_VERSION >= 11020", "!H", True),
        ("CUDNN_MAJOR * 10 + CUDNN_MINOR", "H / 10 >= 8", True),
    ],
)
def test_precedence_is_reported_where_it_changes_the_result(project, body, use, reported):
    header = f"{HEADERS}#define H {body}\n"
    text = f'#include "h.h"\n#if {use}\n#endif\n'
    findings = project.write({"h.h": header, "op.cc": text}).findings()
    assert [each["rule"] for each in findings] == ["version-helper-precedence"] * reported
    assert project.fixed(text, "--unsafe") == (text.replace("H", "(H)") if reported else text)


MISSING = "#if CUDA_VERSION >= 11020  // expect: version-header-missing\n#endif\n"
TEST = "#if CUDA_VERSION >= 11020\n#endif\n"


@pytest.mark.parametrize(
    "files",
    [
        {"op.cc": MISSING + "#include <cuda.h>\n"},
        {"op.cc": '#include "a.h"\n' + MISSING, "a.h": "#include <cudnn.h>\n"},
        {"op.cc": '#include "a.h"\n', "a.h": "#include <vector>\n" + MISSING},
        {"op.cc": '#include "a.h"\n' + TEST, "a.h": "#include <cuda.h>\n"},
        {"op.cc": '#include <cuda.h>\n#include "a.h"\n', "a.h": "#include <vector>\n" + TEST},
        {"op.cc": TEST},
        {"op.c": "#include <stdio.h>\n" + TEST + "void f() { cuInit(0); }\n"},
        {"op.c": MISSING + "#include <cuda.h>\nvoid f() { cuInit(0); }\n"},
        {"op.cc": '#include "a.h"\n', "a.h": "#include <map>\n" + MISSING.replace("A_", "ART_")},
        {"op.cc": "#include <vector>\n#ifndef CUDA_VERSION\n#include <cuda.h>\n#endif\n"},
        {"op.h": "#include <vector>\n#ifdef CUDNN_VERSION\nvoid Adapt();\n#endif\n"},
        {"op.h": "#include <vector>\n#if CUDART_VERSION >= 11020\n#endif\n"},
        {"op.cc": "#include <vector>\n#if __CUDACC__ && CUDART_VERSION >= 11020\n#endif\n"},
    ],
)
def test_missing_header(project, files):
    check(project, files)


def test_a_macro_that_the_build_passes_is_neither_missing_nor_misspelt(project):
    files = {"op.cc": "#include <vector>\n" + TEST + "#ifdef CUDNN_PATCH\n#endif\n"}
    assert len(project.write(files).findings()) == 2
    check(project, files, "-DCUDA_VERSION=11080", "-DCUDNN_PATCH")
    command = '{"directory": ".", "file": "op.cc", "command": "c++ -DCUDA_VERSION=1 -DCUDNN_PATCH"}'
    check(project, {**files, "compile_commands.json": f"[{command}]"})


@pytest.mark.parametrize(
    ("floor", "before", "after"),
    [
        ("8", '#if CUDNN_MAJOR < 6\n#error "needs v6"', '#if CUDNN_MAJOR < 8\n#error "needs v8"'),
        ("8.2", "#if CUDNN_MAJOR <= 5\n#error 6 up", "#if CUDNN_VERSION < 8200\n#error 8.2 up"),
        ("9.1", "#if A && CUDNN_VERSION < 7000\n#error", "#if A && CUDNN_VERSION < 90100\n#error"),
        ("8", "#if CUDNN_MAJOR >= 7\n#else\n#error", "#if CUDNN_MAJOR >= 8\n#else\n#error"),
        ("8.2", "#if !MIN(7, 0, 5)\n#error 7.0.5", "#if !MIN(8, 2, 0)\n#error 8.2.0"),
        (
            "8",
            '#if 1\nstatic_assert(CUDNN_VERSION >= 7000, "cuDNN 7.0 or newer");',
            '#if 1\nstatic_assert(CUDNN_VERSION >= 8000, "cuDNN 8.0 or newer");',
        ),
        ("8", "#if CUDNN_VERSION <= 7605\n#error", None),
        ("8", "#if CUDNN_MAJOR < 9\n#error", None),
        ("8", "#if CUDNN_VERSION == 7104\n#error", None),
        ("8", "#if CUDNN_VERSION == 0\n#error", None),
        ("8", "#if CUDNN_MAJOR > 9\n#error", None),
        ("8", "#ifndef CUDNN_VERSION\n#error", None),
        ("8", "#if CUDNN_MAJOR < 6\n#error\n#elif CUDNN_MAJOR < 8\n#error", None),
    ],
)
def test_stale_floor(project, floor, before, after):
    head = HEADERS + "#define MIN(a, b, c) (CUDNN_VERSION >= a * 1000 + b * 100 + c)\n"
    text, arguments = f"{head}{before}\n#endif\n", ("--select", "version-floor-stale")
    project.write({"op.cc": text})
    assert not project.findings(*arguments) + project.findings("--select=version", "--cudnn", floor)
    assert len(project.findings(*arguments, "--cudnn", floor)) == bool(after)
    fixed = project.fixed(text, "--unsafe", "--cudnn", floor, *arguments)
    assert fixed == f"{head}{after or before}\n#endif\n"


@pytest.mark.parametrize(
    "text",
    [
        "#if CUDNN_MAJOR >= 7 || CUDA_VERSION >= 11400\nint a;\n#endif\n",
        "#if CUDNN_MAJOR >= 7 || defined(__CUDA_ARCH_)\nint a;\n#endif\n",
        "#define H (CUDNN_VERISON > 1)\n#if CUDNN_MAJOR >= 7 || H\nint a;\n#endif\n",
        "#define H (CUDNN_VERSION >= 9300)\n#if H\nint a;\n#endif\n",
        "void f() {\n  if (CUDNN_VERSION >= 9300) g();\n}\n",
        "void f() {\n  if (cudnnGetVersion() >= 9300) g();\n}\n",
        "void f() {\n  if (CUDNN_MAJOR >= 7 && CUDNN_MINOR >= 5) g();\n}\n",
    ],
)
def test_pruning_does_not_bury_a_mistake(project, text):
    assert project.write({"op.cc": HEADERS + text}).findings("--select", "version")
    assert project.fixed(HEADERS + text, "--unsafe", *DEAD, "--cudnn", "9.5") == HEADERS + text


def test_helpers_for_many_other_compilers_do_not_multiply(project):
    helpers = "".join(
        f"#ifdef C{n}\n#define C{n}_FROM(v) (C{n} >= v)\n#else\n#define C{n}_FROM(v) (0)\n#endif\n"
        for n in range(30)
    )
    others = " || ".join(f"C{n}_FROM(3)" for n in range(30))
    check(
        project, f"{helpers}#if {others} || CUDA_VERSION > 11400  // expect: version-scale\n#endif"
    )


def test_python_version_strings_are_not_ordered_as_text(project):
    text = 'import torch\nold = torch.version.cuda < "11.8"  # expect: version-scale\n'
    check(project, {"setup.py": text})


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda path: path.name)
@pytest.mark.parametrize(("newline", "encoding"), [("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_a_file_saved_on_windows_gives_the_same_result(project, case, newline, encoding):
    def results(data):
        findings = project.write({case.name: data}).findings()
        project.run("fix", "--unsafe")
        return findings, (project.root / case.name).read_bytes()

    def saved(data):
        return data.decode().replace("\n", newline).encode(encoding)

    findings, fixed = results(case.read_bytes())
    assert results(saved(case.read_bytes())) == (findings, saved(fixed))


@pytest.mark.parametrize("pack", Packs().all(), ids=lambda pack: pack.name)
def test_no_release_or_one_soon_to_come_is_on_the_wrong_scale(pack):
    major, minor, _ = pack.releases[-1]
    coming = [(major, minor + step, 0) for step in range(1, 5)]
    coming += [(major + step, later, 0) for step in (1, 2) for later in range(5)]
    macros = [each for each in pack.macros.values() if not each.parameters]
    numbers = {(each, each.value(v)) for each in macros for v in (*pack.releases, *coming)}
    assert [n for each, n in numbers for op in ("<", "==") if wrong_scale(pack, each, op, n)] == []


def test_python_that_cannot_be_parsed_gets_a_note(project):
    result = project.write({"old.py": "print torch.version.cuda\n"}).run(
        "check", "--select=version"
    )
    assert result.exit_code == 0
    assert "old.py:1: skipped" in result.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("op.cc", guarded("CUDNN_VERSION >= 9300")),
        ("op.cc", guarded("__CUDA_ARCH__ >= 75")),
        ("op.cc", guarded("CUDA_VERSION < 12000\n#if CUDA_VERSION >= 13100") + "#endif\n"),
        ("op.py", "import torch\nnew = torch.version.cuda >= '12.4'\n"),
    ],
)
def test_what_concerns_only_dropped_versions_is_not_reported(project, name, text):
    assert project.write({name: text}).findings("--select", "version")
    policy = "--cudnn", "9.5", "--cuda", "13", "--sm", "90"
    assert not project.findings("--select", "version", *policy)


@pytest.mark.parametrize(
    ("code", "policy", "is_wrong"),
    [
        ("return cudnnGetVersion() / 1000;", "8", True),
        ("return cudnnGetVersion() / 1000;", ">=8,<9", False),
        ("return cudnnGetVersion() / 10000;", "8", True),
        ("return cudnnGetVersion() / 10000;", "9", False),
        ("const int v = (int)cudnnGetVersion(); return v % 1000 / 100;", "8", True),
        ("int v; ncclGetVersion(&v); return v / 1000;", "8", True),
        ("return (CUDNN_VERSION / 1000) == 9;", "8", True),
        ("return CUDNN_VERSION / 1000 >= 8;", "8", False),
        ("return CUDNN_VERSION % 100;", "8", False),
        ("return CUDA_VERSION / 1000;", "8", False),
        ("int v = CUDNN_VERSION; return v < 9000 ? v / 1000 : 9;", "8", False),
        ("\n#if CUDNN_MAJOR < 9\nreturn CUDNN_VERSION / 1000;\n#endif\n", "8", False),
    ],
)
def test_a_version_that_is_decoded_on_one_scale(project, code, policy, is_wrong):
    project.write({"op.cc": f"{HEADERS}int f() {{\n  {code}\n}}\n"})
    assert len(project.findings("--select", "version", "--cudnn", policy)) == is_wrong


def test_python_that_decodes_on_one_scale(project):
    text = """\
import torch
def major():
    code = torch.backends.cudnn.version()
    return code // 1000  # expect: version-scale
def parts():
    return divmod(torch.backends.cudnn.version(), 1000)  # expect: version-scale
def is_new():
    return torch.backends.cudnn.version() // 1000 >= 8
def careful():
    code = torch.backends.cudnn.version()
    return code // 10000 if code >= 90000 else code // 1000
"""
    assert "reads 9.0 (90000) as major version 90" in check(project, {"op.py": text})[0]["message"]


def test_a_kernel_in_a_string_is_reported_and_not_fixed(project):
    text = 'const char* k = R"(\n#if __CUDA_ARCH__ >= 75\nint a;\n#endif\n)";\n'
    assert project.fixed(text, "--unsafe", "--select", "version") == text
    assert [found["rule"] for found in project.findings("--select", "version")] == ["version-scale"]


@pytest.mark.parametrize(("unit", "has_fix"), [("a.cu", True), ("a.c", False), ("a.cc", False)])
def test_a_number_for_nvcc_is_mended_only_where_nvcc_reads_it(project, unit, has_fix):
    files = {unit: '#include "a.h"\n', "a.h": "#if __CUDACC_VER_MAJOR__ >= 100000\n#endif\n"}
    (finding,) = project.write(files).findings("--select", "version-scale")
    assert bool(finding["fix"]) == has_fix
