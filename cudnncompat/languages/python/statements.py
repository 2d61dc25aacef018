"""Edits to whole statements: removing them, and taking a branch out of an `if`."""

import ast
from collections.abc import Callable, Iterable, Sequence

from cudnncompat.analysis.dead.expressions import Decided
from cudnncompat.edit import Splice
from cudnncompat.languages.python.lifting import lifted
from cudnncompat.languages.python.module import Located, Module
from cudnncompat.languages.python.names import FUNCTIONS
from cudnncompat.rewrite.layout import Outcome, Span

JUMPS = ast.Return | ast.Raise | ast.Continue | ast.Break
SHAPES = "a yield or a declaration in the dead code still counts"


def is_elif(module: Module, node: ast.AST) -> bool:
    keywords = b"elif", b"ELIF"
    return isinstance(node, ast.If) and module.data.startswith(keywords, module.span(node)[0])


def unreached(module: Module, node: ast.If, kept: Sequence[ast.stmt]) -> list[ast.stmt]:
    """The statements after an `if`, if the branch that stays never gets to them."""
    if not kept or not isinstance(kept[-1], JUMPS):
        return []
    block = module.block(node)
    return block[block.index(node) + 1 :]


def _end(module: Module, last: ast.stmt, indent: bytes) -> int:
    """Past a statement's last line, and the comments below it that are deeper than `indent`."""
    text, data = module.text, module.data
    end = at = text.line_end(module.span(last)[1])
    while at < len(data):
        line = data[at : text.line_end(at)]
        if line.strip() and (line.strip()[:1] != b"#" or len(text.indent(at)) <= len(indent)):
            break
        at += len(line)
        end = at if line.strip() else end
    return end


def _lines(module: Module, statement: ast.stmt) -> Span:
    start = module.span(statement)[0]
    return module.text.line_start(start), _end(module, statement, module.text.indent(start))


def has_own_lines(module: Module, statement: ast.stmt) -> bool:
    start, end = module.span(statement)
    return module.text.starts_line(start) and module.after(end) >= module.text.line_end(end)


def shapes_its_function(statements: Iterable[ast.AST]) -> bool:
    """Whether code has an effect without ever running, as a `yield` does."""
    pending = list(statements)
    for node in pending:
        if isinstance(node, ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal):
            return True
        if not isinstance(node, FUNCTIONS):
            pending += ast.iter_child_nodes(node)
    return False


def take_branch(module: Module, node: ast.If, value: bool, decided: Sequence[Decided]) -> Outcome:
    """Reduce an `if` whose test has a known value. `removals` takes one that leaves nothing."""
    text = module.text
    start, indent = module.span(node)[0], text.indent(module.span(node)[0])
    first, last = _lines(module, node)
    middle = _end(module, node.body[-1], indent)
    kept, dropped = (node.body, node.orelse) if value else (node.orelse, node.body)
    tail = [] if is_elif(module, node) else unreached(module, node, kept)
    if tail and b"cdef " in module.code[module.span(tail[0])[0] : module.span(tail[-1])[1]]:
        # A Cython declaration holds for the whole function, even where it is never reached.
        tail = []
    if shapes_its_function([*dropped, *tail]):
        return Outcome(decided, obstacle=SHAPES)
    gone = [(middle, last) if value else (first, middle)]
    title = "keep only the branch that is always taken" if value else "remove the branch"
    if is_elif(module, node) and value:
        colon = module.after(module.outer(node.test)[1])
        keyword = b"ELSE" if module.data.startswith(b"ELIF", start) else b"else"
        remarks = (comment + text.newline + indent for comment in text.comments_in(start, colon))
        splices = [Splice(start, colon, b"".join(remarks) + keyword)]
        splices += [Splice(middle, last)] if middle < last else []
    elif is_elif(module, node):
        splices = [Splice(first, middle)]
    elif not value and is_elif(module, kept[0]):
        promoted = module.span(kept[0])[0]
        between = module.data[middle:promoted].lstrip(b"\r\n")
        splices = [Splice(first, promoted + len(b"el"), between)]
    else:
        code = lifted(module, kept, *((first, middle) if value else (middle, last)))
        if code is None:
            return Outcome(decided, obstacle="its layout cannot be kept")
        if tail:
            gone.append((last, last := _lines(module, tail[-1])[1]))
        if module.data[last - 1] not in b"\r\n":
            code = code.rstrip(b"\r\n")
        splices = [Splice(first, last, code)]
    return Outcome(decided, title, tuple(splices), gone)


