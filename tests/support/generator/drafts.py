"""Projects with no configuration, whose signs tempt `init` to write down what is not so."""

from .pieces import CMAKE, CUDA, CUDNN, branches, cmake, preprocess, python, scenario, word

_WITH_12 = ("init", "--cuda", "12")


def _floor(random, files):
    """Finish a project that supports CUDA 11.4, though one of `files` may name a later release."""
    files["alloc.cu"] = branches(random, CUDA.macro, (11020, 11060, 12000))
    return files, [preprocess("alloc.cu", f"-D{CUDA.macro}=11040")], ("init",)


def _later(random):
    return random.choice(("12.0", "12.1", "12.4"))


_REQUIRED = "find_package(CUDAToolkit 11.4 REQUIRED)\n"
_TARGET = "enable_language(CUDA)\nadd_library(demo alloc.cu)\n"


def enforced_floor(random):
    return _floor(random, {"CMakeLists.txt": CMAKE + _REQUIRED + _TARGET})


def floor_of_a_probe(random):
    probe = f"find_package(CUDAToolkit {_later(random)}{random.choice(('', ' QUIET'))})\n"
    text = f"{CMAKE}{probe}if(NOT CUDAToolkit_FOUND)\n  {_REQUIRED}endif()\n{_TARGET}"
    return _floor(random, {"CMakeLists.txt": text})


def floor_of_an_optional_source(random):
    name = f"{word(random)}.cu"
    test = random.choice(("CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.0", "WITH_EXTRAS"))
    files = {
        "CMakeLists.txt": (
            f"{CMAKE}{_REQUIRED}{_TARGET}if({test})\n"
            f"  target_sources(demo PRIVATE {name})\nendif()\n"
        ),
        name: f'#if {CUDA.macro} < 12000\n#error "needs CUDA 12"\n#endif\n',
    }
    return _floor(random, files)


def floor_of_an_option(random):
    later = _later(random)
    text = (
        f'{CMAKE}{_REQUIRED}option(WITH_FP8 "" OFF)\nif(WITH_FP8)\n'
        f"  if(CUDAToolkit_VERSION VERSION_LESS {later})\n"
        f'    message(FATAL_ERROR "needs CUDA {later}")\n  endif()\nendif()\n{_TARGET}'
    )
    script = (
        "import os\nfrom toolkit import nvcc_version\n\nif os.environ.get('DEMO_FP8'):\n"
        f"    if nvcc_version() < ({later.replace('.', ', ')}):\n"
        f"        raise RuntimeError('needs CUDA {later}')\n"
    )
    return _floor(random, random.choice(({"CMakeLists.txt": text}, {"setup.py": script})))


def second_compiler(random):
    name = f"{word(random)}.cu"
    other = random.choice(("clang++ --offload-arch=sm_80", "clang++ -x cuda", "$(CXX) -x c++"))
    files = {
        "Makefile": (
            f"ifdef OTHER\nGPUCXX = {other}\nelse\nGPUCXX = nvcc\nendif\n"
            f"demo.o: {name}\n\t$(GPUCXX) -c {name}\n"
        ),
        name: branches(random, "__CUDACC_VER_MAJOR__", (9, 10, 11)),
    }
    return files, [preprocess(name)], _WITH_12


def macro_that_may_be_zero(random):
    macro = f"{word(random).upper()}_CUDA_VERSION"
    files = {
        "CMakeLists.txt": (
            f"{CMAKE}set(NUMBER 0)\nif(WITH_CUDA)\n  find_package(CUDAToolkit REQUIRED)\n"
            "  math(EXPR NUMBER "
            '"${CUDAToolkit_VERSION_MAJOR} * 1000 + ${CUDAToolkit_VERSION_MINOR} * 10")\n'
            "endif()\nconfigure_file(config.h.in config.h)\n"
        ),
        "config.h.in": f"#define {macro} @NUMBER@\n",
        "pool.cc": '#include "config.h"\n' + branches(random, macro, CUDA.dropped),
    }
    return files, [preprocess("pool.cc", f"-D{macro}=0")], _WITH_12


def flag_without_the_header(random):
    flag = f"{word(random).upper()}_GPU"
    test = branches(random, CUDNN.macro, CUDNN.dropped)
    files = {
        "conv.cc": f"#ifdef {flag}\n{CUDNN.include}#endif\n",
        "pool.h": '#ifdef DEMO_DNN\n#include "conv.h"\n#endif\n',
        "pool.cc": f'#include "pool.h"\n#ifdef {flag}\n{test}#endif\n',
    }
    return files, [preprocess("pool.cc", f"-D{flag}")], ("init", "--cudnn", "8")


def _pair(random):
    return random.choice(((10, 1), (11, 2), (11, 8)))


def getter_with_a_stand_in(random):
    name = random.choice(("get_cuda_version", "cuda_version", "get_nvcc_version"))
    text = (
        f"import os\n\n\ndef {name}():\n    text = os.environ.get('DEMO_TOOLKIT', '0.0')\n"
        "    return tuple(map(int, text.split('.')))\n\n\n"
        f"if {name}() >= {_pair(random)}:\n    print('new')\n"
    )
    return {"flags.py": text}, [python("import flags")], _WITH_12


def parameter_named_like_the_version(random):
    name = random.choice(("cuda_version", "cuda_ver", "nvcc_version"))
    text = (
        f"def folder({name}):\n    if {name} < {_pair(random)}:\n        return 'archive'\n"
        "    return 'current'\n"
    )
    return {"index.py": text}, [python("import index; print(index.folder((9, 2)))")], _WITH_12


def probed_cmake_variable(random):
    name = random.choice(("NVCC_VERSION", "DEMO_CUDA_VERSION"))
    edge = "{}.{}".format(*_pair(random))
    files = {
        "CMakeLists.txt": f"{CMAKE}include(flags.cmake)\n",
        "flags.cmake": (
            "execute_process(COMMAND ${DEMO_NVCC} --version OUTPUT_VARIABLE banner ERROR_QUIET)\n"
            f'string(REGEX MATCH "[0-9]+[.][0-9]+" {name} "${{banner}}")\n'
            f"if({name} VERSION_GREATER_EQUAL {edge})\n  message(new)\nendif()\n"
        ),
    }
    return files, [cmake("flags.cmake", "-DDEMO_NVCC=./absent")], _WITH_12


FORMS = (
    enforced_floor,
    floor_of_a_probe,
    floor_of_an_optional_source,
    floor_of_an_option,
    second_compiler,
    macro_that_may_be_zero,
    flag_without_the_header,
    getter_with_a_stand_in,
    parameter_named_like_the_version,
    probed_cmake_variable,
)


def project(random, seed):
    return scenario(random, seed, FORMS)
