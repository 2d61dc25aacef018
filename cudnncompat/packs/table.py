"""A TOML table as a user wrote it. Every mistake gets a message with the file and the key."""

import os
from collections.abc import Iterable
from typing import Any, TypeVar

from cudnncompat.errors import SourceError, UsageError, unknown
from cudnncompat.source import Source, read_bytes

T = TypeVar("T")

_KINDS = {str: "a string", int: "a whole number", bool: "true or false", list: "a list"}
BACKSLASH_ADVICE = (
    "between double quotes a backslash starts an escape, so write a path with / or in single quotes"
)


def data_path(name: str) -> str:
    """A file of `rules/`, which a wheel has inside the package and a checkout has beside it."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    folder = os.path.join(package, "rules")
    if not os.path.isdir(folder):
        folder = os.path.join(os.path.dirname(package), "rules")
    return os.path.join(folder, name)


class Table:
    """A TOML table that knows where it came from."""

    def __init__(self, values: dict[str, Any], path: str, name: str = "") -> None:
        self.values = values
        self.path = path
        self.name = name

    @classmethod
    def read(cls, path: str) -> "Table":
        try:
            return cls.parse(read_bytes(path), path)
        except SourceError as error:
            raise UsageError(f"{path}: {error}") from None

    @classmethod
    def parse(cls, raw: bytes, path: str) -> "Table":
        import tomllib

        try:
            source = Source(raw)
            return cls(tomllib.loads(source.text(source.data)), path)
        except (SourceError, ValueError, RecursionError) as error:
            is_escape = str(error).startswith(("Invalid hex value", "Unescaped '\\'"))
            advice = f"; {BACKSLASH_ADVICE}" if is_escape else ""
            raise UsageError(f"{path}: {error}{advice}") from None

    def fail(self, cause: str) -> UsageError:
        place = f"[{self.name}] " if self.name else ""
        return UsageError(f"{self.path}: {place}{cause}")

    def allow(self, keys: Iterable[str]) -> None:
        known = set(keys)
        for key in self.values:
            if key not in known:
                raise self.fail(unknown("key", key, known))

    def get(self, key: str, kind: type[T], default: T) -> T:
        return self.need(key, kind) if key in self.values else default

    def need(self, key: str, kind: type[T]) -> T:
        if key not in self.values:
            raise self.fail(f"'{key}' is missing")
        value = self.values[key]
        if type(value) is not kind:
            raise self.fail(f"'{key}' must be {_KINDS.get(kind, 'a table')}")
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, str) and "\0" in item for item in items):
            raise self.fail(f"'{key}' has a null character in it")
        return value

    def list_of(self, key: str, kind: type[T]) -> tuple[T, ...]:
        values: list[T] = self.get(key, list, [])
        if any(type(value) is not kind for value in values):
            raise self.fail(f"each item of '{key}' must be {_KINDS.get(kind, 'a table')}")
        return tuple(values)

    def strings(self, key: str) -> tuple[str, ...]:
        return self.list_of(key, str)

    def texts(self) -> dict[str, str]:
        """A table whose keys are free and whose values are strings."""
        return {key: self.need(key, str) for key in self.values}

    def fields(self, record: Any, *others: str) -> dict[str, Any]:
        """The values for a named tuple's optional fields, each of its default's type.

        A key is its field's name with dashes. `others` are the keys that the caller reads itself.
        """
        defaults = {name.replace("_", "-"): value for name, value in record._field_defaults.items()}
        self.allow((*defaults, *others))
        return {
            key.replace("-", "_"): self.strings(key)
            if defaults[key] == ()
            else self.need(key, type(defaults[key]))
            for key in self.values
            if key not in others
        }

    def table(self, key: str) -> "Table":
        return self._child(key, self.get(key, dict, {}))

    def tables(self, key: str) -> list["Table"]:
        return [self._child(key, values) for values in self.list_of(key, dict)]

    def _child(self, key: str, values: dict[str, Any]) -> "Table":
        return Table(values, self.path, f"{self.name}.{key}" if self.name else key)
