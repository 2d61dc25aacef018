"""Version flags: macros such as HAS_GRAPHS that a version test turns on or off."""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tree import Arm, Directive, Tree
from cudnncompat.project import mentions
from cudnncompat.project.project import Project
from cudnncompat.reach import inclusion
from cudnncompat.reach.file_model import FileModel
from cudnncompat.solver.space import Formula
from cudnncompat.text import find_word

_VALUES = {(): None, ("1",): 1, ("true",): 1, ("0",): 0, ("false",): 0}


class State(NamedTuple):
    """What is certain of a macro. `value` is what `#if` takes it for, if that is known."""

    is_defined: bool
    value: int | None = None


def flags_of(project: Project, path: str, versioned: frozenset[str]) -> Iterator[str]:
    """Those of one file. A switch or constant that merely stands in a version test is none."""
    tree = project.readable_tree(path)
    for name, changes in tree.changes.items() if tree else ():
        arms = {arm for change in changes if (arm := _version_arm(change, versioned))}
        definitions = [site.definition for site in project.macros.sites(name) if site.definition]
        if not tree or not arms or name in versioned:
            continue
        if any(macro.parameters is not None or macro.body not in _VALUES for macro in definitions):
            continue
        values = {_VALUES[macro.body] != 0 for macro in definitions}
        # With one value, it is its absence that has to tell the versions apart.
        if len(values) < 2 and (
            False in values or not any(_is_alone(tree, arm, arms) for arm in arms)
        ):
            continue
        spans = [(arm.directive.start, arm.closer.start) for arm in arms]
        uses = find_word(tree.without_text, name)
        is_read_outside = any(not any(start <= at < end for start, end in spans) for at in uses)
        if is_read_outside or project.naming(name) - {path}:
            yield name


def _version_arm(define: Directive, versioned: frozenset[str]) -> Arm | None:
    arms = define.arm.outwards() if define.arm else ()
    return next((arm for arm in arms if not versioned.isdisjoint(arm.chain.names)), None)


def _is_alone(tree: Tree, arm: Arm, defining: set[Arm]) -> bool:
    """Whether some versions lack what a branch defines, and it does not just wrap a file."""
    arms, code = arm.chain.arms, tree.code
    if arms[-1].directive.name == "else" and defining.issuperset(arms):
        return False
    start, end = arm.chain.opener.start, arm.chain.endif.end
    return not code[start:end].strip() or bool(code[:start].strip() or code[end:].strip())


def has_alternative(tree: Tree, name: str) -> bool:
    """Whether a flag is one of a set, of which each version gets another."""
    arms = [change.arm for change in tree.changes.get(name, ()) if change.arm]
    return any(
        directive.name == "define" and Definition.of(directive, tree.data).body in _VALUES
        for arm in arms
        for other in arm.chain.arms
        if other not in arms
        for directive in other.directives
    )


def has_default(tree: Tree, name: str) -> bool:
    """Whether a file defines a macro under a test of that macro, as after `#ifndef`."""
    arms = (define.arm for define in tree.changes.get(name, ()) if define.arm)
    return any(name in outer.chain.names for arm in arms for outer in arm.outwards())


def state_at(file: FileModel, name: str, at: int, reached: Formula) -> State | None:
    """What the project's own definitions make of a flag in all builds that reach an offset."""
    space = file.space
    builds = space.and_(file.model.supported, reached)
    for binding, formula in file.bindings.cases(name, at).items():
        if isinstance(binding, Definition) and not space.without(builds, formula):
            return State(True, _VALUES.get(binding.body))
    sites = file.model.project.macros.sites(name)
    if not all(site.definition for site in sites):
        return None
    # Where nothing undefines it, any one definition will do.
    graph, defined = file.model.project.graph, [_defined(file, name, at)]
    for path in {site.path for site in sites} - graph.ancestors(file.path):
        if other := file.consult(path):
            above = inclusion.Goal(file, path).before(file, file.timeline.epoch(at))
            is_read = space.or_(inclusion.reads(file, path, None), above)
            everywhere = space.in_every_file(_defined(other, name, len(other.tree.data)))
            defined.append(space.and_(is_read, everywhere))
    if space.without(builds, space.any(defined)):
        return None
    project = file.model.project
    values = {_VALUES.get(site.definition.body) for site in sites if site.definition}
    trees = filter(None, (project.readable_tree(site.path) for site in sites))
    # A default leaves the value to the build.
    is_default = any(has_default(tree, name) for tree in trees)
    return State(True, values.pop() if len(values) == 1 and not is_default else None)


def _defined(file: FileModel, name: str, at: int) -> Formula:
    """The builds in which a file has defined a macro by an offset, if it was not defined before."""
    space = file.space
    defines = (define for define in file.tree.changes.get(name, ()) if define.start < at)
    reached = space.any(file.reach(define.arm) for define in defines)
    unset = (
        space.negate(space.at_least(variable))
        for variable in space.variables(reached)
        if variable.kind == "defined"
        and (variable.name == name or _is_for_doxygen(file.model.project, variable.name))
    )
    return space.implies(space.all((file.model.supported, *unset)), reached)


def _is_for_doxygen(project: Project, name: str) -> bool:
    """Whether a macro hides code from Doxygen, and nothing could define it for a compiler."""
    if "DOXYGEN" not in name or name in project.macros:
        return False
    return all(mention.path in project.outlines for mention in mentions.of_name(project, name))
