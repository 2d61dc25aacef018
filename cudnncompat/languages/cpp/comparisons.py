"""Lowers one C++ comparison, given as tokens, to a leaf of the decision procedure."""

from collections.abc import Sequence
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import LEAF, Subject, Test
from cudnncompat.analysis.dead.getters import GetterModel
from cudnncompat.analysis.mistakes.conditions import Condition
from cudnncompat.analysis.mistakes.scales import comparisons
from cudnncompat.analysis.presence.facts import Facts
from cudnncompat.analysis.presence.in_file import Presence
from cudnncompat.cpp.macro_effects import is_overridable
from cudnncompat.cpp.model import cpp_file
from cudnncompat.errors import LimitError, SourceError
from cudnncompat.languages.cpp.stubs import is_real
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import Getter
from cudnncompat.packs.version_set import spell
from cudnncompat.preprocessor.expression import Node, parse
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import Words, is_name
from cudnncompat.reach.bindings import Meaning
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import number_of
from cudnncompat.solver.arithmetic import COMPARE
from cudnncompat.solver.space import FALSE, TRUE, Formula

_TRUTHS = (*COMPARE, "&&", "||", "!")
# With no others, it cannot matter that `#if` and C++ differ in the width and sign of a number.
_OPERATORS = (*_TRUTHS, "+", "*", "/", "%", "()", "number", "unsigned", "name")


class GetterCall(NamedTuple):
    """A version that a getter gave, or one `part` of it. Those with one `key` are the same."""

    getter: Getter
    key: str = ""
    part: int | None = None


