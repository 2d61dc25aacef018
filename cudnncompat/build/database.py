"""Reads `compile_commands.json`, which only ever refines what is found without a build."""

import os
from functools import cache
from typing import TYPE_CHECKING

from cudnncompat.build.options import FOLDER_FLAGS, FORCED_FLAGS, quoted, split, values_of
from cudnncompat.errors import SourceError, UsageError
from cudnncompat.project.compile_commands import Command
from cudnncompat.project.paths import absolute
from cudnncompat.project.project import Project
from cudnncompat.source import Source, read_bytes

if TYPE_CHECKING:
    from cudnncompat.build.records import Records


def find(root: str, notes: list[str]) -> list[Command]:
    """Load a database from a usual place. Nobody named it, so a fault in it is only a note."""
    for path in (f"{root}/{folder}compile_commands.json" for folder in ("", "build/")):
        if os.path.isfile(path):
            try:
                return load(path)
            except UsageError as error:
                notes.append(f"{error}; going on without it")
    return []


def load(path: str) -> list[Command]:
    import json

    resolve = cache(lambda folder, name: absolute(os.path.join(folder, name)))
    try:
        source = Source(read_bytes(path))
        commands = []
        for entry in json.loads(source.text(source.data)):
            folder = os.path.join(os.path.dirname(path), entry.get("directory", ""))
            arguments = tuple(entry.get("arguments") or split(entry["command"]))
            dirs, forced = (
                tuple(resolve(folder, value) for value in values_of(arguments, flags))
                for flags in (FOLDER_FLAGS, FORCED_FLAGS)
            )
            commands.append(
                Command(resolve(folder, entry["file"]), folder, arguments, dirs, forced)
            )
        return commands
    except (SourceError, ValueError, RecursionError) as error:
        raise UsageError(f"{path}: {error}") from None
    except MemoryError:
        raise UsageError(f"{path}: ran out of memory") from None
    except (KeyError, TypeError, AttributeError):
        cause = "expected a list of entries, each with 'file' and 'command' or 'arguments'"
        raise UsageError(f"{path}: {cause}") from None


def read(project: Project) -> "Records":
    """Record each of the project's commands as a target of one source."""
    from cudnncompat.build.records import Directory, Records, Target, Use
    from cudnncompat.build.values import Item

    records = Records()
    for command in project.commands:
        directory = Directory(absolute(command.directory))
        target = Target(command.file, directory)
        target.flags = [Item(quoted(word)) for word in command.arguments[1:]]
        records.uses.append(Use(Item(command.file), target, directory))
    return records
