"""Takes every figure of speed that has a target, and exits with 1 if one is missed. Linux only.

python benchmarks/targets.py MXNET CUTLASS TRANSFORMER_ENGINE [--rounds N]

The three are checkouts: MXNet at 67daae7eff, and TransformerEngine at d0067d0. They are copied,
and so never changed. `growth.py` has the figures for generated projects.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from dead import beside_unifdef
from default_run import copy_of, one_file, whole_tree
from timing import ratio

# What is measured, the figure, and the most that it should be.
Row = tuple[str, float, float]


def mxnet(original: Path, rounds: int) -> Iterator[Row]:
    options = ["--cudnn", "7"]
    with copy_of(original) as tree:
        best = whole_tree(tree, options, ["bare"], rounds)
        yield "MXNet: check, times a bare parse", ratio(best, "check", "bare"), 1
        best = one_file(tree, "src/operator/nn/convolution.cu", options, 3 * rounds)
        yield "MXNet: one edited file, times 'import click'", ratio(best, "check", "click"), 5
    best = beside_unifdef(original, "7", rounds)
    yield "MXNet: check --select dead, times unifdef", ratio(best, "check", "unifdef"), 1


def cutlass(original: Path, rounds: int) -> Iterator[Row]:
    options = ["--cuda", "12.4"]
    with copy_of(original) as tree:
        best = whole_tree(tree, options, ["bare"], rounds)
        yield "CUTLASS: check, times a bare parse", ratio(best, "check", "bare"), 0.7
        yield "CUTLASS: check, MB", best["check"].megabytes, 400
        best = one_file(tree, "include/cutlass/numeric_types.h", options, 3 * rounds)
        yield "CUTLASS: one edited file, times 'import click'", ratio(best, "check", "click"), 6


def transformer_engine(original: Path, rounds: int) -> Iterator[Row]:
    limits = {"report": 3, "fix --unsafe --diff": 2}
    with copy_of(original) as tree:
        best = whole_tree(tree, ["--cuda", "12.8", "--cudnn", "9.12"], list(limits), rounds)
    for command, limit in limits.items():
        yield f"TransformerEngine: {command}, times check", ratio(best, command, "check"), limit


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("trees", nargs=3, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    is_missed = False
    for rows, tree in zip((mxnet, cutlass, transformer_engine), arguments.trees, strict=True):
        for name, figure, limit in rows(tree, arguments.rounds):
            is_missed = is_missed or figure > limit
            verdict = "missed" if figure > limit else "met"
            print(f"{name}: {figure:.2f} (at most {limit}: {verdict})", flush=True)
    sys.exit(is_missed)


if __name__ == "__main__":
    main()
