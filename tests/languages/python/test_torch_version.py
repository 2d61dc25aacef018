"""`torch.__version__`, which may be a pre-release or a local build."""

import itertools

import pytest
from packaging.version import Version

HEAD = """\
import torch
from distutils.version import LooseVersion
from packaging.version import Version, parse
"""


def dead(project, test, floor):
    project.write({"a.py": f"{HEAD}if {test}:\n    new()\nelse:\n    old()\n"})
    return bool(project.findings("--select", "dead", "--support", f"torch={floor}"))


@pytest.mark.parametrize(
    ("test", "is_dead"),
    [
        ('torch.__version__ >= "1.13"', True),
        ("torch.__version__ >= (2, 0)", True),
        ('torch.__version__ >= "2.1"', False),
        ('torch.__version__ == "1.8.0"', True),
        ('torch.version.__version__ >= "1.13"', False),
        ('torch.__version__.split("+")[0] >= "1.13"', False),
        ('Version(torch.__version__.split("+")[0]) >= Version("2.0")', True),
        ('Version(torch.__version__.split("+")[0]) >= Version("2.1")', False),
        ('parse(parse(torch.__version__).base_version) >= parse("2.1")', True),
        ("Version(torch.__version__).release[:2] >= (2, 1)", True),
        ('LooseVersion(torch.__version__) < LooseVersion("1.6.0")', True),
        ('tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 1)', True),
        ('[int(x) for x in torch.__version__.split(".")[:2]] < [2, 2]', False),
        ('int(torch.__version__.split(".")[0]) >= 2', True),
        ('tuple(map(int, torch.__version__.split("."))) >= (1, 8)', False),
    ],
)
def test_a_spelling(project, test, is_dead):
    assert dead(project, test, "2.1") == is_dead


@pytest.mark.parametrize(
    ("op", "limit"), [*itertools.product(("<", "<=", ">", ">=", "=="), ("2.0.1", "2.1", "2.1.1"))]
)
def test_a_test_is_dead_only_if_packaging_agrees_for_every_build(project, op, limit):
    builds = ["2.1.0a0", "2.1.0", "2.1.0+cpu", "2.1.1a0", "2.1.1", "2.1.1+cpu", "2.2.0"]
    results = {eval(f"a {op} b", {"a": Version(each), "b": Version(limit)}) for each in builds}
    test = f'Version(torch.__version__) {op} Version("{limit}")'
    assert dead(project, test, "2.1") == (len(results) == 1)


@pytest.mark.parametrize(("floor", "count"), [("1.8", 1), ("1.10", 0), (None, 0)])
def test_the_string_compares_by_character_only_before_1_10(project, floor, count):
    assert not dead(project, 'torch.__version__ >= "1.5"', "1.8")
    project.write({"a.py": 'import torch\nnew = torch.__version__ >= "1.11"\n'})
    support = ("--support", f"torch={floor}") if floor else ()
    assert len(project.findings("--select", "version-scale", *support)) == count
