"""`windows-lambda-constexpr`: a local `constexpr` that a lambda uses as a constant."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp import syntax
from cudnncompat.cpp.arguments import enclosing_calls
from cudnncompat.cpp.scopes import Location, is_reference, text
from cudnncompat.cpp.source_text import (
    before,
    directive_at,
    is_member,
    word_before,
)
from cudnncompat.edit import Patch, Splice
from cudnncompat.memo import memoized
from cudnncompat.project.outline import DEFINITION
from cudnncompat.text import find_word
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.device import on_device
from cudnncompat.windows.supplied import files_of

if TYPE_CHECKING:
    pass

_LOCAL = re.compile(rb"constexpr\b[\w\s:<>]*?\b(\w+)\s*[={]")
_LAMBDA = re.compile(rb"\[[&=\w\s,]*\]\s*(?:\([^()]*\)[\w\s:<>-]*)?\{")
_WHY = "MSVC's older lambda parser"


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    if (code.analysis.flags.standard(file.path) or 0) >= 20 or not _LAMBDA.search(code.data):
        return
    fails = partial(_fails, code.analysis)
    if "constexpr" in code.words:
        yield from _locals(code, fails)
    yield from _from_macros(code, fails)


def _fails(analysis: Analysis, unit: Compiled) -> bool:
    flags = analysis.flags
    return not flags.is_strict(unit.root) and not flags.mentions("Zc:lambda(?!-)", unit.root)


def _locals(code: WindowsCode, fails: Callable[[Compiled], bool]) -> Iterator[Problem]:
    for found in _LOCAL.finditer(code.text):
        if word_before(code.text, found.start()) in (b"static", b"if") or b"static" in found[0]:
            continue
        block = code.text[found.end() : _block_end(code.text, found.start())]
        lambda_ = _LAMBDA.search(block)
        for at in find_word(block, found[1], lambda_.end()) if lambda_ else ():
            loc, name = code.location(found.end() + at), found[1].decode()
            if not loc or not is_reference(loc) or is_member(code.text, loc.offset):
                continue
            if [declared.loc.offset for declared in loc.local(name)] != [found.start(1)]:
                continue
            declared = loc.local(name)[0].loc
            if declared.functions and (error := _error(code, loc, name, declared.offset)):
                yield from code.report(
                    loc.offset,
                    loc.offset + len(name),
                    f"{error}; make '{name}' static constexpr",
                    _make_static(code, declared, found.start(), block),
                    fails=fails,
                    symbol=name,
                    related=[
                        Place(code.file.path, found.start(), f"make '{name}' static constexpr")
                    ],
                )


def _block_end(code: bytes, offset: int) -> int:
    """Where the braces around an offset close."""
    return offset + syntax.closing(b"{" + code[offset : offset + 50_000], 0) - 1


def _error(code: WindowsCode, loc: Location, name: str, declared: int) -> str | None:
    """What MSVC says of a use inside the lambdas that start after the declaration."""
    lambdas = [node for at, node in loc.functions if at.at(node).offset > declared]
    if not lambdas or any(node.type != "lambda_expression" for node in lambdas):
        return None
    if on_device(code.analysis, loc):
        return None
    captures = [re.findall(r"\w+|[&=](?=\s*[,\]])", text(node.children[0])) for node in lambdas]
    if any({"&", "=", name}.isdisjoint(captured) for captured in captures):
        return f"{_WHY} wants '{name}' captured (error C3493)" if _is_evaluated(loc) else None
    return (
        f"{_WHY} may not take '{name}' for a constant (error C2975, C2131)"
        if _needs_constant(loc)
        else None
    )


def _is_evaluated(loc: Location) -> bool:
    return not any(node.type in ("decltype", "sizeof_expression") for _, node in loc.around)


def _needs_constant(loc: Location) -> bool:
    """In a template's arguments, an array's size or the initializer of another constant."""
    for _, node in loc.around:
        if node.type in ("template_argument_list", "array_declarator", "static_assert_declaration"):
            return _is_evaluated(loc)
        if node.type == "declaration" or node.type.endswith("statement"):
            is_constant = any(text(part) == "constexpr" for part in node.children)
            return is_constant and _is_evaluated(loc)
    return False


def _make_static(code: WindowsCode, declared: Location, keyword: int, block: bytes) -> Patch | None:
    """A constexpr function cannot have a static variable, and no lambda can capture one by name."""
    assert declared.node
    [(at, function), *outer] = declared.functions
    head = code.text[at.at(function).offset : keyword].partition(b"{")[0]
    if (
        outer
        or function.type != "function_definition"
        or re.search(rb"const(?:expr|eval)|\b[A-Z_]{4,}\b", head)
    ):
        return None
    if any(
        next(find_word(found[0], text(declared.node)), None)
        for found in re.finditer(rb"\[[^\[\]]*\]\s*[({m]", block)
    ):
        return None
    if not re.search(rb"[;{}]$", before(code.text, keyword)):
        return None
    return code.patch("make it static", Splice(keyword, keyword, b"static "))


@memoized
def _declaring_macros(analysis: Analysis) -> list[str]:
    outlines = (text for text in analysis.index.project.outlines.values() if "constexpr" in text)
    defines = (define for outline in outlines for define in DEFINITION.findall(outline))
    return sorted({name for _, name, body in defines if body[:1] == "(" and "constexpr" in body})


def _from_macros(code: WindowsCode, fails: Callable[[Compiled], bool]) -> Iterator[Problem]:
    """`BOOL_SWITCH(flag, kFlag, [&] { ... })`, where the macro declares `constexpr bool kFlag`."""
    for macro, start, end in code.find(_declaring_macros(code.analysis)):
        site = _declaring_site(code, macro)
        call = re.compile(rb"\s*\(").match(code.text, end)
        if not site or not call or directive_at(code.file.tree, start):
            continue
        path, numbers = site
        closing = syntax.closing(code.text, call.end() - 1)
        if not (lambda_ := _LAMBDA.search(code.text, call.end(), closing)):
            continue
        for argument in re.compile(rb"(?<=[(,])\s*(\w+)\s*(?=,)").finditer(
            code.text, call.end(), lambda_.start()
        ):
            inner = next(enclosing_calls(code.file.tree, argument.start(1)), None)
            if not inner or inner.name != macro or inner.argument not in numbers:
                continue
            name = argument[1].decode()
            for at in find_word(code.text, name, lambda_.end(), closing):
                loc = code.location(at)
                if loc and _needs_constant(loc) and not on_device(code.analysis, loc):
                    define = code.file.context.project.tree(path).changes[macro][0]
                    yield from code.report(
                        at,
                        at + len(name),
                        f"{_WHY} may not take '{name}' for a constant (error C2975, C2131); "
                        f"make it static constexpr in {macro}",
                        fails=fails,
                        symbol=macro,
                        related=[
                            Place(
                                path,
                                define.body - 1,
                                f"make the constant in {macro} static constexpr",
                            )
                        ],
                    )


def _declaring_site(code: WindowsCode, macro: str) -> tuple[str, list[int]] | None:
    """The file of a macro that declares some of its parameters `constexpr`, and their numbers."""
    ours = files_of(code.analysis, code.file.path)
    sites = [site for site in code.macros.sites(macro) if site.path in ours and site.definition]
    bodies = [" ".join(site.definition.body) for site in sites if site.definition]
    if not bodies or any("static" in body.split() or "constexpr" not in body for body in bodies):
        return None
    path, definition = sites[0]
    declared = {name.decode() for name in _LOCAL.findall(bodies[0].encode(errors="replace"))}
    numbers = [
        n for n, name in enumerate((definition and definition.parameters) or ()) if name in declared
    ]
    tree = code.file.context.project.readable_tree(path)
    return (path, numbers) if numbers and tree and macro in tree.changes else None


_BEFORE = """\
template <int Tile> int Launch();
int Run() {
  constexpr int kTile = 64;
  return [&] { return Launch<kTile>(); }();
}
"""

RULE = Rule(
    name="windows-lambda-constexpr",
    summary="A local `constexpr` that a lambda uses as a constant",
    explanation="""\
Without /Zc:lambda, /permissive- or C++20, MSVC uses its older lambda parser. That one wants a local
constant captured (error C3493), and once captured it may no longer be a constant (errors C2975 and
C2131). Microsoft documents the first case. Which uses fail in the second is not documented, so it
is a risk. Macros such as `BOOL_SWITCH` often declare the constant.

Fix: it makes the constant `static`, which needs no capture.""",
    example=Example("--msvc 2022", _BEFORE, _BEFORE.replace("constexpr", "static constexpr")),
    fix="unsafe",
    needs="msvc",
    run=run,
)
