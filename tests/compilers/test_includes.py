"""The fix of `compile-error` adds a lost include."""

import subprocess
import tomllib

import pytest

from tests.support.paths import ROOT

FIX = ("--unsafe", "--compile", "--select", "compile")
LAMP = "#include <lamp.h>\n"


@pytest.mark.parametrize(
    ("name", "code", "header"),
    [
        ("a.cc", "float a = FLT_MAX, b = FLT_MIN;\n", "cfloat"),
        ("a.cc", "std::uint8_t a;\n", "cstdint"),
        ("a.cc", "int a = std::numeric_limits<int>::max();\n", "limits"),
        ("a.c", "uint8_t a;\n", "stdint.h"),
        ("a.cc", "int a = lamp::max;\n", ""),
        ("a.cc", "int a = vector;\n", ""),
    ],
)
def test_an_undeclared_standard_name_gets_its_header(project, lamps, name, code, header):
    (lamps.folder / "1/lamp.h").write_text(
        "#include <stdint.h>\n#ifdef __cplusplus\n#include <cfloat>\n#include <cstdint>\n"
        "#include <limits>\nnamespace lamp { int max; }\nint vector;\n#endif\n"
    )
    (lamps.folder / "2/lamp.h").write_text("#ifdef __cplusplus\nnamespace lamp {}\n#endif\n")
    fixed = project.fixed(LAMP + code, *FIX, name=name)
    assert fixed == LAMP + f"#include <{header}>\n" * bool(header) + code
    assert len(project.findings(*FIX[1:])) == (0 if header else 1)


def test_each_standard_name_is_in_its_header(lamps):
    table = tomllib.loads((ROOT / "rules/compilers/standard.toml").read_text())
    for scope, rows in (("::", table["c"]), ("std::", table["cpp"])):
        for header, names in rows.items():
            uses = (f"#ifndef {name}\nusing {scope}{name};\n#endif\n" for name in names.split())
            code = f"#include <{header}>\n" + "".join(uses)
            command = ["g++", "-std=c++11", "-fsyntax-only", "-xc++", "-"]
            subprocess.run(command, input=code, text=True, check=True)
