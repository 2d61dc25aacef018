"""A floor guard that still admits dropped versions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from cudnncompat.analysis.dead.verdicts import Decider
from cudnncompat.analysis.guards.floors import (
    StaleFloor,
    guards_in,
    is_for_feature,
    stale_floors,
)
from cudnncompat.analysis.mistakes.conditions import mentions, parsed
from cudnncompat.analysis.mistakes.minors import leaves
from cudnncompat.checks import _cmake_files
from cudnncompat.checks._policy import model_of
from cudnncompat.checks.rule import Context, Example, File, Problem, Rule
from cudnncompat.checks.version import _conditions, _cpp_guards, _messages, _python_guards
from cudnncompat.edit import Patch, Splice
from cudnncompat.errors import LimitError, SourceError
from cudnncompat.languages.language import CMAKE, CPP, CYTHON, PYTHON
from cudnncompat.packs.pack import matches
from cudnncompat.packs.version_set import Version, spell
from cudnncompat.preprocessor.tokens import Words, words
from cudnncompat.project.paths import is_cmake, is_cpp, is_cython, is_python
from cudnncompat.rewrite.directives import Plan, rewrite_chain
from cudnncompat.solver.arithmetic import constant
from cudnncompat.solver.library import Library

_FEATURE = "this feature's guard only stops versions that are no longer supported; remove it"
_REMOVE = "remove the guard"


def _files(context: Context, paths: Sequence[str]) -> Iterator[str]:
    if context.settings.policy:
        yield from _cmake_files.files(context, paths)
        yield from _python_guards.files(context, [p for p in paths if is_python(p) or is_cython(p)])
        for path in filter(is_cpp, paths):
            data = context.project.data(path)
            may_stop = b"error" in data or b"static_assert" in data.lower()
            is_named = may_stop and any(mentions(_conditions.model_of(context), data))
            if is_named or _cpp_guards.files(context, [path]):
                yield path


def _run(file: File) -> Iterator[Problem]:
    if is_cmake(file.path):
        with suppress(SourceError):
            yield from _in_cmake(file)
    elif is_cpp(file.path):
        with suppress(LimitError):
            yield from _in_directives(file)
            yield from _cpp_guards.problems(file)
    else:
        yield from _python_guards.problems(file)


def _in_directives(file: File) -> Iterator[Problem]:
    features = list(_feature_guards(file))
    yield from features
    for stale in stale_floors(_conditions.file_model_of(file)):
        condition = stale.guard.condition
        if all(feature.extent != condition.extent for feature in features):
            message = _message(stale.library, stale.releases)
            yield Problem(*condition.span, message, _patch(stale), extent=condition.extent)


def _patch(stale: StaleFloor) -> Patch | None:
    """The first rewrite that rejects exactly the versions below the floor."""
    guard, library, space = stale.guard, stale.library, stale.library.space
    floor, condition = library.support.versions.floor, guard.condition
    if _may_stop_a_port(stale):
        return None
    since = library.since(max(macro.since for macro in library.pack.macros.values()))
    too_old = space.without(library.exists, library.since(floor))
    for first, last, text in _rewrites(stale):
        new = (*condition.words[:first], *words(text), *condition.words[last:])
        span = condition.part(first, last).span
        tree = condition.file_model.tree
        is_exact = not space.and_(since, space.differ(guard.rejected(library, new), too_old))
        if is_exact and tree.data[slice(*span)] == tree.without_text[slice(*span)]:
            message = _messages.raised(tree.data, *guard.text, stale.releases[0], floor)
            refused = guard.rejected(library, condition.words)
            splits_major = space.and_(refused, library.since((stale.releases[0][0], 0, 0)))
            if message and splits_major and {"<=", ">"} & {*condition.words[first:last]}:
                return None  # The message may name the last version that is refused.
            return Patch(_title(library), (Splice(*span, text.encode()), *message), False)
    return None


def _rewrites(stale: StaleFloor) -> Iterator[tuple[int, int, str]]:
    condition, floor = stale.guard.condition, stale.library.support.versions.floor
    headers = condition.file_model.model.headers_in(condition.words)
    macros = [m for h in headers if h.library is stale.library for m in h.macros.values()]
    usable = [macro for macro in macros if not macro.part and macro.value(floor)]
    usable.sort(key=lambda macro: macro.name not in condition.words)
    for first, last in condition.helpers():
        if (count := (last - first - 2) // 2) > 0:
            values = [floor[:count], *([macro.value(floor)] for macro in usable)]
            yield from ((first + 2, last - 1, ", ".join(map(str, value))) for value in values)
    root = parsed(condition.words)
    names = {name for h in headers if h.library is stale.library for name in h.names}
    for node in (*leaves(root), *root.walk()) if root else ():
        # Only a part that is about this library's version alone may be replaced.
        used = [part for part in node.walk() if part.text]
        if used and all(part.op == "name" and part.text in names for part in used):
            for macro in usable:
                for op in ("<", ">="):
                    text = f"{macro.name} {op} {macro.value(floor)}"
                    if _keeps_stand_ins(
                        stale, condition.words[node.first : node.last], words(text)
                    ):
                        yield node.first, node.last, text


def _keeps_stand_ins(stale: StaleFloor, old: Words, new: Words) -> bool:
    """Whether two tests agree without the library: on 0, and on what the project's stubs define."""
    macros, known = stale.guard.condition.file_model.model.project.macros, stale.library.pack.macros
    stubs: dict[str, dict[str, Words]] = {"": {}}
    for name in known:
        for site in macros.sites(name):
            if site.definition:
                stubs.setdefault(site.path, {})[name] = site.definition.body
    for stub in stubs.values():
        bodies = {name: stub.get(name, ("0",)) for name in known}
        filled = ([w for word in test for w in bodies.get(word, (word,))] for test in (old, new))
        values = [constant(node) if (node := parsed(tuple(test))) else None for test in filled]
        if None not in values and bool(values[0]) != bool(values[1]):
            return False
    return True


