"""Sets up `.venv` and runs something in it. Needs only Python 3.11+.

python dev.py demo    show what `fix` does to samples/
python dev.py test    run the tests; further arguments go to pytest
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": (".", ["-m", "cudnncompat", "fix", "--diff", "samples"]),
    "test": (".[dev]", ["-m", "pytest"]),
}


def install(target: str) -> None:
    stamp = VENV / f"installed{target}"
    project = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, "--editable", target], cwd=ROOT).returncode:
        sys.exit("dev.py: pip could not install the project")
    stamp.write_bytes(project)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    target, arguments = TASKS[sys.argv[1]]
    install(target)
    command = [str(PYTHON), *arguments, *sys.argv[2:]]
    if sys.argv[1] == "test":
        sys.exit(subprocess.run(command, cwd=ROOT).returncode)
    # In place, the tool would take its own checkout for a part of the sample project.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "samples", Path(folder, "samples"))
        sys.exit(subprocess.run(command, cwd=folder).returncode)


if __name__ == "__main__":
    main()
