"""Where the build model has stopped following a project's files, for `--verbose`."""

from cudnncompat.memo import memoized
from cudnncompat.project.project import Project


@memoized
def given_up(project: Project) -> dict[tuple[str, int], str]:
    """Return the reasons by path and line. Each reading of the build adds its own."""
    return {}