def _may_stop_a_port(stale: StaleFloor) -> bool:
    """Whether a build for HIP, which may pass a version of its own, can get to the guard."""
    condition, port = stale.guard.condition, stale.library.pack.port
    file_model = condition.file_model
    if not (port and any(map(file_model.foreign, file_model.model.headers_in(condition.words)))):
        return False
    around = condition.arm.outwards() if condition.arm else ()
    names = {*condition.words, *(name for arm in around for name in arm.chain.names)}
    return not any(
        matches(name, (*port.flags, *port.compiler_flags, *port.never_with)) for name in names
    )


def _feature_guards(file: File) -> Iterator[Problem]:
    """Those in directives that no supported build reaches."""
    file_model = file.shared(model_of)
    model, tree = file_model.model, file_model.tree
    arms = set()
    for guard in guards_in(file_model):
        if guard.stops_if and (arm := guard.condition.arm):
            around = (outer for outer in arm.outwards() if outer is not tree.include_guard)
            flags = {name for outer in around for name in outer.directive.names} - model.versioned
            packs = file.context.settings.packs.all()
            if is_for_feature(flags, tree.data[slice(*guard.text)], packs):
                arms.add(arm)
    for chain, verdicts in Decider(file_model, keep_guards=False).chains() if arms else ():
        for arm in (verdict.arm for verdict in verdicts if verdict.value is False):
            if arm in arms:
                splices = rewrite_chain(tree, chain, Plan(frozenset({arm}), None, {}))
                patch = Patch(_REMOVE, tuple(splices), False) if splices else None
                yield Problem(*arm.directive.span, _FEATURE, patch, extent=arm.directive.extent)


def _in_cmake(file: File) -> Iterator[Problem]:
    from cudnncompat.languages.cmake import raising
    from cudnncompat.languages.cmake.guards import guards_of, proviso_name

    context, project = file.context, file.context.project
    by_name = _cmake_files.lowering_by_name(context)
    for guard in guards_of(by_name, project, file.path):
        library, head = guard.library, raising.deciding_head(guard)
        text = file.source.data[guard.command.start : guard.command.end]
        flags, floor = map(proviso_name, guard.provisos), library.support.versions.floor
        if guard.block and is_for_feature(flags, text, context.settings.packs.all()):
            proven = _cmake_files.lowering_of(context, False, False)
            if splices := raising.removed(proven, project, file.path, guard):
                yield Problem(head.start, head.end, _FEATURE, Patch(_REMOVE, splices, False))
        elif releases := [old for old in library.pack.releases if guard.floor <= old < floor]:
            splices = raising.raised(by_name, project, file.path, guard)
            if splices and guard.block:
                span = guard.command.start, guard.command.end
                message = _messages.raised(file.source.data, *span, guard.floor, floor)
                is_untrue = message and raising.may_name_last_refused(head)
                splices = () if is_untrue else (*splices, *message)
            patch = Patch(_title(library), tuple(sorted(splices)), False) if splices else None
            yield Problem(head.start, head.end, _message(library, releases), patch)


def _title(library: Library) -> str:
    floor = spell(library.support.versions.floor)
    return f"require {library.title} {floor}; check that the message still fits"


def _message(library: Library, releases: list[Version]) -> str:
    admitted = _conditions.releases_text(library, releases)
    return f"this guard still admits {admitted} (supported: {library.support.versions}); raise it"


RULE = Rule(
    name="version-floor-stale",
    summary="A floor guard that still admits dropped versions",
    explanation="""
    Once the branches for old versions are gone, an old version that gets past the guard fails
    later, with a worse message or none. A guard is an #error, a static_assert, a find_package with
    a version, or a test that leads to a fatal error in CMake or stops a C++ or Python program.

    The rule is opt-in, since a project may let an untested version through on purpose.

    Fix: raises the guard, and the version in its message if that has only the old one.
    A guard for one feature, which only stops dropped versions, is removed instead.
    """,
    example=Example(
        "--cudnn 8 --select version-floor-stale",
        before="""\
#include <cudnn.h>
#if CUDNN_MAJOR < 6
#error "cuDNN 6 or newer is required"
#endif
""",
        after="""\
#include <cudnn.h>
#if CUDNN_MAJOR < 8
#error "cuDNN 8 or newer is required"
#endif
""",
    ),
    fix="unsafe",
    languages=(CPP, CMAKE, PYTHON, CYTHON),
    files=_files,
    run=_run,
    opt_in=True,
)
