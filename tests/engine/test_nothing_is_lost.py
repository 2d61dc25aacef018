"""Odd files, failing disks and stated limits."""

import errno
import os
import stat
from itertools import pairwise

import pytest

from cudnncompat.engine import fix

POLICY = ("--cudnn", "8", "--require", "cudnn", "--select", "dead-branch,dead-operand")
BEFORE = (
    "// größe 上\n#if A && CUDNN_MAJOR >= 7\nint a;\n#elif CUDNN_MAJOR < 7\nint b;\n#endif\nint c;"
)
AFTER = "// größe 上\n#if A\nint a;\n#endif\nint c;"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        *[
            ("\ufeff", each)
            for each in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
        ],
        *[("", each) for each in ("utf-8", "utf-16-le", "utf-16-be", "gb18030")],
    ],
)
def test_encodings(project, mark, encoding, newline):
    before, after = (
        (mark + each).replace("\n", newline).encode(encoding) for each in (BEFORE, AFTER)
    )
    project.write({"a.cc": before})
    assert [(each["line"], each["column"]) for each in project.findings(*POLICY)] == [
        (2, 10),
        (4, 7),
    ]
    project.git("apply", input=project.run("fix", "--diff", *POLICY).stdout_bytes)
    assert (project.root / "a.cc").read_bytes() == after
    project.write({"a.cc": before}).run("fix", *POLICY)
    assert (project.root / "a.cc").read_bytes() == after


def refused(project, message, content=BEFORE, status=2):
    result = project.run("fix", *POLICY)
    assert result.exit_code == status
    assert message in result.stderr
    assert os.listdir(project.root) == ["a.cc"]
    assert (project.root / "a.cc").read_bytes() == (
        content if isinstance(content, bytes) else content.encode()
    )


def test_cut_off_utf16(project):
    content = BEFORE.encode("utf-16")[:-1]
    refused(project.write({"a.cc": content}), "a.cc: not valid UTF-16", content)


@pytest.mark.skipif(os.name == "nt", reason="no such modes")
def test_mode_is_kept(project):
    project.write({"a.cc": BEFORE})
    os.chmod("a.cc", 0o751)
    project.run("fix", *POLICY)
    assert (project.read("a.cc"), stat.S_IMODE(os.stat("a.cc").st_mode)) == (AFTER, 0o751)


def test_read_only(project):
    project.write({"a.cc": BEFORE})
    os.chmod("a.cc", 0o444)
    refused(project, "a.cc: not fixed: the file is read-only")


@pytest.mark.parametrize(
    ("error", "message", "status"),
    [
        (
            OSError(errno.ENOSPC, "No space left on device"),
            "a.cc: not fixed: cannot write: no space",
            2,
        ),
        (KeyboardInterrupt(), "interrupted", 130),
    ],
)
def test_write_fails_halfway(project, monkeypatch, error, message, status):
    def fail(handle):
        raise error

    monkeypatch.setattr(os, "fsync", fail)
    refused(project.write({"a.cc": BEFORE}), message, status=status)


def test_edited_meanwhile(project, monkeypatch):
    replace = fix.write_together

    def after_an_edit(*arguments):
        project.write({"a.cc": "theirs"})
        replace(*arguments)

    monkeypatch.setattr(fix, "write_together", after_an_edit)
    refused(project.write({"a.cc": BEFORE}), "a.cc: not fixed: it changed during the run", "theirs")


def test_file_size_limit(project):
    with open("a.cc", "wb") as file:
        file.truncate(64 * 2**20 + 1)
    result = project.run("check", *POLICY)
    assert result.exit_code == 2
    assert "a.cc: larger than the limit of 64 MB" in result.stderr


def nested(levels):
    tests = "".join(f"#if F{n} && CUDNN_MAJOR >= 7\n" for n in range(levels))
    return tests + "int a;\n" + "#endif\n" * levels


def test_nesting_up_to_the_limit(project):
    assert project.fixed(nested(1000), *POLICY) == nested(1000).replace(" && CUDNN_MAJOR >= 7", "")


DOUBLING = "".join(f"#define M{n + 1} M{n} + M{n}\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (nested(1001), "a.cc:1001: conditionals nest past the limit of 1,000 levels"),
        (
            f"#define M0 CUDNN_MAJOR\n{DOUBLING}#if M40\n#endif\n",
            "a.cc:42: macro expansion passes the limit",
        ),
        (
            "#if " + "(" * 5000 + "CUDNN_MAJOR" + ")" * 5000 + "\n#endif\n",
            "a.cc:1: the condition nests past",
        ),
    ],
    ids=["nesting", "expansion", "parentheses"],
)
def test_limits(project, text, message):
    refused(project.write({"a.cc": text}), message, text)


def test_a_header_that_tests_many_compilers_stays_under_the_limit(project):
    def helper(name, macro):
        return (
            f"#if defined({macro}) && defined({name}_NEW)\n"
            f"#define {name}_AT_LEAST(v) ({macro} >= (v) * 100)\n"
            f"#elif defined({macro})\n#define {name}_AT_LEAST(v) ({macro} >= (v))\n"
            f"#else\n#define {name}_AT_LEAST(v) (0)\n#endif\n"
        )

    names = [f"CC{n}" for n in range(16)]
    text = "#define OURS_AT_LEAST(v) (CUDNN_VERSION >= (v))\n"
    text += "".join(helper(each, f"__{each}__") for each in names)
    tests = [f"{each}_AT_LEAST(4)" for each in names]
    text += f"#if {' || '.join(tests)} || OURS_AT_LEAST(9000)\nint a;\n#endif\n#if A\n"
    text += "".join(f"#elif {one} || {other}\n" for one, other in pairwise(tests))
    text = "#include <cudnn.h>\n" + text + "#elif OURS_AT_LEAST(9000)\nint b;\n#endif\n"
    assert project.fixed(text + "#if CUDNN_MAJOR < 7\nint old;\n#endif\n", *POLICY) == text
