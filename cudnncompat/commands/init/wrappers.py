"""Finds a project's C++ functions that only hand on what a library's getter gives."""

from collections.abc import Iterator

from cudnncompat.commands.init.entries import Entry
from cudnncompat.cpp.model import CppFile, cpp_file
from cudnncompat.cpp.scopes import Function, Location
from cudnncompat.packs.getters import NUMBER, getters
from cudnncompat.packs.pack import Pack
from cudnncompat.survey.tree import Tree

_CHANGES = ("assignment_expression", "update_expression")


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
    parts = list(function.body.walk())
    returned = [p.children[0] for p in parts if p.kind == "return_statement" and p.children]
    starts = [value for p in parts if p.kind == "init_declarator" and (value := p.field("value"))]
    holders = _holders(call, starts)
    numbers = {value.text for value in (*returned, *starts) if value.kind == "number_literal"}
    results = [value for value in returned if value.kind != "number_literal"]
    if not results or not all(value == call or value.text in holders for value in results):
        return None
    if any(part.kind in _CHANGES for part in parts) or not numbers <= {"0", "-1"}:
        return None
    # Any other call that gets such a local may change it.
    lists = (part for part in parts if part.kind == "argument_list" and part.parent != call)
    if any(given.text.lstrip("& ") in holders for each in lists for given in each.children):
        return None
    name = "::".join((*filter(None, cpp.namespace(call)), function.name))
    text = " or ".join([f"{name}()", *sorted(numbers)])
    doubt = "another build may have another body" if _is_conditional(function) else ""
    place = tree.line_at(call.path, call.start)
    return Entry("getters", text, f"it returns the version, at {place}", doubt)


def _holders(call: Location, starts: list[Location]) -> set[str]:
    """Return the locals that get the call's result, directly or through a lambda."""
    holders = {argument.text.lstrip("& ") for argument in call.arguments}
    for value in starts:
        declarator = value.parent.field("declarator") if value.parent else None
        is_lambda = value.kind == "lambda_expression" and value.start < call.start < value.end
        is_result = value == call and not call.arguments
        callee = value.field("function")
        is_called = callee and callee.start < call.start < callee.end
        if declarator and (is_result or is_called or value.text in holders):
            holders.add(declarator.text)
        elif declarator and is_lambda:
            holders.add(f"{declarator.text}()")
    return holders


def _is_conditional(function: Function) -> bool:
    tree, body = function.loc.layout.tree, function.body
    is_split = any(body.start < directive.start < body.end for directive in tree.directives)
    return is_split or tree.arm_at(body.start) not in (None, tree.include_guard)
