"""The flags that a makefile or a Python script ends with. make and Python check each row."""

import shutil
import subprocess

import pytest

from cudnncompat.build.conditions import evaluate, given, is_known

FILES = dict.fromkeys(("a.cc", "src/b.cc", "src/in/c.cc"), "")
# Lines of a makefile, and `R` with X set to 1 and to 0. One value stands for both.
MAKE = [
    ("A = 1x\nR = $(A)\nS := $(A)\nA = 2x\nR += ${S} $A", "2x 1x 2x"),
    ("A = a\nR := b\nR += $(A)\nA = c\nR ?= d", "b a"),
    ("ifeq ($(X),1)\nR = a\nendif\nR ?= b", "a", "b"),
    ("ifneq ($(X), 1)\nR = a\nelse ifdef X\nR = b\nelse\nR = c\nendif", "b", "a"),
    ("E =\nifeq ($(E),)\nR = a\nendif\nifndef E\nR += b\nendif\nifeq (a,)\nR = c\nendif", "a b"),
    ("R = a \\\n  b # c\noverride R += d", "a b d"),
    ("L = a.p b.h\nR = $(L:.p=.o) $(L:%.h=i/%) $(patsubst a.%,%,$(L))", "a.o b.h a.p i/b p b.h"),
    ("R = $(addprefix -I,a b) $(addsuffix .o,c) $(subst a,b,cat)", "-Ia -Ib c.o cbt"),
    ("L = a1 b1 a2\nR = $(filter a%,$(L)) $(filter-out a1 a2,$(L)) $(strip  z )", "a1 a2 b1 z"),
    ("E =\nR = $(if $(E),a,b) $(if c,d) $(foreach n,1 2,x$(n)y)", "b d x1y x2y"),
    ("R := a\nifeq ($(X),1)\n$(foreach n,b c,$(eval R += $(n)))\nendif", "a b c", "a"),
    ("ifeq ($(X),1)\nV = a\nelse\nV = b\nendif\nR = <$(V)>", "<a>", "<b>"),
    ("N = A\nA = x y\nR = p$($(N))q", "px yq"),
    ("R = $(patsubst %.cc,%,$(wildcard src/*.cc))\ninclude more.mk", "src/b more"),
]
# Lines of a script, and `r` with the environment's X set to 1 and to 0.
PYTHON = [
    ("a, b = 'a', 'b'\nc: str = a + b\nr = [c, *[a]] + [f'{b}-{2}']", "ab a b-2"),
    ("r = ['a', 'b']\nif on:\n    r.remove('a')\nelse:\n    r.extend(['c'])", "b", "a b c"),
    ("r = ['a' if not on else 'b']\nr += ['c'] if on and 1 < 2 else []", "b c", "a"),
    ("r = [w.upper() for w in 'a b c'.split() if w != 'b' and (on or w == 'a')]", "A C", "A"),
    ("r = [x + y for x in ['a', 'b'] for y in ['1', '2'] if x + y not in ['b1']]", "a1 a2 b2"),
    ("r = []\nfor w in ['a', 'b']:\n    if on and w == 'a':\n        continue\n    r.append(w)",
     "b", "a b"),
    ("def f(a, b='y', c='z'):\n    if on:\n        return [a]\n    return [a, b, c]\n"
     "r = f('x', c='w')", "x", "x y w"),
    ("def f():\n    v = 'a'\n    def g():\n        return v\n    return [g()]\nr = f()", "a"),
    ("t = {'k': ['a'], 'l': ['b']}\nt['l'] = ['c']\nt['k'] += ['d']\nr = t['k'] + t['l']", "a d c"),
    ("t = dict(cxx=['a'], nvcc=['b'])\nr = t['nvcc']", "b"),
    ("try:\n    r = ['a']\nfinally:\n    r.append('b')", "a b"),
    ("r = ['{}={}'.format('a', 'b'), os.path.basename('x/y.c'), 'p q'.replace(' ', '_')]",
     "a=b y.c p_q"),
    ("r = [str(Path('a') / 'b'), os.path.join('c', 'd'), Path('e/f.g').suffix]", "a/b c/d .g"),
    ("r = [w for w in ['ab', 'ba', 'c'] if w.startswith('a') or 'c' in w]", "ab c"),
    ("r = ['a'] if [] or None or 0 or '' else ['b'] if 3 >= 3 and 2 > 1 else ['c']", "b"),
    ("r = [p[:] if 0 else p.replace('.cc', '') for p in sorted(glob.glob('**/in/*.cc', "
     "recursive=True))]", "src/in/c"),
]  # fmt: skip
START = "import glob, os\nfrom pathlib import Path\non = os.getenv('X', '0') == '1'\n"


def modelled(system, x):
    (target,) = system.records.targets.values()
    truth = given({"X": x, "ENV:X": x})
    items = [(item.text, evaluate(item.condition, truth)) for item in target.flags]
    assert all(there is False or (there and is_known(text)) for text, there in items)
    return " ".join(text for text, there in items if there)


def makefile(text):
    return {"Makefile": f"{text}\nall:\n\tcc $(R) a.cc\n", "more.mk": "R += more\n", **FILES}


@pytest.mark.parametrize("row", MAKE)
def test_make(build, row):
    system = build(makefile(row[0])).system("make")
    assert [modelled(system, x) for x in "10"] == [row[1], row[-1]]


@pytest.mark.parametrize("row", PYTHON)
def test_python(build, monkeypatch, row):
    call = "Extension('e', ['a.cc'], extra_compile_args=r)"
    system = build({"setup.py": f"{START}{row[0]}\n{call}", **FILES}).system("python")
    for x, expected in zip("10", (row[1], row[-1]), strict=True):
        monkeypatch.setenv("X", x)
        exec(START + row[0], names := {})
        assert modelled(system, x) == " ".join(names["r"]) == expected


@pytest.mark.skipif(not shutil.which("make"), reason="needs GNU make")
def test_make_agrees_with_each_row(project):
    for row in MAKE:
        project.write(makefile(row[0]))
        for x, expected in zip("10", (row[1], row[-1]), strict=True):
            run = subprocess.run(["make", "-sn", f"X={x}"], capture_output=True, text=True)
            assert run.stdout.split()[1:-1] == expected.split()


@pytest.mark.parametrize(("x", "expected"), [("", "default"), ("1", "${ENV:X}")])
def test_a_variable_of_the_environment_has_its_default_only_while_unset(build, x, expected):
    text = "Extension('e', ['a.cc'], extra_compile_args=[os.getenv('X', 'default')])"
    (target,) = build({"setup.py": text, **FILES}).system("python").records.targets.values()
    assert [i.text for i in target.flags if evaluate(i.condition, given({"ENV:X": x}))] == [
        expected
    ]
