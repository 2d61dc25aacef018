"""When a library's macros count as real, within a file and across files."""

import pytest

OLD = "#if CUDNN_MAJOR < 7\nint old;\n#endif\n"
OLD_CUDA = "#if CUDA_VERSION < 9000\nint old;\n#endif\n"
GUARDED = "#if defined(CUDNN_VERSION) && CUDNN_VERSION < 7000\nint old;\n#endif\n"
WRAPPER = "#pragma once\n#include <cudnn.h>\n"
UNSEEN = "#include <vendor/all.h>\n"
HIP = {"port.cc": "#ifdef USE_ROCM\n#include <hip/hip_runtime.h>\n#endif\n"}


def under(condition, text):
    return f"#if {condition}\n{text}#endif\n"


def include(*names):
    return "".join(f'#include "{name}"\n' for name in names)


# The first file is the one to fix; then whether its old arm may go.
CASES = {
    "through a header": ({"a.cc": include("w.h") + OLD, "w.h": WRAPPER}, True),
    "through two, found by suffix": (
        {
            "src/a.cc": "#include <lib/v.h>\n" + OLD,
            "inc/lib/v.h": include("w.h"),
            "inc/lib/w.h": WRAPPER,
        },
        True,
    ),
    "header spelt in another case": ({"a.cc": include("Sub\\W.h") + OLD, "sub/w.h": WRAPPER}, True),
    "an umbrella includes it after the library": (
        {"b.h": OLD, "a.h": OLD, "w.h": WRAPPER, "all.h": include("a.h", "w.h", "b.h")},
        True,
    ),
    "an umbrella includes it before the library": (
        {"b.h": OLD, "a.h": OLD, "w.h": WRAPPER, "all.h": include("b.h", "w.h", "a.h")},
        False,
    ),
    "header comes later": (
        {"a.cc": "#include <x/y.h>\n" + OLD + include("w.h"), "w.h": WRAPPER},
        False,
    ),
    "header comes later, whatever the flag says": (
        {"a.cc": "#include <x/y.h>\n" + under("USE_CUDNN", OLD) + include("w.h"), "w.h": WRAPPER},
        False,
    ),
    "header comes later in a header": (
        {"k.h": under("USE_CUDNN", OLD) + include("w.h"), "w.h": WRAPPER, "a.cc": include("k.h")},
        False,
    ),
    "header comes later, and the earlier include may be off": (
        {
            "a.cc": under("A", include("w.h")) + under("USE_CUDNN", OLD + include("w.h")),
            "w.h": WRAPPER,
        },
        False,
    ),
    "include is commented out": (
        {"a.cc": include("w.h") + OLD, "w.h": f"/*\n{WRAPPER}*/\n"},
        False,
    ),
    "header's guard is not tested": (
        {"a.cc": include("w.h") + OLD, "w.h": under("WITH_DNN", WRAPPER)},
        False,
    ),
    "header's guard is tested": (
        {"a.cc": include("w.h") + under("WITH_DNN", OLD), "w.h": under("WITH_DNN", WRAPPER)},
        True,
    ),
    "guard with a default": (
        {
            "a.cc": include("w.h", "x.h") + under("WITH_DNN", OLD),
            "w.h": "#ifndef WITH_DNN\n#define WITH_DNN 1\n#endif\n" + under("WITH_DNN", WRAPPER),
            "x.h": include("w.h"),
        },
        True,
    ),
    "guard is turned on too late": (
        {
            "a.cc": include("w.h", "on.h") + under("WITH_DNN", OLD),
            "w.h": under("WITH_DNN", WRAPPER),
            "on.h": "#define WITH_DNN 1\n",
        },
        False,
    ),
    "one of two headers with the name lacks it": (
        {"a.cc": include("w.h") + OLD, "x/w.h": WRAPPER, "y/w.h": "#include <other/z.h>\n"},
        False,
    ),
    "include guard shared with a stub": (
        {
            "a.cc": include("s.h", "w.h") + OLD,
            "s.h": "#ifndef G\n#define G\n#include <vector>\n#endif\n",
            "w.h": "#ifndef G\n#define G\n#include <cudnn.h>\n#endif\n",
        },
        False,
    ),
    "the project's own cudnn.h": (
        {"a.cc": include("cudnn.h") + OLD, "cudnn.h": "#include <a/b.h>\n"},
        False,
    ),
    "a stub named cudnn.h": (
        {"a.cc": "#include <cudnn.h>\n" + OLD, "stub/cudnn.h": "#define CUDNN_MAJOR 0\n"},
        False,
    ),
    "a vendored cudnn.h": (
        {"a.cc": include("cudnn.h") + OLD, "third/cudnn.h": "#define CUDNN_MAJOR 5\n"},
        True,
    ),
    "every includer has it": (
        {"k.h": OLD, "a.cc": WRAPPER + include("k.h"), "b.cc": under("USE_CUDNN", include("k.h"))},
        True,
    ),
    "one includer lacks it": (
        {"k.h": OLD, "a.cc": WRAPPER + include("k.h"), "b.cc": include("k.h") + WRAPPER},
        False,
    ),
    "includer's includer has it": (
        {"k.h": OLD, "m.h": include("k.h"), "a.cc": include("w.h", "m.h"), "w.h": WRAPPER},
        True,
    ),
    "headers that only include each other": (
        {"k.h": include("m.h", "z.h") + OLD, "m.h": include("k.h")},
        False,
    ),
    "a circle of headers that is entered only with it": (
        {
            "k.h": "#pragma once\n" + include("z.h") + OLD,
            "m.h": include("n.h", "k.h"),
            "n.h": WRAPPER + include("m.h"),
            "a.cc": WRAPPER + include("m.h"),
        },
        True,
    ),
    "a header that one file includes twice, once without it": (
        {"k.h": OLD, "a.cc": under("A", WRAPPER + include("k.h")) + under("!A", include("k.h"))},
        False,
    ),
    "an includer that cannot be parsed": (
        {"k.h": OLD, "a.cc": WRAPPER + include("k.h"), "b.cc": include("k.h") + "#if A\n"},
        False,
    ),
    "a cycle that has the header before it": (
        {"k.h": include("w.h") + OLD, "w.h": WRAPPER + include("k.h"), "a.cc": include("k.h")},
        True,
    ),
    "a longer cycle that has the header after it": (
        {
            "k.h": include("m.h") + OLD,
            "m.h": include("w.h"),
            "w.h": include("k.h") + WRAPPER,
            "a.cc": include("w.h"),
        },
        False,
    ),
    "negated flag": ({"a.cc": include("z.h") + under("MY_NO_USE_CUDNN", OLD)}, False),
    "a flag that keeps the header out": (
        {
            "a.cc": include("w.h") + under("SKIP_USE_CUDNN", OLD),
            "w.h": under("!SKIP_USE_CUDNN", WRAPPER),
        },
        False,
    ),
    "negated HIP flag": (
        {"a.cu": "#include <cuda.h>\n" + under("!DONT_USE_HIP", OLD_CUDA), **HIP},
        False,
    ),
    "conventional flag": ({"a.cc": UNSEEN + under("MY_USE_CUDNN == 1", OLD)}, True),
    "a flag, in a unit that is seen whole": ({"a.cc": under("MY_USE_CUDNN", OLD)}, False),
    "a flag, in a header of such a unit": (
        {"a.h": under("MY_USE_CUDNN", OLD), "a.cc": "#include <vector>\n" + include("a.h")},
        False,
    ),
    "flag that defaults to true elsewhere": (
        {"a.cc": include("c.h", "z.h") + under("USE_CUDNN", OLD), "c.h": "#define USE_CUDNN 1\n"},
        False,
    ),
    "flag with nothing to define the macro": (
        {"a.cc": "#include <vector>\n" + under("USE_CUDNN", OLD)},
        False,
    ),
    "use of a name that a template declares": (
        {
            "a.cc": include("z.h") + "cudnnHandle_t h;\n" + OLD,
            "z.h.in": "typedef int cudnnHandle_t;",
        },
        False,
    ),
    "use of a name that a macro may declare": (
        {"a.cc": include("z.h") + "cudnnHandle_t h;\n" + OLD, "y.h": "OPAQUE(cudnnHandle_t)\n"},
        False,
    ),
    "a stand-in spelt with a digraph": (
        {"a.cc": include("s.h") + GUARDED, "s.h": "%:define CUDNN_VERSION 0\n"},
        False,
    ),
    "unconditional use of the API": ({"a.cc": include("z.h") + "cudnnHandle_t h;\n" + OLD}, True),
    **{
        f"use in {use}": ({"a.cc": include("z.h") + f"{macros}\n{use};\n" + OLD}, goes)
        for macros, use, goes in (
            ("#define CALL(x) Check(x, #x)", "CALL(cudnnCreate(&h))", True),
            ("#define ALL(...) f(__VA_ARGS__)", "ALL(1, (cudnnCreate(&h)))", True),
            ("#define SECOND(a, b) b", "SECOND(cudnnCreate(&h), 1)", False),
            ("#define NAME(x) #x", "NAME(cudnnCreate)", False),
            ("#define OFF(x)\n#define MAYBE(x) OFF(x)", "MAYBE({ f(cudnnCreate(&h)); })", False),
            ("#define OFF(x)\n#define ALIAS OFF", "ALIAS(cudnnHandle_t h)", False),
            ("", "DEBUG_ONLY(cudnnCreate(&h))", False),
            ("", "assert(!cudnnCreate(&h))", False),
            ("Create cudnnCreate = Load();", "cudnnCreate(&h)", False),
            ("#define POINTER(f) Call f;\nPOINTER(cudnnCreate)", "cudnnCreate(&h)", False),
            ("", "dynload::cudnnCreate(&h)", False),
            ("", "template <class T> void f(T h) { cudnnCreate(h); }", False),
        )
    },
    "use under another test": (
        {"a.cc": include("z.h") + under("A", "cudnnHandle_t h;\n") + OLD},
        False,
    ),
    "use in a comment or a macro": (
        {
            "a.cc": include("z.h")
            + "// cudnnCreate\n#define H cudnnHandle_t\nint cudnnMine;\n"
            + OLD
        },
        False,
    ),
    "use of a type that the project declares": (
        {
            "a.cc": include("z.h", "f.h") + "cudnnHandle_t h;\n" + OLD,
            "f.h": "typedef struct cudnnContext* cudnnHandle_t;\n",
        },
        False,
    ),
    "defined shows it": ({"a.cc": GUARDED}, True),
    "stand-in in a header": (
        {"a.cc": include("s.h") + GUARDED, "s.h": "#define CUDNN_VERSION -1\n"},
        False,
    ),
    "stand-in in an includer": (
        {"k.h": GUARDED, "a.cc": "#define CUDNN_VERSION 0\n" + include("k.h")},
        False,
    ),
    "stand-in in an unrelated unit": ({"a.cc": GUARDED, "b.cc": "#define CUDNN_VERSION 0\n"}, True),
    "stand-in, and a header that anything may include": (
        {"k.h": GUARDED, "s.h": "#define CUDNN_VERSION 0\n"},
        False,
    ),
    "stand-in, and a fragment": ({"a.c": GUARDED, "s.h": "#define CUDNN_VERSION -1\n"}, False),
    "stand-in that a unit does not include": (
        {"a.cc": include("z.h") + GUARDED, "s.h": "#define CUDNN_VERSION 0\n"},
        True,
    ),
    "stand-in that is itself dead": (
        {
            "a.c": GUARDED,
            "s.h": WRAPPER + "#ifndef CUDNN_VERSION\n#define CUDNN_VERSION -1\n#endif\n",
        },
        True,
    ),
    "stand-in behind a comment": (
        {"a.cc": include("s.h") + GUARDED, "s.h": "# /* two\nlines */ define CUDNN_VERSION 0\n"},
        False,
    ),
    "stand-in saved as UTF-16": (
        {"a.cc": include("s.h") + GUARDED, "s.h": "#define CUDNN_VERSION 0\r\n".encode("utf-16")},
        False,
    ),
    "a header pretends to an old version": (
        {
            "a.cc": WRAPPER + include("p.h") + OLD,
            "p.h": "#undef CUDNN_MAJOR\n#define CUDNN_MAJOR 6\n",
        },
        False,
    ),
    "helper from a header that is included only for the GPU": (
        {
            "a.cc": under("defined(DNN)", include("base.h") + under("!SINCE(7)", "int old;\n")),
            "base.h": under("!defined(CPU_ONLY)", include("w.h")),
            "w.h": under("defined(DNN)", WRAPPER + "#define SINCE(n) (CUDNN_MAJOR >= n)\n"),
        },
        True,
    ),
    "helper from the includer": (
        {
            "k.inl": under("OLD_DNN", "int old;\n"),
            "a.cc": include("w.h", "k.inl"),
            "w.h": WRAPPER + "#define OLD_DNN (CUDNN_MAJOR < 7)\n",
        },
        True,
    ),
    "helper without parentheses in another file": (
        {
            "a.cc": WRAPPER + include("h.h") + under("WANTED && CUDNN_MAJOR < 7", "int old;\n"),
            "h.h": "#define WANTED A || B\n",
        },
        False,
    ),
    "an include may define what was just tested": (
        {
            "a.cc": WRAPPER
            + under(
                "!defined(X)", include("z.h") + under("defined(X) || CUDNN_MAJOR < 7", "int old;\n")
            )
        },
        False,
    ),
    "cuda.h": ({"a.cc": "#include <cuda.h>\n" + OLD_CUDA}, True),
    "nvcc does not include cuda.h": ({"a.cu": include("z.h") + under("USE_CUDA", OLD_CUDA)}, False),
    "nvcc includes the runtime": ({"a.cu": OLD_CUDA.replace("CUDA_", "CUDART_")}, True),
    "a C++ file includes the .cu file": (
        {
            "a.cu": OLD_CUDA.replace("CUDA_", "CUDART_"),
            "k.h": include("a.cu"),
            "b.c": include("k.h"),
        },
        False,
    ),
    "cudnn.h includes the runtime": (
        {"a.cc": WRAPPER + OLD_CUDA.replace("CUDA_", "CUDART_")},
        True,
    ),
    "another library's cuda.h": ({"a.cc": "#include <torch/cuda.h>\n" + OLD_CUDA}, False),
    "a HIP build": ({"a.cu": "#include <cuda.h>\n" + OLD_CUDA, **HIP}, False),
    "HIP excluded": (
        {"a.cu": "#include <cuda.h>\n" + under("!defined(USE_ROCM)", OLD_CUDA), **HIP},
        True,
    ),
    "HIP excluded by the includer": (
        {
            "k.h": "#include <cuda.h>\n" + OLD_CUDA,
            "backend.h": under("USE_HIP", include("hip/x.h") + "#else\n" + include("k.h")),
        },
        True,
    ),
    "HIP renames the macro": (
        {"a.cu": under("defined(CUDA_VERSION)", OLD_CUDA), **HIP},
        False,
    ),
    "the host pass": ({"a.cu": under("__CUDA_ARCH__ < 300", "int old;\n")}, False),
    "the device pass": (
        {"a.cu": under("defined(__CUDA_ARCH__)", under("__CUDA_ARCH__ < 300", "int old;\n"))},
        True,
    ),
    "clang compiles CUDA too": (
        {"a.cu": under("defined(__CUDACC__) && __CUDACC_VER_MAJOR__ < 9", "int old;\n")},
        False,
    ),
    "nvcc": ({"a.cu": under("defined(__NVCC__) && __CUDACC_VER_MAJOR__ < 9", "int old;\n")}, True),
}
POLICY = ("--cudnn", "8", "--cuda", "11", "--sm", "70", "--select", "dead")


