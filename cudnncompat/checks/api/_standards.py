"""The C++ standards that a library's headers refuse, and which one to write instead."""

import ast
from collections.abc import Iterator

from cudnncompat.build import requests
from cudnncompat.build.cmake.syntax import Command
from cudnncompat.build.conditions import NEVER, Condition, and_, or_
from cudnncompat.build.defaults import libraries
from cudnncompat.build.records import Target
from cudnncompat.build.vendored import has_own_copy, including
from cudnncompat.checks._build_requests import BuildFile, Request, takes
from cudnncompat.edit import Patch, Splice
from cudnncompat.memo import memoized
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import Version
from cudnncompat.project.paths import is_unit
from cudnncompat.project.project import Project
from cudnncompat.solver.library import Library
from cudnncompat.survey.sources import tests_around
from cudnncompat.survey.tree import always_including

_YEARS = (11, 14, 17, 20, 23)


@memoized
def _always_reaching(project: Project, folder: str) -> set[str]:
    """Return the files that bring in a header of a folder through includes that no `#if` guards."""
    direct = [
        path
        for path in including(project, folder)
        if (tree := project.readable_tree(path))
        and any(
            i.subject[1:].startswith(folder) and not tests_around(tree, i.arm)
            for i in tree.includes
        )
    ]
    return set(always_including(project, direct, set()))


class Standards:
    """What one build file asks for, where a source includes a header from a library's `folder`."""

    def __init__(self, build: BuildFile, library: Library, folder: str) -> None:
        self._build = build
        self._library = library
        self._folder = folder
        self._releases = library.releases_in(library.supported)

    def asked(self) -> Iterator[requests.Asked]:
        build, context = self._build, self._build.file.context
        if has_own_copy(context.project, context.settings, self._folder.strip("/")):
            return
        sources = context.project.graph.reaching(including(context.project, self._folder))
        compiled: dict[tuple[Target, str], Condition] = {}
        # A C++ source may also be compiled without the library, and then skips its includes.
        certain = _always_reaching(context.project, self._folder)
        for path in sources.intersection(build.system.sources):
            for way in build.system.compilations(path):
                if way.target and (way.language == "CUDA" or path in certain):
                    key = way.target, way.language
                    compiled[key] = or_(compiled.get(key, NEVER), way.condition)
        for (target, language), where in compiled.items():
            for option, item in requests.standards_of(build.system, target, language):
                yield requests.Asked(option, item._replace(condition=and_(item.condition, where)))
        # Where no target is seen to get such a source, the CUDA compiler's own flags stand in.
        if not compiled and b"_std_" not in build.file.source.data:
            on_gpu = (path for path in sources if path.endswith((".cu", ".cuh")))
            if not all(map(self._is_built_elsewhere, on_gpu)):
                yield from requests.of_cuda_compiler(build.records)

    def _is_built_elsewhere(self, path: str) -> bool:
        """Whether another build system compiles all that reads a file, and this one other files."""
        file, own = self._build.file, self._build.system.sources
        units = [unit for unit in file.context.project.graph.ancestors(path) if is_unit(unit)]
        return bool(own and units) and all(
            u not in own and file.build.compilations(u) for u in units
        )

    def needs(self, request: Request) -> dict[Version, int]:
        """Return the oldest standard from this one on that each supported release takes."""
        years = [year for year in _YEARS if year >= int(request.option[3:])]
        return {
            release: next((y for y in years if self._takes(y, release) is not False), years[-1])
            for release in self._releases
        }

    def _takes(self, year: int, release: Version) -> bool | None:
        with_headers = takes(self._library, f"c++{year}+{self._folder}", release)
        alone = takes(self._library, f"c++{year}", release)
        return alone if with_headers is None or alone is False else with_headers

    def raised(self, request: Request, is_whole: bool) -> Patch | None:
        """Return the fix that writes a newer standard, which every supported release must take.

        Unless `is_whole`, releases that need a still newer one may go on refusing it.
        """
        needs = self.needs(request)
        for year in sorted(set(needs.values()), reverse=True)[: 1 if is_whole else None]:
            is_taken = all(need >= year or self._takes(year, r) for r, need in needs.items())
            if is_taken and f"c++{year}" != request.option and self._all_compilers_take(year):
                splice = Splice(request.start, request.end, b"%d" % year)
                return Patch(f"ask for C++{year}", (splice,), False)
        return None

    def _all_compilers_take(self, year: int) -> bool:
        return all(
            takes(library, f"c++{year}", release) is not False
            for library in self._build.lowering.libraries
            for release in library.releases_in(library.supported)
        )

    def variants(self, request: Request, command: Command) -> dict[Version, bytes] | None:
        """Return the CMake command around a request, as each supported release needs it."""
        needs, data = self.needs(request), self._build.file.source.data
        is_own = f"c++{max(needs.values())}" in self._library.pack.accepted
        if not (is_own or self._all_compilers_take(max(needs.values()))):
            return None
        before, after = data[command.start : request.start], data[request.end : command.end]
        return {release: b"%s%d%s" % (before, year, after) for release, year in needs.items()}

    def left_to_builder(self, request: Request) -> Patch | None:
        """Return the fix that removes a Python script's flag, so that the builder passes its own.

        That must be no older in any supported release, and nothing else may get the flag.
        """
        build, pack = self._build, self._library.pack
        builder = libraries()["default-standards"].get(pack.name)
        if not (builder and build.script) or build.is_pinned(request):
            return None
        enough = (since for since, y in builder["years"].items() if y >= int(request.option[3:]))
        is_enough = parse_versions(next(enough, "99"), pack).has(self._releases[0])
        data, literal = build.file.source.data, build.script.literal_at(request.start)
        is_alone = isinstance(literal, ast.Constant) and len(str(literal.value).split()) == 1
        others = [item for folder in build.records.directories for item in folder.options]
        for target in build.records.targets.values():
            others += () if any(link.text == pack.name for link in target.links) else target.flags
        is_shared = any(o.start <= request.start < o.end for i in others for o in i.origins)
        is_built = any(sign.encode() in data for sign in builder["signs"])
        if not (is_enough and is_alone and is_built) or is_shared:
            return None
        cut = build.script.removal(request.start)
        return cut and Patch(f"leave the standard to {pack.title}'s builder", (cut,), False)
