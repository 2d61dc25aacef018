"""Questions about expressions and local variables. `@` marks the node in question."""

import pytest

from cudnncompat.cpp import expressions
from cudnncompat.cpp.variables import variable_at, variables_named


def in_function(text):
    return f"#define EITHER p || q\nbool f(int k, bool on) {{\n{text}\n}}\n"


ANSWERS = {
    expressions.becomes_bool: {
        "on = (@k@);": True,
        "bool b = @k@;": True,
        "return @k@;": True,
        "k = @on@;": False,
        "on |= @k@;": False,
        "@on@ = k;": False,
        "int n = @k@;": False,
        "bool* p = @k@;": False,
        "g([] { return @k@; });": False,
        "g(@k@);": False,
    },
    expressions.may_run_code: {
        "g(@k + 1@);": False,
        "volatile int n; g(@n + 1@);": True,
        "struct S { int n; } s; g(@s + 1@);": True,
        "struct S { int n; } s, *p; g(@s.n + p->n@);": False,
        "enum E { a } e; g(@e + 1@);": False,
    },
    lambda cpp, loc: (cast := expressions.cast_of(cpp, loc)) and (str(cast[0]), cast[1].text): {
        "g(@(long)k@);": ("long", "k"),
        "g(@static_cast<char*>(k)@);": ("char*", "k"),
        "g(@convert<long>(k)@);": None,
    },
    lambda _, loc: expressions.literal_type(loc): {
        "g(@1.f@);": "float",
        "g(@3000000000@);": None,
        "g(@true@);": "bool",
        'g(@"ab"@);': "string_literal[4]",
        'g(@"\\n"@);': None,
        "g(@k@);": None,
    },
    lambda cpp, loc: (
        expressions.is_scalar(cpp.type_of(loc)),
        expressions.is_wide_integer(cpp.type_of(loc)),
    ): {
        "g(@k@);": (True, True),
        "g(@on@);": (True, False),
        "g(@&k@);": (True, False),
        "Thing t; g(@t@);": (False, False),
        "g(@unseen@);": (False, False),
    },
    lambda _, loc: expressions.operator(loc): {
        "g(@k >= 1@);": ">=",
        "g(@!k@);": "!",
        "@k = 1@;": "",
    },
    lambda _, loc: expressions.tokens_of(loc, lambda part: ("N",) if part.text == "k" else None): {
        "g(@h(k) >= k + 1@);": ("h", "(", "N", ")", ">=", "N", "+", "1"),
    },
    lambda _, loc: expressions.is_in_doubt(loc, False): {
        "if (@k > 1@) g();": False,
        "return @(k)@;": False,
        "if (@k && EITHER@) g();": True,
        "g<@k && on@>();": True,
        "g(1 + @k@);": True,
        "g(@k@ + 1);": True,
    },
    lambda _, loc: (v := variable_at(loc)) and (v.is_const, v.is_auto, v.value and v.value.text): {
        "g(@k@);": (False, False, None),
        "const auto n = 1; g(@n@);": (True, True, "1"),
        "constexpr int @n@{2};": (True, False, "2"),
        "const char* n = p; g(@n@);": (False, False, "p"),
        "auto& n = k; g(@n@);": (False, False, "k"),
        "Pair n{1, 2}; g(@n@);": (False, False, "{1, 2}"),
        "g(o.@k@);": None,
        "g(o::@k@);": None,
        "enum { n }; g(@n@);": None,
        "struct S { int n; int h() { return @n@; } };": None,
        "#if A\nint n;\n#endif\ng(@n@);": None,
    },
    lambda _, loc: " ".join(use.access.name for use in variable_at(loc).uses): {
        "int @n@; n = 1; ++n; n.a[0] = 2;": "WRITE WRITE WRITE",
        "int @n@; k = n; g(n+1, n ? 1 : 2); printf(s, n); return (n);": "READ READ READ READ READ",
        "int @n@; int a = n; auto b = n; int& c = n; Thing d = n;": "READ READ PASSED PASSED",
        "int @n@; g(n, {n}, k ? n : 1); in >> n; g(n >> 1);": "PASSED PASSED PASSED PASSED READ",
        "int @n@; g(&n, [&] { return n; });": "OTHER PASSED",
        "int @n@;\n#pragma omp parallel if(n)\ng();": "OTHER",
        'int @n@; _Pragma("omp parallel if(n)") g("n");': "OTHER",
        "{ int @n@; { int n; n = 1; } o.n = s::n; } n = 1;": "",
    },
}


def test_answers(marked):
    for question, expected in ANSWERS.items():
        assert {text: question(*marked(in_function(text))) for text in expected} == expected


def test_the_variables_of_a_name(marked):
    _, name = marked("void f() { { int n; } @g@(n); { long n; n = 1; } }")
    found = variables_named(name.function.loc, "n", name.start)
    assert [variable.statement.text for variable in found] == ["long n;"]


@pytest.mark.parametrize(
    ("code", "operand", "comparison", "is_computed"),
    [
        ("if (a.b::V(1) >= 8)", "a.b::V(1)", "a.b::V(1) >= 8", False),
        ("x = 8 < V && y;", "V", "8 < V", False),
        ("if (1 + V >= 8)", "V", None, True),
        ("if (V >= 8 + 1)", "V", None, True),
        ("if (x == 8 < V)", "V", None, True),
        ("out << V << 1;", "V", None, False),
        ("g(V);", "V", None, False),
    ],
)
def test_operands(code, operand, comparison, is_computed):
    found = expressions.operand_at(code.encode(), code.index("V"))
    assert code[found.start : found.end] == operand
    assert (found.comparison and code[slice(*found.comparison)]) == comparison
    assert found.is_computed == is_computed
