"""The builds in which a project supplies a name of the library itself, as a shim does."""

from cudnncompat.analysis.api.reached import Certainty, Reach
from cudnncompat.analysis.api.sources import Sources
from cudnncompat.analysis.api.targets import Target, last_word, owner_of
from cudnncompat.cpp.model import CppFile, cpp_file
from cudnncompat.cpp.scopes import Declaration, Function, Location
from cudnncompat.cpp.source_text import is_declared_at, next_byte
from cudnncompat.cpp.top_level import Layout
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project.paths import file_name, is_unit
from cudnncompat.solver.space import FALSE, Formula
from cudnncompat.text import find_word


class Ownership:
    """Tells the project's own declarations and macros from those of the library or a port."""

    def __init__(self, sources: Sources, reach: Reach, target: Target) -> None:
        self._sources = sources
        self._reach = reach
        self._target = target
        self._everyday = [name for family in target.api.pack.families for name in family.api]

    @memoized
    def is_the_library(self, path: str) -> bool:
        """Whether a file is one of the library's own headers, copied into the project."""
        pack = self._target.api.pack
        # A full table's headers share the library's prefix. A toolkit's have all sorts of names.
        is_named = not pack.api_table or file_name(path).lower().startswith(pack.name)
        headers = (h for h in self._reach.model.headers if h.library.pack.name == pack.name)
        return is_named and not is_unit(path) and any(h.is_vendored(path) for h in headers)

    @memoized
    def builds(self, path: str, name: str, is_scoped: bool, skipped: Function | None) -> Formula:
        """Return those in which the project may give a file a name, in its namespace if scoped.

        The definition of the function `skipped` does not count.
        """
        word, visible = last_word(name), self._sources.visible_from(path)
        scope = owner_of(name) if is_scoped else ""
        is_template = self._target.api.table.kinds.get(name) == "template"
        places = [
            (at, macro.start) for at, macro in self._sources.definitions(word) if at in visible
        ]
        places += [
            (other, declared.loc.start)
            for other in visible
            if word in self._words(other)
            for declared in self._declarations(other, word)
            if not (skipped and other == skipped.loc.path and _heads(declared, skipped))
            if not scope or declared.loc.layout.namespace_at(declared.loc.start)[-1:] == (scope,)
            if not is_template or declared.kind in ("class", "alias", "import")
        ]
        return self._reach.space.any(self._supplying(other, offset) for other, offset in places)

    def _supplying(self, path: str, offset: int) -> Formula:
        if self.is_the_library(path) or self.replaces_library(path, offset):
            return FALSE
        return self._reach.at(path, offset, Certainty.MAYBE)

    @memoized
    def _words(self, path: str) -> frozenset[str]:
        return frozenset(self._sources.project.words(path) & self._target.by_word.keys())

    @memoized
    def _declarations(self, path: str, word: str) -> list[Declaration]:
        cpp = cpp_file(self._sources.project, path)
        layout = cpp.index.layout(path)
        starts = find_word(layout.tree.code, word) if layout else ()
        found = (layout and _declared_at(cpp, layout, at, word) for at in starts)
        return [declared for declared in found if declared]

    def replaces_library(self, path: str, offset: int) -> bool:
        """Whether a place is in a branch that maps the whole API to another platform's.

        Such a branch, with `#define cudaMalloc hipMalloc`, is never read along with the library.
        """
        arms = self.replacing_arms(path)
        here = self._sources.project.tree(path).arm_at(offset)
        return None in arms or bool(here and not arms.isdisjoint(here.outwards()))

    @memoized
    def replacing_arms(self, path: str) -> set[Arm | None]:
        tree = self._sources.project.readable_tree(path)
        if not tree or not self._target.api.pack.port:
            return set()
        changes = (change for name in self._everyday for change in tree.changes.get(name, ()))
        arms = [change.arm for change in changes if change.name == "define"]
        return {arm for arm in arms if arms.count(arm) > 2}

    def is_mapped_by_hand(self, path: str) -> bool:
        """Whether a file may be built with such a mapping, which has only the names it lists."""
        sites = {site.path for name in self._everyday for site in self._sources.macros.sites(name)}
        return any(map(self.replacing_arms, sites & self._sources.visible_from(path)))


def _heads(declared: Declaration, function: Function) -> bool:
    return function.loc.start <= declared.loc.start < function.body.start


def _declared_at(cpp: CppFile, layout: Layout, start: int, word: str) -> Declaration | None:
    """Return what a word declares for code outside its own function or template."""
    code, end, statement = layout.tree.code, start + len(word), layout.statement_at(start)
    is_in_function = statement and statement.is_function and layout.in_braces(start)
    if is_in_function and next_byte(code, end) != b"=":
        return None
    loc = cpp.at(start, end) or Location(layout, start)
    if declared := loc.declaration:
        is_local = loc.function or declared.is_parameter or declared.is_template_parameter
        return None if is_local else declared
    # A name that is assigned to is a variable, even if a macro hides its declaration.
    holder = loc.parent
    is_assigned = holder and holder.kind == "assignment_expression" and holder.field("left") == loc
    # Where the parser is in doubt, the text decides.
    is_in_doubt = not loc.fragment or (loc.fragment.root.has_error and not loc.function)
    if (is_assigned and not loc.local(word)) or (is_in_doubt and is_declared_at(code, start, end)):
        return Declaration("variable", loc)
    return None
