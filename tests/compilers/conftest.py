"""`lamps`: toolchains that need no download. Each is g++ with one release of a made-up library."""

import shutil
import sys

import pytest

from cudnncompat.compilers import runner
from cudnncompat.compilers.toolchains import assembly, choice
from cudnncompat.compilers.toolchains.toolchain import Toolchain

RELEASES = {
    "1": {
        "lamp.h": "#include <wick.h>\nvoid lampOn();\nvoid lampSet(int);\nstruct Shade {};\n"
        "template <class T> void lampUse(T) {}\n#define LAMP 1\n",
        "wick.h": "#pragma once\nint wickLength();\n",
        "oil.h": "struct Oil {};\n",
    },
    "2": {
        "lamp.h": "void lampLight();\nvoid lampSet(int, int);\n"
        "template <class T> void lampUse(T value) { value.glow(); }\n#define LAMP 2\n",
        "wick.h": "#pragma once\nint wickLength();\n",
    },
}


class Lamps:
    """`supported` and `references` name the releases to use. `runs` lists what was compiled."""

    def __init__(self, folder):
        self.supported, self.references, self.runs = ["1", "2"], [], []
        self.nvcc = ""
        self.folder = folder
        for release, files in RELEASES.items():
            (folder / release).mkdir(parents=True)
            for name, text in files.items():
                (folder / release / name).write_text(text)

    def choose(self, *_):
        plans = (
            [choice.Plan((("lamp", release),), ()) for release in releases]
            for releases in (self.supported, self.references)
        )
        return choice.Choice(*plans, [])

    def assemble(self, plan, _):
        release = plan.versions[0][1]
        own = (str(self.folder / release),)
        host = shutil.which("g++")
        return Toolchain(f"Lamp {release}", plan.versions, self.nvcc, host, own, (), own, own[0])


@pytest.fixture
def lamps(tmp_path, monkeypatch):
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("needs g++ on Linux")
    made, run = Lamps(tmp_path.resolve() / "lamps"), runner.run

    def counted(job, toolchain, *rest):
        made.runs.append((job.unit.rpartition("/")[2], toolchain.label))
        return run(job, toolchain, *rest)

    monkeypatch.setattr(choice, "choose", made.choose)
    monkeypatch.setattr(assembly, "assemble", made.assemble)
    monkeypatch.setattr(runner, "run", counted)
    return made
