"""The journal: a folder at the top of a project that records a write while it is under way.

It holds an empty `lock` file, the staged contents, and a plan with each file's old and new text.
The plan is named after the inode and the change time of `lock`. Neither git nor an archive can
choose those, so a journal that came with a checkout is never followed.
"""

import errno
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from cudnncompat.project.paths import inside, parent

_PREFIX = ".cudnncompat-journal-"
_LOCK = "lock"


class Change(NamedTuple):
    """The contents of one file before and after a write."""

    path: str
    old: bytes
    new: bytes


def journal_folders(root: str) -> list[str]:
    """Return the journals at the top of a project."""
    with suppress(OSError), os.scandir(root) as entries:
        named = [entry for entry in entries if entry.name.startswith(_PREFIX)]
        return sorted(inside(root) + e.name for e in named if e.is_dir(follow_symlinks=False))
    return []


def store(path: str, data: bytes) -> None:
    """Write a file of a journal through to the disk."""
    with open(path, "wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


class Journal:
    """An open journal, which no other run can open meanwhile.

    `changes` is empty unless the write has begun and not ended. `is_foreign` says that the folder
    was made elsewhere. A file has been written once its `staged` copy is gone, and is being written
    in place while that copy is named `busy`.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.root = parent(folder)
        self.changes: Sequence[Change] = ()
        self.is_foreign = False
        self._plan = ""
        self._is_spent = False

    @classmethod
    @contextmanager
    def create(cls, root: str) -> Iterator["Journal"]:
        journal = cls(inside(root) + _PREFIX + os.urandom(4).hex())
        journal._is_spent = True
        try:
            os.mkdir(journal.folder, 0o700)
            with journal._locked("xb"):
                store(journal._plan, b"")
                store(f"{journal.folder}/.gitignore", b"*\n")
                yield journal
        finally:
            journal._remove_if_spent()

    @classmethod
    @contextmanager
    def open(cls, folder: str) -> Iterator["Journal"]:
        """Open a journal that is on the disk, waiting for a run that is still using it."""
        journal = cls(folder)
        with ExitStack() as stack:
            stack.callback(journal._remove_if_spent)
            try:
                stack.enter_context(journal._locked("rb"))
                journal._read_plan()
            except OSError:
                journal.is_foreign = not _is_bare(folder)
            yield journal

    def staged(self, index: int) -> str:
        return f"{self.folder}/{index}"

    def busy(self, index: int) -> str:
        return f"{self.folder}/{index}.busy"

    def begin(self, changes: Sequence[Change]) -> None:
        """Record the plan. From here on the journal stays on the disk until `end`."""
        import json

        rows = [(path, old.decode("latin-1"), new.decode("latin-1")) for path, old, new in changes]
        self._is_spent = False
        store(self._plan, json.dumps(rows).encode())
        self.changes = changes

    def end(self) -> None:
        """Record that the files agree with each other, so that the journal can go."""
        if self._plan and os.path.exists(self._plan):
            os.truncate(self._plan, 0)
        self.changes, self._is_spent = (), True

    def _read_plan(self) -> None:
        import json

        # A plan that is cut off was never acted on.
        with open(self._plan, "rb") as stream, suppress(ValueError):
            self.changes = [
                Change(path, old.encode("latin-1"), new.encode("latin-1"))
                for path, old, new in json.load(stream)
            ]

    @contextmanager
    def _locked(self, mode: str) -> Iterator[None]:
        """Hold the lock, which the system releases if the run is killed."""
        path = f"{self.folder}/{_LOCK}"
        if mode == "rb" and (os.path.islink(path) or not os.path.isfile(path)):
            raise FileNotFoundError(path)
        with open(path, mode) as stream:
            _wait_for_lock(stream.fileno())
            status = os.fstat(stream.fileno())
            self._plan = f"{self.folder}/plan-{status.st_ino}-{status.st_ctime_ns}"
            yield

    def _remove_if_spent(self) -> None:
        if self._is_spent:
            with suppress(OSError):
                # The plan and the lock go last, so that what a kill leaves is still known as ours.
                names = os.listdir(self.folder)
                for name in sorted(
                    names, key=lambda name: (name == _LOCK, name.startswith("plan"))
                ):
                    os.unlink(f"{self.folder}/{name}")
                os.rmdir(self.folder)


def _wait_for_lock(handle: int) -> None:
    while True:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(handle, msvcrt.LK_LOCK, 1)
            else:
                import fcntl

                fcntl.flock(handle, fcntl.LOCK_EX)
        except OSError as error:
            # Windows gives up so after ten seconds. Any other error means that there are no locks.
            if error.errno == errno.EDEADLK:
                continue
        return


def _is_bare(folder: str) -> bool:
    """Whether a journal has no contents: it is only just begun, or all but removed."""
    try:
        return set(os.listdir(folder)) <= {_LOCK}
    except OSError:
        return not os.path.lexists(folder)
