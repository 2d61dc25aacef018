"""Tests of a minor version that matter in more than one major version."""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.analysis.mistakes.conditions import Condition, operands
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.expression import Node
from cudnncompat.reach.atoms import Truth
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.solver.space import FALSE, TRUE, Formula

_MAJORS_BACK = 2


class MinorAlone(NamedTuple):
    """A test of the minor version, `leaf`, that was most likely meant for one `major` version.

    In the other major versions it should have been `elsewhere`. That gives `intended`, from which
    the condition differs in the `wrong` builds. `major` is None if nothing tests it.
    """

    header: VersionHeader
    name: str
    leaf: Node
    builds: Formula
    major: int | None = None
    elsewhere: bool = False
    intended: Formula = FALSE
    wrong: Formula = FALSE


def minors_alone(condition: Condition) -> Iterator[MinorAlone]:
    model = condition.file_model.model
    for builds, node in condition.expanded():
        for leaf in leaves(node):
            used = [part.text for part in leaf.walk() if part.text in model.header_of]
            if (
                leaf.op != "defined"
                and used
                and all(model.header_of[name].macros[name].part == 1 for name in used)
                and (found := _judge(condition, builds, node, leaf, used[0]))
            ):
                yield found


def leaves(node: Node) -> Iterator[Node]:
    if node.op in ("()", "!", "&&", "||", "?:"):
        for operand in node.args:
            yield from leaves(operand)
    else:
        yield node


@memoized
def _stopped(file_model: FileModel, header: VersionHeader) -> Formula:
    """The builds that the file's own floor guards turn away."""
    errors = (
        directive.arm for directive in file_model.tree.directives if directive.name == "error"
    )
    return file_model.space.any(
        file_model.reach(e) for e in errors if e and e.chain.names & header.names
    )


def _judge(
    condition: Condition, builds: Formula, node: Node, leaf: Node, name: str
) -> MinorAlone | None:
    file_model, at = condition.file_model, condition.at
    space, header = file_model.space, file_model.model.header_of[name]
    library = header.library

    def having(value: Formula) -> Formula:
        return file_model.fold(
            node, lambda e: Truth(value) if e is leaf else file_model.atoms.truth(e, at)
        ).holds

    real = space.without(space.and_(builds, condition.builds), _stopped(file_model, header))
    has_major = any(
        part.text in header.macros and header.macros[part.text].part == 0 for part in node.walk()
    )
    # A test with both parts must be right by itself, since another header's macro may be undefined.
    real = condition.where_really_defined(real, header if has_major else None)
    real = space.and_(real, library.since(header.macros[name].since))
    test = file_model.atoms.truth(leaf, at).holds
    matters = space.and_(real, space.differ(having(TRUE), having(FALSE)))
    # A comparison with something unknown, such as a required version, may pin the major.
    for variable in space.variables(matters) + space.variables(space.and_(real, test)):
        words = {word for operand in operands(variable.stamp) for word in operand.split()}
        if variable.kind == "unknown" and not words.isdisjoint(header.macros):
            return None
    if not space.and_(matters, test) or not space.without(matters, test):
        return None
    low, high = space.bounds(matters, library.major)
    least, most = space.bounds(library.exists, library.major)
    floor = max(least or 0, header.macros[name].since[0])
    # "The first release of 8 or of 9" lists its major versions on purpose.
    if low == high or (leaf.op in ("==", "!=") and (low or 0) > floor and high != most):
        return None
    found = MinorAlone(header, name, leaf, real)
    if (low or 0) <= floor and high == most and not (has_major and low):
        return found
    minor = library.parts[1]
    ends = (space.equal(minor, bound or 0) for bound in space.bounds(real, minor))
    at_first, at_last = (bool(space.all((real, end, test))) for end in ends)
    upwards = high == most or ((low or 0) > floor and at_last)
    major = (low if upwards else high) or 0
    elsewhere = at_last if upwards else at_first
    pinned = space.equal(library.major, major)
    intended = having(space.choose(pinned, test, TRUE if elsewhere else FALSE))
    wrong = space.and_(real, space.differ(intended, having(test)))
    # `MAJOR > 11 || MINOR >= 4` is wrong for 7.5, but nobody who tests for 11.4 builds with that.
    recent = library.since((max(major - _MAJORS_BACK, 0), 0, 0))
    felt = space.all((wrong, recent, library.supported))
    newest = max((release[0] for release in library.pack.releases), default=-1)
    if not library.releases_in(felt) and not space.and_(felt, library.since((newest + 1, 0, 0))):
        return None
    return found._replace(major=major, elsewhere=elsewhere, intended=intended, wrong=wrong)
