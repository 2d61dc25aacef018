"""A pack's `[code]` table: the words that a library adds to C++, and what they mean."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from cudnncompat.memo import memoized
from cudnncompat.packs.loader import Packs
from cudnncompat.packs.pack import Pack


class CodeWords(NamedTuple):
    """Function qualifiers by where they make the code run, and types that run no code.

    `device_macros` and `plain_types` are globs. `device_files` are the endings of the files that
    only the library's own compiler reads. A string that has one of `kernel_marks` holds a kernel.
    """

    device: tuple[str, ...] = ()
    host: tuple[str, ...] = ()
    other_qualifiers: tuple[str, ...] = ()
    device_macros: tuple[str, ...] = ()
    device_files: tuple[str, ...] = ()
    plain_types: tuple[str, ...] = ()
    kernel_marks: tuple[str, ...] = ()

    def is_plain_type(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.plain_types)


@memoized
def code_words(pack: Pack) -> CodeWords:
    return CodeWords(**pack.table.table("code").fields(CodeWords))


@memoized
def all_code_words(packs: Packs) -> CodeWords:
    """The words of every pack together."""
    columns = zip(*map(code_words, packs.all()), strict=True)
    return CodeWords(*(sum(column, ()) for column in columns))
