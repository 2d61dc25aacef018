"""The Python and Cython files of a project: parsing one, and asking what the others do to it."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from cudnncompat.errors import SourceError
from cudnncompat.languages.python.module import Module
from cudnncompat.languages.python.names import Names, Path, last_name
from cudnncompat.memo import memoized
from cudnncompat.project.paths import file_name, inside, is_cython, is_python, parent
from cudnncompat.project.project import Project
from cudnncompat.source import Source
from cudnncompat.text import find_word

# What these are given, as a keyword or a string, they may assign.
_SETTERS = ("setattr", "setitem", "patch", "object", "multiple", "update", "dict")
_PROPERTY = re.compile(rb"property\s+def\s+(\w+)")


def load(project: Project, path: str) -> Names:
    """Raises `SourceError` if the file cannot be parsed."""
    source, own = project.source(path), dotted_name(project, path)
    parses = _parses(source, own)
    names = (parses[-1] if parses else None) or Names(Module(source, is_cython(path)), path, own)
    # A syntax tree is large, so it is kept only if it is wanted again, or is likely to be.
    parses[:] = [names if parses or project.is_reread else None]
    return names


@memoized
def _parses(_source: Source, _own: Path) -> list[Names | None]:
    return []


def consult(project: Project, path: str) -> Names | None:
    """For a file that is not being checked, whose faults are not this file's."""
    with suppress(SourceError, RecursionError):
        return load(project, path)
    return None


@memoized
def kept(project: Project, path: str) -> Names | None:
    """As `consult`, for a file that is asked about many times."""
    is_edited = path in project.overlay or project is project.original
    return consult(project, path) if is_edited else kept(project.original, path)


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def is_test(path: str) -> bool:
    name = stem(path)
    return name.startswith("test_") or name.endswith("_test") or name == "conftest"


def is_importable(path: str) -> bool:
    """Whether code out of sight may import a file, so that its public names have users there."""
    return not is_test(path) and file_name(path) not in ("setup.py", "__main__.py")


def dotted_name(project: Project, path: str) -> Path:
    parts = [file_name(path).partition(".")[0]]
    while inside(path := parent(path)) in _packages(project) and parent(path) != path:
        parts.append(file_name(path))
    return tuple(parts[::-1])


@memoized
def _packages(project: Project) -> set[str]:
    return {path.removesuffix("__init__.py") for path in project.files if is_python(path)}


def stem(path: str) -> str:
    """The last part of the name by which a file is imported."""
    name = file_name(path).partition(".")[0]
    return file_name(parent(path)) if name == "__init__" else name


@memoized
def texts(project: Project) -> dict[str, bytes]:
    every = sorted({*project.files, *project.listing.others})
    return {path: project.data(path) for path in every if is_python(path) or is_cython(path)}


def imported_by(project: Project, dotted: Path) -> list[tuple[Path, str]]:
    """The project's files that importing a name may run, each with its part of the name."""
    parts = (dotted[:count] for count in range(1, len(dotted) + 1))
    return [
        (part, path)
        for part in parts
        for path in _by_stem(project).get(part[-1], ())
        if path.rpartition(".")[0]
        .removesuffix("/__init__")
        .endswith("/" + "/".join(part).lstrip("/"))
    ]


@memoized
def _by_stem(project: Project) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in texts(project):
        found.setdefault(stem(path), []).append(path)
    return found


def naming(project: Project, word: str) -> Iterator[tuple[str, bytes]]:
    """The files that hold some text."""
    needle = word.encode("utf-8", "replace")
    return ((path, data) for path, data in texts(project).items() if needle in data)


@memoized
def is_set_from_outside(project: Project, path: str, name: str) -> bool:
    """Whether a module's global may be assigned as an attribute, or patched by its name."""
    module, size = stem(path).encode(errors="replace"), len(name.encode(errors="replace"))
    for other, data in naming(project, name):
        places = find_word(data, name) if other == path or module in data else ()
        around = (data[at - 1 : at] + data[at + size : at + size + 2].lstrip()[:1] for at in places)
        if any(marks.startswith((b".", b"'", b'"')) or marks.endswith(b"=") for marks in around):
            names = kept(project, other)
            if not names or any(_sets(names, node, name) for node in names.module.nodes):
                return True
    return False


def _sets(names: Names, node: ast.AST, name: str) -> bool:
    match node:
        case ast.Attribute(owner, attribute, ast.Store() | ast.Del()):
            return attribute == name and last_name(owner) != "self"
        case ast.Constant(str(text)) | ast.keyword(str(text)) if text.rpartition(".")[2] == name:
            holder = names.module.parent[node]
            holder = names.module.parent[holder] if isinstance(holder, ast.Dict) else holder
            if isinstance(holder, ast.Subscript):
                return not isinstance(holder.ctx, ast.Load)
            return last_name(getattr(holder, "func", None)) in _SETTERS
    return False


@memoized
def is_active_property(project: Project, name: str) -> bool:
    """Whether the project has a property of some name that calls, assigns or raises."""
    for path in _properties(project.original).get(name, ()):
        names = kept(project.original, path)
        for node in names.module.nodes if names else ():
            if isinstance(node, ast.FunctionDef) and node.name == name:
                parts = (part for statement in node.body for part in ast.walk(statement))
                if any(isinstance(part, ast.Call | ast.Raise | ast.Store) for part in parts):
                    return True
    return False


@memoized
def _properties(project: Project) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path, data in naming(project, "property"):
        for name in set(_PROPERTY.findall(data)):
            found.setdefault(name.decode(), []).append(path)
    return found
