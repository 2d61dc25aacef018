"""`--changed-since` reports an old line that a change makes fail in more builds."""

import pytest

CALL = "#include <cuda_runtime.h>\n#if CUDART_VERSION {}\nvoid f() {{ {}; }}\n#endif\n"
REMOVED, TOO_NEW = "cudaThreadSynchronize()", "(void)cudaStreamGetDevice"


@pytest.mark.parametrize(
    ("call", "before", "after", "count"),
    [
        (REMOVED, "< 13010", "< 13050", 1),
        (REMOVED, "< 13050", "< 13010", 0),
        (REMOVED, "< 13010", "<= 13000", 0),
        (REMOVED, "== 13000", "== 13010", 1),
        (TOO_NEW, ">= 12040", ">= 12000", 1),
        (TOO_NEW, ">= 12000", ">= 12040", 0),
    ],
)
def test_a_changed_guard(project, call, before, after, count):
    options = "--cuda", "12", "--select", "api-removed,api-too-new"
    project.write({"a.cu": CALL.format(before, call)}).git("init", "-q")
    assert len(project.findings(*options)) == 1
    project.git("add", "-A")
    project.git("commit", "-qm", "base")
    project.write({"a.cu": CALL.format(after, call)})
    assert len(project.findings(*options, "--changed-since", "HEAD")) == count
