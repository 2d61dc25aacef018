import pytest

from cudnncompat.build.loose_macros import loose_macros


@pytest.mark.parametrize(
    ("name", "text", "is_loose"),
    [
        ("CMakeLists.txt", 'add_definitions(-DX="A||B")', True),
        ("CMakeLists.txt", 'target_compile_definitions(t PUBLIC "X=A || B")', True),
        ("CMakeLists.txt", "target_compile_definitions(t PUBLIC X=A&&B)", True),
        ("CMakeLists.txt", 'add_definitions("-DX=(A||B)")', False),
        ("CMakeLists.txt", "add_compile_definitions($<$<CONFIG:Debug>:X=1>)", False),
        ("Makefile", "FLAGS += -DX='A ? B : C'", True),
        ("build.sh", "cmake -DX=1 && make", False),
        ("setup.py", 'macros = [("X", "A || B")]', True),
    ],
)
def test_which_definitions_are_more_than_one_operand(build, name, text, is_loose):
    assert ("X" in loose_macros(build({name: text}).project)) is is_loose
