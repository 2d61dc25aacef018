"""A file's outermost functions and classes, and the part that a word plays in them."""

from typing import NamedTuple

from cudnncompat.cpp.braces import TopLevel
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Location
from cudnncompat.cpp.syntax import flatten
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.macro_index import MacroIndex


class FunctionOrClass(NamedTuple):
    """A function or class. A method that is defined outside its class has the class's name."""

    name: str
    start: int
    end: int


def bodies(tree: Tree, macros: MacroIndex) -> list[tuple[int, int, int]]:
    """Where each outermost statement with braces starts, opens them, and ends."""
    statements = TopLevel(flatten(tree), macros).statements
    return [(one.start, one.opening, one.end) for one in statements if one.opening < one.closing]


def name_at(cpp: CppFile, opening: int) -> str:
    """The name of what opens a brace at an offset. A macro such as `TEST(a, b)` has none."""
    body = cpp.at(opening)
    if body and body.classes:
        return body.classes[-1].loc.text.partition("<")[0]
    if body and body.owner and body.owner[0]:
        return body.owner[0][-1]
    name = body.function.name if body and body.function else ""
    return "" if name.isupper() else name


def is_tested(word: Location) -> bool:
    """Whether a word helps to choose between two ways: in a condition, or after `case`."""
    outer = word.parent
    while outer:
        test = outer.field("value" if outer.kind == "case_statement" else "condition")
        if test and test.start <= word.start < test.end:
            return True
        outer = outer.parent
    return False


def callee(argument: Location) -> str:
    """The function, as it is written, of the innermost call around a place."""
    call = argument.enclosing("call_expression")
    function = call.field("function") if call else None
    return function.text if function else ""
