"""`api-removed`, `api-too-new` and `api-deprecated`."""

import pytest

from tests.support.expectations import assert_as_marked
from tests.support.paths import ROOT

CASES = ROOT / "tests/cases" / "api"
OLD = "cudnnGetConvolutionForwardAlgorithm"  # Gone in 8.
REMOVED, TOO_NEW = "  // expect: api-removed", "  // expect: api-too-new"


def check(project, files, *arguments, versions="7.6"):
    files = {"op.cc": "#include <cudnn.h>\n" + files + "\n"} if isinstance(files, str) else files
    return assert_as_marked(project, files, "--select", "api", "--cudnn", versions, *arguments)


@pytest.mark.parametrize("case", sorted(CASES.glob("*.cc")), ids=lambda path: path.name)
def test_case(project, case):
    files = {each.name: each.read_bytes() for each in (case, CASES / "cudnncompat.toml")}
    assert_as_marked(project, files, "--select", "api")


def test_nothing_is_reported_without_a_policy(project):
    assert project.write({"op.cc": f"auto f = {OLD};\n"}).findings("--cuda", "11") == []


@pytest.mark.parametrize(
    ("versions", "name", "reported"),
    [
        # First sampled in 8.0.5, which says nothing about 8.0.4.
        ("8.0.1", "cudnnRNNBackwardData_v8", False),
        # In 8.9.7 and not in 8.9.0.
        ("8.9.0", "CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC", False),
        ("==7.4", "cudnnSetRNNBiasMode", False),
        ("==7.3", "cudnnSetRNNBiasMode", True),
        ("==6", "cudnnSetRNNDescriptor_v6", False),
        ("==6", "cudnnSetFilter4dDescriptor_v4", False),
        (">=6,<8", "cudnnSetFilter4dDescriptor_v4", True),
        ("8.5.9", "CUDNN_DATA_FP8_E4M3", True),
        ("10", "cudnnRNNForwardTraining", False),
        ("10", "cudnnCreate", False),
        ("<9", "cudnnOpsInferVersionCheck", True),
        (">=8,<9", "cudnnOpsInferVersionCheck", False),
    ],
)
def test_only_sampled_minor_releases_count(project, versions, name, reported):
    findings = project.write({"op.cc": f"auto x = {name};\n"}).findings("--cudnn", versions)
    assert bool(findings) == reported


@pytest.mark.parametrize(
    "text",
    [
        "#if CUDNN_VERSION > 7605\nauto f = cudnnBackendExecute;\n#endif",
        f"#if 0\nauto f = {OLD};\n#endif",
        f"#if !USE_CUDNN\nauto f = {OLD};\n#endif",
        "#ifdef CUDNN_SM_90\nint sm = CUDNN_SM_90;\n#endif",
        f"#if !CUDNN_VERSION_MIN(8, 0, 0)\nauto f = {OLD};\n#endif",
        f"#ifndef HAVE_CUDNN_V8\nauto f = {OLD};\n#endif",
        f"#if !DNN_AT_LEAST(8)\nauto f = {OLD};\n#endif",
        "#if !__has_include(<cudnn_graph.h>)\nauto f = cudnnRNNForwardTraining;\n#endif",
        f"auto f = table.{OLD}, g = table->{OLD}, h = dynload::{OLD};",
        f"auto my_{OLD} = {OLD}_v7;",
        f"#define NAME(x) #x\n#define SHOW(x) NAME(x)\nauto s = SHOW({OLD});",
        f"#define V7(x) x##_v7\nauto f = V7({OLD});",
        f"#define UNUSED(x)\nUNUSED({OLD});",
        f"#define PICK {OLD}##_v7\nauto f = PICK;",
        f"#define PICK {OLD}",
        f"#define {OLD} {OLD}_v7\nauto f = {OLD};",
        f"int (*{OLD})(int);\nint n = {OLD}(1);",
        f"decltype(&Pick) {OLD};\nint n = {OLD}(1);",
        "using cudnnAlgorithm_t = int;\ncudnnAlgorithm_t a;",
        "const char* cudnnGetLastErrorString();\nauto s = cudnnGetLastErrorString();",
    ],
)
def test_not_reported(project, text):
    check(project, text)


