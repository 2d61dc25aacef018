"""Conditions over several lines, with comments anywhere, mean the same after their cuts."""

import shutil
import subprocess
import sys
from random import Random

import pytest

from tests.support.paths import ROOT

COUNT = 80


def condition(random, version, operators, mark, depth=2):
    if not depth or random.random() < 0.25:
        return random.choice(["a", "b", "c", f"{version} < 7000", f"{version} >= 7000"])
    operator = random.choice(operators)
    comment = f"{mark} {random.choice(['cuDNN 6.0 only', 'the usual case'])}\n"
    gaps = [" ", " ", "\n  ", f"  {comment}  ", f"\n  {comment}  "]
    text, *others = (
        condition(random, version, operators, mark, depth - 1) for _ in range(random.randint(2, 3))
    )
    for operand in others:
        text += random.choice(gaps) + operator + random.choice(gaps) + operand
    return f"({text})"


def cpp(random):
    tests = (condition(random, "cudnnGetVersion()", ["&&", "||"], "//") for _ in range(COUNT))
    text = "#include <cstdio>\n#include <cudnn.h>\n"
    for n, test in enumerate(tests):
        text += f"bool f{n}(bool a, bool b, bool c) {{\n  return a ||\n  {test};\n}}\n"
    calls = "".join(f'printf("%d", f{n}(i & 1, i & 2, i & 4));' for n in range(COUNT))
    return f"{text}int main() {{ for (int i = 0; i < 8; i++) {{ {calls} }} }}\n"


def python(random):
    version = "torch.backends.cudnn.version()"
    tests = (condition(random, version, ["and", "or"], "#") for _ in range(COUNT))
    text = "import torch\n"
    for n, test in enumerate(tests):
        text += f"def f{n}(a, b, c):\n    if (a or\n  {test}):\n        return 1\n    return 0\n"
        text += f"print([f{n}(i & 1, i & 2, i & 4) for i in range(8)])\n"
    return text


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@pytest.mark.parametrize(
    ("name", "write", "command"),
    [
        ("a.cc", cpp, 'g++ -I"$STUBS" a.cc -o ./a.out && ./a.out'),
        ("a.py", python, f'PYTHONPATH="$STUBS" "{sys.executable}" -B a.py'),
    ],
    ids=["cpp", "python"],
)
def test_the_results_stay(project, monkeypatch, name, write, command):
    monkeypatch.setenv("STUBS", str(ROOT / "tests/cases/stubs"))
    project.write({name: (text := write(Random(1)))})
    before = subprocess.check_output(command, shell=True, cwd=project.root)
    result = project.run(
        "fix", "--unsafe", "--select", "dead", "--cudnn", "9", "--require", "cudnn"
    )
    assert result.exit_code == 0, result.stderr
    assert project.read(name).count("7000") < text.count("7000") / 4
    assert subprocess.check_output(command, shell=True, cwd=project.root) == before
