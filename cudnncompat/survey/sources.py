"""`Survey`: the sources of a tree, read with every pack, and its build flags."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from cudnncompat.errors import UsageError
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import Pack, is_flag
from cudnncompat.packs.policy import Support, parse_versions
from cudnncompat.packs.version_set import Version, spell
from cudnncompat.preprocessor.tree import Arm, Directive, Tree
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import display, is_cpp
from cudnncompat.project.project import Project
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.library import Library

# What may follow a flag in a test that it is on.
_IS_ON: Sequence[list[str]] = ([], ["==", "1"], ["!=", "0"], [">", "0"])


class FileLine(NamedTuple):
    """A line of a file, with the path as the user should read it."""

    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Flag(NamedTuple):
    """A macro that turns a library on. `condition` is how `present-if` would state it."""

    name: str
    condition: str
    place: FileLine
    guards_include: bool


class Survey:
    """The C++ files of a project, read for every library that has a pack."""

    def __init__(
        self, project: Project, settings: Settings, files: Sequence[str], cwd: str
    ) -> None:
        self.project = project
        self.settings = settings
        self.files = [path for path in files if is_cpp(path)]
        self.cwd = cwd
        self.packs = settings.packs.all()

    @cached_property
    def model(self) -> ProjectModel:
        return ProjectModel(self.project, self.settings, map(Support, self.packs))

    def library(self, pack: Pack) -> Library:
        return next(library for library in self.model.libraries if library.pack is pack)

    def names(self, pack: Pack) -> frozenset[str]:
        """The pack's version macros, and the helpers built on them."""
        return self.project.macros.built_on(pack.macros)

    def testing(self, pack: Pack) -> list[str]:
        return self.project.testing(self.names(pack), self.files)

    def including(self, pack: Pack) -> list[str]:
        headers = [header for header in self.model.headers if header.library.pack is pack]
        return sorted({path for header in headers for path in header.direct})

    def file_model(self, path: str) -> FileModel | None:
        tree = self.project.readable_tree(path)
        return FileModel(self.model, path, tree) if tree else None

    def line_at(self, path: str, offset: int) -> FileLine:
        return FileLine(display(path, self.cwd), self.project.source(path).line(offset))

    @memoized
    def flags(self, pack: Pack) -> list[Flag]:
        """The flags that alone guard an include of the library, then the conventional ones."""
        found: dict[str, Flag] = {}
        for path, tree, include in self.includes(pack):
            arms = tests_around(tree, include.arm)
            if len(arms) == 1 and (flag := self._flag(path, arms[0], True)):
                found.setdefault(flag.name, flag)
        patterns = tuple(glob for family in pack.families for glob in family.flags)
        for path in self.files:
            new = [n for n in self.project.tested(path) if n not in found and is_flag(n, patterns)]
            other = self.project.readable_tree(path) if new else None
            for arm in [arm for chain in other.chains for arm in chain.arms] if other else ():
                if (flag := self._flag(path, arm, False)) and flag.name in new:
                    found.setdefault(flag.name, flag)
        return [flag for flag in found.values() if flag.name not in self.model.versioned]

    def includes(self, pack: Pack) -> Iterator[tuple[str, Tree, Directive]]:
        """Each `#include` of one of the library's headers."""
        headers = [header for header in self.model.headers if header.library.pack is pack]
        for path in self.including(pack):
            tree = self.project.readable_tree(path)
            for include in tree.includes if tree else ():
                spelling = include.subject[:-1]
                is_its = spelling and any(header.is_header(path, spelling) for header in headers)
                if tree and is_its:
                    yield path, tree, include

    def _flag(self, path: str, arm: Arm, guards_include: bool) -> Flag | None:
        """The first operand of `a && b` will do to name a flag, but not to guard an include."""
        words = [word for word in arm.directive.condition if word not in "()"]
        if not guards_include and "&&" in words and "||" not in words:
            words = words[: words.index("&&")]
        is_defined = len(words) == 2 and words[0] == "defined"
        name, *rest = words[is_defined:] or [""]
        if rest not in _IS_ON or not name[:1].isalpha() or (guards_include and arm.previous):
            return None
        condition = f"defined({name})" if is_defined else name
        return Flag(name, condition, self.line_at(path, arm.directive.body), guards_include)


def tests_around(tree: Tree, arm: Arm | None) -> list[Arm]:
    """An arm and those that enclose it, less an include guard, wherever in the file that starts."""

    def is_guard(arm: Arm) -> bool:
        first = next(iter(arm.directives), None)
        defines = first.condition if first and first.name == "define" else ()
        return arm is tree.include_guard or arm.directive.condition == (
            *("!", "defined", "("),
            *defines,
            ")",
        )

    return [outer for outer in (arm.outwards() if arm else ()) if not is_guard(outer)]


def spelled_floor(pack: Pack, version: Version) -> str | None:
    """What a user writes to make a version the floor, such as a product's year."""
    plain = f"{version[0]}.{version[1]}" if pack.compact else spell(version)
    products = [name for name in pack.version_names if name[0].isdigit()]
    for text in (*products, plain, ".".join(map(str, version[: pack.parts]))):
        try:
            if parse_versions(text, pack).floor == version:
                return text
        except UsageError:
            continue
    return None