@pytest.mark.parametrize(
    "text",
    [
        f"#ifdef GPU\n#if USE_CUDNN == 1\nauto f = ::{OLD};{REMOVED}\n#endif\n#endif",
        f"#if __has_include(<cudnn.h>) && CUDNN_FP16\nauto f = {OLD};{REMOVED}\n#endif",
        f"void f() {{ (void){OLD}; }}{REMOVED}",
        f"int f() {{ return {OLD}(1); }}{REMOVED}",
        f"void f() {{ if (a) b(); else {OLD}(1); }}{REMOVED}",
        f"int n = 2 * {OLD}(1);{REMOVED}",
        f"#define CHECK(x) Check(x, #x)\nint n = CHECK({OLD});{REMOVED}",
        f"void f(const cudnnAlgorithm_t, int);{REMOVED}",
        f"int modes[] = {{0, CUDNN_CONVOLUTION_FWD_NO_WORKSPACE}};{REMOVED}",
        f"#if CUDNN_MAJOR == 8\nint {OLD}();\n#endif\nauto f = {OLD};{REMOVED}",
        f"#ifndef USE_CUDNN\nint {OLD}();\n#endif\nauto f = {OLD};{REMOVED}",
        f"#define A(x) B(x)\n#define B(x) {OLD}(x, A)\nint n = A(1);{REMOVED}",
        f"auto f = cudnnRNNForward;{TOO_NEW}",
        f"auto f = cudnnGetRNNDescriptor_v6;{TOO_NEW}{REMOVED}",
    ],
)
def test_reported(project, text):
    check(project, text)


@pytest.mark.parametrize(
    "text",
    [
        "typedef enum { A } cudnnAlgorithm_t;CLASH\ncudnnAlgorithm_t p;",
        "enum { A, CUDNN_DATA_BFLOAT16 };CLASH\nint type = CUDNN_DATA_BFLOAT16;",
    ],
)
def test_a_stand_in_for_every_version_is_no_use_and_clashes(project, text):
    check(project, text.replace("CLASH", "  // expect: api-clash"))


def test_a_table_of_format_1_from_an_older_release_still_loads(project):
    files = {
        "cudnncompat.toml": 'packs = ["acme.toml"]\n[acme]\nversions = "1"\n',
        "acme.toml": 'name = "acme"\nreleases = ["1", "2", "3"]\napi-table = "acme.tsv"\n'
        "[[families]]\nmacros.ACME_VERSION = { scale = [100, 1, 0] }\n",
        "acme.tsv": (CASES / "format-1.tsv").read_bytes(),
        "op.c": f"int a = acme_old();{REMOVED}\nint b = acme_new();{TOO_NEW}\n"
        "int c = acme_run(1);  // expect: api-changed\nint d = acme_same(1);\n",
    }
    assert "use acme_new" in assert_as_marked(project, files)[0]["message"]


def test_helpers_and_flags_from_another_file_are_followed(project):
    common = """\
#pragma once
#ifdef USE_CUDNN
#include <cudnn.h>
#define AT_LEAST(major) (CUDNN_MAJOR >= major)
#if AT_LEAST(8)
#define HAS_GRAPHS
#endif
#ifdef HAS_GRAPHS
#define FUSE 1
#else
#define FUSE 0
#endif
#endif
"""
    user = f"""\
#include "common.h"
#if AT_LEAST(8)
auto a = cudnnBackendExecute;
auto b = {OLD};{REMOVED}
#endif
#ifdef HAS_GRAPHS
auto c = cudnnBackendExecute;
auto d = {OLD};{REMOVED}
#else
auto e = {OLD};
auto f = cudnnBackendExecute;{TOO_NEW}
#endif
#if !FUSE
auto g = {OLD};
#endif
"""
    check(project, {"common.h": common, "op.cc": user})


def test_a_macro_counts_where_it_is_used_with_the_definition_in_force(project):
    header = f"""\
#include <cudnn.h>
#if CUDNN_MAJOR < 8
#define PICK {OLD}
#else
#define PICK {OLD}_v7
#endif
#define TRAIN(...) \\
  cudnnRNNForwardTraining(__VA_ARGS__)
"""
    user = f'#include "calls.h"\nauto f = PICK;\nint n = TRAIN(1, 2);{REMOVED}\n'
    (finding,) = check(project, {"calls.h": header, "op.cc": user})
    assert [(each["path"], each["line"]) for each in finding["related"]] == [("calls.h", 8)]


