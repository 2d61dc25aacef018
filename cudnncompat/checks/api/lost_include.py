"""The rule `api-lost-include`."""

from collections.abc import Iterator

from cudnncompat.analysis.api.availability import Availability
from cudnncompat.analysis.api.lost_includes import lost
from cudnncompat.analysis.api.reached import Certainty
from cudnncompat.checks.api import _filter, _wording
from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.edit import Patch
from cudnncompat.packs.version_set import spell
from cudnncompat.rewrite.includes import add_include


def run(file: File) -> Iterator[Problem]:
    checker = file.context.shared(_filter.checker)
    for target, suppliers in file.context.shared(_filter.suppliers).items():
        api = checker.availability(target)
        library = api.releases.library
        for use in lost(api, suppliers, file.path):
            message = (
                f"no include in sight brings in {use.name} with "
                f"{_wording.releases(library, use.builds)}; include <{use.header}>"
            )
            unit = Place(use.unit, 0, "this source is compiled without it")
            yield Problem(
                use.start,
                use.end,
                message,
                _patch(file, api, use.header, use.start),
                related=(unit,) * (use.unit != file.path),
                symbol=use.name,
                breaks=frozenset(
                    f"{library.title} {spell(release, 2)}"
                    for release in library.releases_in(use.builds)
                ),
            )


def patch_for_name(file: File, name: str, start: int) -> Patch | None:
    """Return the fix for a use that a compiler refused, unless some release lacks the name."""
    checker = file.context.shared(_filter.checker)
    for target in checker.with_includes:
        table, api = target.api.includes, checker.availability(target)
        if (header := table.header_for(name)) and table.lacking(name).isdisjoint(target.supported):
            return _patch(file, api, header, start)
    return None


def _patch(file: File, api: Availability, header: str, start: int) -> Patch | None:
    splice = add_include(file.context.project, file.path, header, start)
    older = api.target.api.includes.lacking(header).intersection(api.target.supported)
    if not splice:
        reason = "there is no place for it among the includes"
    elif api.space.and_(
        api.reach.at(file.path, splice.start, Certainty.MAYBE),
        api.space.any(map(api.releases.builds, sorted(older))),
    ):
        reason = "not every supported version has it"
    elif api.ownership.is_mapped_by_hand(file.path) and api.reach.is_ported(
        file.path, splice.start, by_hand=True
    ):
        reason = "a build for another platform may not have it"
    else:
        return Patch(f"include {header}", (splice,), safe=False)
    file.left_alone.append(Place(file.path, start, f"{header} is not added: {reason}"))
    return None


RULE = Rule(
    name="api-lost-include",
    summary="A name whose header a supported version no longer brings in",
    explanation="""
    Code often gets a name through a header that happens to include the right one. Thrust, CUB and
    libcu++ include fewer of each other with each release: from CUDA 12, `device_vector.h` no longer
    brings in `thrust::sort`, and later CUB stopped bringing in `FLT_MAX`. The rule follows the
    includes of each source file. A header that it cannot see is taken to bring in none of Thrust,
    unless it ends in `.cuh` or is of a library built on Thrust, such as RAFT or CUTLASS. The rule
    then says nothing, and `--compile` can judge the file.

    Fix: it adds the name's own header, among the includes of the same library.
    """,
    example=Example(
        "--cuda 11.8",
        before="""\
#include <thrust/device_vector.h>
#include <thrust/transform.h>
void order(thrust::device_vector<int>& ids) { thrust::sort(ids.begin(), ids.end()); }
""",
        after="""\
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
void order(thrust::device_vector<int>& ids) { thrust::sort(ids.begin(), ids.end()); }
""",
    ),
    run=run,
    fix="unsafe",
    severity="error",
    files=_filter.naming_supplied,
)
