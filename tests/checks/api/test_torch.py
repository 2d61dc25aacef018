"""PyTorch's table and fixes. `scripts/check_torch_fixes.py` holds them against the real headers."""

import pytest

from cudnncompat.packs.api.index import apis_of
from cudnncompat.packs.loader import builtin
from tests.support.paths import ROOT

HEAD = "#include <torch/extension.h>\n#include <ATen/cuda/CUDAContext.h>\n"
DISPATCH = 'AT_DISPATCH_FLOATING_TYPES(%s, "f", [&] { g<scalar_t>(); });'


def options(floor):
    return "--select", "api", "--support", f"torch={floor}"


def source(body):
    return (
        f"{HEAD}void f(torch::Tensor t, const at::Tensor* p, at::Scalar s, int n) {{\n{body}\n}}\n"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (DISPATCH % "t.type()", DISPATCH % "t.scalar_type()"),
        (DISPATCH % "p->type ( )", DISPATCH % "p->scalar_type()"),
        (
            "auto u = torch::zeros_like(t).view(n);\n" + DISPATCH % "u.type()",
            "auto u = torch::zeros_like(t).view(n);\n" + DISPATCH % "u.scalar_type()",
        ),
        (
            'AT_DISPATCH_ALL_TYPES_AND_HALF(t.type(), "f", [&] {});',
            'AT_DISPATCH_ALL_TYPES_AND(at::ScalarType::Half, t.scalar_type(), "f", [&] {});',
        ),
        (DISPATCH % "unseen().type()", None),
        (DISPATCH % "n ? t.type() : p->type()", None),
        ('AT_CHECK(n, "n");', 'TORCH_CHECK(n, "n");'),
        ("if (n) g(); else AT_CHECK(n);", "if (n) g(); else TORCH_CHECK(n);"),
        ("if (n) { AT_CHECK(n); } else g();", "if (n) { TORCH_CHECK(n); } else g();"),
        ("if (n) AT_CHECK(n); else g();", None),
        ("if (n) if (n) g(); else AT_CHECK(n); else g();", None),
        ("if (n) if (n) AT_CHECK(n); else g();", None),
        (
            '#define C(x) AT_CHECK(x, #x " is 0")\nC(n);',
            '#define C(x) TORCH_CHECK(x, #x " is 0")\nC(n);',
        ),
        ("#define C(x) AT_CHECK(x)\nif (n) C(n); else g();", None),
        ("THCudaCheck(cudaGetLastError());", "C10_CUDA_CHECK(cudaGetLastError());"),
        ("return THCudaCheck(cudaGetLastError());", None),
        ("THCudaFree(next_state(), p);", None),
        ('THArgCheck(n, 1, "no " "n");', 'TORCH_CHECK(n, "no " "n");'),
        ('THArgCheck(n, 1, "n is %d", n);', None),
        ('THArgCheck(n, 1, "100%%");', None),
        ('if (n) THError("n"); else g();', None),
        ("THError(text);", None),
        ("THCudaBlas_Sgemv(next_state(), 't', n);", None),
        (
            "THCState *state = at::globalContext().getTHCState();\n"
            "g(THCState_getCurrentStream(state));",
            "g(at::cuda::getCurrentCUDAStream().stream());",
        ),
        ("THCState *state = at::globalContext().lazyInitCUDA();\ng(state);", None),
    ],
)
def test_a_use_that_new_releases_refuse(project, before, after):
    assert project.write({"a.cu": source(before)}).findings(*options("2.1"))
    fixed = project.fixed(source(before), "--unsafe", *options("2.1"), name="a.cu")
    assert fixed == source(after or before)


@pytest.mark.parametrize(
    "body",
    [
        "g(t.type().is_cuda(), t.type(), t.data<float>());",
        DISPATCH % "t.type().scalarType()",
        DISPATCH % "s.type()",
        DISPATCH % "convert(t.type(), n)",
        'AT_DISPATCH_FLOATING_TYPES(t.scalar_type(), "f", [&] { g(t.type(), n); });',
        "tensorflow::Tensor other;\nother.solve(n);",
        "torch::stable::Tensor other;\nother.solve(n);",
        "using namespace at;\nCPUGenerator mine;",
        "torch::fft::fft(t);",
        "#if TORCH_VERSION_MAJOR < 2\nAT_CHECK(n);\n#endif",
    ],
)
def test_code_that_every_release_takes(project, body):
    assert not project.write({"a.cu": source(body)}).findings(*options("2.1"))


@pytest.mark.parametrize(
    ("body", "rule", "symbol"),
    [
        ("t.solve(t);", "api-removed", "at::Tensor::solve"),
        ("torch::symeig(t);", "api-removed", "torch::symeig"),
        ("c10::SymInt size;", "api-too-new", "c10::SymInt"),
        ("t.const_data_ptr();", "api-too-new", "at::Tensor::const_data_ptr"),
    ],
)
def test_a_name_is_known_in_each_namespace(project, body, rule, symbol):
    (found,) = project.write({"a.cu": source(body)}).findings(*options("1.8"))
    assert found["rule"] == rule
    assert found["message"].startswith(symbol)


