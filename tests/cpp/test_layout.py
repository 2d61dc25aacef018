"""How a file is split into namespaces and statements, and which builds compile each place."""

import pytest

from cudnncompat.cpp.braces import MAX_NESTING, UNNAMEABLE
from cudnncompat.cpp.top_level import names_in, shared_depth

OWN_MACROS = """\
#define LIB_NAMESPACE_BEGIN namespace lib { INNER_NAMESPACE_BEGIN
#define INNER_NAMESPACE_BEGIN namespace inner {
#define LIB_NAMESPACE_END } }
#define OPEN_NAMESPACE(name) namespace name {
#define CLOSE_NAMESPACE(name) }
#define USING_NAMESPACE_BEGIN
"""


@pytest.fixture
def layout(model):
    def load(text):
        cpp, *_ = model(text)
        return cpp.index.layout(cpp.path)

    return load


def test_statements(layout):
    statements = [
        ("int a;", "int a;", False),
        ("void f() { if (a) { g(); } }", "void f() {}", True),
        ("struct A { void f() {} } b;", "struct A {} b;", False),
        ("A::A() : x{1}, y{2} { g(); }", "A::A() : x{}", True),
        ("auto c = h([] { return 1; });", "auto c = h([] {});", False),
        ("enum E { e1, e2 };", "enum E { e1, e2 };", False),
        ("void d(S s = {}) { g(); }", "void d(S s = {}) {}", True),
        ("REGISTER(f)", "REGISTER(f)", False),
    ]
    for text in ("{}", "namespace n {{{}}}"):
        found = layout(text.format("\n".join(whole for whole, _, _ in statements)))
        assert statements == [
            (
                found.code[each.start : each.end].strip().decode(),
                found.outside(each).strip().decode(),
                each.is_function,
            )
            for each in found.statements
        ]


def test_the_bounds_of_a_statement(layout):
    text = "namespace n {int a;void f(){g;}}"
    found = layout(text)
    first, second = found.statements
    owners = [found.statement_at(at) for at in range(len(text))]
    assert owners == [None] * 13 + [first] * 6 + [second] * 12 + [None]
    assert "".join(text[at] for at in range(len(text)) if found.in_braces(at)) == "g;"


@pytest.mark.parametrize(
    ("text", "namespace", "is_global", "is_unnamed"),
    [
        ("int x;", (), True, False),
        ("namespace a { } int x;", (), True, False),
        ("namespace a::b { namespace c { int x; } }", ("a", "b", "c"), False, False),
        ("namespace a { namespace b {} int x; }", ("a",), False, False),
        ("inline namespace v1 { int x; }", (), False, False),
        ("namespace { namespace a { int x; } }", ("a",), False, True),
        ("namespace { } int x;", (), True, False),
        ('extern "C" { int x; }', (), True, False),
        ("LIB_NAMESPACE_BEGIN\nint x;\nLIB_NAMESPACE_END", ("lib", "inner"), False, False),
        ("LIB_NAMESPACE_BEGIN\nLIB_NAMESPACE_END\nint x;", (), True, False),
        ("OPEN_NAMESPACE(a)\nint x;\nCLOSE_NAMESPACE(a)", ("a",), False, False),
        ("USING_NAMESPACE_BEGIN\nint x;", (), True, False),
        ("QT_BEGIN_NAMESPACE\nint x;\nQT_END_NAMESPACE", (UNNAMEABLE,), False, False),
        ("namespace a {\nQT_END_NAMESPACE\nint x; }", ("a",), False, False),
    ],
)
def test_namespaces(layout, text, namespace, is_global, is_unnamed):
    found, at = layout(OWN_MACROS + text), len(OWN_MACROS) + text.index("x;")
    assert found.is_sound
    assert found.statement_at(at).namespace == found.namespace_at(at) == namespace
    assert (found.is_global(at), found.is_in_unnamed_namespace(at)) == (is_global, is_unnamed)


def test_where_a_namespace_is_first_opened(layout):
    found = layout("int i; namespace a { namespace b {} } namespace a {} namespace b {}")
    assert found.namespaces == {"a": {(): 7}, "b": {("a",): 21, (): 53}}


def nested(depth):
    return "void f() " + "{" * depth + "}" * depth + " void g() {}"


@pytest.mark.parametrize("text", ["int a; }", "namespace a { int b;", nested(MAX_NESTING + 1)])
def test_a_file_that_cannot_be_split(layout, text):
    found = layout(text)
    assert (found.is_sound, found.statements, found.namespaces) == (False, [], {})


def test_nesting_up_to_the_limit(layout):
    assert len(layout(nested(MAX_NESTING)).statements) == 2


def test_using_directives(layout):
    found = layout("namespace a { using namespace ::b::c; void f() { using namespace d; } }")
    assert [(using.names, using.scope, using.is_local) for using in found.usings] == [
        (("", "b", "c"), ("a",), False),
        (("d",), ("a",), True),
    ]


@pytest.mark.parametrize(
    ("one", "other", "together"),
    [
        ("#if A", "#if A", True),
        ("#if A", "#if !B", True),
        ("#if A", "#if !A", False),
        ("#ifdef A", "#if A == 0", False),
        ("#if A == 1", "#if A != 1", False),
        ("#if A != 0", "#ifndef A", False),
        ("#if A == 2", "#if A == 0", True),
        ("#if A && B", "#if !(B)", False),
        ("#if A || B", "#if !B", True),
        ("#if A || B\n#else", "#if B", False),
        ("#if A > 2\n#elif B", "#if A > 2", False),
        ("#if 0", "#if A", False),
        ("#if 0\n#else", "#if A", True),
        ("#if 1\n#else", "#if A", False),
        ("#if A +", "#if A", True),
        ("#ifndef A\n#define A", "#ifdef A", True),
    ],
)
def test_branches_that_are_compiled_together(layout, one, other, together):
    text = f"{one}\nint x;\n#endif\n{other}\nint y;\n#endif\n"
    found = layout(text)
    first, second, always = map(found.reach, (text.index("x;"), text.index("y;"), len(text)))
    assert bool((first & second).builds) == bool((second & first).builds) == together
    assert second.implies(always)
    assert (first & second).implies(first) or not together


def test_of_branches_that_cut_across_braces_the_default_one_is_kept(layout):
    for condition, kept in (("#ifdef A", b"(b)"), ("#ifndef A", b"(a)"), ("#if 0", b"(b)")):
        found = layout(f"void f() {{\n{condition}\nif (a) {{\n#else\nif (b) {{\n#endif\n}} }}")
        assert [test for test in (b"(a)", b"(b)") if test in found.code] == [kept]


def test_names():
    functions, others = names_in(b"A<b> f(int c); int n::m(); using n::u; int v = 1; class K {};")
    assert (functions, others) == ({b"f", b"u"}, {b"u", b"v", b"1", b"K"})
    pairs = [("abc", "abd"), ("ab", "abc"), ("abc", "a"), ("a", "b")]
    assert [shared_depth(tuple(one), tuple(other)) for one, other in pairs] == [2, 2, 1, 0]
