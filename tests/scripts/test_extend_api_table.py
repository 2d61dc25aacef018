"""`scripts/extend_api_table.py`, on headers of our own making."""

import re
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

pytest.importorskip("clang.cindex")

COLUMNS = "name kind releases sm signature traits deprecated replacement"


def headers(folder, version, body):
    folder.mkdir()
    parts = zip(("MAJOR", "MINOR", "PATCHLEVEL"), version.split("."), strict=True)
    (folder / "cudnn_version.h").write_text("".join(f"#define CUDNN_{a} {b}\n" for a, b in parts))
    (folder / "cudnn_unrelated.h").write_text("int cudnnNotReached(void);\n")
    (folder / "cudnn.h").write_text(
        '#ifndef CUDNN_H_\n#define CUDNN_H_\n#include "cudnn_version.h"\n'
        "#define CUDNN_DEPRECATED [[deprecated]]\n"
        f'extern "C" {{\n{body}\n}}\n#endif\n'
    )
    return folder


def extend(table, *arguments):
    command = [sys.executable, ROOT / "scripts/extend_api_table.py", "--table", table, *arguments]
    command += ["--cuda", table.parent]
    return subprocess.run(command, capture_output=True, text=True)


def test_releases_can_be_added_in_any_order(tmp_path):
    table = tmp_path / "table.tsv"
    common = "struct cudnnThing;\ntypedef void (*cudnnHook_t)(int, int); /* int cudnnNo(); */\n"
    bodies = {
        "1.0.0": "int cudnnRun(int a);\nint cudnnOld(void);\nenum { CUDNN_A = 1, CUDNN_B };",
        "3.0.1": "CUDNN_DEPRECATED int cudnnRun(int, int);\n#define CUDNN_A 1\nenum { CUDNN_B };",
        "2.1.0": "int cudnnRun(int a, int b);\nint cudnnOld();\nenum { CUDNN_A };",
    }
    for version, body in bodies.items():
        folder = headers(tmp_path / version, version, common + body)
        assert extend(table, folder, "--check").returncode == 1
        assert extend(table, folder).returncode == 0
    assert all(extend(table, tmp_path / each, "--check").returncode == 0 for each in bodies)
    lines = [line.replace("\t", " ") for line in table.read_text().splitlines()]
    assert [line for line in lines if not re.search("CUDNN_[MD]|PATCH", line)] == [
        "# format: 3",
        "# sampled: 1.0 2.1 3.0.1",
        COLUMNS,
        "CUDNN_A enumerator ..2.1",
        "CUDNN_A macro 3.0.1..",
        "CUDNN_B enumerator ..1.0,3.0.1..",
        "cudnnHook_t type ..",
        "cudnnOld function ..2.1 - ()",
        "cudnnRun function ..1.0 - (?)",
        "cudnnRun function 2.1.. - (?, ?) - 3.0.1..",
        "cudnnThing type .. - - tag",
    ]


def nccl(folder, minor, body):
    folder.mkdir()
    version = f"#define NCCL_MAJOR 2\n#define NCCL_MINOR {minor}\n#define NCCL_PATCH 0\n"
    (folder / "nccl.h").write_text(f'{version}extern "C" {{\nint ncclSame(int);\n{body}\n}}\n')
    return folder


def test_a_table_of_changes_grows_by_one_release_and_has_only_what_differs(tmp_path):
    table = tmp_path / "table.tsv"
    bodies = [
        "struct ncclBox { int id, rate; }; int ncclOld(); int ncclLate(); int ncclRun(int);",
        "struct ncclBox { int id, rate; }; int ncclLate(); int ncclRun(int); int ncclNew();",
        "struct ncclBox { union { int id; }; }; int ncclNew();\n"
        "int ncclRun_v2(ncclBox, float* = 0);\n#define ncclRun ncclRun_v2",
    ]
    folders = [nccl(tmp_path / str(minor), minor, body) for minor, body in enumerate(bodies)]
    for previous, folder in zip([folders[0], *folders], folders, strict=False):
        assert extend(table, "--pack", "nccl", folder, "--previous", previous).returncode == 0
    assert [line.replace("\t", " ") for line in table.read_text().splitlines()[1:]] == [
        "# sampled: 2.0 2.1 2.2",
        COLUMNS,
        "ncclBox::rate field ..2.1",
        "ncclLate function ..2.1 - ()",
        "ncclNew function 2.1.. - ()",
        "ncclOld function ..2.0 - ()",
        "ncclRun function ..2.1 - (int)",
        "ncclRun function 2.2.. - (struct ncclBox, float*=)",
        "ncclRun_v2 function 2.2.. - (struct ncclBox, float*=)",
    ]
    assert extend(table, "--pack", "nccl", folders[1], "--check").returncode == 0
    other = nccl(tmp_path / "other", 1, bodies[0])
    assert extend(table, "--pack", "nccl", other, "--check").returncode == 1


def test_a_folder_without_the_header_is_refused(tmp_path):
    result = extend(ROOT / "rules/cudnn-api.tsv", tmp_path, "--check")
    assert result.returncode == 2
    assert "has no cudnn.h" in result.stderr
