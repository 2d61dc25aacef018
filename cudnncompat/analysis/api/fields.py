"""Finds the call that filled a struct, so that a removed field can be fetched beside it."""

from collections.abc import Container
from typing import NamedTuple

from cudnncompat.analysis.api.availability import Availability
from cudnncompat.cpp.arguments import Fate, fate_of
from cudnncompat.cpp.model import CppFile, cpp_file
from cudnncompat.cpp.scopes import Declaration, Location
from cudnncompat.text import find_word

_RENAMED = Fate.PASTED | Fate.QUALIFIED
# Nodes that evaluate all their operands, and only read them.
_READING = (
    *("binary_expression", "unary_expression", "cast_expression", "condition_clause"),
    *("return_statement", "subscript_argument_list", "sizeof_expression"),
)
# An operand of these may be bound to a reference.
_MAY_WRITE = ("argument_list", "conditional_expression", "initializer_list")
_WITHOUT_EFFECT = (
    *("identifier", "field_identifier", "namespace_identifier", "qualified_identifier", "this"),
    *("number_literal", "field_expression", "subscript_expression", "subscript_argument_list"),
)
_AROUND_A_FILL = (
    *(*_READING[:4], "argument_list", "call_expression", "parenthesized_expression"),
    *("init_declarator", "assignment_expression"),
)


class Fill(NamedTuple):
    """A `statement` that fills a struct from a `source`, such as a device's number.

    It may be an `if` whose condition has the call. `reads` are the `card.field` expressions that
    get their value from it. `number` counts the fills of the struct, from 1.
    """

    statement: Location
    call: Location
    source: Location
    reads: list[Location]
    number: int


def fill_of(api: Availability, field: Location, function: str, free: Container[int]) -> Fill | None:
    """Return the `function(&card, source)` that every way to a `card.field` passes last.

    `free` has the offsets at which a read of this field ends that may be edited.
    """
    cpp = cpp_file(api.sources.project, field.path)
    read = field.parent
    card = read.field("argument") if read and _sign(read) == "." else None
    uses = _uses_of_local(api, cpp, card) if card and card.kind == "identifier" else None
    if not read or not uses:
        return None
    whole = [use for use in uses if _sign(use.parent) != "."]
    members = (use.parent for use in uses if use not in whole)
    reads = [each for each in members if each and each.children[-1].text == field.text]
    fills = [use for use in whole if _fill_call(use, function)]
    filled = next((use for use in reversed(whole) if use.start < read.start), None)
    call = _fill_call(filled, function) if filled else None
    statement = _statement_that_runs(call) if call else None
    if not filled or not call or not statement or not _can_declare_beside(statement):
        return None
    # A reference or a lambda from before the fill could change the struct after it.
    if not all(
        _is_lent(use) and use.function == read.function for use in whole[: whole.index(filled)]
    ):
        return None
    own = [r for r in reads if r.end in free and _follows(r, statement, call, whole)]
    later = [r for r in reads if r.start > filled.start]
    # A write through a reference is kept if it goes to the new variable, and all else reads that.
    is_closed = all(r.end in free for r in later) and {*whole[whole.index(filled) :]} <= {*fills}
    is_closed = is_closed and (own == later or filled != fills[-1])
    if read not in own or not all(_is_read(r, is_closed) for r in reads):
        return None
    return Fill(statement, call, call.arguments[1], own, fills.index(filled) + 1)


def _sign(loc: Location | None) -> str:
    sign = loc.field("operator") if loc else None
    return sign.text if sign else ""


def _uses_of_local(api: Availability, cpp: CppFile, card: Location) -> list[Location] | None:
    """Return every use of a local variable, in order. None if one may be out of sight."""
    meaning, function = cpp.resolve(card), card.function
    if meaning.kind != "local" or len(meaning.declarations) != 1 or card.is_in_macro:
        return None
    declared = meaning.declarations[0]
    if not function or declared.loc.function != function or not _is_plain_object(cpp, declared):
        return None
    start, end = declared.loc.end, declared.loc.scopes[0].end
    words = {loc.text for loc in function.body.walk() if not loc.children}
    if any(card.text in api.sources.expansion(word) for word in words):
        return None
    uses = []
    for at in find_word(card.layout.tree.without_text, card.text, start, end):
        use = cpp.at(at)
        if not use or use.text != card.text or use.is_in_macro or use.enclosing("ERROR"):
            return None
        if fate_of(card.layout.tree, at, use.end, card.layout.macros) & _RENAMED:
            return None
        if not use.is_member and cpp.resolve(use).declarations == (declared,):
            uses.append(use)
    return uses


