"""Signatures, the calls that fit them, and values that are known only at run time."""

import pytest

from cudnncompat.cpp import overloads
from cudnncompat.cpp.constants import is_run_time_value
from cudnncompat.cpp.inference import TypeReader
from cudnncompat.cpp.resolver import Resolver
from cudnncompat.cpp.units import Units

HEAD = """\
typedef float* Floats;
namespace n { struct S { struct Inner {}; }; struct R {}; template <class T, int N> struct V {}; }
"""


@pytest.fixture
def functions(model):
    def load(text):
        """The type reader, each declaration of `f`, and the marked places."""
        cpp, *marks = model(HEAD + text)
        unit = Units(cpp.index).get(cpp.path)
        found = [each.declaration for each in unit.declarations("f")]
        return TypeReader(Resolver(unit), {}), *found, *marks

    return load


@pytest.mark.parametrize(
    ("same", "one", "other"),
    [
        (True, "void f(int a, float* b = 0)", "int f(const int, Floats)"),
        (True, "void f(void)", "void f()"),
        (True, "void f(const n::S& a)", "void f(n::S const&)"),
        (True, "template <class T> void f(T* a)", "template <typename U> void f(U*)"),
        (False, "void f(int)", "void f(long)"),
        (False, "void f(float*)", "void f(const float*)"),
        (False, "void f(n::S&)", "void f(const n::S&)"),
        (False, "void f(n::S&)", "void f(n::S&&)"),
        (False, "void f(int)", "void f(int, ...)"),
        (False, "void f(void (*)(int))", "void f(void (*)(long))"),
        (False, "void f(int)", "template <class T> void f(int)"),
        (False, "template <int N> void f()", "template <class T> void f()"),
        (False, "template <class T> void f(T)", "template <class... T> void f(T...)"),
        (False, "template <class T, class U> void f(T, U)", "template <class T> void f(T, T)"),
        (False, "template <class T> enable_if_t<A<T>> f(T)", "template <class T> void f(T)"),
    ],
)
def test_signatures(functions, same, one, other):
    types, *pair = functions(f"namespace a {{ {one}; }} namespace b {{ {other}; }}")
    first, second = (overloads.signature(types, each) for each in pair)
    assert (first == second) == same


@pytest.mark.parametrize(
    ("parameters", "counts"),
    [("", [0]), ("void", [0]), ("int, int b = 0", [1, 2]), ("int, ...", [1, 2, 3])],
)
def test_the_number_of_arguments(functions, parameters, counts):
    _, function = functions(f"void f({parameters});")
    assert [
        n for n in range(4) if overloads.takes(function, overloads.CallShape(n, False))
    ] == counts


@pytest.mark.parametrize(
    ("fits", "call"), [(True, "1, rest..."), (False, "1, 2, rest..."), (False, "1, 2")]
)
def test_a_pack_may_be_empty(functions, fits, call):
    _, function, name = functions(f"void f(int); int y = /*?*/f({call});")
    assert overloads.takes(function, overloads.shape_of(name.call)) == fits


def test_only_a_called_name_has_a_call(model):
    _, *names = model("int y = n::/*?*/f<int>(/*?*/a) + /*?*/n::f() + o./*?*/f();")
    assert [bool(name.call) for name in names] == [True, False, False, True]


@pytest.mark.parametrize(
    ("fits", "parameter", "given"),
    [
        (True, "n::V<T, 2>", "n::V<float, 2>"),
        (True, "n::V<int, 2>", "n::V<int32_t, 2>"),
        (True, "n::V<int, 2>", "int"),
        (True, "n::V<T, 2>", "lib::Other"),
        (True, "T", "int"),
        (True, "typename n::V<T, 2>::type", "int"),
        (False, "n::V<T, 2>", "n::V<float, 3>"),
        (False, "n::V<int, 2>", "n::V<float, 2>"),
        (False, "n::V<n::V<n::R, 1>, 2>", "n::V<n::V<n::S, 1>, 2>"),
        (False, "const n::V<T, 2>&", "int"),
    ],
)
def test_what_may_fit(functions, fits, parameter, given):
    text = f"template <class T> void f({parameter}); {given} x; int y = /*?*/f(x);"
    types, function, name = functions(text)
    arguments = overloads.given_types(types, name.call)
    assert overloads.may_fit(overloads.signature(types, function), arguments) == fits


@pytest.mark.parametrize(
    ("written", "namespaces"),
    [
        ("int", ""),
        ("n::S*", "n"),
        ("n::S::Inner", "n"),
        ("std::vector<n::S>", "n std"),
        ("std::decay_t<n::S>", ""),
        ("lib::Box<n::S>", "n"),
    ],
)
def test_the_namespaces_of_an_argument(functions, written, namespaces):
    types, name = functions(f"{written} x; int y = /*?*/x;")
    assert overloads.namespaces_of(types.of(name)) == {(each,) for each in namespaces.split()}


@pytest.mark.parametrize(
    ("varies", "before", "expression"),
    [
        (True, "", "n + 1"),
        (True, "", "all.size()"),
        (True, "int m = 1;", "m"),
        (True, "const int m = n;", "m"),
        (True, "auto m = n;", "m"),
        (False, "const int m = 1;", "m"),
        (False, "constexpr int m = 1;", "m"),
        (False, "CONSTANT int m = 1;", "m"),
        (False, "const int m = m;", "m"),
        (False, "", "sizeof(n)"),
        (False, "", "SIZE(n)"),
        (False, "", "N"),
        (False, "", "unseen"),
        (False, "", "other::n"),
        (False, "", "fixed"),
        (False, "", "fixed.size()"),
    ],
)
def test_run_time_values(model, varies, before, expression):
    macros = "#define CONSTANT constexpr\n#define SIZE(x) 4\n"
    head = "template <int N> void f(int n, std::vector<int> all, Int<4> fixed)"
    _, name = model(f"{macros}{head} {{ {before} /*?*/g({expression}); }}")
    assert is_run_time_value(name.call.arguments[0]) == varies
