"""`Tree`: a project's own files, and what their build shows."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from cudnncompat.build.conditions import Condition, atom, atoms, or_
from cudnncompat.build.model import build_of
from cudnncompat.build.records import Call
from cudnncompat.build.signs import build_scripts
from cudnncompat.build.system import BuildSystem
from cudnncompat.build.values import under
from cudnncompat.errors import LimitError
from cudnncompat.languages.cmake.guards import is_switch, proviso_name
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.packs.pack import Pack
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.paths import display, inside, is_cmake
from cudnncompat.project.project import Project
from cudnncompat.survey.sources import Survey, tests_around
from cudnncompat.survey.vendored import Vendored, vendored

# What these need says little about what the project needs.
_ASIDE = {"test", "example", "sample", "benchmark", "demo", "doc"}


def is_aside(path: str) -> bool:
    return any(name.removesuffix("s") in _ASIDE for name in path.lower().split("/")[:-1])


class Tree(Survey):
    """The project's own files under the current folder: not vendored, and not excluded."""

    def own(self, paths: Iterable[str]) -> list[str]:
        below = (path for path in paths if path.startswith(inside(self.cwd)))
        kept = self.settings.not_excluded(below, self.project.root)
        return [path for path in kept if not self.vendored.has(path)]

    @property
    def vendored(self) -> Vendored:
        return vendored(self.project.original, self.cwd)

    def shown(self, path: str) -> str:
        return display(path, self.cwd)

    @cached_property
    def scripts(self) -> list[str]:
        """Its build files and build scripts, and those of the folders above that may build it."""
        every = build_scripts(self.project)
        outer = [path for path in every if not path.startswith(inside(self.cwd))]
        return self.own(every) + [path for path in outer if not self.vendored.has(path)]

    @cached_property
    def cmake_files(self) -> list[str]:
        return self.own(filter(is_cmake, self.scripts))

    @property
    def build(self) -> BuildSystem:
        return build_of(self.project).cmake

    @cached_property
    def lowering(self) -> Lowering:
        return Lowering(self.model.space, self.model.libraries, by_name=True)

    def enabling(self, language: str, packages: tuple[str, ...] = ()) -> Condition:
        """Where CMake certainly turns a language on, or requires a package."""

        def enables(call: Call) -> Iterator[Condition]:
            words = [item.text for item in call.arguments]
            if call.name != "find_package":
                items = under(call.reach, call.arguments)
                yield from (item.condition for item in items if item.text == language)
            elif words and words[0] in packages and "REQUIRED" in words:
                yield call.reach

        calls = self.build.calls("project", "enable_language", "find_package")
        return or_(*(condition for call in calls for condition in enables(call)))

    def implies(self, one: Condition, other: Condition) -> bool:
        """Whether every CMake build that meets one condition is seen to meet the other."""
        try:
            return not self.model.space.without(*map(self.lowering.formula, (one, other)))
        except LimitError:
            return False

    def has_library(self, pack: Pack, where: Condition) -> bool:
        """Whether CMake has a library, or the toolkit that has it, wherever a condition holds."""
        if pack.follows and not pack.cmake.packages:
            pack = self.settings.packs.get(pack.follows.library)
        return self.implies(where, self.enabling(pack.title, pack.cmake.packages))

    def provisos(self, pack: Pack, condition: Condition) -> list[str]:
        """What a CMake condition depends on, other than the switches that turn a library on."""
        try:
            variables = self.model.space.variables(self.lowering.formula(condition))
        except LimitError:
            return ["more options than can be followed"]
        named = {self.lowering.atoms.get(variable) for variable in variables}
        is_versioned = None in named
        found = (
            proviso_name(test)
            for test in atoms(condition)
            if test in named or (is_versioned and any(self.lowering.libraries_in(atom(*test))))
            if not is_switch(self.lowering, test, False)
            or self.is_anothers(pack, proviso_name(test))
        )
        return list(dict.fromkeys(found))

    def is_anothers(self, pack: Pack, switch: str) -> bool:
        """Whether a switch is for a library that a build with this one can do without."""
        # Every GPU library needs the toolkit, which is the library that has a compiler.
        optional = (p for p in self.packs if not any(f.compiler_name for f in p.families))
        others = {other.name for other in optional} - {pack.name}
        return not others.isdisjoint(switch.lower().split("_"))

    def including_under(self, pack: Pack, flag: str) -> Iterator[str]:
        """The files that include a library's header under no test other than of one flag."""
        for path, tree, include in self.includes(pack):
            if _only_tests(tests_around(tree, include.arm), {flag}):
                yield path


def always_including(project: Project, paths: Iterable[str], flags: set[str]) -> list[str]:
    """These files, and all that include one of them under no test other than of `flags`."""
    found, graph = list(paths), project.graph
    seen = set(found)
    for header in found:
        for path in graph.includers.get(header, ()):
            tree = None if path in seen else project.readable_tree(path)
            for include in tree.includes if tree else ():
                assert tree
                is_it = header in graph.resolve(path, include.subject[:-1])
                if is_it and _only_tests(tests_around(tree, include.arm), flags):
                    seen.add(path)
                    found.append(path)
                    break
    return found


def _only_tests(arms: list[Arm], flags: set[str]) -> bool:
    """Whether some branches are all taken once these flags are on."""
    return all(
        arm.directive.names - {"defined"} <= flags
        and not (arm.previous or {"!", "0"}.intersection(arm.directive.condition))
        for arm in arms
    )
