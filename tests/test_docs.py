"""The docs agree with the code."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from cudnncompat.project import config, library_keys
from scripts import generate_docs
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", generate_docs.PAGES)
def test_generated_pages_are_current(name):
    assert text(f"docs/reference/{name}") == generate_docs.PAGES[name](), (
        "run scripts/generate_docs.py"
    )


@pytest.mark.parametrize("key", [*config.KEYS, *library_keys.LIBRARY_KEYS])
def test_every_key_is_documented(key):
    assert f"`{key}`" in text("docs/reference/configuration.md")


def test_the_example_on_the_front_page(project):
    lines = re.search(r"(?s)```diff\n(.*?)```", text("README.md"))[1].splitlines(keepends=True)
    before, after = ("".join(each[1:] for each in lines if each[0] != sign) for sign in "+-")
    assert project.fixed(before, "--cudnn", "8") == after != before


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [each for each in targets if not (page.parent / each).exists()] == []


def test_the_front_page_lists_every_page():
    links = [f"({page.relative_to(ROOT).as_posix()})" for page in PAGES[1:]]
    assert [link for link in links if link not in text("README.md")] == []


def test_the_rule_and_the_pack_in_the_guide_for_contributors(project, tmp_path):
    rule, pack = re.findall(r"(?s)```(?:python|toml)\n(.*?)```", text("CONTRIBUTING.md"))
    for folder in ("cudnncompat", "rules"):
        shutil.copytree(ROOT / folder, tmp_path / "tool" / folder)
    group = "../tool/cudnncompat/checks/style"
    project.write({f"{group}/__init__.py": "", f"{group}/float_root.py": rule})
    project.write({f"{group}/_helper.py": "", "../tool/rules/zlib.toml": pack})
    old = "#if ZLIB_VER_MAJOR == 1 && ZLIB_VER_MINOR < 3\nint old;\n#endif\n"
    kept = "float a(double x) { return sqrtf(x); }\ndouble b(float x) { return sqrtf(x); }\n"
    fixed = "typedef double Real;\nReal c(Real* x) { return sqrt(x[0] * 2); }\n"
    project.write({"a.cu": f"#include <zlib.h>\n{old}{kept}{fixed.replace('sqrt', 'sqrtf')}"})
    command = [sys.executable, "-m", "cudnncompat", "fix", "--unsafe", "--support", "zlib=1.3"]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(tmp_path / "tool")}, check=True)
    assert project.read("a.cu") == f"#include <zlib.h>\n{kept}{fixed}"
    assert len(rule.splitlines()) < 40


def test_the_demo_cites_only_the_samples():
    command = [sys.executable, "-m", "cudnncompat", "fix", "--diff", "--no-cache", "samples"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "Would fix" in done.stderr
    assert not re.findall(r"\b(?:cudnncompat|tests|scripts|rules)/\S+", done.stderr)
