"""Decides whether a compiler has read only files whose contents may be shown.

A diagnostic can quote any file that its unit read, as through `#embed`. The compiler lists those
files in a dependency file, as it would for make.
"""

import os
import re
from collections.abc import Iterable

from cudnncompat.project.paths import absolute, inside

SYSTEM_FOLDERS = ("/usr/include", "/usr/local/include")
# A dependency file cannot spell a name with one of these, so it would list some other file.
_UNSPELLABLE = frozenset("\\\t\r\n")


class Confinement:
    """The files that a unit may read: those of `checkout`, of `trusted` folders and of the system.

    Links are followed first. A `.git` folder is outside, since it may hold the job's token.
    """

    def __init__(self, checkout: str, trusted: Iterable[str]) -> None:
        self._folders = tuple(
            inside(absolute(folder)) for folder in (checkout, *trusted, *SYSTEM_FOLDERS)
        )
        self._is_spellable = all(
            _UNSPELLABLE.isdisjoint(name)
            for _, folders, files in os.walk(checkout)
            for name in (*folders, *files)
        )

    def allows(self, paths: Iterable[str]) -> bool:
        """Whether the diagnostics of a unit that read `paths` may be shown."""
        return self._is_spellable and all(
            path.startswith(self._folders) and "/.git/" not in inside(path.lower())
            for path in map(absolute, paths)
        )


def dependencies(rule: bytes) -> list[str]:
    """Return the files that a dependency file lists after its one target."""
    text = os.fsdecode(rule).replace("\\\r\n", " ").replace("\\\n", " ").partition(": ")[2]
    words = re.findall(r"(?:\\ |[^ \r\n])+", text)
    return [word.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$") for word in words]
