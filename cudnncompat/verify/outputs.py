"""Reads what the preprocessor wrote."""

import re
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import NamedTuple

from cudnncompat.compilers.preprocessor import Compiler, Error
from cudnncompat.errors import SourceError
from cudnncompat.verify.builds import Build
from cudnncompat.verify.marks import BEGIN, END, EXCUSED, INCLUDED, SUBJECT
from cudnncompat.verify.staging import Stage

_NEXT = "cudnncompat_next"
# The output has no comments and no splices, but compilers matrix its tokens as they please.
_TOKEN = re.compile(
    rb"(?P<macro>^#(?:define|undef) .*)"
    rb'|(?s:(?:u8|[uUL])?R"(?P<mark>[^\s()\\]{0,16})\(.*?\)(?P=mark)"\w*)'
    rb"""|(?:u8|[uUL])?(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')\w*"""
    rb"|\.?\d(?:[eEpP][-+]|'?\w|\.)*|[\w$\x80-\xff]+"
    rb"|<<<|>>>|<=>|->\*|\.\.\.|<<=|>>=|\+\+|--|&&|\|\||<<|>>|->|::|\.\*|##|[-+*/%&|^<>=!]=|\S",
    re.MULTILINE,
)
_DEFINITION = re.compile(rb"^#(define|undef) (\w+)(.*)", re.MULTILINE)
_MARKER = re.compile(rb'^# (\d+) "(.*)".*\n', re.MULTILINE)


class Run(NamedTuple):
    """One revision of one build. `own` is the changed file's part of `text`, or None if unread."""

    text: bytes
    own: bytes | None
    errors: list[Error]

    @property
    def excused(self) -> bool:
        return EXCUSED.encode() in self.text

    def noted(self, word: str) -> set[str]:
        """The families that the stage noted with a word."""
        return {name.decode() for name in re.findall(rb'%s "(.*?)"' % word.encode(), self.text)}

    def macros(self, wanted: Container[str]) -> list[dict[str, tuple[bytes, ...]]]:
        """Some macros' definitions at each of the changed file's includes, and then at its end."""
        now: dict[str, tuple[bytes, ...]] = {}
        states = []
        for piece in self.text.rpartition(END.encode())[0].split(INCLUDED.encode()):
            for keyword, word, rest in _DEFINITION.findall(piece):
                if (name := word.decode()) in wanted and keyword == b"define":
                    # The first byte tells a function-like macro from another.
                    now[name] = (rest[:1].strip(), *tokens(rest))
                else:
                    now.pop(name, None)
            states.append(dict(now))
        return states


def run_all(compiler: Compiler, stage: Stage, builds: Sequence[Build]) -> list[Run]:
    """One process for all. A word parts its output, and an `#error` parts its errors."""
    texts = [stage.text(build) for build in builds]
    reset = stage.reset(texts)
    source = "".join(f"{reset}\n{_NEXT}\n#error {_NEXT}\n{text}" for text in texts)
    output = compiler.run(stage.folder, source)
    pieces = output.text.split(_NEXT.encode())[1:]
    errors: list[list[Error]] = []
    for error in output.errors:
        if error.message.endswith(_NEXT):
            errors.append([])
        elif errors:
            errors[-1].append(error)
    if not len(pieces) == len(errors) == len(builds):
        raise SourceError("the preprocessor's output is cut short")
    return [Run(text, _own(text), own) for text, own in zip(pieces, errors, strict=True)]


def _own(text: bytes) -> bytes | None:
    start, end = text.find(BEGIN.encode()), text.rfind(END.encode())
    return text[start:end] if 0 <= start < end else None


@lru_cache(maxsize=256)
def tokens(text: bytes) -> tuple[bytes, ...]:
    """Less the definitions, and less the stage's words between two readings of the file."""
    if text.count(BEGIN.encode()) > 1 or END.encode() in text:
        text = re.sub(rb'cudnncompat_(?:begin|end|excused|(?:real|lacks) ".*?")', b"", text)
    text = text.removeprefix(BEGIN.encode())
    return tuple([token[0] for token in _TOKEN.finditer(text) if not token["macro"]])


@lru_cache(maxsize=256)
def code_of(text: bytes) -> str:
    """The distinct names among the tokens."""
    return " ".join(
        filter(str.isidentifier, (token.decode("latin-1") for token in set(tokens(text))))
    )


class Placed(NamedTuple):
    """The changed file's tokens in one build, and the line of each."""

    tokens: list[bytes]
    lines: list[int]
    usable: bool


def run_one(compiler: Compiler, stage: Stage, build: Build) -> Placed:
    text = stage.text(build)
    output = compiler.run(stage.folder, stage.reset([text]) + text, lines=True)
    broken = any(error.file == SUBJECT for error in output.errors)
    placed = Placed([], [], not broken and EXCUSED.encode() not in output.text)
    pieces = _MARKER.split(output.text)
    for number, name, piece in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if name.endswith(SUBJECT.encode()):
            line, at = int(number), 0
            for token in _TOKEN.finditer(piece):
                line, at = line + piece.count(b"\n", at, token.start()), token.start()
                if not token["macro"]:
                    placed.tokens.append(token[0])
                    placed.lines.append(line)
    return placed
