"""Tells a library's getter from a stand-in that the project has for builds without the library."""

import re

from cudnncompat.cpp import syntax
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import EITHER, Getter, getters
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.text import find_word, words_in

# After a name: the parameters and body of a function or a lambda, or the members of a type.
_BODY = re.compile(rb"\w+\s*(?:=\s*\[[^\]]*\]\s*)?(?:\([^(){};]*\)[\w\s>:-]*)?\{")


def is_real(file_model: FileModel, getter: Getter) -> bool:
    model = file_model.model
    if getter.gives == EITHER or model.settings.policy[getter.pack.name].required:
        return True
    # A project that stands in for a library's macros will have a stub of its getter too.
    has_stand_ins = any(
        file_model.bindings.elsewhere(header) or header.macros.keys() & file_model.tree.changes
        for header in model.headers
        if header.library.pack.name == getter.pack.name
    )
    return not (has_stand_ins or getter.name in model.project.macros or _has_stub(model, getter))


@memoized
def _has_stub(model: ProjectModel, getter: Getter) -> bool:
    """Any file counts, since a stub may be linked in. A mere wrapper of the library is none."""
    project = model.project
    others = {other.name for other in getters(model.settings.policy[getter.pack.name], "cpp")}
    sources = {*model.header_of, *others} - {getter.name}
    for path in project.outlines:
        if getter.name.encode() in project.data(path) and (tree := project.readable_tree(path)):
            code = tree.code
            for at in find_word(code, getter.name):
                if definition := _BODY.match(code, at):
                    body = code[definition.end() : syntax.closing(code, definition.end() - 1)]
                    if sources.isdisjoint(words_in(body)) or re.search(rb"return\s*-?\d", body):
                        return True
                elif re.compile(rb"\w+\s*;").match(code, at):
                    return True
    return False
