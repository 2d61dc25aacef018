"""The part of `version-scale` that is about Python: strings put in order, and numbers divided."""

from collections.abc import Iterator, Sequence

from cudnncompat.analysis.mistakes.decoding import Misreading, knows_both_scales, misread
from cudnncompat.checks import _python_files
from cudnncompat.checks.rule import Context, File, Place, Problem
from cudnncompat.checks.version import _messages
from cudnncompat.errors import SourceError
from cudnncompat.packs.getters import NUMBER, STRING, Getter, Needles, getters, needles
from cudnncompat.packs.policy import Support
from cudnncompat.packs.version_set import END, parse_version


def _getters(context: Context) -> list[Getter]:
    """Those that give a string, or a number whose scale has changed."""
    settings = context.settings
    every = (g for pack in settings.packs.all() for g in getters(Support(pack), "python"))
    return [
        getter
        for getter in every
        if (getter.gives == STRING and _is_plain_text(settings.support(getter.pack.name), getter))
        or (getter.gives == NUMBER and getter.scale and getter.scale.encodings[1:])
    ]


def _is_plain_text(support: Support, getter: Getter) -> bool:
    """Whether a getter's string is known to compare by character in some supported version."""
    is_old = bool(support.stated) and support.versions.floor < getter.ordered_from
    return is_old or getter.ordered_from == END


def _needles(context: Context) -> Needles:
    return needles(context.shared(_getters))


def files(context: Context, paths: Sequence[str]) -> list[str]:
    return _python_files.files(context, paths, _needles)


def problems(file: File) -> Iterator[Problem]:
    from cudnncompat.languages.python import misreadings

    settings, known = file.context.settings, file.context.shared(_getters)
    try:
        names = file.shared(_python_files.names)
    except SourceError as error:
        # A script for Python 2 must not fail a rule that only advises.
        file.notes.append(Place(file.path, error.offset or 0, f"skipped: {error.cause}"))
        return
    for span, getter, literal, is_whole in misreadings.orderings(names, known) if names else ():
        if not is_whole or _is_misordered(settings.support(getter.pack.name), getter, literal):
            example = '"100" < "70"' if getter.pack.compact else '"9.2" > "11.8"'
            yield Problem(
                *span,
                f"{'.'.join(getter.path)} is a string, and strings compare by character, so that "
                f"{example}; convert it to numbers first",
            )
    for span, getter, divisor, test, code in misreadings.divisions(names, known) if names else ():
        macro, support = getter.scale, settings.support(getter.pack.name)
        if (
            macro
            and (wrong := misread(support, macro, divisor, test))
            and not knows_both_scales(code, macro)
        ):
            yield Problem(
                *span, _messages.misreading(Misreading(span, getter.pack, macro, divisor, wrong))
            )


def _is_misordered(support: Support, getter: Getter, literal: str) -> bool:
    """Whether some supported release sorts differently as a string than as a version."""
    pack, meant = support.pack, parse_version(literal)
    for major, minor, _ in pack.releases if meant else ():
        numbers = (major * 10 + minor,) if pack.compact else (major, minor, 0)[: pack.parts]
        is_supported = support.at_run_time.has((major, minor, 99 * (pack.parts > 2)))
        is_supported = is_supported and (major, minor, 0) < getter.ordered_from
        if meant and is_supported and (".".join(map(str, numbers)) < literal) != (numbers < meant):
            return True
    return not meant
