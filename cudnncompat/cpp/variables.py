"""Local variables: how each is declared, and what each of its uses does with it."""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from cudnncompat.cpp.bodies import outermost_body
from cudnncompat.cpp.declarators import innermost
from cudnncompat.cpp.macro_effects import with_pragmas
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.scopes import Declaration, Fragment, Location
from cudnncompat.cpp.statements import callee_name, has_error, is_built_with
from cudnncompat.cpp.type import Type, builtin
from cudnncompat.memo import memoized
from cudnncompat.text import find_word

_READERS = (
    *("binary_expression", "unary_expression", "condition_clause"),
    *("subscript_argument_list", "cast_expression", "sizeof_expression"),
    *("lambda_capture_specifier", "switch_statement", "for_statement", "do_statement"),
)
_TAKE_COPIES = ("printf", "to_string", "static_cast")
_LOGGERS = ("WARN", "INFO", "TRACE")


class Access(Enum):
    """What a use does with a variable."""

    READ = auto()
    WRITE = auto()
    # It is an argument, which may be taken by reference.
    PASSED = auto()
    OTHER = auto()


class Use(NamedTuple):
    """`loc` is the name with any members and subscripts after it, such as `prop.major`."""

    at: int
    access: Access
    loc: Location


class Variable:
    """A local variable, parameter or type alias.

    `declarator` has its name, with any `*`, `[]` and value. `statement` has the type too.
    """

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self.name, self.at = declaration.name, declaration.loc.start
        self.declarator = declaration.loc
        self.shape: list[str] = []
        while (parent := self.declarator.parent) and parent.kind.endswith("declarator"):
            self.declarator = parent
            self.shape += [parent.kind.removesuffix("_declarator")] * (
                parent.field("value") is None
            )
        self.statement = self.declarator.parent or self.declarator

    @property
    def is_auto(self) -> bool:
        """Whether it is a copy whose type is deduced."""
        type_ = self.statement.field("type")
        return bool(type_ and type_.text == "auto" and not self.shape)

    @property
    def is_const(self) -> bool:
        words = (part.text for part in self.statement.children if part.kind == "type_qualifier")
        return "pointer" not in self.shape and not {"const", "constexpr"}.isdisjoint(words)

    def type_in(self, cpp: CppFile) -> Type | None:
        """Return its type. A built-in one needs no look at the file's includes."""
        spelt = self.statement.field("type")
        plain = builtin(spelt.text) if spelt and not self.shape else None
        return plain or cpp.declared_type(self.declaration)

    @property
    def initializer(self) -> Location | None:
        return self.declarator.field("value") or self.statement.field("value")

    @property
    def value(self) -> Location | None:
        """What it is declared with, less the brackets of `int n{1}` or `int n(1)`."""
        found = self.initializer
        is_listed = found and found.kind in ("initializer_list", "argument_list")
        return found.children[0] if found and is_listed and len(found.children) == 1 else found

    @cached_property
    def uses(self) -> list[Use]:
        """A use that the parser did not understand, as in a pragma, is `OTHER`."""
        own = self.declaration.loc
        scope, body = own.scopes[0], outermost_body(own)
        # After an error, the parser may have ended a scope too soon.
        is_in_doubt = has_error(body or scope) or own.enclosing("ERROR") is not None
        top = own.layout.statement_at(self.at)
        end = top.end if top and is_in_doubt else scope.end
        found = []
        for at, loc in occurrences(own, self.name, self.at + 1, end):
            others = loc.local(self.name) if loc.start == at else []
            if any(other.loc.start == at for other in others):
                continue
            if any(other.loc.start == self.at for other in others):
                found.append(_use(loc) if loc.text == self.name else Use(at, Access.OTHER, loc))
            elif not any(self._is_hidden_by(other, at) for other in others):
                found.append(Use(at, Access.OTHER, loc))
        return found

    def _is_hidden_by(self, other: Declaration, at: int) -> bool:
        return other.kind != "opaque" and is_built_with(other.loc.layout.tree, other.loc.start, at)


