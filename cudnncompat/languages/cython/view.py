"""Turns Cython into Python of the same length, so that `ast` can read it and offsets still fit.

Blocks, conditions, imports and plain assignments keep their meaning. Whatever Python has no
syntax for becomes a call of `_`, which the analysis takes to do anything.
"""

import re

from cudnncompat.languages.python.lexer import blanked, logical_lines, parses, spaces
from cudnncompat.languages.python.newer import PythonView
from cudnncompat.text import words_in

# A cast or `&`, where an operand starts.
_PREFIXES = re.compile(
    rb"(?:^|[(\[{,=:+\-*/%]|[<>]\s|\b(?:return|in|and|or|not|if|elif|else|while|yield|assert))"
    rb"\s*((?:(?:<[^<>=\r\n]+>|&)[ \t]*)+)"
)
# A type that holds any version unchanged.
_DEFINITION = re.compile(
    rb"(?:DEF|cdef +(?:const +)?(?:int|long|size_t|object|tuple|str)) +(\w+) *="
)
_FUNCTION = re.compile(rb"(?:async +)?c?p?def\b(?!\s+(?:class|extern)\b)[^:]*?(\w+)(?<!def)\s*\(")
_CLASS = re.compile(rb"(?:c?p?def +(?:\w+ +)*)?class\b")
_BLOCKS = b"if elif else while for try except finally with def cdef cpdef class async".split()
_ASSIGNABLE = re.compile(rb"(?<![\w.])[A-Za-z_]\w*\b(?!\s*[.(])")


def as_python(data: bytes) -> PythonView:
    translator = _Translator(data, blanked(data))
    for start, colon, end in logical_lines(translator.code):
        translator.line(start, colon, end)
    return PythonView(bytes(translator.text), translator.hidden)


def _word(code: bytes) -> bytes:
    return re.split(rb"\W", code, maxsplit=1)[0]


class _Translator:
    def __init__(self, data: bytes, code: bytes) -> None:
        self.text = bytearray(data)
        self.code = code
        self.hidden: set[str] = set()

    def line(self, start: int, colon: int | None, end: int) -> None:
        for match in _PREFIXES.finditer(self.code[start:end]):
            first, last = start + match.start(1), start + match.end(1)
            self.text[first:last] = b"~".ljust(last - first)
            if b"&" in match[1]:
                self._hide(_word(self.code[last:end]))
        word = _word(self.code[start:end])
        if word in (b"IF", b"ELIF", b"ELSE"):
            self.text[start : start + len(word)] = word = word.lower()
        if colon is None or not (word in _BLOCKS or colon == end - 1):
            self._statement(start, end)
            return
        self._header(word, start, colon)
        if rest := self.code[colon + 1 : end].lstrip():
            self._statement(end - len(rest), end)

    def _header(self, word: bytes, start: int, colon: int) -> None:
        before = {b"elif": b"if 1: 1\n", b"except": b"try: 1\n"}.get(word, b"")
        if word in (b"else", b"try", b"finally") or parses(
            before + self.text[start:colon] + b": pass"
        ):
            return
        code = self.code[start:colon]
        if word in (b"if", b"elif", b"except"):
            self._mask(start, colon, word + b" _(")
        elif word in (b"for", b"while"):
            self._mask(start, colon, b"while(", b"_)")
        elif _CLASS.match(code):
            self._mask(start, colon, b"class _(")
        elif function := _FUNCTION.match(code):
            on_first_line = len(function[0].splitlines()) == 1
            self._mask(start, colon, b"def %s(" % (function[1] if on_first_line else b"_"))
        elif len(code) < len(b"with(_)"):
            self._mask(start, colon, b"if _", b"")
        else:
            self._mask(start, colon, b"with(", b"_)")

    def _statement(self, start: int, end: int) -> None:
        code = self.code[start:end]
        if code.startswith(b"@"):
            # What it decorates may not be a definition any more.
            self.text[start : start + 1] = b"~"
        elif imports := re.match(rb"(?:from\s+[\w.]+\s+)?(cimport)\b", code):
            self.text[start + imports.start(1) : start + imports.end(1)] = b"import "
        elif definition := _DEFINITION.match(code):
            self.text[start : start + definition.end(1)] = definition[1].ljust(definition.end(1))
        if not parses(bytes(self.text[start:end])):
            is_jump = _word(code) in (b"return", b"raise", b"assert")
            keyword = _word(code) if is_jump else b"yield" * ("yield" in words_in(code))
            self._mask(start, end, (keyword + b" _(").lstrip())

    def _mask(self, start: int, end: int, head: bytes, tail: bytes = b")") -> None:
        """Replace some code by a head, blanks and a tail, with its line breaks where they were."""
        self._hide(self.code[start:end])
        blank = spaces(self.text[start:end])
        if len(head + tail) <= len(blank):
            self.text[start:end] = head + blank[len(head) : len(blank) - len(tail)] + tail

    def _hide(self, code: bytes) -> None:
        self.hidden.update(name.decode() for name in _ASSIGNABLE.findall(code))
