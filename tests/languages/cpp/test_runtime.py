"""`dead-runtime-check` in C++, one behaviour at a time."""

import pytest

POLICY = ("--cudnn", "8", "--cuda", "11", "--select", "dead-runtime-check")

SILENT = {
    "undecided": "if (CUDNN_VERSION >= 8100) a();",
    "constant anyway": "if (CUDNN_MAJOR >= 0) a();",
    "redundant anyway": "if (cudnnGetVersion() >= 90100 || (cudnnGetVersion() < 90100 && x)) a();",
    "throw in else": "if (CUDNN_MAJOR >= 7) a(); else throw Old();",
    "throw past a return": "if (CUDNN_MAJOR >= 7) return;\n  throw Old();",
    "throw in an expression": "int n = CUDNN_MAJOR >= 7 ? 1 : throw Old();",
    "fatal log": 'if (CUDNN_MAJOR < 7) { LOG(FATAL) << "old"; }',
    "abort": 'if (cudnnGetVersion() < 7000) { puts("old"); std::abort(); }',
    "failing check": 'if (CUDNN_MAJOR < 7) TORCH_CHECK(false, "old");',
    "assertion": "assert(CUDNN_MAJOR >= 7); CHECK(x && cudnnGetVersion() >= 7000) << 1;",
    "error code": "if (x || cudnnGetVersion() < 7000) return ncclInternalError;",
    "status": 'if (CUDNN_MAJOR < 7) return errors::Unimplemented("old");',
    "negative number": "if (cudnnGetVersion() >= 7000) { a(); } else { return -1; }",
    "complaint": 'if (CUDNN_MAJOR < 7) { std::cerr << "old"; return false; }',
    "complaint and goto": 'if (CUDNN_MAJOR < 7) { puts("cuDNN 7 is required"); goto out; }',
    "return defined away": "#define return\n#undef return\nif (CUDNN_MAJOR < 7) return EINVAL;",
    "error macro": "RETURN_ERROR_IF(cudnnGetVersion() < 7000, kOld);",
    "flag of a guard": "bool ok = CUDNN_MAJOR >= 7;\n  if (!ok) throw Old();",
    "loaded against header": "if (cudnnGetVersion() / 1000 < CUDNN_MAJOR) a();",
    "loaded is not header": "if (CUDNN_MAJOR >= 9 || cudnnGetVersion() / 1000 == 8) a();",
    "member": "if (other.cudnnGetVersion() >= 7000 && mine::cudnnGetVersion() > 1) a();",
    "not const": "auto v = cudnnGetVersion();\n  v = 1;\n  if (v >= 7000) a();",
    "in braces": "auto v = cudnnGetVersion();\n  Setter s{v};\n  if (v >= 7000) a();",
    "wrapped": "auto v = cudnnGetVersion();\n  Ref r = v;\n  if (v >= 7000) a();",
    "narrow": "const char v = cudnnGetVersion();\n  if (v >= 7000) a();",
    "shadowed": "const auto v = cudnnGetVersion();\n  for (int v : all) if (v >= 7000) a();",
    "unsigned difference": "if (cudnnGetVersion() - 9000 < 0) a();",
    "wrong scale": "if (CUDART_VERSION >= 1180) a();",
    "minor alone": "if (CUDNN_MAJOR >= 7 && CUDNN_MINOR >= 2) a();",
    "text": 'puts("CUDNN_MAJOR >= 7");  // if (CUDNN_MAJOR >= 7)',
    "switched off": "#if 0\n  if (cudnnGetVersion() < 7000) a();\n#endif",
    "silenced": "if (CUDNN_MAJOR < 7) a();  // cudnncompat: ignore",
}

