"""`windows-preprocessor`: headers that need MSVC's new preprocessor, in a build without it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cudnncompat.build.defaults import is_like, is_script
from cudnncompat.build.model import build_of
from cudnncompat.build.platform import Built, Platform
from cudnncompat.build.signs import code_of
from cudnncompat.build.system import BuildSystem
from cudnncompat.build.vendored import has_own_copy, including
from cudnncompat.build.windows_scripts import windows_settings
from cudnncompat.checks._build_requests import build_files
from cudnncompat.checks.rule import Context, Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._shared import analysis_of, is_dead
from cudnncompat.edit import Patch, Splice, apply
from cudnncompat.languages.language import CMAKE, CPP, PYTHON
from cudnncompat.memo import memoized
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import Version
from cudnncompat.project import mentions
from cudnncompat.project.paths import inside, is_cmake, is_cpp, is_python, parent
from cudnncompat.windows.compiled import Compiled, compilations_of
from cudnncompat.windows.compilers import table

NAME = "windows-preprocessor"
_ROW = table("flags")["preprocessor"]
_FLAG = _ROW["flag"]


class _Gap(NamedTuple):
    """An include, and a unit that compiles it without the flag."""

    path: str
    problem: Problem
    unit: Compiled


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    support, data = context.settings.policy.get(_ROW["pack"]), context.project.data
    if support and support.versions.within(*_since(context, _ROW["pack"], _ROW["versions"])).ranges:
        for path in build_files(context, paths):
            words = _ROW["folders"] if is_cpp(path) else ["project" * is_cmake(path)]
            yield from [path] * any(word.encode() in data(path).lower() for word in words)


def _since(context: Context, pack: str, versions: str) -> tuple[Version, Version]:
    return parse_versions(versions, context.settings.packs.get(pack)).ranges[0]


def _run(file: File) -> Iterator[Problem]:
    if not (gap := _first_gap(file.context)) or (is_cpp(file.path) and file.path != gap.path):
        return
    path, splices = _edit(file.context, gap.unit) or ("", ())
    if file.path == gap.path:
        where = (
            (Place(path, splices[-1].start, "`fix --unsafe` adds the flag here"),) if path else ()
        )
        yield gap.problem._replace(related=where)
    elif file.path == path and File(file.context, gap.path).reports(NAME, *gap.problem.range):
        yield Problem(*splices[-1][:2], "", Patch(f"pass {_FLAG}", splices, False))


@memoized
def _first_gap(context: Context) -> _Gap | None:
    """Return the project's first. One flag mends them all, so no other is reported."""
    project, settings = context.project, context.settings
    paths = sorted({path for folder in _ROW["folders"] for path in including(project, folder)})
    if not paths or any(has_own_copy(project, settings, name) for name in _ROW["copies"]):
        return None
    turned_off = (name for name, value in windows_settings(project).items() if value == "OFF")
    if any(is_like(name, "switches", "gpu-back-end") for name in turned_off):
        return None
    if _is_cured_out_of_sight(context):
        return None
    title = settings.packs.get(_ROW["pack"]).title
    for path in paths:
        tree = project.readable_tree(path) if context.is_on(NAME, path) else None
        for include in tree.includes if tree else ():
            if (name := include.subject[1:-1]).startswith(tuple(_ROW["folders"])):
                message = (
                    f"from {title} {_ROW['versions']} on, {name} stops with an #error unless MSVC "
                    f"gets {_FLAG}, and the build does not pass it"
                )
                units = compilations_of(analysis_of(context)).at(path, include.start)
                unit = next((unit for unit in units if _lacking(context, unit)), None)
                if unit and not is_dead(context, path, include.start):
                    return _Gap(path, Problem(*include.span, message, symbol=_FLAG), unit)
    return None


def _is_cured_out_of_sight(context: Context) -> bool:
    """Whether the project gets past the error in a way that the build model does not follow."""
    project = context.project
    flagged = mentions.files_with(project, _FLAG[1:].encode())
    paths = [path for path in flagged if not (is_cmake(path) or is_python(path) or is_cpp(path))]
    paths += (
        path for cure in _ROW["cures"] for path in mentions.files_with(project, cure.encode())
    )
    return not all(mentions.is_prose(project, path) for path in paths)


