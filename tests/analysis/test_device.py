"""Tests of the architecture in functions that only the GPU runs."""

import pytest

POLICY = ("--sm", "70", "--select", "dead")
BODY = "{\n#if __CUDA_ARCH__ >= 610\n  return Fast(x);\n#else\n  return slow;\n#endif\n}\n"
DEVICE = "__device__ int F(int x) " + BODY
ON_DEVICE = "#if __CUDA_ARCH__ >= 610\n{}\n#endif\n"
PAIRS = ON_DEVICE.format("typedef half2 Pair;\n#else\ntypedef float2 Pair;")

# The first file is the one to fix; then whether its fallback may go.
CASES = {
    "kernel": (
        {"a.cu": "template <class T>\n__global__ void __launch_bounds__(1) K() " + BODY},
        True,
    ),
    "method": (
        {"a.cu": "struct __align__(8) S {\n__device__ int F() const " + BODY + "};\n"},
        True,
    ),
    "macro": ({"a.cuh": "#define GPU __device__ inline\nGPU int F() " + BODY}, True),
    "after a lambda": ({"a.cu": "void G() { [] { }; }\n" + DEVICE}, True),
    "a header of CUDA files": ({"a.h": DEVICE, "k.cu": '#include "a.h"\n'}, True),
    "a helper that every pass has": (
        {"a.cu": ON_DEVICE.format("int Fast(int);\n#else\nint Fast(long);") + DEVICE},
        True,
    ),
    "host too": ({"a.cu": "__host__ " + DEVICE}, False),
    "host by a macro": ({"a.cu": "#define HD __host__\nHD " + DEVICE}, False),
    "host by an outside macro": ({"a.cu": "C10_HOST " + DEVICE}, False),
    "an outside macro in lower case": ({"a.cu": "__hostdev__ " + DEVICE}, False),
    "a default that the build may replace": (
        {"a.cu": "#ifndef GPU\n#define GPU __device__\n#endif\nGPU int F() " + BODY},
        False,
    ),
    "host on a prototype": (
        {"a.cu": '#include "f.h"\n' + DEVICE, "f.h": "__host__ __device__ int F(int);\n"},
        False,
    ),
    "host on a friend": ({"a.cu": "struct S { friend __host__ int F(int); };\n" + DEVICE}, False),
    "device on the prototype alone": (
        {"a.cu": "__device__ int F(int);\nint F(int x) " + BODY},
        True,
    ),
    "device on another overload": (
        {"a.cu": "__device__ int F(long);\nint F(int x) " + BODY},
        False,
    ),
    "a class that cannot be seen": ({"a.cu": "__device__ int S::F() " + BODY}, False),
    "a kernel that a macro makes": (
        {"a.cu": "#define K() __global__ void G() {}\nK() int F() " + BODY},
        False,
    ),
    "a type that differs, at one remove": (
        {"a.cu": PAIRS + "struct Row { Pair p; };\n__device__ int F(Row x) " + BODY},
        False,
    ),
    "a macro for a type that differs": (
        {
            "a.cu": ON_DEVICE.format("#define P half2\n#else\n#define P float2")
            + "__device__ int F(P x) "
            + BODY
        },
        False,
    ),
    "a type that differs, but is not used": ({"a.cu": PAIRS + DEVICE}, True),
    "a result that differs": (
        {"a.cu": ON_DEVICE.format("half2 Fast(int);\n#else\nfloat2 Fast(int);") + DEVICE},
        False,
    ),
    "constexpr": ({"a.cu": "constexpr " + DEVICE}, False),
    "no qualifier": ({"a.cu": "__device__ int y;\nint F() " + BODY}, False),
    "qualifier under a test": ({"a.cu": "#if A\n__device__\n#endif\nint F() " + BODY}, False),
    "macro that may be blank": (
        {"a.cu": "#if A\n#define GPU __device__\n#else\n#define GPU\n#endif\nGPU int F() " + BODY},
        False,
    ),
    "the project blanks the keyword": ({"a.cu": DEVICE, "cpu.h": "#define __device__\n"}, False),
    "a header that C++ includes": ({"a.cuh": DEVICE, "k.cc": '#include "a.cuh"\n'}, False),
    "a published header": ({"include/a.cuh": DEVICE}, False),
    "also built for HIP": ({"a.cu": DEVICE, "b.hip": ""}, False),
    "a function that the host pass lacks": (
        {"a.cu": '#include "f.h"\n' + DEVICE, "f.h": ON_DEVICE.format("int Fast(int) {}")},
        False,
    ),
    "a macro that the host pass lacks": (
        {"a.cu": ON_DEVICE.format("#define Fast(x) x") + DEVICE},
        False,
    ),
    "a function behind a flag": (
        {"a.cu": ON_DEVICE.format("#define NEW") + "#ifdef NEW\nint Fast(int);\n#endif\n" + DEVICE},
        False,
    ),
    "an include that the host pass lacks": (
        {"a.cu": ON_DEVICE.format("#include <fast.h>") + DEVICE},
        False,
    ),
    "a variable that the host pass lacks": (
        {"a.cu": "__device__ int F() {\n#ifdef __CUDA_ARCH__\nint x = 1;\n#endif\n" + BODY[2:]},
        False,
    ),
    "the macro in the code": ({"a.cu": DEVICE.replace("Fast(x)", "__CUDA_ARCH__")}, False),
    "a definition that outlives the function": (
        {"a.cu": DEVICE.replace("#else\n", "#else\n#define SLOW 1\n")},
        False,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_fallback(project, case):
    files, goes = CASES[case]
    name = next(iter(files))
    fixed = project.write(files).fixed(files[name], "--unsafe", *POLICY, name=name)
    assert ("return slow;" not in fixed) is goes
    assert "#ifdef __CUDA_ARCH__\n  return" not in fixed


def test_a_safe_cut_does_not_lose_the_reason_for_the_test(project):
    text = DEVICE.replace("#if ", "#if defined(__CUDA_ARCH__) && ")
    assert project.fixed(text, *POLICY, name="a.cu") == text
    assert "#" not in project.fixed(text, "--unsafe", *POLICY, name="a.cu")


def test_a_safe_cut_of_another_library_is_not_held_up(project):
    text = DEVICE.replace("#if ", "#if CUDART_VERSION >= 9000 && ")
    assert project.fixed(text, *POLICY, "--cuda", "12", name="a.cu") == DEVICE


def test_a_plain_test_for_the_device_pass_stays(project):
    text = DEVICE.replace("__CUDA_ARCH__ >= 610", "defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800")
    assert project.fixed(text, "--unsafe", *POLICY, name="a.cu") == text


@pytest.mark.parametrize(("depth", "goes"), [(200, True), (50_000, False)])
def test_braces_past_the_limit_leave_the_function_unknown(project, depth, goes):
    text = "__device__ int F() {" + "{" * depth + BODY + "}" * (depth + 1)
    assert ("slow" not in project.fixed(text, "--unsafe", *POLICY, name="a.cu")) is goes
