"""The settings that apply to a file: its nearest configuration file, joined with the options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import groupby
from typing import Any

from cudnncompat.errors import UsageError, unknown
from cudnncompat.memo import memoized
from cudnncompat.packs.loader import Packs, pack_from
from cudnncompat.packs.pack import Pack
from cudnncompat.packs.policy import Support, implied
from cudnncompat.packs.table import Table
from cudnncompat.packs.validation import validate
from cudnncompat.packs.version_set import VersionSet
from cudnncompat.project.config_files import FILE_NAMES as FILE_NAMES
from cudnncompat.project.config_files import ConfigFiles, Layers, PathPatterns, Reader
from cudnncompat.project.discovery import folders_above
from cudnncompat.project.library_keys import conditions, support_from
from cudnncompat.project.options import Options
from cudnncompat.project.paths import absolute, parent

FILE_NAME = FILE_NAMES[0]
KEYS = (
    *("extend", "exclude", "select", "ignore", "per-file-ignores", "baseline", "packs"),
    *("include-dirs", "compile-commands", "defines", "undefines", "assume", "std"),
)
STANDARDS = ("98", "03", "11", "14", "17", "20", "23", "26")


class Settings:
    """What applies to the files under one configuration. Its paths are absolute.

    `policy` has the libraries with supported versions, stated or implied; `libraries` adds those
    that are named without any. `defines` has None for a macro that no build defines. `std` is a
    year's last two digits. `own_copies` says where the project brings a library of its own.
    """

    def __init__(
        self, config: Table, options: Options, cwd: str, files: ConfigFiles | None = None
    ) -> None:
        files = files or ConfigFiles()
        self._layers = layers = files.layers(config)
        self._cwd = cwd
        self.options = options = options.normalised()
        self.files = [table.path for table in reversed(layers.tables) if table.path]
        self.file = self.files[0] if self.files else ""
        self.folder = parent(absolute(self.file)) if self.file else cwd
        self.notes: list[str] = []
        self._own_packs = [
            pack_from(files.pack(path))
            for table in layers.tables
            for path in _paths(table, table.strings("packs"))
        ]
        self.packs = Packs(self._own_packs)
        for pack in self._own_packs:
            validate(pack, self.packs)
        for table in layers.tables:
            _check_keys(table, self.packs.names)
        self.select = options.select
        if self.select is None and "select" in layers.having("select").values:
            self.select = layers.having("select").strings("select")
        ignore = layers.having("ignore").strings("ignore")
        self.ignore = ignore if options.ignore is None else options.ignore
        self._ignores = [
            (
                pattern,
                PathPatterns(table.path, [pattern.removeprefix("!")], cwd),
                table.strings(pattern),
            )
            for table in (layer.table("per-file-ignores") for layer in layers.tables)
            for pattern in table.values
        ]
        self.per_file_ignores = {pattern: rules for pattern, _, rules in self._ignores}
        listed = layers.having("include-dirs")
        folders = self._allowed(_paths(listed, listed.strings("include-dirs")), files)
        self.include_dirs = (*map(absolute, options.include_dirs), *folders)
        self.compile_commands = self._path("compile-commands", files)
        self.baseline = self._path("baseline", files)
        self.defines: dict[str, str | None] = {}
        for table in layers.tables:
            self._state_macros(table.strings("defines"), table.strings("undefines"))
        self._state_macros(options.defines, options.undefines)
        self.assume = conditions(layers.having("assume"), "assume") or ()
        self.std = _standard(options.std or layers.having("std").get("std", str, ""))
        self._excludes = _excludes(layers, options, cwd)
        self._in_project = False
        self.own_copies: dict[str, str] = {}
        self._read_libraries()
        self.notes += [f"{self.file}: hip: there is no {path}" for path in self._hip.missing()]
        self.notes += filter(None, map(self._too_low, self._named.values()))

    def _too_low(self, support: Support) -> str:
        """A stated floor counts even if another library rules it out, but the user should know."""
        follows = support.pack.follows
        leader = self._named.get(follows.library) if follows and not follows.copies else None
        if not (follows and leader and leader.stated and support.stated) or follows.if_required:
            return ""
        least = support._replace(versions=implied(leader, support.pack))
        if support.versions.floor >= least.versions.floor:
            return ""
        return (
            f"{leader.describe()} implies {least.describe()}; code for older ones stays until "
            f"you raise the versions of {support.pack.name}"
        )

    def _allowed(self, paths: Sequence[str], files: ConfigFiles) -> list[str]:
        outside = [path for path in paths if not files.allows(path)]
        self.notes += [f"{path} is outside the checkout, so it is not read" for path in outside]
        return [path for path in paths if path not in outside]

    def _path(self, key: str, files: ConfigFiles) -> str | None:
        table = self._layers.having(key)
        text = table.get(key, str, "")
        return next(iter(self._allowed(_paths(table, [text] if text else []), files)), None)

    def _state_macros(self, defines: Sequence[str], undefines: Sequence[str]) -> None:
        for text in (*defines, *undefines):
            name, equals, value = text.partition("=")
            if not name.isidentifier():
                raise UsageError(f"'{text}' is not a macro's name, or NAME=VALUE")
            self.defines[name] = None if text in undefines else value if equals else "1"

    def _read_libraries(self) -> None:
        layers, options = self._layers, self.options
        named = {*options.support, *options.require}
        named.update(name for name in self.packs.names if name in layers.having(name).values)
        self._named = {
            name: support_from(layers.within(name), self.packs.get(name), options)
            for name in sorted(named)
        }
        for support in self._named.values():
            self.packs.replace(support.pack)
        self._port = port = next((s.pack.port for s in self._named.values() if s.pack.port), None)
        key = port.key if port else ""
        hip = layers.within(port.owner).having(key) if port else Table({}, "")
        self.hip: bool | tuple[str, ...] | None = hip.values.get(key)
        if isinstance(self.hip, list):
            self.hip = hip.strings(key) or False
        self._hip = PathPatterns(hip.path, self.hip if type(self.hip) is tuple else (), self._cwd)
        msvc = layers.within("msvc").having("never-builds")
        self._never_builds = PathPatterns(msvc.path, msvc.strings("never-builds"), self._cwd)
        self._imply()

    def _imply(self) -> None:
        """A library that a project can bring a copy of is bounded only once that is ruled out."""
        self.libraries = dict(self._named)
        for name, follower in self._followers.items():
            follows = follower.pack.follows
            assert follows
            is_own = follows.copies and (not self._in_project or name in self.own_copies)
            if not is_own and (self._named[follows.library].required or not follows.if_required):
                self.libraries[name] = follower
        self.policy = {
            name: support
            for name, support in self.libraries.items()
            if support.stated or support.implied_by
        }

    @cached_property
    def _followers(self) -> dict[str, Support]:
        """The libraries without stated versions that another's stated versions bound."""
        found = {}
        stated = {name: support for name, support in self._named.items() if support.stated}
        for pack in self.packs.all() if stated else ():
            leader = stated.get(pack.follows.library) if pack.follows else None
            if pack.follows and leader and pack.name not in stated:
                support = self._named.get(pack.name) or Support(pack)
                if pack.follows.same_presence and pack.name not in self._named:
                    support = Support(pack, required=leader.required, present_if=leader.present_if)
                if (versions := implied(leader, pack)) != VersionSet():
                    cause = leader.describe().removesuffix(" or newer")
                    found[pack.name] = support._replace(versions=versions, implied_by=cause)
        return found

    def support(self, name: str) -> Support:
        """The policy for a library. It admits every version if nothing says otherwise."""
        return self.libraries.get(name) or Support(self.packs.get(name))

    def implied(self, name: str) -> VersionSet:
        """The versions that another library's policy leaves for this one, in builds with both."""
        return self._followers[name].versions if name in self._followers else VersionSet()

    @property
    def copyable_packs(self) -> list[Pack]:
        """The libraries that a stated toolkit bounds, unless the project brings its own copy."""
        packs = (support.pack for support in self._followers.values())
        return [pack for pack in packs if pack.follows and pack.follows.copies]

    def with_copies(self, own_copies: dict[str, str]) -> "Settings":
        """Return these settings, with the floors that CUDA's floor implies for CUB and the like.

        A library in `own_copies` gets none, since the project brings its own version of it.
        """
        other = copy(self)
        other._in_project = True
        other.own_copies = own_copies
        other._imply()
        return other

    def changed(self, libraries: Mapping[str, dict[str, Any]]) -> "Settings":
        """These settings with other values for some libraries' keys, whatever the options say.

        `None` for `versions` or `hip` stands for no such key.
        """
        other = copy(self)
        other._layers = Layers((*self._layers.tables, Table(dict(libraries), self.file)))
        kept = self.options.support.items()
        support = {name: text for name, text in kept if "versions" not in libraries.get(name, ())}
        other.options = self.options._replace(support=support)
        other.packs = Packs(self._own_packs)
        del other._followers
        other._read_libraries()
        return other

    def shared_with(self, others: Iterable["Settings"]) -> "Settings":
        """These settings, widened for a file that other configurations read too.

        The file must work on the versions of each, and a build fact counts only if all state it.
        """
        every = [self, *sorted(others, key=lambda other: other.file)]
        if len(every) == 1:
            return self
        stated = {
            name: [each.policy[name] for each in every if name in each.policy]
            for name, support in self._named.items()
            if support.stated
        }
        changes = {name: _weakest(supports) for name, supports in stated.items()}
        if (port := self._port) and any(each.hip != self.hip for each in every):
            changes.setdefault(port.owner, {})[port.key] = any(each.hip for each in every) or None
        shared = self.changed(changes)
        for name, supports in stated.items():
            versions = VersionSet.union(span for one in supports for span in one.versions.ranges)
            shared._named[name] = shared._named[name]._replace(versions=versions)
        del shared._followers
        shared._imply()
        shared.assume = tuple(text for text in self.assume if all(text in s.assume for s in every))
        shared.defines = dict(set.intersection(*(set(each.defines.items()) for each in every)))
        return shared

    def built_for_hip(self, path: str) -> bool | None:
        """What the `hip` key says of a file itself, apart from its includers. None without it."""
        return self._hip.covers(path) if isinstance(self.hip, tuple) else self.hip

    def never_built_on_windows(self, path: str) -> bool:
        return self._never_builds.covers(path)

    def ignored_in(self, path: str) -> tuple[str, ...]:
        """The rules, or their first words, that `[per-file-ignores]` turns off in a file."""
        return tuple(
            rule
            for pattern, files, rules in self._ignores
            if files.covers(path) != pattern.startswith("!")
            for rule in rules
        )

    def not_excluded(self, paths: Iterable[str], root: str) -> list[str]:
        return [path for path in paths if not self.excludes(path, root)]

    def excludes(self, path: str, root: str) -> bool:
        return any(patterns.covers(path, root) for patterns in self._excludes)


