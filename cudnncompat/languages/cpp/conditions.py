"""Finds the conditions in a C++ file's code that the policy decides, and the edit for each."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cudnncompat.analysis.dead.expressions import GROUP, LEAF, Decision, Test
from cudnncompat.analysis.mistakes.suspects import mistakes_in_code
from cudnncompat.cpp import macro_effects as expansion
from cudnncompat.cpp import syntax
from cudnncompat.cpp.arguments import Fate, fate_of, looks_like_macro
from cudnncompat.languages.cpp import guards, outputs, signatures
from cudnncompat.languages.cpp.candidates import Candidate
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.enforcement import Enforcement
from cudnncompat.languages.cpp.leftovers import Leftovers
from cudnncompat.languages.cpp.lowering import Lowering, connective, is_root, tester
from cudnncompat.languages.cpp.region import Region, Regions, statement_start
from cudnncompat.languages.cpp.statements import DIRECTIVE, IN_DOUBT, Statements
from cudnncompat.languages.cpp.value_types import is_scalar
from cudnncompat.languages.cpp.variables import Variable, variable_at
from cudnncompat.rewrite.layout import Outcome, Span
from cudnncompat.text import words_in

if TYPE_CHECKING:
    from tree_sitter import Node

_LOOSE = ("init_declarator", "return_statement", "argument_list", "condition_clause")
_PARAMETER = re.compile(rb"\w+[\s*&]+\w+\s*[,)][^;{}]*(?=\{)")
_STATEMENTS = (("if_statement", True), ("if_statement", False), ("while_statement", False))
_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")


def outcomes(comparisons: Comparisons, file: Regions, seen: Sequence[Candidate]) -> list[Outcome]:
    found: list[Outcome] = []
    for region, inside in by_region(file, seen).items():
        conditions = region and Conditions(comparisons, region, inside)
        found += conditions.outcomes() if conditions else ()
        for at, decided in inside:
            is_understood = conditions and conditions.is_understood(at)
            if decided and not is_understood and not guards.may_guard(file.tree, at):
                found.append(Outcome([decided], obstacle=IN_DOUBT))
    return without_leftovers(comparisons, file, found)


def by_region(file: Regions, seen: Sequence[Candidate]) -> dict[Region | None, list[Candidate]]:
    found: dict[Region | None, list[Candidate]] = {}
    for candidate in seen:
        at = candidate.at
        # A parameter of a record's type belongs to the body that follows it.
        head = None if file.body_at(at) else _PARAMETER.match(file.flat, at)
        at = head.end() if head and file.body_at(head.end()) else at
        found.setdefault(file.around(at), []).append(candidate)
    return found


def without_leftovers(
    comparisons: Comparisons, file: Regions, found: list[Outcome]
) -> list[Outcome]:
    """Takes the edit from each outcome that would leave something unused, or retype a function."""
    gone = [span for outcome in found for span in outcome.gone]
    leftovers = Leftovers(comparisons, file, gone)
    for index, outcome in enumerate(found):
        if obstacle := signatures.obstacle(file, outcome.gone, gone):
            found[index] = Outcome(outcome.decided, obstacle=obstacle)
        elif unused := leftovers.obstacle(outcome.gone):
            obstacle = f"the {unused.kind} '{unused.name}' would be left unused"
            found[index] = Outcome(outcome.decided, obstacle=obstacle)
    return found


def _is_discarded(node: "Node") -> bool:
    return bool(node.parent and node.parent.type in ("expression_statement", "comma_expression"))


class Conditions:
    """The conditions of one function or declaration that have to do with a version."""

    def __init__(self, comparisons: Comparisons, region: Region, seen: Sequence[Candidate]) -> None:
        self.comparisons = comparisons
        self.model = comparisons.model
        self.path = comparisons.file_model.path
        self.region = region
        self.code = region.tree.code
        self.text = region.text
        self.lowering = Lowering(comparisons, region)
        places = [candidate.at for candidate in seen]
        for at in places:
            uses = (use.at for variable in self._variables_set(at) for use in variable.uses)
            places += sorted(set(uses).difference(places))
        roots = {node: None for at in places for node in region.above(at) if is_root(node)}
        # From the end, so that a variable's readers come before its value.
        self.roots = sorted(roots, key=lambda root: -root.start_byte)
        self.enforcement = Enforcement(self.lowering, places)

    def _variables_set(self, at: int) -> Iterator[Variable]:
        """Those that may get their value from the version that is named at an offset."""
        region = self.region
        yield from outputs.variables_filled(self.comparisons, region, at)
        for node in region.above(at):
            name = node.type == "init_declarator" and re.search(r"\w+", region.spelling(node))
            if name and (
                found := variable_at(region, name[0], region.span(node)[0] + name.start())
            ):
                yield found

    @cached_property
    def _understood(self) -> list[Span]:
        leaves = (leaf for root in self.roots for leaf in self.lowering.test(root).leaves())
        return [(leaf.start, leaf.end) for leaf in leaves if leaf.subjects]

    def is_understood(self, at: int) -> bool:
        return any(start <= at < end for start, end in self._understood)

    def outcomes(self) -> Iterator[Outcome]:
        # Conditions that stay for now, and with them the value of any variable that they read.
        pending: list[Span] = []
        for node in self.roots:
            decision, enforcement = self.decide(node), self.enforcement
            if decision.decided or decision.stuck:
                if not (
                    enforcement.is_guard(node, decision.value) or enforcement.feeds(node, pending)
                ):
                    yield from self.edit(node, decision)
                pending.append(self.region.span(node))

    def decide(self, node: "Node") -> Decision:
        test = self.lowering.test(node)
        return Decision(self.model.space, test, self._is_only_tested(node, test), False)

    def edit(self, node: "Node", decision: Decision) -> Iterator[Outcome]:
        decided, owner, test = decision.decided or decision.stuck, tester(node), decision.root
        if mistake := decision.mistake or self._other_mistake(test.start, test.end):
            yield Outcome(decided, mistake=mistake)
        elif obstacle := self._obstacle(node, test):
            yield Outcome(decided, obstacle=obstacle)
        elif decision.constants:
            yield Outcome(decided, obstacle="the other operand would no longer be made a bool")
        elif decision.value is False and owner and owner.type == "for_statement":
            yield Outcome(decided, obstacle="the loop's first statement may have to run")
        elif decision.value is not None and _is_discarded(node):
            yield Outcome(decided, obstacle="a statement without any effect would be left")
        elif owner and (owner.type, decision.value) in _STATEMENTS:
            if node.parent and node.parent.named_child_count > 1:
                yield Outcome(decided, obstacle="the statement before the condition has to run")
            else:
                yield Statements(self.region).take_branch(owner, bool(decision.value), decided)
        elif decision.value is not None and owner and owner.type == "conditional_expression":
            yield self._choose(owner, decision)
        else:
            loose = bool(node.parent and node.parent.type in _LOOSE)
            yield from self.text.simplify(decision, loose and not self._is_macro_argument(node))

    def _obstacle(self, node: "Node", test: Test) -> str:
        region, macros = self.region, self.region.macros
        if any(test.start < directive.start < test.end for directive in region.tree.directives):
            return DIRECTIVE
        if self._is_in_doubt(node, test.op):
            return IN_DOUBT
        # A macro from outside the project that is given whole statements is taken to run them.
        near = syntax.callers(self.code, statement_start(self.code, test.start), test.start)
        for name in syntax.callers(region.flat, region.start - len(region.head), test.start):
            is_unknown = name in near and name not in macros and looks_like_macro(name)
            if is_unknown or (
                name in macros
                and fate_of(region.tree, test.start, test.end, macros)
                & (Fate.STRINGIFIED | Fate.PASTED)
            ):
                return f"the macro {name} may use the text of its argument"
        if self.comparisons.is_about_a_device(test) and self._may_select(node):
            return "it may be picking out the supported GPUs"
        return ""

    def _may_select(self, node: "Node") -> bool:
        """Whether a test is in a loop, or gives a function's yes or no."""
        owner = tester(node)
        code = self.region.code(owner) if owner and owner.type == "if_statement" else b""
        is_answer = re.search(rb"\breturn\s*(?:true|false|-1)\s*;", code)
        is_returned = node.parent and node.parent.type == "return_statement"
        above = self.region.above(self.region.span(node)[0])
        return bool(is_answer or is_returned or any(outer.type in _LOOPS for outer in above))

    def _other_mistake(self, start: int, end: int) -> str:
        """One about a helper, or about a library without a policy. Looking loads every pack."""
        macros = re.findall(r"\b[A-Z_][A-Z0-9_]+\b", self.code[start:end].decode("latin-1"))
        if self.model.header_of.keys() >= set(macros):
            return ""
        found = next(mistakes_in_code(self.model, self.path, start, end), None)
        return f"{found.reason} ({found.rule})" if found else ""

    def _is_only_tested(self, node: "Node", test: Test) -> bool:
        """Whether any one operand could stand for a condition, with only its truth being used."""
        region, types, owner = self.region, self.lowering.types, tester(node)
        if owner and not region.code(owner).startswith(b"if constexpr"):
            return True
        if not owner and types.destination(node) != "bool":
            return False
        operands = (leaf for leaf in test.leaves() if not leaf.boolean)
        found = [types.of(region.node_at(leaf.start, leaf.end)) for leaf in operands]
        # `if constexpr` refuses a number, and `bool b =` a class whose conversion is explicit.
        return all(type == "bool" or bool(owner) != is_scalar(type) for type in found)

    def _is_macro_argument(self, node: "Node") -> bool:
        call = node.parent and node.parent.parent
        return bool(
            call and call.type == "call_expression" and self.region.code(call)[:2].isupper()
        )

    def _is_in_doubt(self, node: "Node", op: str) -> bool:
        """The parser guesses at `<`, at casts and at macros, so its answer is checked."""
        start, end = self.region.span(node)
        for outer in self.region.above(start):
            if outer.type == "ERROR" or (outer.type == "template_argument_list" and op != LEAF):
                return True
            if outer.type.endswith(("statement", "declaration")):
                break
        names = words_in(self.code[start:end])
        if node.has_error or any(
            expansion.hides_operator(self.region.macros, name) for name in names
        ):
            return True
        before = self.code[max(start - 200, 0) : start].rstrip()
        if op == GROUP and not re.search(rb"(?<!return)(?<=[\w>])\Z", before):
            return False
        opens = before.endswith((b"(", b",", b"=", b"?", b":", b"{", b";", b"<", b"return"))
        return not opens or self.code[end : end + 200].lstrip()[:1] not in b"),;?:}>"

    def _choose(self, node: "Node", decision: Decision) -> Outcome:
        region = self.region
        then, other = map(node.child_by_field_name, ("consequence", "alternative"))
        start, end = region.span(node)
        if any(start < directive.start < end for directive in region.tree.directives):
            return Outcome(decision.decided, obstacle=DIRECTIVE)
        if not then or not other or node.has_error or then.type == "comma_expression":
            return Outcome(decision.decided, obstacle=IN_DOUBT)
        kept, dropped = (then, other) if decision.value else (other, then)
        if not self.lowering.types.can_stand_for(node, kept, dropped):
            obstacle = "the other value may decide the type of the result"
            return Outcome(decision.decided, obstacle=obstacle)
        parent = node.parent
        if parent and connective(parent) == GROUP and not tester(parent):
            first, last = region.span(parent)
            before, after = self.code[:first][-80:].rstrip(), self.code[last : last + 80].lstrip()
            is_alone = before.endswith((b"=", b":", b"?", b",", b"(")) and after[:1] in b";,):"
            is_call = re.search(rb"[\w>)\]]\Z", before) or after.startswith(b"(")
            # A macro may need the parentheses beside an operator.
            word = rb"[\w:.]+" if is_alone else rb"[a-z\d][\w:.]*"
            if re.fullmatch(word, region.code(kept)) and not is_call:
                start, end = first, last
        return self.text.choose(decision, (start, end), region.span(kept))
