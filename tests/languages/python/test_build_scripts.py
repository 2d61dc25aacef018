"""Python's floor guards, what `init` proposes, and the releases that reach a place."""

import pytest

from cudnncompat import Options
from cudnncompat.checks import _python_files
from cudnncompat.checks.rule import File
from cudnncompat.checks.version import _python_guards
from cudnncompat.edit import apply
from cudnncompat.engine.targets import Targets
from cudnncompat.languages.python.proposals import propose

CONFIG = '[cuda]\nversions = "12.2"\ngetters = ["toolkit()"]\nvariables = ["BUILT or 0"]\n'
HEAD = "from packaging.version import Version\nfrom tools import toolkit\n"


def file_of(project, text, name="op.py"):
    project.write({"cudnncompat.toml": CONFIG, name: text})
    context, _ = Targets([name], Options(select=["version-floor-stale"])).batches[0]
    return File(context, (project.root / name).as_posix())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "if toolkit() < 11020: exit('needs CUDA 11.2')",
            "if toolkit() < 12020: exit('needs CUDA 12.2')",
        ),
        ("assert toolkit() >= (11, 2), 'too old'", "assert toolkit() >= (12, 2), 'too old'"),
        ("if Version('11.2') > toolkit(): raise Old", "if Version('12.2') > toolkit(): raise Old"),
        (
            "def check_cuda_version():\n    if not toolkit() >= [11, 2]: raise Old",
            "def check_cuda_version():\n    if not toolkit() >= [12, 2]: raise Old",
        ),
        ("def graph():\n    if toolkit() < 11020: raise Old\n    a()", "def graph():\n    a()"),
        ("def graph():\n    assert toolkit() >= 11020\n    a()", "def graph():\n    a()"),
        ("if paged and (toolkit() < 11020 or old): raise Old", "if paged and old: raise Old"),
        (
            "def graph():\n    if BUILT < 11020: raise Old",
            "def graph():\n    if BUILT < 11020: raise Old",
        ),
        ("if toolkit()[0] < 11: raise Old", "if toolkit()[0] < 11: raise Old"),
        ("if BUILT < 11020: raise Old", "if BUILT < 12020: raise Old"),
        (
            "import paddle\nassert Version(paddle.version.cuda()) >= Version('11.2')",
            "import paddle\nassert Version(paddle.version.cuda()) >= Version('11.2')",
        ),
        (
            "import torch\nassert Version(torch.version.cuda) >= Version('11.2')",
            "import torch\nassert Version(torch.version.cuda) >= Version('12.2')",
        ),
        ("if toolkit() < 11: raise Old", None),
        ("if toolkit() <= (11, 2): raise Old", "if toolkit() <= (11, 2): raise Old"),
        ("if toolkit() < 11020 or old: raise Old", "if toolkit() < 12020 or old: raise Old"),
        (
            "if cuda.is_available() and toolkit() < 11020: raise Old",
            "if cuda.is_available() and toolkit() < 12020: raise Old",
        ),
        (
            "def graph():\n    assert toolkit() >= 11020\ngraph()",
            "def graph():\n    assert toolkit() >= 12020\ngraph()",
        ),
        (
            "def graph():\n    assert toolkit() >= 11020, 'Lantern needs 11.2'",
            "def graph():\n    assert toolkit() >= 12020, 'Lantern needs 12.2'",
        ),
        (
            "def graph():\n    assert toolkit() >= 11020, 'a graph needs 11.2'\n    a()",
            "def graph():\n    a()",
        ),
        ("if toolkit() < 12020: raise Old", None),
        ("def graph():\n    if toolkit() < 12020: raise Old", None),
        ("if toolkit() >= 14000: raise TooNew", None),
    ],
)
def test_stale_guards(project, before, after):
    text = f"{HEAD}{before}\n"
    problems = list(_python_guards.problems(file_of(project, text)))
    assert len(problems) == (after is not None)
    splices = [splice for problem in problems if problem.patch for splice in problem.patch.splices]
    assert apply(text.encode(), splices).decode() == f"{HEAD}{after or before}\n"


@pytest.mark.parametrize("constant", ["(11, 2)", "Version('11.2')"])
def test_a_guard_is_not_raised_to_more_parts_than_its_getter_is_known_to_have(project, constant):
    text = f"{HEAD}assert toolkit() >= {constant}\n"
    project.write({"cudnncompat.toml": CONFIG.replace("12.2", "12.2.1")})
    assert project.fixed(text, "--unsafe", "--select", "version-floor-stale", name="op.py") in (
        text,
        text.replace("11", "12"),
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if get_cuda_version() >= (11, 2): a()", ["get_cuda_version()"]),
        ("major, minor = nvcc_version()\nif major < 11 and minor > 4: a()", ["nvcc_version()"]),
        ("def f(cuda_version=0):\n    return cuda_version < 11020", ["cuda_version or 0"]),
        (
            "_, metal_version = get_cuda_version()\na = metal_version > parse('11.4')",
            ["metal_version"],
        ),
        ("def f(cuda_version):\n    return cuda_version < 11020 or cuda_version > 118", []),
        ("a = cuda_driver_version() < 11020, min_cuda_version < 11020, version < 11020", []),
        ("cuda_version = code // 10\na = cuda_version < 11020", []),
        ("print(get_cuda_version())", []),
    ],
)
def test_proposals(project, text, expected):
    context = file_of(project, text + "\n").context
    found = propose(context.project, context.settings.support("cuda"), context.project.files)
    assert [proposal.text for proposal in found] == expected


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("a(HERE)", ((12, 2), (13, 5))),
        ("if toolkit() < 13000 and fast: a(HERE)", ((12, 2), (12, 9))),
        ("if cuda_version >= 13000: a()\nelif cuda_version >= 12080: a(HERE)", ((12, 8), (12, 9))),
        ("a = [HERE] if nvcc_version() >= Version('12.8') else []", ((12, 8), (13, 5))),
        ("def f():\n    if toolkit() >= (13, 0): return\n    a(HERE)", ((12, 2), (12, 9))),
        ("if toolkit() < 11000: a(HERE)", ()),
        ("if compiler.major < 13: a(HERE)", None),
    ],
)
def test_releases_that_reach_a_place(project, text, ends):
    text = f"{HEAD}{text}\n"
    releases = _python_files.releases_at(file_of(project, text), text.index("HERE"), "cuda")
    assert (releases and (releases[0][:2], releases[-1][:2])) == (ends if ends != () else [])
