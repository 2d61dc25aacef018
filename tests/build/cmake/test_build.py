"""Under which conditions a source is compiled, and with which flags."""

import pytest

from cudnncompat.build.cmake.doubts import may_be_withdrawn
from cudnncompat.build.conditions import evaluate, given
from cudnncompat.build.model import build_of
from cudnncompat.build.signs import compiled_as_cpp
from cudnncompat.project.discovery import list_project
from cudnncompat.project.project import Project


def loaded(project, text, **others):
    files = {"CMakeLists.txt": text, "a.cc": "", "k.cu": "", "src/b.cc": "", "src/deep/c.cc": ""}
    root = project.write(files | others).root.as_posix()
    return Project(root, list_project(root))


def by_switch(condition):
    return tuple(evaluate(condition, given({"X": value})) for value in ("ON", ""))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("add_library(t src/b.cc)", (True, True)),
        ("add_library(t a.cc)\nif(NOT X)\ntarget_sources(t PRIVATE src/b.cc)\nendif()",
         (False, True)),
        ("if(X)\nlist(APPEND s src/b.cc)\nendif()\nadd_library(t ${s})", (True, False)),
        ("set(s src/b.cc)\nif(X)\nset(s a.cc)\nendif()\nadd_library(t ${s})", (False, True)),
        ("file(GLOB s src/*.cc)\nif(X)\nlist(FILTER s EXCLUDE REGEX b[.]cc$)\nendif()\n"
         "add_library(t ${s})", (False, True)),
        ("file(GLOB_RECURSE s *.cc)\nif(X)\nlist(REMOVE_ITEM s ${CMAKE_SOURCE_DIR}/src/b.cc)\n"
         "endif()\nadd_library(t ${s})", (False, True)),
        ("if(X)\nreturn()\nendif()\nadd_library(t src/b.cc)", (False, True)),
        ("function(make n)\nadd_library(${n} src/${n}.cc)\nendfunction()\nif(X)\nmake(b)\nendif()",
         (True, False)),
        ("macro(add)\nlist(APPEND s ${ARGN})\nendmacro()\nif(X)\nadd(src/b.cc)\nendif()\n"
         "add_library(t ${s})", (True, False)),
        ('function(make)\ncmake_parse_arguments(A "" "NAME" "FILES" ${ARGN})\n'
         "add_library(${A_NAME} ${A_FILES})\nendfunction()\nif(X)\nmake(NAME t FILES src/b.cc)\n"
         "endif()", (True, False)),
        ("foreach(n a b)\nif(X)\ncontinue()\nendif()\nadd_library(${n} src/${n}.cc)\nendforeach()",
         (False, True)),
        ("add_library(t $<$<BOOL:${X}>:src/b.cc>)", (True, False)),
        ("if(X)\nsomeone_elses_command(t src/b.cc)\nendif()", (True, False)),
        ("if(X)\nadd_library(t src/${NAME}.cc)\nendif()", (None, False)),
    ],
)  # fmt: skip
def test_where_a_source_is_compiled(project, text, expected):
    tree = loaded(project, text)
    assert by_switch(build_of(tree).cmake.compiled(tree.root + "/src/b.cc")) == expected


def test_subdirectories_and_modules(project):
    others = {
        "src/CMakeLists.txt": "set(s ${CMAKE_CURRENT_SOURCE_DIR}/b.cc PARENT_SCOPE)\nset(X OFF)",
        "cmake/Parts.cmake": "if(X)\nadd_subdirectory(src)\nendif()",
        "cmake/other/Parts.cmake": "set(s src/b.cc)",
    }
    text = "set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)\ninclude(Parts)\nadd_library(t ${s})"
    tree = loaded(project, text, **others)
    assert by_switch(build_of(tree).cmake.compiled(tree.root + "/src/b.cc")) == (True, False)
    assert build_of(tree).cmake.compiled(tree.root + "/a.cc") is None


