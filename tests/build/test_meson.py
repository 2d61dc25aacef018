"""What Meson's files compile, and with which flags."""

import pytest

from cudnncompat.build.configuration import Configuration
from cudnncompat.build.platform import Built, Platform

OPTIONS = """\
option('tools', type: 'boolean', value: false)
option('fast', type : 'boolean')
option('kind', type: 'combo', choices: ['a', 'b'], value: 'a')
"""
MAIN = """\
project('demo', 'cpp', default_options : ['cpp_std=c++17'])  # a comment: with ( and '
cc = meson.get_compiler('cpp')
files = ['a.cc']
%s
executable('demo', files,
  install : true)
"""
SOURCES = {"a.cc": "", "b.cc": "", "sub/c.cc": "", "meson_options.txt": OPTIONS}


def added(test):
    return f"if {test}\n  files += 'b.cc'\nendif"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", None),
        (added("host_machine.system() == 'windows'"), Built.YES),
        (added("host_machine.system() != 'windows'"), Built.NO),
        (added("cc.get_id() in ['gcc', 'clang']"), Built.NO),
        (added("not ['linux', 'darwin'].contains(host_machine.system())"), Built.YES),
        (added("host_machine.cpu_family().startswith('arm')"), Built.NO),
        (added("get_option('tools')"), Built.IN_DOUBT),
        (added("get_option('fast') and true"), Built.YES),
        (added("dependency('opencl', required : false).found()"), Built.IN_DOUBT),
        (added("cc.find_library('cudnn').found()"), Built.YES),
        ("if true\nelif get_option('fast')\n files += 'b.cc'\nelse\nendif", None),
        ("files += cc.get_id() == 'msvc' ? [] : ['b.cc']", Built.NO),
        ("foreach name : ['b']\n files += name + '.cc'\nendforeach", Built.YES),
        ("table = {'x': 'b.cc', 'y': 'a.cc'}\nfiles += table['x']", Built.YES),
        (
            "if get_option('tools')\n error('gone')\nendif\n" + added("get_option('tools')"),
            Built.NO,
        ),
        ("custom_target('x', input : 'b.cc', command : [import('fs')])", Built.YES),
        ("files += [ 'b.cc' )", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_windows_compiles(build, text, expected, newline):
    model = build(SOURCES | {"meson.build": (MAIN % text).replace("\n", newline)})
    found = Platform(model.system("meson"), "windows").compiles(model.project.root + "/b.cc")
    assert found is expected


def test_flags(build):
    below = """\
shared = declare_dependency(compile_args : '-DSHARED',
  include_directories : include_directories('i'))
library('c', files(join_paths(meson.current_source_dir(), 'c.cc')), dependencies : shared,
  cpp_args : ['-DKIND=' + get_option('kind')], c_args : '-DC', override_options : ['cpp_std=c++20'])
subdir_done()
add_project_arguments('-DLATE', language : 'cpp')
"""
    text = "subdir('sub')\nadd_project_arguments('-DALL', language : ['c', 'cpp'])"
    model = build(SOURCES | {"meson.build": MAIN % text, "sub/meson.build": below})
    root, configuration = model.project.root, Configuration(model, "linux", "/out")
    top, inner = (configuration.flags(f"{root}/{name}") for name in ("a.cc", "sub/c.cc"))
    assert (top.macros, top.standard, top.include_dirs) == ({"ALL": "1"}, 17, [root])
    assert (inner.macros, inner.standard) == ({"ALL": "1", "KIND": "a", "SHARED": "1"}, 20)
    assert inner.include_dirs == [root + "/sub", root + "/sub/i"]
