"""The part of `dead-helper` about flags: macros that were defined under a version test.

Once that test is gone a flag is a plain constant, and nothing shows what it was. So its uses are
folded only in the run that removes the test.
"""

from collections.abc import Iterator
from itertools import islice

from cudnncompat.analysis.dead.expressions import AND, GROUP, NOT, OR, Decision, Test
from cudnncompat.analysis.dead.getters import GetterModel
from cudnncompat.analysis.guards.stops import guard_arms
from cudnncompat.checks import _cpp_files
from cudnncompat.checks._policy import model_of, policy_model
from cudnncompat.checks.dead._helper_unused import SYSTEM_SWITCHES
from cudnncompat.checks.rule import Context, File, Problem
from cudnncompat.edit import Patch
from cudnncompat.errors import SourceError
from cudnncompat.languages.cpp.flags import State, flags_of, has_alternative, has_default, state_at
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.expression import Node, parse
from cudnncompat.preprocessor.tokens import Words
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.project import mentions
from cudnncompat.project.config import Settings
from cudnncompat.project.paths import is_cmake, is_cpp
from cudnncompat.project.project import Project
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.rewrite.directives import Plan, Trim, rewrite_chain
from cudnncompat.rewrite.layout import Text
from cudnncompat.solver.arithmetic import constant
from cudnncompat.solver.space import Formula
from cudnncompat.text import find_word, quoted, words_in

_CONNECTIVES = {"&&": AND, "||": OR, "!": NOT, "()": GROUP}


def candidates(context: Context) -> frozenset[str]:
    """For `context.shared`: the flags that the edited files used to set under a version test."""
    project, model = context.project, context.shared(policy_model)
    changed = list(filter(is_cpp, project.overlay))
    names = {
        name
        for path in changed
        for name in _flags_in(project.original, path, frozenset(model.header_of))
    }
    return frozenset(names | context.shared(_set_by_cmake))


@memoized
def _flags_in(project: Project, path: str, macros: frozenset[str]) -> list[str]:
    return list(flags_of(project, path, _built_on(project, macros)))


@memoized
def _built_on(project: Project, macros: frozenset[str]) -> frozenset[str]:
    return project.macros.built_on(macros)


@memoized
def _original_model(project: Project, settings: Settings) -> ProjectModel:
    return ProjectModel(project, settings, settings.policy.values())


def _set_by_cmake(context: Context) -> set[str]:
    if not any(map(is_cmake, context.project.overlay)):
        return set()
    from cudnncompat.languages.cmake.sources import version_flags

    return set(version_flags(_original_model(context.project.original, context.settings)))


def _state(file: File, name: str, at: int, reached: Formula) -> State | None:
    context, project = file.context, file.context.project
    if name in project.macros:
        is_stated = name in context.settings.defines
        return None if is_stated else state_at(file.shared(model_of), name, at, reached)
    if name not in context.shared(_set_by_cmake):
        return State(False, 0) if _is_never_defined(context, name) else None
    from cudnncompat.languages.cmake.sources import definition

    value = definition(_original_model(project.original, context.settings), file.path, name)
    return None if value is None else State(True, int(value) if value in ("0", "1") else None)


def _is_passed_by_cmake_alone(file: File, name: str) -> bool:
    context = file.context
    if name in context.project.macros or name not in context.shared(_set_by_cmake):
        return False
    from cudnncompat.languages.cmake.sources import cmake_definition

    model = _original_model(context.project.original, context.settings)
    return cmake_definition(model, file.path, name) is not None


@memoized
def _is_never_defined(context: Context, name: str) -> bool:
    """Whether nothing defines a flag that only dropped versions got.

    A lone one may be a switch that builds also pass with `-D`, or a stand-in for a macro that newer
    headers have. So it must be one of a set, of which each version gets another.
    """
    project, settings = context.project, context.settings
    if name in settings.defines:
        return settings.defines[name] is None
    before = project.original
    paths = {site.path for site in before.macros.sites(name)}
    trees = list(filter(None, map(before.readable_tree, paths)))
    return (
        any(has_alternative(tree, name) for tree in trees)
        and not SYSTEM_SWITCHES.fullmatch(name)
        and not name.startswith(_library_prefixes(context))
        and not any(has_default(tree, name) for tree in trees)
        and all(map(is_cpp, mentions.files_with(project, name.encode("latin-1"))))
        and not any(name in word for command in project.commands for word in command.arguments)
    )


