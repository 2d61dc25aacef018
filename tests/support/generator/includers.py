"""Projects in which a file has a second reader that lacks the library, or has an older one."""

from .pieces import CMAKE, CUDA, CUDNN, branches, guarded, preprocess, scenario, word


def _project(random):
    """A header with a version test, which one unit includes after the library's header.

    Return the files, that unit's build, and a header that leads to the test.
    """
    library, folder = random.choice((CUDA, CUDNN)), random.choice(("", "src/", "src/core/"))
    header = f"{folder}{word(random)}.{random.choice(('h', 'hpp', 'inc'))}"
    files = {
        "cudnncompat.toml": library.configuration,
        header: guarded(random, branches(random, library.macro, library.dropped)),
    }
    for depth in range(random.randrange(3)):
        inner, header = header.rpartition("/")[2], f"{folder}layer{depth}.h"
        files[header] = guarded(random, f'#include "{inner}"\n')
    files["gpu.cc"] = f'{library.include}#include "{header}"\n'
    return files, preprocess("gpu.cc"), header


def no_other_reader(random):
    files, build, _ = _project(random)
    return files, [build]


def computed_include(random):
    files, build, header = _project(random)
    stem, _, suffix = header.rpartition(".")
    files["cpu.cc"] = random.choice(
        (
            f'#define DEMO_BODY "{header}"\n#include DEMO_BODY\n',
            f"#define TEXT(x) #x\n#define NAME(x) TEXT(x.{suffix})\n#include NAME({stem})\n",
        )
    )
    return files, [build, preprocess("cpu.cc")]


def template(random):
    files, build, header = _project(random)
    name = f"about.cc.{random.choice(('in', 'cmake', 'tmpl'))}"
    files[name] = f'#include "{header}"\n'
    files["CMakeLists.txt"] = (
        f"{CMAKE}configure_file({name} about.cc)\n"
        "add_library(demo gpu.cc ${CMAKE_CURRENT_BINARY_DIR}/about.cc)\n"
    )
    return files, [build, preprocess(name)]


def other_language(random):
    files, build, header = _project(random)
    name, text = random.choice(
        (
            ("view.mm", f'#import "{header}"\n'),
            ("demo.i", f'%module demo\n%include "{header}"\n'),
            ("demo.pyx", f'cdef extern from "{header}":\n    pass\n'),
            ("demo.go", f'package demo\n\n// #include "{header}"\nimport "C"\n'),
            ("build.rs", f'fn main() {{ bindgen::builder().header("{header}"); }}\n'),
            ("jit.py", f"SOURCE = '#include \"{header}\"'\n"),
            ("start.S", f'#include "{header}"\n'),
        )
    )
    return files | {name: text}, [build, preprocess(header)]


def forced_include(random):
    files, build, header = _project(random)
    targets = f"{CMAKE}add_library(gpu gpu.cc)\nadd_library(cpu cpu.cc)\n"
    name, text = random.choice(
        (
            ("CMakeLists.txt", f"{targets}target_precompile_headers(cpu PRIVATE {header})\n"),
            ("CMakeLists.txt", f"{targets}target_compile_options(cpu PRIVATE -include {header})\n"),
            ("Makefile", f"cpu.o: cpu.cc\n\t$(CXX) -include {header} -c cpu.cc\n"),
            ("build.sh", f"c++ -include{header} -c cpu.cc\n"),
        )
    )
    files |= {name: text, "cpu.cc": "int cpu;\n"}
    return files, [build, preprocess("cpu.cc", "-include", header)]


def older_folder(random):
    folder, header = word(random), f"common/{word(random)}.cuh"
    test = branches(random, CUDA.macro, (11060, 11080, 12000))
    files = {
        "cudnncompat.toml": CUDA.configuration,
        f"{folder}/cudnncompat.toml": '[cuda]\nversions = "11.4"\nhip = false\n',
        header: guarded(random, test),
        f"{folder}/main.cu": f'#include "../{header}"\n',
    }
    return files, [preprocess(f"{folder}/main.cu", f"-D{CUDA.macro}=11040")]


def kernel_as_text(random):
    kernel = f"kernels/{word(random)}.cu"
    name, text = random.choice(
        (
            ("src/main.rs", f'fn main() {{ compile_ptx(include_str!("../{kernel}")); }}\n'),
            ("Jit.java", f'class Jit {{ String text = nvrtc(read("{kernel}")); }}\n'),
            ("jit.jl", f'nvrtc(read("{kernel}", String))\n'),
            ("cpu.sh", "for each in kernels/*.cu; do c++ -x c++ -c $each; done\n"),
        )
    )
    test = branches(random, CUDA.macro, CUDA.dropped)
    return {"cudnncompat.toml": CUDA.configuration, kernel: test, name: text}, [preprocess(kernel)]


FORMS = (
    no_other_reader,
    computed_include,
    template,
    other_language,
    forced_include,
    older_folder,
    kernel_as_text,
)


def project(random, seed):
    return scenario(random, seed, FORMS)
