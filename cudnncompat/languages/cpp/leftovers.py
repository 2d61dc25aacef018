"""Declarations that only removed code used: variables, labels, type aliases and static functions.

A compiler warns of most of them. So `dead-helper` removes them, and `dead-runtime-check` holds back
a fix that would leave one which cannot be removed.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.cpp.macro_effects import (
    calls_naming,
    hidden_names,
    may_paste,
    pasted_pieces,
)
from cudnncompat.languages.cpp import fields, outputs, statics
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.lowering import Lowering
from cudnncompat.languages.cpp.region import Region, Regions, statement_start
from cudnncompat.languages.cpp.value_types import has_destructor, is_trivial
from cudnncompat.languages.cpp.variables import WRITE, Variable, occurrences, variables
from cudnncompat.memo import memoized
from cudnncompat.rewrite.layout import Span
from cudnncompat.solver.space import Formula
from cudnncompat.text import find_word, words_in

if TYPE_CHECKING:
    from tree_sitter import Node

PARAMETER = "parameter"
_ASSERT = re.compile(rb"\bassert\s*\(")
_CALL = re.compile(rb"\b(%s)\s*\(" % syntax.CAPITALS)
_COMPUTED = ("lambda_expression", "call_expression", "binary_expression")


class Leftover(NamedTuple):
    """A declaration. `spans` is the code to remove with it; without any, a person has to."""

    kind: str
    name: str
    at: int
    uses: Sequence[int]
    spans: Sequence[Span] = ()


class Leftovers:
    """Those of one file, once the code in the spans `gone` is taken for removed."""

    def __init__(self, comparisons: Comparisons, file: Regions, gone: Sequence[Span] = ()) -> None:
        self.comparisons = comparisons
        self.file_model = comparisons.file_model
        self.file = file
        self._gone = bytearray(len(file.flat))
        self._remove(gone)
        # If a macro has one brace of a pair, no scope is what it seems.
        self._is_balanced = file.flat.count(b"{") == file.flat.count(b"}")

    def _remove(self, spans: Sequence[Span]) -> None:
        for start, end in spans:
            self._gone[start:end] = b"\1" * (end - start)

    def since(self, before: Regions) -> list[Leftover]:
        """Those that had more uses in an earlier text of the file."""
        file = self.file
        found: list[Leftover] = []
        bodies = {file.flat[slice(*body)] for body in file.bodies}
        changed: dict[tuple[bytes, ...], list[bytes]] = {}
        for body in before.bodies:
            if before.flat[slice(*body)] not in bodies:
                head = before.head(body)
                changed.setdefault(tuple(head.split()), []).append(
                    head + before.tree.code[slice(*body)]
                )
        for body in file.bodies:
            head = file.head(body)
            earlier = changed.get(tuple(head.split()), ())
            if earlier and (region := file.around(body[0])):
                code = head + file.tree.code[slice(*body)]
                for name in sorted({n for old in earlier for n in _lost(before, old, code)}):
                    found += self._in_function(region, name)
        for name in sorted(_lost(before, before.tree.without_text, file.tree.without_text)):
            private = statics.private(file, self.file_model, name)
            found += self._in_file(name) if private and not private.is_in_doubt else ()
        self._remove([span for leftover in found for span in leftover.spans])
        return [one._replace(spans=()) if self.obstacle(one.spans) else one for one in found]

    def obstacle(self, spans: Sequence[Span]) -> Leftover | None:
        """One that cannot be removed, and that these spans were the last to use, at any remove."""
        file, pending = self.file, list(spans)
        for start, end in pending:
            region = file.around(start) if file.body_at(start) else None
            code = file.tree.code[start:end]
            for name in sorted(words_in(code) | hidden_names(file.macros, code)):
                local = self._in_function(region, name) if region else ()
                for found in (*local, *self._in_file(name), *self._field(name)):
                    if not any(start <= at < end for at in found.uses):
                        continue
                    if not found.spans and found.kind != PARAMETER:
                        return found
                    self._remove(found.spans)
                    pending += found.spans
        return None

    def _judge(self, found: Leftover, is_overloaded: bool = False) -> Iterator[Leftover]:
        """It, unless every supported build that used it still does. With any use left, it stays."""
        file_model, tree = self.file_model, self.file.tree
        space, code = file_model.space, tree.code

        def builds(places: Iterable[int]) -> Formula:
            return space.any(file_model.reach(tree.arm_at(at)) for at in places)

        left = [at for at in found.uses if not self._gone[at]]
        if self._gone[found.at] or (left and len(left) == len(found.uses)):
            return
        # NDEBUG takes away what is in an `assert`, and a macro's body may never be expanded.
        firm = [
            at
            for at in left
            if code[at] != 0x20 and not _ASSERT.search(code, statement_start(code, at), at)
        ]
        lost = space.and_(file_model.model.supported, builds({*found.uses}.difference(left)))
        if not firm or is_overloaded or space.without(lost, builds(firm)):
            yield found if self._is_balanced and not left else found._replace(spans=())

    def _in_file(self, name: str) -> Iterator[Leftover]:
        if found := statics.private(self.file, self.file_model, name):
            uses = [*found.uses, *calls_naming(self.file.macros, self.file.tree.code, name)]
            spans = found.spans if found.is_removable else ()
            # The calls that are left may all be of another overload.
            yield from self._judge(
                Leftover(found.kind, name, found.at, uses, spans), found.is_overloaded
            )

    def _field(self, name: str) -> Iterator[Leftover]:
        """clang warns of a private field that no method uses."""
        file = self.file
        uses = list(filter(file.body_at, find_word(file.flat, name.encode("latin-1"))))
        is_unused = uses and all(self._gone[at] for at in uses)
        if is_unused and fields.is_private(self.file_model, name):
            yield Leftover("private field", name, uses[0], uses)

    def _in_function(self, region: Region, name: str) -> Iterator[Leftover]:
        declared = [
            *_labels(region, name),
            *_captures(region, name),
            *filter(
                None, (self._variable(region, variable) for variable in variables(region, name))
            ),
        ]
        code = region.tree.code[region.start : region.end]
        if declared and not may_paste(_pieces(region), name):
            hidden = [region.start + at for at in calls_naming(region.macros, code, name)]
            for found in declared:
                if found.spans and self._may_be_used_unseen(region, found):
                    found = found._replace(spans=())
                yield from self._judge(found._replace(uses=[*found.uses, *hidden]))

    def _may_be_used_unseen(self, region: Region, found: Leftover) -> bool:
        """Whether a macro from outside the project may name it. None reads a version's variable."""
        model, code = self.file_model.model, region.tree.code
        own = words_in(b" ".join(code[slice(*span)] for span in found.spans))
        if any(name in model.versioned or self.comparisons.getters(name) for name in own):
            return False
        start, end = region.start, region.end
        if found.kind != "label":
            blocks = (node for node in region.above(found.at) if node.type == "compound_statement")
            block = None if region.root.has_error else next(blocks, None)
            start, end = found.at, region.span(block)[1] if block else end
        calls = _CALL.finditer(code, start, end)
        names = (call[1].decode() for call in calls if not self._gone[call.start()])
        return any(name not in region.macros and name not in model.versioned for name in names)

    def _variable(self, region: Region, variable: Variable) -> Leftover | None:
        """None for one that no compiler would warn of."""
        lowering, value = Lowering(self.comparisons, region, self._gone), variable.value
        if value and value.type == "initializer_list" and value.named_child_count == 1:
            value = value.named_children[0]
        setters = dict(self._setters(lowering, variable))
        reads = [use.at for use in variable.uses if use.at not in setters]
        if region.root.has_error:
            # The parser may have ended its scope too soon.
            later = {at for _, at in occurrences(region, variable.name) if at > variable.at}
            reads = sorted(later.union(reads).difference(setters))
        if variable.is_parameter:
            is_own = not setters and not variable.statement.parent
            return Leftover(PARAMETER, variable.name, variable.at, reads) if is_own else None
        start, end = region.span(variable.statement)
        type = (lowering.types.of(value) or "") if variable.type == "auto" else variable.type
        # The parser is not shown attributes, nor the macros that stand for them.
        head = region.tree.code[statement_start(region.flat, start) : end]
        if re.search(rb"(?i:unused)|\bextern\b(?!\s+__shared__)", head) or has_destructor(type):
            return None
        is_alias = variable.statement.type in ("type_definition", "alias_declaration")
        # What `auto` makes of another variable may be an object that has to live on.
        is_computed = variable.type == "auto" and value and value.type in _COMPUTED and not setters
        spans = [
            _declarator(region, variable),
            *(s for at, s in setters.items() if not self._gone[at]),
        ]
        is_plain = (is_alias or is_computed or is_trivial(type)) and (
            not value or lowering.is_pure(value)
        )
        removal = [span for span in spans if span] if is_plain and all(spans) else []
        return Leftover(
            "type alias" if is_alias else "variable", variable.name, variable.at, reads, removal
        )

    def _setters(self, lowering: Lowering, variable: Variable) -> Iterator[tuple[int, Span | None]]:
        """Each use that only sets a variable, with its statement if that can be removed."""
        region = lowering.region
        for use in variable.uses:
            write, is_whole = use.node.parent, use.node.type == "identifier"
            is_own = "&" not in variable.type and (is_whole or "*" not in variable.type)
            if output := outputs.output(self.comparisons, region, use):
                is_idle = outputs.is_bare(output.call) and lowering.is_pure(output.call)
                if is_idle and (span := _statement(region, output.call.parent)):
                    yield use.at, span
            elif use.kind == WRITE and is_own and write and outputs.is_bare(write):
                value = write.child_by_field_name("right")
                is_pure = is_whole and (not value or lowering.is_pure(value))
                yield use.at, _statement(region, write.parent) if is_pure else None