def test_only_the_template_form_of_data_is_deprecated(project):
    project.write({"a.cu": source("t.data();\nt.data<float>();")})
    (found,) = project.findings("--select", "api-deprecated", "--support", "torch=2.1")
    assert found["line"] == 5


@pytest.mark.parametrize(
    ("floor", "argument", "name"),
    [
        ("1.11", "n", "at::ceil_div"),
        ("1.8", "n", "divide_rounding_up"),
        ("2.1", "g()", "divide_rounding_up"),
    ],
)
def test_division_uses_the_librarys_function_only_where_that_is_sure(
    project, floor, argument, name
):
    text = source(f"n = THCCeilDiv(n, {argument});")
    fixed = project.fixed(text, "--unsafe", *options(floor), name="a.cu")
    assert f"n = {name}(n, {argument});" in fixed
    assert ("ATen/ceil_div.h" in fixed) == (name == "at::ceil_div")


@pytest.mark.parametrize(
    ("given", "count"), [("torch::ScalarType", 1), ("at::ScalarType", 1), ("my::ScalarType", 0)]
)
def test_a_caster_that_pytorch_now_has(project, given, count):
    caster = f"template <>\nstruct type_caster<{given}> {{ int value; }};"
    project.write({"a.cc": f"{HEAD}namespace pybind11::detail {{\n{caster}\n}}\n"})
    assert [found["rule"] for found in project.findings(*options("2.1"))] == ["api-clash"] * count
    assert not project.findings(*options(">=2.1,<2.4"))


def test_a_project_without_versions_is_told(project):
    result = project.write({"a.cu": source("")}).run("check", "--cuda", "12")
    assert "PyTorch (no versions stated under [torch])" in result.output


THC, CONTEXT = "#include <THC/THC.h>\n", "#include <ATen/cuda/CUDAContext.h>\n"
OLD, NEW = "#include <ATen/CUDAGeneratorImpl.h>\n", "#include <ATen/cuda/CUDAGeneratorImpl.h>\n"
CHECK = "#include <vector>\nvoid f() { %s(g()); }\n"
ALLOCATE = "void* p = c10::cuda::CUDACachingAllocator::raw_alloc(1);\n"


@pytest.mark.parametrize(
    ("floor", "before", "after"),
    [
        ("2.1", THC, CONTEXT),
        ("2.1", CONTEXT + THC, CONTEXT),
        ("2.1", THC + NEW + CONTEXT, NEW + CONTEXT),
        ("2.1", f'{THC}#include "a.h"\n{CONTEXT}', f'{CONTEXT}#include "a.h"\n{CONTEXT}'),
        ("2.1", f"#if A\n{CONTEXT}#endif\n{THC}", f"#if A\n{CONTEXT}#endif\n{CONTEXT}"),
        ("2.1", THC + CHECK % "THCudaCheck", CONTEXT + CHECK % "C10_CUDA_CHECK"),
        ("2.1", THC + CHECK % "THError", CONTEXT + CHECK % "THError"),
        ("1.8", THC + CHECK % "THError", None),
        (
            "1.8",
            THC + ALLOCATE,
            "#include <c10/cuda/CUDACachingAllocator.h>\n" + CONTEXT + ALLOCATE,
        ),
        ("1.11", OLD, NEW),
        (
            "1.8",
            OLD,
            f"#if __has_include(<ATen/cuda/CUDAGeneratorImpl.h>)\n{NEW}#else\n{OLD}#endif\n",
        ),
    ],
)
def test_a_header_that_went_or_moved(project, floor, before, after):
    assert project.fixed(before, "--unsafe", *options(floor), name="a.cu") == (after or before)
    assert bool(project.findings(*options(floor))) == ("THError" in before)


@pytest.mark.parametrize(
    ("call", "new"),
    [
        (
            "THCudaBlas_Dgemm(state,\n  't', g(1, 2), n++)",
            "gemm<double>(at::kCUDA, 't', g(1, 2), n++)",
        ),
        ("THFloatBlas_gemv('t', g(1, 2))", "gemv<float>(at::kCPU, 't', g(1, 2))"),
    ],
)
def test_a_blas_call_keeps_all_its_arguments_but_the_state(project, call, new):
    fixed = project.fixed(source(f"{call};\n{call};"), "--unsafe", *options("2.1"), name="a.cu")
    assert fixed.count(f"\ncolumn_major_{new};") == 2
    assert fixed.count("void column_major_") == 1


@pytest.mark.parametrize(
    ("other", "is_fixed"),
    [
        ("void g(int state) { h(state); }", True),
        ("extern THCState* state;\nint n = h(state);", False),
    ],
)
def test_a_global_state_goes_once_no_source_uses_it(project, other, is_fixed):
    project.write({"b.cc": f"{HEAD}{other}\n", "train.py": "state = 1\n"})
    text = HEAD + "THCState* state = at::globalContext().lazyInitCUDA();\n"
    fixed = project.fixed(text, "--unsafe", *options("1.8"), name="a.cu")
    assert fixed.endswith("static const bool state = (start_cuda(), true);\n") == is_fixed


