"""What the `api` rules report for the CUDA toolkit, NCCL and TensorRT."""

import pytest

from tests.support.expectations import assert_as_marked

MARKS = {
    "@gone": "api-removed",
    "@new": "api-too-new",
    "@args": "api-changed",
    "@clash": "api-clash",
}
ADVISE = "cudaMemAdvise(p, 8, cudaMemAdviseSetReadMostly, {})"
CUDA_12, SM_60 = ("--cuda", "12"), ("--cuda", "12", "--sm", "60")


def check(project, files, options=CUDA_12):
    files = {"a.cu": files} if isinstance(files, str) else dict(files)
    for mark, rule in MARKS.items():
        files = {n: text.replace(mark, f" // expect: {rule}") + "\n" for n, text in files.items()}
    return assert_as_marked(project, files, "--select", "api", *options)


@pytest.mark.parametrize(
    "text",
    [
        "int f(cudaDeviceProp* cards) { return cards[1].clockRate; }@gone",
        "int f(std::vector<cudaDeviceProp>& all) { return all.at(0).computeMode; }@gone",
        "struct G { cudaDeviceProp p_; int f() { return this->p_.clockRate; } };@gone",
        "using Props = cudaDeviceProp;\nint f(Props a, Props b) { return b.clockRate; }@gone",
        "void f() { cudaDeviceProp a, b; auto& c = b; use(c.clockRate); }@gone",
        "int f() { return other::properties()->clockRate; }@gone",
        "#define KHZ(p) (p).clockRate\nint f(cudaDeviceProp p) { return KHZ(p); }@gone",
        "void f(cudaStreamAttrValue v) { v.accessPolicyWindow.num_bytes = 0; }",
        "int f(hipDeviceProp_t p) { return p.clockRate; }",
        "void g(cudaDeviceProp p) {}\nint f(Mine p) { return p.clockRate; }",
        "struct Mine { int clockRate; };\nint f() { return make().clockRate; }",
        "template <class P> int f(P p) { return p.clockRate; }",
    ],
)
def test_a_field_counts_by_the_type_of_its_receiver(project, text):
    check(project, text)


def test_a_receiver_may_be_declared_in_a_header(project):
    header = "#include <NvInfer.h>\nclass Net { std::unique_ptr<nvinfer1::IRuntime> a_; Own* b_; };"
    source = '#include "net.h"\nNet::~Net() {\n  a_->destroy();@gone\n  b_->destroy();\n}'
    check(project, {"net.h": header, "net.cc": source}, ("--support", "tensorrt=8.6"))


@pytest.mark.parametrize(
    ("text", "versions"),
    [
        (f"void f(Ctx c) {{ {ADVISE.format('c.where()')}; }}@args", "12"),
        (f"void f(Ctx c) {{ {ADVISE.format('c.where()')}; }}", "13"),
        (f"void f(int d) {{ {ADVISE.format('d')}; }}@args", "13"),
        (f"void f(cudaMemLocation d) {{ {ADVISE.format('d')}; }}@args", "12"),
        (f"void f(cudaMemLocation d) {{ {ADVISE.format('d')}; }}", "12.2"),
        (f"void f(int d) {{ {ADVISE.format('d')}; }}", ">=12,<13"),
        (f"typedef int Id;\nvoid f(Id d) {{ {ADVISE.format('d + 1')}; }}@args", "12.4"),
        (
            "#if CUDART_VERSION < 13000\nusing Place = int;\n#else\n"
            f"using Place = cudaMemLocation;\n#endif\nvoid f(Place d) {{ {ADVISE.format('d')}; }}",
            "12",
        ),
        (
            "#if CUDART_VERSION < 13000\nint at(int);\n#else\ncudaMemLocation at(int);\n"
            f"#endif\nvoid f() {{ {ADVISE.format('at(0)')}; }}",
            "12",
        ),
        ("void f() { cudaGraphGetEdges(g, pick<1, 2>(a), b, &n); }@args", "12"),
        ("#define ENDS a, b\nvoid f() { cudaGraphGetEdges(g, ENDS, nullptr, &n); }", "13"),
        ("template <class... A> void f(A... a) { cuCtxCreate(c, 0, a...); }", "12"),
        ("void f(size_t n) { cudaStreamGetCaptureInfo(s, &a, 0, &g, &d, &n); }@args", "12"),
        (f"void f(int d) {{ {ADVISE.format('on ? d : cudaCpuDeviceId')}; }}@args", "13"),
        ("auto address = &cuCtxCreate;", "12"),
    ],
)
def test_a_call_counts_by_its_arguments(project, text, versions):
    check(project, text, ("--cuda", versions))