def _labels(region: Region, name: str) -> Iterator[Leftover]:
    places = occurrences(region, name)
    for node, at in places:
        if node.parent and node.parent.type == "labeled_statement" and node.next_named_sibling:
            uses = [use for _, use in places if use != at]
            yield Leftover("label", name, at, uses, [(at, region.flat.index(b":", at) + 1)])


def _captures(region: Region, name: str) -> Iterator[Leftover]:
    """clang warns of one that its lambda does not use."""
    places = occurrences(region, name)
    for node, at in places:
        captures = node.parent
        if captures and captures.type == "lambda_capture_specifier" and captures.parent:
            end = region.span(captures.parent)[1]
            if uses := [use for _, use in places if at < use < end]:
                yield Leftover("capture", name, at, uses)


@memoized
def _pieces(region: Region) -> set[str]:
    return pasted_pieces(region.macros, region.tree.code[region.start : region.end])


def _lost(before: Regions, old: bytes, new: bytes) -> set[str]:
    """The names that some code has less often than it had, if only in its macros, but still has."""
    counts = syntax.word_counts(new)
    fewer = b" ".join(syntax.word_counts(old) - counts)
    lost = words_in(fewer) | hidden_names(before.macros, fewer)
    return {name for name in lost if name.encode("latin-1") in counts}


def _declarator(region: Region, variable: Variable) -> Span | None:
    """The whole statement, unless it declares other variables too."""
    statement = variable.statement
    whole = _statement(region, statement) if statement.type != "for_range_loop" else None
    spans = list(map(region.span, statement.children_by_field_name("declarator")))
    if len(spans) < 2 or not whole:
        return whole
    if index := spans.index(region.span(variable.declarator)):
        return spans[index - 1][1], spans[index][1]
    # Without its `*`, the next name could touch the type.
    return (spans[0][0], spans[1][0]) if region.flat[spans[0][0] - 1] in b" \t\n" else None


def _statement(region: Region, node: "Node | None") -> Span | None:
    """The span of a statement, if it can be removed without a change to those around it."""
    if not node or node.has_error or not node.parent or node.parent.type != "compound_statement":
        return None
    (start, end), tree = region.span(node), region.tree
    is_alone = not tree.code[statement_start(tree.code, start) : start].strip()
    has_directive = any(start < directive.start < end for directive in tree.directives)
    defines_type = re.match(rb"[^=(]*\b(?:struct|class|enum|union)\b[^=(]*\{", tree.code[start:end])
    return (start, end) if is_alone and not has_directive and not defines_type else None
