"""A build file that searches a header for a version which it no longer holds."""

from collections.abc import Iterator, Sequence

from cudnncompat.build.defaults import libraries
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.languages.language import CMAKE, MAKE, PYTHON
from cudnncompat.packs.policy import parse_versions


def _rows(context: Context, path: str) -> Iterator[dict[str, str]]:
    """Yield the headers that a file may search in vain: it knows nothing of the new one."""
    for row in libraries()["version-headers"]:
        if support := context.settings.policy.get(row["pack"]):
            data, stem = context.project.data(path), row["new"].partition(".")[0]
            if row["macro"].encode() in data and row["old"].encode() in data:
                is_aware = any(f"{stem}{end}".encode() in data for end in (".h", "_v", "*"))
                since = parse_versions(row["since"], support.pack).ranges[0]
                yield from [row] * bool(support.versions.within(*since).ranges and not is_aware)


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    return (path for path in paths if any(_rows(context, path)))


def _run(file: File) -> Iterator[Problem]:
    from cudnncompat.build.header_searches import header_searches

    for row in _rows(file.context, file.path):
        title = file.context.settings.policy[row["pack"]].pack.title
        message = (
            f"from {title} {row['since']} on, {row['old']} does not define {row['macro']}, so this "
            f"search finds nothing; read {row['new']}"
        )
        for start, end in header_searches(file.build, file.path, row["old"], row["macro"]):
            yield Problem(start, end, message, symbol=row["old"])


RULE = Rule(
    name="version-header-moved",
    summary="A build file that looks for the version in a header which no longer has it",
    explanation="""
    From cuDNN 8 on, `cudnn.h` includes `cudnn_version.h` and no longer has the `#define` lines
    itself. A build that searches its text gets no version, and then stops or turns cuDNN off.
    A file that names the new header anywhere is not reported, nor is a test that compiles the old
    one. There is no fix, since the same text may be searched for other things.
    """,
    example=Example(
        "--cudnn 9",
        before='file(STRINGS ${DIR}/cudnn.h line REGEX "define CUDNN_MAJOR")\n',
        file="CMakeLists.txt",
    ),
    languages=(CMAKE, MAKE, PYTHON),
    files=_files,
    run=_run,
)
