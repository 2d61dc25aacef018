"""Times generated projects at two sizes, and exits with 1 if time grows much faster. Linux only.

python benchmarks/growth.py [SHAPE...]

Start-up is taken off both times, and the smaller counts as at least one start-up.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import TOOL, race

FACTOR, LIMIT = 10, 15
Files = dict[str, str]

CUDNN = "#include <cudnn.h>\n"
OLD = "#if CUDNN_MAJOR < 7\nvoid Legacy();\n#endif\n"
POLICY = {"cudnncompat.toml": '[cudnn]\nversions = "8"\n'}
TOOLKIT = {"cudnncompat.toml": '[cuda]\nversions = "12"\nrequired = true\n'}
CMAKE = "project(app CXX)\nfind_package(CUDAToolkit REQUIRED)\n"


def times(size: int, text: str) -> str:
    """Repeat a text, with its number for each `@` and the next number for each `@+`."""
    return "".join(text.replace("@+", str(n + 1)).replace("@", str(n)) for n in range(size))


def each(size: int, name: str, text: str) -> Files:
    """A file for each number, which stands as in `times`."""
    return {
        name.replace("@", str(n)): text.replace("@+", str(n + 1)).replace("@", str(n))
        for n in range(size)
    }


def overloads(size: int) -> Files:
    fill = times(size, "void Fill(Item@ item);\n")
    return {
        "app.cu": times(size, "struct Item@ {};\n")
        + f"namespace lib {{\n{fill}namespace gpu {{\n{fill}}}\n}}\n"
        + "void Launch() { using namespace lib::gpu; }\n"
        + times(size, "void Use@(Item@ item) { using namespace lib; Fill(item); }\n")
    }


def namespaces(size: int) -> Files:
    use = "template <class T> void Use@(T item) { using namespace part@; Fill(item); }\n"
    return {"app.cu": times(size, "namespace part@ { void Fill(int); }\n") + times(size, use)}


def elif_branches(size: int) -> Files:
    branches = times(size, "#elif MODE@ && CUDNN_VERSION >= 7000 + @\nint mode;\n")
    return {"app.cu": f"{CUDNN}#if MODE\n{branches}#endif\n"}


def umbrella_header(size: int) -> Files:
    twins = "namespace lib { void Op@(int); namespace gpu { void Op@(int); } }\n"
    call = "() { using namespace lib; Op@(0); }\n"
    return {
        "lib.h": "#pragma once\n" + times(size, '#include "op@.h"\n'),
        **each(size, "op@.h", f"#pragma once\n{twins}inline void Inner@{call}"),
        **each(size, "op@.cu", f'#include "lib.h"\nvoid Outer@{call}'),
    }


def flags(size: int) -> Files:
    flag = "#if CUDNN_MAJOR >= 7\n#define HAVE_OP@ 1\n#else\n#define HAVE_OP@ 0\n#endif\n"
    users = each(size, "op@.cu", '#include "flags.h"\n#if HAVE_OP@\nvoid Op@();\n#endif\n')
    return {"flags.h": CUDNN + times(size, flag), **users}


def include_depth(size: int) -> Files:
    chain = each(size, "level@.h", f'#pragma once\n#include "level@+.h"\n{OLD}')
    return {"app.cu": '#include "level0.h"\n', **chain, f"level{size}.h": CUDNN}


def configurations(size: int) -> Files:
    twins = "namespace lib { void Op(int); namespace gpu { void Op(int); } }\n"
    return {
        **each(size, "part@/cudnncompat.toml", POLICY["cudnncompat.toml"]),
        **each(size, "part@/part@.h", CUDNN + twins),
        **each(size, "part@/app.cu", f'#include "part@.h"\n{OLD}'),
    }


def namesake_headers(size: int) -> Files:
    sources = each(size, "part@/src/app.cu", f'#include "util.h"\n{OLD}')
    return {**each(size, "part@/api/util.h", CUDNN), **sources}


def dead_branches(size: int) -> Files:
    return {"app.cc": times(size, f"{CUDNN}{OLD}int count@;\n")}


def cmake_tests(size: int) -> Files:
    test = "if(USE_OP@ AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.4)\n"
    tests = times(size, f"{test}  list(APPEND OPS -DOP@)\nendif()\n")
    return {**TOOLKIT, "CMakeLists.txt": CMAKE + tests}


def cmake_options(size: int) -> Files:
    test = 'option(OP@ "" ON)\nif(OP@ AND CUDAToolkit_VERSION VERSION_LESS 11)\n'
    tests = times(size, f"{test}  add_compile_definitions(OLD_OP@)\nendif()\n")
    return {**TOOLKIT, "CMakeLists.txt": CMAKE + tests}


def python_functions(size: int) -> Files:
    test = "    if torch.backends.cudnn.version() < 7000:\n        return _slow@()\n"
    pair = f"\n\ndef _slow@():\n    return 1\n\n\ndef op@():\n{test}    return 2\n"
    return {"ops.py": "import torch\n" + times(size, pair)}


def kernel_strings(size: int) -> Files:
    kernel = "#if __CUDACC_VER_MAJOR__ >= 11\n__global__ void Op@() {}\n#endif\n"
    return {**TOOLKIT, "kernels.py": times(size, f'OP@ = """\n{kernel}"""\n')}


def unused_chain(size: int) -> Files:
    chain = times(size, "static int Step@+() { return Step@(); }\n")
    user = f"int Run() {{\n#if CUDNN_MAJOR < 7\n  return Step{size}();\n#endif\n  return 0;\n}}\n"
    return {"app.cc": f"{CUDNN}static int Step0() {{ return 1; }}\n{chain}{user}"}


CHECK, FIX = "check", "fix --unsafe --diff"
SHAPES: dict[Callable[[int], Files], tuple[int, str]] = {
    overloads: (30, CHECK),
    namespaces: (50, CHECK),
    elif_branches: (20, CHECK),
    umbrella_header: (60, CHECK),
    flags: (100, FIX),
    include_depth: (100, CHECK),
    configurations: (50, CHECK),
    namesake_headers: (200, CHECK),
    dead_branches: (1000, FIX),
    cmake_tests: (300, CHECK),
    cmake_options: (300, FIX),
    python_functions: (200, FIX),
    kernel_strings: (60, CHECK),
    unused_chain: (10, FIX),
}


def seconds(files: Files, command: str, rounds: int = 1) -> float:
    with TemporaryDirectory() as folder:
        for name, text in (POLICY | files).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, "utf-8")
        words = [*TOOL, *command.split(), "--jobs", "1", "--no-cache"]
        return race({command: words}, Path(folder), rounds)[command].seconds


def growths(names: list[str]) -> Iterator[float]:
    start_up = seconds({"app.cu": CUDNN + OLD}, CHECK, 3)
    for shape, (size, command) in SHAPES.items():
        if not names or shape.__name__ in names:
            small, large = (seconds(shape(n), command) - start_up for n in (size, FACTOR * size))
            growth = large / max(small, start_up)
            print(f"{shape.__name__}: {large:.2f} s, {growth:.1f} times (at most {LIMIT})")
            yield growth


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("shapes", nargs="*")
    names = parser.parse_args().shapes
    if unknown := set(names) - {shape.__name__ for shape in SHAPES}:
        parser.error(f"no such shape: {min(unknown)}")
    sys.exit(max(growths(names)) > LIMIT)


if __name__ == "__main__":
    main()
