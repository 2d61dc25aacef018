"""The real `cmake -P` judges the edits to generated scripts, under every supported version."""

import random
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")

VERSIONS = ["11.2.0", "11.2.152", "11.8.89", "11.10.1", "12.0.76", "12.4.131", "13.0.88"]
FINDER = """
if(FAKE)
  set(CUDAToolkit_FOUND TRUE)
  set(CUDAToolkit_VERSION ${FAKE})
  string(REPLACE "." ";" parts ${FAKE})
  list(GET parts 0 CUDAToolkit_VERSION_MAJOR)
  list(GET parts 1 CUDAToolkit_VERSION_MINOR)
else()
  set(CUDAToolkit_FOUND FALSE)
endif()
"""
DRIVER = """
cmake_minimum_required(VERSION 3.18)
set(CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
function(run script)
  message("== ${script} ${FAKE} ${A} ${B}")
  include(${script})
endfunction()
file(GLOB scripts ${FOLDER}/*.cmake)
foreach(script ${scripts})
  foreach(FAKE 0 ${VERSIONS})
    foreach(A ON OFF)
      foreach(B ON OFF)
        if(FAKE OR script MATCHES "optional")
          run(${script})
        endif()
      endforeach()
    endforeach()
  endforeach()
endforeach()
"""
ORDERS = ["LESS", "LESS_EQUAL", "EQUAL", "GREATER", "GREATER_EQUAL"]
CUTS = [
    r'string(REGEX MATCH "^[0-9]+\\.[0-9]+" copy "${CUDAToolkit_VERSION}")',
    r'string(REGEX REPLACE "^([0-9]+)\\.([0-9]+).*" "\\2" copy "${CUDAToolkit_VERSION}")',
    'if(CUDAToolkit_VERSION MATCHES "^([0-9]+)[.]([0-9]+)")\nset(copy ${CMAKE_MATCH_1})\nendif()',
    'if(CUDAToolkit_VERSION MATCHES "([0-9]+[.][0-9]+)")\nstring(REGEX MATCH "(9)" x 9)\n'
    "set(copy ${CMAKE_MATCH_1})\nendif()",
]


class Script:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.case = self.random.choice([str.lower, str.upper])
        self.step = self.random.choice(["  ", "\t", ""])
        self.count = 0

    def leaf(self):
        pick = self.random.choice
        name = pick(["CUDAToolkit_VERSION"] * 3 + ["copy", "CUDAToolkit_VERSION_MAJOR"])
        variable = pick([name, name, f'"${{{name}}}"'])
        number = pick(
            ["10", "10.2", "11", "11.0", "11.1", "11.2", "11.2.0", "11.2.9", "11.10", "12"]
        )
        op = pick(["VERSION_"] * 3 + [""]) + pick(ORDERS)
        tests = [f"{variable} {op} {number}"] * 4 + [f'"{number}" {op} {variable}']
        return pick([*tests, "A", "B", "flag", "CUDAToolkit_FOUND", "DEFINED copy"])

    def test(self, depth=0):
        pick = self.random.choice
        kind = pick(["leaf"] * (2 + 3 * depth) + ["not", "chain", "chain", "group"])
        if kind == "leaf" or depth > 2:
            return pick(["", "", "NOT "]) + self.leaf()
        if kind != "chain":
            return f"{'NOT ' * (kind == 'not')}({self.test(depth + 1)})"
        text = self.test(depth + 1)
        for _ in range(pick([1, 1, 2, 3])):
            gap = pick([" ", " ", " ", "\n    ", " # why\n    "])
            text += f"{gap}{pick(['AND', 'OR'])} {self.test(depth + 1)}"
        return text

    def lines(self, depth=0, in_function=False):
        pick, indent = self.random.choice, self.step * depth
        for _ in range(pick([1, 2, 3])):
            self.count += 1
            kind = pick(["if"] * (8 >> depth) + ["say"] * 3 + ["set", "other", "loop", "call"])
            if kind == "if" and depth < 3:
                test = self.test()
                label = pick(["", "", test]) if "#" not in test else ""
                heads = [f"{self.case('if')}({test})"]
                heads += [
                    f"{self.case('elseif')} ({self.test()})" for _ in range(pick([0, 0, 1, 2]))
                ]
                heads += [f"{self.case('else')}({label})"] * pick([0, 1])
                for head in heads:
                    yield from [f"{indent}# note {self.count}"] * pick([0, 0, 1])
                    yield indent + head + pick(["", "", " # here"])
                    yield from self.lines(depth + 1, in_function)
                yield f"{indent}{self.case('endif')}({label})"
            elif kind == "set":
                yield indent + pick(
                    [
                        "set(flag ON)",
                        "set(flag OFF)",
                        "set(copy 10.1)",
                        "unset(copy)",
                        "set(copy ${CUDAToolkit_VERSION})",
                        "set(CUDAToolkit_VERSION 9.0)",
                        *CUTS,
                    ]
                )
            elif kind == "other":
                yield indent + pick(
                    ['string(CONCAT copy "9" ".2")', "return()", "helper()"][: 3 - in_function]
                )
            elif kind == "loop" and depth < 2:
                yield f"{indent}foreach(turn {pick(['a b', 'RANGE 1'])})"
                yield from self.lines(depth + 1, in_function)
                yield f"{indent}endforeach()"
            else:
                yield indent + pick(
                    [f"message({self.count})", f'message("{self.count}\n    kept")']
                )

    def text(self, is_optional):
        kind = self.random.choice(["function", "macro"])
        finding = "find_package(CUDAToolkit REQUIRED)"
        if is_optional:
            finding = self.random.choice(
                ["find_package(CUDAToolkit)", f"if(FAKE)\n{finding}\nendif()"]
            )
        lines = [f"{kind}(helper)", *self.lines(1, True), f"end{kind}()"]
        lines += [*["helper()"] * self.random.choice([0, 0, 0, 1]), finding, "set(flag OFF)"]
        lines += ["set(copy ${CUDAToolkit_VERSION})", *self.lines(), *self.lines()]
        return self.random.choice(["\n", "\r\n"]).join([*lines, ""])


def printed(folder, outside):
    command = [f"-DFOLDER={folder.as_posix()}", f"-DVERSIONS={';'.join(VERSIONS)}"]
    command = ["cmake", *command, "-P", str(outside / "driver.cmake")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr[-2000:]
    return done.stderr.split("== ")


def test_every_supported_build_prints_the_same(project, tmp_path, seeds=range(45)):
    (tmp_path / "FindCUDAToolkit.cmake").write_text(FINDER)
    (tmp_path / "driver.cmake").write_text(DRIVER)
    files = {f"{'optional' * (n % 3 == 0)}{n}.cmake": Script(n).text(n % 3 == 0) for n in seeds}
    before = printed(project.write(files).root, tmp_path)
    result = project.run("fix", "--unsafe", "--cuda", "11.2", "--select", "dead", "-j1")
    assert result.exit_code == 0, result.output
    assert printed(project.root, tmp_path) == before
    assert sum(project.read(name) != text for name, text in files.items()) > len(files) / 3
