"""Cython is edited as Python is. Cython's own compiler, and running the result, judge the edits."""

import itertools
import os
import random
import shutil
import subprocess
import sys
import sysconfig

import pytest

CONFIG = '[cuda]\nversions = "12"\ngetters = ["toolkit()"]\nvariables = ["BUILT"]\n'
FIX = "--unsafe", "--select", "dead"
SEEDS = range(int(os.environ.get("CUDNNCOMPAT_SEEDS", "1")))
HEAD = """\
# cython: language_level=3
cimport cython
from libc.stdint cimport intptr_t

cdef extern from *:
    ctypedef struct Unused "int":
        pass

log = []
cdef int loaded = 0

cdef int toolkit() except? -1:
    return loaded

cdef void reset(int* number) noexcept nogil:
    number[0] = 0
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "IF BUILT >= 13000:\n    cdef int a\nELIF BUILT >= 11000:\n    cdef long a\nELSE: pass",
            "IF BUILT >= 13000:\n    cdef int a\nELSE:\n    cdef long a",
        ),
        (
            "IF BUILT < 11000:\n    cdef int a\nELIF OTHER:\n    cdef long a",
            "IF OTHER:\n    cdef long a",
        ),
        (
            "cdef extern from 'a':\n    IF BUILT >= 11000:\n        int f(int a,\n          int b)",
            "cdef extern from 'a':\n    int f(int a,\n      int b)",
        ),
        (
            "cdef f(x):\n    cdef int v = toolkit()\n    if <bint>x and v >= 11000: g(&x)",
            "cdef f(x):\n    cdef int v = toolkit()\n    if <bint>x: g(&x)",
        ),
        ("cdef f():\n    cdef int v = toolkit()\n    g(&v)\n    if v < 11000: h()", None),
        ("cdef f():\n    cdef char v = toolkit()\n    if v < 11000: h()", None),
        ("v = toolkit()\ncdef f(int v):\n    if v < 11000: h()", None),
        ("cdef f():\n    if <char>toolkit() < 11000: h()", None),
        ("cdef f():\n    return (1 if BUILT > 11000 else 2.0) / 2", None),
        ("cdef f(x):\n    if toolkit() < 11000:\n        y = 1\n    if x:\n        g(y)", None),
        (
            "def f(int a):\n    y = a\n    if toolkit() < 11000:\n        y = g()\n    return ~y",
            None,
        ),
        (
            "def f():\n    y = 1\n    if toolkit() < 11000:\n        y = 2\n    return y",
            "def f():\n    y = 1\n    return y",
        ),
        (
            "def f():\n    cdef long y = g()\n    if toolkit() < 11000:\n        y = h()\n    k(y)",
            "def f():\n    cdef long y = g()\n    k(y)",
        ),
        ("def f(int a):\n    y = toolkit() >= 11000 and a\n    return ~y", None),
        (
            "def f(int a):\n    y = a\n    if BUILT < 9000: y = new B()\n    cdef long z = y",
            None,
        ),
        ("cdef f():\n    if toolkit() < 11000:\n        raise Old(<int>1)", None),
    ],
)
def test_edit(project, before, after):
    project.write({"cudnncompat.toml": CONFIG})
    assert project.fixed(before + "\n", *FIX, name="op.pyx") == (after or before) + "\n"


class Writer:
    def __init__(self, seed):
        self.pick, self.count = random.Random(seed).choice, itertools.count()

    def condition(self, *operands):
        pick = self.pick
        test = (
            f"{pick(operands)} {pick(('<', '>=', '==', '>'))} {pick((11000, 11080, 12000, 12040))}"
        )
        return pick(
            ("{}", "{}", "not ({})", "{} or (<bint>a)", "a > 1 and {}")[: 3 + 2 * ("v" in operands)]
        ).format(test)

    def block(self, depth):
        pick, n = self.pick, next(self.count)
        if not depth:
            simple = (f"log.append({n})", f"log.append(<intptr_t>(a +\n    {n}))", f"return {n}")
            return pick((*simple, simple[0], "reset(&a)", "with nogil: reset(&a)")).split("\n")
        is_static, lines = pick((False, False, True)), []
        for word in ("if", *["elif"] * pick((0, 1)), *["else"] * pick((0, 1))):
            test = (
                self.condition("BUILT") if is_static else self.condition("v", "toolkit()", "BUILT")
            )
            lines.append(
                (word.upper() if is_static else word) + f" {test}" * (word != "else") + ":"
            )
            lines += ["    " + line for line in self.block(pick((0, 0, depth - 1)))]
        return lines + self.block(0)

    def module(self, functions):
        text = HEAD
        for n in range(functions):
            head = self.pick(
                ("cpdef int f{}(int a) except -1:", "cpdef object f{}(\n        int a):")
            )
            body = ["cdef int v = toolkit()", *self.block(2), "return 0"]
            text += "\n@cython.boundscheck(False)\n" + "\n    ".join([head.format(n), *body]) + "\n"
        calls = ", ".join(f"f{n}(a)" for n in range(functions))
        run = "def run(version, a):\n    global loaded\n    loaded = version\n"
        return f"{text}\n{run}    return {calls}, log\n"


def behaviour(folder, text, built):
    """What the compiled module does on several loaded versions."""
    (folder / "op.pyx").write_text(text)
    cython = [sys.executable, "-m", "cython", "-E", f"BUILT={built}", "op.pyx"]
    gcc = [
        "gcc",
        "-shared",
        "-fPIC",
        "-w",
        "-I",
        sysconfig.get_path("include"),
        "op.c",
        "-o",
        "op.so",
    ]
    run = "import op; print([op.run(v, a) for v in (12000, 12040, 13000) for a in (0, 1, 2)])"
    for command in (cython, gcc, [sys.executable, "-c", run]):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:] + text
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gcc"), reason="needs gcc on Linux")
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_cython_compiles_and_behaves_as_before(project, tmp_path, seed):
    pytest.importorskip("Cython")
    before, built = Writer(seed).module(12), (12000, 12040, 13000)[seed % 3]
    after = project.write({"cudnncompat.toml": CONFIG}).fixed(before, *FIX, name="op.pyx")
    assert "11080" not in after
    assert "11080" in before
    assert behaviour(tmp_path, after, built) == behaviour(tmp_path, before, built)
