"""What the `version` rules share: the files worth reading, their conditions, and some wording."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from cudnncompat.analysis.mistakes.conditions import Condition, conditions, getters, mentions
from cudnncompat.analysis.mistakes.scales import wrong_scale
from cudnncompat.analysis.mistakes.suspects import file_model_in, with_all_packs
from cudnncompat.checks import _kernels
from cudnncompat.checks._policy import policy_model
from cudnncompat.checks.rule import Context, File, Place, Problem, Rule
from cudnncompat.errors import LimitError
from cudnncompat.languages.language import CPP, CYTHON, PYTHON, language_of
from cudnncompat.memo import memoized
from cudnncompat.packs.version_set import Version
from cudnncompat.preprocessor.tree import Directive
from cudnncompat.project.paths import is_cpp
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.library import Library
from cudnncompat.text import quoted

_LONGEST_QUOTE = 70
_PLAIN_TEST = (
    rb"(?:\(\))?[ \t]*([<>]=?|[=!]=)[ \t]*([1-9]\d{0,12}|0)[ \t]*(?:[)\r\n;,?]|&&|\|\||/[/*])"
)


def model_of(context: Context) -> ProjectModel:
    return with_all_packs(context.shared(policy_model))


def file_model_of(file: File) -> FileModel:
    return file_model_in(model_of(file.context), file.path)


@memoized
def survey(context: Context, path: str) -> tuple[bool, bool]:
    """Whether a file names a version, and whether it does so in a way that may be a mistake."""
    model, words = model_of(context), context.project.words(path)
    if model.versioned.isdisjoint(words) and words.isdisjoint(getters(model)):
        return False, False
    data = context.project.data(path)
    found = list(mentions(model, data))
    return bool(found), not all(_is_harmless(model, data, *mention) for mention in found)


def files(context: Context, paths: Sequence[str]) -> list[str]:
    """The files that do more with a version than compare it with a sound number."""
    return [path for path in paths if is_cpp(path) and survey(context, path)[1]]


def with_kernels(rule: Rule) -> Rule:
    """A rule for C++ files, extended to the CUDA source in the strings of C++ and Python."""

    def files(context: Context, paths: Sequence[str]) -> list[str]:
        picked = set(rule.files(context, paths) if rule.files else paths)
        return [p for p in paths if p in picked or _kernels.may_hold_a_test(context.project, p)]

    def run(file: File) -> Iterator[Problem]:
        if language_of(file.path) in rule.languages:
            yield from rule.run(file)
        yield from _kernels.problems(file, [rule])

    return rule._replace(languages=(CPP, PYTHON, CYTHON), files=files, run=run)


def _is_harmless(model: ProjectModel, data: bytes, offset: int, name: str) -> bool:
    macro = getters(model).get(name, name)
    header = model.header_of.get(macro)
    test = re.compile(_PLAIN_TEST).match(data, offset + len(name))
    if header and test and header.macros[macro].part != 1:
        pack = header.library.pack
        return not wrong_scale(pack, header.macros[macro], test[1].decode(), int(test[2]))
    line = data[max(offset - 200, 0) : offset].rpartition(b"\n")[2]
    asked = line.rstrip(b" \t(").endswith((b"def", b"defined"))
    return asked or (b"\r" not in line and (line.count(b'"') == 1 or _is_comment(line)))


def _is_comment(line: bytes) -> bool:
    return b"//" in line and b'"' not in line


def each_condition(file: File, judge: Callable[[Condition], Iterable[Problem]]) -> list[Problem]:
    found: dict[tuple[int, int, str], Problem] = {}
    for condition in conditions(file_model_of(file)):
        # A condition that is too hard to decide is no reason to fail the file.
        with suppress(LimitError):
            for problem in judge(condition) if condition.is_supported() else ():
                found.setdefault(problem[:3], problem._replace(extent=condition.extent))
    return list(found.values())


def quote(condition: Condition, start: int, end: int) -> str:
    data = condition.file_model.tree.without_text[start:end]
    return quoted(data.decode("utf-8", "replace"), _LONGEST_QUOTE)


def definitions(model: ProjectModel, name: str) -> Iterator[tuple[str, Directive]]:
    for path in dict.fromkeys(site.path for site in model.project.macros.sites(name)):
        tree = model.project.readable_tree(path)
        changes = tree.changes.get(name, ()) if tree else ()
        yield from ((path, change) for change in changes if change.name == "define")


def defined_at(condition: Condition, names: Iterable[str]) -> tuple[Place, ...]:
    """Where the project defines some macros, as far as a file may see that."""
    file_model = condition.file_model
    return tuple(
        Place(path, directive.tokens[0].start, f"{name} is defined here")
        for name in dict.fromkeys(names)
        for path, directive in definitions(file_model.model, name)
        if name not in file_model.model.header_of
        and file_model.model.project.graph.meet(path, file_model.path)
    )


def releases_text(library: Library, releases: Iterable[Version]) -> str:
    """Such as "CUDA 12.0 to 12.5"."""
    minors = (library.between((a, b, 0), (a, b + 1, 0)) for a, b, _ in releases)
    return f"{library.title} {library.describe(library.space.any(minors))}"
