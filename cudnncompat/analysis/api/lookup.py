"""Finds the places where code names something in an API's table."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.api import calls
from cudnncompat.analysis.api.code import Code, Span
from cudnncompat.analysis.api.mentions import is_declaration, is_member, qualified
from cudnncompat.analysis.api.sources import Sources
from cudnncompat.analysis.api.targets import Target, last_word
from cudnncompat.analysis.api.types import TypeReader, Types
from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import MEMBERS, Form
from cudnncompat.preprocessor.tree import Directive
from cudnncompat.project.paths import extension

_TWO_WORDS = re.compile(r"[a-z0-9][A-Z]")


class Mention(NamedTuple):
    """The tokens `first` to `last` of some code name `name`, which has `forms`.

    `accepted` are those that suit the call, or all if it is no call. `is_certain` is false if the
    type of a receiver or of an argument is not in sight. The call may then suit the forms in one
    item of `otherwise` instead.
    """

    name: str
    code: Code
    first: int
    last: int
    forms: tuple[Form, ...]
    accepted: tuple[Form, ...]
    is_certain: bool = True
    otherwise: tuple[tuple[Form, ...], ...] = ()

    @property
    def path(self) -> str:
        return self.code.path

    @property
    def macro(self) -> Directive | None:
        """The `#define` whose body this is in."""
        return self.code.macro

    @property
    def span(self) -> tuple[int, int]:
        """In bytes."""
        return self.code.starts[self.first], self.code.end(self.last)


class Lookup:
    def __init__(self, sources: Sources, target: Target) -> None:
        self._sources = sources
        self._target = target
        self._kinds = target.api.table.kinds
        self.types = TypeReader(sources, target.api.types)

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
        """Those that the compiler includes by itself, as nvcc does `cuda_runtime.h`."""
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

    def mentions(self, path: str, name: str) -> list[Mention]:
        """Return every use of one of the table's names in a file, with its macros' bodies."""
        code = self._sources.code(path)
        defines = [d for d in code.tree.directives if d.name == "define"] if code else []
        pieces = [code, *(self._sources.body(path, d) for d in defines)] if code else []
        found = (self.mention(c, n) for c in pieces for n in c.places.get(last_word(name), ()))
        return [mention for mention in found if mention and mention.name == name]

    def mention(self, code: Code, index: int) -> Mention | None:
        """What the word at an index names, if it is a use of something in the table."""
        found = self._member(code, index) if is_member(code, index) else self._name(code, index)
        if not found or code[index] in code.parameters:
            return None
        return self._with_call(found) if self._sources.reaches_compiler(code, index) else None

    def _name(self, code: Code, index: int) -> Mention | None:
        spelled = qualified(code, index)
        if not spelled or (spelled[0] == index and is_declaration(code, index)):
            return None
        first, text = spelled
        name = next((name for name in self._meanings(code.path, text) if name in self._kinds), "")
        kind = self._kinds.get(name, "header")
        if kind in ("header", *MEMBERS) or (kind == "template" and not _is_template(code, index)):
            return None
        forms = self._target.forms(name)
        is_device = any(form.traits == "device" for form in forms)
        if is_device and code[index + 1] != "(":
            return None
        # Such a name has no prefix that marks it as the library's.
        if (is_device or kind == "template" or "::" in name) and not self._could_mean(code, text):
            return None
        return Mention(name, code, first, index, forms, forms)

    def _could_mean(self, code: Code, text: str) -> bool:
        is_marked = "::" in text and text.partition("::")[0] != self._target.api.pack.name
        return is_marked or self.sees_library(code.path)

    def _meanings(self, path: str, text: str) -> Iterator[str]:
        yield text
        head, colons, rest = text.partition("::")
        if colons and head in (aliases := self._sources.aliases(path)):
            yield f"{aliases[head]}::{rest}"
        # A lone word in lower case, such as `copy`, may come from any namespace.
        if colons or not text.islower():
            yield from (f"{namespace}::{text}" for namespace in self._sources.opened(path))

    def _member(self, code: Code, index: int) -> Mention | None:
        word = code[index]
        is_call = code[index + 1] == "("
        names = [n for n in self._target.members(word) if (self._kinds[n] == "method") == is_call]
        if not names or not (_TWO_WORDS.search(word) or self._names_an_owner(code.path, word)):
            return None
        stars = "*" * (code[index - 1] == "->")
        types = self.types.ending_at(code, index - 2)
        owners = {last_word(name.rpartition("::")[0]) + stars: name for name in names}
        if known := [owners[owner] for owner in sorted(types) if owner in owners]:
            if _defines_type(code, last_word(known[0].rpartition("::")[0])):
                return None
            forms = self._target.forms(*known)
            return Mention(known[0], code, index, index, forms, forms, len(types) == 1)
        # With no type in sight, only a distinctive name that every class has lost counts.
        forms = self._target.forms(*names)
        is_lost = all(self._target.api.table.samples[-1] not in form.releases for form in forms)
        if types or not is_lost or not _TWO_WORDS.search(word) or not self.sees_library(code.path):
            return None
        return Mention(
            names[0] if len(names) == 1 else word, code, index, index, forms, forms, False
        )

    @memoized
    def _names_an_owner(self, path: str, member: str) -> bool:
        """A quick test, for members with everyday names: is their class named close by?"""
        owners = {last_word(name.rpartition("::")[0]) for name in self._target.members(member)}
        files = (path, *self._sources.graph.includes.get(path, ()))
        return any(not owners.isdisjoint(self._owners_in(file)) for file in files)

    @memoized
    def _owners_in(self, path: str) -> set[str]:
        words, types = self._sources.project.words(path), self._target.api.types
        return self._owners() & words | {types[word].rstrip("*") for word in words & types.keys()}

    @memoized
    def _owners(self) -> set[str]:
        members = (name for name, kind in self._kinds.items() if kind in MEMBERS)
        return {last_word(name.rpartition("::")[0]) for name in members}

    def _with_call(self, mention: Mention) -> Mention:
        """Keep the forms that suit the call. If none does, the call was misread: keep all."""
        code, forms = mention.code, mention.forms
        arguments = self.arguments(code, mention.last + 1) if len(forms) > 1 else None
        if arguments is None:
            return mention
        counted = calls.by_count(forms, len(arguments), self._sources.is_c(code.path))
        answers = calls.by_types(
            counted, len(arguments), lambda n: self._argument_type(code, arguments[n])
        )
        accepted, *others = answers or [forms]
        is_certain = mention.is_certain and not others
        return mention._replace(accepted=accepted, is_certain=is_certain, otherwise=tuple(others))

    def arguments(self, code: Code, opener: int) -> list[Span] | None:
        """Those of a call; None if a macro among them could stand for several."""
        arguments = code.arguments(opener) if code[opener] == "(" else None
        for first, _ in arguments or ():
            for path, directive in self._sources.definitions(code[first]):
                body = self._sources.body(path, directive)
                commas = (body.parents[index] for index in body.places.get(",", ()))
                if -1 in commas or not body.words or "__VA_ARGS__" in body.places:
                    return None
        return arguments

    def _argument_type(self, code: Code, span: Span) -> Types:
        if code.words[span[0] : span[1]] == [calls.ZERO]:
            return frozenset([calls.ZERO])
        if len(definitions := [*self._sources.definitions(code[span[0]])]) > 1:
            # A macro with several definitions may be how the project suits each version.
            return frozenset(str(n) for n in range(len(definitions)))
        return self.types.of(code, span)


def _defines_type(code: Code, name: str) -> bool:
    """Whether a file has a struct of its own by this name, in every build."""
    return any(
        code.tree.arm_at(code.starts[n]) in (None, code.tree.include_guard)
        for n in code.places.get(name, ())
        if (code[n - 1], code[n + 1]) in (("struct", "{"), ("class", "{"), ("}", ";"))
    )


def _is_template(code: Code, index: int) -> bool:
    """Whether a word starts a type such as `texture<float> name`, rather than a comparison."""
    end = code.other_angle(index + 1) if code[index + 1] == "<" else None
    return "::" in code.words[index - 1 : index] or bool(
        end and (code.is_name(end + 1) or code[end + 1] in "&*(")
    )
