"""Edits that give MSVC one more option, in a CMake file or a Python build script."""

import ast

from cudnncompat.build.cmake.syntax import Command, parse
from cudnncompat.build.defaults import defaults
from cudnncompat.edit import Splice
from cudnncompat.errors import SourceError
from cudnncompat.languages.python.module import Module
from cudnncompat.rewrite.layout import Text
from cudnncompat.source import Source

# For each language: its key in `extra_compile_args`, and its own keyword in a call of `load`.
_KEYS = {"CUDA": ("nvcc", "extra_cuda_cflags"), "CXX": ("cxx", "extra_cflags")}
_TESTS = {"os": 'os.name == "nt"', "sys": 'sys.platform == "win32"'}


def in_cmake(source: Source, project_at: int, language: str, flag: str) -> list[Splice]:
    """Return the edit that adds it for one language, after the `project()` at an offset."""
    top = (s for s in parse(source.data) if isinstance(s, Command) and s.start == project_at)
    command = next(top, None)
    option = f"$<$<COMPILE_LANGUAGE:{language}>:{'-Xcompiler=' * (language == 'CUDA')}{flag}>"
    # Until a language is enabled, CMake does not know that the compiler is MSVC.
    if not command or "NONE" in command.words or option.encode() in source.data:
        return []
    at = len(source.data[: Text(source.data, b"", ()).line_end(command.end)].rstrip(b"\r\n"))
    if b"#[" in source.data[command.end : at]:
        return []
    lines = ["", "if(MSVC)", f"  add_compile_options({option})", "endif()"]
    return [Splice(at, at, source.newline.join(line.encode() for line in lines))]


def in_python(source: Source, language: str, flag: str) -> list[Splice]:
    """Return the edits that add it to each list of one language's options that a script makes."""
    try:
        module = Module(source)
    except SourceError:
        return []
    test, splices = _windows_test(module)
    if not test or language not in _KEYS:
        return []
    key, keyword = _KEYS[language]
    words = f'["-Xcompiler", "{flag}"]' if language == "CUDA" else f'["{flag}"]'
    added = f"{words} if {test} else []"
    if added.encode() in source.data:
        return []
    edits = []
    for node in module.nodes:
        if value := _options(node, key, keyword):
            if not isinstance(value, ast.List | ast.Name | ast.BinOp):
                return []
            end = module.outer(value)[1]
            edits.append(Splice(end, end, f" + ({added})".encode()))
        elif isinstance(node, ast.Call) and (name := _bare_builder(node, keyword)):
            pairs = (f'"{other}": {added if other == key else []}' for other, _ in _KEYS.values())
            table = f"extra_compile_args={{{', '.join(pairs)}}}"
            last = max((*node.args, *(given.value for given in node.keywords)), key=module.span)
            end, is_stacked = module.outer(last)[1], last.lineno > node.lineno
            gap = source.newline + module.text.indent(module.span(last)[0]) if is_stacked else b" "
            text = f"{keyword}={added}" if name == "load" else table
            edits.append(Splice(end, end, b"," + gap + text.encode()))
    return [*splices, *sorted(edits)] if edits else []


def _options(node: ast.AST, key: str, keyword: str) -> ast.expr | None:
    """Return the list that a node binds to a compiler's key, or passes under its keyword."""
    match node:
        case ast.Dict(keys, values):
            names = [name.value if isinstance(name, ast.Constant) else None for name in keys]
            return values[names.index(key)] if key in names else None
        case ast.Assign([ast.Subscript(_, ast.Constant(name))], value) if name == key:
            return value
        case ast.keyword(name, value) if name in (key, keyword):
            return value
    return None


def _bare_builder(call: ast.Call, keyword: str) -> str:
    """Return the name of a builder that has a GPU compiler, if the call gives it no options."""
    name = ast.unparse(call.func).rpartition(".")[2]
    passed = {given.arg for given in call.keywords}
    has_sources = len(call.args) == 2 or (len(call.args) < 2 and "sources" in passed)
    is_bare = has_sources and passed.isdisjoint((None, keyword, "extra_compile_args"))
    return name if is_bare and "cuda" in defaults()["python"]["builders"].get(name, ()) else ""


def _windows_test(module: Module) -> tuple[str, list[Splice]]:
    """Return a test for Windows that the script can make, with the import that it lacks."""
    imports = [s for s in module.tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
    imports = [s for s in imports if getattr(s, "module", "") != "__future__"]
    names = [node for node in module.nodes if isinstance(node, ast.Name)]
    bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in module.nodes if isinstance(node, ast.arg)}
    first_call = min((n.lineno for n in module.nodes if isinstance(n, ast.Call)), default=0)
    early = (s for s in imports if isinstance(s, ast.Import) and s.lineno < first_call)
    imported = {alias.name for statement in early for alias in statement.names if not alias.asname}
    if usable := sorted(imported.intersection(_TESTS) - bound):
        return _TESTS[usable[0]], []
    if not imports or imports[0].col_offset or "os" in {*bound, *(node.id for node in names)}:
        return "", []
    at = module.span(imports[0])[0]
    return _TESTS["os"], [Splice(at, at, b"import os" + module.source.newline)]
