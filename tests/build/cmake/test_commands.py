"""What CMake's commands leave in the model, where the result depends on the machine or the user."""

import pytest

from cudnncompat.build.cmake.doubts import may_be_withdrawn, may_hide_operators
from cudnncompat.build.cmake.syntax import commands_in
from cudnncompat.build.conditions import SYMBOL, evaluate, given, symbol_name

FIND = "find_package(P REQUIRED)\n"


def shown(build, text, files=()):
    """Return what `show` may get. A computed value reads `?`, and the root is left out."""
    model = build({"CMakeLists.txt": text, **dict(files)})
    items = (item for call in model.cmake.calls("show")[:1] for item in call.arguments)
    texts = (item.text for item in items if evaluate(item.condition, given({})) is not False)
    plain = (SYMBOL.sub(lambda found: "?" if "#" in found[0] else found[0], t) for t in texts)
    return sorted({text.replace(model.project.root, "") for text in plain})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FIND + "show(${P_VERSION} ${P_FOUND})", ["${P_VERSION@}", "TRUE"]),
        ("find_package(P)\nshow(${P_VERSION_MAJOR} ${P_FOUND})",
         ["${P_VERSION_MAJOR@}", "?", "FALSE", "TRUE"]),
        ("set(P_DIR a)\nset(P_FLAGS b)\nset(Q_DIR c)\n" + FIND
         + "show(${P_DIR} ${P_FLAGS} ${Q_DIR})", ["?", "b", "c"]),
        (FIND + "outside(P_VERSION)\nshow(${P_VERSION})", ["?"]),
        (FIND + 'string(REGEX MATCH "^([0-9]+)[.]([0-9]+)" v "${P_VERSION}")\n'
         "show(${v} ${CMAKE_MATCH_2})", ["${P_VERSION[0:2]@}", "${P_VERSION[1:2]@}"]),
        (FIND + 'if(P_VERSION MATCHES "^([0-9]+)")\nshow(${CMAKE_MATCH_1})\nendif()',
         ["${P_VERSION[0:1]@}", "?"]),
        (FIND + 'string(REGEX REPLACE "([0-9]+).*" "\\\\1" v ${P_VERSION})\nshow(${v})',
         ["${P_VERSION[0:1]@}"]),
        (FIND + 'string(REPLACE "." ";" l ${P_VERSION})\nlist(GET l 1 a)\nlist(GET l 2 b)\n'
         "show(${a} ${b})", ["${P_VERSION[1:2]@}", "?"]),
        ("project(p VERSION 4.5 LANGUAGES CUDA)\n"
         "show(${PROJECT_NAME} ${p_VERSION} ${PROJECT_VERSION_MINOR} ${p_SOURCE_DIR}/x)",
         ["/x", "4.5", "5", "p"]),
        ("project(CUDA)\nshow(${CMAKE_CUDA_COMPILER_VERSION})", ["${CMAKE_CUDA_COMPILER_VERSION}"]),
        ("enable_language(CUDA)\nshow(${CMAKE_CUDA_COMPILER_VERSION})",
         ["${CMAKE_CUDA_COMPILER_VERSION@}"]),
        ('option(O "" ON)\nset(B ON CACHE BOOL "")\nshow(${O} ${B})', ["${B}", "${O}"]),
        ('if(O)\nendif()\noption(O "" ON)\nshow(${O})', ["${O}", "ON"]),
        ('set(S a CACHE STRING "")\nshow(${S})', ["${S}", "a"]),
        ('set(S a CACHE INTERNAL "")\nunset(S CACHE)\nshow(${S})', ["?"]),
        ("string(COMPARE LESS ${A} 2 r)\nshow(${r})", ["0", "1"]),
        ('set(l a b)\nstring(REPLACE ";" " " r "${l}")\nshow(${r})', ["a", "b"]),
        ("string(TOUPPER ${A} r)\nget_filename_component(s ${A} NAME)\nshow(${r})", ["?"]),
        ("file(GLOB r RELATIVE ${CMAKE_SOURCE_DIR}/s s/*.cc)\nshow(${r})", ["?", "a.cc"]),
        ("aux_source_directory(s r)\nshow(${r})", ["${r}", "/s/a.cc"]),
        ('cmake_parse_arguments(A "S" "" "" ${MORE})\nshow(${A_S})', ["FALSE", "TRUE"]),
        ("set(r a)\nadd_subdirectory(s)\nshow(${r} ${up})", ["${CMAKE_BINARY_DIR}/s", "a"]),
        ("find_package(Own REQUIRED)\nshow(${Own_VERSION})", ["?"]),
        ("include(${ELSEWHERE}/s/more.cmake)\nshow(${r})", ["/s"]),
    ],
)  # fmt: skip
def test_what_a_variable_may_hold(build, text, expected):
    files = {
        "s/a.cc": "",
        "s/CMakeLists.txt": "set(r b)\nset(up ${CMAKE_CURRENT_BINARY_DIR} PARENT_SCOPE)",
        "s/more.cmake": "set(r ${CMAKE_CURRENT_LIST_DIR})",
        "FindOwn.cmake": "set(Own_VERSION 1)",
    }
    assert shown(build, text, files) == expected


