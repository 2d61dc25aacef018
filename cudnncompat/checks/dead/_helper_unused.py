"""The part of `dead-helper` about macros that nothing uses."""

import re
from collections import Counter

from cudnncompat.build.published import project_names, why_published
from cudnncompat.checks._policy import model_of
from cudnncompat.checks.rule import File, Place, Problem
from cudnncompat.cpp import syntax
from cudnncompat.cpp.macro_effects import may_paste, pasted_pieces
from cudnncompat.edit import Patch
from cudnncompat.errors import SourceError
from cudnncompat.languages.cpp.lifting import with_comments
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tree import Directive, Tree
from cudnncompat.project import mentions
from cudnncompat.project.graph import is_standard
from cudnncompat.project.paths import is_cpp, is_unit
from cudnncompat.project.project import Project
from cudnncompat.rewrite.layout import Span, Text, joined
from cudnncompat.text import find_word

# The names that the standard library's and the system's headers read.
SYSTEM_SWITCHES = re.compile(r"_.*|NDEBUG|NOMINMAX|UNICODE|STRICT|WIN.*|FD_SETSIZE|.*_SOURCE")


def unused(file: File, name: str, is_helper: bool) -> Problem | None:
    """Reports a macro that nothing uses.

    Any but a version helper is reported only by the run that removes its last use.
    """
    tree, project = file.tree, file.context.project
    defines = tree.changes[name]
    if all(define.name != "define" for define in defines):
        return None
    spans = _extents(tree, defines)
    inside = sum(_count(tree.without_text[start:end], name) for start, end in spans)
    if _word_counts(tree)[name.encode("latin-1")] > inside or _count_in_text(tree, name):
        return None
    # The outlines are at hand, and nearly always show a use.
    if any(_uses(project, path, name) for path in sorted(project.naming(name) - {file.path})):
        return None
    is_called = all(
        Definition.of(d, tree.data).parameters is not None for d in defines if d.name == "define"
    )
    is_read = is_unit(file.path) or project.graph.includers.get(file.path)
    is_needless = is_helper and is_read and (is_called or _is_decided(file, defines))
    if not is_needless and not project.overlay:
        return None
    paths = list(mentions.files_with(project, name.encode("latin-1")))
    if any(_uses(project, path, name) for path in paths if path != file.path):
        return None
    changed = project.overlay.keys() & paths
    was_used = any(
        _uses(project.original, path, name) > _uses(project, path, name) for path in changed
    )
    if not was_used and (not is_needless or why_published(project, file.path)):
        return None
    if is_pasted(project, file.path, name) or _is_in_a_command(file, name):
        return None
    # Without a macro, another's `#if` is false in silence. A call of a helper would be an error.
    is_silent = not (is_called and is_helper)
    # The macros of an earlier header may expand to one of the file's, as a logger's do to a tag.
    start = defines[0].start if is_helper else 0
    is_public = why_published(project, file.path) and (is_silent or not _is_required(file, name))
    if reader := "its users" if is_public else _outside_reader(file, name, start, is_silent):
        reason = f"the project no longer uses {name}, but {reader} may"
        file.left_alone.append(Place(file.path, defines[0].body, reason))
        return None
    text = Text(tree.data, file.source.newline, tree.comments)
    splices = joined(
        text.remove_lines(with_comments(text, start, end), end) for start, end in spans
    )
    token = next(define for define in defines if define.name == "define").tokens[0]
    message = f"nothing in the project uses the {'version helper' if is_helper else 'macro'} {name}"
    return Problem(token.start, token.end, message, Patch("remove the macro", splices, False))


def _is_required(file: File, helper: str) -> bool:
    """Whether the user has said that every build, the users' too, has a helper's library."""
    model = file.shared(model_of).model
    return all(header.library.support.required for header in model.headers_in([helper]))


@memoized
def _word_counts(tree: Tree) -> Counter[bytes]:
    return syntax.word_counts(tree.without_text)


def _count(data: bytes, name: str) -> int:
    return sum(1 for _ in find_word(data, name.encode("latin-1"), script=True))


def _count_in_text(tree: Tree, name: str) -> int:
    return _count(_literals(tree), name)


@memoized
def _literals(tree: Tree) -> bytes:
    return b" ".join(tree.data[start:end] for start, end in tree.literals)


