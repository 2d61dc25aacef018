"""What each reader finds that a build asks of its compilers."""

import pytest

from cudnncompat.build.options import architecture_spans
from cudnncompat.build.requests import links, of_cuda_compiler, standards_of

FLAG = "-arch=sm_70"


def read(build, name, text):
    model = build({name: text, "a.cu": "", "b.cc": ""})
    return model.system_of(f"{model.project.root}/{name}")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("CMakeLists.txt", "set(CMAKE_CUDA_STANDARD 17)\nset(CMAKE_CUDA_ARCHITECTURES 90a-real)",
         ["sm_90a", "c++17"]),
        ("CMakeLists.txt", "set(CMAKE_CUDA_ARCHITECTURES 60)\nadd_library(t a.cu)\n"
         "set_property(TARGET t PROPERTY CUDA_ARCHITECTURES 70)", ["sm_70"]),
        ("CMakeLists.txt", f"add_compile_options(-std=c++17 {FLAG})", ["sm_70"]),
        ("CMakeLists.txt", f"cuda_add_library(t a.cu OPTIONS {FLAG})\nother(-arch=sm_80)",
         ["sm_70"]),
        ("CMakeLists.txt", 'set(TORCH_CUDA_ARCH_LIST "8.6+PTX")', ["sm_86"]),
        ("Makefile", "CUDA_ARCH = 70\nCXXFLAGS = -std=c++11\nNVCCFLAGS = -std c++14",
         ["sm_70", "c++14"]),
        ("Makefile", f"all:\n\t@echo {FLAG}\n\tnvcc -arch sm_80 a.cu", ["sm_80"]),
        ("setup.py", 'os.environ.setdefault("CUDAARCHS", "70")\nos.getenv("OTHER", "80")',
         ["sm_70"]),
        ("setup.py", 'nvcc_flags = ["-std=c++17"]\nother = ["-std=c++11"]', ["c++17"]),
        ("setup.py", 'x = {"cxx": ["-std=c++11"], "nvcc": ["-std=c++17"]}', ["c++17"]),
        ("setup.py", f'def flags():\n    return ["{FLAG}"]', ["sm_70"]),
        ("setup.py", f'self.flags = ["{FLAG}"]\nknown = ["-arch=sm_80"]', ["sm_70"]),
        ("setup.py", f'x = ["{FLAG}"]\nif y in x:\n    log("-arch=sm_80")', []),
        ("setup.py", 'Extension("e", ["b.cc"], extra_compile_args=["-std=c++11"])\n'
         'CUDAExtension("e", ["a.cu"], extra_compile_args=["-std=c++17"])', ["c++17"]),
    ],
)  # fmt: skip
def test_what_the_cuda_compiler_gets(build, name, text, options):
    asked = of_cuda_compiler(read(build, name, text).records)
    assert list(dict.fromkeys(one.option for one in asked)) == options
    for one in asked:
        start, end = one.span(one.item.origins[0].path, text.encode())
        assert one.option.endswith(text[start:end].replace(".", ""))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("set(CMAKE_CXX_FLAGS -std=c++11)", ["c++14"]),
        ("if(X)\ntarget_compile_options(t PRIVATE -std=gnu++17)\nendif()", ["c++17", "c++14"]),
        ("target_compile_features(t PUBLIC cxx_std_14)", ["c++14"]),
        ("target_compile_features(t PUBLIC cxx_std_17)", []),
    ],
)
def test_the_standard_in_force(build, text, options):
    text = f"set(CMAKE_CXX_STANDARD 14)\nadd_library(t b.cc)\n{text}"
    system = read(build, "CMakeLists.txt", text)
    assert [
        one.option for one in standards_of(system, system.records.targets["t"], "CXX")
    ] == options


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("CMakeLists.txt", "link_libraries(m)\ntarget_link_libraries(t -lm)\nuse(m)", ["m", "-lm"]),
        ("Makefile", "LIBS = -lm m", ["-lm"]),
        ("setup.py", 'Extension("e", ["b.cc"], libraries=["m"])', ["m"]),
    ],
)
def test_what_is_linked(build, name, text, found):
    assert [one.option for one in links(read(build, name, text).records, ["m", "-lm"])] == found


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CMakeLists.txt", "set(a yes)\nset(b no)\nlist(GET a 0 x)\nlist(APPEND b c)"),
        ("CMakeLists.txt", "set(a yes)\nset(b no)\nforeach(x IN ZIP_LISTS a)\nendforeach()"),
        ("Makefile", "A = yes\nB = no\nC := $(join $(A),) $(lastword $(B))"),
        ("setup.py", "a = ['yes']\nb = {'k': ['no']}\na[0], b['k']"),
        ("setup.py", "zip(['yes'])\nother(['no'])"),
    ],
)
def test_a_word_that_is_read_by_position_is_pinned(build, name, text):
    pinned = read(build, name, text).records.pinned
    assert {text[start:end].strip("'") for _, start, end in pinned} == {"yes"}


def test_only_whole_entries_have_spans():
    text = b"7.5+PTX 21(20) -gencode arch=compute_70,code=[sm_70,sm_75] -DN=80 x90 12.0.1 sm_86"
    found = {text[slice(*span)]: option for span, option in architecture_spans(text).items()}
    assert found == {b"7.5+PTX": "sm_75", b"21(20)": "sm_21", b"sm_86": "sm_86"}
