"""What a project's own Windows scripts and CI jobs tell its build, such as `-DWITH_MPI=OFF`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.build.conditions import compare
from cudnncompat.build.defaults import is_like
from cudnncompat.build.signs import code_of
from cudnncompat.memo import memoized
from cudnncompat.project.paths import extension
from cudnncompat.project.project import Project

_SETTING = re.compile(r"""(?<![\w=-])["']?-D ?(\w+)(?::\w+)?= ?["']?([^\s"'^`\\,]*)""")


class Script(NamedTuple):
    """A script or a CI job that runs on Windows. One that `is_shared` runs elsewhere too."""

    code: str
    is_shared: bool


@memoized
def windows_scripts(project: Project) -> list[Script]:
    return [script for path in project.listing.others for script in _scripts_in(project, path)]


def _scripts_in(project: Project, path: str) -> Iterator[Script]:
    name, kind = path[len(project.root) :], extension(path)
    if kind in (".bat", ".cmd", ".ps1") or (kind == ".sh" and is_like(name, "windows", "paths")):
        yield Script(code_of(project, path), False)
    elif kind in (".yml", ".yaml") and is_like(name, "windows", "ci"):
        for job in _jobs(code_of(project, path)):
            if is_like(job, "windows", "runners"):
                yield Script(job, is_like(job, "windows", "other-runners"))


def _jobs(text: str) -> list[str]:
    """Split a CI file at the items of its `jobs`. One without that key is a single job."""
    _, key, jobs = ("\n" + text).partition("\njobs:")
    indent = re.match(r"\s*\n( *)\S", jobs)
    return re.split(rf"\n{indent[1]}(?=\S)", jobs) if key and indent else [text]


@memoized
def windows_settings(project: Project) -> dict[str, str]:
    """Return the build's options on which all Windows scripts that set them agree.

    A shared job may give an option to other systems only, so it can turn one off but not on.
    """
    values: dict[str, set[str]] = {}
    sure = set()
    for code, is_shared in windows_scripts(project):
        for name, value in _SETTING.findall(code):
            is_off = compare("TRUE", value) is False and value != ""
            values.setdefault(name, set()).add("OFF" if is_off else value)
            sure |= {name} if is_off or not is_shared else set()
    agreed = {name: min(values[name]) for name in sure if len(values[name]) == 1}
    return {name: value for name, value in agreed.items() if re.fullmatch(r"[\w.+]+", value)}