@pytest.mark.parametrize(
    ("text", "cpp", "cuda"),
    [
        ("add_definitions(-DM)", True, True),
        ("target_compile_definitions(t PRIVATE M=1)", True, True),
        ("target_compile_definitions(t INTERFACE M)", False, False),
        ('set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -D M")', False, True),
        ("target_compile_options(t PUBLIC $<$<COMPILE_LANGUAGE:CXX>: -O2 -DM >)", True, False),
        ("set_source_files_properties(k.cu PROPERTIES COMPILE_DEFINITIONS M)", False, True),
        ("add_library(u INTERFACE)\ntarget_compile_definitions(u INTERFACE M)\n"
         "target_link_libraries(t u)", True, True),
    ],
)  # fmt: skip
def test_which_sources_get_a_macro(project, text, cpp, cuda):
    tree = loaded(project, f"add_library(t a.cc k.cu)\nif(X)\n{text}\nendif()")
    build = build_of(tree).cmake
    for name, gets in (("a.cc", cpp), ("k.cu", cuda)):
        (compilation,) = build.compilations(f"{tree.root}/{name}")
        found = [(i.text, by_switch(i.condition)) for i in build.definitions(compilation, "M")]
        assert found == [("1", (True, False))] * gets


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CMakeLists.txt", "add_library(t k.cu)", False),
        ("CMakeLists.txt", "add_library(t k.cu)\nif(NOT GPU)\n"
         "set_source_files_properties(k.cu PROPERTIES LANGUAGE CXX)\nendif()", True),
        ("Makefile", "%.o: %.cu\n\t$(CXX) -x c++ -c $<\n", True),
        ("Makefile", "%.o: %.cu\n\tnvcc -c $<\n%.o: %.c\n\t$(CXX) -x c++ -c $<\n", False),
    ],
)  # fmt: skip
def test_a_cuda_file_compiled_as_cpp(project, name, text, expected):
    tree = loaded(project, "", **{name: text})
    assert compiled_as_cpp(tree, tree.root + "/k.cu") is expected


def test_a_build_without_end_is_given_up(project):
    calls = "".join(f"function(f{n})\nf{n + 1}()\nf{n + 1}()\nendfunction()\n" for n in range(300))
    doubling = "set(s a.cc)\n" + "set(s ${s} ${s})\nset(w ${w}${w})\n" * 40
    tree = loaded(project, f"{calls}{doubling}f0()\nadd_library(t a.cc)")
    assert build_of(tree).cmake.compiled(tree.root + "/a.cc") is None


def test_the_model_is_kept_until_a_cmake_file_changes(project):
    tree = loaded(project, "add_library(t a.cc)")
    source = {tree.root + "/a.cc": b"int a;"}
    assert build_of(tree.edited(source)).cmake is build_of(tree).cmake
    changed = tree.edited({tree.root + "/CMakeLists.txt": b"add_library(t k.cu)"})
    assert build_of(changed).cmake.sources == [tree.root + "/k.cu"]
    assert build_of(changed.edited(source)).cmake is build_of(changed).cmake


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("set_target_properties(t PROPERTIES COMPILE_DEFINITIONS N)", True),
        ("set_target_properties(t PROPERTIES COMPILE_DEFINITIONS M)", False),
        ("set_property(TARGET t APPEND PROPERTY COMPILE_DEFINITIONS N)", False),
        ("target_link_libraries(u t)\nset_property(TARGET u PROPERTY LINK_LIBRARIES z)", True),
        ("set_property(TARGET theirs PROPERTY INTERFACE_LINK_LIBRARIES z)", False),
    ],
)
def test_an_overwritten_property_may_withdraw_a_definition(project, text, expected):
    tree = loaded(project, f"add_library(t a.cc)\ntarget_compile_definitions(t PUBLIC M)\n{text}")
    assert may_be_withdrawn(tree, "M") is expected


@pytest.mark.parametrize(
    "text",
    [
        "set(CMAKE_CUDA_FLAGS -DM)\ncuda_add_library(t k.cu)",
        "add_library(t k.cu)\ntarget_link_libraries(t debug u)",
        "add_library(t k.cu)\ntarget_link_libraries(t $<LINK_ONLY:u>)",
        "add_library(t k.cu)\ntarget_link_libraries(t v)\ntarget_link_libraries(v LINK_PRIVATE u)",
    ],
)
def test_a_macro_that_may_not_arrive(project, text):
    tree = loaded(project, f"target_compile_definitions(u INTERFACE M)\n{text}")
    (compilation,) = build_of(tree).cmake.compilations(tree.root + "/k.cu")
    assert not any(
        by_switch(i.condition)[0] for i in build_of(tree).cmake.definitions(compilation, "M")
    )
