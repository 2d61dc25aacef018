"""Turns what GCC and nvcc print into errors and warnings, each at a line of the project."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from cudnncompat.compilers.runner import PREPROCESSOR, Record
from cudnncompat.project.paths import absolute

Place = tuple[str, int]

# GCC writes `a.cu:3:7: error: ...`, and nvcc's front end `a.cu(3): error #20-D: ...`.
_HEADLINE = re.compile(
    r"(\S.*?)(?::(\d+)(?::\d+)?|\((\d+)\)): (?:fatal |catastrophic )?([Ee]rror|warning)[^:]*: (.*)"
)
# GCC names the instantiations before an error, and nvcc's front end after it.
_REQUIRED = re.compile(r"(\S.*?):(\d+)(?::\d+)?:   (?:recursively )?(?:required|in) .*")
_DURING = re.compile(r'([^ (].*?)?\((\d+)\): here| +.*["\]] at line (\d+)(?: of (.*))?')
_QUOTED = re.compile(r"""["'](?:\w+::)*(\w+)["'(<]""")
_LONGEST_MESSAGE = 300


class Diagnostic(NamedTuple):
    """An error or a warning. `place` is the innermost line of the project's own that leads to it.

    `origin` is where the compiler puts it, which may be in a library. `step` is what printed it.
    `missing` is the name of the header that was not found, if that is the error. `in_header` says
    that merely including a header which is not the project's own gives it.
    """

    is_error: bool
    message: str
    place: Place
    origin: Place
    step: str
    missing: str = ""
    in_header: bool = False

    @property
    def subject(self) -> str:
        """The name that the message is about, without its scope. Empty if it quotes none."""
        words = self.message.partition("; did you mean")[0]
        found = _QUOTED.search(words.partition("has no member")[2] or words)
        return found[1] if found else ""

    @property
    def short(self) -> str:
        """The message for readers, without the folders of headers that it names."""
        words = (w.rpartition("/include/")[2] if w[:1] == "/" else w for w in self.message.split())
        text = " ".join(words)
        return text[:_LONGEST_MESSAGE] + "..." * (len(text) > _LONGEST_MESSAGE)


class Answer(NamedTuple):
    """What one toolchain says of one unit. With `trouble`, it gave no answer, and that says why.

    `steps` are those that ran. `included` and `kept` are as in `Record`.
    """

    errors: Sequence[Diagnostic] = ()
    warnings: Sequence[Diagnostic] = ()
    steps: frozenset[str] = frozenset()
    included: Sequence[str] = ()
    kept: Mapping[str, Sequence[int]] = {}
    trouble: str = ""

    @property
    def missing(self) -> set[str]:
        return {error.missing for error in self.errors if error.missing}

    @property
    def is_clean(self) -> bool:
        return not (self.errors or self.trouble)

    @property
    def is_parsed(self) -> bool:
        """Whether the unit got past the preprocessor."""
        return bool(self.steps - {PREPROCESSOR})


def answer_of(record: Record, unit: str, is_own: Callable[[str], bool]) -> Answer:
    """Read a record. `is_own` says in which files a finding may stand."""
    real = cache(lambda path: absolute(path) if path[:1] == "/" and "\0" not in path else path)

    def placed(places: Sequence[Place], last: str) -> Place:
        trail = ((real(path), line) for path, line in (*places, *record.trails.get(last, ())))
        return next((place for place in trail if place[1] and is_own(place[0])), (unit, 1))

    found = []
    for name in record.missing:
        place = placed([], name)
        found.append(Diagnostic(True, f"{name} is not found", place, place, PREPROCESSOR, name))
    for step, status, text in record.outputs:
        parsed = list(_parse(text))
        if status and not any(is_error for is_error, _, _ in parsed):
            last = text.strip().rpartition("\n")[2][:_LONGEST_MESSAGE]
            return Answer(trouble=f"the {step} failed: {last}")
        for is_error, message, places in parsed:
            origin = real(places[0][0]), places[0][1]
            place = placed(places, places[-1][0])
            in_header = not any(is_own(real(path)) for path, _ in places)
            found.append(Diagnostic(is_error, message, place, origin, step, "", in_header))
    # Both of nvcc's passes read most lines.
    distinct: dict[object, Diagnostic] = {}
    for one in found:
        distinct.setdefault(one[:4], one)
    return Answer(
        [one for one in distinct.values() if one.is_error],
        [one for one in distinct.values() if not one.is_error],
        frozenset(step for step, _, _ in record.outputs),
        record.included,
        record.kept,
    )


def _parse(text: str) -> Iterator[tuple[bool, str, list[Place]]]:
    """Yield whether each is an error, its message, and its places from the innermost outwards."""
    found: list[tuple[bool, str, list[Place]]] = []
    required: list[Place] = []
    for line in text.split("\n"):
        if context := _REQUIRED.fullmatch(line):
            required.append((context[1], int(context[2])))
        elif head := _HEADLINE.fullmatch(line):
            places = [(head[1], int(head[2] or head[3])), *required]
            found.append((head[4] != "warning", head[5].strip(), places))
        elif found and (during := _DURING.fullmatch(line)):
            places = found[-1][2]
            places.append((during[1] or during[4] or places[0][0], int(during[2] or during[3])))
        elif found and line.lstrip().startswith("argument types are: "):
            is_error, message, places = found.pop()
            found.append((is_error, f"{message.rstrip(':')} {line.partition(': ')[2]}", places))
        elif ": In " in line or ": At " in line:
            required = []
    return iter(found)
