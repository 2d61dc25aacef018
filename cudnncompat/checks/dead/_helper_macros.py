"""The part of `dead-helper` about helper macros, and the decided parts of their bodies."""

from collections.abc import Container, Iterator

from cudnncompat.analysis.dead.verdicts import Decider
from cudnncompat.analysis.guards.stops import guard_arms
from cudnncompat.build.published import why_published
from cudnncompat.checks._policy import policy_model
from cudnncompat.checks.dead._helper_unused import is_pasted, unused
from cudnncompat.checks.dead._messages import Wording
from cudnncompat.checks.rule import File, Problem
from cudnncompat.cpp.source_text import directive_at
from cudnncompat.edit import Patch
from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.expression import Node, parse
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import texts
from cudnncompat.preprocessor.tree import Arm, Directive, Tree
from cudnncompat.project.paths import is_unit
from cudnncompat.project.project import Project
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.rewrite.directives import Plan, Trim, rewrite_chain
from cudnncompat.solver.arithmetic import COMPARE
from cudnncompat.text import find_word


def problems(file: File, flags: Container[str]) -> Iterator[Problem]:
    """`flags` are the macros that this run's fixes may have made constant."""
    model, project = file.context.shared(policy_model), file.context.project
    is_edited_unit = is_unit(file.path) and file.path in project.overlay
    for name, changes in file.tree.changes.items():
        is_versioned = name in model.versioned and name not in model.header_of
        defines = [define for define in changes if define.name == "define" and is_versioned]
        bodies = [_test(Definition.of(define, file.tree.data)) for define in defines]
        is_helper = name in flags or any(bodies)
        may_go = is_helper or (is_edited_unit and name not in model.header_of)
        if may_go and (problem := unused(file, name, is_helper)):
            yield problem
            continue
        for define, body in zip(defines, bodies, strict=True):
            if body and body.bare().op not in COMPARE:
                yield from _decided_parts(file, define, body)


def _test(definition: Definition) -> Node | None:
    """The body, if it is a condition or another helper, rather than a number or a statement."""
    try:
        node = parse(definition.body)
    except SourceError:
        return None
    return node if node.bare().op in (*COMPARE, "&&", "||", "!", "unknown") else None


def _decided_parts(file: File, define: Directive, body: Node) -> Iterator[Problem]:
    """The body is judged as the condition of an `#if` that stands in the definition's place."""
    model, tree = file.context.shared(policy_model), file.tree
    definition = Definition.of(define, tree.data)
    if definition.parameters is not None or not tree.changes.keys().isdisjoint(model.header_of):
        return
    head = b"if".ljust(define.tokens[0].end - define.body)
    depth = 1 + (len(list(define.arm.outwards())) if define.arm else 0)
    rest = tree.data[define.tokens[0].end : define.body_end] + b"\n#endif" * depth
    probe = Tree(tree.data[: define.body] + head + rest)
    file_model, chain = FileModel(model, file.path, probe), probe.chains[-1]
    try:
        verdicts = dict(Decider(file_model).chains()).get(chain, ())
    except SourceError:
        return
    for verdict in verdicts:
        if not verdict.cuts or _feeds_a_guard(file, definition.name):
            continue
        stays_whole = definition.is_operand and (body.op == "()" or not verdict.inverted)
        if not stays_whole and not _is_used_whole(file, definition.name, body):
            continue
        trimmed = {verdict.arm: Trim(verdict.kept, verdict.inverted)}
        splices = rewrite_chain(probe, chain, Plan(frozenset(), None, trimmed))
        patch = Patch("simplify the macro", tuple(splices or ()), False)
        file.assumptions.update(map(str, verdict.assumptions))
        for cut in verdict.cuts:
            message = Wording(file_model, file.source).operand(verdict.arm, cut)
            span = verdict.arm.directive.span_of(cut.first, cut.last)
            yield Problem(*span, f"in {definition.name}, {message}", patch)


def _uses(file: File, name: str) -> Iterator[tuple[Tree, int]]:
    project = file.context.project
    for path in sorted(project.naming(name) | project.graph.ancestors(file.path)):
        yield from _uses_in(project, path, name)


@memoized
def _uses_in(project: Project, path: str, name: str) -> list[tuple[Tree, int]]:
    if name.encode("latin-1") in project.data(path) and (tree := project.readable_tree(path)):
        return [(tree, at) for at in find_word(tree.without_text, name, script=True)]
    return []


def _neighbours(tree: Tree, start: int, end: int) -> tuple[str, str]:
    """The tokens on either side of a word. The end of a directive gives an empty one."""
    directive = directive_at(tree, start)
    first, last = (directive.body, directive.body_end) if directive else (start - 200, end + 200)
    text = tree.without_text if directive else tree.code
    left, right = texts(text[max(first, 0) : start]), texts(text[end:last])
    return "".join(left[-1:]), "".join(right[:1])


def _feeds_a_guard(file: File, name: str) -> bool:
    """Whether a floor guard tests a helper, and would let old versions through without its part."""
    from cudnncompat.analysis.guards.blocks import may_guard

    model, project = file.context.shared(policy_model), file.context.project
    for helper in project.macros.built_on([name]):
        for path in sorted(project.naming(helper) | project.graph.ancestors(file.path)):
            for tree, at in _uses_in(project, path, helper):
                if tree.code[at] != 0x20:
                    if may_guard(project, path, at):
                        return True
                elif any(helper in arm.chain.names for arm in _guards_in(model, path)):
                    return True
    return False


@memoized
def _guards_in(model: ProjectModel, path: str) -> set[Arm]:
    return guard_arms(FileModel(model, path, model.project.tree(path)), None)


def _is_used_whole(file: File, name: str, body: Node) -> bool:
    """Whether no use of a body without parentheses has an operator that takes a part of it."""
    joins = ("||", "&&") if body.op == "&&" else ("||",)
    for tree, at in _uses(file, name):
        left, right = _neighbours(tree, at, at + len(name))
        starts = (*joins, "(", ",", "defined", "if", "elif", "ifdef", "ifndef", "undef")
        if left != "define" and not (left in starts and right in (*joins, ")", ",", "")):
            return False
    project = file.context.project
    return not is_pasted(project, file.path, name) and not why_published(project, file.path)