class Comparisons:
    """The version comparisons of one file."""

    def __init__(self, file_model: FileModel, getters: Sequence[Getter]) -> None:
        self.file_model = file_model
        self.model = file_model.model
        self.space = file_model.space
        self.getter_model = GetterModel.of(file_model.model)
        self.known = getters
        self.cpp = cpp_file(self.model.project, file_model.path)
        self._calls: dict[str, GetterCall] = {}
        self._devices: set[Subject] = set()

    @memoized
    def getters(self, name: str) -> list[Getter]:
        """Those of a name, unless the project has a stand-in for them."""
        named = (getter for getter in self.known if getter.name == name)
        return [getter for getter in named if is_real(self.file_model, getter)]

    def token(self, call: GetterCall) -> str:
        """A word that stands for a getter's result in the tokens that `leaf` takes."""
        self._calls[word := f"${len(self._calls)}"] = call
        return word

    def is_about_a_device(self, test: Test) -> bool:
        return not self._devices.isdisjoint(test.all_subjects())

    def getter_call(self, code: str) -> GetterCall | None:
        """Return the getter that an operand is, as in `ns::Get(0).major` or `state->version`."""
        code = "".join(code.split()).replace("->", ".")
        callee, is_called, rest = code.partition("(")
        key, _, after = rest.partition(")")
        *scopes, name = callee.split("::")
        if not all(word.isalnum() for word in key.replace("_", "a").split(",") if key):
            return None
        for getter in self.getters(name.rpartition(".")[2]):
            if getter.is_variable:
                return None if is_called or "[" in code else GetterCall(getter, code)
            # Namespaces may be left out or aliased, but the innermost must be the getter's own.
            is_named = name == getter.name and scopes[-1:] in ([], [""], [*getter.path[-2:-1]])
            if is_named and not getter.arguments and (is_called or getter.path[-1] == name):
                if not getter.fields and not after:
                    return GetterCall(getter, key)
                if after[:1] == "." and after[1:] in getter.fields:
                    return GetterCall(getter, key, getter.fields.index(after[1:]))
        return None

    def leaf(self, tokens: Words, at: int) -> Test | None:
        """Return None unless the tokens compare versions and constants, and do nothing else."""
        try:
            is_called = not self._calls.keys().isdisjoint(tokens)
            return self._of_getter(tokens) if is_called else self._of_macros(tokens, at)
        except LimitError:
            raise
        except SourceError:
            return None

    def _of_getter(self, tokens: Words) -> Test | None:
        space, getter_model = self.space, self.getter_model
        node = parse(tuple(map(self._number, tokens)))
        names = {part.text for part in node.walk() if part.op == "name"}
        if not names <= self._calls.keys() or not _is_plain(node):
            return None
        calls = {name: self._calls[name] for name in names}
        getter, key, part = next(iter(calls.values()))
        # The parts of one version may be combined, as in `major * 10 + minor`.
        origins = {(call.getter.path, call.key, call.part is None) for call in calls.values()}
        port = getter.pack.port
        is_native = not port or not self.model.is_ported(port, self.file_model.path)
        result = getter_model.read(getter, key, part is not None, is_native)
        if len(origins) > 1 or not result:
            return None
        if getter.fields or "_" in getter.arguments:
            self._devices.add(result.subject)
        holds, mistake, is_minor = FALSE, "", False
        for builds, value in result.cases:
            truth = getter_model.unknown()
            # What a negative number comes to depends on the getter's type.
            if value and not (isinstance(value, Node) and value.value < 0):
                values = {
                    name: value if isinstance(value, Node) else value[call.part or 0]
                    for name, call in calls.items()
                }
                truth = getter_model.solve(filled := _filled(node, values))
                mistake = mistake or getter_model.mistake(filled)
                is_minor = is_minor or getter_model.is_minor(filled)
            holds = space.or_(holds, space.and_(builds, truth))
        return Test(LEAF, 0, 0, (), holds, (result.subject,), minor=is_minor, mistake=mistake)

    def _number(self, word: str) -> str:
        """A macro that is the same number wherever it is defined, as that number."""
        if not is_name(word) or is_overridable(self.model.project, word):
            return word
        sites = self.model.project.macros.sites(word)
        numbers = {site.definition and number_of(site.definition) for site in sites}
        return word if len(numbers) != 1 or None in numbers else str(numbers.pop())

    def _of_macros(self, tokens: Words, at: int) -> Test | None:
        file_model, model, space = self.file_model, self.model, self.space
        headers = model.headers_in(tokens)
        names = {name for word in tokens if is_name(word) for name in model.related(word)}
        helpers = sorted(names - model.header_of.keys())
        if not headers or not all(map(self.is_operand, helpers)):
            return None
        mistake, parts = "", set()
        built = space.all(self._defined(name, at) for name in helpers)
        for builds, expanded in file_model.expansions(tokens, at):
            if not space.and_(built, builds):
                continue
            node = parse(expanded or ())
            used = {part.text for part in node.walk() if part.op == "name"}
            if not used <= {*model.header_of, *helpers} or not _is_plain(node, bool(helpers)):
                return None
            for name in used & model.header_of.keys():
                cases = file_model.bindings.cases(name, at)
                built = space.without(
                    built, space.and_(builds, cases.get(Meaning.UNDEFINED, FALSE))
                )
                parts.add(model.header_of[name].macros[name].part)
            for found in comparisons(Condition(file_model, "code", (), at, None), node):
                if found.meant:
                    mistake = f"{found.number} looks like {spell(found.meant[0])} on another scale"
        truth = file_model.truth(tokens, at)
        if not parts:
            return None
        arm = file_model.tree.arm_at(at)
        built = space.without(space.and_(built, file_model.reach(arm)), truth.fails)
        supported = space.all((model.supported, built, self._evidence(tokens, at)))
        real = space.all(
            (model.exists, built, *(file_model.real(header, at) for header in headers))
        )
        libraries = dict.fromkeys(header.library for header in headers)
        subjects = tuple(Subject(library, supported, real) for library in libraries)
        return Test(LEAF, 0, 0, (), truth.holds, subjects, minor=parts == {1}, mistake=mistake)

    def is_operand(self, name: str) -> bool:
        """Whether every definition of a macro is numbers, and safe from the operators around it."""
        macros = self.model.project.macros
        for _, definition in macros.sites(name):
            if not definition or not definition._replace(parameters=None).is_operand:
                return False
            known = (*(definition.parameters or ()), "true", "false", *self.model.header_of)
            if any(
                word not in known and word not in macros
                for word in filter(is_name, definition.body)
            ):
                return False
        return True

    def _defined(self, name: str, at: int) -> Formula:
        """Code that names a helper compiles only where that is defined."""
        cases = self.file_model.bindings.cases(name, at)
        defined = self.space.any(
            f for binding, f in cases.items() if isinstance(binding, Definition)
        )
        return TRUE if not defined or is_overridable(self.model.project, name) else defined

    def _evidence(self, tokens: Words, at: int) -> Formula:
        """What rules out a stand-in or the other platform, where there is either."""
        file_model = self.file_model
        arm = file_model.tree.arm_at(at)
        facts: Facts = {}
        for header in self.model.headers_in(tokens):
            own = header.macros.keys() & file_model.tree.changes
            if own or file_model.bindings.elsewhere(header) or file_model.foreign(header):
                Presence.of(file_model).add_local(facts, header, arm, at)
        return self.space.all(facts.values())


def _is_plain(node: Node, may_be_constant: bool = False) -> bool:
    """A helper may be 0 or 1 in some builds, and a comparison in others."""
    top = node.bare()
    is_truth = top.op in _TRUTHS or (may_be_constant and top.op == "number" and top.value < 2)
    return is_truth and all(part.op in _OPERATORS for part in node.walk())


def _filled(node: Node, values: dict[str, Node]) -> Node:
    if node.op == "name":
        return values[node.text]
    return node._replace(args=tuple(_filled(operand, values) for operand in node.args))
