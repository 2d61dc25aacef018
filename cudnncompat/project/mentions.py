"""The one search for mentions of a file or a name, over every text file of the checkout.

A fix may rely on "nobody else includes this file" or "nothing else uses this name" only if each
mention found here is explained. Excluded files count. Prose, CI settings and our own files do not.
The first question reads the whole checkout, so ask only when a fix depends on the answer.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from cudnncompat.memo import memoized
from cudnncompat.project.paths import (
    BINARY_EXTENSIONS,
    CPP_EXTENSIONS,
    PROSE_EXTENSIONS,
    absolute,
    display,
    extension,
    file_name,
    inside,
    is_build_file,
    is_unit,
)
from cudnncompat.project.project import Project
from cudnncompat.text import find_word

_PROSE_NAMES = (
    *("readme", "license", "licence", "copying", "notice", "changelog", "authors", "codeowners"),
    *("doxyfile", "jenkinsfile", "azure-pipelines", "appveyor.", "codecov.", "cpplint.cfg"),
)
_CI_FOLDERS = ("/.github/", "/.gitlab/", "/.circleci/", "/.buildkite/")
_OBJECTS = (".o", ".obj")
# The end of a file's name. It starts with a fixed byte, which keeps the search quick.
_ENDING = re.compile(
    rb"\.(?:%s)(?![\w+])"
    % "|".join(re.escape(end[1:]) for end in (*CPP_EXTENSIONS, *_OBJECTS, ".cmake")).encode()
)
# The end of a pattern without a fixed extension: `src/*`, `*.c*`, `*.{cc,cu}` or `*.[ch]`.
_OPEN_ENDING = re.compile(rb"""\*(?:\.\w*(?:\*|\{[\w,]+\}|\[\w+\])|(?<=\w/\*)(?=["')\s]))""")
_UNKNOWN_PART = re.compile(r"\$?\{[^{}]*\}|\$\([^()]*\)|\$\w+|@\w+@|%s?|\[\w+\]")
_JOINED_OPTION = re.compile(r"(?<![\w/.])(?:-include|[-/](?:FI|Yu|Tp))")
_LAST_PATH = re.compile(r"[\w./*?+\x80-\xff-]*")
_COMMENT_LINES = (b"//", b"/*", b"* ", b"# ", b"## ", b"<!--")
_LONGEST_PATH = 300


class Mention(NamedTuple):
    """A place that names something. `of_file` lists the values of `how`."""

    path: str
    line: int
    text: str
    how: str = "name"

    @property
    def is_extension(self) -> bool:
        """Whether it is a pattern that says no more than `*.cu` does."""
        return self.how == "pattern" and self.text.lstrip("*/").startswith(".")

    def describe(self, root: str) -> str:
        """The mention as `--verbose` names it, such as `cpu.pyx:3 names 'sizes.h'`."""
        place = display(self.path, root) + (f":{self.line}" if self.line else "")
        verbs = {"link": "is a link to", "pattern": "has the pattern", "include": "includes"}
        return f"{place} {verbs.get(self.how, 'names')} {self.text!r}"


def is_prose(project: Project, path: str) -> bool:
    """Whether a file cannot be part of a build: a document, a tool's settings, or our output."""
    name, ending = file_name(path).lower(), extension(path)
    if path in project.outlines or ending == ".py" or is_build_file(path):
        return False
    if ending in PROSE_EXTENSIONS or name.startswith((".", *_PROSE_NAMES)):
        return True
    if name == "compile_commands.json" or any(f in path[len(project.root) :] for f in _CI_FOLDERS):
        return True
    return ending in (".toml", ".json", ".xml") and (
        "cudnncompat" in name or b"cudnncompat" in project.data(path)
    )


def files_with(project: Project, word: bytes) -> list[str]:
    """The text files that held these bytes before this run's fixes, prose and comments included."""
    return _files_with(project.original, word)


@memoized
def _files_with(project: Project, word: bytes) -> list[str]:
    paths, ends, text = _joined(project)
    at, found = 0, []
    while (at := text.find(word, at)) >= 0:
        index = bisect_right(ends, at)
        found.append(paths[index])
        at = ends[index]
    return found


def of_name(project: Project, name: str) -> Iterator[Mention]:
    """Each place outside prose that now has a name, as a whole word or after `-D`."""
    for path in files_with(project, os.fsencode(name)):
        data = b"" if is_prose(project, path) else project.data(path)
        for word in (name, "D" + name):
            for at in find_word(data, word, script=True):
                if word == name or data[at - 1 : at] in (b"-", b"/"):
                    yield Mention(path, data.count(b"\n", 0, at) + 1, name)


def of_file(project: Project, path: str) -> list[Mention]:
    """The mentions of a C++ or CMake file, less comments and the include graph's own edges.

    | `how` | The mention is |
    |---|---|
    | `name` | The file's name, or that of its object file |
    | `pattern` | Something that matches it, such as `src/*.cu` or `${name}.cu` |
    | `include` | An `#include` that may mean it, but that the graph does not lead here |
    | `link` | A link to the file, or to its folder |
    """
    return _of_file(project.original, path)


@memoized
def _of_file(project: Project, path: str) -> list[Mention]:
    index, name, lower = _index(project), file_name(path).lower(), path.lower()
    objects = [stem + end for stem in (name, name.rpartition(".")[0]) for end in _OBJECTS]
    found = [m for m in index.get(name, ()) if _may_mean(project, m.text, path)]
    found += (m for other in objects if is_unit(path) for m in index.get(other, ()))
    matching = {text for text in {m.text for m in index[""]} if fnmatchcase(lower, "*" + text)}
    # `$folder/*` says nothing about which files it means, or that they are sources.
    found += (m for m in index[""] if m.text in matching and m.text != "*/*")
    found += (
        Mention(includer, 0, spelling[1:], "include")
        for includer, spelling in project.graph.possible_includes(path)
    )
    found += (
        Mention(link, 0, display(target, project.root), "link")
        for link, target in _links(project).items()
        if inside(path).startswith(inside(target))
    )
    return [m for m in found if m.path != path and not is_prose(project, m.path)]


@memoized
def computed_includes(project: Project) -> list[Mention]:
    """The `#include MACRO` lines that may mean any file.

    A macro that is only ever defined as a whole name is left out, since `of_file` finds that name.
    """
    found = []
    for path, spellings in project.graph.spellings.items():
        is_computed = any(spelling[0] not in '<"' for spelling in spellings)
        tree = project.readable_tree(path) if is_computed else None
        for include in tree.includes if tree else ():
            macro = include.tokens[0].text if include.tokens else "<"
            if macro[0] not in '<"' and not _is_whole_name(project, macro):
                line = project.source(path).line(include.start)
                found.append(Mention(path, line, macro, "include"))
    return found


def _is_whole_name(project: Project, macro: str) -> bool:
    definitions = [site.definition for site in project.macros.sites(macro) if site.definition]
    return bool(definitions) and all(
        one.parameters is None and "".join(one.body).startswith(("<", '"')) for one in definitions
    )


def _may_mean(project: Project, text: str, path: str) -> bool:
    """Whether a path as written may mean a file. It does not if it fits only a namesake."""
    tail = "/" + text.rpartition("*")[2].rpartition("./")[2].lstrip("/")
    namesakes = project.graph.named(file_name(path))
    return path.lower().endswith(tail) or not any(p.lower().endswith(tail) for p in namesakes)


@memoized
def _text_files(project: Project) -> list[str]:
    """Where git cannot make links, as on Windows, a link is a text file that holds its target."""
    listing = project.listing
    unmade = (link for link in listing.links if link not in _links(project))
    paths = {*listing.files, *listing.others, *project.outlines, *unmade}
    return sorted(path for path in paths if extension(path) not in BINARY_EXTENSIONS)


@memoized
def _links(project: Project) -> dict[str, str]:
    return {link: target for link in project.listing.links if (target := absolute(link)) != link}


@memoized
def _joined(project: Project) -> tuple[list[str], list[int], bytearray]:
    """All text files end to end, since one long search is far quicker than many short ones."""
    paths, text, ends = _text_files(project), bytearray(), []
    for path in paths:
        data = project.data(path)
        text += b"\n" if _is_binary(data) else data + b"\n"
        ends.append(len(text))
    return paths, ends, text


def _is_binary(data: bytes) -> bool:
    return 0 in data[:8000]


@memoized
def _index(project: Project) -> dict[str, list[Mention]]:
    """Every mention of a source's name, by that name in lower case. Patterns are under ""."""
    paths = (path for path in _text_files(project) if path not in project.outlines)
    others = [path for path in paths if extension(path) not in PROSE_EXTENSIONS]
    results = project.cached_all(paths_in_cpp, list(project.outlines))
    index: dict[str, list[Mention]] = {"": []}
    for path, result in (results | project.cached_all(paths_in_text, others)).items():
        words = iter(result.split(" "))
        for line, text in zip(words, words, strict=False):
            name = file_name(text)
            key, how = ("", "pattern") if "*" in name or "?" in name else (name, "name")
            index.setdefault(key, []).append(Mention(path, int(line), text, how))
    return index


def paths_in_text(data: bytes) -> str:
    """The sources that a file names, as words: a line number, a path, a line number, and so on."""
    if _is_binary(data):
        return ""
    ends = (found.end() for pattern in (_ENDING, _OPEN_ENDING) for found in pattern.finditer(data))
    return _paths(data, sorted(ends), is_cpp=False)


def paths_in_cpp(data: bytes) -> str:
    """As `paths_in_text`, for a C++ file's strings and macros. `size.h` in its code is a member."""
    return _paths(data, [found.end() for found in _ENDING.finditer(data)], is_cpp=True)


def _paths(data: bytes, ends: list[int], is_cpp: bool) -> str:
    words, line, counted = [], 1, 0
    for end in ends:
        before = data[max(end - _LONGEST_PATH, 0) : end].splitlines()[-1].lstrip()
        keyword = before[1:].lstrip() if before.startswith(b"#") else b""
        is_include = keyword.startswith((b"include", b"import"))
        # Go's comments hold real includes.
        is_code = (
            is_include or keyword.startswith(b"define") or (not is_cpp and b"#include" in before)
        )
        if before.startswith(_COMMENT_LINES) and not is_code:
            continue
        if is_cpp and (is_include or not (keyword.startswith(b"define") or b'"' in before)):
            continue
        line, counted = line + data.count(b"\n", counted, end), end
        words += [str(line), _last_path(before.decode("latin-1"))]
    return " ".join(words)


def _last_path(text: str) -> str:
    """The path that a text ends with, in lower case, with `*` for each part that is not known."""
    backwards = _UNKNOWN_PART.sub("*", _JOINED_OPTION.sub(" ", text)).replace("\\", "/")[::-1]
    found = _LAST_PATH.match(backwards)
    assert found
    folder, _, name = os.fsdecode(found[0][::-1].encode("latin-1")).lower().rpartition("/")
    # What stands before `..` says nothing about the file, and `**/` may be no folder at all.
    folder = (folder + "/").rpartition("./")[2].replace("//", "/").replace("**/", "*").lstrip("/")
    return folder + ("*" + name if name.startswith(".") else name)
