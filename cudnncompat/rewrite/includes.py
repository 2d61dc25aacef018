"""Finds the place for a new `#include`."""

import posixpath

from cudnncompat.cpp.model import cpp_file
from cudnncompat.cpp.source_text import spelling_of
from cudnncompat.edit import Splice
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Arm, Directive, Tree
from cudnncompat.project import mentions
from cudnncompat.project.graph import is_standard
from cudnncompat.project.paths import is_unit
from cudnncompat.project.project import Project


def add_include(project: Project, path: str, header: str, use: int) -> Splice | None:
    """Add `#include <header>` for the code at the offset `use`. None if no place is safe.

    The line goes among the includes of the same library, in the order of the alphabet. With none
    of those, it goes after the last include that is under the same conditions as the use, so that
    a build without the library does not read it.
    """
    layout = cpp_file(project, path).index.layout(path)
    if not layout or not starts_at_file_scope(project, path):
        return None
    tree = layout.tree
    needed = tests_for(tree, tree.arm_at(use))
    above = [
        include
        for include in tree.includes
        if include.end <= use and tests_for(tree, include.arm) <= needed
        if layout.is_at_file_scope(include.start)
    ]
    line = b"#include <%s>%s" % (header.encode(), project.source(path).newline)
    library = _library(f"<{header}")
    if kin := [include for include in above if _library(spelling_of(include)) == library]:
        earlier = [include for include in kin if _name(include) < header]
        at = max(earlier, key=_name).end if earlier else kin[0].start
        return Splice(at, at, line)
    if library:
        above = [include for include in above if tests_for(tree, include.arm) == needed]
    outside = [include for include in above if include.subject.startswith("<")] or above
    return Splice(outside[-1].end, outside[-1].end, line) if outside else None


def _name(include: Directive) -> str:
    return include.subject[1:-1]


def _library(spelling: str) -> str:
    """Return the first folder of a header, or its name if it has none. Empty for a standard one."""
    return "" if is_standard(spelling) else posixpath.normpath(spelling[1:]).partition("/")[0]


def tests_for(tree: Tree, inner: Arm | None) -> set[object]:
    """Return the tests that lead to a branch. Two branches with the same words count as one."""
    return {
        tuple(each.directive.condition for each in arm.chain.arms[: arm.index + 1])
        for arm in (inner.outwards() if inner else ())
        if arm is not tree.include_guard
    }


@memoized
def starts_at_file_scope(project: Project, path: str) -> bool:
    """Whether no namespace, class or `extern "C"` is open wherever a file is included."""
    graph = project.graph
    chain = graph.ancestors(path)
    if not is_unit(path) and any(m.how == "include" for m in mentions.of_file(project, path)):
        return False
    for includer in sorted(chain - {path}):
        layout = cpp_file(project, includer).index.layout(includer)
        if not layout or not all(
            layout.is_at_file_scope(include.start)
            for include in layout.tree.includes
            if not chain.isdisjoint(graph.resolve(includer, spelling_of(include)))
        ):
            return False
    return True