def _library_prefixes(context: Context) -> tuple[str, ...]:
    return (*(pack.upper() for pack in context.settings.packs.names), "CU_")


def problems(file: File) -> Iterator[Problem]:
    if not (flags := file.context.shared(candidates)):
        return
    tree = file.tree
    yield from _in_code(file, flags)
    chains = [chain for chain in tree.chains if not chain.names.isdisjoint(flags)]
    guards = guard_arms(file.shared(model_of), None) if chains else set()
    for chain in chains:
        if guards.isdisjoint(chain.arms):
            # One branch at a time: the next pass takes the next.
            yield from islice(filter(None, (_fold(file, arm) for arm in chain.arms)), 1)


def _in_code(file: File, flags: frozenset[str]) -> Iterator[Problem]:
    """Tests such as `if (HAS_GRAPHS)`."""
    tree, file_model = file.tree, file.shared(model_of)
    names = flags & words_in(tree.code)
    if not names:
        return
    from cudnncompat.languages.cpp.candidates import Candidate
    from cudnncompat.languages.cpp.comparisons import Comparisons

    class Flags(Comparisons):
        def leaf(self, tokens: Words, at: int) -> Test | None:
            if len(tokens) > 1 or tokens[0] not in names:
                return None
            state = _state(file, tokens[0], at, file_model.reach(tree.arm_at(at)))
            value = state.value if state and state.is_defined else None
            return self.getter_model.settled(0, 0, value)._replace(boolean=False)

    seen = [Candidate(at) for name in sorted(names) for at in find_word(tree.code, name)]
    for outcome in _cpp_files.outcomes_at(file, Flags(file_model, ()), seen):
        if outcome.splices:
            start, end = outcome.decided[0][:2]
            message = (
                f"{quoted(tree.code[start:end].decode('latin-1'))} no longer depends on the version"
            )
            yield Problem(start, end, message, Patch(outcome.title, outcome.splices, False))


def _fold(file: File, arm: Arm) -> Problem | None:
    context, directive, file_model = file.context, arm.directive, file.shared(model_of)
    model, space, reached = file_model.model, file_model.space, file_model.offered(arm)
    names = sorted(directive.names & context.shared(candidates))
    known = {
        name: state for name in names if (state := _state(file, name, directive.start, reached))
    }
    for name in names if not known else ():
        is_set = name in context.project.macros or name in context.shared(_set_by_cmake)
        if not is_set and not name.startswith(_library_prefixes(context)):
            message = (
                f"only dropped versions defined {name}. If no build sets it, add it to 'undefines'."
            )
            return Problem(*directive.span, message, extent=directive.extent)
        if _is_passed_by_cmake_alone(file, name):
            message = (
                f"CMake now always defines {name}, but another build of this file may not. "
                "If none lacks it, remove the test."
            )
            return Problem(*directive.span, message, extent=directive.extent)
    if not known or any(map(model.is_expanded, directive.names - known.keys())):
        return None

    def lower(node: Node) -> Test:
        span = directive.span_of(node.first, node.last)
        if node.op in _CONNECTIVES:
            return Test(_CONNECTIVES[node.op], *span, tuple(map(lower, node.args)))
        value = constant(_filled(node, known)) if constant(node) is None else None
        return GetterModel.of(model).settled(*span, value)

    try:
        decision = Decision(space, lower(parse(directive.condition)), True, False)
    except SourceError:
        return None
    if not decision.decided or decision.constants:
        return None
    plan = Plan(frozenset([arm] * (decision.value is False)), arm if decision.value else None, {})
    if decision.value is None:
        text = Text(file.tree.data, file.source.newline, ())
        cuts = next(text.simplify(decision, True)).splices
        tokens = enumerate(directive.tokens)
        kept = [i for i, token in tokens if not any(a <= token.start < b for a, b, _ in cuts)]
        plan.trimmed[arm] = Trim(kept)
    splices = rewrite_chain(file.tree, arm.chain, plan)
    patch = Patch("fold the flag", tuple(splices), False) if splices else None
    message = f"{', '.join(known)} no longer depends on the version"
    return Problem(*directive.span, message, patch, extent=directive.extent)


def _filled(node: Node, known: dict[str, State]) -> Node:
    if node.op not in ("name", "defined") or node.text not in known:
        return node._replace(args=tuple(_filled(operand, known) for operand in node.args))
    is_defined, value = known[node.text]
    value = value if node.op == "name" else int(is_defined)
    return node if value is None else Node("number", value=value)
