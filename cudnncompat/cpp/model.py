"""`CppFile`: what rules ask about C++ code. A rule gets it as `file.cpp`.

Only the statement around a place is parsed, and only when it is asked for. Where the model cannot
tell, it answers None or "unknown", and a rule must then offer no fix.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from cudnncompat.cpp.builds import AnyBuild
from cudnncompat.cpp.declarators import NAMES
from cudnncompat.cpp.index import NameIndex
from cudnncompat.cpp.inference import Library, TypeReader
from cudnncompat.cpp.overloads import parameters
from cudnncompat.cpp.resolver import IMPORTS, LookupResult, Referent, Resolver
from cudnncompat.cpp.scopes import Declaration, Location, is_qualifier, name_parts
from cudnncompat.cpp.source_text import directive_at, with_macros
from cudnncompat.cpp.type import Type
from cudnncompat.cpp.units import Unit, Units, real_units_first
from cudnncompat.cpp.unseen import is_ever_declared, may_be_declared_unseen
from cudnncompat.memo import memoized
from cudnncompat.project.project import Project
from cudnncompat.text import find_word

MeaningKind = Literal[
    "local",
    "parameter",
    "template parameter",
    "macro parameter",
    "member",
    "project",
    "outside",
    "unknown",
]

# A name that a header leaves to its includers is looked up in at most this many units.
_MAX_UNITS = 8
_MAX_ALIASES = 3
_TYPED = ("variable", "function", "alias")


class Meaning(NamedTuple):
    """What a name stands for at one place.

    "project" is a declaration at namespace scope. "outside" says that nothing in the project
    declares the name there, so it is a library's or a macro. `names` has each full name that it
    may have: after `using namespace cub`, `Sum` may be "Sum" or "cub::Sum". An "unknown" name has
    them too if it may be from outside, as in a class whose base cannot be seen.
    """

    kind: MeaningKind
    declarations: tuple[Declaration, ...] = ()
    names: tuple[str, ...] = ()


UNKNOWN = Meaning("unknown")


@memoized
def cpp_file(project: Project, path: str) -> "CppFile":
    """Return the model of a file. All the files of a project share what has been parsed."""
    return CppFile(_units(project), path, {})


@memoized
def _units(project: Project) -> Units:
    return Units(NameIndex(project, AnyBuild()))


@memoized
def _resolver(unit: Unit) -> Resolver:
    return Resolver(unit)


class CppFile:
    """One C++ or CUDA file, as any build may compile it. Offsets count bytes of the file."""

    def __init__(self, units: Units, path: str, library: Library) -> None:
        self.path = path
        self.index = units.index
        self._units = units
        self._library = library

    def knowing(self, library: Library) -> "CppFile":
        """Return a model that also knows the types of a library's names. Keep it for reuse."""
        return CppFile(self._units, self.path, library)

    def at(self, start: int, end: int | None = None) -> Location | None:
        """Return the smallest node that holds some bytes, in code or in a macro's body."""
        layout = self.index.layout(self.path)
        fragment = self.index.fragment_at(layout, start) if layout else None
        return fragment.covering(start, end or start + 1) if fragment else None

    def names(self, word: str) -> Iterator[Location]:
        """Yield each node that is just this word, whether it is declared, used or a member."""
        data = word.encode("latin-1")
        layout = self.index.layout(self.path) if data in self.index.data(self.path) else None
        places = map(self.at, find_word(with_macros(layout.tree), data)) if layout else ()
        return (loc for loc in places if loc and loc.text == word)

    def expansions(self, loc: Location) -> list[Location] | None:
        """Return a place in a macro's body once for each use of the macro; None if too many."""
        define = directive_at(loc.layout.tree, loc.start)
        if not define or loc.outer or not loc.node or not loc.fragment:
            return [loc]
        outers, is_complete = self.index.expand(loc.layout, define, (define,))
        return [loc.fragment.location(loc.node, outer) for outer in outers] if is_complete else None

    def resolve(self, name: Location) -> Meaning:
        """Return what a name stands for. It may be qualified, or the member in `a.b`."""
        meaning = self._resolve(name)
        is_own = meaning.kind in ("local", "macro parameter") and not name.is_member
        if is_own or not name.is_in_macro or name.outer:
            return meaning
        # Where a macro is used matters only if something there could declare the name.
        if meaning.kind == "outside" and not is_ever_declared(self.index, name):
            return meaning
        places = self.expansions(name)
        if places is None:
            return Meaning("unknown", (), meaning.names)
        return _merged(list(map(self._resolve, places))) if places else meaning

    def is_declared(self, word: str, loc: Location) -> bool:
        """Whether a word would name something of the project's, if it were written at a place."""
        lookup = self._reader(loc).lookup
        results = (lookup.find(word, loc, qualifier=is_scope) for is_scope in (False, True))
        return any(found.inner or found.visible for found in results)

    def namespace(self, loc: Location) -> tuple[str, ...]:
        """Return the namespace that a place is in, also in `void a::Class::f() { ... }`."""
        return self._reader(loc).lookup.context(loc).namespace

    def opened(self, loc: Location) -> list[tuple[str, ...]]:
        """Return the namespaces that using-directives open at a place."""
        return self._reader(loc).lookup.opened(loc)

    def type_of(self, expression: Location) -> Type | None:
        """Return the type of an expression's value. In a macro, every use of it must agree."""
        found = self._reader(expression).of(expression)
        if not expression.is_in_macro or expression.outer:
            return found
        names = (loc for loc in expression.walk() if loc.kind == "identifier")
        if found and all(n.local(n.text) or not is_ever_declared(self.index, n) for n in names):
            return found
        places = self.expansions(expression)
        types = {self._reader(loc).of(loc) for loc in places or ()} if places != [] else {found}
        return types.pop() if len(types) == 1 else None

    def declared_type(self, declaration: Declaration) -> Type | None:
        """Return a variable's type, what an alias stands for, or what a function returns."""
        found = self._reader(declaration.loc).declared(declaration)
        return found if found and found.origin != "unknown" else None

    def written_type(self, loc: Location) -> Type | None:
        """Return the type that a node spells, such as the one in a cast."""
        found = self._reader(loc).written(loc)
        return found if found.origin != "unknown" else None

    def parameter_types(self, function: Declaration) -> list[Type]:
        """Return the types of a function's parameters, whether or not they have names."""
        listed = (function.loc.at(node) for node in parameters(function) if node.is_named)
        return list(map(self._reader(function.loc).stated, listed))

    def varies_by_build(self, code: Location, depth: int = 0) -> bool:
        """Whether an `#if` chooses what a name in an expression stands for, or that name's type."""
        for name in (loc for loc in code.walk() if loc.kind in NAMES):
            found = [d for d in self.resolve(name).declarations if d.kind in _TYPED]
            arms = {declared.loc.layout.tree.arm_at(declared.loc.start) for declared in found}
            definitions = [site for site in name.layout.macros.sites(name.text) if site.definition]
            types = (d.loc.at(d.type) for d in found if d.type and depth < _MAX_ALIASES)
            if len(arms) > 1 or len(definitions) > 1:
                return True
            if any(self.varies_by_build(type_, depth + 1) for type_ in types):
                return True
        return False

    def receiver(self, member: Location) -> Type | None:
        """Return the class that `b` is looked up in, given the `b` of `a.b` or `a->b`."""
        access = member.enclosing("field_expression") if member.is_member else None
        return self._reader(member).receiver(access) if access else None

    def members(self, owner: Type, name: str) -> list[Declaration]:
        """Return the members of a name in one of the project's classes, or else in its bases."""
        reader = self._reader(owner.declarations[0].loc) if owner.declarations else None
        return [member for member, _ in reader.members(owner, name)] if reader else []

    def bases(self, owner: Type) -> list[Type]:
        """Return all the base classes of one of the project's classes, from the nearest."""
        declared = owner.declarations
        return [*self._reader(declared[0].loc).ancestry(owner)][1:] if declared else []

    @cached_property
    def _unit(self) -> Unit:
        return self._units.get(self.path)

    def _reader(self, loc: Location) -> TypeReader:
        """Return the types of this file with its includes, or of another that a place is in."""
        home = loc.home.layout
        unit = self._unit if home in self._unit.entries else self._units.get(home.path)
        return self._reader_of(unit)

    @memoized
    def _reader_of(self, unit: Unit) -> TypeReader:
        return TypeReader(_resolver(unit), self._library)

    def _resolve(self, name: Location) -> Meaning:
        parts = name_parts(name.qualified, name)
        if (own := name.declaration) and own.kind != "import":
            return _declared([own], ())
        if len(parts) == 1 and not name.is_member and not is_qualifier(name):
            inner = [d for d in name.local(parts[0][0]) if d.kind != "import"]
            is_partial = inner and name.may_lack_local(parts[0][0])
            if is_partial and self._reader(name).lookup.may_be_outer(parts[0][0], name):
                return UNKNOWN
            if inner and not name.classes_inside(inner[0]):
                return _declared(inner, ())
        meaning = _meaning(self._reader(name), name)
        if meaning.kind != "outside":
            return meaning
        # A member is the project's if its class is.
        word = meaning.names[0].split("::")[-2] if name.is_member else parts[-1][0]
        if may_be_declared_unseen(self._reader(name).lookup.unit, name, word):
            return meaning._replace(kind="unknown")
        return meaning if name.is_member else self._in_includers(name, word, meaning)

    def _in_includers(self, name: Location, word: str, meaning: Meaning) -> Meaning:
        """Return the `meaning` of a name in a header, unless its includers declare it first."""
        path = name.home.layout.path
        others = self.index.compiled_with(path) - self.index.closure(path)
        layouts = map(self.index.layout, self.index.mentioning(word.encode("latin-1"), others))
        declaring = [each.path for each in layouts if each and self.index.declarations(each, word)]
        roots = sorted(
            self.index.roots_of(declaring) & self.index.roots(path), key=real_units_first
        )
        units = (self._units.get(root) for root in roots[:_MAX_UNITS])
        found = [_meaning(self._reader_of(u), name) for u in units if u.reach(name).builds]
        if self._is_included_in_braces(path):
            return meaning._replace(kind="unknown")
        if all(other.kind == "outside" for other in found) and len(roots) <= _MAX_UNITS:
            return meaning
        return _merged(found if len(roots) == len(self.index.roots(path)) else [meaning, *found])

    @memoized
    def _is_included_in_braces(self, path: str) -> bool:
        """Return whether a file is part of another file's function or class."""
        name = path.rpartition("/")[2].encode("utf-8", "surrogateescape")
        includers = self.index.graph.includers.get(path, ())
        likely = (
            other for other in includers if b"{" in self.index.data(other).rpartition(name)[0]
        )
        layouts = filter(None, map(self.index.layout, likely))
        includes = (include for layout in layouts for include in self._units.includes(layout))
        return any(include.target == path and include.namespace is None for include in includes)