def _weakest(supports: list[Support]) -> dict[str, Any]:
    """The keys of a library's table that hold under each of several policies."""
    lowest = min((one for one in supports if one.stated), key=lambda one: one.versions.floor)
    keys: dict[str, Any] = {
        "versions": lowest.stated,
        "required": all(one.required for one in supports),
    }
    if len({one.compiler for one in supports}) > 1:
        keys["compiler"] = ""
    if supports[0].present_if and len({one.present_if for one in supports}) > 1:
        keys["present-if"] = []
    return keys


def _paths(table: Table, texts: Sequence[str]) -> list[str]:
    folder = parent(absolute(table.path)) if texts else ""
    return [absolute(os.path.join(folder, text)) for text in texts]


def _check_keys(table: Table, libraries: Sequence[str]) -> None:
    for key, value in table.values.items():
        if key in ("hip", "compiler") and not isinstance(value, dict):
            raise table.fail(f"'{key}' belongs under [cuda]")
        if key in libraries and not isinstance(value, dict):
            raise table.fail(f"'{key}' must be a table: write [{key}], then versions = \"...\"")
    table.allow((*KEYS, *libraries))


def _excludes(layers: Layers, options: Options, cwd: str) -> list[PathPatterns]:
    stated = [(table.path, table.strings("exclude")) for table in layers.tables]
    stated.append(("", tuple(options.exclude)))
    return [PathPatterns(path, lines, cwd) for path, lines in stated if lines]


