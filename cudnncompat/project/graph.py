"""Which file includes which, found without a build."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import filterfalse

from cudnncompat.memo import memoized
from cudnncompat.project.compile_commands import Command
from cudnncompat.project.outline import INCLUDE
from cudnncompat.project.paths import absolute, file_name, inside, parent

_C_HEADERS = (
    "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal "
    "stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib string tgmath threads time uchar "
    "wchar wctype dirent dlfcn fcntl malloc omp pthread strings unistd windows"
)
_STANDARD = frozenset(f"<{name}.h" for name in _C_HEADERS.split())


def is_standard(spelling: str) -> bool:
    """Whether an include names a header of the language or the system.

    A spelling is the header's name after its opening `<` or `"`, without the closing one.
    """
    if spelling[:1] != "<":
        return False
    bare = "." not in spelling and "/" not in spelling
    return bare or spelling in _STANDARD or spelling.startswith("<sys/")


def base_name(spelling: str) -> str:
    return spelling[1:].replace("\\", "/").rpartition("/")[2]


class IncludeGraph:
    """The project's includes. One that fits several files has an edge to each.

    `outlines` gains each header outside the project's own files that an include leads to.
    """

    def __init__(
        self,
        outlines: dict[str, str],
        load: Callable[[str], str],
        include_dirs: Sequence[str],
        commands: Sequence[Command],
        submodules: Sequence[str],
    ) -> None:
        self._include_dirs = include_dirs
        self._build_dirs = list(
            dict.fromkeys(d for command in commands for d in command.include_dirs)
        )
        self._entries: dict[str, frozenset[str]] = {}
        nested = (submodule + tail for submodule in submodules for tail in ("/include", ""))
        self._submodule_dirs = [folder for folder in nested if len(self._listed(folder)) > 1]
        self._own = set(outlines)
        self._by_name: dict[str, list[str]] = {}
        for path in outlines:
            self._by_name.setdefault(path[path.rfind("/") + 1 :].lower(), []).append(path)
        self._resolved: dict[str, dict[str, tuple[str, ...]]] = {}
        self._fits: dict[str, tuple[bool, tuple[str, ...]]] = {}
        self._ancestors: dict[str, frozenset[str]] = {}
        self.forced = {command.file: command.forced for command in commands if command.forced}
        self.spellings: dict[str, list[str]] = {}
        self.includes: dict[str, list[str]] = {}
        pending = list(outlines)
        for path in pending:
            folder = path[: path.rfind("/")]
            known = self._resolved.setdefault(folder, {})
            self.spellings[path] = spellings = INCLUDE.findall(outlines[path])
            self.includes[path] = targets = list(self.forced.get(path, ()))
            for spelling in spellings:
                if spelling not in known:
                    known[spelling] = self._resolve(folder, spelling)
                targets += known[spelling]
            for target in targets:
                if target not in outlines:
                    outlines[target] = load(target)
                    pending.append(target)

    def resolve(self, includer: str, spelling: str) -> tuple[str, ...]:
        """The files that an include may mean; none if it cannot be read."""
        folder = includer[: includer.rfind("/")]
        known = self._resolved.setdefault(folder, {})
        if spelling not in known:
            known[spelling] = tuple(
                filter(self.includes.__contains__, self._resolve(folder, spelling))
            )
        return known[spelling]

    def _resolve(self, folder: str, spelling: str) -> tuple[str, ...]:
        if spelling[0] == '"' and (beside := self._beside(folder, spelling[1:].replace("\\", "/"))):
            return (beside,)
        if spelling not in self._fits:
            self._fits[spelling] = self._search(spelling)
        certain, fits = self._fits[spelling]
        return fits if certain or len(fits) < 2 else self._nearest(folder, spelling)

    def _nearest(self, folder: str, spelling: str) -> tuple[str, ...]:
        """Of several files with one name, those that share the most folders with the includer."""
        under = self._fits_under(spelling)
        while folder not in under:
            folder = folder.rpartition("/")[0]
        return tuple(under[folder])

    @memoized
    def _fits_under(self, spelling: str) -> dict[str, list[str]]:
        under: dict[str, list[str]] = {}
        for path in self._fits[spelling][1]:
            folder = path
            while folder:
                folder = folder.rpartition("/")[0]
                under.setdefault(folder, []).append(path)
        return under

    def _beside(self, folder: str, name: str) -> str | None:
        name = name.removeprefix("./")
        above = folder
        while name.startswith("../"):
            above, name = above.rpartition("/")[0], name[3:]
        path = f"{above}/{name}"
        if path in self._own:
            return path
        first = name.partition("/")[0].lower()
        may_exist = first in ("", ".") or first in self._listed(above)
        return absolute(path) if may_exist and os.path.isfile(path) else None

    def _search(self, spelling: str) -> tuple[bool, tuple[str, ...]]:
        """The files that fit wherever the includer is, and whether the user named their folder."""
        name = spelling[1:].replace("\\", "/")
        if not name or "\0" in name or is_standard(spelling):
            return True, ()
        if "./" in name:
            name = posixpath.normpath(name)
        if found := self._under(self._include_dirs, name):
            return True, found[:1]
        if found := self._under(self._build_dirs, name):
            return False, found
        tail = "/" + name.lstrip("./") if name.startswith("../") else "/" + name
        named = self._by_name.get(tail[tail.rfind("/") + 1 :].lower(), ())
        fits = [path for path in named if path.endswith(tail)]
        # Code written on Windows or macOS may spell a name in another case.
        fits = fits or [path for path in named if path.lower().endswith(tail.lower())]
        return False, tuple(fits) or self._under(self._submodule_dirs, name)

    def _under(self, folders: Sequence[str], name: str) -> tuple[str, ...]:
        if not folders:
            return ()
        first = name.partition("/")[0].lower()
        paths = [inside(folder) + name for folder in folders if first in self._listed(folder)]
        return tuple(dict.fromkeys(absolute(path) for path in paths if os.path.isfile(path)))

    def _listed(self, folder: str) -> frozenset[str]:
        """Return a folder's names in lower case, which spare a look for most files."""
        if folder not in self._entries:
            try:
                names = [*os.listdir(inside(folder)), ".."]
            except (OSError, ValueError):
                names = []
            self._entries[folder] = frozenset(map(str.lower, names))
        return self._entries[folder]

    def named(self, name: str) -> Sequence[str]:
        """The project's C++ files with this name, in any case."""
        return self._by_name.get(name.lower(), ())

    @cached_property
    def includes_by_name(self) -> dict[str, list[tuple[str, str]]]:
        """For each file name in lower case, the files that include it and how they spell it."""
        index: dict[str, list[tuple[str, str]]] = {}
        name_of = cache(lambda spelling: base_name(spelling).lower())
        for path, spellings in self.spellings.items():
            for spelling in spellings:
                index.setdefault(name_of(spelling), []).append((path, spelling))
        return index

    def possible_includes(self, path: str) -> Iterator[tuple[str, str]]:
        """The includes with a file's name that have no edge to it, though a build may lead there.

        Such an include was not found at all, or was taken for a namesake in some nearer folder.
        """
        for includer, spelling in self.includes_by_name.get(file_name(path).lower(), ()):
            found = self.resolve(includer, spelling)
            if path in found or is_standard(spelling):
                continue
            is_beside = self._beside(parent(includer), spelling[1:])
            if not found or (not is_beside and path in self._search(spelling)[1]):
                yield includer, spelling

    @cached_property
    def all_spellings(self) -> frozenset[str]:
        return frozenset().union(*self.spellings.values())

    @cached_property
    def includers(self) -> dict[str, list[str]]:
        """For each file, those that include it directly, in a fixed order."""
        includers: dict[str, list[str]] = {path: [] for path in self.includes}
        for path, targets in self.includes.items():
            for target in set(targets):
                if target != path:
                    includers[target].append(path)
        return includers

    def ancestors(self, path: str) -> frozenset[str]:
        """A file, and all whose inclusion may bring it in."""
        if path not in self._ancestors:
            self._ancestors[path] = self.reaching([path])
        return self._ancestors[path]

    def reaching(self, paths: Iterable[str]) -> frozenset[str]:
        """Some files, and all whose inclusion may bring one of them in."""
        return frozenset(_spread(paths, self.includers))

    def closure(self, path: str) -> frozenset[str]:
        """A file, and all that it may bring in."""
        return self.brought_in([path])

    def brought_in(self, paths: Iterable[str]) -> frozenset[str]:
        """Some files, and all that they may bring in."""
        return frozenset(self.walk(paths))

    def walk(
        self, paths: Iterable[str], enter: Callable[[str], bool] | None = None
    ) -> Iterator[str]:
        """As `brought_in`, but nearest first, and only through the files that `enter` accepts."""
        return _spread(paths, self.includes, enter)

    def include_each_other(self, one: str, other: str) -> bool:
        return self._cycles.get(one, one) == self._cycles.get(other, other)

    @cached_property
    def _cycles(self) -> dict[str, str]:
        """For each file, the leader of its strongly connected component, by Kosaraju's method."""
        finished, seen = [], set[str]()
        stack = [("", iter(self.includes))]
        while stack:
            target = next(filterfalse(seen.__contains__, stack[-1][1]), None)
            if target is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(target)
                stack.append((target, iter(self.includes.get(target, ()))))
        leaders: dict[str, str] = {}
        for leader in reversed(finished[:-1]):
            members = _spread([leader], self.includers, lambda path: path not in leaders)
            leaders.update(dict.fromkeys(members, leader))
        return leaders

    def meet(self, one: str, other: str) -> bool:
        """Whether one compilation may read both files."""
        return not self.ancestors(one).isdisjoint(self.ancestors(other))


def _spread(
    paths: Iterable[str], edges: dict[str, list[str]], enter: Callable[[str], bool] | None = None
) -> Iterator[str]:
    """The one walk over includes: breadth first, so that a search can stop at a near file."""
    seen = set(paths)
    queue = list(filter(enter, seen))
    for path in queue:
        yield path
        for target in edges.get(path, ()):
            if target not in seen:
                seen.add(target)
                if not enter or enter(target):
                    queue.append(target)
