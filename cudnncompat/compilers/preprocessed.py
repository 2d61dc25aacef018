"""Reads the preprocessor's output: which include brought in each file, and which lines it kept."""

import os
import re
from collections import defaultdict

# `# 12 "a.h" 2` says that the next line is line 12 of a.h; 1 marks entering it, and 2 returning.
_MARKER = re.compile(rb'\n# (\d+) "((?:[^"\\\n]|\\.)*)"(?: ([12]))?[ 34]*(?=\n)')
# A macro can spell a directive, which a later step would obey without listing the files it reads.
_DIRECTIVE = re.compile(rb'\n[ \t\f\v]*(?:#|%:)(?! \d+ "|pragma |ident )')


class Preprocessed:
    """What the passes of one unit have read. `top` is the project's folder.

    `includers` has the file and line that first included each file. `kept` has, for the project's
    files, the lines that the compiler gets to see.
    """

    def __init__(self, top: str) -> None:
        self._top = os.fsencode(top + "/")
        self.includers: dict[str, tuple[str, int]] = {}
        self.kept: dict[str, set[int]] = defaultdict(set)
        self.has_directives = False

    def add(self, text: bytes) -> None:
        self.has_directives |= bool(_DIRECTIVE.search(text))
        entered = []
        _, *parts = _MARKER.split(b"\n" + text)
        for number, name, move, body in zip(*[iter(parts)] * 4, strict=True):
            if move == b"1":
                entered.append(name)
            elif move == b"2" and entered:
                self.includers.setdefault(_path(entered.pop()), (_path(name), int(number) - 1))
            if name.startswith(self._top):
                lines = enumerate(body.split(b"\n"), int(number) - 1)
                self.kept[_path(name)].update(at for at, line in lines if line.strip())

    def trail(self, path: str) -> list[tuple[str, int]]:
        """Return the includes that lead to a file, innermost first."""
        places: dict[str, int] = {}
        while path in self.includers and self.includers[path][0] not in places:
            path, line = self.includers[path]
            places[path] = line
        return list(places.items())


def _path(name: bytes) -> str:
    return os.fsdecode(name.replace(b'\\"', b'"').replace(b"\\\\", b"\\"))
