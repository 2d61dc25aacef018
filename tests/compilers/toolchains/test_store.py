"""Fetching a part, and every way in which that can go wrong."""

import os
import pickle
import random
import subprocess
import sys

import pytest

from cudnncompat.compilers.toolchains import store
from cudnncompat.compilers.toolchains.settings import conda_channel, pip_settings
from cudnncompat.compilers.toolchains.toolchain import ToolchainError
from tests.support.archives import publish
from tests.support.paths import ROOT

HEADERS = {f"include/deep/h{number}.h": b"int lamp%d;\n" % number * 900 for number in range(30)}
LIBRARY = {"lib/liblamp.so": random.Random(0).randbytes(3 * 2**20)}
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX limits and paths")


@pytest.fixture
def pin(index):
    return publish(index, "cudnn", "9.1", "headers", HEADERS, others=LIBRARY)


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def refusal(pin):
    """The message of a fetch that fails, and leaves nothing of the part behind."""
    with pytest.raises(ToolchainError) as caught:
        store.fetch([pin])
    assert not files_of(store.path_of(pin).parent)
    return str(caught.value)


def start(pin, before=""):
    """Fetch in a process of its own."""
    code = (
        "import pickle, sys\nfrom cudnncompat.compilers.toolchains import store\n"
        f"{before}\ntry: store.fetch([pickle.loads({pickle.dumps(pin)!r})])\n"
        "except store.ToolchainError as error: sys.exit(f'error: {error}')"
    )
    return subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stderr=-1, text=True)


def test_only_the_headers_are_downloaded_and_only_once(index, pin, capsys):
    store.fetch([pin])
    store.fetch([pin])
    assert files_of(store.path_of(pin)) == HEADERS
    assert len(index.sent) == 3 and sum(index.sent) < pin.size / 5
    assert capsys.readouterr().err.count("Fetching cuDNN 9.1 headers") == 1


def test_a_licence_is_named_once(index, pin, capsys):
    store.fetch([pin, publish(index, "cudnn", "9.2", "headers", HEADERS)])
    assert capsys.readouterr().err.count("cuDNN comes under NVIDIA's") == 1


def test_a_server_without_ranges_sends_the_wheel_once(index, pin):
    index.has_ranges = False
    store.fetch([pin])
    assert (files_of(store.path_of(pin)), index.sent) == (HEADERS, [pin.size])


def test_a_conda_package_gives_its_programs(index):
    files = {"bin/nvcc": b"#!/bin/sh\n"}
    pin = publish(index, "cuda", "12.0", "nvcc", files, others={"lib/a.so": b"1"}, conda=True)
    store.fetch([pin])
    assert files_of(store.path_of(pin)) == files
    assert os.access(store.path_of(pin) / "bin/nvcc", os.X_OK)


@pytest.mark.parametrize("conda", [False, True])
def test_other_files_than_the_pinned_ones_are_refused(index, conda):
    pin = publish(index, "cudnn", "9.1", "headers", HEADERS, conda=conda)
    publish(index, "cudnn", "9.1", "headers", HEADERS | {"include/more.h": b""}, conda=conda)
    assert "not have the pinned digest" in refusal(pin)


@pytest.mark.parametrize("has_ranges", [False, True])
def test_a_download_that_breaks_off_can_be_repeated(index, pin, has_ranges):
    index.breaks_off, index.has_ranges = True, has_ranges
    assert refusal(pin).startswith(f"cannot fetch cuDNN 9.1 headers: {index.url}/cudnn_headers")
    index.breaks_off = False
    store.fetch([pin])
    assert files_of(store.path_of(pin)) == HEADERS


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"<html>Sign in</html>", lambda data: data.replace(b"lamp7", b"lamp8")],
)
def test_a_damaged_wheel(index, pin, damage):
    index.files = {name: damage(data) for name, data in index.files.items()}
    assert "whl is damaged" in refusal(pin)


@pytest.mark.parametrize("name", ["include/../../../../out.h", "include/..\\..\\..\\..\\out.h"])
def test_a_wheel_cannot_write_outside_its_folder(index, tmp_path, name):
    assert "outside its folder" in refusal(publish(index, "cudnn", "9.1", "headers", {name: b""}))
    assert not list(tmp_path.rglob("*out.h"))


