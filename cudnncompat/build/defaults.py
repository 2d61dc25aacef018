"""Loads `rules/build/defaults.toml`: what the model assumes where the build files do not say."""

import re
from functools import cache
from typing import Any

from cudnncompat.packs.table import Table, data_path


@cache
def defaults() -> dict[str, Any]:
    return Table.read(data_path("build/defaults.toml")).values


@cache
def libraries() -> dict[str, Any]:
    """Return `rules/build/libraries.toml`: what build files get wrong about some libraries."""
    return Table.read(data_path("build/libraries.toml")).values


def is_script(name: str, data: bytes) -> bool:
    """Whether a Python file may build something, by its path in the project or by its text."""
    signs = (*defaults()["python"]["signs"], defaults()["architectures"]["list"])
    return is_like(name.lower(), "scripts", "names") or any(sign.encode() in data for sign in signs)


def is_like(name: str, section: str, key: str) -> bool:
    """Whether a name fits one of the file's patterns."""
    return bool(re.search(defaults()[section][key], name))


def kind_of(name: str, section: str, key: str) -> str:
    """Return the first key in a table of patterns that a name fits, or an empty text."""
    patterns: dict[str, str] = defaults()[section][key]
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, name)), "")