def _standard(text: str) -> str | None:
    year = text.lower().removeprefix("gnu++").removeprefix("c++")
    if text and year not in STANDARDS:
        raise UsageError(unknown("standard", text, [f"c++{known}" for known in STANDARDS]))
    return year or None


class Configurations:
    """Hands out one `Settings` for each configuration file.

    `read` gives a file's bytes, or None if there is none; by default it reads the disk. With
    `confine`, no configuration makes the tool read outside that folder.
    """

    def __init__(
        self, options: Options, cwd: str, read: Reader | None = None, confine: str | None = None
    ) -> None:
        self._options = options.normalised()
        self._cwd = cwd
        self._files = ConfigFiles(read, confine)
        self._by_folder: dict[str, Settings] = {}

    @cached_property
    def fallback(self) -> Settings:
        """The file that `--config` names; else the options alone."""
        path = self._options.config
        table = self._files.named(os.fspath(path)) if path else Table({}, "")
        return Settings(table, self._options, self._cwd, self._files)

    def nearest(self, folder: str) -> Settings:
        if folder not in self._by_folder:
            self._by_folder[folder] = self._find(folder)
        return self._by_folder[folder]

    def _find(self, folder: str) -> Settings:
        if self._options.config:
            return self.fallback
        if table := self._files.in_folder(folder):
            return Settings(table, self._options, self._cwd, self._files)
        return self.fallback if parent(folder) == folder else self.nearest(parent(folder))

    def excludes(self, path: str, root: str) -> bool:
        """Whether an option, or any configuration above a file, excludes it."""
        return not self._kept(parent(path), [path], root)

    def _kept(self, folder: str, paths: list[str], root: str) -> list[str]:
        """The outermost configuration goes first, so one in an excluded folder is never read."""
        if self._options.config:
            return self.fallback.not_excluded(paths, root)
        for above in ("", *reversed([*folders_above(folder)])):
            for patterns in self._excludes_in(above) if paths else ():
                paths = [path for path in paths if not patterns.covers(path, root)]
        return paths

    @memoized
    def _excludes_in(self, folder: str) -> list[PathPatterns]:
        """The patterns of a folder's own configuration; for "", those of the options."""
        if not folder:
            return _excludes(Layers(()), self._options, self._cwd)
        table = self._files.in_folder(folder)
        return _excludes(self._files.layers(table), Options(), self._cwd) if table else []

    def grouped(self, paths: Iterable[str], root: str) -> dict[Settings, list[str]]:
        """Some files by the settings that apply to them, less those that are excluded."""
        groups: dict[Settings, list[str]] = {}
        for folder, files in groupby(paths, parent):
            if kept := self._kept(folder, [*files], root):
                groups.setdefault(self.nearest(folder), []).extend(kept)
        return groups


def outermost_configured(folder: str) -> str | None:
    return next(filter(ConfigFiles().in_folder, reversed([*folders_above(folder)])), None)