def variable_at(name: Location) -> Variable | None:
    """Return the variable that a name declares or means, if that is so in every build."""
    found = name.local(name.text) if name.qualified == name and not name.is_member else []
    found = [own for own in found if own.loc == name] or found
    is_certain = len(found) == 1 and is_built_with(name.layout.tree, found[0].loc.start, name.start)
    return _variable(name.fragment, found[0]) if name.fragment and is_certain else None


def declared_by(holder: Location) -> Variable | None:
    """Return the first variable of a declaration, a parameter, or a declarator with its value."""
    name, _ = innermost(declarator.node if (declarator := holder.field("declarator")) else None)
    return variable_at(holder.at(name)) if name else None


def variables_named(function: Location, name: str, start: int) -> Iterator[Variable]:
    """Yield the variables of a name that are declared from `start` to the end of a function."""
    for at, loc in occurrences(function, name, start, function.end):
        for declaration in loc.local(name):
            if declaration.loc.start == at and loc.fragment:
                yield from filter(None, [_variable(loc.fragment, declaration)])


@memoized
def _variable(fragment: Fragment, declaration: Declaration) -> Variable | None:
    scopes, parent = declaration.loc.scopes, declaration.loc.parent
    is_local = scopes and scopes[0].kind not in ("field_declaration_list", "template_declaration")
    is_listed = parent and parent.kind == "enumerator"
    is_wanted = declaration.kind in ("variable", "alias") and is_local and not is_listed
    return Variable(declaration) if is_wanted else None


def occurrences(near: Location, name: str, start: int, end: int) -> list[tuple[int, Location]]:
    """Return where a name stands in a part of `near`'s statement, other than as a member."""
    assert near.fragment
    code = with_pragmas(near.layout.tree)
    places = find_word(code, name.encode("latin-1"), start, end)
    found = (
        (at, near.fragment.covering(at, at + 1)) for at in places if code[at - 2 : at] != b"::"
    )
    return [(at, loc) for at, loc in found if loc and loc.kind != "field_identifier"]


def _use(name: Location) -> Use:
    if name.kind != "identifier":
        return Use(name.start, Access.OTHER, name)
    loc = name
    while (parent := loc.parent) and parent.kind in ("field_expression", "subscript_expression"):
        loc = parent
    return Use(name.start, access_of(loc), loc)


def access_of(loc: Location) -> Access:
    """Return what the code around an expression, such as `a[0]`, does with the object."""
    parent = loc.parent
    # Parentheses and `?:` hand on the object itself.
    while parent and parent.kind in ("parenthesized_expression", "conditional_expression"):
        if parent.field("condition") == loc:
            return Access.READ
        loc, parent = parent, parent.parent
    return _access(loc, parent) if parent else Access.OTHER


def _access(loc: Location, parent: Location) -> Access:
    is_right, holder = parent.field("right") == loc, parent.parent
    if parent.kind == "update_expression":
        return Access.WRITE
    if parent.kind == "assignment_expression":
        return Access.READ if is_right else Access.WRITE
    if parent.kind == "init_declarator":
        type_, name = holder and holder.field("type"), parent.children[0]
        is_plain = type_ and (type_.text == "auto" or builtin(type_.text))
        is_copied = bool(is_plain) and name.kind == "identifier"
    elif parent.kind == "return_statement":
        is_copied = not parent.enclosing("lambda_expression")
    elif parent.kind == "argument_list":
        callee = callee_name(holder) if holder else ""
        is_copied = callee.endswith(_TAKE_COPIES) or callee in _LOGGERS
    elif parent.kind in _READERS:
        sign = parent.field("operator")
        is_copied = not (is_right and sign and sign.text == ">>")
    else:
        return Access.PASSED if parent.kind == "initializer_list" else Access.OTHER
    return Access.READ if is_copied else Access.PASSED
