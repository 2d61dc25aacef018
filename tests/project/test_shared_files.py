import pytest

TEXT = """\
#if CUDA_VERSION < 11000
int ten;
#elif CUDA_VERSION < 12000
int eleven;
#endif
"""
TOP = '[cuda]\nversions = "12"\nrequired = true\n'
OLDER = 'extend = "../cudnncompat.toml"\n[cuda]\nversions = "11.4"\n'


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({"old/a.cc": ""}, []),
        ({"old/a.cc": '#include "../a.h"\n'}, ["eleven"]),
        ({"old/a.cc": '#include "../b.h"\n', "b.h": '#include "a.h"\n'}, ["eleven"]),
        ({"old/Makefile": "all: ../a.cc\n", "a.cc": '#include "a.h"\n'}, ["eleven"]),
        ({"old/Makefile": "%.o: %.cc\n", "a.cc": '#include "a.h"\n'}, []),
        (
            {"old/a.cc": '#include "../a.h"\n', "old/cudnncompat.toml": OLDER + "required = false"},
            ["ten", "eleven"],
        ),
    ],
)
def test_a_header_is_judged_by_every_folder_that_reads_it(project, files, kept):
    project.write({"cudnncompat.toml": TOP, "old/cudnncompat.toml": OLDER} | files)
    fixed = project.fixed(TEXT, name="a.h")
    assert [word for word in ("ten", "eleven") if word in fixed] == kept
