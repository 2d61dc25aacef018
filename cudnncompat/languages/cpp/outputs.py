"""Variables that hold a version without being given it as a value.

A getter fills one through an out-parameter, as in `cudaRuntimeGetVersion(&v)`, or it is a record
such as `cudaDeviceProp`.
"""

import re
from typing import TYPE_CHECKING, NamedTuple

from cudnncompat.analysis.guards.failures import asserts, fails, is_failure
from cudnncompat.cpp import syntax
from cudnncompat.cpp.macro_effects import definitions
from cudnncompat.languages.cpp import guards
from cudnncompat.languages.cpp.comparisons import WIDE, Comparisons, GetterCall
from cudnncompat.languages.cpp.region import Region
from cudnncompat.languages.cpp.variables import READ, Use, Variable, variable_at
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import OUTPUTS, RECORD, Getter
from cudnncompat.rewrite.layout import Span

if TYPE_CHECKING:
    from tree_sitter import Node

_ALWAYS_RUN = (
    *("argument_list", "call_expression", "parenthesized_expression", "unary_expression"),
    *("cast_expression", "assignment_expression", "init_declarator", "condition_clause"),
)


class Output(NamedTuple):
    """A call of a getter that writes to a variable."""

    call: "Node"
    origin: GetterCall


def output(comparisons: Comparisons, region: Region, use: Use) -> Output | None:
    """The call, if a use is `&name` in the place of a getter's out-parameter."""
    address = use.node.parent
    arguments = address.parent if address and region.spelling(address).startswith("&") else None
    call = arguments.parent if arguments and arguments.type == "argument_list" else None
    if not (address and arguments and call) or use.node.type != "identifier":
        return None
    name = region.spelling(call.child_by_field_name("function")).rpartition("::")[2]
    given = [region.spelling(argument) for argument in arguments.named_children]
    for getter in comparisons.getters(name):
        pairs = list(zip(getter.arguments, given, strict=False))
        fits = all(word in ("_", text) or word in OUTPUTS for word, text in pairs)
        if fits and len(getter.arguments) == len(given):
            word = getter.arguments[arguments.named_children.index(address)]
            # Calls that ask about the same device give parts of the same version.
            inputs = " ".join(text for word, text in pairs if word == "_")
            key = f"{region.start} {inputs} {use.at * (getter.gives == RECORD)}"
            return Output(call, GetterCall(getter, key, OUTPUTS[word])) if word in OUTPUTS else None
    return None


def variables_filled(comparisons: Comparisons, region: Region, at: int) -> list[Variable]:
    """Those whose address the call at an offset takes, or that are declared with the type there."""
    after = region.flat[at : region.flat.find(b";", at)]
    name = re.match(rb"\w*", after)
    getters = comparisons.getters(name[0].decode()) if name else []
    if not any(getter.arguments or getter.fields for getter in getters):
        return []
    named = re.finditer(rb"(?:&|^\w+\b(?:\s|[*&]|const\b)+)\s*(\w+)", after)
    found = (variable_at(region, name[1].decode(), at + name.start(1)) for name in named)
    return list(filter(None, found))


def held(
    comparisons: Comparisons, region: Region, variable: Variable, at: int
) -> GetterCall | None:
    """What a variable is certain to hold at one of its uses."""
    origin, (start, end) = _filled(comparisons, region, variable) or (None, (0, 0))
    return origin if start <= at < end and region.is_built_with(start, at) else None


@memoized
def _filled(
    comparisons: Comparisons, region: Region, variable: Variable
) -> tuple[GetterCall, Span] | None:
    calls = {use: found for use in variable.uses if (found := output(comparisons, region, use))}
    others = [use for use in variable.uses if use not in calls]
    if len(calls) == 1:
        [(call, origin)] = calls.values()
        getter = origin.getter
        support = comparisons.model.settings.policy[getter.pack.name]
        # If the call fails, the variable keeps its first value.
        is_trusted = support.required and is_bare(call)
        succeeds = is_trusted or support.versions.floor >= getter.infallible_from
        has_value = variable.value or region.code(variable.statement).startswith(b"static")
        is_set = succeeds or not has_value or _is_checked(region, call)
        fits = getter.gives == RECORD or re.fullmatch(WIDE, variable.type)
        if is_set and fits and _is_unchanged(region, getter, others):
            return origin, _after(region, call)
    record = None if calls else _record(comparisons, region, variable)
    if record and _is_unchanged(region, record, others):
        return GetterCall(record, str(variable.at)), (variable.at, region.end)
    return None


def _record(comparisons: Comparisons, region: Region, variable: Variable) -> Getter | None:
    """For a record that something else has filled: a parameter, or one that a call returns."""
    value = region.spelling(variable.value)
    if call := re.fullmatch(r"\*?\s*[\w:]*?(\w+)\s*\([^()]*\)", value):
        names = [call[1], variable.type.rstrip("*&")]
    else:
        names = [variable.type.rstrip("*&")] * variable.is_parameter
    found = (getter for name in names for getter in comparisons.getters(name))
    return next((getter for getter in found if getter.gives == RECORD), None)


def _is_unchanged(region: Region, getter: Getter, uses: list[Use]) -> bool:
    """Whether all uses only read the version. Those of a record's other members do not matter."""
    members = (re.split(r"\.|->", region.spelling(use.node))[1:2] for use in uses)
    return all(
        use.kind == READ or (member and member[0].strip() not in getter.fields)
        for use, member in zip(uses, members, strict=True)
    )


def _after(region: Region, call: "Node") -> Span:
    """The code that can only be reached through a call."""
    node = call
    while (parent := node.parent) and (
        parent.type in _ALWAYS_RUN
        or (parent.type == "binary_expression" and parent.named_children[0] == node)
    ):
        node = parent
    block = parent and parent.parent
    if not parent or not block or block.type != "compound_statement":
        return 0, 0
    if parent.type not in ("expression_statement", "declaration", "if_statement"):
        return 0, 0
    labels = (label for label in syntax.walk(block) if label.type == "labeled_statement")
    ends = [region.span(label)[0] for label in labels if label.start_byte > call.end_byte]
    return region.span(call)[1], min(ends, default=region.span(block)[1])


def is_bare(call: "Node") -> bool:
    """Whether a call is a statement of its own."""
    return bool(call.parent and call.parent.type == "expression_statement")


def _is_checked(region: Region, call: "Node") -> bool:
    """Whether the function goes no further if a call fails."""
    parent = call.parent
    if parent and parent.type == "argument_list":
        name = region.spelling(parent.prev_named_sibling)
        if name not in region.macros:
            return _checks(name)
        words = {word for macro in definitions(region.macros, [name]) for word in macro.body}
        words = {word for word in words if word.isidentifier() and word not in region.macros}
        stops = (word in ("return", "goto") or fails(word) or _checks(word) for word in words)
        # NDEBUG takes away what is in an `assert`.
        return any(stops) and "assert" not in words
    test = parent and parent.parent
    if not (parent and test and test.type == "condition_clause" and test.parent):
        return False
    last = guards.statements(test.parent.child_by_field_name("consequence"))[-1:]
    leaves = last and (guards.is_jump(last[0]) or is_failure(region.code(last[0])))
    return bool(leaves and re.search(r"\)\s*!=\s*\w*(?i:success)$", region.spelling(parent)))


def _checks(name: str) -> bool:
    is_lenient = re.search(r"(?i)ignore|warn|log|no_?throw|expect|get|string|name|_t$", name)
    return (
        not is_lenient and name != "assert" and (asserts(name) or name.endswith(("CHECK", "_TRY")))
    )
