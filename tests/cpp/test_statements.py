"""Questions about statements and the macros in them. `@` marks the node in question."""

import pytest

from cudnncompat.cpp import bodies, macro_effects, statements
from cudnncompat.cpp.model import cpp_file

MACROS = """\
#define TWO a(); b()
#define BARE_IF(x) if (x) a()
#define WHOLE(x) do { a(x); b(); } while (0)
#define BLOCK_AND_MORE(x) { a(); } b()
#define LABEL again: a()
#define SWITCH switch (k) { case 1: a(); }
#define EITHER p || q
#define GROUPED (p || q)
#define USES(x) x + hidden + INNER
#define INNER deeper
#define JOIN(a, b) a##b
"""


def in_function(text):
    return f"{MACROS}void f(int k) {{\n{text}\n}}\n"


def calls_a_function(call):
    return call.children[0].text in ("a", "Launch")


ANSWERS = {
    statements.is_in_block: {
        "g(); @if (k) a();@": True,
        "for (;;) @if (k) a();@": False,
        "#pragma omp single\n@if (k) a();@": False,
        "FOR_ALL_ITEMS\n@if (k) a();@": False,
        "switch (k) { case 1: @if (k) a();@ break; }": True,
        "switch (k) { case 1: @if (k) a();@ }": False,
        "switch (k) { case 1: @if (k) a();@ if (j) b(); }": False,
        "switch (k) { case 1: @if (k) a();@ int n; break; }": False,
    },
    statements.has_label: {
        "@{ a(); }@": False,
        "@{ there: a(); }@": True,
        "switch (k) { @{ case 1: a(); }@ }": True,
        "@{ switch (k) { case 1: a(); } }@": False,
        "@{ LABEL; }@": True,
        "@{ SWITCH; }@": False,
    },
    lambda loc: statements.needs_its_braces(loc, calls_a_function, ()): {
        "@{ a(k); k = 1; o.m(); if (k) { int n; } return; }@": False,
        "@{ WHOLE(k); }@": False,
        "@{ out << k << 1; }@": False,
        "@{ Launch(k); }@": False,
        "@{\n#pragma unroll\nfor (;;) a(); }@": False,
        "@{ int n; }@": True,
        "@{ TWO; }@": True,
        "@{ BLOCK_AND_MORE(k); }@": True,
        "@{ Holder(h); }@": True,
        "@{ trace_scope(k); }@": True,
        "@{ UNSEEN(k); }@": True,
        "@{ foreign(k); }@": True,
        "@{ unseen; }@": True,
        "@{\nPUSH_STATE\na(); }@": True,
        "@{\n#pragma STDC FP_CONTRACT OFF\na(); }@": True,
    },
    statements.is_sound: {
        "@if (k) a(); else b();@": True,
        "if (j) @if (k) a(); else b();@ else c();": True,
        "@if (k) { a(; }@": False,
    },
    bodies.is_deduced: {
        "return @k@;": False,
        "g([] { return @k@; });": True,
        "g([]() -> int { return @k@; });": False,
        "g([]() -> auto { return @k@; });": True,
    },
    statements.is_bare: {"@a()@;": True, "k = @a()@;": False},
    statements.callee_name: {"@n::a<int>(1)@;": "a", "@o->m()@;": "m", "@k + 1@;": ""},
    lambda loc: (owner := statements.tester(loc)) and owner.kind: {
        "if (@k@) a();": "if_statement",
        "for (; @k@;) a();": "for_statement",
        "a(@k@ ? 1 : 2);": "conditional_expression",
        "a(j ? @k@ : 2);": None,
        "switch (@k@) {}": None,
        "if (!@k@) a();": None,
    },
    lambda loc: [[s.text for s in statements.statements(b)] for b in statements.branches(loc)]: {
        "@if (k) { a(); b(); } else c();@": [["a();", "b();"], ["c();"]],
        "@while (k) a();@": [["a();"], []],
        "a(@k ? 1 : 2@);": [["1"], ["2"]],
    },
    lambda loc: [each.text for each in statements.unreached(loc, loc.field("consequence"))]: {
        "a(); @if (k) { b(); return; }@c(); d();": ["c();", "d();"],
        "@if (k) { return; b(); }@ c();": [],
        "while (k) @if (k) break;@ c();": [],
    },
    lambda loc: statements.always_jumps(loc, loc.field("consequence")): {
        "@if (k) return;@": True,
        "@if (k) { a(); return; }@": True,
        "@if (k) {\n#if A\nreturn;\n#endif\n}@": False,
        "@if (k) {\nWHEN_BUSY\nreturn; }@": False,
    },
    lambda loc: statements.is_cut_by_directive(loc, *statements.branches(loc)): {
        "@if (k) a(); else b();@": False,
        "@if (k) {\n#if A\na();\n#endif\n} else {\n#if B\nb();\n#endif\n}@": False,
        "#if A\na();\n#endif\n@if (k) a();@\n#if B\nb();\n#endif": False,
        "@if (k) {\n#define N 1\n} else {}@": False,
        "@if (k) {} else {\n#define N 1\n}@": True,
        "@if (k) { a();\n#ifndef A\n} else {\n#endif\nb(); }@": True,
        "@if (k) {\n#if A\nif (p) {\n#else\nif (q) {\n#endif\n} }@": True,
        "#if A\nif (p)\n#endif\n@if (k) a();@": True,
        "@if (k) a();@\n#if 0\nelse\n#endif\nb();": True,
    },
}


