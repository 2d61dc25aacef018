"""Splits a file into namespaces and top-level statements, by its braces alone.

This is some ten times quicker than parsing, and says which few statements are worth a parse.
"""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.project.macro_index import MacroIndex

# A namespace's names from the outermost. Inline and unnamed ones count as the one around them.
Namespace = tuple[str, ...]

UNNAMEABLE = "__some_namespace"
# As for clang. Real code stays far below it.
MAX_NESTING = 256

_STOP = re.compile(rb"[{};]")
_OPENS = re.compile(rb"(inline\s+)?namespace\b([\w\s:]*)(?:\[\[.*\]\]|\(.*\))?[\w\s]*$")
_LINKAGE = re.compile(rb'extern\s*"\s*"\s*$')
_NEXT = re.compile(rb"\s*(.?)")
_ENUM = re.compile(rb"enum\b[^(;]*$")
_NAMESPACE_MACRO = re.compile(rb"\b(\w*NAMESPACE\w*)(?:\s*\(([\w\s,]*)\))?")


class Statement(NamedTuple):
    """From `start` to `end`. What lies from `opening` to `closing` is inside its braces."""

    start: int
    opening: int
    closing: int
    end: int
    namespace: Namespace
    is_function: bool = False


class _Inside(NamedTuple):
    """What is open at a place."""

    namespace: Namespace = ()
    is_global: bool = True
    is_unnamed: bool = False


