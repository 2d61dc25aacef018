"""What a stretch of a file declares, and which declarations no other file can use."""

from typing import NamedTuple

from cudnncompat.cpp import syntax
from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.cpp.bodies import parse_span
from cudnncompat.cpp.macro_effects import may_paste, pasted_pieces, with_pragmas
from cudnncompat.cpp.model import CppFile
from cudnncompat.cpp.qualifiers import signature, written_on
from cudnncompat.cpp.scopes import Declaration, Location
from cudnncompat.cpp.source_text import is_declared_at, next_byte
from cudnncompat.cpp.statements import directives_in, has_error, statement_start
from cudnncompat.cpp.type import builtin
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project import mentions
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.project.paths import is_unit
from cudnncompat.text import find_word, words_in

# Libraries call these on arguments of any type, so a use need not be in the project.
_CUSTOMIZATION_POINTS = (
    *("swap", "begin", "end", "get", "hash_value", "PrintTo", "format_as", "to_json", "from_json"),
    *("make_error_code", "make_error_condition", "AbslHashValue", "AbslStringify", "tag_invoke"),
)
_PRIVATE_KINDS = ("function", "variable", "alias")
_KEEP_IT = (b"attribute", b"declspec", b"unused", b"[[")
_DECLARATORS = ("declarator", "identifier")
_EFFECTS = (
    *("call_expression", "new_expression", "update_expression", "assignment_expression"),
    *("lambda_expression", "argument_list"),
)

# What the users of a name rely on. The uses of equal forms compile alike.
Form = tuple[object, ...]


def declared_between(cpp: CppFile, start: int, end: int) -> dict[str, Form]:
    """Return the names that some whole declarations introduce. Unreadable code gives every word."""
    layout = cpp.index.layout(cpp.path)
    code = layout.tree.code[start:end] if layout else b""
    if not layout or not code.strip():
        return {}
    spans = [(start, end)]
    if not layout.in_braces(start):
        inside = (each for each in layout.statements if start < each.end <= end)
        spans = [(max(each.start, start), each.end) for each in inside]
    found: dict[str, Form] = {}
    parsed = [loc for span in spans for loc in parse_span(layout, *span, as_block=False)]
    for fragment in filter(None, dict.fromkeys(loc.fragment for loc in parsed)):
        for name, declarations in fragment.members(fragment.root).items():
            found[name] = (*found.get(name, ()), *map(_form, declarations))
    # A macro's call may declare any of its words.
    unread = [loc for loc in parsed if has_error(loc) or loc.kind == "expression_statement"]
    texts = [layout.code[loc.start : loc.end] for loc in unread if not layout.in_braces(start)]
    if not parsed or not layout.code[start:end].strip():
        texts = [code]
    return {**dict.fromkeys(words_in(b" ".join(texts)), (start,)), **found}


def _form(declaration: Declaration) -> Form:
    """Built-in numbers convert to one another, so they count as one type for a value."""
    if not declaration.type or declaration.kind == "class":
        return (declaration.loc.start,)
    type_ = declaration.loc.at(declaration.type)
    shape = declaration.loc.at(declaration.declarator).text if declaration.declarator else ""
    marks = [mark for mark in shape.partition("(")[0].partition("=")[0] if mark in "*&["]
    if declaration.kind not in ("function", "variable"):
        return (*type_.text.split(), *marks)
    holder = type_.parent
    spelt = (type_.text, *(signature(holder) if holder and declaration.kind == "function" else ()))
    return (*("number" if builtin(text) else text for text in spelt), *marks)


class Private(NamedTuple):
    """A function, variable, class or type alias that no other unit can name.

    `spans` has its definition and any prototypes, and `uses` each other place in the file that
    names it. It `stands_alone` if those spans hold nothing else, and run no code at start-up. It
    `is_overloaded` if a use may mean something else of that name.
    """

    declarations: list[Declaration]
    spans: list[tuple[int, int]]
    uses: list[int]
    stands_alone: bool
    is_overloaded: bool
    is_constant: bool


