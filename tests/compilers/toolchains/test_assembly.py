"""Making a toolchain from installed and fetched parts. The compilers are shell scripts."""

import os
import platform

import pytest

from cudnncompat.compilers.toolchains import installed, store
from cudnncompat.compilers.toolchains.assembly import assemble, headers
from cudnncompat.compilers.toolchains.catalog import libraries
from cudnncompat.compilers.toolchains.choice import Plan
from cudnncompat.compilers.toolchains.toolchain import ToolchainError
from tests.support.archives import publish

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a shell")

NVCC = b'#!/bin/sh\n[ "$("$2")" = 12.3.0 ] || { echo "error: unsupported GNU version"; exit 1; }\n'
PLAN = Plan((("cuda", "10.1"),), (("cuda", "nvcc"), ("cuda", "runtime"), ("cuda", "cublas")))


def gxx(number):
    return b"#!/bin/sh\necho %d.3.0\n" % number


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def _releases(index, monkeypatch, tmp_path):
    """CUDA 10.1, which no test machine has, and whose nvcc accepts only GCC 12."""
    program = libraries()["gcc"].parts["compiler"].program
    pins = [
        publish(index, "cuda", "10.1", "nvcc", {"bin/nvcc": NVCC}),
        publish(index, "cuda", "10.1", "runtime", {"include/cuda.h": b""}),
        publish(index, "cuda", "10.1", "cublas", {"include/cublas_v2.h": b""}),
    ]
    monkeypatch.setitem(libraries()["cuda"].releases, "10.1", {pin.part: pin for pin in pins})
    for number in 12, 15:
        pin = publish(index, "gcc", str(number), "compiler", {program: gxx(number)}, conda=True)
        monkeypatch.setitem(libraries()["gcc"].releases, str(number), {"compiler": pin})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def cached():
    return {f"{one.library} {part}" for one in store.stored() for part in one.parts}


def test_the_systems_host_compiler_if_nvcc_accepts_it(tmp_path, project):
    host = put(tmp_path / "bin/g++", gxx(12))
    toolchain = assemble(PLAN, project.root)
    assert (toolchain.label, toolchain.host) == ("CUDA 10.1", str(host.resolve()))
    assert cached() == {"cuda nvcc", "cuda runtime", "cuda cublas"}
    assert [os.listdir(path) for path in toolchain.include_dirs] == [["cublas_v2.h"], ["cuda.h"]]
    assert assemble(PLAN, project.root) == toolchain
    os.utime(host, (0, 0))
    assert assemble(PLAN, project.root).identity != toolchain.identity


@pytest.mark.parametrize("system", [None, 15])
def test_a_host_compiler_is_fetched_otherwise(tmp_path, project, system):
    if system:
        put(tmp_path / "bin/g++", gxx(system))
    toolchain = assemble(PLAN, project.root)
    assert toolchain.label == "CUDA 10.1, GCC 12" and toolchain.host.startswith(toolchain.folders)


def test_a_named_host_compiler_that_nvcc_refuses(project):
    plan = PLAN._replace(versions=(*PLAN.versions, ("gcc", "15")))
    with pytest.raises(ToolchainError, match="not work with GCC 15: unsupported GNU"):
        assemble(plan, project.root)


def install_toolkit(root, monkeypatch):
    put(root / "include/cuda.h", b"#define CUDA_VERSION 10010\n")
    put(root / "include/cuda_runtime.h", b"")
    monkeypatch.setenv("CUDA_HOME", str(root))
    return str(put(root / "bin/nvcc", NVCC).resolve())


def test_an_installed_toolkit_needs_only_the_parts_that_it_lacks(tmp_path, project, monkeypatch):
    put(tmp_path / "bin/g++", gxx(12))
    nvcc = install_toolkit(tmp_path / "cuda", monkeypatch)
    assert (assemble(PLAN, project.root).nvcc, cached()) == (nvcc, {"cuda cublas"})


def test_no_program_of_the_project_is_run(project, monkeypatch):
    install_toolkit(project.root / "cuda", monkeypatch)
    for name in "cuda/bin/nvcc", "bin/g++", "g++":
        put(project.root / name, b"#!/bin/sh\n: > '%s/was-run'\n" % bytes(project.root))
    monkeypatch.setenv("PATH", f".:{project.root}/bin")
    toolchain = assemble(PLAN, project.root)
    assert "10.1" in installed.toolkits() and not (project.root / "was-run").exists()
    assert all(path.startswith(str(store.folder())) for path in (toolchain.nvcc, toolchain.host))
    monkeypatch.setenv(store.VARIABLE, "cache")
    with pytest.raises(ToolchainError, match="is inside the project"):
        assemble(PLAN, project.root)


def test_headers_alone():
    assert len(headers("cuda", "10.1")) == 2 and cached() == {"cuda runtime", "cuda cublas"}


def test_the_flags_of_a_pytorch_extension():
    old, new = map(libraries()["torch"].extension_at, ["1.13", "2.1"])
    assert (old.standard, new.standard) == ("c++14", "c++17")
    assert "--expt-relaxed-constexpr" in new.nvcc_flags and new.flags == old.flags != ()
    assert libraries()["cuda"].extension_at("12.0") is None


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="needs Linux x86-64"
)
@pytest.mark.parametrize(
    ("arguments", "parts"),
    [(["--cuda", "==10.1"], set()), (["cuda=10.1"], {"cuda cublas"})],
)
def test_fetching_ahead_of_time(tmp_path, project, arguments, parts):
    put(tmp_path / "bin/g++", gxx(12))
    result = project.write({"a.cu": "int a;\n", "a.py": ""}).run("toolchains", "fetch", *arguments)
    assert result.stderr.endswith("Ready: CUDA 10.1.\n")
    assert cached() == {"cuda nvcc", "cuda runtime", *parts}
