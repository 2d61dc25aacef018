"""`project` is an empty folder to fill with files and run the command in."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
from click.testing import CliRunner

from cudnncompat.cli import cli
from cudnncompat.compilers.toolchains import store
from tests.support.downloads import MAY_DOWNLOAD


class Workspace:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def run(self, *arguments):
        return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)

    def findings(self, *arguments):
        result = self.run("check", "--format", "json", *arguments)
        assert result.exit_code in (0, 1), result.stderr
        return json.loads(result.stdout)["findings"]

    def fixed(self, text, *arguments, name="op.cc"):
        """What `fix` makes of one more file."""
        result = self.write({name: text}).run("fix", *arguments, name)
        assert result.exit_code == 0, result.stderr
        return self.read(name)

    def git(self, *arguments, **kwargs):
        settings = ["user.name=test", "user.email=test@example.invalid", "core.autocrlf=false"]
        command = ["git", *(word for each in settings for word in ("-c", each)), *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, **kwargs)


@pytest.fixture(autouse=True, scope="session")
def _cache_out_of_the_home_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if MAY_DOWNLOAD:
            patch.setenv(store.VARIABLE, str(store.folder()))
        patch.setenv("CUDNNCOMPAT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _environment_is_active():
    """The formatters that pip installed are found, whether or not the shell has activated it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        yield


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = Path(tmp_path, "project").resolve()
    root.mkdir()
    monkeypatch.chdir(root)
    return Workspace(root)
