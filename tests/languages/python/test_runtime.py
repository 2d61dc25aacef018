"""`dead-runtime-check` in Python, one behaviour at a time."""

import subprocess
import sys
from textwrap import dedent

import pytest

POLICY = ("--cudnn", "8", "--cuda", "11", "--sm", "70", "--select", "dead-runtime-check")
HEAD = "import chainer, cudnn, cupy, paddle, pytest, torch, unittest\nv = cudnn.backend_version()\n"

UNCHANGED = {
    "undecided": "if v >= 8100: a()",
    "constant anyway": "if v >= 0: a()",
    "raise": "if v < 7000:\n    raise RuntimeError('too old')",
    "raise in else": "if v >= 7000:\n    a()\nelse:\n    raise RuntimeError('too old')",
    "raise past a return": "def f():\n    if v >= 7000:\n        return 1\n    raise TooOld",
    "assert": "assert v >= 7000",
    "assert method": "self.assertTrue(v >= 7000)",
    "fatal log": "if v < 7000:\n    log.fatal('too old')",
    "exit": "if v < 7000:\n    print('too old')\n    sys.exit(1)",
    "flag of a guard": "ok = v >= 7000\nif not ok:\n    raise TooOld",
    "attribute of a guard": "self.old = v < 7000\nif self.old:\n    raise TooOld",
    "asserted attribute": "self.ok = v >= 7000\nself.assertTrue(self.ok, 'too old')",
    "flag of a flag of a guard": "ok = v >= 7000\nfine = ok and x\nassert fine",
    "loaded against header": "if v != cupy.cuda.cudnn.get_build_version(): a()",
    "minus one": "if chainer.backends.cuda._cudnn_version >= 7000: a()",
    "paddle's negative number": "if paddle.device.get_cudnn_version() < 7000: a()",
    "presence": "d = torch.backends.cudnn.version()\nif d is None or not d or v > 0: a()",
    "or zero": "if (torch.backends.cudnn.version() or 0) >= 7000: a()",
    "probe": "try:\n    ok = torch.backends.cudnn.version() >= 7000\nexcept TypeError:\n    ok = 0",
    "about rocm": "r = cupy.cuda.runtime\nif r.is_hip and r.runtimeGetVersion() < 4000: a()",
    "string": "if torch.version.cuda >= '10.2' and paddle.version.cudnn() != '7.6.5': a()",
    "wrong scale": "if cupy.cuda.runtime.runtimeGetVersion() >= 1180: a()",
    "minor alone": "M, m = torch.cuda.get_device_capability()\nif M >= 6 and m >= 5: a()",
    "two devices": ("c = torch.cuda.get_device_capability\nif c(0)[0] >= 8 or c(1)[0] == 7: a()"),
    "assigned twice": "w = v\nw = other()\nif w >= 7000: a()",
    "parameter": "def f(v):\n    return v >= 7000",
    "lambda": "f = lambda v: v >= 7000",
    "comprehension": "def f():\n    return [v >= 7000 for v in all]",
    "global": "def f():\n    global v\n    v = 1\nif v >= 7000: a()",
    "circle": "p = q\nq = p\nif p >= 7000 and p: a()",
    "call first": "if a() and v < 7000: b()",
    "subscript first": "if a[0] and v < 7000: b()",
    "property with an effect": (
        "class A:\n    @property\n    def ready(self):\n        return self.start()\n"
        "if a.ready and v < 7000: b()"
    ),
    "generator": "def f():\n    if v < 7000:\n        yield 1",
    "sole binding of a nonlocal": (
        "def f():\n    if v < 7000:\n        x = 1\n    def g():\n        nonlocal x"
    ),
    "failing return": "def f():\n    if v < 7000:\n        print('old')\n        return 1",
    "failure with its reason": "def f():\n    if v < 7000:\n        return False, 'too old'",
    "usage error": "if v < 7000:\n    parser.error('too old')",
    "any handler": "try:\n    ok = cudnn.backend_version() >= 7000\nexcept Missing:\n    ok = 0",
    "expected error": "with pytest.raises(Error):\n    y = cudnn.backend_version() >= 7000",
    "stand-in": "if x:\n    w = v\nelse:\n    w = 0\nif w >= 7000: a()",
    "getter replaced": "cudnn.backend_version = lambda: 0\nif v >= 7000: a()",
    "star import": "from other import *\nif v >= 7000: a()",
    "list that changes": "p = torch.version.cuda.split('.')\np[0] = '3'\nif int(p[0]) < 11: a()",
    "iterator": "p = map(int, torch.version.cuda.split('.'))\nnext(p)\nif tuple(p) < (11,): a()",
    "own int": "def int(x): pass\nif int(torch.version.cuda.split('.')[0]) >= 10: a()",
    "list against tuple": "if list(torch.cuda.get_device_capability()) != (6, 0): a()",
    "12.10 is 12.1 as a float": "if float(torch.version.cuda) >= 11.05: a()",
    "f-string": "print(f'{v >= 7000 = }')",
    "silenced": "if v < 7000:  # cudnncompat: ignore[dead-runtime-check]\n    a()",
    "half silenced": "if (x and v > 6000  # cudnncompat: ignore\n    and v > 7000): a()",
}

