"""A library that a build file links, and that a supported release no longer ships."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from cudnncompat.build.defaults import libraries
from cudnncompat.checks._build_requests import BuildFile, Request, build_files, takers
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.edit import Patch, Splice
from cudnncompat.languages.language import CMAKE, MAKE, PYTHON
from cudnncompat.packs.version_set import spell
from cudnncompat.project import mentions
from cudnncompat.project.paths import is_cmake, is_cpp
from cudnncompat.project.project import Project

if TYPE_CHECKING:
    from cudnncompat.build.requests import Asked

# A row of `links` in `rules/build/libraries.toml`.
_Row = dict[str, Any]


def _rows(context: Context, path: str) -> list[_Row]:
    known = (row for row in libraries()["links"] if row["pack"] in context.settings.policy)
    return [row for row in known if row["name"].encode() in context.project.data(path)]


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    return build_files(context, [path for path in paths if _rows(context, path)])


def _run(file: File) -> Iterator[Problem]:
    from cudnncompat.build.requests import links
    from cudnncompat.build.signs import commands_with

    build, project = file.shared(BuildFile), file.context.project
    for row in _rows(file.context, file.path):
        # A project may define the imported target itself, also in a module that we do not follow.
        naming = commands_with(project, project.build_files, *row["targets"])
        own = {words[1] for words in naming if words[0] == "add_library"}
        library = next(one for one in build.lowering.libraries if one.pack.name == row["pack"])
        linked = links(build.records, sorted({*row["written"], *row["targets"]} - own))
        for asked, can_fix in ((linked, True), (_searches(build, row), False)):
            for request in build.requests(library, asked, by_default=False):
                failing = library.space.without(request.versions, takers(library, row["versions"]))
                if releases := library.releases_in(failing):
                    yield Problem(
                        request.start,
                        request.end,
                        f"{library.title} {library.describe(failing)} has no {row['name']} library "
                        f"(supported: {library.support.versions}); {row['advice']}",
                        _patch(build, row, request) if can_fix else None,
                        symbol=row["name"],
                        breaks=frozenset(f"{library.title} {spell(one, 2)}" for one in releases),
                    )


def _searches(build: BuildFile, row: _Row) -> Iterator["Asked"]:
    """Yield each `find_library` that has no other name to find, and whose result is not tested."""
    from cudnncompat.build.requests import Asked
    from cudnncompat.build.signs import commands_with
    from cudnncompat.build.values import under

    project = build.file.context.project
    for call in build.system.calls("find_library"):
        words = [item.text for item in call.arguments]
        if row["name"] in words[1:] and not set(row["successors"]).intersection(words):
            uses = list(commands_with(project, project.build_files, words[0]))
            is_used = any(f"${{{words[0]}}}" in use and use[0] != "message" for use in uses)
            if is_used and not _is_tested(project, words[0]):
                yield from (Asked(row["name"], item) for item in under(call.reach, call.arguments))


def _is_tested(project: Project, variable: str) -> bool:
    from cudnncompat.build.cmake.syntax import commands_in
    from cudnncompat.errors import SourceError

    texts = (project.data(path) for path in project.build_files if is_cmake(path))
    try:
        found = (c for text in texts if variable.encode() in text for c in commands_in(text))
        return any(c.name.endswith("if") and variable in " ".join(c.words) for c in found)
    except SourceError:
        return True


def _patch(build: BuildFile, row: _Row, request: Request) -> Patch | None:
    from cudnncompat.build.conditions import version_parts

    file = build.file
    if _is_needed(file.context.project, row):
        return None
    if request.option in row["targets"]:
        calls = build.system.calls("cmake_minimum_required")
        floors = (version_parts(item.text) for call in calls[:1] for item in call.arguments[1:2])
        floor, choices = next(floors, ()), row["targets"][request.option]
        new = next(text for since, text in choices.items() if version_parts(since) <= floor)
    elif is_cmake(file.path) and not request.option.startswith("-"):
        new = "${CMAKE_DL_LIBS}"
    else:
        new = row["written"][request.option]
    # Two words cannot stand for one inside quotes or a generator expression.
    around = (
        file.source.data[request.start - 1 : request.start] + file.source.data[request.end :][:1]
    )
    if " " in new and around.strip(b" \t\r\n()"):
        return None
    return Patch(f"link {new} instead", (Splice(request.start, request.end, new.encode()),), False)


def _is_needed(project: Project, row: _Row) -> bool:
    """Whether a source includes the library's old headers, or reaches it without the new ones."""
    from cudnncompat.build.vendored import including

    if including(project, row["headers"]) or project.listing.submodules:
        return True
    callers = {
        path for name in row["calls"] for path in mentions.files_with(project, name.encode())
    }
    served = project.graph.brought_in(
        project.graph.reaching(including(project, row["new-headers"]))
    )
    return any(
        path not in served if is_cpp(path) else not mentions.is_prose(project, path)
        for path in callers
    )


RULE = Rule(
    name="api-library",
    summary="A library that the build links, and that a supported toolkit no longer has",
    explanation="""
    CUDA 12.9 dropped the library nvToolsExt. A build that links it, as `CUDA::nvToolsExt` or with
    `-lnvToolsExt`, then fails to configure or to link. So does one that uses the result of a
    `find_library` for it without a test.

    Fix: links what the headers in `nvtx3/` need instead, once every source uses those headers.
    There is none in a project with submodules, whose sources may still need the library.
    """,
    example=Example(
        "--cuda 12",
        before="a.out: a.cu\n\tnvcc a.cu -lnvToolsExt\n",
        after="a.out: a.cu\n\tnvcc a.cu -ldl\n",
        file="Makefile",
    ),
    fix="unsafe",
    severity="error",
    languages=(CMAKE, MAKE, PYTHON),
    files=_files,
    run=_run,
)
