"""`windows-alternative-token`: `and`, `or` and `not`, which MSVC does not know by default."""

from collections.abc import Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.source_text import directive_at
from cudnncompat.edit import Splice
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.supplied import is_supplied

_OPERATORS = {
    **{"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "xor": "^", "compl": "~"},
    **{"bitand": "&", "bitor": "|", "and_eq": "&=", "or_eq": "|=", "xor_eq": "^="},
}


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    in_code, in_conditions = list(code.find(_OPERATORS)), list(_in_conditions(code))
    if not (in_code or in_conditions) or (code.analysis.flags.standard(file.path) or 0) >= 20:
        return
    operators = (found for found in in_code if _is_operator(code, *found[:2]))
    for name, start, end in (*operators, *in_conditions):
        operator = _OPERATORS[name]
        # `not x` becomes `!x`. Beside other punctuation the operator could join a longer one.
        stop = end + (
            len(operator) == 1 and name in ("not", "compl") and code.data[end : end + 1] == b" "
        )
        beside = code.data[max(start - 1, 0) : start] + code.data[stop : stop + 1]
        joins = any(byte in b"-+*/%&|^<>=" for byte in beside)
        patch = code.patch(f"write {operator}", Splice(start, stop, operator.encode()))
        directive = directive_at(file.tree, start)
        is_test = directive is not None and directive.name != "define"
        effect = "warning C4067, and a wrong branch" if is_test else "error C2146"
        yield from code.report(
            start,
            end,
            f"MSVC knows '{name}' only with /permissive- or C++20 ({effect}); write {operator}",
            None if joins and operator != "!" else patch,
            fails=partial(_fails, code.analysis, name),
            symbol=name,
            at=directive.start - 1 if directive and is_test else start,
        )


def _is_operator(code: WindowsCode, name: str, start: int) -> bool:
    """Whether the word has operands. Otherwise it is a name to be pasted, or prose."""
    token = code.token(start)
    use = token.parent if token and token.kind == name else None
    if not use or not use.kind.endswith(("_expression", "operator_name")):
        return False
    # In `f(one or more numbers)` it has operands, but the words beside them are no code.
    holder = use.parent
    is_listed = holder and holder.kind == "argument_list"
    return not (holder and holder.node and is_listed and holder.node.has_error)


def _in_conditions(code: WindowsCode) -> Iterator[tuple[str, int, int]]:
    if (
        not _OPERATORS.keys().isdisjoint(code.file.context.project.tested(code.file.path))
        and code.is_readable
    ):
        for directive in code.file.tree.directives:
            if directive.name == "if":
                yield from (token for token in directive.tokens if token.text in _OPERATORS)


def _fails(analysis: Analysis, name: str, unit: Compiled) -> bool:
    flags = analysis.flags
    cured = flags.is_strict(unit.root) or flags.has(
        r"iso646|[-/]Za\b|fno-operator-names", unit.root
    )
    return not (unit.is_c or cured or is_supplied(analysis, name, unit))


_BEFORE = "bool Inside(int at, int count) { return at >= 0 and at < count; }\n"

RULE = Rule(
    name="windows-alternative-token",
    summary="`and`, `or` or `not`, which MSVC does not know by default",
    explanation="""\
These words are operators in standard C++, but MSVC takes them for names (errors C2146 and C2065)
unless the build has /permissive- or C++20, or the unit includes <iso646.h>.

Fix: it writes the operator, except in the arguments of a macro that may print them.""",
    example=Example("--msvc 2022", _BEFORE, _BEFORE.replace("and", "&&")),
    fix="unsafe",
    severity="error",
    needs="msvc",
    run=run,
)
