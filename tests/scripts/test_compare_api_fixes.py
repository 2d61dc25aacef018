"""`scripts/compare_api_fixes.py`, and the programs that it runs."""

import re
import subprocess
import sys

import pytest

from cudnncompat.packs.api.index import apis_of
from cudnncompat.packs.loader import Packs
from tests.support.paths import ROOT

PROGRAMS = ROOT / "scripts/api_tables/meaning"
# `scripts/check_api_fixes.py` checks their types. Nothing runs them.
NOT_RUN = {f"nvinfer1::IBuilderConfig::{verb}MaxWorkspaceSize" for verb in ("get", "set")}
ARGUMENT = r"((?:[^,()]|\([^()]*\))+?)"


def is_applied(row, before, after):
    """Whether a use in the old text has become what a row says."""
    if row.after:
        return f".{row.name.rpartition('::')[2]}" in before and row.new.split(", ")[1] in after
    closer = {"(": ")", "<": ">", "": ""}[row.bracket]
    arguments = ", ".join([ARGUMENT] * (row.arity or 0))
    for use in re.finditer(
        re.escape(row.name + row.bracket) + arguments + re.escape(closer), before
    ):
        new = row.new.replace("$null", "nullptr")
        for number, argument in enumerate(use.groups(), 1):
            new = new.replace(f"${number}", argument)
        if (new in after and new not in before) if new else use[0] not in after:
            return True
    return False


def test_the_programs_use_every_row_that_is_more_than_a_rename(project):
    files = {path.name: path.read_text("utf-8") for path in PROGRAMS.iterdir()}
    before, after = "".join(files.values()), ""
    for floor in ("12", "13"):
        project.write(files).run("fix", "--unsafe", "--select", "api", "--cuda", floor)
        after += "".join(map(project.read, files))
    # PyTorch's rows have a program of their own.
    packs = (pack for pack in Packs().all() if pack.name != "torch")
    tables = (api.fixes.rewrites for pack in packs for api in apis_of(pack))
    rows = [row for table in tables for rows in table.values() for row in rows]
    complex_rows = [row for row in rows if row.bracket or row.after or row.includes]
    assert {row.name for row in complex_rows if not is_applied(row, before, after)} == NOT_RUN


@pytest.mark.skipif(sys.platform == "win32", reason="the programs are shell scripts")
@pytest.mark.parametrize(
    ("newest", "status"), [("600 in int", 0), ("88 in int", 1), ("600 in long", 1)]
)
def test_a_release_without_the_old_form_is_held_to_the_last_that_has_it(tmp_path, newest, status):
    outputs = {"old/12.0": "1", "new/12.0": "1", "old/12.9": "600 in int", "new/13.0": newest}
    for folder, output in outputs.items():
        program = tmp_path / folder / "on_host"
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\necho {output}\n")
        program.chmod(0o755)
    command = [sys.executable, ROOT / "scripts/compare_api_fixes.py", "run", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == status
