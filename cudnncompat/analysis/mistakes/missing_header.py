"""Version macros that are tested where nothing can have defined them."""

from cudnncompat.analysis.mistakes.conditions import Condition
from cudnncompat.analysis.presence.api_use import first_use, is_declared_by_project
from cudnncompat.memo import memoized
from cudnncompat.packs.pack import matches
from cudnncompat.project.paths import extension
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel


@memoized
def at_worst(model: ProjectModel, header: VersionHeader) -> VersionHeader:
    """A header as in the releases where those that only sometimes include it do not."""
    family = header.family
    every = model.project.graph.all_spellings if family.sometimes_included_by else ()
    unsure = sorted({name[1:] for name in every if matches(name[1:], family.sometimes_included_by)})
    family = family._replace(not_included_by=(*family.not_included_by, *unsure))
    return VersionHeader(model.project, header.library, family) if unsure else header


def may_be_defined(model: ProjectModel, header: VersionHeader, path: str, above: list[str]) -> bool:
    """Whether anything may define the macros in a file, given the includes `above` the test."""
    graph = model.project.graph
    if not header.family.headers or header.may_define(path, above):
        return True
    includers = graph.ancestors(path)
    # A `.cuh` header is as good as a `.cu` file, even if nothing is seen to include it.
    if any(extension(includer).startswith(header.family.implicit_in) for includer in includers):
        return True
    if header.changes_elsewhere(path) or graph.forced.keys() & includers:
        return True
    return any(
        header.may_define(includer, graph.spellings[includer]) for includer in includers - {path}
    )


@memoized
def _is_fragment(file_model: FileModel, header: VersionHeader) -> bool:
    """Whether a file uses the API above any include of its header, as generated pieces do."""
    if not header.family.api:
        return False
    timeline = file_model.timeline
    arms = (arm for chain in file_model.tree.chains for arm in chain.arms)
    plain = (arm for arm in arms if not any(e.chain.names & header.names for e in arm.outwards()))
    uses = filter(None, (first_use(header, file_model.tree, arm) for arm in (None, *plain)))
    return any(
        not header.may_define(file_model.path, timeline.spellings[: timeline.epoch(at)])
        and not is_declared_by_project(file_model.model, header, name)
        for at, name in uses
    )


def missing_headers(condition: Condition) -> list[VersionHeader]:
    """The headers whose macros a directive tests, and which are not included by then."""
    file_model = condition.file_model
    # A file without includes is a fragment.
    headers = file_model.model.headers_in(condition.words) if file_model.tree.includes else []
    epoch = file_model.timeline.epoch(condition.at)
    return [header for header in headers if _is_missing(file_model, header, epoch)]


@memoized
def _is_missing(file_model: FileModel, header: VersionHeader, includes_above: int) -> bool:
    model, above = file_model.model, file_model.timeline.spellings[:includes_above]
    return not (
        any(n in file_model.tree.changes or model.settings.defines.get(n) for n in header.macros)
        or may_be_defined(model, at_worst(model, header), file_model.path, above)
        or _is_fragment(file_model, header)
    )
