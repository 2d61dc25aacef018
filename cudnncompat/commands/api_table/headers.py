"""Lists what one release's headers declare, with libclang."""

import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import NamedTuple

import clang
from clang.cindex import (
    AccessSpecifier,
    AvailabilityKind,
    Cursor,
    Index,
    TranslationUnit,
    Type,
    TypeKind,
)

from cudnncompat.commands.api_table.recipe import Recipe
from cudnncompat.compilers.steps import own_folders
from cudnncompat.errors import UsageError

_KEEP_GOING = 0x200
_RECORDS = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL")
_FUNCTIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD")
_ALIASES = ("TYPEDEF_DECL", "TYPE_ALIAS_DECL")
_VECTOR = r"__\w+|[a-z]+[1-4]"
_KINDS = {
    "CLASS_TEMPLATE": "template",
    "TYPE_ALIAS_TEMPLATE_DECL": "template",
    "ENUM_CONSTANT_DECL": "enumerator",
    "VAR_DECL": "constant",
    "FIELD_DECL": "field",
    "USING_DECLARATION": "name",
    # libclang has no cursor for a variable template.
    "UNEXPOSED_DECL": "name",
    "NAMESPACE_ALIAS": "name",
    **dict.fromkeys((*_RECORDS, *_ALIASES, "ENUM_DECL"), "type"),
}


class Declaration(NamedTuple):
    """One form of a name. The cells are those of docs/reference/api-tables.md."""

    name: str
    kind: str
    sm: str = ""
    signature: str = ""
    traits: str = ""


class Release(NamedTuple):
    """What one release's headers declare, and the values of their version macros."""

    declarations: frozenset[Declaration]
    deprecated: frozenset[Declaration]
    macros: dict[str, int]


def read_release(roots: Sequence[Path], recipe: Recipe, more: Sequence[Path]) -> Release:
    """Read the headers in the folders `roots`. They may include those in the `more` folders."""
    reader = Reader(roots, recipe, more)
    found = reader.declarations()
    if recipe.architectures:
        found = _with_architectures(found, reader, recipe)
    found |= {Declaration(header, "header") for header in reader.files.values()}
    if not recipe.signatures:
        found = {
            Declaration(d.name, d.kind if d.kind in ("header", "macro") else "name") for d in found
        }
    elif recipe.signatures == "count":
        found = _without_types(found, recipe.typed)
    wanted = frozenset(d for d in found if recipe.wants(d.name))
    marked = reader.deprecated if recipe.deprecations else set()
    macros: dict[str, int] = {}
    for name, header in recipe.macros.items():
        macros |= macro_values(header, [name], reader.folders)
    return Release(wanted, frozenset(d for d in wanted if d.name in marked), macros)


def _without_types(found: set[Declaration], typed: str) -> set[Declaration]:
    """Write `?` for each parameter that `typed` does not match. A typedef hides its struct."""

    def masked(function: Declaration) -> str:
        types = filter(None, function.signature[1:-1].split(", "))
        kept = (each if re.fullmatch(typed, f"{function.name} {each}") else "?" for each in types)
        return f"({', '.join(kept)})"

    untagged = {d.name for d in found if d.traits != "tag"}
    return {
        d._replace(signature=masked(d), traits="")
        if d.kind == "function"
        else d._replace(signature="")
        for d in found
        if d.traits != "tag" or d.name not in untagged
    }


def macro_values(header: str, names: list[str], folders: list[Path]) -> dict[str, int]:
    """The numbers that some macros stand for after a header, for those that it defines."""
    lines = (f"#ifdef {name}\nenum {{ value_{name} = {name} }};\n#endif\n" for name in names)
    unit = _parse(f"#include <{header}>\n{''.join(lines)}", ["-x", "c++"], folders)
    enums = [cursor for cursor in unit.cursor.get_children() if cursor.kind.name == "ENUM_DECL"]
    constants = (constant for enum in enums for constant in enum.get_children())
    return {c.spelling[6:]: c.enum_value for c in constants if c.spelling.startswith("value_")}


def _parse(text: str, flags: list[str], folders: list[Path], options: int = 0) -> TranslationUnit:
    """Errors are expected, since clang is not nvcc. It goes on after each."""
    arguments = ["-std=c++17", *flags, "-nostdinc", "-w", "-ferror-limit=0", "-fno-spell-checking"]
    arguments += [f"-I{folder}" for folder in folders]
    arguments += [f"-isystem{folder}" for folder in _system_folders()]
    options |= TranslationUnit.PARSE_SKIP_FUNCTION_BODIES | _KEEP_GOING
    return Index.create().parse("all.cc", arguments, [("all.cc", text)], options)


