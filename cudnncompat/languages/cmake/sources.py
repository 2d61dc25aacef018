"""What the CMake build means for a source: the versions that compile it, and its macros."""

import re
from contextlib import suppress

from cudnncompat.build.cmake.doubts import may_be_withdrawn
from cudnncompat.build.conditions import or_
from cudnncompat.build.model import build_of
from cudnncompat.errors import LimitError
from cudnncompat.languages.cmake.lowering import Lowering
from cudnncompat.memo import memoized
from cudnncompat.project.paths import is_cmake, is_unit
from cudnncompat.project.project import Project
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.reach.readers import other_builder
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import TRUE, Formula


@memoized
def _is_tested(project: Project, names: re.Pattern[bytes]) -> bool:
    return any(names.search(project.data(path)) for path in filter(is_cmake, project.build_files))


@memoized
def _by_name(library: Library) -> Lowering:
    return Lowering(library.space, [library], by_name=True)


def compiled_versions(project: Project, library: Library, path: str) -> Formula:
    """The versions for which CMake may compile a source; all of them where that is not seen."""
    if _is_tested(project, _by_name(library).names):
        condition, lowering = build_of(project).cmake.compiled(path), _by_name(library)
        if condition and lowering.libraries_in(condition):
            with suppress(LimitError):
                return library.versions_in(lowering.formula(condition))
    return TRUE


@memoized
def _proven(model: ProjectModel) -> Lowering:
    return Lowering(model.space, model.libraries)


@memoized
def version_flags(model: ProjectModel) -> set[str]:
    """The macros that the build defines for some source only under a test of a version."""
    if not _is_tested(model.project, _proven(model).names):
        return set()
    build = build_of(model.project).cmake
    every = (one for path in build.sources for one in build.compilations(path))
    distinct = {(one.target, one.language): one for one in every}.values()
    flags = (flag for one in distinct for flag in one.flags if flag.text[:2] in ("-D", "/D"))
    given = {(flag.text[2:].partition("=")[0], flag.condition) for flag in flags}
    given |= {(name, i.condition) for name, items in build.template_macros.items() for i in items}
    tests = {where for where in {where for _, where in given} if _proven(model).libraries_in(where)}
    return {macro for macro, where in given if where in tests}


def definition(model: ProjectModel, path: str, macro: str) -> str | None:
    """A macro's value, if every supported build that reads a file passes that one."""
    value = cmake_definition(model, path, macro)
    return None if value is None or other_builder(model.project, path) else value


def cmake_definition(model: ProjectModel, path: str, macro: str) -> str | None:
    """As `definition`, but of CMake's builds only."""
    project = model.project
    if may_be_withdrawn(project, macro):
        return None
    values = set()
    for unit in sorted(filter(is_unit, project.graph.ancestors(path))):
        values.add(_passed(model, unit, macro))
        if None in values or len(values) > 1:
            return None
    return values.pop() if values else None


@memoized
def _passed(model: ProjectModel, unit: str, macro: str) -> str | None:
    build, space, lowering = build_of(model.project).cmake, model.space, _proven(model)
    values = set()
    for compilation in build.compilations(unit) if build.records.is_complete else ():
        items = build.definitions(compilation, macro)
        if any(flag.text[1:] == f"U{macro}" for flag in build.flags(compilation)):
            return None
        try:
            builds = space.and_(model.supported, lowering.formula(compilation.condition))
            if space.without(builds, lowering.formula(or_(*(item.condition for item in items)))):
                return None
            values |= {i.text for i in items if space.and_(builds, lowering.formula(i.condition))}
        except LimitError:
            return None
    return values.pop() if len(values) == 1 and "$" not in "".join(values) else None
