"""Translation units: which files they read, in which order, and where their names are used."""

import pytest

from cudnncompat.cpp.index import MAX_EXPANSIONS, mentions
from cudnncompat.cpp.instantiation import may_be_instantiated
from cudnncompat.cpp.scopes import Location, is_reference
from cudnncompat.cpp.units import Unit, Units


def short(path):
    return path.rpartition("/")[2]


def unit_of(cpp):
    return Units(cpp.index).get(cpp.path)


def test_reading_order_and_namespaces(model):
    text = '#include "b.h"\nnamespace n {\n#include "c.h"\n}\nvoid f() {\n#include "d.h"\n}\n'
    text += '#if 0\n#include "e.h"\n#endif\n#include <Vector>\n#include "b.h"\nint x;\n'
    others = dict.fromkeys(("b.h", "d.h", "e.h", "f.h"), "int x;\n")
    (cpp,) = model(text, {**others, "c.h": 'namespace m {\n#include "f.h"\n}\n'})
    unit = unit_of(cpp)
    assert [(short(e.layout.path), e.namespace) for e in unit.entries.values()] == [
        ("a.cu", ()),
        ("b.h", ()),
        ("c.h", ("n",)),
        ("f.h", ("n", "m")),
        ("d.h", None),
    ]
    found = [(short(each.declaration.loc.path), each.full_name) for each in unit.declarations("x")]
    assert found == [("b.h", "::x"), ("f.h", "n::m::x"), ("a.cu", "::x")]
    (system,) = unit.including(frozenset(["vector", "b.h"]))
    assert system.position == (0, text.index("#include <V"))
    assert len(Unit(unit.units, cpp.path, 1, follow=False).entries) == 1


def test_a_header_that_is_included_under_several_tests(model):
    text = '#if A\n#include "b.h"\n#include "c.h"\n#else\n#include "b.h"\n#endif\n'
    (cpp,) = model(text, {"b.h": '#include "d.h"\n', "c.h": "", "d.h": ""})
    entries = unit_of(cpp).entries.values()
    tests = {short(entry.layout.path): (entry.reach.builds, entry.reach.tests) for entry in entries}
    always = 1, set()
    assert tests == {"a.cu": always, "b.h": always, "c.h": (1, {("A", True)}), "d.h": always}


def test_a_namespace_is_declared_where_it_is_first_opened_in_every_build(model):
    others = {f"{name}.h": "namespace n {}\n" for name in "bcd"}
    (cpp,) = model('#if A\n#include "b.h"\n#endif\n#include "c.h"\n#include "d.h"\n', others)
    found = unit_of(cpp).declarations("n")
    assert [short(each.declaration.loc.path) for each in found] == ["b.h", "c.h"]


def test_changes_of_a_macro(model):
    text = '#include "b.h"\n#undef M\n#if 0\n#define M 2\n#endif\n'
    (cpp,) = model(text, {"b.h": "#define M 1\n", "c.h": "#define M 3\n"})
    found = unit_of(cpp).changes("M")
    assert [(short(each.layout.path), each.directive.name) for each in found] == [
        ("b.h", "define"),
        ("a.cu", "undef"),
    ]


@pytest.mark.parametrize(
    ("includers", "roots"),
    [
        ({}, "a.h"),
        ({"b.cc": "a.h", "c.cu": "a.h", "d.c": "a.h", "e.cc": "x.h"}, "b.cc c.cu"),
        ({"all.h": "a.h", "b.cc": "all.h", "c.cc": "all.h"}, "b.cc c.cc"),
        ({"public.h": "a.h"}, "public.h"),
        ({"b.cc": "a.h", "c.cc": "x.h", "all.cc": "b.cc c.cc"}, "b.cc"),
        ({"b.cc": "a.h", "c.cu": "b.cc"}, "b.cc c.cu"),
    ],
)
def test_where_compilations_start(model, includers, roots):
    files = {
        name: "".join(f'#include "{each}"\n' for each in targets.split())
        for name, targets in includers.items()
    }
    (cpp,) = model("", files, "a.h")
    assert sorted(map(short, cpp.index.roots(cpp.path))) == roots.split()


