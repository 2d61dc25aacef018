"""Which declarations belong to one file alone, and what a stretch of a file declares."""

import pytest

from cudnncompat.cpp import bodies, linkage

# Whether `x` is private, and then whether it stands alone, is overloaded, and is a constant.
PRIVATE = {
    "static int x() { return 1; }": (True, False, False),
    "static int x(); template <class T> static int y(); int x() { return 1; }": (
        True,
        False,
        False,
    ),
    "template <class T> static int x(T) { return 1; }": (True, False, False),
    "namespace { int x = 1; }": (True, False, False),
    "const int x = 1;": (True, False, True),
    "static int x = g();": (False, False, False),
    "static int x, y;": (False, False, False),
    "static Registrar x(y);": (False, False, False),
    "LIB_HOT static int x() { return 1; }": (False, False, False),
    "static void x() {\n#define N 1\n}": (False, False, False),
    "static void x(int) {} static void x(long) {}": (True, True, False),
    "static int x; void f() { int x; }": (True, True, False),
    "int x;": None,
    "const char* x;": None,
    "extern const int x = 1;": None,
    "[[maybe_unused]] static int x;": None,
    "namespace { struct x {}; }": None,
    "namespace { enum { x }; }": None,
    "int y;": None,
}


def test_private_names(model):
    found = {text: linkage.private(model(text + "\n")[0], "x") for text in PRIVATE}
    assert {text: each and each[3:] for text, each in found.items()} == PRIVATE


@pytest.mark.parametrize(
    ("name", "text", "is_private"),
    [
        ("a.h", "static void x() {}", True),
        ("a.h", "static inline void x() {}", False),
        ("a.h", "static int x;", False),
        ("a.c", "const int x = 1;", False),
    ],
)
def test_in_a_header_and_in_c(model, name, text, is_private):
    assert bool(linkage.private(model(text, name=name)[0], "x")) == is_private


def test_spans_and_uses(model):
    (cpp,) = model("int a; static int x;int b = x + o.x;")
    assert linkage.private(cpp, "x")[1:3] == ([(7, 20)], [28])


@pytest.mark.parametrize(
    ("expected", "more", "others"),
    [
        (False, 'auto s = "the Size";', {"other.cc": "int Size;"}),
        (True, 'auto s = "Size";', {}),
        (True, 'asm("call Size;");', {}),
        (True, "#define JOIN(a, b) a##b\nint n = JOIN(Si, ze);", {}),
        (True, '#include "b.h"', {"b.h": "int n = Size;"}),
        (True, "", {"all.cc": '#include "a.cu"\nint n = Size;'}),
    ],
)
def test_named_elsewhere(model, expected, more, others):
    (cpp,) = model(f"static int Size;\n{more}\n", others)
    assert linkage.may_be_named_elsewhere(cpp, linkage.private(cpp, "Size")) == expected


@pytest.mark.parametrize(("expected", "parameter"), [(True, "std::vector<S>"), (False, "int")])
def test_found_by_argument(model, expected, parameter):
    (cpp,) = model(f"struct S {{}}; static void x({parameter}) {{}}")
    assert linkage.may_be_found_by_argument(cpp, linkage.private(cpp, "x")) == expected


def test_private_fields(marked):
    expected = {
        "class A { int x;": True,
        "struct A { public: int y; private: int x; public:": True,
        "struct A { int x;": False,
        "class A { private: int y; protected: int x;": False,
        "class A { static int x;": False,
        "class A { int x();": False,
        "int x; class A {": False,
    }
    ask = linkage.is_private_field
    assert {t: ask(*marked(t + " void f() { g(@x@); } };")) for t in expected} == expected


def test_what_a_stretch_declares(model):
    def declared(text, before="int first;", after="int last;"):
        (cpp,) = model(before + text + after)
        return linkage.declared_between(cpp, len(before), len(before + text))

    assert declared(" ") == {}
    assert declared("int a; void f(int p) { int n; }").keys() == {"a", "f"}
    assert declared("int a; g(b);", "void f() {", "}").keys() == {"a"}
    assert declared("DEFINE(a, b);").keys() >= {"a", "b"}
    assert declared("int a = 1;") == declared("long a = 2 * 3;") != declared("int* a;")
    assert declared("void f(int);") == declared("void f(long);") != declared("void f(S);")
    assert declared("typedef int T;") != declared("typedef long T;")


def test_bodies(model):
    (cpp,) = model("int x; void x(int) const { a; } auto x = [](int) { b; }; int y = x(1) + 1;")
    assert list(bodies.bodies_of(cpp.index.project.tree(cpp.path), "x")) == [
        b"",
        b"{ a; }",
        b"{ b; }",
    ]