CHANGED = {
    "reversed": ("if 7000 > v or x: a()", "if x: a()"),
    "chained": ("if 7000 <= v < 8500: a()", "if v < 8500: a()"),
    "membership": ("if x or v in (7000, 7100): a()", "if x: a()"),
    "division": ("y = 1 if v // 1000 >= 7 else 2", "y = 1"),
    "named threshold": ("MIN = 7000\nif v >= MIN: a()", "MIN = 7000\na()"),
    "call kept": ("if a() and v >= 7000: b()", "if a(): b()"),
    "call never made": ("if v < 7000 and a(): b()\nc()", "c()"),
    "value kept": ("y = x and v >= 7000", "y = x and True"),
    "value of a comparison": ("y = x > 1 and v >= 7000", "y = x > 1"),
    "tight": ("if(x and v>=7000): a()", "if x: a()"),
    "parentheses kept": ("y = (x > 1 and v >= 7000) + 1", "y = (x > 1) + 1"),
    "comment in a condition": (
        "if (x and  # why\n    v >= 7000): a()",
        "if (x  # why\n    ): a()",
    ),
    "elif to else": (
        "if x:\n    a()\nelif v >= 7000:  # new\n    b()\nelse:\n    c()",
        "if x:\n    a()\nelse:  # new\n    b()",
    ),
    "else lifted with comments": (
        "if v < 7000:\n    a()\n    # old\n# above\nelse:  # beside\n    b()\n    # below\nc()",
        "# above\n# beside\nb()\n# below\nc()",
    ),
    "string not indented": (
        "if v >= 7000:\n    a('''x\n    y''',\n      2)",
        "a('''x\n    y''',\n  2)",
    ),
    "block emptied": (
        "def f():\n    if v < 7000:\n        a()\n\n    if v < 6000:\n        b()",
        "def f():\n    pass",
    ),
    "else emptied": ("if x:\n    a()\nelse:\n    if v < 7000:\n        b()", "if x:\n    a()"),
    "unreachable rest": (
        "def f():\n    if v >= 7000:\n        return 1\n    return 2",
        "def f():\n    return 1",
    ),
    "skipUnless": ("@unittest.skipUnless(v >= 7000, 'why')\ndef f(): pass", "def f(): pass"),
    "skipif": (
        "@a\n@pytest.mark.skipif(\n    condition=v < 7000, reason='why')\n@b\ndef f(): pass",
        "@a\n@b\ndef f(): pass",
    ),
    "skipif on None": (
        "d = torch.backends.cudnn.version()\n"
        "@pytest.mark.skipif(d is None or d < 7000, reason='why')\ndef f(): pass",
        "d = torch.backends.cudnn.version()\n"
        "@pytest.mark.skipif(d is None, reason='why')\ndef f(): pass",
    ),
    "skipif with two conditions": (
        "@pytest.mark.skipif(v < 7000, 'slow')\ndef f(): pass",
        "@pytest.mark.skipif(False, 'slow')\ndef f(): pass",
    ),
    "expected value": (
        "self.want = v >= 7000\nself.assertEqual(got, self.want)\nassert got == self.want",
        "self.want = True\nself.assertEqual(got, self.want)\nassert got == self.want",
    ),
    "minimum": ("chainer.should_use_cudnn('>=auto', 5000)", "chainer.should_use_cudnn('>=auto')"),
    "skipped test": ("if v < 7000:\n    raise unittest.SkipTest('old')\na()", "a()"),
    "branches before a guard": (
        "if v >= 8000:\n    a()\nelif v >= 7000:\n    b()\nelse:\n    raise TooOld",
        "if v >= 8000:\n    a()\nelse:\n    raise TooOld",
    ),
    "always skipped": (
        "@pytest.mark.skipif(v >= 7000, reason='why')\ndef f(): pass",
        "@pytest.mark.skip(reason='why')\ndef f(): pass",
    ),
    "never run": (
        "@unittest.skipUnless(v < 7000, 'why')\ndef f(): pass",
        "@unittest.skip('why')\ndef f(): pass",
    ),
    "declared bool": (
        "def f(x: bool):\n    return x and v >= 7000",
        "def f(x: bool):\n    return x",
    ),
    "a declared result does not make its operand a bool": (
        "def f(x) -> bool:\n    return x and v >= 7000",
        "def f(x) -> bool:\n    return x and True",
    ),
    "framework's predicate": (
        "y = torch.cuda.is_available() and v >= 7000",
        "y = torch.cuda.is_available()",
    ),
    "list that is only read": (
        "p = torch.version.cuda.split('.')\ny = int(p[0]) < 11",
        "p = torch.version.cuda.split('.')\ny = False",
    ),
    "nothing left": ("if v >= 7000:\n    pass\nelse:\n    a()\nb()", "b()"),
    "predicate": ("y = hasattr(a, 'b') and v >= 7000", "y = hasattr(a, 'b')"),
    "flag that is only tested": ("_y = x and v >= 7000\nif not _y: a()", "_y = x\nif not _y: a()"),
    "public flag": ("y = x and v >= 7000\nif not y: a()", "y = x and True\nif not y: a()"),
    "emptied else of a try": (
        "try:\n    a()\nexcept E:\n    b()\nelse:\n    if v < 7000:\n        c()",
        "try:\n    a()\nexcept E:\n    b()",
    ),
    "parentheses of a choice": ("y = x + ([1] if v >= 7000 else [])", "y = x + [1]"),
    "comment on a removed branch": (
        "a()\n\n# cuDNN 6 needs this.\nif v < 7000:\n    b()\n\nc()",
        "a()\n\nc()",
    ),
    "None or a version": (
        "w = None\nif x:\n    w = v\ny = w < 7000",
        "w = None\nif x:\n    w = v\ny = False",
    ),
    "runtime": ("y = cupy.cuda.runtime.runtimeGetVersion() >= 10020", "y = True"),
    "paddle": ("y = paddle.device.cuda.get_device_capability() >= (6, 0)", "y = True"),
    "getter imported under another name": (
        "from cudnn import backend_version as ask\ny = ask() >= 7000 and z",
        "from cudnn import backend_version as ask\ny = z",
    ),
    "chain of names, assigned below their use": (
        "def f():\n    if r >= 7000 and z: a()\nq: int = v\nr = s = q",
        "def f():\n    if z: a()\nq: int = v\nr = s = q",
    ),
    "failed import": (
        "try:\n    import cupy as cp\nexcept ImportError:\n    cp = None\n"
        "y = cp and cp.cuda.cudnn.getVersion() >= 7000 and z",
        "try:\n    import cupy as cp\nexcept ImportError:\n    cp = None\ny = cp and z",
    ),
}


