"""Finds and reads configuration files, and follows their `extend` keys."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.errors import SourceError, UsageError
from cudnncompat.packs.table import BACKSLASH_ADVICE, Table
from cudnncompat.project.discovery import checkout_of, ignores_case
from cudnncompat.project.paths import absolute, inside, parent
from cudnncompat.source import data_of, read_bytes

if TYPE_CHECKING:
    from cudnncompat.project.gitignore import Patterns

FILE_NAMES = ("cudnncompat.toml", ".cudnncompat.toml", "pyproject.toml")

# Gives a file's bytes, or None if there is no such file.
Reader = Callable[[str], bytes | None]


class Layers(NamedTuple):
    """A configuration and those that it extends, the base first."""

    tables: tuple[Table, ...]

    def having(self, key: str) -> Table:
        """The last table that has a key, or else an empty one."""
        return next((table for table in self.tables[::-1] if key in table.values), Table({}, ""))

    def within(self, key: str) -> "Layers":
        return Layers(tuple(table.table(key) for table in self.tables))


class PathPatterns:
    """Patterns in gitignore syntax from a configuration file, or without one from an option.

    They count from the file's folder, or from the project's root for a path outside that folder.
    """

    def __init__(self, file: str, lines: Sequence[str], cwd: str) -> None:
        self._prefix = inside(parent(absolute(file)) if file else cwd)
        self._lines = [*map(_as_gitignore, lines)]
        self._cwd = cwd

    @cached_property
    def _patterns(self) -> "Patterns":
        from cudnncompat.project.gitignore import Patterns

        return Patterns(self._lines, ignores_case(self._prefix))

    def _relative(self, path: str, root: str | None) -> str:
        if path.startswith(self._prefix):
            return path.removeprefix(self._prefix)
        return path.removeprefix(inside(root or checkout_of(parent(path)) or self._cwd))

    def missing(self) -> list[str]:
        """The patterns that spell out one path, at which there is nothing."""
        paths = (line for line in self._lines if "/" in line[:-1] and not set(line) & set("*?[!\\"))
        return [path for path in paths if not os.path.exists(self._prefix + path.lstrip("/"))]

    def covers(self, path: str, root: str | None = None) -> bool:
        return bool(self._lines) and self._patterns.covers(self._relative(path, root))


def _as_gitignore(line: str) -> str:
    """Respells `./src` and `src\\kernels`, which git would match with nothing."""
    if "\\" in line:
        line = re.sub(r"\\(?=\w|$)", "/", line)
    return line.replace("./", "/", 1) if line.startswith(("./", "!./")) else line


def _from_disk(path: str) -> bytes | None:
    return read_bytes(path) if os.access(path, os.F_OK) else None


class ConfigFiles:
    """Reads configurations and packs with `read`, and with `confine` only inside that folder."""

    def __init__(self, read: Reader | None = None, confine: str | None = None) -> None:
        self._read = read or _from_disk
        self._confine = confine
        self._in_folder: dict[str, Table | None] = {}

    def allows(self, path: str) -> bool:
        return not self._confine or inside(absolute(path)).startswith(inside(self._confine))

    def pack(self, path: str) -> Table:
        """A pack that a configuration names."""
        table = Table.parse(self._named_bytes(path, confined=True), path)
        for key in ("api-table", "api-changes"):
            if name := table.get(key, str, ""):
                self._refuse_outside(os.path.join(parent(path), name))
        return table

    def _refuse_outside(self, path: str) -> None:
        if not self.allows(path):
            raise UsageError(f"{path}: is outside the checkout, so it is not read")

    def _named_bytes(self, path: str, confined: bool) -> bytes:
        if confined:
            self._refuse_outside(path)
        try:
            raw = self._read(absolute(path))
        except SourceError as error:
            raise UsageError(f"{path}: {error}") from None
        if raw is None:
            raise UsageError(f"{path}: cannot read: no such file or directory")
        return raw

    def named(self, path: str, confined: bool = False) -> Table:
        """The configuration in a file that the user, or an `extend` key, names."""
        if table := _configuration(self._named_bytes(path, confined), path):
            return table
        raise UsageError(f"{path}: has no [tool.cudnncompat] table")

    def in_folder(self, folder: str) -> Table | None:
        if folder not in self._in_folder:
            paths = [inside(folder) + name for name in FILE_NAMES]
            self._in_folder[folder] = next(filter(None, map(self._found, paths)), None)
        return self._in_folder[folder]

    def _found(self, path: str) -> Table | None:
        if not self.allows(path):
            return None
        try:
            raw = self._read(path)
            return None if raw is None else _configuration(raw, path)
        except SourceError as error:
            if path.endswith("/pyproject.toml"):
                return None
            raise UsageError(f"{path}: {error}") from None

    def layers(self, table: Table) -> Layers:
        tables = [table]
        while "extend" in (table := tables[0]).values:
            path = absolute(os.path.join(parent(absolute(table.path)), table.need("extend", str)))
            if path in [absolute(other.path) for other in tables]:
                raise table.fail(f"'extend' leads back to {path}")
            try:
                tables.insert(0, self.named(path, confined=True))
            except UsageError as error:
                raise table.fail(f"extend: {error}") from None
        return Layers(tuple(tables))


def _configuration(raw: bytes, path: str) -> Table | None:
    if os.path.basename(path) != "pyproject.toml":
        return _without_escapes(Table.parse(raw, path), raw)
    # Another tool's broken pyproject.toml is no concern of this one.
    if b"cudnncompat" not in data_of(raw):
        return None
    tools = Table.parse(raw, path).table("tool")
    if "cudnncompat" not in tools.values:
        return None
    return _without_escapes(tools.table("cudnncompat"), raw)


def _without_escapes(table: Table, raw: bytes) -> Table:
    """Refuse a path such as "src\\tools", in which TOML has read a tab."""
    if b"\\" in raw:
        import json

        written = json.dumps(table.values, default=str)
        if found := re.search(r'"[^"\s]*[\w.:*]\\[bfnrt]\w[^"]*"', written):
            raise table.fail(f"{found[0]} is not read as it is written; {BACKSLASH_ADVICE}")
    return table
