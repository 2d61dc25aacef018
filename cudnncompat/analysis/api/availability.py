"""The uses of an API that some supported build compiles and refuses."""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.api.lookup import Lookup, Mention
from cudnncompat.analysis.api.ownership import Ownership
from cudnncompat.analysis.api.reached import Certainty, FlagModel, Reach
from cudnncompat.analysis.api.releases import BY_ARCHITECTURE, Bundled, Cause, Releases
from cudnncompat.analysis.api.sources import Sources
from cudnncompat.analysis.api.targets import Target
from cudnncompat.cpp.arguments import enclosing_calls, fate_of
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import body_start, with_macros
from cudnncompat.memo import memoized
from cudnncompat.packs.api.table import DEDUCED, MEMBERS, Form
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tree import Directive, Tree
from cudnncompat.solver.space import FALSE, TRUE, Formula
from cudnncompat.text import find_word, words_in


class Use(NamedTuple):
    """One use of `name`, at the bytes from `start` to `end`: as they are, or by the macro `word`.

    `builds` compile the use, and `refused` has those of them that reject it, by the cause.
    `mention` is the name as it is written, perhaps in a macro. A header has none.
    """

    start: int
    end: int
    word: str
    name: str
    accepted: tuple[Form, ...]
    builds: Formula
    refused: dict[Cause, Formula]
    mention: Mention | None = None


