"""Tells a library's getter from a stand-in that the project has for builds without the library."""

from cudnncompat.cpp.bodies import bodies_of
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import EITHER, Getter, getters
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.text import words_in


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
            for body in bodies_of(tree, getter.name):
                values = (rest.lstrip(b"- \t") for rest in body.split(b"return")[1:])
                if sources.isdisjoint(words_in(body)) or any(v[:1].isdigit() for v in values):
                    return True
    return False
