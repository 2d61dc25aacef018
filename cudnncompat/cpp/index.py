"""`NameIndex`: where a project declares and uses each name, worked out on demand."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.cpp.braces import Namespace, Statement, TopLevel
from cudnncompat.cpp.builds import Builds
from cudnncompat.cpp.scopes import Declaration, Fragment, Location, text
from cudnncompat.cpp.source_text import directive_at
from cudnncompat.cpp.top_level import Layout, names_in
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tree import Directive
from cudnncompat.project.paths import extension, is_unit
from cudnncompat.project.project import Project
from cudnncompat.text import find_word

MAX_EXPANSIONS = 200
_MAX_MACRO_DEPTH = 4
_CALLED = re.compile(rb"\s*[(<]")


class NameUse(NamedTuple):
    """A name in a file. It has one location, or in a macro's body one for each use of the macro.

    `locations` are all there are only if the use is `complete`.
    """

    name: str
    layout: Layout
    start: int
    locations: list[Location]
    complete: bool

    @property
    def end(self) -> int:
        return self.start + len(self.name)


class Occurrence(NamedTuple):
    """Where a name stands in a file's code, or in the body of a `#define`."""

    start: int
    define: Directive | None


class NameIndex:
    """The layouts of a project's files, and which of them may declare each name."""

    def __init__(self, project: Project, branches: Builds) -> None:
        self.project = project
        self.graph = project.graph
        self.branches = branches
        self._layouts: dict[str, Layout | None] = {}
        self._listed: dict[bool, dict[bytes, dict[Namespace, dict[str, Layout]]]]
        self._listed = {True: {}, False: {}}
        self._unlisted: list[Layout] = []
        self._searches: dict[bytes, tuple[set[str], set[str]]] = {}
        self._built = {command.file for command in project.commands}
        self.roots = lru_cache(maxsize=2048)(self._roots)
        self.closure = lru_cache(maxsize=1)(self.graph.closure)
        self._read_by = lru_cache(maxsize=32)(self.graph.brought_in)

    def layout(self, path: str) -> Layout | None:
        if path not in self._layouts:
            layout = None
            if tree := self.project.readable_tree(path):
                layout = Layout(path, tree, self.branches, self.project.macros)
                self._unlisted.append(layout)
            self._layouts[path] = layout
        return self._layouts[path]

    def skipped(self, path: str) -> bool:
        """Return whether a file was needed, but could not be made sense of."""
        layout = self._layouts.get(path)
        return path in self._layouts and not (layout and layout.is_sound)

    def lay_out(self, paths: frozenset[str]) -> None:
        for path in paths.difference(self._layouts):
            self.layout(path)

    def data(self, path: str) -> bytes:
        return self.project.data(path)

    def words(self, path: str) -> set[str]:
        return self.project.words(path)

    def listed(self, name: bytes, functions: bool) -> dict[Namespace, dict[str, Layout]]:
        """Return the files that may declare a name, by namespace as it counts from each file's top.

        These are of all files laid out so far, so keep only those that you laid out yourself.
        """
        self._list()
        return self._listed[functions].get(name, {})

    def declaring(self, name: str) -> Iterator[Layout]:
        word = name.encode("latin-1")
        groups = (*self.listed(word, True).values(), *self.listed(word, False).values())
        return chain.from_iterable(map(dict.values, groups))

    def _list(self) -> None:
        while self._unlisted:
            layout = self._unlisted.pop()
            for namespace, (functions, others) in layout.declared.items():
                self._file(layout, namespace, functions, True)
                self._file(layout, namespace, others, False)
            for name, parents in layout.namespaces.items():
                for parent in parents:
                    self._file(layout, parent, [name.encode()], False)

    def _file(
        self, layout: Layout, namespace: Namespace, names: Iterable[bytes], functions: bool
    ) -> None:
        listed = self._listed[functions]
        for name in names:
            listed.setdefault(name, {}).setdefault(namespace, {})[layout.path] = layout

    @memoized
    def _is_root(self, path: str) -> bool:
        """Return whether a compilation may start at a file.

        It may at a C++ unit, and at a header that only the users of a library include. A unit that
        includes other units is seldom how a project is built, so it needs a compile command.
        """
        if extension(path) in (".c", ".hip") or (self.graph.includers[path] and not is_unit(path)):
            return False
        return path in self._built or sum(map(is_unit, self.graph.includes[path])) < 2

    def _roots(self, path: str) -> frozenset[str]:
        """Return the files at which the compilations that read a file start."""
        if path not in self.graph.includers:
            return frozenset()
        includers = self.graph.includers[path]
        # The parts of an umbrella header all share its set.
        if (
            len(includers) == 1
            and not is_unit(path)
            and len(self.graph.includers[includers[0]]) > 1
        ):
            return self.roots(includers[0])
        ancestors = self.graph.reaching([path])
        # Headers that only include one another have no root.
        cyclic = not any(is_unit(above) or not self.graph.includers[above] for above in ancestors)
        return frozenset([path]) if cyclic else frozenset(filter(self._is_root, ancestors))

    def roots_of(self, paths: Iterable[str]) -> frozenset[str]:
        return frozenset().union(*map(self.roots, paths))

    def compiled_with(self, path: str) -> frozenset[str]:
        """Return every file that may be compiled along with one."""
        return self._read_by(self.roots(path))

    def fragment(self, layout: Layout, statement: Statement, head: bool = False) -> Fragment:
        end = statement.opening if head and statement.is_function else statement.end
        return _parsed(layout, layout, statement.start, end, b"}" if end < statement.end else b"\n")

    def fragment_at(self, layout: Layout, offset: int) -> Fragment | None:
        """Return the parse of the statement or the macro's body at an offset, in any branch."""
        tree = layout.tree
        if directive := directive_at(tree, offset):
            return self.macro_body(layout, directive) if directive.name == "define" else None
        is_left_out = layout.code[offset : offset + 1] == b" " != tree.code[offset : offset + 1]
        split = layout.taking(arm) if is_left_out and (arm := tree.arm_at(offset)) else layout
        statement = split.statement_at(offset)
        return _parsed(layout, split, statement.start, statement.end, b"\n") if statement else None

    @memoized
    def macro_body(self, layout: Layout, define: Directive) -> Fragment:
        base, code = syntax.macro_body(layout.tree, define)
        parameters = Definition.of(define, layout.tree.data).parameters or ()
        return Fragment(layout, base, code + b";", parameters)

    @memoized
    def declarations(self, layout: Layout, name: str) -> list[Declaration]:
        """Return a file's declarations of a name at namespace scope."""
        opened = layout.namespaces.get(name, {}).values()
        found = [Declaration("namespace", Location(layout, offset)) for offset in opened]
        word = name.encode("latin-1")
        offsets = find_word(layout.code, word) if layout.may_declare(word) else ()
        for statement in dict.fromkeys(map(layout.statement_at, offsets)):
            outside = layout.outside(statement) if statement else b""
            if statement and word in outside and any(word in names for names in names_in(outside)):
                fragment = self.fragment(layout, statement, head=True)
                found += fragment.members(fragment.root).get(name, ())
        return found

    def location(self, layout: Layout, offset: int) -> Location | None:
        """Return the token at an offset of a file's code."""
        statement = layout.statement_at(offset)
        return _token(self.fragment(layout, statement), offset) if statement else None

    def use(self, layout: Layout, name: str, mention: Occurrence) -> NameUse | None:
        """Parse what is around a mention."""
        locations, complete = self._locations(layout, *mention, ())
        locations = [site for site in locations if site.node and text(site.node) == name]
        return NameUse(name, layout, mention.start, locations, complete) if locations else None

    def uses(
        self, layout: Layout, name: str, *, qualified: bool = False, called: bool = False
    ) -> Iterator[NameUse]:
        found = mentions(layout, name, qualified=qualified, called=called)
        return filter(None, (self.use(layout, name, mention) for mention in found))

    def _locations(
        self, layout: Layout, offset: int, define: Directive | None, within: tuple[Directive, ...]
    ) -> tuple[list[Location], bool]:
        if not define:
            loc = self.location(layout, offset)
            return ([loc], True) if loc else ([], False)
        token = _token(self.macro_body(layout, define), offset)
        if not token or not token.node or not token.fragment:
            return [], False
        if define in within or len(within) >= _MAX_MACRO_DEPTH:
            return [], False
        outers, complete = self.expand(layout, define, (*within, define))
        return [token.fragment.location(token.node, outer) for outer in outers], complete

    @memoized
    def expand(
        self, layout: Layout, define: Directive, within: tuple[Directive, ...]
    ) -> tuple[list[Location], bool]:
        """Return the places where a macro is used, and whether those are all."""
        word = define.subject.encode("latin-1")
        locations: list[Location] = []
        complete = True
        paths = self.mentioning(word, self.compiled_with(layout.path))
        for other in filter(None, map(self.layout, paths)):
            for start in find_word(other.tree.data, word):
                outer = None
                if not other.code.startswith(word, start):
                    outer = directive_at(other.tree, start)
                    if not outer or outer.name != "define" or outer.subject == define.subject:
                        continue
                found, whole = self._locations(other, start, outer, within)
                locations += found
                complete = complete and whole
                if len(locations) > MAX_EXPANSIONS:
                    return locations[:MAX_EXPANSIONS], False
        return locations, complete

    def mentioning(self, word: bytes, paths: frozenset[str]) -> list[str]:
        """Return those of some files that hold a word. Each is searched for it only once."""
        searched, found = self._searches.setdefault(word, (set(), set()))
        found.update(path for path in paths - searched if word in self.data(path))
        searched |= paths
        return sorted(found & paths)


