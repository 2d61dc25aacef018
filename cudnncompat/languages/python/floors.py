"""Python guards that ask for less than the floor: the project's is raised, a feature's removed."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.dead.expressions import LEAF, Subject, Test, holds
from cudnncompat.analysis.guards.failures import words_of
from cudnncompat.build.signs import build_scripts
from cudnncompat.edit import Splice
from cudnncompat.languages.python import guards, handlers, statements, values
from cudnncompat.languages.python.evaluation import Values
from cudnncompat.languages.python.lexer import literals
from cudnncompat.languages.python.lowering import COMPARISONS, Lowering
from cudnncompat.languages.python.names import is_none
from cudnncompat.languages.python.relevance import relevant
from cudnncompat.languages.stale_guards import admitted, speaks_for_the_project
from cudnncompat.packs.version_set import Version, spell
from cudnncompat.project.paths import file_name
from cudnncompat.rewrite.layout import Span
from cudnncompat.solver.space import TRUE

# Words that name no feature, beside those that `speaks_for_the_project` knows.
_PLAIN_WORDS = {
    *("self", "cls", "not", "none", "and", "or", "in", "for", "to", "of", "the", "with", "on"),
    *("available", "has", "use", "get", "load", "import", "needs", "requires", "support", "os"),
}


class StaleGuard(NamedTuple):
    """A guard's `test`, of which the part at `span` lets the dropped `releases` through."""

    test: ast.expr
    span: Span
    subject: Subject
    releases: list[Version]
    # The statement or value that says why the guard stops.
    message: Span
    is_the_projects: bool


def stale_guards(lowering: Lowering) -> Iterator[StaleGuard]:
    module = lowering.module
    for node in relevant(lowering.names, lowering.getters):
        if isinstance(node, ast.Assert):
            message = module.span(node.msg) if node.msg else (0, 0)
        elif isinstance(node, ast.If) and guards.is_guard(lowering, node.body):
            message = module.span(node.body[0])[0], module.span(node.body[-1])[1]
        elif isinstance(node, ast.If) and _is_refused_otherwise(lowering, node):
            message = module.span(node.orelse[0])[0], module.span(node.orelse[-1])[1]
        else:
            continue
        whole = lowering.test(node.test)
        for part in _version_tests(whole):
            (subject,) = part.all_subjects()
            if releases := _admitted(lowering, part, subject):
                is_own = not _is_for_a_feature(lowering, node, part, subject, message)
                yield StaleGuard(node.test, part[1:3], subject, releases, message, is_own)
                break


def _is_refused_otherwise(lowering: Lowering, node: ast.If) -> bool:
    """Whether a lone `if` has an `else` that is a guard. One that ends a chain is a fallback."""
    is_plain = bool(node.orelse) and not isinstance(node.orelse[0], ast.If)
    is_plain = is_plain and not statements.is_elif(lowering.module, node)
    return is_plain and guards.is_guard(lowering, node.orelse)


def _version_tests(test: Test) -> Iterator[Test]:
    """The largest parts of a condition that are about one version and nothing else."""
    leaves = list(test.leaves())
    if len(test.all_subjects()) == 1 and all(leaf.subjects and not leaf.mistake for leaf in leaves):
        yield test
    elif test.op != LEAF:
        for operand in test.args:
            yield from _version_tests(operand)


def _admitted(lowering: Lowering, test: Test, subject: Subject) -> list[Version]:
    """The dropped releases that a test treats like the supported ones, unlike some older one."""
    space, library, real = lowering.space, subject.library, lowering.evaluator.real[subject]
    formula = holds(space, test)
    value = space.constant(formula, space.and_(subject.supported, real))
    if value is None:
        return []
    return admitted(library, space.and_(real, space.negate(formula) if value else formula))


def _is_for_a_feature(
    lowering: Lowering, guard: ast.If | ast.Assert, part: Test, subject: Subject, message: Span
) -> bool:
    """Whether a guard is seen to serve one feature. Any other is taken for the project's own.

    A flag that the guard also needs names the feature, and so does a function that neither the
    build nor an import runs. If the guard has a message, that must name the feature too.
    """
    names, module, project = lowering.names, lowering.module, lowering.project
    is_build = names.path in build_scripts(project)
    labels = [ast.unparse(test) for test in _flags(lowering, guard, part)]
    if not is_build and not handlers.may_run_on_import(project, names, guard):
        labels += (getattr(outer, "name", "") for outer in module.above(guard))
    packages = [file_name(project.root), *names.own[:-1][:1]]
    general = words_of(" ".join([*packages, *(getter.path[0] for getter in lowering.getters)]))
    feature = {
        word
        for word in set(words_of(" ".join(labels))) - _PLAIN_WORDS - set(general)
        if not speaks_for_the_project(word, subject.library.pack)
    }
    texts = (module.data[a:b] for a, b in literals(module.data) if message[0] <= a < message[1])
    said = set(words_of(b" ".join(texts).decode("latin-1")))
    return bool(feature & said if said or is_build else feature)


