"""Runs the project's own formatter on a file that a fix has changed.

Only clang-format, Ruff and Black are run, from the user's PATH. A project chooses among them, and
gives their settings, but cannot name a program.
"""

import ast
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory

from cudnncompat.compilers import process
from cudnncompat.cpp.arguments import Fate, fate_of
from cudnncompat.errors import SourceError
from cudnncompat.languages.python.module import Module
from cudnncompat.preprocessor.tokens import Token, is_comment, tokenize
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.paths import folders_between, inside, is_cpp, is_python
from cudnncompat.project.project import Project
from cudnncompat.source import Source

# A formatter can be very slow on a table of data. Such a file is left as the fix made it.
_LIMITS = process.Limits(seconds=10)
# For each formatter, the files that show its use, each with a text that it must hold.
_SIGNS = {
    "clang-format": {".clang-format": b"", "_clang-format": b""},
    "ruff": {
        **{"ruff.toml": b"", ".ruff.toml": b"", "pyproject.toml": b"[tool.ruff"},
        ".pre-commit-config.yaml": b"ruff-format",
    },
    "black": {"pyproject.toml": b"[tool.black", ".pre-commit-config.yaml": b"id: black"},
}
_OPTIONS = {
    "clang-format": ("--style=file", "--fallback-style=none", "--assume-filename={}"),
    "ruff": ("format", "--no-cache", "--stdin-filename={}", "-"),
    "black": ("--quiet", "--stdin-filename={}", "-"),
}


def reformatted(project: Project, path: str, before: bytes, after: bytes, strict: bool) -> bytes:
    """Return `after` formatted, if `before` was clean and the code stays the same.

    So only what the fix touched can change. With `strict`, no blank may come or go in the
    arguments of a macro that we cannot see, since it may turn them into text.
    """
    for name in _formatters(project, path):
        new = _run(program, name, path, after) if (program := _installed(name)) else None
        # Most edits leave a clean file clean, and then one run settles it.
        if new == after:
            break
        if program and new and _run(program, name, path, before) == before:
            with suppress(SourceError):
                return new if _is_same(project, path, after, new, strict) else after
            break
    return after


def _formatters(project: Project, path: str) -> Iterator[str]:
    names = ("clang-format",) if is_cpp(path) else ("ruff", "black") if is_python(path) else ()
    folders = [*folders_between(path, project.root), project.root]
    for name in names:
        signs = ((inside(at) + file, text) for at in folders for file, text in _SIGNS[name].items())
        if any(os.path.isfile(file) and text in project.data(file) for file, text in signs):
            yield name


def _installed(name: str) -> str | None:
    """Return a program on the PATH. Windows would also search the current folder."""
    folders = filter(os.path.isabs, os.get_exec_path())
    endings = (".exe",) if os.name == "nt" else ("",)
    paths = (os.path.join(folder, name + ending) for folder in folders for ending in endings)
    return next(filter(None, map(shutil.which, paths)), None)


def _run(program: str, name: str, path: str, text: bytes) -> bytes | None:
    command = [program, *(option.replace("{}", path) for option in _OPTIONS[name])]
    with TemporaryDirectory() as scratch, suppress(process.CompilerError):
        done = process.run(command, scratch, _LIMITS, feed=text)
        return None if done.status else done.output
    return None


def _is_same(project: Project, path: str, old: bytes, new: bytes, strict: bool) -> bool:
    if is_python(path):
        return len({ast.dump(Module(Source(text)).tree) for text in (old, new)}) == 1
    trees = Tree(old), Tree(new)
    one, other = map(_tokens, trees)
    if [token.text for token in one] != [token.text for token in other]:
        return False
    directives = ([directive.condition for directive in tree.directives] for tree in trees)
    if next(directives) != next(directives):
        return False
    quoting = Fate.STRINGIFIED | Fate.UNKNOWN if strict else Fate.STRINGIFIED
    return not any(
        fate_of(trees[0], token.start, token.end, project.macros) & quoting
        for n, token in enumerate(one[1:], 1)
        if (one[n - 1].end == token.start) != (other[n - 1].end == other[n].start)
    )


def _tokens(tree: Tree) -> list[Token]:
    """Return the tokens of a whole file. A literal is one, even if it spans lines."""
    tokens, done = [], 0
    for start, end in [*sorted([*tree.comments, *tree.literals]), (len(tree.data),) * 2]:
        tokens += tokenize(tree.data, done, start)
        text, done = tree.data[start:end].decode("latin-1"), end
        tokens += [Token(text, start, end)] if text and not is_comment(text) else []
    return tokens
