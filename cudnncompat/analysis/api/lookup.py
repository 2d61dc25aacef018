"""`Lookup`: finds the places where code names something in an API's table."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from string import ascii_letters, digits
from typing import NamedTuple

from cudnncompat.analysis.api import calls
from cudnncompat.analysis.api.sources import Sources
from cudnncompat.analysis.api.targets import Target, last_word, owner_of
from cudnncompat.cpp.arguments import enclosing_calls, fate_of
from cudnncompat.cpp.declarators import CLASSES
from cudnncompat.cpp.model import CppFile, cpp_file
from cudnncompat.cpp.scopes import Location, name_parts
from cudnncompat.cpp.source_text import before, directive_at, next_byte, with_macros
from cudnncompat.cpp.type import Type
from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import DEDUCED, MEMBERS, Form, spellings
from cudnncompat.packs.pack import is_flag, matches
from cudnncompat.preprocessor.tree import Directive
from cudnncompat.project.paths import extension

# A member such as `clockRate` is distinctive. One such as `flags` could be any class's.
_DISTINCTIVE = re.compile(r"[a-z0-9][A-Z]")
_ENDS_ARGUMENT = re.compile(rb"\s*\(\s*\)[\s\\]*,")
_OPERATORS = ("binary_expression", "parenthesized_expression", "cast_expression", "type_descriptor")
_CONSTANT_PLACES = ("array_declarator", "template_argument_list", "static_assert_declaration")
_ACCESS = (b".", b"->")
_IN_SCOPES = f"{ascii_letters}{digits}_:".encode()


class Mention(NamedTuple):
    """A place that names `name`, which has `forms`. `span` is the name's bytes, with its scope.

    `loc` is the name's last word. It has no node if the parser could not read the code there.
    `accepted` are the forms that suit the call, or all if it is no call. `is_certain` is false if
    the name might mean something else, or an argument's type is unknown. The call may then suit
    the forms in one item of `otherwise` instead. `is_scoped` says that only a declaration in the
    library's own namespace could stand in for the name.
    """

    name: str
    loc: Location
    span: tuple[int, int]
    forms: tuple[Form, ...]
    accepted: tuple[Form, ...]
    is_certain: bool
    is_scoped: bool
    otherwise: tuple[tuple[Form, ...], ...] = ()

    @property
    def path(self) -> str:
        return self.loc.path

    @property
    def macro(self) -> Directive | None:
        """The `#define` whose body this is in."""
        return directive_at(self.loc.layout.tree, self.loc.start)


class Lookup:
    """Finds the mentions of one API."""

    def __init__(self, sources: Sources, target: Target) -> None:
        self._sources = sources
        self._target = target
        self._kinds = target.api.table.kinds
        stated, namespaces = target.api.types, target.api.namespaces
        members = (name for name, kind in self._kinds.items() if kind in MEMBERS)
        owners = {name.rpartition("::")[0] if namespaces else owner_of(name) for name in members}
        classes = owners | {spelling.rstrip("*") for spelling in stated.values()}
        # A factory's name tells its result, whatever object it is called on.
        factories = {f"*::{name}": result for name, result in stated.items() if "*" in result}
        own = {each: name for name in classes for each in spellings(name, namespaces)}
        self._types = own | factories | stated

    @memoized
    def cpp(self, path: str) -> CppFile:
        """Return a file's C++ model, which knows the types of the library's names."""
        return cpp_file(self._sources.project, path).knowing(self._types)

    @memoized
    def sees_library(self, path: str) -> bool:
        """Whether a file, or one that includes it, is seen to use the library at all."""
        api, sources = self._target.api, self._sources
        implicit = {suffix for family in api.pack.families for suffix in family.implicit_in}
        return any(
            sources.includes_any(file, api.headers)
            or (self._target.own_pack is api.pack and extension(file) in implicit)
            for file in (path, *sources.graph.ancestors(path))
        ) or any(macro.encode() in sources.project.data(path) for macro in api.device_macros)

    def implicit_headers(self, path: str) -> set[str]:
        """Return the headers that the compiler includes by itself, as nvcc does the runtime's."""
        families = self._target.api.pack.families
        return {name for f in families if extension(path) in f.implicit_in for name in f.headers}

    def has_macro(self, path: str) -> bool:
        """Whether a file is seen to get the header that defines the API's version macro."""
        api = self._target.api
        families = [family for family in api.pack.families if api.header in family.headers]
        headers = tuple(name for f in families for name in (*f.headers, *f.included_by))
        return (
            not api.header
            or api.header in self.implicit_headers(path)
            or self._sources.includes_any(path, headers)
        )

    @memoized
    def mention(self, path: str, start: int, word: str) -> Mention | None:
        """Return what a word of a file names, if it is a use of something in the table."""
        project, end = self._sources.project, start + len(word)
        tree = project.tree(path)
        lead = before(with_macros(tree), start)
        names = list(self.candidates(path, start, word))
        if not names or not fate_of(tree, start, end, project.macros).may_be_compiled:
            return None
        scope = lead[len(lead.rstrip(_IN_SCOPES)) :].decode()
        is_plain = (
            scope.endswith("::") and scope[0] != ":" and b"::" not in lead[: -len(scope)][-4:]
        )
        if is_plain and not self._may_lead_to(path, scope + word, names):
            return None
        cpp = self.cpp(path)
        loc, layout = cpp.at(start, end), cpp.index.layout(path)
        if not loc or loc.text != word:
            # The parser does not see a macro that stands alone, nor code with unmatched braces.
            if not layout:
                return None
            loc = Location(layout, start)
        is_member = lead.endswith(_ACCESS)
        found = self._member(loc, word, names) if is_member else self._name(loc, word, names)
        return found and self._with_call(found)

    def candidates(self, path: str, start: int, word: str) -> Iterator[str]:
        """Yield the names that a word could be, by the text beside it. This spares most parses."""
        code = with_macros(self._sources.project.tree(path))
        lead, follows = before(code, start), next_byte(code, start + len(word))
        for name in self._target.by_word.get(word, ()):
            kind = self._kinds[name]
            if kind in MEMBERS:
                is_likely = self._may_be_member(path, start, name, lead.endswith(_ACCESS))
            elif lead.endswith(_ACCESS) or kind == "specialization":
                is_likely = False
            elif "::" in name:
                # A lone word in lower case, such as `copy`, may come from any namespace.
                is_everyday = word.islower() or self._target.api.namespaces
                is_likely = not is_everyday or lead.endswith(b"::")
            elif kind == "template" or self._target.is_device_function(name):
                # Such a name has no prefix that marks it as the library's.
                opener = b"<" if kind == "template" else b"("
                is_likely = follows == opener and self.sees_library(path)
            elif self._target.forms(name)[0].traits == DEDUCED:
                is_likely = follows == b"(" and self._is_written_for_port(path)
            else:
                is_shared = any(form.traits == "shared" for form in self._target.forms(name))
                is_likely = not is_shared or self._has_no_other_library(path)
            if is_likely:
                yield name

    @memoized
    def _is_written_for_port(self, path: str) -> bool:
        """Whether a file itself shows that it is built for this library, not just for another."""
        target, tree = self._target, self._sources.project.tree(path)
        tested = (name for chain in tree.chains for name in chain.names)
        return (
            extension(path) in (target.port.extensions if target.port else ())
            or any(matches(each.subject[1:-1], target.api.headers) for each in tree.includes)
            or any(is_flag(name, target.port_flags) for name in tested)
        )

    @memoized
    def _has_no_other_library(self, path: str) -> bool:
        """Whether a file is compiled with only the project's, the system's and this API's."""
        api, graph = self._target.api, self._sources.graph
        return self._sources.includes_any(path, api.headers) and all(
            graph.resolve(other, spelling)
            or (spelling[0] == "<" and "/" not in spelling)
            or matches(spelling[1:], (*api.headers, *api.plain))
            for other in graph.brought_in(graph.ancestors(path))
            for spelling in graph.spellings.get(other, ())
        )

    def _may_be_member(self, path: str, start: int, name: str, is_accessed: bool) -> bool:
        target, word = self._target, last_word(name)
        follows = next_byte(with_macros(self._sources.project.tree(path)), start + len(word))
        is_template = follows == b"<" and any(f.traits == "template" for f in target.forms(name))
        if (self._kinds[name] == "method") != (follows == b"(" or is_template):
            return False
        forms = self._placed(target.forms(name), path, start, word)
        if is_accessed and any(form.inside for form in forms):
            return True
        is_special = any(form.inside or form.traits == "template" for form in target.forms(name))
        if is_special and not target.deprecation and any(map(target.is_everywhere, forms)):
            return False
        return bool(_DISTINCTIVE.search(word)) or (
            is_accessed and owner_of(name) in self._owners_near(path)
        )

    def _placed(
        self, forms: tuple[Form, ...], path: str, start: int, word: str
    ) -> tuple[Form, ...]:
        """Keep a method's forms that suit its place: before a `<`, or as a macro's argument."""
        tree, end = self._sources.project.tree(path), start + len(word)
        code, plain = with_macros(tree), tuple(form for form in forms if not form.inside)
        if len(plain) < len(forms) and _ENDS_ARGUMENT.match(code, end):
            macro = next((call.name for call in enclosing_calls(tree, start)), "")
            return tuple(f for f in forms if f.inside and fnmatchcase(macro, f.inside)) or plain
        templates = tuple(form for form in forms if form.traits == "template")
        return templates if templates and next_byte(code, end) == b"<" else plain

    def _owners_near(self, path: str) -> set[str]:
        """Return the library's classes that a file names, or a header that it includes itself."""
        return set().union(*map(self._owners_in, (path, *self._sources.graph.includes[path])))

    @memoized
    def _owners_in(self, path: str) -> set[str]:
        words = self._sources.project.words(path)
        named = (type_ for name, type_ in self._types.items() if name.split("::", 1)[-1] in words)
        return {last_word(type_.rstrip("*")) for type_ in named}

    def _name(self, loc: Location, word: str, names: list[str]) -> Mention | None:
        """Match a name that does not follow `.` or `->`."""
        whole = loc.qualified
        if not whole.node or (whole.node.has_error and whole.start < loc.start):
            # As in `PREFIX cub::Max`, where a macro that we cannot see may add a namespace.
            lead = with_macros(loc.layout.tree)[max(loc.start - 200, 0) : loc.start]
            scope = lead[len(lead.rstrip(_IN_SCOPES)) :].decode()
            name, start = (scope + word).removeprefix("::"), loc.start - len(scope)
            return self._found([name], loc, word, False, start) if name in names else None
        parts = [part for part, _ in name_parts(whole, loc)]
        spelled, holder = "::".join(filter(None, parts)), loc.parent.kind if loc.parent else ""
        # `struct Name` declares the name, if no header has.
        if holder in (*CLASSES, "enum_specifier") or _is_declared_nearby(loc, parts):
            return None
        if spelled == word and word in names:
            is_comparison = self._kinds[word] == "template" and holder != "template_type"
            return None if is_comparison else self._found([word], loc, word, True, whole.start)
        if not self._may_lead_to(loc.path, spelled, names):
            return None
        # Other libraries have a namespace with the name of the toolkit.
        is_marked = parts[0] not in (word, self._target.api.pack.name)
        if is_marked and spelled in names and spelled not in self._target.api.fixes.rewrites:
            # Only a fix needs proof, for which all the included headers must be read.
            return self._found([spelled], loc, word, False, whole.start)
        cpp = self.cpp(loc.path)
        meaning = cpp.resolve(loc)
        # A port may make the library's namespace an alias of its own, in some builds.
        is_outside = meaning.kind in ("outside", "unknown")
        meant = [name.removeprefix("::") for name in meaning.names]
        possible = (*meant, spelled) if is_outside else meant
        name = next((name for name in possible if name in names), "")
        if not name or not (is_marked or self.sees_library(loc.path)):
            return None
        is_certain = name in meant
        if self._kinds[name] not in MEMBERS:
            # Another library's namespace, if it is open too, may be where a lone word comes from.
            opened = ["::".join(space) for space in cpp.opened(loc)] if len(parts) == 1 else []
            has_rival = any(space != "std" and not name.startswith(space) for space in opened)
            is_certain = is_certain and meaning.kind != "unknown" and not has_rival
        found = self._found([name], loc, word, is_certain, whole.start)
        # A lone word that lookup finds nowhere in the project is as good as qualified.
        return found._replace(is_scoped=True) if is_certain and word in meant else found

    def _may_lead_to(self, path: str, spelled: str, names: list[str]) -> bool:
        """Return whether a spelling ends one of some names, or may through a class or an alias."""
        return (
            any(f"::{name}".endswith(f"::{spelled}") for name in names if "::" in name)
            or any(self._kinds[name] in MEMBERS for name in names)
            or self._may_be_alias(path, spelled.partition("::")[0])
        )

    @memoized
    def _may_be_alias(self, path: str, word: str) -> bool:
        """Whether a file or a header that it brings in has `namespace word =`."""
        found = self._sources.project.cached_all(_aliases, [*self._sources.graph.closure(path)])
        return any(word in names.split() for names in found.values() if names)

    def _member(self, loc: Location, word: str, names: list[str]) -> Mention | None:
        """Match a name after `.` or `->` by the class of what stands before it."""
        cpp = self.cpp(loc.path)
        receiver = cpp.receiver(loc)
        owner = receiver or self._held(loc)
        for each in (owner, *cpp.bases(owner)) if owner else ():
            if known := [name for name in names if self._is_owner(each, name, loc.path)]:
                return self._found(known[:1], loc, word, bool(receiver))
            if any(declared.members(word) for declared in each.declarations):
                break
        if owner:
            return None
        # With no type in sight, only a distinctive name that every class has lost counts.
        newest = self._target.api.table.samples[-1]
        is_lost = all(newest not in form.releases for form in self._target.forms(*names))
        found = self._found(names, loc, word, False)
        is_telling = (is_lost and _DISTINCTIVE.search(word)) or found.accepted[0].inside
        return found if is_telling and self.sees_library(loc.path) else None

    def _is_owner(self, class_: Type, member: str, path: str) -> bool:
        """Whether a class is the library's that has a member, perhaps in a copy of its headers."""
        if last_word(class_.name) != owner_of(member):
            return False
        space, namespaces = class_.name.rpartition("::")[0], self._target.api.namespaces
        if namespaces and class_.origin == "outside":
            # Other frameworks have classes of the same names.
            return space.lstrip(":") in namespaces if space else self._is_opened(path)
        is_copy = space and space.partition("::")[0] == member.partition("::")[0]
        return class_.origin == "outside" or bool(is_copy)

    def _is_opened(self, path: str) -> bool:
        """Whether a file itself opens one of the library's namespaces."""
        layout = self.cpp(path).index.layout(path)
        opened = (
            {*layout.namespaces, *(using.names[-1] for using in layout.usings)} if layout else ()
        )
        return any(namespace in opened for namespace in self._target.api.namespaces)

    def _held(self, member: Location) -> Type | None:
        """Guess the `T` that `holder->member` reaches, if `holder` is some `Pointer<T>`."""
        access = member.qualified.parent
        holder = access.field("argument") if access and member.is_member else None
        found = self.cpp(member.path).type_of(holder) if holder else None
        return found.arguments[0] if found and found.arguments else None

    def _found(
        self, names: list[str], loc: Location, word: str, is_certain: bool, start: int | None = None
    ) -> Mention:
        forms = self._target.forms(*names)
        span = loc.start if start is None else start, loc.start + len(word)
        name = names[0] if len(names) == 1 else word
        accepted = self._placed(forms, loc.path, loc.start, word) or forms
        if constants := tuple(form for form in forms if form.traits == "constexpr"):
            accepted = constants if _must_be_constant(loc) else forms
        return Mention(name, loc, span, forms, accepted, is_certain, span[0] < loc.start)

    def _with_call(self, mention: Mention) -> Mention:
        """Keep the forms that suit the call. If none does, the call was misread: keep all."""
        forms = mention.accepted
        arguments = calls.arguments(mention.loc) if len(forms) > 1 else None
        if arguments is None:
            return mention
        counted = calls.by_count(forms, len(arguments), self._sources.is_c(mention.path))
        if (
            counted
            and not self._target.deprecation
            and all(map(self._target.is_everywhere, counted))
        ):
            return mention._replace(accepted=tuple(counted))  # The types cannot matter.
        accepted, *others = calls.by_types(counted, arguments, self.cpp(mention.path)) or [forms]
        is_certain = mention.is_certain and not others
        return mention._replace(accepted=accepted, is_certain=is_certain, otherwise=tuple(others))


def _must_be_constant(value: Location) -> bool:
    """Whether a value is part of an array's size, a template's argument or a `constexpr`."""
    holder = value.parent
    while holder and holder.kind in _OPERATORS:
        holder = holder.parent
    declaration = holder.parent if holder and holder.kind == "init_declarator" else None
    if declaration:
        return any(part.text == "constexpr" for part in declaration.children)
    return holder is not None and holder.kind in _CONSTANT_PLACES


def _aliases(data: bytes) -> str:
    return b" ".join(re.findall(rb"namespace\s+(\w+)\s*=", data)).decode()


def _is_declared_nearby(name: Location, parts: list[str]) -> bool:
    """Whether a name is being declared, or a block, class or template around it hides it."""
    # Only a type can hide the namespace before a `::`.
    hiding = ("class", "alias", "opaque", *(("variable", "function") if len(parts) == 1 else ()))
    return any(each and each.kind in hiding for each in (name.declaration, *name.local(parts[0])))
