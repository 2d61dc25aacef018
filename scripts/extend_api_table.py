"""Adds a release to a library's API tables, from its headers.

    python scripts/extend_api_table.py --pack cuda 13.6

The release is a version, which pip downloads, or a wheel or a folder of headers. With --check
nothing is written, and the status is 1 if a table disagrees with the headers. It needs g++ and the
`clang` extra. docs/api-tables.md describes the tables.
"""

import argparse
import re
import sys
import tempfile
import tomllib
import zipfile
from functools import cache
from pathlib import Path

from api_tables import downloads
from api_tables.headers import Recipe, macro_values, read_release
from api_tables.history import History

from cudnncompat.analysis.api.targets import decode
from cudnncompat.errors import UsageError
from cudnncompat.packs.api.table import ApiTable
from cudnncompat.packs.loader import builtin
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.table import data_path
from cudnncompat.packs.version_set import Version, padded, spell

RECIPES = tomllib.loads(Path(__file__).with_name("api_tables").joinpath("recipes.toml").read_text())
# The other libraries' headers include the runtime's.
RUNTIME = "12.9", ("cudart", "crt")


@cache
def headers_of(pack: str, release: str, components: tuple[str, ...], work: Path) -> Path:
    if Path(release).is_dir():
        return Path(release).resolve()
    folder = Path(tempfile.mkdtemp(dir=work))
    if re.fullmatch(r"[\d.]+", release):
        downloads.download(pack, release, components, folder)
    else:
        downloads.unpack(Path(release), folder)
    return folder


def version_in(folder: Path, pack: Pack, more: list[Path]) -> Version:
    family = pack.families[0]
    names = [macro.name for macro in family.macros if not macro.parameters]
    values = macro_values(family.headers[0], names, [folder, *more])
    parts = {pack.macros[name].part: value for name, value in values.items()}
    if 0 in parts:
        return parts[0], parts.get(1, 0), parts.get(2, 0)
    if None in parts:
        return decode(pack.macros[names[0]], parts[None])
    raise UsageError(f"the headers do not define {pack.title}'s version macros")


def run(arguments: argparse.Namespace, work: Path) -> int:
    pack = builtin(arguments.pack)
    recipes: dict[str, Recipe] = {
        name: recipe
        for name, recipe in RECIPES.items()
        if recipe["pack"] == pack.name and name in (arguments.only or [name])
    }
    if not recipes:
        raise UsageError(f"no such table; there are: {', '.join(RECIPES)}")
    components = tuple({*RUNTIME[1], *(w for r in recipes.values() for w in r.get("wheels", ()))})
    folder = headers_of(pack.name, arguments.release, components, work)
    if not (folder / pack.families[0].headers[0]).exists():
        raise UsageError(f"{arguments.release}: has no {pack.families[0].headers[0]}")
    more = [] if pack.name == "cuda" else [arguments.cuda or headers_of("cuda", *RUNTIME, work)]
    version, differing = version_in(folder, pack, more), 0
    for name, recipe in recipes.items():
        release = read_release(folder, recipe, more)
        print(f"{name} {spell(version, 2)}: {len(release.declarations)} declarations")
        path = Path(arguments.table or data_path(pack.api_table or f"api/tables/{name}.tsv"))
        history = History(ApiTable(str(path)) if path.exists() else None, bool(pack.api_table))
        # A table of changes can only grow at its end, since it lacks what older releases had.
        newest = None if history.complete else max(history.samples, default=None)
        if arguments.check or (newest and version <= newest):
            for row in history.differences(version, release):
                print("  differs:", *row)
                differing += 1
            continue
        if newest:
            previous = headers_of(
                pack.name, arguments.previous or spell(newest, 2), components, work
            )
            if version_in(previous, pack, more)[:2] != newest[:2]:
                raise UsageError(f"--previous must have the headers of {spell(newest, 2)}")
            history.restore(read_release(previous, recipe, more))
        history.add(padded(version[: pack.parts]), release)
        path.write_bytes(history.text().encode())
    return int(bool(differing))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("release", help="a version, a wheel, or a folder of headers")
    parser.add_argument("--pack", default="cudnn", help="cuda, cudnn, nccl or tensorrt")
    parser.add_argument("--check", action="store_true", help="only compare with the tables")
    parser.add_argument("--only", action="append", help="one of the pack's tables, such as cub")
    parser.add_argument("--previous", help="the headers of the newest release in the tables")
    parser.add_argument("--cuda", type=Path, help="CUDA's headers, instead of downloading them")
    parser.add_argument("--table", help="another file than the pack's own table")
    try:
        with tempfile.TemporaryDirectory() as work:
            return run(parser.parse_args(), Path(work))
    except (UsageError, OSError, zipfile.BadZipFile) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
