"""Checks that the tests notice broken code, by making one small random change at a time.

    python scripts/mutants.py cudnncompat/cpp tests/cpp --seed 7

Each mutant is a copy of the checkout with one operator, condition or constant changed. It is caught
if a test fails. The script lists those that survive, and exits with 1 if too few are caught.
"""

import argparse
import ast
import importlib.util
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PAIRS = [
    *((ast.Eq, ast.NotEq), (ast.In, ast.NotIn), (ast.Is, ast.IsNot), (ast.Lt, ast.GtE)),
    *((ast.Gt, ast.LtE), (ast.And, ast.Or), (ast.Add, ast.Sub), (ast.BitAnd, ast.BitOr)),
]
OPPOSITES = {one: other for pair in PAIRS for one, other in (pair, pair[::-1])}


class Mutant(NamedTuple):
    path: Path
    node: ast.expr
    replacement: ast.expr

    def __str__(self) -> str:
        before, after = ast.unparse(self.node), ast.unparse(self.replacement)
        return f"{self.path.as_posix()}:{self.node.lineno}: {before}  ->  {after}"

    def applied_to(self, source: bytes) -> bytes:
        lines, node = source.splitlines(keepends=True), self.node
        assert node.end_lineno and node.end_col_offset is not None
        start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
        end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
        return source[:start] + f"({ast.unparse(self.replacement)})".encode() + source[end:]


def changed(node: ast.expr) -> ast.expr | None:
    """Return an expression that differs from a node in one way, if there is one."""
    match node:
        case ast.Compare(left, [operator], right) if type(operator) in OPPOSITES:
            return ast.Compare(left, [OPPOSITES[type(operator)]()], right)
        case ast.BoolOp(operator, values):
            return ast.BoolOp(OPPOSITES[type(operator)](), values)
        case ast.BinOp(left, operator, right) if type(operator) in OPPOSITES:
            return ast.BinOp(left, OPPOSITES[type(operator)](), right)
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.IfExp(test, then, otherwise):
            return ast.IfExp(test, otherwise, then)
        case ast.Constant(bool(value)):
            return ast.Constant(not value)
        case ast.Constant(int(value)) if value < 3:
            return ast.Constant(value + 1)
    return None


def expressions(node: ast.AST, is_run: bool = False) -> Iterator[ast.expr]:
    """Yield the expressions in the bodies of functions, less annotations and assertions."""
    if is_run and isinstance(node, ast.expr):
        yield node
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns") and not isinstance(node, ast.Assert):
            inside = is_run or (isinstance(node, ast.FunctionDef) and field == "body")
            for child in value if isinstance(value, list) else [value]:
                yield from expressions(child, inside) if isinstance(child, ast.AST) else ()


def mutants(package: Path) -> Iterator[Mutant]:
    for path in sorted(package.rglob("*.py")) if package.is_dir() else [package]:
        for node in expressions(ast.parse(path.read_bytes())):
            if replacement := changed(node):
                yield Mutant(path.relative_to(ROOT), node, replacement)


def rewrite(path: Path, source: bytes) -> None:
    """Replace a module. Its bytecode must go, since the size and the second may be the same."""
    path.write_bytes(source)
    Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)


def passes(copy: Path, tests: list[str], seconds: float) -> bool:
    """Return whether the tests pass in a copy of the checkout. A mutant may loop for ever."""
    command = [sys.executable, "-m", "pytest", "-x", "-q", "-p", "no:cacheprovider", *tests]
    environment = {**os.environ, "PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": ""}
    try:
        run = subprocess.run(
            command, cwd=copy, env=environment, capture_output=True, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        return False
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("package", type=Path, help="the folder or file to change")
    parser.add_argument("tests", nargs="+", help="what pytest runs, from the checkout's root")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--share", type=float, default=0.8, help="how many must be caught")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one run of tests")
    options = parser.parse_args()
    if not (ROOT / options.package).exists():
        parser.error(f"{options.package}: no such file or folder")
    possible = list(mutants(ROOT / options.package))
    chosen = random.Random(options.seed).sample(possible, min(options.count, len(possible)))
    caught = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "checkout")
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        if not passes(copy, options.tests, options.timeout):
            parser.error("the tests do not pass before any change")
        for mutant in chosen:
            path = copy / mutant.path
            source = path.read_bytes()
            rewrite(path, mutant.applied_to(source))
            survives = passes(copy, options.tests, options.timeout)
            rewrite(path, source)
            caught += not survives
            print("SURVIVED" if survives else "caught  ", mutant, flush=True)
    print(f"{caught} of {len(chosen)} caught, drawn from {len(possible)} with seed {options.seed}")
    return int(caught < options.share * len(chosen))


if __name__ == "__main__":
    sys.exit(main())