def goes(project, name, *options):
    result = project.run("fix", *POLICY, *options, name)
    assert result.exit_code == 0, result.stderr
    return "int old;" not in project.read(name)


@pytest.mark.parametrize("case", CASES)
def test_evidence(project, case):
    files, expected = CASES[case]
    assert goes(project.write(files), next(iter(files))) is expected


@pytest.mark.parametrize("case", CASES)
def test_result_is_the_same_in_a_whole_tree_run(project, case):
    files, expected = CASES[case]
    project.write(files).run("fix", *POLICY)
    assert ("int old;" not in project.read(next(iter(files)))) is expected


def test_a_long_chain_of_headers(project):
    project.write({f"h{n}.h": include(f"h{n + 1}.h") for n in range(500)})
    assert goes(project.write({"h500.h": WRAPPER, "a.cc": include("h0.h") + OLD}), "a.cc")


def test_required_holds_despite_stand_ins_and_hip(project):
    project.write({"a.cu": include("s.h") + OLD_CUDA, "s.h": "#define CUDA_VERSION 0\n", **HIP})
    assert not goes(project, "a.cu")
    assert goes(project, "a.cu", "--require", "cuda")


def test_required_never_covers_a_compiler(project):
    project.write({"a.cu": under("__CUDA_ARCH__ < 300 || __CUDACC_VER_MAJOR__ < 9", "int old;\n")})
    assert not goes(project, "a.cu", "--require", "cuda,sm")


