"""Variables that hold a version without being given it as a value.

A getter fills one through an out-parameter, as in `cudaRuntimeGetVersion(&v)`, or it is a record
such as `cudaDeviceProp`, or the configuration lists its name under `variables`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.guards.blocks import Stopping, stops
from cudnncompat.analysis.guards.failures import asserts, fails, words_of
from cudnncompat.cpp.bodies import outermost_body
from cudnncompat.cpp.expressions import is_wide_integer, operator
from cudnncompat.cpp.macro_effects import hidden_names
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.source_text import is_member
from cudnncompat.cpp.statements import (
    branches,
    callee_name,
    is_bare,
    is_built_with,
    is_jump,
    statements,
    tester,
)
from cudnncompat.cpp.variables import Access, Use, Variable, variable_at
from cudnncompat.languages.cpp.comparisons import Comparisons, GetterCall
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import OUTPUTS, RECORD, Getter
from cudnncompat.rewrite.layout import Span
from cudnncompat.text import find_word

_ALWAYS_RUN = (
    *("argument_list", "call_expression", "parenthesized_expression", "unary_expression"),
    *("cast_expression", "assignment_expression", "init_declarator", "condition_clause"),
)
# A check with one of these in its name may let a failure pass.
_LENIENT = ("ignore", "warn", "log", "nothrow", "expect", "get", "string", "name")


class Output(NamedTuple):
    """A call of a getter that writes to a variable."""

    call: Location
    origin: GetterCall


def output(comparisons: Comparisons, use: Use) -> Output | None:
    """Return the call, if a use is `&name` in the place of a getter's out-parameter."""
    address = use.loc.parent
    listed = address.parent if address and address.text.startswith("&") else None
    call = listed.parent if listed and listed.kind == "argument_list" else None
    if not (address and call) or use.loc.kind != "identifier" or call.children[0].field("field"):
        return None
    given, body = [argument.text for argument in call.arguments], outermost_body(call)
    for getter in comparisons.getters(callee_name(call)):
        pairs = list(zip(getter.arguments, given, strict=False))
        fits = all(word in ("_", text) or word in OUTPUTS for word, text in pairs)
        if fits and len(getter.arguments) == len(given):
            word = getter.arguments[call.arguments.index(address)]
            # Calls that ask about the same device give parts of the same version.
            inputs = " ".join(text for word, text in pairs if word == "_")
            key = f"{body and body.start} {inputs} {use.at * (getter.gives == RECORD)}"
            return Output(call, GetterCall(getter, key, OUTPUTS[word])) if word in OUTPUTS else None
    return None


def variables_filled(comparisons: Comparisons, name: Location) -> Iterator[Variable]:
    """Yield those whose address a getter's call takes, or that have a record's type."""
    if not any(getter.arguments or getter.fields for getter in comparisons.getters(name.text)):
        return
    if call := name.call:
        names = [each.children[0] for each in call.arguments if each.text.startswith("&")]
    else:
        holder = name.qualified.parent
        declared = holder.walk() if holder and holder.kind.endswith("declaration") else ()
        names = [loc for loc in declared if loc.kind == "identifier" and loc.declaration]
    yield from filter(None, map(variable_at, names))


def can_hold_a_version(comparisons: Comparisons, variable: Variable) -> bool:
    return variable.is_auto or is_wide_integer(variable.type_in(comparisons.cpp))


def held(comparisons: Comparisons, variable: Variable, at: int) -> GetterCall | None:
    """Return what a variable is certain to hold at one of its uses."""
    origin, (start, end) = _filled(comparisons, variable) or (None, (0, 0))
    is_after = start <= at < end and is_built_with(comparisons.file_model.tree, start, at)
    return origin if is_after else None


@memoized
def _filled(comparisons: Comparisons, variable: Variable) -> tuple[GetterCall, Span] | None:
    calls = {use: found for use in variable.uses if (found := output(comparisons, use))}
    others = [use for use in variable.uses if use not in calls]
    if len(calls) == 1:
        [(call, origin)] = calls.values()
        getter = origin.getter
        support = comparisons.model.settings.policy[getter.pack.name]
        # If the call fails, the variable keeps its first value.
        is_trusted = support.required and is_bare(call)
        succeeds = is_trusted or support.versions.floor >= getter.infallible_from
        has_value = variable.initializer or variable.statement.text.startswith("static")
        is_set = succeeds or not has_value or _is_checked(comparisons, call)
        if is_set and _is_unchanged(getter, others):
            fits = getter.gives == RECORD or can_hold_a_version(comparisons, variable)
            return (origin, only_after(call)) if fits else None
    record = None if calls else _record(comparisons, variable)
    if record and _is_unchanged(record, others) and not _is_made_up(comparisons, record):
        scope = variable.declaration.loc.scopes[0]
        return GetterCall(record, str(variable.at)), (variable.at, scope.end)
    return None


