"""Dead code that still counts, since it makes a function a coroutine or gives it its type."""

from collections.abc import Sequence

from cudnncompat.cpp.bodies import is_deduced
from cudnncompat.cpp.macro_effects import calls_naming, hidden_names
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.statements import is_built_with
from cudnncompat.rewrite.layout import Span
from cudnncompat.text import find_word, words_in


def obstacle(cpp: CppFile, spans: Sequence[Span], gone: Sequence[Span]) -> str:
    """Say why some spans have to stay, if they do. `gone` is all that the file's fixes remove."""
    project = cpp.index.project
    for start, end in spans:
        code = project.tree(cpp.path).code[start:end]
        names = words_in(code) | hidden_names(project.macros, code)
        if names & {"co_await", "co_return", "co_yield"}:
            return "the dead code may be what makes the function a coroutine"
        places = (*find_word(code, b"return"), *calls_naming(project.macros, code, "return"))
        returns = filter(None, (cpp.at(start + at) for at in places))
        if any(_gives_the_type(loc, gone) for loc in returns):
            return "the function's type is deduced from a return in the dead code"
    return ""


def _gives_the_type(place: Location, gone: Sequence[Span]) -> bool:
    """Whether a `return` is the last one with a value in a function that states no type."""

    def stays(loc: Location) -> bool:
        return not any(start <= loc.start < end for start, end in gone)

    function, statement = place.function, place.enclosing("return_statement")
    if not is_deduced(place) or (statement and not statement.children):
        return False
    if not function or not stays(function.body):
        return not function
    others = (loc for loc in function.body.walk() if loc.kind == "return_statement" and stays(loc))
    tree = place.layout.tree
    return not any(
        other.function == function and is_built_with(tree, other.start, place.start)
        for other in others
    )
