"""Projects whose headers, CMake modules and Python names have users outside the checkout."""

from .pieces import CMAKE, CUDA, CUDNN, branches, cmake, guarded, preprocess, python, scenario, word


def _installing(random, header):
    """A build file that installs a header."""
    library = f"{CMAKE}add_library(demo gpu.cc)\n"
    folder = header.rpartition("/")[0]
    texts = (
        f"{library}install(FILES {header} DESTINATION include)\n",
        f"{library}install(DIRECTORY {folder}/ DESTINATION include)\n",
        f"{library}file(GLOB OWN {folder}/*.h)\ninstall(FILES ${{OWN}} DESTINATION include)\n",
        f"{library}set_target_properties(demo PROPERTIES PUBLIC_HEADER {header})\n"
        "install(TARGETS demo PUBLIC_HEADER DESTINATION include)\n",
    )
    return random.choice(
        (
            *({"CMakeLists.txt": text} for text in texts),
            {"meson.build": f"project('demo', 'cpp')\ninstall_headers('{header}')\n"},
            {"Makefile": f"install:\n\tinstall -m 644 {header} $(PREFIX)/include\n"},
        )
    )


def _with_header(random, library, text):
    header = f"{random.choice(('include/demo', 'api', 'src'))}/{word(random)}.h"
    files = {
        "cudnncompat.toml": library.configuration,
        header: guarded(random, text),
        "gpu.cc": f'{library.include}#include "{header}"\n',
    }
    return files | _installing(random, header), header


def installed_header(random):
    library = random.choice((CUDA, CUDNN))
    files, header = _with_header(random, library, branches(random, library.macro, library.dropped))
    return files, [preprocess("gpu.cc"), preprocess(header)]


def installed_macro(random):
    library = random.choice((CUDA, CUDNN))
    test = f"{library.macro} >= {random.choice(library.dropped)}"
    text = random.choice(
        (f"#define DEMO_NEW ({test})\n", f"#if {test}\n#define DEMO_NEW 1\n#endif\n")
    )
    files, header = _with_header(random, library, library.include + text)
    files["gpu.cc"] += "#if DEMO_NEW\nint gpu;\n#endif\n"
    return files, [preprocess("gpu.cc"), preprocess("$SYSTEM/user.cc", "-include", header)]


def _cmake_test(random):
    edge = random.choice(("10.1", "11.2", "11.8"))
    test = random.choice(("{} VERSION_GREATER_EQUAL {}", "NOT {} VERSION_LESS {}"))
    test = test.format('"${CUDAToolkit_VERSION}"', edge)
    return (
        f'set(flags -O2)\nif({test})\n  list(APPEND flags -DNEW)\nendif()\nmessage("${{flags}}")\n'
    )


_TOOLKIT = f"{CMAKE}find_package(CUDAToolkit REQUIRED)\n"


def installed_cmake_module(random):
    module = f"cmake/{word(random)}.cmake"
    install = random.choice((f"FILES {module}", "DIRECTORY cmake/"))
    files = {
        "cudnncompat.toml": CUDA.configuration,
        "CMakeLists.txt": f"{_TOOLKIT}include({module})\ninstall({install} DESTINATION lib)\n",
        module: _cmake_test(random),
    }
    return files, [cmake(module), cmake(module, "-DCUDAToolkit_VERSION=12.4")]


def folder_built_alone(random):
    folder = word(random)
    files = {
        "cudnncompat.toml": CUDA.configuration,
        "CMakeLists.txt": f"{_TOOLKIT}add_subdirectory({folder})\n",
        f"{folder}/CMakeLists.txt": f"project({folder} LANGUAGES NONE)\ninclude(flags.cmake)\n",
        f"{folder}/flags.cmake": _cmake_test(random),
    }
    return files, [cmake(f"{folder}/flags.cmake")]


def _python_package(random, text):
    module = f"demo/{word(random)}.py"
    files = {"cudnncompat.toml": CUDNN.configuration, "demo/__init__.py": "", module: text}
    return files, module[:-3].replace("/", ".")


_GETTER = "torch.backends.cudnn.version()"


def public_constant(random):
    name, edge = word(random).upper(), random.choice(CUDNN.dropped)
    use = random.choice(
        (
            f"IS_NEW = {name} >= {edge}\n",
            f"IS_NEW = False\nif {name} >= {edge}:\n    IS_NEW = True\n",
        )
    )
    files, module = _python_package(random, f"import torch\n\n{name} = {_GETTER}\n{use}")
    return files, [python(f"from {module} import {name}, IS_NEW; print({name}, IS_NEW)")]


def public_function(random):
    name = f"old_{word(random)}"
    text = (
        f"import torch\n\n\ndef {name}():\n    return 1\n\n\ndef run():\n"
        f"    if {_GETTER} < {random.choice(CUDNN.dropped)}:\n"
        f"        return {name}()\n    return 2\n"
    )
    files, module = _python_package(random, text)
    return files, [python(f"from {module} import {name}, run; print({name}(), run())")]


def name_put_together(random):
    name = word(random)
    built = random.choice(('"_run_" + mode', 'f"_run_{mode}"', '"_run_%s" % mode'))
    lookup = random.choice((f"getattr(sys.modules[__name__], {built})", f"globals()[{built}]"))
    text = (
        f"import sys\n\nimport torch\n\n\ndef _run_{name}():\n    return 1\n\n\n"
        f"def run(mode=None):\n    if mode:\n        return {lookup}()\n"
        f"    if {_GETTER} < {random.choice(CUDNN.dropped)}:\n"
        f"        return _run_{name}()\n    return 2\n"
    )
    files, module = _python_package(random, text)
    return files, [python(f"from {module} import run; print(run(), run('{name}'))")]


FORMS = (
    installed_header,
    installed_macro,
    installed_cmake_module,
    folder_built_alone,
    public_constant,
    public_function,
    name_put_together,
)


def project(random, seed):
    return scenario(random, seed, FORMS)
