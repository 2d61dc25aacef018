"""Whether a project's build enforces its stated floors, and the guard to add if it does not."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cudnncompat.analysis.guards.stops import guard_arms
from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.packs.policy import Support
from cudnncompat.packs.version_set import spell
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.config import Settings
from cudnncompat.project.project import Project
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.library import Library
from cudnncompat.survey.floors import Floor, guarded_floors
from cudnncompat.survey.sources import FileLine
from cudnncompat.survey.tree import Tree


class MissingGuard(NamedTuple):
    """A floor that only some `fallbacks` enforce. They can go once `code` is in every build."""

    support: Support
    code: str
    fallbacks: list[FileLine]


def is_enforced(project: Project, settings: Settings, support: Support) -> bool:
    """Whether every build that has a library fails on the versions below its stated floor."""
    floors = (floor for floor in _floors(project, settings) if floor.pack is support.pack)
    return any(floor.is_certain and floor.version >= support.versions.floor for floor in floors)


def missing_guards(project: Project, settings: Settings) -> Iterator[MissingGuard]:
    """Yield one for each library that has fallbacks which stay for want of a floor guard."""
    tree, model = (
        _tree(project, settings),
        ProjectModel(project, settings, settings.policy.values()),
    )
    fallbacks: dict[Library, list[FileLine]] = {}

    def note(library: Library, arm: Arm) -> bool:
        fallbacks.setdefault(library, []).append(tree.line_at(path, arm.directive.body))
        return False

    for path in project.testing(model.versioned, tree.files):
        with suppress(SourceError):
            guard_arms(FileModel(model, path, project.tree(path)), note)
    for library, places in fallbacks.items():
        if not is_enforced(project, settings, library.support):
            yield MissingGuard(library.support, _guard(library), places)


def _guard(library: Library) -> str:
    family, floor = library.pack.families[0], library.support.versions.floor
    macros = [macro for macro in family.macros if not macro.parameters]
    whole = next((macro for macro in macros if macro.part is None), None)
    parts = sorted((macro for macro in macros if macro.part is not None), key=lambda m: m.part or 0)
    test = ""
    for macro in [whole] if whole else reversed(parts):
        name, value = macro.name, macro.value(floor)
        if test:
            test = f"{name} < {value} || ({name} == {value} && ({test}))"
        elif value:
            test = f"{name} < {value}"
    includes = [f"#include <{header}>" for header in family.headers[:1]]
    error = f'#error "{library.title} {spell(floor)} or newer is required"'
    return "\n".join([*includes, f"#if {test}", error, "#endif"])


@memoized
def _tree(project: Project, settings: Settings) -> Tree:
    tree = Tree(project, settings, project.files, settings.folder)
    tree.files = tree.own(tree.files)
    return tree


@memoized
def _floors(project: Project, settings: Settings) -> list[Floor]:
    return guarded_floors(_tree(project, settings))
