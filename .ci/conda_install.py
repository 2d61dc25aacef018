"""Installs programs from conda-forge into a folder.

    python .ci/conda_install.py FOLDER PACKAGE...

It uses micromamba if the machine has it, and otherwise py-rattler, which pip can install.
CONDA_SUBDIR names another platform than this machine's, such as win-64.
"""

import asyncio
import os
import shutil
import subprocess
import sys


async def with_rattler(folder: str, packages: list[str]) -> None:
    from rattler import VirtualPackage, install, solve

    if other := os.environ.get("CONDA_SUBDIR"):
        records = await solve(["conda-forge"], packages, platforms=[other, "noarch"])
    else:
        records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)
    # py-rattler's threads can crash Python while it shuts down.
    os._exit(0)


folder, *packages = sys.argv[1:]
if shutil.which("micromamba"):
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", folder, "-c", "conda-forge"]
    sys.exit(subprocess.run([*create, *packages]).returncode)
asyncio.run(with_rattler(folder, packages))
