"""A parser for the grammar of cmake-language(7). Every position is a byte offset."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cudnncompat.errors import LimitError, SourceError

MAX_DEPTH = 100

_BETWEEN = rb"(?:\s++|#\[(?P<fence>=*)\[.*?\](?P=fence)\]|#(?!\[=*\[)[^\r\n]*+)*"
_SPACE = re.compile(_BETWEEN, re.DOTALL)
_OPENING = re.compile(rb"([A-Za-z_]\w*)[ \t]*\(")
# An unquoted argument may hold a quoted part or a Make variable, as in -Da="b c" and -Da=$(v).
_ARGUMENT = re.compile(
    rb"""(?P<parenthesis>[()])
    | \[(?P<fence>=*)\[(?:\r?\n)?(?P<bracket>.*?)\](?P=fence)\]
    | "(?P<quoted>(?:\\.|[^"\\])*+)"
    | (?!"|\[=*\[)
      (?P<unquoted>(?:\$\(\w*\)|\\[^\r\n]|"(?:\\.|[^"\\\r\n()\#])*+"|[^\s()\#"\\])++)""",
    re.DOTALL | re.VERBOSE,
)
_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")


class Argument(NamedTuple):
    """One argument. `kind` is unquoted, quoted, bracket or parenthesis; `text` has no quotes."""

    text: str
    kind: str
    start: int
    end: int


class Command(NamedTuple):
    """One invocation, from its name to its closing parenthesis. `name` is in lower case."""

    name: str
    arguments: tuple[Argument, ...]
    start: int
    end: int

    @property
    def words(self) -> list[str]:
        return [argument.text for argument in self.arguments]


class Branch(NamedTuple):
    """The command that opens a block, or an `elseif` or `else`, and what it governs."""

    head: Command
    body: list["Command | Block"]


class Block(NamedTuple):
    """An `if`, loop, function, macro or `block`. Only an `if` has more than one branch."""

    branches: list[Branch]
    closer: Command

    @property
    def name(self) -> str:
        return self.branches[0].head.name


Statement = Command | Block


@lru_cache(maxsize=4096)
def parse(data: bytes) -> list[Statement]:
    """The statements of a file. The result is shared, so it must not be changed."""
    top: list[Statement] = []
    unclosed: list[list[Branch]] = []
    for command in commands_in(data):
        opener = unclosed[-1][0].head.name if unclosed else ""
        if command.name in _BLOCKS:
            if len(unclosed) == MAX_DEPTH:
                raise LimitError(f"blocks nest past the limit of {MAX_DEPTH}", command.start)
            unclosed.append([Branch(command, [])])
        elif command.name in ("elseif", "else"):
            if opener != "if" or unclosed[-1][-1].head.name == "else":
                raise SourceError(f"this {command.name}() belongs to no if()", command.start)
            unclosed[-1].append(Branch(command, []))
        else:
            statement: Statement = command
            if command.name.startswith("end") and command.name[3:] in _BLOCKS:
                if command.name[3:] != opener:
                    raise SourceError(f"this {command.name}() closes nothing", command.start)
                statement = Block(unclosed.pop(), command)
            (unclosed[-1][-1].body if unclosed else top).append(statement)
    if unclosed:
        head = unclosed[-1][0].head
        raise SourceError(f"this {head.name}() has no end{head.name}()", head.start)
    return top


def _skip(data: bytes, at: int) -> int:
    space = _SPACE.match(data, at)
    return space.end() if space else at


def commands_in(data: bytes) -> Iterator[Command]:
    """The commands of a text, whether or not they nest as they should."""
    at = 0
    while (at := _skip(data, at)) < len(data):
        if not (opening := _OPENING.match(data, at)):
            raise SourceError("expected a CMake command", at)
        arguments = []
        at, depth = opening.end(), 1
        while depth:
            if not (found := _ARGUMENT.match(data, _skip(data, at))):
                raise SourceError("a parenthesis or quote is never closed", opening.start())
            kind, at = found.lastgroup or "", found.end()
            if kind == "parenthesis":
                depth += 1 if found[0] == b"(" else -1
            if depth:
                text = found[kind].decode(errors="surrogateescape")
                arguments.append(Argument(text, kind, found.start(), at))
        yield Command(opening[1].decode().lower(), tuple(arguments), opening.start(), at)


def walk(statements: list[Statement]) -> Iterator[Statement]:
    """Every statement at any depth, in the order of the file."""
    for statement in statements:
        yield statement
        if isinstance(statement, Block):
            for branch in statement.branches:
                yield from walk(branch.body)


def commands(statements: list[Statement]) -> Iterator[Command]:
    """Every command that is no part of a block's frame."""
    return (statement for statement in walk(statements) if isinstance(statement, Command))
