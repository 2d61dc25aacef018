"""A comment, message, doc or setting that names only dropped versions."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from cudnncompat.analysis.spellings import (
    Named,
    VersionMention,
    dropped,
    mentions_in,
    still_matters,
)
from cudnncompat.checks.rule import Context, Example, File, Place, Problem, Rule
from cudnncompat.checks.stale._asides import is_aside
from cudnncompat.checks.stale._passages import Kind, Passage, kind_of, passages, subject_end
from cudnncompat.languages.language import LANGUAGES
from cudnncompat.packs.policy import Support
from cudnncompat.project.paths import display
from cudnncompat.text import quoted

# A page with more mentions than this needs rewriting as a whole, so it gets one finding.
_MOST_ON_A_PAGE = 3


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    project, policy = context.project, context.settings.policy
    for path in paths if any(any(each.pack.mentions) for each in policy.values()) else ():
        data = project.data(path) if kind_of(display(path, project.root)) else b""
        text = "" if b"\0" in data else data.decode("latin-1")
        if any(dropped(*found) for found in mentions_in(policy, text)):
            yield path


def _run(file: File) -> list[Problem]:
    kind = kind_of(display(file.path, file.context.project.root))
    found = sorted(_problems(file, kind)) if kind else []
    if kind != "prose" or len(found) <= _MOST_ON_A_PAGE:
        return found
    shown = [problem for problem in found if file.reports(RULE.name, *problem.range)]
    if len(shown) <= _MOST_ON_A_PAGE:
        return found
    first, *others = shown
    message = f"{first.message}; this page has {len(others)} more such lines"
    related = tuple(Place(file.path, other.start, other.message) for other in others)
    return [first._replace(message=message, related=related)]


def _problems(file: File, kind: Kind) -> Iterator[Problem]:
    project = file.context.project
    # One character a byte, so that an index is an offset.
    text = file.source.data.decode("latin-1")
    searched = passages(kind, text, project.readable_tree(file.path) if kind == "cpp" else None)
    starts = [passage.start for passage in searched]
    # A comment gets one finding, and any other text one a line.
    units: dict[Passage | int, list[tuple[Support, VersionMention]]] = {}
    for support, mention in mentions_in(file.context.settings.policy, text):
        at = mention.versions[0].start
        index, line = bisect_right(starts, at) - 1, file.source.line(at)
        if index < 0 or at >= (passage := searched[index]).end:
            continue
        if not is_aside(text, passage, mention, in_code=kind not in ("prose", "settings")):
            unit = passage if passage.is_comment else line
            units.setdefault(unit, []).append((support, mention))
    for unit, mentions in units.items():
        comment = unit if isinstance(unit, Passage) else None
        live = [found[0] for found in mentions if comment and still_matters(*found)]
        for support, mention in sorted(mentions, key=lambda found: found[1].start):
            if support not in live and (named := dropped(support, mention)):
                yield _problem(file, text, support, mention, named, comment)
                break


def _problem(
    file: File,
    text: str,
    support: Support,
    mention: VersionMention,
    named: Named,
    comment: Passage | None,
) -> Problem:
    is_one_line = "\n" not in text[mention.start : named.end]
    start = mention.start if is_one_line else named.start
    words = quoted(file.source.text(file.source.data[start : named.end]))
    verdict = "is only about dropped versions" if mention.is_below else "names a dropped version"
    message = f"{words} {verdict} (supported: {support.describe()})"
    if not comment:
        return Problem(start, named.end, message)
    if not (last_line := subject_end(text, comment)):
        return Problem(start, named.end, message, extent=comment[:2])
    place = Place(file.path, last_line[0], "the code that this comment is about ends here")
    return Problem(start, last_line[1], message, related=(place,), extent=comment[:2])


RULE = Rule(
    name="stale-mention",
    summary="A comment, message, doc or setting that names only dropped versions",
    explanation="""
    Much of what an old version leaves behind has no #if: a workaround that only a comment marks,
    a row of the CI matrix, a Docker image, a package's name, an architecture in a list, or a line
    of the README.

    A finding on a comment covers the code below it, which may be a workaround that can now go.
    Changelogs and release notes are history, and are skipped. The rule goes by words, so it is
    opt-in. `cudnncompat report` lists its findings.
    """,
    example=Example(
        "--cuda 12 --select stale-mention",
        before="""\
// nvcc 11.8 cannot default this constructor.
struct Box { Box(Box&&) noexcept {} };
""",
    ),
    run=_run,
    languages=LANGUAGES,
    opt_in=True,
    files=_files,
)
