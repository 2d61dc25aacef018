"""Finds the getters that a project replaces, as its tests do to play an old version."""

import re

from cudnncompat.languages.python import modules
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import Getter
from cudnncompat.project.project import Project

# `patch("a.owner.name")`, `patch.object(a.owner, "name")`, and the same with `setattr`.
_MOCK = rb"""(?:patch|object|setattr)\(\s*f?["']?[\w.{}]*\b%s(?:\.|\s*,\s*["'])%s["']"""


@memoized
def mocked_in(project: Project, getter: Getter) -> str | None:
    """Return a file that replaces a getter, which may then give any version."""
    owner, name = (re.escape(part.removesuffix("()")) for part in ("", *getter.path)[-2:])
    pattern = _MOCK % (owner.encode() or rb"\w+", name.encode())
    endings = [(getter.name + quote).encode() for quote in "\"'"]
    for path, data in _mocking(project).items():
        if any(ending in data for ending in endings) and re.search(pattern, data):
            return path
    return None


@memoized
def _mocking(project: Project) -> dict[str, bytes]:
    texts = modules.texts(project).items()
    return {path: data for path, data in texts if b"patch" in data or b"setattr(" in data}