def mentions(
    layout: Layout, name: str, *, qualified: bool = False, called: bool = False
) -> Iterator[Occurrence]:
    """Yield where a word stands in code or macros; after `::`, `.` or `->` only if `qualified`."""
    word = name.encode("latin-1")
    for start in find_word(layout.tree.data, word):
        if layout.code.startswith(word, start):
            define, base, code = None, 0, layout.code
        elif (define := directive_at(layout.tree, start)) and define.name == "define":
            base, code = syntax.macro_body(layout.tree, define)
            # The macro's own name, or one of its parameters.
            if word in syntax.words(layout.tree.data[define.body : base]):
                continue
        else:
            continue
        at = start - base
        if at < 0 or not code.startswith(word, at):
            continue
        follows = code[max(at - 80, 0) : at].rstrip().endswith((b"::", b".", b"->"))
        if (qualified or not follows) and (not called or _CALLED.match(code, at + len(word))):
            yield Occurrence(start, define)


@memoized
def _parsed(layout: Layout, split: TopLevel, start: int, end: int, ending: bytes) -> Fragment:
    return Fragment(layout, start, split.code[start:end] + ending)


def _token(fragment: Fragment, offset: int) -> Location | None:
    at = offset - fragment.base
    if at < 0:
        return None
    node = fragment.root.descendant_for_byte_range(at, at + 1)
    if not node or node.start_byte != at:
        # Masked: a macro that stands alone. The nearest node has the same scopes.
        return Location(
            fragment.layout, offset, fragment, next(iter(node.children), node) if node else None
        )
    return fragment.location(node)
