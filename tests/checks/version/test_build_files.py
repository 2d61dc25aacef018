"""version-text-order and version-header-moved."""

import shutil
import subprocess
from pathlib import Path

import pytest

SEARCH = 'string(REGEX MATCH "define CUDNN_MAJOR +([0-9]+)" v "${text}")\n'
READ = "file(READ ${DIR}/cudnn.h text)\n"
PYTHON = 'path = join(home, "cudnn.h")\nmatch("#define CUDNN_MAJOR (.+)", open(path).read())\n'


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ('CUDA_VERSION STRLESS "9.2"', 'CUDA_VERSION VERSION_LESS "9.2"'),
        ('8 STRLESS_EQUAL "${CUDA_VERSION_MAJOR}"', '8 VERSION_LESS_EQUAL "${CUDA_VERSION_MAJOR}"'),
        ('CUDA_VERSION STRLESS "12.4"', None),
        ("CUDA_VERSION_MINOR STRLESS 9", None),
        ('CUDA_VERSION STREQUAL "9.2"', None),
        ('CUDA_VERSION AND OTHER STRLESS "9.2"', None),
    ],
)
def test_a_version_in_order_as_text(project, test, expected):
    options = "--unsafe", "--cuda=12", "--select=version-text-order"
    after = project.fixed(f"if({test})\nendif()\n", *options, name="CMakeLists.txt")
    assert after == f"if({expected or test})\nendif()\n"


@pytest.mark.parametrize(
    ("name", "text", "versions", "lines"),
    [
        ("FindCUDNN.cmake", f"find_path(DIR cudnn.h)\n{READ}{SEARCH}", "7", [2]),
        ("a.cmake", f"find_file(H cudnn.h)\nfile(STRINGS ${{H}} text)\n{SEARCH}", "9", [2]),
        ("a.cmake", READ + SEARCH, ">=7,<8", []),
        ("a.cmake", READ + READ.replace("cudnn.h", "cudnn_version.h") + SEARCH, "9", []),
        ("a.cmake", 'file(WRITE t.c "#include <cudnn.h>\\nint v = CUDNN_MAJOR;")', "9", []),
        ("Makefile", "# cudnn.h\nV = $(shell grep CUDNN_MAJOR $(DIR)/cudnn.h)\n", "9", [2]),
        ("setup.py", PYTHON, "9", [1]),
        ("setup.py", 'exists("cudnn.h")\ncc("#include <cudnn.h>\\nint v = CUDNN_MAJOR;")', "9", []),
    ],
)  # fmt: skip
def test_a_search_of_the_old_header(project, name, text, versions, lines):
    found = project.write({name: text}).findings(
        "--cudnn", versions, "--select=version-header-moved"
    )
    assert [finding["line"] for finding in found] == lines


MOVED = "--unsafe", "--cudnn=7", "--select=version-header-moved"


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize("header", ["cudnn.h", "cudnn_version.h"])
@pytest.mark.parametrize(
    "read", [READ, '  file(STRINGS "${DIR}/cudnn.h" text\n    REGEX "CUDNN_MAJOR|KEPT")\n']
)
def test_the_fixed_search_finds_the_version_in_either_header(project, read, header):
    script = (
        f'{read}{SEARCH}string(REGEX MATCH KEPT kept "${{text}}")\nmessage("${{v}} ${{kept}}")\n'
    )
    project.fixed(script, *MOVED, name="a.cmake")
    files = {"cudnn.h": "KEPT\n"}
    project.write(files | {header: files.get(header, "") + "#define CUDNN_MAJOR 9\n"})
    command = ["cmake", f"-DDIR={Path.cwd().as_posix()}", "-P", "a.cmake"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.strip() == "define CUDNN_MAJOR 9 KEPT"


@pytest.mark.parametrize(
    "read",
    [
        "find_file(H cudnn.h)\nfile(READ ${H} text)\n",
        "file(READ ${DIR}/cudnn.h text LIMIT 4000)\n",
        "file(READ include/cudnn.h text)\n",
        "set(text_more 1)\n" + READ,
    ],
)
def test_a_search_that_cannot_be_repeated_has_no_fix(project, read):
    assert project.fixed(read + SEARCH, *MOVED, name="a.cmake") == read + SEARCH
    assert project.findings(*MOVED[1:])
