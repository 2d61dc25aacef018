"""Declarations that only removed code used: variables, labels, types and static functions.

A compiler warns of most of them. So `dead-helper` removes them, and `dead-runtime-check` holds back
a fix that would leave one which cannot be removed.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cudnncompat.cpp import linkage, syntax
from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.cpp.bodies import above, changed_bodies, outermost_body
from cudnncompat.cpp.expressions import is_scalar, may_run_code
from cudnncompat.cpp.macro_effects import (
    calls_naming,
    hidden_names,
    may_paste,
    pasted_pieces,
    with_pragmas,
)
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import next_byte
from cudnncompat.cpp.statements import directives_in, has_error, is_bare, statement_start
from cudnncompat.cpp.type import Type
from cudnncompat.cpp.variables import Access, Variable, occurrences, variables_named
from cudnncompat.languages.cpp import outputs
from cudnncompat.languages.cpp.comparisons import Comparisons
from cudnncompat.languages.cpp.lowering import Lowering
from cudnncompat.memo import memoized
from cudnncompat.packs.code_words import all_code_words
from cudnncompat.rewrite.layout import Span
from cudnncompat.solver.space import Formula
from cudnncompat.text import find_word, words_in

PARAMETER = "parameter"
_COMPUTED = ("lambda_expression", "call_expression", "binary_expression", "number_literal")
# A compiler never reports an object of one of these standard classes as unused.
_NEVER_UNUSED = ("vector", "string", "function", "mutex", "map", "set", "_ptr")


class Leftover(NamedTuple):
    """A declaration. `spans` is the code to remove with it; without any, a person has to.

    One that `follows` can go only together with all the others.
    """

    kind: str
    name: str
    at: int
    uses: Sequence[int]
    spans: Sequence[Span] = ()
    follows: bool = False


class Leftovers:
    """Those of one file, once the code in the spans `gone` is taken for removed."""

    def __init__(self, comparisons: Comparisons, gone: Sequence[Span] = ()) -> None:
        self.comparisons = comparisons
        self.file_model = comparisons.file_model
        self.cpp = comparisons.cpp
        self.tree = comparisons.file_model.tree
        self.macros = comparisons.model.project.macros
        self._gone = bytearray(len(self.tree.data))
        self._remove(gone)
        # What `obstacle` has found to go with the spans that it was given.
        self._followers: list[Leftover] = []

    def _remove(self, spans: Sequence[Span]) -> None:
        for start, end in spans:
            self._gone[start:end] = b"\1" * (end - start)

    def since(self, before: CppFile) -> list[Leftover]:
        """Return those that had more uses in an earlier text of the file.

        If all can go, the functions that only they call come last.
        """
        found: list[Leftover] = []
        for body, earlier in changed_bodies(before, self.cpp):
            lost = {name for old in earlier for name in _lost(before, _code(old), _code(body))}
            found += [each for name in sorted(lost) for each in self._in_function(body, name)]
        old_tree = before.index.project.tree(before.path)
        lost = _lost(before, with_pragmas(old_tree), with_pragmas(self.tree))
        pieces = linkage.pasted_in(old_tree, before.index.project.macros)
        if fewer := pieces - linkage.pasted_in(self.tree, self.macros):
            words = (word for word in words_in(self.tree.code) if any(p in word for p in fewer))
            lost.update(word for word in words if may_paste(pieces, word))
        for name in sorted(lost):
            found += self._in_file(name, is_certain=True)
        self._remove([span for leftover in found for span in leftover.spans])
        judged = [one._replace(spans=()) if self.obstacle(one.spans) else one for one in found]
        # One that only a variable's value names waits for the pass after that variable has gone.
        is_chain = judged == found and all(one.kind == "function" for one in self._followers)
        return [*judged, *(one._replace(follows=True) for one in self._followers if is_chain)]

    def obstacle(self, spans: Sequence[Span]) -> Leftover | None:
        """Return one that has to stay, and that these spans were the last to use, at any remove."""
        pending = list(spans)
        for start, end in pending:
            body = next(map(outermost_body, above(self.cpp, start)), None)
            code = with_pragmas(self.tree)[start:end]
            for name in sorted(words_in(code) | hidden_names(self.macros, code)):
                local = self._in_function(body, name) if body else ()
                for found in (*local, *self._in_file(name), *self._field(name)):
                    if not any(start <= at < end for at in found.uses):
                        continue
                    if not found.spans and found.kind != PARAMETER:
                        return found
                    self._remove(found.spans)
                    pending += found.spans
                    self._followers += [found] * bool(found.spans)
        return None

    def _judge(self, found: Leftover, is_overloaded: bool = False) -> Leftover | None:
        """Return it, unless each build that used it still does. With any use left, it stays."""
        file_model, tree, space = self.file_model, self.tree, self.file_model.space

        def builds(places: Iterable[int]) -> Formula:
            return space.any(file_model.reach(tree.arm_at(at)) for at in places)

        left = [at for at in found.uses if not self._gone[at]]
        if self._gone[found.at] or (left and len(left) == len(found.uses)):
            return None
        # NDEBUG takes away what is in an `assert`, and a macro's body may never be expanded.
        heads = ((at, tree.code[statement_start(tree.code, at) : at]) for at in left)
        firm = [
            at for at, head in heads if tree.code[at] != 0x20 and "assert" not in words_in(head)
        ]
        lost = space.and_(file_model.model.supported, builds({*found.uses}.difference(left)))
        if firm and not is_overloaded and not space.without(lost, builds(firm)):
            return None
        return found._replace(spans=()) if left else found

    def _in_file(self, name: str, is_certain: bool = False) -> Iterator[Leftover]:
        """With `is_certain`, leave out one that something out of sight may name."""
        if not (found := linkage.private(self.cpp, name)):
            return
        first = found.declarations[0]
        uses = [*found.uses, *calls_naming(self.macros, self.tree.code, name)]
        # The calls that are left may all be of another overload.
        kind = "type alias" if first.kind == "alias" else first.kind
        unused = Leftover(kind, name, first.loc.start, uses, found.spans)
        if not (judged := self._judge(unused, found.is_overloaded)):
            return
        is_plain = found.stands_alone
        if first.kind == "variable":
            type_ = self.cpp.declared_type(first)
            is_plain = is_plain and self._runs_no_code(type_)
            if not is_plain and (found.is_constant or _is_never_unused(type_)):
                return
        is_named = linkage.may_be_named_elsewhere(self.cpp, found)
        is_free = not is_named and not linkage.may_be_found_by_argument(self.cpp, found)
        # No compiler warns of a type outside a function.
        if first.kind in ("alias", "class") and not (is_plain and is_free and judged.spans):
            return
        if not (is_named and is_certain):
            yield judged if is_plain and is_free else judged._replace(spans=())

    def _field(self, name: str) -> Iterator[Leftover]:
        """clang warns of a private field that no method uses."""
        places = list(find_word(self.tree.code, name.encode("latin-1")))
        left = [at for at in places if not self._gone[at]]
        # Its declaration is the one mention that is left, or else it is in a header.
        if len(left) > 1 or len(left) == len(places) or not linkage.may_be_field(self.cpp, name):
            return
        names = filter(None, map(self.cpp.at, places))
        uses = [loc for loc in names if loc.text == name and outermost_body(loc)]
        is_unused = uses and all(self._gone[loc.start] for loc in uses)
        if is_unused and linkage.is_private_field(self.cpp, uses[0]):
            yield Leftover("private field", name, uses[0].start, [loc.start for loc in uses])

    def _in_function(self, body: Location, name: str) -> Iterator[Leftover]:
        if name[0].isdigit():
            return
        start = statement_start(body.layout.code, body.start)
        calls = calls_naming(self.macros, self.tree.code[body.start : body.end], name)
        hidden = [body.start + at for at in calls]
        variables = (self._variable(each, hidden) for each in variables_named(body, name, start))
        for found in (*_labels_and_captures(body, name), *filter(None, variables)):
            if found.spans and self._may_be_used_unseen(body, found):
                found = found._replace(spans=())
            judged = self._judge(found._replace(uses=[*found.uses, *hidden]))
            if judged and not may_paste(self._pieces(body), name):
                yield judged

    @memoized
    def _pieces(self, body: Location) -> set[str]:
        return pasted_pieces(self.macros, self.tree.code[body.start : body.end])

    def _may_be_used_unseen(self, body: Location, found: Leftover) -> bool:
        """Whether a macro from outside the project may name it. None reads a version's variable."""
        model, code = self.file_model.model, self.tree.code
        own = words_in(b" ".join(code[slice(*span)] for span in found.spans))
        if any(name in model.versioned or self.comparisons.getters(name) for name in own):
            return False
        # A macro in lower case that names it would compile on, with the outer one of that name.
        if found.kind == "variable" and self.cpp.is_declared(found.name, body):
            return True
        start, end = body.start, body.end
        if found.kind != "label" and not has_error(body) and (loc := self.cpp.at(found.at)):
            start, end = found.at, (loc.enclosing("compound_statement") or body).end
        names = words_in(code[start:end]) - self.macros.names() - model.versioned
        for name in filter(looks_like_macro, names - {"assert"}):
            for at in find_word(code, name, start, end):
                is_first = not code[statement_start(code, at) : at].strip()
                if not self._gone[at] and (is_first or next_byte(code, at + len(name)) == b"("):
                    return True
        return False

    def _runs_no_code(self, type_: Type | None) -> bool:
        """Whether a variable of a type can come and go without running any code."""
        if not type_:
            return False
        item = type_.pointer(-1) if type_.is_array else type_
        if type_.is_reference or is_scalar(item):
            return True
        packs = self.file_model.model.settings.packs
        return item.origin == "outside" and all_code_words(packs).is_plain_type(item.name)

    def _variable(self, variable: Variable, hidden: Sequence[int]) -> Leftover | None:
        """Return None for one that is still read, or that no compiler would warn of."""
        lowering, value = Lowering(self.comparisons, self._gone), variable.value
        statement, name, at = variable.statement, variable.name, variable.at
        setters = dict(self._setters(lowering, variable))
        reads = [use.at for use in variable.uses if use.at not in setters]
        if not self._judge(Leftover("variable", name, at, [*reads, *hidden])):
            return None
        if variable.declaration.is_parameter:
            is_own = (
                not setters and variable.declaration.loc.scopes[0].kind == "function_definition"
            )
            return Leftover(PARAMETER, name, at, reads) if is_own else None
        # What `auto` makes of another variable may be an object that has to live on.
        is_computed = variable.is_auto and value and value.kind in _COMPUTED and not setters
        is_alias = variable.declaration.kind == "alias"
        is_plain = (
            is_alias or is_computed or not {"pointer", "reference"}.isdisjoint(variable.shape)
        )
        type_ = None if is_plain else variable.type_in(self.cpp)
        # The parser is not shown attributes, nor the macros that stand for them.
        head = self.tree.code[statement_start(statement.layout.code, statement.start) : at]
        is_extern = b"extern" in head.split() and b"__" not in head
        marks = head + self.tree.code[at + len(name) : statement.end].partition(b"=")[0]
        if b"unused" in marks.lower() or is_extern or _is_never_unused(type_):
            return None
        is_plain = (is_plain or self._runs_no_code(type_)) and "function" not in variable.shape
        spans = [_declarator(variable), *(s for use, s in setters.items() if not self._gone[use])]
        is_free = is_plain and all(spans) and (not value or lowering.is_pure(value))
        if value and is_free and not variable.shape and value.kind != "lambda_expression":
            is_free = not may_run_code(self.cpp, value)
        removal = [span for span in spans if span and is_free]
        return Leftover("type alias" if is_alias else "variable", name, at, reads, removal)

    def _setters(self, lowering: Lowering, variable: Variable) -> Iterator[tuple[int, Span | None]]:
        """Yield each use that only sets a variable, with its statement if that can be removed."""
        for use in variable.uses:
            write, is_whole = use.loc.parent, use.loc.kind == "identifier"
            is_own = "reference" not in variable.shape and (
                is_whole or "pointer" not in variable.shape
            )
            if output := outputs.output(self.comparisons, use):
                span = _statement(outputs.query_statement(self.comparisons, output))
                if span and lowering.is_pure(output.call):
                    yield use.at, span
            elif use.access is Access.WRITE and is_own and write and is_bare(write):
                value = write.field("right")
                is_pure = is_whole and (not value or lowering.is_pure(value))
                yield use.at, _statement(write.parent) if is_pure else None