def test_present_if_replaces_the_conventional_flag(project):
    config = '[cudnn]\npresent-if = ["defined(WITH_DNN) && !CPU"]\n'
    project.write({"cudnncompat.toml": config, "a.cc": under("USE_CUDNN", OLD)})
    project.write({"b.cc": under("!CPU", include("z.h") + under("defined WITH_DNN && !CPU", OLD))})
    assert not goes(project, "a.cc")
    assert goes(project, "b.cc")


def test_stated_macros_are_evidence_but_are_never_folded(project):
    project.write(
        {
            "a.cc": UNSEEN + OLD + under("FAST", "int fast;\n"),
            "b.cu": "#include <cuda.h>\n" + OLD_CUDA,
            **HIP,
        }
    )
    assert goes(project, "a.cc", "-DUSE_CUDNN", "-DFAST")
    assert project.read("a.cc") == UNSEEN + under("FAST", "int fast;\n")
    assert goes(project, "b.cu", "-UUSE_ROCM")


def test_include_folders_settle_which_header_is_meant(project, tmp_path):
    project.write({"a.cc": include("w.h") + OLD, "x/w.h": "#include <other/z.h>\n"})
    (tmp_path / "sdk").mkdir()
    (tmp_path / "sdk" / "w.h").write_text(WRAPPER)
    assert not goes(project, "a.cc")
    assert goes(project, "a.cc", "-I", tmp_path / "sdk")


