"""What a name stands for, and the function that it is in."""

import pytest

KINDS = [
    ("local", "int x; void f() { int x; g(/*?*/x); }"),
    ("local", "void f() { for (auto& x : all) g(/*?*/x); }"),
    ("local", "void f() { auto [x, y] = p; g(/*?*/x); }"),
    ("local", "void f() { int /*?*/x; }"),
    ("local", "void f() { struct x {}; /*?*/x y; }"),
    ("local", "#define M { int x; g(/*?*/x); }"),
    ("parameter", "int x; void f(int x) { g(/*?*/x); }"),
    ("parameter", "void f() { g([](int x) { return /*?*/x; }); }"),
    ("template parameter", "using namespace cub; template <class Sum> void f() { /*?*/Sum s; }"),
    ("template parameter", "template <int N> struct A { int f() { return /*?*/N; } };"),
    ("macro parameter", "#define M(x) g(/*?*/x)"),
    ("member", "struct A { int f() { return /*?*/x; } int x; };"),
    ("member", "struct B { int x; }; struct A : B { int f(); }; int A::f() { return /*?*/x; }"),
    ("member", "struct A { int x; }; int f(A* a) { return a->/*?*/x; }"),
    ("member", "struct A { static int x; }; typedef A B; int y = B::/*?*/x;"),
    ("member", "void f() { struct A { int x; int g() { return /*?*/x; } }; }"),
    ("project", "int x; void f() { { int x; } g(/*?*/x); }"),
    ("project", "int x; void f() { g(/*?*/x); int x; }"),
    ("project", "int x; void f(int x) { g(::/*?*/x); }"),
    ("project", "namespace a { int x; } void f() { using namespace a; g(/*?*/x); }"),
    ("project", "namespace a { int x; } void f() { using a::x; g(/*?*/x); }"),
    ("project", "namespace a { int x; } namespace b = a; int y = b::/*?*/x;"),
    ("project", "namespace a { inline namespace v1 { enum { x }; } } int y = a::/*?*/x;"),
    ("project", "struct A { /*?*/A* next; };"),
    ("project", "void /*?*/f();"),
    ("project", "int x(A a = {}, B b = B{1}) { return 1; } int y = /*?*/x();"),
    ("template parameter", "#define M /*?*/x()\ntemplate <class x> void f() { M; }"),
    ("outside", "#define M /*?*/x()\nstruct A : lib::Base { void f() { M; x(); } };"),
    ("outside", "namespace a { int x; } void f() { { using namespace a; } g(/*?*/x); }"),
    ("outside", "void f() { g(/*?*/x); } int x;"),
    ("outside", "#if 0\nint x;\n#endif\nint y = /*?*/x;"),
    ("outside", "#ifdef A\nint x;\n#else\nint y = /*?*/x;\n#endif"),
    ("unknown", "struct A : lib::Base { int f() { return /*?*/x; } };"),
    ("outside", "template <class = x> void f() { /*?*/x y; }"),
    ("template parameter", "template <template <class U> class x> void f() { /*?*/x<int> y; }"),
    ("member", "enum class E { x }; auto y = E::/*?*/x;"),
    ("member", "struct A { union { int x; }; int f() { return /*?*/x; } };"),
    ("unknown", "#if A\nvoid f(int x) {\n#else\nvoid f() {\n#endif\ng(/*?*/x); }"),
    ("member", "struct A { A(); int x; }; A::A(const A& other) : y(other./*?*/x) {}"),
    ("unknown", "int x; void f() { if (A<1> x = {}) g(/*?*/x); }"),
    ("project", "int x; void f() { if (a < 1 && b > x) g(/*?*/x); }"),
    ("unknown", "#define VAR(type, name) type name\nvoid f() { VAR(int, x); g(/*?*/x); }"),
    ("outside", "#define VAR(type, name) type name\nvoid f() { VAR(x, y); g(/*?*/x()); }"),
    ("unknown", "#define WRAP(name) static Stub name;\nWRAP(x)\nint y = /*?*/x();"),
    ("outside", "#define CALL(name) int z = name();\nCALL(x)\nint y = /*?*/x();"),
    ("unknown", "#define LOCALS int x = 0;\nvoid f() { LOCALS g(/*?*/x); }"),
    ("outside", "#define A a\n#define B x()\nvoid f() { g(/*?*/x); }"),
    ("outside", "void f() { { int x; } g(/*?*/x); }\n#define LATER int x;"),
    ("unknown", "#define PAIR(P) struct P { int x; };\nPAIR(A)\nint f(A a) { return a./*?*/x; }"),
    ("project", "#define M /*?*/x()\nint x(); void f() { M; }"),
    ("unknown", "void Unseen::f() { g(/*?*/x); }"),
    ("unknown", "void f() { unseen()./*?*/x = 1; }"),
    ("unknown", "template <class T> int f() { return T::/*?*/x; }"),
    ("unknown", "void f() { FOR_EACH(x, all) { g(/*?*/x); } }"),
    ("unknown", "#define M g(/*?*/x)\nvoid f(int x) { M; } void h() { M; }"),
]


