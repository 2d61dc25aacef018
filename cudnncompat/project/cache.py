"""A cache on disk of what was worked out from each file's content.

There is one cache file for each project and kind of result: a checksum, then JSON. It is replaced
whole, so a parallel run or a kill cannot leave half of one. Any fault only costs time.
"""

import os
import re
import sys
import time
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import NamedTuple

from cudnncompat.packs.table import data_path
from cudnncompat.project.paths import absolute, inside

MAX_BYTES = 256 * 2**20
# Fewer new entries than this are quicker to work out again than to save.
WORTH_SAVING = 20
# Starts the name of a kind of which even one entry is worth saving.
ALWAYS_SAVED = "always "
# File systems round times, some to two seconds, so a newer file may change again unnoticed.
_SETTLED_NS = 2 * 10**9
_OWN_FILE = r"[0-9a-f]{32}\.cache(\.\d+)?"


class Entry(NamedTuple):
    """One file's result. It holds for content with this `digest`.

    While the file's `stamp` (size, times and inode) is the same, it need not be read to know that.
    """

    stamp: str
    digest: str
    value: str


def digest_of(data: bytes) -> str:
    from hashlib import sha256

    return sha256(data).hexdigest()[:32]


def stamp_of(path: str) -> str:
    """A file's size, times and inode. Empty if they prove nothing, as on Windows."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    if sys.platform == "win32" or time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def default_folder() -> str:
    if folder := os.environ.get("CUDNNCOMPAT_CACHE_DIR"):
        return folder
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    return os.path.join(
        os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual), "cudnncompat"
    )


class Cache:
    """One project's entries, by kind and path. Without a `folder` they stay in memory.

    A folder inside the project is not used, since a pull request could plant entries there.
    """

    def __init__(self, root: str, folder: str | os.PathLike[str] | None = None) -> None:
        self._root = root
        self.folder = absolute(folder) if folder else None
        if self.folder and inside(self.folder).startswith(inside(root)):
            self.folder = None
        self._entries: dict[str, dict[str, Entry]] = {}
        self.added: list[tuple[str, str, Entry]] = []

    def entries(self, kind: str) -> dict[str, Entry]:
        if kind not in self._entries:
            self._entries[kind] = self._load(kind)
        return self._entries[kind]

    def add(self, kind: str, path: str, entry: Entry) -> None:
        entries = self.entries(kind)
        if entries.get(path) != entry:
            entries[path] = entry
            self.added.append((kind, path, entry))

    def _file(self, kind: str) -> str:
        return f"{self.folder}/{digest_of(os.fsencode(f'{kind} {self._root}'))}.cache"

    def _load(self, kind: str) -> dict[str, Entry]:
        if self.folder:
            with suppress(OSError, ValueError), open(self._file(kind), "rb") as stream:
                import json

                checksum, text = stream.readline(), stream.read()
                if checksum == _checksum(text):
                    with suppress(OSError):
                        os.utime(stream.name)
                    return {path: Entry(*entry) for path, entry in json.loads(text).items()}
        return {}

    def save(self) -> None:
        """Write each kind whose new entries are worth it."""
        kinds = [kind for kind, _, _ in self.added]
        self.added = []
        worth = [
            k for k in set(kinds) if k.startswith(ALWAYS_SAVED) or kinds.count(k) >= WORTH_SAVING
        ]
        if self.folder and worth:
            with suppress(OSError):
                os.makedirs(self.folder, mode=0o700, exist_ok=True)
                for kind in worth:
                    self._write(kind)
                prune(self.folder)

    def _write(self, kind: str) -> None:
        import json

        entries = self._entries[kind].items()
        text = json.dumps({path: entry for path, entry in entries if os.path.exists(path)}).encode()
        temporary = f"{self._file(kind)}.{os.getpid()}"
        with open(temporary, "wb") as stream:
            stream.write(_checksum(text) + text)
        os.replace(temporary, self._file(kind))


def _checksum(text: bytes) -> bytes:
    """A checksum of some text and of the tool, so another version's entries count as corrupt."""
    from zlib import crc32

    return b"%d %d\n" % (_tool_checksum(), crc32(text))


@cache
def _tool_checksum() -> int:
    """A checksum of our code, and of the data that cached results depend on.

    The version is not enough: pre-commit can install any commit.
    """
    from zlib import crc32

    checksum = crc32(sys.version.encode())
    tops = os.path.dirname(os.path.dirname(__file__)), data_path("build"), data_path("windows")
    for folder, folders, names in chain.from_iterable(map(os.walk, tops)):
        folders[:] = sorted(name for name in folders if name not in ("__pycache__", "rules"))
        for name in sorted(names):
            with open(os.path.join(folder, name), "rb", buffering=0) as stream:
                checksum = crc32(stream.read(), checksum)
    return checksum


def prune(folder: str) -> None:
    """Keep within the size limit, by removing the files that were used least recently."""
    with os.scandir(folder) as scanner:
        own = [(file.stat(), file.path) for file in scanner if re.fullmatch(_OWN_FILE, file.name)]
    room = MAX_BYTES
    for status, path in sorted(own, key=lambda pair: -pair[0].st_mtime_ns):
        room -= status.st_size
        if room < 0:
            os.unlink(path)
