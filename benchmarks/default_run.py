"""The default rules, beside a bare tree-sitter parse and beside Python's start-up. Linux only.

python benchmarks/default_run.py TREE [--edited FILE...] [--fix] [--rounds N] -- OPTION...

docs/reference/evidence.md has the method. The tree is copied, and so never changed.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import IMPORT_CLICK, TOOL, Measure, lay_out, race, ratio

from cudnncompat.project.discovery import list_project
from cudnncompat.project.paths import absolute, is_cpp

BARE = """
import sys, tree_sitter, tree_sitter_cuda
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cuda.language()))
for path in open(sys.argv[1], encoding="utf-8").read().splitlines():
    parser.parse(open(path, "rb").read())
"""


@contextmanager
def copy_of(original: Path) -> Iterator[Path]:
    """A tree in a new repository, with a cache of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        tree = lay_out(original, Path(scratch, "tree"))
        os.environ["CUDNNCOMPAT_CACHE_DIR"] = str(Path(scratch, "cache"))
        # The cache reads files again while they are less than two seconds old.
        time.sleep(2)
        yield tree


def whole_tree(
    tree: Path, options: list[str], others: list[str], rounds: int
) -> dict[str, Measure]:
    """Time `check`, and "bare" or commands such as "fix --diff". Each starts with no cache."""
    listing = tree.with_name("files.txt")
    listing.write_text("\n".join(filter(is_cpp, list_project(absolute(tree)).files)), "utf-8")
    bare = [sys.executable, "-c", BARE, str(listing)]
    commands = {
        name: bare if name == "bare" else [*TOOL, *name.split(), *options]
        for name in (*others, "check")
    }
    cache = os.environ["CUDNNCOMPAT_CACHE_DIR"]
    return race(commands, tree, rounds, lambda: shutil.rmtree(cache, ignore_errors=True))


def one_file(tree: Path, name: str, options: list[str], rounds: int) -> dict[str, Measure]:
    """As in a hook: the cache is warm, and the file has just been edited."""

    def edit() -> None:
        with open(tree / name, "a", encoding="utf-8") as file:
            file.write("// edited\n")

    commands = {"click": IMPORT_CLICK, "check": [*TOOL, "check", *options, name]}
    return race(commands, tree, rounds, edit)


def main() -> None:
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--edited", nargs="*", default=[])
    parser.add_argument("--fix", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    arguments, options = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    with copy_of(arguments.tree) as tree:
        others = ["bare", "fix --diff"] if arguments.fix else ["bare"]
        best = whole_tree(tree, options, others, arguments.rounds)
        (seconds, megabytes), times = best["check"], ratio(best, "check", "bare")
        print(f"check: {seconds:.2f} s, {times:.2f} times bare, {megabytes:.0f} MB")
        if arguments.fix:
            print(f"fix --diff: {ratio(best, 'fix --diff', 'check'):.2f} times check")
        for name in arguments.edited:
            best = one_file(tree, name, options, 3 * arguments.rounds)
            seconds, times = best["check"].seconds, ratio(best, "check", "click")
            print(f"{name}: {seconds:.2f} s, {times:.1f} times 'import click'")


if __name__ == "__main__":
    main()
