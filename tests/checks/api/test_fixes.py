"""The edits of the `api` rules. `scripts/check_api_fixes.py` gives every row to real compilers."""

import pytest

from cudnncompat.packs.api.index import apis_of
from cudnncompat.packs.loader import Packs

FIX = "--unsafe", "--select", "api"
OLD, NEW = "cuCtxCreate(&c, 0, d)", "cuCtxCreate(&c, nullptr, 0, d)"
CUB = "#include <cub/cub.cuh>\n"
FILL = "cudaDeviceProp p;\ncudaGetDeviceProperties(&p, d);\n"


def fixed(project, text, versions="12", name="a.cu"):
    return project.fixed(text, *FIX, "--cuda", versions, name=name)


def both(template):
    new, old = template.format(NEW), template.format(OLD)
    return f"#if CUDA_VERSION >= 13000\n{new}#else\n{old}#endif\n"


@pytest.mark.parametrize(
    "lines",
    [
        "  CHECK({});  // Why.\n",
        "  CHECK(first,\n        {});\n",
        "  if (wanted)\n    status = {};\n",
        "  if ({} != 0) {{\n",
        "  /* One\n     comment. */ {};\n",
        "  RUN([&] {{\n    go();\n    {};\n  }});\n",
    ],
)
def test_the_whole_statement_stands_twice(project, lines):
    function = "void f() {{\n{}}}\n" + "}}\n" * lines.endswith("{{\n")
    assert fixed(project, function.format(lines.format(OLD))) == function.format(both(lines))


def test_line_endings_are_kept(project):
    text = f"void f() {{\n{OLD};\n}}\n"
    expected = f"void f() {{\n{both('{};' + chr(10))}}}\n"
    assert fixed(project, text.replace("\n", "\r\n")) == expected.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("before", "after", "versions", "name"),
    [
        (OLD, NEW, "13", "a.cc"),
        (OLD, NEW.replace("nullptr", "NULL"), "13", "a.c"),
        (
            "cudaMemPrefetchAsync(p, n, cudaCpuDeviceId)",
            "cudaMemPrefetchAsync(p, n, cudaMemLocation{cudaMemLocationTypeHost, 0}, 0)",
            "13",
            "a.cu",
        ),
        ("cub::WARP_ANY(a < b, mask)", "__any_sync(mask, a < b)", "12", "a.cu"),
        ("::cudaThreadExit()", "::cudaDeviceReset()", "12", "a.cc"),
    ],
)
def test_a_form_that_every_version_has_needs_no_guard(project, before, after, versions, name):
    function = "void f() {{ {}; }}\n"
    assert fixed(project, function.format(before), versions, name) == function.format(after)


def test_no_argument_is_written_twice():
    packs = Packs().all()
    rows = [r for p in packs for a in apis_of(p) for v in a.fixes.rewrites.values() for r in v]
    calls = [row for row in rows if row.bracket == "("]
    assert calls
    assert [row for row in calls for n in range(1, 10) if row.new.count(f"${n}") > 1] == []


def test_the_guard_goes_when_the_floor_rises(project):
    function = "#include <cuda.h>\nvoid f() {{\n  {};\n}}\n"
    fixed(project, function.format(OLD))
    assert project.run("fix", "--cuda", "13").exit_code == 0
    assert project.read("a.cu") == function.format(NEW)