def _with_architectures(
    found: set[Declaration], reader: "Reader", recipe: Recipe
) -> set[Declaration]:
    """Give each declaration that some device pass lacks the range of those that have it."""
    architectures = recipe.architectures
    passes = [reader.declarations(sm) for sm in architectures]
    result = set()
    for declaration in found.union(*passes):
        having = [n for n, names in enumerate(passes) if declaration in names]
        sm = recipe.sm.get(declaration.name, "")
        is_device = "device" in declaration.traits or "::" in declaration.name
        if is_device and 0 < len(having) < len(passes):
            low = architectures[having[0]] if having[0] else ""
            high = architectures[having[-1] + 1] - 1 if having[-1] + 1 < len(passes) else ""
            sm = f"{low}..{high}"
        if declaration in found or sm:
            result.add(declaration._replace(sm=sm))
    return result


@cache
def _system_folders() -> list[str]:
    """Clang's own headers, then the C and C++ libraries of the g++ on the path."""
    if not (compiler := shutil.which("g++")):
        raise UsageError("api-table needs g++ on the path, for the standard library's headers")
    folders = [folder for folder in own_folders(compiler) if "/gcc/" not in folder]
    resource = Path(clang.__file__).parent / "native/resource/include"
    return [*(f for f in folders if "c++" in f), str(resource), *folders]


class Reader:
    """Parses one release's headers. `files` has those that count, as an `#include` names them."""

    def __init__(self, roots: Sequence[Path], recipe: Recipe, more: Sequence[Path]) -> None:
        self.recipe = recipe
        self.folders = [*roots, *more]
        relative = {
            str(p): p.relative_to(root).as_posix()
            # A folder may lie inside another.
            for root in sorted(roots)
            for p in root.rglob("*")
            if p.is_file()
        }
        self.files = {
            path: name
            for path, name in relative.items()
            if any(fnmatch(name, pattern) for pattern in recipe.files)
        }
        entries = (
            p.relative_to(r)
            for glob in recipe.read
            for r in roots
            for p in sorted(r.glob(glob))
            if p.is_file()
        )
        self.entries = [e.as_posix() for e in dict.fromkeys(entries) if "detail" not in e.parts]
        self.deprecated: set[str] = set()
        self.declared_in: dict[str, set[str]] = defaultdict(set)
        self._functions: dict[tuple[str, str, int], Declaration] = {}

    def parse(self, *flags: str, options: int = 0) -> TranslationUnit:
        language = self.recipe.device or ("-x", "c++")
        text = "".join(f"#include <{entry}>\n" for entry in self.entries)
        return _parse(text, [*language, *self.recipe.flags, *flags], self.folders, options)

    def declarations(self, sm: int | None = None) -> set[Declaration]:
        """Those of the host pass, or of one device pass. Only the first has macros."""
        if sm:
            return set(self.scope(self.parse(f"-D__CUDA_ARCH__={sm}0").cursor, ""))
        unit = self.parse(options=TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD)
        for diagnostic in unit.diagnostics:
            if diagnostic.spelling.endswith("file not found"):
                print(
                    f"warning: {diagnostic.location.file}: {diagnostic.spelling}", file=sys.stderr
                )
        found = set(self.scope(unit.cursor, ""))
        macros = {
            cursor.spelling: [token.spelling for token in cursor.get_tokens()][1:]
            for cursor in unit.cursor.get_children()
            if cursor.kind.name == "MACRO_DEFINITION"
            and self.recipe.wants(cursor.spelling)
            and self._is_own(cursor)
        }
        functions: dict[str, list[Declaration]] = {}
        for declaration in found:
            if declaration.kind == "function":
                functions.setdefault(declaration.name, []).append(declaration)
        fields = [declaration for declaration in found if declaration.kind == "field"]
        for name, body in macros.items():
            # `#define cuCtxCreate cuCtxCreate_v4`, perhaps through a macro that adds a suffix.
            target = (
                body[0] if len(body) == 1 else body[2] if len(body) == 4 and body[1] == "(" else ""
            )
            if target in functions:
                found |= {form._replace(name=name) for form in functions[target]}
                continue
            # `#define cudaStreamAttrValue cudaLaunchAttributeValue` has that union's members.
            members = [form for form in fields if form.name.startswith(f"{target}::")]
            found |= {form._replace(name=name + form.name[len(target) :]) for form in members}
            if body or not re.search(r"_H(PP)?_*$", name):
                # `#define PFN_cuInit PFN_cuInit_v2000`: the other name can stand in for this one.
                other = next((word for word in body[:3] if word.startswith(name + "_v")), "")
                found.add(Declaration(name, "macro", signature=other))
        return found

    def _is_own(self, cursor: Cursor) -> bool:
        file = cursor.location.file
        return bool(file) and os.path.normpath(file.name) in self.files

    def scope(self, scope: Cursor, prefix: str) -> Iterator[Declaration]:
        for cursor in scope.get_children():
            kind = cursor.kind.name
            if kind.startswith(("MACRO_", "INCLUSION")) or not self._is_own(cursor):
                continue
            name = prefix + cursor.spelling
            if kind == "LINKAGE_SPEC":
                yield from self.scope(cursor, prefix)
            elif kind == "NAMESPACE":
                if (
                    clang.cindex.conf.lib.clang_Cursor_isInlineNamespace(cursor)
                    or not cursor.spelling
                ):
                    yield from self.scope(cursor, prefix)
                elif name != "std" and not re.match(r"_|detail$", cursor.spelling):
                    yield from self.scope(cursor, name + "::")
            elif kind == "ENUM_DECL":
                inner = name + "::" if cursor.is_scoped_enum() else prefix
                yield from self.scope(cursor, inner)
            # A method that is defined outside its class stands here too.
            parent = cursor.semantic_parent
            is_member = parent and parent.kind.name in (*_RECORDS, "CLASS_TEMPLATE")
            if cursor.spelling.isidentifier() and not is_member and self.recipe.wants(name):
                yield from self._declared(cursor, name)

    def _declared(self, cursor: Cursor, name: str) -> Iterator[Declaration]:
        kind = cursor.kind.name
        if kind in (*_FUNCTIONS, *_KINDS):
            self.declared_in[name].add(os.path.normpath(cursor.location.file.name))
        if cursor.availability == AvailabilityKind.DEPRECATED:
            self.deprecated.add(name)
        if kind in _FUNCTIONS:
            has_signature = self.recipe.signatures
            yield self._function(cursor, name) if has_signature else Declaration(name, "function")
        elif kind in _KINDS:
            is_tag = kind not in _ALIASES and _KINDS[kind] == "type"
            yield Declaration(name, _KINDS[kind], traits="tag" * is_tag)
        if kind in (*_RECORDS, *_ALIASES) and self.recipe.members:
            yield from self._members(cursor.type.get_canonical().get_declaration(), name)

    def _members(self, record: Cursor, owner: str) -> Iterator[Declaration]:
        """The public ones, with those of base classes and of anonymous unions."""
        record = record.get_definition() or record
        if record.kind.name == "ENUM_DECL" and record.is_scoped_enum():
            yield from self.scope(record, owner + "::")
        for cursor in record.get_children() if record.kind.name in _RECORDS else ():
            kind = cursor.kind.name
            if cursor.access_specifier != AccessSpecifier.PUBLIC:
                continue
            if kind == "CXX_BASE_SPECIFIER":
                yield from self._members(cursor.type.get_canonical().get_declaration(), owner)
            elif kind in _RECORDS and cursor.is_anonymous_record_decl():
                yield from self._members(cursor, owner)
            elif kind == "FIELD_DECL" and cursor.spelling.isidentifier():
                yield Declaration(f"{owner}::{cursor.spelling}", "field")
            elif kind == "CXX_METHOD" and cursor.spelling.isidentifier():
                yield self._function(cursor, f"{owner}::{cursor.spelling}")

    def _function(self, cursor: Cursor, name: str) -> Declaration:
        key = name, cursor.location.file.name, cursor.location.offset
        if key not in self._functions:
            # A later declaration does not repeat the default arguments or the linkage.
            first = cursor.canonical
            children = list(first.get_children())
            parameters = [_parameter(c) for c in children if c.kind.name == "PARM_DECL"]
            if first.type.kind == TypeKind.FUNCTIONPROTO and first.type.is_function_variadic():
                parameters.append("...")
            signature = f"({', '.join(parameters)})"
            if cursor.kind.name == "CXX_METHOD":
                self._functions[key] = Declaration(name, "method", signature=signature)
            else:
                kinds = {child.kind.name for child in children}
                is_c = cursor.kind.name == "FUNCTION_DECL" and first.mangled_name == first.spelling
                is_device = "CUDADEVICE_ATTR" in kinds and not name.startswith("cuda")
                traits = "device" if is_device else "" if is_c else "c++"
                self._functions[key] = Declaration(name, "function", "", signature, traits)
        return self._functions[key]


