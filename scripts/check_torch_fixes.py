"""Holds PyTorch's fix rows against the real headers, with nvcc.

    python scripts/check_torch_fixes.py

PyTorch 1.4 must compile `api_tables/torch_uses.cu`, and the newest release must refuse it. After
`fix --unsafe` for a floor, that floor and the newest release must both compile it. The status is 1
if one does not. The compilers and headers are downloaded.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cudnncompat
from cudnncompat.compilers.toolchains.assembly import assemble
from cudnncompat.compilers.toolchains.choice import choose
from cudnncompat.packs.loader import builtin
from cudnncompat.packs.version_set import spell

USES = Path(__file__).parent / "api_tables" / "torch_uses.cu"
# The first release with a table, and the first that takes each row's newer form.
FLOORS = "1.4", "2.6"


def errors(path: Path, release: str) -> str:
    """Return what nvcc says of a file with one release's headers, if it refuses it."""
    (plan,) = choose((), [f"torch={release}"], ["ATen/cuda/CUDAContext.h"], True).plans
    toolchain = assemble(plan, str(path.parent))
    command = [toolchain.nvcc, "-ccbin", toolchain.host, "-w", "-ptx", "-o", os.devnull, str(path)]
    command += [f"-I{folder}" for folder in toolchain.include_dirs]
    for extension in toolchain.extensions:
        # The oldest nvcc that can be had needs C++14.
        command += [*extension.nvcc_flags, f"-std={max(extension.standard, 'c++14')}"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def main() -> int:
    newest = spell(builtin("torch").releases[-1], 2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(USES, folder))
        faults = {"1.4 refuses the old form": errors(path, FLOORS[0])}
        faults[f"{newest} takes the old form"] = "" if errors(path, newest) else "no error"
        for floor in FLOORS:
            shutil.copy(USES, path)
            options = cudnncompat.Options(support={"torch": floor}, select=["api"])
            cudnncompat.fix([path], options, unsafe=True)
            for release in (floor, newest):
                faults[f"{release} refuses the fix for {floor}"] = errors(path, release)
    for label, text in faults.items():
        print(f"{label}:\n{text}\n" if text else "", end="")
    print(f"{len(faults)} compilations, {sum(map(bool, faults.values()))} faults")
    return int(any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())
