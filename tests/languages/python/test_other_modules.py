"""What other modules do decides whether a Python edit is right: handlers, assignments, imports."""

import pytest

FIX = "--unsafe", "--select", "dead", "--sm", "70", "--cudnn", "8"
GPU = "torch.cuda.get_device_capability() >= (6, 0)"
FUNCTION = f"import torch\ndef fast():\n    return {GPU}\n"
TRY = "try:\n    {}\nexcept {}:\n    pass\n"


@pytest.mark.parametrize(
    ("text", "other", "is_caught"),
    [
        (FUNCTION, TRY.format("op.fast()", "RuntimeError"), True),
        (FUNCTION, "from op import fast as go\n" + TRY.format("go()", "Exception"), True),
        (FUNCTION, "def pick(): return op.fast()\n" + TRY.format("pick()", "OSError"), True),
        (FUNCTION, "with suppress(RuntimeError):\n    run(op.fast)\n", True),
        (FUNCTION, TRY.format("op.fast()", "KeyboardInterrupt"), False),
        (FUNCTION, "try:\n    op.fast()\nexcept Exception:\n    log()\n    raise\n", False),
        (FUNCTION, "op.fast()\n" + TRY.format("other()", "Exception"), False),
        (f"import torch\nFAST = {GPU}\n", TRY.format("import op", "RuntimeError"), True),
        (f"import torch\nFAST = {GPU}\n", TRY.format("import op", "ImportError"), False),
        (
            f"import torch\nclass Gpu:\n    def __init__(self):\n        self.fast = {GPU}\n",
            TRY.format("op.Gpu()", "RuntimeError"),
            True,
        ),
        (
            FUNCTION.replace("def", "@or_none\ndef"),
            "def or_none(f):\n  def call():\n    try: return f()\n    except Exception: pass\n",
            True,
        ),
    ],
)
def test_a_getter_whose_error_is_caught_stays(project, text, other, is_caught):
    project.write({"other.py": other})
    assert (project.fixed(text, *FIX, name="op.py") == text) == is_caught


@pytest.mark.parametrize(
    ("other", "is_set"),
    [
        ("import op\nop.FUSED = False\n", True),
        ("import op as o\no.FUSED, o.other = False, 1\n", True),
        ("import op\nop.FUSED &= wanted\n", True),
        ("import op\nsetattr(op, 'FUSED', False)\n", True),
        ("@mock.patch(\n    'op.FUSED', False)\ndef test(): pass\n", True),
        ("mock.patch.multiple(op, FUSED=False)\n", True),
        ("import op\nprint(op.FUSED == 1, op.FUSED)\n", False),
        ("import op\nself.FUSED = False\n", False),
    ],
)
def test_a_flag_that_another_module_sets_is_not_folded(project, other, is_set):
    text = "import cudnn\nFUSED = cudnn.backend_version() >= 7000\ndef f():\n    if FUSED: a()\n"
    fixed = project.write({"other.py": other}).fixed(text, *FIX, name="op.py")
    assert ("if FUSED" in fixed) == is_set


@pytest.mark.parametrize(
    ("line", "plugin", "stays"),
    [
        ("import plugin", "import os\nLIMIT = 3\ndef slow(): print()\n", False),
        ("import plugin", "register('slow')\n", True),
        ("import plugin", "import unknown\n", True),
        ("import plugin", "@register\ndef slow(): pass\n", True),
        ("import plugin", "import os\nos.environ['A'] = '1'\n", True),
        ("from plugin import slow as plugin", "class Op(Base): pass\n", True),
        ("import vendor as plugin", "", True),
        ("import warnings as plugin", "", False),
    ],
)
def test_an_import_that_may_do_something_stays(project, line, plugin, stays):
    text = f"{line}\nimport cudnn\nif cudnn.backend_version() < 7000:\n    plugin.slow()\n"
    fixed = project.write({"plugin.py": plugin}).fixed(text, *FIX, name="op.py")
    assert fixed == f"{line}\n" * stays


def test_a_framework_stays_imported_before_an_extension(project):
    text = f"import torch\nimport fused_ops\nfused_ops.run({GPU})\n"
    assert project.fixed(text, *FIX, name="op.py") == text.replace(GPU, "True")


