"""Which toolchains a policy, some specs and a project's includes ask for."""

import platform

import pytest

from cudnncompat.compilers.toolchains import installed
from cudnncompat.compilers.toolchains.catalog import libraries
from cudnncompat.compilers.toolchains.choice import choose, whole_plan
from cudnncompat.compilers.toolchains.toolchain import ToolchainError
from cudnncompat.errors import UsageError
from cudnncompat.packs.loader import builtin
from cudnncompat.packs.policy import Support, parse_versions

TORCH = ["torch/extension.h"]


@pytest.fixture(autouse=True)
def _linux_without_a_toolkit(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(installed, "toolkits", dict)


def chosen(*specs, headers=(), kernels=True, **stated):
    policy = [
        Support(builtin(name), parse_versions(text, builtin(name)), text)
        for name, text in stated.items()
    ]
    return choose(policy, specs, headers, kernels)


def labels(plans):
    return [plan.label for plan in plans]


@pytest.mark.parametrize(
    ("versions", "plans", "references"),
    [
        (">=12,<=13.5", ["12.0", "12.9", "13.5"], []),
        (">=12.3,<13", ["12.4", "12.9"], []),
        (">=13,<=13.2", ["13.0", "13.2"], ["12.9"]),
        ("==12.4", ["12.4"], []),
        (">=12.8,<=13.0,!=12.9", ["12.8", "13.0"], []),
    ],
)
def test_the_oldest_the_last_of_each_major_and_the_newest(versions, plans, references):
    choice = chosen(cuda=versions)
    assert labels(choice.plans) == [f"CUDA {release}" for release in plans]
    assert labels(choice.references) == [f"CUDA {release}" for release in references]


def test_an_old_toolkit_has_headers_but_no_nvcc(monkeypatch):
    choice = chosen(cuda=">=11.8,<12.1")
    assert labels(choice.plans) == ["CUDA 12.0"] and "can be had is 12.0" in choice.notes[0]
    plain = chosen(cuda=">=11.8,<12.1", headers=["cuda.h"], kernels=False)
    assert (labels(plain.plans), plain.notes) == (["CUDA 11.8", "CUDA 12.0"], [])
    with pytest.raises(ToolchainError, match=r"cannot be had; the releases that can are 12\.0, "):
        chosen(cuda="==11.8")
    monkeypatch.setattr(installed, "toolkits", lambda: {"11.8": "/opt/cuda"})
    assert labels(chosen(cuda="==11.8").plans) == ["CUDA 11.8"]


def test_only_what_the_project_includes():
    (plan,) = chosen(cuda="==12.4", cudnn="8", headers=["cusolverDn.h", "vector"]).plans
    assert [part for _, part in plan.parts] == ["nvcc", "runtime", "cublas", "cusolver", "cusparse"]
    (plan,) = chosen(cuda="12", torch="==2.5", headers=TORCH, kernels=False).plans
    assert plan.parts == (("python", "headers"), ("torch", "headers"))
    assert chosen(cuda="12", headers=["vector"], kernels=False).plans == [((), ())]


def test_old_goes_with_old_and_no_pairing_is_invented():
    choice = chosen(cuda=">=12,<=13.0", torch=">=1.10,<=2.13", headers=TORCH)
    assert labels(choice.plans) == [
        "CUDA 12.0, PyTorch 1.10",
        "CUDA 12.9, PyTorch 2.1",
        "CUDA 13.0, PyTorch 2.13",
    ]
    choice = chosen(cuda="==12.4", torch=">=2.0,<=2.13", headers=TORCH)
    assert labels(choice.references) == ["CUDA 12.4, PyTorch 1.13"]


def test_a_library_without_stated_versions_is_the_same_everywhere():
    plans = chosen(cuda="12", headers=TORCH).plans
    assert {dict(plan.versions)["torch"] for plan in plans} == {libraries()["torch"].usual}


def test_headers_that_cannot_be_had_are_left_out():
    choice = chosen(cuda="==12.4", cudnn="==7", headers=["cudnn.h"])
    assert labels(choice.plans) == ["CUDA 12.4"] and "cuDNN 7 " in choice.notes[0]


def test_specs_replace_the_defaults():
    choice = chosen("CUDA=12, torch==2.5.1", "gcc=15.2,cuda=13.0", cuda="==11.0", headers=TORCH)
    assert labels(choice.plans) == ["CUDA 12.9, PyTorch 2.5", "CUDA 13.0, PyTorch 2.9, GCC 15"]
    assert (choice.references, choice.notes) == ([], [])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "is not a toolchain"),
        ("cuda", "is not a toolchain"),
        ("cuda=../12", "is not a toolchain"),
        ("kuda=12", "did you mean 'cuda'"),
        ("cuda=12.7", "CUDA 12.7 cannot be had"),
        ("cuda=12.0,cuda=13.0", "names CUDA twice"),
    ],
)
def test_a_wrong_spec(spec, message):
    with pytest.raises(UsageError, match=message):
        chosen(spec)


def test_off_linux(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(ToolchainError, match="only on Linux for x86-64, and this is Windows"):
        chosen(cuda="12")


def test_fetching_ahead_takes_every_part():
    assert ("python", "headers") in whole_plan("torch=2.5").parts
    assert {part for _, part in whole_plan("cuda=12.4").parts} == set(libraries()["cuda"].parts)


def test_the_defaults_for_cuda_12_download_under_600_mb():
    everything = [h for one in libraries().values() for p in one.parts.values() for h in p.headers]
    plans = chosen(cuda="12", cudnn="8.9", nccl="2.16", torch="2", headers=everything).plans
    pins = {
        libraries()[name].releases[dict(plan.versions)[name]][part]
        for plan in [*plans, whole_plan("gcc=12")]
        for name, part in plan.parts
    }
    assert 200e6 < sum(pin.size for pin in pins) < 600e6


def test_every_release_has_every_part_but_the_compiler():
    for library in libraries().values():
        assert library.usual in library.releases
        for release, pins in library.releases.items():
            missing = library.parts.keys() - pins.keys() - {library.compiler}
            assert not missing or (release, missing) == ("11.8", {"nvjitlink"})
