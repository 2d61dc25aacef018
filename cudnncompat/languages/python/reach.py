"""For which releases of a library a place in a build script is run."""

import ast
import os
import re
from collections.abc import Iterator

from cudnncompat.analysis.dead.expressions import holds
from cudnncompat.languages.python import modules, proposals, statements
from cudnncompat.languages.python.lowering import Lowering
from cudnncompat.languages.python.module import Module
from cudnncompat.languages.python.names import Names
from cudnncompat.packs.getters import getters
from cudnncompat.packs.version_set import Version
from cudnncompat.project.paths import file_name
from cudnncompat.reach.project_model import ProjectModel

_MAY_BE_A_VERSION = re.compile(r"(?i)ver(?:sion|_|\b)|major|minor|release|nvcc|support|has_|avail")


def releases_at(model: ProjectModel, names: Names, offset: int, name: str) -> list[Version] | None:
    """None if a condition around the place may be a version test, but cannot be read.

    No edit depends on the answer, so a telling name counts here even if it is not configured.
    """
    support, space = model.settings.policy[name], model.space
    guessed = {use.name for use in proposals.uses(names, support.pack) if use.is_release}
    support = support._replace(
        getters=(*support.getters, *sorted(guess for guess in guessed if "(" in guess)),
        variables=(*support.variables, *sorted(guess for guess in guessed if "(" not in guess)),
    )
    lowering = Lowering(model, names, getters(support, "python"))
    tests = [(lowering.test(node), value) for node, value in _conditions(names.module, offset)]
    leaves = [leaf for test, _ in tests for leaf in test.leaves()]
    for leaf in leaves:
        real = space.all(lowering.evaluator.real[subject] for subject in leaf.subjects)
        kinds = {variable.kind for variable in space.variables(space.and_(leaf.holds, real))}
        text = names.module.code[leaf.start : leaf.end].decode(errors="replace")
        is_read = "version" in kinds and not leaf.mistake
        if not is_read and (leaf.subjects or _MAY_BE_A_VERSION.search(text)):
            return None
    formulas = ((holds(space, test), value) for test, value in tests)
    builds = space.all(formula if value else space.negate(formula) for formula, value in formulas)
    releases = [release for release in support.pack.releases if support.versions.has(release)]
    for subject in {subject for leaf in leaves for subject in leaf.subjects}:
        reached = subject.library.releases_in(space.and_(builds, lowering.evaluator.real[subject]))
        releases = [release for release in releases if release in reached]
    return releases


def releases_naming(
    model: ProjectModel, scripts: list[str], source: str, name: str
) -> list[Version] | None:
    """Return the releases for which build scripts name a source; None if no version decides."""
    project, word = model.project, file_name(source)
    found: list[Version] | None = None
    for script in (path for path in scripts if os.fsencode(word) in project.data(path)):
        names = modules.kept(project, script) if b"version" in project.data(script) else None
        if not names:
            return None
        module = names.module
        lowering = Lowering(model, names, getters(model.settings.policy[name], "python"))
        for node in module.nodes:
            if isinstance(node, ast.Constant) and file_name(str(node.value)) == word:
                offset = module.span(node)[0]
                if not any(lowering.is_versioned(test) for test, _ in _conditions(module, offset)):
                    return None
                found = [*(found or ()), *(releases_at(model, names, offset, name) or ())]
    return found


def _conditions(module: Module, offset: int) -> Iterator[tuple[ast.expr, bool]]:
    """Each condition on the way to a byte, with the value that leads there."""
    located = (node for node in module.nodes if isinstance(node, ast.expr | ast.stmt))
    around = [node for node in located if module.span(node)[0] <= offset < module.span(node)[1]]
    for child in module.above(around[-1])[:-1] if around else ():
        parent = module.parent[child]
        if isinstance(parent, ast.IfExp) and child is not parent.test:
            yield parent.test, child is parent.body
        elif isinstance(parent, ast.If) and child is not parent.test:
            yield parent.test, child in parent.body
        if isinstance(child, ast.stmt):
            block = module.block(child)
            earlier = block[: block.index(child)]
            for statement in earlier:
                if isinstance(statement, ast.If) and isinstance(
                    statement.body[-1], statements.JUMPS
                ):
                    yield statement.test, False
                    earlier += statement.orelse[:1]
