"""Reads the ways in which releases of nvcc word their errors."""

import pytest

from cudnncompat.compilers import comparison
from cudnncompat.compilers.diagnostics import answer_of
from cudnncompat.compilers.runner import Record

IN_LIBRARY = '/kit/include/sort.h(90): error: class "T" has no member "key"\n'


def errors(text, trails=None):
    record = Record([("host pass", 2, text)], [], [], [], trails or {}, {})
    return answer_of(record, "a.cu", lambda path: path in ("a.cu", "h.h")).errors


@pytest.mark.parametrize(
    "context",
    [
        '  detected during:\n    instantiation of "void f(T) [with T=int]" \n(95): here\n'
        '    instantiation of "void g(T) [with T=int]" \nh.h(7): here\n',
        '  t.key();\n    ^\n  detected during:\n    instantiation of "void f(T)" at line 95\n'
        '    instantiation of "void g(T)" at line 7 of h.h\n'
        '    instantiation of "void h(T)" at line 3 of a.cu\n',
    ],
    ids=["12.0", "13.0"],
)
def test_an_error_in_a_template_stands_where_the_project_asks_for_it(context):
    (error,) = errors(IN_LIBRARY + context)
    assert (error.place, error.subject, error.in_header) == (("h.h", 7), "key", False)


def test_an_error_in_a_header_stands_at_the_include():
    (error,) = errors(IN_LIBRARY, {"/kit/include/sort.h": [("/kit/all.h", 4), ("a.cu", 2)]})
    assert (error.place, error.in_header) == (("a.cu", 2), True)


@pytest.mark.parametrize(("types", "is_new"), [("long, int", True), ("<error-type>, long", False)])
def test_a_new_error_does_not_pass_for_the_echo_of_a_mended_one(types, is_new):
    call = 'a.cu(2): error: no instance of "min" matches the list\n   argument types are: ({})\n'
    before, after = errors(call.format("<error-type>, int")), errors(call.format(types))
    assert bool(comparison.added(before, after, lambda _: b"old", lambda _: b"new")) == is_new