NO_FIX = {
    "const pointer": "char* p = a(); const char* q = a(); auto r = CUDNN_MAJOR >= 7 ? p : q; a(q);",
    "copy as an argument": "int n = a();\n  g(CUDNN_MAJOR >= 7 ? n : 1);",
    "statement": "CUDNN_MAJOR < 7 && a();",
    "capture": "int n = a();\n  g([n] { if (CUDNN_MAJOR < 7) a(n); });",
    "label of an outside macro": "if (CUDNN_MAJOR < 7) goto out;\n  TRY_IT(a());\nout:\n  b();",
    "variable of an outside macro": "int rc = 0;\n  if (CUDNN_MAJOR < 7) a(rc);\n  TRY_IT(b());",
    "coroutine": "if (CUDNN_MAJOR < 7) co_return;",
    "deduced type": "auto l = [](int k) { if (CUDNN_MAJOR < 7) return 1.0; spin(); };",
    "null pointer": "g(CUDNN_MAJOR >= 7 ? 0 : 1);",
    "unsigned constant": "long n = CUDNN_MAJOR >= 7 ? -1 : UINT_MAX;",
    "call first": "if (next() && CUDNN_MAJOR < 7) a();",
    "value": "int n = count && CUDNN_MAJOR >= 7;",
    "head of a loop": "for (a(); CUDNN_MAJOR < 7;) b();",
    "subscript first": "if (map[k] && CUDNN_MAJOR < 7) a();",
    "label": "goto in;\n  if (CUDNN_MAJOR < 7) { in: a(); }",
    "case": "switch (x) { case 0: if (CUDNN_MAJOR < 7) { case 1: a(); } }",
    "init statement": "if (auto x = a(); CUDNN_MAJOR < 7) b(x);",
    "else in one build": "if (CUDNN_MAJOR >= 7) a();\n#if X\n  else b();\n#endif",
    "else after arms": "#if X\nif (CUDNN_MAJOR >= 7) a();\n#else\nif (x) a();\n#endif\nelse b();",
    "directive in a condition": "if (CUDNN_MAJOR >= 7\n#if X\n  && x\n#endif\n  ) a();",
    "definition in dead code": "if (CUDNN_MAJOR < 7) {\n#define X 1\n  }",
    "choice of names": "int n = CUDNN_MAJOR >= 7 ? ns::big : small;",
    "unknown operand": "if constexpr (Traits::kCount && CUDNN_MAJOR >= 7) a();",
    "type of a choice": "auto half = (CUDNN_MAJOR >= 7 ? 1 : 2.0) / 2;",
    "syntax error": "if (CUDNN_MAJOR >= 7) { a(@ 1 2 ]; }",
}

