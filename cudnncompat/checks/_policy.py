"""The model of the supported versions, and the files that test one of them."""

from collections.abc import Sequence

from cudnncompat.checks.rule import Context, File
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel


def policy_model(context: Context) -> ProjectModel:
    """For `context.shared`: the model of the libraries that have a policy."""
    return ProjectModel(context.project, context.settings, context.settings.policy.values())


def model_of(file: File) -> FileModel:
    """The model of the file being checked. Get it through `file.shared`."""
    return FileModel(file.context.shared(policy_model), file.path, file.tree)


def files(context: Context, paths: Sequence[str]) -> list[str]:
    """The files that have a version test."""
    if not context.settings.policy:
        return []
    return context.project.testing(context.shared(policy_model).versioned, paths)
