"""Writes several files so that either all of them change, or none does.

The old and new contents go into a journal first. A failure or a signal undoes what was written.
After a kill the journal is still there, and the next `fix` recovers from it.
"""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cudnncompat.engine.journal import Change, Journal, store
from cudnncompat.errors import SourceError, UsageError, os_cause
from cudnncompat.project.paths import absolute, display
from cudnncompat.source import read_bytes


class WriteError(Exception):
    """One file could not be written, so every file is as it was."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(cause)
        self.path = path
        self.cause = cause


class _State(NamedTuple):
    """What a file of a journal holds now.

    `content` is None if someone else has changed the file. `is_new` says whether it was written
    before that, and is None if the run stopped in the middle of this file.
    """

    content: bytes | None
    is_new: bool | None


def is_read_only(path: str) -> bool:
    """Whether a file is marked read-only, which version control may use as a lock."""
    with suppress(OSError):
        return not os.stat(path).st_mode & 0o222 or not os.access(path, os.W_OK)
    return False


def write_together(root: str, changes: Sequence[Change]) -> None:
    """Replace the contents of files under `root`, or raise `WriteError` and leave them all."""
    path = changes[0].path
    try:
        with Journal.create(root) as journal:
            for index, change in enumerate(changes):
                path = change.path
                _expect_unchanged(change)
                store(journal.staged(index), change.new)
            try:
                journal.begin(changes)
                for index, change in enumerate(changes):
                    path = change.path
                    _expect_unchanged(change)
                    _put(journal, index, path, change.new)
                journal.end()
            except BaseException:
                _settle(journal)
                raise
    except OSError as error:
        raise WriteError(path, f"cannot write: {os_cause(error)}") from None
    except SourceError as error:
        raise WriteError(path, error.cause) from None


def recover(journal: Journal) -> str | None:
    """Undo or finish the write of a run that was killed. Return a note on what was done."""
    changes = journal.changes
    is_finished, edited = _settle(journal)
    if not changes:
        return None
    note = (
        f"an earlier fix stopped while writing, and was {'finished' if is_finished else 'undone'}"
    )
    return f"{note}; edited since, and left alone: {', '.join(edited)}" if edited else note


def _expect_unchanged(change: Change) -> None:
    if read_bytes(change.path) != change.old:
        raise SourceError("it changed during the run")
    if is_read_only(change.path):
        raise SourceError("the file is read-only")


def _settle(journal: Journal) -> tuple[bool, list[str]]:
    """Make a journal's files all old, or all new if someone has since edited a new one.

    Return whether they are new, and the names of the edited files, which are never written.
    """
    changes = journal.changes
    states = [_state(journal, index, change) for index, change in enumerate(changes)]
    edited = {
        display(change.path, journal.root): state.is_new
        for change, state in zip(changes, states, strict=True)
        if state.content is None
    }
    sides = set(edited.values())
    if None in sides or len(sides) > 1:
        raise UsageError(
            "a fix stopped while writing, and can be neither undone nor finished without "
            f"overwriting later edits to {', '.join(edited)}. Review the changes to the project, "
            f"then delete {journal.folder}"
        )
    finish = True in sides
    for index, (change, state) in enumerate(zip(changes, states, strict=True)):
        wanted = change.new if finish else change.old
        try:
            if state.content not in (None, wanted):
                store(journal.staged(index), wanted)
                _put(journal, index, change.path, wanted)
                if not finish:
                    store(journal.staged(index), b"")
        except OSError as error:
            raise UsageError(
                f"{change.path}: cannot write: {os_cause(error)}. A fix is half written; "
                "run `cudnncompat fix` again when the file can be written"
            ) from None
    journal.end()
    return finish, list(edited)


def _state(journal: Journal, index: int, change: Change) -> _State:
    is_busy = os.path.exists(journal.busy(index))
    is_new = None if is_busy else not os.path.exists(journal.staged(index))
    try:
        content = read_bytes(change.path)
    except SourceError:
        return _State(None, is_new)
    if is_new and content == change.old:
        # Someone has taken the change back.
        return _State(None, False)
    is_ours = content in (change.old, change.new) or (is_busy and _is_torn(content, change))
    return _State(content if is_ours and absolute(change.path) == change.path else None, is_new)


def _is_torn(content: bytes, change: Change) -> bool:
    """Whether a file is the start of one version, written over the other."""
    for top, under in ((change.new, change.old), (change.old, change.new)):
        written = len(os.path.commonprefix([content, top]))  # noqa: RUF071
        if content[written:] == under[written:]:
            return True
    return False


def _put(journal: Journal, index: int, path: str, data: bytes) -> None:
    """Give a file the staged `data`: by a rename if that loses nothing, or else in place."""
    staged, busy = journal.staged(index), journal.busy(index)
    if not _renamed(staged, path):
        with open(path, "r+b") as stream:
            os.replace(staged, busy)
            stream.write(data)
            stream.truncate()
            os.fsync(stream.fileno())
    with suppress(FileNotFoundError):
        os.unlink(busy)


def _renamed(staged: str, path: str) -> bool:
    """Rename `staged` to `path` with its owner, mode and extended attributes, if that can be done.

    It cannot for a hard link, on another mount, or where Python cannot read extended attributes,
    as on macOS and Windows.
    """
    status = os.stat(path)
    if sys.platform != "linux" or status.st_nlink > 1:
        return False
    try:
        os.chown(staged, status.st_uid, status.st_gid)
        names = os.listxattr(path)
        for name in set(os.listxattr(staged)).difference(names):
            os.removexattr(staged, name)
        for name in names:
            os.setxattr(staged, name, os.getxattr(path, name))
        os.chmod(staged, stat.S_IMODE(status.st_mode))
        os.replace(staged, path)
    except OSError:
        return False
    return True