def _meaning(types: TypeReader, name: Location) -> Meaning:
    lookup, whole = types.lookup, name.qualified
    parts = name_parts(whole, name)
    names = tuple(word for word, _ in parts)
    if name.is_member:
        access = name.enclosing("field_expression")
        owner = types.receiver(access) if access and len(parts) == 1 else None
        return _member(types, owner, names[-1]) if owner else UNKNOWN
    if len(parts) > 1 and (owner := types.scope(parts[:-1], whole)):
        return _member(types, owner, names[-1])
    qualifier = is_qualifier(name)
    head = lookup.find(names[0], whole, qualifier=qualifier or len(names) > 1) if names[0] else None
    if head and (chosen := _chosen_by_build(lookup, head, whole, names)):
        return chosen
    declarations, path = lookup.meaning(names, whole, qualifier=qualifier)
    full: tuple[str, ...] = ("::".join(path),)
    if declarations:
        return _declared(declarations, full)
    if not head or head.inner or head.visible:
        return Meaning("outside", (), full)
    around, classes, _ = lookup.context(whole)
    owners = (Type(each.name, "project", declarations=(each,)) for each in classes)
    bases = [(b.name,) for own in owners for b in types.ancestry(own) if b.origin == "outside"]
    spaces = [*(around[:n] for n in range(len(around) + 1)), *lookup.opened(whole), *bases]
    full = tuple(dict.fromkeys("::".join((*space, *path)) for space in spaces))
    return Meaning("outside" if head.sure else "unknown", (), full)


