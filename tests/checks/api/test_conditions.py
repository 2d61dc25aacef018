"""An API fix is offered only where its conditions hold, and changes all that depends on it."""

import pytest

FIX = "--unsafe", "--select", "api", "--cuda", "12"
CUB = "#include <cub/cub.cuh>\n"
COUNT = "cub::CountingInputIterator<int>"
BASE = "thrust::unary_function<char, int>"
CALL = "int operator()(char c) const;"
FILL = "cudaDeviceProp p;\ncudaGetDeviceProperties(&p, d);\n"


def changed(project, files, *options):
    """Return the names of the files that `fix` edits. There must be something to report."""
    files = {"a.cu": files} if isinstance(files, str) else files
    assert project.write(files).findings(*FIX[1:])
    assert project.run("fix", *FIX, *options).exit_code == 0
    return {name for name, text in files.items() if project.read(name) != text}


@pytest.mark.parametrize(
    ("body", "is_fixed"),
    [
        ("Block(t).Reduce(x, cub::Max());", True),
        ("cub::DeviceScan::InclusiveScan(t, n, in, out, cub::Min{}, n);", True),
        ("cub::Max op;\nBlock(t).Reduce(x, op);", True),
        ("auto op = cub::Max();\nBlock(t).Reduce(x, op);", True),
        ("x = cub::Max()(x, n);", False),
        ("cub::Max op;\nBlock(t).Reduce(x, op);\nx = op(x, n);", False),
        ("thrust::transform(in, in + n, in, out, cub::Max());", False),
        ("auto Reduce = [](auto op) { return op(1, 2); };\nReduce(cub::Max());", False),
        ("using Op = cub::Max;", False),
        ("using Op = cub::Sum;", True),
        ("struct Add : cub::Sum { using Sum::operator(); };", False),
        (f"{COUNT} it(n);\ng(it, it + 2, *it, it[1]);", True),
        (f"{COUNT} it{{0}};", True),
        (f"g({COUNT}(0));", True),
        (f"{COUNT} it = 0;", False),
        (f"{COUNT} it = {{0}};", False),
        (f"{COUNT} it(0);\nit = 5;", False),
        (f"{COUNT} it(0);\nauto left = (it - other);", False),
        (f"auto it = {COUNT}(0);\nout << it;", False),
        (f"{COUNT}::self_type it(0);", False),
        (f"Wrapper<{COUNT}> it(0);", False),
        ("cub::CountingInputIterator<short> it(0);", False),
        ("cub::CountingInputIterator<Unseen> it(0);", False),
        ("cub::WARP_ANY(g(n), mask);", True),
        ("cub::WARP_ANY(n++, n);", False),
        ("cub::WARP_ANY(g(n), h());", False),
        ("decltype(cuMemAdvise(p, 1, advice, n)) status;", False),
        ("cuMemAdvise(p, 1, advice, n);", True),
        ("decltype(cudaMemAdvise(p, 1, advice, n)) status;", True),
        ("CHECK(cudaThreadSynchronize());", True),
        ("run(cudaThreadSynchronize);", True),
        ("LOAD(cudaThreadSynchronize);", False),
        ("#define BOTH 0, n\ncuCtxCreate_v2(&c, BOTH, n);", False),
        ("#define cudaDeviceReset() Mine()\ncudaThreadExit();", False),
    ],
)
def test_a_use_in_a_function(project, body, is_fixed):
    assert bool(changed(project, f"{CUB}void f(int n, float x) {{\n{body}\n}}\n")) == is_fixed


@pytest.mark.parametrize(
    ("device", "other", "is_fixed"),
    [
        ("d", "// It may give cudaErrorInvalidDevice.\n", True),
        ("d", "bool IsMissing(int status) { return status == cudaErrorInvalidDevice; }\n", False),
        ("cudaCpuDeviceId", "int missing = cudaErrorInvalidDevice;\n", True),
    ],
)
def test_a_status_that_changes_must_matter_nowhere(project, device, other, is_fixed):
    text = f"int f(int d) {{\n  return cudaMemAdvise(p, n, advice, {device});\n}}\n"
    assert bool(changed(project, {"a.cu": text, "b.cc": other})) == is_fixed


def test_a_method_is_replaced_on_its_receiver(project):
    text = "#include <NvInfer.h>\nvoid f(nvinfer1::IBuilderConfig* c) {{ c->{}1 << 20); }}\n"
    options = *FIX[:3], "--support", "tensorrt=8.6"
    new = "setMemoryPoolLimit(nvinfer1::MemoryPoolType::kWORKSPACE, "
    assert project.fixed(text.format("setMaxWorkspaceSize("), *options) == text.format(new)


@pytest.mark.parametrize(("other", "is_fixed"), [("b.c", True), ("b.cc", False)])
def test_a_form_for_c_needs_a_header_that_only_c_reads(project, other, is_fixed):
    text = "static int f(void) {\n  return cudaMemAdvise(p, n, advice, 0);\n}\n"
    files = {"a.h": text, "a.c": '#include "a.h"\n', other: '#include "a.h"\n'}
    assert bool(changed(project, files)) == is_fixed


