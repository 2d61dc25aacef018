"""Small jobs on source text that every layer needs."""

from collections.abc import Iterator

# Compilers allow `$` and letters outside ASCII in a name.
NOT_IN_WORDS = bytes(n for n in range(128) if not chr(n).isalnum() and chr(n) not in "_$")
_SPACED = bytes.maketrans(NOT_IN_WORDS, b" " * len(NOT_IN_WORDS))
_EDGES = frozenset(NOT_IN_WORDS)
_SCRIPT_EDGES = _EDGES | {ord("$"), *range(128, 256)}


def spaced(data: bytes) -> bytes:
    """With a space for each byte that cannot be part of a name, so that `split` gives the words."""
    return data.translate(_SPACED)


def is_in_word(byte: bytes) -> bool:
    """Whether one byte can be part of a name. An empty slice cannot."""
    return byte not in NOT_IN_WORDS


def words_in(data: bytes) -> set[str]:
    """Each as Latin-1, like a token."""
    if data.isascii():
        return set(spaced(data).decode().split())
    return {word.decode("latin-1") for word in set(spaced(data).split())}


def find_word(
    data: bytes, word: str | bytes, start: int = 0, end: int | None = None, *, script: bool = False
) -> Iterator[int]:
    """Each offset at which `word` stands as a whole name.

    With `script`, only ASCII letters, digits and `_` make up a name, so `$NAME` is a use of NAME.
    """
    if isinstance(word, str):
        word = word.encode("utf-8", "surrogateescape")
    edges = _SCRIPT_EDGES if script else _EDGES
    while word and (at := data.find(word, start, end)) >= 0:
        start = at + len(word)
        if (not at or data[at - 1] in edges) and (start == len(data) or data[start] in edges):
            yield at


def quoted(text: str, longest: int = 60) -> str:
    """Source text for a message: on one line, without line splices, and cut short if long."""
    text = " ".join(text.replace("\\", " ").split())
    return f"'{text}'" if len(text) <= longest else f"'{text[:longest]}...'"