def _parameter(cursor: Cursor) -> str:
    """Its type, and `=` if it has a default."""
    has_default = (
        any(child.kind.is_expression() for child in cursor.get_children())
        and cursor.type.kind != TypeKind.CONSTANTARRAY
    )
    text = _type(cursor.type)
    return "..." if cursor.type.spelling.endswith("...") else text + "=" * has_default


def _type(written: Type) -> str:
    """A number's or a pointer's real type, a struct by the name that users write, or `?`."""
    if written.kind in (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE):
        return _type(written.get_pointee())
    real = written.get_canonical()
    if "type-parameter" in real.spelling:
        return "?*" if real.kind == TypeKind.POINTER else "?"
    if real.kind == TypeKind.ENUM:
        return "enum"
    if real.kind == TypeKind.RECORD:
        return "struct " + re.sub(
            r"\b(const|struct|class|union) |<.*| const$", "", written.spelling
        )
    if real.kind == TypeKind.POINTER or "ARRAY" in real.kind.name:
        inner = real.get_pointee() if real.kind == TypeKind.POINTER else real.element_type
        word = re.sub(r"\b(const|volatile|struct|enum|__restrict)\b ?", "", inner.spelling).strip()
        is_plain = inner.kind.value <= TypeKind.LONGDOUBLE.value or re.fullmatch(_VECTOR, word)
        return f"{word if is_plain else 'other'}*"
    word = re.sub(r"\b(const|volatile) ", "", real.spelling)
    return word if re.fullmatch(r"[a-z ]+", word) else "?"
