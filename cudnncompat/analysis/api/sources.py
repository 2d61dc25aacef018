"""`Sources`: what the API rules ask about a project's files, whichever library they check."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition, arguments_of, expand
from cudnncompat.preprocessor.tokens import texts
from cudnncompat.preprocessor.tree import Directive, Tree
from cudnncompat.project.paths import extension, is_unit
from cudnncompat.project.project import Project
from cudnncompat.text import find_word, words_in

_DEVICE_CODE = (b"__global__", b"__device__", b"<<<")
_LONGEST_CALL = 400
_DEFINES = rb"\s*(?:\{|=(?!=)|\([^;]*\)\s*\{|(?:,[^;]*)?\})"


class Summary(NamedTuple):
    """What a quick look at a file shows. `words` has the `expanded` ones of its macros, too.

    `pasted` has the words to which those macros paste something. `includes` are without their
    brackets. `text` is the words and includes, each after a space.
    """

    data: bytes
    words: set[str]
    expanded: set[str]
    pasted: set[str]
    text: str
    includes: list[str]

    def may_qualify(self, word: str) -> bool:
        """Whether a word may follow a namespace other than `std`, here or in a macro."""
        tail = f"::{word}".encode()
        return word in self.expanded or self.data.count(tail) > self.data.count(b"std" + tail)


class Sources:
    """Answers questions about words, macros and includes. Nothing here is parsed."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.graph = project.graph
        self.macros = project.macros

    def summary(self, path: str, parsed: bool = False) -> Summary:
        """Return a file's words. With `parsed`, those of comments and literals are left out."""
        tree = self.project.readable_tree(path) if parsed else None
        data = tree.without_text if tree else self.project.data(path)
        words = words_in(data) if tree else self.project.words(path)
        expanded = set[str]().union(*map(self.expansion, self.macros.names() & words))
        words = words | expanded
        macros = self.macros.names() & words if "##" in expanded else ()
        pasted = set[str]().union(*map(self._pasted_to, macros))
        includes = [spelling[1:] for spelling in self.graph.spellings.get(path, ())]
        return Summary(data, words, expanded, pasted, " ".join(("", *words, *includes)), includes)

    def may_define(self, path: str, name: str) -> bool:
        """Return whether a body, a value or the rest of an enum follows a name, or a type leads it.

        A name that is a macro of the project does not count, since that renames the definition.
        """
        tree = None if name in self.macros else self.project.readable_tree(path)
        code = tree.code if tree else b""
        return any(
            re.compile(_DEFINES).match(code, at + len(name))
            or code[max(at - 200, 0) : at].rstrip().endswith((b"}", b"int"))
            for at in find_word(code, name)
        )

    @memoized
    def _pasted_to(self, macro: str) -> set[str]:
        """The words that stand before a `##` in a macro, other than its parameters."""
        definitions = filter(None, (site.definition for site in self.macros.sites(macro)))
        return {
            word
            for found in definitions
            for word, following in pairwise(found.body)
            if following == "##" and word not in (found.parameters or ())
        }

    def pasted_at(self, tree: Tree, start: int) -> set[str]:
        """Return the names that a macro's call makes by pasting, if each macro has one body."""

        def definition(name: str) -> Definition | None:
            found = {site.definition for site in self.macros.sites(name)} - {None}
            return found.pop() if len(found) == 1 else None

        tokens = texts(tree.code[start : start + _LONGEST_CALL].replace(b'"', b"0"))
        try:
            call = tokens[: arguments_of(tokens, 1)[1]] if tokens[1:2] == ("(",) else ()
            return set(expand(call, definition)).difference(call, self.expansion(tokens[0]))
        except SourceError:
            return set()

    @memoized
    def expansion(self, macro: str) -> frozenset[str]:
        """The words that a macro may expand to, through any of its definitions."""
        found: set[str] = set()
        pending = [macro]
        for name in pending:
            new = self._body_words(name) - found
            found |= new
            pending += filter(self.macros.__contains__, new)
        return frozenset(found)

    @memoized
    def _body_words(self, macro: str) -> frozenset[str]:
        definitions = (site.definition for site in self.macros.sites(macro))
        return frozenset(word for found in definitions if found for word in found.body)

    def definitions(self, macro: str) -> Iterator[tuple[str, Directive]]:
        for path in dict.fromkeys(site.path for site in self.macros.sites(macro)):
            tree = self.project.readable_tree(path)
            changes = tree.changes.get(macro, ()) if tree else ()
            yield from ((path, change) for change in changes if change.name == "define")

    @memoized
    def visible_from(self, path: str) -> frozenset[str]:
        """The files that a compilation may read with this one."""
        # A header that no unit is seen to include could be anywhere.
        loose = self._loose_headers() if path in self._anchored() else self._headers()
        return loose | self.graph.brought_in(self.graph.ancestors(path))

    @memoized
    def _headers(self) -> frozenset[str]:
        return frozenset(path for path in self.graph.includes if not is_unit(path))

    @memoized
    def _anchored(self) -> frozenset[str]:
        return self.graph.brought_in(filter(is_unit, self.graph.includes))

    @memoized
    def _loose_headers(self) -> frozenset[str]:
        return self._headers() - self._anchored()

    def includes_any(self, path: str, patterns: tuple[str, ...]) -> bool:
        """Whether a file is seen to bring in a header that fits one of the globs."""
        return path in self._including(patterns)

    @memoized
    def _including(self, patterns: tuple[str, ...]) -> frozenset[str]:
        spellings = self.graph.spellings
        fitting = {
            spelling
            for spelling in self.graph.all_spellings
            if any(fnmatchcase(spelling[1:], pattern) for pattern in patterns)
        }
        return self.graph.reaching(p for p in spellings if not fitting.isdisjoint(spellings[p]))

    def is_c(self, path: str) -> bool:
        """Whether a C compiler may read a file."""
        return path in self._read_by_c()

    @memoized
    def _read_by_c(self) -> frozenset[str]:
        return self.graph.brought_in(p for p in self.graph.includes if extension(p) == ".c")

    @memoized
    def is_host_only(self, path: str) -> bool:
        """Whether a file is given to the host's compiler, which lacks nvcc's macros."""
        data = self.project.data(path)
        return (
            is_unit(path) and extension(path) != ".cu" and not any(w in data for w in _DEVICE_CODE)
        )