CHANGED = {
    "another return gives the type": (
        "g([] { if (CUDNN_MAJOR < 7) return 1; return 2; });",
        "g([] { return 2; });",
    ),
    "constexpr": ("if constexpr (CUDNN_MAJOR >= 7) a(); else b();", "a();"),
    "not": ("if (!(CUDNN_MAJOR < 7) && x) a();", "if (x) a();"),
    "words": ("if (x or not (CUDNN_MAJOR > 6)) a();", "if (x) a();"),
    "major and minor": (
        "if (CUDNN_MAJOR > 7 || (CUDNN_MAJOR == 7 && CUDNN_MINOR >= 2)) a();",
        "a();",
    ),
    "parentheses": ("if ((x || y) && CUDART_VERSION >= 9000) a();", "if (x || y) a();"),
    "loop that never runs": ("while (CUDNN_MAJOR < 7) { a(); }\n  b();", "b();"),
    "cast": ("a(static_cast<int>(::cudnnGetVersion()) >= 7000);", "a(true);"),
    "choice": ("int n = (CUDNN_MAJOR >= 7 ? 8 : 4);", "int n = 8;"),
    "loop": ("while (x && CUDNN_MAJOR > 6) a();", "while (x) a();"),
    "local": (
        "const size_t v = cudnnGetVersion();\n  if (v >= 7000) a(v);",
        "const size_t v = cudnnGetVersion();\n  a(v);",
    ),
    "local flag": (
        "constexpr bool old{CUDNN_MAJOR < 7};\n  if (old) a(); else b();",
        "constexpr bool old{false};\n  b();",
    ),
    "local threshold": (
        "const int least = 7000;\n  if (CUDNN_VERSION >= least) a();",
        "const int least = 7000;\n  a();",
    ),
    "body of a loop": ("for (;;) if (CUDNN_MAJOR < 7) a();\n  b();", "for (;;) {}\n  b();"),
    "body of a macro loop": (
        "FOR_EACH(i)\n  if (CUDNN_MAJOR >= 7) { a(); b(); }",
        "FOR_EACH(i)\n  { a(); b(); }",
    ),
    "outer else": (
        "if (x) if (CUDNN_MAJOR >= 7) a(); else b(); else c();",
        "if (x) a(); else c();",
    ),
    "last else if": (
        "if (x) {\n    a();\n  } else if (CUDNN_MAJOR < 7) {\n    b();\n  }",
        "if (x) {\n    a();\n  }",
    ),
    "after a label": (
        "switch (x) { default: if (CUDNN_MAJOR < 7) a(); }",
        "switch (x) { default: {} }",
    ),
    "under a label and a directive": (
        "switch (x) {\n  case 1:\n#if X\n    if (CUDNN_MAJOR >= 7) { a(); }\n#endif\n    b();\n  }",
        "switch (x) {\n  case 1:\n#if X\n    a();\n#endif\n    b();\n  }",
    ),
    "macro may declare": ("if (CUDNN_MAJOR >= 7) { GUARD(m); a(); }", "{ GUARD(m); a(); }"),
    "comments": (
        "if (CUDNN_MAJOR >= 7) {  // new\n    // first\n    a(1,\n      2);  // last\n  }",
        "// new\n  // first\n  a(1,\n    2);  // last",
    ),
    "remarks": (
        "if (CUDNN_MAJOR >= 7) a();  // new\n  else b();  // old\n"
        "  if (CUDNN_MAJOR < 7) c();  // old\n  else d();  // new",
        "a();  // new\n  d();  // new",
    ),
    "comments above operands": (
        "if (x &&\n      // old\n      CUDNN_MAJOR >= 7 &&\n      // why\n      y) a();",
        "if (x &&\n      // why\n      y) a();",
    ),
    "comments beside operands": (
        "if (CUDNN_MAJOR == 5 ||  // five\n      x ||  // why\n"
        "      CUDNN_MAJOR == 6 ||  // six\n      y) a();",
        "if (x ||  // why\n      y) a();",
    ),
    "directives inside": (
        "if (CUDNN_MAJOR >= 7) {\n#if X\n    a();\n#endif\n    b();\n  }",
        "#if X\n  a();\n#endif\n  b();",
    ),
    "kernel launch": ("if (CUDART_VERSION >= 9000) { k<<<1, 2>>>(x); }", "k<<<1, 2>>>(x);"),
    "return in one build": (
        "if (CUDNN_MAJOR >= 7) {\n    a();\n#if X\n    return;\n#endif\n  }\n  b();",
        "a();\n#if X\n  return;\n#endif\n  b();",
    ),
    "declaration after a case": (
        "switch (x) { case 1: if (CUDNN_MAJOR < 7) a(); int z = 2; b(z); }",
        "switch (x) { case 1: {} int z = 2; b(z); }",
    ),
    "unreachable rest": ("if (CUDNN_MAJOR >= 7) return;\n  a();", "return;"),
}


def function(body):
    return f"#include <cudnn.h>\nvoid f() {{\n{'' if body[0] == '#' else '  '}{body}\n}}\n"


@pytest.mark.parametrize("body", SILENT.values(), ids=SILENT)
def test_no_finding(project, body):
    assert project.write({"op.cu": function(body)}).findings(*POLICY) == []


@pytest.mark.parametrize("body", NO_FIX.values(), ids=NO_FIX)
def test_reported_without_a_fix(project, body):
    [finding] = project.write({"op.cu": function(body)}).findings(*POLICY)
    assert finding["fix"] is None
    assert "it has no fix, since" in finding["message"]


@pytest.mark.parametrize(("before", "after"), CHANGED.values(), ids=CHANGED)
def test_changed(project, before, after):
    assert project.fixed(function(before), "--unsafe", *POLICY, name="op.cu") == function(after)


def test_a_stand_in_gives_the_macro_another_value(project):
    text = "#ifdef STUB\n#define CUDNN_MAJOR 0\n#endif\nbool f() { return CUDNN_MAJOR >= 7; }\n"
    assert project.fixed(text, "--unsafe", *POLICY) == text


def test_so_does_a_build_for_hip(project):
    head = "#include <cuda_runtime.h>\n#ifdef USE_ROCM\n#endif\n"
    text = head + "bool f() { return CUDART_VERSION >= 9000; }\n"
    assert project.fixed(text, "--unsafe", *POLICY) == text
    required = project.fixed(text, "--unsafe", "--require", "cuda", *POLICY)
    assert required == head + "bool f() { return true; }\n"


def test_a_global_constant_is_folded_unless_a_guard_reads_it(project):
    text = "constexpr bool kNew = CUDNN_MAJOR >= 7;\n"
    assert project.fixed(text, "--unsafe", *POLICY) == "constexpr bool kNew = true;\n"
    for guard in ("static_assert(kNew);\n", "void f() { if (!kNew) abort(); }\n"):
        assert project.fixed(text + guard, "--unsafe", *POLICY) == text + guard


