"""What `r` holds at the end of a script, with X on and off. The real CMake checks each row."""

import shutil
import subprocess

import pytest

from cudnncompat.build.conditions import evaluate, given, is_known

# A script, and `r` with X on and off. One value stands for both.
EXACT = [
    ('set(r a "b;c" [[d]])', "a;b;c;d"),
    ("set(n m)\nset(m_x 1)\nset(r ${${n}_x}-${n})", "1-m"),
    ('set(r "a\\tb\\"\\\nc")', 'a\tb"c'),
    ("set(ENV{E} 1)\nset(r $ENV{E})", "1"),
    ("set(r a)\nif(X)\nset(r b)\nelseif(NOT X)\nlist(APPEND r c)\nelse()\nset(r d)\nendif()",
     "b", "a;c"),
    ("set(r a b c)\nif(X)\nlist(REMOVE_ITEM r a c)\nendif()", "b", "a;b;c"),
    ("set(r a1 b2 a3)\nlist(FILTER r INCLUDE REGEX ^a)\nlist(FILTER r EXCLUDE REGEX 3)", "a1"),
    ("set(r a b)\nlist(TRANSFORM r PREPEND p/)\nlist(INSERT r 2 z)\nlist(SORT r)", "p/a;p/b;z"),
    ("set(r a b)\nlist(LENGTH r n)\nlist(REMOVE_DUPLICATES r)", "a;b"),
    ("string(TOUPPER aB u)\nstring(TOLOWER aB l)\nset(r ${u}${l})", "ABab"),
    ('string(REPLACE "." "" r "7.5")', "75"),
    ('set(a "1 2")\nif(X)\nset(a 3)\nendif()\nstring(REPLACE " " ";" r "${a}")', "3", "1;2"),
    ('string(REGEX MATCHALL "[0-9]+" r "sm_35, 80")', "35;80"),
    ("get_filename_component(a /x/y.tar.gz NAME_WE)\nget_filename_component(b /x/y.z NAME)\n"
     "get_filename_component(c /x/y DIRECTORY)\nset(r ${a} ${b} ${c})", "y;y.z;/x"),
    ("set(r a CACHE STRING d)\nset(r b CACHE STRING d FORCE)", "b"),
    ("set(c a CACHE INTERNAL d)\nset(c b)\nunset(c)\nset(r ${c})", "a"),
    ("function(f a)\nset(r ${a}${ARGV1} ${ARGN} PARENT_SCOPE)\nset(r no)\nendfunction()\nf(1 2 3)",
     "12;2;3"),
    ("function(f a b)\nset(r ${b} PARENT_SCOPE)\nendfunction()\nset(l 1 2)\nf(${l} 3)", "2"),
    ('function(f a b)\nset(r ${b} PARENT_SCOPE)\nendfunction()\nset(l 1 2)\nf("${l}" 3)', "3"),
    ("set(r a)\nfunction(f)\nset(r b PARENT_SCOPE)\nset(s ${r} PARENT_SCOPE)\nendfunction()\nF()\n"
     "list(APPEND r ${s})", "b;a"),
    ("set(a outer)\nmacro(m a)\nset(r ${a})\nendmacro()\nm(inner)\nlist(APPEND r ${a})",
     "inner;outer"),
    ("macro(m)\nset(r 1)\nendmacro()\nmacro(m)\nset(r 2)\nendmacro()\nm()", "2"),
    ("function(f)\nset(r 1 PARENT_SCOPE)\nif(X)\nreturn()\nendif()\nset(r 2 PARENT_SCOPE)\n"
     "endfunction()\nf()\nlist(APPEND r 3)", "1;3", "2;3"),
    ("set(r 0)\nforeach(n 1 2 3)\nif(X AND n EQUAL 2)\nbreak()\nendif()\nlist(APPEND r ${n})\n"
     "endforeach()", "0;1", "0;1;2;3"),
    ("set(r 0)\nforeach(n IN ITEMS 1 2)\nif(X AND n LESS 2)\ncontinue()\nendif()\n"
     "list(APPEND r ${n})\nendforeach()", "0;2", "0;1;2"),
    ("set(r 0)\nset(l 1)\nif(X)\nlist(APPEND l 2)\nendif()\nforeach(n IN LISTS l l)\n"
     "list(APPEND r n${n})\nendforeach()", "0;n1;n2;n1;n2", "0;n1;n1"),
    ("set(n old)\nforeach(n 1)\nendforeach()\nset(r ${n})", "old"),
    ("macro(m)\nforeach(n 1 2)\nset(r ${n} PARENT_SCOPE)\nif(X)\nreturn()\nendif()\nendforeach()\n"
     "endmacro()\nfunction(f)\nm()\nset(r 3 PARENT_SCOPE)\nendfunction()\nf()", "1", "3"),
    ("set(r a)\nblock()\nset(r b)\nendblock()", "a"),
    ("set(r a)\nblock(SCOPE_FOR POLICIES)\nset(r b)\nendblock()", "b"),
    ("function(f)\nset(r a)\nreturn(PROPAGATE r)\nendfunction()\nf()", "a"),
    ('cmake_parse_arguments(A "ON_;OFF_" "ONE" "MANY" z ONE a ON_ MANY b c)\n'
     "set(r ${A_ON_} ${A_OFF_} ${A_ONE} ${A_MANY} ${A_UNPARSED_ARGUMENTS})", "TRUE;FALSE;a;b;c;z"),
    ('function(f)\ncmake_parse_arguments(PARSE_ARGV 0 A "" "K" "")\nset(r ${A_K} PARENT_SCOPE)\n'
     "endfunction()\nf(K v)", "v"),
    ("set(r 0)\ninclude(${CMAKE_CURRENT_LIST_DIR}/add.cmake)\n"
     "include(${CMAKE_CURRENT_LIST_DIR}/add.cmake)", "0;1"),
    ("set(r 0)\nset(CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})\nif(X)\ninclude(add)\nendif()",
     "0;1", "0"),
]  # fmt: skip
# A test, and whether it holds with X on and off.
TESTS = [
    ("X OR (NOT X AND OFF)", True, False),
    ("ON OR X AND OFF", False, False),
    ("NOT (X)", False, True),
    ("two", True, True),
    ("lost OR empty OR 0 OR n", False, False),
    ("DEFINED empty", True, True),
    ("two LESS 10 AND 1.5 GREATER_EQUAL 1.50 AND NOT two GREATER 2", True, True),
    ("1.10 VERSION_GREATER 1.9 AND 1.0 VERSION_EQUAL 1 AND 2 VERSION_LESS_EQUAL two", True, True),
    ('word STREQUAL "abc" AND NOT "word" STREQUAL abc', True, True),
    ('word MATCHES "^a.c$" AND NOT word MATCHES "^b"', True, True),
    ('"b" IN_LIST items', True, True),
    ('items STREQUAL "a"', False, False),
    ("either EQUAL 1", True, False),
]
START = 'set(two 2)\nset(lost a-NOTFOUND)\nset(empty "")\nset(word abc)\nset(items a b)\n'
START += "set(either 0)\nif(X)\nset(either 1)\nendif()\n"
ROWS = [(text, found[0], found[-1]) for text, *found in EXACT] + [
    (f"{START}set(r False)\nif({test})\nset(r True)\nendif()", str(on), str(off))
    for test, on, off in TESTS
]
ADD = "include_guard()\nlist(APPEND r 1)\n"


