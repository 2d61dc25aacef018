"""Finds where the object is used that a type's name constructs, as in `Type it(0);` or `Type()`."""

from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location, is_qualifier
from cudnncompat.project.paths import is_unit


def uses_of_object(cpp: CppFile, name: Location) -> list[Location] | None:
    """Return each expression that is the object. None if there is none, or some is out of sight."""
    holder = name.qualified.parent
    if not holder or name.is_in_macro or is_qualifier(name):
        return None
    if name.call or holder.kind == "compound_literal_expression":
        owner = holder.parent
        if not owner or owner.kind != "init_declarator":
            return [holder]
        return _uses_of_variable(cpp, owner.field("declarator"))
    declarators = [child for child in holder.children if child.start >= name.qualified.end]
    if holder.kind != "declaration" or len(declarators) != 1 or "extern" in holder.text.split():
        return None
    return _uses_of_variable(cpp, _constructed(cpp, declarators[0]))


def _constructed(cpp: CppFile, declarator: Location) -> Location | None:
    """Return the `it` of `it`, `it(0)` or `it{0}`. In `it = 0` the number must convert."""
    value, parameters = declarator.field("value"), declarator.field("parameters")
    if value:
        is_direct = value.kind == "argument_list" or "=" not in declarator.text
    elif parameters:
        # The parser takes `it(first)` for a function's declaration.
        words = [cpp.at(parameter.start) for parameter in parameters.children]
        meanings = [cpp.resolve(word).declarations if word else () for word in words]
        is_direct = bool(words) and all(each and each[0].kind == "variable" for each in meanings)
    else:
        return declarator
    return declarator.field("declarator") if is_direct else None


def _uses_of_variable(cpp: CppFile, variable: Location | None) -> list[Location] | None:
    if not variable or variable.kind != "identifier":
        return None
    function = variable.function
    if not function and not is_unit(variable.path):
        return None
    return [
        loc
        for loc in cpp.names(variable.text)
        if loc.start != variable.start and not loc.is_member
        if not function or loc.is_in_macro or variable.start < loc.start < function.body.end
    ]
