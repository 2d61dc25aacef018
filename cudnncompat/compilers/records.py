"""Keeps records between runs. One holds while every file that its unit read is unchanged."""

import json
import os
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cudnncompat.compilers.confinement import SYSTEM_FOLDERS
from cudnncompat.compilers.jobs import Job
from cudnncompat.compilers.runner import Record
from cudnncompat.compilers.toolchains.toolchain import Toolchain
from cudnncompat.errors import SourceError
from cudnncompat.project.cache import digest_of, prune
from cudnncompat.project.project import Project
from cudnncompat.source import read_bytes

# Raise it when `runner` or `steps` would make another record of the same job.
_FORMAT = 2


class Records:
    """The records for one state of a project. Without a cache folder they last for this run."""

    def __init__(self, project: Project, in_memory: dict[str, bytes]) -> None:
        self._overlay = project.overlay
        self._folder = project.cache.folder and Path(project.cache.folder, "compiled")
        self._in_memory = in_memory
        self._digests: dict[str, str] = {}

    def key(self, job: Job, toolchain: Toolchain, files: Sequence[str]) -> str:
        """Return the name of a job's record. `files` are those that the include graph expects."""
        contents = [(path, self._digest(path, {})) for path in files]
        return digest_of(json.dumps([_FORMAT, toolchain.identity, job, contents]).encode())

    def find(self, key: str, job: Job, generated: Mapping[str, bytes]) -> Record | None:
        with suppress(OSError, ValueError, TypeError, zlib.error):
            packed = self._in_memory.get(key)
            if packed is None and self._folder:
                packed = (file := self._folder / f"{key}.cache").read_bytes()
                with suppress(OSError):
                    file.touch()
            fields, digests = json.loads(zlib.decompress(packed or b""))
            record = Record(*fields)
            folders = [*(path for _, path in job.paths), *SYSTEM_FOLDERS]
            wanted = (f"{folder}/{name}" for name in record.missing for folder in folders)
            has_appeared = any(path in generated or os.path.isfile(path) for path in wanted)
            if digests == self._all_digests(record, generated) and not has_appeared:
                return record
        return None

    def keep(self, key: str, record: Record, generated: Mapping[str, bytes]) -> None:
        packed = zlib.compress(json.dumps([record, self._all_digests(record, generated)]).encode())
        self._in_memory[key] = packed
        if self._folder and record.read is not None:
            with suppress(OSError):
                self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._folder.mkdir(exist_ok=True)
                partial = self._folder / f"{key}.cache.{os.getpid()}"
                partial.write_bytes(packed)
                partial.replace(self._folder / f"{key}.cache")

    def prune(self) -> None:
        with suppress(OSError):
            if self._folder:
                prune(str(self._folder))

    def _all_digests(self, record: Record, generated: Mapping[str, bytes]) -> list[str]:
        return [self._digest(path, generated) for path in record.read or ()]

    def _digest(self, path: str, generated: Mapping[str, bytes]) -> str:
        if path in generated:
            return digest_of(generated[path])
        if path not in self._digests:
            try:
                data = self._overlay[path] if path in self._overlay else read_bytes(path)
                self._digests[path] = digest_of(data)
            except SourceError:
                self._digests[path] = ""
        return self._digests[path]
