"""Takes a branch out of a C++ `if`, and lifts what is left."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cudnncompat.analysis.dead.expressions import Decided
from cudnncompat.cpp import syntax
from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.cpp.macro_effects import (
    hides_label,
    hides_statements,
)
from cudnncompat.edit import Splice
from cudnncompat.languages.cpp.guards import statements, unreached
from cudnncompat.languages.cpp.lifting import lift, remove
from cudnncompat.languages.cpp.region import Region
from cudnncompat.rewrite.layout import Outcome, Span
from cudnncompat.text import find_word, words_in

if TYPE_CHECKING:
    from tree_sitter import Node

IN_DOUBT = "the code around it could not be parsed with certainty"
DIRECTIVE = "a preprocessor directive cuts across it"
_SCOPED = re.compile(r"(?i)scope|guard|defer|range$|timer$|lock$")
_DECLARE_NOTHING = (
    *("if", "for", "for_range_loop", "while", "do", "switch", "try", "return", "break"),
    *("continue", "goto", "throw", "compound", "co_return", "static_assert_declaration"),
)


class Statements:
    """The edits to the statements of one function."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.tree = region.tree
        self.text = region.text

    def take_branch(self, node: "Node", value: bool, decided: Sequence[Decided]) -> Outcome:
        region = self.region
        then, other, body = map(node.child_by_field_name, ("consequence", "alternative", "body"))
        then, other = then or body, other and other.named_children[-1]
        kept, dropped = (then, other) if value else (other, then)
        if obstacle := self._obstacle(node, kept, dropped):
            return Outcome(decided, obstacle=obstacle)
        start, end = region.span(node)
        gone = [region.span(dropped)] if dropped else []
        gone.append((start, region.span(then or node)[0]))
        in_block = self._is_in_block(node)
        if not kept:
            return Outcome(decided, "remove the statement", (self._removal(node, in_block),), gone)
        first, last = region.span(kept)
        # A remark at the end of an arm without braces goes where that arm does.
        dead_end = gone[0][1] if dropped else end
        if dropped and dropped.type != "compound_statement":
            dead_end = self._remark(dead_end, len(self.text.data) if value else first) or dead_end
        comments = self.text.comments_in(start if value else dead_end, first)
        if value and not self.text.is_one_line(last, end):
            end = dead_end
        inside = self.text.data[first + 1 : last - 1]
        if in_block and kept.type == "compound_statement" and not self._has_scope(kept):
            first, last = last - 1 - len(inside.lstrip()), first + 1 + len(inside.rstrip())
            if first > last:
                return Outcome(
                    decided, "remove the statement", (remove(self.text, start, end),), gone
                )
        tail = unreached(node, kept) if in_block else []
        if tail and self._always_ends(node, kept) and self._is_plain(tail, end):
            gone.append((end, end := region.span(tail[-1])[1]))
        elif value and other and (remark := self._remark(last, region.span(other)[0])):
            last = remark
        splice = lift(self.tree, self.text, (start, end), (first, last), comments)
        return Outcome(decided, "keep only the branch that is always taken", (splice,), gone)

    def _remark(self, after: int, before: int) -> int | None:
        """The end of a comment that directly follows a statement, on the same line."""
        found = next(
            (comment for comment in self.tree.comments if after <= comment[0] < before), None
        )
        return found[1] if found and not self.text.data[after : found[0]].strip(b" \t") else None

    def _obstacle(self, node: "Node", kept: "Node | None", dropped: "Node | None") -> str:
        region = self.region
        start, end = region.span(node)
        code = self.tree.code
        stray_else = _next_word(code, end) == b"else" and not _precedes_else(node)
        if node.has_error or code[end - 1] not in b";}" or stray_else:
            return IN_DOUBT
        if dropped and self._has_label(dropped):
            return "a label in the dead code can still be jumped to"
        bare = [
            branch for branch in (kept, dropped) if branch and branch.type != "compound_statement"
        ]
        if dropped and any(
            hides_statements(region.macros, region.spelling(branch).partition("(")[0].strip("; "))
            for branch in bare
        ):
            return "a macro in a branch without braces may be more than one statement"
        if kept and kept.type == "declaration":
            return IN_DOUBT
        parts = [region.span(branch) for branch in (kept, dropped) if branch]
        for chain in self.tree.chains:
            edges = [chain.opener.start, *(arm.closer.start for arm in chain.arms)]
            if any(start < edge < end for edge in edges):
                whole = any(a < edges[0] and edges[-1] < b for a, b in parts)
                if not whole or any(map(self._is_hidden, edges, edges[1:])):
                    return DIRECTIVE
        for directive in self.tree.directives:
            lost = start < directive.start < end and not (
                kept and _holds(parts[0], directive.start)
            )
            if lost and not syntax.is_local(directive):
                return DIRECTIVE
        return "" if self._stands_alone(start, end) else DIRECTIVE

    def _is_hidden(self, start: int, end: int) -> bool:
        """Whether some code was kept from the parser, as an arm that cuts across the syntax is."""
        return bool(self.tree.code[start:end].strip()) and not self.region.flat[start:end].strip()

    def _stands_alone(self, start: int, end: int) -> bool:
        """Whether what comes before and after a statement is the same in every build."""
        code = self.tree.code
        before, after = _previous(code, start), end + len(code[end:]) - len(code[end:].lstrip())
        for chain in self.tree.chains:
            edges = [chain.opener.start, *(arm.closer.start for arm in chain.arms)]
            if any(before < edge < start for edge in edges):
                ends = (code[_previous(code, edge)] for edge in edges)
                if not all(last in b";{}:" for last in ends):
                    return False
            if any(end <= edge < after for edge in edges) and any(
                _next_word(code, edge) == b"else" for edge in edges
            ):
                return False
        return True

    def _is_in_block(self, node: "Node") -> bool:
        """A macro or a pragma before a statement may govern it, as a loop's head would."""
        start = self.region.span(node)[0]
        before = _previous(self.tree.code, start)
        if any(
            before < directive.start < start and directive.name == "pragma"
            for directive in self.tree.directives
        ):
            return False
        parent = node.parent.type if node.parent else ""
        marks = b";{}" if parent in ("compound_statement", "case_statement") else b""
        if node.parent and parent == "case_statement":
            # A label needs a statement, and any `if` after it may be about to go as well.
            later = [
                child for child in node.parent.named_children if child.start_byte >= node.end_byte
            ]
            # In C, a declaration is no statement.
            if not all(child.type.endswith("statement") for child in later):
                later = []
            arm = self.tree.arm_at(start)
            arms = [None, *(arm.outwards() if arm else ())]
            stay = (self.region.span(child)[0] for child in later if child.type != "if_statement")
            marks += b":" * any(self.tree.arm_at(offset) in arms for offset in stay)
        return self.tree.code[before] in marks

    def _always_ends(self, node: "Node", kept: "Node") -> bool:
        """Whether no conditional or macro governs a branch's last statement."""
        last = statements(kept)[-1]
        at = self.region.span(last)[0]
        is_free = last == kept or self.tree.code[_previous(self.tree.code, at)] in b";{}"
        return is_free and self.region.is_built_with(at, self.region.span(node)[0])

    def _is_plain(self, tail: list["Node"], start: int) -> bool:
        """Whether code that follows a jump can simply go."""
        region = self.region
        end = region.span(tail[-1])[1]
        if any(child.has_error or self._has_label(child) for child in tail):
            return False
        names = words_in(self.tree.code[start:end])
        # A macro from outside the project may be a `case`.
        is_hidden = any(looks_like_macro(name) and name not in region.macros for name in names)
        if is_hidden and any(outer.type == "switch_statement" for outer in region.above(start - 1)):
            return False
        return not any(start <= directive.start < end for directive in self.tree.directives)

    def _has_label(self, node: "Node") -> bool:
        """Other than the cases of a `switch` that is inside it."""
        nodes = list(syntax.walk(node))
        switches = [inner.byte_range for inner in nodes if inner.type == "switch_statement"]
        return hides_label(
            self.region.macros, self.tree.code[slice(*self.region.span(node))]
        ) or any(
            inner.type == "labeled_statement"
            or (
                inner.type == "case_statement"
                and not any(_holds(switch, inner.start_byte) for switch in switches)
            )
            for inner in nodes
        )

    def _has_scope(self, block: "Node") -> bool:
        """Whether a block may declare something, if only through a macro."""
        for child in statements(block):
            if child.type == "expression_statement":
                name = re.match(rb"(?:\w*\s*::\s*)*(\w*)", self.region.code(child))
                shifts = re.match(rb"\w+\s*\([^;]*?\)\s*<<", self.region.code(child))
                if name and not shifts and self._may_declare(name[1].decode(), child):
                    return True
            elif child.type.removesuffix("_statement") not in _DECLARE_NOTHING:
                return True
        start, end = self.region.span(block)
        # Some pragmas, such as those for floating point, hold to the end of their block.
        inside = (directive for directive in self.tree.directives if start < directive.start < end)
        if any(one.name == "pragma" and not syntax.is_local(one) for one in inside):
            return True
        # The parser is not shown a macro that stands alone on its line.
        spans = [self.region.span(child) for child in statements(block)]
        edges = [start + 1, *(at for span in spans for at in span), end - 1]
        return any(
            self.tree.code[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True)
        )

    def _may_declare(self, name: str, statement: "Node") -> bool:
        kinds = [child.type for child in statement.named_children]
        code, start = self.region.code(statement), self.region.span(statement)[0]
        sites = self.region.macros.sites(name)
        if sites:
            starts = (site.definition.body[:1] if site.definition else () for site in sites)
            is_closed = all(first in (("do",), ("{",), ("(",)) for first in starts)
            return not is_closed or hides_statements(self.region.macros, name)
        # `Guard(g);` declares `g`, and a library's `nvtx_range(k);` may be a macro that does too.
        call = re.fullmatch(rb"[\w:]+\s*\(\s*(?:([A-Za-z_]\w*)\s*|.*)\)\s*;", code, re.DOTALL)
        is_new = call and call[1] and not any(find_word(self.tree.data, call[1], 0, start))
        if call and (_SCOPED.search(name) or (is_new and name[:1].isupper())):
            return True
        # `T<A> x;` can pass for comparisons, and `T *p;` for a product.
        is_macro = looks_like_macro(name) and "assignment_expression" not in kinds
        return is_macro or (kinds == ["binary_expression"] and b"<<" not in code)

    def _removal(self, node: "Node", in_block: bool) -> Splice:
        if node.parent and node.parent.type == "else_clause":
            return self._without(node.parent)
        start, end = self.region.span(node)
        return remove(self.text, start, end) if in_block else Splice(start, end, b"{}")

    def _without(self, clause: "Node") -> Splice:
        keyword, end = self.region.span(clause)
        if _next_word(self.tree.code, end) == b"else":
            # An outer `else` would otherwise join this `if`.
            return Splice(self.region.span(clause.named_children[-1])[0], end, b"{}")
        before = _previous(self.tree.code, keyword) + 1
        if not self.text.data[before:keyword].strip(b" \t"):
            return Splice(before, end)
        return remove(self.text, keyword, end)

    def without_else(self, node: "Node") -> tuple[Splice, ...]:
        """The removal of an `if`'s `else` branch, if nothing stands in its way."""
        clause = node.child_by_field_name("alternative")
        then = node.child_by_field_name("consequence")
        if not clause or self._obstacle(node, then, clause.named_children[-1]):
            return ()
        splice = self._without(clause)
        return () if splice.text else (splice,)


def _holds(span: Span, at: int) -> bool:
    return span[0] <= at < span[1]


def _previous(code: bytes, at: int) -> int:
    """The last byte of code before an offset."""
    return max(len(code[:at].rstrip()) - 1, 0)


def _next_word(code: bytes, at: int) -> bytes:
    found = re.compile(rb"\s*(\w*)").match(code, at)
    return found[1] if found else b""


def _precedes_else(node: "Node") -> bool:
    """Whether the parse has the `else` of an outer `if` after a statement."""
    while node.parent and not node.next_sibling:
        node = node.parent
    return bool(node.next_sibling and node.next_sibling.type == "else_clause")