def _uses(project: Project, path: str, name: str) -> int:
    """How often a file names a macro, other than in a C++ comment or to define it."""
    tree = project.readable_tree(path) if is_cpp(path) else None
    if not tree:
        return _count(project.data(path), name)
    defines = sum(change.name == "define" for change in tree.changes.get(name, ()))
    return _word_counts(tree)[name.encode("latin-1")] + _count_in_text(tree, name) - defines


def _extents(tree: Tree, changes: list[Directive]) -> list[Span]:
    """Each directive's lines, or those of a conditional that holds nothing else."""
    spans = set()
    for change in changes:
        span = change.start, change.end
        if change.arm and change.arm is not tree.include_guard:
            chain = change.arm.chain
            whole = chain.opener.start, chain.endif.end
            bare = all(not arm.chains and set(arm.directives) <= {*changes} for arm in chain.arms)
            span = whole if bare and not tree.code[slice(*whole)].strip() else span
        if change.name != "pragma":
            spans.add(span)
    return sorted(spans)


def _is_decided(file: File, defines: list[Directive]) -> bool:
    """Whether a helper tests versions, and is the same in all supported builds that have them."""
    file_model = file.shared(model_of)
    model, space = file_model.model, file_model.space
    for define in defines:
        body = Definition.of(define, file.tree.data).body
        real = space.all(file_model.real(header, define.start) for header in model.headers_in(body))
        try:
            holds = file_model.holds(body, define.start)
        except SourceError:
            return False
        now, ever = (space.and_(real, builds) for builds in (model.supported, model.exists))
        if space.constant(holds, now) is not None and space.constant(holds, ever) is None:
            return True
    return False


def is_pasted(project: Project, path: str, name: str) -> bool:
    """Whether `##` may make the name of one of a file's macros."""
    return may_paste(_pieces_around(project, path), name)


@memoized
def _pieces_around(project: Project, path: str) -> set[str]:
    paths = _compiled_with(project, path)
    if not any("##" in project.outlines.get(other, "") for other in paths):
        return set()
    return set().union(*(_pieces(project.original, other) for other in paths))


@memoized
def _pieces(project: Project, path: str) -> set[str]:
    return pasted_pieces(project.macros, project.data(path))


def _compiled_with(project: Project, path: str) -> frozenset[str]:
    return project.graph.brought_in(project.graph.ancestors(path))


def _is_in_a_command(file: File, name: str) -> bool:
    values = (value or "" for value in file.context.settings.defines.values())
    arguments = (word for command in file.context.project.commands for word in command.arguments)
    return any(name in word for word in (*values, *arguments))


def _outside_reader(file: File, name: str, start: int, is_silent: bool) -> str:
    """A header outside the project that may be included after an offset, and read a macro."""
    project, file_model = file.context.project, file.shared(model_of)
    prefix = name.strip("_").partition("_")[0].lower()
    for spelling in _outside_headers(project, file.path, file_model.timeline.epoch(start)):
        header = spelling[1:].lower()
        is_library = any(known.is_header(file.path, spelling) for known in file_model.model.headers)
        if is_standard(spelling) or is_library:
            is_its_own = is_library and is_silent and header.startswith(prefix)
            may_read = is_its_own or bool(SYSTEM_SWITCHES.fullmatch(name))
        elif not is_silent:
            may_read = prefix in header or spelling.startswith('"')
        else:
            # Another project's header cannot know of a macro that bears this one's name.
            may_read = prefix in header or prefix not in project_names(project)
        if may_read:
            return spelling[1:]
    return ""


@memoized
def _outside_headers(project: Project, path: str, first: int) -> list[str]:
    """What a file includes from its `first` include on, and all that its includers do."""
    graph, tree = project.graph, project.tree(path)
    later = [include.subject[:-1] or "?" for include in tree.includes[first:]]
    others = {target for spelling in later for target in graph.resolve(path, spelling)}
    others |= graph.ancestors(path) - {path}
    found = {spelling for spelling in later if not graph.resolve(path, spelling)}
    for other in graph.walk(others, path.__ne__):
        found.update(
            spelling for spelling in graph.spellings[other] if not graph.resolve(other, spelling)
        )
    # The include graph leaves out the headers of C++ itself.
    return sorted(found | ({"<cstddef"} if others else set()))
