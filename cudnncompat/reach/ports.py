"""Finds the signs that a project is also built for another platform, such as HIP."""

import re
from collections.abc import Iterable, Iterator

from cudnncompat.build.signs import build_scripts, port_sign
from cudnncompat.packs.pack import Port, is_flag, matches
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.config import Settings
from cudnncompat.project.outline import NAME
from cudnncompat.project.paths import extension
from cudnncompat.project.project import Project
from cudnncompat.text import find_word


def first_sign(project: Project, settings: Settings, port: Port) -> tuple[str, int] | None:
    """The path and line of one sign, in a source or a build file that is not excluded."""

    def is_excluded(path: str) -> bool:
        return settings.excludes(path, project.root)

    for path, word in _signs_in_sources(project, port):
        if not is_excluded(path):
            data = project.data(path)
            return path, data.count(b"\n", 0, _directive_with(data, word)) + 1
    return port_sign(project, settings.packs.get(port.owner).build_signs.port, is_excluded)


def is_passed_over(port: Port, arm: Arm) -> bool:
    """Whether a branch is `#if X_CUDA`, and a later one `#elif X_HIP`.

    A HIP build that took the first could never reach its own.
    """
    prefix, native, rest = _sole_name(arm).rpartition("_" + port.owner.upper())
    twins = map(_sole_name, arm.chain.arms[arm.index + 1 :] if native and not rest else ())
    return any(twin.rpartition("_")[0] == prefix and names_port(port, twin) for twin in twins)


def names_port(port: Port, name: str) -> bool:
    return is_flag(name, (*port.flags, "*" + port.title))


def _sole_name(arm: Arm) -> str:
    """The macro, if a condition only asks whether it is set."""
    rest = [word for word in arm.directive.condition if word not in ("defined", "(", ")")]
    return rest[0] if len(rest) == 1 else ""


def may_be_passed(project: Project, settings: Settings, names: Iterable[str]) -> bool:
    """Whether the project or its build may define some macros that belong to one compiler."""
    return any(
        name in project.macros
        or name in settings.defines
        or any(name in word for command in project.commands for word in command.arguments)
        or any(name.encode() in project.data(path) for path in build_scripts(project))
        for name in names
    )


def _signs_in_sources(project: Project, port: Port) -> Iterator[tuple[str, str]]:
    """Each file that shows the platform, with the word that does if it is not the file's name."""
    yield from ((path, "") for path in project.files if extension(path) in port.extensions)
    names = (*port.flags, *port.compiler_flags, *port.signs)
    needles = [max(re.split(r"[*?]|\[.*\]", name), key=len) for name in names]
    includes = [mark + folder + "/" for folder in port.folders for mark in '<"']
    whole = "".join([project.outlines.get(path, "") for path in project.files])
    needles, includes = ([text for text in texts if text in whole] for texts in (needles, includes))
    for path in project.files if needles or includes else ():
        text = project.outlines.get(path, "")
        found = [include[1:-1] for include in includes if include in text]
        if not found and any(needle in text for needle in needles):
            found = [word for word in NAME.findall(text) if matches(word, names)]
        if found:
            yield path, found[0]


def _directive_with(data: bytes, word: str) -> int:
    """The offset of a word in a directive, or else of its first use."""
    uses = list(find_word(data, word))
    in_directives = (
        at for at in uses if data[data.rfind(b"\n", 0, at) + 1 : at].lstrip()[:1] == b"#"
    )
    return next(in_directives, uses[0] if uses else 0)
