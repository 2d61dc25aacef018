"""Questions about statements: what a branch holds, what follows it, and what governs it."""

from collections.abc import Callable, Container

from cudnncompat.cpp import syntax
from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.cpp.macro_effects import hides_label, hides_statements
from cudnncompat.cpp.scopes import Location, name_parts
from cudnncompat.preprocessor.tree import Chain, Directive, Tree
from cudnncompat.text import find_word

LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_JUMPS = ("return", "break", "continue", "goto", "throw", "co_return")
_DECLARE_NOTHING = (
    *("if", "for", "for_range_loop", "while", "do", "switch", "try", "compound", *_JUMPS),
    "static_assert_declaration",
)
_LONGEST_STATEMENT = 4000


def statement_start(code: bytes, at: int) -> int:
    """Return the offset after the last `;`, `{` or `}` before a place in masked code."""
    return max(code.rfind(mark, max(at - _LONGEST_STATEMENT, 0), at) for mark in b";{}") + 1


def is_built_with(tree: Tree, first: int, later: int) -> bool:
    """Whether every build that compiles a later offset compiles the first."""
    arm, here = tree.arm_at(first), tree.arm_at(later)
    return not arm or bool(here and arm in here.outwards())


def directives_in(tree: Tree, start: int, end: int) -> list[Directive]:
    return [directive for directive in tree.directives if start <= directive.start < end]


def spelling(loc: Location) -> bytes:
    """Return a node's code with every operator and macro as written, unlike `loc.text`."""
    return loc.layout.code[loc.start : loc.end]


def has_error(loc: Location) -> bool:
    return not loc.node or loc.node.has_error


def statements(branch: Location | None) -> list[Location]:
    """Return those of a block, or the one statement of a branch without braces."""
    if branch and branch.kind == "else_clause":
        branch = branch.children[-1]
    if branch and branch.kind == "compound_statement":
        return branch.children
    return [branch] if branch else []


def branches(owner: Location) -> tuple[Location | None, Location | None]:
    """Return what an `if`, a loop or a `?:` does when its condition holds, and when it does not."""
    other = owner.field("alternative")
    is_clause = other and other.kind == "else_clause" and other.children
    then = owner.field("consequence") or owner.field("body")
    return then, other.children[-1] if other and is_clause else other


def tester(condition: Location) -> Location | None:
    """Return the statement or `?:` that a node is the whole condition of."""
    parent = condition.parent
    if parent and parent.kind == "condition_clause" and parent.field("value") == condition:
        owner = parent.parent
        return owner if owner and owner.kind != "switch_statement" else None
    return parent if parent and parent.field("condition") == condition else None


def is_jump(statement: Location) -> bool:
    return statement.kind.removesuffix("_statement") in _JUMPS


def is_bare(expression: Location) -> bool:
    """Whether an expression is a statement of its own."""
    parent = expression.parent
    return bool(parent and parent.kind == "expression_statement")


def callee_name(call: Location) -> str:
    """Return the last word of what a call names, or nothing if it is no such call."""
    callee = call.field("function") if call.kind == "call_expression" else None
    return name_parts(callee.field("field") or callee)[-1][0] if callee else ""


def unreached(statement: Location, kept: Location | None) -> list[Location]:
    """Return the statements after an `if`, if its branch `kept` never gets to them."""
    block, last = statement.parent, statements(kept)[-1:]
    if not block or block.kind != "compound_statement" or not last or not is_jump(last[0]):
        return []
    return [child for child in block.children if child.start >= statement.end]


def always_jumps(statement: Location, branch: Location) -> bool:
    """Whether no conditional or macro governs the jump that ends a branch of a statement."""
    last, tree = statements(branch)[-1], statement.layout.tree
    is_free = last == branch or tree.code[previous(tree.code, last.start)] in b";{}"
    return is_free and is_built_with(tree, last.start, statement.start)


def previous(code: bytes, at: int) -> int:
    """Return the last byte of code before an offset."""
    return max(len(code[:at].rstrip()) - 1, 0)


def is_else_next(code: bytes, at: int) -> bool:
    rest = code[at:].lstrip()[:5]
    return next(find_word(rest, b"else"), None) == 0


def is_sound(statement: Location) -> bool:
    """Whether the parser read all of a statement, and has any `else` that follows it."""
    code, node = statement.layout.tree.code, statement.node
    if not node or node.has_error or code[statement.end - 1] not in b";}":
        return False
    while node.parent and not node.next_sibling:
        node = node.parent
    is_parsed = node.next_sibling and node.next_sibling.type == "else_clause"
    return bool(is_parsed) or not is_else_next(code, statement.end)


