"""The qualifiers of a function: the words such as `static` or `constexpr` in front of it.

Macros are written out, and a function has the qualifiers of all its declarations. The words that a
dialect adds, and what they mean, are for the caller to know.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.cpp.arguments import enclosing_calls, looks_like_macro
from cudnncompat.cpp.declarators import NAMES, innermost
from cudnncompat.cpp.macro_effects import is_overridable, outermost
from cudnncompat.cpp.model import cpp_file
from cudnncompat.cpp.scopes import Function, Location, name_parts
from cudnncompat.cpp.statements import is_built_with, statement_start
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tokens import Words, is_name, tokenize
from cudnncompat.project.project import Project
from cudnncompat.text import find_word

_KEYWORDS = frozenset(
    {"static", "inline", "extern", "constexpr", "consteval", "virtual", "explicit", "friend"}
    | {"const", "volatile", "mutable", "noexcept", "override", "final", "thread_local", "auto"}
    | {"template", "typename", "operator", "__attribute__", "__declspec", "_Pragma", "__pragma"}
)
_MAX_MACRO_DEPTH = 12


class Qualifiers(NamedTuple):
    """`always` has those of every build, and `sometimes` those of any build, with their macros.

    `unseen` has the words that may stand for others: any that is no keyword and that the project
    does not define, and "?" for a declaration that cannot be read.
    """

    always: frozenset[str] = frozenset()
    sometimes: frozenset[str] = frozenset()
    unseen: frozenset[str] = frozenset()

    def __or__(self, other: "Qualifiers") -> "Qualifiers":
        return Qualifiers(*(own | more for own, more in zip(self, other, strict=True)))

    @property
    def doubted(self) -> "Qualifiers":
        return self._replace(always=frozenset())


_UNREADABLE = Qualifiers(unseen=frozenset("?"))


def qualifiers_of(project: Project, function: Function) -> Qualifiers:
    """Return those of a function's definition and of its other declarations, or a lambda's."""
    found = written_on(project, function.loc)
    name, _ = _name_of(function.loc)
    # A function that is defined inside its class is declared nowhere else.
    if not name or (function.loc.classes and "friend" not in found.sometimes):
        return found
    owner = [word for word, _ in name_parts(name)[-2:-1] if word]
    own = signature(function.loc)
    is_declared = not owner
    for other in _prototypes(project, name.path, function.name):
        if other.kind != "function_declarator":
            found |= _UNREADABLE
            continue
        declaration = other.enclosing("declaration", "field_declaration") or other
        theirs, classes = signature(declaration), declaration.classes
        is_member = bool(classes) and not declaration.enclosing("friend_declaration")
        scope = [classes[0].name.partition("<")[0]] if is_member else []
        if len(theirs) == len(own) and scope in (owner, []):
            written = written_on(project, declaration)
            spaces = (loc.layout.namespace_at(loc.start) for loc in (name, other))
            is_same = theirs == own and scope == owner and len(set(spaces)) == 1
            found |= written if is_same else written.doubted
            is_declared = True
    return found if is_declared else found | _UNREADABLE


def written_on(project: Project, declaration: Location) -> Qualifiers:
    """Return those that stand on one declaration, definition or lambda."""
    tree, declarator = declaration.layout.tree, declaration.field("declarator")
    body = declaration.field("body")
    is_lambda = declaration.kind == "lambda_expression"
    start = declaration.start if is_lambda else _head_start(declaration)
    end = body.start if body else declarator.start if declarator else declaration.end
    # Types, names and parameters are no qualifiers, unless a macro stands in a type's place.
    parts = [*declaration.children, *_template_heads(declaration)]
    skipped = [
        (part.start, part.end)
        for part in parts
        if part.kind not in ("storage_class_specifier", "type_qualifier", "ERROR")
        and not (part == declaration.field("type") and _may_qualify(project, part))
        and not (part.node and not part.node.named_child_count and part.text.startswith("__"))
    ]
    if is_lambda and declarator:
        skipped.remove((declarator.start, declarator.end))
    code = (tree.without_text if declaration.is_in_macro else tree.code)[start:end].replace(
        b'"', b" "
    )
    tokens = [
        (token.text, start + token.start)
        for token in tokenize(code, 0, end - start)
        if not any(first <= start + token.start < last for first, last in skipped)
    ]
    is_unsound = any(part.kind == "ERROR" for part in parts)
    found, depth = Qualifiers(), 0
    for word, at in tokens:
        depth += (word == "(") - (word == ")")
        if not depth and is_name(word):
            own, ends_statement = _expanded(project, word, 0)
            own = own if is_built_with(tree, at, end) else own.doubted
            found = own if ends_statement else found | own
    return found | _UNREADABLE if is_unsound else found


def signature(declaration: Location) -> tuple[str, ...]:
    """Return the types of a function's parameters as they are spelt, without their names."""
    _, function = _name_of(declaration)
    listed = function.field("parameters") if function else None
    types = []
    for parameter in listed.children if listed else ():
        type_, shape = parameter.field("type"), parameter.field("declarator")
        marks = (mark for mark in (shape.text if shape else "") if mark in "*&[")
        types.append("".join((*(type_ or parameter).text.split(), *marks)))
    return () if types == ["void"] else tuple(types)


