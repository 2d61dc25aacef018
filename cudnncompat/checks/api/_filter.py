"""Picks the files that may use an API that a supported release refuses, without a parse."""

from collections.abc import Sequence
from functools import partial

from cudnncompat.analysis.api.checker import Checker
from cudnncompat.analysis.api.lost_includes import Suppliers
from cudnncompat.analysis.api.reached import BuildFacts
from cudnncompat.analysis.api.targets import Target
from cudnncompat.analysis.api.unchecked import UNCHECKED, notes
from cudnncompat.checks.rule import Context
from cudnncompat.packs.version_set import after
from cudnncompat.project.project import Project
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.library import Library
from cudnncompat.solver.space import Formula


def checker(context: Context) -> Checker:
    build = BuildFacts(partial(_compiled_versions, context), _version_flags)
    return Checker(context.project, context.settings, build, "api-deprecated" in context.rules)


def _compiled_versions(context: Context, project: Project, library: Library, path: str) -> Formula:
    from cudnncompat.checks._python_files import releases_building
    from cudnncompat.languages.cmake.sources import compiled_versions

    space, by_cmake = library.space, compiled_versions(project, library, path)
    if (releases := releases_building(context, path, library.pack.name)) is None:
        return by_cmake
    return space.and_(by_cmake, space.any(library.between(r, after(r[:2])) for r in releases))


def _version_flags(model: ProjectModel) -> set[str]:
    from cudnncompat.languages.cmake.sources import version_flags

    return version_flags(model)


def files(context: Context, paths: Sequence[str]) -> list[str]:
    return list(filter(context.shared(checker).targets_in, paths))


def defining(context: Context, paths: Sequence[str]) -> list[str]:
    return list(filter(context.shared(checker).defined_in, paths))


def note_unchecked(context: Context, paths: Sequence[str]) -> None:
    """`fix` may ask about a few files first, so a later note replaces an earlier one."""
    others = [note for note in context.notes if not note.startswith(UNCHECKED)]
    context.notes = others + notes(context.shared(checker), paths)


def suppliers(context: Context) -> dict[Target, Suppliers]:
    targets = context.shared(checker).with_includes
    return {target: Suppliers(context.project, target.api) for target in targets}


def naming_supplied(context: Context, paths: Sequence[str]) -> list[str]:
    everyone = context.shared(suppliers).values()
    return [path for path in paths if any(each.names_in(path) for each in everyone)]
