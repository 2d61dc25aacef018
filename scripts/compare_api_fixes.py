"""Checks that the API fixes keep each result and its type, by running programs before and after.

    python scripts/compare_api_fixes.py build FOLDER 12.0=OLD/bin/nvcc 13.0=nvcc
    python scripts/compare_api_fixes.py run FOLDER [--gpu]

`build` compiles the programs in `api_tables/meaning` with each release, as they are and after
`fix --unsafe`. `run` needs only the folder, so it can be on another machine. A fixed program must
print what the old one prints with the same release, or else with the last that compiles it. The
status is 1 if one does not.
"""

import argparse
import difflib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent / "api_tables" / "meaning"


def version(release: str) -> list[int]:
    return [int(part) for part in release.split(".")]


def build(folder: Path, compilers: dict[str, str], architecture: str) -> int:
    """Leave each program in `folder/old/RELEASE` and `folder/new/RELEASE`.

    Some rows apply only once the old releases are dropped, so `folder/newest` has that floor.
    """
    releases = sorted(compilers, key=version)
    shutil.copytree(PROGRAMS, folder / "old")
    fix = [sys.executable, "-m", "cudnncompat", "fix", "--unsafe", "--select", "api"]
    for form, floor in (("new", releases[0]), ("newest", releases[-1])):
        shutil.copytree(PROGRAMS, folder / form)
        (folder / form / "cudnncompat.toml").write_text(f'[cuda]\nversions = "{floor}"\n')
        subprocess.run(fix, cwd=folder / form, check=True)
    faults = 0
    for source in sorted([*folder.glob("*/*.cu"), *folder.glob("*/*.c")]):
        for release in releases[-1:] if source.parent.name == "newest" else releases:
            program = source.parent / release / source.stem
            program.parent.mkdir(exist_ok=True)
            flags = ["-w", f"-arch={architecture}", "-o", str(program), str(source)]
            flags += ["-std=c++17"] * (source.suffix == ".cu") + ["-lcuda"] * needs_gpu(program)
            command = [*shlex.split(compilers[release]), *flags]
            done = subprocess.run(command, capture_output=True, text=True)
            # Only the newest release may refuse the old form.
            if done.returncode and (source.parent.name != "old" or release != releases[-1]):
                print(f"{release} refuses {source}:\n{done.stdout}{done.stderr}")
                faults += 1
    return faults


def needs_gpu(program: Path) -> bool:
    return program.name.startswith("on_gpu")


def output_of(program: Path) -> list[str]:
    return subprocess.check_output([program.absolute()], text=True).splitlines()


def run(folder: Path, has_gpu: bool) -> int:
    programs = [path for path in sorted(folder.glob("new*/*/*")) if has_gpu or not needs_gpu(path)]
    faults = 0 if programs else 1
    for new in programs:
        by_release = {(*version(old.parent.name),): old for old in folder.glob(f"old/*/{new.name}")}
        old = by_release[max(key for key in by_release if [*key] <= version(new.parent.name))]
        before, after = output_of(old), output_of(new)
        changes = list(difflib.unified_diff(before, after, str(old), str(new), n=0, lineterm=""))
        verdict = "differ" if changes else "agree"
        print(*changes, f"{new.name}, {new.parent.name}: {len(after)} results {verdict}", sep="\n")
        faults += bool(changes)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("compilers", nargs="*", metavar="RELEASE=COMMAND")
    parser.add_argument("--arch", default="sm_80", help="the GPU to compile for")
    parser.add_argument("--gpu", action="store_true", help="also run the programs that need one")
    arguments = parser.parse_intermixed_args()
    if arguments.step == "run":
        return int(bool(run(arguments.folder, arguments.gpu)))
    compilers = dict(text.split("=", 1) for text in arguments.compilers)
    if len(compilers) < 2:
        parser.error("build needs an old and a new release")
    return int(bool(build(arguments.folder, compilers, arguments.arch)))


if __name__ == "__main__":
    sys.exit(main())
