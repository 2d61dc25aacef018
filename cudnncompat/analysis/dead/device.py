"""Finds the conditionals that are inside a function which only the GPU runs.

nvcc reads a file once for each architecture, and once for the host with the architecture's macro
undefined. The host pass throws such a function away, so it does not matter which branch that pass
takes, as long as the branch compiles there.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.cpp.linkage import declared_between
from cudnncompat.cpp.macro_effects import hidden_names
from cudnncompat.cpp.model import cpp_file
from cudnncompat.cpp.qualifiers import qualifiers_of
from cudnncompat.cpp.scopes import Function
from cudnncompat.cpp.top_level import Layout, names_in
from cudnncompat.memo import memoized
from cudnncompat.packs.code_words import code_words
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import is_name
from cudnncompat.preprocessor.tree import Arm, Chain, Tree
from cudnncompat.project.graph import is_standard
from cudnncompat.project.paths import is_unit
from cudnncompat.reach.headers import VersionHeader, is_only_in
from cudnncompat.reach.readers import other_includer
from cudnncompat.text import find_word, words_in

# With any of these, the host pass uses the body after all.
_USED_BY_HOST = ("auto", "constexpr", "consteval")


class _HostPass(NamedTuple):
    """The names that the host pass may lack, and those that it may have with another type."""

    missing: set[str]
    retyped: set[str]
    lacks_an_include: bool


def may_ignore_host_pass(header: VersionHeader, path: str, tree: Tree, chain: Chain) -> bool:
    """Whether a conditional on `header`'s macro can be decided for the device passes alone."""
    project, start, end = header.project, chain.opener.start, chain.endif.end
    if any(directive.name != "pragma" for arm in _arms_in(chain) for directive in arm.directives):
        return False
    # A host compiler takes the qualifiers for blanks.
    if not is_only_in(project, path, code_words(header.library.pack).device_files):
        return False
    function = _function_around(header, path, chain)
    if not function or not _is_device_only(header, function):
        return False
    if not is_unit(path) and other_includer(project, path, header.is_required):
        return False
    layout = function.loc.layout
    statement = layout.statement_at(start)
    visible = sorted(project.graph.brought_in(project.graph.ancestors(path)))
    found = [
        _differences(header, other, theirs)
        for other, theirs in _chains_testing(header, _device_macros(header))
        if other in visible and not _is_out_of_sight(header, other, theirs, function, start)
    ]
    if not statement or any(each.lacks_an_include for each in found):
        return False
    names = header.names.union(*(each.missing for each in found))
    types = _built_on(
        header, frozenset[str]().union(*(each.retyped for each in found)), (*visible,)
    )
    # A type reaches the branch through any parameter, member or variable.
    return names.isdisjoint(_words(layout, start, end)) and types.isdisjoint(
        _words(layout, statement.start, end)
    )


def _function_around(header: VersionHeader, path: str, chain: Chain) -> Function | None:
    """Return the outermost function that holds a whole conditional."""
    cpp = cpp_file(header.project, path)
    layout = cpp.index.layout(path)
    statement = layout and layout.statement_at(chain.opener.start)
    if not layout or not statement or not layout.in_braces(chain.opener.start):
        return None
    inner = cpp.index.fragment(layout, statement).covering(chain.opener.start, chain.endif.start)
    first = next(iter(inner.children), inner) if inner else None
    functions = list(first.enclosing_functions()) if first else []
    is_inside = functions and functions[-1].body.start < chain.opener.start
    return functions[-1] if is_inside and chain.endif.end < functions[-1].body.end else None


def _is_device_only(header: VersionHeader, function: Function) -> bool:
    words, project = code_words(header.library.pack), header.project
    always, sometimes, unseen = qualifiers_of(project, function)
    return (
        bool(function.name)
        and not always.isdisjoint(words.device)
        and sometimes.isdisjoint((*words.host, *_USED_BY_HOST))
        and unseen <= {*words.device, *words.other_qualifiers}
    )