def test_answers(marked):
    for question, expected in ANSWERS.items():
        assert {text: question(marked(in_function(text))[1]) for text in expected} == expected


def test_the_function_around_a_place(marked):
    cpp, name = marked("int n;\nstatic int g(int k) { { return @k@; } }")
    body = bodies.outermost_body(name)
    assert (body.text, bodies.head_of(body)) == ("{ { return k; } }", b"\nstatic int g(int k) ")
    assert bodies.function_name_at(name.layout.tree, name.start) == "g"
    assert bodies.function_name_at(name.layout.tree, 4) == ""
    assert [loc.text for loc in bodies.above(cpp, name.start)[:2]] == ["k", "return k;"]


def test_code_that_nests_too_deeply_is_not_climbed(marked):
    cpp, name = marked("int n = " + "(" * 300 + "@k@" + ")" * 300 + ";")
    assert bodies.above(cpp, name.start) == []


def test_parsing_a_piece_by_itself(marked):
    _, block = marked("void f() @{ a(); int n; }@")
    found = bodies.parse_span(block.layout, block.start + 1, block.end - 1)
    assert [(loc.start, loc.text) for loc in found] == [(11, "a();"), (16, "int n;")]
    macros = block.layout.macros
    assert bodies.parse_block(b"a();", macros).children[0].text == "a();"
    assert bodies.parse_block(b"a(); } { b();", macros) is None
    assert bodies.parse_block(b"#if A", macros) is None


def test_changed_bodies(model):
    text = "void f() { a(); }\nstruct S { void g() { b(); } void h() { c(); } };\n"
    (old,) = model(text)
    new = old.index.project.edited({old.path: text.replace("b();", "").encode()})
    found = bodies.changed_bodies(old, cpp_file(new, old.path))
    assert [(now.text, [loc.text for loc in was]) for now, was in found] == [("{  }", ["{ b(); }"])]


@pytest.mark.parametrize(
    ("question", "names"),
    [
        (macro_effects.hides_statements, "TWO BARE_IF BLOCK_AND_MORE"),
        (macro_effects.hides_operator, "EITHER"),
    ],
)
def test_what_a_macro_hides(model, question, names):
    macros = model(MACROS)[0].index.project.macros
    assert [name for name in macros.names() if question(macros, name)] == names.split()


def test_the_names_that_macros_bring(model):
    macros = model(MACROS)[0].index.project.macros
    assert macro_effects.hidden_names(macros, b"g(USES(y))") == {"hidden", "INNER", "deeper"}
    assert macro_effects.calls_naming(macros, b"TWO; USES(y)", "deeper") == [5]
    pieces = macro_effects.pasted_pieces(macros, b"JOIN(get, Size)(other); USES(y)")
    names = ("getSize", "get", "getother", "gety")
    assert [name for name in names if macro_effects.may_paste(pieces, name)] == ["getSize"]