@pytest.mark.parametrize(("kind", "text"), KINDS)
def test_kind(model, kind, text):
    cpp, name = model(text + "\n")
    assert cpp.resolve(name).kind == kind


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ("Sum cub::Sum", "using namespace cub; /*?*/Sum s;"),
        ("Sum", "void f() { using namespace cub; } /*?*/Sum s;"),
        ("Sum a::Sum", "namespace a { /*?*/Sum s; }"),
        ("Sum", "namespace a { ::/*?*/Sum s; }"),
        ("cub::Sum", "namespace c = cub; c::/*?*/Sum<int> s;"),
        ("cub::Sum", "void f() { using cub::Sum; /*?*/Sum s; }"),
        ("cub::Sum", "namespace cub { int other; } cub::/*?*/Sum s;"),
        ("port::Sum cub::Sum", "#if PORT\nnamespace cub = port;\n#endif\ncub::/*?*/Sum s;"),
        ("a::x b::x", "#if A\nusing a::x;\n#else\nusing b::x;\n#endif\nint y = /*?*/x;"),
        ("a::x", "#if A\nusing a::x;\nint y = /*?*/x;\n#endif"),
        ("cub", "/*?*/cub::Sum s;"),
        ("lib::File::close", "void f(std::unique_ptr<lib::File> p) { p->/*?*/close(); }"),
        ("lib::File::close", "struct A : lib::File {}; void f(A a) { a./*?*/close(); }"),
    ],
)
def test_full_names_from_outside(model, names, text):
    cpp, name = model(text)
    assert cpp.resolve(name) == ("outside", (), tuple(names.split()))


def test_a_declaration_in_a_header(model):
    cpp, name = model('#include "b.h"\nint y = /*?*/x;', {"b.h": "\nint x;", "c.h": "int x;"})
    (found,) = cpp.resolve(name).declarations
    assert (found.loc.path.rpartition("/")[2], found.loc.start, found.name) == ("b.h", 5, "x")


@pytest.mark.parametrize(
    ("kind", "units"),
    [
        ("project", ['int x;\n#include "a.h"\n']),
        ("outside", ['#include "a.h"\nint x;\n']),
        ("unknown", ['int x;\n#include "a.h"\n', '#include "a.h"\n']),
    ],
)
def test_a_header_that_leaves_a_name_to_its_includers(model, kind, units):
    others = {f"unit{n}.cc": text for n, text in enumerate(units)}
    cpp, name = model("int y = /*?*/x;\n", others, "a.h")
    assert cpp.resolve(name).kind == kind


def test_a_header_that_cannot_be_split_may_declare_a_name(model):
    cpp, x, z = model('#include "b.h"\nint y = /*?*/x + /*?*/z;', {"b.h": "int x; }"})
    assert (cpp.resolve(x).kind, cpp.resolve(z).kind) == ("unknown", "outside")


def test_a_file_that_is_included_in_a_class(model):
    others = {"a.cc": 'struct A {\nint x;\n#include "a.h"\n};\n'}
    cpp, name = model("int f() { return /*?*/x; }\n", others, "a.h")
    assert cpp.resolve(name).kind == "unknown"