def test_a_published_class_keeps_its_base(project):
    text = f"struct F : {BASE} {{ {CALL} }};\n"
    assert changed(project, {"include/demo/f.h": text, "src/f.h": text}) == {"src/f.h"}


def test_a_new_name_does_not_join_a_colon(project):
    changed(project, CUB + "int f(int n) { return n ? 0 :cub::Sum()(n, 1); }\n")
    assert "n ? 0 : ::cuda::std::plus<>()(n, 1);" in project.read("a.cu")


def test_a_ballot_stays_signed(project):
    changed(project, CUB + "__device__ long f(int n) { return ::cub::WARP_BALLOT(n, ~0u); }\n")
    assert "return static_cast<int>(__ballot_sync(~0u, n));" in project.read("a.cu")


@pytest.mark.parametrize(
    ("text", "after"),
    [
        (f"struct F : {BASE} {{ {CALL} }};", "struct F {"),
        (f"struct F : public {BASE}, private G {{ {CALL} }};", "struct F : private G {"),
        (f"struct F : G, public {BASE} {{ {CALL} }};", "struct F : G {"),
        (f"struct F : {BASE} {{ F(int); {CALL} int by; }};", "struct F {"),
        (f"class F : {BASE} {{ int by; F(int b) : by(b) {{}} {CALL} }};", "class F {"),
        (
            f"struct H {{ typedef int result_type; result_type go(); }};\n"
            f"struct F : {BASE} {{ {CALL} }};",
            "struct F {",
        ),
        (f"using I = int;\nstruct F : {BASE} {{ I operator()(char) {{}} }};", "struct F {"),
        ("template <class T> struct F : thrust::unary_function<T, T> { T operator()(T); };", "F {"),
        (f"struct F : {BASE} {{ char operator()(char); }};", None),
        (f"struct F : {BASE} {{ const int& operator()(char); }};", None),
        (f"struct F : {BASE} {{ {CALL} long operator()(long); }};", None),
        (f"struct F : {BASE} {{ auto operator()(char c) {{ return c; }} }};", None),
        (f"struct F : {BASE} {{}};", None),
        (f"struct F : {BASE} {{ {CALL} int by; }};\nF f{{{{}}, 2}};", None),
        (f"struct F : {BASE} {{ F() : unary_function() {{}} {CALL} }};", None),
        (f"struct F : {BASE} {{ {CALL} }};\nstruct G : F {{ char operator()(char); }};", None),
        (f"struct F : {BASE} {{ {CALL} }};\nvoid g(const {BASE}& f);", None),
        (f"struct F : {BASE} {{ {CALL} }};\nauto g = thrust::not1(F());", None),
        (f'#include "apply.h"\nstruct F : {BASE} {{ {CALL} }};', None),
    ],
)
def test_a_base_class(project, text, after):
    files = {"a.cu": text + "\n", "apply.h": "template <class F> typename F::result_type go(F);\n"}
    assert bool(changed(project, files)) == bool(after)
    assert (after or BASE) in project.read("a.cu")


@pytest.mark.parametrize(
    ("body", "is_fixed"),
    [
        (FILL + 'printf("%d", p.clockRate);', True),
        (FILL + "EXPECT_GT(p.clockRate, 0);", True),
        (FILL + "int khz = p.clockRate;\nSave(p);", True),
        (FILL + "{ Other p; p.clockRate = 1; }\nreturn p.clockRate;", True),
        (FILL.replace(";\n", ";\nmemset(&p, 0, sizeof(p));\n", 1) + "return p.clockRate;", True),
        (FILL + "Adjust(p.clockRate);\nSave(p);", False),
        (FILL + "int& khz = p.clockRate;\nkhz = 1;\nreturn p.clockRate;", False),
        (FILL + "Read(&p.clockRate);\nreturn p.clockRate;", False),
        (FILL + "in >> p.clockRate;\nreturn p.clockRate;", False),
        (FILL + "++(p.clockRate);\nreturn p.clockRate;", False),
        (FILL + "SLOW_DOWN();\nreturn p.clockRate;", False),
        (FILL.replace(";\n", ";\nauto* q = &p;\n", 1) + "Refill(q);\nreturn p.clockRate;", False),
        (FILL.replace("cudaGet", "d = cudaGet") + "return p.clockRate;", False),
        ("#define NEXT d++\n" + FILL.replace(" d)", " NEXT)") + "return p.clockRate;", False),
        (f"#define SKIP(x)\n{FILL}SKIP(cudaGetDeviceProperties(&p, 1));\ng(p.clockRate);", False),
        ("static " + FILL + "f(d + 1);\nreturn p.clockRate;", False),
        (FILL + "int p_clock_rate = 2;\nreturn p.clockRate;", False),
    ],
)
def test_a_field(project, body, is_fixed):
    text = f"#define SLOW_DOWN() Slow(&p)\nint f(int d) {{\n{body}\n}}\n"
    text = text if "SLOW_DOWN()" in body else text.partition("\n")[2]
    assert bool(changed(project, text)) == is_fixed


