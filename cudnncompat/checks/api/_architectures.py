"""The fixes for an architecture that a toolkit refuses: drop it, or keep it for the others.

Code for an old GPU also runs on newer ones. If a list has nothing else for those, the entry is
raised and not dropped.
"""

from collections.abc import Iterable, Mapping

from cudnncompat.analysis.api.releases import architectures_of
from cudnncompat.build.cmake.syntax import Command
from cudnncompat.build.conditions import or_
from cudnncompat.build.options import architecture_spans, runs_on
from cudnncompat.checks._build_requests import BuildFile, Request, takes
from cudnncompat.edit import Patch, Splice, apply
from cudnncompat.languages.cmake.options import goes_with
from cudnncompat.languages.cmake.variants import TAKE_A_LIST, can_vary, command_at
from cudnncompat.packs.api.index import apis_of
from cudnncompat.packs.version_set import Version, after
from cudnncompat.project.paths import is_cmake
from cudnncompat.rewrite.layout import Text
from cudnncompat.rewrite.lists import Lists, Span, without_comments
from cudnncompat.solver.library import Library

_APPEND = ("list", "APPEND")


class Architectures:
    """The lists of one file. `requests` are all that it asks for, refused or not."""

    def __init__(self, build: BuildFile, library: Library, requests: list[Request]) -> None:
        self._build = build
        self._library = library
        self._requests = requests
        self._data = build.file.source.data
        self._releases = library.releases_in(library.supported)
        self._code = without_comments(self._data)
        self._text = Text(self._data, build.file.source.newline, ())
        self._options = architecture_spans(self._code)
        separators = b",;" if build.script else b";"
        self._lists = Lists(self._data, list(self._options), separators)

    def dropped(self, request: Request) -> Patch | None:
        """Return the fix for one that no supported release takes, if its list has a better one."""
        found = self._lists.run_at(request.start)
        if not found or self._is_taken(request.option, self._releases):
            return None
        if self._build.is_pinned(request):
            return None
        cuts = (cut for cut in self._lists.removals(*found) if self._is_harmless(request, cut))
        cut = next(cuts, None) if self._has_other(request, found[1], self._releases) else None
        command = None if cut else self._appending(request)
        if command and all(self._is_needless(request, command, one) for one in self._releases):
            cut = self._text.remove_lines(command.start, command.end)
        for element in (e for e in found[1] if cut and cut.start <= e[0] < cut.end):
            if text := self._successor(request, element, found[1], self._releases):
                return Patch("raise the architecture", (Splice(*element, text),), False)
        return cut and Patch(f"remove {request.option}", (cut,), False)

    def variants(self, request: Request, command: Command) -> dict[Version, bytes] | None:
        """Return a CMake command as each supported release needs it, less what that refuses."""
        found = self._lists.run_at(request.start)
        if not found or self._build.is_pinned(request):
            return None
        own = [element for element in found[1] if command.start <= element[0] < command.end]
        if command.name not in TAKE_A_LIST and not _in_argument(command, own[0][0], own[-1][1]):
            return None
        variants = {}
        for release in self._releases:
            refused = [e for e in own if self._is_unwanted(e, release)]
            new = {e: self._successor(request, e, found[1], [release]) for e in refused}
            is_needless = refused and self._is_needless(request, command, release)
            if is_needless and not any(new.values()):
                variants[release] = b""
            elif refused and not (is_needless or self._has_other(request, own, [release])):
                return None
            elif text := self._replaced(command, own, new):
                variants[release] = text
            else:
                return None
        return variants

    def _successor(
        self, request: Request, element: Span, run: list[Span], releases: list[Version]
    ) -> bytes:
        """Return a refused entry for a newer GPU; empty if the list serves its GPUs without it."""
        toolkit, settings = self._library.pack, self._build.file.context.settings
        support = settings.support(apis_of(toolkit)[0].architecture_pack)
        known = [architectures_of(toolkit, support.pack, release) for release in releases]
        gpus = {sm for each in known for sm in each if support.versions.has(sm)}
        if command := self._appending(request):
            run = [e for e in self._options if self._is_beside(e[0], command)]

        def served(entry: Span) -> set[int]:
            option, text = self._options[entry], self._code[slice(*entry)]
            return {n for n in map(_number, gpus) if runs_on(option, text, n)}

        # Of the refused entries, the newest is the first to be raised.
        ranks = {e: (self._is_taken(self._options[e], releases), self._options[e], e) for e in run}
        others = (served(other) for other in run if ranks[other] > ranks[element])
        if not (lost := served(element).difference(*others)):
            return b""
        new = str(max(n for n in map(_number, known[0]) if n <= min(lost)))
        old, text = self._options[element][3:], self._data[slice(*element)].decode()
        text = text.partition("(")[0]  # As in `7.2(7.0)`, which names the PTX to start from.
        return text.replace(old, new).replace(_dotted(old), _dotted(new)).encode()

    def _is_beside(self, offset: int, command: Command) -> bool:
        """Whether a byte is in a command that sets or extends the same variable."""
        other = command_at(self._data, offset)
        return bool(other and command.words[1] in other.words[:2])

    def _appending(self, request: Request) -> Command | None:
        """Return the CMake command around a request, if it is a `list(APPEND)`."""
        is_command = is_cmake(self._build.file.path)
        command = command_at(self._data, request.start) if is_command else None
        return command if command and (command.name, *command.words[:1]) == _APPEND else None

    def _is_needless(self, request: Request, command: Command, release: Version) -> bool:
        """Whether a command appends only what a release refuses, and another adds a better one."""
        if command != self._appending(request) or not can_vary(self._text, command):
            return False
        span = command.arguments[2].start, command.arguments[-1].end
        own = [element for element in self._options if span[0] <= element[0] < span[1]]
        rest = apply(self._code[: span[1]], [Splice(*element) for element in own])[span[0] :]
        if rest.strip(b' \t\r\n";') or not all(self._is_unwanted(e, release) for e in own):
            return False
        others = [
            condition
            for other in self._requests
            if self._is_taken(other.option, [release]) and self._is_beside(other.start, command)
            for condition in other.conditions
        ]
        build, versions = self._build, self._library.between(release, after(release[:2]))
        asked = or_(*request.conditions)
        return goes_with(build.lowering, build.records, versions, asked, or_(*others))

    def _replaced(
        self, command: Command, own: list[Span], new: Mapping[Span, bytes]
    ) -> bytes | None:
        """Return a command with new texts for some entries. An empty one removes its entry."""
        text = self._data[command.start : command.end]
        run = [(start - command.start, end - command.start) for start, end in own]
        for at in sorted(map(own.index, new), reverse=True):
            cuts = Lists(text, run, b";").removals(run[at], run)
            if not (cut := Splice(*run[at], new[own[at]]) if new[own[at]] else next(cuts, None)):
                return None
            text, size = apply(text, [cut]), cut.end - cut.start - len(cut.text)
            kept = [(cut.start, cut.end - size)] if cut.text else []
            run[at:] = [*kept, *((start - size, end - size) for start, end in run[at + 1 :])]
        return text

    def _is_unwanted(self, element: Span, release: Version) -> bool:
        is_refused = takes(self._library, self._options[element], release) is False
        return is_refused and self._build.file.reports("api-architecture", *element)

    def _is_taken(self, option: str, releases: Iterable[Version]) -> bool:
        return any(takes(self._library, option, release) for release in releases)

    def _has_other(self, request: Request, run: list[Span], releases: list[Version]) -> bool:
        """Whether one that some of the releases take is in the list wherever this one is."""
        return any(
            run[0][0] <= other.start < run[-1][1]
            and self._is_taken(other.option, releases)
            and not self._library.space.without(request.versions, other.versions)
            for other in self._requests
        )

    def _is_harmless(self, request: Request, cut: Splice) -> bool:
        """Whether a cut leaves every other argument of a command or call in its place."""
        if self._build.script:
            return self._build.script.keeps_its_shape(request.start, cut)
        if not is_cmake(self._build.file.path):
            return True
        # What is in no command is in the head of a `foreach`.
        command = command_at(self._data, request.start)
        return not command or command.name in TAKE_A_LIST or _in_argument(command, *cut[:2])


def _in_argument(command: Command, start: int, end: int) -> bool:
    return any(one.start <= start and end <= one.end for one in command.arguments)


def _number(architecture: Version) -> int:
    return architecture[0] * 10 + architecture[1]


def _dotted(number: str) -> str:
    return f"{number[:-1]}.{number[-1]}"
