"""Which builds of a library reach a line, among those that have the library.

Removing code must allow for any build at all. A report of what will not compile must rather be sure
of one, so a test that may be about the version, but cannot be read, counts as a guard.
"""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from cudnncompat.analysis.api.sources import Sources
from cudnncompat.analysis.api.targets import Target
from cudnncompat.analysis.mistakes.conditions import BEFORE_ALL_INCLUDES, operands
from cudnncompat.errors import LimitError
from cudnncompat.memo import memoized
from cudnncompat.packs.api.index import libraries_without_table
from cudnncompat.packs.pack import is_flag, matches
from cudnncompat.packs.policy import Support
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import display, extension
from cudnncompat.project.project import Project
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import FALSE, TRUE, Formula, Variable

# True in the compiler's passes over device code, and false in its pass over host code.
DEVICE_PASS = Variable("pass", "device")
_NOT_ONLY = frozenset(("NO", "NOT", "DISABLE", "DISABLED", "WITHOUT", "OR"))
_FEATURE_FLAG = re.compile(r"(?:^|_)(?:HAVE|HAS|SUPPORTS?|SUPPORTED|AVAILABLE)(?:_|$)")


class Certainty(Enum):
    """How the macros that the policy says nothing about may be set, for a build to count."""

    MAYBE = auto()  # In any one way.
    LIKELY = auto()  # In some way, whatever those that may stand for a version are.
    UNGUARDED = auto()  # As LIKELY, and whatever flags such as HAVE_GRAPHS are.
    ALWAYS = auto()  # In every way.


class BuildFacts(NamedTuple):
    """What the build files say: which versions compile a source, and which macros they decide."""

    compiled_versions: Callable[[Project, Library, str], Formula]
    version_flags: Callable[[ProjectModel], set[str]]


class FlagModel(ProjectModel):
    """A project model that also follows the flags which are defined under a version test."""

    def __init__(
        self, project: Project, settings: Settings, supports: Iterable[Support], build: BuildFacts
    ) -> None:
        super().__init__(project, settings, supports)
        self.build = build
        self._is_flag: dict[str, bool] = {}

    def is_expanded(self, name: str) -> bool:
        return super().is_expanded(name) or self.is_flag(name)

    def is_flag(self, name: str) -> bool:
        if name not in self.project.macros or name in self.header_of:
            return False
        if name not in self._is_flag:
            self._is_flag[name] = False
            self._is_flag[name] = any(map(self._is_set_by_version, self.related(name)))
        return self._is_flag[name]

    def _is_set_by_version(self, name: str) -> bool:
        for path in dict.fromkeys(site.path for site in self.project.macros.sites(name)):
            tree = self.project.readable_tree(path)
            for change in tree.changes.get(name, ()) if tree else ():
                for arm in change.arm.outwards() if change.arm else ():
                    if any(e in self.versioned or self.is_flag(e) for e in arm.chain.names):
                        return True
        return False

    @memoized
    def file_model(self, path: str) -> FileModel | None:
        tree = self.project.readable_tree(path)
        return FileModel(self, path, tree) if tree else None