def test_a_header_counts_for_the_versions_that_include_it(project):
    files = {
        "legacy.h": f'#include "cycle.h"\nauto f = {OLD};\n',
        "cycle.h": '#include "legacy.h"\n',
        "middle.h": '#include "legacy.h"\n',
        "op.cc": '#include <cudnn.h>\n#if CUDNN_MAJOR < 8\n#include "middle.h"\n#endif\n',
    }
    check(project, files)
    files["legacy.h"] = files["legacy.h"].rstrip() + REMOVED
    files["other.cc"] = '#include <cudnn.h>\n#if CUDNN_MAJOR < 9\n#include "cycle.h"\n#endif\n'
    (finding,) = check(project, files, "legacy.h")
    assert "missing from cuDNN 8 (" in finding["message"]


def test_neither_a_copy_of_the_header_nor_a_mock_elsewhere_is_a_shim(project):
    files = {
        "vendor/cudnn.h": f"#define CUDNN_MAJOR 7\nint {OLD}(cudnnAlgorithm_t);\n",
        "tests/mock.cc": f"int {OLD}() {{ return 0; }}\n",
        "op.cc": f'#include "vendor/cudnn.h"\nauto f = {OLD};{REMOVED}\n',
    }
    check(project, files)


def test_stated_macros_and_other_policies_narrow_the_builds(project):
    text = f"#if defined(LEGACY) || CUDART_VERSION < 10000\nauto f = {OLD};\n#endif"
    check(project, text, "-ULEGACY", "--cuda", "11")
    assert project.findings("--select", "api", "--cudnn", "8", "--cuda", "11")


@pytest.mark.parametrize(
    "name", [OLD, "cudnnRNNSetClip", "CUDNN_DATA_FP8_E4M3", "cudnnSetFilter4dDescriptor_v4"]
)
def test_the_guard_in_the_message_settles_the_finding(project, name):
    arguments = "--select", "api", "--cudnn", "4"
    message = project.write({"op.cc": f"auto x = {name};\n"}).findings(*arguments)[0]["message"]
    guard = message.split("'")[1]
    assert not project.write({"op.cc": f"{guard}\nauto x = {name};\n#endif\n"}).findings(*arguments)


def test_deprecation_is_opt_in_and_can_be_withdrawn(project):
    project.write({"op.cc": "auto f = cudnnActivationForward;\ncudnnConvolutionMode_t mode;\n"})

    def lines(versions, *arguments):
        return [each["line"] for each in project.findings("--cudnn", versions, *arguments)]

    assert lines("9") == []
    assert lines("9", "--select", "api-deprecated") == [1, 2]
    assert lines("9.1", "--select", "api-deprecated") == [1]
    assert lines("==8", "--select", "api-deprecated") == []


def test_a_comment_silences_one_use(project):
    check(project, f"auto f = {OLD};  // cudnncompat: ignore[api]\nauto g = {OLD};{REMOVED}")


def test_the_text_output_folds_repeats_and_names_the_replacement(project):
    project.write({"op.cc": "auto f = cudnnRNNForwardTraining;\n" * 3 + f"auto g = {OLD};\n"})
    text = project.run("check", "--cudnn", "8").stdout
    assert text.count("error[api-removed]:") == 2
    assert "cudnnRNNForwardTraining is missing from cuDNN 9 (" in text
    assert (
        "use cudnnRNNForward, or guard it with '#if CUDNN_MAJOR < 9' (also on lines 2, 3)" in text
    )
    assert len(project.findings("--cudnn", "8")) == 4


def test_a_project_can_bring_its_own_table(project):
    pack = (
        'name = "acme"\nreleases = ["1", "2", "3"]\napi-table = "acme.tsv"\n'
        "[[families]]\nmacros.ACME_VERSION = { scale = [100, 1, 0] }\n"
    )
    files = {
        "cudnncompat.toml": 'packs = ["acme.toml"]\n[acme]\nversions = "1"\n',
        "acme.toml": pack,
        "acme.tsv": "# sampled: 1 2 3\r\nname\tkind\tfirst\tlast\r\nacme_go\tfunction\t1\t2\r\n",
        "op.c": f"int n = acme_go();{REMOVED}\n",
    }
    (finding,) = assert_as_marked(project, files)
    assert "'#if ACME_VERSION < 300'" in finding["message"]
    for table in ("name\tkind\tlast\nacme_go\tfunction\ttwo\n", "name\tkind\nacme_go\n", ""):
        result = project.write({"acme.tsv": table}).run("check")
        assert result.exit_code == 2
        assert "acme.tsv: " in result.stderr
