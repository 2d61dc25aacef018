"""A branch is a floor guard under `if` exactly when it is one under `#if`."""

import pytest

MACROS = """\
#include <cudnn.h>
#define GIVE_UP(why) do { puts(why); abort(); } while (0)
#define STOP_HERE throw 1;
#define CALL(status) if (status) abort()
"""
GUARDS = [
    "throw Old();",
    "{ throw Old(); }",
    'puts("old"); std::exit(1); return 0;',
    'LOG(FATAL) << "old";',
    'TORCH_CHECK(false, "old");',
    'assert(0 && "old");',
    "assert(ready);",
    'GIVE_UP("old");',
    "STOP_HERE",
    'fprintf(stderr, "cuDNN 7 is required"); goto out;',
    'std::cerr << "old"; return false;',
    'puts("cuDNN 6"); return -1;',
    'puts("needs cuDNN 7"); notSupported = true;',
    "return -1;",
    "return EINVAL;",
    "return CUDNN_STATUS_NOT_SUPPORTED;",
    'return errors::Unimplemented("old");',
    "if (strict) throw Old();",
    "if (quiet) { exit(1); } else { throw Old(); }",
    'puts("old");\n#ifdef NO_EXCEPTIONS\nabort();\n#else\nthrow Old();\n#endif',
]
OTHERS = [
    "Slow();",
    "return 1;",
    "return false;",
    "CALL(Slow());",
    "CHECK_EQ(n, 1);",
    "supported = false;",
    "return cudaGetLastError();",
    "int error = Slow(); return error;",
    "Slow(); if (n) throw Old();",
    "Slow();\n#ifdef STRICT\nabort();\n#endif",
    'SKIP("needs cuDNN 7"); return 0;',
    "LogUnsupported(n); return false;",
    "Later([] {\n#if A\nabort();\n#else\nexit(1);\n#endif\n});",
    "Later([] { abort(); });",
    "/* too old */ return 0;",
]
FORMS = ["if (CUDNN_MAJOR < 7) {{\n{}\n}}", "#if CUDNN_MAJOR < 7\n{}\n#endif"]


@pytest.mark.parametrize("form", FORMS, ids=["if", "#if"])
@pytest.mark.parametrize("body", GUARDS + OTHERS)
def test_both_forms_agree(project, form, body):
    project.write({"a.cc": f"{MACROS}int f() {{\n{form.format(body)}\nreturn 0;\n}}\n"})
    found = project.findings("--cudnn", "8", "--select", "dead")
    assert bool(found) == (body in OTHERS)


@pytest.mark.parametrize("form", FORMS, ids=["if", "#if"])
def test_main_fails_with_any_status(project, form):
    project.write({"a.cc": f"{MACROS}int main() {{\n{form.format('return 1;')}\n}}\n"})
    assert not project.findings("--cudnn", "8", "--select", "dead")
