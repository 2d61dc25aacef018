"""The qualifiers of a function, over its declarations and through macros."""

import pytest

from cudnncompat.cpp.qualifiers import qualifiers_of

BODY = "{ here(); }\n"
# The code; then the qualifiers of every build, the further ones of some, and the unseen ones.
CASES = {
    "plain": ("static inline Result f(const T& x) const " + BODY, "static inline", "", ""),
    "template": ("template <class ABC> constexpr ABC f() " + BODY, "constexpr template", "", ""),
    "macro": (
        "#define A static\n#define B A inline\nB int f() " + BODY,
        "static inline",
        "A B",
        "",
    ),
    "two definitions": (
        "#if X\n#define Q static inline\n#else\n#define Q static\n#endif\nQ int f() " + BODY,
        "static",
        "inline Q",
        "",
    ),
    "under a test": ("#if X\nstatic\n#endif\nint f() " + BODY, "", "static", ""),
    "outside macro": ("LIB_API int f() " + BODY, "LIB_API", "", "LIB_API"),
    "prototype": ("static int f(int);\nint f(int n) " + BODY, "static", "", ""),
    "overload": ("static int f(long);\nint f(int n) " + BODY, "", "static", ""),
    "more parameters": ("static int f(int, int);\nint f(int n) " + BODY, "", "", ""),
    "method": ("struct S { static int f(); };\nint S::f() " + BODY, "static", "", ""),
    "another class": (
        "struct R { static int f(); };\nstruct S { int f(); };\nint S::f() " + BODY,
        "",
        "",
        "",
    ),
    "unseen class": ("int S::f() " + BODY, "", "", "?"),
    "declared by a macro": ("DECLARE_IT(f);\nint f() " + BODY, "", "", "?"),
    "macro above": ("#define DEF(n) static void n() {}\nDEF(g) int f() " + BODY, "", "", ""),
    "lambda": ("auto l = [=] __device__ (int n) " + BODY + ";", "__device__", "", "__device__"),
    "lambda in a call": (
        "void f() { g([] __host__ __device__ (int n) " + BODY + "); }",
        "__host__ __device__",
        "",
        "__host__ __device__",
    ),
    "constexpr lambda": ("auto l = [](Big n) constexpr " + BODY + ";", "constexpr", "", ""),
}


@pytest.mark.parametrize(("code", "always", "further", "unseen"), CASES.values(), ids=CASES)
def test_qualifiers(model, code, always, further, unseen):
    [cpp] = model(code)
    found = qualifiers_of(cpp.index.project, next(cpp.names("here")).function)
    assert (found.always, found.sometimes - found.always, found.unseen) == tuple(
        set(words.split()) for words in (always, further, unseen)
    )
