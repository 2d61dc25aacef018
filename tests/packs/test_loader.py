"""Packs: the built-in ones are valid, and a mistake in any table of one's own is named."""

import re

import pytest

from cudnncompat.packs.loader import PACK_KEYS, Packs, builtin_names
from cudnncompat.packs.pack import (
    BuildSigns,
    CMakeVariable,
    Family,
    Follows,
    Install,
    Mentions,
    Port,
    Switches,
    is_flag,
)
from cudnncompat.packs.validation import validate
from tests.support.paths import ROOT

PACK = 'name = "z"\n{}\n[[families]]\nmacros.Z.scale = [1]\n'


@pytest.mark.parametrize("name", builtin_names())
def test_a_built_in_pack_is_valid(name):
    packs = Packs()
    assert packs.get(name).name == name
    validate(packs.get(name), packs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("install.header = []", "[install] unknown key 'header'; did you mean 'headers'?"),
        ('install.wheels = "z"', "[install] 'wheels' must be a list"),
        ("switches.name = []", "[switches] unknown key 'name'"),
        ("switches.names = [1]", "each item of 'names' must be a string"),
        ("mentions.tag = []", "[mentions] unknown key 'tag'"),
        ("aliases.old = 1", "[aliases] 'old' must be a string"),
        ('aliases.old = "one"', "'one' is not a version"),
        ("never-visible.Y = true", "'Y' must be a string"),
        ('cmake.variables.Z_V = { part = "mayor" }', "did you mean 'major'?"),
        ('follows = { library = "cudaa" }', "did you mean 'cuda'?"),
        ('follows = { library = "cuda", floors = "12" }', "'' is not a version"),
        ("spellings.'(' = ''", "'(' is not valid"),
        ("spellings.a = '\\2'", "'a' is not valid"),
        ("build-signs.port = ['[']", "'[' is not valid"),
        ('accepted.flag = "soon"', "'soon' is not a version"),
        ("runtime.getter = []", "did you mean 'getters'?"),
        ("port.flags = []", "'title' is missing"),
    ],
)
def test_a_mistake_in_any_table_is_named(project, text, message):
    project.write({"cudnncompat.toml": 'packs = ["z.toml"]', "z.toml": PACK.format(text)})
    result = project.run("check")
    assert result.exit_code == 2
    assert "z.toml: " in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize(
    ("name", "is_one"),
    [
        *(("USE_CUDNN", True), ("MXNET_USE_CUDNN", True), ("NOTEBOOK_USE_CUDNN", True)),
        ("TRY_USE_CUDNN", False),
        *(("DONT_USE_CUDNN", False), ("OPS_DO_NOT_USE_CUDNN", False), ("REFUSE_CUDNN", False)),
    ],
)
def test_a_negated_name_is_no_flag(name, is_one):
    assert is_flag(name, ("*USE_CUDNN",)) == is_one


def test_every_key_of_a_pack_is_documented():
    records = (Family, Port, Follows, Install, Switches, Mentions, BuildSigns, CMakeVariable)
    fields = {field.replace("_", "-") for record in records for field in record._fields}
    page = (ROOT / "docs/reference/packs.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`\[*([a-z-]+)\]*`", page))
    assert {*PACK_KEYS, *fields, *builtin_names()} - named == {"owner"}
