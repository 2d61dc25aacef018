"""CUDA source inside the string literals of C++ or Python, for a compiler that runs later."""

import re
from collections.abc import Iterable, Iterator

from cudnncompat.packs.code_words import code_words
from cudnncompat.packs.loader import builtin

Span = tuple[int, int]

_PYTHON = re.compile(
    rb"""#[^\r\n]*|('''|\"\"\")(?:[^\\]|\\.)*?\1|(['"])(?:[^\\\r\n]|\\.)*?\2""", re.DOTALL
)
_BLANKS = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))


def python_literals(data: bytes) -> Iterator[Span]:
    """From quote to quote, less docstrings and other strings that are statements."""
    previous, end = b"", 0
    for token in _PYTHON.finditer(data):
        gap = data[end : token.start()]
        previous, end = gap.rstrip(b"rRbBuUfF").rstrip()[-1:] or previous, token.end()
        if not token[0].startswith(b"#"):
            starts_line = re.search(rb"\n\s*\w*\Z", gap)
            if previous and (not token[1] or not starts_line or previous in b"(,[{=+\\"):
                yield token.span()
            previous = b'"'


def kernels(data: bytes, literals: Iterable[Span]) -> Iterator[bytes]:
    """Each kernel's code: the host file with all else blanked, so both have the same offsets.

    A kernel is one raw or triple-quoted string, or a run of plain ones with a line each.
    """
    runs: list[list[Span]] = []
    for start, end in literals:
        if block := _block(data, start, end):
            yield from _kernel(data, [block], False)
        elif data[start:end].count(b"\\n") == 1 and data[start : end - 1].endswith(b"\\n"):
            gap = data[runs[-1][-1][1] : start] if runs else b""
            if gap.partition(b"//")[0].partition(b"#")[0].strip() or gap.count(b"\n") != 1:
                runs.append([])
            runs[-1].append((start, end))
    for run in runs:
        yield from _kernel(data, [(start + 1, end - len('\\n"')) for start, end in run], True)


def _block(data: bytes, start: int, end: int) -> Span | None:
    """The text of a literal that spans lines, if it means what it shows."""
    if data[start - 1 : start] == b"R" and data[start : start + 3] != b'"""':
        opening = data.find(b"(", start, end) + 1
        return (opening, end - (opening - start)) if opening else None
    if data[start : start + 3] not in (b'"""', b"'''"):
        return None
    is_raw = re.search(rb"(?i)r[fb]?\Z", data[max(start - 2, 0) : start])
    first = start + 3 + (not is_raw and data[start + 3] == ord("\\"))
    has_line_break = not is_raw and re.search(rb"(?<!\\)\\[n\r\n]", data[first:end])
    return None if has_line_break else (first, end - 3)


def _kernel(data: bytes, texts: list[Span], is_escaped: bool) -> Iterator[bytes]:
    text = data[texts[0][0] : texts[-1][1]]
    marks = code_words(builtin("cuda")).kernel_marks
    if any(mark.encode() in text for mark in marks) and re.search(rb"#[ \t]*if", text):
        code = bytearray(data[: texts[-1][1]].translate(_BLANKS))
        for start, end in texts:
            code[start:end] = (
                data[start:end].replace(b'\\"', b' "') if is_escaped else data[start:end]
            )
        yield bytes(code) + b"\n"
