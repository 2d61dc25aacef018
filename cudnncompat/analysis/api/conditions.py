"""The conditions under which a replacement means the same as the code that it replaces.

Some hold for every row of a fix table, and a row's keys add others. What the model of C++ cannot
tell counts as unmet.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from cudnncompat.analysis.api.availability import Availability
from cudnncompat.analysis.api.objects import uses_of_object
from cudnncompat.analysis.api.replacement import Replacement, misfit
from cudnncompat.build.published import why_published
from cudnncompat.cpp.arguments import Fate, enclosing_calls, fate_of, looks_like_macro
from cudnncompat.cpp.declarators import CLASSES
from cudnncompat.cpp.model import CppFile, cpp_file
from cudnncompat.cpp.scopes import Declaration, Location
from cudnncompat.cpp.source_text import before, word_before
from cudnncompat.memo import memoized
from cudnncompat.project import mentions
from cudnncompat.project.paths import extension, is_unit
from cudnncompat.project.project import Project
from cudnncompat.text import find_word

_TEMPLATE_HEADS = ("template_declaration", "template_instantiation")
_PAST_THE_HEAD = (
    *("compound_statement", "field_declaration_list", "base_class_clause", "alias_declaration"),
    *("optional_type_parameter_declaration", "optional_parameter_declaration"),
)
# What can be done with an object without converting anything to its type.
_OPERATIONS = ("argument_list", "subscript_expression", "pointer_expression", "update_expression")


def unmet(api: Availability, found: Replacement) -> str | None:
    """Return the first condition that a replacement does not meet, as a phrase."""
    project = api.sources.project
    cpp = cpp_file(project, found.name.path)
    if reason := misfit(api, found):
        return reason
    for check in (_in_place, _in_macros, _as_statement, _of_arguments, _of_object, _of_variable):
        if reason := next(check(cpp, found), None):
            return reason
    if found.rewrite.language == "c" and not _is_only_c(project, cpp.path):
        return "the new form is C, and C++ reads this file too"
    reason = next(_of_base(api, cpp, found), None) if found.removes_base else None
    return reason or next(_unless_used(project, cpp, found), None)


def _is_only_c(project: Project, path: str) -> bool:
    return all(extension(unit) == ".c" for unit in project.graph.ancestors(path) if is_unit(unit))


def _in_place(cpp: CppFile, found: Replacement) -> Iterator[str]:
    name, tree = found.name, found.name.layout.tree
    holder = name.qualified.parent
    if not holder or holder.kind in ("ERROR", "using_declaration", "enum_specifier", *CLASSES):
        yield "the name is declared here, or cannot be parsed"
    if found.text and _is_base(name):
        yield "the class may name its base by the old name"
    head = name.enclosing(*_TEMPLATE_HEADS, *_PAST_THE_HEAD)
    if head and head.kind in _TEMPLATE_HEADS:
        yield "the template may be specialised for the new form too"
    if found.rewrite.bracket == "(" and name.enclosing("decltype", "sizeof_expression"):
        yield "the call is not evaluated, so not every form may stand here"
    inside = slice(found.start, found.end)
    if not name.is_in_macro and tree.code[inside] != tree.without_text[inside]:
        yield "a directive stands among the arguments"
    comments = (tree.data[a:b] for a, b in tree.comments if found.start < a < found.end)
    if any(comment not in found.text for comment in comments):
        yield "a comment would be lost"


def _in_macros(cpp: CppFile, found: Replacement) -> Iterator[str]:
    name, start, fragment = found.name, found.start, found.name.fragment
    tree, macros = name.layout.tree, name.layout.macros
    parameters = (fragment and fragment.parameters) or ()
    if fate_of(tree, start, found.end, macros) & (Fate.PASTED | Fate.QUALIFIED):
        yield "a macro makes another name from it"
    # A check macro only quotes a call in its message, but a bare name may be a symbol to load.
    callee = next((call.name for call in enclosing_calls(tree, start)), "")
    is_given = callee in macros or callee in parameters or looks_like_macro(callee)
    is_bare = not name.call and not name.is_member and name.qualified == name
    if is_given and is_bare:
        yield f"the macro {callee} is given the bare name"
    if any(word in parameters for word in re.findall(r"\w+", found.rewrite.new)):
        yield "a parameter of the macro hides the new name"
    # As in `PREFIX cub::Max` or `WRAP(ns)::cub::Max`.
    code = tree.without_text
    is_first = fragment and not code[fragment.base : start].strip()
    follows_call = before(code, start).endswith(b")") and code.startswith(b"::", start)
    is_prefixed = follows_call or word_before(code, start).isupper()
    if "::" in found.rewrite.name and is_prefixed and not is_first:
        yield "a macro may add a namespace before it"


def _as_statement(cpp: CppFile, found: Replacement) -> Iterator[str]:
    """Yield why a statement cannot stand here. One that ends in a block would cut off an `else`."""
    name = found.name
    if not found.rewrite.statement:
        return
    holder = name.call.parent if name.call else None
    if not found.rewrite.match and not (holder and holder.kind == "expression_statement"):
        yield "the call is not a statement of its own"
    places = cpp.expansions(name)
    if places is None:
        yield "the macro is used in too many places to follow"
    for place in places or ():
        if not place.function and not place.home.is_in_macro:
            yield "it is not in a function"
        for inner, node in place.around:
            around = inner.at(node)
            if around.kind == "compound_statement":
                break
            if (otherwise := around.field("alternative")) and otherwise.start > inner.start:
                yield "an else follows"


def _of_arguments(cpp: CppFile, found: Replacement) -> Iterator[str]:
    if macro := found.rewrite.inside:
        listed = found.name.call.parent if found.name.call else None
        callee = next(
            (call.name for call in enclosing_calls(found.name.layout.tree, found.start)), ""
        )
        if not listed or listed.kind != "argument_list" or not fnmatchcase(callee, macro):
            yield f"it is not a whole argument of {macro}"
    order = [found.rewrite.new.find(f"${n}") for n, _ in enumerate(found.arguments, 1)]
    is_dropped = -1 in order and (found.rewrite.has_rest or "$*" not in found.rewrite.new)
    if found.rewrite.bracket != "<" and (order != sorted(order) or is_dropped):
        kinds = [{loc.kind for loc in argument.walk()} for argument in found.arguments]
        writes = any(each & {"update_expression", "assignment_expression"} for each in kinds)
        calls = [n for n, each in zip(order, kinds, strict=True) if "call_expression" in each]
        if writes or len(calls) > 1 or -1 in calls:
            yield "arguments with side effects would change places, or be lost"


def _of_object(cpp: CppFile, found: Replacement) -> Iterator[str]:
    callees = found.rewrite.passed_to
    if not callees and not found.rewrite.constructed:
        return
    uses = uses_of_object(cpp, found.name)
    if uses is None:
        yield "the type does more here than construct an object"
    for use in uses or ():
        holder = use.parent
        sign = holder.field("operator") if holder else None
        if callees and not _is_passed_to(cpp, use, callees):
            yield f"the object is not just passed to one of the library's {', '.join(callees)}"
        if not holder or not (holder.kind in _OPERATIONS or (sign and sign.text == "+")):
            yield "the object is used in a way that the new type may not allow"


def _of_variable(cpp: CppFile, found: Replacement) -> Iterator[str]:
    """Yield why the variable that a replacement no longer declares may still be needed."""
    if not found.rewrite.unused:
        return
    variable = found.arguments[found.rewrite.unused - 1]
    holder = variable.enclosing("declaration")
    block = holder.parent if holder else None
    is_statement = block and block.kind in ("compound_statement", "translation_unit")
    if variable.kind != "identifier" or variable.is_in_macro or not is_statement:
        yield "it is not a plain declaration of one variable"
        return
    project, word, function = cpp.index.project, variable.text, variable.function
    if not function and not is_unit(cpp.path):
        yield f"the files that include this one may use {word}"
    # A header may name it too: a global anywhere, and a local in a macro's body.
    if any(not loc or _may_mean(loc, variable) for loc in _places(project, word, cpp.path)):
        yield f"{word} is still used"
    is_exported = holder and not function and "extern" not in holder.text.split()
    for loc in _places(project, word, None) if is_exported else ():
        if loc and _may_mean(loc, variable):
            yield f"another source may use {word}"


def _may_mean(name: Location, variable: Location) -> bool:
    is_hidden = any(each.loc != variable for each in name.local(name.text))
    if name == variable or name.is_member or is_hidden:
        return False
    function = variable.function
    is_inside = function and name.path == variable.path and name.start < function.body.end
    return not function or name.is_in_macro or bool(is_inside and name.start > variable.start)


def _is_passed_to(cpp: CppFile, use: Location, callees: tuple[str, ...]) -> bool:
    listed = use.parent
    call = listed.parent if listed and listed.kind == "argument_list" else None
    function = call.field("function") if call else None
    return any(
        any(fnmatchcase(word.text, glob) for glob in callees) and not cpp.resolve(word).declarations
        for word in (function.walk() if function else ())
        if not word.children and word.call == call
    )


def _of_base(api: Availability, cpp: CppFile, found: Replacement) -> Iterator[str]:
    """Yield the unmet conditions for removing a base class."""
    project, clause = api.sources.project, found.name.qualified.parent
    if not api.target.support.required and (why := why_published(project, cpp.path)):
        yield f"users of this header may need the base, since {why}"
    head = clause.parent if clause and clause.kind == "base_class_clause" else None
    own, body = (head.field("name"), head.field("body")) if head else (None, None)
    if not head or not own or not body or found.name.is_in_macro:
        yield "it is not the base of a named class"
        return
    derived, word = Declaration("class", own, head.node), (own.field("name") or own).text
    has_data = any(
        (declared := part.declaration) and declared.kind == "variable"
        for member in body.children
        if member.kind == "field_declaration"
        for part in member.walk()
    )
    functions = (part for part in body.walk() if part.kind == "function_declarator")
    if has_data and not any(function.children[0].text == word for function in functions):
        yield "braces that initialise the class may list its base"
    if number := found.rewrite.returns:
        wanted = cpp.written_type(found.arguments[number - 1])
        if not wanted or {*map(cpp.declared_type, derived.members("operator()"))} != {wanted}:
            yield f"operator() is not known to return the base's argument {number}"
    if not all(map(_is_base, _places(project, found.name.text, cpp.path))):
        yield f"{found.name.text} is also named outside a list of bases"
    if any(not loc or _is_base(loc) for loc in _places(project, word, cpp.path)):
        yield f"another class may inherit the typedefs of {own.text}"


def _is_base(loc: Location | None) -> bool:
    holder = loc.qualified.parent if loc else None
    return holder is not None and holder.kind == "base_class_clause"


def _unless_used(project: Project, cpp: CppFile, found: Replacement) -> Iterator[str]:
    """A call's result can travel anywhere, but only code that sees a class can use its base."""
    near = cpp.path if found.removes_base else None
    for word in found.rewrite.unless_used:
        if not all(_is_projects_own(project, loc) for loc in _places(project, word, near)):
            yield f"the project uses {word}"


def _is_projects_own(project: Project, loc: Location | None) -> bool:
    """Whether a name stands for something that the project declares, and is so a mere namesake."""
    if not loc:
        return False
    own = loc.declaration
    found = [own] if own else cpp_file(project, loc.path).resolve(loc).declarations
    return bool(found) and all(declared.kind != "import" for declared in found)


def _places(project: Project, word: str, near: str | None) -> Iterator[Location | None]:
    """Yield each node that is a word, or None for a mention that is not parsed as C++.

    With `near`, look only at what is compiled together with that file.
    """
    paths = _naming(project, word)
    for path in sorted(paths & _read_with(project, near) if near else paths):
        tree = project.readable_tree(path) if path in project.outlines else None
        if not tree:
            yield None
            continue
        for at in find_word(tree.without_text, word):
            if not any(each.start <= at < each.end for each in tree.includes):
                yield cpp_file(project, path).at(at)


@memoized
def _naming(project: Project, word: str) -> frozenset[str]:
    return frozenset(mention.path for mention in mentions.of_name(project, word))


@memoized
def _read_with(project: Project, path: str) -> frozenset[str]:
    return project.graph.brought_in(project.graph.ancestors(path))