def _is_out_of_sight(
    header: VersionHeader, path: str, chain: Chain, function: Function, at: int
) -> bool:
    """Whether a conditional only has statements that an offset in `function` cannot see."""
    if any(d.name != "pragma" for arm in _arms_in(chain) for d in arm.directives):
        return False
    if path == function.loc.path and function.body.start < chain.opener.start < function.body.end:
        return chain.endif.end > at
    layout = cpp_file(header.project, path).index.layout(path)
    statement = layout and layout.statement_at(chain.opener.start)
    if statement and statement.is_function and statement.opening <= chain.opener.start:
        return True
    return _function_around(header, path, chain) is not None


def _words(layout: Layout, start: int, end: int) -> set[str]:
    code = layout.tree.code[start:end]
    return words_in(code) | hidden_names(layout.macros, code)


def _arms_in(chain: Chain) -> Iterator[Arm]:
    arms = list(chain.arms)
    for arm in arms:
        yield arm
        arms += [inner for nested in arm.chains for inner in nested.arms]


@memoized
def _device_macros(header: VersionHeader) -> frozenset[str]:
    """Return the version macro and its helpers, and the flags defined under tests of them."""
    names = header.names
    while True:
        flags = {
            directive.subject
            for _, chain in _chains_testing(header, names)
            for arm in _arms_in(chain)
            for directive in arm.directives
            if directive.name == "define"
        }
        if flags <= names:
            return names
        names = header.project.macros.built_on(names | flags)


@memoized
def _chains_testing(header: VersionHeader, names: frozenset[str]) -> list[tuple[str, Chain]]:
    project = header.project
    trees = ((p, project.readable_tree(p)) for p in project.testing(names, project.outlines))
    chains = ((path, chain) for path, tree in trees if tree for chain in tree.chains)
    return [(path, chain) for path, chain in chains if not names.isdisjoint(chain.names)]


@memoized
def _differences(header: VersionHeader, path: str, chain: Chain) -> _HostPass:
    """Return what the branches of one conditional do not all declare alike."""
    cpp, tree = cpp_file(header.project, path), header.project.tree(path)
    directives = [directive for arm in _arms_in(chain) for directive in arm.directives]
    includes = (d.subject[:-1] for d in directives if d.name.startswith("include"))
    forms: list[dict[str, object]] = [{}] * (chain.arms[-1].directive.name != "else")
    for arm in chain.arms:
        macros = (Definition.of(d, tree.data) for d in arm.directives if d.name == "define")
        bodies = {macro.name: macro.body * _may_be_a_type(header, macro) for macro in macros}
        forms.append({**declared_between(cpp, arm.directive.end, arm.closer.start), **bodies})
    every = {d.subject for d in directives if d.name == "define"}.union(*forms)
    retyped = {name for name in every if len({form[name] for form in forms if name in form}) > 1}
    missing = {name for name in every if not all(name in form for form in forms)}
    return _HostPass(missing, retyped, not all(map(is_standard, includes)))


def _may_be_a_type(header: VersionHeader, macro: Definition) -> bool:
    words = code_words(header.library.pack)
    others = {*words.device, *words.host, *words.other_qualifiers, "inline", "true", "false"}
    names = {word for word in macro.body if is_name(word)} - others
    return macro.parameters is None and bool(names) and "(" not in macro.body


@memoized
def _built_on(header: VersionHeader, types: frozenset[str], paths: tuple[str, ...]) -> set[str]:
    """Return some types, and all that `paths` declare with their help outside function bodies."""
    index, found = cpp_file(header.project, paths[0]).index, set(types)
    pending = sorted(types)
    for name in pending:
        word = name.encode("latin-1")
        for layout in filter(None, map(index.layout, index.mentioning(word, frozenset(paths)))):
            for statement in set(map(layout.statement_at, find_word(layout.code, word))):
                text = layout.outside(statement) if statement else b""
                if statement and (word in text or not statement.is_function):
                    new = {n.decode("latin-1") for group in names_in(text) for n in group} - found
                    found |= new
                    pending += new
    return found