def is_cut_by_directive(
    statement: Location, kept: Location | None, dropped: Location | None
) -> bool:
    """Whether directives keep one branch of a statement from taking the statement's place."""
    layout, start, end = statement.layout, statement.start, statement.end
    code = layout.tree.code
    first, following = previous(code, start), len(code) - len(code[end:].lstrip())
    for edges in map(_edges, layout.tree.chains):
        if any(start < edge < end for edge in edges):
            inside = (b and b.start < edges[0] and edges[-1] < b.end for b in (kept, dropped))
            # The parser is not shown a branch that cuts across the syntax.
            spans = map(slice, edges, edges[1:])
            if not any(inside) or any(
                code[s].strip() and not layout.code[s].strip() for s in spans
            ):
                return True
        # What comes before and after the statement must be the same in every build.
        is_before = any(first < edge < start for edge in edges)
        if is_before and not all(code[previous(code, edge)] in b";{}:" for edge in edges):
            return True
        is_after = any(end <= edge < following for edge in edges)
        if is_after and any(is_else_next(code, edge) for edge in edges):
            return True
    lost = directives_in(layout.tree, start, end)
    return not all(syntax.is_local(d) or (kept and kept.start <= d.start < kept.end) for d in lost)


def _edges(chain: Chain) -> list[int]:
    return [chain.opener.start, *(arm.closer.start for arm in chain.arms)]


def is_in_block(statement: Location) -> bool:
    """Whether a statement could be several, or none. A macro or pragma before it may govern it."""
    tree, parent, start = statement.layout.tree, statement.parent, statement.start
    before = previous(tree.code, start)
    if not parent or parent.kind not in ("compound_statement", "case_statement"):
        return False
    if any(directive.name == "pragma" for directive in directives_in(tree, before, start)):
        return False
    if parent.kind == "case_statement" and tree.code[before] == ord(":"):
        # A label needs a statement, and any `if` after it may be about to go as well. In C, a
        # declaration is no statement.
        later = [child for child in parent.children if child.start >= statement.end]
        return all(child.kind.endswith("statement") for child in later) and any(
            child.kind != "if_statement" and is_built_with(tree, child.start, start)
            for child in later
        )
    return tree.code[before] in b";{}"


def has_label(statement: Location) -> bool:
    """Whether something outside a statement can jump into it, even to a label in a macro."""
    layout, nodes = statement.layout, list(statement.walk())
    switches = [inner for inner in nodes if inner.kind == "switch_statement"]
    cases = (inner.start for inner in nodes if inner.kind == "case_statement")
    return (
        any(inner.kind == "labeled_statement" for inner in nodes)
        or any(not any(s.start <= at < s.end for s in switches) for at in cases)
        or hides_label(layout.macros, layout.tree.code[statement.start : statement.end])
    )


def needs_its_braces(
    block: Location, is_function: Callable[[Location], bool], harmless: Container[Location]
) -> bool:
    """Whether a block may declare something, if only through a macro, or ends a pragma.

    `is_function` says whether a call is known to be of a function, and not of a type or a macro.
    The statements in `harmless` do not count.
    """
    tree, children = block.layout.tree, block.children
    # Some pragmas, such as those for floating point, hold to the end of their block.
    inside = directives_in(tree, block.start, block.end)
    if any(one.name == "pragma" and not syntax.is_local(one) for one in inside):
        return True
    # The parser is not shown a macro that stands alone on its line.
    edges = [block.start + 1, *(at for c in children for at in (c.start, c.end)), block.end - 1]
    is_masked = any(tree.code[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True))
    others = (child for child in children if child not in harmless)
    return is_masked or any(_may_declare(child, is_function) for child in others)


def _may_declare(statement: Location, is_function: Callable[[Location], bool]) -> bool:
    if statement.kind != "expression_statement" or not statement.children:
        return statement.kind.removesuffix("_statement") not in (*_DECLARE_NOTHING, "expression")
    first = top = statement.children[0]
    while first.kind == "binary_expression":
        first = first.children[0]
    if first != top:
        # `T<A> x;` can pass for comparisons, and `T *p;` for a product.
        return b"<<" not in spelling(top)
    name, macros = callee_name(top) or top.text, statement.layout.macros
    if sites := macros.sites(name):
        starts = (site.definition.body[:1] if site.definition else () for site in sites)
        is_closed = all(start in (("do",), ("{",), ("(",)) for start in starts)
        return not is_closed or hides_statements(macros, name)
    while top.kind in ("assignment_expression", "subscript_expression"):
        # `T (*p)[2] = rows;` can pass for an assignment to what a call gives.
        top = top.children[0]
    callee = top.field("function")
    if not callee or callee.kind == "field_expression":
        return top == first and top.kind == "identifier"
    # `Guard(g);` declares `g`, and a library's `nvtx_range(k);` may be a macro that does too.
    return looks_like_macro(name) or not is_function(top)