def _record(comparisons: Comparisons, variable: Variable) -> Getter | None:
    """Return the getter of a record that is a parameter, or that a call returns."""
    value, type_ = variable.value, variable.statement.field("type")
    call = value.children[0] if value and value.text.startswith("*") else value
    names = [callee_name(call)] if call and call.kind == "call_expression" else []
    if type_ and (names or variable.declaration.is_parameter):
        names.append(type_.text.removeprefix("struct").strip(" :"))
    found = (getter for name in names for getter in comparisons.getters(name))
    return next((getter for getter in found if getter.gives == RECORD), None)


@memoized
def _is_made_up(comparisons: Comparisons, record: Getter) -> bool:
    """Whether code that is compiled with this file sets a record's version, and may pass it on."""
    project, member = comparisons.model.project, record.fields[0]
    for path in project.graph.brought_in(project.graph.ancestors(comparisons.cpp.path)):
        if record.name.encode() in (data := project.data(path)):
            for at in find_word(data, member):
                rest = data[at + len(member) : at + 80].lstrip()
                if is_member(data, at) and rest[:1] == b"=" != rest[1:2]:
                    return True
    return False


def _is_unchanged(getter: Getter, uses: list[Use]) -> bool:
    """Whether all uses only read the version. Those of a record's other members do not matter."""
    for use in uses:
        members = [loc.text for loc in use.loc.walk() if loc.kind == "field_identifier"]
        is_other = use.loc.start == use.at and members and members[0] not in getter.fields
        if use.access is not Access.READ and not is_other:
            return False
    return True


def only_after(call: Location) -> Span:
    """Return the code that can only be reached through a call."""
    loc = call
    while (parent := loc.parent) and (
        parent.kind in _ALWAYS_RUN
        or (parent.kind == "binary_expression" and loc.start == parent.start)
    ):
        loc = parent
    block = parent and parent.parent
    if not parent or not block or block.kind != "compound_statement":
        return 0, 0
    if parent.kind not in ("expression_statement", "declaration", "if_statement"):
        return 0, 0
    nodes = block.walk() if ":" in block.text.replace("::", "") else ()
    labels = (label.start for label in nodes if label.kind == "labeled_statement")
    return call.end, min((at for at in labels if at > call.end), default=block.end)


def query_statement(comparisons: Comparisons, found: Output) -> Location | None:
    """Return the statement that only calls a getter, or also checks one that cannot fail."""
    call, getter = found.call, found.origin.getter
    if is_bare(call):
        return call.parent
    floor = comparisons.model.settings.policy[getter.pack.name].versions.floor
    if floor < getter.infallible_from or not call.parent or not _is_checked(comparisons, call):
        return None
    if owner := tester(call.parent):
        return None if owner.kind != "if_statement" or branches(owner)[1] else owner
    check = call.parent.parent
    is_plain = check and all(
        each == call or each.kind.endswith("literal") for each in check.arguments
    )
    return check.parent if check and is_plain and is_bare(check) else None


def _is_checked(comparisons: Comparisons, call: Location) -> bool:
    """Whether the function goes no further if a call fails."""
    parent, project = call.parent, comparisons.model.project
    if parent and parent.kind == "argument_list" and parent.parent:
        name = callee_name(parent.parent)
        if name not in project.macros:
            return _checks(name)
        words = hidden_names(project.macros, name.encode("latin-1")) - project.macros.names()
        # NDEBUG takes away what is in an `assert`.
        leaves = (word in ("return", "goto") or fails(word) or _checks(word) for word in words)
        return any(leaves) and "assert" not in words
    owner = parent and tester(parent)
    if not parent or not owner or operator(parent) != "!=":
        return False
    last = statements(branches(owner)[0])[-1:]
    if not last or not parent.children[-1].text.lower().endswith("success"):
        return False
    stopping = stops(project, call.layout.tree, last[0].start, last[0].end, frozenset())
    return is_jump(last[0]) or stopping is Stopping.YES


def _checks(name: str) -> bool:
    joined = "".join(words_of(name))
    is_lenient = any(word in joined for word in _LENIENT) or name.endswith("_t") or name == "assert"
    return not is_lenient and (asserts(name) or name.endswith(("CHECK", "_TRY")))


def is_rewritten(use: Location, getter: Getter) -> bool:
    """Whether the function around a use rescales one of the `variables`, or sets it to a number."""
    body = outermost_body(use)
    function = (body and body.parent) or body
    is_filled = is_number = False
    for name in (loc for loc in function.walk() if loc.text == getter.name) if function else ():
        whole = name.parent if name.is_member else name
        holder = whole and whole.parent
        if not holder:
            continue
        sign = holder.field("operator")
        is_target = holder.kind == "assignment_expression" and holder.field("left") == whole
        if holder.kind == "update_expression" or (is_target and sign and sign.text != "="):
            return True
        is_filled |= holder.text.startswith("&")
        field = "right" if is_target else "default_value" if "parameter" in holder.kind else "value"
        value = holder.field(field)
        if value and value.start > name.start:
            is_number |= value.kind == "number_literal"
            parts = list(value.walk())
            if any(operator(p) in ("/", "%", ">>") or p.text == getter.name for p in parts):
                return True
    return is_number and not is_filled