@pytest.mark.parametrize(("inner", "is_sure"), [("", True), ("project(inner)\n", False)])
def test_a_folder_with_a_project_may_start_afresh(build, inner, is_sure):
    files = {"s/CMakeLists.txt": inner + "show(${P_VERSION})"}
    expected = ["${P_VERSION@}"] + ["${P_VERSION}"] * (not is_sure)
    assert shown(build, FIND + "add_subdirectory(s)", files) == expected


def test_a_script_and_an_unused_function_are_read_by_themselves(build):
    text = "set(v a)\ninclude(run.cmake)\nadd_test(t cmake -P run.cmake)\n"
    text += "function(idle)\nshow(${v})\nendfunction()"
    model = build({"CMakeLists.txt": text, "run.cmake": "show(${v})"})
    assert [call.arguments[0].text for call in model.cmake.calls("show")] == ["a", "${v}", "${v}"]


def test_fatal_errors_are_recorded_with_their_conditions(build):
    levels = {"A": "FATAL_ERROR", "B": "SEND_ERROR", "C": "WARNING"}
    text = "".join(f"if({name})\nmessage({level} x)\nendif()\n" for name, level in levels.items())
    records = build({"CMakeLists.txt": text + "if(D)\nendif()"}).cmake.records
    (last,) = list(records.visits.values())[-1]
    for stops, expected in ((records.directories[0].stops, "AB"), (last.stops, "A")):
        assert "".join(symbol_name(stop.atom.left) for stop in stops) == expected


@pytest.mark.parametrize(
    ("text", "reason", "is_complete"),
    [
        ("foreach(n " + "a " * 65 + ")\nendforeach()", "64 turns", True),
        ("function(f)\n" + "a()\n" * 99 + "endfunction()\n" + "f()\n" * 13, "too often", True),
        ("if(A)\n" + "elseif(B)\n" * 120 + "endif()", "120 branches", False),
        ("endif()", "closes nothing", True),
    ],
    ids=["loop", "calls", "branches", "syntax"],
)
def test_each_limit_leaves_its_reason(build, text, reason, is_complete):
    records = build({"CMakeLists.txt": text}).cmake.records
    assert [reason in why for why in records.given_up.values()] == [True]
    assert records.is_complete is is_complete


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("remove_definitions(-DM)", True),
        ("remove_definitions(-DMM)", False),
        ("remove_definitions(${SOME})", True),
        ("cuda_add_library(t k.cu)\nadd_compile_options(-DM)", True),
        ("set_directory_properties(PROPERTIES COMPILE_DEFINITIONS N)", True),
    ],
)
def test_a_definition_may_be_withdrawn(build, text, expected):
    assert may_be_withdrawn(build({"CMakeLists.txt": text}).project, "M") is expected


@pytest.mark.parametrize(
    ("text", "test", "expected"),
    [
        ("set(L a OR b)", "${L} AND c", True),
        ("set(L a OR b)", '"${L}" AND ${L} LESS 2', False),
        ("message(a OR b)", "${L} AND c", False),
    ],
)
def test_a_list_may_hide_operators(build, text, test, expected):
    head = next(commands_in(f"if({test})".encode()))
    assert may_hide_operators(build({"CMakeLists.txt": text}).project, head) is expected


@pytest.mark.parametrize(
    ("place", "is_seen"), [("", False), ("DIRECTORY ..", True), ("TARGET_DIRECTORY t", True)]
)
def test_a_property_of_a_source_is_seen_in_the_folder_that_is_named(build, place, is_seen):
    inner = f"set_source_files_properties(../a.cc {place} PROPERTIES COMPILE_DEFINITIONS M)"
    text = "add_library(t a.cc)\nadd_subdirectory(s)"
    model = build({"CMakeLists.txt": text, "s/CMakeLists.txt": inner, "a.cc": ""})
    (way,) = model.cmake.compilations(model.project.root + "/a.cc")
    assert [item.text for item in way.flags] == ["-DM"] * is_seen
