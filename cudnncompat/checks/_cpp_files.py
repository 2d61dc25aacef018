"""Version tests in C++ code, for `dead-runtime-check`, `dead-helper` and `version-floor-stale`."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cudnncompat.checks._policy import model_of, policy_model
from cudnncompat.checks.rule import Context, File, Problem
from cudnncompat.edit import Patch
from cudnncompat.packs.getters import STRING, Getter, getters
from cudnncompat.preprocessor.tree import depends_on_charset
from cudnncompat.project.paths import display, extension, is_unit
from cudnncompat.project.project import Project
from cudnncompat.text import find_word

if TYPE_CHECKING:
    from cudnncompat.languages.cpp.candidates import Candidate
    from cudnncompat.languages.cpp.comparisons import Comparisons
    from cudnncompat.rewrite.layout import Outcome, Text


def files(context: Context, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if _names_in_code(context, path)]


def candidates_in(file: File) -> list["Candidate"]:
    from cudnncompat.languages.cpp.candidates import candidates

    names = _names_in_code(file.context, file.path)
    if not names or (not file.source.is_utf8 and depends_on_charset(file.source.data)):
        return []
    return candidates(file.shared(comparisons_of), names)


def outcomes(file: File) -> list["Outcome"]:
    found = candidates_in(file)
    return outcomes_at(file, file.shared(comparisons_of), found) if found else []


def outcomes_at(file: File, comparisons: "Comparisons", seen: list["Candidate"]) -> list["Outcome"]:
    from cudnncompat.languages.cpp import conditions

    return conditions.outcomes(comparisons, file.shared(text_of), seen)


def leftovers(file: File, before: Project) -> Iterator[Problem]:
    from cudnncompat.cpp.model import cpp_file
    from cudnncompat.languages.cpp.leftovers import Leftovers
    from cudnncompat.languages.cpp.lifting import remove_all
    from cudnncompat.languages.cpp.remains import remnants

    if not before.readable_tree(file.path):
        return
    comparisons = file.shared(comparisons_of)
    old, text = cpp_file(before, file.path), file.shared(text_of)
    found, together = Leftovers(comparisons).since(old), None
    if not all(file.reports("dead-helper", one.at, one.at + len(one.name)) for one in found):
        found = [one for one in found if not one.follows]
    if any(one.follows for one in found):
        splices = remove_all(text, [span for one in found for span in one.spans])
        together = Patch("remove it, with the functions that go with it", splices, False)
    for kind, name, at, _, spans, _ in found:
        splices = remove_all(text, spans)
        patch = together or Patch(f"remove the {kind}", splices, False) if splices else None
        message = f"only code for dropped versions used the {kind} '{name}'"
        yield Problem(at, at + len(name), message, patch)
    graph = file.context.project.graph
    for header in sorted(
        {*before.graph.includes.get(file.path, ())} - {*graph.includes.get(file.path, ())}
    ):
        if not graph.includers.get(header):
            name = display(header, before.root)
            yield Problem(0, 0, f"nothing includes {name} any more, so it can probably be deleted")
    for span, message, splices, title in remnants(comparisons, text, old):
        yield Problem(*span, message, Patch(title, splices, False) if splices else None)


def comparisons_of(file: File) -> "Comparisons":
    from cudnncompat.languages.cpp.comparisons import Comparisons

    return Comparisons(file.shared(model_of), file.context.shared(_getters))


def text_of(file: File) -> "Text":
    from cudnncompat.rewrite.layout import Text

    constants = (b"0", b"1") if _may_be_c(file) else (b"false", b"true")
    return Text(file.tree.data, file.source.newline, file.tree.comments, constants)


def _may_be_c(file: File) -> bool:
    """Whether a C compiler may read a file. Before C23 it has no `true` without a header."""
    from cudnncompat.build.published import why_published

    if extension(file.path) not in (".c", ".h", ".inc"):
        return False
    if file.path.endswith(".c"):
        return True
    project = file.context.project
    units = list(filter(is_unit, project.graph.ancestors(file.path)))
    is_cpp = re.search(rb"::|\b(?:class|namespace|template)\b", file.tree.code)
    has_c_users = any(unit.endswith(".c") for unit in units) or b"__cplusplus" in file.tree.data
    return not is_cpp and bool(has_c_users or not units or why_published(project, file.path))


def _getters(context: Context) -> list[Getter]:
    every = (getters(support, "cpp") for support in context.settings.policy.values())
    return [getter for group in every for getter in group if getter.gives != STRING]


def _wanted(context: Context) -> dict[str, list[list[bytes]]]:
    """Each version macro and getter, with the other words that a use of it needs."""
    found: dict[str, list[list[bytes]]] = {
        name: [[]] for name in context.shared(policy_model).versioned
    }
    for getter in context.shared(_getters):
        found.setdefault(getter.words[-1].decode(), []).append(getter.words[:-1])
    return found


def _names_in_code(context: Context, path: str) -> list[str]:
    """The version macros and getters that a file has on a line which is not plainly a directive."""
    wanted, names = context.shared(_wanted), []
    for name in sorted(context.project.words(path) & wanted.keys()):
        data, word = context.project.data(path), name.encode("latin-1")
        in_code = any(not _is_in_directive(data, at) for at in find_word(data, word))
        if in_code and any(all(other in data for other in others) for others in wanted[name]):
            names.append(name)
    return names


def _is_in_directive(data: bytes, at: int) -> bool:
    line = data[data.rfind(b"\n", 0, at) + 1 : at]
    return b"\r" not in line and line.lstrip().startswith((b"#", b"//"))