def without_branches(
    module: Module, kept: ast.If, last: ast.If, decided: Sequence[Decided]
) -> Outcome:
    """Remove the `elif` branches after `kept`, up to and including `last`."""
    indent = module.text.indent(module.span(kept)[0])
    span = _end(module, kept.body[-1], indent), _end(module, last.body[-1], indent)
    if shapes_its_function(kept.orelse):
        return Outcome(decided, obstacle=SHAPES)
    return Outcome(decided, "remove the branches that follow it", (Splice(*span),), [span])


def _with_comment(module: Module, statement: ast.stmt) -> Span:
    """A statement's lines, and the comment above it if that can be about nothing else."""
    text, data = module.text, module.data
    start, end = _lines(module, statement)
    indent, top = text.indent(start), start
    while (
        top
        and module.code[top - 1] != ord("'")
        and data.startswith(indent + b"#", text.line_start(top - len(text.newline)))
    ):
        top = text.line_start(top - len(text.newline))
    following = data[end : text.line_end(end)]
    ends_paragraph = following.strip()[:1] in (b"", b"#") or len(text.indent(end)) < len(indent)
    has_number = any(digit in data[top:start] for digit in b"0123456789")
    is_its_own = isinstance(statement, ast.FunctionDef) or (
        ends_paragraph and isinstance(statement, ast.If) and has_number
    )
    # The comment that opens a file is its licence.
    return (top if is_its_own and module.before(top) else start), end


def removals(
    module: Module, doomed: Sequence[ast.stmt], is_pure: Callable[[ast.expr], bool]
) -> dict[ast.stmt, tuple[Splice, ...]]:
    """The edit for each statement. Those that empty a block between them share theirs."""
    gone = set(doomed)
    for statement in (pending := list(doomed)):
        owner = module.parent[statement]
        lone = isinstance(owner, ast.If) and not owner.orelse and not is_elif(module, owner)
        if isinstance(owner, ast.If) and lone and gone >= {*owner.body} and is_pure(owner.test):
            gone.add(owner)
            pending.append(owner)
    edits: dict[ast.stmt, tuple[Splice, ...]] = {}
    for statement in doomed:
        top = [outer for outer in module.above(statement) if outer in gone][-1]
        assert isinstance(top, ast.stmt)
        block, owner = module.block(top), module.parent[top]
        if owner is module.tree or not gone >= {*block}:
            edits[statement] = (module.text.remove_lines(*_with_comment(module, top)),)
            continue
        start, end = _lines(module, block[0])[0], _lines(module, block[-1])[1]
        if isinstance(owner, ast.stmt) and block is getattr(owner, "orelse", None):
            indent = module.text.indent(module.span(owner)[0])
            above = getattr(owner, "handlers", [owner])[-1].body
            edits[statement] = (Splice(_end(module, above[-1], indent), end),)
        else:
            filler = module.text.indent(start) + b"pass" + module.source.newline
            edits[statement] = (Splice(start, end, filler),)
    return edits


def without_item(module: Module, items: Sequence[Located], item: Located) -> Splice:
    """Remove one of several arguments or imported names."""
    spans = [module.outer(i) if isinstance(i, ast.expr) else module.span(i) for i in items]
    index = items.index(item)
    if item is items[-1]:
        return module.text.replace(spans[index - 1][1], spans[index][1])
    return module.text.replace(spans[index][0], spans[index + 1][0])