def test_what_only_removed_code_used_goes_too(project):
    text = """\
import math
import torch

_TILE = 4
LIMIT = 8


# The slow way.
def _emulate(x):
    return math.floor(x / _TILE)


def public(x):
    return x


def run(x):
    major, minor = torch.cuda.get_device_capability()
    half = x // 2
    state = prepare()
    if (major, minor) < (6, 0):
        return _emulate(half) + public(LIMIT) + state
    return x
"""
    assert project.fixed(text, *FIX, name="op.py") == (
        "LIMIT = 8\n\n\ndef public(x):\n    return x\n\n\n"
        "def run(x):\n    state = prepare()\n    return x\n"
    )


@pytest.mark.parametrize(
    ("code", "status"),
    [("print 'cudnn', v", 0), ("print v  # v < 7000", 0), ("print v < 7000", 2)],
)
def test_python_that_cannot_be_parsed_fails_only_if_it_compares_a_version(project, code, status):
    project.write({"old.py": f"import cudnn\nv = cudnn.backend_version()\n{code}\n"})
    assert project.run("check", "--cudnn", "8").exit_code == status


def test_an_import_goes_if_another_one_loads_the_module_anyway(project):
    project.write({"lib/__init__.py": "from . import plugin\n", "lib/plugin.py": "register()\n"})
    text = "import lib\nimport cudnn\nfrom lib.plugin import slow\nlib.run()\n"
    fixed = project.fixed(f"{text}if cudnn.backend_version() < 7000: slow()\n", *FIX, name="op.py")
    assert fixed == "import lib\nlib.run()\n"


@pytest.mark.parametrize(
    ("name", "other", "stays"),
    [
        ("other.py", "import op\nop._conv_old()\n", True),
        ("other.py", "import op\ngetattr(op, mode)()\n", True),
        ("other.py", "import op\nprint(vars(op))\n", True),
        ("other.py", "getattr(load(kind), f'_conv_{mode}')()\n", True),
        ("other.py", "getattr(load(kind), '%s_old' % mode)()\n", True),
        ("plugins.cfg", "slow = op:_conv_old\n", True),
        ("other.py", "import op\ngetattr(op, 'run')(getattr(self, mode))\n", False),
        ("other.py", "getattr(options, key)\n", False),
        ("README.md", "`_conv_old` is slow.\n", False),
    ],
)
def test_a_private_function_goes_only_if_nothing_may_name_it(project, name, other, stays):
    text = f"import torch\ndef _conv_old(): pass\ndef run():\n    if not {GPU}: _conv_old()\n"
    fixed = project.write({name: other}).fixed(text, *FIX, name="op.py")
    assert GPU not in fixed
    assert ("def _conv_old" in fixed) == stays


@pytest.mark.parametrize(
    ("name", "stays"), [("op.py", True), ("test_op.py", False), ("setup.py", False)]
)
def test_a_public_name_stays_in_a_file_that_others_may_import(project, name, stays):
    text = "import cudnn\nLOADED = cudnn.backend_version()\nrun(LOADED >= 7000)\n"
    assert ("LOADED" in project.fixed(text, *FIX, name=name)) == stays


@pytest.mark.parametrize(
    ("rest", "stays"),
    [
        ("def run():\n    import fused_ops\n", True),
        ("import loader\nloader.load()\n", True),
        ("import os\nos.getcwd()\n", False),
    ],
)
def test_a_framework_stays_imported_where_native_code_may_be_loaded(project, rest, stays):
    project.write({"loader.py": "def load():\n    import ctypes\n"})
    fixed = project.fixed(f"{rest}import torch\nrun({GPU})\n", *FIX, name="op.py")
    assert ("import torch" in fixed) == stays


@pytest.mark.parametrize(("options", "stays"), [((), True), (("--require", "sm"), False)])
def test_a_published_predicate_keeps_its_error(project, options, stays):
    project.write({"lib/__init__.py": ""})
    assert (project.fixed(FUNCTION, *FIX, *options, name="lib/op.py") == FUNCTION) == stays


@pytest.mark.parametrize(
    ("line", "use", "other", "stays"),
    [
        ("from logging import config as old", "logging.handlers.Queue()", "", True),
        ("import logging.handlers as old", "run(logging.handlers)", "", True),
        ("from lib import part as old", "", "import lib, op\nlib.part.run()\n", True),
        ("from lib import part as old", "", "", False),
        ("from logging import handlers as old", "logging.info('')", "", False),
    ],
)
def test_an_import_stays_if_its_submodule_may_be_reached(project, line, use, other, stays):
    project.write({"lib/__init__.py": "", "lib/part.py": "", "other.py": other})
    text = f"import logging, torch\n{line}\n{use}\nif not {GPU}: old.run()\n"
    assert (line in project.fixed(text, *FIX, name="op.py")) == stays
