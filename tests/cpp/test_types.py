"""The model gives an expression the type that g++ gives it, or none."""

import subprocess

import pytest

from cudnncompat.cpp.type import SOME_INTEGER, Type

HEADER = """\
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>
#define TEN 10u
namespace geo {
typedef float Real;
using Row = std::vector<Real>;
template <class T> using Owner = std::unique_ptr<T>;
struct Point { Real x; int tags[3]; Point* next; double Norm() const; struct Id { char c; }; };
struct Pixel : Point { uint8_t grey; typedef long Index; };
template <class T, int N> struct Box {
  typedef T Item;
  T first; T* rest;
  const T& At(int) const;
  T& operator[](int);
  Box<T, N>* Self();
};
template <class T> struct Handle { T* operator->() const; };
template <class U> struct Crate : Box<U, 1> {};
template <class T> struct Trait { static const int size = 0; };
template <> struct Trait<char> { static const long size = 0; };
template <class T> T Make();
enum class Colour { red };
enum Side { left };
struct Later;
struct Early { Later* later; union { long wide; char narrow; }; };
struct Later { short late; };
short Pick(int);
short Pick(float);
int Differs(int);
float Differs(float);
auto Late() -> long;
extern const double kScale;
}
namespace g = geo;
"""
LOCALS = """\
using namespace geo;
int i = 0, *ip = &i, grid[2][3]; const float f = 1; unsigned long int ul; long long ll;
Pixel pixel; const Point& point = pixel; Point* pp; Row row; g::Owner<Point> owner;
std::shared_ptr<const Point> shared; Box<double, 2> box; Handle<Pixel> handle; Crate<char> crate;
std::map<int, std::string> names; std::array<Point, 2> pair; std::vector<Point*> many;
const auto* viewed = ip; const auto fixed = ip;
auto copy = point; auto* raw = owner.get(); const auto& ref = box; Pixel::Index index;
Box<short, 1>::Item item; decltype(ul) same; Colour colour; Point::Id id; const char* text;
std::unique_ptr<float[]> buffer; size_t size; struct Local { bool on; } local; signed char tiny;
for (auto& each : row) for (const auto cell : pixel.tags) for (auto* one : many) {
"""
TYPES = {
    "1": "int",
    "0x1e": "int",
    "010ul": "unsigned long",
    "1'000LL": "long long",
    "1.5": "double",
    "1e3f": "float",
    "0x1p2": "double",
    "2.L": "long double",
    "TEN": "unsigned int",
    "0xffffffff": "unsigned int",
    "3000000000u": "unsigned int",
    "'c'": "char",
    "true": "bool",
    '"text"': "const char*",
    "nullptr": "nullptr_t",
    "sizeof(i)": "size_t",
    "argument": "short",
    "i": "int",
    "ip": "int*",
    "*ip": "int",
    "&ip": "int**",
    "&f": "const float*",
    "ip + 1": "int*",
    "grid[0][1]": "int",
    "f": "float",
    "ul": "unsigned long",
    "tiny": "signed char",
    "-tiny": "int",
    "++tiny": "signed char",
    "!ip": "bool",
    "i < f": "bool",
    "i + f": "float",
    "f * 2.0": "double",
    "(i + ul)": "unsigned long",
    "tiny + argument": "int",
    "i << ll": "int",
    "i = 2.0": "int",
    "i ? f : 1": "float",
    "i ? pp : pp": "geo::Point*",
    "(const Real*)text": "const float*",
    "static_cast<g::Point*>(raw)": "geo::Point*",
    "double(i)": "double",
    "Real(i)": "float",
    "Point{}": "geo::Point",
    "new Pixel": "geo::Pixel*",
    "pixel.grey": "uint8_t",
    "pixel.x": "float",
    "point.tags[0]": "int",
    "pp->next->Norm()": "double",
    "row": "std::vector<float>",
    "row[0]": "float",
    "row.at(0)": "float",
    "row.data()": "float*",
    "row.size()": "size_t",
    "owner": "std::unique_ptr<geo::Point>",
    "owner->x": "float",
    "*owner": "geo::Point",
    "shared.get()": "const geo::Point*",
    "buffer[0]": "float",
    "buffer.get()": "float*",
    "std::make_shared<Pixel>()": "std::shared_ptr<geo::Pixel>",
    "std::move(row)": "std::vector<float>",
    "std::to_string(i)": "std::string",
    'names[0] + "s"': "std::string",
    "pair[1].next": "geo::Point*",
    "box": "geo::Box<double, 2>",
    "box.first": "double",
    "box.rest": "double*",
    "box.At(0)": "double",
    "box[0]": "double",
    "ref.first": "double",
    "handle->grey": "uint8_t",
    "crate.first": "char",
    "viewed": "const int*",
    "fixed": "int*",
    "&ref": "const geo::Box<double, 2>*",
    "copy": "geo::Point",
    "raw": "geo::Point*",
    "index": "long",
    "item": "short",
    "same": "unsigned long",
    "colour": "geo::Colour",
    "Colour::red": "geo::Colour",
    "left": "geo::Side",
    "Early().later->late": "short",
    "Early().wide": "long",
    "id": "geo::Point::Id",
    "id.c": "char",
    "local.on": "bool",
    "each": "float",
    "cell": "int",
    "one->x": "float",
    "Make<long>()": "long",
    "Pick(1)": "short",
    "Late()": "long",
    "::geo::kScale": "double",
}
UNKNOWN = ["Differs(1)", "Trait<char>::size", "abs(i)", "[] {}", "1_km", "unseen", "pp.x", "i->x"]


