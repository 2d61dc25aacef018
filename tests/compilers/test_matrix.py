"""`report --compile`: the matrix of units against toolchains."""

import json

from cudnncompat.commands.report import matrix

LAMP = "#include <lamp.h>\n"
FILES = {
    "cudnncompat.toml": '[cuda]\nversions = "12"\n',
    "a_sound.cc": LAMP,
    "b_absent.cc": "#include <absent.h>\nAbsent one;\n",
    "c<b>.cc": LAMP + "void f() { lampOn(); }\n",
}


def test_failing_units_come_first_and_each_is_compiled_once(project, lamps):
    text = project.write(FILES).run("report", "--compile", "--html", "page.html").stdout
    assert text.startswith("1 unit that a compiler refuses. Supported now")
    assert "refuse 1 of 3 units. 1 could not be judged whole." in text
    rows = [line.split()[:3] for line in text.splitlines() if ".cc  " in line]
    assert rows == [
        ["c<b>.cc", "passes", "fails"],
        ["b_absent.cc", "unknown", "unknown"],
        ["a_sound.cc", "passes", "passes"],
    ]
    assert len(lamps.runs) == 6
    page = project.read("page.html")
    assert page.count('<td class="fails">') == 1 and "c<b>" not in page
    markdown = project.run("report", "--compile", "--format", "markdown").stdout
    assert "| Unit | Lamp 1 | Lamp 2 | Why |" in markdown


def test_json_has_the_matrix_only_when_asked(project, lamps):
    project.write(FILES)
    assert "compile" not in json.loads(project.run("report", "--format", "json").stdout)
    assert not lamps.runs
    found = json.loads(project.run("report", "--compile", "--format", "json").stdout)["compile"]
    first = found["units"][0]
    assert found["toolchains"] == ["Lamp 1", "Lamp 2"] and "lampOn" in first["reason"]
    assert first["outcomes"] == {"Lamp 1": "passes", "Lamp 2": "fails"}
    assert (first["place"], first["extent"]) == ({"path": "c<b>.cc", "line": 2}, "whole")


def test_a_unit_with_fewer_libraries_shares_their_column():
    labels = ["CUDA 12.0, cuDNN 8.9", "CUDA 12.0", "CUDA 13.0, cuDNN 9.1"]
    assert matrix._covering("CUDA 12.0", labels) == labels[:2]
