"""What `init` drafts under `[msvc]`, each value with the line that shows it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.build.defaults import is_like
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import display, extension, folders_between, inside, is_unit
from cudnncompat.project.project import Project
from cudnncompat.windows.build.sources import Built, WindowsSources
from cudnncompat.windows.compilers import table


class CitedValue(NamedTuple):
    value: str
    path: str
    offset: int
    reason: str


def msvc_floor(project: Project, settings: Settings) -> CitedValue | None:
    """The oldest Visual Studio that a CI job, a preset or a project file builds with."""
    return min(_visual_studios(project, settings), default=None)


def _visual_studios(project: Project, settings: Settings) -> Iterator[CitedValue]:
    names = settings.packs.get("msvc").version_names
    years = {span: word for word, span in names.items() if re.fullmatch(r"20\d\d", word)}
    for path in project.listing.others:
        name = path[len(project.root) :]
        is_job = extension(path) in (".yml", ".yaml") and is_like(name, "windows", "ci")
        if not (is_job or extension(path) == ".vcxproj" or name.endswith("/CMakePresets.json")):
            continue
        if re.search(r"(?i)third.?party|extern|vendor|/deps/", name):
            continue
        for found in re.finditer(table("build")["visual-studio"].encode(), project.data(path)):
            word = next(filter(None, found.groups())).decode().lower()
            if word in names:
                first = names[word][0]
                year = next(year for span, year in years.items() if span[0] <= first <= span[1])
                yield CitedValue(year, path, found.start(), f"builds with Visual Studio {year}")


def never_built(project: Project, settings: Settings) -> list[CitedValue]:
    """Patterns for the sources that Windows is seen not to build: whole folders where possible."""
    sources = WindowsSources(project, settings)
    units = [
        path
        for path in project.cpp_files
        if is_unit(path) and path.startswith(inside(project.root))
    ]
    includers = project.graph.includers
    # A source that another file includes may be compiled as part of that one.
    left_out = [
        path
        for path in units
        if sources.status(path) is Built.NO and (sources.other_system(path) or not includers[path])
    ]
    others = Counter(
        folder
        for path in set(units).difference(left_out)
        for folder in folders_between(path, project.root)
    )
    found: dict[str, CitedValue] = {}
    for path in left_out:
        # A folder's headers may be used from elsewhere, unless its name says whose they are.
        whole = [
            f
            for f in folders_between(path, project.root)
            if not others[f] and sources.other_system(f)
        ]
        pattern = "/" + re.sub(
            r"[][*?\\]", r"\\\g<0>", display(whole[-1] if whole else path, project.root)
        )
        system = sources.other_system(path)
        reason = f"its path says {system}" if system else "the build files leave it out on Windows"
        found.setdefault(pattern, CitedValue(pattern + "/" * bool(whole), path, 0, reason))
    return list(found.values())