def _is_never_unused(type_: Type | None) -> bool:
    is_object = type_ and not type_.pointers and not type_.is_reference
    name = type_.name if type_ and is_object else ""
    return name.startswith("std::") and name.endswith(_NEVER_UNUSED)


def _labels_and_captures(body: Location, name: str) -> Iterator[Leftover]:
    """clang warns of a capture that its lambda does not use."""
    places = occurrences(body, name, body.start, body.end)
    for at, loc in places:
        parent = loc.parent if loc.start == at else None
        if parent and parent.kind == "labeled_statement" and len(parent.children) > 1:
            uses = [use for use, _ in places if use != at]
            yield Leftover("label", name, at, uses, [(at, body.layout.code.index(b":", at) + 1)])
        elif parent and parent.kind == "lambda_capture_specifier" and parent.parent:
            uses = [use for use, _ in places if at < use < parent.parent.end]
            yield from [Leftover("capture", name, at, uses)] if uses else ()


def _code(body: Location) -> bytes:
    """Return the code of a function, from its head on."""
    layout = body.layout
    return with_pragmas(layout.tree)[statement_start(layout.code, body.start) : body.end]


def _lost(before: CppFile, old: bytes, new: bytes) -> set[str]:
    """Return the names that code has less often than it had, if only in macros, but still has."""
    counts = syntax.word_counts(new)
    fewer = b" ".join(syntax.word_counts(old) - counts)
    lost = words_in(fewer) | hidden_names(before.index.project.macros, fewer)
    return {name for name in lost if name.encode("latin-1") in counts}