def test_c_has_no_overloads(project):
    call = "void f() { cudaGraphInstantiate(&e, g, 0, 0, 0); }"
    check(project, {"a.c": call + "@args", "b.cc": call}, ("--cuda", "11.8"))


@pytest.mark.parametrize(
    "text",
    [
        "#include <cub/cub.cuh>\nusing namespace cub;\nauto op = Max();@gone",
        "namespace t = thrust;\nt::identity<int> same;@gone",
        "auto op = hipcub::Max();\nauto other = mine::cub::Max();",
        "namespace cub { struct Max {}; }\nauto op = cub::Max();",
        "struct Max {};\nauto op = cub::Max();@gone",
        "#if CUB_VERSION < 300000\nauto op = cub::Max();\n#endif",
        "#if THRUST_MAJOR_VERSION < 3\nauto op = cub::Max();\n#endif",
        "#if CUDART_VERSION < 13000\nauto op = cub::Max();\n#endif",
        "#if CUB_VERSION >= 101300\nauto op = cub::Max();@gone\n#endif",
        "#include <cub/cub.cuh>\n#if CCCL_VERSION >= 2008002\ncuda::maximum<> op;\n#endif",
        "#include <opencv2/core.hpp>\nusing namespace cv;\nauto f = cuda::maximum;",
        "#if __CUDA_ARCH__ >= 1000\n__nv_fp4_e2m1 tiny;\n#endif",
        "#ifdef HAVE_STREAM_DEVICE\nauto f = cudaStreamGetDevice;\n#endif",
        "#ifdef HAVE_CUDA\nauto f = cudaStreamGetDevice;@new\n#endif",
        "#if defined(USE_AMD_ROCM) || __MUSA_ARCH__\nauto f = cudaThreadSynchronize;\n#endif",
        "#ifdef NO_HIP\nauto f = cudaThreadSynchronize;@gone\n#endif",
        "#ifdef USE_ROCM\nauto f = cudaThreadSynchronize;\n#endif",
    ],
)
def test_namespaces_and_guards(project, text):
    check(project, text)


def test_the_compilers_macros_guard_nothing_in_a_c_file(project):
    text = "#if __CUDACC_VER_MAJOR__ < 13\nint n = cudaThreadExit();{}\n#endif"
    check(project, {"a.c": text.format("@gone"), "b.cu": text.format("")})


def test_a_header_that_maps_the_api_to_hip_is_no_shim(project):
    names = "Malloc", "Free", "Memcpy", "ThreadExit"
    mapping = "".join(f"#define cuda{name} hip{name}\n" for name in names)
    source = '#ifdef FOR_AMD\n#include "map.h"\n#endif\nint n = cudaThreadExit();@gone'
    check(project, {"map.h": mapping, "a.cu": source, "hip/b.cu": "int n = cudaThreadExit();"})


def test_a_file_counts_for_the_versions_that_cmake_compiles_it_for(project):
    script = "find_package(CUDAToolkit REQUIRED)\nadd_library(x old.cu)\n"
    script += "if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)\n"
    script += "  target_sources(x PRIVATE new.cu)\nendif()"
    use = "auto f = cudaStreamGetDevice;"
    files = {"new.cu": '#include "new.h"', "new.h": use, "old.cu": use + "@new"}
    check(project, {"CMakeLists.txt": script, **files})


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("__device__ int f(int a) { return __dp4a(a, a, 0); }", CUDA_12),
        ("__device__ int f(int a) { return __shfl(a, 0); }@gone", CUDA_12),
        ("__device__ int f(int a) { return __shfl(a, 0); }", ("--cuda", ">=12,<13")),
        ("#if __CUDA_ARCH__ > 620\n__device__ void f() { __nanosleep(1); }\n#endif", SM_60),
        ("__device__ void f(float* p) { atomicAdd(p, 1); atomicAdd(out(), 1); }", SM_60),
        ("__device__ void f(half* p, half v) { atomicAdd(&p[1], v); }@new", SM_60),
        ("__device__ void f(char* p) { atomicAdd((__half*)p, v); }@new", SM_60),
        ("using namespace nvcuda;\nwmma::fragment<wmma::matrix_a> a;@new@new", SM_60),
        (
            "__device__ void f() { NV_IF_TARGET(NV_PROVIDES_SM_70, (__nanosleep(1);)) }",
            SM_60,
        ),
    ],
)
def test_intrinsics_count_by_architecture(project, text, options):
    check(project, text, options)


