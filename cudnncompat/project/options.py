"""What a caller can set, on the command line or through the API."""

import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from cudnncompat.errors import UsageError

_LISTS = (
    *("require", "select", "ignore", "exclude"),
    *("include_dirs", "defines", "undefines", "compile_with"),
)


class Options(NamedTuple):
    """The options of a run. Each overrides the configuration; `exclude` and the macros add to it.

    `support` maps a library to its versions, as in `{"cudnn": "8"}`. Where a field takes a list,
    one string counts as one item. `shard` is such as `(2, 8)`. Pass fields by keyword.
    """

    support: Mapping[str, str | Sequence[str]] = MappingProxyType({})
    require: Sequence[str] = ()
    config: str | os.PathLike[str] | None = None
    select: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    include_dirs: Sequence[str | os.PathLike[str]] = ()
    defines: Sequence[str] = ()
    undefines: Sequence[str] = ()
    std: str | None = None
    clang: bool = False
    windows_sdk: str | os.PathLike[str] | None = None
    jobs: int | None = None
    no_cache: bool = False
    cache_dir: str | os.PathLike[str] | None = None
    compile: bool = False
    compile_with: Sequence[str] = ()
    shard: tuple[int, int] | None = None

    def normalised(self) -> "Options":
        """The same options, with tuples for lists and with library names in lower case."""
        lists: dict[str, Any] = {
            name: (value,) if isinstance(value, str | os.PathLike) else tuple(value)
            for name in _LISTS
            if (value := getattr(self, name)) is not None
        }
        support: dict[str, str] = {}
        for name, versions in self.support.items():
            texts = [versions] if isinstance(versions, str) else versions
            if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
                raise UsageError(f'{name}: versions must be strings, such as "8.2"')
            support[name.lower()] = ",".join([*filter(None, [support.get(name.lower())]), *texts])
        lists["require"] = tuple(name.lower() for name in lists["require"])
        compiles = self.compile or bool(self.compile_with)
        if self.shard and not compiles:
            raise UsageError("--shard spreads the units of --compile, so it needs that option")
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise UsageError("--shard K/N needs a K from 1 to N")
        return self._replace(support=support, compile=compiles, **lists)
