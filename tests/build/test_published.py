import pytest

from cudnncompat.build.published import why_published
from cudnncompat.project.discovery import list_project
from cudnncompat.project.project import Project

FILES = ("api/a.h", "api/b.cuh", "src/c.h", "src/c.cc", "cmake/Flags.cmake", "tool/CMakeLists.txt")


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("install(TARGETS demo)", []),
        ("install(FILES ${FOUND} DESTINATION ${CMAKE_INSTALL_LIBDIR})", []),
        ("install(FILES ${FOUND} DESTINATION include)", [*FILES[:3], *FILES[4:]]),
        ("install(DIRECTORY api/ DESTINATION include)", ["api/a.h", "api/b.cuh"]),
        ('install(DIRECTORY api DESTINATION include FILES_MATCHING PATTERN "*.h")', ["api/a.h"]),
        ("set(HEADERS src/c.h)\ninstall(FILES ${HEADERS} TYPE INCLUDE)", ["src/c.h"]),
        ("install(FILES ${UNKNOWN}/Flags.cmake DESTINATION lib)", ["cmake/Flags.cmake"]),
        ("install(FILES ${PROJECT_BINARY_DIR}/c.h DESTINATION include)", []),
        ("install(DIRECTORY ${PROJECT_BINARY_DIR}/html DESTINATION doc)", []),
        ("install(TARGETS demo PUBLIC_HEADER DESTINATION include)", []),
        (
            'set_target_properties(demo PROPERTIES PUBLIC_HEADER "api/a.h;src/c.h")\n'
            "install(TARGETS demo)",
            ["api/a.h", "src/c.h"],
        ),
        (
            "target_sources(demo PUBLIC FILE_SET HEADERS FILES api/b.cuh)\n"
            "install(TARGETS demo FILE_SET HEADERS)",
            ["api/b.cuh"],
        ),
    ],
)
def test_what_cmake_installs_is_published(project, commands, expected):
    project.write(dict.fromkeys(FILES, "") | {"CMakeLists.txt": f"project(demo)\n{commands}\n"})
    root = project.root.as_posix()
    model = Project(root, list_project(root))
    assert [name for name in FILES if why_published(model, f"{root}/{name}")] == expected


def test_a_folder_with_its_own_project_is_published(project):
    top = "project(demo)\nadd_subdirectory(tool)\n"
    root = project.write({"CMakeLists.txt": top, FILES[-1]: "project(tool)\n"}).root.as_posix()
    model = Project(root, list_project(root))
    assert "tool has its own project()" in why_published(model, f"{root}/{FILES[-1]}")
    assert why_published(model, f"{root}/CMakeLists.txt") is None


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Makefile", "H = $(wildcard api/*.h)\ninstall:\n\tcp $(H) $(WHERE)\n", ["api/a.h"]),
        ("Makefile", "dist:\n\tinstall -m 644 api/* $(PREFIX)/x\n", ["api/a.h", "api/b.cuh"]),
        ("Makefile", "install:\n\t@cp -r src $(WHERE)\n", ["src/c.h"]),
        ("Makefile", "install:\n\tcmake .. && cp -r src $(WHERE)\n", ["src/c.h"]),
        ("Makefile", "uninstall:\n\trm api/*.h\nlint:\n\ttidy src/*.h\n", []),
        ("setup.py", 'setup(package_data={"api": ["**/*.cuh"]})', ["api/b.cuh"]),
        ("setup.py", 'import glob\nsetup(headers=glob.glob("src/*.h"))', ["src/c.h"]),
        ("setup.py", 'setup(data_files=["*.txt"], depends=["api/*.h"])', []),
    ],
)
def test_what_a_makefile_or_a_package_ships_is_published(build, name, text, expected):
    model = build(dict.fromkeys(FILES[:4], "") | {name: text}).project
    assert [name for name in FILES[:4] if why_published(model, f"{model.root}/{name}")] == expected
