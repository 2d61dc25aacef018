"""Finds the conditions in a C++ file's code that the policy decides, and the edit for each."""

from collections.abc import Iterator, Mapping, Sequence

from cudnncompat.analysis.dead.expressions import GROUP, LEAF, Decision, Test
from cudnncompat.analysis.guards.blocks import Stopping, is_asserted, may_guard, stopping_branches
from cudnncompat.analysis.mistakes.suspects import mistakes_in_code
from cudnncompat.cpp.arguments import Fate, enclosing_calls, fate_of, looks_like_macro
from cudnncompat.cpp.bodies import above
from cudnncompat.cpp.expressions import (
    becomes_bool,
    is_in_doubt,
    is_scalar,
    literal_type,
    may_run_code,
    ungrouped,
)
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import before
from cudnncompat.cpp.statements import (
    LOOPS,
    branches,
    callee_name,
    directives_in,
    has_error,
    statement_start,
    tester,
)
from cudnncompat.cpp.type import BOOL
from cudnncompat.cpp.variables import Variable, variable_at
from cudnncompat.languages.cpp import outputs, signatures
from cudnncompat.languages.cpp.candidates import Candidate
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.leftovers import Leftovers
from cudnncompat.languages.cpp.lowering import Lowering, connective, is_root
from cudnncompat.languages.cpp.statements import DIRECTIVE, IN_DOUBT, take_branch
from cudnncompat.rewrite.layout import SIDE_EFFECT, Outcome, Span, Text
from cudnncompat.text import find_word, words_in

_LOOSE = ("init_declarator", "return_statement", "argument_list", "condition_clause")
_STATEMENTS = (("if_statement", True), ("if_statement", False), ("while_statement", False))
_ANSWERS = ("returntrue;", "returnfalse;", "return-1;")


def outcomes(
    comparisons: Comparisons,
    text: Text,
    seen: Sequence[Candidate],
    settled: Mapping[Location, bool] | None = None,
) -> list[Outcome]:
    conditions = Conditions(comparisons, text, seen, settled)
    found = list(conditions.outcomes())
    leaves = (leaf for root in conditions.roots for leaf in conditions.lowering.test(root).leaves())
    understood = [(leaf.start, leaf.end) for leaf in leaves if leaf.subjects]
    for at, decided in seen:
        is_lost = decided and not any(start <= at < end for start, end in understood)
        if decided and is_lost and not may_guard(conditions.project, conditions.cpp.path, at):
            found.append(Outcome([decided], obstacle=IN_DOUBT))
    return without_leftovers(comparisons, found)


def without_leftovers(comparisons: Comparisons, found: list[Outcome]) -> list[Outcome]:
    """Take the edit from each outcome that would leave something unused, or retype a function."""
    gone = [span for outcome in found for span in outcome.gone]
    leftovers = Leftovers(comparisons, gone)
    for index, outcome in enumerate(found):
        if obstacle := signatures.obstacle(comparisons.cpp, outcome.gone, gone):
            found[index] = Outcome(outcome.decided, obstacle=obstacle)
        elif unused := leftovers.obstacle(outcome.gone):
            obstacle = f"the {unused.kind} '{unused.name}' would be left unused"
            found[index] = Outcome(outcome.decided, obstacle=obstacle)
    return found