def _name_of(declaration: Location) -> tuple[Location | None, Location | None]:
    """Return the name that is declared, and the declarator that has a function's parameters."""
    declarator = declaration.field("declarator")
    if not declarator or declaration.kind == "lambda_expression":
        return None, None
    name, function = innermost(declarator.node)
    return name and declaration.at(name), function and declaration.at(function)


def _template_heads(declaration: Location) -> Iterator[Location]:
    while (parent := declaration.parent) and parent.kind == "template_declaration":
        yield from (part for part in parent.children if part != declaration)
        declaration = parent


def _head_start(declaration: Location) -> int:
    """Return where a declaration starts, with the macros before it that the parser did not see."""
    assert declaration.fragment
    fragment = declaration.fragment
    first = min([declaration.start, *(head.start for head in _template_heads(declaration))])
    before = fragment.code[: first - fragment.base].rstrip().removesuffix(b"template").rstrip()
    # A macro's call on a line of its own was given a semicolon, but may hold qualifiers too.
    if before.endswith(b";") and not declaration.is_in_macro:
        return max(statement_start(declaration.layout.code, first), fragment.base)
    return fragment.base + len(before.removesuffix(b"friend"))


def _may_qualify(project: Project, type_: Location) -> bool:
    """Whether what the parser took for the type is `auto`, or may be a macro."""
    is_macro = type_.text in project.macros or looks_like_macro(type_.text)
    return type_.kind == "placeholder_type_specifier" or (
        type_.kind in NAMES and is_macro and not type_.local(type_.text)
    )


@memoized
def _expanded(project: Project, word: str, depth: int) -> tuple[Qualifiers, bool]:
    """Return what a word stands for, and whether it is a macro that first ends a statement."""
    itself = frozenset({word})
    definitions = [site.definition for site in project.macros.sites(word) if site.definition]
    if not definitions or depth > _MAX_MACRO_DEPTH:
        return Qualifiers(itself, itself, itself - _KEYWORDS), False
    each, ends = [], []
    for definition in definitions:
        body: Words = tuple(outermost(definition.body))
        last = max((n + 1 for n, token in enumerate(body) if token in (";", "}")), default=0)
        found = Qualifiers()
        for token in filter(is_name, body[last:]):
            is_given = token in (*(definition.parameters or ()), word)
            found |= _UNREADABLE if is_given else _expanded(project, token, depth + 1)[0]
        each.append(found)
        ends.append(last > 0)
    always = frozenset.intersection(*(found.always for found in each))
    sometimes = itself.union(*(found.sometimes for found in each))
    unseen = frozenset[str]().union(*(found.unseen for found in each))
    if is_overridable(project, word):
        always, unseen = frozenset(), unseen | itself
    return Qualifiers(always, sometimes, unseen), all(ends)


@memoized
def _prototypes(project: Project, path: str, name: str) -> list[Location]:
    """Return the declarators without a body that a file's units have for a name.

    Where the name is given to a macro outside any function, the name itself is in the list.
    """
    index, found = cpp_file(project, path).index, []
    word = name.encode("latin-1").removeprefix(b"~")
    for other in index.mentioning(word, index.compiled_with(path) | {path}):
        layout, cpp = index.layout(other), cpp_file(project, other)
        for at in find_word(layout.code, word) if layout else ():
            statement = layout and layout.statement_at(at)
            if not statement or (statement.is_function and at > statement.opening):
                continue
            if not (loc := cpp.at(at)) or loc.function:
                continue
            declarator = loc.qualified.parent
            if any(looks_like_macro(c.name) for c in enclosing_calls(loc.layout.tree, at)):
                found.append(loc)
            elif declarator and declarator.kind == "function_declarator":
                owner = declarator.enclosing("function_definition")
                found += [] if owner else [declarator]
    return found