@pytest.mark.parametrize("text", UNCHANGED.values(), ids=UNCHANGED)
def test_unchanged(project, text):
    assert project.fixed(f"{HEAD}{text}\n", "--unsafe", *POLICY, name="op.py") == f"{HEAD}{text}\n"


@pytest.mark.parametrize(("before", "after"), CHANGED.values(), ids=CHANGED)
def test_changed(project, before, after):
    fixed = project.fixed(f"{HEAD}{before}\n", "--unsafe", *POLICY, name="op.py")
    assert fixed == f"{HEAD}{after}\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int(text.split('.')[0]) < {}", (11, 12)),
        ("tuple(map(int, text.split('.'))) < {}", ((11, 0), (11, 1))),
        ("[int(part) for part in text.split('.')[:2]] < {}", ([10, 2], [11, 8])),
        ("tuple(int(part) for part in text.split('.')) <= {}", ((10, 2), (11, 0))),
        ("parse(text) < parse('{}')", ("11", "11.0.1")),
        ("parse(text).major < {}", (11, 12)),
        ("parse(text).release < {}", ((11,), (12,))),
        ("float(text) < {}", (11, 11.2)),
        ("text == '{}'", ("10.2", "11.8")),
        ("text.split('.')[0] == '{}'", (10, 11)),
        ("major * 10 + minor < {}", (110, 118)),
        ("torch.cuda.get_device_properties(0).major < {}", (7, 8)),
        ("int(cupy.cuda.Device().compute_capability) < {}", (70, 75)),
    ],
)
def test_ways_to_read_a_version(project, old, new):
    head = HEAD + dedent("""\
        from packaging.version import parse
        text = torch.version.cuda
        major, minor, *_ = map(int, text.split("."))
    """)
    dead, alive = (f"a({old.format(bound)})\n" for bound in new)
    fixed = project.fixed(head + dead + alive, "--unsafe", *POLICY, name="op.py")
    assert fixed == f"{head}a(False)\n{alive}"