def _lacking(context: Context, unit: Compiled) -> list[BuildSystem]:
    """Return the build systems that compile a unit without the flag."""
    analysis, policy = analysis_of(context), context.settings.policy
    command = analysis.flags.commands.get(unit.root)
    if not unit.is_certain or (command and _has_flag(command.arguments)):
        return []
    for name, versions in _ROW["passed-by"].items() if unit.is_cuda else ():
        if name in policy and policy[name].versions.floor >= _since(context, name, versions)[0]:
            return []
    platforms = (one for one in analysis.sources.platforms if one.compiles(unit.root) is Built.YES)
    return [one.system for one in platforms if not _may_pass(context, one, unit.root)]


def _may_pass(context: Context, platform: Platform, unit: str) -> bool:
    """Whether a build gives a unit the flag, or names it where the model does not follow."""
    given, system = platform.flags(unit), platform.system
    if given is not None and (_has_flag(given) or _has_flag(system.all_flags(""))):
        return _has_flag(given)
    paths = mentions.files_with(context.project, _FLAG[1:].encode())
    is_own = is_cmake if system.name == "cmake" else is_python
    return any(is_own(path) and _FLAG[1:] in code_of(context.project, path) for path in paths)


def _has_flag(words: Iterable[str]) -> bool:
    return any(_FLAG[1:] in word for word in words)


@memoized
def _edit(context: Context, unit: Compiled) -> tuple[str, tuple[Splice, ...]] | None:
    """Return a build file and edits to it, after which the model gives the unit the flag."""
    from cudnncompat.languages import host_flags

    project, build = context.project, build_of(context.project)
    lacking = _lacking(context, unit)
    for way in (way for way in build.compilations(unit.root) if way.system in lacking):
        edits: dict[str, list[Splice]] = {}
        if way.system.name == "cmake" and way.target and "NVCC_FLAGS" not in way.target.properties:
            calls = way.system.calls("project")
            above = [c for c in calls if inside(way.directory.folder).startswith(inside(c.folder))]
            for path, start, _ in (call.origin for call in above[-1:]):
                edits[path] = host_flags.in_cmake(project.source(path), start, way.language, _FLAG)
        elif way.system.name == "python":
            near = (p for p in project.files if is_python(p) and parent(p) == way.directory.folder)
            for path in (p for p in near if is_script(p[len(project.root) :], project.data(p))):
                edits[path] = host_flags.in_python(project.source(path), way.language, _FLAG)
        for path, splices in edits.items():
            if splices and _is_mended(context, unit, path, splices):
                return path, tuple(splices)
    return None


def _is_mended(context: Context, unit: Compiled, path: str, splices: list[Splice]) -> bool:
    source = context.project.source(path)
    edited = context.project.edited({path: source.encode(apply(source.data, splices))})
    return _has_flag(Platform(build_of(edited).system_of(path), "windows").flags(unit.root) or ())


RULE = Rule(
    name=NAME,
    summary="CUB, Thrust or libcu++ in a Windows build without /Zc:preprocessor",
    explanation="""\
From CUDA 13.2 on, these headers stop with an #error under MSVC's traditional preprocessor, which is
its default. The rule needs CUDA's versions to be stated. It reports one include for the whole
project. It reports none if the project brings its own copy of the headers, finds them with CMake,
or turns CUDA off in its Windows scripts.

Fix: passes the flag under MSVC, after CMake's `project()` or in the extensions of a Python build
script, if `fix` is given that file. Your own macros may then expand differently.""",
    example=Example(
        "--cuda 13 --msvc 2022",
        "#include <thrust/sort.h>\n",
        beside={"CMakeLists.txt": "project(demo CUDA)\nadd_library(demo example.cu)\n"},
    ),
    fix="unsafe",
    needs="msvc",
    languages=(CPP, CMAKE, PYTHON),
    files=_files,
    run=_run,
)
