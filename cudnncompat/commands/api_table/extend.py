"""Adds releases to a library's tables, or compares the tables with them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cudnncompat.analysis.api.targets import decode
from cudnncompat.commands.api_table.headers import Reader, macro_values, read_release
from cudnncompat.commands.api_table.history import History
from cudnncompat.commands.api_table.includes import IncludeHistory, read_includes
from cudnncompat.commands.api_table.recipe import recipe_of
from cudnncompat.compilers.toolchains import assembly
from cudnncompat.compilers.toolchains.catalog import TOOLKIT, libraries
from cudnncompat.errors import UsageError
from cudnncompat.packs.api.includes import IncludeTable
from cudnncompat.packs.api.index import Api, apis_of
from cudnncompat.packs.api.table import ApiTable
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.version_set import Version, padded, parse_version, spell


class Headers(NamedTuple):
    """One release: its own include folders, and those of the libraries that it needs."""

    version: Version
    roots: list[Path]
    more: list[Path]


class Line(NamedTuple):
    """Something to tell the user. `differs` marks a row that disagrees with the headers."""

    text: str
    differs: bool = False


def headers_of(pack: Pack, release: str, include_dirs: Sequence[str]) -> Headers:
    """Find the headers of `VERSION`, which are fetched, of `FOLDER`, or of `VERSION=FOLDER`."""
    stated, equals, folder = release.partition("=")
    parts, known = parse_version(stated), libraries().get(pack.name)
    if Path(release).is_dir():
        parts, folder = None, release
    elif not parts or (equals and not Path(folder).is_dir()):
        raise UsageError(f"{release}: this is neither a version nor a folder of headers")
    more = list(map(Path, include_dirs))
    if folder:
        inner = known.include_dirs[1:] if known else ()
        places = (*(name.partition("/")[2] for name in inner), "")
        roots = [root for name in places if (root := Path(folder, name).resolve()).is_dir()]
    elif known:
        roots = assembly.headers(pack.name, stated)
    else:
        raise UsageError(f"{pack.title} cannot be fetched; name a folder that has its headers")
    if known and known.brings and pack.name != TOOLKIT and not more:
        more = assembly.headers(TOOLKIT, libraries()[TOOLKIT].usual, ())
    version = parts if parts and folder else version_in(pack, [*roots, *more], release)
    return Headers(padded(version[: pack.parts]), roots, more)


def version_in(pack: Pack, folders: list[Path], origin: str) -> Version:
    """Read a release's version from its macros."""
    for family in (family for family in pack.families if family.headers):
        names = [macro.name for macro in family.macros if not macro.parameters]
        values = macro_values(family.headers[0], names, folders)
        parts = {pack.macros[name].part: (name, value) for name, value in values.items()}
        if 0 in parts:
            return padded(tuple(parts[n][1] for n in range(3) if n in parts))
        if None in parts:
            return decode(pack.macros[parts[None][0]], parts[None][1])
    raise UsageError(
        f"{origin}: no header here defines {pack.title}'s version; name the folder that has the "
        "headers, or write VERSION=FOLDER"
    )


def extend(pack: Pack, releases: list[Headers], only: Sequence[str], check: bool) -> Iterator[Line]:
    """Write the tables of a pack, or those named in `only`. With `check`, just compare."""
    with_recipe = (api for api in apis_of(pack) if "recipe" in api.entry.values)
    jobs = {Path(api.table_path).stem: (_extend_names, api) for api in with_recipe}
    for api in (api for api in apis_of(pack) if api.includes_path):
        jobs[Path(api.includes_path).stem] = _extend_includes, api
    if not jobs:
        raise UsageError(f"{pack.table.path}: needs 'api-changes', a file with an [apis.recipe]")
    if unknown := set(only) - jobs.keys():
        raise UsageError(f"--only {min(unknown)}: the tables are {', '.join(jobs)}")
    for name, (job, api) in jobs.items():
        if name in only or not only:
            for line in job(api, sorted(releases), check):
                yield line._replace(text=f"{name} {line.text}")


def _extend_names(api: Api, releases: list[Headers], check: bool) -> Iterator[Line]:
    recipe, path = recipe_of(api, api.entry.table("recipe")), Path(api.table_path)
    table = ApiTable(str(path)) if path.exists() else None
    history = History(table, "table" not in api.entry.values, recipe.by_hand)
    # A table of changes can only grow at its end, since it lacks what older releases had.
    newest = None if history.complete else max(history.samples, default=None)
    is_restored, is_changed = not newest, False
    for version, roots, more in releases:
        release, label = read_release(roots, recipe, more), spell(version, 2)
        if not release.declarations:
            yield Line(f"{label}: the headers have none of the recipe's names", differs=True)
            continue
        yield Line(f"{label}: {len(release.declarations)} declarations")
        if check or (newest and version[:2] <= newest[:2]):
            for row in history.differences(version, release):
                yield Line(f"{label} differs: {' '.join(row).rstrip()}", differs=True)
            if newest and version[:2] == newest[:2]:
                history.restore(release)
                is_restored = True
        elif newest and not is_restored:
            raise UsageError(
                f"{path}: to add {label}, name its newest release too, {spell(newest, 2)}"
            )
        else:
            history.add(version, release)
            is_changed = True
    if is_changed:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(history.text(recipe.braces).encode())


def _extend_includes(api: Api, releases: list[Headers], check: bool) -> Iterator[Line]:
    recipe, path = (
        recipe_of(api, api.entry.table("includes").table("recipe")),
        Path(api.includes_path),
    )
    history = IncludeHistory(IncludeTable(str(path)) if path.exists() else None)
    newest, is_changed = max(history.samples, default=None), False
    for version, roots, more in releases:
        release, label = read_includes(Reader(roots, recipe, more)), spell(version, 2)
        yield Line(f"{label}: {len(release.public)} headers")
        if check or (newest and version <= newest):
            for name in history.differences(version, release, recipe):
                yield Line(f"{label} differs: {name}", differs=True)
        else:
            history.add(version, release, recipe)
            is_changed = True
    if is_changed:
        history.write(path)