def test_names_are_found_in_code_and_macros_only(model):
    text = '// x\nint x;\n#define M a.x\n#if x\n#endif\nauto s = "x"; int xx = n::x;\n'
    (cpp,) = model(text)
    found = [(name.start, name.is_in_macro, name.is_member) for name in cpp.names("x")]
    assert found == [(9, False, False), (24, True, True), (len(text) - 3, False, False)]


def test_the_words_of_a_name(model):
    _, name = model("int y = ::a<b<c>, d::e>::template /*?*/f<1>();")
    assert name.qualified.words == ("", "a", "f")


def test_the_enclosing_function(model):
    text = "int n;\nHOT_PATH void a::B<int>::Run(int x, char*, float y = 0) "
    text += "{ h([](int z) { /*?*/g(z); }); }"
    _, name = model(text)
    inner, outer = name.enclosing_functions()
    assert name.function == inner
    assert (inner.name, [p.name for p in inner.parameters]) == ("", ["z"])
    assert (outer.name, [p.name for p in outer.parameters]) == ("Run", ["x", "y"])
    assert text[slice(*outer.head)].split("(")[0].split() == ["HOT_PATH", "void", "a::B<int>::Run"]
    assert (outer.body.start, outer.body.end) == (text.index("{"), len(text))
    assert [argument.text for argument in name.call.arguments] == ["z"]
    assert outer.parameters[0].loc.function is None


def test_namespaces_at_a_place(model):
    text = (
        "namespace a { struct B { void f(); }; using namespace c; }\nvoid a::B::f() { /*?*/g(); }"
    )
    cpp, name = model(text)
    assert (cpp.namespace(name), cpp.opened(name)) == (("a",), [("c",)])


def test_a_bare_name_may_be_a_member_of_a_base_out_of_sight(model):
    text = "struct B : lib::Base {}; struct A : B { int f(); }; int A::f() { return /*?*/x; }"
    cpp, name = model(text)
    assert cpp.resolve(name)[::2] == ("unknown", ("x", "lib::Base::x"))


@pytest.mark.parametrize(
    ("before", "varies"),
    [
        ("#if A\nint x;\n#else\nlong x;\n#endif", True),
        ("#if A\nusing T = int;\n#else\nusing T = long;\n#endif\nT x;", True),
        ("#if A\n#define x 1\n#else\n#define x 2\n#endif", True),
        ("#if A\nint x;\n#endif", False),
        ("using T = int; T x;", False),
    ],
)
def test_whether_the_build_chooses_a_meaning(model, before, varies):
    cpp, name = model(before + "\nint y = /*?*/x;")
    assert cpp.varies_by_build(name) == varies


def test_the_types_of_parameters_with_and_without_names(model):
    cpp, one, none = model("typedef int T; void /*?*/f(T*, const float& x); void /*?*/g(void);")
    assert list(map(str, cpp.parameter_types(one.declaration))) == ["int*", "const float&"]
    assert cpp.parameter_types(none.declaration) == []


def test_an_unnamed_namespace_is_not_the_global_one(model):
    text = 'namespace { int /*?*/a; } extern "C" { int /*?*/b; } namespace n { int /*?*/c; }'
    _, *names = model(text)
    assert [name.layout.is_global(name.start) for name in names] == [False, True, False]


def test_whether_a_word_is_taken(model):
    cpp, name = model("int a; namespace b {} void f(int c) { /*?*/g(); int d; }")
    assert [word for word in "abcde" if cpp.is_declared(word, name)] == ["a", "b", "c"]


def test_an_inherited_name_may_be_the_library_s(model):
    cpp, name = model("struct A : lib::Base { int f() { return /*?*/x; } };")
    assert cpp.resolve(name).names == ("x", "lib::Base::x")
    cpp, name = model("void f(std::vector<lib::File>& all) { all[0]./*?*/close(); /*?*/all; }")[:2]
    assert cpp.receiver(name).name == "lib::File"
    assert cpp.receiver(name.parent) is None