def program(statements):
    body = "".join(f"{statement}\n" for statement in statements)
    return f'#include "geo.h"\nvoid Run(short argument) {{\n{LOCALS}{body}}}}}\n'


def types_of(model, expressions, library=None):
    cpp, *marks = model(program(f"/*?*/use(({e}));" for e in expressions), {"geo.h": HEADER})
    cpp = cpp.knowing(library or {})
    found = (cpp.type_of(mark.call.arguments[0]) for mark in marks)
    return {text: type_ and str(type_) for text, type_ in zip(expressions, found, strict=True)}


def test_types(model):
    assert types_of(model, TYPES) == TYPES


def test_the_compiler_agrees(project):
    same = "static_assert(std::is_same_v<std::decay_t<decltype(({}))>, {}>);"
    text = "#include <stddef.h>\n" + program(same.format(*pair) for pair in TYPES.items())
    project.write({"geo.h": HEADER, "a.cc": text})
    subprocess.run(["g++", "-std=c++17", "-fsyntax-only", "-w", "a.cc"], check=True)


def test_what_cannot_be_told_has_no_type(model):
    assert types_of(model, UNKNOWN) == dict.fromkeys(UNKNOWN)


def test_a_width_that_depends_on_the_platform(model):
    expressions = ["ul + ll", "3000000000", "size + ul"]
    assert set(types_of(model, expressions).values()) == {str(SOME_INTEGER)}


def test_a_library_supplies_its_types(model):
    library = {"open": "lib::File*", "File::size": "size_t", "Mode": "int", "sqrt": "auto"}
    library["*::reopen"] = "lib::File*"
    expected = {
        "open()": "lib::File*",
        "lib::open()->size()": "size_t",
        "unseen().reopen()": "lib::File*",
        "unseen().open()": None,
        "(Mode*)ip": "int*",
        "sqrt(f)": "float",
        "sqrt(i)": None,
        "Pick(1)": "short",
    }
    assert types_of(model, expected, {**library, "Pick": "double"}) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#if A\nint x;\n#else\nint x;\n#endif\nint y = /*?*/x;", "int"),
        ("#if A\nint x;\n#else\nlong x;\n#endif\nint y = /*?*/x;", None),
        ("#if A\nint x;\n#else\nlong x;\n#endif\n#if !A\nint y = /*?*/x;\n#endif", "long"),
        ("#if 0\nint x;\n#else\nlong x;\n#endif\nint y = /*?*/x;", "long"),
        ("void f() {\n#if A\nint x;\n#else\nlong x; g(/*?*/x);\n#endif\n}", "long"),
        ("#ifndef A\n#define A\nint x;\n#else\nlong x; int y = /*?*/x;\n#endif", "long"),
        ("#if A\nvoid f(int x) {\n#else\nvoid f(long x) {\n#endif\ng(/*?*/x); }", None),
        ("#if A\nint\n#else\nlong\n#endif\nx; int y = /*?*/x;", None),
        ("void f(long x) {\n#if A\nif (/*?*/x) {\n#else\nif (y) {\n#endif\n} }", "long"),
        ("void f(long x) {\n#if A\nif (y) {\n#else\nif (/*?*/x) {\n#endif\n} }", "long"),
        ("void f(long x) { {\n#if A\nint x;\n#endif\ng(/*?*/x); } }", None),
        ("long x; void f() {\n#if A\nint x;\n#endif\ng(/*?*/x); }", None),
        ("struct S { long x; void f(); };\nvoid S::f() {\n#if A\nint x;\n#endif\n/*?*/x; }", None),
        ("void f(int x) { {\n#if A\nint x;\n#endif\ng(/*?*/x); } }", "int"),
        ("void f() {\n#if A\nint x;\n#endif\ng(/*?*/x); }", "int"),
        ("long x; void f() {\n#if A\nint x;\n#endif\n#if A\ng(/*?*/x);\n#endif\n}", "int"),
        ("long x; void f() {\n#if A\nint x;\n#else\nint x;\n#endif\ng(/*?*/x); }", "int"),
        ("typedef struct { int a; } Plain; Plain x; int y = /*?*/x;", "Plain"),
        ("template <class T> void f(T* x) { g(/*?*/x); }", "T*"),
        ("struct A { long x; void f(); };\nvoid A::f() { g(/*?*/x); }", "long"),
        ("template <class T> struct A { T x; void f() { g(/*?*/x); } };", "T"),
        ("struct A { void f() { g(/*?*/this); } };", "A*"),
        ("void f() { g([](lib::Thing* x) { return /*?*/x; }); }", "lib::Thing*"),
        ("void f() { if (auto x = 1.f) g(/*?*/x); }", "float"),
        ("void f(int (*x)(int)) { g(/*?*/x); }", None),
        ("typedef A B; typedef B A; A x; int y = /*?*/x;", "A"),
        ("auto x = x; int y = /*?*/x;", None),
        ("#define M(a) { long x = a; g(/*?*/x); }", "long"),
        ("#define M(a) g(/*?*/a)\nvoid f(float x) { M(x); M(1.f); }", "float"),
        ("#define M(a) g(/*?*/a)\nvoid f(float x) { M(x); M(1); }", None),
        ("int x;\n#define M g(/*?*/x)\nvoid f(float x) { M; }", "float"),
        ("int x;\n#define M g(/*?*/x)", "int"),
        ("auto x(1.f); int y = /*?*/x;", "float"),
        ("#define M g(/*?*/x)\nint x;\nvoid f(float x) { M; }", "float"),
    ],
)
def test_type_of_a_name(model, text, expected):
    cpp, name = model(text + "\n")
    found = cpp.type_of(name)
    assert (found and str(found)) == expected


