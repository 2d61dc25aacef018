"""Which names the `api` rules take for a library's, by scopes, bases and types."""

import pytest

from tests.checks.api.test_toolkit import check

CUB = "#include <cub/cub.cuh>\n"
OPEN = CUB + "using namespace cub;\n"
OWN = "struct Card { int clockRate; };\n"
TENSORRT = "--support", "tensorrt=8.6"
CUDA_13 = "--cuda", "13"


@pytest.mark.parametrize(
    "text",
    [
        OPEN + "template <class Max> struct Fold { int f() { return Max()(1, 2); } };",
        OPEN + "template <class Max> struct F { int f(); };\n"
        "template <class Max> int F<Max>::f() { return Max()(1, 2); }",
        OPEN + "template <template <class> class Max> int f() { return Max<int>()(1, 2); }",
        OPEN + "int f(Op Max) { return Max(1, 2); }",
        OPEN + "int f() { auto Max = [](int a) { return a; }; return Max(1); }",
        OPEN + "int f() { using Sum = Times; return Sum()(1, 2); }",
        OPEN + "struct B { int Sum(); };\nstruct D : B { int f(); };\nint D::f() { return Sum(); }",
        OPEN + "namespace mine { struct Sum {}; Sum s; }",
        OPEN + "int f() { using outside::Max; return Max()(1, 2); }",
        OPEN + "#define FOLD(Max) Max()(1, 2)\nint n = FOLD(Times);",
        OPEN + "auto op = Reduce<int>::Max();",
        CUB + "namespace a { using namespace cub; }\nnamespace b { auto op = Max(); }",
        CUB + "void f() { { using namespace cub; } Max(); }",
        CUB + "auto op = Max();\nusing namespace cub;",
        CUB + "void f() { namespace c = cub; }\nauto op = c::Max();",
        CUB + "template <class cub> void f() { typename cub::Max op; }",
        "namespace mine { namespace cub { struct Max {}; } cub::Max op; }",
        "void f(void (*cudaThreadExit)()) { cudaThreadExit(); }",
        "struct Api { int cudaThreadExit(); int f(); };\nint Api::f() { return cudaThreadExit(); }",
        "POINTER(cudaThreadExit##_p);\nvoid f() { cudaThreadExit = load(); cudaThreadExit(); }",
        "int f(int texture, int a) { return texture < a; }",
    ],
)
def test_a_name_that_means_something_else(project, text):
    check(project, text, CUDA_13)


@pytest.mark.parametrize(
    "text",
    [
        OPEN + "template <class Sum> void f();\nauto op = Sum();@gone",
        OPEN + "namespace mine { struct Max {}; }\nstruct A { int Max(); };\nMax op;@gone",
        OPEN + "void f() { int Max; }\nauto op = Max();@gone",
        CUB + "void f() { using namespace cub; { Max op; } }@gone",
        CUB + "namespace a { using namespace cub; }\nnamespace a { Max op; }@gone",
        CUB + "namespace a { using namespace cub; }\nusing namespace a;\nMax op;@gone",
        CUB + "void f() { namespace c = ::cub; c::Max op; }@gone",
        CUB + "template <class Max> void f() { cub::Max op; }@gone",
        CUB + "#ifdef USE_ROCM\nnamespace cub = hipcub;\n#endif\ncub::Max op;@gone",
        CUB + "void f(int cub) { cub::Max op; }@gone",
        CUB + "using cub::Max;@gone\nMax op;",
        "void f(int cudaThreadExit) {}\nint n = cudaThreadExit();@gone",
        "#if A\nint f(int) {\n#else\nint f(long n = cudaThreadExit()) {@gone\n#endif\n}",
        "void f() { cudaThreadExit(); }}@gone",
        "void f() { cub::Max op; }}@gone",
        '#include "nvToolsExtCuda.h"@gone',
    ],
)
def test_a_name_that_nothing_hides(project, text):
    check(project, text, CUDA_13)