@pytest.mark.parametrize(
    ("test", "is_dead"),
    [
        ("cuda_version < 11020", True),
        ("self.cuda_version < (11, 2)", True),
        ("toolkit() < parse('11.2')", True),
        ("toolkit().split('.')[0] == '10'", True),
        ("int(toolkit().split('.')[0]) < 11", True),
        ("self.toolkit() < 11.2", True),
        ("toolkit() > (12, 0)", False),
        ("cuda_version < 118", False),
        ("make().cuda_version < 11020", False),
        ("[cuda_version < 11020 for cuda_version in (10020, 12000)]", False),
        ("maybe() < 11020", False),
        ("arch() < 70", True),
        ("arch() < 7", True),
        ("arch() < 100", False),
        ("arch() // 10 < 100", False),
    ],
)
def test_own_getters_and_variables(project, test, is_dead):
    config = dedent("""\
        cuda = { versions = "12", getters = ["toolkit()", "maybe()"], variables = ["cuda_version"] }
        sm = { versions = "70", getters = ["arch()"] }
    """)
    tools = "def maybe():\n    if missing:\n        return 0\n    return ask()\n"
    head = "from packaging.version import parse\nfrom tools import arch, maybe, toolkit\n"
    text = f"{head}def f(self, cuda_version):\n    return {test}\n"
    project.write({"cudnncompat.toml": config, "tools.py": tools, "op.py": text})
    assert len(project.findings("--select", "dead")) == is_dead


def test_miopen_is_above_every_ceiling(project):
    text = "import torch\nif torch.backends.cudnn.version() >= 90000: a()\n"
    assert project.fixed(text, "--unsafe", "--cudnn", ">=8,<9", name="op.py") == text
    required = ("--unsafe", "--cudnn", ">=8,<9", "--require", "cudnn", "--ignore", "dead-helper")
    assert project.fixed(text, *required, name="op.py") == "import torch\n"


@pytest.mark.parametrize(
    ("test", "is_dead"),
    [
        ("torch.version.cuda == '12.8'", False),
        ("torch.version.cuda == '12.1'", True),
        ("cupy.cuda.runtime.runtimeGetVersion() >= 12010", False),
        ("cupy.cuda.runtime.runtimeGetVersion() >= 12000", True),
    ],
)
def test_a_frameworks_own_runtime_need_not_be_the_toolkits(project, test, is_dead):
    project.write({"op.py": f"import cupy, torch\na({test})\n"})
    assert len(project.findings("--cuda", ">=12.2,<=12.4", "--select", "dead")) == is_dead


