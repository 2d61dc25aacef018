"""Shows compilers a project whose edits exist only in memory."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from cudnncompat.project.paths import absolute, inside, parent


def make_mirror(root: str, sources: Iterable[str], contents: Mapping[str, bytes], top: str) -> None:
    """Fill the folder `top` with links to all that is in `root`, but for files with `contents`.

    The folders above `sources` are made anew, so that an include with `..` stays in the mirror.
    """
    prefix = inside(root)

    def mirrored(path: str) -> str:
        return f"{top}/{path[len(prefix) :]}" if inside(path).startswith(prefix) else path

    folders = {root}
    for folder in {parent(path) for path in (*sources, *contents) if path.startswith(prefix)}:
        while folder not in folders:
            folders.add(folder)
            folder = parent(folder)
    for folder in folders:
        os.makedirs(mirrored(folder), exist_ok=True)
    for path, data in contents.items():
        if path.startswith(prefix):
            with open(mirrored(path), "wb") as stream:
                stream.write(data)
    for folder in folders:
        with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.path not in folders and entry.path not in contents:
                    target = mirrored(absolute(entry.path)) if entry.is_symlink() else entry.path
                    os.symlink(target, mirrored(entry.path))
