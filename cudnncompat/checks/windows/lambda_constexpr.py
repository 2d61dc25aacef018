"""`windows-lambda-constexpr`: a local constant that a lambda uses as one."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from cudnncompat.checks.rule import Example, File, Place, Problem, Rule
from cudnncompat.checks.windows._code import WindowsCode
from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.cpp.scopes import Location, is_reference, text
from cudnncompat.edit import Patch, Splice
from cudnncompat.memo import memoized
from cudnncompat.project.outline import DEFINITION
from cudnncompat.text import find_word, words_in
from cudnncompat.windows.analysis import Analysis
from cudnncompat.windows.compiled import Compiled
from cudnncompat.windows.device import marks_device, on_device
from cudnncompat.windows.supplied import files_of

# These only pick the places that are worth a parse.
_LOCAL = re.compile(rb"constexpr\b[\w\s:<>]*?\b(\w+)\s*[={]")
_CONST = re.compile(rb"const\s[\w\s:]*?\b(\w+)\s*=\s*\d\w*(?:\s*(?:[-+*]|<<)\s*\d\w*)*\s*;")
_LAMBDA = re.compile(rb"\[[&=\w\s,]*\]\s*(?:\([^()]*\)[\w\s:<>-]*)?\{")
_WHY = "MSVC's older lambda parser"


def run(file: File) -> Iterator[Problem]:
    code = file.shared(WindowsCode)
    if not _LAMBDA.search(code.data) or (code.analysis.flags.standard(file.path) or 0) >= 20:
        return
    fails = partial(_fails, code.analysis)
    if "constexpr" in code.words:
        yield from _locals(code, _LOCAL, fails)
    # Projects build such a `const` in .cu files, where nvcc rewrites the code for MSVC.
    if _CONST.search(code.data):
        yield from _locals(code, _CONST, lambda unit: not unit.is_cuda and fails(unit))
    yield from _from_macros(code, fails)


def _fails(analysis: Analysis, unit: Compiled) -> bool:
    flags = analysis.flags
    return not flags.is_strict(unit.root) and not flags.has("Zc:lambda(?!-)", unit.root)


def _locals(
    code: WindowsCode, pattern: re.Pattern[bytes], fails: Callable[[Compiled], bool]
) -> Iterator[Problem]:
    layout = code.analysis.index.layout(code.file.path)
    for found in pattern.finditer(code.text):
        statement = layout.statement_at(found.start()) if layout else None
        lambda_ = statement and _LAMBDA.search(code.text, found.end(), statement.end)
        if not statement or not lambda_ or found[1] not in code.text[lambda_.end() : statement.end]:
            continue
        declared = code.location(found.start(1))
        declaration = declared and declared.function and declared.enclosing("declaration")
        if not declared or not declaration or "static" in (p.text for p in declaration.children):
            continue
        name = declared.text
        cure = f"make '{name}' static {'constexpr' if pattern is _LOCAL else 'const'}"
        uses = [loc for loc in _uses(code, name, found.end(), statement.end) if _is(loc, declared)]
        for loc in uses:
            if error := _error(code, loc, name, declared.offset):
                yield from code.report(
                    loc.start,
                    loc.end,
                    f"{error}; {cure}",
                    _make_static(code, declaration, found.start(), uses),
                    fails=fails,
                    symbol=name,
                    related=[Place(code.file.path, found.start(), cure)],
                )


def _uses(code: WindowsCode, name: str, start: int, end: int) -> Iterator[Location]:
    tokens = map(code.location, find_word(code.text, name, start, end))
    return (loc for loc in tokens if loc and is_reference(loc) and not loc.is_member)


def _is(use: Location, declared: Location) -> bool:
    return [found.loc for found in use.local(use.text)] == [declared]


def _error(code: WindowsCode, loc: Location, name: str, declared: int) -> str | None:
    """What MSVC says of a use inside the lambdas that start after the declaration."""
    lambdas = [each.loc for each in loc.enclosing_functions() if each.loc.start > declared]
    if not lambdas or any(each.kind != "lambda_expression" for each in lambdas):
        return None
    if on_device(code.analysis, loc):
        return None
    lists = (each.field("captures") for each in lambdas)
    captures = [{part.text for part in listed.children} for listed in lists if listed]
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


def _make_static(
    code: WindowsCode, declaration: Location, keyword: int, uses: list[Location]
) -> Patch | None:
    """Only in a plain function, whose lambdas are plain too and do not capture it by name.

    A constexpr function cannot have a static variable, and device code cannot read the host's.
    """
    [function, *outer] = declaration.enclosing_functions()
    is_sound = function.loc.node and not function.loc.node.has_error
    if outer or not function.name or not is_sound or declaration.start != keyword:
        return None
    functions = {each.loc: each for use in uses for each in use.enclosing_functions()}
    heads = (words_in(code.text[slice(*each.head)]) for each in functions.values())
    for words in heads:
        is_constant = not words.isdisjoint(("constexpr", "consteval"))
        if is_constant or marks_device(code.analysis, words) or any(map(looks_like_macro, words)):
            return None
    if any(use.enclosing("lambda_capture_specifier") for use in uses):
        return None
    return code.patch("make it static", Splice(keyword, keyword, b"static "))


@memoized
def _declaring_macros(analysis: Analysis) -> list[str]:
    outlines = (text for text in analysis.index.project.outlines.values() if "constexpr" in text)
    defines = (define for outline in outlines for define in DEFINITION.findall(outline))
    return sorted({name for _, name, body in defines if body[:1] == "(" and "constexpr" in body})


def _from_macros(code: WindowsCode, fails: Callable[[Compiled], bool]) -> Iterator[Problem]:
    """`BOOL_SWITCH(flag, kFlag, [&] { ... })`, where the macro declares `constexpr bool kFlag`."""
    for macro, start, _ in code.find(_declaring_macros(code.analysis)):
        site = _declaring_site(code, macro)
        token = code.location(start) if site else None
        call = token.call if token else None
        if not site or not call:
            continue
        path, numbers = site
        lambdas = (part for part in call.walk() if part.kind == "lambda_expression")
        if not (lambda_ := next(lambdas, None)):
            continue
        define = code.file.context.project.tree(path).changes[macro][0]
        cure = Place(path, define.body - 1, f"make the constant in {macro} static constexpr")
        for name in (given.text for n, given in enumerate(call.arguments) if n in numbers):
            for loc in _uses(code, name, lambda_.start, call.end):
                if _needs_constant(loc) and not on_device(code.analysis, loc):
                    yield from code.report(
                        loc.start,
                        loc.end,
                        f"{_WHY} may not take '{name}' for a constant (error C2975, C2131); "
                        f"make it static constexpr in {macro}",
                        fails=fails,
                        symbol=macro,
                        related=[cure],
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
is a risk. A `const int` with a literal value counts too, outside .cu files. Macros such as
`BOOL_SWITCH` often declare the constant.

Fix: it makes the constant `static`, which needs no capture.""",
    example=Example("--msvc 2022", _BEFORE, _BEFORE.replace("constexpr", "static constexpr")),
    fix="unsafe",
    needs="msvc",
    run=run,
)