@pytest.mark.parametrize(("kind", "value"), [("bool", "n"), ("int", "CUDNN_MAJOR >= 7 && n")])
def test_a_returned_value_keeps_its_meaning(project, kind, value):
    text = kind + " f(int n) {{ return {}; }}\n"
    fixed = project.fixed(text.format("CUDNN_MAJOR >= 7 && n"), "--unsafe", *POLICY)
    assert fixed == text.format(value)


def test_constructor(project):
    before = "S::S() : a_(CUDNN_MAJOR >= 7), b_{1} {\n  if (CUDNN_MAJOR < 7) old();\n}\n"
    assert project.fixed(before, "--unsafe", *POLICY).endswith(", b_{1} {\n}\n")


def test_a_macro_that_hides_an_operator_stops_the_fix(project):
    text = "#define EITHER a || b\nvoid f() { if (EITHER && CUDNN_MAJOR < 7) g(); }\n"
    assert project.fixed(text, "--unsafe", *POLICY) == text


def test_helper_from_another_file_and_own_getter(project):
    project.write(
        {
            "cudnncompat.toml": '[cudnn]\nversions = "8"\ngetters = ["dnn::Loaded()"]\n',
            "util.h": "#include <cudnn.h>\n#define AT_LEAST(n) (CUDNN_MAJOR >= (n))\n",
        }
    )
    text = (
        '#include "util.h"\nvoid f() { g(AT_LEAST(7), AT_LEAST(9), my::dnn::Loaded() < 7000); }\n'
    )
    assert project.fixed(text, "--unsafe").endswith("{ g(true, AT_LEAST(9), false); }\n")


@pytest.mark.parametrize(
    "other",
    [
        {"stubs.cc": 'extern "C" size_t cudnnGetVersion(void) { return 0; }\n'},
        {"stubs.h": "const auto cudnnGetVersion = []() -> size_t { return kNone; };\n"},
        {"stubs.h": "#define cudnnGetVersion() 0\n"},
    ],
)
def test_a_stub_anywhere_in_the_project_may_be_the_getter(project, other):
    text = function("if (cudnnGetVersion() >= 7000) a();")
    assert project.write(other).fixed(text, "--unsafe", *POLICY) == text
    assert project.fixed(text, "--unsafe", "--require", "cudnn", *POLICY) == function("a();")


@pytest.mark.parametrize(("user", "value"), [("a.c", "1"), ("a.cc", "true")])
def test_a_header_that_c_reads_gets_no_true(project, user, value):
    project.write({user: '#include "dnn.h"\n'})
    text = "static const int fused = {};\n"
    fixed = project.fixed(text.format("CUDNN_MAJOR >= 7"), "--unsafe", *POLICY, name="dnn.h")
    assert fixed == text.format(value)


def test_a_function_that_a_guard_calls_stays(project):
    text = "inline bool Usable() { return cudnnGetVersion() >= 8000; }\n"
    project.write({"a.cc": '#include "dnn.h"\nvoid f() { if (!Usable()) abort(); }\n'})
    assert project.fixed(text, "--unsafe", *POLICY, name="dnn.h") == text


def test_own_variables_and_out_parameters(project):
    keys = 'variables = ["toolkit"]\ngetters = ["QueryToolkit(_, &version)"]\n'
    project.write({"cudnncompat.toml": '[cuda]\nversions = "12"\n' + keys})
    text = """\
void f(int toolkit, State* s) {
  int v;
  CHECK(QueryToolkit(s, &v));
  g(toolkit >= 11000, s->toolkit < 11000, v < 11000, s->toolkit > 0, toolkit() < 11000);
}
"""
    assert "g(true, false, false, s->toolkit > 0, toolkit() < 11000)" in project.fixed(
        text, "--unsafe"
    )


@pytest.mark.parametrize("start", ["int toolkit) { toolkit /= 1000;", "int toolkit = 0) {"])
def test_a_variable_that_the_function_changes_is_no_version(project, start):
    project.write({"cudnncompat.toml": '[cuda]\nversions = "12"\nvariables = ["toolkit"]\n'})
    text = f"void f({start} if (toolkit < 11000) a(); }}\n"
    assert project.fixed(text, "--unsafe") == text