def test_own_getters(project):
    config = '[cudnn]\nversions = "8"\ngetters = ["util.loaded()", "util.MAYBE or -1"]\n'
    project.write({"cudnncompat.toml": config, "lib/__init__.py": ""})
    text = dedent("""\
        from . import util
        from lib.util import loaded as get
        a = get() >= 7000, util.loaded() > 0, util.MAYBE >= 7000, util.MAYBE == 7000
    """)
    fixed = project.fixed(text, "--unsafe", "--ignore", "dead-helper", name="lib/op.py")
    assert fixed.endswith("a = True, util.loaded() > 0, util.MAYBE >= 7000, False\n")


def test_a_bad_getter_is_a_usage_error(project):
    project.write({"cudnncompat.toml": '[cudnn]\nversions = "8"\ngetters = ["a b"]\n', "a.py": ""})
    result = project.run("check")
    assert result.exit_code == 2
    assert "'a b' is not a getter's name" in result.stderr


@pytest.mark.parametrize("codec", ["utf-8", "latin-1"])
def test_columns_count_the_files_own_bytes(project, codec):
    head = f"# coding: {codec}\n{HEAD}".encode()
    body = "if v >= 7000:\n    a('é', 1 if v < 7000 else 'ü')  # ß\n"
    project.write({"op.py": head + body.encode(codec)}).run("fix", "--unsafe", *POLICY)
    assert (project.root / "op.py").read_bytes() == head + "a('é', 'ü')  # ß\n".encode(codec)


def test_a_file_that_cannot_be_parsed_is_named_and_left_whole(project):
    broken = f"{HEAD}if v >= 7000:\n    print 'new'\n"
    project.write({"broken.py": broken, "good.py": f"{HEAD}a = v >= 7000\n"})
    result = project.run("fix", "--unsafe", *POLICY)
    assert result.exit_code == 2
    assert "broken.py:4: cannot parse this Python file" in result.stderr
    assert project.read("broken.py") == broken
    assert project.read("good.py") == f"{HEAD}a = True\n"


@pytest.mark.parametrize(
    ("files", "parsers"),
    [
        ({"a.py": "import torch\nuse_cudnn = 1\n", "a.cc": "int a = CUDNN_VERSION;\n"}, []),
        ({"a.py": f"{HEAD}if v > 8500: a()\n", "a.cc": "bool a = CUDNN_MAJOR > 8;\n"}, []),
        ({"a.py": f"{HEAD}if v > 7000: a()\n"}, []),
        ({"a.cc": "bool a = CUDNN_MAJOR > 6;\n"}, ["tree_sitter"]),
    ],
)
def test_a_parser_is_imported_only_for_a_decided_check(project, files, parsers):
    project.write(files)
    command = [sys.executable, "-X", "importtime", "-m", "cudnncompat", "check", *POLICY[:6]]
    done = subprocess.run([*command, "--select", "dead"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert sorted(imported & {"tree_sitter"}) == parsers


def test_a_string_version_is_a_scale_finding(project):
    text = "import torch\nc = torch.version.cuda\na = c < '11.8', c == '11.8', '9' <= c[:2]\n"
    found = project.write({"op.py": text}).findings("--select", "version-scale")
    assert [(each["column"], each["fix"]) for each in found] == [(5, None), (30, None)]


@pytest.mark.parametrize(
    "head",
    [
        "from torch import version as v",
        "from torch import nn, \\\n    version as v",
        "from torch import (\n    nn,\n    version as v,\n)",
        "import torch.version as v",
    ],
)
def test_a_getter_under_another_name(project, head):
    text = f"{head}\na(int(v.cuda.split('.')[0]) < 11)\n"
    assert project.fixed(text, "--unsafe", *POLICY, name="op.py") == f"{head}\na(False)\n"