def test_each_fill_gets_a_variable_of_its_own(project):
    again = "int one = p.clockRate;\ncudaGetDeviceProperties(&p, 1);\nreturn one + p.clockRate;\n"
    changed(project, f"int f(int d) {{\n{FILL}{again}}}\n")
    assert "cudaDeviceGetAttribute(&p_clock_rate_2, cudaDevAttrClockRate, 1);" in project.read(
        "a.cu"
    )
    assert "int one = p_clock_rate;" in project.read("a.cu")
    assert "return one + p_clock_rate_2;" in project.read("a.cu")


@pytest.mark.parametrize(
    ("before", "after", "is_fixed"),
    [
        ("", "", True),
        ("namespace demo {\n", "}\n", False),
        ("inline namespace v1 {\n", "}\n", False),
        ('extern "C" {\n', "}\n", False),
        ("struct Demo {\n", "};\n", False),
    ],
)
def test_an_include_is_added_only_at_file_scope(project, before, after, is_fixed):
    files = {
        "a.cu": f'{CUB}{before}#include "outer.inl"\n{after}',
        "outer.inl": '#include "inner.inl"\n',
        "inner.inl": '#include "tile.h"\nint one = *cub::ConstantInputIterator<int>(1);\n',
    }
    assert bool(changed(project, files)) == is_fixed


NVTX = "#include <nvToolsExt.h>\n"
ONES = CUB + "void f() { g(cub::ConstantInputIterator<int>(1)); }\n"


@pytest.mark.parametrize(
    ("text", "name", "other", "moved"),
    [
        (NVTX, "b.h", '#include "nvToolsExtCuda.h"\n', {"a.cu", "b.h"}),
        (NVTX, "b.h", "#include <nvtx3/nvToolsExt.h>  // Once nvToolsExt.h.\n", {"a.cu"}),
        (NVTX, "README.md", NVTX, {"a.cu"}),
        (NVTX, "b.h", NVTX.replace("\n", "  // cudnncompat: ignore[api-removed]\n"), set()),
        (NVTX, "b.h", f"#if CUDART_VERSION < 12090\n{NVTX}#endif\n", set()),
        (NVTX, "b.h", "#define TRACER <nvToolsExt.h>\n#include TRACER\n", set()),
        (NVTX, "config.h.in", NVTX, set()),
        (NVTX, "include/demo/trace.h", NVTX, set()),
        (NVTX, "vendor/trace.h", NVTX, set()),
        (NVTX, "vendor/stub.c", "int nvtxRangePop(void) { return 0; }\n", set()),
        (ONES, "b.cu", ONES, {"a.cu", "b.cu"}),
        (ONES, "b.cuh", CUB + "void g(cub::ConstantInputIterator<int> ones);\n", set()),
        (ONES, "b.cuh", "#define ONES cub::ConstantInputIterator<int>\n", set()),
        (ONES, "vendor/b.cu", ONES, set()),
    ],
)
def test_what_must_change_together(project, text, name, other, moved):
    files = {"cudnncompat.toml": 'exclude = ["vendor/"]\n', "a.cu": text, name: other}
    assert changed(project, files) == moved


def test_naming_one_file_moves_no_part_of_the_project(project):
    assert not changed(project, {"a.cu": NVTX, "b.cu": NVTX}, "a.cu")


def test_verbose_names_what_holds_a_fix_back(project):
    project.write({"a.cu": NVTX, "trace.pxd": 'cdef extern from "nvToolsExt.h":\n    pass\n'})
    assert "trace.pxd:1 names 'nvToolsExt.h'" in project.run("check", "--verbose", *FIX[1:]).output


@pytest.mark.parametrize(
    ("row", "after"),
    [
        ('{ old = "go($*)", new = "run(0, $*)", caution = "look" }', "run(0, 2)"),
        ("{ old = 'go($1)', new = 'run($1)', when = { 1 = '\\d' } }", "run(2)"),
        ('{ old = "go($*)", new = "run(0, $*)", not-under = "lane" }', "go(2)"),
        ('{ old = "go($1)", new = "run($1)", types = { 1 = ["int"] } }', "run(2)"),
        ('{ old = "go($1)", new = "run($1)", types = { 1 = ["long"] } }', "go(2)"),
        ('{ old = "go", new = "run", unless-used = ["n"] }', "go(2)"),
    ],
)
def test_a_users_own_table(project, row, after):
    files = {
        "cudnncompat.toml": 'packs = ["acme.toml"]\n[acme]\nversions = "1"\n',
        "acme.toml": 'name = "acme"\nreleases = ["1", "2"]\napi-changes = "api.toml"\n'
        "[[families]]\nmacros.ACME_VERSION = { scale = [100, 1, 0] }\n",
        "api.toml": '[[apis]]\ntable = "t.tsv"\nfixes = "f.toml"\n',
        "t.tsv": "# format: 2\n# sampled: 1 2\nname\ngo\tfunction\t..1\t-\t(int)\t-\n",
        "f.toml": f"fixes = [{row}]",
    }
    assert project.write(files).fixed("int n = go(2);\n", *FIX[:3]) == f"int n = {after};\n"