def _chosen_by_build(
    lookup: Resolver, head: LookupResult, loc: Location, names: tuple[str, ...]
) -> Meaning | None:
    """Return the meaning of a name whose first word is an alias or an import under an `#if`."""
    found = [*head.inner, *filter(None, (seen.placed.declaration for seen in head.visible))]
    here = lookup.unit.reach(loc)
    if any(each.kind not in IMPORTS or here.implies(lookup.unit.reach(each.loc)) for each in found):
        return None
    ways = [lookup.meaning((*each.target.words, *names[1:]), each.target) for each in found]
    # In the other builds, the name is taken as it is written.
    ways += [Referent((), names)] * (len(found) == 1)
    meanings = [
        _declared(declarations, full) if declarations else Meaning("outside", (), full)
        for declarations, path in ways
        for full in [("::".join(path),)]
    ]
    return _merged(meanings) if meanings else None


def _member(types: TypeReader, owner: Type, name: str) -> Meaning:
    if members := types.members(owner, name):
        return Meaning("member", tuple(member for member, _ in members), (f"{owner.name}::{name}",))
    others = [known for known in types.ancestry(owner) if known.origin != "project"]
    names = tuple(f"{known.name}::{name}" for known in others if known.origin == "outside")
    return Meaning("outside" if names and len(names) == len(others) else "unknown", (), names)


def _declared(found: Sequence[Declaration], names: tuple[str, ...]) -> Meaning:
    first, loc = found[0], found[0].loc
    scope = next((each.kind for each in loc.scopes if each.kind != "template_declaration"), "")
    kind: MeaningKind = "local" if loc.function or loc.is_in_macro else "project"
    if first.is_template_parameter:
        kind = "template parameter"
    elif first.kind == "opaque":
        is_macros = loc.fragment and first.name in (loc.fragment.parameters or ())
        kind = "macro parameter" if is_macros else "unknown"
    elif first.is_parameter:
        kind = "parameter"
    elif scope == "field_declaration_list" or (loc.classes and not loc.function):
        kind = "member"
    return Meaning(kind, tuple(found), names)


def _merged(meanings: Sequence[Meaning]) -> Meaning:
    """Return what all the meanings of a name agree on."""
    kinds = {meaning.kind for meaning in meanings}
    declarations = tuple(dict.fromkeys(d for meaning in meanings for d in meaning.declarations))
    names = tuple(dict.fromkeys(name for meaning in meanings for name in meaning.names))
    return Meaning(kinds.pop() if len(kinds) == 1 else "unknown", declarations, names)
