"""`Command`: one entry of `compile_commands.json`, which `build/database.py` reads."""

from typing import NamedTuple


class Command(NamedTuple):
    """How one unit is compiled. `forced` has the headers that `-include` puts before it."""

    file: str
    directory: str
    arguments: tuple[str, ...]
    include_dirs: tuple[str, ...]
    forced: tuple[str, ...]