class Availability:
    """Finds one API's refused uses. With `bounded` false, the project may bring a newer copy."""

    def __init__(
        self, model: FlagModel, sources: Sources, target: Target, bundled: Bundled, bounded: bool
    ) -> None:
        self.model = model
        self.space = model.space
        self.sources = sources
        self.target = target
        self.bounded = bounded
        self.reach = Reach(model, sources, target)
        self.releases = Releases(model, target, bundled)
        self.lookup = Lookup(sources, target)
        self.ownership = Ownership(sources, self.reach, target)

    def uses(self, path: str) -> Iterator[Use]:
        """Yield those that a supported build may refuse or warn of, in the order of the file."""
        tree = self.sources.project.readable_tree(path)
        if not tree or self.ownership.is_the_library(path):
            return
        yield from self._includes(path, tree)
        yield from self._pasted(path, tree)
        for start, word in self._candidates(tree.code, 0, len(tree.code)):
            if self._may_matter(path, start, word) and (
                found := self.lookup.mention(path, start, word)
            ):
                yield from self._judged(path, start, found, TRUE, *found.span)
            if self._is_expanded(tree, start, word):
                for found, builds in self._expanded(path, start, word, ()):
                    yield from self._judged(path, start, found, builds, start, start + len(word))

    def _candidates(self, code: bytes, start: int, end: int) -> list[tuple[int, str]]:
        """Return each risky word in some code, and each macro that may bring one, by its offset."""
        words = words_in(code[start:end])
        macros = filter(self.carries, words & self.sources.macros.names())
        wanted = {*macros, *words & self.target.risky_words}
        return sorted((at, word) for word in wanted for at in find_word(code, word, start, end))

    def _may_matter(self, path: str, start: int, word: str) -> bool:
        """Whether a build that compiles a word may refuse it. Guarded code then needs no parse."""
        names = set(filter(self.target.may_be_refused, self.lookup.candidates(path, start, word)))
        if not names or self.target.deprecation:
            return bool(names)
        forms = self.target.forms(*sorted(names))
        refusing = (b for form in forms for b in self.releases.refusing((form,), forms).values())
        builds = self.reach.at(path, start, Certainty.LIKELY)
        return bool(self.space.and_(builds, self.space.any(refusing)))

    def _is_expanded(self, tree: Tree, start: int, word: str) -> bool:
        """Whether a word is a macro that may bring a risky name, and is not quoted or dropped."""
        macros = self.sources.macros
        return (
            self.carries(word) and fate_of(tree, start, start + len(word), macros).may_be_compiled
        )

    @memoized
    def carries(self, word: str) -> bool:
        """Whether a word is a macro of the project that may expand to a risky name."""
        return word in self.sources.macros and not self.target.risky_words.isdisjoint(
            self.sources.expansion(word)
        )

    def _judged(
        self, path: str, at: int, mention: Mention, given: Formula, start: int, end: int
    ) -> Iterator[Use]:
        space, loc = self.space, mention.loc
        refusing = self.releases.refusing(mention.accepted, mention.forms)
        callers = (call.name for call in enclosing_calls(loc.layout.tree, loc.start))
        if any(map(refusing.get, BY_ARCHITECTURE)) and any(
            name in self.target.api.architecture_tests for name in callers
        ):
            refusing = {cause: b for cause, b in refusing.items() if cause not in BY_ARCHITECTURE}
        is_deprecated = self.target.deprecation and mention.name in self.target.risky
        if not is_deprecated and not any(refusing.values()):
            return
        builds = space.and_(given, self.reach.at(path, at, Certainty.LIKELY))
        if mention.forms[0].traits == DEDUCED:
            # The other platform has the name too, and any test may be what keeps the call to it.
            builds = space.and_(builds, self.reach.at(loc.path, loc.start, Certainty.ALWAYS))
            builds = space.and_(builds, self.reach.at(path, at, Certainty.ALWAYS))
        if not is_deprecated and not space.and_(builds, space.any(refusing.values())):
            return
        for forms in mention.otherwise:
            if not space.and_(
                builds, space.any(self.releases.refusing(forms, mention.forms).values())
            ):
                return
        if not (mention.forms[0].kind in MEMBERS and mention.is_certain):
            # A call in an overload of the same name passes its arguments on to the library.
            caller = loc.function if loc.node else None
            skipped = caller if caller and caller.name == loc.text else None
            supplied = self.ownership.builds(path, mention.name, mention.is_scoped, skipped)
            builds = space.without(builds, supplied)
        word = self.sources.project.tree(path).data[start:end].decode("latin-1")
        refused = self._refused(path, at, builds, refusing)
        if refused or (builds and is_deprecated):
            yield Use(start, end, word, mention.name, mention.accepted, builds, refused, mention)

    def _refused(
        self, path: str, at: int, builds: Formula, refusing: dict[Cause, Formula]
    ) -> dict[Cause, Formula]:
        found = {cause: self.space.and_(builds, lacking) for cause, lacking in refusing.items()}
        for cause in (Cause.TOO_NEW, Cause.ARCHITECTURE_TOO_OLD):
            if found.get(cause):
                # New API under a flag such as HAVE_GRAPHS is what the flag is for.
                unguarded = self.reach.at(path, at, Certainty.UNGUARDED) if self.bounded else FALSE
                found[cause] = self.space.and_(found[cause], unguarded)
        return {cause: builds for cause, builds in found.items() if builds}

    def _includes(self, path: str, tree: Tree) -> Iterator[Use]:
        for include in tree.includes:
            name = self.target.header_name(spelt := include.subject[1:-1])
            is_own = self.sources.graph.resolve(path, include.subject[:-1] or "?")
            if name in self.target.risky and "::" not in name and not is_own:
                forms = self.target.forms(name)
                builds = self.reach.at(path, include.start, Certainty.LIKELY)
                refusing = self.releases.refusing(forms, forms)
                if forms[0].kind == "header" and (
                    refused := self._refused(path, include.start, builds, refusing)
                ):
                    start = tree.data.index(spelt.encode(), include.start)
                    yield Use(start, start + len(spelt), name, name, forms, builds, refused)

    def _pasted(self, path: str, tree: Tree) -> Iterator[Use]:
        """Yield the uses of names that a macro makes, as `PFN_##name` does. They have no fix."""
        file = self.sources.summary(path)
        names = self.target.risky.intersection(self.target.pasted_in(file))
        layout = self.lookup.cpp(path).index.layout(path) if names else None
        for macro in sorted(file.words & self.sources.macros.names()) if layout else ():
            for start in (
                find_word(tree.code, macro) if "##" in self.sources.expansion(macro) else ()
            ):
                for name in sorted(names & self.sources.pasted_at(tree, start)):
                    assert layout
                    forms, span = self.target.forms(name), (start, start + len(macro))
                    mention = Mention(
                        name, Location(layout, start), span, forms, forms, False, False
                    )
                    yield from self._judged(path, start, mention, TRUE, *span)

    def _expanded(
        self, path: str, at: int, macro: str, outer: tuple[str, ...]
    ) -> Iterator[tuple[Mention, Formula]]:
        """Yield what a macro names, by the definitions that are in force at an offset of a file."""
        space, reach = self.space, self.reach
        file_model = self.model.file_model(path)
        if not file_model or macro in outer or not self._may_be_refused(macro):
            return
        cases = file_model.bindings.cases(macro, at)
        here = file_model.reach(file_model.tree.arm_at(at))
        for other, directive in self.sources.definitions(macro):
            chosen = cases.get(
                Definition.of(directive, self.sources.project.tree(other).data), FALSE
            )
            builds = reach.project(
                space.and_(chosen, here), Certainty.MAYBE, self.sources.is_host_only(path)
            )
            if (
                not builds
                or self.ownership.is_the_library(other)
                or self.ownership.replaces_library(other, directive.start)
            ):
                continue
            builds = space.and_(builds, reach.at(other, directive.start, Certainty.LIKELY))
            mentions, inner = self.in_body(other, directive) if builds else ([], [])
            yield from (
                (mention, builds) for mention in mentions if mention.name not in (*outer, macro)
            )
            for name in inner:
                for mention, within in self._expanded(path, at, name, (*outer, macro)):
                    yield mention, space.and_(builds, within)

    @memoized
    def _may_be_refused(self, macro: str) -> bool:
        """Whether any definition of a macro may be refused. Finding the one in force is slow."""
        macros = filter(self.carries, (macro, *sorted(self.sources.expansion(macro))))
        return self.target.deprecation or any(
            any(self.releases.refusing(mention.accepted, mention.forms).values())
            for name in macros
            for place in self.sources.definitions(name)
            for mention in self.in_body(*place)[0]
        )

    @memoized
    def in_body(self, path: str, directive: Directive) -> tuple[list[Mention], list[str]]:
        """Return what a macro's body names, and the other macros in it that may name more."""
        tree = self.sources.project.tree(path)
        parameters = Definition.of(directive, tree.data).parameters or ()
        body = body_start(tree, directive), directive.body_end
        mentions: list[Mention] = []
        macros: list[str] = []
        for start, word in self._candidates(with_macros(tree), *body):
            if word in parameters:
                continue
            if word in self.target.risky_words and (
                found := self.lookup.mention(path, start, word)
            ):
                mentions.append(found)
            if word not in macros and self._is_expanded(tree, start, word):
                macros.append(word)
        return mentions, macros