def test_a_kernel_in_a_string_is_reported_but_not_edited(project):
    text = 'k = f"""\n#if __CUDACC_VER_MAJOR__ < 9\n{{ {name} }}\n#endif\n__device__ int a;\n"""\n'
    assert project.fixed(text, "--unsafe", *POLICY, name="k.py") == text
    assert len(project.findings(*POLICY)) == 1


@pytest.mark.parametrize("body", ["do {} while (0); Timer t", "{ a(); } Timer t"])
def test_a_macro_that_declares_after_a_block_keeps_its_braces(project, body):
    text = f"#define TIME() {body}\n" + function("if (CUDNN_MAJOR >= 7) { TIME(); }")
    assert "  { TIME(); }" in project.fixed(text, "--unsafe", *POLICY)


def test_a_write_to_an_extern_variable_stays(project):
    text = function("extern int e;\n  if (CUDNN_MAJOR < 7) a(e);\n  e = 1;")
    fixed = project.fixed(text, "--unsafe", "--cudnn", "8", "--select", "dead")
    assert fixed == function("extern int e;\n  e = 1;")


def test_own_getter_of_the_gpu_may_be_on_another_scale(project):
    project.write({"cudnncompat.toml": '[sm]\nversions = "70"\ngetters = ["sm_arch()"]\n'})
    text = "void f(int d) { g(sm_arch(d) >= 80, sm_arch() < 100, sm_arch(d) >= 600); }\n"
    assert "g(sm_arch(d) >= 80, sm_arch() < 100, true)" in project.fixed(text, "--unsafe")


def test_a_gpu_may_be_newer_than_every_target(project):
    text = "bool f(const cudaDeviceProp& p) { return p.major >= 10; }\n"
    assert project.fixed(text, "--unsafe", "--sm", ">=70,<=90") == text


def test_a_call_that_may_fail_leaves_the_first_value(project):
    text = function("int v = 0;\n  cudaRuntimeGetVersion(&v);\n  if (v < 10000) a();")
    assert project.fixed(text, "--unsafe", *POLICY) == text
    assert "v < 10000" not in project.fixed(text, "--unsafe", "--cuda", "12")


@pytest.mark.parametrize(
    "body", ["return p.major >= 6;", "if (p.major < 6) return false; return true;"]
)
def test_a_function_may_tell_the_usable_gpus(project, body):
    project.write({"op.cc": f"bool Usable(const cudaDeviceProp& p) {{ {body} }}\n"})
    assert [finding["fix"] for finding in project.findings("--sm", "70", "--select", "dead")] == [
        None
    ]


@pytest.mark.parametrize(("opening", "closing"), [("{", "}"), ("if (x) ", "")])
def test_very_deep_code_is_reported_without_a_fix(project, opening, closing):
    text = function(opening * 50_000 + "if (CUDNN_MAJOR < 7) a();" + closing * 50_000)
    [finding] = project.write({"op.cu": text}).findings(*POLICY)
    assert finding["fix"] is None


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('cpp = ["f(&all)"]', "each argument of 'f(&all)' must be &version"),
        ('cpp = ["f()"]\ngives = "record"', "'fields' and"),
        ('cpp = ["f()"]\nparts = 9', "at most 3 parts"),
    ],
)
def test_a_mistake_in_a_getter_is_named(project, entry, cause):
    pack = f"""\
format = 1
name = "demo"
title = "Demo"
releases = ["1", "2"]
families = [{{ headers = ["demo.h"], macros.DEMO_VERSION.scale = [10000, 100, 1] }}]
[[runtime.getters]]
{entry}
"""
    config = 'packs = ["demo.toml"]\ndemo.versions = "2"\n'
    project.write({"demo.toml": pack, "cudnncompat.toml": config, "a.cc": ""})
    result = project.run("check")
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("head", "call", "keeps_braces"),
    [
        ("#include <other/lib.h>", "hold(1)", True),
        ("#include <other/lib.h>\nvoid hold(int);", "hold(1)", False),
        ("#include <other/lib.h>", "cudnnCreate(&handle)", False),
        ("#include <vector>", "hold(1)", False),
    ],
)
def test_a_call_may_be_a_macro_of_an_unseen_header(project, head, call, keeps_braces):
    text = head + "\n" + function(f"if (CUDNN_MAJOR >= 7) {{ {call}; }}")
    body = f"{{ {call}; }}" if keeps_braces else f"{call};"
    assert project.fixed(text, "--unsafe", *POLICY) == head + "\n" + function(body)


