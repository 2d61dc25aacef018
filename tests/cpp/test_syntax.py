"""Masking lets tree-sitter read code that is full of macros, and moves nothing."""

import pytest

from cudnncompat.cpp import syntax
from cudnncompat.cpp.source_text import directive_at, is_declared_at, with_macros
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.discovery import list_project
from cudnncompat.project.project import Project

MACROS = """#define HOT inline __attribute__((always_inline)) __device__
#define ALIGNED(n) __declspec(align(n))
#define Export
"""
READABLE = {
    "attributes": "HOT Export float f(ALIGNED(8) float x) { return mark(x); }",
    "unseen attribute": "class LIB_API A { LIB_INLINE static int f() { return mark(); } };",
    "bare lines": "PUSH_WARNINGS\nDECLARE_IT(a, b)\nvoid f() {\n  SWITCH_T(T, { mark(); })\n}\n",
    "string macro": 'void f() { log("a" FILE_AND_LINE, mark()); }',
    "literals": 'void f() { g(R"x(")} {)x", \'}\', L"\\"", u8R"(a)"); /* { */ mark(); }',
    "cut arms": "void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\nmark(); } }\n",
    "whole arms": "void f() {\n#if A\ng();\n#else\nmark();\n#endif\n}\n",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", READABLE)
def test_parses_cleanly_at_the_same_offsets(project, name, newline):
    text = (MACROS + READABLE[name]).replace("\n", newline)
    root = project.write({"a.cu": text}).root.as_posix()
    files = Project(root, list_project(root))
    parsed = syntax.parse(syntax.flatten(files.tree(root + "/a.cu")), files.macros)
    assert not parsed.root.has_error
    calls = [each.start_byte for each in syntax.walk(parsed.root) if each.type == "call_expression"]
    assert text.index("mark(") in calls


def test_what_looks_like_a_declaration():
    declarations = ["int x;", "void f(int x)", "; const T* x = 0;", "vector<int> x(", "(*x)(int)"]
    declarations += ["struct {} x;", "using n::x;"]
    uses = ["return x;", "= a * x;", "f(x)", "n::x;", "f(unsigned x)", "int x +", "} x = 1"]
    texts = [*declarations, *uses]
    found = [t for t in texts if is_declared_at(t.encode(), t.index("x"), t.index("x") + 1)]
    assert found == declarations


def test_macro_bodies_and_directives():
    data = b'int a;\n#define M(p) p ## b + \\\n #p /* c */ + "d"\n#if E\n#endif\nint f;'
    tree = Tree(data)
    assert syntax.words(with_macros(tree)) == {b"int", b"a", b"p", b"b", b"f"}
    define = directive_at(tree, data.index(b"#define"))
    start, body = syntax.macro_body(tree, define)
    assert (start, body.split()) == (data.index(b" p ##"), b'p____b + p + " "'.split())
    assert [directive_at(tree, at) for at in (0, define.body_end, len(data) - 1)] == [None] * 3


def test_closing_brackets():
    assert [syntax.closing(b"(a(b){c{}})(", at) for at in (0, 2, 5, 11)] == [11, 5, 10, 12]