class Reach:
    """Answers are sets of supported builds, told apart by versions and by the compiler's pass."""

    def __init__(self, model: FlagModel, sources: Sources, target: Target) -> None:
        self.model = model
        self.space = model.space
        self._sources = sources
        self._target = target
        self._api = api = target.api
        packs = {api.pack.name, target.own_pack.name}
        headers = [header for header in model.headers if header.library.pack.name in packs]
        self._flags = tuple(flag for header in headers for flag in header.family.flags)
        self._flags += target.port_flags
        self._titles = packs
        # A library that comes with the toolkit starts its macros as it does its headers.
        globs = (glob for own in libraries_without_table(api.pack).values() for glob in own)
        stems = (glob.removesuffix(".h").rstrip("*").lower() for glob in globs)
        self._unchecked = tuple(filter(str.isalpha, stems))
        port = api.pack.port
        self._port_flags = (*port.flags, *port.compiler_flags, *port.signs) if port else ()
        compilers = [header for header in model.headers if header.family.compiler]
        self._compilers = {header.name: header for header in compilers}
        self._entries: dict[tuple[str, Certainty], Formula] = {}

    def at(self, path: str, offset: int, certainty: Certainty) -> Formula:
        """The builds that compile a byte of a file."""
        file_model = self.model.file_model(path)
        here = (
            self.in_file(path, file_model.tree.arm_at(offset), certainty) if file_model else FALSE
        )
        return here and self.space.and_(here, self.entry(path, certainty))

    def in_file(self, path: str, arm: Arm | None, certainty: Certainty) -> Formula:
        """Of the builds that read a file, those that take a branch."""
        file_model = self.model.file_model(path)
        try:
            with self.space:
                builds = file_model.reach(arm) if file_model else TRUE
                return self.project(builds, certainty, self._sources.is_host_only(path))
        except LimitError:
            return self.model.supported if certainty is Certainty.MAYBE else FALSE

    @memoized
    def project(self, builds: Formula, certainty: Certainty, host_only: bool) -> Formula:
        """A set of builds, less all that it says about macros other than the versions."""
        space = self.space
        variables = space.variables(builds)
        passes = []
        for on_device in (True, False):
            facts = {v: self._fact(v, certainty, host_only, on_device) for v in variables}
            holds = space.implies(space.all(facts.values()), builds)
            fixed = {v for v in variables if facts[v] != TRUE or self._is_in_doubt(v, certainty)}
            holds = space.forall(holds, fixed.__contains__)
            passes.append(space.exists(holds, lambda variable: variable.kind != "version"))
        return space.and_(space.choose(space.at_least(DEVICE_PASS), *passes), self.model.supported)

    def _fact(
        self, variable: Variable, certainty: Certainty, host_only: bool, on_device: bool
    ) -> Formula:
        """The value that a variable has in every build of interest, if it has one."""
        space, name = self.space, variable.name
        if variable.kind == "arrival":
            is_there = self._has_macros(name, host_only, on_device)
            return (
                TRUE
                if is_there is None
                else space.equal(variable, BEFORE_ALL_INCLUDES if is_there else 1)
            )
        if variable.kind == "port":
            return space.equal(variable, 0)
        if variable.kind not in ("defined", "value"):
            return TRUE
        stated = self.model.settings.defines
        if name in stated:
            value = stated[name]
            if variable.kind == "defined":
                return space.equal(variable, value is not None)
            return space.equal(variable, int(value)) if value and value.isdecimal() else TRUE
        if self._is_for_port(name):
            return space.equal(variable, 0)
        is_device_code = name in self._api.device_macros and (
            on_device or certainty is Certainty.ALWAYS
        )
        if is_device_code or is_flag(name, self._flags):
            return space.equal(variable, 1)
        # Such a flag is the source's to set, not the command line's.
        return space.equal(variable, 0) if self.model.is_flag(name) else TRUE

    def _is_for_port(self, name: str) -> bool:
        """Whether a macro is set only for another platform: USE_AMD_ROCM is, NO_HIP is not."""
        words = name.upper().split("_")
        is_named = not self._api.other_platforms.isdisjoint(words)
        is_mixed = not _NOT_ONLY.union(self._api.own_platforms).isdisjoint(words)
        return matches(name, self._port_flags) or (is_named and not is_mixed)

    def _has_macros(self, family: str, host_only: bool, on_device: bool) -> bool | None:
        """Whether a family's macros are defined; None for a compiler that may not be in use."""
        header = self._compilers.get(family)
        if not header or "1" in header.family.shown_by:
            return True
        if header.library.pack.name == self._api.architecture_pack:
            return on_device
        return not host_only if header.library.pack.name in self._titles else None

    def _is_in_doubt(self, variable: Variable, certainty: Certainty) -> bool:
        if variable.kind == "version" or certainty is Certainty.MAYBE:
            return False
        if variable.kind == "maybe":
            return self.model.is_flag(variable.name)
        if certainty is Certainty.ALWAYS:
            return True
        if variable.kind == "unknown":
            return any(self._may_test_version(text, certainty) for text in operands(variable.stamp))
        is_macro = variable.kind in ("defined", "value")
        return is_macro and self._may_be_version(variable.name, certainty)

    def _may_test_version(self, operand: str, certainty: Certainty) -> bool:
        """A call of a helper out of sight, or `__has_include` of a header that may be missing."""
        if re.match(r"[A-Za-z]\w* \(", operand):
            from cudnncompat.build.model import build_of

            names = filter(str.isidentifier, operand.split())
            return not all(map(build_of(self.model.project).is_set_by_options, names))
        header = re.search(r'[<"] ?([\w./ ]+?) ?[>"]', operand)
        name = header[1].replace(" ", "") if header else ""
        if name in self._api.table.kinds or name.startswith(self._api.pack.name + "_"):
            return name not in self._api.headers or name in self._target.risky
        return any(self._may_be_version(word, certainty) for word in re.findall(r"\w+", operand))

    def _may_be_version(self, name: str, certainty: Certainty) -> bool:
        """A helper out of sight, a macro of the API, or a build flag such as HAVE_NAME_V8."""
        model = self.model
        if header := model.header_of.get(name):
            pack = header.library.pack
            return not self._titles.isdisjoint((pack.name, pack.follows and pack.follows.library))
        if name in model.versioned or name in self._api.table.kinds or model.is_flag(name):
            return True
        if name.startswith(self._api.device_macros) and name not in self._api.device_macros:
            return True
        words = name.lower()
        if words.startswith(self._unchecked) or matches(name, self._api.version_flags):
            return True
        if words.endswith(("new_api", "old_api")):
            return True
        if certainty is Certainty.UNGUARDED and _FEATURE_FLAG.search(name):
            # HAVE_CUBLAS and CUBLAS_AVAILABLE say that a library is there, not how new it is.
            subject = _FEATURE_FLAG.sub("_", name).strip("_").lower().rpartition("_")[2]
            is_library = subject in model.settings.packs.names
            return not (is_library or words.endswith(tuple(self._titles)))
        tails = (words.partition(title)[2] for title in self._titles)
        is_numbered = any(re.search(r"^\d|_v?\d|_ver|_major", tail) for tail in tails)
        return is_numbered or name in model.build.version_flags(model)

    def is_ported(self, path: str, offset: int, by_hand: bool) -> bool:
        """Whether a build for another platform may compile a byte; `by_hand` if one is known."""
        file_model, space = self.model.file_model(path), self.space
        header = next(h for h in self.model.headers if h.library.pack.name in self._titles)
        if not file_model or not (by_hand or file_model.foreign(header)):
            return False
        builds = file_model.reach(file_model.tree.arm_at(offset))
        flags = [v for v in space.variables(builds) if self._is_for_port(v.name)]
        return bool(space.all((builds, *(space.at_least(flag) for flag in flags))))

    def entry(self, path: str, certainty: Certainty) -> Formula:
        """The builds that read a file. One that nothing includes is read by all."""
        if (path, certainty) not in self._entries:
            self._entries[path, certainty] = self._search_upwards(path, certainty)
        return self._entries[path, certainty]

    def _search_upwards(self, start: str, certainty: Certainty) -> Formula:
        space, everything = self.space, self.model.supported
        includers = self.model.project.graph.includers
        if all(includers.get(path) for path in self.model.project.graph.ancestors(start)):
            return everything
        found = FALSE
        tried: dict[str, Formula] = {}
        pending = [(start, start, everything)]
        while pending and found != everything:
            path, below, builds = pending.pop()
            builds = space.without(builds, space.or_(found, tried.get(path, FALSE)))
            if builds and path != below:
                builds = space.and_(builds, self._including(path, below, certainty))
            if not builds:
                continue
            tried[path] = space.or_(tried.get(path, FALSE), builds)
            if (path, certainty) in self._entries:
                found = space.or_(found, space.and_(builds, self._entries[path, certainty]))
            elif not includers.get(path):
                found = space.or_(found, space.and_(builds, self._compiled(path)))
            else:
                above = sorted(includers[path], key=lambda includer: not includers[includer])
                pending += [(includer, path, builds) for includer in above]
        return found

    def _compiled(self, path: str) -> Formula:
        """The builds that give a file to the compiler. One for another platform alone has none."""
        port = self._api.pack.port
        folders = display(path, self.model.project.root).split("/")[:-1]
        if port and (
            extension(path) in port.extensions or not set(folders).isdisjoint(port.folders)
        ):
            return FALSE
        model = self.model
        libraries = (library for library in model.libraries if library.support.stated)
        return self.space.all(
            model.build.compiled_versions(model.project, library, path) for library in libraries
        )

    def _including(self, includer: str, path: str, certainty: Certainty) -> Formula:
        file_model = self.model.file_model(includer)
        if not file_model or path in self.model.project.graph.forced.get(includer, ()):
            return TRUE
        includes = (
            file_model.tree.includes[n] for n in file_model.timeline.includes_of.get(path, ())
        )
        return self.space.any(
            self.in_file(includer, include.arm, certainty) for include in includes
        )
