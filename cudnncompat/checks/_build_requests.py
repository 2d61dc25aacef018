"""`BuildFile`: what one CMake file, makefile or Python build script asks for, by version."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.build.defaults import is_script
from cudnncompat.checks import _cmake_files
from cudnncompat.checks.rule import Context, File
from cudnncompat.errors import SourceError
from cudnncompat.packs.policy import parse_versions
from cudnncompat.packs.version_set import Version
from cudnncompat.project.paths import is_python

if TYPE_CHECKING:
    from cudnncompat.build.conditions import Condition
    from cudnncompat.build.requests import Asked
    from cudnncompat.languages.setup_script import SetupScript
    from cudnncompat.solver.library import Library
    from cudnncompat.solver.space import Formula


def build_files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    """Yield the paths, less the Python files that are no build scripts."""
    project = context.project
    for path in paths:
        if not is_python(path) or is_script(path[len(project.root) :], project.data(path)):
            yield path


class Request(NamedTuple):
    """An option such as `sm_90a` or `c++17`, its bytes, and the supported versions that get it.

    `conditions` say where the build model has it reach a compiler.
    """

    option: str
    start: int
    end: int
    versions: "Formula"
    conditions: "tuple[Condition, ...]" = ()


def takers(library: "Library", versions: str) -> "Formula":
    """Return some versions, as a pack spells them, as a formula."""
    ranges = parse_versions(versions, library.pack).ranges
    return library.space.any(library.between(*span) for span in ranges)


def takes(library: "Library", key: str, release: Version) -> bool | None:
    """Whether a release takes an option of its pack's `[accepted]`; None if that does not say."""
    versions = library.pack.accepted.get(key)
    return parse_versions(versions, library.pack).has(release) if versions else None


class BuildFile:
    """Get one with `file.shared(BuildFile)`."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.lowering = _cmake_files.lowering_by_name(file.context)
        self.system = file.build.system_of(file.path)
        self.records = self.system.records

    @cached_property
    def script(self) -> "SetupScript | None":
        """The syntax of a Python file."""
        from cudnncompat.checks._python_files import releases_at
        from cudnncompat.languages.python.module import Module
        from cudnncompat.languages.setup_script import SetupScript

        try:
            module = Module(self.file.source) if is_python(self.file.path) else None
        except SourceError:
            return None
        return SetupScript(module, partial(releases_at, self.file)) if module else None

    def requests(
        self, library: "Library", asked: "Iterable[Asked]", by_default: bool = True
    ) -> list[Request]:
        """Return those that this file spells, in its order. `by_default` leaves options alone."""
        from cudnncompat.languages.cmake.options import versions_with

        space, found = library.space, dict[tuple[int, int, str], Request]()
        for one in dict.fromkeys(asked):
            if span := one.span(self.file.path, self.file.source.data):
                if self.script:
                    given = self.script.versions(library, span[0], one.option.startswith("sm_"))
                else:
                    where = one.item.condition
                    given = versions_with(self.lowering, library, self.records, where, by_default)
                old = found.get(key := (*span, one.option), Request(one.option, *span, 0))
                found[key] = old._replace(
                    versions=space.or_(old.versions, space.and_(given, library.supported)),
                    conditions=(*old.conditions, one.item.condition),
                )
        return [found[key] for key in sorted(found)]

    def is_pinned(self, request: Request) -> bool:
        """Whether the build may count on a word staying where it is in its list."""
        places = (place for place in self.records.pinned if place.path == self.file.path)
        is_read_in_full = self.records.is_complete and not any(
            place[:2] == (self.file.path, 0) for place in self.records.given_up
        )
        return not is_read_in_full or any(p.start <= request.start < p.end for p in places)