def test_headers_that_only_include_one_another(model):
    (cpp,) = model('#include "b.h"\n', {"b.h": '#include "a.h"\n'}, "a.h")
    assert cpp.index.roots(cpp.path) == {cpp.path}


def test_mentions(model):
    text = "int a = f(1) + n::f(2) + o.f + f; // f\n#define M f<3>\n#define N(f) f()\n#if f\n#endif"
    (cpp,) = model(text)

    def found(**options):
        starts = (each.start for each in mentions(cpp.index.layout(cpp.path), "f", **options))
        return [text[start : start + 3] for start in starts]

    assert found() == ["f(1", "f; ", "f<3"]
    assert found(called=True) == ["f(1", "f<3"]
    assert found(qualified=True) == ["f(1", "f(2", "f +", "f; ", "f<3"]


def test_a_use_in_a_macro_stands_for_each_use_of_the_macro(model):
    text = "#define IN /*?*/g()\n#define OUT IN\nvoid f() { IN; }\nvoid h() { OUT; } // IN\n"
    cpp, name = model(text)
    (use,) = cpp.index.uses(name.layout, "g")
    assert (use.start, use.end, use.complete) == (name.start, name.end, True)
    assert use.locations == cpp.expansions(name)
    assert sorted(loc.function.name for loc in use.locations) == ["f", "h"]


@pytest.mark.parametrize("uses", ["IN;" * (MAX_EXPANSIONS + 1), "\n#define OUT IN\nIN;"])
def test_a_macro_whose_uses_cannot_all_be_followed(model, uses):
    cpp, name = model(f"#define IN /*?*/g(OUT)\nvoid f(int g) {{ {uses} }}\n")
    assert cpp.expansions(name) is None
    assert cpp.resolve(name) == ("unknown", (), ("g",))


@pytest.mark.parametrize(
    ("expected", "text"),
    [
        (True, "int y = /*?*/x;"),
        (True, "/*?*/x<int> y;"),
        (True, "int y = g(/*?*/x);"),
        (True, "int y = /*?*/x::z;"),
        (False, "int /*?*/x;"),
        (False, "void f(int& /*?*/x);"),
        (False, "int y = a./*?*/x;"),
        (False, "int y = a::/*?*/x;"),
        (False, "template <class /*?*/x> void f();"),
        (False, "#define CAT(a) a##_t\nint y = CAT(/*?*/x);"),
    ],
)
def test_which_names_are_looked_up(model, expected, text):
    assert is_reference(model(text)[1]) == expected


@pytest.mark.parametrize(
    ("expected", "user"),
    [
        (False, ""),
        (True, "void h() { f(1); }"),
        (False, "template <class U> void h() { f(1); }"),
        (True, "template <class U> void h() { f(1); } int main() { h<int>(); }"),
        (True, "template <> void h<int>() { f(1); }"),
        (False, "#define M f(1)\n"),
        (True, "#define M f(1)\nvoid h() { M; }"),
    ],
)
def test_whether_a_template_is_used(model, expected, user):
    cpp, name = model("template <class T> void f(T t) { /*?*/g(t); }\n" + user)
    assert name.in_template
    assert may_be_instantiated(name, unit_of(cpp)) == expected


@pytest.mark.parametrize(("expected", "user"), [(True, "int i = A<int>().f();"), (False, "")])
def test_a_method_of_a_template_is_compiled_only_if_it_is_used(model, expected, user):
    text = f"template <class T> struct A {{ void f() {{ /*?*/g(); }} }};\n{user}"
    cpp, name = model(text)
    assert may_be_instantiated(name, unit_of(cpp)) == expected


def test_the_users_of_a_header_may_use_any_template(model):
    cpp, name = model("template <class T> void f() { /*?*/g(); }", name="a.h")
    assert may_be_instantiated(name, unit_of(cpp))
    assert unit_of(cpp).reach(Location(name.layout, 0)).builds
