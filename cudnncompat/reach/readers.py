"""Who may read a C++ file, beyond what the include graph and the build model show.

Each function proves one claim by explaining every mention of the file. It returns None if that
succeeds, and otherwise the obstacle, as a phrase for `--verbose`.
"""

from cudnncompat.build.model import build_of
from cudnncompat.build.published import why_built_alone, why_published
from cudnncompat.build.signs import build_scripts, signs
from cudnncompat.memo import memoized
from cudnncompat.project import mentions
from cudnncompat.project.mentions import Mention
from cudnncompat.project.paths import display, file_name, is_cmake, is_unit
from cudnncompat.project.project import Project


@memoized
def other_includer(project: Project, path: str, is_required: bool) -> str | None:
    """Checks that only the include graph's edges lead to a header.

    `is_required` is the user's word that the users of a published header have the library too.
    """
    for mention in (*mentions.of_file(project, path), *mentions.computed_includes(project)):
        # A pattern lists or copies headers. It takes a name to include one.
        if mention.how != "pattern" and not _is_target_source(project, path, mention):
            return mention.describe(project.root)
    published = None if is_required else why_published(project, path)
    return published and f"{display(path, project.root)} has users elsewhere: {published}"


@memoized
def other_compiler(project: Project, path: str, run_time_signs: tuple[str, ...]) -> str | None:
    """Checks that only the project's build compiles a source, and no program at run time."""
    for mention in mentions.of_file(project, path):
        if is_cmake(mention.path):
            is_explained = not _is_given_away(project, path)
        elif mention.how == "link" or any(signs(project, run_time_signs, [mention.path])):
            is_explained = False
        else:
            # Formatters and packaging scripts all name the extension.
            is_explained = mention.is_extension or mention.path in build_scripts(project)
        if not is_explained:
            return mention.describe(project.root)
    return None


@memoized
def other_builder(project: Project, path: str) -> str | None:
    """Checks that only CMake, started in the top folder, compiles whatever includes a file."""
    for reader in sorted(project.graph.ancestors(path)):
        if is_unit(reader):
            others = (m for m in mentions.of_file(project, reader) if not is_cmake(m.path))
            obstacle = next((m.describe(project.root) for m in others), None)
            obstacle = obstacle or why_built_alone(project, reader)
        else:
            obstacle = other_includer(project, reader, False)
        if obstacle:
            return obstacle
    return None


def _is_target_source(project: Project, path: str, mention: Mention) -> bool:
    """Whether a mention of a header only lists it among a CMake target's sources."""
    if not is_cmake(mention.path) or _is_given_away(project, path):
        return False
    build = build_of(project)
    # The folder of a forced header may be unknown, so any of its name counts.
    is_forced = file_name(path) in map(file_name, build.forced_includes)
    return bool(build.cmake.compilations(path, guesses=False)) and not is_forced


def _is_given_away(project: Project, path: str) -> bool:
    """Whether CMake passes a file to a command that the build model does not follow."""
    return any(not one.target for one in build_of(project).cmake.compilations(path, guesses=False))
