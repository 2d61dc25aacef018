"""Python that is newer than the running interpreter is checked and fixed like any other."""

import libcst
import pytest

FIX = "--unsafe", "--select", "dead", "--cudnn", "8"
NEWER = [
    "type Shape = tuple[int, ...]",
    "type Pair[\n    T: (int, str) = int,\n] = tuple[T, T]",
    "if a: type A=int",
    "def first[T, *Ts, **P](items: list[T]) -> T: ...",
    "async def first[\n    T = int\n] (a): ...",
    "class Box[T]: ...",
    "class Box[T](Base[T], metaclass=M): ...",
    'a = f"{b["#"]} {"\\n".join(f"{c["d"]!r:>{w}}" for c in e)}" "tail"',
    'a = f"{\n    b  # why\n}"',
    'a = f"{b(\n\n    "c"\n  )}"',
    "a = f'{{{b['c']}}} \\N{BULLET}'",
    'a = t"{b}", rt"\\d{b["c"]}"',
    "try:\n    a()\nexcept A, errors(1, 2):\n    pass",
    "try:\n    a()\nexcept* A, B:\n    pass",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("code", NEWER)
def test_it_is_fixed_and_kept_whole(project, code, newline):
    libcst.parse_module(code)
    lines = code.splitlines()
    before = ["import cudnn", "def f(a):", "    if cudnn.backend_version() >= 7000:", "        g()"]
    before += ["    else:", "        h()", *lines, "print(cudnn.backend_version() < 7000)", ""]
    project.write({"op.py": newline.join(before).encode()}).run("fix", *FIX)
    after = newline.join(["def f(a):", "    g()", *lines, "print(False)", ""])
    assert (project.root / "op.py").read_bytes() == after.encode()


@pytest.mark.parametrize("use", ['a = f"{os.environ["A"]}"', "def f[T: os.PathLike](a): ..."])
def test_a_name_that_only_newer_syntax_reads_stays(project, use):
    text = f"import os\nimport cudnn\n{use}\nif cudnn.backend_version() < 7000: os.sync()\n"
    assert project.fixed(text, *FIX, name="op.py") == f"import os\n{use}\n"