@pytest.mark.parametrize(
    "shim",
    [
        "cudaError_t CUDARTAPI cudaThreadExit(void);",
        'extern "C" cudaError_t (CUDAAPI *cudaThreadExit)(void);',
        "EXPORT static inline cudaError_t\ncudaThreadExit() { return 0; }",
        "OPEN\ninline int cudaThreadExit() { return 0; }\n}",
        "namespace shim { int cudaThreadExit(); }\nusing shim::cudaThreadExit;",
        "#if A\nint cudaThreadExit(int) {\n#else\nint cudaThreadExit() {\n#endif\n}",
    ],
)
def test_a_shim_counts_though_macros_hide_its_syntax(project, shim):
    check(project, {"shim.h": shim, "a.cc": '#include "shim.h"\nint n = cudaThreadExit();'})


def test_a_header_can_open_the_namespace(project):
    files = {"a.h": OPEN, "b.h": '#include "a.h"', "a.cu": CUB + '#include "b.h"\nMax op;@gone'}
    check(project, files, CUDA_13)


@pytest.mark.parametrize(
    ("before", "is_fixed"),
    [
        ("using namespace std;", True),
        ("using namespace outside;", False),
        ("struct A : outside::Base {", False),
    ],
)
def test_a_lone_word_that_may_be_another_librarys_has_no_fix(project, before, is_fixed):
    end = " };" * before.endswith("{")
    call = "cub::DeviceReduce::Reduce(p, n, in, out, 8, Max(), 0)"
    text = f"{OPEN}{before}\nint f(int* in, int* out) {{ return {call}; }}{end}@gone"
    (finding,) = check(project, text, CUDA_13)
    assert bool(finding["fix"]) == is_fixed


@pytest.mark.parametrize(
    "text",
    [
        OWN + "int f(cudaDeviceProp p) { { Card p; return p.clockRate; } }",
        OWN + "int f(cudaDeviceProp p) { return [](Card p) { return p.clockRate; }({}); }",
        OWN + "int f(cudaDeviceProp p) { if (Card* p = find()) return p->clockRate; }",
        OWN + "int f(cudaDeviceProp p, std::vector<Card> v) { for (auto& p : v) p.clockRate; }",
        OWN + "int f(cudaDeviceProp p) { { Card p; } return p.clockRate; }@gone",
        OWN + "int f(Card p, cudaDeviceProp (&v)[2]) { for (auto p : v) g(p.clockRate); }@gone",
        OWN + "struct A { cudaDeviceProp p; }; struct B { Card p; };\n"
        "int f(B b) { return b.p.clockRate; }\nint g(A a) { return a.p.clockRate; }@gone",
        OWN + "struct A : cudaDeviceProp {};\nint f(A* a) { return a->clockRate; }@gone",
        OWN + "struct A : cudaDeviceProp { int f() { return clockRate; } };@gone",
        "struct A : cudaDeviceProp {}; struct B : A { int f(); };\n"
        "int B::f() { return this->computeMode + clockRate; }@gone@gone",
        "struct A : cudaDeviceProp { int clockRate; int f() { return clockRate; } };",
        "struct A : cudaDeviceProp { int clockRate; };\nint f(A a) { return a.clockRate; }",
        "struct A : cudaDeviceProp { int f(int clockRate) { return clockRate; } };",
        "cudaDeviceProp p;\nstruct A : Other { int f() { return clockRate; } };",
        "auto field = &cudaDeviceProp::clockRate;@gone",
        "struct cudaDeviceProp { int clockRate; } p;\nint f() { return p.clockRate; }",
        "#ifdef USE_ROCM\n#define cudaDeviceProp hipDeviceProp_t\n#endif\n"
        + OWN
        + "int f(cudaDeviceProp p) { return p.clockRate; }@gone",
    ],
)
def test_a_field_counts_by_scopes_and_bases(project, text):
    check(project, text)


@pytest.mark.parametrize(
    "text",
    [
        "using namespace nvinfer1;\nvoid f() { auto b = createInferBuilder(l); b->destroy(); }",
        "void f(Unknown u) { auto n = u->createNetworkV2(0); n->destroy(); }",
        "void f(samples::Pointer<nvinfer1::IRuntime> runtime) { runtime->destroy(); }",
        "namespace nvinfer1 { class IRuntime { void destroy(); }; }\n"
        "void f(nvinfer1::IRuntime* runtime) { runtime->destroy(); }",
    ],
)
def test_a_method_with_an_everyday_name_counts_by_its_class(project, text):
    check(project, {"a.cc": f"#include <NvInfer.h>\n{text}@gone"}, TENSORRT)
