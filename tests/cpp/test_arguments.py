"""What macros do with an argument, checked against the real preprocessor."""

import re
import subprocess

import pytest

from cudnncompat.cpp.arguments import Fate, fate_of
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.project.outline import outline

MACROS = """\
#define KEEP(x) (x)
#define DROP(x)
#define STR(x) #x
#define XSTR(x) STR(x)
#define BOTH(x) report(x, #x)
#define PREFIX(call) lib##call
#define SUFFIX(x) x##_t
#define SECOND(a, b, ...) b
#define PASS(...) SECOND(__VA_ARGS__)
#define SHIFT(...) SECOND(0, __VA_ARGS__)
#define LOG(format, ...) print(format, ##__VA_ARGS__)
#define NAMED(rest...) print(rest)
#define FIRST(a, ...) a
#define OPT(a, ...) f(a __VA_OPT__(,) __VA_ARGS__)
#define APPLY(m, x) m(x)
#define ALIAS STR
#define MEMBER(f) api->f
#define self(x) self(x)
"""
KEPT, GONE = Fate.EVALUATED, Fate.DROPPED
FATES = {
    "f(it)": KEPT,
    "KEEP(f(1, it))": KEPT,
    "DROP(it)": GONE,
    "DROP(1) f(it)": KEPT,
    "KEEP(DROP(it))": GONE,
    "DROP(STR(it))": GONE,
    "STR(KEEP(it))": GONE | Fate.STRINGIFIED,
    "XSTR(it)": GONE | Fate.STRINGIFIED,
    "BOTH(1 + it)": KEPT | Fate.STRINGIFIED,
    "PREFIX(it(1))": GONE | Fate.PASTED,
    "PREFIX(Run(it))": KEPT,
    "SUFFIX(1 + it)": GONE | Fate.PASTED,
    "SUFFIX(it + n)": KEPT,
    "PASS(it, 1)": GONE,
    "PASS((1, 2), it)": KEPT,
    "PASS(1, 2, it)": GONE,
    "SHIFT(it, 1)": KEPT,
    "LOG(1, it)": KEPT,
    "NAMED(1, it)": KEPT,
    "FIRST(1, it)": GONE,
    "OPT(1, it)": KEPT,
    "APPLY(KEEP, it)": KEPT,
    "APPLY(STR, it)": GONE | Fate.STRINGIFIED,
    "APPLY(f, it)": KEPT,
    "ALIAS(it)": GONE | Fate.STRINGIFIED,
    "MEMBER(it)": GONE | Fate.QUALIFIED,
    'SECOND("a, (", it)': KEPT,
    "self(it)": KEPT,
}


def fate(text):
    data = (MACROS + text + "\n").encode()
    at = re.search(rb"\bit\b", data).start()
    return fate_of(Tree(data), at, at + 2, MacroIndex({"a.cc": outline(data)}))


@pytest.mark.parametrize("call", FATES)
def test_fate(call):
    assert fate(call) == FATES[call]
    assert fate(f"#define BODY {call}") == FATES[call]


def test_the_expected_fates_are_the_preprocessors():
    source = MACROS + "\n".join(f"{call};" for call in FATES)
    command = ["g++", "-std=gnu++20", "-E", "-P", "-xc++", "-"]
    output = subprocess.run(command, input=source, text=True, capture_output=True, check=True)
    for (call, expected), line in zip(FATES.items(), output.stdout.splitlines(), strict=True):
        code = re.sub(r'"[^"]*"', "", line)
        assert bool(re.search(r"(?<!->)\bit\b", code)) == expected.may_be_compiled, call
        assert ("it" in line and line != code and '"a' not in line) == (
            Fate.STRINGIFIED in expected
        )


@pytest.mark.parametrize(
    "text",
    [
        "EXPECT_TRUE(it)",
        "assert(it)",
        "#define MINE(x) THEIRS(x)\nMINE(it)",
        "#define LIST(X) X(it) X(other)",
        "#define PICK(n, x) KEEP(IMPL)(x)\nPICK(1, it)",
        "#define PICK(n, x) IMPL_##n(x)\nPICK(1, it)",
        "#define PING(x) PONG(x)\n#define PONG(x) PING(x)\nPING(it)",
    ],
)
def test_a_macro_that_cannot_be_followed_proves_nothing(text):
    found = fate(text)
    assert found.may_be_compiled and not found.is_always_compiled and not found.can_be_respelled


def test_every_definition_counts():
    found = fate("#ifdef DEBUG\n#define TRACE(x) f(x)\n#else\n#define TRACE(x)\n#endif\nTRACE(it)")
    assert found == KEPT | GONE


def test_code_that_is_quoted_or_pasted_cannot_be_respelled():
    assert Fate.EVALUATED.can_be_respelled
    for other in (Fate.STRINGIFIED, Fate.PASTED, Fate.QUALIFIED, Fate.UNKNOWN):
        assert not (Fate.EVALUATED | other).can_be_respelled
