"""Reads `meson.build` files. Their language is so like Python that it is respelt as that."""

import ast
import keyword
import posixpath
import re
import warnings
from collections.abc import Iterator

from cudnncompat.build.cmake.generator import LANGUAGE
from cudnncompat.build.conditions import NEVER, and_, atom, or_
from cudnncompat.build.options import quoted
from cudnncompat.build.records import Directory, Records, Target
from cudnncompat.build.scripts import operations as ops
from cudnncompat.build.scripts.evaluator import Evaluator
from cudnncompat.build.values import Item, Origin, Value, initial, located, scalar, under
from cudnncompat.project.paths import file_name, parent
from cudnncompat.project.project import Project

_TOKEN = re.compile(
    r"f?'''.*?'''|f?'(?:\\.|[^'\\])*'|#[^\n]*|\\\r?\n|\w+|[-+=!<>]=|\n|\S", re.DOTALL
)
_SHARED_WORDS = ("if", "elif", "else", "and", "or", "not", "in", "break", "continue")
_RESPELT = {"true": "True", "false": "False", "foreach": "for", "?": "if"}
_LANGUAGES = {"c": "C", "cpp": "CXX", "cuda": "CUDA"}
_TARGETS = ("executable", "library", "libraries", "shared_module", "extension_module")


def read(project: Project) -> Records:
    """Start at each `meson.build` that no other has led to."""
    records = Records()
    paths = (path for path in project.build_files if file_name(path) == "meson.build")
    for path in sorted(paths, key=lambda path: path.count("/")):
        if path not in records.files:
            script = _Meson(project, records, path)
            options = (f"{parent(path)}/{name}" for name in ("meson.options", "meson_options.txt"))
            trees = [script.parsed(p) for p in (*options, path) if p in project.listing.others]
            script.read(ast.Module([statement for body in trees for statement in body], []))
    return records


def _as_python(text: str) -> Iterator[str]:
    """Yield each statement as a line of Python. `a ? b : c` becomes `a if b else c`."""
    depth, line, opened = 0, list[str](), list[str]()
    for token in (*_TOKEN.findall(text), "\n"):
        if token[0] in "#\\" or (token == "\n" and (opened or not line)):
            continue
        if token == "\n":
            depth -= line[0] in ("elif", "else", "endif", "endforeach")
            is_head = line[0] in ("if", "elif", "else", "for")
            if line[0] not in ("endif", "endforeach"):
                yield " " * depth + " ".join(line) + f":\n{' ' * depth} pass" * is_head
            depth, line = depth + is_head, []
        elif token == ":":
            inner = opened.pop() if opened[-1:] == ["?"] else "".join(opened[-1:])
            line.append({"?": "else", "(": "=", "": "in"}.get(inner, ":"))
        else:
            opened += [token] * (token in "([{?")
            del opened[len(opened) - (token in ")]}") :]
            is_reserved = keyword.iskeyword(token) and token not in _SHARED_WORDS
            line.append(_RESPELT.get(token, token + "_" * is_reserved))


class _Meson(Evaluator):
    def parsed(self, path: str) -> list[ast.stmt]:
        self.records.files[path].append(self.reach)
        try:
            with warnings.catch_warnings(action="ignore"):
                text = self.project.data(path).decode(errors="replace")
                tree = ast.parse("\n".join(_as_python(text)))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self.records.given_up[Origin(path, 0, 0)] = "it does not parse"
            return []
        for node in ast.walk(tree):
            if isinstance(node, ast.IfExp):
                node.test, node.body = node.body, node.test
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                # A variable named `files` does not hide that function, so the names are kept apart.
                node.func.id += " "
        return tree.body

    def _origins(self, node: ast.expr) -> tuple[Origin, ...]:
        return ()

    def call(self, name: str, values: list[Value], keywords: dict[str, Value]) -> Value | None:
        first, every = values[0] if values else ops.NONE, ops.flat(values)
        match name:
            case "option" if first.text:
                is_switch = keywords.get("type", ops.NONE).text == "boolean"
                default = keywords.get("value", ops.TRUE if is_switch else ops.NONE)
                self.records.declare(first.text, default)
            case "get_option" if first.text:
                return initial(first.text)
            case "project":
                self._standards(self.directory.definitions, keywords.get("default_options"))
            case "add_project_arguments" | "add_global_arguments":
                for language in keywords.get("language", ops.NONE).items:
                    self.directory.definitions += self._options(every, language.text)
            case "files" | "include_directories":
                return Value(tuple(self.paths(every)))
            case "join_paths":
                return ops.applied(posixpath.join, *values or [first])
            case "meson.current_source_dir":
                return scalar(self.directory.folder)
            case "meson.source_root" | "meson.project_source_root":
                return scalar(parent(self.path))
            case "subdir" if first.text:
                self._subdirectory(located(self.directory.folder, first.text))
            case "subdir_done":
                self.reach = NEVER
            case "error":
                self.directory.stops.append(self.reach)
            case ".found":
                return ops.boolean(ops.truth(first))
            case ".contains" if values[1:]:
                return ops.boolean(ops.compared(ast.In(), values[1], first))
            case ".startswith" if values[1:]:
                return ops.boolean(ops.matching_text(first, values[1], "^"))
            case "declare_dependency":
                target = self._target("", ops.NONE, keywords)
                target.interface, target.interface_links = target.flags, target.links
                return ops.flat([scalar(target.name), keywords.get("sources", ops.NONE)])
            case _ if (
                name.endswith(_TARGETS) and not name.endswith("find_library") and name[0] != "."
            ):
                own = (keywords.get(key, ops.NONE) for key in ("sources", "dependencies"))
                sources = ops.flat([*values[1:], *own])
                return scalar(self._target(first.text or "", sources, keywords).name)
        return None

    def _subdirectory(self, folder: str) -> None:
        path, outer, reach = folder + "/meson.build", self.directory, self.reach
        if path in self.project.build_files and folder != outer.folder:
            self.directory = Directory(folder, outer)
            # The project's arguments hold in every folder.
            self.directory.definitions = outer.definitions
            self.run(self.parsed(path))
            self.directory, self.reach = outer, reach

    def _target(self, name: str, sources: Value, keywords: dict[str, Value]) -> Target:
        target, folder = self.compile(name, sources), [scalar(".")] * bool(name)
        folders = self.paths(ops.flat([*folder, keywords.get("include_directories", ops.NONE)]))
        target.flags += (item._replace(text=quoted("-I" + item.text)) for item in folders)
        for language in (*_LANGUAGES, "compile"):
            target.flags += self._options(keywords.get(f"{language}_args", ops.NONE), language)
        self._standards(target.flags, keywords.get("override_options"))
        target.links += keywords.get("dependencies", ops.NONE).items
        return target

    def _options(self, value: Value, language: str) -> list[Item]:
        names = _LANGUAGES.values() if language == "compile" else [_LANGUAGES.get(language, "")]
        where = or_(*(atom("STREQUAL", f"${{{LANGUAGE}}}", name) for name in names))
        items = (item._replace(text=quoted(item.text)) for item in value.items if item.text)
        return under(and_(self.reach, where), items)

    def _standards(self, flags: list[Item], settings: Value | None) -> None:
        """Add the flags for settings such as `cpp_std=c++17`."""
        for item in settings.items if settings else ():
            language, found, standard = item.text.partition("_std=")
            if found:
                flags += self._options(Value((item._replace(text="-std=" + standard),)), language)