def test_compile_commands_settle_it_too(project):
    database = '[{"directory": "..", "file": "a.cc", "command": "c++ -Ix -c a.cc"}]'
    project.write({"a.cc": include("w.h") + OLD, "x/w.h": WRAPPER, "y/w.h": "#include <o/z.h>\n"})
    assert not goes(project, "a.cc")
    assert goes(project.write({"build/compile_commands.json": database}), "a.cc")


def test_a_run_prints_only_the_assumptions_that_it_needed(project):
    project.write({"a.h": under("MY_USE_CUDNN", OLD), "b.cc": under("USE_CUDNN", WRAPPER + OLD)})
    lines = project.run("check", *POLICY).stderr.splitlines()
    assumed = [line for line in lines if line.startswith("assumed")]
    assert assumed == ["assumed: cuDNN is present where MY_USE_CUDNN is true"]


def test_presence_test_names_the_setting_and_has_no_fix_beside_a_stand_in(project):
    project.write({"a.cc": "#include <x/y.h>\n" + OLD})
    project.write({"b.cc": include("s.h") + OLD, "s.h": "#define CUDNN_MAJOR 0\n"})
    plain, stubbed = project.findings(*POLICY)
    assert plain["rule"] == stubbed["rule"] == "dead-presence-test"
    assert "`required = true` under [cudnn]" in plain["message"]
    assert (plain["fix"]["safety"], stubbed["fix"]) == ("unsafe", None)