def test_the_program_for_the_real_headers_uses_every_row(project):
    before = (ROOT / "scripts/api_tables/torch_uses.cu").read_text("utf-8")
    after = ""
    for floor in ("1.4", "2.6"):
        after += project.fixed(before, "--unsafe", *options(floor))
        assert not project.findings(*options(floor))
    (api,) = apis_of(builtin("torch"))
    rows = (row for rows in api.fixes.rewrites.values() for row in rows)
    # 1.4 does not have that header yet.
    for row in (row for row in rows if row.name != "ATen/CUDAGeneratorImpl.h"):
        assert row.name.rpartition("::")[2] in before
        assert row.new.partition("$")[0].rstrip() in after


@pytest.mark.parametrize(
    ("head", "count"),
    [("#include <vector>\n", 1), ("#include <glog/logging.h>\n", 0), ('#include "log.h"\n', 0)],
)
def test_a_macro_that_another_library_may_supply(project, head, count):
    project.write({"a.cu": head + source("CHECK_EQ(n, 1);")})
    assert len(project.findings(*options("2.1"))) == count


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("#ifndef TORCH_CHECK\n#define TORCH_CHECK AT_CHECK\n#endif\n" + CHECK % "TORCH_CHECK", 0),
        (f"#ifdef OLD_PATHS\n{OLD}#else\n{NEW}#endif\n", 0),
        (f"#ifndef VERSION_GE_1_11\n{THC}#endif\n", 0),
        (f"#ifdef WITH_CUDA\n{THC}#endif\n", 1),
    ],
)
def test_a_test_that_stands_for_a_version(project, text, count):
    assert len(project.write({"a.cu": HEAD + text}).findings(*options("2.1"))) == count


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ('parse(torch.__version__) >= parse("2.9")', 0),
        ('parse(torch.__version__) >= parse("2.9.0.dev1")', 0),
        ('parse(torch.__version__) >= parse("2.3")', 1),
        ("torch.cuda.is_available()", 1),
    ],
)
def test_a_source_that_the_build_script_chooses(project, test, count):
    script = f'import torch\nfrom packaging.version import parse\nif {test}:\n    add("a.cpp")\n'
    project.write({"setup.py": f"# Only some build a.cpp.\n{script}"})
    project.write({"a.cpp": "#include <torch/csrc/stable/tensor.h>\n"})
    assert len(project.findings(*options("2.1"))) == count


ALLOCATOR = "#include <c10/cuda/CUDACachingAllocator.h>\n"
EXTENSION = "#include <torch/extension.h>\n"


@pytest.mark.parametrize(
    ("top", "test", "new_top"),
    [
        (
            "#ifdef GPU\n#include <cuda.h>\n#endif\n",
            "#ifdef GPU\n",
            "#ifdef GPU\n#include <cuda.h>\n%s#endif\n",
        ),
        ("", "#ifdef GPU\n", "#ifdef GPU\n%s#endif\n"),
        ("", "#if CPU_ONLY\n#else\n", "#if CPU_ONLY\n#else\n%s#endif\n"),
        (
            "#include <c10/cuda/CUDAStream.h>\n",
            "#ifdef GPU\n",
            "#include <c10/cuda/CUDAStream.h>\n%s",
        ),
    ],
)
def test_a_new_include_is_read_only_by_the_builds_that_need_it(project, top, test, new_top):
    body = f"void f(void* p) {{\n{test}  THCudaFree(0, p);\n#endif\n}}\n"
    project.write({"a.cpp": EXTENSION + top + body}).run("fix", "--unsafe", *options("2.4"))
    assert project.read("a.cpp").startswith(f"{EXTENSION}{new_top % ALLOCATOR}void f")


@pytest.mark.parametrize(
    ("files", "header"), [({}, "ATen/cuda/CUDAContext.h"), ({"THC.h": ""}, "THC.h")]
)
def test_a_header_that_is_named_without_its_folder(project, files, header):
    project.write({"a.cpp": f'{EXTENSION}#include "THC.h"\n', **files})
    project.run("fix", "--unsafe", *options("2.4"))
    assert project.read("a.cpp") == f'{EXTENSION}#include "{header}"\n'


def test_a_statement_that_only_added_the_standard_goes_whole(project):
    head = "from torch.utils.cpp_extension import BuildExtension, CppExtension\nflags = ['-O2']\n"
    tail = "setup(ext_modules=[CppExtension('a', ['a.cpp'], extra_compile_args=flags)],\n"
    tail += "      cmdclass={'build_ext': BuildExtension})\n"
    project.write({"a.cpp": EXTENSION, "setup.py": f"{head}flags += ['-std=c++14']\n{tail}"})
    project.run("fix", "--unsafe", *options("2.4"))
    assert project.read("setup.py") == head + tail
