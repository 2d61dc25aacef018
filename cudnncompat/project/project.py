"""One project, read as a whole whichever of its files a run was given."""

import re
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial, wraps
from typing import Any, TypeVar

from cudnncompat.errors import SourceError
from cudnncompat.parallel import Progress, parallel_map
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.cache import Cache, Entry, digest_of, stamp_of
from cudnncompat.project.compile_commands import Command
from cudnncompat.project.discovery import Listing
from cudnncompat.project.graph import IncludeGraph
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.project.outline import (
    CONDITION,
    DEFINITION,
    INCLUDE,
    NAME,
    outline,
    template_outline,
)
from cudnncompat.project.paths import absolute, inside, is_build_file, is_cpp, is_template
from cudnncompat.source import Source, data_of, read_bytes
from cudnncompat.text import words_in

T = TypeVar("T")
Reader = Callable[[bytes], str]

# On Linux, to read a file again costs less than the fresh memory to keep it in.
_RECENT_BYTES = (1 if sys.platform == "linux" else 32) * 2**20
_RECENT_WORDS, _REREAD_WORDS = 256, 2048
_OPENING_COMMENT = re.compile(rb"\s*/\*[^*]*+(?:\*++[^*/][^*]*+)*+\*++/")


class Project:
    """The files of one project. Every read of them goes through here, and is done on first use.

    It never changes: `edited` gives a new one. `overlay` holds the contents that differ from the
    disk, as in the middle of a fix. With `readable`, files outside those folders are refused.
    """

    def __init__(
        self,
        root: str,
        listing: Listing,
        include_dirs: Sequence[str] = (),
        commands: Sequence[Command] = (),
        overlay: Mapping[str, bytes] | None = None,
        *,
        jobs: int | None = 1,
        cache: Cache | None = None,
        readable: Sequence[str] = (),
    ) -> None:
        self.root = root
        self.listing = listing
        self.files = listing.files
        self.include_dirs = include_dirs
        self.commands = commands
        self.overlay = dict(overlay or {})
        self.jobs = jobs
        self.progress: Progress | None = None
        self.cache = cache or Cache(root)
        self.readable = tuple(map(inside, readable))
        # The project before this run's fixes.
        self.original = self
        # Whether the files will be checked several times, so that more is worth keeping.
        self.is_reread = False
        self.unreadable: dict[str, SourceError] = {}
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._room = _RECENT_BYTES
        self._words: dict[str, set[str]] = {}
        self._results: dict[Reader, dict[str, str]] = {}
        self._naming: dict[str, frozenset[str]] = {}
        self._tested: dict[str, list[str]] = {}
        self._sources: dict[str, Source] = {}
        self._trees: dict[str, Tree | SourceError] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker gets the indexes, and reads again the few files that it needs."""
        fresh = {"_recent": OrderedDict(), "_room": _RECENT_BYTES, "_sources": {}, "_trees": {}}
        return {**self.__dict__, **fresh, "_words": {}, "progress": None}

    def edited(self, changes: Mapping[str, bytes], listing: Listing | None = None) -> "Project":
        """Return the project with other contents, and with another `listing` if files differ."""

        def unchanged(known: dict[str, T]) -> dict[str, T]:
            return {path: value for path, value in known.items() if path not in changes}

        other = Project(
            self.root,
            listing or self.listing,
            self.include_dirs,
            self.commands,
            {**self.overlay, **changes},
            jobs=self.jobs,
            cache=self.cache,
            readable=self.readable,
        )
        other.original = self.original
        other.is_reread = self.original.is_reread = True
        other._results = {reader: unchanged(known) for reader, known in self._results.items()}
        other._sources, other._trees = unchanged(self._sources), unchanged(self._trees)
        other._tested = unchanged(self._tested)
        if listing:
            return other
        listed = vars(self).keys() & {"cpp_files", "build_files", "templates"}
        vars(other).update({name: vars(self)[name] for name in listed})
        if "_indexed" in vars(self):
            outlines, graph = self._indexed
            new = {path: other.cached(outline, path) for path in changes if path in outlines}
            if all(INCLUDE.findall(text) == graph.spellings[path] for path, text in new.items()):
                other._indexed = outlines | new, graph
                if "macros" in vars(self) and all(_same_macros(outlines[p], new[p]) for p in new):
                    other.macros = self.macros
        return other

    def raw(self, path: str) -> bytes:
        if path in self.overlay:
            return self.overlay[path]
        if self.readable and not absolute(path).startswith(self.readable):
            raise SourceError("not read, since it is outside the checkout")
        return read_bytes(path)

    def data(self, path: str) -> bytes:
        """A file's text, for a quick search of many files. An unreadable one is empty."""
        if path in self._sources:
            return self._sources[path].data
        try:
            return data_of(self._searched(path))
        except SourceError as error:
            self.unreadable[path] = error
            return b""

    def _searched(self, path: str) -> bytes:
        """Reads a file, and keeps the latest for the next rule. Threads may race here."""
        raw = self._recent.get(path)
        if raw is None:
            try:
                while self._room < 0:
                    self._room += len(self._recent.popitem(last=False)[1])
            except KeyError:
                self._room = _RECENT_BYTES
            raw = self._recent[path] = self.raw(path)
            self._room -= len(raw)
        return raw

    def words(self, path: str) -> set[str]:
        """Every word of a file but those of its opening comment. Most rules start from these."""
        holder = self._holder(path)
        # An empty set is not trusted, so that each version notes that a file is unreadable.
        if not (words := holder._words.get(path)):
            if len(holder._words) >= (_REREAD_WORDS if self.is_reread else _RECENT_WORDS):
                holder._words = {}
            data = self.data(path)
            opening = _OPENING_COMMENT.match(data)
            words = holder._words[path] = words_in(data[opening.end() :] if opening else data)
        return words

    def _holder(self, path: str) -> "Project":
        """Return the original for a file that has no edit, so that all versions lex it once."""
        return self if path in self.overlay else self.original

    def source(self, path: str) -> Source:
        if path not in self._sources:
            holder = self._holder(path)
            self._sources[path] = Source(self.raw(path)) if holder is self else holder.source(path)
        return self._sources[path]

    def tree(self, path: str) -> Tree:
        if (holder := self._holder(path)) is not self:
            return holder.tree(path)
        if path not in self._trees:
            try:
                self._trees[path] = Tree(self.source(path).data)
            except SourceError as error:
                self._trees[path] = error
        tree = self._trees[path]
        if isinstance(tree, SourceError):
            raise tree
        return tree

    def readable_tree(self, path: str) -> Tree | None:
        """A file's directives, or None. Its faults are reported when it is checked itself."""
        with suppress(SourceError):
            return self.tree(path)
        return None

    def cached(self, reader: Reader, path: str) -> str:
        """`reader(data)` for a file, kept from run to run. An unreadable file counts as empty.

        `reader` must stand at the top of a module, and depend on nothing but the data.
        """
        results = self._results.setdefault(reader, {})
        if path not in results:
            self._record(reader, path, _entry((self, reader), path))
        return results[path]

    def cached_from_tree(self, reader: Callable[[Tree | None], str], path: str) -> str:
        """As `cached`, for a reader that needs the file lexed. It gets None if that fails."""

        @wraps(reader)
        def read(data: bytes) -> str:
            # Another project reads it afresh, in case it has been saved since it was lexed.
            same = self if self.data(path) == data else self.edited({path: data})
            return reader(same.readable_tree(path))

        entry = _entry((self, read), path)
        if isinstance(entry, Entry) and path not in self.overlay:
            self.cache.add(_kind(read), path, entry)
        return entry.value if isinstance(entry, Entry) else reader(None)

    def cached_all(self, reader: Reader, paths: Sequence[str]) -> dict[str, str]:
        """`cached` for many files, using all cores for those that the cache lacks."""
        results = self._results.setdefault(reader, {})
        missing = []
        for path in paths:
            if path not in results:
                entry = self.cache.entries(_kind(reader)).get(path)
                unread = not self.readable and path not in self.overlay
                if entry and entry.stamp and unread and entry.stamp == stamp_of(path):
                    results[path] = entry.value
                else:
                    missing.append(path)
        entries = parallel_map(_entry, (self, reader), missing, self.jobs, self.progress)
        for path, made in zip(missing, entries, strict=True):
            self._record(reader, path, made)
        return {path: results[path] for path in paths}

    def _record(self, reader: Reader, path: str, entry: Entry | str) -> None:
        if isinstance(entry, str):
            self.unreadable[path] = SourceError(entry)
        elif path not in self.overlay:
            self.cache.add(_kind(reader), path, entry)
        self._results[reader][path] = reader(b"") if isinstance(entry, str) else entry.value

    @cached_property
    def cpp_files(self) -> list[str]:
        return list(filter(is_cpp, self.files))

    @cached_property
    def build_files(self) -> list[str]:
        """Its CMake files, makefiles, `setup.py`, and Bazel and Visual Studio files."""
        scripts = [path for path in self.files if path.endswith("/setup.py")]
        return sorted(filter(is_build_file, [*scripts, *self.listing.others]))

    @cached_property
    def _indexed(self) -> tuple[dict[str, str], IncludeGraph]:
        outlines = self.cached_all(outline, self.cpp_files)
        load = partial(self.cached, outline)
        submodules = self.listing.submodules
        graph = IncludeGraph(outlines, load, self.include_dirs, self.commands, submodules)
        return outlines, graph

    @property
    def outlines(self) -> dict[str, str]:
        """The outline of each C++ file, and of every other header that they are seen to include."""
        return self._indexed[0]

    @property
    def graph(self) -> IncludeGraph:
        return self._indexed[1]

    @cached_property
    def macros(self) -> MacroIndex:
        return MacroIndex(self.outlines)

    @cached_property
    def templates(self) -> list[str]:
        """The files from which a build makes C++ files, such as `config.h.in`."""
        return [path for path in self.listing.others if is_template(path)]

    @cached_property
    def template_macros(self) -> MacroIndex:
        """The macros that the templates set. Their bodies may hold placeholders."""
        return MacroIndex({path: template_outline(self.data(path)) for path in self.templates})

    def naming(self, name: str) -> frozenset[str]:
        """The files with a directive that may mention a name."""
        if name not in self._naming:
            outlines = self.outlines.items()
            self._naming[name] = frozenset([path for path, text in outlines if name in text])
        return self._naming[name]

    def tested(self, path: str) -> list[str]:
        """The words of a file's conditions."""
        if path not in self._tested:
            conditions = CONDITION.findall(self.outlines.get(path, ""))
            self._tested[path] = NAME.findall("".join(conditions))
        return self._tested[path]

    def testing(self, names: frozenset[str], paths: Iterable[str]) -> list[str]:
        """Those of `paths` with a condition that may mention one of `names`."""
        return [p for p in paths if p in self.outlines and not names.isdisjoint(self.tested(p))]


def _same_macros(one: str, other: str) -> bool:
    """Whether two outlines are the same to the index of macros."""
    return "pop_macro" not in one + other and DEFINITION.findall(one) == DEFINITION.findall(other)


def _kind(reader: Reader) -> str:
    return f"{reader.__module__}.{reader.__qualname__}"


def _entry(shared: tuple[Project, Reader], path: str) -> Entry | str:
    """A file's entry, from the cache if that still holds; or else why it cannot be read."""
    project, reader = shared
    old = project.cache.entries(_kind(reader)).get(path)
    stamp = "" if path in project.overlay or project.readable else stamp_of(path)
    if old and stamp and stamp == old.stamp:
        return old
    try:
        # Not from the recent files: the stamp must be older than the content.
        data = data_of(project.raw(path))
    except SourceError as error:
        return error.cause
    digest = digest_of(data)
    return Entry(stamp, digest, old.value if old and old.digest == digest else reader(data))
