"""Finds a project's C++ functions that only hand on what a library's getter gives."""

from collections.abc import Iterator

from cudnncompat.commands.init.entries import Entry
from cudnncompat.cpp.expressions import is_wide_integer
from cudnncompat.cpp.macro_effects import hidden_names
from cudnncompat.cpp.model import CppFile, cpp_file
from cudnncompat.cpp.scopes import Function, Location
from cudnncompat.cpp.statements import has_error
from cudnncompat.cpp.variables import Access, Variable, variable_at
from cudnncompat.languages.cpp.outputs import only_after
from cudnncompat.packs.getters import NUMBER, getters
from cudnncompat.packs.pack import Pack
from cudnncompat.survey.tree import Tree

_VERSION, _UNKNOWN = "the version", "anything"
# What a wrapper may give without the library.
_STAND_INS = ("0", "-1")


def wrapper_entries(tree: Tree, pack: Pack) -> Iterator[Entry]:
    """Propose each for `getters`. It is recommended if its body can give nothing else."""
    known = getters(tree.settings.support(pack.name), "cpp")
    names = {
        getter.name
        for getter in known
        if getter.gives == NUMBER and not getter.is_driver and len(getter.arguments) <= 1
    }
    found: dict[str, list[Entry]] = {}
    for name in sorted(names):
        for path in (path for path in tree.files if path in tree.project.outlines):
            cpp = cpp_file(tree.project, path)
            for call in filter(None, (loc.call for loc in cpp.names(name))):
                functions = list(call.enclosing_functions())
                if functions and (entry := _entry(tree, cpp, functions[-1], call)):
                    found.setdefault(functions[-1].name, []).append(entry)
    for first, *others in found.values():
        yield first._replace(doubt="it is defined more than once") if others else first


def _entry(tree: Tree, cpp: CppFile, function: Function, call: Location) -> Entry | None:
    if not function.name.isidentifier() or function.parameters or function.loc.classes:
        return None
    values = _returned(cpp, function.body, call)
    if _VERSION not in values or not values <= {_VERSION, *_STAND_INS}:
        return None
    if not is_wide_integer(cpp.declared_type(function.declaration)):
        return None
    name = "::".join((*filter(None, cpp.namespace(call)), function.name))
    text = " or ".join([f"{name}()", *sorted(values - {_VERSION})])
    doubt = "another build may have another body" if _is_conditional(function) else ""
    place = tree.line_at(call.path, call.start)
    return Entry("getters", text, f"it returns the version, at {place}", doubt)


def _returned(cpp: CppFile, body: Location, call: Location) -> set[str]:
    """Return all that the body of a function or a lambda can give."""
    code = body.layout.tree.code[body.start : body.end]
    if has_error(body) or "return" in hidden_names(body.layout.macros, code):
        return {_UNKNOWN}
    returns = (part for part in body.walk() if part.kind == "return_statement")
    own = (part for part in returns if next(part.enclosing_functions()).body == body)
    return {each for part in own for value in part.children for each in _values(cpp, value, call)}


def _values(cpp: CppFile, value: Location, call: Location) -> set[str]:
    """Return all that an expression can be: the version that `call` gives, or some numbers."""
    if value == call and not call.arguments:
        return {_VERSION}
    if value.kind == "number_literal":
        return {value.text}
    if value.kind == "call_expression" and not value.arguments:
        callee = value.children[0]
        named = variable_at(callee) if callee.kind == "identifier" else None
        made = named.value if named and named.is_auto else callee
        body = made.field("body") if made and made.kind == "lambda_expression" else None
        return _returned(cpp, body, call) if body and body.end <= value.end else {_UNKNOWN}
    variable = variable_at(value) if value.kind == "identifier" else None
    return _held(cpp, variable, value.start, call) if variable else {_UNKNOWN}


def _held(cpp: CppFile, variable: Variable, at: int, call: Location) -> set[str]:
    """Return all that a local can hold at one use. Only the getter may write to it."""
    scope, first = variable.declaration.loc.scopes[0], variable.value
    hidden = hidden_names(scope.layout.macros, scope.layout.tree.code[variable.at : scope.end])
    uses = (use.loc.parent for use in variable.uses if use.access is not Access.READ)
    writers = [loc for loc in uses if not loc or loc.kind != "return_statement"]
    is_wide = variable.is_auto or is_wide_integer(variable.type_in(cpp))
    if not is_wide or variable.name in hidden or writers not in ([], call.arguments):
        return {_UNKNOWN}
    values = {_VERSION} if writers else set()
    if first:
        return values | (_values(cpp, first, call) if first.end <= at else {_UNKNOWN})
    return values if writers and at in range(*only_after(call)) else {_UNKNOWN}


def _is_conditional(function: Function) -> bool:
    tree, body = function.loc.layout.tree, function.body
    is_split = any(body.start < directive.start < body.end for directive in tree.directives)
    return is_split or tree.arm_at(body.start) not in (None, tree.include_guard)
