"""`check --select dead` beside unifdef. Linux only; docs/reference/evidence.md has the method.

python benchmarks/dead.py TREE
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from timing import TOOL, Measure, lay_out, race, ratio

SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hh", ".hpp", ".inl")


def accepted(unifdef: list[str], folder: Path) -> list[str]:
    """The files that unifdef gets through, each followed by another: some abort a batch."""
    paths = [each for each in sorted(folder.rglob("*")) if each.suffix in SUFFIXES]
    files = [str(each.relative_to(folder)) for each in paths if not each.is_symlink()]
    (folder / "next.h").write_text("#if A\n#endif\n")
    runs = (
        subprocess.run([*unifdef, name, "next.h"], cwd=folder, capture_output=True)
        for name in files
    )
    return [name for name, run in zip(files, runs, strict=True) if run.returncode in (0, 1)]


def beside_unifdef(tree: Path, cudnn: str, rounds: int) -> dict[str, Measure]:
    check = [*TOOL, "check", "--no-cache", "--select", "dead", "--cudnn", cudnn]
    unifdef = ["unifdef", f"-DCUDNN_MAJOR={cudnn}", "-m"]
    with tempfile.TemporaryDirectory() as scratch:
        # unifdef takes several files only in order to rewrite them, so it has its own copy.
        ours, theirs = (lay_out(tree, Path(scratch, name)) for name in ("ours", "theirs"))
        names = [f"../theirs/{name}" for name in accepted(unifdef, theirs)]
        return race({"unifdef": [*unifdef, *names], "check": check}, ours, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--cudnn", default="7")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    best = beside_unifdef(arguments.tree, arguments.cudnn, arguments.rounds)
    seconds, speed = best["check"].seconds, ratio(best, "unifdef", "check")
    print(f"check --select dead: {seconds:.2f} s, {speed:.1f} times as fast as unifdef")


if __name__ == "__main__":
    main()