def _declarator(variable: Variable) -> Span | None:
    """Return the whole statement, unless it declares other variables too."""
    statement, type_ = variable.statement, variable.statement.field("type")
    whole = _statement(statement) if statement.kind != "for_range_loop" else None
    parts = [part for part in statement.children if type_ and part.start >= type_.end]
    parts = [part for part in parts if part.kind.endswith(("declarator", "identifier"))]
    if len(parts) < 2 or not whole:
        return whole
    if index := parts.index(variable.declarator):
        return parts[index - 1].end, parts[index].end
    # Without its `*`, the next name could touch the type.
    is_apart = statement.layout.code[parts[0].start - 1] in b" \t\n"
    return (parts[0].start, parts[1].start) if is_apart else None


def _statement(loc: Location | None) -> Span | None:
    """Return the span of a statement, if it can be removed without a change to those around it."""
    if not loc or has_error(loc) or not loc.parent or loc.parent.kind != "compound_statement":
        return None
    tree, type_ = loc.layout.tree, loc.field("type")
    is_alone = not tree.code[statement_start(tree.code, loc.start) : loc.start].strip()
    defines_type = type_ and any(part.field("body") for part in type_.walk())
    is_plain = is_alone and not defines_type and not directives_in(tree, loc.start, loc.end)
    return (loc.start, loc.end) if is_plain else None
