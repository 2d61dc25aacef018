"""`review --clang` shows nothing of a unit that reads outside the checkout."""

import os
import sys
from importlib.util import find_spec

import pytest

from cudnncompat.compilers import flags, process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="links and limits")
needs_clang = pytest.mark.skipif(
    not (find_spec("clang") and find_spec("ziglang")), reason="needs cudnncompat[clang]"
)
TAG = "template <class T, char... Text> struct Tag {};\n"
# Only on Windows is this an error, and its message spells out the bytes in `Wide`.
WIDEN = (
    "template <char... Text> void Take(Tag<__INT64_TYPE__, Text...>);\n"
    "void Give(Wide tag) { Take(tag); }\n"
)


def wide(directive):
    return f"using Wide = Tag<long,\n{directive}\n>;\n"


@pytest.fixture
def reviewed(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "push")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    project.git("init", "-q")
    for folder in (tmp_path, project.root, project.root / ".git"):
        (folder / "text").write_text("77,81")
    os.symlink(tmp_path / "text", "link")

    def run(text, files=None):
        project.write({"a.cc": text + WIDEN, **(files or {})})
        return project.run(
            "review", "--clang", "--std", "c++20", "--select", "windows", "--jobs", "1"
        )

    return run


@needs_clang
def test_a_unit_that_stays_inside_is_reported(reviewed):
    result = reviewed('#include <stddef.h>\n#include "absent.h"\n' + TAG + wide('#embed "text"'))
    assert "windows-" in result.stdout
    assert "absent.h" in result.stderr


@needs_clang
@pytest.mark.parametrize(
    "text",
    [
        TAG + wide('#include "../text"'),
        TAG + wide('#embed "link"'),
        TAG + wide('#embed ".git/text"'),
        '#include "absent.h"\n#define NAME "../text"\n' + TAG + wide("%:emb\\\ned NAME"),
        "#pragma clang module build m\nmodule m {}\n#pragma clang module contents\n"
        "#pragma clang module begin m\n"
        + TAG
        + wide('#embed "TOP/text"')
        + "#pragma clang module end\n#pragma clang module endbuild\n"
        + "#pragma clang module import m\n",
    ],
    ids=["include", "link", "git", "disguised", "module"],
)
def test_a_unit_that_reads_outside_is_not(reviewed, tmp_path, text):
    result = reviewed(text.replace("TOP", str(tmp_path)))
    assert not result.stdout
    assert "1 of 1 unit" in result.stderr


@needs_clang
def test_a_link_cannot_pass_for_another_file(reviewed, tmp_path):
    os.symlink(tmp_path / "text", "in\\text")
    result = reviewed(TAG + wide('#embed "in\\text"'), {"in/text": "1"})
    assert not result.stdout
    assert "outside the checkout" in result.stderr


def test_only_listed_flags_pass():
    command = "-D A=1 -UB -DF(x)=x -fplugin=x.so -ccbin own -DC=$(own) -D -Xclang @more -fchar8_t"
    assert list(flags.allowed(command.split())) == ["-DA=1", "-UB", "-DF(x)=x", "-fchar8_t"]


def test_the_environment_is_clean_and_memory_is_limited(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    script = "import os; print(os.environ, flush=True); bytearray(2**30)"
    limits = process.Limits(memory_bytes=2**29)
    done = process.run([sys.executable, "-c", script], str(tmp_path), limits)
    assert b"LC_ALL" in done.output and b"made-up" not in done.output
    assert b"MemoryError" in done.errors