@pytest.mark.parametrize(
    ("declaration", "stays"),
    [("Ticket x;", True), ("volatile int x;", True), ("Ticket* x;", False)],
)
def test_reading_a_name_may_have_an_effect(project, declaration, stays):
    body = f"{declaration} g(x);\n  if (x && CUDNN_MAJOR < 7) a();"
    text = "struct Ticket { operator bool(); };\n" + function(body)
    assert (project.fixed(text, "--unsafe", *POLICY) == text) is stays


def test_properties_that_the_project_makes_up_are_no_gpu(project):
    text = "int Tile(const cudaDeviceProp& p) { return p.major >= 6 ? 2 : 1; }\n"
    assert "?" not in project.fixed(text, "--unsafe", "--sm", "70")
    text += "int Least() { cudaDeviceProp p; p.major = 3; return Tile(p); }\n"
    assert project.fixed(text, "--unsafe", "--sm", "70") == text


def test_a_published_header_may_have_users_in_c(project):
    project.write({"a.cc": '#include "include/dnn.h"\n'})
    text = "static const int fused = CUDNN_MAJOR >= 7;\n"
    assert "= 1;" in project.fixed(text, "--unsafe", *POLICY, name="include/dnn.h")


HELPER = "static int Helper(int) { return 1; }"
# What is declared, what else mentions it, and whether it goes with its last use.
LEFT = {
    "alone": (HELPER, {}, True),
    "another unit's own": (HELPER, {"b.cc": HELPER}, True),
    "takes the project's type": ("enum E { kA };\n" + HELPER.replace("(int)", "(E)"), {}, False),
    "pragma in a macro": (
        HELPER + '\n#define WEAK _Pragma("weak other = Helper")\nWEAK',
        {},
        False,
    ),
    "assembly": (HELPER + '\nasm(".set other, Helper");', {}, False),
    "includer in C++": (HELPER, {"b.cc": '#include "a.cc"\nint n = Helper(1);\n'}, False),
    "includer in Cython": (
        HELPER,
        {"m.pyx": 'cdef extern from "a.cc":\n  int Helper(int)\n'},
        False,
    ),
}


@pytest.mark.parametrize(("declared", "others", "goes"), LEFT.values(), ids=LEFT)
def test_a_static_function_goes_only_if_nothing_can_name_it(project, declared, others, goes):
    text = declared + "\n" + function("a();\n#if CUDNN_MAJOR < 7\n  Helper({});\n#endif")
    options = "--unsafe", "--cudnn", "8", "--select", "dead"
    fixed = project.write(others).fixed(text, *options, name="a.cc")
    assert "Helper({})" not in fixed
    assert ("static int Helper" not in fixed) is goes


def test_a_variable_that_a_pragma_names_stays(project):
    body = 'int n = 4;\n  if (CUDNN_MAJOR < 7) a(n);\n  _Pragma("omp parallel if(n)") b();'
    assert "int n" in project.fixed(function(body), "--unsafe", "--cudnn", "8", "--select", "dead")


@pytest.mark.parametrize(
    ("head", "test", "message", "goes"),
    [
        ("void Capture()", "", "capture needs", True),
        ("void Run(bool fused)", "fused && ", "fused needs", True),
        ("void lantern_open()", "", "Lantern needs", False),
        ("Lantern::Lantern()", "", "Lantern needs", False),
        ("void Run(bool use_gpu)", "use_gpu && ", "the GPU needs", False),
    ],
)
def test_only_a_guard_that_names_its_feature_is_removed(project, head, test, message, goes):
    text = f'{head} {{\n  if ({test}cudnnGetVersion() < 7000) throw "{message} cuDNN";\n}}\n'
    fixed = project.fixed(text, "--unsafe", "--cudnn", "8", "--select", "version-floor-stale")
    assert fixed == (f"{head} {{\n}}\n" if goes else text.replace("7000", "8000"))


def test_a_flag_that_starts_with_the_projects_name_is_no_feature(project):
    text = '#include <cudnn.h>\n#if LANTERN_GPU && CUDNN_MAJOR < 7\n#error "Lantern"\n#endif\n'
    fixed = project.fixed(text, "--unsafe", "--cudnn", "8", "--select", "version-floor-stale")
    assert fixed == text.replace("< 7", "< 8")