@pytest.mark.parametrize("conda", [False, True])
def test_an_archive_that_the_server_lacks(index, conda):
    pin = publish(index, "cudnn", "9.1", "headers", HEADERS, conda=conda)
    index.files.clear()
    assert ("404" if conda else "none of pip's indexes gave cudnn_headers-9.1") in refusal(pin)


def test_no_network_and_no_password_in_the_message(index, pin, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:secret@") + "/simple")
    index.shutdown()
    index.server_close()
    message = refusal(pin)
    assert "refused" in message and "check the network" in message and "secret" not in message


@posix
def test_a_folder_of_wheels_serves_offline(index, pin, tmp_path, monkeypatch):
    for name, data in index.files.items():
        (tmp_path / name).write_bytes(data)
    monkeypatch.setenv("PIP_NO_INDEX", "true")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    store.fetch([pin])
    assert (files_of(store.path_of(pin)), index.sent) == (HEADERS, [])


@posix
def test_a_disk_that_takes_no_more(pin):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))"
    said = start(pin, limit).communicate()[1]
    assert "cannot store cuDNN 9.1 headers: file too large" in said and "Traceback" not in said
    assert not files_of(store.path_of(pin).parent)


def test_a_run_that_waits_for_a_killed_one_finishes_the_part(index, pin):
    index.gate.clear()
    killed = start(pin)
    assert index.asked.wait(120)
    others = [start(pin), start(pin)]
    killed.kill()
    killed.communicate()
    assert not store.path_of(pin).exists()
    index.gate.set()
    said = "".join(run.communicate()[1] for run in others)
    assert [run.returncode for run in others] == [0, 0]
    assert said.count("Fetching") == 1
    assert os.listdir(store.path_of(pin).parent) == [store.path_of(pin).name]
    assert files_of(store.path_of(pin)) == HEADERS


def test_without_the_extra(pin, monkeypatch):
    monkeypatch.setitem(sys.modules, "filelock", None)
    assert "`compile` extra" in refusal(pin)


@posix
def test_pips_files_and_variables(tmp_path, monkeypatch):
    path = tmp_path / "home/.config/pip/pip.conf"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"\xef\xbb\xbf[global]\r\nindex_url = first\r\ntimeout = 5\r\n")
    monkeypatch.delenv("PIP_CONFIG_FILE")
    monkeypatch.setenv("PIP_TIMEOUT", "7")
    assert (pip_settings()["index-url"], pip_settings()["timeout"]) == ("first", "7")
    path.write_text("no section")
    with pytest.raises(ToolchainError, match=r"pip\.conf: File contains no section"):
        pip_settings()


@posix
def test_condas_files(tmp_path, monkeypatch):
    monkeypatch.delenv("CONDA_CHANNEL_ALIAS")
    path = tmp_path / "home/.condarc"
    path.parent.mkdir()
    path.write_text("channel_alias: file:///all/\n")
    assert conda_channel() == "file:///all/conda-forge"
    path.write_text("channel_alias: file:///all/\ncustom_channels:\n  conda-forge: file:///one\n")
    assert conda_channel() == "file:///one/conda-forge"
    path.write_text("- a list")
    with pytest.raises(ToolchainError, match="condarc: is not a YAML table"):
        conda_channel()


def test_list_and_remove(index, pin, project):
    store.fetch([pin, publish(index, "cudnn", "9.10", "headers", HEADERS)])
    listed = project.run("toolchains", "list").stdout
    assert listed == "cudnn=9.1     0.3 MB  headers\ncudnn=9.10    0.3 MB  headers\n"
    assert project.run("toolchains", "remove", "cudnn=9.1", "../..").exit_code == 2
    assert project.run("toolchains", "remove").exit_code == 2
    assert project.run("toolchains", "remove", "cudnn=9.1").exit_code == 0
    assert [one.release for one in store.stored()] == ["9.10"]
    assert project.run("toolchains", "remove", "--all").exit_code == 0
    assert project.run("toolchains", "list").stderr.startswith("Nothing in ")