class TopLevel:
    """The `statements` of code that has no comments, literals or directives.

    `namespaces` has, for each name, the namespaces that it is opened in, and where. If the braces
    do not match or nest too deeply, `is_sound` is false and both are empty.
    """

    def __init__(self, code: bytes, macros: MacroIndex) -> None:
        self.code = code
        self.macros = macros
        self.statements: list[Statement] = []
        self.namespaces: dict[str, dict[Namespace, int]] = {}
        self._changes: list[int] = [0]
        self._current = [_Inside()]
        self.is_sound = not _is_too_deep(code) and self._scan()
        if not self.is_sound:
            self.statements, self.namespaces = [], {}
        self._starts = [statement.start for statement in self.statements]

    def _scan(self) -> bool:
        sound = True
        code, search = self.code, _STOP.search
        has_macros = b"NAMESPACE" in code
        stack = [_Inside()]
        start = at = opening = closing = 0
        while stop := search(code, at):
            at = stop.end()
            mark = code[at - 1]
            if has_macros and not opening:
                start = self._follow_macros(start, at, stack)
            if mark == 0x7B:
                head = code[closing or start : at - 1]
                found = _OPENS.search(head) if b"namespace" in head else None
                if found or (b"extern" in head and _LINKAGE.search(head)):
                    self._enter(stack, found, at - 1 - len(head), at)
                elif not opening and _is_default_argument(code, head, at - 1):
                    at = syntax.closing(code, at - 1)
                    continue
                else:
                    opening, at = opening or at, syntax.closing(code, at - 1)
                    closing = at - 1
                    follows = _NEXT.match(code, at)
                    after = follows[1] if follows else b""
                    if after and (after in b",{).;" or code.find(b"(", start, opening) < 0):
                        continue
                    self.statements.append(
                        Statement(start, opening, closing, at, stack[-1].namespace, True)
                    )
            elif mark == 0x3B:
                inside = (opening, closing) if opening else (at, at)
                self.statements.append(Statement(start, *inside, at, stack[-1].namespace))
            else:
                self._close(start, opening, closing, at - 1, stack[-1].namespace)
                sound = sound and len(stack) > 1
                self._leave(stack, at)
            start, opening, closing = at, 0, 0
        start = self._follow_macros(start, len(code), stack)
        self._close(start, opening, closing, len(code), stack[-1].namespace)
        return sound and len(stack) == 1

    def _close(self, start: int, opening: int, closing: int, end: int, within: Namespace) -> None:
        """Macro calls without a semicolon, at the end of a namespace or of the file."""
        if self.code[start:end].strip():
            self.statements.append(Statement(start, opening or end, closing or end, end, within))

    def _enter(
        self, stack: list[_Inside], found: re.Match[bytes] | None, base: int, at: int
    ) -> None:
        namespace, is_global, is_unnamed = stack[-1]
        if found and not found[1]:
            for part in found[2].split(b"::"):
                if (words := part.split()) and words[0] not in (b"inline", b"__attribute__"):
                    name = words[0].decode()
                    offset = base + found.start()
                    self.namespaces.setdefault(name, {}).setdefault(namespace, offset)
                    namespace = (*namespace, name)
        is_unnamed = is_unnamed or bool(found and not found[2].strip())
        stack.append(_Inside(namespace, is_global and not found, is_unnamed))
        self._changes.append(at)
        self._current.append(stack[-1])

    def _leave(self, stack: list[_Inside], at: int) -> None:
        if len(stack) > 1:
            stack.pop()
            self._changes.append(at)
            self._current.append(stack[-1])

    def _follow_macros(self, start: int, end: int, stack: list[_Inside]) -> int:
        """Enter and leave namespaces as macros like LIB_NAMESPACE_BEGIN do; skip past them."""
        if self.code.find(b"NAMESPACE", start, end) < 0:
            return start
        for use in _NAMESPACE_MACRO.finditer(self.code, start, end):
            if body := self._namespace_text(
                use[1].decode(), (use[2] or b"").decode(), stack[-1].namespace
            ):
                start = use.end()
                for piece in body.split(b"{")[:-1]:
                    self._enter(stack, _OPENS.search(piece.strip()), use.start(), start)
                for _ in range(body.count(b"}")):
                    self._leave(stack, start)
        return start

    def _namespace_text(self, name: str, arguments: str, within: Namespace) -> bytes | None:
        """What a macro stands for, if it only opens or closes namespaces."""
        if (words := self._expansion(name, arguments, 0)) and ("{" in words) != ("}" in words):
            return " ".join(words).encode("latin-1", "replace")
        if name in self.macros:
            return None
        # One from another project opens a namespace that can be told apart, but not named.
        if re.search("BEGIN|START|OPEN", name):
            return b"namespace " + UNNAMEABLE.encode() + b" {"
        return b"}" if re.search("END|CLOSE", name) and within[-1:] == (UNNAMEABLE,) else None

    def _expansion(self, name: str, arguments: str, depth: int) -> list[str]:
        """A macro's first definition that has a brace, with the macros in it that have one."""
        for _, definition in self.macros.sites(name) if depth < 4 else ():
            given = map(str.strip, arguments.split(","))
            values = dict(zip((definition and definition.parameters) or (), given, strict=False))
            words: list[str] = []
            for word in definition.body if definition else ():
                inner = self._expansion(word, "", depth + 1) if "NAMESPACE" in word else []
                words += inner or [values.get(word, word)]
            if "{" in words or "}" in words:
                return words
        return []

    def _inside(self, offset: int) -> _Inside:
        return self._current[bisect_right(self._changes, offset) - 1]

    def namespace_at(self, offset: int) -> Namespace:
        return self._inside(offset).namespace

    def is_global(self, offset: int) -> bool:
        """Return whether a place is in no namespace at all, not even an unnamed or inline one."""
        return self._inside(offset).is_global

    def is_in_unnamed_namespace(self, offset: int) -> bool:
        return self._inside(offset).is_unnamed

    def statement_at(self, offset: int) -> Statement | None:
        index = bisect_right(self._starts, offset) - 1
        return (
            self.statements[index] if index >= 0 and offset < self.statements[index].end else None
        )

    def in_braces(self, offset: int) -> bool:
        """Whether a place is inside a function, a class or an initializer."""
        statement = self.statement_at(offset)
        return statement is not None and statement.opening <= offset < statement.closing

    def outside(self, statement: Statement) -> bytes:
        """A statement's text less what is in its braces, unless those are an enum's."""
        start, opening, closing, end, _, _ = statement
        head = self.code[start:opening]
        if opening == end:
            return head
        if b"enum" in head and _ENUM.search(head):
            return self.code[start:end]
        return head + self.code[closing:end]


def _is_default_argument(code: bytes, head: bytes, brace: int) -> bool:
    """Return whether a brace opens a value in parentheses, as in `void f(Options o = {})`."""
    is_inside = head.count(b"(") > head.count(b")")
    return is_inside and code.find(b";", brace, syntax.closing(code, brace)) < 0


def _is_too_deep(code: bytes) -> bool:
    if code.count(b"{") <= MAX_NESTING:
        return False
    steps = (1 if brace == b"{" else -1 for brace in re.findall(rb"[{}]", code))
    return max(accumulate(steps)) > MAX_NESTING