@pytest.mark.parametrize(
    "text",
    [
        f"#define START() {OLD}\nvoid f() {{ START(); }}",
        "void f() { cuCtxCreate(&c, /* flags */ 0, d); }",
        f"void f() {{ RUN([&] {{\n{'go();' + chr(10)}" + "go();\n" * 12 + f"{OLD}; }}); }}",
        "void f(Ctx c) { cudaMemAdvise(p, n, advice, c.where()); }",
        "PFN_cuCtxCreate create;",
        "__device__ void f(int m) { m += __shfl_down(m, 8); }",
        "#include <cub/cub.cuh>\ntemplate <> struct Traits<cub::CountingInputIterator<int>> {};",
        "#include <cub/cub.cuh>\nusing cub::Sum;",
        "#include <cub/cub.cuh>\nauto op = PREFIX cub::Sum();",
        "struct F : thrust::unary_function<int, int> { result_type operator()(int); };",
        "int f(int d) {\n" + FILL + "p.clockRate = 1;\n}",
        "int f(int d) {\n" + FILL + "p = other;\nreturn p.clockRate;\n}",
        "int f(int d) {\n" + FILL + "for (;;) { use(p.clockRate); refill(&p); }\n}",
        "int f(int d) {\n" + FILL + "return [p] { return p.clockRate; }();\n}",
        "int f(int d) {\n" + FILL + "done:\nreturn p.clockRate;\n}",
        "int f(int d) {\n" + FILL.replace("d);", "d++);") + "return p.clockRate;\n}",
        "int f(int d) {\n" + FILL.replace("cudaGet", "if (d) cudaGet") + "return p.clockRate;\n}",
        "int f(int d) {\ncudaDeviceProp p;\n{\ncudaGetDeviceProperties(&p, d);\n}\n"
        "return p.clockRate;\n}",
        "cudaDeviceProp p;\nint f(int d) {\ncudaGetDeviceProperties(&p, d);\nrefill();\n"
        "return p.clockRate;\n}",
    ],
)
def test_a_finding_without_a_fix(project, text):
    assert fixed(project, text + "\n") == text + "\n"
    assert project.findings("--select", "api", "--cuda", "12")


def test_a_field_is_fetched_once_where_the_device_is_still_known(project):
    head = "int f(int d) {\n" + FILL
    fetch = (
        "int p_clock_rate = 0;\ncudaDeviceGetAttribute(&p_clock_rate, cudaDevAttrClockRate, d);\n"
    )
    tail = "d = 5;\nreturn p.clockRate / p.major + p.clockRate;\n}\n"
    assert fixed(project, head + tail) == head + fetch + tail.replace("p.clockRate", "p_clock_rate")


def test_a_field_is_fetched_before_a_test_that_cannot_be_repeated(project):
    head, test = (
        "int f(int d) {\n  cudaDeviceProp p;\n",
        "  if (!cudaGetDeviceProperties(&p, d)) count();\n",
    )
    fetch = "  int p_compute_mode = 0;\n"
    fetch += "  cudaDeviceGetAttribute(&p_compute_mode, cudaDevAttrComputeMode, d);\n"
    before, after = (
        f"{head}{test}  return p.computeMode;\n}}\n",
        f"{head}{fetch}{test}  return p_compute_mode;\n}}\n",
    )
    assert fixed(project, before * 2) == after * 2


def test_a_macro_is_fixed_in_the_header_that_defines_it(project):
    project.write({"a.h": "#define DRAIN() cudaThreadSynchronize()\n"})
    project.write({"a.cu": '#include "a.h"\nvoid f() { DRAIN(); }\n'})
    assert project.run("fix", *FIX, "--cuda", "12").exit_code == 0
    assert project.read("a.h") == "#define DRAIN() cudaDeviceSynchronize()\n"


def test_an_include_goes_after_the_branches_that_choose_the_library(project):
    choice = "#ifdef OWN\n#include <own.h>\n#else\n#include <cub/cub.cuh>\n#endif\n"
    new = "#include <thrust/iterator/counting_iterator.h>\nthrust::counting_iterator<long> i(0);\n"
    assert fixed(project, choice + "cub::CountingInputIterator<long> i(0);\n") == choice + new


def test_a_guarded_include_is_added_once(project):
    text = "#include <cub/cub.cuh>\n" + "cub::Sum a;\n\ncub::Equality b;\n"
    assert fixed(project, text).count("#include <cuda/std/functional>") == 1


def test_two_fixes_in_one_statement_share_their_guards(project):
    text = fixed(project, "#include <cub/cub.cuh>\n\nauto pair = Reduce(cub::Max(), cub::Sum());\n")
    assert text.count("#if") == 2
    assert "Reduce(::cuda::maximum<>(), ::cuda::std::plus<>());\n#else" in text


def test_a_new_header_is_included_only_where_it_exists(project):
    use = "#if CUDART_VERSION >= 12090\nint lane = cub::LaneId();\n#endif\n"
    assert "#if CUB_VERSION >= 200800\n#include <cuda/ptx>" in fixed(project, CUB + use)
    both_in_one = "int n = cub::Sum()(0, cub::LaneId());\n"
    assert "#include <cuda/ptx>\n#endif" in fixed(project, CUB + both_in_one)


def test_the_new_name_is_not_the_projects_namesake(project):
    text = "namespace my {{ int cudaDeviceReset() {{ return {}(); }} }}\n"
    assert fixed(project, text.format("cudaThreadExit")) == text.format("::cudaDeviceReset")