def test_verbose_says_why_a_test_stays(project):
    project.write({"a.cc": OLD + WRAPPER})
    assert "1 version test left alone" in project.run("check", *POLICY).stderr
    assert (
        "a.cc:1: it is above the file's own include" in project.run("check", "-v", *POLICY).stderr
    )


@pytest.mark.parametrize(("helpers", "is_decided"), [(2, True), (6, False)])
def test_verbose_names_a_test_whose_helpers_have_too_many_meanings(project, helpers, is_decided):
    names = [f"AT_LEAST_{n}" for n in range(helpers)]
    either = "#if F{0}\n#define {0}(x) (x > 1)\n#else\n#define {0}(x) (x > 2)\n#endif\n"
    test = " && ".join(["CUDNN_MAJOR < 7", *(f"{name}(N)" for name in names)])
    project.write({"a.cc": WRAPPER + "".join(map(either.format, names)) + under(test, "int a;\n")})
    result = project.run("check", "-v", "--select", "dead-branch", *POLICY)
    assert result.exit_code == is_decided
    assert (f"a.cc:{5 * helpers + 3}: its helper macros" in result.stderr) != is_decided


@pytest.mark.parametrize(
    "test",
    [
        *("_MSC_VER", "!_MSC_VER", "_MSC_VER > 0", "(CUDNN_MAJOR != 0) && !(_MSC_VER)"),
        *("defined(_MSC_VER) && _MSC_VER", "MY_MSVC", "A && !MY_MSVC"),
    ],
)
def test_a_plain_question_about_presence_is_no_finding(project, test):
    alias = "#ifdef _MSC_VER\n#define MY_MSVC _MSC_VER\n#else\n#define MY_MSVC 0\n#endif\n"
    project.write({"a.cc": "#include <x/y.h>\n" + alias + under(test, "int a;\n")})
    assert project.findings(*POLICY, "--msvc", "2019", "--select", "dead") == []


def test_a_comparison_with_another_number_is_one(project):
    project.write({"a.cc": "#include <x/y.h>\n" + under("CUDNN_MAJOR > 1", "int a;\n")})
    assert [each["rule"] for each in project.findings(*POLICY)] == ["dead-presence-test"]
