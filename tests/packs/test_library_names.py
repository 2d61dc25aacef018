"""A library's names are data in `rules/`, and stand in no Python string.

Prose may name libraries: docstrings, help, messages and examples. So may the words of languages,
compilers and build systems, such as CMake's language `CUDA`, the suffix `.hip` or `nvcc`.
"""

import ast
import re

import pytest

from cudnncompat.packs.api.index import apis_of
from cudnncompat.packs.loader import Packs
from tests.support.paths import ROOT

# These packs describe a language, a compiler or a processor.
NO_LIBRARIES = {"cuda", "hip", "msvc", "sm"}
# The option `--cudnn`.
ALLOWED = {("cli/options.py", "cudnn")}


@pytest.fixture(scope="module")
def names():
    """Every macro, header, variable and distinctive name that the packs have."""
    found = set()
    for pack in Packs().all():
        if pack.name != "msvc":
            found |= {*pack.macros, *pack.hidden_macros, *pack.install.variables}
            found |= {name for family in pack.families for name in (*family.headers, *family.api)}
            listed = (name for api in apis_of(pack) for name in api.table.kinds)
            found |= {name for name in listed if not name.islower()}
    return found


def library_names(source, names):
    """The names of libraries, and those that libraries declare, in strings that are no prose."""
    libraries = {*Packs().names, "torch", "aten", "cupy"} - NO_LIBRARIES
    nodes = list(ast.walk(ast.parse(source)))
    examples = (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "Example")
    for node in set(nodes).difference(*map(ast.walk, examples)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            text = node.value if isinstance(node.value, str) else node.value.decode("latin-1")
            if len(text.split()) < 3:
                yield from names.intersection(re.findall(r"\w+(?:\.h\b)?", text))
                yield from libraries.intersection(re.findall("[a-z]+", text.lower()))


def test_no_python_string_has_a_librarys_name(names):
    package = ROOT / "cudnncompat"
    found = {
        (path.relative_to(package).as_posix(), name)
        for path in package.rglob("*.py")
        for name in library_names(path.read_bytes(), names)
    }
    assert found == ALLOWED


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('b"CUDART_VERSION" in data', ["CUDART_VERSION"]),
        ('re.compile("a|cuda_runtime.h|cudaMalloc")', ["cudaMalloc", "cuda_runtime.h"]),
        ('name == "TORCH_CUDA_ARCH_LIST"', ["torch"]),
        ('language == "CUDA" and print("cuDNN 8 lacks cudaMalloc")', []),
    ],
)
def test_the_search_tells_names_from_prose(names, source, expected):
    assert sorted(library_names(source, names)) == expected
