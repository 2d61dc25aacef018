"""Conditions that look mistaken. Fixes leave them alone, so as not to bury the bug.

The `version` rules report a subset of these: a mistake in a helper, for one, is reported once at
its definition, but every use of it stays.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.mistakes.conditions import Condition, conditions
from cudnncompat.analysis.mistakes.minors import minors_alone
from cudnncompat.analysis.mistakes.missing_header import missing_headers
from cudnncompat.analysis.mistakes.misspelt import advice_for, misspellings
from cudnncompat.analysis.mistakes.precedence import split_helpers
from cudnncompat.analysis.mistakes.scales import off_scale
from cudnncompat.memo import memoized
from cudnncompat.packs.policy import Support
from cudnncompat.packs.version_set import spell
from cudnncompat.preprocessor.tokens import is_name
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel


class Mistake(NamedTuple):
    """Why a condition looks wrong, and the rule that reports such things."""

    rule: str
    reason: str


@memoized
def with_all_packs(model: ProjectModel) -> ProjectModel:
    """A model that knows every library, whether or not its versions are stated."""
    settings = model.settings
    supports = (settings.libraries.get(pack.name) or Support(pack) for pack in settings.packs.all())
    return ProjectModel(model.project, settings, supports)


def mistakes(file_model: FileModel, arm: Arm) -> Iterator[Mistake]:
    """The mistakes in a directive's condition. The cheap ones come first."""
    yield from _mistakes_in(Condition.of(file_model, arm))
    model, names = file_model.model, set(arm.directive.names)
    helpers = {related for name in names for related in model.related(name)}
    sites = (site for helper in helpers for site in model.project.macros.sites(helper))
    names.update(filter(is_name, (w for s in sites if s.definition for w in s.definition.body)))
    others = sorted(names - model.versioned)
    for name in others:
        if advice := advice_for(model, name):
            yield Mistake("version-macro-unknown", f"nothing defines {name}: {advice}")
    # The mistake may be about a library without a policy, and a fix would bury it all the same.
    if any(name in pack.macros for name in others for pack in model.settings.packs.all()):
        file_model = file_model_in(with_all_packs(model), file_model.path)
        yield from _mistakes_in(Condition.of(file_model, arm))


def mistakes_in_code(model: ProjectModel, path: str, start: int, end: int) -> Iterator[Mistake]:
    """The mistakes in the C++ expressions and macro bodies that overlap some bytes of a file."""
    file_model = file_model_in(with_all_packs(model), path)
    for condition in conditions(file_model):
        first, last = condition.span
        if condition.kind != "directive" and first < end and start < last:
            yield from _mistakes_in(condition)


def _mistakes_in(condition: Condition) -> Iterator[Mistake]:
    model = condition.file_model.model
    if condition.kind == "directive":
        for header in missing_headers(condition):
            reason = f"nothing above it includes {header.family.headers[0]}"
            yield Mistake("version-header-missing", reason)
        for typo in misspellings(model, condition.words):
            yield Mistake("version-macro-unknown", f"{typo.name} is always 0: {typo.advice}")
    for wrong in off_scale(condition, dropped_too=True):
        reason = f"{wrong.number} looks like {spell(wrong.meant[0])} on another scale"
        yield Mistake("version-scale", reason)
    for minor in minors_alone(condition):
        yield Mistake("version-minor-alone", f"{minor.name} is tested without pinning the major")
    for _ in split_helpers(condition):
        reason = "a helper without parentheses changes its meaning"
        yield Mistake("version-helper-precedence", reason)


@memoized
def file_model_in(model: ProjectModel, path: str) -> FileModel:
    return FileModel(model, path, model.project.tree(path))