@memoized
def private(cpp: CppFile, name: str) -> Private | None:
    """Return what is static, constant or in an unnamed namespace, or a source file's type."""
    project, layout = cpp.index.project, cpp.index.layout(cpp.path)
    found = cpp.index.declarations(layout, name) if layout else []
    if len(found) == 1 and found[0].kind == "class":
        return _private_class(cpp, found[0])
    holders = [each.loc.at(each.type).parent for each in found if each.type]
    if not layout or not found or any(each.kind not in _PRIVATE_KINDS for each in found):
        return None
    if len(holders) < len(found) or name in _CUSTOMIZATION_POINTS:
        return None
    tree, spans, stands_alone, bodies = layout.tree, [], True, []
    is_private = is_constant = False
    for declaration, holder in zip(found, holders, strict=True):
        at = declaration.loc.start
        if not holder or not (statement := layout.statement_at(at)):
            return None
        words = written_on(project, holder).sometimes
        head = tree.code[statement.start : statement.opening].lower()
        if "extern" in words or any(mark in head for mark in _KEEP_IT):
            return None
        # A header's constants and inline functions are there for others.
        if not is_unit(cpp.path) and (declaration.kind != "function" or "inline" in words):
            return None
        is_value = declaration.kind == "variable" and b"*" not in layout.code[holder.start : at]
        is_constant = is_value and not words.isdisjoint(("const", "constexpr"))
        is_private |= "static" in words or layout.is_in_unnamed_namespace(at)
        is_private |= is_constant and not cpp.path.endswith(".c")
        if declaration.kind == "alias":
            # A header that is included later may need it, and it may define a class on the way.
            is_private = all(include.start < at for include in tree.includes)
            stands_alone &= b"{" not in tree.code[holder.start : holder.end]
        start = statement.end - len(tree.code[statement.start : statement.end].lstrip())
        has_macro = any(word in project.macros or looks_like_macro(word) for word in words)
        stands_alone &= not has_macro and _stands_alone(holder, start, statement.end)
        spans.append((start, statement.end))
        bodies += [tree.arm_at(at)] * (holder.kind == "function_definition")
    code, uses = with_pragmas(tree), _uses(tree, name, spans)
    # Without a definition, what looks like a prototype may be `static Registrar r(x);`.
    stands_alone &= is_unit(cpp.path) and (bool(bodies) or found[0].kind != "function")
    likely = (cpp.at(at) for at in uses if is_declared_at(code, at, at + len(name)))
    is_hidden = any(loc and loc.declaration for loc in likely)
    is_overloaded = is_hidden or len(bodies) > len(set(bodies))
    whole = Private(found, spans, uses, stands_alone, is_overloaded, is_constant)
    return whole if is_private else None


def _private_class(cpp: CppFile, declaration: Declaration) -> Private | None:
    """Return a source file's class template, which does nothing until some code names it.

    Any other class is compiled at once, and may instantiate a template with an effect. A base, a
    static member, a friend or a macro is also a reason to doubt.
    """
    name, layout = declaration.loc, declaration.loc.layout
    statement, tree = layout.statement_at(name.start), layout.tree
    body = name.parent.field("body") if name.parent else None
    if not is_unit(cpp.path) or not statement or not body or not name.parent:
        return None
    start = statement.end - len(tree.code[statement.start : statement.end].lstrip())
    words = words_in(tree.code[start : statement.end])
    is_plain = (
        not tree.code[name.end : body.start].strip()
        and tree.code[body.end : statement.end].strip() == b";"
        and tree.code[start : name.start].startswith(b"template")
        and words.isdisjoint(("static", "friend"))
        and not any(word in layout.macros or looks_like_macro(word) for word in words)
        and not directives_in(tree, start, statement.end)
        and all(include.start < start for include in tree.includes)
    )
    spans = [(start, statement.end)]
    found = Private([declaration], spans, _uses(tree, name.text, spans), True, False, False)
    return found if is_plain else None


