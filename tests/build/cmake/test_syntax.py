"""The parser follows cmake-language(7)."""

import pytest

from cudnncompat.build.cmake.syntax import commands, parse
from cudnncompat.errors import SourceError


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("SET (a b)", ["a", "b"]),
        ('set(a "b ) \\" c")', ["a", 'b ) \\" c']),
        ("set(a [=[\nb ]] )]=] c)", ["a", "b ]] )", "c"]),
        ("set(a # b )\r\n c #[[ d\n) ]] e)", ["a", "c", "e"]),
        ('set(a -Db="c d" -De=$(f) g\\ h)', ["a", '-Db="c d"', "-De=$(f)", "g\\ h"]),
        ("set(a (b OR(c)))", ["a", "(", "b", "OR", "(", "c", ")", ")"]),
        ("#[==[\nset(x)\n]==]\nset(é)", ["é"]),
    ],
)
def test_arguments(text, words):
    (command,) = commands(parse(text.encode()))
    assert (command.name, command.words, command.end) == ("set", words, len(text.encode()))


@pytest.mark.parametrize(
    ("text", "cause", "offset"),
    [
        ("a()\nset(b", "never closed", 4),
        ('set("b)', "never closed", 0),
        ("a()\n@B@", "expected a CMake command", 4),
        ("if(a)\nendforeach()", "closes nothing", 6),
        ("if(a)\nelse()\nelseif(b)\nendif()", "belongs to no if", 13),
        ("foreach(a)", "has no endforeach", 0),
        ("if(a)\n" * 5000, "past the limit", 600),
    ],
    ids=range(7),
)
def test_a_fault_is_named_with_its_place(text, cause, offset):
    with pytest.raises(SourceError, match=cause) as error:
        parse(text.encode())
    assert error.value.offset == offset
