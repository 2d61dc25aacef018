"""`FileModel`: one file read for all builds at once."""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise, product

from cudnncompat.errors import LimitError, SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.expression import Node, parse
from cudnncompat.preprocessor.macros import Definition, expand
from cudnncompat.preprocessor.tokens import Words
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.reach.atoms import TOO_MUCH_WORK, ZERO_DIVISOR, Atoms, Truth
from cudnncompat.reach.bindings import Binding, Bindings, Meaning
from cudnncompat.reach.branches import Branches
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.space import FALSE, TRUE, Formula, WorkLimit

# Portability headers chain tests of a dozen compilers, each through a helper with several
# definitions. Following them all doubles the work with each, and says nothing about a version.
_MAX_EXPANSIONS = 32
_MAX_EXPANSIONS_WITHOUT_VERSION = 4


class _Undecided(Exception):
    """Expansion met a name whose meaning has yet to be chosen."""


class FileModel(Branches):
    """Says in which builds a condition holds, and so which builds reach each line of a file."""

    def __init__(self, model: ProjectModel, path: str, tree: Tree, deep: bool = True) -> None:
        super().__init__(model, path, tree, deep)
        self.bindings = Bindings(self)
        self.atoms = Atoms(self.bindings)

    def holds(self, condition: Words, at: int) -> Formula:
        return self.truth(condition, at).holds

    @memoized
    def truth(self, condition: Words, at: int) -> Truth:
        try:
            with self.space:
                return self._evaluate(condition, at)
        except WorkLimit:
            return Truth(self.unknown((condition, at)), cause=TOO_MUCH_WORK)

    def _evaluate(self, condition: Words, at: int) -> Truth:
        space = self.space
        holds = fails = FALSE
        cause = ZERO_DIVISOR
        for builds, tokens in self.expansions(condition, at):
            space.spend(len(tokens or ()))
            try:
                if tokens is None:
                    truth = Truth(self.unknown((condition, at)))
                else:
                    truth = self.fold(parse(tokens), lambda node: self.atoms.truth(node, at))
            except LimitError:
                raise
            except SourceError as error:
                truth = Truth(self.unknown((condition, at)), TRUE)
                cause = error.cause
            holds = space.or_(holds, space.and_(builds, truth.holds))
            fails = space.or_(fails, space.and_(builds, truth.fails))
        return Truth(holds, fails, cause)

    @memoized
    def expansions(self, condition: Words, at: int) -> list[tuple[Formula, Words | None]]:
        """Each token sequence that a condition can become, with its builds; None if unknown."""
        if not any(map(self.model.is_expanded, condition)):
            return [(TRUE, condition)]
        has_version = not self.model.versioned.isdisjoint(condition)
        most = _MAX_EXPANSIONS if has_version else _MAX_EXPANSIONS_WITHOUT_VERSION
        with self.space:
            if self._has_too_many_meanings(condition, at, most):
                return [(TRUE, None)]
            found = list(islice(self._expand(condition, at, TRUE, {}), most + 1))
        return found if len(found) <= most else [(TRUE, None)]

    def _has_too_many_meanings(self, condition: Words, at: int, most: int) -> bool:
        """A quick count of the helpers' combinations, without expanding any."""
        words = [word for word in condition if word != "("]
        used = (word for before, word in pairwise(["", *words]) if before != "defined")
        choices = [TRUE]
        for name in filter(self.model.is_expanded, dict.fromkeys(used)):
            pairs = product(choices, self.bindings.cases(name, at).values())
            choices = [builds for pair in pairs if (builds := self.space.and_(*pair))]
            if len(choices) > most:
                return True
        return False

    def is_unreadable(self, condition: Words, at: int) -> bool:
        return self.expansions(condition, at) == [(TRUE, None)]

    def _expand(
        self, condition: Words, at: int, builds: Formula, chosen: dict[str, Binding]
    ) -> Iterator[tuple[Formula, Words | None]]:
        def lookup(name: str) -> Definition | None:
            self.space.spend(1)
            if not self.model.is_expanded(name):
                return None
            if name not in chosen:
                raise _Undecided(name)
            binding = chosen[name]
            return binding if isinstance(binding, Definition) else None

        try:
            yield builds, None if Meaning.UNKNOWN in chosen.values() else expand(condition, lookup)
        except _Undecided as undecided:
            name = undecided.args[0]
            for binding, formula in self.bindings.cases(name, at).items():
                if narrower := self.space.and_(builds, formula):
                    choice = {**chosen, name: binding}
                    yield from self._expand(condition, at, narrower, choice)
        except LimitError:
            raise
        except SourceError:
            yield builds, None

    def fold(self, node: Node, atom: Callable[[Node], Truth]) -> Truth:
        """Combine the atoms of a condition, with the short circuits that C has."""
        space = self.space
        node = node.bare()
        if node.op == "!":
            inner = self.fold(node.args[0], atom)
            return Truth(space.negate(inner.holds), inner.fails)
        if node.op == "?:":
            test, then, otherwise = (self.fold(arg, atom) for arg in node.args)
            fails = space.or_(test.fails, space.choose(test.holds, then.fails, otherwise.fails))
            return Truth(space.choose(test.holds, then.holds, otherwise.holds), fails)
        if node.op not in ("&&", "||"):
            return atom(node)
        going, fails = TRUE, FALSE
        for arg in node.args:
            inner = self.fold(arg, atom)
            fails = space.or_(fails, space.and_(going, inner.fails))
            going = (space.and_ if node.op == "&&" else space.without)(going, inner.holds)
        return Truth(going if node.op == "&&" else space.negate(going), fails)
