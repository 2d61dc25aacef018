"""Tells whether a name is a private data member of a class."""

import re

from cudnncompat.cpp import syntax
from cudnncompat.languages.cpp.region import statement_start
from cudnncompat.reach.file_model import FileModel

_CLASS = re.compile(rb"\b(class|struct)\s+\w[^;{}()]*\{")
_ACCESS = re.compile(rb"\b(public|protected|private)\s*:")


def is_private(file_model: FileModel, name: str) -> bool:
    """By the classes of a file, and of the headers that it includes itself."""
    project, word = file_model.model.project, name.encode("latin-1")
    paths = (file_model.path, *project.graph.includes.get(file_model.path, ()))
    trees = (project.readable_tree(path) for path in paths if word in project.data(path))
    return any(_declares(tree.code, word) for tree in trees if tree)


def _declares(code: bytes, word: bytes) -> bool:
    for member in re.finditer(rb"[\w>*&][\s*&]+%s\s*[;={\[]" % re.escape(word), code):
        at = member.start()
        if re.search(rb"\b(?:static|using|typedef)\b", code[statement_start(code, at) : at + 1]):
            continue
        for head in _CLASS.finditer(code, 0, at):
            depth = code.count(b"{", head.end(), at) - code.count(b"}", head.end(), at)
            if not depth and at < syntax.closing(code, head.end() - 1):
                access = [head[1], *_ACCESS.findall(code, head.end(), at)][-1]
                return access in (b"class", b"private")
    return False