@pytest.mark.parametrize(
    "text",
    [
        "__device__ double atomicAdd(double* p, double v) { return 0; }@clash",
        "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600\n"
        "__device__ double atomicAdd(double* p, double v) { return 0; }\n#endif",
        "inline sycl::half __hmax_nan(sycl::half a, sycl::half b) { return a; }",
        "#define DEV __device__ inline\nDEV half __hmax_nan(half a, half b) { return a; }@clash",
        "__device__ Mine atomicAdd(Mine* p, Mine v) { return v; }",
        "static cudaError_t cudaStreamGetDevice(cudaStream_t s, int* d) { return {}; }@clash",
        "cudaError_t cudaStreamGetDevice(cudaStream_t s, int* d) { return {}; }",
        "enum { cudaMemLocationTypeHost = 2 };@clash",
        "#if CUDART_VERSION < 12020\nenum { cudaMemLocationTypeHost = 2 };\n#endif",
        "#ifdef CPU_ONLY\nenum { cudaMemLocationTypeHost = 2 };\n#endif",
    ],
)
def test_own_definitions(project, text):
    check(project, text, SM_60)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.c", "int n = cudaThreadExit();", CUDA_12),
        ("a.cc", "int n = CU_TARGET_COMPUTE_101;", CUDA_12),
        ("a.cu", "auto op = cub::Max();", CUDA_12),
        ("a.cu", "auto f = cub::DeviceFor::Bulk;", CUDA_12),
        ("a.cc", "int n = CUFFT_PARSE_ERROR;", CUDA_12),
        ("a.cc", "int n = CUBLASLT_MATMUL_DESC_A_SCALE_MODE;", CUDA_12),
        ("a.cc", "#include <nvToolsExt.h>", CUDA_12),
        ("a.cu", "__device__ int n = __reduce_add_sync(1, 2);", SM_60),
        ("a.cu", "__device__ int n = __ballot(1);", SM_60),
        ("a.cu", "__device__ __half __hmax_nan(__half a, __half b) { return a; }", SM_60),
        ("a.cc", "auto f = ncclCommSplit;", ("--support", "nccl=2.10")),
        ("a.cc", "nvinfer1::InterpolationMode mode;", ("--support", "tensorrt=8")),
    ],
)
def test_the_guard_in_the_message_settles_the_finding(project, name, text, options):
    findings = project.write({name: text + "\n"}).findings("--select", "api", *options)
    guard = findings[0]["message"].partition("'#if ")[2].partition("'")[0]
    project.write({name: f"#if {guard}\n{text}\n#endif\n"})
    assert guard and not project.findings("--select", "api", *options)


def test_the_guard_uses_a_macro_that_is_there(project):
    files = {
        "a.c": "int n = cudaThreadExit();@gone",
        "b.c": "#include <cuda.h>\nPFN_cuInit start;@gone",
    }
    runtime, driver = (finding["message"] for finding in check(project, files))
    assert runtime.endswith("'#if CUDART_VERSION < 13000' after including <cuda_runtime_api.h>")
    assert driver.endswith("'#if CUDA_VERSION < 13000'")


def test_no_guard_is_advised_for_a_name_that_no_supported_version_has(project):
    (finding,) = check(project, "int n = cudaThreadExit();@gone", ("--cuda", "13"))
    assert finding["message"].endswith("; use cudaDeviceReset")


def test_a_projects_own_copy_of_cub_is_judged_only_by_its_own_versions(project):
    files = {
        "third_party/cub/cub/version.cuh": "#define CUB_VERSION 101700",
        "a.cu": "#include <cub/cub.cuh>\nauto op = cub::Max();",
    }
    check(project, files)
    assert "at third_party/cub/cub/" in project.run("check", *CUDA_12).stderr
    check(project, files, (*CUDA_12, "--support", "cub=>=2,<3"))
    files["a.cu"] += "@gone"
    (finding,) = check(project, files, (*CUDA_12, "--support", "cub=2"))
    assert "missing from CUB 3" in finding["message"]


def test_a_copy_that_the_build_downloads_may_be_newer_than_the_toolkits(project):
    files = {
        "CMakeLists.txt": "FetchContent_Declare(cccl GIT_REPOSITORY ${URL})",
        "a.cu": "#include <cub/cub.cuh>\ncub::DeviceFor f;\ncub::Max op;@gone",
    }
    check(project, files)
    assert "only for removed names" in project.run("check", *CUDA_12).stderr


def test_a_run_names_the_libraries_that_it_cannot_check(project):
    headers = "curand.h", "nccl.h", "cublas_v2.h", "cuda_runtime.h"
    project.write({"a.cc": "".join(f"#include <{name}>\n" for name in headers)})
    (note,) = (line for line in project.run("check", *CUDA_12).stderr.splitlines() if "API" in line)
    assert "cuRAND (no table)" in note
    assert "NCCL (no versions stated under [nccl])" in note
    assert "cuBLAS" not in note and "TensorRT" not in note
    assert "CUDA before 8.0" in project.run("check", "--cuda", "7.5").stderr