def test_a_base_class_stays_if_another_file_uses_its_typedefs(project):
    project.write({"use.cu": '#include "a.cuh"\nH::result_type r;\n'})
    text = "struct H : thrust::unary_function<float, float> {};\n"
    assert fixed(project, text, name="a.cuh") == text


def test_a_build_that_maps_names_to_hip_by_hand_keeps_the_old_name(project):
    names = "Malloc", "Free", "Memcpy", "ThreadExit"
    project.write({"map.h": "".join(f"#define cuda{name} hip{name}\n" for name in names)})
    text = '#ifdef FOR_AMD\n#include "map.h"\n#endif\nvoid f() {\n  cudaThreadExit();\n}\n'
    guarded = (
        "#if CUDART_VERSION >= 13000\n  cudaDeviceReset();\n#else\n  cudaThreadExit();\n#endif\n"
    )
    assert fixed(project, text) == text.replace("  cudaThreadExit();\n", guarded)


def test_a_file_that_is_also_built_for_hip_keeps_the_old_form(project):
    project.write({"cudnncompat.toml": '[cuda]\nhip = ["a.cu"]\n'})
    text = CUB + "__device__ void f(int a) { cub::WARP_SYNC(a); }\n"
    assert "#else\n" + text.removeprefix(CUB) in fixed(project, text)
    assert fixed(project, text, name="b.cu") == text.replace("cub::WARP_SYNC", "__syncwarp")


def test_cudnns_plain_renames(project):
    text = "int n = cudnnOpsInferVersionCheck();\n"
    assert project.fixed(text, *FIX, "--cudnn", "9") == text.replace("Infer", "")
    assert project.fixed(text, *FIX, "--cudnn", "8").startswith("#if CUDNN_MAJOR >= 9\n")


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("t.tsv", "# format: 2\n# sampled: 1 2\nname\ngo\tfunction\n", "needs 3 to 8 columns"),
        ("t.tsv", "# format: 2\n# sampled: one\n", "'one' is not a version"),
        ("t.tsv", "", "must name the columns"),
        ("f.toml", 'fixes = [{ old = "go($1)", new = "run($2)" }]', "does not have"),
        ("f.toml", 'fixes = [{ old = "go", nwe = "run" }]', "'nwe'"),
        ("api.toml", '[[apis]]\ntable = "../t.tsv"', "must be in the folder"),
        ("api.toml", "[[apis]]", "'table' is missing"),
    ],
)
def test_a_projects_own_changes_and_their_mistakes(project, file, text, cause):
    files = {
        "cudnncompat.toml": 'packs = ["acme.toml"]\n[acme]\nversions = "1"\n',
        "acme.toml": 'name = "acme"\nreleases = ["1", "2"]\napi-changes = "api.toml"\n'
        "[[families]]\nmacros.ACME_VERSION = { scale = [100, 1, 0] }\n",
        "api.toml": '[[apis]]\ntable = "t.tsv"\nfixes = "f.toml"\n',
        "t.tsv": "# format: 2\n# sampled: 1 2\nname\ngo\tfunction\t..1\t-\t(int)\t-\n",
        "f.toml": 'fixes = [{ old = "go($1)", new = "run($1, 0)" }]',
    }
    assert project.write(files).fixed("int n = go(2);\n", *FIX) == "int n = run(2, 0);\n"
    result = project.write({file: text, "op.cc": "int n = go(2);\n"}).run("check")
    assert result.exit_code == 2
    assert f"{file}: " in result.stderr and cause in result.stderr


@pytest.mark.parametrize(
    ("other", "is_fixed"),
    [
        ('void f() { if (nvtxRangePushA("x")) { nvtxRangePop(); } }\n', True),
        ("#include <nvtx3/nvToolsExtOpenCL.h>\n", True),
        ("#include <nvToolsExtOpenCL.h>\n", False),
        ("int (*start)(const nvtxInitializationAttributes_t*);\n", False),
        ("int NVTX_API nvtxRangePushA(const char* text) { return 0; }\n", False),
    ],
)
def test_nvtx_stays_where_the_project_needs_the_old_headers(project, other, is_fixed):
    project.write({"b.cc": other})
    assert ("nvtx3" in fixed(project, "#include <nvToolsExt.h>\n")) == is_fixed