@pytest.mark.parametrize(
    ("stand_in", "expected"),
    [
        ("#if PORT\n#define Props Other\n#endif", ("Props", "outside")),
        ("#if PORT\ntypedef Other Props;\n#endif", ("Props", "outside")),
        ("#if !GPU\nstruct Props {};\n#endif", ("Props", "outside")),
        ("struct Props {};", ("Props", "project")),
        ("struct Props;", ("Props", "outside")),
    ],
)
def test_a_library_type_wins_over_a_stand_in(model, stand_in, expected):
    cpp, name = model(stand_in + "\nvoid f(Props p) { g(/*?*/p); }")
    found = cpp.knowing({"Props": "Props"}).type_of(name)
    assert (found.name, found.origin) == expected


def test_a_library_function_wins_over_a_macro_of_its_name(model):
    cpp, name = model("#define open port_open\nauto y = /*?*/open();")
    assert cpp.type_of(name.call) is None
    assert str(cpp.knowing({"open": "File*"}).type_of(name.call)) == "File*"


def test_a_declared_type_keeps_const_and_reference(model):
    cpp, name, array = model("void f(const lib::Map<int>& /*?*/map) { int /*?*/a[2]; }")
    found = cpp.declared_type(cpp.resolve(name).declarations[0])
    assert found == Type("lib::Map", "outside", (Type("int"),), is_const=True, is_reference=True)
    assert cpp.declared_type(cpp.resolve(array).declarations[0]).is_array


def test_members_and_bases(model):
    text = "struct A : lib::Base { int a; };\nstruct B : public A { int b; };\nB x; int y = /*?*/x;"
    cpp, name = model(text)
    owner = cpp.type_of(name)
    assert [(base.name, base.origin) for base in cpp.bases(owner)] == [
        ("A", "project"),
        ("lib::Base", "outside"),
    ]
    assert [member.loc.start for member in cpp.members(owner, "a")] == [text.index("a; }")]
    assert cpp.members(owner, "c") == []


@pytest.mark.parametrize(
    ("varies", "before"),
    [
        (False, "typedef int T; T x;"),
        (False, "#if A\nint x;\n#endif"),
        (True, "#if A\nint x;\n#else\nlong x;\n#endif"),
        (True, "#if A\ntypedef int T;\n#else\ntypedef long T;\n#endif\nT x;"),
        (True, "#if A\n#define x 1\n#else\n#define x 2\n#endif"),
    ],
)
def test_what_the_build_chooses(model, varies, before):
    cpp, name = model(before + "\nint y = /*?*/x;")
    assert cpp.varies_by_build(name) == varies


def test_the_types_of_a_function(model):
    cpp, name = model("const char* f(int, const long& n, ...) { /*?*/g(); }")
    function = name.function.declaration
    assert str(cpp.declared_type(function)) == "const char*"
    assert list(map(str, cpp.parameter_types(function))) == ["int", "const long&"]