def _flags(lowering: Lowering, guard: ast.If | ast.Assert, part: Test) -> Iterator[ast.expr]:
    """The other conditions that must hold before the version can stop the program."""
    module = lowering.module
    yield from (outer.test for outer in module.above(guard)[1:] if isinstance(outer, ast.If))
    stops_if_true = isinstance(guard, ast.If) and guards.is_guard(lowering, guard.body)
    if isinstance(guard.test, ast.BoolOp) and isinstance(guard.test.op, ast.And) == stops_if_true:
        spans = ((module.outer(operand), operand) for operand in guard.test.values)
        yield from (one for (start, end), one in spans if end <= part.start or part.end <= start)


def raised(lowering: Lowering, guard: StaleGuard) -> Splice | None:
    """The edit to a guard's constant after which it rejects exactly what is below the floor."""
    space, subject = lowering.space, guard.subject
    orderings = [
        node
        for node in ast.walk(guard.test)
        if isinstance(node, ast.Compare)
        and guard.span[0] <= lowering.module.span(node)[0] < guard.span[1]
        and not is_none(node.comparators[0])
    ]
    test = orderings[0] if len(orderings) == 1 else None
    if not test or len(test.ops) > 1 or type(test.ops[0]) not in COMPARISONS:
        return None
    library, op = subject.library, COMPARISONS[type(test.ops[0])]
    floor = library.support.versions.floor
    known = space.and_(library.since(guard.releases[0]), subject.exists)
    known = space.and_(known, lowering.evaluator.real[subject])
    for version, constant in ((test.left, test.comparators[0]), (test.comparators[0], test.left)):
        is_parsed = isinstance(constant, ast.Call) and len(constant.args) == 1
        literal = constant.args[0] if isinstance(constant, ast.Call) and is_parsed else constant
        old = lowering.module.data[slice(*lowering.module.span(literal))].decode(errors="replace")
        for text in _spellings(lowering, literal, old, subject):
            value = values.literal(ast.parse(text, mode="eval").body)
            value = values.convert("Version", value) if is_parsed else value
            # A project's own getter is known only by the constant that it was compared with.
            sides = [lowering.side(version, constant), Values([(TRUE, value)])]
            left, right = sides if version is test.left else sides[::-1]
            new = lowering.compare(left, op, right).holds
            # Where the getter gives something other than the version, the result must not change.
            changed = space.differ(new, holds(space, lowering.test(test)))
            is_exact = space.constant(space.differ(new, library.since(floor)), known) is not None
            if is_exact and not space.without(changed, lowering.evaluator.real[subject]):
                return Splice(*lowering.module.span(literal), text.encode())
    return None


def _spellings(lowering: Lowering, literal: ast.expr, old: str, subject: Subject) -> list[str]:
    """The floor in each way that a constant of the same type may have been written."""
    floor = subject.library.support.versions.floor
    if values.literal(literal) in (values.UNKNOWN, None):
        return []
    if values.integer(literal) is not None:
        packs = (get for get in lowering.getters if get.pack.title == subject.library.title)
        scaled = {getter.scale.value(floor) for getter in packs if getter.scale}
        return list(map(str, (*sorted(scaled), floor[0], floor[0] * 10 + floor[1])))
    if isinstance(literal, ast.Tuple | ast.List):
        parts = spell(floor, min(len(literal.elts), 3)).split(".")
        # (12, 4) is less than (12, 4, 1), so a longer tuple could reject the floor itself.
        fits = len(parts) <= max(len(literal.elts), 2)
        return [old[0] + ", ".join(parts) + "," * (len(parts) == 1) + old[-1]] * fits
    digits = str(getattr(literal, "value", ""))
    text = spell(floor, digits.count(".") + 1)
    return [old.replace(digits, text)] * (text.count(".") <= max(digits.count("."), 1))
