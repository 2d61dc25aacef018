"""The rules of the layout that import-linter cannot state."""

import ast

import pytest

from tests.support.paths import ROOT

PACKAGE = ROOT / "cudnncompat"
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes())
    for path in sorted(PACKAGE.rglob("*.py"))
}


def imported(name):
    for node in ast.walk(TREES[name]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def importers(*modules):
    prefixes = tuple(f"{module}." for module in modules)
    return [name for name in TREES if any(f"{m}.".startswith(prefixes) for m in imported(name))]


def outside(names, *allowed):
    assert names
    return [name for name in names if not name.startswith(allowed)]


@pytest.mark.parametrize(
    ("modules", "allowed"),
    [
        (["subprocess"], ["compilers/", "project/git.py", "project/discovery.py"]),
        (["httpx", "unearth", "rattler"], ["compilers/toolchains/", "commands/review/client.py"]),
        (["libcst"], ["languages/python/"]),
        (["cudnncompat.engine.write", "cudnncompat.engine.journal"], ["engine/"]),
    ],
    ids=["starts a program", "reaches the network", "judges Python", "writes sources"],
)
def test_who_may(modules, allowed):
    assert outside(importers(*modules), *allowed) == []


@pytest.mark.parametrize(
    ("package", "modules"),
    [
        ("solver/", ["os", "cudnncompat.project", "cudnncompat.source"]),
        ("cpp/", ["cudnncompat.packs", "cudnncompat.solver", "cudnncompat.reach"]),
        ("engine/", ["ast", "cudnncompat.cpp", "cudnncompat.languages.cpp"]),
        ("output/", ["cudnncompat.engine", "cudnncompat.analysis", "cudnncompat.cpp"]),
    ],
    ids=["reads no file", "knows no library", "knows no language", "sees only findings"],
)
def test_what_a_package_does_without(package, modules):
    assert [name for name in importers(*modules) if name.startswith(package)] == []


def test_no_rule_uses_the_private_modules_of_another_group():
    foreign = [
        (name, module)
        for name in TREES
        for module in imported(name)
        if (parts := module.split("."))[:2] == ["cudnncompat", "checks"] and len(parts) > 3
        if parts[3].startswith("_") and (PACKAGE / "checks" / parts[2]).is_dir()
        if not name.startswith(f"checks/{parts[2]}/")
    ]
    assert foreign == []