def _is_plain_object(cpp: CppFile, declared: Declaration) -> bool:
    type_, statement = cpp.declared_type(declared), declared.loc.enclosing("declaration")
    if not type_ or not statement or type_.is_reference:
        return False
    return all(child.kind != "storage_class_specifier" for child in statement.children)


def _fill_call(card: Location, function: str) -> Location | None:
    """Return the call `function(&card, source)` around a use of the struct."""
    call = card.enclosing("call_expression")
    callee = call.field("function") if call else None
    if not call or not callee or callee.text.removeprefix("::") != function:
        return None
    return call if _sign(card.parent) == "&" and call.arguments[:-1] == [card.parent] else None


def _statement_that_runs(call: Location) -> Location | None:
    """Return a call's statement if that always runs it, and its source can be evaluated again."""
    source, macros = list(call.arguments[1].walk()), call.layout.macros
    definitions = (site.definition for part in source for site in macros.sites(part.text))
    is_computed = any(len(definition.body) > 1 for definition in definitions if definition)
    if is_computed or Fate.DROPPED in fate_of(call.layout.tree, call.start, call.end, macros):
        return None
    loc = call.parent
    while loc and loc.kind in _AROUND_A_FILL:
        target = loc.field("left") if loc.kind == "assignment_expression" else None
        sets_source = target and target.text in {part.text for part in source}
        if _sign(loc) in ("&&", "||", "and", "or") or loc.field("initializer") or sets_source:
            return None
        loc = loc.parent
    if not loc or loc.kind not in ("expression_statement", "declaration", "if_statement"):
        return None
    is_in_block = loc.parent and loc.parent.kind == "compound_statement"
    return loc if is_in_block and all(part.kind in _WITHOUT_EFFECT for part in source) else None


def _can_declare_beside(statement: Location) -> bool:
    """Whether no jump could cross the initialisation of a variable that is declared here."""
    block = statement.parent
    assert block
    for loc in block.walk():
        switch = loc.enclosing("switch_statement") if loc.kind == "case_statement" else None
        is_target = loc.kind == "labeled_statement" or (switch and switch.start < block.start)
        if is_target and loc.start > statement.start:
            return False
    return True


def _follows(read: Location, statement: Location, call: Location, whole: list[Location]) -> bool:
    """Whether a read sees what a call filled in, and would see a variable declared beside it."""
    block, tree = statement.parent, read.layout.tree
    assert block
    # In a loop, what comes after the read also comes before it.
    around = next((each for each in block.children if each.start <= read.start < each.end), None)
    branch, here = tree.arm_at(statement.start), tree.arm_at(read.start)
    head = statement.field("condition") or statement
    return (
        around is not None
        and head.end <= read.start
        and not any(call.end <= use.start < around.end for use in whole)
        and read.function == statement.function
        and (not branch or bool(here and branch in here.outwards()))
    )


def _is_lent(use: Location) -> bool:
    """Whether the struct is only given to a call, measured or assigned to."""
    holder = use.parent
    holder = holder.parent if holder and (_sign(holder) == "&" or holder.text[0] == "(") else holder
    if holder and holder.kind == "assignment_expression":
        return holder.field("left") == use
    return bool(holder and holder.kind in ("argument_list", "call_expression", "sizeof_expression"))


def _is_read(access: Location, may_be_written: bool) -> bool:
    """Whether an expression's value is only read."""
    holder = access.parent
    if not holder:
        return False
    if holder.kind == "parenthesized_expression":
        return _is_read(holder, may_be_written)
    if holder.kind == "assignment_expression" or _sign(holder) == ">>":
        return (holder.field("left") == access) == (_sign(holder) == ">>")
    if holder.kind == "init_declarator":
        return holder.children[0].kind == "identifier"
    return holder.kind in _READING or (may_be_written and holder.kind in _MAY_WRITE)