def result(build, text, x):
    """Return `r`, or None if the model does not claim to know it."""
    model = build({"CMakeLists.txt": f"{text}\nshow(${{r}})", "add.cmake": ADD})
    (call,) = model.cmake.calls("show")
    items = [(item.text, evaluate(item.condition, given({"X": x}))) for item in call.arguments]
    is_sure = all(there is False or (there and is_known(text)) for text, there in items)
    return ";".join(text for text, there in items if there) if is_sure else None


@pytest.mark.parametrize(("text", "on", "off"), ROWS)
def test_the_model_gives_the_value(build, text, on, off):
    assert [result(build, text, x) for x in ("ON", "OFF")] == [on, off]


@pytest.mark.parametrize(
    "text",
    [
        "outside(r)",
        "math(EXPR r 1+1)",
        "list(GET l 0 r)",
        "list(POP_BACK r)",
        "string(REGEX REPLACE a b r x)",
        'string(REGEX MATCHALL "a|b" r x)',
        "string(REPLACE ${OLD} b r x)",
        "list(REMOVE_ITEM r ${OTHER})",
        "foreach(n RANGE 3)\nset(r b)\nendforeach()",
        "while(Z)\nset(r b)\nendwhile()",
        "block(PROPAGATE r)\nset(r b)\nendblock()",
        "set(r b CACHE STRING d FORCE)",
        'cmake_language(EVAL CODE "set(r b)")',
        "if(Z)\nmacro(m)\nset(r b)\nendmacro()\nelse()\nmacro(m)\nendmacro()\nendif()\nm()",
        "if(EXISTS /x)\nset(r b)\nendif()",
        "if(TARGET t)\nset(r b)\nendif()",
        "if(r IN_LIST OTHER)\nset(r b)\nendif()",
        "if(ON OR ON AND OFF OR OFF)\nset(r b)\nendif()",
    ],
)
def test_the_model_claims_no_value(build, text):
    assert result(build, f"set(r a)\n{text}", "ON") is None


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
@pytest.mark.parametrize("x", ["ON", "OFF"])
def test_cmake_agrees_with_each_row(project, x):
    """Each row is a folder of its own, so that one run of CMake does for all."""
    files = {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.25)\nproject(rows NONE)\n"}
    for at, (text, *_) in enumerate(ROWS):
        files["CMakeLists.txt"] += f"add_subdirectory(r{at})\nunset(r CACHE)\n"
        files[f"r{at}/CMakeLists.txt"] = f'{text}\nmessage("${{r}}")\n'
        files[f"r{at}/add.cmake"] = ADD
    command = ["cmake", f"-DX={x}", "-S", project.write(files).root, "-B", "out"]
    run = subprocess.run(command, capture_output=True, text=True)
    if "CMake 3.25 or higher is required" in run.stderr:
        pytest.skip("needs CMake 3.25")
    assert run.stderr.splitlines() == [on if x == "ON" else off for _, on, off in ROWS]