class Conditions:
    """The conditions of one file that have to do with a version."""

    def __init__(
        self,
        comparisons: Comparisons,
        text: Text,
        seen: Sequence[Candidate],
        settled: Mapping[Location, bool] | None = None,
    ) -> None:
        self.comparisons = comparisons
        self.model = comparisons.model
        self.project = comparisons.model.project
        self.cpp = comparisons.cpp
        self.tree = comparisons.file_model.tree
        self.text = text
        self.lowering = Lowering(comparisons, settled=settled)
        places = [candidate.at for candidate in seen]
        known, names, roots = set(places), set[str](), set[Location]()
        for at in places:
            nodes = above(self.cpp, at) if self.tree.code[at] != 0x20 else []
            roots.update(filter(is_root, nodes))
            names.update(loc.text for loc in nodes[:1])
            uses = {use.at for variable in self._variables_set(nodes) for use in variable.uses}
            places += sorted(uses - known)
            known |= uses
        # From the end, so that a variable's readers come before its value.
        self.roots = sorted(roots, key=lambda root: (-root.start, root.end))
        self._versioned = self.model.versioned | names

    def _variables_set(self, nodes: Sequence[Location]) -> Iterator[Variable]:
        """Yield those that may get their value from the version that the first node names."""
        yield from outputs.variables_filled(self.comparisons, nodes[0]) if nodes else ()
        for declarator in (loc for loc in nodes if loc.kind == "init_declarator"):
            names = (loc for loc in declarator.children[0].walk() if loc.kind == "identifier")
            yield from filter(None, map(variable_at, names))

    def outcomes(self) -> Iterator[Outcome]:
        # Conditions that stay for now, and with them the value of any variable that they read.
        pending: list[Span] = []
        for loc in self.roots:
            decision = self.decide(loc)
            if decision.decided or decision.stuck:
                if not self.is_guard(loc, decision.value) and not self._feeds(loc, pending):
                    yield from self.edit(loc, decision)
                pending.append((loc.start, loc.end))

    def decide(self, loc: Location) -> Decision:
        test = self.lowering.test(loc)
        decision = Decision(self.model.space, test, True, False)
        # The operands' types are asked for only where there is something to decide.
        if (decision.decided or decision.stuck) and not self._is_only_tested(loc, test):
            return Decision(self.model.space, test, False, False)
        return decision

    def stopping(self, owner: Location) -> tuple[Stopping, Stopping]:
        return stopping_branches(self.project, owner, self._versioned)

    def is_guard(self, loc: Location, value: bool | None) -> bool:
        """Whether a test is a floor guard's, or would be missed on the way to one."""
        if is_asserted(self.tree, loc.start):
            return True
        then, other = self.stopping(owner) if (owner := tester(loc)) else (Stopping.NO,) * 2
        if then is Stopping.YES or (other is Stopping.YES and value is not False):
            return True
        is_alone = all(leaf.subjects for leaf in self.lowering.test(loc).leaves())
        return is_alone and bool((then and not value) or (other and value is not False))

    def _feeds(self, loc: Location, pending: Sequence[Span]) -> bool:
        """Whether a guard, or a `pending` test, reads what a test is stored in or returned from."""
        parent = ungrouped(loc).parent
        if parent and parent.kind == "return_statement":
            names = [function.name for function in loc.enclosing_functions() if function.name]
            return bool(names) and self._is_guarded_by_name(names[-1])
        if not parent or parent.kind not in ("init_declarator", "assignment_expression"):
            return False
        *_, name = parent.children[0].walk()
        if not (variable := variable_at(name)):
            return self._is_guarded_by_name(name.text)
        for at in (use.at for use in variable.uses if use.at >= loc.end):
            if any(start <= at < end for start, end in pending) or is_asserted(self.tree, at):
                return True
            if any(self.is_guard(root, None) for root in filter(is_root, above(self.cpp, at))):
                return True
        return False

    def _is_guarded_by_name(self, name: str) -> bool:
        """Whether a guard in this file, or in one that includes it, tests a name."""
        project, word = self.project, name.encode("latin-1")
        for path in sorted(project.graph.ancestors(self.cpp.path)):
            tree = project.readable_tree(path) if word in project.data(path) else None
            if tree and any(may_guard(project, path, at) for at in find_word(tree.code, word)):
                return True
        return False

    def edit(self, loc: Location, decision: Decision) -> Iterator[Outcome]:
        decided, owner, test = decision.decided or decision.stuck, tester(loc), decision.root
        value, parent = decision.value, loc.parent or loc
        if mistake := decision.mistake or self._other_mistake(test.start, test.end):
            yield Outcome(decided, mistake=mistake)
        elif obstacle := self._obstacle(loc, test):
            yield Outcome(decided, obstacle=obstacle)
        elif self._drops_an_effect(decision):
            yield Outcome(decided, obstacle=SIDE_EFFECT)
        elif decision.constants:
            yield Outcome(decided, obstacle="the other operand would no longer be made a bool")
        elif value is False and owner and owner.kind == "for_statement":
            yield Outcome(decided, obstacle="the loop's first statement may have to run")
        elif value is not None and parent.kind in ("expression_statement", "comma_expression"):
            yield Outcome(decided, obstacle="a statement without any effect would be left")
        elif owner and (owner.kind, value) in _STATEMENTS:
            if len(parent.children) > 1:
                yield Outcome(decided, obstacle="the statement before the condition has to run")
            else:
                yield take_branch(self.comparisons, self.text, owner, bool(value), decided)
        elif value is not None and owner and owner.kind == "conditional_expression":
            yield self._choose(owner, decision)
        else:
            # A macro's argument may need its parentheses.
            callee = callee_name(parent.parent) if parent.parent else ""
            is_macro = callee in self.project.macros or looks_like_macro(callee)
            yield from self.text.simplify(decision, parent.kind in _LOOSE and not is_macro)

    def _obstacle(self, loc: Location, test: Test) -> str:
        tree, macros = self.tree, self.project.macros
        if directives_in(tree, test.start, test.end):
            return DIRECTIVE
        if is_in_doubt(loc, test.op == LEAF):
            return IN_DOUBT
        fate = fate_of(tree, test.start, test.end, macros)
        calls = enclosing_calls(tree, test.start) if not fate.can_be_respelled else ()
        # A macro from outside the project that is given whole statements is taken to run them.
        is_text = fate & (Fate.STRINGIFIED | Fate.PASTED)
        for name, _, opening in calls:
            is_near = opening >= statement_start(tree.code, test.start)
            if (name in macros or looks_like_macro(name)) and (is_text or is_near):
                return f"the macro {name} may use the text of its argument"
        if self.comparisons.is_about_a_device(test) and _may_select(loc):
            return "it may be picking out the supported GPUs"
        return ""

    def _drops_an_effect(self, decision: Decision) -> bool:
        """Whether an operand that is now evaluated would go, and its type may give it an effect."""
        gone = decision.dropped if decision.value is None else [decision.root]
        last = max(leaf.start for leaf in decision.root.leaves() if leaf.subjects)
        leaves = (leaf for test in gone for leaf in test.leaves() if not leaf.subjects)
        operands = (self.cpp.at(leaf.start, leaf.end) for leaf in leaves if leaf.start < last)
        return any(operand and may_run_code(self.cpp, operand) for operand in operands)

    def _other_mistake(self, start: int, end: int) -> str:
        """Return one about a helper, or a library without a policy. Looking loads every pack."""
        macros = {word for word in words_in(self.tree.code[start:end]) if looks_like_macro(word)}
        if self.model.header_of.keys() >= macros:
            return ""
        found = next(mistakes_in_code(self.model, self.cpp.path, start, end), None)
        return f"{found.reason} ({found.rule})" if found else ""

    def _is_only_tested(self, loc: Location, test: Test) -> bool:
        """Whether any one operand could stand for a condition, with only its truth being used."""
        cpp, owner = self.cpp, tester(loc)
        if owner and "constexpr" not in owner.text.partition("(")[0].split()[1:2]:
            return True
        if not owner and not becomes_bool(cpp, loc):
            return False
        operands = (cpp.at(leaf.start, leaf.end) for leaf in test.leaves() if not leaf.boolean)
        types = (cpp.type_of(operand) if operand else None for operand in operands)
        # `if constexpr` refuses a number, and `bool b =` a class whose conversion is explicit.
        return all(type_ == BOOL or (not owner and is_scalar(type_)) for type_ in types)

    def _choose(self, owner: Location, decision: Decision) -> Outcome:
        """Both values give `?:` its type, so one can stand for it only if they are alike."""
        start, end, (then, other) = owner.start, owner.end, branches(owner)
        if directives_in(self.tree, start, end):
            return Outcome(decision.decided, obstacle=DIRECTIVE)
        if not then or not other or has_error(owner):
            return Outcome(decision.decided, obstacle=IN_DOUBT)
        kept, holder = then if decision.value else other, ungrouped(owner).parent
        # A plain 0 is a null pointer too, and may pick another overload.
        is_null = kept.text.rstrip("uUlL") == "0" and holder and holder.kind.endswith("_list")
        if is_null or not literal_type(then) or literal_type(then) != literal_type(other):
            obstacle = "the other value may decide the type of the result"
            return Outcome(decision.decided, obstacle=obstacle)
        group = owner.parent
        if group and connective(group) == GROUP and not tester(group):
            last = before(self.tree.code, group.start)[-1:]
            if last in b"=:?,(+-*/%&|^" and kept.text[0] not in "+-":
                start, end = group.start, group.end
        return self.text.choose(decision, (start, end), (kept.start, kept.end))


def _may_select(loc: Location) -> bool:
    """Whether a test is in a loop, or gives a function's yes or no."""
    owner, parent = tester(loc), loc.parent
    inside = owner.walk() if owner and owner.kind == "if_statement" else ()
    returns = ("".join(part.text.split()) for part in inside if part.kind == "return_statement")
    is_returned = parent and parent.kind == "return_statement"
    return bool(is_returned or loc.enclosing(*LOOPS) or any(text in _ANSWERS for text in returns))