def _uses(tree: Tree, name: str, spans: list[tuple[int, int]]) -> list[int]:
    code = with_pragmas(tree)
    places = (at for at in find_word(code, name) if not code.endswith((b".", b"->"), 0, at))
    return [at for at in places if not any(start <= at < end for start, end in spans)]


def _stands_alone(holder: Location, start: int, end: int) -> bool:
    """Whether a span is one declaration, with only whole conditionals and pragmas for its loops."""
    tree, top = holder.layout.tree, holder
    while (parent := top.parent) and parent.kind == "template_declaration":
        top = parent
    declarators = [part for part in holder.children if part.kind.endswith(_DECLARATORS)]
    declarators = [part for part in declarators if part != holder.field("type")]
    return (
        top.start == start
        and not has_error(top)
        and len(declarators) == 1
        and not any(part.kind in _EFFECTS for part in holder.walk())
        and tree.arm_at(start) is tree.arm_at(end - 1)
        and tree.code[start:end].count(b"{") == tree.code[start:end].count(b"}")
        and all(map(syntax.is_local, directives_in(tree, start, end)))
    )


def may_be_named_elsewhere(cpp: CppFile, found: Private) -> bool:
    """Whether a string, `##`, or a file that may be compiled with this one can name it."""
    project, path, name = cpp.index.project, cpp.path, found.declarations[0].name
    tree = project.tree(path)
    literals = (span for span in tree.literals if not any(a <= span[0] < b for a, b in found.spans))
    # An attribute such as `alias` quotes the name, and assembly code has it among other words.
    for start, end in literals:
        is_code = b"asm" in tree.code[statement_start(tree.code, start) : start]
        is_named = any(find_word(tree.data, name, start, end))
        if is_named and (is_code or end - start == len(name) + 2):
            return True
    others = {mention.path for mention in mentions.of_name(project, name)} - {path}
    if others:
        includers = (*mentions.of_file(project, path), *mentions.computed_includes(project))
        known = project.graph.ancestors(path) | {mention.path for mention in includers}
        if not others.isdisjoint(known | project.graph.brought_in(known & project.outlines.keys())):
            return True
    return may_paste(pasted_in(tree, project.macros), name)


@memoized
def pasted_in(tree: Tree, macros: MacroIndex) -> set[str]:
    """Return the words that `##` may join in a file."""
    return pasted_pieces(macros, tree.without_text)


def may_be_found_by_argument(cpp: CppFile, found: Private) -> bool:
    """Whether a library's template may call a function, since it takes a project's type."""
    functions = (each for each in found.declarations if each.kind == "function")
    types = (type_ for each in functions for type_ in cpp.parameter_types(each))
    return any(part.origin in ("project", "unknown") for type_ in types for part in type_.walk())


def may_be_field(cpp: CppFile, name: str) -> bool:
    """Whether a class of a file, or of a header that it names, seems to declare a variable."""
    index, word = cpp.index, name.encode("latin-1")
    paths = (cpp.path, *index.graph.includes.get(cpp.path, ()))
    for layout in filter(None, (index.layout(path) for path in paths if word in index.data(path))):
        for at in find_word(layout.code, word):
            statement, end = layout.statement_at(at), at + len(word)
            in_class = statement and not statement.is_function and layout.in_braces(at)
            is_value = in_class and next_byte(layout.code, end) in b";={["
            if is_value and is_declared_at(layout.code, at, end):
                return True
    return False


def is_private_field(cpp: CppFile, name: Location) -> bool:
    """Whether a name stands for a private data member of a class."""
    meaning = cpp.resolve(name)
    for declaration in meaning.declarations if meaning.kind == "member" else ():
        field, classes = declaration.loc.enclosing("field_declaration"), declaration.loc.classes
        if declaration.kind == "variable" and field and field.parent and classes:
            earlier = (part for part in field.parent.children if part.start < field.start)
            labels = [part.text for part in earlier if part.kind == "access_specifier"]
            is_class = classes[0].type and classes[0].type.type == "class_specifier"
            is_private = labels[-1] == "private" if labels else bool(is_class)
            return is_private and "static" not in field.text.split()
    return False
